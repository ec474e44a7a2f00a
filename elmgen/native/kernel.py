"""The generated C's stages with the design as data, so that trying a candidate compiles nothing."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from elmgen.arrays import Array
from elmgen.codegen.constants import constants, sizes
from elmgen.codegen.render import context, fill, functions_of
from elmgen.codegen.variant import Variant, variant_of
from elmgen.model.design import Design
from elmgen.model.features import slots
from elmgen.model.status import Status
from elmgen.native.compiler import shared_library
from elmgen.native.identifier import Identifier
from elmgen.native.library import Library, load_library

_NEEDS_THE_DESIGN = ("jacobians", "saved")
"""Their types and layouts are compiled in."""
_KERNELS: dict[Variant, Library] = {}


class Kernel(Identifier):
    """Computes the same numbers as `Identifier(design)`."""

    def __init__(self, design: Design) -> None:
        variant = variant_of(design, widened=True)
        if variant not in _KERNELS:
            _KERNELS[variant] = _build(design, variant)
        library = _KERNELS[variant]
        self._bind = library.function("bind")
        self._constants = library.ffi.new("kernel_constants_t *")
        self._buffers = []
        for name, value in _data(design).items():
            if isinstance(value, np.ndarray):
                array = np.ascontiguousarray(value, np.intc if value.dtype.kind in "ib" else design.number)
                value = library.ffi.from_buffer(library.ffi.typeof(getattr(self._constants, name)), array)
                self._buffers.append(value)
            setattr(self._constants, name, value)
        self._attach(design, library)

    def step(self, u: ArrayLike | None, y: ArrayLike) -> tuple[Array, Status]:
        self._bind(self._constants)
        return super().step(u, y)

    def _call(self, name: str, *arguments: object) -> Any:
        self._bind(self._constants)
        return super()._call(name, *arguments)


def _data(design: Design) -> dict[str, Any]:
    places = slots(design)
    return {
        **{size.name: size.value for size in sizes(design)},
        **{constant.name: constant.value for constant in constants(design)},
        "slots": np.array([slot[:3] for slot in places]),
        "difference_gains": np.array([slot.difference_gain or 0.0 for slot in places]),
    }


def _build(design: Design, variant: Variant) -> Library:
    values = context(design.renamed("kernel"), variant) | {"terms": ()}
    values["functions"] = [name for name in functions_of(variant) if name not in _NEEDS_THE_DESIGN]
    path = shared_library({"kernel.c": fill("host/kernel.c.j2", values)}, "kernel.c")
    declarations = fill("host/constants.h.j2", values) + fill("host/calls.h.j2", values)
    return load_library(path, declarations + "void kernel_bind(const kernel_constants_t *);", "kernel")
