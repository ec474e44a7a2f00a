"""Seven simulated plants of the kinds that the literature's benchmarks have."""

import numpy as np
from scipy import signal


def levels(rng, rows, low, high, holds):
    u = []
    while len(u) < rows:
        u += [rng.uniform(low, high)] * int(rng.integers(*holds))
    return np.array(u[:rows])


def smooth_noise(rng, rows, band):
    u = signal.lfilter(*signal.butter(4, band), rng.standard_normal(rows + 200))[200:]
    return u / u.std()


def first_state(rates, start, u, dt, substeps):
    """By the midpoint rule."""
    x, h, y = np.array(start, float), dt / substeps, []
    for held in u:
        y.append(x[0])
        for _ in range(substeps):
            x = x + h * np.array(rates(*(x + h / 2 * np.array(rates(*x, held))), held))
    return np.array(y)


# Each plant gives u, y, the period, and its sensor's noise as a share of y's standard deviation.


def hysteresis(rng):
    def bouc_wen(y, v, z, force):
        return v, (force - 5e4 * y - 10 * v - z) / 2, 5e4 * v - 1e3 * (0.8 * abs(v) * z - 1.1 * v * abs(z))

    u = 50 * smooth_noise(rng, 4096, 0.4)
    return u, 1e3 * first_state(bouc_wen, [0, 0, 0], u, 1 / 750, 12), 1 / 750, 0.01


def wiener_hammerstein(rng):
    u = smooth_noise(rng, 6000, 0.35)
    inner = signal.lfilter(*signal.cheby1(3, 0.5, 0.17), u)
    bent = np.minimum(inner, 0.2 + 0.3 * (inner - 0.2))
    return u, np.roll(signal.lfilter(*signal.cheby2(3, 40, 0.45), bent), 1), 1e-3, 0.004


def belt_drive(rng):
    """Its speed sensor cannot tell the direction."""
    u = levels(rng, 500, -1, 2.5, (5, 10))
    (numerator,), denominator, dt = signal.cont2discrete(([3600], np.polymul([1, 4], [1, 7, 900])), 0.02)
    return u, np.abs(signal.lfilter(numerator, denominator, u)), dt, 0.03


def reactor(rng):
    def rates(concentration, kelvin, coolant):
        reaction = 7.2e10 * np.exp(-1e4 / kelvin) * concentration
        cooling = 1 + 0.01 * coolant * (1 - np.exp(-700 / coolant))
        return 1 - concentration - reaction, cooling * (350 - kelvin) + 200 * reaction

    u = levels(rng, 3000, 92, 108, (8, 30))
    return u, first_state(rates, [0.0882, 441.2], u, 0.1, 10), 0.1, 0.01


def dryer(rng):
    """Linear, with dead time and a coloured disturbance."""
    u = np.where(levels(rng, 600, 0, 1, (2, 9)) > 0.5, 6.4, 3.4)
    y = 5 + signal.lfilter([0, 0, 0, 0.066, 0.044], [1, -1.28, 0.397], u - 5)
    return u, y + signal.lfilter([1], [1, -0.9], 0.03 * rng.standard_normal(600)), 0.08, 0.01


def pendulum(rng):
    def rates(angle, speed, torque):
        return speed, torque - 9.81 * np.sin(angle) - 1.2 * speed - 0.3 * np.tanh(20 * speed)

    u = levels(rng, 2000, -4, 4, (4, 30))
    return u, first_state(rates, [0, 0], u, 0.05, 6), 0.05, 0.02


def cooling_fan(rng):
    """It speeds up faster than it slows down, and its tachometer counts in steps."""

    def rates(speed, duty):
        inertia = 1 if 3 * duty > 2 * speed**2 else 2
        return [(3 * max(duty - 0.12, 0) - 0.5 * speed - 2 * speed**2) / inertia]

    u = levels(rng, 1500, 0, 1, (10, 80))
    return u, 30 * np.round(100 * first_state(rates, [0], u, 0.05, 3)), 0.05, 0.005


PLANTS = (hysteresis, wiener_hammerstein, belt_drive, reactor, dryer, pendulum, cooling_fan)
