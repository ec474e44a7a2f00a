"""What learning for a very long time does to the model of a plant that never changes."""

from collections.abc import Iterator

import numpy as np

from elmgen import Design, Identifier, Status

from .scenarios import Run, lap
from .scoring import SETTLED, examine, frozen, score_forecasts
from .settings import Settings
from .simulation import Array, Plant
from .tables import Bound, Row, Table

HARM = Bound(high=1.1)
EXAMINATIONS = 50
WARM_UP, EXAMINED = 3, 40
"""In settling times."""


class Trial:
    """A model on a plant that goes round its lap without a break, with fresh noise each time."""

    def __init__(self, design: Design, plant: Plant) -> None:
        self._model, self._designed = Identifier(design), frozen(design)
        self._lap = lap(plant)
        self._rng = np.random.default_rng(0)
        self._row = self._learned = 0
        self._changed = False
        self.alarms = 0

    def learn_until(self, steps: int) -> None:
        while (n := min(steps - self._learned, len(self._lap.u))) > 0:
            inputs, run = self._advance(n)
            changed = np.r_[self._changed, self._model.run(inputs, run.y).flags & Status.CHANGED != 0]
            self.alarms += int(np.sum(changed[1:] & ~changed[:-1]))
            self._changed = changed[-1]
            self._learned += n

    def examine(self) -> tuple[float, float]:
        """Its error and the design's on the next stretch. No reset, which could mend what has gone wrong."""
        horizon = self._lap.plant.settling
        inputs, run = self._advance((WARM_UP + EXAMINED) * horizon)
        self._model.set_learning(False)
        forecasts = self._model.free_runs(inputs, run.y, horizon)
        self._model.set_learning(True)
        return score_forecasts(forecasts, run).from_start, examine(self._designed, run)

    def _advance(self, n: int) -> tuple[Array, Run]:
        """The next rows, and their inputs as `step` takes them, which reach back into the rows before."""
        plant, u, _, truth, _ = self._lap
        rows = (self._row + np.arange(n)) % len(u)
        self._row += n
        run = Run(
            plant, u[rows], plant.readings(truth[rows], self._rng), truth[rows], WARM_UP * plant.settling
        )
        return u[rows - self._model.design.input_lag], run


def _row(settings: Settings, plant: Plant) -> Row:
    trial = Trial(settings.designs.of_plant(plant), plant)
    errors = []
    for steps in np.linspace((1 - SETTLED) * settings.steps, settings.steps, EXAMINATIONS):
        trial.learn_until(round(steps))
        errors.append(trial.examine())
    learned, designed = np.array(errors).T
    harm = HARM.check(learned.mean() / designed.mean())
    return [settings.label(plant), harm, np.max(learned / designed), trial.alarms]


def tables(settings: Settings) -> Iterator[Table]:
    yield Table(
        f"Endurance: {settings.steps:,} steps on the unchanged plant",
        f"Forecast error with learning paused, over the design's, at {EXAMINATIONS} times in the last "
        f"{SETTLED:.0%} of the steps. Bound: the mean is {HARM}.",
        ["plant", "mean", "worst", "false CHANGED alarms"],
        settings.map(_row, settings.plants),
    )
