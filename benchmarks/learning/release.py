"""Scores of release 0.1.0, which is taken from git and run in a process of its own."""

import json
import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import elmgen

from .designs import Designs, digest
from .scenarios import Run, training
from .scoring import Score, score

COMMIT = "4d5e7bb"
ROOT = Path(__file__).resolve().parents[2]


def release_scores(designs: Designs, runs: Sequence[Run]) -> list[Score]:
    """For runs of one plant. The scores are kept beside the release's designs."""
    plant = runs[0].plant
    arrays = [array for run in (training(plant), *runs) for array in (run.u, run.y)]
    path = designs.folder / f"{plant.name}-scores-{digest(arrays, designs.effort)}.json"
    if not path.exists():
        with TemporaryDirectory() as folder:
            extract(folder)
            subprocess.run(
                # Without -P, the working directory's elmgen would come before the release's.
                [sys.executable, "-P", "-m", __name__],
                input=pickle.dumps((designs, runs, path)),
                env=os.environ | {"PYTHONPATH": os.pathsep.join([folder, str(ROOT)])},
                check=True,
            )
    return [Score(*pair) for pair in json.loads(path.read_text())]


def extract(folder: str) -> None:
    """Writes the release's source into the folder."""
    command = ["git", "-C", str(ROOT), "archive", COMMIT, "elmgen", "templates", "firmware"]
    archive = subprocess.run(command, capture_output=True, check=False)
    if archive.returncode:
        raise elmgen.ToolError(
            f"release 0.1.0 needs a clone with {COMMIT}: {archive.stderr.decode().strip()}"
        )
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)


def _score_in_release(designs: Designs, runs: Sequence[Run], path: Path) -> None:
    if Path(elmgen.__file__).resolve().parents[1] == ROOT:
        sys.exit("the working tree's elmgen was imported in place of the release")
    design = designs.of_plant(runs[0].plant)
    path.write_text(json.dumps([score(elmgen.Identifier(design), run) for run in runs]))


if __name__ == "__main__":
    _score_in_release(*pickle.load(sys.stdin.buffer))
