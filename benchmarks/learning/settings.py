"""What the command line chose, as each part of the benchmark takes it."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from joblib import Parallel, delayed

from .designs import Designs
from .simulation import Plant

Item = TypeVar("Item")
Result = TypeVar("Result")


class Settings(NamedTuple):
    halves: Mapping[str, Sequence[Plant]]
    designs: Designs
    release_designs: Designs
    data: Path | None
    steps: int
    jobs: int

    @property
    def plants(self) -> list[Plant]:
        return [plant for half in self.halves.values() for plant in half]

    def label(self, plant: Plant) -> str:
        return next(f"{plant.name} ({name})" for name, half in self.halves.items() if plant in half)

    def map(self, measure: Callable[["Settings", Item], Result], items: Sequence[Item]) -> list[Result]:
        return Parallel(self.jobs)(delayed(measure)(self, item) for item in items)
