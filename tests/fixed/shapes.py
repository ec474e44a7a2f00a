"""Fixed-point designs that reach every part of the templates between them."""

import msgspec

from elmgen.model.parts import SigmoidLayer, Term
from tests.designs import make_design


def fixed(*arguments, **options):
    return make_design(*arguments, number="fixed", **options)


def with_learner(design, **changes):
    return design.replace(learner=design.learner.replace(**changes))


def with_excitation(design, **changes):
    excitation = msgspec.structs.replace(design.guards.excitation, **changes)
    return design.replace(guards=msgspec.structs.replace(design.guards, excitation=excitation))


def with_input_difference(design, gain):
    return design.replace(regressor=(*design.regressor[:-1], Term("u1", 1, gain)))


def sharpened(design, factor):
    return design.replace(hidden=SigmoidLayer(factor * design.hidden.weights, design.hidden.biases))


SHAPES = [
    fixed("lyapunov", 1, 2, 8, name="motor"),
    with_learner(fixed("lyapunov", 0, 3, 20, name="cold", cold=True, dead_zone=0.0, smoothing=0.0), gain=1e7),
    with_learner(
        fixed(
            "lyapunov", 2, 1, 0, 3, name="slow", differenced=True, direct=True, guards=False, anneals=False
        ),
        gain=1e-3,
    ),
    fixed("oselm", 1, 2, 3, 2, name="plain", differenced=True, soft=True),
    sharpened(with_input_difference(fixed("kalman", 1, 1, 3, 2, name="axis", wrap=True), 5.0), 40),
    with_learner(fixed("lyapunov", 1, 3, 2, name="gentle", integrating=True), gain=0.05),
    sharpened(fixed("filtered", 2, 4, 13, 2, name="broad", monitor=False), 6),
    with_excitation(with_learner(fixed("oselm", 1, 1, 4, 3, name="late"), alpha=30.0), ages=(2,)),
    fixed("filtered", 1, 2, 2, name="observed", integrating=True, hidden_states=2),
]
