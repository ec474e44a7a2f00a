"""Each signal's limits: pinned, given by a plant file, or the data's range with a margin."""

import math
from collections.abc import Mapping
from typing import TypeVar

import msgspec
import numpy as np

from elmgen.data.columns import matching
from elmgen.data.record import Channel, Dataset
from elmgen.errors import InputError
from elmgen.identify.options import Options
from elmgen.model.checks import check_resolution, check_signals
from elmgen.model.parts import Signal

MARGIN = 0.1

Signals = tuple[Signal, ...]
Value = TypeVar("Value")


def choose_limits(dataset: Dataset, options: Options) -> tuple[Signals, Signals]:
    """The inputs and the outputs."""
    if options.static and (options.wrap or options.unmeasured):
        raise InputError("a static map has no past, so it takes neither --wrap nor --unmeasured")
    pinned, unmeasured = options.limits, _unmeasured(dataset, options)
    names = [channel.name for channel in dataset.inputs + dataset.outputs]
    for name in pinned.keys() - names:
        raise InputError(f"--limits names {name!r}, but the signals are {', '.join(names)}")

    def signals(channels: tuple[Channel, ...], side: str) -> Signals:
        found = []
        for i, channel in enumerate(channels):
            columns = [getattr(record, side)[:, i] for record in dataset.records]
            least, most = float(min(map(np.min, columns))), float(max(map(np.max, columns)))
            found.append(_signal(channel, least, most, pinned.get(channel.name, channel.limits)))
        return tuple(found)

    inputs, outputs = signals(dataset.inputs, "u"), signals(dataset.outputs, "y")
    outputs = tuple(
        msgspec.structs.replace(signal, wrap=dataset.outputs[o].wrap, measured=o not in unmeasured)
        for o, signal in enumerate(outputs)
    )
    check_signals(inputs, outputs)
    check_resolution(inputs + outputs, options.number)
    return inputs, outputs


def by_output(dataset: Dataset, given: Mapping[str, Value], option: str) -> dict[int, Value]:
    """An option's values, by the place of the output that each names."""
    names = [channel.name for channel in dataset.outputs]
    for name in given:
        if not matching(names, name):
            is_input = matching([channel.name for channel in dataset.inputs], name)
            which = ", which is an input. The" if is_input else ", but the"
            raise InputError(f"{option} names {name!r}{which} outputs are {', '.join(names)}")
    return {matching(names, name)[0]: value for name, value in given.items()}


def _unmeasured(dataset: Dataset, options: Options) -> set[int]:
    names = [options.unmeasured] if isinstance(options.unmeasured, str) else options.unmeasured
    found = set(by_output(dataset, dict.fromkeys(names), "--unmeasured"))
    if len(found) == len(dataset.outputs):
        raise InputError(
            "--unmeasured names every output, so the model would have nothing to learn from. Add one that "
            "the product does measure, with --output."
        )
    return found


def _signal(channel: Channel, least: float, most: float, given: tuple[float, float] | None) -> Signal:
    if least == most:
        raise InputError(
            f"{channel.name} stays at {least:g}, so the plant is not excited and nothing can be learned. "
            "Record with an input that moves the output over its working range."
        )
    if given is None:
        margin = MARGIN * (most - least)
        digits = 1 - math.floor(math.log10(margin))
        return Signal(channel.name, round(least - margin, digits), round(most + margin, digits), channel.unit)
    low, high = map(float, given)
    slack = (high - low) / 2
    if slack > 0 and (least < low - slack or most > high + slack):
        raise InputError(
            f"{channel.name} goes from {least:g} to {most:g}, far past its limits of {low:g} and {high:g}. "
            "Widen them."
        )
    return Signal(channel.name, low, high, channel.unit)
