"""Designs of other shapes on every board, real or emulated."""

import pytest

from elmgen.hil.chip import Chip
from elmgen.hil.link import Link
from elmgen.native.agreement import Agreement
from elmgen.targets.firmware import Firmware
from elmgen.targets.ports import open_port
from tests.designs import make_design, make_record
from tests.hil.lines import all_steps

SHAPES = {
    "no inputs": {"learner": "oselm", "n_inputs": 0, "n_outputs": 3, "n_hidden": 3},
    "a sample larger than an Uno's buffer": {"learner": "lyapunov", "n_inputs": 15, "n_outputs": 2},
    "the full kalman": {"learner": "kalman", "n_hidden": 3},
    "the small kalman on an angle": {"learner": "kalman", "small": True, "wrap": True, "lags": 2},
    "float64": {"learner": "lyapunov", "n_outputs": 2, "coupled": True, "number": "float64"},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_it_agrees_with_the_reference(board, running, shape):
    design = make_design(**SHAPES[shape])
    if design.number == "float64" and not board.float64:
        design = design.replace(number="float32")
    record, agreement = make_record(design, 100), Agreement(design)
    with running(Firmware(board, design)) as port, open_port(port, board) as line:
        chip = Chip(Link(line, patience=60), design)
        agreement.check(record.u, record.y, *all_steps(chip, record.u, record.y))
        agreement.check_weights(chip.weights())
    assert (agreement.steps, agreement.mismatch) == (100, None)
