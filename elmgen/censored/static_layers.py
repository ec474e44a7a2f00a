"""The hidden layer and the weights of a static map."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import InputError
from elmgen.identify.growth import forward_selection, random_units
from elmgen.identify.options import Options
from elmgen.model.features import features, sigmoid
from elmgen.model.fuzzy_em import Fit, fuzzy_em
from elmgen.model.parts import Layer, SigmoidLayer
from elmgen.model.rbf import Regression
from elmgen.model.trapezoids import cores

WEIGHT_SPREAD = 3.0
"""Of the prior. It keeps large weights from cancelling, and a map from soaring where readings are clipped."""
SEARCHED_ROWS = 2000
MOST_UNITS, MOST_REFINED = 32, 12
POOL = 384
PATIENCE = 5
"""Growth ends after this many sizes with no better model."""
FINEST_ERROR = 3e-5

solve = partial(fuzzy_em, restricted=True, weight_spread=WEIGHT_SPREAD, rounds=50)


class Map(NamedTuple):
    layer: Layer
    fits: list[Fit]
    """One for each output."""
    is_refined: bool = False

    @property
    def weights(self) -> Array:
        return np.column_stack([fit.weights for fit in self.fits])

    @property
    def badness(self) -> float:
        """Akaike's criterion, corrected for few samples. A refined layer's own constants count too."""
        n = len(self.fits) * len(self.fits[0].errors)
        k = self.weights.size + len(self.fits) + self.is_refined * 2 * self.layer.weights.size
        penalty = 2 * k * n / (n - k - 1) if k < n - 1 else 1e9 * k
        return penalty - 2 * sum(fit.log_likelihood for fit in self.fits)

    @property
    def suits_float32(self) -> bool:
        rounding = np.finfo(np.float32).eps * np.abs(self.weights).sum(axis=0)
        return all(
            error < max(fit.sigma, FINEST_ERROR) for error, fit in zip(rounding, self.fits, strict=True)
        )


def fitted(layer: Layer, x: Array, readings: Array) -> Map:
    phi = features(layer, x)
    return Map(layer, [solve(phi, output) for output in readings.swapaxes(0, 1)])


def no_units(x: Array) -> SigmoidLayer:
    return SigmoidLayer(np.empty((0, x.shape[1])), np.empty(0))


def best_map(x: Array, readings: Array, options: Options, allowed: Callable[[Map], bool]) -> Map:
    """For points x in a random order, and their trapezoids of the shape (points, outputs, 4)."""
    some = x[:SEARCHED_ROWS], readings[:SEARCHED_ROWS]
    most = min(MOST_UNITS, len(x) // 2) if options.hidden is None else options.hidden
    plane, maps = fitted(no_units(x), *some), []
    for kind, route in (("rbf", _grown_maps), ("elm", _random_maps)):
        if options.features in (None, kind):
            maps += _while_improving(chain([plane], route(*some, most, options) if most else ()), options)
    maps.sort(key=lambda entry: entry.badness)
    if not maps:
        raise InputError(
            f"these points do not bear {most} hidden units. Leave --hidden out, or ask for fewer."
        )
    if (best := next(filter(allowed, maps), None)) is None:
        raise InputError("no map suits the board. Ask for fewer hidden units, or a longer period with --dt.")
    return best if len(x) <= SEARCHED_ROWS else fitted(best.layer, x, readings)


def _while_improving(growing: Iterator[Map], options: Options) -> list[Map]:
    maps: list[Map] = []
    for found in growing:
        size = len(found.layer.weights)
        if options.hidden in (None, size) and (found.suits_float32 or options.number == "float64"):
            maps.append(found)
            maps.sort(key=lambda entry: entry.badness)
        if options.hidden is None and maps and size > len(maps[0].layer.weights) + PATIENCE:
            break
    return maps


def _grown_maps(x: Array, readings: Array, most: int, options: Options) -> Iterator[Map]:
    regression = Regression(x, readings, np.column_stack([x, np.ones(len(x))]), solve)
    enough = FINEST_ERROR**2 if options.hidden is None else -1.0
    for model in regression.grown(most, options.outlier_test, enough):
        yield Map(*model)
        size = len(model.layer.centers)
        if options.refine and (size == options.hidden or (options.hidden is None and size <= MOST_REFINED)):
            yield Map(*regression.refined(model), is_refined=True)


def _random_maps(x: Array, readings: Array, most: int, options: Options) -> Iterator[Map]:
    rng, seen = np.random.default_rng(options.seed), np.ones(x.shape[1], dtype=bool)
    pool = random_units(x, seen, max(POOL, 2 * most), (0.3, 10.0), rng)
    phi = np.hstack([sigmoid(x @ pool[:, :-1].T + pool[:, -1]), features(no_units(x), x)])
    y, gram = np.nan_to_num(cores(readings)), phi.T @ phi
    descents = phi.T @ (y / (y.std(axis=0) + 1e-30))
    order = forward_selection(gram, descents, np.arange(len(pool))[:, None], np.zeros(len(pool)), most)
    for size in range(options.hidden or 1, most + 1):
        yield fitted(SigmoidLayer(pool[order[:size], :-1], pool[order[:size], -1]), x, readings)
