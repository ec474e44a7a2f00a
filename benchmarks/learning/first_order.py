"""Two first-order motors, on which the true gain, time constant, load and friction are beyond dispute."""

from dataclasses import replace
from math import tanh

from .simulation import Plant, Tuning, Vector

GAIN = 20.0
"""In rpm a volt."""
TIME_CONSTANT = 0.15
COULOMB = 0.75
"""In volts."""


def _linear(x: Vector, drive: Vector, friction: float, inertia: float) -> Vector:
    return ((GAIN * drive[0] - x[0]) / (TIME_CONSTANT * inertia),)


def _with_losses(x: Vector, drive: Vector, friction: float, inertia: float) -> Vector:
    losses = friction * COULOMB * tanh(x[0] / 10) + 0.0001 * x[0] * abs(x[0])
    return _linear(x, [drive[0] - losses], friction, inertia)


LINEAR_MOTOR = Plant(
    name="linear-motor",
    derivative=_linear,
    initial=(0.0,),
    dt=0.01,
    settling=45,
    limits=(-10.0, 10.0),
    ranges=(400.0,),
    noise=1.0,
    setpoint=(80.0,),
    tuning=Tuning(0.08, 0.16),
)
MOTOR = replace(LINEAR_MOTOR, name="motor", derivative=_with_losses, ranges=(290.0,))
