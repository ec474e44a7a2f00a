"""How far a design's predictions are from the readings of a run."""

import numpy as np

from elmgen.arrays import Array
from elmgen.data.wrapping import shortest
from elmgen.model.design import Design
from elmgen.model.sensors import within_rails


def rms_errors(design: Design, readings: Array, predictions: Array) -> dict[str, float]:
    """For each output that has readings which are not NaN. An angle errs the short way round."""
    errors = within_rails(design, predictions) - within_rails(design, readings)
    found = {}
    for output, error, is_read in zip(design.outputs, errors.T, ~np.isnan(readings).T, strict=True):
        if output.wrap:
            error = shortest(error, output.wrap[1] - output.wrap[0])
        if is_read.any():
            found[output.name] = float(np.sqrt(np.mean(error[is_read] ** 2)))
    return found
