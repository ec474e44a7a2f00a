"""jax-sysid: the residual recurrent network of its README, started from its linear fit.

The order, and whether the network is kept, go by the free run in validation. The winner is then fitted on,
to all the training rows. Each free run starts from the state that jax-sysid finds for the warm-up.
"""

from collections.abc import Sequence
from functools import partial

import jax
import numpy as np
from jax_sysid import models

from ..problem import Array, Log, Model, Training, relative_error

jax.config.update("jax_enable_x64", True)

STATES_AN_OUTPUT = (2, 4, 8)
UNITS = 8
ADAM_STEPS, LBFGS_STEPS = 200, 1000
REGULARISATION = 1e-6


def fit(training: Training, seed: int) -> Model:
    u, y = (np.vstack(side) for side in zip(*training.logs, strict=True))
    scales = u.mean(axis=0), u.std(axis=0), y.mean(axis=0), y.std(axis=0)
    fitted, held_out = training.split()
    candidates = []
    for n_states in y.shape[1] * np.array(STATES_AN_OUTPUT):
        linear = models.LinearModel(int(n_states), y.shape[1], u.shape[1], feedthrough=True, seed=seed)
        _train(linear, fitted, scales)
        network = _network(linear, np.random.default_rng(seed))
        _train(network, fitted, scales)
        candidates += [linear, network]
    best = min(
        candidates,
        key=lambda model: relative_error(partial(_free_run, model, scales), held_out, training.warm_up),
    )
    _train(best, training.logs, scales, adam_steps=0)
    size = f"{best.nx} states, {0 if best.isLinear else 2 * UNITS} units"
    return Model(partial(_free_run, best, scales), size)


def _network(linear: models.LinearModel, rng: np.random.Generator) -> models.Model:
    nx, ny, nu = linear.nx, linear.ny, linear.nu
    a, b, c, d = linear.ssdata()
    parameters = []
    for matrix in (np.hstack([a, b]), np.hstack([c, d])):
        hidden = 0.5 * rng.standard_normal((UNITS, nx + nu))
        parameters += [matrix, hidden, np.zeros(UNITS), np.zeros((len(matrix), UNITS)), np.zeros(len(matrix))]

    def layer(x, u, matrix, hidden, bias, weights, offset):
        z = jax.numpy.concatenate([x, u])
        return matrix @ z + weights @ jax.numpy.tanh(hidden @ z + bias) + offset

    model = models.Model(
        nx,
        ny,
        nu,
        state_fcn=jax.jit(lambda x, u, params: layer(x, u, *params[:5])),
        output_fcn=jax.jit(lambda x, u, params: layer(x, u, *params[5:])),
    )
    model.init(params=parameters, x0=linear.x0)
    return model


def _train(model: models.Model, logs: Sequence[Log], scales: tuple, adam_steps: int = ADAM_STEPS) -> None:
    u_mean, u_scale, y_mean, y_scale = scales
    u, y = [(log.u - u_mean) / u_scale for log in logs], [(log.y - y_mean) / y_scale for log in logs]
    model.loss(rho_x0=REGULARISATION, rho_th=REGULARISATION)
    model.optimization(adam_epochs=adam_steps, lbfgs_epochs=LBFGS_STEPS, iprint=-1)
    model.fit(*((y, u) if len(logs) > 1 else (y[0], u[0])))


def _free_run(model: models.Model, scales: tuple, u: Array, warm_up: Array) -> Array:
    u_mean, u_scale, y_mean, y_scale = scales
    u, n = (u - u_mean) / u_scale, len(warm_up)
    start = model.learn_x0(u[:n], (warm_up - y_mean) / y_scale, verbosity=False, LBFGS_refinement=True)
    return y_mean + y_scale * np.asarray(model.predict(start, u)[0])[n:]
