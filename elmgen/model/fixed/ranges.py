"""How large each signal and feature is in counts."""

import numpy as np

from elmgen.arrays import Array
from elmgen.model.design import Design
from elmgen.model.features import slots
from elmgen.model.history import Motion

LARGEST_ZOOM = 2048.0
"""Finer counts would be lost in a float32 reading."""
WIDEST_GAIN = 1.99
"""With no more, a step from one limit to the other fits 16 bits."""
MOST_SHRINKAGE = 4.0
"""More would cost the other weights too many bits."""


def zooms(design: Design) -> Array:
    """For each output. A difference of a position's counts is the regressor itself, with no rounding.

    Where hidden states carry its speed, the largest step that they can cause is about 1.
    """
    gains = Motion(design).gain
    if design.hidden_states:
        steps = np.abs(design.weights[:, : len(gains)]).sum(axis=0) + 1 / LARGEST_ZOOM
        gains = np.where(gains > 1, gains, 2 ** np.floor(-np.log2(steps)))
    return np.where(design.integrating, np.clip(gains, 1.0, LARGEST_ZOOM), 1.0)


def state_zooms(design: Design) -> Array:
    return np.append(zooms(design), np.ones(len(design.hidden_states)))


def reaches(design: Design) -> list[int]:
    """The largest size of each feature."""
    return [1] * design.n_hidden + [4 if term.difference_gain else 2 for term in design.regressor] + [1]


def shrinkages(design: Design) -> Array:
    """By how much each feature is smaller than the design's, and its weights larger.

    An input may take a larger step than any in the data, and its difference should not saturate then.
    A version 1 design keeps the scales of the states that were saved from it.
    """
    origin = design.unedited_origin
    if origin and origin.precision:
        return np.ones(design.n_features)
    gains = np.array([slot.is_input * (slot.difference_gain or 0.0) for slot in slots(design)])
    terms = np.clip(gains / WIDEST_GAIN, 1.0, MOST_SHRINKAGE)
    return np.concatenate([np.ones(design.n_hidden), terms, [1.0]])
