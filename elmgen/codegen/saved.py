"""The image in which the C saves what it has learned. docs/saved-state.md gives its bytes."""

from enum import IntEnum
from typing import NamedTuple

from elmgen.model.design import Design
from elmgen.model.storage import weight_storage

VERSION = 1
_FRAME_BYTES = 20
"""Four words before the values, and the CRC after them."""


class Verdict(IntEnum):
    OK = 0
    ABSENT = 1
    TRUNCATED = 2
    OTHER_VERSION = 3
    OTHER_DESIGN = 4
    DAMAGED = 5
    BAD_VALUE = 6
    OLDER = 7
    UNSTEADY = 8


REASONS = {
    Verdict.OK: "all is well",
    Verdict.ABSENT: "the bytes are erased, or are no saved state",
    Verdict.TRUNCATED: "the image is cut short",
    Verdict.OTHER_VERSION: "the image is of a later format",
    Verdict.OTHER_DESIGN: "the image is of another design or number format",
    Verdict.DAMAGED: "the CRC is wrong, as after a torn write",
    Verdict.BAD_VALUE: "a value is not finite, or is out of its range",
    Verdict.OLDER: "the image is sound, but a newer one has been restored",
    Verdict.UNSTEADY: "the values changed while they were being copied",
}


class Layout(NamedTuple):
    members: list[str]
    """Of the C struct, in the image's order."""
    n_values: int
    value_bytes: int
    fraction_bits: int
    """0 for floating point."""
    offset: int
    """What a value in memory holds for rounding, and a saved one does not."""

    @property
    def size(self) -> int:
        return _FRAME_BYTES + self.n_values * self.value_bytes

    @property
    def word(self) -> int:
        """Keeps an image from being misread, should a design's C ever store its values in another way."""
        return self.fraction_bits << 24 | self.n_values


def layout_of(design: Design) -> Layout:
    counts, storage = {"weights": design.weights.size} | design.law.learned(design), weight_storage(design)
    return Layout(
        list(counts), sum(counts.values()), storage.dtype.itemsize, storage.fraction_bits, storage.offset
    )


def saved_context(design: Design) -> dict[str, object]:
    return {"saved": layout_of(design), "saved_version": VERSION, "verdicts": REASONS}
