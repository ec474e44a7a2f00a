"""Choosing a learner's settings: it must follow a plant that changes, and do no harm to one that does not."""

from collections.abc import Callable
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from elmgen.designer.adaptation.thresholds import guards_for, with_change_threshold
from elmgen.designer.adaptation.trial import MOST_ROWS, Trial
from elmgen.designer.frame import Frame
from elmgen.designer.network import Network
from elmgen.designer.replay import last_rows
from elmgen.designer.samples import Spans
from elmgen.designer.study import Study
from elmgen.model.design import Design
from elmgen.model.learners import Learner
from elmgen.model.learners.base import Ladder, Setting

WORK = 5e6
"""Rows times the square of the features, in one run."""
COLD_SAVING = 3
"""A cold trial makes one pass where a warm one makes several, so it can afford more rows."""


class Tuned(NamedTuple):
    learner: type[Learner]
    setting: Setting
    cost: float
    """The logarithm of an error, comparable between learners."""
    draft: Design
    """Its thresholds are still to be set."""


def trial_of(study: Study, frame: Frame, network: Network, spans: Spans, learner: type[Learner]) -> Trial:
    options = frame.options
    rows = int(max(1000, min(WORK / network.weights.size**2, MOST_ROWS / study.n_outputs)))
    pinned = options.pinned(study.n_outputs)
    if not learner.takes(pinned):  # it is only there to compare with
        pinned = pinned._replace(A=None, gain=None, forgetting=None)
    return Trial(
        study, last_rows(spans, rows * (COLD_SAVING if options.cold else 1)), frame.frozen(network), pinned
    )


def tune(study: Study, frame: Frame, network: Network, learner: type[Learner], sweeps: int) -> list[Tuned]:
    """Each of the learner's forms, cheapest first."""
    trial = trial_of(study, frame, network, study.fitted if frame.options.cold else study.whole, learner)
    judge = trial.tracking_cost if frame.options.cold and learner.only_tracks_from_cold else trial.cost

    def cost_of(setting: Setting) -> float:
        return judge(trial.designed(learner.tuned(trial, setting))) + learner.caution(setting)

    found = []
    for ladders in learner.ladders(trial):
        setting = _descend(ladders, cost_of, sweeps)
        draft = trial.designed(learner.tuned(trial, setting))
        found.append(Tuned(learner, setting, trial.cost(draft), draft))
    return found


def completed(
    study: Study, frame: Frame, network: Network, spans: Spans, tuned: Tuned, others: list[Tuned]
) -> tuple[Design, float]:
    """The design with every threshold set, and the share of a gain change's error that a pass removes.

    `others` are the learners that it may fall back on, in a number format that it has no code for.
    """
    trial = trial_of(study, frame, network, spans, tuned.learner)

    def calibrated(found: Tuned) -> Learner:
        learner = found.learner.tuned(trial, found.setting).with_band(trial)
        return with_change_threshold(trial, learner, frame.options.change_threshold)

    learner = calibrated(tuned)
    fallbacks = [calibrated(other) for other in others if other.learner is learner.fallback]
    design = trial.designed(learner.with_fallback(fallbacks[0]) if fallbacks else learner)
    design = design.replace(guards=guards_for(trial, [design, *map(trial.designed, fallbacks)]))
    return design, 1.0 if frame.options.cold else trial.gain_change_removed(design)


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
