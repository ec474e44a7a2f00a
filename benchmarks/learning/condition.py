"""Whether `condition` reads what has changed, and whether `forecast_band` holds the readings."""

from collections.abc import Iterator

import numpy as np

from elmgen import Design, Identifier, Status

from .first_order import COULOMB, LINEAR_MOTOR, MOTOR
from .scenarios import UNCHANGED, Run, change, lasting_change
from .scoring import adapted, step_inputs
from .settings import Settings
from .simulation import NOMINAL, Condition, Plant
from .tables import Bound, Row, Table, Verdict

GAIN, TIME_CONSTANT, LOAD, FRICTION = (Bound(-limit, limit, "+.1%") for limit in (0.03, 0.1, 0.01, 0.3))
SIGMAS = Bound(low=3.0, style=".1f")
COVERAGE = Bound(0.9, 0.99, ".1%")
CONDITIONS = {
    UNCHANGED: NOMINAL,
    "gain -20%": Condition(gain=0.8),
    "time constant +50%": Condition(inertia=1.5),
    "load of 1 V": Condition(load=1.0),
    "all three": Condition(gain=0.8, inertia=1.5, load=1.0),
}
TRIPLED_FRICTION = Condition(friction=3.0)
BAND_SCENARIOS = (UNCHANGED, "gain -25%")


def _coverage(design: Design, run: Run) -> float:
    """The share of readings within two sigma of forecasts over a settling time, while the model learns."""
    model, u = Identifier(design), step_inputs(design, run.u)
    inside = np.empty(run.y.shape, bool)
    for first in range(0, len(u), run.plant.settling):
        rows = slice(first, first + run.plant.settling)
        forecast, sigma = model.forecast_band(u[rows])
        inside[rows] = np.abs(run.y[rows] - forecast) <= 2 * sigma
        model.run(u[rows], run.y[rows])
    return float(inside[run.start :].mean())


def _reading_rows(settings: Settings, plant: Plant) -> list[Row]:
    design, rows = settings.designs.of_plant(plant), []
    for name, true in CONDITIONS.items():
        run = lasting_change(plant, true)
        read = adapted(design, run.u, run.y).condition()
        verdicts = (
            GAIN.check(read.gain.value[0] / true.gain - 1),
            TIME_CONSTANT.check(read.time_constant.value[0] / true.inertia - 1),
            LOAD.check((read.load.value[0] - true.load) / plant.full_drive),
            COVERAGE.check(_coverage(design, run)),
        )
        rows.append([plant.name, name, *verdicts])
    return rows


def _friction_row(settings: Settings) -> Row:
    design, run = settings.designs.of_plant(MOTOR), lasting_change(MOTOR, TRIPLED_FRICTION)
    model = Identifier(design)
    changed = bool(model.run(step_inputs(design, run.u), run.y).flags[-1] & Status.CHANGED)
    read, added = model.condition().friction, (TRIPLED_FRICTION.friction - 1) * COULOMB
    return [
        added,
        float(read.value[0]),
        FRICTION.check(read.value[0] / added - 1),
        SIGMAS.check(read.value[0] / read.sigma[0]),
        Verdict("raised" if changed else "clear", changed),
    ]


def _band_row(settings: Settings, plant: Plant) -> Row:
    design = settings.designs.of_plant(plant)
    shares = (_coverage(design, change(plant, name)) for name in BAND_SCENARIOS)
    return [settings.label(plant), *(format(share, COVERAGE.style) for share in shares)]


def tables(settings: Settings) -> Iterator[Table]:
    yield Table(
        "Condition of a first-order motor",
        f"Errors of the estimates at the end of the run. Bounds: gain {GAIN}, time constant {TIME_CONSTANT}, "
        f"load {LOAD} of full drive; {COVERAGE} of the readings since the change are within two sigma.",
        ["plant", "change", "gain", "time constant", "load", "within the band"],
        [row for rows in settings.map(_reading_rows, (MOTOR, LINEAR_MOTOR)) for row in rows],
    )
    yield Table(
        "Tripled friction",
        f"At the end of the motor's run. Bounds: error {FRICTION}, {SIGMAS} sigma, and CHANGED is raised.",
        ["added, V", "read, V", "error", "sigmas", "CHANGED"],
        [_friction_row(settings)],
    )
    yield Table(
        "Forecast band on the other plants",
        "Readings within two sigma of forecasts over a settling time. No bound.",
        ["plant", *BAND_SCENARIOS],
        settings.map(_band_row, settings.plants),
    )
