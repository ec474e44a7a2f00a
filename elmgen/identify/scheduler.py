"""Running the search's jobs on all cores, within the budget."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from numpy.random import Generator

from elmgen.identify.budget import ITERATIONS, Budget, Work
from elmgen.identify.candidates import Candidate, lineage
from elmgen.identify.hyperparameters import Hyperparameters
from elmgen.identify.network import Network
from elmgen.identify.workers import Progress, spread

FEWEST_STEPS = 6

Lineage = list[Candidate]
"""Each has grown from the one before."""


class Line(NamedTuple):
    """What a job starts from."""

    hyperparameters: Hyperparameters
    networks: Sequence[Network] = ()


class Round(NamedTuple):
    """What is asked of each line."""

    name: str
    sizes: Sequence[int]
    """The numbers of units to grow to."""
    rows: float
    iterations: int = ITERATIONS


class Scheduler:
    def __init__(self, budget: Budget, rng: Generator, progress: Progress) -> None:
        self.budget, self._rng, self._progress = budget, rng, progress
        self.spent = 0.0
        self.candidates: list[Candidate] = []
        """All that have finished, so an interrupted search still has a winner."""

    def left(self, share: float = 1.0) -> float:
        """Of this share of the budget."""
        return share * self.budget.total - self.spent

    def price(self, line: Line, round_: Round) -> float:
        structure, work = line.hyperparameters.structure, self._work(line, round_)
        return sum(self.budget.price(structure, size, work) for size in round_.sizes)

    def run(self, round_: Round, lines: Iterable[Line]) -> list[Lineage]:
        """The lineages of those that do not fail at once."""
        jobs, lineages = [], []
        for line in lines:
            work, seed = self._work(line, round_), int(self._rng.integers(2**62))
            jobs.append(partial(lineage, self.budget.split, *line, round_.sizes, work, seed))
            self.spent += self.price(line, round_)
        for found in filter(None, spread(jobs, round_.name, self._progress)):
            self.candidates += found
            lineages.append(found)
        return lineages

    def run_within(self, share: float, round_: Round, lines: Iterable[Line]) -> list[Lineage]:
        """As many lines as keep the search within this share of its budget, or the first with fewer steps."""
        affordable: list[Line] = []
        left = self.left(share)
        for line in lines:
            if (price := self.price(line, round_)) <= left:
                affordable.append(line)
                left -= price
            elif not affordable:
                steps = max(FEWEST_STEPS, round(round_.iterations * left / price))
                return self.run(round_._replace(iterations=steps), [line])
        return self.run(round_, affordable)

    def _work(self, line: Line, round_: Round) -> Work:
        return self.budget.work(
            line.hyperparameters.structure, round_.sizes[-1], round_.rows, round_.iterations
        )
