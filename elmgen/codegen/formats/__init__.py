"""The number formats. Each has a module here, a folder of templates, and a line in `FORMATS`.

Its reference and the storage of its weights, from which its saved layout follows, are in model/storage.py.
"""

from collections.abc import Callable
from typing import NamedTuple

from elmgen.codegen.formats import fixed, floating
from elmgen.codegen.tuning import Tuning
from elmgen.model.design import Design
from elmgen.model.parts import Number


class NumberFormat(NamedTuple):
    folder: str
    """In templates. It has a model.h.j2 and a model.c.j2."""
    context: Callable[[Design, Tuning | None], dict[str, object]]
    """What those need beyond what every template is given."""


FORMATS: dict[Number, NumberFormat] = {
    "float32": NumberFormat("core", floating.context),
    "float64": NumberFormat("core", floating.context),
    "fixed": NumberFormat("fixed", fixed.context),
}


def format_of(design: Design) -> NumberFormat:
    return FORMATS[design.number]
