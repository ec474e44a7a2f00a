"""A shaft may turn for ever."""

import numpy as np
import pytest
from scipy.signal import lfilter

from elmgen.model.covariance import isotropic
from elmgen.model.learners.base import ResidualTest
from elmgen.model.parts import Signal, Term
from elmgen.model.status import Status
from elmgen.native.identifier import Identifier
from tests.fixed import motor
from tests.fixed.shapes import fixed

FAULTS = Status.BAD_SAMPLE | Status.OUT_OF_LIMITS | Status.WARMING_UP | Status.SPIKE | Status.STUCK
POLE, DEGREES_A_VOLT = 0.9, 3.0


def shaft(wrap=None):
    """Its model is the plant's: a speed that lags the input."""
    design, gain, half_range = fixed("filtered", 1, 1, 0, integrating=True), 40.0, 1000.0
    drive = (1 - POLE) * DEGREES_A_VOLT / half_range
    settings = {"dead_zone": None, "smoothing": 0.0, "covariance": isotropic(3, 1e-3)}
    test = ResidualTest(8, np.array([1e-4]))
    return design.replace(
        outputs=(Signal("y1", -half_range, half_range, "deg", wrap),),
        regressor=(Term("y1", 1, gain), Term("u1", 1)),
        weights=np.array([[POLE / gain], [6 * drive], [drive]]),
        learner=design.learner.replace(residual_test=test, **settings),
    )


def turning(n):
    u = motor.levels(n, 3.0, 7.0)
    return u, np.cumsum(lfilter([(1 - POLE) * DEGREES_A_VOLT], [1, -POLE], u))


def assert_all_is_well(model, run):
    assert not (run.flags[10:] & (FAULTS | Status.CHANGED)).any()
    np.testing.assert_allclose(model.weights, model.design.weights, rtol=0.02)


@pytest.mark.parametrize("start", [0.0, -2e6, 6e7])
def test_it_turns_until_its_readings_are_coarse(start):
    """From 6e7 on, a float32 reading is in steps of 4 and then 8 degrees, and a sample's move is 15."""
    (u, y), model = turning(600_000), Identifier(shaft())
    run = model.run(u, start + y)
    assert_all_is_well(model, run)
    errors = np.abs(run.predictions[:, 0] - (start + y))[100:]
    assert (errors < 0.05 + 3 * np.abs(np.spacing((start + y[100:]).astype(np.float32)))).all()


@pytest.mark.parametrize("every", [1, 5, 40])
def test_an_angle_rolls_over_also_between_slow_readings(every):
    (u, y), model = turning(100_000), Identifier(shaft((0.0, 360.0)))
    model.run(u[:200], y[:200] % 360)
    seen = np.arange(len(y)) % every == 0
    run = model.run(u[200:-50], np.where(seen, y % 360, np.nan)[200:-50])
    assert_all_is_well(model, run._replace(flags=run.flags[seen[200:-50]]))
    found = np.r_[run.predictions[:, 0], model.forecast(u[-50:])[:, 0]]
    assert ((found >= 0) & (found <= 360)).all()
    assert np.abs((found - y[200:] + 180) % 360 - 180).max() < 0.3


def test_the_model_carries_it_through_a_long_gap():
    (u, y), model = turning(100_000), Identifier(shaft())
    model.set_learning(False)
    run = model.run(u, np.where(np.arange(len(y)) < 200, y, np.nan))
    np.testing.assert_allclose(run.predictions[200:, 0], y[200:], rtol=2e-3)


@pytest.mark.parametrize("jump", [700.0, 65536 * 1000 / 8192 / 40 * 4, -1e6])
def test_a_jump_is_a_spike_once_and_then_believed(jump):
    """The second is a whole number of turns of the 16-bit count."""
    (u, y), model = turning(600), Identifier(shaft())
    y[200] += jump
    y[300:] += jump
    run = model.run(u, y)
    assert np.flatnonzero(run.flags & Status.SPIKE).tolist() == [200, 300, 301]
    assert not (run.flags[320:] & FAULTS).any()
    assert np.abs(run.predictions[400:, 0] - y[400:]).max() < 0.3


def test_a_speed_past_16_bits_teaches_nothing():
    model = Identifier(shaft())
    weights, flags = model.weights, model.run(np.full(300, 5.0), 130.0 * np.arange(300)).flags
    assert (flags[1:] & Status.WARMING_UP).all()
    assert (model.weights == weights).all()
