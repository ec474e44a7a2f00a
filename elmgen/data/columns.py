"""Which columns of a log are its time, its inputs and its outputs."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from elmgen.data.formats.table import Column, Table, split_unit
from elmgen.data.time_units import evident_time
from elmgen.errors import InputError

Key = str | int
"""A column's name, or its number from 1."""

NO_INPUTS = "none"
NO_TIME = "none"
"""As the time column, it says that the rows are the points of a static map."""

_INPUT_NAMES = [re.compile(r"(u|in|input)([ _]?\d+)?|input[ _].+")]
_OUTPUT_NAMES = [re.compile(r"(y|out|output)([ _]?\d+)?|output[ _].+"), re.compile(r"x[ _]?\d+")]
_COUNTER_NAME = re.compile(r"column_1|#|[ikn]|index|sample|row|no\.?|nr\.?|ts|dt|fs")
_LISTED = 30


@dataclass(frozen=True)
class Choice:
    time: Column | None
    inputs: list[Column]
    outputs: list[Column]
    aside: Sequence[Column] = ()
    optional: Collection[str] = ()
    """The columns that may be empty."""

    @property
    def signals(self) -> list[Column]:
        return self.inputs + self.outputs


def matching(names: Sequence[str], key: Key) -> list[int]:
    """Where a key fits best: as written, then in any case and without its unit, then as a number."""
    if isinstance(key, str):
        name = split_unit(key)[0]
        for wanted, fold in ((key, str), (name, str), (key, str.casefold), (name, str.casefold)):
            if found := [index for index, known in enumerate(names) if fold(known) == fold(wanted)]:
                return found
    return [index for index in range(len(names)) if str(index + 1) == str(key)]


def find(table: Table, key: Key) -> Column | None:
    found = matching([column.name for column in table.columns], key)
    if len(found) > 1:
        raise InputError(f"{key!r} fits several columns. Give its number: {listing(table)}.")
    return table.columns[found[0]] if found else None


def choose(
    table: Table,
    inputs: Sequence[Key],
    outputs: Sequence[Key],
    time: Key | None,
    aside: Sequence[Column] = (),
) -> Choice:
    """What the options say, then what the log's comments say, then what its names make evident.

    The columns set `aside` have another use.
    """
    inputs = inputs or _declared(table, "inputs")
    outputs = outputs or _declared(table, "outputs")
    has_none = [str(key).lower() for key in inputs] == [NO_INPUTS] and not find(table, NO_INPUTS)
    u = [] if has_none else [require(table, key) for key in inputs]
    y = [require(table, key) for key in outputs]
    t = evident_time(_others(table, *u, *y, *aside)) if time is None else None
    if time not in (None, NO_TIME):
        t = require(table, str(time))

    y = y or _named(_others(table, t, *u, *aside), _OUTPUT_NAMES)
    if not inputs:
        u = _named(_others(table, t, *y, *aside), _INPUT_NAMES)
    rest = unused_signals(table, Choice(t, u, y, aside))
    if not y and len(rest) == 1:
        y, rest = rest, []
    if not y or (rest and not u and not has_none):
        options = "--input and --output" if not (y or u) else "--input" if y else "--output"
        none = "" if u else f" (--input {NO_INPUTS} if the plant has no input)"
        raise InputError(f"choose its columns with {options}, by name or number{none}: {listing(table)}.")

    chosen = [column.name for column in (t, *u, *y) if column]
    for name in chosen:
        if chosen.count(name) > 1:
            raise InputError(f"{name} is chosen twice. A column is the time, an input or an output.")
    return Choice(t, u, y, aside)


def choose_again(
    table: Table, inputs: Sequence[str], outputs: Sequence[str], time: Key | None, optional: Collection[str]
) -> Choice:
    """The columns of a design or of an earlier log. A lone input or output may go by an evident name.

    An `optional` output that the log lacks gets an empty column.
    """
    taken = [find(table, name) for name in (*inputs, *outputs)]

    def group(names: Sequence[str], word: str, patterns: Sequence[re.Pattern[str]]) -> list[Column]:
        if len(names) == 1 and not find(table, names[0]):
            declared = [require(table, name) for name in _declared(table, word)]
            if len(evident := declared or _named(_others(table, *taken), patterns)) == 1:
                return evident
        return [require(table, name, "Rename the column that holds it") for name in names]

    spare = {
        name: find(table, name) or Column(name, "", np.full(len(table.lines), np.nan)) for name in optional
    }
    u = group(inputs, "inputs", _INPUT_NAMES)
    needed = iter(group([name for name in outputs if name not in spare], "outputs", _OUTPUT_NAMES))
    y = [spare.get(name) or next(needed) for name in outputs]
    if len({column.name for column in u + y}) < len(u + y):
        raise InputError(f"it needs a column for each of {', '.join([*inputs, *outputs])}: {listing(table)}.")
    if time == NO_TIME:
        return Choice(None, u, y)
    t = None if time is None else find(table, time)
    return Choice(t or evident_time(_others(table, *u, *y)), u, y, optional=[c.name for c in spare.values()])


def unused_signals(table: Table, choice: Choice) -> list[Column]:
    return list(filter(_may_be_signal, _others(table, choice.time, *choice.signals, *choice.aside)))


def listing(table: Table) -> str:
    shown = ", ".join(f"{number} {column}" for number, column in enumerate(table.columns[:_LISTED], 1))
    more = len(table.columns) - _LISTED
    return shown + (f" and {more} more" if more > 0 else "") + "".join(f". {n[:-1]}" for n in table.notes)


def require(table: Table, key: Key, fix: str = "Choose one of its columns") -> Column:
    if column := find(table, key):
        return column
    raise InputError(f"it has no column {key!r}. {fix}: {listing(table)}.")


def _declared(table: Table, word: str) -> list[str]:
    """The names in a comment such as `# inputs: a, b`."""
    for comment in table.comments:
        label, colon, names = comment.partition(":")
        if colon and label.strip().lower() == word:
            return [name.strip() for name in re.split("[,;\t]", names.replace('"', "")) if name.strip()] or [
                NO_INPUTS
            ]
    return []


def _others(table: Table, *taken: Column | None) -> list[Column]:
    names = {column.name for column in taken if column}
    return [column for column in table.columns if column.name not in names]


def _named(columns: Sequence[Column], patterns: Sequence[re.Pattern[str]]) -> list[Column]:
    for pattern in patterns:
        if found := [column for column in columns if pattern.fullmatch(column.name.casefold())]:
            return found
    return []


def _may_be_signal(column: Column) -> bool:
    values = column.values[np.isfinite(column.values)]
    is_counter = _COUNTER_NAME.fullmatch(column.name.casefold()) and not np.diff(values, 2).any()
    return len(values) > 0 and not column.is_clock and not is_counter
