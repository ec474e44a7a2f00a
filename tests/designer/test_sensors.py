"""Outputs that are read seldom, roll over, or will have no sensor."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

import elmgen
from elmgen.censored.rails import piles
from elmgen.data.scoring import rms_errors
from elmgen.data.sources import dataset_from_arrays, load_dataset
from elmgen.designer.preparation import prepared
from elmgen.errors import InputError
from elmgen.identify.finish import with_estimates
from elmgen.identify.hyperparameters import Hyperparameters
from elmgen.identify.limits import choose_limits
from elmgen.identify.linear import linear_network
from elmgen.identify.network import Network
from elmgen.identify.options import Options
from elmgen.identify.prediction import Runs
from elmgen.identify.space import space_of
from elmgen.identify.split import LEAD_IN, make_split
from elmgen.identify.structures import Order
from elmgen.model.parts import Term
from tests.designer.plants import linear, respond, steps

K = np.arange(2001)
U = steps(len(K), hold=7)
Y = respond(linear, U, noise=0.0)
TRAVEL = np.cumsum(Y + 0.3) - 0.3
SOME = np.random.default_rng(5).random(len(K)) < 0.3
SOME[[0, -1]] = True
NOISE = np.random.default_rng(6).standard_normal(len(K))


def read(y, rows):
    return np.where(rows, y, np.nan)


def arrays(y, u=U):
    return dataset_from_arrays(u, y, dt=0.01)


def split_of(dataset, **options):
    return make_split(dataset, *choose_limits(dataset, Options(**options)))


@pytest.fixture(scope="module")
def sparse_design():
    return elmgen.design(u=U, y=read(Y + 0.002 * NOISE, K % 5 == 0), dt=0.01, effort=0.1, hidden=0)


def test_a_model_from_every_fifth_reading_is_right_between_them(sparse_design):
    u = steps(500, seed=9, hold=3)
    run = elmgen.simulate(sparse_design, u=u, y=respond(linear, u, noise=0.0), free_run=20)
    # Straight lines between these readings are off by 0.09.
    assert run.error["y"] < 0.005


def test_simulate_scores_only_readings(sparse_design):
    y = read(Y, (K % 50 < 45) & (K >= 10))
    run = elmgen.simulate(sparse_design, u=U, y=y)
    np.testing.assert_array_equal(run.y[:, 0], y)
    misses = (run.predicted[:, 0] - y)[10 + sparse_design.depth :]
    assert run.error["y"] == pytest.approx(np.sqrt(np.nanmean(misses**2)))
    steps_between = np.diff(y[~np.isnan(y)])[sparse_design.depth - 1 :]
    assert run.repeat_error["y"] == pytest.approx(np.sqrt(np.mean(steps_between**2)))


def test_an_angle_errs_the_short_way_round(sparse_design):
    design = sparse_design.replace(
        outputs=(msgspec.structs.replace(sparse_design.outputs[0], wrap=(0, 360)),)
    )
    readings, predictions = np.array([[359, 1, np.nan]]).T, np.array([[2, 358, 100]]).T
    assert rms_errors(design, readings, predictions) == {"y": 3}
    assert rms_errors(design, readings * np.nan, predictions) == {}


def test_a_forecast_errs_only_at_readings():
    split = split_of(arrays(read(Y, K % 5 == 0)), limits={"y": (-1, 1)})
    first = split.samples.firsts[0] - LEAD_IN
    standing_still = Network.linear((Term("u", 1),), ("y",), np.zeros((2, 1)))
    errors = Runs(split.samples, np.array([[first + 103, 28]])).errors(
        replace(standing_still, state_noise=1e12)
    )
    np.testing.assert_allclose(errors[:, 0], np.nan_to_num(read(Y, K % 5 == 0)[103:131] - Y[100]), atol=1e-9)


@pytest.mark.parametrize("rows", [K % 5 == 0, SOME])
def test_missing_readings_are_estimated_by_the_model(rows):
    split = split_of(arrays(read(Y, rows)), limits={"y": (-1, 1)})
    network = linear_network(split, Hyperparameters(Order(2, 1), (1,), 256), split.whole, 2000)
    samples = with_estimates(split, network).samples
    np.testing.assert_array_equal(samples.readings[-len(K) :, 0], read(Y, rows))
    np.testing.assert_allclose(samples.y[100 - len(K) :, 0], Y[100:], atol=0.005)


@pytest.mark.parametrize("rows", [K >= 0, K % 5 == 0, SOME])
def test_noise_is_measured_on_readings(rows):
    split = split_of(arrays(read(np.sin(K / 60) + 0.01 * NOISE, rows)), limits={"y": (-2, 2)})
    assert split.noise == pytest.approx([0.005], rel=0.15)


def test_the_noise_of_a_simulated_plant_is_known():
    data = load_dataset(["dc-motor"], samples=2000, noise=0.01)
    (record,), outputs = data.records, choose_limits(data, Options())[1]
    expected = (record.y - record.truth).std(axis=0) / [output.half_range for output in outputs]
    assert split_of(data).noise == pytest.approx(expected, rel=0.01)


def test_a_glitch_among_sparse_readings_is_bridged():
    y = read(np.sin(K / 60), K % 5 == 0)
    y[500] = 50
    (record,) = prepared(arrays(y), Options()).records
    np.testing.assert_allclose(record.y[:, 0], np.sin(K / 60), atol=0.01)


def test_interpolation_makes_no_pile():
    y = read(np.sin(K / 60), K % 25 == 0)
    y[[500, 525, 550]] = 1.2
    assert not list(piles(arrays(y), ()))


@pytest.mark.parametrize(
    ("span", "low", "start", "wrap"),
    [
        (360, 0, 350, (0, 360)),
        (360, 1, 1, (0, 360)),
        (360, -180, 0, (-180, 180)),
        (360, -90, 0, (-90, 270)),
        (65536, -32768, 32000, (-32768, 32768)),
        (2**32, 0, 2**32 - 5000, (0, 2**32)),
    ],
)
def test_an_output_that_rolls_over_is_unwrapped(span, low, start, wrap):
    travel, options = np.round(40 * TRAVEL), Options(wrap={"y": span})
    data = prepared(arrays((start + travel - low) % span + low), options)
    np.testing.assert_array_equal(data.records[0].y[:, 0], travel)
    (output,) = choose_limits(data, options)[1]
    assert output.wrap == wrap
    assert output.half_range == pytest.approx(0.6 * np.ptp(travel), rel=0.05)
    assert any("float32" in note for note in data.notes) == (span == 2**32)


def test_unwrapping_keeps_count_of_turns_while_readings_are_missing():
    travel = 50 * K + 100 * np.sin(K / 100)
    (record,) = prepared(arrays(read(travel % 360, K % 100 < 80)), Options(wrap={"y": 360})).records
    np.testing.assert_allclose(record.y[:, 0], travel, atol=1)


def test_a_log_with_jitter_is_resampled_round_the_circle(tmp_path):
    t = (K + np.random.default_rng(1).uniform(-0.2, 0.2, len(K)) * (K % 2000 > 0)) / 100
    np.savetxt(path := tmp_path / "log.csv", np.c_[t, U, 3700 * t % 360], header="t u y")
    data = prepared(load_dataset([path], wrap={"y": 360}), Options(wrap={"y": 360}))
    np.testing.assert_allclose(data.records[0].y[:, 0], 37 * K, atol=1e-6)


@pytest.mark.parametrize("pinned", [{}, {"output_lags": 1}, {"output_lags": 3, "input_lags": 2}])
def test_the_level_of_an_output_that_rolls_over_is_never_a_regressor(pinned):
    """Here the level would help: the plant does not integrate."""
    options = Options(wrap={"y": 360}, **pinned)
    data = prepared(arrays(50 * Y % 360), options)
    space = space_of(split_of(data), data, options)
    for order in space.choices["order"]:
        terms = space.plainest._replace(order=order).structure.terms(space.split)
        assert all(term.difference_gain for term in terms if term.signal == "y")


def test_an_angle_at_rest_is_on_no_rail():
    y = np.maximum(100 * np.sin(K / 60), 0)
    assert list(piles(arrays(y), ()))
    assert not list(piles(prepared(arrays(y), Options(wrap={"y": 360})), ()))


def test_bounds_do_not_go_with_wrap(tmp_path):
    np.savetxt(path := tmp_path / "log.csv", np.c_[K / 100, U, TRAVEL % 360, U**2], header="t u y spread")
    with pytest.raises(InputError, match="no --bounds or --spread"):
        elmgen.design(path, bounds={"y": "spread"}, wrap={"y": 360})


@pytest.mark.parametrize("names", ["y2", ["Y2"]])
def test_an_unmeasured_output_is_marked(names):
    outputs = choose_limits(arrays(np.c_[Y, TRAVEL]), Options(unmeasured=names))[1]
    assert [output.measured for output in outputs] == [True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wrap": {"angle": 360}}, "the outputs are y1, y2"),
        ({"wrap": {"u": 360}}, "is an input"),
        ({"wrap": {"y2": 0}}, "above 0"),
        ({"wrap": {"y2": np.nan}}, "above 0"),
        ({"wrap": {"y2": 6.28}}, "does not roll over at a span of 6.28"),
        ({"wrap": {"y2": 360}, "saturation": {"y2": (None, 300)}}, "roll over and clip"),
        ({"wrap": {"y2": 360}, "static": True}, "static map"),
        ({"unmeasured": "torque"}, "the outputs are y1, y2"),
        ({"unmeasured": "u"}, "is an input"),
        ({"unmeasured": ["y1", "y2"]}, "every output"),
        ({"unmeasured": "y1", "static": True}, "static map"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        elmgen.design(u=U, y=np.c_[Y, TRAVEL % 360], dt=0.01, **options)
