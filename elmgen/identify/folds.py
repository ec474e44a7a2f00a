"""Blocks of rows for cross-validation."""

import numpy as np

from elmgen.data.missing import Mask
from elmgen.identify.samples import Rows, Samples, Spans, rows_of, spans_of
from elmgen.identify.statistics import memories, noise_level

FOLDS = 4
SHORTEST_REST, MEMORIES = 32, 4
FEWEST_ROWS = 40


def folds_of(samples: Samples, spans: Spans, experiments: Rows) -> tuple[Spans, ...]:
    """Each experiment gives each fold a block, in turn from its end. Many short ones go in whole.

    Long rests are in no fold, since they would flatter any model. `experiments` numbers each span's.
    """
    is_moving = _is_moving(samples, spans)
    rows, experiments = rows_of(spans)[is_moving], np.repeat(experiments, spans[:, 1])[is_moving]
    _, places, counts = np.unique(experiments, return_inverse=True, return_counts=True)
    blocks = FOLDS * (np.arange(len(rows)) - (np.cumsum(counts) - counts)[places]) // counts[places]
    labels = -(1 + (blocks - places if len(counts) < 2 * FOLDS else places)) % FOLDS
    return tuple(spans_of(rows[labels == fold]) for fold in range(FOLDS))


def _is_moving(samples: Samples, spans: Spans) -> Mask:
    """For each row, whether some signal has lately moved by more than its noise and 1% of its range."""
    signals = np.hstack([samples.u[:, :-1], samples.target])[rows_of(spans)]
    window = max(SHORTEST_REST, MEMORIES * max(memories(signals[:, -samples.n_outputs :])))
    sums = np.pad(np.cumsum([signals, signals**2], axis=1), ((0, 0), (window, 0), (0, 0)))
    means, squares = (sums[:, window:] - sums[:, :-window]) / window
    ranges = np.ptp(signals, axis=0)
    floor = np.clip(2 * noise_level(signals), ranges / 100, ranges / 20)
    is_moving = (squares - means**2 > floor**2).any(axis=1)
    return np.asarray(is_moving | (is_moving.sum() < FEWEST_ROWS))
