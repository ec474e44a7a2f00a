"""Each promise, put to a design's generated C."""

from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from itertools import cycle
from typing import NamedTuple

import numpy as np

from benchmarks.soak.faults import Fault, faults
from benchmarks.soak.rig import Examiner, Rig, Samples, joined
from elmgen.model.design import Design
from elmgen.model.status import Status
from elmgen.native.identifier import Identifier

UNHARMED = 1.2
"""By how much an upset may raise the frozen error."""
NO_GROWTH = 1.1
ADAPTING = 1.25
"""By how much adapting to an unchanged plant may raise the design's frozen error."""
RELEARNED = 5.0
EXAMS = 1000
RECOVERY = 200
"""Good samples after a fault, before the model is examined."""


class Result(NamedTuple):
    what: str
    value: float
    least: float = -np.inf
    most: float = np.inf

    @property
    def missed(self) -> bool:
        return not self.least <= self.value <= self.most


def long_run(designs: list[Design], rig: Rig, steps: int, has_changed: bool) -> Iterator[list[Result]]:
    """The designs run side by side, since making the noise costs as much as a step."""
    models, examiners = [Identifier(d) for d in designs], [Examiner(d, rig.exam) for d in designs]
    designed = [examine(model) for examine, model in zip(examiners, models, strict=True)]
    n_legs = -(-steps // len(rig.legs[0].y))
    measures = np.empty((len(designs), 4, n_legs))
    for leg, truth in zip(range(n_legs), cycle(rig.legs)):
        samples = rig.read(truth)
        for model, examine, found in zip(models, examiners, measures, strict=True):
            predictions, flags = model.run(*samples)
            frozen = examine(model) if leg % (n_legs // EXAMS | 1) == 0 else np.nan
            lost = np.count_nonzero(~np.isfinite(predictions)) + np.count_nonzero(~np.isfinite(model.weights))
            found[:, leg] = lost, examine.size(predictions - truth.y), frozen, _count(flags, Status.CHANGED)

    def growth(errors: np.ndarray) -> float:
        first, *_, last = np.array_split(errors[~np.isnan(errors)], 5 if n_legs > 100 else 2)
        return float(last.mean() / first.mean())

    for (lost, tracking, frozen, alarms), before in zip(measures, designed, strict=True):
        flagged = alarms.mean() / len(rig.legs[0].y)
        yield [
            Result("long run: values that are not finite", lost.sum(), most=0),
            Result("long run: growth of tracking error", growth(tracking), most=NO_GROWTH),
            Result("long run: growth of frozen error", growth(frozen), most=NO_GROWTH),
            Result(
                "long run: frozen error over the design's",
                np.nanmean(frozen) / before,
                most=1.0 if has_changed else ADAPTING,
            ),
            Result(
                "long run: share of steps flagged CHANGED", flagged, *((0.9, 1) if has_changed else (0, 0))
            ),
        ]


def idling(design: Design, rig: Rig, steps: int) -> Iterator[Result]:
    """The worst of three resting places."""
    examine, flips = Examiner(design, rig.exam), 0
    for name, read in (("with noise", rig.read), ("without noise", lambda truth: truth)):
        harms = []
        for leg, truth in enumerate(rig.legs[:3]):
            model = Identifier(design)
            model.run(*rig.read(truth))
            before = examine(model)
            predictions, flags = model.run(*read(rig.at_rest(leg, steps)))
            harms.append(examine(model) / before if np.isfinite(predictions).all() else np.inf)
            flips += np.count_nonzero(np.diff(flags & Status.CHANGED))
        yield Result(f"idle {name}: frozen error, after over before", max(harms), most=UNHARMED)
    yield Result("idle: times that CHANGED came or went", flips, most=0)


def resuming(design: Design, rig: Rig, steps: int) -> Iterator[Result]:
    """After a rest, with and without noise, a gain change must be learned as if there had been none."""
    changed = rig.amplified()
    examine, examine_changed = Examiner(design, rig.exam), Examiner(design, changed.exam)
    driven, rest, change = rig.read(rig.legs[0]), rig.at_rest(0, steps), changed.read(changed.legs[1])

    def share_removed(history: Samples) -> float:
        model = Identifier(design)
        model.run(*history)
        usual, before = examine(model), examine_changed(model)
        model.run(*change)
        return (before - examine_changed(model)) / (before - usual)

    rested = min(share_removed(joined(driven, idle)) for idle in (rig.read(rest), rest))
    yield Result("after idling: share of a gain change removed", rested, least=0.1)
    yield Result(
        "after idling: that over the share with no idling", rested / share_removed(driven), least=0.9
    )


def upsets(design: Design, rig: Rig) -> Iterator[tuple[Fault, Samples, Samples]]:
    """Each fault, at a place of its own: the good samples before it, and the rest of the leg without it."""
    rng, long = np.random.default_rng(0), rig.plant.samples // 15
    for fault, truth in zip(faults(design, long), cycle(rig.legs)):
        start = rng.integers(5 * long, 12 * long)
        samples = rig.read(truth)
        yield fault, samples.rows(0, start), samples.rows(start)


def faulty_samples(design: Design, rig: Rig, has_changed: bool) -> Iterator[Result]:
    """The worst of each kind.

    While a change is being learned the frozen error moves anyway. Then it is their mean, taken later.
    """
    recovery = rig.plant.samples // 10 if has_changed else RECOVERY
    fresh, examine, harms = Identifier(design), Examiner(design, rig.exam), defaultdict(list)
    lost = unflagged = alarms = 0
    for fault, good, sound in upsets(design, rig):
        faulty = fault.applied(sound)
        model = copy(fresh)
        model.run(*good)
        before = examine(model)
        if not has_changed:  # what the same samples would have taught anyway is not the fault's doing
            twin = copy(model)
            twin.run(*sound.rows(0, fault.length + recovery))
            before = max(before, examine(twin))
        predictions, flags = model.run(*faulty.rows(0, fault.length + recovery))
        harms[fault.kind].append((before, examine(model)))
        lost += np.count_nonzero(~np.isfinite(predictions))
        unflagged += not _count(flags[: fault.length], fault.flag)
        alarms += _count(np.append(flags, model.run(*faulty.rows(len(flags))).flags), Status.CHANGED)
    for kind, pairs in harms.items():
        before, after = np.transpose(pairs)
        harm = after.mean() / before.mean() if has_changed else (after / before).max()
        yield Result(f"{kind}: frozen error, after over before", harm, most=UNHARMED)
    yield Result("faults: values that are not finite", lost, most=0)
    yield Result("faults: those that raised no flag", unflagged, most=0)
    if not has_changed:
        yield Result("faults: steps flagged CHANGED", alarms, most=0)


def relearning(design: Design, rig: Rig, changed: Rig, seconds: float) -> Result:
    """The worst over the legs."""
    examine, cuts = Examiner(design, changed.exam), []
    for leg, truth in enumerate(changed.legs):
        model = Identifier(design)
        model.run(*rig.read(rig.legs[leg]))
        before = examine(model)
        model.reset_history()
        model.run(*changed.read(truth.rows(0, round(seconds / design.dt))))
        cuts.append(before / examine(model))
    return Result(f"a change: frozen error cut by, in {seconds:g} s", min(cuts), least=RELEARNED)


def all_upsets(design: Design, rig: Rig) -> Samples:
    parts = (
        joined(good.rows(-RECOVERY), fault.applied(sound).rows(0, fault.length + RECOVERY))
        for fault, good, sound in upsets(design, rig)
    )
    return joined(*parts)


def _count(flags: np.ndarray, flag: Status) -> int:
    return int(np.count_nonzero(flags & flag))
