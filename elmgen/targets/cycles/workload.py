"""Samples that take any design through its ordinary step and its safeguards, with no plant at hand."""

from copy import deepcopy
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.model.design import Design
from elmgen.model.learners.regression import Regression
from elmgen.model.parts import Sensor
from elmgen.model.reference import Reference
from elmgen.model.scaling import Scaling

ROUTINE_STEPS = 16

Sample = tuple[Array, Array]


class Workload(NamedTuple):
    design: Design
    """The given one, but an imprecise sensor always clips, which is its dearest case."""
    warm_up: list[Sample]
    routine: list[Sample]
    """No safeguard objects to these. Work that is spread over the weights comes to its end among them."""
    unusual: list[Sample]


class _Plant:
    """Does what the model expects, but for an error just outside any dead zone, and stays within limits."""

    def __init__(self, design: Design) -> None:
        self.inputs, self.outputs = Scaling(design.inputs), Scaling(design.outputs)
        self.rng = np.random.default_rng(0)
        self.y = np.zeros(len(design.outputs))
        # Differences stay in their usual range, past which fixed point would not learn.
        gains = {term.signal: term.difference_gain for term in design.regressor if term.difference_gain}
        self.swing = np.array([min(0.8, 1 / gains.get(u.name, 1)) for u in design.inputs])
        self.error = np.array([min(1e-3, 0.03 / gains.get(y.name, 1)) for y in design.outputs])
        if isinstance(law := design.law, Regression):
            self.error += 1.5 * law.dead_zone_of(design)
            law = law.replace(residual_test=None)
        # It learns from every sample, as a chip does while it is timed.
        self.model = Reference(design.replace(learner=law, guards=None))
        if design.guards:
            self.error = np.minimum(self.error, design.guards.spike / 2.5)

    def sample(self, *, u: float = 0.0, y: float = 0.0, repeat: bool = False) -> Sample:
        """`u` and `y` are added to the scaled signals."""
        held = self.inputs.unscale(self.rng.uniform(-self.swing, self.swing) + u)
        if not repeat:
            expected = self.outputs.scale(self._prediction(held))
            expected = np.where(self.model.design.integrating, expected, np.clip(expected, -0.9, 0.9))
            self.y = expected + self.error * self.rng.choice([-1, 1], len(self.y)) * self.rng.uniform(1, 2)
        reading = self.outputs.rolled_over(self.outputs.unscale(self.y + y))
        self.model.step(held, reading)
        return held, reading

    def _prediction(self, u: Array) -> Array:
        """A forecast would leave out the observer's share."""
        design = self.model.design
        return deepcopy(self.model, {id(design): design}).step(u, np.full(len(self.y), np.nan))[0]


def workload(design: Design) -> Workload:
    if design.sensors:
        pairs = zip(design.sensors, design.outputs, strict=True)
        design = design.replace(sensors=tuple(Sensor(s.noise, None, y.low, s.step) for s, y in pairs))
    plant, lead_in = _Plant(design), max(design.weights.size - ROUTINE_STEPS // 2, 2)
    warm_up = [plant.sample() for _ in range(design.warm_up + lead_in)]
    routine = [plant.sample() for _ in range(ROUTINE_STEPS)]
    unusual = [plant.sample(y=0.03 * k) for k in range(1, 5)]
    unusual += [plant.sample(u=1.1), plant.sample(repeat=True), plant.sample(repeat=True), plant.sample()]
    unusual += [plant.sample(y=fault) for fault in (np.nan, 0.0, 0.0, 1.9, 1.9, 0.0)]
    return Workload(design, warm_up, routine, [*unusual, plant.sample(u=np.nan)])
