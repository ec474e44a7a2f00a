"""How often Status.CHANGED is raised for nothing, how soon after a real change, and what has changed."""

import argparse
from pathlib import Path

import numpy as np

import elmgen
from elmgen import Status

PLANT = elmgen.load_plant(Path(__file__).with_name("motor.toml"))
CHANGES = {
    "gain up 20%": ("gain", 24),
    "inertia up 50%": ("time_constant", 0.15),
    "a load of 1 V": ("load", 1),
    "friction up 1 V": ("friction", 30),
}
TRIALS = 10
BEFORE, AFTER = 1000, 4000
"""Samples of a trial, on either side of its change."""


def is_raised(model, u, y):
    """Row k of a record holds the input that is applied after its reading."""
    return model.run(u[:-1], y[1:]).flags & Status.CHANGED != 0


def false_alarms(design, record, sensors, hours):
    """The record is gone through again and again, with new noise."""
    model, alarms = elmgen.Identifier(design), 0
    for _ in range(int(np.ceil(3600 * hours / PLANT.dt / len(record)))):
        model.reset_history()
        raised = is_raised(model, record.u, sensors.add_noise(record.truth))
        alarms += np.count_nonzero(raised[1:] & ~raised[:-1])
    return alarms


def trial(design, parameter, value, seed):
    """The seconds from the change to the flag, and the condition at the end."""
    plant, u = PLANT.start(seed), PLANT.excitation(BEFORE + AFTER, seed)
    before = plant.run(u[:BEFORE])
    plant.set_parameter(parameter, value)
    y, model = plant.add_noise(np.vstack([before, plant.run(u[BEFORE:])])), elmgen.Identifier(design)
    raised = is_raised(model, u, y)[BEFORE:]
    delay = (raised.argmax() + 1) * PLANT.dt if raised.any() else np.inf
    return delay, [estimate.value[0] for estimate in model.condition()]


def print_row(name, *cells):
    print(f"{name:16}", *(f"{cell:>14}" for cell in cells))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learner", choices=["kalman", "lyapunov", "oselm", "filtered"])
    parser.add_argument("--number", choices=["float32", "float64", "fixed"], default="float32")
    parser.add_argument("--change-threshold", type=float)
    parser.add_argument("--effort", type=float, default=0.1)
    parser.add_argument("--minutes", type=float, default=4, help="of new excitation for the unchanged plant")
    parser.add_argument("--hours", type=float, default=5, help="for which that is repeated")
    arguments = parser.parse_args()
    options = {name: getattr(arguments, name) for name in ("learner", "number", "change_threshold", "effort")}
    design = elmgen.design(PLANT.source, **options)
    print(design)

    # The designer has seen seed 0 only.
    (record,) = PLANT.simulate(round(60 * arguments.minutes / PLANT.dt), seed=1).records
    alarms = false_alarms(design, record, PLANT.start(seed=2), arguments.hours)
    print(f"false alarms: {alarms} in {arguments.hours:g} h, or {alarms / arguments.hours:g} an hour")
    print(f"Of {TRIALS} trials: the delay of the flag, and the median condition {AFTER * PLANT.dt:g} s on.")
    print_row("change", "median [s]", "worst [s]", "gain", "time constant", "load [V]", "friction [V]")
    for name, change in CHANGES.items():
        delays, conditions = zip(*(trial(design, *change, 10 + i) for i in range(TRIALS)), strict=True)
        figures = np.median(delays), max(delays), *np.median(conditions, axis=0)
        print_row(name, *(f"{figure:z.2f}" for figure in figures))


if __name__ == "__main__":
    main()
