"""What a default design says of the motor's condition and of its own forecasts, against the truth."""

import numpy as np
import pytest

from elmgen import Identifier
from tests.learning.misses import known_miss
from tests.learning.motor import COULOMB, FULL_DRIVE, after, drive, held, levels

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


@pytest.mark.parametrize("gain", [1.0, 1.2])
def test_readings_lie_within_two_sigma_of_the_band_as_often_as_they_should(any_design, gain, request):
    log, model, inside = drive(levels(12_000, seed=2), gain=gain, seed=2), Identifier(any_design), []
    u = held(any_design, log.u)
    model.run(u[:8000], log.y[:8000])
    for start in range(8000, len(u), 40):
        rows = slice(start, start + 40)
        forecast, sigma = model.forecast_band(u[rows])
        inside.append(np.abs(forecast[:, 0] - log.y[rows]) < 2 * sigma[:, 0])
        model.run(u[rows], log.y[rows])
    known_miss(request, "lyapunov float32-1.2", "lyapunov fixed-1.2")
    assert 0.9 <= np.mean(inside) <= 0.99


def test_no_estimate_of_a_learned_change_claims_to_be_exact(any_design):
    found = after(any_design, drive(levels(3000, seed=2), gain=1.2, seed=2)).condition()
    assert all(1e-5 < estimate.sigma[0] < 0.2 for estimate in found)
