"""A first-order motor with Coulomb friction, whose true condition is beyond dispute."""

from math import exp, tanh
from typing import NamedTuple

import numpy as np

import elmgen
from elmgen import Status

DT = 0.01
GAIN = 20.0
"""In rpm a volt."""
TIME_CONSTANT = 0.15
COULOMB = 0.75
"""In volts."""
NOISE = 1.0
FULL_DRIVE = 10.0
QUICK = {"dt": DT, "effort": 0.05}
SMALL = {"hidden": 4, "output_lags": 1, "input_lags": 1}
"""Saves the search, where the structure is not what a test is about."""
FAULTS = Status.BAD_SAMPLE | Status.OUT_OF_LIMITS | Status.SPIKE | Status.STUCK


class Log(NamedTuple):
    """Row k holds a reading, and the input that is applied after it."""

    u: np.ndarray
    y: np.ndarray
    truth: np.ndarray

    def rows(self, start=None, stop=None):
        return Log(*(column[start:stop] for column in self))


def levels(rows, seed, low=-FULL_DRIVE, high=FULL_DRIVE):
    rng = np.random.default_rng(seed)
    count = rows // 5 + 1
    return np.repeat(rng.uniform(low, high, count), rng.integers(5, 50, count))[:rows]


def drive(volts=None, *, setpoints=None, gain=1.0, inertia=1.0, load=0.0, friction=1.0, seed=0):
    """Open loop, or under PI. Each of the changes is one value, or one for each row."""
    commands = setpoints if volts is None else volts
    noise = NOISE * np.random.default_rng(seed).standard_normal(len(commands))
    columns = np.column_stack(np.broadcast_arrays(commands, noise, gain, inertia, load, friction))
    rows, speed, integral = [], 0.0, 0.0
    for u, noise, gain, inertia, load, friction in columns.tolist():
        if volts is None:
            error = u - speed - noise
            integral += 0.5 * DT * error
            u = min(max(0.08 * error + integral, -FULL_DRIVE), FULL_DRIVE)
        rows.append((u, speed + noise, speed))
        settled = GAIN * (gain * (u - load) - friction * COULOMB * tanh(speed / 10))
        speed = settled + (speed - settled) * exp(-DT / (TIME_CONSTANT * inertia))
    return Log(*np.array(rows).T)


def travel(speed, per_turn):
    """The position that these speeds in rpm lead to."""
    return np.r_[0.0, np.cumsum(speed[:-1])] * DT / 60 * per_turn


def held(design, u):
    """The inputs as `step` takes them."""
    return np.r_[u[:1], u[:-1]] if design.input_lag else u


def feed(model, log):
    return model.run(held(model.design, log.u), log.y)


def after(design, log):
    model = elmgen.Identifier(design)
    feed(model, log)
    return model


def rms(errors):
    return float(np.sqrt(np.mean(np.square(errors))))


def free_run_error(model, **changes):
    """Frozen, against the true speed, on inputs that nothing has learned from."""
    log = drive(levels(2000, seed=99), seed=99, **changes)
    u = held(model.design, log.u)
    model.set_learning(False)
    model.reset_history()
    model.run(u[:50], log.y[:50])
    return rms(model.forecast(u[50:])[:, 0] - log.truth[50:])


def raised(flags, which):
    return flags & which != 0


def with_readings_missing(log, every):
    return log._replace(y=np.where(np.arange(len(log.y)) % every == 0, log.y, np.nan))


TRAINING = drive(levels(3000, seed=0))
