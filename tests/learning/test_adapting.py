"""What is learned and what is kept, for every learner's design of one motor."""

import numpy as np
import pytest

import elmgen
from elmgen import Identifier, Status
from tests.learning.motor import DT, after, drive, feed, free_run_error, levels, raised

PINNED = {"number": "fixed", "change_threshold": 0.3}
"""Neither touches the search, so one design serves for both."""
STRONGER = drive(levels(12_000, seed=1), gain=1.2, seed=1)
TIME = DT * np.arange(12_000)
UNDER_RIPPLE = drive(setpoints=np.full(len(TIME), 80.0), load=(TIME < 90) * np.sin(2 * np.pi * 1.3 * TIME))


def test_holding_a_setpoint_against_a_rippling_load_does_no_harm(any_design):
    model = Identifier(any_design)
    flags = feed(model, UNDER_RIPPLE).flags
    assert raised(flags[1000:], Status.IDLE).mean() > 0.99
    assert free_run_error(model) < 2 * free_run_error(Identifier(any_design))


def test_exciting_an_unchanged_plant_does_no_harm_and_raises_no_alarm(any_design):
    model = Identifier(any_design)
    assert not raised(feed(model, drive(levels(30_000, seed=2), seed=2)).flags, Status.CHANGED).any()
    assert free_run_error(model) < 1.1 * free_run_error(Identifier(any_design))


@pytest.mark.parametrize(
    "volts", [levels(6000, 3, -1.5, 1.5), np.zeros(6000), np.full(6000, 4.0)], ids=["small", "rest", "steady"]
)
def test_a_learned_change_outlasts_a_plant_that_hardly_moves(any_design, volts):
    learned = free_run_error(after(any_design, STRONGER), gain=1.2)
    frozen = free_run_error(Identifier(any_design), gain=1.2)
    model = Identifier(any_design)
    flags = feed(model, drive(np.r_[STRONGER.u, volts], gain=1.2, seed=1)).flags
    assert raised(flags[-len(volts) :], Status.CHANGED).all()
    kept = free_run_error(model, gain=1.2)
    assert max(learned, kept) < frozen / 10
    assert kept < 1.5 * learned


def test_where_the_plant_ends_with_its_input_off_teaches_no_load(any_design):
    """As a heater's model may miss the temperature of the room, which its log never came back to."""
    log = drive(np.r_[levels(1000, seed=1), np.zeros(3000)], load=np.repeat([0.0, 1.5], [1100, 2900]))
    assert after(any_design, log).condition().load.value == pytest.approx([0], abs=0.02)


def test_a_learned_change_outlasts_a_power_cycle(any_design):
    before, restored = after(any_design, STRONGER.rows(0, 9000)), Identifier(any_design)
    restored.restore_state(before.save_state())
    learned = free_run_error(before, gain=1.2)
    assert free_run_error(restored, gain=1.2) == pytest.approx(learned, rel=0.05)
    restored.set_learning(True)
    restored.reset_history()
    assert raised(feed(restored, STRONGER.rows(9000)).flags[50:], Status.CHANGED).all()
    assert free_run_error(restored, gain=1.2) < 1.5 * learned


def test_changed_clears_soon_after_a_load_has_gone(any_design):
    log = drive(setpoints=np.full(6000, 80.0), load=np.repeat([0.0, 1.5, 0.0], 2000))
    model = Identifier(any_design)
    changed = raised(feed(model, log).flags, Status.CHANGED)
    assert not changed[:2000].any()
    assert changed[2500:4000].all()
    assert not changed[4500:].any()
    assert model.forecast(np.full(100, log.u[-500:].mean()))[-1, 0] == pytest.approx(80, abs=1)


@pytest.mark.parametrize(("gain", "as_designed", "when_pinned"), [(1.02, 0, 0), (1.2, 1, 0), (1.4, 1, 1)])
def test_the_change_threshold_is_honoured(designed, gain, as_designed, when_pinned):
    log = drive(levels(4000, seed=4, low=-7, high=7), gain=gain)
    for design, expected in ((designed(), as_designed), (designed(**PINNED), when_pinned)):
        for number in ("float32", "fixed"):
            flags = feed(Identifier(design.replace(number=number)), log).flags
            assert raised(flags[-1000:], Status.CHANGED).mean() == expected


def test_the_change_threshold_never_steers_learning(any_design):
    law, runs = any_design.law, []
    log = drive(levels(6000, seed=5), gain=np.repeat([1.2, 1.0], 3000))
    for threshold in (0.05, 0.9):
        learner = law.replace(change_threshold=np.full(any_design.n_conditions, threshold))
        model = Identifier(any_design.replace(learner=learner))
        runs.append((*feed(model, log), model.weights))
    (predictions, flags, weights), (other_predictions, other_flags, other_weights) = runs
    assert set(flags ^ other_flags) == {0, Status.CHANGED}
    np.testing.assert_array_equal(predictions, other_predictions)
    np.testing.assert_array_equal(weights, other_weights)


def test_a_default_design_can_be_asked_for_in_fixed_point(designed):
    design = designed(**PINNED)
    assert (design.number, design.learner_name) == ("fixed", "kalman")
    assert elmgen.verify(design, steps=200).ok
    assert free_run_error(Identifier(design)) < 1.5 * free_run_error(Identifier(designed()))
    assert (
        free_run_error(after(design, STRONGER), gain=1.2) < free_run_error(Identifier(design), gain=1.2) / 10
    )
