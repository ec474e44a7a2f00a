"""Samples that are cheap enough for 1e8 steps: one simulated loop, read with fresh noise each time round."""

from copy import copy
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.data.plant import Plant
from elmgen.model.design import Design
from elmgen.model.scaling import Scaling
from elmgen.native.identifier import Identifier

GAIN_CHANGE = 1.2
WARM_UP = 100
"""Readings that a frozen model sees before it runs free."""


class Samples(NamedTuple):
    """Arguments of consecutive steps."""

    u: Array
    y: Array

    def rows(self, start: int, stop: int | None = None) -> "Samples":
        return Samples(self.u[start:stop], self.y[start:stop])


def joined(*parts: Samples) -> Samples:
    return Samples(*map(np.concatenate, zip(*parts, strict=True)))


class Rig:
    """Each leg is the plant's own experiment with another seed, and then a rest at its last input.

    The first leg starts from the last one's rest, so the legs join into a loop.
    """

    def __init__(self, plant: Plant, n_legs: int, parameters: dict[str, float] | None = None) -> None:
        self.plant, self._rng = plant, np.random.default_rng(0)
        drives = [plant.excitation(seed=100 + leg) for leg in range(n_legs)]
        rests = [np.tile(drive[-1], (plant.samples // 8, 1)) for drive in drives]
        stepper = plant.start(seed=100, parameters=parameters)

        def driven(u: Array) -> Samples:
            truth = stepper.run(u)
            return Samples(u, np.vstack([truth[1:], stepper.truth()]))

        inputs = [np.vstack(parts) for parts in zip(drives, rests, strict=True)]
        _, *self.legs = map(driven, [inputs[-1], *inputs])
        self.exam = driven(plant.excitation(seed=99))
        self._sigma = np.std(stepper.add_noise(np.zeros_like(self.exam.y)), axis=0)

    def read(self, truth: Samples) -> Samples:
        return Samples(truth.u, truth.y + self._sigma * self._rng.standard_normal(truth.y.shape))

    def amplified(self) -> "Rig":
        """The same plant, with all its outputs larger."""
        other = copy(self)
        other.exam, *other.legs = (Samples(u, GAIN_CHANGE * y) for u, y in (self.exam, *self.legs))
        return other

    def at_rest(self, leg: int, steps: int) -> Samples:
        return Samples(*(np.tile(side[-1], (steps, 1)) for side in self.legs[leg]))


class Examiner:
    """A model's frozen error: the scaled RMS error of a free run by what it has learned, without noise."""

    def __init__(self, design: Design, exam: Samples) -> None:
        self._frozen, self._exam = Identifier(design), exam
        self._frozen.set_learning(False)
        self._half_range = Scaling(design.outputs).half_range

    def __call__(self, model: Identifier) -> float:
        frozen, (u, truth) = self._frozen, self._exam.rows(WARM_UP)
        frozen.restore_state(model.save_state())
        frozen.reset_history()
        frozen.run(*self._exam.rows(0, WARM_UP))
        return self.size(frozen.forecast(u) - truth)

    def size(self, errors: Array) -> float:
        return float(np.sqrt(np.mean((errors / self._half_range) ** 2)))
