"""Designs that release 0.1.0 wrote, against what it answered. Those files never change."""

import json
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest

import elmgen
from elmgen.codegen.render import render
from elmgen.model.status import Status
from tests.fixed import motor

FOLDER = Path(__file__).parent / "version-1"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
"""For each format: the hash, a state saved after learning, and the forecast from it after the samples."""
CASES = [(name, number) for name, answers in ANSWERS.items() for number in answers["formats"]]
TOLERANCES = {"float32": 2e-6, "float64": 1e-12, "fixed": 2e-6}
"""Of the half range. In fixed point that is far less than a count."""
PINNED_ERROR = 0.689
"""In rpm, what 0.1.0 had after the unchanged plant. A gain that the user pinned never anneals."""


def opened(name, number="float32"):
    return elmgen.load(FOLDER / f"{name}.json").replace(number=number)


@pytest.mark.parametrize(("name", "number"), CASES)
def test_it_restores_its_states_and_forecasts_as_it_did(name, number):
    design, u, y = opened(name, number), ANSWERS[name]["u"], ANSWERS[name]["y"]
    expected, model = ANSWERS[name]["formats"][number], elmgen.Identifier(design)
    assert design.hash == expected["hash"]
    serial = model.restore_state(bytes.fromhex(expected["state"]))
    assert model.save_state(serial).hex() == expected["state"]
    model.set_learning(False)
    model.run(u[: len(y)], y)
    errors = model.forecast(u[len(y) :])[:, 0] - expected["forecast"]
    assert np.abs(errors).max() < TOLERANCES[number] * design.outputs[0].half_range


@pytest.mark.parametrize("name", ANSWERS)
def test_saved_as_version_2_it_gives_the_same_c(name, tmp_path):
    elmgen.save(opened(name), tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text())["version"] == 2
    for number in ANSWERS[name]["formats"]:
        again = elmgen.load(tmp_path / "again.json").replace(number=number)
        assert render(again) == render(opened(name, number))


def test_an_edited_design_is_another():
    design = opened("filtered")
    state = bytes.fromhex(ANSWERS["filtered"]["formats"]["float32"]["state"])
    assert elmgen.Identifier(design.renamed("other")).restore_state(state)
    with pytest.raises(elmgen.InputError, match="OTHER_DESIGN"):
        elmgen.Identifier(design.replace(weights=1.01 * design.weights)).restore_state(state)


@pytest.mark.parametrize("number", ["float32", "fixed"])
@pytest.mark.parametrize("name", ["filtered", "lyapunov", "pinned", "linear"])
def test_it_learns_a_change_and_keeps_to_an_unchanged_plant(name, number):
    design, u = opened(name, number), motor.levels(12_000)
    same, changed = elmgen.Identifier(design), elmgen.Identifier(design)
    before = [motor.free_run_error(elmgen.Identifier(design), gain) for gain in (1.0, 0.7)]
    flags = same.run(u, motor.noisy(motor.speeds(u))).flags
    assert not (flags & (Status.CHANGED | Status.SPIKE | Status.STUCK)).any()
    assert motor.free_run_error(same) < 1.1 * (PINNED_ERROR if name == "pinned" else before[0])
    changed.run(u, motor.noisy(motor.speeds(u, 0.7)))
    assert motor.free_run_error(changed, 0.7) < 0.5 * before[1]


def places(fields, path=()):
    for key, value in fields.items():
        yield (*path, key)
        if isinstance(value, dict) and key != "evidence":
            yield from places(value, (*path, key))


@pytest.mark.parametrize("name", ["filtered", "lyapunov"])
@pytest.mark.parametrize(
    "wrong", [None, 0, -1, 1e300, 10**12, "text", [], [-1.0], [1e300], [1.0, 2.0], [[0.0]]]
)
@pytest.mark.filterwarnings("error")
def test_any_damaged_field_is_explained_or_harmless(name, wrong, tmp_path):
    stored, path = json.loads((FOLDER / f"{name}.json").read_text()), tmp_path / "damaged.json"
    for *parents, key in places(stored):
        part = fields = deepcopy(stored)
        for parent in parents:
            part = part[parent]
        part[key] = wrong
        path.write_text(json.dumps(fields))
        try:
            elmgen.load(path)
        except elmgen.InputError as error:
            assert "damaged.json is not a usable design" in str(error)  # noqa: PT017
