"""Held-out errors in engineering units, through the C in the number format that ships."""

import numpy as np

from elmgen.adaptation.replay import Replay
from elmgen.arrays import Array
from elmgen.identify.network import Network
from elmgen.identify.prediction import Runs
from elmgen.identify.samples import Spans, cut, rows_of
from elmgen.identify.split import Split
from elmgen.identify.statistics import rms
from elmgen.model.design import Design
from elmgen.model.evidence import LAST_SAMPLE, LINEAR, TRAINED, Errors, Score
from elmgen.model.learners import Lyapunov
from elmgen.model.scaling import Scaling
from elmgen.native.kernel import Kernel

BLOWN_UP = 1e3


def all_scores(split: Split, trained: Design, learners: list[Design], linear: Network) -> tuple[Score, ...]:
    return (
        frozen_score(split, TRAINED, trained),
        *(_learner_score(split, design) for design in learners),
        _linear_score(split, trained, linear),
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


def linear_forecasts(split: Split, network: Network, spans: Spans, horizon: int) -> Array:
    """Scaled. Like the design's, each starts from a filter's estimate and not from raw readings."""
    runs = (
        Runs(split.samples, spans, innovations=True)
        if horizon == 1
        else Runs(split.samples, cut(spans, horizon))
    )
    return runs.states(network.as_of_now()).clip(-1e9, 1e9)


def linear_errors(split: Split, network: Network, spans: Spans, horizon: int) -> Array:
    samples, rows = split.samples, rows_of(spans)
    gaps = samples.target[rows] - linear_forecasts(split, network, spans, horizon)
    return samples.weighting.at(rows).errors(gaps) if samples.weighting else gaps


def _linear_score(split: Split, design: Design, linear: Network) -> Score:
    errors = (linear_errors(split, linear, split.held_out, ahead) for ahead in (1, split.horizon))
    return Score(LINEAR, *(_in_units(design, each) for each in errors))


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
