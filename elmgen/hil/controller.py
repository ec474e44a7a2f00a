"""The user's controller in Python, and its faults told in terms of the user's own file."""

import runpy
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from elmgen.arrays import Array
from elmgen.errors import InputError
from elmgen.model.status import Status


class Tick(NamedTuple):
    """What a controller knows at a sample."""

    t: float
    dt: float
    y: Array
    """NaN for an output that has no sensor."""
    predicted: Array
    """The chip's prediction of y, made without it."""
    flags: Status


Controller = Callable[[Tick], ArrayLike]
"""Returns the inputs to hold until the next sample, in the design's order. Their limits clip them."""


def load_controller(path: Path) -> Controller:
    """Runs the user's Python file, for its function `control`."""
    if path.suffix.lower() != ".py" or not path.is_file():
        raise InputError(f"against a plant, --controller takes a Python file, and {path} is not one.")
    with _blaming(f"the controller {path} failed to load"):
        control: Controller | None = runpy.run_path(str(path)).get("control")
    if not callable(control):
        raise InputError(f"{path} has to define control(tick). docs/hil.md has an example.")
    return control


def command_from(controller: Controller, tick: Tick, count: int) -> Array:
    with _blaming(f"at t = {tick.t:g} s the controller failed"):
        wanted = controller(tick)
    try:
        u = np.asarray(wanted, dtype=float).reshape(count)
    except (TypeError, ValueError, OverflowError):
        u = np.full(count, np.nan)
    if not np.isfinite(u).all():
        raise InputError(
            f"at t = {tick.t:g} s the controller returned {wanted}, not {count} finite number(s)."
        )
    return u


@contextmanager
def _blaming(what: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        summary = "".join(traceback.format_exception_only(error)).rstrip()
        raise InputError(f"{what}:\n{_last_own_line(error)}{summary}") from error


def _last_own_line(error: BaseException) -> str:
    """The user's file is the first that we call into. Deeper frames may be a library's."""
    ours = (__file__, runpy.run_path.__code__.co_filename, contextmanager.__code__.co_filename)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename not in ours]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    return "".join(traceback.format_list(own[-1:]))
