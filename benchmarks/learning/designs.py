"""Designs, kept in a folder under names that change with their data and options."""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import elmgen

from .scenarios import training
from .simulation import Array, Plant


def digest(arrays: Iterable[Array], *settings: object) -> str:
    content = b"".join(array.tobytes() for array in arrays) + repr(settings).encode()
    return sha256(content).hexdigest()[:10]


class Designs(NamedTuple):
    """The names do not change with elmgen's code: empty the folder when the designer has changed."""

    folder: Path
    effort: float = 1.0

    def of_plant(self, plant: Plant, **options: str) -> elmgen.Design:
        log = training(plant)
        return self.of_logs(plant.name, [log.u], [log.y], plant.dt, **options)

    def of_logs(
        self, name: str, u: Sequence[Array], y: Sequence[Array], dt: float, **options: str
    ) -> elmgen.Design:
        key = digest([*u, *y], dt, self.effort, options)
        path = self.folder / f"{'-'.join([name, *options.values(), key])}.json"
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            elmgen.save(elmgen.design(u=list(u), y=list(y), dt=dt, effort=self.effort, **options), path)
        return elmgen.load(path)
