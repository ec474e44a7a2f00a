"""What the learners of the output weights alone share. Each regresses behind the paper's observer:

prediction = y[k-1] + weights' phi - a e,    e = the last innovation, less what was learned from it
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from elmgen.arrays import Array
from elmgen.model.condition import LEAST_FACTOR, split
from elmgen.model.constants import CONDITIONS, OUTPUTS, Constant, Size
from elmgen.model.discrete import rounded
from elmgen.model.features import features, regressor, slots
from elmgen.model.history import MAX_GAP, History, Sample, pushed, sane
from elmgen.model.jacobians import Jacobians, sample_slopes, term_slopes
from elmgen.model.learners.base import CHANGE_THRESHOLD, Estimator, Ladder, Learner, ResidualTest, Setting
from elmgen.model.parts import Part
from elmgen.model.requirements import check_array, check_widths, require
from elmgen.model.safeguards import Witness, dead_zone
from elmgen.model.scaling import Scaling
from elmgen.model.statistics import known_peak, known_rms
from elmgen.model.status import Status

if TYPE_CHECKING:
    from elmgen.model.design import Design
    from elmgen.model.training import Training

FULL_EXCESS = 2
"""In thresholds: the residual test counts for no more than this past its own."""
EVIDENCE_RISE = 8
ANNEALING, LOAD_ANNEALING = 128, 64
"""The evidence of a change fades by e in so many of that test's windows, and rises EVIDENCE_RISE times as
fast. The adaptation gain is what it has beyond LEAST_EVIDENCE, which a brief model error stays under."""
LEAST_EVIDENCE = 0.25
FORGOTTEN_AFTER = 4
"""Of the observer's time constants."""
MAX_OCTAVES = 16
SMOOTHINGS = (0.0, 0.6, 1.0)
WORTH_SMOOTHING = 1.02
WIDEST = np.inf
"""The dead zone that takes in the trained model's worst innovation."""


class Readout(Part, frozen=True):
    """The condition that explains best what the weights have learned."""

    projection: Array
    """Shape (features * outputs, parameters): the condition is (weights - designed weights) times this."""
    sigma: Array


class Regression(Learner, frozen=True, kw_only=True):
    dead_zone: Array | None = None
    """For each output, the part of an innovation that teaches nothing."""
    smoothing: float = 0.0
    """Where a forecast starts: 0 from the readings, 1 from their predictions."""
    readout: Readout | None = None
    band: Array | None = None
    """The standard deviation of a reading about its forecast, with a row for the leads 1, 2, 4 and so on."""

    def decay(self, design: Design) -> Array:
        """The observer's a = exp(A dt)."""
        raise NotImplementedError

    def settling(self, design: Design) -> int:
        """Readings in which the observer forgets its first after a restart, whose noise is no load."""
        pole = float(np.abs(np.linalg.eigvals(self.decay(design))).max())
        return min(round(FORGOTTEN_AFTER * pole / max(1 - pole, 1e-9)), MAX_GAP)

    def dead_zone_of(self, design: Design) -> Array:
        return np.zeros(len(design.outputs)) if self.dead_zone is None else self.dead_zone

    def load_gain(self, design: Design) -> Array:
        """Of the constant feature's weight while the plant is not excited. At most critically damped."""
        leak = 1 - np.diag(self.decay(design))
        return np.asarray(
            leak * np.minimum(leak / 4, 2 / design.guards.excitation.window if design.guards else 0)
        )

    def band_rises(self, design: Design) -> Array:
        """For each octave of leads, and last for all beyond, by how much a sample widens the band."""
        assert self.band is not None
        lengths = np.maximum(2.0 ** np.arange(len(self.band)) / 2, 1)
        rises = np.diff(self.band, axis=0, prepend=0.0) / lengths[:, None]
        return np.vstack([rises, rises[-1] * design.integrating])

    def check(self, design: Design) -> None:
        super().check(design)
        n_outputs = len(design.outputs)
        check_widths("dead_zone", self.dead_zone_of(design), n_outputs)
        require(0 <= self.smoothing <= 1, "smoothing must be between 0 and 1")
        require(self.readout or self.change_threshold is None, "a change_threshold needs a readout")
        if self.readout:
            require(design.condition, "a readout needs the design's condition")
            check_array(
                "readout.projection", self.readout.projection, design.weights.size, design.n_conditions
            )
            check_widths("readout.sigma", self.readout.sigma, design.n_conditions)
        if self.band is not None:
            require(
                self.band.ndim and 1 <= len(self.band) < MAX_OCTAVES, f"band needs under {MAX_OCTAVES} rows"
            )
            check_widths("band", self.band, len(self.band), n_outputs)

    def calls(self) -> frozenset[str]:
        return _those(condition=self.readout, forecast_band=self.band is not None)

    def traits(self, design: Design, widened: bool) -> frozenset[str]:
        return _those(
            dead_zone=widened or self.dead_zone_of(design).any(),
            smoothing=widened or self.smoothing,
            observed=widened or self.decay(design).any(),
        )

    def sizes(self, design: Design) -> Iterator[Size]:
        if self.band is not None:
            yield Size("n_octaves", len(self.band) + 1, MAX_OCTAVES, "of leads, in the table of the band")

    def constants(self, design: Design) -> Iterator[Constant]:
        yield from super().constants(design)
        yield Constant("smoothing", float(self.smoothing), "the prediction's share in the state's estimate")
        yield Constant(
            "dead_zone_width", self.dead_zone_of(design), "The dead zone of each innovation", OUTPUTS
        )
        yield Constant("pole", np.diag(self.decay(design)), "The observer's a = exp(A dt)", OUTPUTS)
        yield Constant("load_gain", self.load_gain(design), "Of the constant's weight, while IDLE", OUTPUTS)
        if test := self.residual_test:
            yield Constant("excess_scale", 1 / FULL_EXCESS, "1 / the most by which the residual test counts")
            yield Constant("evidence_rise", float(EVIDENCE_RISE), "over the rate at which evidence fades")
            yield Constant("annealing", 1 / (ANNEALING * test.window), "that rate")
            yield Constant("load_annealing", 1 / (LOAD_ANNEALING * test.window), "the same while IDLE")
            yield Constant("least_evidence", LEAST_EVIDENCE, "at which learning begins")
            yield Constant(
                "settling", self.settling(design), "readings in which the observer forgets its first"
            )
        if self.readout:
            shape = ("n_weights", "n_conditions")
            yield Constant(
                "readout", self.readout.projection, "condition = (weights - trained) readout", shape
            )
            yield Constant(
                "readout_variance", self.readout.sigma**2, "Of each parameter so found", CONDITIONS
            )
        if self.band is not None:
            meaning = "What a sample adds to the band, at the leads 1, 2, up to 4, up to 8 and so on"
            yield Constant("band_rise", self.band_rises(design), meaning, ("n_octaves", "n_outputs"))

    @staticmethod
    def _untuned(design: Design) -> dict[str, Any]:
        """Settings that bring in every stage."""
        each, parameters = np.full(len(design.outputs), 0.01), np.full(design.n_conditions, 0.1)
        stages = {"dead_zone": each / 10, "smoothing": 0.6, "band": np.tile(each, (6, 1))}
        if design.condition is None:
            return stages
        return stages | {
            "residual_test": ResidualTest(8, each / 10),
            "readout": Readout(np.full((design.weights.size, design.n_conditions), 0.5), parameters),
            "change_threshold": parameters,
        }

    @staticmethod
    def _observer_ladders(training: Training) -> dict[str, Ladder]:
        poles = [0.3, 0.6, 0.8, 0.9, 0.95, 0.98, 0.993, 0.998]
        slowest = training.rows / 10 if training.pinned.keeps_gain else training.time_constant
        poles = [pole for pole in poles if 1 / (1 - pole) <= max(4, slowest)]
        if (A := training.pinned.A) is not None:
            poles = [float(np.exp(np.linalg.eigvals(A).real.max() * training.design.dt))]
        zones = [0.1, 0.3, 1.0, 1.5, 2.2, 3.0, 4.5, WIDEST] if training.pinned.keeps_gain else [0.0, 0.5, 1.5]
        return {
            "pole": Ladder(poles, (0.0, 0.5, 0.9)),
            "dead_zone": Ladder(zones, (0.15, 0.6) if len(zones) > 3 else (0.0,)),
        }

    def _calibrated(self, training: Training, setting: Setting) -> Self:
        """With all that follows from how the trained model does behind this observer."""
        key = self.name(), setting["pole"]
        innovations = training.innovations(self, key)
        typical, worst = known_rms(innovations), known_peak(innovations)

        def forecast_error(smoothing: float) -> float:
            error = training.forecast_error(self.replace(smoothing=smoothing), (*key, smoothing))
            return error * (WORTH_SMOOTHING if smoothing else 1.0)

        width = rounded(np.minimum(setting["dead_zone"] * (typical + 1e-12), 1.05 * worst))
        learner = self.replace(
            dead_zone=width if width.any() else None,
            smoothing=min(SMOOTHINGS, key=forecast_error),
            residual_test=None
            if training.pinned.keeps_gain
            else training.residual_test(
                innovations[min(self.settling(training.design), len(innovations) // 4) :]
            ),
        )
        if training.pinned.cold:
            return learner
        each = np.full(training.design.n_conditions, CHANGE_THRESHOLD)
        return learner.replace(readout=Readout(training.projection, each), change_threshold=each)

    def with_scatter(self, sigma: Array) -> Self:
        return self.replace(readout=self.readout and Readout(self.readout.projection, sigma))

    def with_band(self, training: Training) -> Self:
        errors = training.forecasts(self).errors
        ends = np.minimum(2 ** np.arange(min(errors.shape[1].bit_length(), MAX_OCTAVES - 1)), errors.shape[1])
        sigmas = [training.sigma_of(errors[:, 3 * end // 4 : end + end // 4]) for end in ends]
        return self.replace(band=rounded(np.maximum.accumulate(sigmas)))


def _those(**conditions: object) -> frozenset[str]:
    return frozenset(name for name, holds in conditions.items() if holds)


class RegressionEstimator(Estimator):
    def __init__(self, design: Design, settings: Regression) -> None:
        super().__init__(design)
        self._settings, self._slots = settings, slots(design)
        self._decay, self._load_gain = settings.decay(design), settings.load_gain(design)
        noise = [sensor.noise for sensor in design.sensors] if design.sensors else 0.0
        self._noise_variance = (noise / Scaling(design.outputs).half_range) ** 2
        self._settling_time = settings.settling(design) if settings.residual_test else 0
        self.evidence = [0.0, 0.0]
        """Of a change: while the plant is excited, and while it is not."""
        self._readout_at, self._readout_sums = 0, np.zeros(design.n_conditions)

    def reset_history(self) -> None:
        super().reset_history()
        self.innovations = np.zeros_like(self.past.outputs)
        self._restart()

    def prime(self) -> None:
        self._settling, self.evidence = 0, [1.0, 1.0]

    def predict(self) -> Sample:
        self.h = self._regression_vector(phi := self.features(self.past))
        change = phi @ self.weights - self._decay @ self.observer_error
        prediction = sane(self._base(self.past) + change, self.past.outputs[0])
        return Sample(prediction, self._noise_variance * (1 + self._leverage()))

    def correct(self, sample: Sample, status: Status, witness: Witness | None) -> None:
        self.observer_error = sample.innovation
        if Status.WARMING_UP in status:
            self._restart()
        elif self._settling:
            self._settling -= bool(np.count_nonzero(sample.informative))
        elif self.learning and np.count_nonzero(sample.informative):
            self._adapt(sample, Status.IDLE in status)
            self._read_out(witness)
        # After a gap the observer's estimate goes into the history, so that no difference jumps.
        handed_over = self.observer_error * (self.gap > 0)
        self.observer_error = self.observer_error - handed_over
        is_plain = (self.gap == 0) & (Status.WARMING_UP not in status)
        self.innovations = pushed(self.innovations, sample.innovation * is_plain)
        self._follow(sample, sample.reading - np.diag(self._decay) * handed_over)

    def estimate(self) -> History:
        return History(self.past.inputs, self.past.outputs - self._settings.smoothing * self.innovations)

    def advance(self, past: History) -> Array:
        return np.asarray(self._base(past) + self.features(past) @ self.weights)

    def slopes(self, past: History) -> Jacobians:
        x = regressor(self._slots, past.inputs, past.outputs)
        a, b = sample_slopes(self.design, term_slopes(self.design, self.weights, x))
        a[0] += np.eye(len(a[0])) * (not self.design.static)
        return Jacobians(a, b)

    def band(self, inputs: Array) -> Array:
        rises = self._settings.band_rises(self.design)
        return np.cumsum(rises[[min(k.bit_length(), len(rises) - 1) for k in range(len(inputs))]], axis=0)

    def condition(self) -> tuple[Array, Array]:
        """The readout is linear, and what it finds of an input is also scaled by the rate."""
        assert self._settings.readout
        assert self.design.condition
        values = (self.weights - self.design.weights).ravel() @ self._settings.readout.projection
        *of_inputs, rate = split(self.design, values)
        factors = np.maximum(1 + rate, LEAST_FACTOR)[list(self.design.condition.partners)]
        return np.concatenate(
            [*(part / factors for part in of_inputs), rate]
        ), self._settings.readout.sigma**2

    def features(self, past: History) -> Array:
        return features(self.design.hidden, regressor(self._slots, past.inputs, past.outputs))

    @abstractmethod
    def _learn(self, error: Array, certainty: Array) -> None:
        """Moves the weights along h, and takes what that explains out of the observer's error."""

    def _regression_vector(self, phi: Array) -> Array:
        return phi

    def _leverage(self) -> Array | float:
        """What the weights' uncertainty adds to the prediction's variance, as a multiple of the noise's."""
        return 0.0

    def _restart(self) -> None:
        self.observer_error = np.zeros(len(self.design.outputs))
        self._settling = self._settling_time

    def _base(self, past: History) -> Array | float:
        return 0.0 if self.design.static else past.outputs[0]

    def _adapt(self, sample: Sample, is_idle: bool) -> None:
        gain = 1.0
        if self._test:
            rate = 1 / ((LOAD_ANNEALING if is_idle else ANNEALING) * self._test.window)
            excess, before = (
                min(max(self._test_residuals(sample) - 1, 0.0) / FULL_EXCESS, 1.0),
                self.evidence[is_idle],
            )
            self.evidence[is_idle] = min(before + rate * (EVIDENCE_RISE * excess - before), 1.0)
            gain = max(self.evidence[is_idle] - LEAST_EVIDENCE, 0.0) * (
                1.0 if is_idle else sample.persistence
            )
        # The model's error adds up over a gap.
        error = gain * sample.informative * sample.innovation / (1 + self.gap)
        if is_idle:
            self.weights[-1] += self._load_gain * error
        elif gain > 0:
            width = self._settings.dead_zone_of(self.design) * gain / (1 + self.gap)
            self._learn(dead_zone(error, width), sample.certainty * sample.informative)

    def _read_out(self, witness: Witness | None) -> None:
        """One weight a step, so that no step pays for them all."""
        if (readout := self._settings.readout) is None or self._change_threshold is None:
            return
        at = self._readout_at
        self._readout_sums += (self.weights.flat[at] - self.design.weights.flat[at]) * readout.projection[at]
        self._readout_at = (at + 1) % self.weights.size
        if not self._readout_at:
            self._judge_change(self._readout_sums, readout.sigma**2, witness)
            self._readout_sums[:] = 0.0
