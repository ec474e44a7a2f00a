"""The learners' mathematics, against the theory and against other solvers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.linalg import expm

from elmgen.model.batch import ridge_solution
from elmgen.model.covariance import from_root, isotropic, square_root
from elmgen.model.features import features
from elmgen.model.learners import Lyapunov, OsElm
from elmgen.model.parts import Signal
from elmgen.model.reference import Reference
from elmgen.native.identifier import Identifier
from tests.designs import make_design


def bare(learner, **changes):
    """Two states and an input, in scaled units, with every safeguard off."""
    design = make_design("lyapunov", 1, 2, 5, guards=False, dead_zone=0, cold=True, number="float64")
    inputs, outputs = (tuple(Signal(s.name, -1, 1) for s in side) for side in (design.inputs, design.outputs))
    return design.replace(inputs=inputs, outputs=outputs, learner=learner, **changes)


def phi_of(design, y, u):
    return features(design.hidden, np.concatenate([y, u], axis=-1))


@given(st.floats(-4, 0), st.floats(-2, 9), st.floats(0, 2.5), st.integers(0, 1000))
def test_v_never_rises_at_any_period_and_gain(log_dt, log_gain, log_rate, seed):
    dt, gain, rates = 10**log_dt, 10**log_gain, np.array([1.0, 0.3]) * 10**log_rate
    design, rng = bare(Lyapunov(-np.diag(rates), gain), dt=dt), np.random.default_rng(seed)
    a, psi = np.exp(-rates * dt), -np.expm1(-rates * dt) / rates
    true_weights = 0.02 * rng.standard_normal(design.weights.shape)
    true_weights[5:7] -= 0.5 * np.eye(2)

    reference, y, values = Reference(design), np.zeros(2), []
    reference.step([0.0], y)
    for u in rng.uniform(-1, 1, (60, 1)):
        y = y + phi_of(design, y, u) @ true_weights
        reference.step(u, y)
        # The paper's W is ours over psi.
        misfit = (((true_weights - reference.law.weights) / psi) ** 2).sum(axis=0)
        values.append(a * dt / psi * reference.law.observer_error**2 / 2 + misfit / (2 * gain))
    assert (np.diff(values, axis=0) <= 1e-12 * values[0]).all()
    assert (values[-1] < values[0]).all()


@pytest.mark.parametrize("A", [[[-5, 0], [0, -9]], [[-5, 7], [-3, -2]]], ids=["diagonal", "full"])
def test_the_law_tends_to_the_continuous_one(A):
    A, gain = np.array(A, dtype=float), 20.0
    design = bare(Lyapunov(A, gain))

    def state(t):
        return np.array([0.6 * np.sin(3 * t), 0.4 * np.cos(5 * t)])

    def drive(t):
        return np.array([np.sin(2 * t + 1)])

    def paper(t, packed):
        estimate, W = packed[:2], packed[2:].reshape(-1, 2)
        phi = phi_of(design, state(t), drive(t))
        return np.concatenate([A @ estimate + phi @ W, gain * np.outer(phi, state(t) - estimate).ravel()])

    start = np.concatenate([state(0), np.zeros(design.weights.size)])
    expected = solve_ivp(paper, (0, 1), start, rtol=1e-10, atol=1e-12).y[2:, -1].reshape(-1, 2)

    def distance(steps):
        dt = 1 / steps
        a = expm(A * dt)
        # The paper's W = 0 leaves dz/dt = A z.
        at_zero = np.zeros_like(design.weights)
        at_zero[5:7] = (a - np.eye(2)).T
        reference = Reference(design.replace(dt=dt, weights=at_zero))
        for k in range(steps + 1):
            reference.step(drive((k - 1) * dt), state(k * dt))
        W = np.linalg.solve(np.linalg.solve(A, a - np.eye(2)), (reference.law.weights - at_zero).T).T
        return np.abs(W - expected).max() / np.abs(expected).max()

    coarse, fine = distance(500), distance(2000)
    assert fine < 0.01
    assert coarse / fine == pytest.approx(4, rel=0.15)


@pytest.mark.parametrize("implementation", [Reference, Identifier])
@pytest.mark.parametrize("first_batch", [0, 50], ids=["cold", "warm"])
def test_oselm_without_safeguards_equals_batch_ridge(implementation, first_batch):
    rng, ridge = np.random.default_rng(0), 0.01
    u, y = rng.uniform(-1, 1, (300, 1)), rng.uniform(-1, 1, (301, 2))
    design = bare(OsElm(forgetting=1.0, covariance=isotropic(9, 1 / ridge)))
    H, targets = phi_of(design, y[:-1], u), np.diff(y, axis=0)
    if first_batch:
        weights, covariance = ridge_solution(H[:first_batch], targets[:first_batch], ridge)
        design = design.replace(weights=weights, learner=OsElm(forgetting=1.0, covariance=covariance))

    model = implementation(design)
    model.step([0.0], y[first_batch])
    for k in range(first_batch, 300):
        model.step(u[k], y[k + 1])
    learned = model.weights if implementation is Identifier else model.law.weights
    np.testing.assert_allclose(
        learned, np.linalg.solve(H.T @ H + ridge * np.eye(9), H.T @ targets), atol=1e-10
    )


@given(st.integers(1, 8), st.integers(0, 5), st.integers(0, 1000))
def test_the_factors_of_p_multiply_back(n, extra, seed):
    root = np.random.default_rng(seed).standard_normal((n, n + extra))
    again = square_root(from_root(root))
    np.testing.assert_allclose(again @ again.T, root @ root.T, atol=1e-10)
