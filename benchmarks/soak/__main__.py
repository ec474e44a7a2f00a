"""Soaks every learner in every number format, and exits with 1 if any breaks a promise.

python -m benchmarks.soak [PLANT] [--steps 1e8] [--idle 1e6] [--learner L] [--number N] [--effort E]
"""

import argparse
import math
import sys
from typing import get_args

import elmgen
from benchmarks.soak import trials
from benchmarks.soak.rig import Rig, joined
from benchmarks.soak.sanitizers import sanitized
from benchmarks.soak.trials import Result
from elmgen.model.design import Design
from elmgen.model.learners import LEARNERS
from elmgen.model.parts import Number

LEGS = 7
CHANGES = {"dc-motor": {"c4": 9.0}}
SECONDS_TO_RELEARN = 20

Results = list[list[Result]]
"""A list for each design."""


def soak(designs: list[Design], source: str, steps: int, idle: int, legs: int = LEGS) -> dict[str, Results]:
    """A learner hardly adapts until the plant changes, so all is tried on a changed plant too."""

    def results_on(rig: Rig, has_changed: bool) -> Results:
        found = list(trials.long_run(designs, rig, steps, has_changed))
        for design, results in zip(designs, found, strict=True):
            results += trials.idling(design, rig, idle)
            results += trials.faulty_samples(design, rig, has_changed)
        return found

    rig = Rig(plant := elmgen.load_plant(source), legs)
    amplified, other = (
        rig.amplified(),
        Rig(plant, min(legs, 3), CHANGES[source]) if source in CHANGES else None,
    )
    same, changed = results_on(rig, has_changed=False), results_on(amplified, has_changed=True)
    for design, results in zip(designs, same, strict=True):
        results.append(sanitized(design, joined(*(trials.all_upsets(design, r) for r in (rig, amplified)))))
        results += trials.resuming(design, rig, idle)
        if other:
            results.append(trials.relearning(design, rig, other, SECONDS_TO_RELEARN))
    return {"the plant as designed": same, "its outputs 20% larger": changed}


def table(title: str, designs: list[Design], found: Results) -> str:
    def bound(results: tuple[Result, ...]) -> str:
        least, most = max(result.least for result in results), min(result.most for result in results)
        if least > 0:
            return f"at least {least:g}"
        return "none" if math.isinf(most) else f"at most {most:g}" if most else "0"

    rows = [
        [title, "bound", *(f"`{design.learner_name}` {design.number}" for design in designs)],
        ["---", "---", *["---:"] * len(designs)],
    ]
    for results in zip(*found, strict=True):
        cells = (f"{result.value:.3g}{' MISSED' * result.missed}" for result in results)
        rows.append([results[0].what, bound(results), *cells])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plant", nargs="?", default="dc-motor", help="one that settles when its input does")
    parser.add_argument("--steps", type=float, default=1e8)
    parser.add_argument("--idle", type=float, default=1e6)
    parser.add_argument("--learner", choices=LEARNERS, action="append")
    parser.add_argument("--number", choices=get_args(Number), action="append")
    parser.add_argument("--effort", type=float, default=1.0)
    arguments = parser.parse_args()
    designs = [
        design.replace(number=number)
        for learner in arguments.learner or LEARNERS
        for design in [elmgen.design(arguments.plant, learner=learner, effort=arguments.effort)]
        for number in arguments.number or get_args(Number)
    ]
    tables = soak(designs, arguments.plant, int(arguments.steps), int(arguments.idle))
    print(*(table(title, designs, found) for title, found in tables.items()), sep="\n\n")
    return int(any(result.missed for found in tables.values() for results in found for result in results))


if __name__ == "__main__":
    sys.exit(main())
