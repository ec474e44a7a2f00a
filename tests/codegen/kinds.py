"""A small design of each kind that keeps its state, or makes its features, in a way of its own."""

import numpy as np
from msgspec.structs import replace

from elmgen.model.covariance import isotropic
from elmgen.model.learners import OsElm
from elmgen.model.parts import Term
from elmgen.model.replay import step_inputs
from tests.designs import make_design, make_record
from tests.fixed.shapes import SHAPES


def with_terms(design, *terms):
    assert len(terms) == len(design.regressor)
    design = design.replace(regressor=terms)
    if design.condition is None:
        return design
    carry = np.resize(design.condition.carry, (design.output_depth, design.n_states))
    return design.replace(condition=replace(design.condition, carry=carry))


def static_map():
    design = make_design("oselm", 2, 1, 4, gaussian=True, guards=False, name="map")
    layer = type(design.hidden)(design.hidden.centers[:, 1:], design.hidden.weights[:, 1:])
    return design.replace(
        static=True,
        regressor=(Term("u1", 0), Term("u2", 0)),
        hidden=layer,
        weights=50 * design.weights[1:],
        learner=OsElm(forgetting=0.999, covariance=isotropic(design.n_features - 1, 1.0)),
        condition=None,
    )


FLOATING = [
    with_terms(
        make_design("lyapunov", 1, 2, 3, number="float64", name="delayed"),
        Term("y2", 3),
        Term("y1", 1),
        Term("u1", 4, 2.0),
    ),
    make_design(
        "oselm", 2, 2, 3, 2, differenced=True, direct=True, forgetting=1.0, anneals=False, name="kahan"
    ),
    make_design("filtered", 0, 2, 0, 2, number="float64", name="unforced"),
    make_design("oselm", 1, 2, 3, gaussian=True, sensor="both", name="clipped"),
    static_map(),
    make_design("kalman", 2, 2, 3, 2, differenced=True, name="full"),
    make_design("kalman", 1, 2, 2, 2, small=True, wrap=True, number="float64", name="shaft"),
    make_design("kalman", 1, 2, 2, hidden_states=2, name="observed"),
]
# The position's own units are so sharp that one count would change their slopes.
KINDS = [*FLOATING, SHAPES[0], SHAPES[4].replace(hidden=make_design(n_hidden=3, lags=2).hidden)]


def samples(design, n=80):
    record = make_record(design, n)
    return step_inputs(design, record.u), record.y


def trained(model):
    model.prime()
    model.run(*samples(model.design))
    return model
