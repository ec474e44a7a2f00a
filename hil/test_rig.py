"""What every rig has to do, real or emulated. These tests turn the motor, within its rig file's limits."""

import io
import time

import numpy as np
import pytest
from rich.console import Console

from elmgen.api.running import record, run_hil
from elmgen.data.sources import load_dataset
from elmgen.hil.connection import connect
from elmgen.hil.rig_feed import CutOffError, RigFeed
from elmgen.model import file
from elmgen.model.parts import Signal, Term
from elmgen.targets.boards import load_board
from elmgen.targets.firmware import Firmware
from hil.bench import UNO_RIG, need_emulator, speed_design
from tests.designs import make_design


@pytest.fixture(scope="module")
def port(rig, running):
    with running(Firmware(rig.board, rig=rig)) as port:
        yield port


def test_a_log_needs_no_options_and_the_motor_follows_the_voltage(rig, port, tmp_path):
    run = record(rig.path, tmp_path / "log.csv", port=port, samples=rig.samples_in(4))
    assert (run.failure, run.samples, run.overruns, run.dropped) == (None, rig.samples_in(4), 0, 0)

    data = load_dataset([tmp_path / "log.csv"])
    assert tuple(channel.name for channel in data.inputs + data.outputs) == rig.inputs + rig.outputs
    assert data.input_acts_later
    assert data.dt == pytest.approx(rig.period)
    (log,) = data.records
    voltage = log.u[:, rig.inputs.index("voltage")]
    low, high = rig.excitation_range
    assert low - rig.volts_per_step <= voltage.min() < voltage.max() <= high + rig.volts_per_step
    if "speed" in rig.outputs:
        speed = log.y[:, rig.outputs.index("speed")]
        assert np.corrcoef(voltage, speed)[0, 1] > 0.3, "if this is negative, swap the encoder's a and b"


def test_the_board_stops_when_the_host_falls_silent(rig, port):
    def doze_now_and_then(rows):
        if round(rows["t"][0] / rig.period) % rig.samples_in(2) == 0:
            time.sleep(6)  # an emulator first waits 5 s, in case the host is only busy

    firmware = Firmware(rig.board, rig=rig)
    with connect(firmware, port) as link, pytest.raises(CutOffError, match="heard nothing"):
        RigFeed(firmware, rig.samples_in(10), 0).run(link, doze_now_and_then)


@pytest.mark.parametrize("learner", ["lyapunov", "oselm"])
def test_a_design_in_fixed_point_learns_on_the_rig_bit_for_bit(tmp_path, learner):
    need_emulator(load_board("uno"))
    design = speed_design(learner).replace(number="fixed")
    run = run_hil(design, tmp_path, rig=UNO_RIG, emulate=True, samples=200, learned=tmp_path / "new.json")
    assert (run.ok, run.compared, run.overruns) == (True, 200, 0)
    assert (run.worst_prediction, run.worst_weight) == (0, 0)
    assert np.abs(file.load(tmp_path / "new.json").weights - design.weights).max() > 1e-3


def test_a_soft_sensor_runs_on_a_rig_that_lacks_the_real_one(tmp_path):
    need_emulator(load_board("uno"))
    plain = speed_design()
    design = make_design("lyapunov", n_outputs=2, n_hidden=2, soft=True).replace(
        inputs=plain.inputs,
        outputs=(*plain.outputs, Signal("torque", -1.0, 1.0, "N m", measured=False)),
        regressor=(Term("speed", 1), Term("torque", 1), Term("voltage", 1)),
    )
    screen = Console(file=io.StringIO(), force_terminal=True, width=80)
    run = run_hil(design, tmp_path, rig=UNO_RIG, emulate=True, samples=100, console=screen)
    assert (run.ok, run.compared, list(run.error)) == (True, 100, ["speed"])
    assert "torque predicted [N m]" in (tmp_path / "run.csv").read_text()
