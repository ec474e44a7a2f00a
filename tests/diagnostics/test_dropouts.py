import numpy as np
import pytest
from scipy import signal

from elmgen.data.sources import load_dataset
from elmgen.designer.preparation import prepared
from elmgen.diagnostics.dropouts import dropouts
from elmgen.identify.options import Options
from tests.diagnostics.logs import any_input, dataset, levels, response, under_pi
from tests.needs import need_data

ROWS = 800
SEEDS = range(1000, 1010)


def found(u, y):
    return np.flatnonzero(dropouts(dataset(u, y))).tolist()


def test_dropouts_to_zero_become_missing_readings_with_a_note():
    rng = np.random.default_rng(0)
    u = levels(rng, ROWS)
    y = 3 + response(rng, u)
    y[[200, 201, 202, 203, 204, 500]] = 0
    data = prepared(dataset(u, y), Options())
    (record,) = data.records
    assert np.flatnonzero(record.missing).tolist() == [200, 201, 202, 203, 204, 500]
    assert record.y.min() > 1
    assert data.notes[-1].startswith("y has 2 dropouts, the first at 2 s")


def test_bursts_are_found_on_random_plants_and_nothing_else_is():
    planted = hits = 0
    for rng in map(np.random.default_rng, SEEDS):
        u = any_input(rng, ROWS)
        y, rows = response(rng, u), []
        assert not found(u, y)
        spread = np.ptp(y)
        for first in range(100, ROWS, 200):
            rows += (burst := list(range(first, first + rng.integers(1, 9))))
            y[burst] += rng.choice([-1, 1]) * spread * rng.uniform(0.7, 3)
        flagged = found(u, y)
        assert set(flagged) <= set(rows)
        planted, hits = planted + len(rows), hits + len(flagged)
    assert hits >= 0.9 * planted


def test_a_gross_glitch_does_not_hide_a_smaller_burst():
    rng = np.random.default_rng(1)
    u = levels(rng, ROWS)
    y = response(rng, u)
    y[100], y[400:403] = 65535, y[400:403] + 1
    assert found(u, y) == [100, 400, 401, 402]


def test_a_dropout_is_found_though_a_controller_answered_it():
    rng = np.random.default_rng(2)
    error = np.isin(np.arange(ROWS), [300, 301, 302]) * 1.0
    assert found(*under_pi(rng, levels(rng, ROWS, holds=(50, 150)), misread=error)) == [300, 301, 302]


@pytest.mark.parametrize("seed", SEEDS)
def test_pulses_coarse_encoders_and_kicks_are_no_dropouts(seed):
    rng = np.random.default_rng(seed)
    pulses = np.zeros(ROWS)
    for first in rng.integers(20, ROWS - 40, 6):
        pulses[first : first + rng.integers(1, 6)] = rng.uniform(-1, 1)
    assert not found(pulses, response(rng, pulses))
    assert not found(pulses, np.roll(pulses**2, rng.integers(9)) + 0.003 * rng.standard_normal(ROWS))
    u = levels(rng, ROWS)
    y = response(rng, u)
    assert not found(u, np.round(2 * y / y.std()))
    kick = np.r_[np.zeros(400), rng.uniform(0.5, 0.95) ** np.arange(ROWS - 400)]
    assert not found(u, y + np.ptp(y) * kick)


@pytest.mark.parametrize(
    "bend", [lambda u: u**3, lambda u: np.maximum(u - 1.3, 0), np.exp, lambda u: u > 1.2]
)
def test_a_quick_and_bent_plant_under_noise_has_none(bend):
    rng = np.random.default_rng(1000)
    u = rng.standard_normal(ROWS)
    assert not found(u, signal.lfilter([0, 1], [1, -0.1], bend(u)) + 0.01 * rng.standard_normal(ROWS))


def test_a_step_of_one_input_that_another_takes_back_is_no_dropout():
    rng = np.random.default_rng(0)
    u = np.column_stack([levels(rng, ROWS, 0, 0.5, (30, 60)) for _ in range(2)])
    u[400:450, 0], u[403:470, 1] = 1.5, 1.5
    y = np.roll(u[:, 0] - u[:, 1] + 5 * (u[:, 0] - u[:, 1] > 0.6) * (np.abs(np.arange(ROWS) - 401) < 9), 1)
    assert not found(u, y + 0.003 * rng.standard_normal(ROWS))


@pytest.mark.parametrize(
    ("name", "rows"), [("motor", []), ("tanks", []), ("hairdryer", []), ("cdarm", []), ("winding", [128])]
)
def test_measured_records_have_none_but_a_real_glitch(name, rows):
    data = load_dataset([need_data(f"{name}-train.csv")])
    assert set(np.flatnonzero(dropouts(data).any(axis=1)).tolist()) <= set(rows)
