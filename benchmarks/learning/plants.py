"""Ten simulated plants. Learners are tuned on TUNING alone; HELD_OUT has the same kinds, for the verdict."""

from math import pi, sqrt, tanh

from .simulation import Plant, Tuning, Vector

RPM = 30 / pi
AMBIENT = 22.0


def _gearmotor(x: Vector, drive: Vector, friction: float, inertia: float) -> Vector:
    """Volts to rpm, with Coulomb and viscous friction."""
    speed = x[0] / RPM
    torque = 0.45 * (drive[0] - 0.45 * speed) / 4.0
    losses = 0.11 * tanh(speed / 1.2) + 0.004 * speed
    return (RPM * (torque - friction * losses) / (0.0066 * inertia),)


def _axis(x: Vector, drive: Vector, friction: float, inertia: float) -> Vector:
    """Volts to the counts of a carriage's encoder, 20 to a millimetre."""
    speed = x[1]
    force = 6.0 * drive[0] - 240.0 * speed
    losses = 12.0 * tanh(speed / 0.03) + 20.0 * speed
    return 20_000 * speed, (force - friction * losses) / (14.0 * inertia)


def _heater(x: Vector, drive: Vector, friction: float, inertia: float) -> Vector:
    """Percent of 40 W to degrees Celsius at a lagging sensor. Its friction is the loss by radiation."""
    sensor, block = x
    radiation = 1.1e-9 * ((block + 273) ** 4 - (AMBIENT + 273) ** 4)
    power = 0.4 * drive[0] - 0.3 * (block - AMBIENT) - friction * radiation
    return (block - sensor) / 7.0, power / (18.0 * inertia)


def _belt(x: Vector, drive: Vector, friction: float, inertia: float) -> Vector:
    """Volts to the rpm of a load behind an elastic belt, which rings at about 5 Hz."""
    load, motor, stretch = x[0] / RPM, x[1], x[2]
    belt = 0.16 * stretch + 0.0003 * (motor - load)
    losses = 0.008 * tanh(load / 6.0) + 0.0001 * load
    torque = 0.05 * (drive[0] - 0.05 * motor) / 1.0
    return RPM * (belt - friction * losses) / (0.00018 * inertia), (torque - belt) / 0.00025, motor - load


def _orifice(head: float) -> float:
    """Torricelli's square root, made linear near zero, where the flow is laminar."""
    return head / sqrt(abs(head) + 1.0)


def _tanks(x: Vector, drive: Vector, friction: float, inertia: float) -> Vector:
    """Two pumps' volts to the levels of two joined tanks, in cm. Its friction is a leak in each."""
    first, second = _orifice(x[0]), _orifice(x[1])
    across = 3.0 * _orifice(x[0] - x[1])
    return (
        (4.0 * drive[0] - (6.0 + friction) * first - across) / (30.0 * inertia),
        (3.4 * drive[1] - (5.0 + 1.2 * friction) * second + across) / (38.0 * inertia),
    )


def _fan(x: Vector, drive: Vector, friction: float, inertia: float) -> Vector:
    """Percent duty to rpm, with a dead band and quadratic drag."""
    speed = x[0] / RPM
    torque = 0.0004 * max(drive[0] - 12.0, 0.0) - 5e-5 * speed
    losses = 1.6e-7 * speed * abs(speed) + 0.0006 * tanh(speed / 10.0)
    return (RPM * (torque - friction * losses) / (1.3e-4 * inertia),)


def _turntable(x: Vector, drive: Vector, friction: float, inertia: float) -> Vector:
    """Amperes, through a lagging current loop, to the counts of an encoder with 4096 to a turn."""
    _, speed, current = x
    losses = 0.014 * tanh(speed / 0.8) + 0.0002 * speed * abs(speed)
    torque = 0.09 * current - 0.014 * speed - friction * losses
    return 4096 / (2 * pi) * speed, torque / (0.0034 * inertia), (drive[0] - current) / 0.02


def _air_heater(x: Vector, drive: Vector, friction: float, inertia: float) -> Vector:
    """Percent of 600 W to degrees Celsius down a duct. Its friction is the wall's free convection."""
    air, element = x
    transfer = 9.0 * (element - air)
    wall = 0.6 * (air - AMBIENT) * abs(air - AMBIENT) ** 0.25
    heating = transfer - 8.0 * (air - AMBIENT) - friction * wall
    return heating / 30.0, (6.0 * drive[0] - transfer) / (55.0 * inertia)


def _shaft(x: Vector, drive: Vector, friction: float, inertia: float) -> Vector:
    """Amperes to the rpm of a drum behind a stiffening coupling, which rings at about 14 Hz."""
    drum, motor, twist = x[0] / RPM, x[1], x[2]
    coupling = 4.0 * twist * (1 + 4.0 * twist * twist) + 0.004 * (motor - drum)
    losses = 0.04 * tanh(drum / 3.0) + 0.003 * drum
    torque = 0.15 * drive[0] - 0.016 * motor - coupling
    return RPM * (coupling - friction * losses) / (0.0012 * inertia), torque / 0.0009, motor - drum


def _rover(x: Vector, drive: Vector, friction: float, inertia: float) -> Vector:
    """Two motors' volts to their wheels' speeds in m/s, coupled by the body and by the tyres' scrub."""
    left = 2.2 * drive[0] - 18.0 * x[0] - 1.8 * friction * tanh(x[0] / 0.1)
    right = 2.0 * drive[1] - 17.0 * x[1] - 1.5 * friction * tanh(x[1] / 0.1)
    forward = (left + right) / (9.0 * inertia)
    turning = (left - right - 4.0 * friction * (x[0] - x[1])) / (5.0 * inertia)
    return forward + turning, forward - turning


TUNING = (
    Plant(
        name="gearmotor",
        derivative=_gearmotor,
        initial=(0.0,),
        dt=0.01,
        settling=36,
        limits=(-12.0, 12.0),
        ranges=(430.0,),
        noise=1.3,
        setpoint=(100.0,),
        tuning=Tuning(0.1, 0.12),
    ),
    Plant(
        name="axis",
        derivative=_axis,
        initial=(0.0, 0.0),
        dt=0.005,
        settling=32,
        limits=(-24.0, 24.0),
        ranges=(6000.0,),
        noise=0.3,
        resolution=1.0,
        integrating=True,
        setpoint=(500.0,),
        tuning=Tuning(0.05, 0.25, 0.035),
    ),
    Plant(
        name="heater",
        derivative=_heater,
        initial=(AMBIENT, AMBIENT),
        dt=1.0,
        settling=130,
        dead_time=10,
        limits=(0.0, 100.0),
        ranges=(85.0,),
        noise=0.2,
        setpoint=(65.0,),
        tuning=Tuning(1.4, 42.0),
    ),
    Plant(
        name="belt",
        derivative=_belt,
        initial=(0.0, 0.0, 0.0),
        dt=0.01,
        settling=60,
        limits=(-12.0, 12.0),
        ranges=(4300.0,),
        noise=15.0,
        setpoint=(900.0,),
        tuning=Tuning(0.002, 0.1),
        substeps=3,
    ),
    Plant(
        name="tanks",
        derivative=_tanks,
        initial=(0.0, 0.0),
        dt=2.0,
        settling=75,
        limits=(0.0, 10.0),
        ranges=(33.0, 32.0),
        noise=0.15,
        setpoint=(10.0, 9.0),
        tuning=Tuning(0.9, 25.0),
    ),
)

HELD_OUT = (
    Plant(
        name="fan",
        derivative=_fan,
        initial=(0.0,),
        dt=0.05,
        settling=70,
        limits=(0.0, 100.0),
        ranges=(3200.0,),
        noise=16.0,
        setpoint=(1800.0,),
        tuning=Tuning(0.07, 1.1),
    ),
    Plant(
        name="turntable",
        derivative=_turntable,
        initial=(0.0, 0.0, 0.0),
        dt=0.01,
        settling=60,
        limits=(-2.0, 2.0),
        ranges=(8192.0,),
        noise=0.3,
        resolution=1.0,
        integrating=True,
        setpoint=(1024.0,),
        tuning=Tuning(0.005, 0.6, 0.12),
    ),
    Plant(
        name="air-heater",
        derivative=_air_heater,
        initial=(AMBIENT, AMBIENT),
        dt=0.25,
        settling=190,
        dead_time=16,
        limits=(0.0, 100.0),
        ranges=(62.0,),
        noise=0.25,
        setpoint=(52.0,),
        tuning=Tuning(2.0, 14.0),
    ),
    Plant(
        name="shaft",
        derivative=_shaft,
        initial=(0.0, 0.0, 0.0),
        dt=0.005,
        settling=70,
        limits=(-5.0, 5.0),
        ranges=(710.0,),
        noise=1.8,
        setpoint=(150.0,),
        tuning=Tuning(0.008, 0.08),
        substeps=4,
    ),
    Plant(
        name="rover",
        derivative=_rover,
        initial=(0.0, 0.0),
        dt=0.025,
        settling=28,
        limits=(-12.0, 12.0),
        ranges=(2.7, 2.6),
        noise=0.02,
        setpoint=(0.6, 0.5),
        tuning=Tuning(12.0, 0.2),
    ),
)
