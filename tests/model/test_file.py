import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import elmgen
from elmgen.codegen.render import render
from elmgen.model.names import c_name
from tests.designs import LEARNERS, make_design

STORED = Path(__file__).parent / "version-1.json"


@given(st.sampled_from(LEARNERS), st.integers(0, 2), st.integers(1, 3), st.integers(0, 4), st.integers(0, 99))
def test_a_saved_design_gives_the_same_c(tmp_path_factory, learner, n_inputs, n_outputs, n_hidden, seed):
    design = make_design(learner, n_inputs, n_outputs, n_hidden, lags=2, differenced=True, seed=seed)
    path = tmp_path_factory.getbasetemp() / "round-trip.json"
    elmgen.save(design, path)
    assert render(elmgen.load(path)) == render(design)


def test_a_file_of_format_version_1_keeps_its_model_and_its_hash(tmp_path):
    elmgen.save(elmgen.load(STORED), tmp_path / "again.json")
    old, new = (json.loads(path.read_text()) for path in (STORED, tmp_path / "again.json"))
    for field in ("name", "dt", "number", "inputs", "outputs", "regressor", "hidden", "weights"):
        assert new[field] == old[field]
    assert elmgen.load(STORED).hash == elmgen.load(tmp_path / "again.json").hash == 0x99F55791


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"version": 99}, "upgrade elmgen"),
        ({"format": "other"}, "format"),
        ({"dt": -1}, "dt must be"),
        ({"weights": [[1.0]]}, "weights must have the shape"),
        ({"weights": [[1.0], [1.0, 2.0]]}, "weights"),
        ({"name": "x; system()"}, "C prefix"),
        ({"wieghts": []}, "unknown field `wieghts`"),
        ({"learner": {"kind": "lyapunov", "A": [[2.0]], "gain": 1}}, "Hurwitz"),
    ],
)
def test_a_damaged_file_is_explained(tmp_path, changes, complaint):
    path = tmp_path / "damaged.json"
    path.write_text(json.dumps(json.loads(STORED.read_text()) | changes))
    with pytest.raises(elmgen.InputError, match=rf"damaged\.json.*{complaint}"):
        elmgen.load(path)


@pytest.mark.parametrize("content", [b"", b"t,u,y\n", b"\xff\xfe", b"[" * 100_000])
def test_any_other_file_is_refused(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(elmgen.InputError, match="not a usable design"):
        elmgen.load(tmp_path / "other")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("my motor-2", "my_motor_2"),
        ("Drehzahl_ä", "Drehzahl_a"),
        ("3phase", "model_3phase"),
        ("size", "model_size"),
    ],
)
def test_any_stem_becomes_a_c_prefix(text, name):
    assert c_name(text) == name
