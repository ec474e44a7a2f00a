"""Logs in text: delimited files, and captures from a serial monitor."""

import csv
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from elmgen.data.formats.clock import ClockReader, is_stamp
from elmgen.data.formats.grid import SAMPLE_ROWS, Grid, read_grid
from elmgen.data.formats.layout import UNITS, Row, usual_values
from elmgen.data.formats.table import ACTS_LATER, Table, uniquely_named
from elmgen.errors import InputError

Line = tuple[int, str]

MAX_LINE = 100_000
ARRIVAL_SLACK = 0.1
"""Seconds that a line may spend in USB and terminal buffers."""

_SEPARATORS = ("\t", ";", "|", ",", " ")
_COMMENT = re.compile(r'[\s"]*#+(?!N/A|DIV/0|VALUE!|REF!|NUM!)(.*)')
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# The Arduino IDE writes `12:00:00.123 -> `, PlatformIO `12:00:00.123 > `, others `[12:00:00.123] `.
_ARRIVAL = re.compile(r"\[([^\]]{8,40})\]\s*|([\d:.]{8,20}) -?>\s*")
_WORD_AND_UNIT = re.compile(r'"[^"]*"|[\[(]\S*|\S+(?:\s+[\[(][^\])]{0,40}[\])])?')
_PAIR = re.compile(
    rf"""(?<!\w) ([^\W\d][\w .()\[\]/%°-]{{0,40}}?) ["']? \s{{0,9}} [:=]     # the name
    (?: \s{{0,9}} ["']?
        ( [-+]?\.?\d[\d.:]* (?:,\d+(?![\w.]))? (?:e[-+]?\d+)?           # a number or a clock time
          (?: [ ]?(?:{UNITS}) (?![\w/(\[] | [ ]?[:=(\[]) )? )           # a unit, unless it is the next name
      | [^\W\d]\w*+ (?![:=]) )                                          # or a word, such as nan
    """,
    re.VERBOSE | re.IGNORECASE,
)


def read_text(path: Path) -> Table:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = enumerate(file, 1)
        top = list(islice(lines, SAMPLE_ROWS))
        texts = [text for _, text in _content(top)]
        if 4 * sum(text.count("\0") for text in texts) > sum(map(len, texts)):
            raise InputError("it is UTF-16 or binary. Save it as UTF-8 text, .xlsx, .mat or .npz.")
        if any(len(text) > MAX_LINE for text in texts):
            raise InputError(f"it has a line of over {MAX_LINE:,} characters. A log has one sample a line.")
        is_capture = 2 * sum(bool(_split_arrival(text)[0]) for text in texts) > len(texts)
        return (_read_capture if is_capture else _read_lines)(chain(top, lines))


def _content(lines: Iterable[Line]) -> Iterator[Line]:
    """The lines that are neither empty nor comments."""
    for number, text in lines:
        if "\x1b" in text:
            text = _COLOUR.sub("", text)
        if text.strip(' \t\n,;"') and not ("#" in text and _COMMENT.match(text)):
            yield number, text.rstrip("\n")


def _read_lines(lines: Iterator[Line]) -> Table:
    top = list(islice(lines, SAMPLE_ROWS))
    comments = [match[1].strip() for _, text in top if (match := _COMMENT.match(text))]
    sample = list(_content(top))
    texts = [text for _, text in sample]
    if separator := _separator(texts[-200:]):
        # NumPy's savetxt writes its header as a comment, and with any separator.
        plain = [text for text in comments[::-1] if ":" not in text and text.lower() != ACTS_LATER]
        headings = [_split(text, other) for text in plain for other in (separator, ",")]
        grid = Grid(_rows(sample, separator), headings, separator)
        while block := list(islice(lines, grid.block_rows)):
            _add_block(grid, block, separator)
        table = grid.table()
    else:
        names = _pair_names(texts)
        table = read_grid(_pair_rows(chain(sample, _content(lines)), names), [names])
        if len(_PAIR.findall(texts[len(texts) // 2])) < len(names):
            table.notes.append(f"Each sample is taken to start with {names[0]}, as the first one does.")
    return replace(table, comments=comments)


def _separator(texts: Sequence[str]) -> str | None:
    """The one that yields the most values, and then the fewest other cells. None for `name:value` pairs."""

    def merit(separator: str) -> tuple[int, int]:
        rows = [_split(text, separator) for text in texts]
        return usual_values(rows)[1], -sum(map(len, rows))

    merits = {separator: merit(separator) for separator in _SEPARATORS}
    # Dates and numbers may hold commas and spaces, so a split at the other separators is the surer sign.
    sure = [separator for separator in _SEPARATORS[:3] if merits[separator][0] > len(texts)]
    best = max(sure or merits, key=merits.__getitem__)
    pairs = sum(bool(value) for text in texts for _, value in _PAIR.findall(text))
    return None if pairs >= max(merits[best][0], len(texts) / 2, 1) else best


def _add_block(grid: Grid, block: Sequence[Line], separator: str) -> None:
    """NumPy reads a block of nothing but numbers several times as fast."""
    numbers, texts = zip(*block, strict=True)
    if grid.has_plain_numbers and texts[0].strip():
        with suppress(ValueError):
            values = np.loadtxt(
                texts, delimiter=None if separator == " " else separator, comments=None, ndmin=2
            )
            if values.shape == (len(block), grid.width):
                return grid.add_numbers(numbers, values.T)
    return grid.add_cells(_rows(_content(block), separator))


def _rows(lines: Iterable[Line], separator: str) -> Iterator[Row]:
    return ((number, _split(text, separator)) for number, text in lines)


def _split(text: str, separator: str) -> list[str]:
    """Line by line, so that a stray quote among boot messages cannot swallow the lines after it."""
    if separator == " ":
        is_plain = "(" not in text and "[" not in text and '"' not in text
        return text.split() if is_plain else [cell.strip('"') for cell in _WORD_AND_UNIT.findall(text)]
    if '"' not in text:
        return text.split(separator)
    return next(csv.reader([text[:MAX_LINE]], delimiter=separator, skipinitialspace=True))


def _pair_names(texts: Sequence[str]) -> list[str]:
    """The names in `name:value` lines, leaving out those of occasional messages."""
    layouts = Counter(tuple(name.strip() for name, _ in _PAIR.findall(text)) for text in texts)
    del layouts[()]
    usual = [names for names, count in layouts.items() if 4 * count > max(layouts.values())]
    # A slower sensor adds its pair to a usual line now and then.
    usual += [names for names, count in layouts.items() if count > 2 and any({*u} < {*names} for u in usual)]
    return list(dict.fromkeys(chain(*sorted(usual, key=len, reverse=True))))


def _pair_rows(lines: Iterator[Line], names: Sequence[str]) -> Iterator[Row]:
    """A sample may take one line or several. It ends where the first name, or any, comes again."""
    row: dict[str, str] = {}
    first_line = 0
    for number, text in lines:
        pairs = {name.strip(): value for name, value in _PAIR.findall(text) if name.strip() in names}
        if row and (names[0] in pairs or not row.keys().isdisjoint(pairs)):
            yield first_line, [row.get(name, "") for name in names]
            row = {}
        first_line = first_line if row else number
        row |= pairs
    if row:
        yield first_line, [row.get(name, "") for name in names]


def _split_arrival(text: str) -> tuple[str, str]:
    match = _ARRIVAL.match(text)
    return (stamp, text[match.end() :]) if match and is_stamp(stamp := match[1] or match[2]) else ("", text)


def _read_capture(lines: Iterator[Line]) -> Table:
    """The terminal's time stamps become a last column, so the others keep the numbers that one sees."""
    clock, numbers, arrivals = ClockReader(), array("q"), array("d")

    def without_stamps() -> Iterator[Line]:
        for number, stamped in lines:
            stamp, text = _split_arrival(stamped)
            numbers.append(number)
            arrivals.append(clock.value(stamp))
            yield number, text

    table = _read_lines(without_stamps())
    column = clock.finish("clock", np.array(arrivals)[np.searchsorted(numbers, table.lines)])
    return replace(table, columns=uniquely_named([*table.columns, replace(column, slack=ARRIVAL_SLACK)]))
