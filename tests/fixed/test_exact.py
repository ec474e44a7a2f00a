"""The C against the integer reference, bit for bit."""

import re
import subprocess

import numpy as np
import pytest

import elmgen
from elmgen.codegen.output import write_sources
from elmgen.codegen.render import render
from elmgen.codegen.tuning import Tuning
from elmgen.model.fixed.arithmetic import MISSING
from elmgen.model.fixed.counts import counts_of
from elmgen.model.fixed.in_units import FixedReference
from elmgen.model.fixed.reference import IntegerReference
from elmgen.model.fixed.scales import Scales
from elmgen.model.replay import step_inputs
from elmgen.native.identifier import Identifier
from elmgen.native.verification import compare
from elmgen.targets.boards import load_board
from elmgen.targets.cycles.chip import EmulatedIdentifier
from elmgen.targets.cycles.image import cross_compile
from tests.codegen.test_compiles import STRICT, section_sizes
from tests.designs import make_record
from tests.fixed.shapes import SHAPES
from tests.needs import need_tool

each_shape = pytest.mark.parametrize("design", SHAPES, ids=lambda design: design.name)
TUNINGS = {"plain": None, "tuned": Tuning()}
each_tuning = pytest.mark.parametrize("tuning", TUNINGS.values(), ids=TUNINGS)

DRIVER = """
#include <stdio.h>
#include "NAME.c"
int main(void)
{
    static NAME_t m;
    int16_t row[U + 2 * Y];
    NAME_init(&m);
    while (fread(row, 2, U + Y, stdin) == U + Y) {
        const uint16_t flags = NAME_step_q(&m, row, row + U, row + U + Y);
        fwrite(row + U + Y, 2, Y, stdout);
        fwrite(&flags, 2, 1, stdout);
        NAME_forecast_q(&m, row, 1, row + U + Y);
        fwrite(row + U + Y, 2, Y, stdout);
    }
    return 0;
}
"""


def plant_samples(design, n):
    record = make_record(design, n)
    record.y[n // 2 :: 3, 0] = record.y[-n // 4 : -n // 5] = np.nan
    return step_inputs(design, record.u), record.y


def plant_counts(design, n):
    scales = Scales(design)
    return [counts_of(row, scales.inputs + scales.outputs) for row in np.hstack(plant_samples(design, n))]


def extreme_counts(design, n=600):
    """A plant with gaps in its readings, which starts the learning. Then any 16 bits at all, the ends
    of each range, and long pushes one way. Last, a coarse sensor's slow drift to the limits."""
    rng, width = np.random.default_rng(0), len(design.inputs + design.outputs)
    edges = [MISSING, -32767, -16384, -16383, -8200, 0, 1, 8201, 16383, 16384, 32767]
    parts = rng.integers(-32768, 32768, (n, width)), rng.choice(edges, (n, width))
    swings = rng.choice([-16383, 16383], (n, width)) - rng.integers(0, 2, (n, width))
    drift = np.linspace(7000, 8300, n)[:, None] // 16 * 16 + rng.choice([0, 0, 16], (n, width))
    drift *= (-1) ** np.arange(width)
    halved = np.abs(swings) * np.sign(swings) // 2
    return np.vstack([plant_counts(design, n), *parts, halved, swings.clip(-16383), drift]).astype(np.int16)


def expected_answers(design, rows):
    reference, n_inputs, answers = IntegerReference(design), len(design.inputs), []
    for row in rows.tolist():
        prediction, flags = reference.step(row[:n_inputs], row[n_inputs:])
        answers.append([*prediction, flags, *reference.forecast([row[:n_inputs]])[0]])
    return answers


@each_shape
def test_verify_finds_no_differing_bit(design):
    result = elmgen.verify(design, steps=300)
    assert result.mismatch is None
    assert all(check.tolerance == (0, 0) for check in result.checks)


def test_verify_notices_one_count():
    design = SHAPES[0]
    sources = render(design)
    sources["motor.c"] = sources["motor.c"].replace("ROUNDED(change, 8)", "ROUNDED(change - 1, 8)")
    assert "prediction" in compare(design, lambda: Identifier(design, sources), 300).mismatch


@each_shape
@each_tuning
def test_extreme_counts_agree_with_no_undefined_behaviour(design, tuning, tmp_path):
    write_sources(render(design, tuning), tmp_path)
    sizes = [f"-DU={len(design.inputs)}", f"-DY={len(design.outputs)}"]
    (tmp_path / "main.c").write_text(DRIVER.replace("NAME", design.name))
    checks = ["-fsanitize=undefined,bounds-strict", "-fno-sanitize-recover=all"]
    subprocess.run([need_tool("gcc"), *checks, *sizes, "main.c", "-o", "main"], cwd=tmp_path, check=True)
    rows = extreme_counts(design)
    run = subprocess.run(tmp_path / "main", input=rows.tobytes(), capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
    assert np.frombuffer(run.stdout, np.int16).reshape(len(rows), -1).tolist() == expected_answers(
        design, rows
    )


@each_shape
@pytest.mark.parametrize(
    ("board", "tuning"),
    [("uno", "plain"), ("uno", "tuned"), ("microbit", "tuned"), ("nucleo-f446re", "tuned")],
)
def test_extreme_counts_agree_in_each_chip_s_own_instructions(design, board, tuning):
    need_tool(load_board(board).compiler)
    chip, reference = EmulatedIdentifier(design, board, tuning=TUNINGS[tuning]), IntegerReference(design)
    core, n_inputs, size = chip.core, len(design.inputs), 2 * len(design.outputs)
    instance = core.address(f"{design.name}_instance")
    for row in extreme_counts(design, 120):
        u, y = np.split(row, [n_inputs])
        buffers = core.place(u.tobytes(), y.tobytes(), bytes(size))
        flags = core.call(f"{design.name}_step_q", instance, *buffers)
        prediction = np.frombuffer(core.read(buffers[2], size), np.int16).tolist()
        assert (prediction, flags) == reference.step(u.tolist(), y.tolist())
    assert (chip.weights == reference.law.weights).all()
    assert (chip.weights != Identifier(design).weights).any()


@pytest.mark.parametrize("board", ["host", "uno", "microbit", "nucleo-f446re"])
@pytest.mark.parametrize("design", [SHAPES[4], SHAPES[5]], ids=lambda design: design.name)
def test_positions_in_units_agree(design, board):
    """Near the origin and far from it, through jumps and through values that are no readings."""
    if board != "host":
        need_tool(load_board(board).compiler)
    chip = Identifier(design) if board == "host" else EmulatedIdentifier(design, board, tuning=Tuning())
    reference, (u, y) = FixedReference(design), plant_samples(design, 400)
    for start, offset in ((100, 150.0), (130, 4e4), (160, -3e7), (260, 1e8)):
        y[start:, 0] += offset
    y[50, 0], y[60, 0], y[70, 0] = np.inf, 3e38, 1e6
    predictions, flags = chip.run(u, y)
    expected = [reference.step(*sample) for sample in zip(u, y, strict=True)]
    assert flags.tolist() == [status for _, status in expected]
    np.testing.assert_array_equal(predictions, [prediction for prediction, _ in expected])
    np.testing.assert_array_equal(chip.forecast(u[:20]), reference.forecast(u[:20]))


@each_shape
def test_without_a_tuning_the_c_is_plain(design):
    code = render(design)[f"{design.name}.c"]
    assert not re.findall(r"asm|[Pp]ragma|__attribute__|__builtin|__ARM|__thumb", code)


@pytest.mark.parametrize("language", ["-std=c99", "-std=gnu99", "-x c++ -std=c++11"])
@pytest.mark.parametrize(
    "compiler",
    [
        "gcc -O2",
        "clang -O2",
        "arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -Os",
        "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -O2",
        "avr-gcc -mmcu=atmega328p -Os",
    ],
)
@each_tuning
def test_it_compiles_without_a_warning(tmp_path, compiler, language, tuning):
    files = [write_sources(render(design, tuning), tmp_path)[1] for design in SHAPES]
    program, *flags = f"{compiler} {language} {STRICT}".split()
    on_avr = "avr" in program
    command = [need_tool(program), *flags, "-c" if on_avr else "-fsyntax-only", *files]
    build = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert build.returncode == 0, build.stderr[:4000]
    for file in files if on_avr else ():
        sizes = section_sizes(file.with_suffix(".o"))
        assert sum(size for name, size in sizes.items() if name.startswith((".data", ".rodata", ".bss"))) == 0


@pytest.mark.parametrize("board", ["microbit", "uno"])
def test_the_calls_on_counts_link_no_floating_point(board):
    need_tool(load_board(board).compiler)

    def float_routines(*calls):
        image = cross_compile(load_board(board), render(SHAPES[4]), [f"axis_{call}" for call in calls])
        return [name for name in image.addresses if name.endswith(("sf3", "_fmul"))]

    assert float_routines("step")
    assert not float_routines("init", "step_q", "forecast_q", "set_learning", "reset_history")
