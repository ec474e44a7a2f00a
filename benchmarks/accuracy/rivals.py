"""Each rival runs in a process of its own, and its result is kept in a folder."""

import json
import os
import pickle
import subprocess
import sys
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.learning.release import ROOT, extract

from .problem import Problem, Result


class Rival(NamedTuple):
    method: str
    seeded: bool = False
    third_party: bool = False


RELEASE = "0.1.0"
RIVALS = {
    "arx": Rival("arx"),
    RELEASE: Rival("default", seeded=True),
    "sysidentpy": Rival("frols", third_party=True),
    "jax-sysid": Rival("jax_rnn", seeded=True, third_party=True),
}


class Rivals(NamedTuple):
    cache: Path
    python: str
    """The interpreter that has the third parties' packages."""
    seeds: int
    only_cached: bool

    def results(self, name: str, problem: Problem) -> list[Result]:
        results = []
        for seed in range(self.seeds if RIVALS[name].seeded else 1):
            path = self.cache / f"{problem.name}-{name}-{seed}-{_digest(problem)}.json"
            if not (path.exists() or self.only_cached):
                self._run(name, problem, seed, path)
            if path.exists():
                results.append(Result(*json.loads(path.read_text())))
        return results

    def _run(self, name: str, problem: Problem, seed: int, path: Path) -> None:
        rival = RIVALS[name]
        self.cache.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory() as folder:
            if name == RELEASE:
                extract(folder)
            done = subprocess.run(
                # Without -P, the working directory's elmgen would come before the release's.
                [self.python if rival.third_party else sys.executable, "-P", "-m", f"{__package__}.worker"],
                input=pickle.dumps((problem, rival.method, seed, str(path))),
                env=os.environ | {"PYTHONPATH": os.pathsep.join([folder, str(ROOT)])},
                capture_output=True,
                check=False,
            )
        if done.returncode:
            print(f"{name} failed on {problem.name}:\n{done.stderr.decode()[-1000:]}", file=sys.stderr)


def _digest(problem: Problem) -> str:
    arrays = [array for log in (*problem.training.logs, *problem.tests) for array in log]
    settings = problem.training.warm_up, problem.unit, problem.scale
    return sha256(b"".join(array.tobytes() for array in arrays) + repr(settings).encode()).hexdigest()[:10]
