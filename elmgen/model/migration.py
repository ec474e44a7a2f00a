"""Design files of format version 1, as version 2. The model, and so every frozen forecast, is the same."""

import math
from typing import Any, get_args

import msgspec
import numpy as np

from elmgen.arrays import Array
from elmgen.errors import InputError
from elmgen.model.checks import check
from elmgen.model.design import Design, digest_of
from elmgen.model.discrete import rounded
from elmgen.model.evidence import TRAINED, Evidence
from elmgen.model.features import features, regressor, slots
from elmgen.model.fixed import ranges
from elmgen.model.fixed.gains import widest_step
from elmgen.model.fixed.scales import Demands, precision
from elmgen.model.history import History, pushed
from elmgen.model.learners import Filtered, Lyapunov, OsElm
from elmgen.model.learners.base import CHANGE_THRESHOLD, ResidualTest
from elmgen.model.learners.regression import Readout
from elmgen.model.parts import (
    Covariance,
    Excitation,
    Guards,
    Layer,
    Number,
    Origin,
    Part,
    Precision,
    Sensor,
    Signal,
    Term,
)
from elmgen.model.requirements import check_positive, check_widths, require
from elmgen.model.scaling import Scaling
from elmgen.model.training import SIGMAS
from elmgen.model.trajectory import Trajectory, window_near

# Version 1's fields in version 1's order, which its hash depends on.


class _Lyapunov(Part, frozen=True, tag="lyapunov", tag_field="kind"):
    A: Array
    gain: float


class _OsElm(Part, frozen=True, tag="oselm", tag_field="kind"):
    forgetting: float
    covariance: Covariance


class _Filtered(Part, frozen=True, tag="filtered", tag_field="kind"):
    alpha: float
    forgetting: float
    covariance: Covariance


class _Monitor(Part, frozen=True):
    threshold: Array
    period: int
    memory: int = 1
    resting_gain: float = msgspec.field(default=1.0, name="calm")
    settling: int = 0
    clears_below: float = 0.75


class _Guards(Part, frozen=True):
    spike: Array
    input_step: Array
    output_step: Array
    hold: int
    lasting_error: Array
    stuck_after: int
    stuck_error: Array | None = None
    monitor: _Monitor | None = None


class Version1(Part, frozen=True, kw_only=True):
    name: str
    dt: float
    number: Number
    time_column: str | None = None
    inputs: tuple[Signal, ...]
    outputs: tuple[Signal, ...]
    regressor: tuple[Term, ...]
    hidden: Layer
    weights: Array
    learner: _Lyapunov | _OsElm | _Filtered
    dead_zone: Array
    guards: _Guards | None
    smoothing: float = 0.0
    static: bool = False
    sensors: tuple[Sensor, ...] | None = None
    evidence: Evidence | None = None


LASTING_WINDOW, LASTING_SIGMAS = 32, 6
"""Version 1's `lasting_error` is at least so many sigma of the mean innovation over so many samples."""
HOLD = 5
"""Its `hold` is this many correlation times."""
LEVELS, MOST_ROWS = 40, 3000
GOLDEN = (math.sqrt(5) - 1) / 2


def migrated(old: Version1) -> Design:
    kept = {field: getattr(old, field) for field in Design.__struct_fields__ if hasattr(old, field)}
    kind = {_Lyapunov: Lyapunov, _OsElm: OsElm, _Filtered: Filtered}[type(old.learner)]
    learner = kind(**msgspec.structs.asdict(old.learner), dead_zone=old.dead_zone, smoothing=old.smoothing)
    kept.update(learner=learner, guards=None)
    design = Design(**kept)
    check(design.replace(number="float64" if design.number == "fixed" else design.number))
    changes: dict[str, Any] = {"band": _band(design)}
    if guards := old.guards:
        check_positive("guards.lasting_error", guards.lasting_error + 1e-20, len(old.outputs))
        check_widths("guards.output_step", guards.output_step, len(old.outputs))
        check_widths("guards.spike", guards.spike, len(old.outputs))
        require(1 <= guards.hold < 2**16, "guards.hold must be 1 to 65535")
        excitation = Excitation(window_near(guards.hold / HOLD), float(guards.output_step.min() ** 2 + 1e-12))
        if design.weights.any() and not design.static:
            trajectory = Trajectory(design, _free_run(design, guards.hold // HOLD + 1))
            design, excitation = trajectory.design, trajectory.excitation
            changes["readout"] = Readout(
                trajectory.projection, np.full(design.n_conditions, CHANGE_THRESHOLD / 2)
            )
        if guards.monitor and design.condition:
            changes["change_threshold"] = np.full(design.n_conditions, CHANGE_THRESHOLD)
            if guards.monitor.resting_gain < 1:  # its gain is too high to keep up all the time
                if not isinstance(learner, Lyapunov):
                    changes["constant_share"] = float(rounded(design.n_features**-0.5))
                # Version 1's threshold already allows for the weakest excitation, so it is not widened.
                excitation = msgspec.structs.replace(excitation, usual=1.0)
                changes["residual_test"] = ResidualTest(
                    LASTING_WINDOW, SIGMAS / LASTING_SIGMAS * guards.lasting_error + 1e-20
                )
        stuck_error = guards.lasting_error if guards.stuck_error is None else guards.stuck_error
        design = design.replace(
            guards=Guards(guards.spike, guards.stuck_after, stuck_error, guards.input_step, excitation)
        )
    design = design.replace(learner=learner.replace(**changes))
    hashes = {
        number: digest_of(msgspec.structs.replace(old, name="", number=number, evidence=None))
        for number in get_args(Number)
    }
    return design.replace(origin=Origin(design.digest("float32"), hashes, _precision(old, design)))


def _precision(old: Version1, design: Design) -> Precision | None:
    guards = old.guards
    try:
        step, zooms = widest_step(design), ranges.zooms(design)
        if guards is None:
            return precision(design, zooms, Demands(step))
        if guards.monitor and guards.monitor.resting_gain < 1 and not isinstance(old.learner, _Lyapunov):
            step /= math.sqrt(math.sqrt(design.n_features))
        return precision(design, zooms, Demands(step, guards.spike, guards.lasting_error, guards.hold / HOLD))
    except InputError:
        return None


def _free_run(design: Design, hold: int) -> History:
    """The data are not in the file, so the model makes some, from levels that spread evenly."""
    n_inputs, places = len(design.inputs), slots(design)
    hold = min(2 * hold, MOST_ROWS // 8)
    inputs, outputs = (
        np.zeros((design.input_depth, n_inputs)),
        np.full((design.output_depth, len(design.outputs)), 0.1),
    )
    reach, rows = np.where(design.integrating, 1e3, 1.0), []
    for k in range(min(LEVELS * max(hold, 4), MOST_ROWS)):
        inputs = pushed(
            inputs, 1.6 * ((k // hold + 1) * (GOLDEN + np.sqrt(2) * np.arange(n_inputs)) % 1) - 0.8
        )
        change = features(design.hidden, regressor(places, inputs, outputs)) @ design.weights
        rows.append((inputs, outputs))
        outputs = pushed(outputs, np.clip(outputs[0] + np.clip(change, -1, 1), -reach, reach))
    return History(*(np.stack(side, axis=-1) for side in zip(*rows, strict=True)))


def _band(design: Design) -> Array | None:
    """From the validation's error one step ahead, to that of its free runs."""
    scores = design.evidence.scores if design.evidence and design.weights.any() else ()
    score = next((score for score in scores if score.model == TRAINED), None)
    if not (design.evidence and score and score.one_step and score.free_run):
        return None
    first, last = np.array(score.one_step), np.hypot(score.one_step, score.free_run)
    octaves = min(design.evidence.horizon, 2**14).bit_length() if any(design.integrating) else 5
    return rounded(np.geomspace(first + 1e-30, last + 1e-30, octaves) / Scaling(design.outputs).half_range)
