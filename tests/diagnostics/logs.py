"""Simulated logs of random plants, in open loop and under control."""

import numpy as np
from scipy import signal

from elmgen.data.sources import dataset_from_arrays

DT = 0.01


def dataset(u, y):
    return dataset_from_arrays(u, y, dt=DT)


def levels(rng, rows, low=-1.0, high=1.0, holds=(5, 50)):
    count = rows // holds[0] + 1
    return np.repeat(rng.uniform(low, high, count), rng.integers(*holds, count))[:rows]


def smooth(rng, rows):
    u = signal.lfilter(*signal.butter(2, rng.uniform(0.05, 0.4)), rng.standard_normal(rows))
    return u / u.std() / 2


def any_input(rng, rows):
    return (levels, smooth, lambda rng, rows: rng.uniform(-1, 1, rows))[rng.integers(3)](rng, rows)


def response(rng, u, noise=0.01, delay=None):
    """Of a random plant: a bent input, dead time, and a lag or a resonance that may be quick or slow."""
    radius, angle = rng.uniform(0.1, 0.97), rng.uniform(0.05, 0.8)
    poles = [radius] if rng.random() < 0.5 else radius * np.exp([1j * angle, -1j * angle])
    denominator = np.poly(poles).real
    numerator = np.r_[np.zeros(rng.integers(1, 12) if delay is None else delay), denominator.sum()]
    y = signal.lfilter(numerator, denominator, u + rng.uniform(-0.4, 0.4) * u * np.abs(u))
    return y + noise * y.std() * rng.standard_normal(len(y))


def under_pi(rng, setpoints, load=0.0, dither=0.0, misread=0.0, integral=True):
    """A random motor with friction, whose controller may act a sample late."""
    pole, gain, noise = (
        rng.uniform(0.85, 0.98),
        rng.uniform(0.5, 3) * rng.choice([-1, 1]),
        rng.uniform(0.002, 0.02),
    )
    kp, late = rng.uniform(0.1, 0.3) / (gain * (1 - pole)), rng.random() < 0.3
    ki = kp * (1 - pole) * rng.uniform(0.5, 1.5) * integral
    speed, total, command, rows = setpoints[0], setpoints[0] / gain, setpoints[0] / gain, []
    for setpoint, torque, extra, error in np.broadcast(setpoints, load, dither, misread):
        reading = speed + error + noise * rng.standard_normal()
        total += ki * (setpoint - reading)
        previous, command = command, kp * (setpoint - reading) + total + extra
        u = previous if late else command
        rows.append((u, reading))
        speed += (1 - pole) * (gain * (u - torque) - speed - 0.05 * np.tanh(10 * speed))
    return np.array(rows).T
