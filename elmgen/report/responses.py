"""Experiments on a frozen model, as a control engineer would make them on the plant.

They are forecasts, so they hold for any structure. Only an unstable model, which cannot be brought to rest,
is described by its Jacobians.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from elmgen.arrays import Array
from elmgen.data.missing import interpolated
from elmgen.data.wrapping import unwrapped
from elmgen.model.design import Design
from elmgen.model.jacobians import Jacobians
from elmgen.model.reference import Reference
from elmgen.native.identifier import Identifier

Complex = NDArray[np.complex128]

LOGGED = 0.02, 0.98
"""The quantiles of an input that count as its range. A noise-like input hardly dwells beyond them."""
SMALL_STEP = 0.025
"""Of the input's range, each way."""
SHORTEST, LONGEST = 64, 16_384
SETTLED = 0.01
"""A response has settled if its last quarter moves by less than this share of the whole."""
WARM_UP, TRIAL, QUIET = 100, 2000, 10
"""In rows: before a forecast, of a trial of running free, and of a quiet stretch."""


class Figures(NamedTuple):
    """Of a step response. Times are in seconds from the step. All are NaN if it does not settle."""

    gain: float
    rise: float
    """To 63%: the time constant, and any dead time."""
    settling: float
    """To within 5%."""
    overshoot: float


class Probe:
    """Responses have a row a sample, from the row in which the input steps, and a column an output.

    For an output that integrates, they are of its rate of change.
    """

    def __init__(self, model: Identifier, logs: list[tuple[Array, Array]]) -> None:
        """`logs` are the arguments of `step` for some stretches of the data. The model's history is lost."""
        self._model, self.design = model, model.design
        u, y = (np.vstack(side) for side in zip(*logs, strict=True))
        self.low, self.high = np.quantile(u, LOGGED, axis=0)
        is_rare = self.low == self.high  # an input that is only pulsed
        self.low, self.high = np.where(is_rare, [u.min(axis=0), u.max(axis=0)], [self.low, self.high])
        self.logged = np.nanmin(y, axis=0), np.nanmax(y, axis=0)
        self._u, self._y = max(logs, key=lambda log: len(log[0]))
        self._start = self._quietest_row()
        self.linear = None if self._runs_free() else self._if_unstable()
        """The Jacobians at the log's quietest row, if the model is unstable there."""
        self._warm(self._start)
        self.length = self._time_to_run_away() if self.linear else self._time_to_settle()

    def point(self, i: int = 0, share: float = 0.5) -> Array:
        """The inputs, with this one at a share of its range and the others in the middle."""
        shares = np.where(np.arange(len(self.low)) == i, share, 0.5)
        return np.asarray(self.low + shares * (self.high - self.low))

    def step(self, before: Array, after: Array) -> Array:
        """From rest under `before`. For an unstable model, it is the departure from that rest."""
        if self.linear:
            return self._as_rates(_linear_step(self.design, self.linear, after - before, self.length))
        inputs = np.repeat([before, after], [self.length, self.length - self.design.input_lag], axis=0)
        return self._as_rates(self.forecast(inputs))[-self.length :]

    def small_step(self, i: int, share: float) -> tuple[Array, Array]:
        """The outputs at rest, and their response to a unit of the input: half of up less down."""
        rest = self.point(i, share)
        up, down = (self.step(rest, self.point(i, share + side * SMALL_STEP)) for side in (1, -1))
        return (up[0] + down[0]) / 2, (up - down) / (2 * SMALL_STEP * (self.high[i] - self.low[i]))

    def frequency_response(self, i: int, share: float) -> tuple[Array, Complex]:
        """In Hz, and for each output itself. NaN where the step response does not settle."""
        points = 16 * self.length
        z = np.exp(2j * np.pi * np.arange(1, points // 2 + 1) / points)
        hertz = np.angle(z) % (2 * np.pi) / (2 * np.pi * self.design.dt)
        if self.linear:
            return hertz, _transfer(self.design, self.linear, z)[..., i]
        response = self.small_step(i, share)[1]
        gains = np.fft.rfft(np.diff(response, axis=0, prepend=0), points, axis=0)[1:]
        gains[:, self.design.integrating] *= self.design.dt / (1 - 1 / z[:, None])
        return hertz, np.where(has_settled(response), gains, np.nan)

    def forecast(self, u: Array) -> Array:
        """From the quietest row of the log, with no rolling over."""
        y = self._model.forecast(u, len(u)) if u.shape[1] else self._model.forecast(n=len(u))
        return self._travel(y)

    def log(self) -> Array:
        """The longest stretch's readings."""
        return self._travel(interpolated(self._y))

    def _travel(self, y: Array) -> Array:
        outputs = zip(self.design.outputs, y.T, strict=True)
        return np.column_stack([unwrapped(x, s.wrap[1] - s.wrap[0]) if s.wrap else x for s, x in outputs])

    def _as_rates(self, y: Array) -> Array:
        return np.where(self.design.integrating, np.diff(y, axis=0, prepend=y[:1]) / self.design.dt, y)

    def _warm(self, end: int) -> None:
        rows = self._rows_before(end)
        self._model.set_learning(False)
        self._model.reset_history()
        self._model.run(self._u[rows], self._y[rows])

    def _rows_before(self, end: int) -> slice:
        return slice(max(end - self.design.warm_up - WARM_UP, 0), end)

    def _quietest_row(self) -> int:
        signals = np.hstack([self._u, self._as_rates(self.log())])
        distance = ((signals - np.median(signals, axis=0)) / (signals.std(axis=0) + 1e-300)) ** 2
        first = min(self.design.warm_up + WARM_UP, len(signals) // 2)
        return first + int(np.convolve(distance.sum(axis=1), np.ones(QUIET))[first : len(signals)].argmin())

    def _runs_free(self) -> bool:
        """Under the log's own inputs, it does better than each output's mean."""
        start = min(self.design.warm_up + WARM_UP, len(self._u) // 2)
        self._warm(start)
        rows, readings = slice(start, start + TRIAL), self._as_rates(self.log())
        errors = (self._as_rates(self.forecast(self._u[rows])) - readings[rows])[1:]
        return bool((np.sqrt(np.mean(errors**2, axis=0)) < readings.std(axis=0)).all())

    def _if_unstable(self) -> Jacobians | None:
        if not self.design.inputs:
            return None
        model = Reference(self.design.replace(weights=self._model.weights))
        model.set_learning(False)
        rows = self._rows_before(self._start)
        for u, y in zip(self._u[rows], self._y[rows], strict=True):
            model.step(u, y)
        linear = model.jacobians(self._u[self._start])
        return linear if growth(linear) > 1 + 3 / LONGEST else None

    def _time_to_run_away(self) -> int:
        """Three of the unstable pole's time constants."""
        assert self.linear
        return int(np.clip(3 / np.log(growth(self.linear)), 8, LONGEST)) + self.design.input_depth

    def _time_to_settle(self) -> int:
        """After a step of each input to each end of its range."""
        self.length = max(SHORTEST, 2 * self.design.depth)
        ends = [self.point(i, share) for i in range(len(self.low)) for share in (0.0, 1.0)]
        half_ranges = np.array([output.half_range for output in self.design.outputs])
        for end in ends:
            while self.length < LONGEST:
                response = self.step(self.point(), end)
                is_unmoved = (np.ptp(response, axis=0) < 1e-4 * half_ranges) & ~np.array(
                    self.design.integrating
                )
                if (has_settled(response, SETTLED / 4) | is_unmoved).all():
                    break
                self.length *= 2
        return self.length


def has_settled(response: Array, share: float = SETTLED) -> NDArray[np.bool_]:
    return np.asarray(np.ptp(response[-len(response) // 4 :], axis=0) <= share * np.ptp(response, axis=0))


def figures(response: Array, dt: float) -> Figures:
    """Of one output's response to a unit step."""
    if not has_settled(response):
        return Figures(np.nan, np.nan, np.nan, np.nan)
    gain = float(response[-len(response) // 8 :].mean())
    if abs(gain) <= SETTLED * np.abs(response).max():
        return Figures(gain, np.nan, np.nan, np.nan)  # it comes back to where it was
    shape, level = np.r_[0, response / gain], 1 - np.exp(-1)
    k = int(np.argmax(shape >= level))
    rise = max(k - 1 - (shape[k] - level) / (shape[k] - shape[k - 1]), 0.0)
    settling = int(np.flatnonzero(np.abs(shape - 1) > 0.05)[-1])
    return Figures(gain, rise * dt, settling * dt, max(float(shape.max()) - 1, 0.0))


def growth(linear: Jacobians) -> float:
    """The largest pole's magnitude."""
    depth, states, _ = linear.a.shape
    companion = np.vstack([np.hstack(list(linear.a)), np.eye((depth - 1) * states, depth * states)])
    return float(np.abs(np.linalg.eigvals(companion)).max())


def _linear_step(design: Design, linear: Jacobians, size: Array, length: int) -> Array:
    depth, forcing = len(linear.a), np.cumsum(linear.b @ size, axis=0)
    states = np.zeros((depth + length, linear.a.shape[1]))
    for k in range(design.input_lag, length):
        past = states[k : depth + k][::-1]
        states[depth + k] = np.einsum("aij,aj->i", linear.a, past)
        states[depth + k] += forcing[min(k - design.input_lag, len(forcing) - 1)]
    return states[depth:, : len(design.outputs)]


def _transfer(design: Design, linear: Jacobians, z: Complex) -> Complex:
    """Indexed by frequency, output and input."""

    def polynomial(matrices: Array, first_lag: int) -> Complex:
        return np.tensordot(z[:, None] ** -(first_lag + np.arange(len(matrices))), matrices, axes=1)

    a = np.eye(linear.a.shape[1]) - polynomial(linear.a, 1)
    return np.asarray(np.linalg.solve(a, polynomial(linear.b, design.input_lag))[:, : len(design.outputs)])
