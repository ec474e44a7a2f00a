"""The designer's numerical parts, each against an answer found another way."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from elmgen.data.sources import dataset_from_arrays
from elmgen.identify.frame import Frame
from elmgen.identify.free_run import FreeRuns
from elmgen.identify.judge import stays_bounded
from elmgen.identify.limits import choose_limits
from elmgen.identify.network import Network, linear_network
from elmgen.identify.options import Options
from elmgen.identify.outliers import outliers
from elmgen.identify.samples import cut, rows_of
from elmgen.identify.study import make_study
from elmgen.model.parts import Term
from elmgen.model.reference import Reference
from elmgen.model.scaling import Scaling
from tests.designer.plants import linear, log

TERMS = (Term("a", 1), Term("a", 1, 3.0), Term("b", 2), Term("b", 2, 2.0), Term("u", 1), Term("u", 2, 1.5))


def study_of(**arrays):
    dataset = dataset_from_arrays(**arrays, dt=0.1)
    limits = choose_limits(dataset, Options())
    return make_study(dataset, *limits), Frame(0.1, None, *limits, Options(number="float64"))


@pytest.fixture(scope="module")
def two_outputs():
    data, rng = log(linear, 200), np.random.default_rng(0)
    study, frame = study_of(
        u=data["u"], y=np.column_stack([data["y"], data["y"] ** 2]), output_names=["a", "b"]
    )
    return study, frame, Network(TERMS, rng.normal(0, 0.6, (3, 7)), rng.normal(0, 0.04, (10, 2)))


def test_free_runs_are_the_reference_s_forecasts(two_outputs):
    study, frame, network = two_outputs
    u, y = (
        Scaling(frame.inputs).unscale(study.samples.u[:, :1]),
        Scaling(frame.outputs).unscale(study.samples.y),
    )
    reference = Reference(frame.frozen(network))
    reference.set_learning(False)
    for k in range(50, 60):
        reference.step(u[k - 1], y[k])
    errors = FreeRuns(study.samples, np.array([[60, 30]])).errors(network)
    expected = Scaling(frame.outputs).scale(reference.forecast(u[59:89]))
    np.testing.assert_allclose(study.samples.y[60:90] - errors, expected, atol=1e-12)


def test_the_jacobian_matches_finite_differences(two_outputs):
    study, _, network = two_outputs
    runs = FreeRuns(study.samples, np.array([[50, 12], [90, 1], [100, 20]]))
    nudged = [
        [runs.errors(network.with_parameters(network.parameters + sign * nudge)).ravel() for sign in (-1, 1)]
        for nudge in 1e-6 * np.eye(len(network.parameters))
    ]
    expected = np.array([(before - after) / 2e-6 for before, after in nudged]).T
    np.testing.assert_allclose(runs.linearised(network, trainable=True)[1], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("by_level", "by_speed", "bounded"),
    [(-0.1, 0.5, True), (0.0, 0.5, True), (0.0, 1.0, True), (0.01, 0.0, False), (0.0, 1.01, False)],
    ids=["stable", "integrator", "double integrator", "slow blow-up", "runaway speed"],
)
def test_a_ramp_is_no_blow_up(by_level, by_speed, bounded):
    terms, weights = (Term("y", 1), Term("y", 1, 1.0), Term("u", 1)), [[by_level], [by_speed], [0.01], [0.0]]
    assert stays_bounded(study_of(**log(linear, 200))[0], linear_network(terms, np.array(weights))) == bounded


@given(st.lists(st.integers(1, 300), min_size=1, max_size=5), st.integers(1, 400), st.integers(1, 4))
def test_runs_cover_every_row_equally_and_cross_no_gap(lengths, longest, overlap):
    spans = np.column_stack([1000 * np.arange(len(lengths)), lengths])
    runs = cut(spans, longest, overlap)
    assert sorted(rows_of(runs)) == sorted(np.repeat(rows_of(spans), overlap))
    assert 1 <= runs[:, 1].min() <= runs[:, 1].max() <= longest + 1


@given(st.lists(st.integers(40, 200), min_size=1, max_size=10))
def test_held_out_rows_are_never_fitted(lengths):
    logs = [log(linear, rows, seed) for seed, rows in enumerate(lengths)]
    study, _ = study_of(u=[data["u"] for data in logs], y=[data["y"] for data in logs])
    fitted, held_out = set(rows_of(study.fitted)), set(rows_of(study.held_out))
    assert not fitted & held_out
    assert fitted | held_out == set(rows_of(study.whole))
    assert min(len(fitted), len(held_out)) > 0


def test_a_network_that_is_right_only_within_the_data_is_an_outlier():
    study, _ = study_of(**log(linear, 400))
    terms = Term("y", 1), Term("u", 1)
    alike = [linear_network(terms, np.array([[-0.2], [0.2 + i / 1000], [0.0]])) for i in range(6)]
    # This unit is flat for every input in the log, and the constant cancels it there.
    bent = Network(terms, np.array([[0.0, 20.0, -18.0]]), np.array([[0.1], [-0.2], [0.2], [0.1]]))
    runs = FreeRuns(study.samples, study.whole)
    np.testing.assert_allclose(runs.errors(bent), runs.errors(alike[0]), atol=1e-12)
    assert outliers(study, [bent, *alike]) == [True] + [False] * 6
