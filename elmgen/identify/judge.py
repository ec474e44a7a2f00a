"""How candidates are compared."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from elmgen.arrays import Array
from elmgen.identify.free_run import FreeRuns
from elmgen.identify.network import Network
from elmgen.identify.samples import Samples, cut, thinned
from elmgen.identify.statistics import geometric_mean, rms
from elmgen.identify.study import Study

BLOCKS = 8
JUDGED_ROWS = 25_000
FITTED_SHARE = 0.25
"""The fitted rows' part in the error, in case the held-out ones happen to be dull."""
CLEAR_GAIN = 1.25
"""What a risky term has to win by: u[k] can leak y[k] in a closed loop, and a drift need not last."""
TIE = (1.02, 1.15)
"""The least and the most by which an error may exceed the best and still count as equal to it."""


@dataclass(frozen=True)
class Candidate:
    network: Network
    route: str
    error: float
    """Free run, scaled, over a long and a short horizon; infinite if it blew up."""
    blocks: Array
    """The mean square error of each stretch of the held-out rows."""
    handicap: float = 1.0

    @property
    def merit(self) -> float:
        return self.error * self.handicap

    def ties_with(self, best: "Candidate") -> bool:
        """Within one standard error, by how much the difference varies from stretch to stretch."""
        if not np.isfinite(self.error):
            return False
        spread = (self.blocks - best.blocks).std() / np.sqrt(len(self.blocks))
        noise = np.sqrt(1 + spread / max(best.blocks.mean(), 1e-300))
        return bool(self.merit <= best.merit * np.clip(noise, *TIE))


class Judge:
    def __init__(self, study: Study) -> None:
        self.study = study
        horizons = study.horizon, min(study.horizon, max(16, study.horizon // 16))
        self._runs = [
            [FreeRuns(study.samples, thinned(cut(spans, horizon), JUDGED_ROWS)) for horizon in horizons]
            for spans in (study.held_out, study.fitted)
        ]

    def __call__(self, network: Network, route: str, handicap: float = 1.0) -> Candidate:
        (held_long, held_short), (fitted_long, fitted_short) = self._runs
        handicap *= CLEAR_GAIN ** (network.drifts + network.is_direct)
        if (errors := held_long.errors(network)) is None:
            return Candidate(network, route, np.inf, np.full(BLOCKS, np.inf), handicap)
        held_out = np.array([rms(errors), held_short.rms(network)])
        fitted = np.array([fitted_long.rms(network), fitted_short.rms(network)])
        error = geometric_mean(np.sqrt((1 - FITTED_SHARE) * held_out**2 + FITTED_SHARE * fitted**2))
        blocks = [np.mean(block**2) for block in np.array_split(errors, min(BLOCKS, len(errors)))]
        return Candidate(network, route, error, np.array(blocks), handicap)


def stays_bounded(study: Study, network: Network) -> bool:
    """Whether it survives inputs harsher than the data's: held at the extremes, or jumping between them."""
    samples, start = study.samples, int(study.fitted[0, 0])
    length = int(np.clip(20 * study.memory, 1000, 20_000)) if study.n_inputs else 2 * study.horizon
    low, high = samples.u.min(axis=0), samples.u.max(axis=0)
    rng = np.random.default_rng(0)
    levels: list[NDArray[Any]] = [np.zeros((length, len(low))), np.ones((length, len(low)))]
    for hold in (1, study.memory, 4 * study.memory):
        levels.append(np.repeat(rng.integers(2, size=(length // hold + 1, len(low))), hold, axis=0)[:length])
    past = slice(start - study.max_lag, start)
    for level in levels if study.n_inputs else levels[:1]:
        u = np.vstack([samples.u[past], low + level * (high - low)])
        y = np.vstack([samples.target[past], np.zeros((length, study.n_outputs))])
        u[:, -1] = 0.0
        trial = Samples(u, y, y, samples.input_names, samples.output_names)
        outputs = FreeRuns(trial, np.array([[study.max_lag, length]])).errors(network)
        # A ramp doubles in twice the time and a parabola quadruples; only a blow-up does more.
        if outputs is None or np.abs(outputs).max() > max(10.0, 6 * np.abs(outputs[: length // 2]).max()):
            return False
    return True
