"""Noticing that an output piles up at a level, and judging whether its sensor is the cause.

The plant itself may stop there, as a full tank or a motor at rest does. The two differ in what follows: a
plant that went past a sensor's rail takes time to come back.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from elmgen.data.record import Dataset
from elmgen.identify.limits import Signals
from elmgen.identify.statistics import geometric_mean, noise_level
from elmgen.model.design import Design
from elmgen.model.parts import Sensor
from elmgen.model.scaling import Scaling

SMALLEST_SHARE, SMALLEST_PILE = 0.01, 6
PILE_HEIGHT = 2.0
"""As a multiple of the readings just inside it."""
HARM_OF_STOPPING = 1.6
"""A model that is made to stop at a sensor's rail errs by this many times more, at least."""
CLEAR_GAIN = 1.3
MOST_NOISE = 0.8
"""The largest share of a mean square error that is put down to the sensor's noise."""


class Rail(NamedTuple):
    output: int
    side: Literal["low", "high"]
    level: float
    share: float


class PilotFit(NamedTuple):
    design: Design
    error: Callable[[Sequence[Rail]], float]
    """Held out and scaled, if the model's state is made to stop at these rails."""


Pilot = Callable[[Dataset, Dataset], PilotFit]
"""A quick model of the first data set, judged on the second: the same rows, read another way."""


def piles(dataset: Dataset, skipped: Collection[int]) -> Iterator[Rail]:
    """Extremes that a log repeats far more often than the values next to them, once the plant has moved."""
    if dataset.records[0].truth is not None or dataset.records[0].margins is not None:
        return
    for o in (o for o, channel in enumerate(dataset.outputs) if o not in skipped and not channel.wrap):
        parts = [r.readings[~np.isnan(r.readings[:, o]), o] for r in dataset.records]
        # Of the rest before a record's first move, one reading stands for all.
        y = np.concatenate(
            [part[max(int(np.argmax(part != part[0])) - 1, 0) :] for part in parts if len(part)]
        )
        for rail in (Rail(o, "low", float(y.min()), 0.0), Rail(o, "high", float(y.max()), 0.0)):
            depths = np.abs(y - rail.level) / np.ptp(y)
            inside = depths[depths > 1e-9]
            pile, next_to_it = len(y) - len(inside), np.count_nonzero(inside <= inside.min() + 1e-3)
            # A signal of two levels is all piles.
            if inside.min() < 0.5 and pile >= max(
                SMALLEST_SHARE * len(y), SMALLEST_PILE, PILE_HEIGHT * next_to_it
            ):
                yield rail._replace(share=pile / len(y))


def validated(
    rails: list[Rail], read_with: Callable[[Sequence[Rail]], Dataset], pilot: Pilot, outputs: Signals
) -> tuple[list[Rail], Design | None]:
    """The rails that a model gains from passing, if it also beats one that takes readings as they are."""
    exam = read_with(rails)
    passing, noise = pilot(exam, exam), _noise(exam, outputs)

    def is_clearly_worse(error: float, best: float) -> bool:
        floor = min(noise**2, MOST_NOISE * best**2)
        return bool(error**2 - floor > CLEAR_GAIN ** (2 / len(outputs)) * (best**2 - floor))

    tolerated = passing.error([]) * HARM_OF_STOPPING ** (1 / len(outputs))
    needed = [rail for rail in rails if passing.error([rail]) > tolerated]
    if needed and needed != rails:
        passing = pilot(read_with(needed), exam)
    if needed and is_clearly_worse(pilot(read_with([]), exam).error([]), passing.error([])):
        return needed, passing.design
    return [], None


def with_rails(sensors: tuple[Sensor, ...], rails: Sequence[Rail]) -> tuple[Sensor, ...]:
    return tuple(
        msgspec.structs.replace(sensor, **{rail.side: rail.level for rail in rails if rail.output == o})
        for o, sensor in enumerate(sensors)
    )


def note(dataset: Dataset, rail: Rail, believed: bool) -> str:
    name = dataset.outputs[rail.output].name
    seen = f"{name} piles up at {rail.level:g}, in {rail.share:.0%} of the rows."
    if believed:
        return (
            f"{seen} Validation finds a sensor that clips, so those readings count as bounds, and the model "
            f"may predict past them. If the plant itself stops there, give --saturation '{name}=none'."
        )
    span = f"{rail.level:g}:" if rail.side == "low" else f":{rail.level:g}"
    return (
        f"{seen} Validation finds no clear gain in blaming the sensor, so those readings count as they are. "
        f"If the sensor does clip, give --saturation '{name}={span}'."
    )


def _noise(dataset: Dataset, outputs: Signals) -> float:
    """The scaled RMS error that no model can avoid. A clipped reading has none."""
    y = Scaling(outputs).scale(np.concatenate([record.readings for record in dataset.records]))
    margins = np.concatenate([record.margins for record in dataset.records if record.margins is not None])
    clear = [y[np.isfinite(margins[:, o]).all(axis=1), o, None] for o in range(len(outputs))]
    shares = [np.isfinite(c).sum() / np.isfinite(y[:, o]).sum() for o, c in enumerate(clear)]
    return geometric_mean(np.concatenate(list(map(noise_level, clear))) * np.sqrt(shares))
