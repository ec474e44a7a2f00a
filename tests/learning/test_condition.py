"""What a default design says of the motor's condition and of its own forecasts, against the truth."""

import numpy as np
import pytest

import elmgen
from elmgen import Identifier
from tests.learning.motor import COULOMB, FULL_DRIVE, SMALL, after, drive, held, levels
from tests.needs import ROOT

CHANGES = {
    "none": {},
    "gain": {"gain": 1.2},
    "inertia": {"inertia": 1.5},
    "load": {"load": 1.0},
    "together": {"gain": 0.8, "inertia": 1.5, "load": -1.0},
    "friction": {"friction": 3.0},
}


@pytest.mark.parametrize("name", CHANGES)
def test_the_condition_is_the_plant_s(designed, name):
    true = {"gain": 1.0, "inertia": 1.0, "load": 0.0, "friction": 1.0} | CHANGES[name]
    found = after(designed(), drive(levels(6000, seed=1), **true)).condition()
    assert found.gain.value == pytest.approx([true["gain"]], rel=0.03)
    assert found.time_constant.value == pytest.approx([true["inertia"]], rel=0.1)
    assert found.load.value == pytest.approx([true["load"]], abs=0.01 * FULL_DRIVE)
    assert found.friction.value == pytest.approx([(true["friction"] - 1) * COULOMB], abs=0.01 * FULL_DRIVE)


def test_with_the_current_among_the_outputs_friction_and_drag_act_on_the_speed_and_a_weak_supply_on_both():
    """By the emulated rig's constants, four times the friction is 1 V more of the dry kind. The viscous kind
    takes both the gain and the time constant to 0.864."""
    folder = ROOT / "examples" / "gearmotor"
    design = elmgen.design(folder / "log.csv", effort=0.05, learner="kalman", **SMALL)

    def condition_after(name, supply):
        log, model = elmgen.simulate(design, folder / name), Identifier(design)
        model.run(held(design, log.u) / supply, log.y)
        return [estimate.value[0] for estimate in model.condition()]

    tolerances = [0.04, 0.086, 0.15, 0.25]  # the log has only nine seconds of the change
    assert (np.abs(np.subtract(condition_after("loaded.csv", 1.0), [0.864, 0.864, 0, 1])) < tolerances).all()
    assert (np.abs(np.subtract(condition_after("log.csv", 0.85), [0.85, 1, 0, 0])) < tolerances).all()


@pytest.mark.parametrize("gain", [1.0, 1.2])
def test_readings_lie_within_two_sigma_of_the_band_as_often_as_they_should(any_design, gain):
    log, model, inside = drive(levels(12_000, seed=2), gain=gain, seed=2), Identifier(any_design), []
    u = held(any_design, log.u)
    model.run(u[:8000], log.y[:8000])
    for start in range(8000, len(u), 40):
        rows = slice(start, start + 40)
        forecast, sigma = model.forecast_band(u[rows])
        inside.append(np.abs(forecast[:, 0] - log.y[rows]) < 2 * sigma[:, 0])
        model.run(u[rows], log.y[rows])
    assert 0.9 <= np.mean(inside) <= 0.99


def test_no_estimate_claims_to_be_exact_at_first_or_after_a_change(any_design):
    for model in (Identifier(any_design), after(any_design, drive(levels(3000, seed=2), gain=1.2, seed=2))):
        assert all(1e-4 < estimate.sigma[0] < 0.2 for estimate in model.condition())


def test_the_band_widens_before_a_change_has_been_learned(any_design):
    log = drive(levels(1000, seed=2), load=np.repeat([0.0, 1.0], [985, 15]), seed=2)
    before, soon = (after(any_design, log.rows(0, n)).forecast_band(np.zeros(40)).sigma for n in (985, 1000))
    assert soon[-1] > 4 * before[-1]
