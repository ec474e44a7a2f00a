"""For each input, the lag at which it best explains what a second-order equation leaves."""

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import CheckError
from elmgen.identify.options import MAX_DELAY
from elmgen.identify.samples import Spans, cut, rows_of, size_of, thinned
from elmgen.identify.split import Split
from elmgen.identify.starts import POLES, equations, prefiltered, solved
from elmgen.identify.structures import Order, Structure

ROWS = 6000
FURTHEST = 2000
CLEARLY = 3.0


def likely_delays(split: Split, longest: int) -> list[tuple[int, ...]]:
    """As each prefilter sees them."""
    spans, found = thinned(cut(split.whole, ROWS // 3), ROWS), []
    for pole in POLES:
        delays = [1] * split.n_inputs
        for i in range(split.n_inputs):
            delays[i] = 1 + int(np.argmax(_evidence(split, spans, delays, i, longest, pole)))
        found.append(tuple(delays))
    return list(dict.fromkeys(found))


def check_dead_time(split: Split, delays: tuple[int, ...], longest: int) -> None:
    """Refuses a plant that is far better explained by a delay past the longest."""
    spans = thinned(cut(split.whole, ROWS // 2), ROWS // 2)
    if (furthest := min(FURTHEST, size_of(split.whole) // 2)) <= longest:
        return
    for i, name in enumerate(split.samples.input_names[:-1]):
        evidence = _evidence(split, spans, list(delays), i, furthest, POLES[2])
        delay = 1 + int(np.argmax(evidence))
        if evidence[delay - 1] > max(CLEARLY * evidence[:longest].max(), np.log(2)):
            limit, cure = (
                (f"{MAX_DELAY} is the limit", "Sample more slowly")
                if longest == MAX_DELAY
                else (f"these data can show {longest} at most", "Record for longer")
            )
            raise CheckError(f"{name} acts after a dead time of about {delay} samples, and {limit}. {cure}.")


def _evidence(split: Split, spans: Spans, delays: list[int], i: int, longest: int, pole: float) -> Array:
    """For each lag of input i from 1, by how much it lowers the logarithm of the squared errors."""
    rows, u, n = rows_of(spans), split.samples.u, split.n_outputs + longest
    own_past = equations(split.samples, Structure(Order(2, 1), ()).terms(split), spans)
    others = [u[rows - delay, j] for j, delay in enumerate(delays) if j != i]
    lagged = u[np.maximum(rows[:, None] - np.arange(1, longest + 1), 0), i]
    columns = prefiltered(np.column_stack([*others, own_past, lagged]), pole)
    left = columns[:, -n:] - columns[:, :-n] @ solved(columns, n)
    changes, lagged = np.hsplit(left / (np.linalg.norm(left, axis=0) + 1e-150), [split.n_outputs])
    return np.asarray(-np.log(np.maximum(1 - (lagged.T @ changes) ** 2, 1e-12)).sum(axis=1))
