"""Networks that fit the data as well as their rivals do, and part from them just beyond it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from elmgen.arrays import Array
from elmgen.identify.free_run import FreeRuns
from elmgen.identify.judge import JUDGED_ROWS
from elmgen.identify.network import Network
from elmgen.identify.samples import cut, rows_of, thinned
from elmgen.identify.study import Study

PEERS = 7
FAR_FROM_USUAL = 2.5
STRETCH, JOLT, JOLT_ROWS = 1.3, 2.0, 8


def outliers(study: Study, networks: Sequence[Network]) -> list[bool]:
    """Whether each strays far more than is usual from their median, on inputs that the data lack."""
    runs, squares = thinned(cut(study.whole, study.horizon), JUDGED_ROWS), np.zeros(len(networks))
    for u in _other_inputs(study):
        trial = FreeRuns(replace(study.samples, u=u), runs)
        found = (trial.errors(network) for network in networks)
        paths = np.array([np.full_like(trial.targets, 1e6) if path is None else path for path in found])
        squares += np.mean((paths - np.median(paths, axis=0)) ** 2, axis=(1, 2))
    return [bool(square > FAR_FROM_USUAL**2 * np.median(squares)) for square in squares]


def _other_inputs(study: Study) -> Iterator[Array]:
    """The log's own, with a wider swing and then with short jolts."""
    u, logged = study.samples.u, study.samples.u[rows_of(study.whole)]
    yield logged.mean(axis=0) + STRETCH * (u - logged.mean(axis=0))
    jolts = np.random.default_rng(0).uniform(-JOLT, JOLT, (len(u) // JOLT_ROWS + 1, u.shape[1]))
    yield u + logged.std(axis=0) * np.repeat(jolts, JOLT_ROWS, axis=0)[: len(u)]
