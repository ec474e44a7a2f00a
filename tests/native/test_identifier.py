from concurrent.futures import ThreadPoolExecutor
from copy import copy

import numpy as np
import pytest

from elmgen.errors import InputError, ToolError
from elmgen.model.file import save
from elmgen.model.reference import Reference
from elmgen.model.replay import step_inputs
from elmgen.model.status import Status
from elmgen.native.compiler import shared_library
from elmgen.native.identifier import Identifier
from elmgen.native.kernel import Kernel
from tests.designs import make_design, make_record

SINGLE = make_design("lyapunov")
MULTI = make_design("lyapunov", 2, 2)


def samples(design, n=60):
    record = make_record(design, n)
    return step_inputs(design, record.u), record.y


@pytest.mark.parametrize("kind", [Identifier, Kernel])
@pytest.mark.parametrize("form", [np.array, list, tuple, np.float32, np.atleast_2d])
def test_steps_equal_a_run_for_any_form_of_row(kind, form):
    u, y = samples(MULTI)
    model, run = kind(MULTI), Identifier(MULTI).run(u, y)
    steps = [model.step(form(held), form(reading)) for held, reading in zip(u, y, strict=True)]
    np.testing.assert_array_equal([prediction for prediction, _ in steps], run.predictions)
    assert [flags for _, flags in steps] == run.flags.tolist()


@pytest.mark.parametrize("form", [int, float, np.float32, np.array])
def test_a_single_signal_may_be_a_scalar(form):
    model = Identifier(SINGLE)
    predictions = [model.step(form(u), form(y))[0] for u, y in ((1, 100), (2, 101))]
    np.testing.assert_array_equal(predictions, Identifier(SINGLE).run([1, 2], [100, 101]).predictions)


@pytest.mark.parametrize("kind", [Identifier, Reference])
def test_a_design_may_be_given_as_its_path(kind, tmp_path):
    path, u = tmp_path / "single.json", np.ones((3, 1))
    with pytest.raises(InputError, match="cannot read"):
        kind(path)
    save(SINGLE, path)
    for form in (path, str(path)):
        np.testing.assert_array_equal(kind(form).forecast(u), kind(SINGLE).forecast(u))


def test_a_plant_with_no_inputs_takes_none():
    design = make_design("lyapunov", 0, 2)
    model, (_, y) = Identifier(design), samples(design)
    steps = [model.step(None, reading)[0] for reading in y]
    np.testing.assert_array_equal(steps, Identifier(design).run(None, y).predictions)
    assert model.forecast(n=3).shape == (3, 2)


@pytest.mark.parametrize(
    "u", [None, 1.0, [1.0], [1.0, 2.0, 3.0], [[1.0], [2.0]], np.ones((2, 2)), ["a", "b"], "12", {1: 2, 3: 4}]
)
def test_a_wrong_sample_is_refused_and_changes_nothing(u):
    model = Identifier(MULTI)
    with pytest.raises(InputError, match=r"^u "):
        model.step(u, [100.0, 100.0])
    assert model.step([1.0, 1.0], [120.0, 130.0])[0] == pytest.approx([120.0, 130.0])


def test_a_number_too_large_for_float32_is_a_bad_sample():
    model = Identifier(SINGLE)
    assert Status.BAD_SAMPLE in model.step(1.0, 1e300)[1]
    assert model.run([1.0], [1e300]).flags[0] & Status.BAD_SAMPLE


def test_a_run_takes_strided_arrays_and_no_rows():
    u, y = samples(MULTI)
    strided = Identifier(MULTI).run(np.asfortranarray(u), np.repeat(y, 2, axis=0)[::2])
    np.testing.assert_array_equal(strided.predictions, Identifier(MULTI).run(u, y).predictions)
    assert Identifier(MULTI).run(u[:0], y[:0]).predictions.shape == (0, 2)


def test_free_runs_are_forecasts_between_steps():
    u, y = samples(MULTI)
    model, expected = Identifier(MULTI), []
    for start in range(0, len(y), 25):
        expected.append(model.forecast(u[start : start + 25]))
        model.run(u[start : start + 25], y[start : start + 25])
    np.testing.assert_array_equal(Identifier(MULTI).free_runs(u, y, 25), np.vstack(expected))


def test_kernels_of_different_designs_can_take_turns_and_threads():
    designs = [make_design("lyapunov", n_hidden=3 + seed, seed=seed) for seed in range(4)]
    u, y = samples(SINGLE, 300)
    alone = [Kernel(design).run(u, y).predictions for design in designs]
    kernels = [Kernel(design) for design in designs]
    turns = [[kernel.step(*sample)[0] for kernel in kernels] for sample in zip(u, y, strict=True)]
    np.testing.assert_array_equal(np.swapaxes(turns, 0, 1), alone)
    with ThreadPoolExecutor(4) as pool:
        threaded = list(pool.map(lambda design: Kernel(design).run(u, y).predictions, designs))
    np.testing.assert_array_equal(threaded, alone)


def test_a_library_is_built_once_and_a_failed_build_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("ELMGEN_CACHE", str(tmp_path))
    with pytest.raises(ToolError, match="could not compile"):
        shared_library({"a.c": "not C"}, "a.c")
    library = shared_library({"a.c": "int a;"}, "a.c")
    built = library.stat().st_ino
    assert shared_library({"a.c": "int a;"}, "a.c").stat().st_ino == built
    assert list(tmp_path.iterdir()) == [library]


@pytest.mark.parametrize("kind", [Identifier, Kernel])
def test_a_copy_goes_on_as_the_original_would_and_leaves_it_alone(kind):
    u, y = samples(MULTI)
    model = kind(MULTI)
    model.run(u[:30], y[:30])
    ahead = copy(model).run(u[30:], y[30:])
    np.testing.assert_array_equal(ahead.predictions, Identifier(MULTI).run(u, y).predictions[30:])
    np.testing.assert_array_equal(model.run(u[30:], y[30:]).predictions, ahead.predictions)
