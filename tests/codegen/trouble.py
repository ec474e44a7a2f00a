"""A run that takes an implementation through every safeguard, beside the reference."""

import numpy as np

from elmgen.model.replay import step_inputs
from elmgen.native.agreement import Agreement
from tests.designs import make_record


def troubled_samples(design):
    """A record with every kind of fault in it, and good stretches between them."""
    record = make_record(design, 520)
    u, y = step_inputs(design, record.u), record.y.copy()
    y[0, 0] = y[30, 0] = y[40:43, -1] = np.nan
    y[50, 0], y[60, -1] = np.inf, -1e30
    u[70, :1], u[80, -1:], u[90, :1] = np.nan, 8.5, 100.0
    if design.guards or design.law.template != "kalman":  # a filter that believes these turns chaotic
        y[100, 0] += 140
        y[110:116, -1] += 140
        y[130:160, 0] = y[129, 0]
    y[170, -1] = y[169, -1]
    y[171:195:3, 0] = y[172:195:3, 0] = np.nan
    u[200:480] = u[199]
    y[200:480] = y[199] + np.random.default_rng(0).normal(0, 0.2, y[200:480].shape)
    y[430:480] += 12
    u[330:400] = 0.0
    return u, y


def assert_agrees(model):
    """Returns every flag that the model raised."""
    u, y = troubled_samples(model.design)
    agreement = Agreement(model.design)
    model.prime()
    agreement.prime()
    run = model.run(u, y)
    agreement.check(u, y, *run)
    agreement.check_weights(model.weights)
    agreement.check_forecast(u[:8], model.forecast(u[:8]))
    if "forecast_band" in model.design.law.calls():
        agreement.check_band(u[64:74], *model.forecast_band(u[64:74]))
    if "condition" in model.design.law.calls():
        agreement.check_condition(model.condition())
    for side in (model, agreement):
        side.reset_history()
        side.set_learning(False)
    for rows in (slice(1, 2), slice(2, 35)):
        agreement.check(u[rows], y[rows], *model.run(u[rows], y[rows]))
        agreement.check_forecast(u[:2], model.forecast(u[:2]))
    agreement.check_weights(model.weights)
    assert agreement.mismatch is None, f"{model.design}: {agreement.mismatch}"
    assert not agreement.parted
    return np.bitwise_or.reduce(run.flags)
