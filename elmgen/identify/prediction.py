"""A candidate's predictions over runs of the data, and their derivatives, in compiled C."""

from functools import cache
from typing import Any

import numpy as np
from cffi import FFI
from numpy.typing import NDArray

from elmgen.arrays import Array
from elmgen.data.missing import Mask
from elmgen.files import shipped
from elmgen.identify.network import Network, Terms
from elmgen.identify.samples import Samples, Spans, rows_of
from elmgen.identify.statistics import rms
from elmgen.native.compiler import shared_library

LANES = 16
"""The C takes so many columns of a Jacobian at a time."""


@cache
def compiled() -> tuple[FFI, Any]:
    names = "predictor.c", "predictor.h"
    files = {name: (shipped("templates") / "host" / name).read_text(encoding="utf-8") for name in names}
    ffi = FFI()
    ffi.cdef(files[names[1]].removeprefix("#include <stdint.h>"))
    return ffi, ffi.dlopen(str(shared_library(files, names[0], ["-O3", "-lm"])))


def low_passed(rows: Array, pole: float) -> Array:
    ffi, library = compiled()
    filtered = np.array(rows, order="C")
    library.low_pass(ffi.from_buffer("double[]", filtered), *rows.shape, pole)
    return filtered


class Runs:
    """Stretches of the samples, each forecast from the state that a Kalman filter finds before it.

    Results have a row for each of `rows`.
    """

    def __init__(self, samples: Samples, spans: Spans, innovations: bool = False) -> None:
        """With `innovations` the filter goes on, so every forecast is of one step."""
        self.samples, self.spans, self.rows = samples, spans.astype(np.int64), rows_of(spans)
        self.innovations = innovations
        arrays = samples.u, samples.target, *samples.intervals, self.spans
        self._data = (
            *_pointers(*arrays),
            len(spans),
            samples.warm_up_for(int(spans[:, 1].max())),
            innovations,
        )
        self._shape: tuple[Terms, tuple[str, ...]] | None = None

    def errors(self, network: Network, scale: Array | None = None) -> Array:
        """All are infinite if a run blows up."""
        return self._predict(network, scale)

    def rms(self, network: Network) -> Array:
        return rms(self.errors(network))

    def states(self, network: Network) -> Array:
        states = np.full((len(self.rows), len(network.states)), np.inf)
        self._predict(network, None, states=states)
        return states

    def jacobian(self, network: Network, scale: Array, free: Mask) -> Array:
        """Of the scaled predictions, flattened, by the free parameters. The network must not blow up."""
        n_columns = int(free.sum())
        jacobian = np.empty((len(self.rows) * self.samples.n_outputs, -(-n_columns // LANES) * LANES))
        self._predict(network, scale, jacobian=jacobian, columns=(free.cumsum() * free - 1).astype(np.int32))
        return jacobian[:, :n_columns]

    def _predict(
        self,
        network: Network,
        scale: Array | None,
        states: Array | None = None,
        jacobian: Array | None = None,
        columns: NDArray[np.int32] | None = None,
    ) -> Array:
        library, samples = compiled()[1], self.samples
        if (network.terms, network.states) != self._shape:
            self._shape, self._terms = (network.terms, network.states), _terms(samples, network)
        errors = np.empty((len(self.rows), samples.n_outputs))
        signals = len(samples.input_names), samples.n_outputs, len(network.states)
        sizes = network.depth, len(network.terms), network.n_hidden, network.gaussian, network.state_noise
        model = _pointers(network.weights, network.layer, samples.stops)
        results = _pointers(
            columns, np.ones(samples.n_outputs) if scale is None else scale, errors, states, jacobian
        )
        stride = 0 if jacobian is None else jacobian.shape[1]
        outcome = library.predict(
            [(*signals, *sizes, self._terms, *model)], [self._data], [(stride, *results)]
        )
        if outcome == library.NO_MEMORY:
            raise MemoryError
        return errors if outcome == library.DONE else np.full_like(errors, np.inf)


def _terms(samples: Samples, network: Network) -> Any:
    places = {name: (True, i) for i, name in enumerate(samples.input_names)}
    places |= {name: (False, i) for i, name in enumerate(network.states)}
    slots = [(*places[term.signal], term.lag, term.difference_gain or 0) for term in network.terms]
    return compiled()[0].new("term_t[]", slots)


def _pointers(*arrays: NDArray[Any] | None) -> list[Any]:
    """They keep their arrays alive."""
    ffi = compiled()[0]
    return [
        ffi.NULL if a is None else ffi.from_buffer(_c_type(a.dtype), np.ascontiguousarray(a)) for a in arrays
    ]


@cache
def _c_type(dtype: np.dtype[Any]) -> Any:
    return compiled()[0].typeof({"float64": "double[]", "int32": "int[]", "int64": "int64_t[]"}[dtype.name])
