"""Each learner in each number format, run under each compiler and level of optimisation."""

from functools import cache

import numpy as np
import pytest

from elmgen.errors import CheckError, InputError
from elmgen.model.reference import Reference
from elmgen.model.status import Status
from elmgen.native.agreement import learning_tolerance
from elmgen.native.identifier import Identifier
from tests.codegen.builds import Built, library_of
from tests.codegen.images import decoded
from tests.codegen.kinds import samples
from tests.codegen.trouble import assert_agrees, troubled_samples
from tests.designs import LEARNERS, make_design

FLAGS = ("-O0", "-O1", "-O2", "-O3", "-Os", "-O3 -ffast-math", "-Os -ffast-math")
DESIGNS = {
    f"{learner}_{number}": make_design(
        learner,
        n_hidden=2,
        number=number,
        forgetting=1.0 if learner == "oselm" else 0.999,
        anneals=learner != "oselm",
    ).renamed(f"{learner}_{number}")
    for learner in LEARNERS
    for number in ("float32", "float64", "fixed")
    if (learner, number) != ("kalman", "fixed")  # which runs `filtered`
}
DESIGNS["shaft"] = make_design("kalman", 1, 2, 2, small=True, wrap=True, soft=True, name="shaft")
DESIGNS["imprecise"] = make_design("lyapunov", n_hidden=2, gaussian=True, sensor="both", name="imprecise")


@pytest.fixture(scope="module", params=[f"{c} {flags}" for c in ("gcc", "clang") for flags in FLAGS])
def library(request, tmp_path_factory):
    return library_of(DESIGNS.values(), request.param, tmp_path_factory.mktemp("build"))


@cache
def proven(name):
    """elmgen's own build after the troubled samples, and its answers. The slow reference runs only here."""
    assert assert_agrees(Identifier(DESIGNS[name])) & Status.BAD_SAMPLE
    model = Identifier(DESIGNS[name])
    model.prime()
    return model, model.run(*troubled_samples(model.design))


def assert_same_through_every_fault(model):
    design, (expected, run) = model.design, proven(model.design.name)
    u, y = troubled_samples(design)
    model.prime()
    predictions, flags = model.run(u, y)
    np.testing.assert_array_equal(flags, run.flags, design.name)
    # Fixed point's weights are exact, but its wrappers round as floating point does.
    tolerance = learning_tolerance(design)
    margin = max(tolerance.prediction, np.finfo(design.real).eps * 4) * design.outputs[0].half_range
    np.testing.assert_allclose(predictions, run.predictions, 0, margin, False, design.name)
    np.testing.assert_allclose(model.forecast(u[65:75]), expected.forecast(u[65:75]), 0, 10 * margin, False)
    np.testing.assert_allclose(
        model.weights, expected.weights, 0, tolerance.weight * np.abs(model.weights).max()
    )
    ours, theirs = (side.forecast_band(u[65:75]).sigma for side in (model, expected))
    np.testing.assert_allclose(ours, theirs, 1e-3, 0, False, design.name)
    ours, theirs = (np.hstack(side.condition()) for side in (model, expected))
    np.testing.assert_allclose(ours, theirs, 1e-3, 1e-4, False, design.name)
    for held in (2.0, np.nan):
        for ours, theirs in zip(model.jacobians(held), expected.jacobians(held), strict=True):
            np.testing.assert_allclose(ours, theirs, 1e-3, 0, False, design.name)


def assert_saves_and_refuses(model):
    content = proven(model.design.name)[0].save_state()
    model.restore_state(content)
    assert model.save_state() == content
    image = decoded(content, model.design.number)
    for value in [2**30] if model.design.number == "fixed" else [np.nan, -np.inf]:
        image.values[-1] = value
        with pytest.raises(InputError, match="BAD_VALUE"):
            model.restore_state(bytes(image))
    if model.design.number != "fixed":
        model.weights = np.full_like(model.weights, np.nan)
        with pytest.raises(CheckError, match="BAD_VALUE"):
            model.save_state()


def assert_steps_below_the_last_bit_add_up(model):
    """With so small a P, a plain float32 sum would leave the largest weight where it is."""
    design, n = model.design, model.design.n_features
    image = decoded(model.save_state(), "float32")
    image.values[n : 2 * n] *= 1e-7
    model.restore_state(bytes(image))
    learner = design.learner
    small = type(learner.covariance)(learner.covariance.unit_upper, 1e-7 * learner.covariance.diagonal)
    reference = Reference(design.replace(learner=learner.replace(covariance=small)))
    u, y = samples(design, 150)
    model.run(u, y)
    for sample in zip(u, y, strict=True):
        reference.step(*sample)
    after = decoded(model.save_state(), "float32").values.astype(float)
    moved, expected = (
        after[:n] + after[-n:] - image.values[:n],
        (reference.law.weights - design.weights).ravel(),
    )
    largest = np.abs(design.weights).argmax()
    assert abs(expected[largest]) / len(y) < np.spacing(np.abs(image.values[largest])) / 10
    np.testing.assert_allclose(moved, expected, rtol=1e-2)


def test_every_call_gives_the_same_answers(library):
    for design in DESIGNS.values():
        assert_same_through_every_fault(Built(design, library))
        assert_saves_and_refuses(Built(design, library))
    assert_steps_below_the_last_bit_add_up(Built(DESIGNS["oselm_float32"], library))
