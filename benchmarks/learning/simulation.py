"""What a simulated plant is, and how it and its PID run, one sample at a time."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Vector = Sequence[float]


class Condition(NamedTuple):
    """The plant is driven by gain * (u - load). In a scenario, a field may have a value for each sample."""

    gain: float | Array = 1.0
    load: float | Array = 0.0
    friction: float | Array = 1.0
    inertia: float | Array = 1.0


NOMINAL = Condition()


class Tuning(NamedTuple):
    """Of a PID in standard form. The times are in seconds."""

    gain: float
    integral_time: float
    derivative_time: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Plant:
    name: str
    derivative: Callable[[Vector, Vector, float, float], Vector]
    """Of the state, given the state, the drive, and the multiples of friction and inertia."""
    initial: tuple[float, ...]
    """The state at rest. The outputs come first."""
    dt: float
    settling: int
    """Samples for a step response to come within 5%, dead time included. For a position, its speed's."""
    limits: tuple[float, float]
    """Of every input."""
    ranges: tuple[float, ...]
    """The width of each output's working range. There are as many inputs as outputs."""
    noise: float
    """The sensors' standard deviation, in the outputs' unit."""
    setpoint: tuple[float, ...]
    tuning: Tuning
    resolution: float = 0.0
    dead_time: int = 0
    """In samples."""
    integrating: bool = False
    substeps: int = 1

    @property
    def channels(self) -> int:
        return len(self.ranges)

    @property
    def full_drive(self) -> float:
        return max(map(abs, self.limits))

    def readings(self, truth: Array, rng: np.random.Generator) -> Array:
        noisy = truth + self.noise * rng.standard_normal(truth.shape)
        return self.resolution * np.round(noisy / self.resolution) if self.resolution else noisy


class Simulator:
    def __init__(self, plant: Plant) -> None:
        self.plant = plant
        self._state = list(plant.initial)
        self._in_transit: deque[Vector] = deque([[0.0] * plant.channels] * plant.dead_time)

    @property
    def output(self) -> list[float]:
        return self._state[: self.plant.channels]

    def step(self, u: Vector, condition: Vector = NOMINAL) -> None:
        """Holds u for a sample. The midpoint rule on plain floats is several times quicker than NumPy."""
        gain, load, friction, inertia = condition
        self._in_transit.append(u)
        drive = [gain * (value - load) for value in self._in_transit.popleft()]
        x, f, h = self._state, self.plant.derivative, self.plant.dt / self.plant.substeps
        for _ in range(self.plant.substeps):
            middle = [a + h / 2 * b for a, b in zip(x, f(x, drive, friction, inertia), strict=True)]
            x = [a + h * b for a, b in zip(x, f(middle, drive, friction, inertia), strict=True)]
        self._state = x


class Pid:
    """One loop. The derivative acts on the filtered reading, and the integral stops while u is limited."""

    def __init__(self, plant: Plant) -> None:
        self._plant = plant
        self._integral = 0.0
        self._filtered: float | None = None

    def step(self, setpoint: float, reading: float) -> float:
        gain, integral_time, derivative_time = self._plant.tuning
        dt, (low, high) = self._plant.dt, self._plant.limits
        previous = reading if self._filtered is None else self._filtered
        slope = (reading - previous) / (dt + derivative_time / 8)
        self._filtered = previous + dt * slope
        error = setpoint - reading
        u = gain * (error - derivative_time * slope) + self._integral
        if (u < high or error < 0) and (u > low or error > 0):
            self._integral += gain * dt / integral_time * error
        return min(max(u, low), high)
