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
from elmgen.model.scaling import FAR, Scaling, wrapped
from elmgen.model.sensors import Sensors
from elmgen.model.status import Status
from elmgen.model.storage import AnyReference, reference_of

N_LEADS = 4
CORNERS = np.array([-2.0, -0.5, 1.0, 3.0])
"""Of a trapezoid about its reading, in units of the sensor's noise."""
LONGEST_GAP = 256
MOST_ROWS = 32
"""That are spent on reaching any one state of the learner."""


class Event(Enum):
    ORDINARY = "a step that learns"
    FRESH_START = "the history is reset first"
    PRIMED = "as if the plant had long been excited, and the observer had settled"
    FROZEN = "learning is off"
    BAD_READING = "a reading is lost"
    GAP = "every reading is lost"
    BAD_INPUT = "the last input is lost"
    SPIKE = "the readings jump"
    PAST_LIMITS = "every value is past its limit"
    TRAPEZOIDS = "the readings come with bounds"


class Sample(NamedTuple):
    event: Event
    u: Array
    y: Array
    times: int = 1
    """It is played so often, and the last answer is compared."""


class Script(NamedTuple):
    samples: list[Sample]
    plan: Array
    """The inputs of the last forecast."""


def write_script(design: Design, rng: Generator) -> Script:
    """Three runs. What restarts the history comes last in one, so that only its start waits for that."""
    writer, some = _Writer(design, rng), [Event.ORDINARY] * 3
    writer.start()
    writer.add(*[Event.ORDINARY] * writer.steps_to_trip(), Event.BAD_READING, *some)
    writer.add(*[Event.BAD_INPUT] * bool(design.inputs))
    writer.start()
    writer.add(*some, Event.FROZEN, Event.FROZEN, *some, Event.SPIKE, *some, Event.PAST_LIMITS)
    writer.start()
    writer.add(*[Event.TRAPEZOIDS if design.sensors else Event.ORDINARY] * 3)
    writer.add(*[Event.GAP, Event.ORDINARY] * 2, *some)
    return Script(writer.samples, writer.plan())


def play(model: AnyReference, sample: Sample) -> tuple[Array, Status]:
    """What the self-test's C does with a sample."""
    event, u, y = sample.event, sample.u.copy(), sample.y.copy()
    if event is Event.FRESH_START:
        model.reset_history()
    elif event is Event.PRIMED:
        model.prime()
    elif event is Event.BAD_INPUT:
        u[-1] = np.inf
    y[lost_readings(model.design, event)] = np.nan
    model.set_learning(event is not Event.FROZEN)
    if event is Event.TRAPEZOIDS and isinstance(model, Reference):
        return model.step_fuzzy(u, y[:, None] + corner_offsets(model.design))
    return [model.step(u, y) for _ in range(sample.times)][-1]


def lost_readings(design: Design, event: Event) -> list[int]:
    measured = [o for o, output in enumerate(design.outputs) if output.measured]
    return {Event.BAD_READING: measured[-1:], Event.GAP: measured}.get(event, [])


def corner_offsets(design: Design) -> Array:
    return _single(np.outer([sensor.noise for sensor in design.sensors or ()], CORNERS))


class _Writer:
    """Each reading misses the prediction by much, but by less than a spike. So it needs no plant.

    Most miss it in the direction in which the inputs push, which opens the excitation gate, and trips the
    residual test.
    """

    def __init__(self, design: Design, rng: Generator) -> None:
        self._design, self._rng, self._model = design, rng, reference_of(design)
        self._inputs, self._outputs = Scaling(design.inputs), Scaling(design.outputs)
        self._sensors = design.sensors and Sensors(design.sensors, design.outputs)
        self._rates = rng.uniform(0.5, 1.5, len(design.inputs)) * _smoothness(design, design.inputs)
        self._starts, self._status = cycle(_starts(design, rng)), Status.OK
        self._spike = design.guards.spike if design.guards else np.ones(len(design.outputs))
        wanted = 0.1 * _smoothness(design, design.outputs)
        if (dead_zone := getattr(design.law, "dead_zone", None)) is not None:
            wanted = np.maximum(wanted, 3 * dead_zone)
        if test := design.law.residual_test:
            wanted = np.maximum(wanted, 4 * test.threshold)
        self._usual_miss = np.minimum(wanted, 0.7 * self._spike)
        self._sides, self._push = np.ones(len(design.inputs)), np.ones(len(design.outputs))
        """Of its middle on which each input stays, and the way in which they move each output."""
        self.samples: list[Sample] = []

    def start(self) -> None:
        """From a fresh history to an open gate."""
        design, is_first = self._design, not self.samples
        self._restart()
        self._sides = -self._sides
        self._warm_up(rows=design.depth if is_first else min(design.depth, 3))
        self._sides = -self._sides
        self.add(Event.ORDINARY, Event.PRIMED)
        for row in range(MOST_ROWS // 2):
            if Status.IDLE not in self._status:
                break
            if row == 3 and (gap := self._gap_that_excites()):
                self._append(Event.GAP, self._drive(), self._outputs.center, gap)
            self.add(Event.ORDINARY)

    def steps_to_trip(self) -> int:
        """Until the mean of the misses is well past the residual test's threshold."""
        if (test := self._design.law.residual_test) is None:
            return 6
        return int(np.clip(3 * test.window * (test.threshold / self._usual_miss).min(), 6, MOST_ROWS))

    def add(self, *events: Event) -> None:
        for event in events:
            u = self._drive()
            predicted = self._copy().step(self._inputs.unscale(u), np.full(len(self._spike), np.nan))[0]
            levels = np.where(self._design.integrating, 0.0, self._outputs.scale(predicted))
            if event is Event.ORDINARY and np.abs(levels).max() > FAR:
                self._restart()  # or a model that feeds on itself would run away
            elif event is Event.PAST_LIMITS:
                self._append(event, np.full_like(u, 1.5), self._outputs.unscale(np.full_like(levels, -1.5)))
            else:
                miss = np.clip(levels + self._directions(levels) * self._miss(event), -1.9, 1.9) - levels
                self._append(event, u, predicted + miss * self._outputs.half_range)

    def plan(self) -> Array:
        return _single(self._inputs.unscale(self._rng.uniform(-0.9, 0.9, (N_LEADS, len(self._rates)))))

    def _restart(self) -> None:
        """The inputs will push the first output towards its middle, or an angle over its end."""
        y = next(self._starts)
        excitation = self._design.guards and self._design.guards.excitation
        shape = len(y), len(self._rates)
        coupling = np.ones(shape) if not excitation or excitation.coupling is None else excitation.coupling
        level = self._outputs.scale(y)[0] * (-1 if self._design.outputs[0].wrap else 1)
        self._sides = -np.copysign(1.0, level * coupling[0])
        self._push = np.copysign(1.0, coupling @ self._sides)
        self._append(Event.FRESH_START, -self._drive(), y)

    def _warm_up(self, rows: int) -> None:
        """The last row is repeated: a reading that stands still under a steady input is not stuck."""
        rows = rows if self._design.inputs else min(self._design.warm_up, 4 * MOST_ROWS)
        self.add(*[Event.ORDINARY] * rows)
        if self._design.inputs and self._design.warm_up > rows:
            _, u, y, _ = self.samples[-1]
            self._append(Event.ORDINARY, self._inputs.scale(u), y, self._design.warm_up - rows)

    def _gap_that_excites(self) -> int:
        """A slow plant needs many samples to move. With no readings the model does that in a single row."""
        model, u = self._copy(), self._inputs.unscale(self._drive())
        for k in range(LONGEST_GAP):
            if Status.IDLE not in model.step(u, np.full(len(self._spike), np.nan))[1]:
                return k + k // 2 + 1
        return 0

    def _drive(self) -> Array:
        return np.asarray(0.55 * self._sides + 0.35 * np.sin(len(self.samples) * self._rates))

    def _directions(self, levels: Array) -> Array:
        pushed = self._push * np.where(self._rng.random(len(levels)) < 0.85, 1, -1)
        return np.where(np.abs(levels) < 0.85, pushed, -np.sign(levels))

    def _miss(self, event: Event) -> Array:
        if event is Event.SPIKE:
            return np.asarray(1.5 * self._spike)
        miss = self._usual_miss
        if self._design.sensors and len(self.samples) % 2:  # near enough for the noise to matter
            noise = np.array([sensor.noise for sensor in self._design.sensors]) / self._outputs.half_range
            miss = np.minimum(3 * noise, self._spike / 2)
        return np.asarray(miss * self._rng.uniform(0.4, 1.0, len(miss)))

    def _append(self, event: Event, u: Array, y: Array, times: int = 1) -> None:
        y = self._outputs.rolled_over(y)
        y = self._sensors.read(y) if self._sensors else y
        self.samples.append(Sample(event, _single(self._inputs.unscale(u)), _single(y), times))
        self._status = play(self._model, self.samples[-1])[1]

    def _copy(self) -> AnyReference:
        return deepcopy(self._model, {id(self._design): self._design})


def _starts(design: Design, rng: Generator) -> Array:
    """Readings far apart. One is on a rail, where a sensor has one. Angles are about to roll over."""
    outputs = Scaling(design.outputs)
    scaled = np.column_stack([rng.permutation([-0.6, 0.1, 0.7]) for _ in design.outputs])
    for o, (sensor, output) in enumerate(zip(design.sensors or (), design.outputs, strict=False)):
        if (rail := sensor.low if sensor.high is None else sensor.high) is not None:
            scaled[1, o] = np.clip((rail - output.center) / output.half_range, -1.0, 1.0)
    near = 0.2 * scaled * _smoothness(design, design.outputs) * outputs.half_range
    angles = outputs.mid_span + wrapped(outputs.span / 2 + near, outputs.span)
    return np.where(outputs.span > 0, angles, outputs.unscale(scaled))


def _smoothness(design: Design, signals: tuple[Signal, ...]) -> Array:
    """How fast each signal may move, if the differences among the regressors are to stay in their range."""
    gains = [
        [term.difference_gain or 1.0 for term in design.regressor if term.signal == s.name] for s in signals
    ]
    return np.array([1 / max([1.0, *found]) for found in gains])


def _single(values: Array) -> Array:
    return values.astype(np.float32).astype(float)
