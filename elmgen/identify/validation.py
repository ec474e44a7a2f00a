"""Errors of forecasts on rows that a network was not fitted to, each made from the past alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elmgen.arrays import Array
from elmgen.identify.network import Network
from elmgen.identify.prediction import Runs
from elmgen.identify.samples import Spans, cut, thinned
from elmgen.identify.split import Split

ROWS, MOST_FORECASTS = 20_000, 50
OBSERVED = 0.05
"""The share of a simulated sensor's noise that an observer leaves. Smaller errors would never show."""
SHORT_SHARE, SHORTEST = 16, 16
"""A long forecast of a slow plant is one draw of luck, so many short ones count as much."""


@dataclass(frozen=True)
class Loss:
    squares: Array
    """Mean square errors, indexed [fold, block, horizon, output]. Infinite if a forecast blew up."""

    @cached_property
    def by_output(self) -> Array:
        """The logarithm of each output's RMS error."""
        return np.asarray(np.log(self.squares.mean(axis=1) + 1e-24).mean(axis=(0, 1)) / 2)

    @property
    def value(self) -> float:
        return float(self.by_output.mean())

    def standard_errors(self, other: "Loss") -> Array:
        """Of the difference of each output's, and last of the value, from how it varies over the blocks."""
        shares = [loss.squares / (loss.squares.mean(axis=1, keepdims=True) + 1e-24) for loss in (self, other)]
        levels = [np.log(loss.squares.mean(axis=1, keepdims=True) + 1e-24) for loss in (self, other)]
        gaps = np.vstack((shares[0] + levels[0] - shares[1] - levels[1]).mean(axis=2) / 2)
        return np.asarray(np.column_stack([gaps, gaps.mean(axis=1)]).std(axis=0, ddof=1) / np.sqrt(len(gaps)))


class Validation:
    def __init__(self, split: Split, spans: Spans, n_blocks: int = 1) -> None:
        horizons = split.horizon, min(split.horizon, max(SHORTEST, split.horizon // SHORT_SHARE))
        forecasts = [
            thinned(cut(spans, horizon), min(ROWS, MOST_FORECASTS * horizon)) for horizon in horizons
        ]
        self._runs = [Runs(split.samples, runs) for runs in forecasts]
        self._n_blocks, self._floor = n_blocks, (OBSERVED * split.noise * split.is_simulated) ** 2

    def __call__(self, network: Network) -> Loss:
        squares = []
        for errors in (runs.errors(network) for runs in self._runs):
            edges = np.linspace(0, len(errors), self._n_blocks, endpoint=False).astype(int)
            squares.append(np.add.reduceat(errors**2, edges) * self._n_blocks / len(errors) + self._floor)
        return Loss(np.swapaxes(squares, 0, 1)[None])
