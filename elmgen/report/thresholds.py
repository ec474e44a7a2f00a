"""What raises CHANGED, in the terms and units of `condition`."""

from collections.abc import Iterator

import numpy as np

from elmgen.arrays import Array
from elmgen.model import condition
from elmgen.model.design import Design


def what_raises_changed(design: Design) -> str:
    """Empty for a design that never raises it."""
    if (thresholds := design.law.change_threshold) is None:
        return ""
    changes = "; ".join(_changes(design, thresholds))
    return f"when an estimate is {condition.CONFIDENCE:g} sigma past one of these: {changes}"


def _changes(design: Design, thresholds: Array) -> Iterator[str]:
    """For each condition parameter, the least change that counts when the others are as designed."""

    def at(**signs: float) -> condition.ConditionEstimate:
        values = thresholds * condition.each(design, **dict.fromkeys(condition.Parameters._fields, 0) | signs)
        return condition.in_units(design, values, np.zeros_like(values))

    gains = zip(design.inputs, at(gain=-1).gain.value, at(gain=1).gain.value, strict=True)
    for signal, low, high in gains:
        yield f"gain of {signal.name} {_either_way(low, high)}"
    lags = zip(design.outputs, at(rate=1).time_constant.value, at(rate=-1).time_constant.value, strict=True)
    for signal, low, high in lags:
        yield f"time constant of {signal.name} {_either_way(low, high)}"
    losses = zip(design.inputs, at(load=1).load.value, at(friction=1).friction.value, strict=True)
    for signal, load, friction in losses:
        unit = f" {signal.unit}".rstrip()
        yield f"load worth {load:.3g}{unit} of {signal.name}"
        yield f"friction worth {friction:.3g}{unit} of {signal.name}"


def _either_way(low: float, high: float) -> str:
    """Of factors on the design's value."""
    return f"{100 * (low - 1):+.1f}% or {100 * (high - 1):+.1f}%"
