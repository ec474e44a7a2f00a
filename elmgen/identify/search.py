"""Successive halving: many hyperparameters get a small network each, and only the leaders grow on."""

from bisect import bisect
from collections.abc import Callable, Sequence

import numpy as np

from elmgen.identify.budget import Budget
from elmgen.identify.candidates import Candidate
from elmgen.identify.hyperparameters import Hyperparameters
from elmgen.identify.network import Network
from elmgen.identify.options import Options
from elmgen.identify.scheduler import Line, Lineage, Round, Scheduler
from elmgen.identify.selection import best_of, merit, ties
from elmgen.identify.space import Space
from elmgen.identify.structures import Order
from elmgen.identify.workers import Progress

SIZES = ((1, 2), (3, 4), (5, 6), (8, 10), (13, 16), (20, 24), (28, 32))
"""The numbers of units to which the networks grow in each round. The last is only for a pinned size."""
RANDOM_SIZES = ((4, 8), (16,), (32,), (64,), (256,))
FIRST_ROWS, MORE_ROWS = 3000, 1.5
LINEAR = Round("Linear models", (0,), FIRST_ROWS, iterations=10)
POLISHED_ROWS, POLISHING_STEPS, WEAKER_PRIOR = 30_000, 40, 30.0
DRAWN, BRED = 16, 6
"""Lines in the first round: from all over the space, and then twice beside the leaders."""
EXPLORED, HALVED = (0.2, 0.3, 0.4), 0.85
"""The shares of the budget that may be spent by the end of each of those, and of all rounds."""
SMALL_ORDER, LARGER_AT_A_TIME = 8, 3
PLAUSIBLE = 2.0
"""An order whose linear model errs by more than this, over the best, gets no units."""
GAIN = 0.02
"""The share of the error by which a stage must gain for another to follow."""

Fits = Callable[[Network], bool]


class Search:
    def __init__(
        self, space: Space, options: Options, progress: Progress, fits: Fits = lambda _: True
    ) -> None:
        """`fits` says whether the user's board has room for a network."""
        self._space, self._pinned, self._fits = space, options.hidden, fits
        self._rng = np.random.default_rng([options.seed, 1])
        self._jobs = Scheduler(Budget(space.split, options.effort), self._rng, progress)

    @property
    def candidates(self) -> list[Candidate]:
        return self._jobs.candidates

    def run(self) -> None:
        self._fit_linear_models()
        self._jobs.spent = 0.0  # the baseline is owed whatever it costs
        if self.candidates and self._pinned != 0:
            self._pad_linear_model()
            first, *later = self._rounds()
            self._halve(self._explore(first), later)
        self._polish()

    def _fit_linear_models(self) -> None:
        """Every small order, larger ones for as long as they gain, and then variants of the best."""
        space = self._space
        orders = sorted(space.choices["order"], key=lambda order: order.size)
        table = [Line(space.plainest._replace(order=order)) for order in orders]
        n_small = max(1, sum(order.size <= SMALL_ORDER for order in orders))
        self._jobs.run(LINEAR, table[:n_small])
        for first in range(n_small, len(table), LARGER_AT_A_TIME):
            before = _merit(self.candidates)
            if _merit(*self._jobs.run(LINEAR, table[first : first + LARGER_AT_A_TIME])) > before - GAIN:
                break
        if self.candidates:
            variants = space.neighbours(best_of(self.candidates).hyperparameters, ["delays", "innovations"])
            self._jobs.run(LINEAR, map(Line, variants))
            self._extend(best_of(self.candidates))

    def _pad_linear_model(self) -> None:
        """With a pinned number of units that are silent, it is still a candidate."""
        if self._pinned:
            best = best_of(self.candidates)
            self._jobs.run(
                LINEAR._replace(sizes=(self._pinned,), iterations=0),
                [Line(best.hyperparameters, best.networks)],
            )

    def _explore(self, round_: Round) -> list[Lineage]:
        space, breadth = self._space.with_orders(self._plausible_orders()), self._jobs.budget.breadth
        tried = space.spread_out(max(3, round(DRAWN * breadth)), self._rng)
        lineages = self._jobs.run_within(EXPLORED[0], round_, map(Line, tried))
        for share in EXPLORED[1:]:
            if lineages and self._jobs.left(share) > 0:
                leaders = [leader[0].hyperparameters for leader in sorted(lineages, key=_merit)[:2]]
                bred = [near for near in self._bred(space, leaders) if near not in tried][
                    : round(BRED * breadth)
                ]
                lineages += self._jobs.run_within(share, round_, map(Line, bred))
                tried += bred
        return lineages

    def _bred(self, space: Space, leaders: list[Hyperparameters]) -> list[Hyperparameters]:
        """Their neighbours. Other delays come first, since more units hide a wrong one and never mend it."""
        near = [other for leader in leaders for other in space.neighbours(leader, space.choices)]
        shuffled = dict.fromkeys(near[i] for i in self._rng.permutation(len(near)))
        return sorted(
            filter(space.may_have_units, shuffled), key=lambda other: other.delays == leaders[0].delays
        )

    def _halve(self, lineages: list[Lineage], rounds: Sequence[Round]) -> None:
        for number, round_ in enumerate(rounds, 1):
            if self._pinned is None and self._jobs.left(HALVED) < 0:
                return
            before, lineages = _merit(*lineages), sorted(lineages, key=_merit)
            count, share = max(2, len(lineages) // 3), HALVED - (HALVED - EXPLORED[-1]) * 0.6**number
            lines = (Line(leader[-1].hyperparameters, leader[-1].networks) for leader in lineages[:count])
            lineages = self._jobs.run_within(share, round_, lines) or lineages[count:]
            if number == 1 and lineages and self._jobs.left(HALVED) > 0:
                lineages += self._extend(min(lineages, key=_merit)[-1])
            if self._pinned is None and _merit(*lineages) > before - GAIN:
                return

    def _extend(self, leader: Candidate) -> list[Lineage]:
        """An optional term shows its worth only beside a model that is good otherwise."""
        size, lineages = leader.network.n_hidden, []
        for other in self._space.extensions(leader.hyperparameters):
            round_ = LINEAR._replace(name="Optional terms", sizes=(size,))
            if size and other.drift and self._pinned is None:  # a drifting gain needs units of its own
                round_ = Round(round_.name, (size + 2,), round_.rows)
            if not size or self._space.may_have_units(other):
                lineages += self._jobs.run(round_, [Line(other, leader.networks)])
        return lineages

    def _polish(self) -> None:
        """The best goes on with more rows and longer runs, and also with a weaker prior, while that gains."""
        jobs, space = self._jobs, self._space
        while eligible := [c for c in self.candidates if self._pinned in (None, c.network.n_hidden)]:
            best = best_of(eligible)
            chosen, size = best.hyperparameters, best.network.n_hidden
            innovations = chosen.innovations and space.feedback
            chosen = chosen._replace(horizon=max(space.choices["horizon"]), innovations=innovations)
            priors = [chosen.regularisation, chosen.regularisation / WEAKER_PRIOR][: 2 if size else 1]
            lines = [Line(chosen._replace(regularisation=prior), best.networks) for prior in priors]

            each = max(jobs.left(), (1 - HALVED) * jobs.budget.total) / len(lines)
            full = Round("Polishing", (size,), POLISHED_ROWS, POLISHING_STEPS)
            fewer_rows = full._replace(rows=full.rows * min(1.0, each / jobs.price(lines[0], full)) ** 0.5)
            steps = np.clip(full.iterations * each / jobs.price(lines[0], fewer_rows), 1, full.iterations)
            found = jobs.run(fewer_rows._replace(iterations=int(steps)), lines)
            if _merit(*found) >= merit(best) - GAIN or jobs.left() < 0:
                return

    def _plausible_orders(self) -> list[Order]:
        """A linear fit does not show the order. It only rules out those that are far too low."""
        linear = self._with_room_for_a_unit() or self.candidates
        best = best_of(linear)
        needed = min((c.hyperparameters.order.size for c in linear if ties(c, best)), default=0)
        near = (c for c in sorted(linear, key=merit) if merit(c) <= merit(best) + np.log(PLAUSIBLE))
        orders = list(dict.fromkeys(candidate.hyperparameters.order for candidate in near))
        return [order for order in orders if order.size <= max(SMALL_ORDER, needed)] or orders

    def _with_room_for_a_unit(self) -> list[Candidate]:
        """Of the linear models. Measuring one takes a compiler, so few are measured."""

        def is_too_large(candidate: Candidate) -> bool:
            return not self._fits(
                candidate.network.with_units(np.zeros((1, len(candidate.network.terms) + 1)))
            )

        by_cost = sorted(self.candidates, key=lambda candidate: candidate.network.cost)
        return by_cost[: bisect(by_cost, False, key=is_too_large)]

    def _rounds(self) -> list[Round]:
        table = SIZES if self._space.plainest.trainable else RANDOM_SIZES
        most = self._pinned or table[-2][-1]
        count = 1 + sum(sizes[-1] < most for sizes in table)
        clipped = (sorted({min(size, most) for size in sizes}) for sizes in table[:count])
        return [
            Round(f"Growing to {s[-1]} units", s, FIRST_ROWS * MORE_ROWS**i) for i, s in enumerate(clipped)
        ]


def _merit(*lineages: Lineage) -> float:
    return min((merit(candidate) for lineage in lineages for candidate in lineage), default=np.inf)
