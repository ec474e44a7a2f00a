"""Engineering units to counts and back, in float32 as on the chip."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from elmgen.model.fixed.arithmetic import LARGEST, MISSING, ONE, clamped, rounded, wrapped
from elmgen.model.fixed.scales import Channel
from elmgen.model.scaling import ABSURD

Single = np.float32
ABSURD_COUNT = 2**29
"""Past this a sample counts as infinite, but for a position."""
FINE_COUNT = 2**22
"""Up to this, 32 bits hold a count with a byte after the point."""
LONGEST_TRAVEL = 2**28
MOST_TURNS = Single(ABSURD)


def count_of(value: Single, channel: Channel) -> int:
    """The nearest. A position's wraps around, and any other saturates."""
    with np.errstate(over="ignore"):
        halves = float((value - Single(channel.center)) * Single(2 * channel.counts_per_unit))
    if not abs(halves) <= 2 * ABSURD_COUNT:
        return MISSING
    count = (int(halves) + (halves > 0)) >> 1
    return clamped(wrapped(count) if channel.wraps else count, LARGEST)


def counts_of(values: ArrayLike, channels: list[Channel]) -> NDArray[np.int16]:
    """Values in engineering units, as `step_q` takes them."""
    pairs = zip(singles(values), channels, strict=True)
    return np.array([count_of(value, channel) for value, channel in pairs], np.int16)


def singles(values: ArrayLike) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        return np.array(values, Single).ravel()


def value_of(count: int, channel: Channel, origin: Single | None = None) -> Single:
    start = Single(channel.center) if origin is None else origin
    return start + Single(count) * Single(1 / channel.counts_per_unit)


@dataclass
class Position:
    """An output that may go on for ever. It is counted from its last reading."""

    channel: Channel
    wrap: tuple[float, float] | None
    origin: Single
    travel: int = 0
    """In counts, from the origin to the newest output of the history."""
    fraction: int = 0
    """What rounding has left of the moves so far, in 256ths of a count."""

    def value(self) -> Single:
        """As the sensor would show it."""
        value = value_of(self.travel, self.channel, self.origin)
        return value - self._whole_spans(value - Single(sum(self.wrap) / 2)) if self.wrap else value

    def advance(self, counts: int) -> None:
        self.travel += counts
        if abs(self.travel) > LONGEST_TRAVEL:
            self.origin, self.travel = self.value(), 0

    def move_to(self, y: Single) -> tuple[int, int] | None:
        """In counts from the origin, and the fraction that would be left. None for what is no reading."""
        channel = self.channel
        with np.errstate(all="ignore"):
            moved = y - self.origin
            if not abs(moved * Single(channel.counts_per_unit)) <= Single(ABSURD * ONE * channel.zoom):
                return None
        if self.wrap:
            moved -= self._whole_spans(moved - value_of(self.travel, channel, Single(0)))
        counts = float(moved * Single(channel.counts_per_unit))
        if abs(counts) > FINE_COUNT:
            return clamped(int(counts), ABSURD_COUNT), self.fraction
        fine = int(256 * counts) + self.fraction
        return rounded(fine, 8), wrapped(fine, 8)

    def rounding(self, y: Single) -> int:
        """In counts, the most by which float32 has rounded this reading and the one it is counted from."""
        return min(int(abs(y) * Single(self.channel.counts_per_unit * 2.0**-23)), LONGEST_TRAVEL)

    def _whole_spans(self, value: Single) -> Single:
        assert self.wrap
        span = Single(self.wrap[1] - self.wrap[0])
        turns = value / span
        return span * Single(int(turns + Single(np.copysign(0.5, turns))) if abs(turns) <= MOST_TURNS else 0)
