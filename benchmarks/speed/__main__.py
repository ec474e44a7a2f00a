"""Prints a Markdown table for each board and learner."""

from typing import Annotated

import typer

from benchmarks.speed import chips, commands, host
from benchmarks.speed.cases import LEARNERS, SIZES
from elmgen.targets.boards import load_board

BOARDS = ("nucleo-f446re", "microbit", "uno", "host")
KALMAN_BOARDS = {"kalman": BOARDS[:1], "kalman-small": BOARDS[:3]}
"""It has no peer in Python, and at most of these sizes its full form is beyond the small chips."""
Names = Annotated[list[str] | None, typer.Option(help="Repeatable. By default, all.")]


def main(board: Names = None, learner: Names = None, commands_only: bool = False) -> None:
    for target in map(load_board, () if commands_only else board or BOARDS):
        for name in learner or LEARNERS:
            if name.startswith("kalman") and target.name not in KALMAN_BOARDS[name]:
                continue
            designs = [size.design(name) for size in SIZES]
            columns = [host.compare(d) if target.is_host else chips.compare(d, target) for d in designs]
            unit = "samples a second" if target.is_host else "cycles"
            print_row(f"{target.name}, `{name}`, {unit}", *SIZES)
            print_row("---", *["---:"] * len(SIZES))
            for row in columns[0]:
                digits = 2 if row.startswith("x ") and not target.is_host else 0
                print_row(row, *(f"{column[row]:,.{digits}f}" for column in columns))
            print(flush=True)
    if commands_only or not (board or learner):
        print_row("command", "processor seconds")
        print_row("---", "---:")
        for command, seconds in commands.timings(SIZES[0].design("filtered")).items():
            print_row(f"`elmgen {command}`", f"{seconds:.2f}")


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    typer.run(main)
