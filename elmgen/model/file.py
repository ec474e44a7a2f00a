"""The design file: versioned JSON, laid out to be read."""

import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from elmgen.errors import InputError
from elmgen.files import write_text
from elmgen.model.checks import check
from elmgen.model.design import Design
from elmgen.model.migration import Version1, migrated
from elmgen.model.parts import SigmoidLayer

DesignLike = Design | str | Path
Stored = TypeVar("Stored", Design, Version1)

FORMAT = "elmgen design"
VERSION = 2
MAX_BYTES = 32_000_000

# A raw line break cannot occur inside a JSON string, so this never touches the user's text.
_LIST_OF_NUMBERS = re.compile(r"\[\n[-+.,eE\d\s]+\]")


def save(design: Design, path: str | Path) -> None:
    check(design)
    fields = {"format": FORMAT, "version": VERSION} | msgspec.to_builtins(design, enc_hook=np.ndarray.tolist)
    text = msgspec.json.format(msgspec.json.encode(fields)).decode()
    write_text(Path(path), _LIST_OF_NUMBERS.sub(_on_one_line, text) + "\n")


def load(path: str | Path) -> Design:
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"it is larger than any design ({MAX_BYTES // 10**6} MB)")
        design = _from_fields(msgspec.json.decode(path.read_text(encoding="utf-8-sig")))
        check(design)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. `elmgen design` writes one.") from error
    except (InputError, msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not a usable design: {error}. Mend it, or run `elmgen design` again."
        ) from error
    return design


def as_design(design: DesignLike) -> Design:
    return design if isinstance(design, Design) else load(design)


def _from_fields(fields: Any) -> Design:
    if not isinstance(fields, dict) or fields.pop("format", None) != FORMAT:
        raise InputError(f'it lacks "format": "{FORMAT}"')
    if (version := fields.pop("version", None)) not in (1, VERSION):
        raise InputError(
            f"its format version is {version!r}, and this elmgen reads 1 to {VERSION} (upgrade elmgen)"
        )
    return migrated(_converted(fields, Version1)) if version == 1 else _converted(fields, Design)


def _converted(fields: dict[str, Any], kind: type[Stored]) -> Stored:
    design = msgspec.convert(fields, kind, dec_hook=_to_array)
    if design.hidden.weights.size or not isinstance(design.hidden, SigmoidLayer):
        return design
    # JSON has one empty list for every shape.
    no_units = SigmoidLayer(np.empty((0, len(design.regressor))), design.hidden.biases)
    return msgspec.structs.replace(design, hidden=no_units)


def _to_array(_: type, value: Any) -> Any:
    return np.array(value, dtype=float)


def _on_one_line(numbers: re.Match[str]) -> str:
    return "[" + " ".join(numbers[0][1:-1].split()) + "]"
