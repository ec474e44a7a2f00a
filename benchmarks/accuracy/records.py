"""The measured records and the simulated plants, as problems."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.learning import plants, scenarios
from benchmarks.learning.simulation import Plant

from . import textbook_plants
from .problem import Log, Problem, Training

USUAL_WARM_UP = 50


class Measured(NamedTuple):
    warm_up: int = USUAL_WARM_UP
    unit: str | None = None
    scale: float = 1.0
    target: float | None = None
    files: str = "{name}-{part}.*"


MEASURED = {
    "hairdryer": Measured(20, target=0.145),
    "motor": Measured(10, "as logged", target=14.7),
    "tanks": Measured(unit="V", target=0.286),
    "cdarm": Measured(target=0.235),
    "winding": Measured(target=0.27),
    "servo": Measured(20, "rad", target=0.015, files="servo/535g-{part}-*.csv"),
    "emps": Measured(20, "mm", 1e3, target=2.6),
    "disc": Measured(unit="rad", target=0.019),
    "silverbox": Measured(unit="mV", scale=1e3, target=0.21),
    "wh": Measured(unit="mV", scale=1e3, target=0.30),
    "mirror": Measured(target=0.10, files="mirror/*-{part}*.npz"),
}


def measured(folder: Path) -> dict[str, Callable[[], Problem]]:
    """Those of MEASURED that the folder has, and any other pair of NAME-train and NAME-test."""
    others = sorted(path.stem.removesuffix("-train") for path in folder.glob("*-train.*"))
    kinds = {name: MEASURED.get(name, Measured()) for name in [*MEASURED, *others]}
    return {
        name: partial(_measured, folder, name, kind)
        for name, kind in kinds.items()
        if any(folder.glob(kind.files.format(name=name, part="train")))
    }


def simulated() -> dict[str, Callable[[], Problem]]:
    drives = {f"sim-{plant.name}": partial(_drive, plant) for plant in (*plants.TUNING, *plants.HELD_OUT)}
    textbook = {
        f"sim-{plant.__name__.replace('_', '-')}": partial(_textbook, plant)
        for plant in textbook_plants.PLANTS
    }
    return {name: partial(make, name) for name, make in (drives | textbook).items()}


def _measured(folder: Path, name: str, kind: Measured) -> Problem:
    train, test = (
        [_read(path) for path in sorted(folder.glob(kind.files.format(name=name, part=part)))]
        for part in ("train", "test")
    )
    training = Training([log for log, _ in train], train[0][1], kind.warm_up)
    return Problem(name, training, [log for log, _ in test], kind.unit, kind.scale, kind.target)


def _read(path: Path) -> tuple[Log, float]:
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            return _log(arrays["u"], arrays["y"]), float(arrays["Ts"])
    table = np.genfromtxt(path, delimiter=",", names=True)
    u, y = (np.column_stack([table[name] for name in table.dtype.names if name[0] == side]) for side in "uy")
    return _log(u, y), float(np.ptp(table["t"]) / (len(table) - 1))


def _log(u, y) -> Log:
    return Log(*(np.array(side, float).reshape(len(side), -1) for side in (u, y)))


def _drive(plant: Plant, name: str) -> Problem:
    train, test = scenarios.training(plant), scenarios.moves(plant)
    training = Training([_log(train.u, train.y)], plant.dt, USUAL_WARM_UP)
    return Problem(name, training, [_log(test.u, test.y)], simulated=True)


def _textbook(plant: Callable, name: str) -> Problem:
    logs = []
    for seed in (1, 2):
        rng = np.random.default_rng(seed)
        u, y, dt, noise = plant(rng)
        logs.append(_log(u, rng.normal(y, noise * y.std())))
    return Problem(name, Training(logs[:1], dt, USUAL_WARM_UP), logs[1:], simulated=True)
