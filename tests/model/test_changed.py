"""What the flag for a changed plant promises, for every learner in float32 and in fixed point."""

import msgspec
import numpy as np
import pytest

import elmgen
from elmgen.codegen.render import render
from elmgen.model.covariance import isotropic
from elmgen.model.learners.base import ResidualTest
from elmgen.model.learners.regression import Readout
from elmgen.model.status import Status
from elmgen.native.agreement import Agreement
from elmgen.native.identifier import Identifier
from elmgen.native.verification import compare
from tests.designs import make_design

NOISE = 0.3
WEIGHTS = np.array([[-0.1], [0.08], [0.0]])
"""The plant below exactly: in scaled units, y[k] = 0.9 y[k-1] + 0.08 u."""
KINDS = ["kalman float32", "lyapunov float32", "filtered float32", "lyapunov fixed", "oselm fixed"]


def exact_design(learner, number="float32"):
    made = make_design(learner, n_hidden=0, number=number, dead_zone=0.0, small=True, forgetting=0.98)
    # Just above what the noise reaches, as the designer sets it: learning ends where this test passes.
    settings = {"change_threshold": np.full(4, 0.15), "residual_test": ResidualTest(8, np.array([0.0025]))}
    if learner != "kalman":
        # By hand: the input's weight over 0.08 is the gain, and the constant's the load. The input's zero
        # is at -1/6, so a gain about that moves the constant too.
        projection = np.zeros((3, 4))
        projection[1, [0, 2]], projection[2, 0] = (1 / 6 / 0.08, 1 / 0.08), -1 / 0.08
        settings["readout"] = Readout(projection, np.full(4, 0.01))
    if learner in ("oselm", "filtered"):
        settings["covariance"] = isotropic(3, 0.5)
    return made.replace(
        weights=WEIGHTS,
        learner=made.learner.replace(**settings),
        guards=msgspec.structs.replace(made.guards, spike=np.array([0.2])),
        condition=msgspec.structs.replace(made.condition, carry=np.zeros((1, 1))),
    )


@pytest.fixture(params=KINDS, scope="module")
def design(request):
    return exact_design(*request.param.split())


def with_settings(design, **settings):
    return design.replace(learner=design.learner.replace(**settings))


def samples(*stretches, rest_from=None):
    """Each stretch is a number of samples and the plant's gain."""
    rng = np.random.default_rng(0)
    gains = np.concatenate([np.full(length, gain) for length, gain in stretches])
    u = np.repeat(rng.uniform(-0.7, 0.7, len(gains) // 25 + 1), 25)[: len(gains)]
    if rest_from:
        u[rest_from:] = 0.5
    y = np.zeros(len(u))
    for k in range(1, len(u)):
        y[k] = 0.9 * y[k - 1] + 0.08 * gains[k] * u[k]
    return (1 + 6 * u)[:, None], (150 + 150 * y + NOISE * rng.standard_normal(len(y)))[:, None]


def changed(model, u, y):
    return model.run(u, y).flags & Status.CHANGED != 0


def gain_of(model):
    """From the steady states of two forecasts."""
    low, high = (model.forecast(np.full(200, 1 + 6 * u))[-1, 0] for u in (-0.5, 0.5))
    return (high - low) / 150 / 0.8


def test_it_is_raised_after_a_change_and_clears_when_that_is_undone(design):
    raised = changed(Identifier(design), *samples((3000, 1.0), (3000, 1.4), (3000, 1.0)))
    assert not raised[:3000].any()
    assert raised[3500:6000].all()
    assert not raised[7500:].any()


@pytest.mark.parametrize(("before", "since"), [(1.0, 1.4), (1.4, 1.0)])
def test_with_learning_off_it_stays_as_it_is(design, before, since):
    model, (u, y) = Identifier(design), samples((3000, before), (3000, since))
    model.run(u[:3000], y[:3000])
    model.set_learning(False)
    assert (changed(model, u[3000:], y[3000:]) == (before > 1)).all()


@pytest.mark.parametrize("power_cycle", [False, True])
def test_a_change_that_goes_away_is_unlearned(design, power_cycle):
    model, (u, y) = Identifier(design), samples((3000, 1.4), (4000, 1.0))
    model.run(u[:3000], y[:3000])
    assert gain_of(model) == pytest.approx(1.4, rel=0.05)
    if power_cycle:
        image, model = model.save_state(), Identifier(design)
        model.restore_state(image)
    raised = changed(model, u[3000:], y[3000:])
    assert (raised[10], raised[-1]) == (True, False)
    assert gain_of(model) == pytest.approx(1.0, abs=0.03)


def test_nothing_is_dropped_when_it_clears(design):
    """The plant ends within the threshold, but not as designed."""
    model = Identifier(design)
    raised = changed(model, *samples((3000, 1.4), (5000, 1.08)))
    assert (raised[2999], raised[-1]) == (True, False)
    assert gain_of(model) == pytest.approx(1.08, abs=0.03)


def test_a_change_that_lasts_over_a_power_cycle_stays_learned(design):
    before, after, (u, y) = Identifier(design), Identifier(design), samples((6000, 1.4))
    before.run(u[:3000], y[:3000])
    after.restore_state(before.save_state())
    assert changed(after, u[3000:], y[3000:]).all()


def test_a_fast_learner_does_not_hide_the_change():
    u, y = samples((3000, 1.0), (3000, 1.4))
    predictions, flags = Identifier(with_settings(exact_design("lyapunov"), gain=1e3)).run(u, y)
    errors = predictions - y
    assert errors[5000:].std() < 1.1 * errors[1000:3000].std()
    assert not (flags[:3000] & Status.CHANGED).any()
    assert (flags[3300:] & Status.CHANGED).all()


def test_faults_do_not_raise_it(design):
    u, y = samples((6000, 1.0))
    y[200:5000:400], y[300:5000:400] = np.nan, y[300:5000:400] + 60
    y[1010:1060], u[2010:2060], y[3010:3060], y[5200:5600] = 1e30, 61.0, 1650.0, y[5200]
    assert not changed(Identifier(design), u, y).any()


@pytest.mark.parametrize("gain", [1.0, 1.4])
def test_a_rest_leaves_it_as_it_is(design, gain):
    flags = Identifier(design).run(*samples((20_000, gain), rest_from=3000)).flags
    assert (flags[-10_000:] == Status.IDLE | (Status.CHANGED if gain > 1 else 0)).all()


def test_a_pause_leaves_it_as_it_is(design):
    model, (u, y) = Identifier(design), samples((1000, 1.4))
    model.run(u, y)
    model.reset_history()
    assert changed(model, u[:50], y[:50]).all()


def test_the_reference_agrees_on_the_way_up_and_down(design):
    model, agreement, (u, y) = (
        Identifier(design),
        Agreement(design),
        samples((200, 1.0), (700, 1.4), (1200, 1.0)),
    )
    run = model.run(u, y)
    agreement.check(u, y, *run)
    agreement.check_weights(model.weights)
    assert agreement.mismatch is None
    assert np.count_nonzero(np.diff(run.flags & Status.CHANGED)) == 2


def test_verify_catches_another_threshold(design):
    sources = render(with_settings(design, change_threshold=2 * design.learner.change_threshold))
    verification = compare(design, lambda: Identifier(design, sources), steps=100)
    (changed_plant,) = (check for check in verification.checks if check.name == "changed plant")
    assert "CHANGED" in changed_plant.mismatch


@pytest.mark.parametrize("learner", ["lyapunov", "oselm", "filtered"])
def test_a_weight_learner_waits_until_the_residual_test_fails(learner):
    model = Identifier(exact_design(learner))
    designed, (u, y) = model.weights, samples((3000, 1.0), (3000, 1.8))
    model.run(u[:3000], y[:3000])
    assert np.array_equal(model.weights, designed)
    model.run(u[3000:], y[3000:])
    assert model.weights[1, 0] == pytest.approx(1.8 * 0.08, rel=0.05)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"change_threshold": np.zeros(4)}, "change_threshold"),
        ({"change_threshold": np.ones(1)}, "change_threshold"),
        ({"residual_test": ResidualTest(3, np.ones(1))}, "residual_test.window"),
        ({"residual_test": ResidualTest(8192, np.ones(1))}, "residual_test.window"),
        ({"residual_test": ResidualTest(8, np.zeros(1))}, "residual_test.threshold"),
        ({"readout": None}, "needs a readout"),
        ({"readout": Readout(np.ones((2, 4)), np.ones(4))}, "readout.projection"),
    ],
)
def test_a_setting_that_the_c_cannot_take_is_named(tmp_path, settings, named):
    with pytest.raises(elmgen.InputError, match=named):
        elmgen.emit(with_settings(make_design(), **settings), tmp_path)
