"""Holds online learning to its bounds, through the generated C. Exits with 1 if any is missed.

python -m benchmarks.learning [DATA_FOLDER] [--only PART] [--plants tuning] [--designs DIR]
"""

import argparse
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from elmgen import ElmgenError

from . import changes, condition, endurance, holding, records, retention, slow_readings
from .designs import Designs
from .plants import HELD_OUT, TUNING
from .settings import Settings

PARTS = {
    "changes": changes.tables,
    "endurance": endurance.tables,
    "holding": holding.tables,
    "retention": retention.tables,
    "records": records.tables,
    "condition": condition.tables,
    "slow-readings": slow_readings.tables,
}
HALVES = {"tuning": TUNING, "held-out": HELD_OUT}


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.learning", description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("data", nargs="?", type=Path, metavar="DATA_FOLDER", help="with servo/, emps-*.csv and tanks-*.csv")
    add("--only", action="append", choices=PARTS, help="run this part; may be repeated")
    add("--plants", choices=[*HALVES, "all"], default="all")
    add("--effort", type=float, default=1.0, help="the designer's (default 1)")
    add("--designs", type=Path, metavar="DIR", help="keep and reuse designs, in DIR/current and DIR/release")
    add("--steps", type=float, default=1e8, help="for each plant's endurance (default 1e8)")
    add("--jobs", type=int, default=1, help="plants to run at once (default 1)")
    arguments = parser.parse_args()
    if arguments.data and not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not a folder")
    if not arguments.data and "records" in (arguments.only or ()):
        parser.error("the records need DATA_FOLDER")
    if not (arguments.steps >= 1 and arguments.jobs >= 1):
        parser.error("--steps and --jobs must be at least 1")
    return arguments


def _run(parts: Sequence[str], settings: Settings) -> int:
    """Prints the tables as they come, and returns the number of misses."""
    misses = 0
    for part in parts:
        started = time.perf_counter()
        for table in PARTS[part](settings):
            print(table, flush=True)
            misses += table.misses
        print(f"{part}: {time.perf_counter() - started:.0f} s", file=sys.stderr)
    return misses


def main() -> int:
    arguments = _arguments()
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # Or each design would take every core, whatever --jobs says.
    with TemporaryDirectory() as scratch:
        folder = arguments.designs or Path(scratch)
        settings = Settings(
            halves={name: half for name, half in HALVES.items() if arguments.plants in (name, "all")},
            designs=Designs(folder / "current", arguments.effort),
            release_designs=Designs(folder / "release", arguments.effort),
            data=arguments.data,
            steps=int(arguments.steps),
            jobs=arguments.jobs,
        )
        try:
            misses = _run(arguments.only or list(PARTS), settings)
        except ElmgenError as error:
            print(f"error: {error}", file=sys.stderr)
            return 2
    if not (arguments.data or arguments.only):
        print("The measured records were left out: no DATA_FOLDER was given.")
    print(f"Bounds MISSED: {misses}." if misses else "Every bound above is met.")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
