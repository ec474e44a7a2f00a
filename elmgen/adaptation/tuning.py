"""Choosing a learner's settings: it must follow a plant that changes, and do no harm to one that does not."""

from collections.abc import Callable
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from elmgen.adaptation.replay import last_rows
from elmgen.adaptation.thresholds import guards_for, with_change_threshold
from elmgen.adaptation.trial import MOST_ROWS, Trial, size
from elmgen.identify.finish import Finish, with_estimates
from elmgen.identify.frame import Frame
from elmgen.identify.network import Network
from elmgen.identify.prediction import Runs
from elmgen.identify.samples import Spans, cut, thinned
from elmgen.identify.split import Split
from elmgen.model.design import Design
from elmgen.model.learners import Learner
from elmgen.model.learners.base import Ladder, Setting

MOST_OPTIMISM = 3.0
MOST_SLOPES = 2e7
"""Rows times hidden weights: the model is made linear at every row."""


class Tuned(NamedTuple):
    learner: type[Learner]
    setting: Setting
    cost: float
    """The logarithm of an error, comparable between learners."""
    draft: Design
    """Its thresholds are still to be set."""


class Subject(NamedTuple):
    """A network to tune learners for."""

    split: Split
    frame: Frame
    network: Network
    spans: Spans
    """The rows that it may be tried on."""
    optimism: float
    """By how much its errors on new data exceed those on these."""


def subjects_of(split: Split, frame: Frame, finish: Finish) -> tuple[Subject, Subject]:
    """The network that ships, and the one that has not seen the held-out rows. They may be one."""
    horizon = min(split.horizon, max(8, 4 * split.memory))

    def error(network: Network, spans: Spans) -> float:
        runs = Runs(split.samples, thinned(cut(spans, horizon), MOST_ROWS))
        return size(runs.errors(network) + (split.samples.y - split.samples.target)[runs.rows])

    optimism = error(finish.training_only, split.held_out) / error(finish.shipped, split.whole)
    spans = split.fitted if frame.options.cold else split.whole
    shipped = Subject(
        with_estimates(split, finish.shipped),
        frame.portable(),
        finish.shipped,
        spans,
        float(np.clip(optimism, 1, MOST_OPTIMISM)),
    )
    is_one = finish.training_only is finish.shipped
    return shipped, shipped if is_one else shipped._replace(
        split=with_estimates(split, finish.training_only), network=finish.training_only, spans=split.fitted
    )


def trial_of(subject: Subject, learner: type[Learner]) -> Trial:
    split, frame, network, spans, optimism = subject
    options = frame.options
    rows = int(min(MOST_SLOPES / (network.layer.size + 1), MOST_ROWS / split.n_outputs))
    pinned = options.pinned(split.n_outputs)
    if not learner.takes(pinned):  # it is only there to compare with
        pinned = pinned._replace(A=None, gain=None, forgetting=None)
    return Trial(split, last_rows(spans, rows), frame.frozen(network), pinned, optimism)


def tune(subject: Subject, learner: type[Learner], sweeps: int) -> list[Tuned]:
    """Each of the learner's forms, cheapest first."""
    trial = trial_of(subject, learner)
    judge = trial.tracking_cost if trial.pinned.cold and learner.only_tracks_from_cold else trial.cost

    def cost_of(setting: Setting) -> float:
        return judge(trial.designed(learner.tuned(trial, setting))) + learner.caution(setting)

    found = []
    for ladders in learner.ladders(trial):
        setting = _descend(ladders, cost_of, sweeps)
        draft = trial.designed(learner.tuned(trial, setting))
        found.append(Tuned(learner, setting, trial.cost(draft), draft))
    return found


def completed(subject: Subject, tuned: Tuned, others: list[Tuned]) -> tuple[Design, float]:
    """The design with every threshold set, and the share of a gain change's error that a pass removes.

    `others` are the learners that it may fall back on, in a number format that it has no code for.
    """
    trial = trial_of(subject, tuned.learner)

    def calibrated(found: Tuned) -> Learner:
        learner = found.learner.tuned(trial, found.setting).with_band(trial)
        return with_change_threshold(trial, learner, subject.frame.options.change_threshold)

    learner = calibrated(tuned)
    fallbacks = [calibrated(other) for other in others if other.learner is learner.fallback]
    design = trial.designed(learner.with_fallback(fallbacks[0]) if fallbacks else learner)
    design = design.replace(guards=guards_for(trial, [design, *map(trial.designed, fallbacks)]))
    return design, 1.0 if trial.pinned.cold else trial.gain_change_removed(design)


def _descend(ladders: dict[str, Ladder], cost_of: Callable[[Setting], float], sweeps: int) -> Setting:
    """A coarse grid, and then a rung at a time from its best point for as long as that helps."""
    values = [ladder.values for ladder in ladders.values()]

    def setting_at(rungs: tuple[int, ...]) -> Setting:
        return {name: offered[rung] for name, offered, rung in zip(ladders, values, rungs, strict=True)}

    cost = cache(lambda rungs: float(np.nan_to_num(cost_of(setting_at(rungs)), nan=np.inf)))
    coarse = (
        sorted({int(share * (len(offered) - 1)) for share in starts}) for offered, starts in ladders.values()
    )
    best = min(product(*coarse), key=cost)
    for _, (i, offered), direction in product(range(sweeps), enumerate(values), (-1, 1)):
        while 0 <= best[i] + direction < len(offered):
            neighbour = (*best[:i], best[i] + direction, *best[i + 1 :])
            if cost(neighbour) >= cost(best):
                break
            best = neighbour
    return setting_at(best)
