"""Free-run error of default designs on measured records and simulated plants, beside other methods.

A NAME is a record's, a plant's, `measured` or `simulated`. The exit status is 1 if a target is missed.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean, median

from benchmarks.learning.tables import Bound, Row, Table, Verdict

from . import records
from .problem import Problem, Result, solve
from .rivals import RIVALS, Rivals

WORST_SEED = 1.5
"""Times the target."""
CALIBRATION = 1.5
CALIBRATED = Bound(low=0.9, style=".0%")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of measured records")
    parser.add_argument("names", nargs="*", metavar="NAME", help="all, unless some are named")
    parser.add_argument("--seeds", type=int, default=5, help="0 runs the rivals alone")
    parser.add_argument("--rivals", nargs="+", choices=RIVALS, default=[])
    parser.add_argument("--rival-seeds", type=int, default=1)
    parser.add_argument(
        "--python", default=sys.executable, help="an interpreter with SysIdentPy and jax-sysid"
    )
    parser.add_argument("--cache", type=Path, default=Path("build/accuracy"), help="for the rivals' results")
    parser.add_argument("--only-cached", action="store_true", help="run no rival anew")
    arguments = parser.parse_args()
    groups = {"measured": records.measured(arguments.data), "simulated": records.simulated()}
    known = groups["measured"] | groups["simulated"]
    if not groups["measured"] and (not arguments.names or "measured" in arguments.names):
        parser.error(f"{arguments.data} has no records")
    names = [each for name in arguments.names or groups for each in groups.get(name, [name])]
    if unknown := [name for name in names if name not in known]:
        parser.error(f"{', '.join(unknown)} is not among {', '.join(known)}")
    arguments.problems = (known[name]() for name in names)
    return arguments


def error_of(results: Sequence[Result]) -> float:
    return median(result.error for result in results)


def seconds_of(results: Sequence[Result]) -> str:
    return f"{median(result.seconds for result in results):.1f}"


def own_cells(problem: Problem, results: Sequence[Result]) -> Row:
    if not results:
        return [""] * 5
    ranked = sorted(results, key=lambda result: result.error)
    errors = error_of(results), ranked[-1].error
    if problem.target is None:
        cells = [*(f"{error:.4g}" for error in errors), ""]
    else:
        bounds = (Bound(high=share * problem.target, style=".4g") for share in (1, WORST_SEED))
        cells = [*map(Bound.check, bounds, errors), f"{problem.target:g}"]
    return [*cells, ranked[len(ranked) // 2].size, seconds_of(results)]


def rival_cell(results: Sequence[Result]) -> str:
    return f"{error_of(results):.4g} ({seconds_of(results)} s)" if results else ""


def calibration_table(found: dict[str, list[Result]]) -> Table:
    rows, believable = [], []
    for name, results in found.items():
        cases = [result.calibration for result in results if result.calibration]
        believable += [case.ratio <= CALIBRATION or case.cautioned for case in cases]
        believable += [False] * (len(results) - len(cases))  # a plant like these must not be refused
        ratios = [case.ratio for case in cases] or [float("nan")]
        rows.append([name, median(ratios), max(ratios), sum(case.cautioned for case in cases)])
    share: Verdict = CALIBRATED.check(sum(believable) / len(believable))
    return Table(
        "The verdict's calibration",
        "The error on fresh data over the printed one, at the printed horizon, for the worst output. "
        f"It is to be within {CALIBRATION}, or the verdict cautioned, in {CALIBRATED} of the designs.",
        ["plant", "median", "worst", "cautioned"],
        [*rows, [f"within {CALIBRATION}, or cautioned", share, "", ""]],
    )


def main() -> int:
    arguments = parse()
    rivals = Rivals(arguments.cache, arguments.python, arguments.rival_seeds, arguments.only_cached)
    rows, simulated, ratios = [], {}, {name: [] for name in arguments.rivals}
    for problem in arguments.problems:
        ours = []
        for seed in range(arguments.seeds):
            ours.append(result := solve(problem, "default", seed))
            line = f"{problem.name}, seed {seed}: {result.error:.4g}; {result.size}; {result.seconds:.1f} s"
            print(line, file=sys.stderr, flush=True)
        theirs = {name: rivals.results(name, problem) for name in arguments.rivals}
        for name, results in theirs.items():
            if ours and results and error_of(results) < float("inf"):
                ratios[name].append(error_of(ours) / error_of(results))
        rows.append(
            [problem.name, problem.unit or "", *own_cells(problem, ours), *map(rival_cell, theirs.values())]
        )
        if problem.simulated and ours:
            simulated[problem.name] = ours
    if any(ratios.values()):
        means = [f"{geometric_mean(each):.2f} ({max(each):.2f})" if each else "" for each in ratios.values()]
        rows.append(["elmgen over the rival: geometric mean (worst)", *[""] * 6, *means])
    caption = (
        f"RMSE on the test records, over {arguments.seeds} seeds. With no unit, it is over the output's "
        "standard deviation, as a mean over the outputs. "
        f"The worst seed may be {WORST_SEED} times the target. "
        "A method with no model, or one that diverges, has inf."
    )
    header = ["record", "unit", "median", "worst", "target", "size", "seconds", *arguments.rivals]
    tables = [Table("Free-run error", caption, header, rows)]
    if simulated:
        tables.append(calibration_table(simulated))
    print(*tables, sep="\n")
    return int(any(table.misses for table in tables))


if __name__ == "__main__":
    sys.exit(main())
