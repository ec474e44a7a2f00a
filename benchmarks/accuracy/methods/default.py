"""elmgen with default options, through its float32 C. Release 0.1.0 runs this file too."""

from collections.abc import Sequence
from functools import partial

import numpy as np

import elmgen
from elmgen.model.evidence import TRAINED

from ..problem import Array, Calibration, Declined, Log, Model, Training


def fit(training: Training, seed: int) -> Model:
    u, y = map(list, zip(*training.logs, strict=True))
    try:
        design = elmgen.design(u=u, y=y, dt=training.dt, seed=seed)
    except elmgen.ElmgenError as error:
        raise Declined(f"refused: {error}") from error
    size = f"{len(design.regressor)} regressors, {design.n_hidden} units"
    if states := getattr(design, "hidden_states", None):
        size += f", {states if isinstance(states, int) else len(states)} hidden states"
    return Model(partial(_free_run, design), size, partial(_calibration, design, training.warm_up))


def _warmed_up(design: elmgen.Design, u: Array, warm_up: Array) -> tuple[elmgen.Identifier, Array]:
    """A frozen model that has seen the warm-up, and the inputs for its steps from there on."""
    u = np.vstack([u[: design.input_lag], u[: len(u) - design.input_lag]])
    model = elmgen.Identifier(design)
    model.set_learning(False)
    model.run(u[: len(warm_up)], warm_up)
    return model, u[len(warm_up) :]


def _free_run(design: elmgen.Design, u: Array, warm_up: Array) -> Array:
    model, rest = _warmed_up(design, u, warm_up)
    return model.forecast(rest)


def _calibration(design: elmgen.Design, warm_up: int, logs: Sequence[Log]) -> Calibration:
    """Free runs as long as those that the verdict speaks of."""
    evidence, errors = design.evidence, []
    for u, y in logs:
        model, rest = _warmed_up(design, u, y[:warm_up])
        errors.append(model.free_runs(rest, y[warm_up:], evidence.horizon) - y[warm_up:])
    fresh = np.sqrt(np.mean(np.vstack(errors) ** 2, axis=0))
    cautioned = bool(evidence.at_rest or getattr(evidence, "cautions", ()))
    return Calibration(float(np.max(fresh / evidence.score(TRAINED).free_run)), cautioned)
