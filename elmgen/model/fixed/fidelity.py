"""What the rounding to 16 bits adds to a prediction, beside the model's own error."""

import numpy as np

from elmgen.arrays import Array
from elmgen.model.design import Design
from elmgen.model.evidence import TRAINED
from elmgen.model.features import features, regressor
from elmgen.model.fixed import network, ranges
from elmgen.model.fixed.arithmetic import ONE, WIDE_BITS, wrapped
from elmgen.model.fixed.scales import Scales
from elmgen.model.scaling import Scaling

NOTABLE = 0.5
"""Rounding of this share of an error makes it 12% larger."""
PROBES = 64


def rounding_notes(design: Design) -> list[str]:
    """One for each output whose accuracy suffers. A design with no evidence has no error to compare with."""
    scores = design.evidence.scores if design.evidence else ()
    if not (errors := next((score.one_step for score in scores if score.model == TRAINED), None)):
        return []
    return [
        f"Fixed point's 16 bits add an error of about {f'{rounding:.2g} {output.unit}'.rstrip()} to each "
        f"prediction of {output.name}, where the model's own is {error:.2g}. float32 would be more accurate."
        for output, error, rounding in zip(design.outputs, errors, rounding_error(design), strict=True)
        if rounding > NOTABLE * error
    ]


def rounding_error(design: Design) -> Array:
    """RMS, in each output's unit, over random histories whose differences have their usual size."""
    scales, rng = Scales(design), np.random.default_rng(0)
    columns, zooms = scales.weights.encoded(design.weights).T.tolist(), ranges.state_zooms(design)
    strides = {term.signal: 0.3 / term.difference_gain for term in design.regressor if term.difference_gain}
    gaps = []
    for _ in range(PROBES):
        inputs, outputs = (
            rng.uniform(-0.5, 0.5, len(signals))
            + rng.uniform(-1, 1, (depth, len(signals))) * [strides.get(s.name, 0.05) for s in signals]
            for signals, depth in ((design.inputs, design.input_depth), (design.states, design.output_depth))
        )
        exact = (
            outputs[0] + features(design.hidden, regressor(scales.slots, inputs, outputs)) @ design.weights
        )
        u, y = (np.rint(past * ONE).astype(int) for past in (inputs, outputs * zooms))
        phi = network.features(scales, u.tolist(), [list(map(wrapped, row)) for row in y.tolist()])[0]
        changes = (
            np.array([network.modelled_change(scales, column, phi) for column in columns]) / 2**WIDE_BITS
        )
        gaps.append((y[0] + np.rint(changes * ONE)) / ONE / zooms - exact)
    errors = np.sqrt(np.mean(np.square(gaps), axis=0))[: len(design.outputs)]
    return np.asarray(errors * Scaling(design.outputs).half_range)
