"""What a loop that only holds one setpoint against a load does to the model, for each learner and format."""

import sys
from collections.abc import Iterator

from elmgen import ElmgenError, Identifier

from .scenarios import LOADS, holding
from .scoring import frozen, score
from .settings import Settings
from .simulation import Plant
from .tables import Bound, Row, Table, Verdict

HARM = Bound(high=2.0)
LEARNERS = ("kalman", "lyapunov", "oselm", "filtered")
NUMBERS = ("float32", "float64", "fixed")


def _verdict(settings: Settings, plant: Plant, learner: str, number: str) -> Verdict:
    runs = [holding(plant, load) for load in LOADS]
    try:
        design = settings.designs.of_plant(plant, learner=learner).replace(number=number)
        harms = [
            HARM.check(score(Identifier(design), run).from_start / score(frozen(design), run).from_start)
            for run in runs
        ]
    except ElmgenError as error:
        print(f"{plant.name}, {learner}, {number}: {error}", file=sys.stderr)
        return Verdict("refused", met=False)
    return Verdict(" / ".join(harm.text for harm in harms), all(harm.met for harm in harms))


def _rows(settings: Settings, plant: Plant) -> list[Row]:
    return [
        [settings.label(plant), learner, *(_verdict(settings, plant, learner, number) for number in NUMBERS)]
        for learner in LEARNERS
    ]


def tables(settings: Settings) -> Iterator[Table]:
    yield Table(
        "Holding one setpoint",
        "Forecast error over the moves that follow, over the frozen design's, after a load that was "
        f"{' / '.join(LOADS)}. Bound: {HARM}.",
        ["plant", "learner", *NUMBERS],
        [row for rows in settings.map(_rows, settings.plants) for row in rows],
    )
