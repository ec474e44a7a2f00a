"""From the race's entries to the one network that ships."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from elmgen.identify.committee import SIZES_SEATED, committee
from elmgen.identify.consensus import students
from elmgen.identify.free_run import FreeRuns
from elmgen.identify.judge import JUDGED_ROWS, Judge, stays_bounded
from elmgen.identify.linear import MAX_REFINED_WEIGHTS
from elmgen.identify.network import Network
from elmgen.identify.options import Options
from elmgen.identify.race import HEAT_ROWS
from elmgen.identify.routes import Entry, grown, refitted
from elmgen.identify.samples import Spans, cut, size_of, thinned
from elmgen.identify.statistics import geometric_mean
from elmgen.identify.study import MAX_ROWS, Study
from elmgen.identify.workers import Progress, spread

SCARCE_ROWS = 5000
COMMITTEE_RECIPES = 12
SURPRISE = 1.25
"""Held-out rows whose error is this many times the fitted rows' have something new to teach."""
SURPRISE_OF_AN_INTEGRATOR = 4.0
"""An integrator magnifies any mistake of a refit, and no rows are left to show it."""
TOLERATED = 2.0
FAR_CLOSER = 2.5

Allowed = Callable[[Network], bool]


class Finish(NamedTuple):
    shipped: Network
    training_only: Network
    """Made in the same way, but without the held-out rows. It may be the shipped network itself."""
    how: str


def as_validated(choice: Entry) -> Finish:
    return Finish(choice.network, choice.network, "The model that ships is the one that was validated.")


def finish(
    study: Study, entries: list[Entry], choice: Entry, allowed: Allowed, options: Options, progress: Progress
) -> Finish:
    everything, is_integrator = study.fitting_everything(), bool(choice.recipe.structure.integrating)
    is_scarce = size_of(study.whole) <= SCARCE_ROWS and not is_integrator
    surprise = _error(study, study.held_out, choice.network) / _error(study, study.fitted, choice.network)
    if not is_scarce and surprise <= (SURPRISE_OF_AN_INTEGRATOR if is_integrator else SURPRISE):
        return as_validated(choice)

    def is_sound(network: Network) -> bool:
        now, before = (_error(study, study.whole, n.as_of_now()) for n in (network, choice.network))
        return allowed(network) and now <= TOLERATED * before and stays_bounded(study, network)

    refined = [entry for entry in entries if entry.candidate.route == "refined" and np.isfinite(entry.merit)]
    if is_scarce and _deserves_a_committee(study, refined, choice):
        unseen, finals = _consensus((study, everything), refined, options, progress)
        training_only, shipped = next(filter(allowed, unseen), None), next(filter(is_sound, finals), None)
        if (
            training_only
            and shipped
            and Judge(study)(training_only, "").error <= TOLERATED * choice.candidate.error
        ):
            how = "The model that ships follows the median of many that were fitted to all rows"
            return Finish(
                shipped,
                training_only,
                f"{how}; the scores are of one made likewise without the held-out rows.",
            )

    (refit,) = spread([partial(refitted, everything, choice, MAX_ROWS)], "Refitting", progress)
    if is_sound(refit):
        return Finish(refit, choice.network, "After it was scored, the model was refitted to all rows.")
    return as_validated(choice)


def _deserves_a_committee(study: Study, refined: list[Entry], choice: Entry) -> bool:
    """A linear model can win on a few held-out rows by luck, although networks fit the others far better."""
    if not refined or not study.n_inputs or choice.network.weights.size > MAX_REFINED_WEIGHTS:
        return False
    if choice.network.n_hidden:
        return True
    closest = min(_error(study, study.fitted, entry.network) for entry in refined)
    return closest * FAR_CLOSER < _error(study, study.fitted, choice.network)


def _consensus(
    studies: tuple[Study, Study], refined: list[Entry], options: Options, progress: Progress
) -> list[list[Network]]:
    n_weights = max(entry.network.weights.size for entry in refined if entry.network.n_hidden == 1)
    count = max(3, round(COMMITTEE_RECIPES * options.effort * min(1.0, 24 / n_weights)))
    recipes, n_hidden = committee(studies[0], refined, count)
    sizes = range(1, (options.hidden or n_hidden) + 1)
    rows = HEAT_ROWS // studies[0].n_outputs
    jobs = [
        partial(grown, study, recipe, None, sizes, rows, [options.seed, 3, i])
        for study in studies
        for i, recipe in enumerate(recipes)
    ]
    lines = [line[1:][-SIZES_SEATED:] for line in spread(jobs, "Committee", progress)]
    members = ([member for line in half for member in line] for half in (lines[:count], lines[count:]))
    distillations = [
        partial(students, *pair, options.hidden, options.seed) for pair in zip(studies, members, strict=True)
    ]
    return list(spread(distillations, "Consensus", progress))


def _error(study: Study, spans: Spans, network: Network) -> float:
    runs = FreeRuns(study.samples, thinned(cut(spans, study.horizon), JUDGED_ROWS))
    return geometric_mean(runs.rms(network))
