"""The samples of a self-test: few, since they are kept in flash, and each with something to teach."""

from copy import deepcopy
from enum import Enum
from itertools import cycle
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from elmgen.arrays import Array
from elmgen.model.design import Design
from elmgen.model.parts import Signal
from elmgen.model.reference import Reference
from elmgen.model.scaling import FAR, Scaling
from elmgen.model.sensors import Sensors
from elmgen.model.status import Status

N_LEADS = 4
CORNERS = np.array([-2.0, -0.5, 1.0, 3.0])
"""Of a trapezoid about its reading, in units of the sensor's noise."""


class Event(Enum):
    ORDINARY = "a step that learns"
    FRESH_START = "the history is reset first"
    FROZEN = "learning is off"
    BAD_READING = "the last reading is lost"
    BAD_INPUT = "the last input is lost"
    SPIKE = "the readings jump"
    PAST_LIMITS = "every value is past its limit"
    TRAPEZOIDS = "the readings come with bounds"


class Sample(NamedTuple):
    event: Event
    u: Array
    y: Array


class Script(NamedTuple):
    samples: list[Sample]
    plan: Array
    """The inputs of the last forecast."""


def write_script(design: Design, rng: Generator) -> Script:
    """Each reading misses the prediction by much, but by less than a spike. So it needs no plant."""
    model = Reference(design)
    inputs, outputs, events = Scaling(design.inputs), Scaling(design.outputs), _events(design)
    sensors = design.sensors and Sensors(design.sensors, design.outputs)
    rates = rng.uniform(0.5, 1.5, len(design.inputs)) * _smoothness(design, design.inputs)
    drive = 0.9 * np.sin(np.arange(len(events) + N_LEADS)[:, None] * rates + rng.uniform(0, 6, len(rates)))
    starts = cycle(_starts(design, rng))

    samples: list[Sample] = []
    for k, (event, u) in enumerate(zip(events, drive, strict=False)):
        trial = deepcopy(model, {id(design): design})
        predicted = outputs.scale(trial.step(inputs.unscale(u), outputs.center)[0])
        if event is Event.FRESH_START or (event is Event.ORDINARY and np.abs(predicted).max() > FAR):
            event, y = Event.FRESH_START, next(starts)  # or a model that feeds on itself would run away
        elif event is Event.PAST_LIMITS:
            u, y = np.full_like(u, 1.5), np.full_like(predicted, -1.5)
        else:
            inwards = -np.copysign(1.0, predicted + rng.uniform(-0.9, 0.9, len(predicted)))
            y = np.clip(predicted + inwards * _miss(design, event, k, rng), -1.9, 1.9)
        y = sensors.read(outputs.unscale(y)) if sensors else outputs.unscale(y)
        samples.append(Sample(event, _single(inputs.unscale(u)), _single(y)))
        play(model, samples[-1])
    return Script(samples, _single(inputs.unscale(drive[-N_LEADS:])))


def play(model: Reference, sample: Sample) -> tuple[Array, Status]:
    """What the self-test's C does with a sample."""
    event, u, y = sample.event, sample.u.copy(), sample.y.copy()
    if event is Event.FRESH_START:
        model.reset_history()
    elif event is Event.BAD_READING:
        y[-1] = np.nan
    elif event is Event.BAD_INPUT:
        u[-1] = np.inf
    model.set_learning(event is not Event.FROZEN)
    if event is Event.TRAPEZOIDS and isinstance(model, Reference):
        return model.step_fuzzy(u, y[:, None] + corner_offsets(model.design))
    return model.step(u, y)


def corner_offsets(design: Design) -> Array:
    return _single(np.outer([sensor.noise for sensor in design.sensors or ()], CORNERS))


def _events(design: Design) -> list[Event]:
    """Three runs. What restarts the history comes last in one, so that only its start waits for that."""
    some = [Event.ORDINARY] * 4
    start = [Event.FRESH_START, *[Event.ORDINARY] * (design.depth - 1), *some]
    first = [*start, *some, Event.BAD_READING, *some, *([Event.BAD_INPUT] if design.inputs else [])]
    second = [*start, Event.FROZEN, Event.FROZEN, *some, Event.SPIKE, *some, Event.PAST_LIMITS]
    third = [*start, *[Event.TRAPEZOIDS if design.sensors else Event.ORDINARY] * 4, *some]
    return first + second + third


def _miss(design: Design, event: Event, step: int, rng: Generator) -> Array:
    """By how much the scaled readings miss their predictions."""
    spike = design.guards.spike if design.guards else np.ones(len(design.outputs))
    if event is Event.SPIKE:
        return 1.5 * spike
    wanted = np.maximum(0.2 * _smoothness(design, design.outputs), 0.0)
    if design.sensors and step % 2:  # near enough for the noise to matter
        wanted = np.array(
            [3 * s.noise / y.half_range for s, y in zip(design.sensors, design.outputs, strict=True)]
        )
    return np.asarray(np.minimum(wanted, spike / 2) * rng.uniform(0.4, 1.0, len(spike)))


def _starts(design: Design, rng: Generator) -> Array:
    """Scaled readings, far apart. One is on a rail, where a sensor has one."""
    starts = np.column_stack([rng.permutation([-0.6, 0.1, 0.7]) for _ in design.outputs])
    for o, (sensor, output) in enumerate(zip(design.sensors or (), design.outputs, strict=False)):
        if (rail := sensor.low if sensor.high is None else sensor.high) is not None:
            starts[1, o] = np.clip((rail - output.center) / output.half_range, -1.0, 1.0)
    return starts


def _smoothness(design: Design, signals: tuple[Signal, ...]) -> Array:
    """How fast each signal may move, if the differences among the regressors are to stay in their range."""
    gains = [
        [term.difference_gain or 1.0 for term in design.regressor if term.signal == s.name] for s in signals
    ]
    return np.array([1 / max([1.0, *found]) for found in gains])


def _single(values: Array) -> Array:
    return values.astype(np.float32).astype(float)
