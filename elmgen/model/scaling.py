"""Engineering units to scaled ones and back, and what a scaled value's size means."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from elmgen.arrays import Array
from elmgen.model.parts import Signal

if TYPE_CHECKING:
    from elmgen.model.design import Design

# None is a round number, so a signal that sits on a round multiple of its limit is never a tie.
LIMIT = 1.001
FAR = 2.01
"""Past this, a sample would teach the model about a region that it was not designed for."""
HIDDEN_REACH = 16.0
"""Hidden states saturate here, so that no upset takes them further than readings can soon bring them back."""
ABSURD = 1.01e6
"""Past this, a sample counts as infinite."""


class Scaling:
    def __init__(self, signals: Sequence[Signal]) -> None:
        self.center: Array = np.array([signal.center for signal in signals])
        self.half_range: Array = np.array([signal.half_range for signal in signals])
        ends = np.array([signal.wrap or (0.0, 0.0) for signal in signals]).reshape(-1, 2)
        self.span: Array = ends[:, 1] - ends[:, 0]
        """At which a reading rolls over, or 0."""
        self.mid_span: Array = ends.mean(axis=1)

    def scale(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            return (values - self.center) / self.half_range

    def unscale(self, scaled: Array) -> Array:
        return scaled * self.half_range + self.center

    def rolled_over(self, values: Array) -> Array:
        """As the sensors show these values."""
        return self.mid_span + wrapped(values - self.mid_span, self.span)


def input_zeros(design: Design) -> Array:
    """Where each input is zero, or the limit that is nearest to that."""
    return np.clip(Scaling(design.inputs).scale(np.zeros(len(design.inputs))), -1, 1)


def output_reach(design: Design) -> Array:
    """How far each output may go and still teach. One whose level is no regressor may go anywhere."""
    return np.where(np.logical_or(design.integrating, design.static), ABSURD, FAR)


def wrapped(values: Array, spans: Array) -> Array:
    """Less whole spans, so within half a span of zero. A span of 0 leaves a value as it is."""
    return np.asarray(values - spans * np.round(values / np.where(spans > 0, spans, np.inf)))
