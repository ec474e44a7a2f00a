"""The parts of a design. Unless a unit is named, values are scaled: the limits are -1 and 1."""

from typing import Literal

import msgspec
import numpy as np

from elmgen.arrays import Array

Number = Literal["float32", "float64", "fixed"]
LearnerName = Literal["lyapunov", "oselm", "filtered"]
FeatureName = Literal["elm", "rbf"]


class Part(msgspec.Struct, frozen=True, eq=False, forbid_unknown_fields=True, omit_defaults=True):
    """Defaults stay out of the file, so a new optional field leaves the hash of older designs alone."""


class Signal(Part, frozen=True):
    """An input or an output, with its limits in engineering units."""

    name: str
    low: float
    high: float
    unit: str = ""
    wrap: tuple[float, float] | None = None
    """An angle or a counter: on reaching the second value, its reading rolls over to the first."""
    measured: bool = True
    """False for an output that the product has no sensor for."""

    @property
    def half_range(self) -> float:
        return (self.high - self.low) / 2

    @property
    def center(self) -> float:
        """The middle, moved to the nearest float32 so that a large offset is subtracted exactly."""
        middle = (self.low + self.high) / 2
        nearest = float(np.float32(middle))
        return nearest if abs(nearest - middle) < 1e-4 * self.half_range else middle


class Term(Part, frozen=True):
    """One regressor: s[k - lag], or difference_gain * (s[k - lag] - s[k - lag - 1]), in a log's rows."""

    signal: str
    lag: int
    difference_gain: float | None = None

    @property
    def oldest_lag(self) -> int:
        return self.lag + (self.difference_gain is not None)

    def __str__(self) -> str:
        newer, older = (f"{self.signal}[k-{lag}]".replace("[k-0]", "[k]") for lag in (self.lag, self.lag + 1))
        return newer if self.difference_gain is None else f"{newer} - {older}"


class SigmoidLayer(Part, frozen=True, tag="smoothstep", tag_field="activation"):
    """The hidden layer, which never changes on the chip. With no units the model is linear."""

    weights: Array
    """Shape (units, regressors)."""
    biases: Array

    def first(self, n_units: int) -> "SigmoidLayer":
        return SigmoidLayer(self.weights[:n_units], self.biases[:n_units])


class GaussianLayer(Part, frozen=True, tag="gaussian", tag_field="activation"):
    """A hidden layer of radial basis functions: exp(-|weights (x - center)|^2 / 2) for each unit."""

    centers: Array
    """Shape (units, regressors)."""
    weights: Array
    """The same shape: one over each width, or 0 where a unit ignores a regressor."""

    def first(self, n_units: int) -> "GaussianLayer":
        return GaussianLayer(self.centers[:n_units], self.weights[:n_units])


Layer = SigmoidLayer | GaussianLayer


class Sensor(Part, frozen=True):
    """How an output is read, in engineering units."""

    noise: float
    """The standard deviation by which the model misses the value, before that is rounded and clipped."""
    low: float | None = None
    high: float | None = None
    """A reading on either rail says only that the value is there or beyond."""
    step: float = 0.0
    """The value is within half of this from the reading."""

    def __str__(self) -> str:
        rails = " and ".join(f"{rail:g}" for rail in (self.low, self.high) if rail is not None)
        traits = [f"clips at {rails}"] * bool(rails) + [f"reads in steps of {self.step:g}"] * bool(self.step)
        return ", ".join([*traits, f"noise {self.noise:g}"])


class Lyapunov(Part, frozen=True, tag="lyapunov", tag_field="kind"):
    A: Array
    """The observer's Hurwitz matrix, in 1/s."""
    gain: float
    """The paper's law with dW/dt = gain * phi e', in 1/s^2."""


class Covariance(Part, frozen=True):
    """P = U D U', with U unit upper triangular."""

    unit_upper: Array
    """U above its diagonal, column by column."""
    diagonal: Array


class OsElm(Part, frozen=True, tag="oselm", tag_field="kind"):
    forgetting: float
    covariance: Covariance


class Filtered(Part, frozen=True, tag="filtered", tag_field="kind"):
    alpha: float
    """The observer's A is -alpha I, in 1/s."""
    forgetting: float
    covariance: Covariance


Learner = Lyapunov | OsElm | Filtered


class Monitor(Part, frozen=True):
    """When the plant counts as changed: while the designed model's error stays large."""

    threshold: Array
    """For each output."""
    period: int
    """Every so many samples, a step looks at that error in place of learning."""
    memory: int = 1
    """The error is summed over about so many samples. A power of two."""
    calm: float = 1.0
    """The share of each lesson that is learned while the plant has not changed."""
    settling: int = 0
    """Looks that are left out after a start or a fault, while the observer forgets its first reading."""
    clears_below: float = 0.75
    """The level, in thresholds, at which the plant is as designed again."""


class Guards(Part, frozen=True):
    """When a sample is not worth learning from. Each array has one value a signal."""

    spike: Array
    """A larger error is taken for a faulty reading."""
    input_step: Array
    output_step: Array
    """A signal that has moved this far excites the plant..."""
    hold: int
    """...and the gate then stays open for this many samples."""
    lasting_error: Array
    """A larger mean error opens the gate too."""
    stuck_after: int
    """A reading that has repeated this often may be stuck..."""
    stuck_error: Array | None = None
    """...and is, if its error is larger than this. By default, than `lasting_error`."""
    monitor: Monitor | None = None

    @property
    def error_when_stuck(self) -> Array:
        return self.lasting_error if self.stuck_error is None else self.stuck_error
