"""Periods, jitter, gaps and units of time."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from elmgen.data.sources import load_dataset, load_for
from elmgen.errors import InputError
from tests.data.logs import ROWS, T, U, Y, assert_is_the_experiment, lines, said, write

K = np.arange(ROWS)


def saved(folder, t, u=None, y=None):
    rows = np.arange(len(t), dtype=float)
    np.savez(folder / "log.npz", **{"t [s]": t}, u=rows if u is None else u, y=rows if y is None else y)
    return [folder / "log.npz"]


@given(st.floats(0.0002, 0.05), st.floats(0, 100), st.integers(300, 3000))
def test_rounded_stamps_leave_the_rows_alone(tmp_path_factory, period, start, rows):
    t = (start + period * np.arange(rows)).round(3)
    # This close to the stamps' resolution, the few odd steps look just like lost or repeated rows.
    assume(abs(period - 0.001) > 0.000025)
    data = load_dataset(saved(tmp_path_factory.mktemp("rounded"), t))
    assert data.dt == pytest.approx(period, abs=0.004 / rows)
    np.testing.assert_array_equal(data.records[0].y[:, 0], np.arange(rows))


def test_stamps_with_six_digits_are_only_rounded(tmp_path):
    data = load_dataset(saved(tmp_path, [float(f"{k / 610.35:g}") for k in range(70_000)]))
    assert data.dt == pytest.approx(1 / 610.35, abs=0.001 / 70_000)
    np.testing.assert_array_equal(data.records[0].y[:, 0], np.arange(70_000))


@pytest.mark.parametrize("jitter", [0.05, 0.2, 0.3])
def test_jitter_is_resampled_and_inputs_keep_their_levels(tmp_path, jitter):
    t = T + np.r_[0, np.random.default_rng(2).uniform(-jitter, jitter, ROWS - 2), 0] / 100
    data = load_dataset(saved(tmp_path, t, U, np.sin(3 * t)))
    (record,) = data.records
    assert data.dt == 0.01
    np.testing.assert_array_equal(record.u[:, 0], U)
    np.testing.assert_allclose(record.y[:, 0], np.sin(3 * T), atol=3e-4)
    assert "jitters" in said(data)


@given(st.sets(st.integers(1, 28), min_size=1, max_size=4), st.sampled_from([0, 0.1]), st.integers(1, 3))
def test_no_record_spans_a_gap(tmp_path_factory, places, jitter, length):
    kept = np.setdiff1d(np.arange(600), [20 * place + k for place in places for k in range(length)])
    t = (kept + np.random.default_rng(0).uniform(-jitter, jitter, len(kept))) / 100
    data = load_dataset(saved(tmp_path_factory.mktemp("gaps"), t, y=t))
    assert (data.dt, len(data.records)) == (0.01, len(places) + 1)
    for record in data.records:
        np.testing.assert_allclose(record.y[:, 0], record.t, atol=0.0025)


@pytest.mark.parametrize("row", ["0.5,,3", "0.5,NaN,3", "0.5,9.9e37,3", "0.5,1", "0.5,1,20.51,1,2", ""])
@pytest.mark.parametrize("timed", [True, False])
def test_a_damaged_row_splits_the_record(tmp_path, row, timed):
    header, rows = ("t,u,y", lines()) if timed else ("k,u,y", lines("{k},{u},{y}"))
    row = row if timed else row.replace("0.5,", "50,")
    data = load_dataset([write(tmp_path, header, rows[:50], row or "#N/A,#N/A,#N/A", rows[51:])], dt=0.01)
    assert [record.y[:, 0].tolist() for record in data.records] == [Y[:50].tolist(), Y[51:].tolist()]
    assert "line 52" in said(data)


def test_a_repeated_row_is_dropped(tmp_path):
    data = load_dataset([write(tmp_path, "t,u,y", lines()[:50], lines()[49:])])
    assert_is_the_experiment(data)
    assert "Dropped 1 row" in said(data)


def test_lines_that_reach_the_terminal_in_bursts_are_evenly_spaced(tmp_path):
    arrivals = [f"12:00:{np.ceil(t / 0.033) * 0.033:06.3f}" for t in T]
    data = load_dataset([write(tmp_path, lines("{t} -> u:{u},y:{y}", t=arrivals))])
    assert_is_the_experiment(data)


@pytest.mark.parametrize(
    ("t", "message"),
    [
        (np.r_[T[:70], T[:50]], "backwards at line 72.*a log of its own"),
        (T[::-1], "oldest first"),
        (0 * T, "gives no period"),
        (1000 * K, "may be s, ms or us"),
        ([f"{k // 60 + 10}:{k % 60:02}" for k in K], "hours:minutes or minutes:seconds"),
        (45_000 + K / 1440, "spreadsheet's dates"),
    ],
)
def test_time_that_cannot_be_trusted_is_explained(tmp_path, t, message):
    with pytest.raises(InputError, match=message):
        load_dataset([write(tmp_path, "t,u,y", lines(t=t))])


@pytest.mark.parametrize(
    ("t", "options", "dt"),
    [
        (10 * K, {}, 10),
        (1000 * K, {"time": "t:us"}, 0.001),
        (1000 * K, {"time": "T [ms]"}, 1),
        (1000 * K, {"dt": 0.001}, 0.001),
        (K, {"dt": 0.25}, 0.25),
        (K, {"dt": 4, "time": 1}, 4),
        (45_000 + K / 1440, {"time": "t:d"}, 60),
    ],
)
def test_an_option_settles_the_unit_and_the_design_remembers(tmp_path, t, options, dt):
    logs = [write(tmp_path, "t,u,y", lines(t=t))]
    data = load_dataset(logs, **options)
    assert_is_the_experiment(data, dt)
    assert_is_the_experiment(load_for(logs, inputs=["u"], outputs=["y"], time=data.time_column, dt=dt), dt)


def test_zero_padding_is_dropped_but_rest_is_not(tmp_path):
    later = [f"{1.2 + k / 100:.2f},0,0" for k in range(30)]
    for padding in (["0,0,0"] * 3, later):
        data = load_dataset([write(tmp_path, "t,u,y", lines(), padding)])
        assert_is_the_experiment(data)
        assert f"{len(padding)} rows of zero padding" in said(data)
    at_rest = load_dataset([write(tmp_path, "t,u,y", lines(y=0.9**K), later)])
    assert len(at_rest.records[0]) == ROWS + 30


def test_oversampling_is_noted_and_its_advice_works(tmp_path):
    t = np.arange(40_000) / 1000
    y = np.sin(t) + np.random.default_rng(0).normal(0, 0.01, len(t))
    logs = saved(tmp_path, t, np.floor(t / 2) % 3, y)
    data = load_dataset(logs)
    assert len(data.records[0]) == len(t)
    assert "--dt 0.05." in said(data)
    slower = load_dataset(logs, dt=0.05)
    np.testing.assert_allclose(slower.records[0].y[:, 0], y[::50], atol=1e-9)
    assert "oversampled" not in said(slower)


def test_a_faster_log_is_resampled_only_if_its_input_survives(tmp_path):
    design = {"inputs": ["u"], "outputs": ["y"], "time": "t"}
    logs = [write(tmp_path, "t,u,y", lines())]
    data = load_for(logs, **design, dt=0.04)
    np.testing.assert_allclose(np.c_[data.records[0].u, data.records[0].y], np.c_[U, Y][::4], atol=1e-6)
    assert "Resampled from a period of 0.01 s to 0.04 s" in said(data)
    with pytest.raises(InputError, match="u changes too fast"):
        load_for(logs, **design, dt=0.2)
    with pytest.raises(InputError, match="too slow"):
        load_for(logs, **design, dt=0.005)
