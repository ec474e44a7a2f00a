"""Held-out errors in engineering units, through the C in the number format that ships."""

import numpy as np

from elmgen.adaptation.replay import Replay
from elmgen.arrays import Array
from elmgen.identify.split import Split
from elmgen.identify.statistics import rms
from elmgen.model.design import Design
from elmgen.model.evidence import LAST_SAMPLE, LINEAR, TRAINED, Errors, Score
from elmgen.model.learners import Lyapunov
from elmgen.model.scaling import Scaling
from elmgen.native.kernel import Kernel

BLOWN_UP = 1e3


def all_scores(split: Split, trained: Design, learners: list[Design], linear: Design) -> tuple[Score, ...]:
    return (
        frozen_score(split, TRAINED, trained),
        *(_learner_score(split, design) for design in learners),
        frozen_score(split, LINEAR, linear),
        _last_sample_score(split, trained),
    )


def frozen_score(split: Split, label: str, design: Design) -> Score:
    return Score(label, *_frozen_errors(split, Kernel(design)))


def _learner_score(split: Split, design: Design) -> Score:
    """Frozen after adapting through the fitted rows, and then tracking on."""
    model = Kernel(design)
    Replay(split, split.fitted, design).one_step(model, learning=True)
    frozen = _frozen_errors(split, model)
    tracking = Replay(split, split.held_out, design).one_step(model, learning=True)
    return Score(design.learner_name, *frozen, _in_units(design, tracking))


def _last_sample_score(split: Split, design: Design) -> Score:
    replay = Replay(split, split.held_out, design)
    return Score(
        LAST_SAMPLE, *(_in_units(design, replay.holding_last(ahead)) for ahead in (1, split.horizon))
    )


def error_bound(split: Split, trained: Design, lyapunov: Design) -> float:
    """The paper's Gamma = xi / |lambda_max(A)|, with xi the worst rate that the trained model misses."""
    assert isinstance(lyapunov.learner, Lyapunov)
    missed = Replay(split, split.fitted, trained).one_step(Kernel(trained), learning=False)
    slowest = float(-np.linalg.eigvals(lyapunov.learner.A).real.max())
    return float(f"{np.linalg.norm(missed, axis=1).max() / trained.dt / slowest:.3g}")


def _frozen_errors(split: Split, model: Kernel) -> tuple[Errors | None, Errors | None]:
    design = model.design
    replay = Replay(split, split.held_out, design)
    return _in_units(design, replay.one_step(model, False)), _in_units(
        design, replay.free_run(model, split.horizon)
    )


def _in_units(design: Design, errors: Array) -> Errors | None:
    sizes = rms(errors)
    in_units = sizes * Scaling(design.outputs).half_range
    return None if sizes.max() > BLOWN_UP else tuple(float(f"{size:.4g}") for size in in_units)
