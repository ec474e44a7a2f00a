"""State-space designs: their C against the reference, and against scipy's simulation of the plant."""

import numpy as np
import pytest

import elmgen
from elmgen import Identifier, InputError, Status
from elmgen.codegen.render import render
from elmgen.codegen.tuning import Tuning
from elmgen.model.checks import check
from elmgen.model.file import load, save
from elmgen.model.parts import Term
from elmgen.native.kernel import Kernel
from tests.codegen.trouble import assert_agrees
from tests.designs import LEARNERS, make_design
from tests.learning.motor import held, levels, rms
from tests.learning.state_space import NOISE, axis, designed, read, respond, two_resonances

each_plant = pytest.mark.parametrize("plant", [two_resonances, axis])
each_form = pytest.mark.parametrize(
    ("learner", "number"), [("kalman", "float32"), ("lyapunov", "float32"), ("filtered", "fixed")]
)


def error_after(model, plant, readings, gain=1.0):
    """Of forecasts of 50 samples, each after a start in mid-motion, with learning off."""
    u = levels(3000, seed=9)
    states = respond(plant, u, gain)
    u, y, errors = held(model.design, u), read(plant, states, seed=9), []
    model.set_learning(False)
    for k in range(300, 2900, 100):
        model.reset_history()
        model.run(u[k - readings : k], y[k - readings : k])
        errors.append(model.forecast(u[k : k + 50]) - states[k : k + 50, :1])
    return rms(errors)


@each_plant
def test_kalman_finds_them_while_it_warms_up(plant):
    model = Identifier(designed(plant, "kalman"))
    assert model.design.warm_up > 20
    assert error_after(model, plant, 20) < min(NOISE[plant], error_after(model, plant, 1) / 10)


@each_plant
@each_form
def test_a_change_of_gain_is_learned_and_kept_over_a_power_cycle(plant, learner, number):
    design, u = designed(plant, learner).replace(number=number), levels(8000, seed=3)
    model, restored = Identifier(design), Identifier(design)
    usual, frozen = (error_after(restored, plant, 40, gain) for gain in (1.0, 0.8))
    flags = model.run(held(design, u), read(plant, respond(plant, u, 0.8), seed=3)).flags
    restored.restore_state(model.save_state())
    assert usual < frozen / 5
    assert error_after(restored, plant, 40, 0.8) - usual < (frozen - usual) / 5
    assert flags[-1] & Status.CHANGED
    assert model.condition().gain.value == pytest.approx([0.8], rel=0.05)


@each_form
def test_an_unstable_one_stays_bounded_without_readings(learner, number):
    design = designed(two_resonances, learner).replace(number=number)
    model, usual = Identifier(design), error_after(Identifier(design), two_resonances, 40)
    model.weights = design.weights + 0.2 * np.eye(*design.weights.shape) * [0, 1, 1, 1]
    y = np.r_[0.5, np.full(3000, np.nan)]
    assert np.isfinite(model.run(np.ones(len(y)), y).predictions).all()
    model.weights, u = design.weights, levels(400, seed=1)
    states = respond(two_resonances, u)
    model.set_learning(False)
    model.run(held(design, u)[:350], read(two_resonances, states, seed=1)[:350])
    assert rms(model.forecast(held(design, u)[350:]) - states[350:, :1]) < usual + NOISE[two_resonances]


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_c_agrees_with_the_reference(learner):
    design = make_design(
        learner, 2, 2, 3, 2, hidden_states=3, forced=True, sensor="both" if learner == "oselm" else None
    )
    assert_agrees(Identifier(design, render(design, Tuning())))


def test_a_tuned_design_is_verified_and_is_what_the_kernel_ran(tmp_path):
    save(designed(axis, "kalman"), tmp_path / "axis.json")
    design, u = load(tmp_path / "axis.json"), levels(300, seed=1)
    assert elmgen.verify(design, steps=100).ok
    y = read(axis, respond(axis, u), seed=1)
    np.testing.assert_array_equal(Kernel(design).run(u, y)[0], Identifier(design).run(u, y)[0])


def test_the_jacobians_are_the_plant_s_matrices_in_another_basis():
    a, _ = Identifier(designed(two_resonances, "kalman")).jacobians([0.0])
    np.testing.assert_allclose(np.poly(a[0]), np.poly(two_resonances()[0]), atol=1e-4)


def test_a_file_cannot_misname_them_or_reach_far_back():
    design = make_design(hidden_states=2)
    with pytest.raises(InputError, match="a name of its own"):
        check(design.replace(hidden_states=("x1", "x2", "u1")))
    with pytest.raises(InputError, match="only inputs may have a lag"):
        check(design.replace(regressor=(Term("x1", 3), *design.regressor[1:])))
