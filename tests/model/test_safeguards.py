"""What the safeguards promise, shown on the compiled float32 C."""

import numpy as np
import pytest

from elmgen.model.replay import step_inputs
from elmgen.model.status import Status
from elmgen.native.identifier import Identifier
from tests.designs import LEARNERS, make_design, make_record


@pytest.fixture(params=LEARNERS)
def trained(request):
    """A model in mid-run, and the samples that come next."""
    design = make_design(request.param, lags=2, cold=request.param != "kalman", dead_zone=0.005)
    record, model = make_record(design, 6200), Identifier(design)
    u = step_inputs(design, record.u)
    model.run(u[:6000], record.y[:6000])
    return model, u[6000:], record.y[6000:]


def learned(model):
    """The weights, and the condition where the learner keeps one apart from them."""
    condition = model.condition() if model.design.learner_name == "kalman" else ()
    return np.concatenate([model.weights.ravel(), *(estimate.value for estimate in condition)])


def place_of_the_load(model):
    """In `learned`: after the gain and the time constant, or else the constant feature's weight."""
    return model.weights.size + (2 if model.design.learner_name == "kalman" else -1)


def resting(model, u, samples):
    """The made-up plant at the end of a long hold of its input."""
    level = 0.0
    for _ in range(500):
        level = 0.9 * level + 0.08 * np.tanh(1.5 * (u[0] - 1) / 6) + 0.01 * level**2
    noise = 0.005 * np.random.default_rng(1).standard_normal((samples, 1))
    return np.tile(u, (samples, 1)), 150 + 150 * (level + noise)


@pytest.mark.parametrize("fault", [np.nan, np.inf, -np.inf, 1e30])
@pytest.mark.parametrize("side", ["u", "y"])
def test_a_bad_sample_teaches_nothing(trained, side, fault):
    model, u, y = trained
    before = learned(model)
    prediction, flags = model.step(*(([fault], y[0]) if side == "u" else (u[0], [fault])))
    assert Status.BAD_SAMPLE in flags
    assert np.isfinite(prediction).all()
    assert np.array_equal(learned(model), before)
    assert np.abs(model.run(u[1:], y[1:]).predictions - y[1:])[20:].mean() < 2.5


def test_a_missing_reading_restarts_nothing(trained):
    model, u, y = trained
    forecast = model.forecast(u[:20])
    predictions, flags = model.run(u[:20], np.full((20, 1), np.nan))
    assert (flags & Status.BAD_SAMPLE).all()
    # A forecast starts from the smoothed state, so the two may differ by a reading's noise.
    np.testing.assert_allclose(predictions, forecast, atol=2.5)
    assert not (np.r_[flags, model.run(u[20:], y[20:]).flags] & Status.WARMING_UP).any()


def test_a_spike_is_bridged(trained):
    model, u, y = trained
    before = learned(model)
    assert Status.SPIKE in model.step(u[0], y[0] + 120)[1]
    assert np.array_equal(learned(model), before)
    assert abs(model.step(u[1], y[1])[0] - y[1]) < 8


def test_noise_at_rest_does_no_harm_and_learning_resumes(trained):
    model, u, y = trained
    model.run(*resting(model, u[0], 1000))
    before, forecast = learned(model), model.forecast(u)
    assert (
        model.run(*resting(model, u[0], 100_000)).flags | Status.CHANGED == Status.IDLE | Status.CHANGED
    ).all()
    assert set(np.flatnonzero(learned(model) != before)) <= {place_of_the_load(model)}
    np.testing.assert_allclose(model.forecast(u), forecast, atol=1.5)
    assert not (model.run(u, y).flags[-100:] & Status.IDLE).any()


def test_while_idle_only_the_load_is_learned(trained):
    model, u, _ = trained
    u, y = resting(model, u[0], 6000)
    model.run(u[:1000], y[:1000])
    before, drooping = learned(model), y[1000:] - np.minimum(np.arange(5000) / 50, 12)[:, None]
    assert (model.run(u[1000:], drooping).flags & Status.IDLE).all()
    assert np.flatnonzero(learned(model) != before).tolist() == [place_of_the_load(model)]
    assert model.forecast(u[:300])[-1, 0] == pytest.approx(drooping[-1000:].mean(), abs=2)


def test_a_stuck_sensor_is_flagged_and_teaches_nothing(trained):
    model, u, y = trained
    model.run(u[:10], np.tile(y[0], (10, 1)))
    before = learned(model)
    assert model.run(u[10:], np.tile(y[0], (190, 1))).flags[-1] & Status.STUCK
    assert np.array_equal(learned(model), before)


def test_the_dead_zone_ignores_small_errors():
    design = make_design("lyapunov", dead_zone=1.0, guards=False)
    record, model = make_record(design, 300), Identifier(design)
    before = model.weights
    model.run(record.u, record.y)
    assert np.array_equal(model.weights, before)


def test_forgetting_does_not_blow_up_without_excitation_even_with_no_gate():
    design = make_design("oselm", guards=False, forgetting=0.9, cold=True, dead_zone=0)
    record, model = make_record(design, 2000), Identifier(design)
    model.run(np.full(200_000, 1.0), np.full(200_000, 150.0))
    errors = model.run(step_inputs(design, record.u), record.y).predictions - record.y
    assert np.abs(errors[100:]).mean() < 2.5
