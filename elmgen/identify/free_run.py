"""Free runs of a candidate from measured starts, and their derivatives, in compiled C."""

from functools import cache
from typing import Any

import numpy as np
from cffi import FFI

from elmgen.arrays import Array
from elmgen.files import shipped
from elmgen.identify.network import Network
from elmgen.identify.samples import Samples, Spans, rows_of
from elmgen.identify.statistics import redundancy, rms
from elmgen.native.compiler import shared_library


@cache
def compiled() -> tuple[FFI, Any]:
    names = "sensitivities.c", "sensitivities.h"
    files = {name: (shipped("templates") / "host" / name).read_text(encoding="utf-8") for name in names}
    ffi = FFI()
    ffi.cdef(files[names[1]].removeprefix("#include <stdint.h>"))
    return ffi, ffi.dlopen(str(shared_library(files, names[0], ["-lm"])))


def low_passed(rows: Array, pole: float) -> Array:
    ffi, library = compiled()
    filtered = np.array(rows, order="C")
    library.low_pass(ffi.from_buffer("double[]", filtered), *rows.shape, pole)
    return filtered


class FreeRuns:
    """The model sees the measured outputs only up to the start of each run."""

    def __init__(self, samples: Samples, runs: Spans) -> None:
        self.samples = samples
        self.runs = np.ascontiguousarray(samples.anchored(runs), np.int64)
        self.rows = rows_of(self.runs)
        self.targets = samples.target[self.rows]
        self._weighting = samples.weighting and samples.weighting.at(self.rows)

    def errors(self, network: Network) -> Array | None:
        """Target less simulated, a row a sample; None if a run blows up."""
        return self._run(network, None, trainable=False)

    def rms(self, network: Network) -> Array:
        errors = self.errors(network)
        return np.full(self.targets.shape[1], np.inf) if errors is None else rms(errors)

    def independent_errors(self, errors: Array) -> float:
        """How many independent errors of an output would say as much as these."""
        rows, missing = np.unique(self.rows), self.samples.missing
        if missing is None:
            return len(rows) / redundancy(errors[:20_000])
        read = (
            column[is_read][:20_000, None]
            for column, is_read in zip(errors.T, ~missing[self.rows].T, strict=True)
        )
        counts = zip((~missing[rows]).sum(axis=0), read, strict=True)
        return float(np.mean([count / redundancy(column) if count else 0.0 for count, column in counts]))

    def linearised(self, network: Network, trainable: bool) -> tuple[Array, Array]:
        """The flat errors of a network that does not blow up, and the outputs' Jacobian."""
        n_parameters = network.weights.size + trainable * network.layer.size
        jacobian = np.empty((self.targets.size, n_parameters))
        errors = self._run(network, jacobian, trainable)
        assert errors is not None
        if self._weighting:
            jacobian *= self._weighting.slopes(errors).reshape(-1, 1)
        return errors.ravel(), jacobian

    def _run(self, network: Network, jacobian: Array | None, trainable: bool) -> Array | None:
        ffi, library = compiled()
        samples, n_outputs = self.samples, self.samples.y.shape[1]
        slots = [
            (*samples.places[term.signal], term.lag, term.difference_gain or 0) for term in network.terms
        ]
        terms, parameters = ffi.new("term_t[]", slots), network.parameters
        depth = max([1, *(term.oldest_lag for term in network.terms if term.signal in samples.output_names)])
        sizes = samples.u.shape[1], n_outputs, len(network.terms), network.n_hidden, depth
        scratch = np.empty((depth + self.runs[:, 1].max(), n_outputs))
        outputs = np.empty_like(self.targets)

        def doubles(values: Array | None) -> Any:
            return ffi.NULL if values is None else ffi.from_buffer("double[]", values)

        model = ffi.new(
            "model_t *",
            (*sizes, network.gaussian, trainable, terms, doubles(parameters), doubles(samples.stops)),
        )
        data = doubles(samples.u), doubles(samples.y), ffi.from_buffer("int64_t[][2]", self.runs)
        bounded = library.free_runs(model, *data, len(self.runs), *map(doubles, (scratch, outputs, jacobian)))
        if not bounded:
            return None
        return self._weighting.errors(self.targets - outputs) if self._weighting else self.targets - outputs
