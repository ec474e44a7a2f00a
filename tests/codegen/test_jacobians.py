import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elmgen.model.covariance import isotropic
from elmgen.model.history import History
from elmgen.model.learners import OsElm
from elmgen.model.parts import Term
from elmgen.model.reference import Reference
from elmgen.model.scaling import Scaling
from elmgen.model.storage import reference_of
from elmgen.native.identifier import Identifier
from tests.codegen.kinds import KINDS, samples, with_terms
from tests.designs import make_design
from tests.needs import ROOT

each_kind = pytest.mark.parametrize("design", KINDS, ids=lambda design: design.name)


def fed(model, u, y):
    model.set_learning(False)
    for sample in zip(u, y, strict=True):
        model.step(*sample)
    return model


def differences(function, point, step):
    """Indexed [age, output, column], for a point whose last row is the newest."""
    slopes = np.zeros((*point.shape, len(function(point))))
    for index in np.ndindex(point.shape):
        nudge = np.zeros_like(point)
        nudge[index] = step
        slopes[index] = (function(point + nudge) - function(point - nudge)) / (2 * step)
    return slopes[::-1].swapaxes(1, 2)


def assert_close(got, expected, tolerance):
    for ours, theirs in zip(got, expected, strict=True):
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * np.abs(theirs).max(initial=0.0))


@pytest.mark.parametrize("design", [d for d in KINDS if d.law.template != "kalman"], ids=lambda d: d.name)
def test_they_are_the_differences_of_a_forecast_and_no_older_sample_counts(design):
    """The forecast starts from the very readings if nothing smooths, screens or interprets them."""
    design = design.replace(
        number="float64", learner=design.law.replace(smoothing=0.0), guards=None, sensors=None
    )
    u, y = (values[20:28] for values in samples(design))

    def next_y(u, y):
        return fed(Reference(design), u[:-1], y).forecast(u[-1:])[0]

    y = y[:-1]
    a, b = differences(lambda y: next_y(u, y), y, 1e-6), differences(lambda u: next_y(u, y), u, 1e-5)
    assert not a[design.output_depth :].any()
    assert not b[design.input_depth :].any()
    found = fed(Reference(design), u[:-1], y).jacobians(u[-1])
    assert_close(found, (a[: design.output_depth], b[: design.input_depth]), 1e-5)


@settings(max_examples=20)
@given(st.integers(0, 1000), st.booleans(), st.booleans(), st.booleans(), st.booleans())
def test_under_a_changed_condition_they_are_the_differences_of_the_model(
    seed, integrating, differenced, direct, forced
):
    options = {"integrating": integrating, "differenced": differenced, "direct": direct, "seed": seed}
    design = make_design("kalman", 2, 2, 3, 2, number="float64", forced=forced, **options)
    rng = np.random.default_rng(seed)
    changed = design.learner.replace(initial_condition=rng.uniform(-0.4, 0.4, design.n_conditions))
    design = design.replace(learner=changed, weights=10 * design.weights)
    reference = Reference(design)
    # Near rest, where friction changes with the motion
    u, y = rng.uniform(-3, 3, (5, 2)), rng.uniform(-0.5, 0.5, (5, 2)) + np.array([8.0, -12.0])
    fed(reference, u[:-1], y[:-1])
    half_u, half_y = (np.array([s.half_range for s in side]) for side in (design.inputs, design.outputs))
    past = reference.law.estimate()
    inputs = np.vstack([Scaling(design.inputs).scale(u[-1]), past.inputs[:-1]])

    def next_y(inputs, outputs):
        return half_y * reference.law.advance(History(inputs[::-1] / half_u, outputs[::-1] / half_y))

    at_u, at_y = inputs[::-1] * half_u, past.outputs[::-1] * half_y
    a, b = differences(partial(next_y, at_u), at_y, 1e-5), differences(lambda u: next_y(u, at_y), at_u, 1e-6)
    assert_close(reference.jacobians(u[-1]), (a, b), 1e-5)


@each_kind
def test_the_c_gives_the_reference_s_and_changes_nothing(design):
    if design.law.template == "kalman":
        changed = np.random.default_rng(0).uniform(-0.3, 0.3, design.n_conditions)
        design = design.replace(learner=design.learner.replace(initial_condition=changed))
    model, reference = Identifier(design), reference_of(design)
    tolerance = {"float64": 1e-12, "float32": 1e-5, "fixed": 1e-3}[design.number]
    # Large weights, so that the hidden units' share stands out.
    model.weights = reference.law.weights = 3 * design.weights
    u, y = samples(design, 30)
    for k in range(len(y)):
        for tried in (u[k], u[k] + 3, u[k] * np.nan):
            before = model._ffi.buffer(model._state)[:]
            assert_close(model.jacobians(tried), reference.jacobians(tried), tolerance)
            assert model._ffi.buffer(model._state)[:] == before
        for side in (model, reference):
            fed(side, u[k : k + 1], y[k : k + 1])


@pytest.mark.parametrize("design", [KINDS[1], KINDS[3], KINDS[5], KINDS[-2]], ids=lambda design: design.name)
def test_the_first_of_b_is_the_slope_of_the_c_s_own_forecast_after_learning(design):
    model, u = Identifier(design), np.full((1, len(design.inputs)), 1.5)
    model.run(*samples(design, 300))
    slopes = differences(lambda u: model.forecast(u)[0], u, 0.3)
    assert_close([model.jacobians(u).b[0]], slopes, 0.02)


def test_a_linear_plant_s_coefficients_are_found_in_its_own_units():
    """y[k] = 1.5 y[k-1] - 0.7 y[k-2] + 4 u[k-3] + 2 u[k-4] + 25"""
    design = make_design("oselm", 1, 1, 0, 2, cold=True, guards=False, dead_zone=0.0, forgetting=1.0)
    design = with_terms(design, Term("y1", 1), Term("y1", 1, 4.0), Term("u1", 3), Term("u1", 3, 0.5))
    model = Identifier(
        design.replace(learner=OsElm(forgetting=1.0, covariance=isotropic(design.n_features, 1e6)))
    )
    u, y = np.random.default_rng(0).uniform(-2, 3, 300), np.full(300, 125.0)
    for k in range(4, len(y)):
        y[k] = 1.5 * y[k - 1] - 0.7 * y[k - 2] + 4 * u[k - 3] + 2 * u[k - 4] + 25
    model.run(u[2:-1], y[3:])
    a, b = model.jacobians(0.0)
    np.testing.assert_allclose(a.ravel(), [1.5, -0.7], atol=1e-4)
    np.testing.assert_allclose(b.ravel(), [0, 0, 4, 2], atol=1e-3)


def test_the_adaptive_controller_beats_the_fixed_one_once_the_plant_has_changed(tmp_path):
    script = ROOT / "examples" / "adaptive_control" / "control.py"
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True, check=True)
    fixed, adaptive = (np.array(line.split()[1:], float) for line in done.stdout.splitlines()[1:])
    assert max(fixed[0], adaptive[0]) < 0.3
    assert adaptive[2] < fixed[2] / 5
    assert (tmp_path / "adaptive_control.png").exists()
