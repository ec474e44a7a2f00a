"""Learning on measured records: a servo whose mass has really changed, EMPS and the cascaded tanks."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from elmgen import Design, Identifier, InputError

from .scoring import adapted, frozen, rms, step_inputs
from .settings import Settings
from .simulation import Array
from .tables import Bound, Row, Table

SERVO = Bound(high=0.65)
SERVO_HORIZON = 0.3
"""In seconds."""
HARM = Bound(high=1.0)
WARM_UPS = {"emps": 20, "tanks": 50}
HORIZONS = {"emps": 100, "tanks": 50}
SCALES = (1.0, 1.2)


class Record(NamedTuple):
    u: Array
    y: Array
    dt: float


def _read(folder: Path, pattern: str, scale: float = 1.0) -> list[Record]:
    logs = [np.genfromtxt(path, delimiter=",", names=True) for path in sorted(folder.glob(pattern))]
    if not logs:
        raise InputError(f"{folder} has no {pattern}")
    return [Record(log["u"][:, None], scale * log["y"][:, None], log["t"][1] - log["t"][0]) for log in logs]


def _design(settings: Settings, name: str, records: Sequence[Record]) -> Design:
    u, y, dt = zip(*records, strict=True)
    return settings.designs.of_logs(f"record-{name}", u, y, float(dt[0]))


def _rolling_error(model: Identifier, records: Sequence[Record], horizon: int) -> float:
    """A record's first forecast has no past, and does not count."""
    errors = []
    for u, y, _ in records:
        model.reset_history()
        errors.append((model.free_runs(step_inputs(model.design, u), y, horizon) - y)[horizon:])
    return rms(np.concatenate(errors))


def _free_run_error(model: Identifier, record: Record, warm_up: int) -> float:
    u, y = step_inputs(model.design, record.u), record.y
    model.set_learning(False)
    model.reset_history()
    model.run(u[:warm_up], y[:warm_up])
    return rms(model.forecast(u[warm_up:]) - y[warm_up:])


def _row(label: str, adapting: float, designed: float, bound: Bound, decimals: int) -> Row:
    return [label, f"{designed:.4g}", f"{adapting:.4g}", bound.check(round(adapting / designed, decimals))]


def _servo_row(settings: Settings, folder: Path) -> Row:
    design = _design(settings, "servo", _read(folder, "servo/535g-train-*.csv"))
    tests = _read(folder, "servo/969g-test-*.csv")
    horizon = round(SERVO_HORIZON / tests[0].dt)
    errors = (_rolling_error(start(design), tests, horizon) for start in (Identifier, frozen))
    return _row(f"servo at 969 g, {SERVO_HORIZON} s forecasts", *errors, SERVO, decimals=6)


def _harm_rows(settings: Settings, folder: Path, name: str) -> Iterator[Row]:
    design = _design(settings, name, _read(folder, f"{name}-train.csv"))
    for scale in SCALES:
        (train,), (test,) = (_read(folder, f"{name}-{part}.csv", scale) for part in ("train", "test"))
        label = name if scale == 1 else f"{name}, outputs {scale - 1:.0%} larger"
        errors = (_rolling_error(start(design), [test], HORIZONS[name]) for start in (Identifier, frozen))
        yield _row(f"{label}, forecasts of {HORIZONS[name]} samples", *errors, HARM, decimals=2)
        models = adapted(design, train.u, train.y), frozen(design)
        errors = (_free_run_error(model, test, WARM_UPS[name]) for model in models)
        yield _row(f"{label}, free run after adapting on the training record", *errors, HARM, decimals=2)


def tables(settings: Settings) -> Iterator[Table]:
    if folder := settings.data:
        yield Table(
            "Measured records",
            f"RMS error on the test records. Bounds on the ratio: {SERVO} for the servo, which was designed "
            f"at 535 g; {HARM} at two decimals for the rest.",
            ["record", "frozen", "adapting", "ratio"],
            [
                _servo_row(settings, folder),
                *(row for name in WARM_UPS for row in _harm_rows(settings, folder, name)),
            ],
        )
