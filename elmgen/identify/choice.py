"""The race's winner, or the reason why there is none."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import compress, islice

import numpy as np

from elmgen.errors import CheckError, InputError
from elmgen.identify.frame import Frame
from elmgen.identify.free_run import FreeRuns
from elmgen.identify.judge import JUDGED_ROWS, stays_bounded
from elmgen.identify.linear import equations, gram, solved
from elmgen.identify.network import Network, linear_network
from elmgen.identify.outliers import PEERS, outliers
from elmgen.identify.routes import Entry
from elmgen.identify.samples import cut, rows_of, thinned
from elmgen.identify.structure import Structure
from elmgen.identify.study import Study
from elmgen.model.learners import Learner

NO_EFFECT = 1.05
"""A model that does no worse than this with the wrong inputs has found no use for them."""
FAR_BETTER = 5.0
CLEAR_WIN = 1.5
UNSTABLE = (
    "no candidate is stable and fits the data. If the plant itself is unstable, log it with its controller, "
    "and take the controller's reference as the input. Otherwise a longer log may help."
)


class Rules:
    """Which networks may ship with a learner."""

    def __init__(self, frame: Frame, learner: type[Learner]) -> None:
        self._frame, self._learner = frame, learner
        self._obstacles: dict[object, str | None] = {}

    def allow(self, network: Network) -> bool:
        return self._frame.options.hidden in (None, network.n_hidden) and self.obstacle(network) is None

    def obstacle(self, network: Network) -> str | None:
        """What keeps a network of this shape from the user's board."""
        options, shape = self._frame.options, (network.terms, network.n_hidden)
        if options.obstacle and shape not in self._obstacles:
            design = self._frame.stand_in(network)
            forms = self._learner.stand_ins(design)
            too_large = f"it is too large for `{self._learner.name()}`"
            self._obstacles[shape] = (
                options.obstacle(design.replace(learner=forms[0])) if forms else too_large
            )
        return self._obstacles.get(shape)


def ranked(study: Study, entries: list[Entry], rules: Rules) -> Iterator[Entry]:
    """The cheapest stable entry that ties with the best, and then the other stable ones, best first."""
    order = sorted((entry for entry in entries if np.isfinite(entry.merit)), key=lambda entry: entry.merit)

    @cache
    def is_eligible(place: int) -> bool:
        return rules.allow(order[place].network) and stays_bounded(study, order[place].network)

    places = list(range(len(order)))
    if (best := next(filter(is_eligible, places), None)) is None:
        raise _no_winner(order, rules)
    if order[best].recipe.structure.integrating and order[best].network.n_hidden:
        # An integrator adds up whatever its network gets wrong where the data have not been.
        peers = list(islice(filter(is_eligible, places), PEERS))
        strays = set(compress(peers, outliers(study, [order[place].network for place in peers])))
        places = [place for place in places if place not in strays]
        best = next(filter(is_eligible, places))
    # Rows at rest cannot show that a network has only fitted noise, so there it has to win clearly.
    clear = CLEAR_WIN * order[best].merit if study.held_out_rests else 0.0
    ties = [
        p for p in places if order[p].merit < clear or order[p].candidate.ties_with(order[best].candidate)
    ]
    # A linear model is the simplest whatever its length.
    ties.sort(key=lambda place: (order[place].network.n_hidden > 0, order[place].network.cost))
    first = next(filter(is_eligible, ties), best)
    yield order[first]
    yield from (order[place] for place in places if place != first and is_eligible(place))


def _no_winner(order: list[Entry], rules: Rules) -> CheckError | InputError:
    obstacles = [rules.obstacle(e.network) for e in sorted(order, key=lambda entry: -entry.network.cost)]
    if obstacles and not any(rules.allow(entry.network) for entry in order) and any(obstacles):
        return InputError(f"no candidate suits the board. The smallest: {list(filter(None, obstacles))[-1]}")
    return CheckError(UNSTABLE)


def check_stability(study: Study, network: Network) -> None:
    """A stable model can mimic an unstable plant in a loop, by learning its controller backwards."""
    if not study.n_inputs:
        return
    rows = thinned(cut(study.fitted, 2000), JUDGED_ROWS)
    terms = Structure((2, 1), (1,) * study.n_inputs).terms(study)
    weights, _ = solved(gram(equations(study.samples, terms, rows), 0.0), study.n_outputs)
    arx, one_step = linear_network(terms, weights), FreeRuns(study.samples, cut(rows, 1))
    if (one_step.rms(arx) * FAR_BETTER < one_step.rms(network)).all() and not stays_bounded(study, arx):
        raise CheckError(UNSTABLE)


def check_excitation(study: Study, network: Network) -> None:
    if not study.n_inputs:
        return
    samples, rows = study.samples, rows_of(study.whole)
    runs = thinned(cut(study.held_out, min(study.horizon, max(32, 4 * study.memory))), JUDGED_ROWS)
    right = FreeRuns(samples, runs).rms(network)
    for share in (0.31, 0.53, 0.79):
        wrong = samples.u.copy()
        wrong[rows, :-1] = 2 * samples.u[rows, :-1].mean(axis=0) - np.roll(
            samples.u[rows, :-1], int(share * len(rows)), axis=0
        )
        if (FreeRuns(replace(samples, u=wrong), runs).rms(network) > NO_EFFECT * right).any():
            return
    inputs, outputs = " or ".join(samples.input_names[:-1]), " or ".join(samples.output_names)
    raise CheckError(
        f"the input does not excite the plant: no model found any effect of {inputs} on {outputs}. "
        "Check that these are the right columns, and record with larger or slower changes of the input."
    )
