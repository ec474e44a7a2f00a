"""Forecast error through each change, beside release 0.1.0, the frozen design and linear RLS."""

from collections.abc import Iterator, Sequence

import numpy as np

from elmgen import Identifier

from .release import release_scores
from .rls import rls_scores
from .scenarios import CHANGES, UNCHANGED, change
from .scoring import SETTLED, frozen, score
from .settings import Settings
from .simulation import Array, Plant
from .tables import Bound, Row, Table

MEAN = Bound(high=0.5)
WORST = Bound(high=1.3)
SCENARIOS = (*CHANGES, UNCHANGED)
RIVALS = ("frozen design", "linear RLS")
SPANS = ("from the change on", f"last {SETTLED:.0%}")


def _ratios(settings: Settings, plant: Plant) -> Array:
    """Errors over the release's, by method (ours, then RIVALS), scenario and span."""
    design = settings.designs.of_plant(plant)
    runs = [change(plant, name) for name in SCENARIOS]
    errors = [[score(start(design), run) for run in runs] for start in (Identifier, frozen)]
    return np.array([*errors, rls_scores(runs)]) / release_scores(settings.release_designs, runs)


def _geometric_mean(ratios: Array) -> float:
    return float(np.exp(np.mean(np.log(ratios))))


def _figures(ratios: Array) -> list[float]:
    """Of one method's ratios, by plant, scenario and span."""
    changed, unchanged = ratios[:, :-1], ratios[:, -1, 0]
    return [*map(_geometric_mean, changed.T), float(changed.max()), _geometric_mean(unchanged)]


def _summary(half: str, plants: Sequence[Plant], ratios: Array) -> Table:
    start, settled, worst, unchanged = _figures(ratios[:, 0])
    rows: list[Row] = [["**elmgen**", MEAN.check(start), MEAN.check(settled), WORST.check(worst), unchanged]]
    rows += [[name, *_figures(ratios[:, i])] for i, name in enumerate(RIVALS, 1)]
    rows += [[f"elmgen on {plant.name}", *_figures(ratios[[i], 0])] for i, plant in enumerate(plants)]
    return Table(
        f"Changes: {half} plants",
        f"Forecast error over release 0.1.0's. Bounds: geometric means {MEAN}, worst case {WORST}.",
        ["", *SPANS, "worst case", "unchanged plant"],
        rows,
    )


def _details(half: str, plants: Sequence[Plant], ratios: Array) -> Table:
    return Table(
        f"Changes: {half} plants, case by case",
        f"elmgen's error over release 0.1.0's: {' / '.join(SPANS)}.",
        ["plant", *SCENARIOS],
        [
            [plant.name, *(f"{start:.2f} / {settled:.2f}" for start, settled in ours)]
            for plant, ours in zip(plants, ratios[:, 0], strict=True)
        ],
    )


def tables(settings: Settings) -> Iterator[Table]:
    for half, plants in settings.halves.items():
        ratios = np.array(settings.map(_ratios, plants))
        yield _summary(half, plants, ratios)
        yield _details(half, plants, ratios)
