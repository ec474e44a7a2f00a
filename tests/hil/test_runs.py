"""`hil` as a user meets it, on the `host` board."""

import csv
import io
import json
import runpy
import shutil

import numpy as np
import pytest
from rich.console import Console

from elmgen.api.running import run_hil
from elmgen.codegen.render import render
from elmgen.codegen.tuning import HOST
from elmgen.errors import InputError
from elmgen.hil.connection import connect
from elmgen.model import file
from elmgen.model.parts import Signal, Term
from elmgen.model.replay import step_inputs
from elmgen.native.identifier import Identifier
from elmgen.report.live import braille_chart
from elmgen.targets.boards import load_board
from elmgen.targets.build import build, prepare
from elmgen.targets.emulator import emulating
from elmgen.targets.firmware import Firmware, firmware_for
from hil.bench import UNO_RIG, elmgen, speed_design
from tests.designs import make_design, make_record
from tests.hil.logs import write_log
from tests.needs import ROOT

EXAMPLE = ROOT / "examples" / "pi_speed_loop"


def table(folder):
    return np.loadtxt(folder / "run.csv", delimiter=",", skiprows=1)


def test_the_command_records_the_run_and_saves_what_was_learned(tmp_path):
    design = make_design("oselm", n_inputs=2, n_outputs=2, lags=2)
    file.save(design, tmp_path / "m.json")
    write_log(tmp_path / "log.csv", design, 900)
    words = "hil m.json --board host --log log.csv --samples 700 --learned new.json -o run --json"
    result = json.loads(elmgen(*words.split(), cwd=tmp_path).stdout)
    assert (result["ok"], result["samples"], result["compared"]) == (True, 700, 700)
    assert all((tmp_path / path).stat().st_size for path in result["files"])

    record, identifier = make_record(design, 900)[:700], Identifier(design, render(design, HOST))
    expected = identifier.run(step_inputs(design, record.u), record.y)
    np.testing.assert_allclose(table(tmp_path / "run")[:, 5:7], expected.predictions, rtol=1e-6)
    np.testing.assert_array_equal(file.load(tmp_path / "new.json").weights, identifier.weights)


@pytest.mark.parametrize("small", [False, True])
def test_a_learned_kalman_design_starts_where_the_chip_is(tmp_path, small):
    design = make_design("kalman", small=small)
    log = write_log(tmp_path / "log.csv", design, 600)
    assert run_hil(design, tmp_path, board="host", log=log, learned=tmp_path / "new.json").ok
    record, taught, resumed = (
        make_record(design, 600),
        Identifier(design, render(design, HOST)),
        Identifier(tmp_path / "new.json"),
    )
    taught.run(step_inputs(design, record.u), record.y)
    assert abs(taught.condition().gain.value[0] - 1) > 0.01
    for found, expected in zip(resumed.condition(), taught.condition(), strict=True):
        np.testing.assert_allclose(found.value, expected.value, rtol=1e-5)
    np.testing.assert_array_equal(resumed.weights, taught.weights)


def test_what_a_version_1_design_has_learned_is_another_design(tmp_path):
    design = file.load(ROOT / "tests" / "model" / "version-1.json")
    log = write_log(tmp_path / "log.csv", design, 300)
    assert run_hil(design, tmp_path, board="host", log=log, learned=tmp_path / "new.json").ok
    assert design.origin
    assert file.load(tmp_path / "new.json").origin is None


def test_firmware_of_the_first_protocol_is_told_to_flash_again(tmp_path, monkeypatch):
    firmware = Firmware(load_board("host"), speed_design())
    flags, sources = prepare(firmware, tmp_path)
    app = shutil.copytree(ROOT / "firmware" / "app", tmp_path / "app")
    (app / "protocol.h").write_text((app / "protocol.h").read_text().replace("VERSION 2u", "VERSION 1u"))
    older = [app / path.name if path.name == "app.c" else path for path in sources]
    monkeypatch.setattr("elmgen.targets.build.prepare", lambda *_: (flags, older))
    with emulating(build(firmware, tmp_path)) as port:
        message = "another release of elmgen.*Flash it again: elmgen flash DESIGN --board host"
        with pytest.raises(InputError, match=message), connect(firmware, port):
            pass


@pytest.mark.parametrize("learner", ["filtered", "kalman"])
def test_missing_unmeasured_and_wrapped_readings_are_replayed_and_scored(tmp_path, learner):
    design = make_design(learner, n_outputs=2, lags=2, wrap=True, soft=True)
    log = write_log(tmp_path / "log.csv", design, 900)
    lines = [line.split(",") for line in log.read_text().splitlines()]
    for line in lines[3::3]:
        line[2] = ""
    log.write_text("\n".join(map(",".join, lines)))
    run = run_hil(design, tmp_path, board="host", log=log)
    assert (run.ok, run.compared) == (True, run.samples)
    rows = table(tmp_path)
    assert np.isnan(rows[:, 2]).sum() >= 299
    assert np.nanmax(np.abs(rows[:, 2] - rows[:, 4])) > 180, "a prediction has to straddle the roll-over"
    assert run.error["y1"] < 10
    assert np.isfinite([run.error["y2"], *run.repeat_error.values()]).all()


def test_a_controller_sees_angles_roll_over_and_nothing_of_an_unmeasured_output(tmp_path):
    design = make_design("filtered", n_outputs=2, wrap=True, soft=True).replace(
        inputs=speed_design().inputs,
        outputs=(
            Signal("speed", -150.0, 150.0, "rpm", (0.0, 20.0)),
            Signal("heat", 0.0, 1.0, measured=False),
        ),
        regressor=(Term("speed", 1, 20.0), Term("heat", 1), Term("voltage", 1)),
    )
    ticks, screen = [], Console(file=io.StringIO(), force_terminal=True, width=80)
    options = {"plant": EXAMPLE / "motor.toml", "controller": lambda tick: ticks.append(tick) or 6.0}
    run = run_hil(design, tmp_path, board="host", samples=100, console=screen, **options)
    assert (run.ok, list(run.error)) == (True, ["speed"])
    assert all(
        0 <= tick.y[0] < 20 and np.isnan(tick.y[1]) and np.isfinite(tick.predicted[1]) for tick in ticks
    )


def test_a_chip_that_computes_something_else_fails_with_status_1(tmp_path):
    design = make_design("lyapunov")

    class Tampered(Firmware):
        def generated_files(self):
            other = design.replace(weights=design.weights * 1.05)
            files = Firmware(self.board, other).generated_files()
            return files | {"model.h": super().generated_files()["model.h"]}

    file.save(design, tmp_path / "m.json")
    write_log(tmp_path / "log.csv", design, 300)
    with emulating(build(Tampered(load_board("host"), design), tmp_path)) as port:
        words = f"hil m.json --board host --port {port} --log log.csv --learned new.json -o run"
        done = elmgen(*words.split(), status=1, cwd=tmp_path)
    assert "disagrees with the reference: at step " in done.stderr
    assert len(table(tmp_path / "run")) == 300
    assert "disagrees with the reference" in (tmp_path / "run" / "run.html").read_text()
    assert not (tmp_path / "new.json").exists()


@pytest.mark.parametrize(
    "shape",
    [
        {"learner": "lyapunov", "n_inputs": 32, "n_outputs": 32, "n_hidden": 1, "number": "float64"},
        {"learner": "filtered", "direct": True, "lags": 2},
    ],
)
def test_the_history_restarts_at_a_gap_in_the_log(tmp_path, shape):
    design = make_design(**shape)
    run = run_hil(
        design, tmp_path, board="host", log=write_log(tmp_path / "log.csv", design, 400, gap_at=250)
    )
    assert (run.ok, run.compared) == (True, 400)
    rows, n = table(tmp_path), len(design.outputs)
    np.testing.assert_allclose(rows[250, -1 - n : -1], rows[250, -1 - 2 * n : -1 - n], rtol=1e-5)


def test_the_pi_example_holds_its_speed_against_the_plant(tmp_path):
    screen = Console(file=io.StringIO(), force_terminal=True, width=80)
    options = {"plant": EXAMPLE / "motor.toml", "controller": EXAMPLE / "pi.py", "console": screen}
    run = run_hil(speed_design(), tmp_path, board="host", samples=400, **options)
    assert (run.ok, run.compared) == (True, 400)
    settled = table(tmp_path)[:, 2].reshape(4, 100)[:, 60:].mean(axis=1)
    np.testing.assert_allclose(settled, runpy.run_path(str(EXAMPLE / "pi.py"))["SETPOINTS"], atol=1.5)
    assert "400 of 400 samples" in screen.file.getvalue()


def test_a_controller_sees_the_prediction_and_is_clipped_and_checked(tmp_path):
    ticks = []

    def control(tick):
        ticks.append(tick)
        return 100.0 if len(ticks) <= 20 else np.nan

    with pytest.raises(InputError, match=r"at t = 0\.2 s the controller returned nan"):
        run_hil(speed_design(), tmp_path, board="host", plant=EXAMPLE / "motor.toml", controller=control)
    rows = table(tmp_path)
    assert rows[:, 1].tolist() == [9.0] * 20
    np.testing.assert_allclose([tick.predicted[0] for tick in ticks[:20]], rows[:, 3], rtol=1e-6)


def test_an_earlier_run_is_never_lost(tmp_path):
    design, run_file = make_design("lyapunov"), tmp_path / "run.csv"
    log = write_log(tmp_path / "log.csv", design, 100)
    run_file.write_text("precious")
    with pytest.raises(InputError):
        run_hil(
            speed_design(), tmp_path, board="host", plant=EXAMPLE / "motor.toml", controller=lambda tick: None
        )
    assert run_file.read_text() == "precious"
    assert run_hil(design, tmp_path, board="host", log=log).ok
    assert (tmp_path / "run.csv.old").read_text() == "precious"


def test_a_place_that_cannot_be_written_is_found_before_the_run(tmp_path):
    design = make_design("lyapunov")
    log = write_log(tmp_path / "log.csv", design, 100)
    with pytest.raises(InputError, match="cannot write"):
        run_hil(design, tmp_path, board="host", log=log, learned=log / "new.json")
    assert not (tmp_path / "run.csv").exists()


@pytest.mark.parametrize(
    "words",
    [
        "hil m.json --board host --log run.csv -o .",
        "hil m.json --board host --log run.csv -o new --learned m.json",
        "record --rig rig.toml --emulate -o rig.toml",
    ],
)
def test_an_input_is_never_written_over(tmp_path, words):
    assert "needed for something else" in elmgen(*words.split(), status=2, cwd=tmp_path).stderr


def test_names_stay_text(tmp_path):
    name = "=1+[b]$x_$<i>"
    design = make_design("lyapunov", n_inputs=0)
    design = design.replace(outputs=(Signal(name, 0.0, 300.0),), regressor=(Term(name, 1),))
    screen = Console(file=io.StringIO(), force_terminal=True, legacy_windows=False, width=100)
    assert run_hil(
        design, tmp_path, board="host", log=write_log(tmp_path / "log.csv", design, 100), console=screen
    ).ok
    with (tmp_path / "run.csv").open() as run_file:
        assert next(csv.reader(run_file))[1] == f"'{name}"
    assert name in screen.file.getvalue()
    assert "<i>" not in (tmp_path / "run.html").read_text()


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"board": "host"}, "one source"),
        ({"board": "host", "plant": "dc-motor", "log": "a.csv"}, "one source"),
        ({"plant": "dc-motor"}, "name a board"),
        ({"board": "due", "plant": "dc-motor"}, "no board 'due'"),
        ({"board": "host", "plant": "dc-motor", "samples": 0}, "--samples"),
        ({"board": "host", "log": "a.csv", "controller": "pi.py"}, "cannot respond"),
        ({"board": "host", "plant": "dc-motor", "controller": EXAMPLE / "pi.py"}, "design of that plant"),
        ({"board": "host", "plant": "dc-motor", "controller": EXAMPLE / "pi.c"}, "Python file"),
        ({"rig": UNO_RIG, "controller": EXAMPLE / "pi.py", "emulate": True}, r"\.c file"),
        ({"rig": UNO_RIG, "port": "COM3", "emulate": True}, "not both"),
        ({"rig": UNO_RIG, "port": "COM3", "loads": [(1, 2)]}, "--load"),
        ({"rig": UNO_RIG.with_name("nucleo.toml"), "emulate": True}, "no pins"),
    ],
)
def test_wrong_options_are_explained(tmp_path, options, complaint):
    with pytest.raises(InputError, match=complaint):
        run_hil(speed_design(), tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_firmware_without_the_rig_is_told_to_flash(tmp_path):
    with emulating(build(Firmware(load_board("host"), speed_design()), tmp_path)) as port:
        wanted = firmware_for(None, None, UNO_RIG)
        with pytest.raises(InputError, match=r"has no rig.*elmgen flash --rig"), connect(wanted, port):
            pass


def test_the_live_chart_draws_a_ramp_from_corner_to_corner():
    top, bottom = (line.plain for line in braille_chart([(np.arange(400.0), "")], width=4, height=2))
    assert (top[:2], bottom[2:]) == ("  ", "  ")
    assert ord(top[-1]) & 0x08
    assert ord(bottom[0]) & 0x40
