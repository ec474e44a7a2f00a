"""A state-space model's dynamics, from that part of the future outputs which the past predicts (PO-MOESP)."""

import numpy as np

from elmgen.arrays import Array
from elmgen.identify.samples import Rows, Spans, rows_of
from elmgen.identify.split import Split
from elmgen.identify.structures import Structure

ROWS_A_COLUMN = 3


def transition(split: Split, structure: Structure, spans: Spans, horizon: int) -> Array | None:
    """The matrix A of a state whose first values are the outputs. None if the rows are too few."""
    samples, n_outputs, delays = split.samples, split.n_outputs, np.array(structure.delays, int)
    starts, lengths = spans.T
    rows = rows_of(np.column_stack([starts + horizon, lengths - 2 * horizon])[lengths > 2 * horizon])
    if len(rows) < ROWS_A_COLUMN * horizon * (2 * split.n_inputs + n_outputs):
        return None

    def blocks(times: Rows) -> list[Array]:
        u = samples.u[times[..., None] + 1 - delays, np.arange(split.n_inputs)]
        return [values.reshape(len(rows), -1) for values in (u, samples.target[times])]

    (inputs, future), past = (
        blocks(rows[:, None] + np.arange(horizon)),
        blocks(rows[:, None] - 1 - np.arange(horizon)),
    )
    columns = np.hstack([np.ones((len(rows), 1)), inputs, *past, future])
    sums = columns.T @ columns
    lower = np.linalg.cholesky(sums + np.diag(1e-10 * np.diag(sums) + 1e-20))
    predicted = lower[-future.shape[1] :, 1 + inputs.shape[1] : -future.shape[1]]
    observability = np.linalg.svd(predicted)[0][:, : n_outputs + structure.order.hidden_states]

    matrix = np.linalg.lstsq(observability[:-n_outputs], observability[n_outputs:])[0]
    readout = observability[:n_outputs]
    coordinates = np.vstack([readout, np.linalg.norm(readout, 2) * np.linalg.svd(readout)[2][n_outputs:]])
    return np.asarray(coordinates @ matrix @ np.linalg.inv(coordinates))


def stabilised(matrix: Array) -> Array:
    """With its unstable poles mirrored in the unit circle."""
    poles, modes = np.linalg.eig(matrix)
    if np.abs(poles).max() < 1:
        return matrix
    return np.asarray(((modes * poles / np.maximum(np.abs(poles), 1) ** 2) @ np.linalg.inv(modes)).real)
