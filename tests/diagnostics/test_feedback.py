import numpy as np
import pytest
from scipy import signal

import elmgen
from elmgen.data.sources import dataset_from_arrays, load_dataset
from elmgen.designer.preparation import prepared
from elmgen.diagnostics.feedback import check_informative, under_control
from elmgen.errors import CheckError, InputError
from elmgen.identify.options import Options
from tests.diagnostics.logs import DT, any_input, dataset, levels, response, under_pi
from tests.needs import need_data

ROWS = 800
SEEDS = range(1000, 1010)
ONE_SETPOINT = np.full(ROWS, 0.5)


def load(rng):
    return 0.1 * levels(rng, ROWS, holds=(20, 100))


@pytest.mark.parametrize("seed", SEEDS)
def test_one_setpoint_is_refused_with_the_experiment_to_run(seed):
    rng = np.random.default_rng(seed)
    u, y = np.round(under_pi(rng, ONE_SETPOINT, load(rng)), 3)
    with pytest.raises(CheckError, match=r"cannot show the plant.*one setpoint.*steps of the setpoint"):
        elmgen.design(u=u, y=y, dt=DT)


@pytest.mark.parametrize("seed", SEEDS)
def test_setpoint_steps_or_a_test_signal_show_the_plant(seed):
    rng = np.random.default_rng(seed)
    steps = dataset(*under_pi(rng, levels(rng, ROWS, holds=(40, 150)), load(rng)))
    assert under_control(steps)
    check_informative(steps, acts_later=True)
    dithered = under_pi(rng, ONE_SETPOINT, load(rng), dither=0.2 * levels(rng, ROWS))
    check_informative(dataset(*dithered), acts_later=True)


@pytest.mark.parametrize("seed", SEEDS)
def test_open_loop_is_not_taken_for_control_even_with_a_direct_term_and_no_noise(seed):
    rng = np.random.default_rng(seed)
    u = any_input(rng, ROWS)
    for y in (response(rng, u), response(rng, u, delay=0), signal.lfilter([0.5], [1, -0.5], u), 2 * u):
        assert not under_control(dataset(u, y))
        check_informative(dataset(u, y))


def test_neither_missing_readings_nor_a_sine_look_like_control():
    rng = np.random.default_rng(0)
    u = rng.uniform(-1, 1, ROWS)
    y = signal.lfilter([0, 0.5], [1, -0.5], u)
    assert not under_control(dataset(u, np.where(np.arange(ROWS) % 2, np.nan, y)), acts_later=True)
    u = np.round(np.sin(0.1 * np.arange(ROWS)), 4)
    assert not under_control(dataset(u, np.round(signal.lfilter([0, 0.5], [1, -0.5], u), 4)), acts_later=True)


def test_a_proportional_law_is_refused_once_a_direct_term_is_ruled_out():
    rng = np.random.default_rng(3)
    u, y = under_pi(rng, ONE_SETPOINT, load(rng), integral=False)
    prepared(dataset(u, y), Options())
    with pytest.raises(CheckError, match="cannot show the plant"):
        prepared(dataset(u, y), Options(delay=1))
    with pytest.raises(CheckError, match="cannot show the plant"):
        prepared(dataset_from_arrays(u, y, dt=DT, reference=ONE_SETPOINT), Options())


def test_a_pinned_direct_term_overrules_the_refusal():
    rng = np.random.default_rng(0)
    assert prepared(dataset(*under_pi(rng, ONE_SETPOINT, load(rng))), Options(delay=0)).records


@pytest.mark.parametrize("name", ["emps-train.csv", "cdarm-train.csv", "servo/535g-train-sin_sin.csv"])
def test_measured_logs_under_control_are_not_refused(name):
    check_informative(load_dataset([need_data(name)]), acts_later=True)


@pytest.fixture
def log(tmp_path):
    rng = np.random.default_rng(0)
    setpoints = levels(rng, ROWS, holds=(40, 150))
    rows = np.column_stack([DT * np.arange(ROWS), setpoints, *under_pi(rng, setpoints)])
    np.savetxt(tmp_path / "log.csv", rows, delimiter=",", header="t,wanted,u,speed", comments="")
    return tmp_path / "log.csv", rows


def test_a_reference_is_read_beside_the_signals(log):
    path, rows = log
    data = load_dataset([path], reference=["wanted"])
    (record,) = data.records
    assert [channel.name for channel in data.inputs + data.outputs] == ["u", "speed"]
    np.testing.assert_array_equal(np.hstack([record.reference, record.u, record.y]), rows[:, 1:])
    np.testing.assert_array_equal(record[10:20].reference, rows[10:20, 1:2])
    assert "setpoint wanted" in data.notes[0]


def test_a_misplaced_reference_is_refused(log):
    path, rows = log
    for arguments, message in [
        ({"source": path, "reference": "nothing"}, "no column 'nothing'"),
        ({"source": path, "reference": "wanted", "inputs": "wanted", "outputs": "speed"}, "chosen twice"),
        ({"source": path, "reference": rows[:, 1]}, "names the setpoint's column"),
        ({"source": "dc-motor", "reference": "r"}, "applies to logs"),
        ({"u": rows[:, 2], "y": rows[:, 3], "dt": DT, "reference": rows[1:, 1]}, "one row a sample"),
    ]:
        with pytest.raises(InputError, match=message):
            elmgen.design(**arguments)
