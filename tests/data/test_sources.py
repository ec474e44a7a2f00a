"""Choosing columns, combining logs, and arrays."""

import numpy as np
import pytest

from elmgen.data.record import Channel
from elmgen.data.sources import dataset_from_arrays, load_dataset, load_for
from elmgen.errors import InputError
from tests.data.logs import ROWS, U, Y, assert_is_the_experiment, lines, said, write

DESIGN = {"inputs": ["u"], "outputs": ["y"], "time": "t", "dt": 0.01}


def names(channels):
    return " ".join(channel.name for channel in channels)


def with_header(folder, header):
    return [write(folder, header, lines("{t}" + ",{y}" * header.count(",")))]


@pytest.mark.parametrize(
    ("header", "options", "inputs", "outputs"),
    [
        ("t,u1,u2,y1,y2", {}, "u1 u2", "y1 y2"),
        ("Time,Output,Input,setpoint", {}, "Input", "Output"),
        ("t,u,x1,x2", {}, "u", "x1 x2"),
        ("t,speed", {}, "", "speed"),
        ("t,pwm,speed", {"inputs": ["PWM"]}, "pwm", "speed"),
        ("t,x,y,z", {"outputs": ["z", "x", "y"]}, "", "z x y"),
        ("t,u,y", {"inputs": ["none"]}, "", "y"),
        ("t,T [K],Q (W)", {"inputs": ["q [W]"], "outputs": ["T"]}, "Q", "T"),
        ("t,V,V", {"inputs": [3], "outputs": [2]}, "V_3", "V_2"),
    ],
)
def test_columns(tmp_path, header, options, inputs, outputs):
    data = load_dataset(with_header(tmp_path, header), **options)
    assert (names(data.inputs), names(data.outputs), data.dt) == (inputs, outputs, 0.01)
    assert data.records[0].u.shape == (ROWS, len(data.inputs))


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("t,a [V],b", {}, r"--input and --output.*1 t, 2 a \[V\], 3 b"),
        ("t,x,y,z", {}, "--input none"),
        ("t,u,y", {"outputs": ["speed"]}, "no column 'speed'.*1 t, 2 u, 3 y"),
        ("t,u,y", {"outputs": [0]}, "no column 0"),
        ("t,u,y", {"inputs": ["y"], "outputs": [3]}, "y is chosen twice"),
        ("t,Ab,aB", {"outputs": ["ab"]}, "fits several"),
        ("t [ms],u,y", {"time": "t:us"}, "is in ms, but --time says us"),
        ("t [ticks],u,y", {}, "no unit of time"),
        ("t,u,y", {"noise": 0.0}, "--noise applies to plants"),
        ("t,u,y", {"dt": 0}, "above 0"),
    ],
)
def test_what_is_not_evident_is_asked(tmp_path, header, options, message):
    with pytest.raises(InputError, match=message):
        load_dataset(with_header(tmp_path, header), **options)


@pytest.mark.parametrize(
    ("sources", "options", "message"),
    [
        (["dc-motor"], {"dt": 0.1}, "--dt applies to logs"),
        (["dc-motor"], {"noise": 5}, "fraction of the full range"),
        (["dc-motor", "lorenz"], {}, "cannot be combined"),
        (["dcmotor"], {}, "does not exist.*dc-motor, lorenz"),
        (["absent.toml"], {}, "cannot read absent.toml"),
        ([__file__, __file__], {}, "given twice"),
    ],
)
def test_wrong_sources(sources, options, message):
    with pytest.raises(InputError, match=message):
        load_dataset(sources, **options)


def test_a_row_count_is_not_the_time(tmp_path):
    logs = [write(tmp_path, "sample,u,y", lines("{k},{u},{y}"))]
    with pytest.raises(InputError, match="--dt SECONDS"):
        load_dataset(logs)
    assert_is_the_experiment(load_dataset(logs, dt=0.01))


def test_a_rigs_log_needs_no_options(tmp_path):
    top = [
        "# input acts later",
        "# inputs: drive",
        "# outputs: speed",
        "t [s],drive [V],speed [rad/s],supply [V]",
    ]
    data = load_dataset([write(tmp_path, top, lines("{t},{u},{y},12"))])
    assert_is_the_experiment(data)
    assert (data.inputs, data.outputs) == ((Channel("drive", "V"),), (Channel("speed", "rad/s"),))
    assert (data.input_acts_later, data.time_column) == (True, "t")
    assert data.notes[0].startswith("Read 120 rows from log.csv: time t [s]; input drive [V]; output speed")
    assert "Not used: supply." in data.notes


def test_logs_are_separate_experiments_matched_by_name(tmp_path):
    first = write(tmp_path, "t,a,b [V]", lines())
    second = write(tmp_path, "B,A,ms", lines("{y},{u},{ms}"), name="second.csv")
    data = load_dataset([first, second], inputs=[2], outputs=[3])
    assert [np.c_[r.u, r.y].tolist() for r in data.records] == [np.c_[U, Y].tolist()] * 2
    assert not data.input_acts_later
    with pytest.raises(InputError, match=r"third\.csv: b is in mV, but in V"):
        load_dataset([first, write(tmp_path, "t,a,b [mV]", lines(), name="third.csv")], inputs=[2])


@pytest.mark.parametrize(
    ("rows", "message"),
    [(lines(u=0 * U + 3), "u is constant at 3"), (lines()[:12], "too few rows: 12"), (lines()[:1], "1 row")],
)
def test_what_cannot_make_a_design_can_still_run_one(tmp_path, rows, message):
    logs = [write(tmp_path, "t,u,y", rows)]
    with pytest.raises(InputError, match=message):
        load_dataset(logs)
    assert len(load_for(logs, **DESIGN).records[0]) == len(rows)


def test_a_design_finds_its_columns_in_another_log(tmp_path):
    logs = [write(tmp_path, "output,input", lines("{y},{u}"))]
    data = load_for(logs, **DESIGN)
    assert_is_the_experiment(data)
    assert (names(data.inputs), names(data.outputs)) == ("u", "y")
    assert "output (as y)" in said(data)
    assert len(load_for(logs, **DESIGN, samples=7).records[0]) == 7
    with pytest.raises(InputError, match="no column 'u'"):
        load_for(with_header(tmp_path, "t,a,b"), **DESIGN)


def test_arrays():
    assert_is_the_experiment(dataset_from_arrays(U.tolist(), Y[:, None], dt=0.01))
    holed = np.c_[Y, U]
    holed[30, 1] = np.nan
    data = dataset_from_arrays(None, [holed, holed[40:]], dt=1)
    assert (names(data.inputs), names(data.outputs)) == ("", "y1 y2")
    assert [record.u.shape for record in data.records] == [(120, 0), (80, 0)]
    assert np.argwhere(data.records[0].missing).tolist() == [[30, 1]]
    split = dataset_from_arrays(holed, Y, dt=1)
    assert [(record.t[0], len(record)) for record in split.records] == [(0, 30), (31, 89)]


@pytest.mark.parametrize(
    ("u", "y", "options", "message"),
    [
        (U[1:], Y, {}, "one row a sample"),
        (U, Y * 1j, {}, "real numbers"),
        (U, Y.reshape(2, 2, -1), {}, "shape"),
        (U, Y, {"input_names": ["a", "b"]}, "as many names"),
        (U, Y, {"input_names": ["y"]}, "name of its own"),
        (0 * U, Y, {}, "u is constant"),
    ],
)
def test_wrong_arrays(u, y, options, message):
    with pytest.raises(InputError, match=message):
        dataset_from_arrays(u, y, dt=1, **options)
