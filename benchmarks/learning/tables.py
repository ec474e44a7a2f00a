"""Figures, the bounds that they are held to, and Markdown tables of both."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple


class Verdict(NamedTuple):
    text: str
    met: bool

    def __str__(self) -> str:
        return self.text if self.met else f"{self.text} **MISSED**"


class Bound(NamedTuple):
    low: float = -inf
    high: float = inf
    style: str = ".2f"

    def check(self, value: float) -> Verdict:
        """NaN meets no bound."""
        return Verdict(format(value, self.style), bool(self.low <= value <= self.high))

    def __str__(self) -> str:
        low, high = format(self.low, self.style), format(self.high, self.style)
        if self.low == -inf:
            return f"at most {high}"
        return f"at least {low}" if self.high == inf else f"{low} to {high}"


Cell = str | int | float | Verdict
Row = Sequence[Cell]


class Table(NamedTuple):
    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Row]

    @property
    def misses(self) -> int:
        return sum(isinstance(cell, Verdict) and not cell.met for row in self.rows for cell in row)

    def __str__(self) -> str:
        lines = [_line(row) for row in (self.header, ["---"] * len(self.header), *self.rows)]
        return "\n".join([f"## {self.title}", "", self.caption, "", *lines, ""])


def _line(row: Row) -> str:
    return "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row) + " |"
