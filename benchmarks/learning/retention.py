"""Whether a change that has been learned survives small moves, rest and a power cycle."""

from collections.abc import Iterator

from elmgen import Identifier

from .scenarios import LULLS, lasting_change, moves
from .scoring import adapted, examine
from .settings import Settings
from .simulation import Condition, Plant
from .tables import Bound, Row, Table

CHANGE = Condition(gain=0.8)
LEARNED = Bound(high=0.5)
"""Without it, a model that learns nothing would pass."""
KEPT = Bound(high=1.5)


def _row(settings: Settings, plant: Plant) -> Row:
    design = settings.designs.of_plant(plant)
    runs = [lasting_change(plant, CHANGE, lull) for lull in (None, *LULLS)]
    fresh, *lulled = (adapted(design, run.u, run.y) for run in runs)
    restored = Identifier(design)
    restored.restore_state(fresh.save_state())
    designed, learned, *later = (
        examine(model, moves(plant, CHANGE)) for model in (Identifier(design), fresh, *lulled, restored)
    )
    return [
        settings.label(plant),
        LEARNED.check(learned / designed),
        *(KEPT.check(error / learned) for error in later),
    ]


def tables(settings: Settings) -> Iterator[Table]:
    yield Table(
        f"Retention of a gain change of {CHANGE.gain - 1:+.0%}",
        "Forecast error on fresh moves, with learning off. Bounds: just after learning, "
        f"{LEARNED} of the design's; later, {KEPT} times that just after learning.",
        ["plant", "just after learning", *(f"after {lull}" for lull in LULLS), "after a power cycle"],
        settings.map(_row, settings.plants),
    )
