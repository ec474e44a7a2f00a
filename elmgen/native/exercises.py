"""Made-up samples for a design, which reach every branch of its C. They need no log and no plant."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from elmgen.arrays import Array
from elmgen.model.design import Design
from elmgen.model.scaling import Scaling
from elmgen.model.sensors import Sensors
from elmgen.native.identifier import Identifier

LONGEST_EPISODE = 1500
PLANT_GAIN = 1.1
"""The made-up plant differs from the model by this much, so that there is something to learn."""


class Episode(NamedTuple):
    """Arguments of consecutive steps."""

    u: Array
    y: Array


class Exercises:
    def __init__(self, design: Design, seed: int = 0) -> None:
        self._design, self._rng = design, np.random.default_rng(seed)
        self._inputs, self._outputs = Scaling(design.inputs), Scaling(design.outputs)
        self._sensors = design.sensors and Sensors(design.sensors, design.outputs)
        self._plant = Identifier(design)
        if not design.weights.any():
            self._plant.weights = _stable_weights(design, self._rng)
        self._noise = np.maximum(0.0, 2e-3 / regressor_gains(design).max())

    def ordinary(self, steps: int) -> Iterator[Episode]:
        """The model's own free runs, each until it nears a limit."""
        while steps > 0:
            episode = self._episode(min(steps, LONGEST_EPISODE))
            steps -= len(episode.y)
            yield episode

    def scattered(self, steps: int) -> Episode:
        """All over the limits, but smooth enough that differences stay in their usual range."""
        gains = regressor_gains(self._design)
        rates = self._rng.uniform(0.5, 1.5, len(self._design.inputs + self._design.outputs)) / gains.max()
        waves = np.sin(np.arange(steps)[:, None] * rates + self._rng.uniform(0, 6, len(rates)))
        u, y = self._in_units(*np.split(0.95 * waves, [len(self._design.inputs)], axis=1))
        if sensors := self._sensors:
            # Past a rail the model would run free, and feed on its own rounding.
            margin = 1e-3 * self._outputs.half_range
            y = np.clip(y, sensors.floor + margin, sensors.ceiling - margin)
        return Episode(u, y)

    def with_trapezoids(self, steps: int) -> Iterator[Episode]:
        """Every shape of reading, from exact to open on one side."""
        for u, y in self.ordinary(steps):
            gaps = self._rng.exponential(size=(*y.shape, 4)) * self._rng.choice([0, 1, 30], (*y.shape, 4))
            gaps[self._rng.random(y.shape) < 0.2, self._rng.choice([1, 2])] = np.inf
            gaps *= (self._noise * self._outputs.half_range)[:, None]
            below, above = -np.cumsum(gaps[..., 1::-1], axis=-1), np.cumsum(gaps[..., 2:], axis=-1)
            yield Episode(u, y[..., None] + np.concatenate([below[..., ::-1], above], axis=-1))

    def at_the_limits(self) -> Iterator[Episode]:
        for reach in (1.0, -1.0, 1.5, -10.0):
            for side in range(2):
                episode = self._padded(self._episode(40), 40)
                scaling = (self._inputs, self._outputs)[side]
                episode[side][15:25] = scaling.unscale(np.full(len(scaling.center), reach))
                yield episode

    def with_bad_samples(self) -> Iterator[Episode]:
        length = 2 * self._design.depth + 20
        for fault in (np.nan, np.inf, -np.inf, 1e30, None):
            for rows in (
                slice(0, 1),
                slice(length // 2, length // 2 + 1),
                slice(length // 2, length // 2 + 3),
            ):
                u, y = self._padded(self._episode(length), length)
                column = self._rng.integers(y.shape[1])
                y[rows, column] = (
                    y[rows, column] + 0.9 * self._outputs.half_range[column] if fault is None else fault
                )
                if fault is not None and u.size:
                    u[-6, self._rng.integers(u.shape[1])] = fault
                yield Episode(u, y)

    def at_rest_and_stuck(self) -> Iterator[Episode]:
        guards = self._design.guards
        length = min(1200, 60 + (max(8 * guards.excitation.window, guards.stuck_after) if guards else 0))
        u, y = self._padded(self._episode(20), length)
        yield Episode(u, y + self._outputs.half_range * self._noise * self._rng.standard_normal(y.shape) / 4)
        yield Episode(self._inputs.unscale(self._drive(length)), y)

    def _episode(self, steps: int) -> Episode:
        start, u = self._rng.uniform(-0.5, 0.5, (1, len(self._design.outputs))), self._drive(steps)
        self._plant.reset_history()
        self._plant.run(*self._in_units(u[:1], start))
        y = self._outputs.scale(self._plant.forecast(self._inputs.unscale(u)))
        y = start + PLANT_GAIN * (y - start) + self._noise * self._rng.standard_normal(y.shape)
        outside = np.flatnonzero(np.abs(y).max(axis=1) > 0.98)
        length = max(self._design.depth + 8, outside[0]) if len(outside) else steps
        u, y = self._in_units(u[:length], np.clip(y[:length], -1.2, 1.2))
        return Episode(u, self._sensors.read(y) if self._sensors else y)

    def _drive(self, steps: int) -> Array:
        holds = self._rng.integers(1, self._rng.choice([4, 20, 100]), steps)
        levels = self._rng.uniform(-0.7, 0.7, (steps, len(self._design.inputs)))
        return np.repeat(levels, holds, axis=0)[:steps]

    def _in_units(self, u: Array, y: Array) -> Episode:
        return Episode(self._inputs.unscale(u), self._outputs.unscale(y))

    @staticmethod
    def _padded(episode: Episode, steps: int) -> Episode:
        return Episode(*(np.pad(part, ((0, steps - len(part)), (0, 0)), "edge") for part in episode))


def regressor_gains(design: Design) -> Array:
    """By how much each regressor magnifies the rounding of a sample."""
    return np.array([2 * (term.difference_gain or 0.5) for term in design.regressor])


def _stable_weights(design: Design, rng: Generator) -> Array:
    weights = 0.02 * rng.standard_normal(design.weights.shape) / np.sqrt(design.n_features)
    weights /= regressor_gains(design).max()
    for o, output in enumerate(design.outputs):
        for i, term in enumerate(design.regressor):
            if (term.signal, term.lag, term.difference_gain) == (output.name, 1, None):
                weights[design.n_hidden + i, o] = -0.05
    return np.asarray(weights)
