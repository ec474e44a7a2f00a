"""Successive halving: many hyperparameters get a small network each, and only the leaders grow on."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from elmgen.identify.budget import ITERATIONS, Budget
from elmgen.identify.candidates import LINEAR_STEPS, Candidate, Hyperparameters, lineage
from elmgen.identify.network import Network
from elmgen.identify.options import Options
from elmgen.identify.selection import best_of, merit, ties
from elmgen.identify.space import Space
from elmgen.identify.structures import Order
from elmgen.identify.workers import Progress, spread

ROUNDS = ((1, 2), (3, 4), (5, 6), (8, 10), (13, 16), (20, 24), (28, 32))
"""The numbers of units to which the networks grow in each round. The last is only for a pinned size."""
RANDOM_ROUNDS = ((4, 8), (16,), (32,), (64,), (256,))
DRAWN, BRED = 16, 6
"""Lines in the first round, at an effort of 1: from all over the space, and then twice beside the leaders."""
EXPLORED, HALVED = (0.2, 0.3, 0.4), 0.85
"""The shares of the budget that may be spent by the end of each of those, and of all rounds."""
FIRST_ROWS, MORE_ROWS, POLISHED_ROWS = 3000, 1.5, 30_000
FEWEST_STEPS, POLISHING_STEPS = 6, 40
SMALL_ORDER, LARGER_AT_A_TIME = 8, 3
PLAUSIBLE = 2.0
"""An order whose linear model errs by more than this, over the best, gets no units."""
GAIN = 0.02
"""The share of the error by which a stage must gain for another to follow."""
WEAKER_PRIOR = 30.0

Lineage = list[Candidate]


class Line(NamedTuple):
    """What a job starts from."""

    hyperparameters: Hyperparameters
    networks: Sequence[Network] = ()


class Search:
    def __init__(self, space: Space, options: Options, progress: Progress) -> None:
        self._space, self._options, self._progress = space, options, progress
        self._rng = np.random.default_rng([options.seed, 1])
        self._budget, self._spent = Budget(space.study, options.effort), 0.0
        self.candidates: list[Candidate] = []
        """All that have finished, so an interrupted search still has a winner."""

    def run(self) -> None:
        self._fit_linear_models()
        if self.candidates and self._options.hidden != 0:
            self._spent = 0.0  # the linear models are not the networks' to pay for
            self._halve(self._explore())
        if self.candidates:
            self._polish()

    def _fit_linear_models(self) -> None:
        """Every small order, larger ones for as long as they gain, and then variants of the best."""
        space = self._space
        orders = sorted(space.choices["order"], key=lambda order: order.size)
        table = [Line(space.plainest._replace(order=order)) for order in orders]
        fit = partial(self._run, "Linear models", sizes=(0,), iterations=LINEAR_STEPS)
        n_small = max(1, sum(order.size <= SMALL_ORDER for order in orders))
        fit(table[:n_small])
        for first in range(n_small, len(table), LARGER_AT_A_TIME):
            before = _merit(self.candidates)
            if _merit(*fit(table[first : first + LARGER_AT_A_TIME])) > before - GAIN:
                break
        if self.candidates:
            fit(
                map(
                    Line,
                    space.neighbours(best_of(self.candidates).hyperparameters, ["delays", "innovations"]),
                )
            )
            self._extend(best_of(self.candidates))

    def _explore(self) -> list[Lineage]:
        space, sizes = self._space.with_orders(self._plausible_orders()), self._rounds()[0]
        breadth = self._budget.breadth
        tried = space.spread_out(max(3, round(DRAWN * breadth)), self._rng)
        lineages = self._grow(map(Line, tried), sizes, FIRST_ROWS, EXPLORED[0])
        for share in (share for share in EXPLORED[1:] if self._left(share) > 0):
            leaders = [leader[0].hyperparameters for leader in lineages[:2]]
            delays = [leader.delays for leader in leaders[:1]]
            near = dict.fromkeys(h for leader in leaders for h in space.neighbours(leader, space.choices))
            new = [h for h in near if h not in tried and space.may_have_units(h)]
            # A wrong delay is the one fault that more units hide and never mend.
            shuffled = (new[i] for i in self._rng.permutation(len(new)))
            bred = sorted(shuffled, key=lambda h: h.delays in delays)[: round(BRED * breadth)]
            lineages = _by_merit(lineages + self._grow(map(Line, bred), sizes, FIRST_ROWS, share))
            tried += bred
        return lineages

    def _halve(self, lineages: list[Lineage]) -> None:
        for number, sizes in enumerate(self._rounds()[1:], 1):
            if self._options.hidden is None and self._left(HALVED) < 0:
                return
            before, leaders = _merit(*lineages), lineages[: max(2, len(lineages) // 3)]
            lines = (Line(leader[-1].hyperparameters, leader[-1].networks) for leader in leaders)
            share = HALVED - (HALVED - EXPLORED[-1]) * 0.6**number
            lineages = self._grow(lines, sizes, FIRST_ROWS * MORE_ROWS**number, share)
            if number == 1 and lineages and self._left(HALVED) > 0:
                lineages = _by_merit(lineages + self._extend(lineages[0][-1]))
            if self._options.hidden is None and _merit(*lineages) > before - GAIN:
                return

    def _extend(self, leader: Candidate) -> list[Lineage]:
        """An optional term shows its worth only beside a model that is good otherwise."""
        size, table = leader.network.n_hidden, self._space.extensions(leader.hyperparameters)
        lines = [Line(h, leader.networks) for h in table if not size or self._space.may_have_units(h)]
        return self._run("Optional terms", lines, (size,), iterations=LINEAR_STEPS)

    def _polish(self) -> None:
        """The best goes on with more rows and longer runs, and also with a weaker prior, while that gains."""
        while pinned := [c for c in self.candidates if self._options.hidden in (None, c.network.n_hidden)]:
            best = best_of(pinned)
            chosen, size = best.hyperparameters, best.network.n_hidden
            chosen = chosen._replace(
                horizon=max(self._space.choices["horizon"]),
                innovations=chosen.innovations and self._space.feedback,
            )
            priors = (chosen.regularisation, chosen.regularisation / WEAKER_PRIOR)[: 1 + bool(size)]
            lines = [Line(chosen._replace(regularisation=prior), best.networks) for prior in priors]
            work = self._budget.work(chosen.structure, size, POLISHED_ROWS, POLISHING_STEPS)
            share = max(self._left(1.0), (1 - HALVED) * self._budget.total) / len(lines)
            rows = POLISHED_ROWS * min(1.0, share / self._budget.price(chosen.structure, size, work)) ** 0.5
            steps = min(POLISHING_STEPS, int(share / self._price(lines[0], (size,), rows, 1)))
            found = self._run("Polishing", lines, (size,), rows, max(steps, 1))
            if _merit(*found) > merit(best) - GAIN or self._left(1.0) < 0:
                return

    def _plausible_orders(self) -> list[Order]:
        """A linear fit does not show the order. It only rules out those that are far too low."""
        best = best_of(self.candidates)
        needed = min((c.hyperparameters.order.size for c in self.candidates if ties(c, best)), default=0)
        near = (c for c in sorted(self.candidates, key=merit) if merit(c) <= merit(best) + np.log(PLAUSIBLE))
        orders = list(dict.fromkeys(candidate.hyperparameters.order for candidate in near))
        return [order for order in orders if order.size <= max(SMALL_ORDER, needed)] or orders

    def _rounds(self) -> Sequence[Sequence[int]]:
        rounds = ROUNDS if self._space.plainest.trainable else RANDOM_ROUNDS
        if (pinned := self._options.hidden) is None:
            return rounds[:-1]
        count = 1 + sum(sizes[-1] < pinned for sizes in rounds)
        return [sorted({min(size, pinned) for size in sizes}) for sizes in rounds[:count]]

    def _left(self, share: float) -> float:
        return share * self._budget.total - self._spent

    def _grow(self, lines: Iterable[Line], sizes: Sequence[int], rows: float, share: float) -> list[Lineage]:
        """As many lines as keep the search within this share of its budget, or one with fewer steps."""
        affordable: list[Line] = []
        left = self._left(share)
        for line in lines:
            if (price := self._price(line, sizes, rows, ITERATIONS)) <= left or not affordable:
                affordable.append(line)
                left -= price
        iterations = ITERATIONS
        if left < 0 and affordable:
            price = self._price(affordable[0], sizes, rows, ITERATIONS)
            iterations = max(FEWEST_STEPS, round(ITERATIONS * (price + left) / price))
        return self._run(f"Growing to {sizes[-1]} units", affordable, sizes, rows, iterations)

    def _price(self, line: Line, sizes: Sequence[int], rows: float, iterations: int) -> float:
        structure = line.hyperparameters.structure
        work = self._budget.work(structure, sizes[-1], rows, iterations)
        return sum(self._budget.price(structure, size, work) for size in sizes)

    def _run(
        self,
        stage: str,
        lines: Iterable[Line],
        sizes: Sequence[int],
        rows: float = FIRST_ROWS,
        iterations: int = ITERATIONS,
    ) -> list[Lineage]:
        """The lineages that did not fail at once, best first."""
        jobs, lineages = [], []
        for line in lines:
            work = self._budget.work(line.hyperparameters.structure, sizes[-1], rows, iterations)
            jobs.append(
                partial(lineage, self._space.study, *line, sizes, work, int(self._rng.integers(2**62)))
            )
            self._spent += self._price(line, sizes, rows, iterations)
        for found in spread(jobs, stage, self._progress):
            self.candidates += found
            lineages.append(found)
        return _by_merit(lineages)


def _merit(*lineages: Lineage) -> float:
    return min((merit(candidate) for lineage in lineages for candidate in lineage), default=np.inf)


def _by_merit(lineages: list[Lineage]) -> list[Lineage]:
    return sorted(filter(None, lineages), key=_merit)
