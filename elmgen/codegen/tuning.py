"""How the C is laid out for a chip. A tuning changes its results by rounding at most."""

from dataclasses import dataclass, replace
from typing import Literal

from elmgen.model.design import Design

# Past these, the features no longer fit in registers, so unrolling gains little for its flash.
_LAYER_INSTRUCTIONS = 900
_PANEL_FEATURES = 20
_ROOMY_FEATURES = 14
"""So few leave registers for taller tiles."""

Tile = Literal[1, 2, 4]


@dataclass(frozen=True)
class Tuning:
    block: Literal[1, 4, 8, 12] = 8
    """How many values are loaded together. 1 is the plain C, whatever else is asked for."""
    unroll_layers: bool = False
    """The blocks of the hidden and output layers are straight code, and not a loop."""
    unroll_panels: bool = False
    """The same for the update of P."""
    tile: Tile = 4
    """How many rows of P are loaded together."""

    @property
    def kernels(self) -> Literal["plain", "cortex_m4"]:
        """The folder in templates/kernels that floating point uses."""
        return "plain" if self.block == 1 else "cortex_m4"


SMALLEST = Tuning(block=1)
HOST = Tuning(block=4)
"""Loops over blocks of four become vector instructions. The numbers are those of any block but 1."""


def default_tuning(design: Design) -> Tuning:
    """Good on any chip, with no measurement."""
    panels = design.n_features <= _PANEL_FEATURES
    tile: Tile = 4 if not panels else 2 if design.n_features <= _ROOMY_FEATURES else 1
    return Tuning(8, _layer_instructions(design) <= _LAYER_INSTRUCTIONS, panels, tile)


def candidates(design: Design) -> list[Tuning]:
    """What is worth measuring for speed on a chip with a floating-point unit."""
    layers = _layer_instructions(design) <= 4 * _LAYER_INSTRUCTIONS
    default = default_tuning(design)
    found = [default, replace(default, block=12), replace(default, block=4, unroll_layers=layers)]
    if default.unroll_panels and design.law.template == "least_squares":
        found.append(replace(default, tile=2 if default.tile == 1 else 1))
    return found


def _layer_instructions(design: Design) -> int:
    return design.n_hidden * (3 * len(design.regressor) + 8) + 7 * design.weights.size
