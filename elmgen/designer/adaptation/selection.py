"""Which learner ships, and on which network."""

from functools import partial
from typing import NamedTuple

from elmgen.designer.adaptation.tuning import Tuned, completed, tune
from elmgen.designer.finish import Finish
from elmgen.designer.frame import Frame
from elmgen.designer.study import Study
from elmgen.designer.workers import Progress, spread
from elmgen.errors import InputError
from elmgen.model.design import Design
from elmgen.model.learners import LEARNERS

TIE = 0.1
"""In the logarithm of the error. The trial knows three changes, and a dearer learner follows more."""


class Selection(NamedTuple):
    finish: Finish
    design: Design
    removed: float
    """What one pass removes of the error that a change of gain adds."""
    training_only: dict[str, Design]
    """Each learner on a network that has not seen the held-out rows."""


def choose_learner(
    study: Study, frame: Frame, finishes: list[Finish], progress: Progress, quick: bool
) -> Selection:
    options, portable = frame.options, frame.portable()
    cold = options.pinned(study.n_outputs)._replace(A=None, gain=None, forgetting=None)
    # The slowest jobs go first, so that no core waits for one at the end.
    pairs = [
        (i, kind) for kind in reversed(LEARNERS.values()) if kind.takes(cold) for i in range(len(finishes))
    ]

    def tuned(sweeps: int) -> list[tuple[int, Tuned]]:
        jobs = [partial(tune, study, portable, finishes[i].shipped, kind, sweeps) for i, kind in pairs]
        forms = spread(jobs, "Tuning the learners", progress)
        return [(i, form) for (i, _), found in zip(pairs, forms, strict=True) for form in reversed(found)]

    try:
        dearest_first = tuned(0 if quick else 1 if options.effort < 1 else 2)
    except KeyboardInterrupt:
        dearest_first = tuned(0)

    offered = [(i, form) for i, form in dearest_first if form.learner in options.learners(study.n_outputs)]
    if not offered:
        raise InputError(
            f"this model is too large for `{options.learner}`. Pin fewer lags, or another learner."
        )
    obstacles = [options.obstacle and options.obstacle(_sized(form, dearest_first, i)) for i, form in offered]
    fitting = [pair for pair, obstacle in zip(offered, obstacles, strict=True) if not obstacle]
    if not fitting:
        raise InputError(f"the design does not suit the board: {obstacles[-1]}")
    least = min(form.cost for _, form in fitting)
    place, chosen = next(
        (i, form) for i, form in (fitting[::-1] if options.cold else fitting) if form.cost <= least + TIE
    )

    finish, forms = finishes[place], [form for i, form in reversed(dearest_first) if i == place]
    shown = {form.learner.name(): form for form in (*forms, chosen)}
    fitted = study.fitted if options.cold or finish.rehearsed is not finish.shipped else study.whole
    jobs = [
        partial(completed, study, portable, finish.rehearsed, fitted, form, forms) for form in shown.values()
    ]
    if finish.rehearsed is not finish.shipped:
        jobs.append(partial(completed, study, portable, finish.shipped, study.whole, chosen, forms))
    results = list(spread(jobs, "Setting the thresholds", progress))
    shipped = results[-1 if len(results) > len(shown) else list(shown).index(chosen.learner.name())]
    return Selection(
        finish, *shipped, {name: design for name, (design, _) in zip(shown, results, strict=False)}
    )


def _sized(form: Tuned, forms: list[tuple[int, Tuned]], place: int) -> Design:
    """As large as it will be once its thresholds are set."""
    learner = form.draft.learner
    for other in (other for i, other in forms if i == place and other.learner is learner.fallback):
        learner = learner.with_fallback(other.draft.learner)
    return form.draft.replace(learner=learner)
