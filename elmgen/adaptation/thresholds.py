"""The thresholds of the safeguards and of CHANGED, from how the model behaves when all is well."""

from __future__ import annotations

from typing import TYPE_CHECKING

import msgspec
import numpy as np

from elmgen.arrays import Array
from elmgen.identify.samples import rows_of
from elmgen.identify.split import Split
from elmgen.identify.statistics import noise_level, rms
from elmgen.model.checks import MAX_COUNT
from elmgen.model.condition import as_parameters, split
from elmgen.model.design import Design
from elmgen.model.discrete import rounded
from elmgen.model.learners import Learner
from elmgen.model.learners.base import CHANGE_THRESHOLD, ResidualTest
from elmgen.model.parts import Guards
from elmgen.model.scaling import Scaling
from elmgen.model.sensors import within_rails
from elmgen.model.statistics import known_peak, known_rms
from elmgen.model.trajectory import Trajectory
from elmgen.native.kernel import Kernel

if TYPE_CHECKING:
    from elmgen.adaptation.trial import Trial

# No bound is a round number, so a signal that moves in round steps is never a tie.
INPUT_STEPS = (0.047, 0.247)
SMALLEST_SPIKE = 0.021
LARGEST_CHANGE = 0.3
"""A larger innovation is taken for a spike at first. If it lasts, the threshold gives way."""
SMALLEST_STUCK_ERROR = 1e-5
UNREACHED = 100.0
HAIR_TRIGGER = 2.0
"""With a residual test so much keener, a learner chases the model's own errors, as it may on new data."""
ALWAYS_TRIPPED = 1e3
"""With one so much keener, it learns throughout, as it does after a change."""
MARGIN = 1.5
"""Of CHANGED's threshold over what those errors do to a parameter."""
READINGS_OF_THE_CONDITION = 100


def first_guards(split: Split, trajectory: Trajectory) -> Guards:
    """With what the data alone tell. They take nothing for a spike or for a stuck sensor yet."""
    design, rows, never = trajectory.design, rows_of(split.whole), np.full(split.n_outputs, UNREACHED)
    readings = within_rails(design, Scaling(design.outputs).unscale(split.samples.readings[rows]))
    return Guards(
        spike=never,
        stuck_after=min(2 * _longest_repeat(readings) + 2, MAX_COUNT),
        stuck_error=never,
        input_step=rounded(np.clip(6 * noise_level(split.samples.u[rows, :-1]), *INPUT_STEPS)),
        excitation=trajectory.excitation,
    )


def guards_for(trial: Trial, designs: list[Design]) -> Guards:
    """That none of these designs trips over, in any of the trial's runs."""
    assert trial.design.guards
    spikes, stuck_errors = [np.full(len(trial.design.outputs), SMALLEST_SPIKE)], []
    for design in designs:
        usual, changed = (
            np.vstack([replay.innovations(Kernel(design), learning=True) for replay in replays])
            for replays in ((trial.everything, trial.same_end), trial.changed)
        )
        nearly_all = np.quantile(np.nan_to_num(np.abs(changed)), 0.999, axis=0)
        spikes += [2 * known_peak(usual), 1.1 * np.minimum(nearly_all, LARGEST_CHANGE)]
        # A reading that stands still has no noise, so a move that noise would hide still shows.
        expected = rms(trial.same.with_stuck_sensors(Kernel(trial.design.replace(learner=design.learner))))
        stuck_errors.append(
            np.clip(expected / 2, SMALLEST_STUCK_ERROR, 2 * known_rms(usual) + SMALLEST_STUCK_ERROR)
        )
    spike, stuck_error = rounded(np.max(spikes, axis=0)), rounded(np.min(stuck_errors, axis=0))
    return msgspec.structs.replace(trial.design.guards, spike=spike, stuck_error=stuck_error)


def with_hair_trigger(learner: Learner, factor: float) -> Learner:
    test = learner.residual_test
    return learner.replace(residual_test=test and ResidualTest(test.window, test.threshold / factor))


def with_change_threshold(trial: Trial, learner: Learner, pinned: float | None) -> Learner:
    if "condition" not in learner.calls():
        return learner

    def estimates(trigger: float) -> Array:
        model = Kernel(trial.designed(with_hair_trigger(learner, trigger)))
        pauses = trial.same.pauses(model, trial.same.rows // READINGS_OF_THE_CONDITION + 1)
        return np.array([as_parameters(trial.design, model.condition()) for _ in pauses])

    threshold = np.maximum(
        MARGIN * known_peak(estimates(max(HAIR_TRIGGER, trial.optimism))), CHANGE_THRESHOLD
    )
    threshold = rounded(threshold) if pinned is None else np.full_like(threshold, pinned)
    split(trial.design, threshold).drive[:] = UNREACHED  # what it does shows in the gain
    learner = learner.with_scatter(lambda: rounded(rms(estimates(ALWAYS_TRIPPED))))
    return learner.replace(change_threshold=threshold)


def _longest_repeat(y: Array) -> int:
    readings = (column[~np.isnan(column)] for column in y.T)
    changes = (np.flatnonzero(np.diff(column, prepend=np.nan, append=np.nan)) for column in readings)
    return max(int(np.diff(rows).max(initial=1)) for rows in changes) - 1
