"""Logs as they are really taken: under control, with long rests, or of a plant with hidden dynamics."""

import numpy as np
import pytest
from scipy import signal

import elmgen
from elmgen.data.sources import dataset_from_arrays
from elmgen.identify.limits import choose_limits
from elmgen.identify.options import Options
from elmgen.identify.space import space_of
from elmgen.identify.split import make_split
from elmgen.model.evidence import TRAINED
from elmgen.report.wording import is_poor, verdict
from tests.designer.plants import QUICK, linear, log, respond, steps
from tests.learning import motor

LEAST = QUICK | {"effort": 0.05}


def space_for(u, y):
    data = dataset_from_arrays(u, y, dt=0.01)
    return space_of(make_split(data, *choose_limits(data, Options())), data, Options())


def forecast_error(design, u, y, truth, warm_up=50):
    model, u = elmgen.Identifier(design), motor.held(design, u)
    model.set_learning(False)
    model.run(u[:warm_up], y[:warm_up])
    return motor.rms(model.forecast(u[warm_up:])[:, 0] - truth[warm_up:])


def test_a_nonlinearity_between_two_filters_gets_hidden_states():
    def record(seed):
        rng = np.random.default_rng(seed)
        u = rng.standard_normal(2000)
        inner = signal.lfilter([0, 0.3], [1, -1.5, 0.8], u)
        truth = signal.lfilter([0, 0.2], [1, -0.8], np.minimum(inner, 0.2 * inner))
        return u, truth + 0.002 * rng.standard_normal(len(u)), truth

    (u, y, _), (*exam, truth) = record(0), record(1)
    design = elmgen.design(u=u, y=y, hidden=2, **QUICK | {"effort": 0.5})
    assert design.hidden_states
    assert forecast_error(design, *exam, truth) < 0.03 * truth.std()
    assert elmgen.verify(design, steps=300).ok


def test_the_paper_s_learners_get_no_hidden_states():
    data = dataset_from_arrays(**log(linear, 400), dt=0.01)
    split = make_split(data, *choose_limits(data, Options()))
    for pinned in ({"learner": "lyapunov"}, {"learner": "oselm"}, {"refine": False}, {"cold": True}):
        assert not any(
            order.hidden_states for order in space_of(split, data, Options(**pinned)).choices["order"]
        )


@pytest.mark.parametrize(("load", "bound"), [(0.0, 0.6), (0.5, 5.0)])
def test_setpoint_steps_under_pi_give_the_plant(load, bound):
    """The speed's standard deviation is 70 rpm, and this load alone moves it by 6."""
    setpoints = np.repeat(np.random.default_rng(1).uniform(-170, 170, 30), 100)
    logged = motor.drive(setpoints=setpoints, load=load * steps(3000, seed=2, hold=60))
    design = elmgen.design(u=logged.u, y=logged.y, **QUICK)
    assert design.input_lag == 1
    assert motor.free_run_error(elmgen.Identifier(design)) < bound


def pendulum(angle, speed, torque):
    for _ in range(4):
        speed += 0.0025 * (25 * np.sin(angle) - 0.3 * speed + 10 * torque)
        angle += 0.0025 * speed
    return angle, speed


def balanced(setpoints, seed):
    noise, rows, state, last = (
        5e-4 * np.random.default_rng(seed).standard_normal(len(setpoints)),
        [],
        (0, 0),
        0,
    )
    for setpoint, error in zip(setpoints, noise, strict=True):
        reading = state[0] + error
        rows.append((8 * (setpoint - reading) - 120 * (reading - last), reading))
        state, last = pendulum(*state, rows[-1][0]), reading
    return *np.array(rows).T, state


def test_an_inverted_pendulum_s_fall_is_forecast():
    setpoints = 0.3 * steps(3000, hold=60)
    u, y, _ = balanced(setpoints, seed=0)
    design = elmgen.design(u=u, y=y, reference=setpoints, **QUICK)
    assert "The plant is unstable" in " ".join(design.evidence.notes)

    u, y, state = balanced(np.full(300, 0.08), seed=1)
    model, fall = elmgen.Identifier(design), []
    model.run(motor.held(design, u), y)
    for _ in range(30):
        fall.append(state[0])
        state = pendulum(*state, 0.0)
    assert fall[-1] > 2 * fall[0]
    np.testing.assert_allclose(model.forecast(np.r_[u[-1], np.zeros(29)])[:, 0], fall, rtol=0.1)


@pytest.mark.parametrize("seed", range(6))
def test_a_position_integrates_and_a_slow_lag_does_not(seed):
    logged = motor.drive(motor.levels(1500, seed), seed=seed)
    assert space_for(logged.u, np.round(motor.travel(logged.truth, 2000))).plainest.integrating == ("y",)
    warming = signal.lfilter([0, 0.01], [1, -0.99], logged.truth) + 0.1 * (logged.y - logged.truth)
    slow = space_for(logged.u, warming)
    assert (slow.plainest.integrating, slow.split.divergence) == ((), None)


def test_a_dead_time_past_the_limit_is_named():
    late = log(lambda k, u, y: 0.7 * y[k - 1] + 0.3 * u[max(k - 320, 0)], 3000)
    with pytest.raises(
        elmgen.CheckError, match=r"dead time of about 3(19|2\d) samples, and 200 is the limit"
    ):
        elmgen.design(**late, **LEAST)


@pytest.mark.parametrize("tail", ["padding", "rest"])
def test_a_dull_end_neither_flatters_the_verdict_nor_spoils_it(tail):
    def plant(k, u, y):
        return 0.8 * y[k - 1] + 0.2 * np.tanh(2 * u[k - 1])

    u = np.r_[steps(800), np.zeros(600)]
    y = respond(plant, u) * (np.arange(len(u)) < 800 if tail == "padding" else 1)
    design, fresh = elmgen.design(u=u, y=y, hidden=0, **LEAST), log(plant, seed=7)
    ratio = forecast_error(design, **fresh, truth=fresh["y"]) / design.evidence.score(TRAINED).free_run[0]
    assert 1 / 1.5 < ratio < 1.5
    assert not is_poor(design)
    assert "hardly move" not in verdict(design)


def test_three_step_tests_make_a_good_model():
    inputs = [level * (np.arange(300) >= 20) for level in (0.4, 0.7, 1.0)]
    outputs = [
        respond(lambda k, u, y: 0.93 * y[k - 1] + 0.07 * u[k - 1], u, 0.01, i) for i, u in enumerate(inputs)
    ]
    design = elmgen.design(u=inputs, y=outputs, **LEAST)
    assert design.evidence.score(TRAINED).free_run[0] < 0.013
    assert not is_poor(design)


def test_no_network_ships_where_linear_arx_is_as_good():
    data, rng = log(linear, 200, noise=0.05), np.random.default_rng(0)
    second = signal.lfilter([0, 0.4], [1, -0.6], data["u"]) + 0.1 * rng.standard_normal(200)
    design = elmgen.design(u=data["u"], y=np.column_stack([data["y"], second]), **QUICK)
    assert (design.n_hidden, design.hidden_states) == (0, ())
