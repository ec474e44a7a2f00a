import numpy as np
import pytest

import elmgen
from elmgen.censored.rails import piles
from elmgen.data.sources import dataset_from_arrays
from elmgen.diagnostics.excitation import cautions, excitation_order
from elmgen.report.wording import verdict
from tests.diagnostics.logs import DT, any_input, dataset, levels, response

K = np.arange(600)
SEEDS = range(1000, 1010)


def said(*inputs, **more):
    outputs = [np.cumsum(u.reshape(len(u), -1)[:, 0]) for u in inputs]
    return " ".join(cautions(dataset_from_arrays(list(inputs), outputs, dt=DT, **more)))


def sine(rng):
    return np.sin(rng.uniform(0.03, 2) * K + rng.uniform(0, 6))


def test_each_sine_adds_two_to_the_order():
    orders = [excitation_order([sum(np.sin(w * K) for w in (0.1, 0.37, 0.9)[:n])]) for n in (1, 2, 3)]
    assert orders == [2, 4, 6]


@pytest.mark.parametrize("seed", SEEDS)
def test_one_sine_or_one_step_is_cautioned_even_when_rounded_or_measured(seed):
    rng = np.random.default_rng(seed)
    noise, step = 0.005 * rng.standard_normal(len(K)), 1.0 * (rng.integers(50, 400) < K)
    assert "one frequency cannot show the dynamics" in said(np.round(128 + 50 * sine(rng)))
    assert "one frequency" in said(sine(rng) + noise)
    assert "one frequency" in said(np.r_[np.zeros(200), sine(rng)])
    assert "one step" in said(step)
    assert "one step" in said(step + noise)


@pytest.mark.parametrize("seed", SEEDS)
def test_rich_inputs_are_not(seed):
    rng = np.random.default_rng(seed)
    assert not said(any_input(rng, len(K)))
    assert not said(np.sin(rng.uniform(1e-4, 1e-3) * K**2))
    assert not said(sine(rng), np.sin(0.02 * K), np.sin(2.5 * K))


def test_steps_of_several_sizes_are_enough_together():
    assert not said(*(size * (K > 40) for size in (100.0, 180.0, 255.0)))
    assert not said(*(np.full(len(K), size) for size in (100.0, 180.0, 255.0)))


def test_a_ramp_and_inputs_that_move_together_are_named():
    rng = np.random.default_rng(0)
    u, other = levels(rng, len(K)), levels(rng, len(K))
    assert "one slow trend" in said(K / 100)
    assert "u1 and u3 move together" in said(np.column_stack([u, other, 1 - 2 * u]))
    assert not said(np.column_stack([u, other]))


def test_under_control_it_is_the_setpoint_that_is_judged():
    u = levels(np.random.default_rng(0), len(K))
    assert "one step of the setpoint" in said(u, reference=1.0 * (K > 100))


def test_the_verdict_of_a_saved_design_states_the_caution(tmp_path):
    u = np.sin(0.1 * K)
    y = response(np.random.default_rng(0), u, delay=1)
    options = {"effort": 0.05, "hidden": 0, "learner": "lyapunov", "output_lags": 1, "input_lags": 1}
    elmgen.save(elmgen.design(u=u, y=y, dt=DT, **options), tmp_path / "m.json")
    assert "one frequency cannot show the dynamics" in verdict(elmgen.load(tmp_path / "m.json"))


def test_rest_before_a_step_is_no_pile_but_a_rail_is():
    u = 1.0 * (K >= 100)
    y = u * (1 - np.exp(-(K - 100) / 20) + 0.01 * np.random.default_rng(0).standard_normal(len(K)))
    assert not list(piles(dataset(u, np.maximum(y, 0)), ()))
    assert [rail.side for rail in piles(dataset(u, y.clip(0, 0.99)), ())] == ["high"]
