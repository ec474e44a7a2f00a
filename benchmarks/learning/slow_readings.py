"""Whether a change is still learned when most readings are missing."""

from collections.abc import Iterator

import numpy as np

from elmgen import Identifier

from .scenarios import UNCHANGED, Run, change
from .scoring import SETTLED, frozen, score
from .settings import Settings
from .simulation import Plant
from .tables import Bound, Row, Table

CHANGE = "gain -25%"
EVERY = 5
REMOVED = Bound(low=0.8, style=".0%")


def _thinned(run: Run) -> Run:
    y = np.full_like(run.y, np.nan)
    y[::EVERY] = run.y[::EVERY]
    return run._replace(y=y)


def _row(settings: Settings, plant: Plant) -> Row:
    design = settings.designs.of_plant(plant)
    unchanged, changed = (_thinned(change(plant, name)) for name in (UNCHANGED, CHANGE))
    before, after = (score(frozen(design), run).settled for run in (unchanged, changed))
    learned = score(Identifier(design), changed).settled
    # A model so poor that the change adds nothing to its error has not shown that it learns.
    removed = (after - learned) / (after - before) if after > before else np.nan
    errors = (f"{error:.2%}" for error in (before, after, learned))
    return [settings.label(plant), *errors, REMOVED.check(removed)]


def tables(settings: Settings) -> Iterator[Table]:
    yield Table(
        f"One reading in {EVERY}, through {CHANGE}",
        f"Forecast error in the last {SETTLED:.0%} of the run, as a share of the range. "
        f"Bound: learning removes {REMOVED} of what the change adds.",
        ["plant", "frozen, unchanged", "frozen, changed", "learning, changed", "removed"],
        settings.map(_row, settings.plants),
    )
