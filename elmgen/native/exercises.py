"""Made-up samples for a design, which reach every branch of its C. They need no log and no plant."""

from collections.abc import Iterator
from itertools import cycle, product
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from elmgen.arrays import Array
from elmgen.model.design import Design
from elmgen.model.history import Motion
from elmgen.model.scaling import Scaling, input_zeros, wrapped
from elmgen.model.sensors import Sensors
from elmgen.model.status import PAUSES_LEARNING, Status
from elmgen.native.identifier import Identifier

LONGEST_EPISODE = 1500


class Difference(NamedTuple):
    """Of the made-up plant from the model, so that there is something to learn."""

    gain: float = 1.0
    """Of its inputs. With none, of its speed."""
    load: float = 0.0
    bypass: float = 0.0
    """A further path from the inputs to the motion, which opens the gate whatever the model does."""


DIFFERENCES = (Difference(0.8, 0.1, 0.3), Difference(1.1, -0.1, 0.1), Difference())
"""Taken by turns."""
CHANGES = (Difference(0.75, 0.15), Difference(0.5, -0.3, 0.3), Difference(1.5, 0.5, 0.6))
"""The mildest that raises CHANGED is used."""
AMPLITUDES = (0.7, 0.4, 0.2)
HOLDS = (2.0, 0.5, 8.0)
"""The longest step of an input, in the excitation's windows. Which opens the gate depends on the plant."""


class Episode(NamedTuple):
    """Arguments of consecutive steps."""

    u: Array
    y: Array

    def first(self, steps: int) -> "Episode":
        return Episode(self.u[:steps], self.y[:steps])

    def padded(self, steps: int) -> "Episode":
        return Episode(*(np.pad(part, ((0, steps - len(part)), (0, 0)), "edge") for part in self))


class Exercises:
    def __init__(self, design: Design, seed: int = 0) -> None:
        self._design, self._rng = design, np.random.default_rng(seed)
        self._inputs, self._outputs = Scaling(design.inputs), Scaling(design.outputs)
        self._sensors = design.sensors and Sensors(design.sensors, design.outputs)
        self._plant = Identifier(design)
        if not design.weights.any():
            self._plant.weights = _stable_weights(design, self._rng)
        self._plant.set_learning(False)
        self._noise = np.full(len(design.outputs), 2e-3 / regressor_gains(design).max())
        if design.guards:
            self._noise = np.minimum(self._noise, design.guards.spike / 8)
        self._window = design.guards.excitation.window if design.guards else 16
        self._measured = [o for o, output in enumerate(design.outputs) if output.measured]

    def ordinary(self, steps: int, differences: tuple[Difference, ...] = DIFFERENCES) -> Iterator[Episode]:
        """The model's own free runs, each until it nears a limit."""
        turns = cycle(differences)
        while steps > 0:
            episode = self._episode(min(steps, LONGEST_EPISODE), next(turns))
            steps -= max(len(episode.y) - self._design.warm_up, 1)
            yield episode

    def first_updates(self, updates: int, weights: Array) -> Episode | None:
        """A run that ends once a model has moved these weights so often. None if it never does."""
        for difference in (DIFFERENCES[0], CHANGES[-1]):
            episode, model, left = (
                self._episode(LONGEST_EPISODE, difference),
                Identifier(self._design),
                updates,
            )
            model.weights = weights
            for k, sample in enumerate(zip(*episode, strict=True)):
                before = model.weights[:-1]  # the last is the load's, which needs no excitation
                if k == self._design.warm_up:
                    model.prime()
                model.step(*sample)
                left -= not np.array_equal(model.weights[:-1], before)
                if not left:
                    return episode.first(k + 1)
        return None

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
            y = np.where(np.isnan(y), self._outputs.center, y)
            yield Episode(u, y[..., None] + np.concatenate([below[..., ::-1], above], axis=-1))

    def with_missing_readings(self, steps: int) -> Iterator[Episode]:
        """Each output at a slower rate of its own, then with readings lost at random, and one long gap."""
        for u, y in self.ordinary(steps, DIFFERENCES[:1]):
            k, start = np.arange(len(y))[:, None], self._design.warm_up
            third = (len(y) - start) // 3
            slower = k % (2 + (np.arange(y.shape[1]) + self._rng.integers(4)) % 4) != 0
            lost = np.where(k < start + third, slower, self._rng.random(y.shape) < 0.3)
            lost[start + 2 * third :][: min(third // 2, 30)] = True
            lost[2:start] = False
            yield Episode(u, np.where(lost, np.nan, y))

    def at_the_limits(self) -> Iterator[Episode]:
        for reach in (1.0, -1.0, 1.5, -10.0):
            for side in range(2):
                episode = self._of_length(40)
                scaling = (self._inputs, self._outputs)[side]
                episode[side][-25:-15] = scaling.unscale(np.full(len(scaling.center), reach))
                yield episode

    def with_bad_samples(self) -> Iterator[Episode]:
        length = self._design.depth + 20
        for fault in (np.nan, np.inf, -np.inf, 1e30, None):
            for rows in (slice(0, 1), slice(-length + 8, -length + 9), slice(-length + 8, -length + 11)):
                u, y = self._of_length(length)
                column = self._rng.choice(self._measured)
                jump = 0.9 * min(self._outputs.half_range[column], self._outputs.span[column] / 2 or np.inf)
                y[rows, column] = y[rows, column] + jump if fault is None else fault
                if fault is not None and u.size:
                    u[rows.start and -6, self._rng.integers(u.shape[1])] = fault
                yield Episode(u, y)

    def at_rest_and_stuck(self) -> Iterator[Episode]:
        """Inputs that come to rest until the gate shuts, and then a load. Then readings that stand still."""
        driven, resting = min(6 * self._window, 600), min(20 * self._window, 1400)
        u = self._drive(self._design.warm_up + driven + resting, AMPLITUDES[1])
        u[-resting:] = u[-resting]
        felt = u + 0.1 * (np.arange(len(u)) >= len(u) - resting // 3)[:, None]
        yield self._read(u, self._response(felt, DIFFERENCES[0]._replace(bypass=0.6 * bool(u.size))))

        length = min(1200, 60 + (self._design.guards.stuck_after if self._design.guards else 0))
        episode = self._of_length(20).padded(self._design.warm_up + 20 + length)
        episode.y[-length:] += 0.4 * self._outputs.half_range
        swings = AMPLITUDES[0] * np.sign(self._drive(length, 1.0, min(HOLDS)))  # so the model must move
        episode.u[-length:] = self._inputs.unscale(swings)
        yield episode

    def switched_off(self) -> Iterator[Episode]:
        """Inputs that go to zero, while the readings go on as if they had not."""
        if self._design.inputs:
            resting = min(4 * self._window, 300)
            episode = self._of_length(40 + resting)
            episode.u[-resting:] = self._inputs.unscale(input_zeros(self._design))
            yield episode

    def with_a_change(self, steps: int) -> list[Episode]:
        """A plant that has changed enough to raise CHANGED, and then is as designed again."""
        for change in CHANGES:
            episodes: list[Episode] = []
            while (left := steps - sum(len(e.y) - self._design.warm_up for e in episodes)) > 0:
                changed = left > steps // 2
                length = min(left - changed * (steps // 2), LONGEST_EPISODE)
                episodes.append(self._episode(length, change if changed else Difference()))
            if self._raise_changed(episodes):
                break
        return episodes

    def _raise_changed(self, episodes: list[Episode]) -> bool:
        model, start = Identifier(self._design), self._design.warm_up
        for u, y in episodes:
            model.reset_history()
            model.run(u[:start], y[:start])
            model.prime()
            if (model.run(u[start:], y[start:]).flags & Status.CHANGED).any():
                return True
        return False

    def _of_length(self, steps: int) -> Episode:
        return self._episode(steps).padded(self._design.warm_up + steps)

    def _episode(self, steps: int, difference: Difference = DIFFERENCES[0]) -> Episode:
        """At most so many steps after the warm-up."""
        total, runs = self._design.warm_up + steps, []
        for amplitude, hold in product(AMPLITUDES, HOLDS):
            u = self._drive(total, amplitude, hold)
            y = self._response(u, difference)
            outside = np.flatnonzero((np.abs(y) > 0.98) @ np.logical_not(self._design.integrating))
            length = max(self._design.warm_up + min(steps, 8), outside[0]) if len(outside) else total
            episode = self._read(u, y).first(length)
            self._plant.reset_history()
            excited = np.count_nonzero(self._plant.run(*episode).flags & PAUSES_LEARNING == 0)
            runs.append((excited, length, episode))
            if excited > steps / 2:
                break
        return max(runs, key=lambda run: run[:2])[-1]

    def _response(self, u: Array, difference: Difference) -> Array:
        """Scaled, from a start at random. An angle starts near to where it rolls over."""
        outputs, n, bypassed = self._outputs, len(u), difference.bypass * self._bypassed(u)
        u, speed = difference.gain * u - difference.load, 1.0 if u.size else difference.gain
        start = outputs.unscale(self._rng.uniform(-0.5, 0.5, (1, len(outputs.center))))
        start = outputs.rolled_over(
            np.where(outputs.span > 0, outputs.mid_span + 0.499 * outputs.span, start)
        )
        self._plant.reset_history()
        self._plant.run(self._inputs.unscale(u[:1]), start)
        y = self._plant.forecast(self._inputs.unscale(np.resize(u, (int(max(speed, 1) * n), u.shape[1]))))
        y = start + np.cumsum(wrapped(np.diff(y, axis=0, prepend=start), outputs.span), axis=0)
        y = np.column_stack([np.interp(speed * np.arange(n), np.arange(len(y)), column) for column in y.T])
        return np.asarray(outputs.scale(y) + bypassed)

    def _bypassed(self, u: Array) -> Array:
        """A lag behind each input, in the direction that the excitation test expects."""
        design = self._design
        coupling = design.guards.excitation.coupling if design.guards else None
        signs = np.ones((len(design.outputs), u.shape[1])) if coupling is None else np.sign(coupling)
        pushes = u @ signs.T / np.maximum(np.abs(signs).sum(axis=1), 1)
        if not u.size:
            pushes += np.sin(np.arange(len(u))[:, None] / self._window + self._rng.uniform(0, 6, len(signs)))
        lagged, rate = np.zeros_like(pushes), 2 / max(self._window, 16)
        for k in range(1, len(u)):
            lagged[k] = lagged[k - 1] + rate * (pushes[k] - lagged[k - 1])
        motion = Motion(design)
        travel = np.cumsum(lagged, axis=0) / np.maximum(motion.gain, 1)
        return np.asarray(np.where(motion.integrating, travel, lagged))

    def _read(self, u: Array, y: Array) -> Episode:
        """What the sensors show. An output without one is NaN."""
        y = np.where(self._design.integrating, y, np.clip(y, -1.2, 1.2))
        u, y = self._in_units(u, y + self._noise * self._rng.standard_normal(y.shape))
        y = self._sensors.read(y) if self._sensors else y
        return Episode(u, np.where([output.measured for output in self._design.outputs], y, np.nan))

    def _drive(self, steps: int, amplitude: float, hold: float = HOLDS[0]) -> Array:
        """Steps of every length up to the hold, and most of them short."""
        holds = np.ceil(hold * self._window * (1 - self._rng.random(steps)) ** 2).astype(int)
        holds = holds[: np.searchsorted(np.cumsum(holds), steps) + 1]
        levels = self._rng.uniform(-amplitude, amplitude, (len(holds), len(self._design.inputs)))
        return np.repeat(levels, holds, axis=0)[:steps]

    def _in_units(self, u: Array, y: Array) -> Episode:
        return Episode(self._inputs.unscale(u), self._outputs.rolled_over(self._outputs.unscale(y)))


def regressor_gains(design: Design) -> Array:
    """By how much each regressor magnifies the rounding of a sample."""
    return np.array([2 * (term.difference_gain or 0.5) for term in design.regressor])


def _stable_weights(design: Design, rng: Generator) -> Array:
    """Each output lags behind an input, so that the excitation test sees them move together."""
    weights = 0.02 * rng.standard_normal(design.weights.shape) / np.sqrt(design.n_features)
    weights /= regressor_gains(design).max()
    coupling = design.guards.excitation.coupling if design.guards else None
    names = [signal.name for signal in design.inputs]
    for o, output in enumerate(design.states):
        for i, term in enumerate(design.regressor):
            if (term.signal, term.lag, term.difference_gain) == (output.name, 1, None):
                weights[design.n_hidden + i, o] = -0.05
            elif (
                term.signal in names
                and not term.difference_gain
                and coupling is not None
                and o < len(coupling)
            ):
                pull = 0.02 / (regressor_gains(design).max() if design.integrating[o] else 1)
                weights[design.n_hidden + i, o] += pull * np.sign(coupling[o, names.index(term.signal)])
    return np.asarray(weights)
