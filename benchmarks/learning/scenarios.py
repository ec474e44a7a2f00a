"""Seeded runs of a plant. Lengths are in settling times. Runs are cached, so their arrays are read-only."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np
from scipy.signal import lfilter

from .simulation import NOMINAL, Array, Condition, Pid, Plant, Simulator, Vector

LOAD = 0.1
"""Of full drive."""
UNCHANGED = "unchanged"


class Run(NamedTuple):
    """Row k has the reading at t[k] and the input held from then on. Scores count from the row `start`."""

    plant: Plant
    u: Array
    y: Array
    truth: Array
    start: int

    def rows(self, first: int, end: int | None = None) -> "Run":
        part = slice(first, end)
        return Run(self.plant, self.u[part], self.y[part], self.truth[part], max(self.start - first, 0))


class Experiment:
    """Builds a Run from stretches that follow one another without a break."""

    def __init__(self, plant: Plant, label: str, seed: int = 0) -> None:
        self.plant = plant
        self.rng = np.random.default_rng([crc32(f"{plant.name} {label}".encode()), seed])
        self._simulator = Simulator(plant)
        self._rows: list[tuple[Vector, Vector, Vector]] = []
        self._start = 0

    def moves(self, length: int, condition: Condition = NOMINAL, size: float = 1.0) -> Self:
        """Random levels over a fraction of the inputs' range. A position turns back near its ends."""
        plant, (low, high) = self.plant, self.plant.limits
        levels, remaining = [0.0] * plant.channels, [0] * plant.channels

        def choose(reading: Vector) -> Vector:
            for i in range(plant.channels):
                if not remaining[i]:
                    remaining[i] = int(self.rng.integers(plant.settling // 8, plant.settling, endpoint=True))
                    levels[i] = (high + low + size * (high - low) * self.rng.uniform(-1, 1)) / 2
                    if plant.integrating and reading[i] * np.sign(levels[i]) > plant.ranges[i] / 4:
                        levels[i] = -levels[i]
                remaining[i] -= 1
            return levels.copy()

        return self._drive(length, condition, choose)

    def hold(self, length: int, condition: Condition = NOMINAL, noisy: bool = True) -> Self:
        """The plant's setpoint, under its PID."""
        loops = [(Pid(self.plant), setpoint) for setpoint in self.plant.setpoint]

        def control(reading: Vector) -> Vector:
            return [pid.step(setpoint, y) for (pid, setpoint), y in zip(loops, reading, strict=True)]

        return self._drive(length, condition, control, noisy)

    def rest(self, length: int, condition: Condition = NOMINAL) -> Self:
        return self._drive(length, condition, lambda _: [0.0] * self.plant.channels)

    def mark(self) -> Self:
        """Scores count from here."""
        self._start = len(self._rows)
        return self

    def run(self) -> Run:
        columns = [np.array(column) for column in zip(*self._rows, strict=True)]
        for column in columns:
            column.flags.writeable = False
        return Run(self.plant, *columns, self._start)

    def _drive(
        self, length: int, condition: Condition, policy: Callable[[Vector], Vector], noisy: bool = True
    ) -> Self:
        n = length * self.plant.settling
        conditions: Iterable[Vector] = zip(*(np.broadcast_to(c, n).tolist() for c in condition), strict=True)
        for now in conditions:
            truth = self._simulator.output
            reading = self.plant.readings(np.array(truth), self.rng).tolist() if noisy else truth
            u = policy(reading)
            self._rows.append((u, reading, truth))
            self._simulator.step(u, now)
        return self


def _comes_and_goes(plant: Plant, progress: Array) -> Condition:
    present = np.isin(np.floor(5 * progress), (0, 2))
    return Condition(gain=1 - 0.2 * present, load=LOAD / 2 * plant.full_drive * present)


# Each gives the condition as `progress` goes from 0 to 1.
CHANGES: dict[str, Callable[[Plant, Array], Condition]] = {
    "gain -4%": lambda plant, progress: Condition(gain=0.96),
    "gain -25%": lambda plant, progress: Condition(gain=0.75),
    "load": lambda plant, progress: Condition(load=LOAD * plant.full_drive),
    "friction x2": lambda plant, progress: Condition(friction=2.0),
    "inertia x2.5": lambda plant, progress: Condition(inertia=2.5),
    "drift": lambda plant, progress: Condition(gain=1 - 0.2 * progress, friction=1 + 0.5 * progress),
    "comes and goes": _comes_and_goes,
}


def _rippling(n: int, settling: int, rng: np.random.Generator) -> Array:
    return np.sin(2 * np.pi * np.arange(n) / (1.7 * settling))


def _random(n: int, settling: int, rng: np.random.Generator) -> Array:
    coloured = lfilter([1.0], [1.0, -np.exp(-4 / settling)], rng.standard_normal(n))
    return coloured / coloured.std() / np.sqrt(2)


def _stepping(n: int, settling: int, rng: np.random.Generator) -> Array:
    count = n // (settling // 2) + 1
    return np.repeat(rng.uniform(-1, 1, count), rng.integers(settling // 2, 3 * settling, count))[:n]


# Each has an amplitude of about 1.
LOADS = {"rippling": _rippling, "random": _random, "stepping": _stepping}

# What may follow a change that has been learned.
LULLS: dict[str, Callable[[Experiment, Condition], Experiment]] = {
    "small moves": lambda experiment, condition: experiment.moves(100, condition, size=0.15),
    "rest": lambda experiment, condition: experiment.rest(100, condition),
}


@cache
def training(plant: Plant, seed: int = 0) -> Run:
    rows = min(max(80 * plant.settling, 3000), 6000)
    return Experiment(plant, "training", seed).moves(round(rows / plant.settling)).run()


@cache
def moves(plant: Plant, condition: Condition = NOMINAL, seed: int = 0) -> Run:
    """Fresh moves in a constant condition. The first few only fill a model's history."""
    return Experiment(plant, "moves", seed).moves(3, condition).mark().moves(40, condition).run()


def _changing(plant: Plant, condition: Condition, label: str, seed: int) -> Experiment:
    return Experiment(plant, label, seed).moves(20).mark().moves(100, condition)


@cache
def change(plant: Plant, name: str, seed: int = 0) -> Run:
    """Moves through one of CHANGES, which comes at `start`, or through none if the name is UNCHANGED."""
    progress = np.linspace(0, 1, 100 * plant.settling, endpoint=False)
    return _changing(
        plant, NOMINAL if name == UNCHANGED else CHANGES[name](plant, progress), name, seed
    ).run()


@cache
def lasting_change(plant: Plant, condition: Condition, lull: str | None = None, seed: int = 0) -> Run:
    """Moves through a change, and then one of LULLS. The rows before the lull are the same for each."""
    experiment = _changing(plant, condition, "lasting", seed)
    return (LULLS[lull](experiment, condition) if lull else experiment).run()


@cache
def holding(plant: Plant, load: str, seed: int = 0) -> Run:
    """One setpoint against one of LOADS, and for a while without it. The moves begin at `start`."""
    experiment = Experiment(plant, load, seed)
    shape = LOADS[load](200 * plant.settling, plant.settling, experiment.rng)
    loads = np.r_[LOAD * plant.full_drive * shape, np.zeros(10 * plant.settling)]
    return experiment.hold(210, Condition(load=loads)).mark().moves(30).run()


@cache
def lap(plant: Plant, seed: int = 0) -> Run:
    """Moves that begin and end in equilibrium at the setpoint, so that they can be repeated for ever."""
    experiment = Experiment(plant, "lap", seed).hold(20, noisy=False).mark()
    run = experiment.moves(100_000 // plant.settling).hold(20, noisy=False).run()
    return run.rows(run.start)
