"""The commands as a user types them."""

import json
import re
import shutil
import subprocess
import sys
from base64 import b64decode
from hashlib import sha256
from xml.etree import ElementTree

import msgspec
import numpy as np
import pytest

import elmgen

DESIGN = "my motor.json"


def test_design_prints_what_it_read_and_each_learner_beside_the_baselines(workshop):
    printed = workshop.designed.stdout
    assert "Read 500 rows from log.csv" in printed
    for model in ("kalman", "lyapunov", "oselm", "filtered", "linear ARX", "repeat last sample"):
        assert re.search(rf"{model}( \*)? +[\d.e-]+ +[\d.e-]+", printed)
    assert ("Error bound" in printed) == ("lyapunov *" in printed)
    assert "<b>[red]speed" in printed


def test_the_summary_and_the_report_say_what_raises_changed(workshop):
    load = 0.3 * elmgen.load(workshop.folder / DESIGN).inputs[0].half_range
    for text in (workshop.designed.stdout, (workshop.folder / "my motor.html").read_text()):
        words = " ".join(text.split())
        assert "gain of drive -30.0% or +30.0%" in words
        assert f"load worth {load:.3g} of drive" in words


def test_the_report_ties_the_design_to_its_data_and_to_elmgen(workshop):
    page = (workshop.folder / "my motor.html").read_text()
    assert f"0x{elmgen.load(workshop.folder / DESIGN).hash:08X}" in page
    assert sha256((workshop.folder / "log.csv").read_bytes()).hexdigest() in page
    assert f"<td>{elmgen.__version__}</td>" in page


def test_the_report_is_self_contained_and_names_stay_text(workshop):
    page = (workshop.folder / "my motor.html").read_text()
    assert page.index("On held-out data") < page.index("<img")
    assert [source[:5] for source in re.findall(r'src="([^"]*)', page)] == ["data:"] * 9
    assert re.findall(r'href="([^"]*)', page) == [f"#{name}" for name in re.findall(r' id="([^"]*)', page)]
    for picture in re.findall(r'base64,([^"]*)', page):
        assert not list(ElementTree.fromstring(b64decode(picture)).iterfind(".//{*}b"))
    assert "&lt;b&gt;" in page
    assert "<b>" not in page


def test_emit_writes_the_same_bytes_each_time(workshop):
    workshop("emit", DESIGN, "-o", "c")
    first = {path.name: path.read_bytes() for path in (workshop.folder / "c").iterdir()}
    workshop("emit", DESIGN, "-o", "c")
    assert set(first) == {"my_motor.c", "my_motor.h"}
    assert first == {path.name: path.read_bytes() for path in (workshop.folder / "c").iterdir()}


def test_verify_reports_as_json(workshop):
    result = json.loads(workshop("verify", DESIGN, "--steps", "300", "--json").stdout)
    assert result["ok"]
    steps = {check["name"]: check["steps"] for check in result["checks"]}
    # Each episode's warm-up comes on top.
    assert 300 <= steps["long run"] < 330


def test_simulate_remembers_the_columns_and_writes_what_it_scored(workshop):
    result = json.loads(
        workshop("simulate", DESIGN, "other.csv", "--free-run", "20", "-o", "out.csv", "--json").stdout
    )
    _, _, measured, predicted, _ = np.loadtxt(workshop.folder / "out.csv", delimiter=",", skiprows=21).T
    (error,) = result["error"].values()
    assert error == pytest.approx(np.sqrt(np.mean((measured - predicted) ** 2)), rel=1e-3)
    assert error < 0.05


def test_a_frozen_simulation_does_not_learn(workshop):
    design = elmgen.load(workshop.folder / DESIGN)
    _, u, y = np.loadtxt(workshop.folder / "other.csv", delimiter=",", skiprows=1).T
    frozen, learning = (elmgen.simulate(design, u=u, y=y + 0.1, frozen=flag) for flag in (True, False))
    assert sum(learning.error.values()) < sum(frozen.error.values())


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("design missing.csv -o m.json", "missing.csv"),
        ("design log.csv -o log.csv", "another name"),
        ("design log.csv -o m.html", "another name"),
        ("design log.csv --input volts --output 3 -o m.json", "volts"),
        ("design log.csv --limits speed -o m.json", "NAME=LO:HI"),
        ("design dc-motor --A fast -o m.json", "--A takes numbers"),
        ("emit log.csv -o c", "not a usable design"),
        ("simulate DESIGN other.csv -o other.csv", "another name"),
        ("simulate DESIGN lorenz", "drive"),
        ("design log.csv -o other.csv", "is not a design"),
    ],
)
def test_wrong_input_is_named_and_nothing_is_lost(workshop, command, complaint):
    def contents():
        return {path: path.read_bytes() for path in workshop.folder.glob("*.*")}

    before = contents()
    assert (
        complaint in workshop(*(word.replace("DESIGN", DESIGN) for word in command.split()), status=2).stderr
    )
    assert contents() == before


def test_predictions_never_replace_a_design(workshop):
    spare = shutil.copy(workshop.folder / DESIGN, workshop.folder / "spare.json")
    assert "is a design" in workshop("simulate", DESIGN, "other.csv", "-o", spare, status=2).stderr
    assert elmgen.load(spare).name == "my_motor"


def test_data_in_another_unit_are_refused_or_flagged(tmp_path):
    design = elmgen.design("dc-motor", effort=0.05, samples=2000, hidden=0, learner="lyapunov")
    design = design.replace(inputs=(msgspec.structs.replace(design.inputs[0], unit="V"),))
    rows = "".join(f"{k / 1000},{50 * (k % 2)},0.6,0\n" for k in range(50))
    (log := tmp_path / "log.csv").write_text(f"t,u [mV],x1,x2\n{rows}")
    with pytest.raises(elmgen.InputError, match="u in mV, but the design has it in V"):
        elmgen.simulate(design, log)
    log.write_text(f"t,u,x1,x2\n{rows}")
    assert elmgen.simulate(design, log).flagged["OUT_OF_LIMITS"] >= 24


def test_help_imports_no_slow_library():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "elmgen", "--help"], capture_output=True, text=True
    )
    assert "design" in imports.stdout
    assert not re.search(r"\| +(numpy|scipy|sympy|matplotlib|jinja2)$", imports.stderr, re.MULTILINE)


def test_the_demo_runs_the_whole_chain(workshop):
    printed = workshop("demo", "-o", "demo").stdout
    assert "The C agrees with the reference" in printed
    assert "The chip agrees with the reference on every sample" in printed
