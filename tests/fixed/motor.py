"""A simulated motor with friction and drag. The version 1 designs of the tests were made from its logs."""

import numpy as np

DT = 0.01


def levels(n, low=-10.0, high=10.0, seed=0):
    rng = np.random.default_rng(seed)
    return np.repeat(rng.uniform(low, high, n // 5 + 1), rng.integers(5, 50, n // 5 + 1))[:n]


def speeds(volts, gain=1.0):
    """In rpm, at the end of each sample of the input."""
    found, speed = [], 0.0
    for u in volts.tolist():
        for _ in range(2):
            losses = speed + 15 * np.tanh(speed / 10) + 0.002 * speed * abs(speed)
            speed += DT / 2 / 0.15 * (20 * gain * u - losses)
        found.append(speed)
    return np.array(found)


def noisy(values, seed=0):
    return values + np.random.default_rng(seed).standard_normal(len(values))


def free_run_error(model, gain=1.0):
    """In rpm, on fresh inputs. Learning stays off."""
    u = levels(2000, seed=99)
    truth = speeds(u, gain)
    model.set_learning(False)
    model.reset_history()
    model.run(u[:50], truth[:50])
    return np.sqrt(np.mean((model.forecast(u[50:])[:, 0] - truth[50:]) ** 2))
