"""Numbers and users' words as C source."""

import re
import textwrap
from collections.abc import Iterable

import numpy as np

from elmgen.arrays import Array
from elmgen.model.constants import Constant
from elmgen.model.parts import Number, Signal

_WIDTH, _SHORT = 100, 32


def literal(value: float | int, number: Number) -> str:
    """The shortest text that reads back as exactly this value in the number format."""
    if isinstance(value, int | np.integer):
        return str(value)
    return repr(float(value)) if number == "float64" else f"{np.float32(value)!s}f"


def table(values: Array, number: Number) -> str:
    if values.ndim == 2:
        rows = ["{" + _listed(row, number) + "}" for row in values]
        if values.shape[1] > 1:
            return "{\n" + "\n".join(_wrapped(row + ",", hanging=" ") for row in rows) + "\n}"
    listed = ", ".join(rows) if values.ndim == 2 else _listed(values, number)
    return f"{{{listed}}}" if len(listed) <= _SHORT else f"{{\n{_wrapped(listed)},\n}}"


def extents(constant: Constant, prefix: str) -> str:
    return "".join(f"[{prefix.upper()}_{size.upper()}]" for size in constant.shape)


def named_in(constants: Iterable[Constant], code: str, prefix: str) -> list[Constant]:
    """Those that the code uses: a table by its name, and a macro by that in capitals."""
    words = set(re.findall(r"\w+", re.sub(r"/\*.*?\*/", "", code, flags=re.DOTALL)))
    names = ((f"{prefix}_{constant.name}", constant) for constant in constants)
    return [constant for name, constant in names if (name if constant.shape else name.upper()) in words]


def comment(text: object) -> str:
    """Text that cannot end the comment, open another, splice a line or form a trigraph."""
    printable = "".join(character if character.isprintable() else " " for character in str(text))
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", printable)


def describe(signal: Signal) -> str:
    unit = f" in {signal.unit}" if signal.unit else ""
    low, high = signal.wrap or (signal.low, signal.high)
    traits = ", where it rolls over" * bool(signal.wrap) + ", with no sensor" * (not signal.measured)
    return comment(f"{signal.name}{unit}, from {low:.12g} to {high:.12g}{traits}")


def _listed(values: Array, number: Number) -> str:
    return ", ".join(literal(value, number) for value in values)


def _wrapped(text: str, hanging: str = "") -> str:
    indent = " " * 4
    return textwrap.fill(
        text, _WIDTH, initial_indent=indent, subsequent_indent=indent + hanging, break_on_hyphens=False
    )
