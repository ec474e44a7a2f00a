"""What describing the sensor gains over taking its readings at their word.

    python benchmarks/imprecise.py [curve] [rail] [motors] [--trials 100] [--seeds 3] [--effort 1]

Everything online runs through the float32 C.
"""

import argparse
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np

from elmgen.data.plant import load_plant
from elmgen.data.sources import dataset_from_arrays
from elmgen.designer.pipeline import find_design
from elmgen.errors import CheckError
from elmgen.identify.options import Options
from elmgen.model.covariance import isotropic
from elmgen.model.design import Design
from elmgen.model.features import features
from elmgen.model.fuzzy_em import fuzzy_em
from elmgen.model.learners import OsElm
from elmgen.model.parts import GaussianLayer, Sensor, Signal, Term
from elmgen.model.replay import step_inputs
from elmgen.model.scaling import Scaling
from elmgen.model.sensors import Sensors
from elmgen.model.trapezoids import exact
from elmgen.native.kernel import Kernel

INPUT, OUTPUT = Signal("u", 0.0, 10.0), Signal("y", -10.0, 10.0)
NODES = GaussianLayer(np.linspace(-1, 1, 9)[:, None], np.full((9, 1), 4.0))
"""Nine across the input's range, each as wide as their spacing."""
GRID = np.linspace(0, 10, 101)
SENSORS = {"clipped at +-4": Sensor(0.3, -4.0, 4.0), "ADC step of 2": Sensor(0.1, step=2.0)}
WEIGHT_SPREAD = 10.0
"""Of the prior that every learner has on its weights, in the output's unit."""
PLANTS = Path(__file__).parents[1] / "examples" / "plants"
MOTORS = {"dc-motor": 1, PLANTS / "friction.toml": 0, PLANTS / "resonance.toml": 0}
"""And which output is the speed."""
WARM_UP = 50


def truth(u):
    return u * np.sin(u)


def readings_of(sensor, u, rng):
    return Sensors((sensor,), (OUTPUT,)).read(truth(u) + rng.normal(0, sensor.noise, len(u)))


def phi(u):
    return features(NODES, Scaling([INPUT]).scale(u[:, None]))


def batch_errors(sensor, rng):
    def fit(u, readings, sigma=None):
        return fuzzy_em(phi(u), readings, sigma=sigma, restricted=True, weight_spread=WEIGHT_SPREAD).weights

    u = rng.uniform(0, 10, 200)
    y = readings_of(sensor, u, rng)
    trapezoids = Sensors((sensor,), (OUTPUT,)).trapezoids(y)
    kept = np.isfinite(trapezoids).all(axis=1)
    weights = {
        "fuzzy": fit(u, trapezoids, sensor.noise),
        "fuzzy, not told the noise": fit(u, trapezoids),
        "least squares": fit(u, exact(y)),
        "dropping clipped": fit(u[kept], exact(y[kept])),
    }
    return {method: np.mean((phi(GRID) @ w - truth(GRID)) ** 2) for method, w in weights.items()}


def online_model(sensor, described, forgetting=1.0):
    design = Design(
        name="curve",
        dt=1.0,
        number="float32",
        inputs=(INPUT,),
        outputs=(OUTPUT,),
        regressor=(Term("u", 0),),
        hidden=NODES,
        weights=np.zeros((11, 1)),
        learner=OsElm(forgetting=forgetting, covariance=isotropic(11, (WEIGHT_SPREAD / sensor.noise) ** 2)),
        guards=None,
        static=True,
        sensors=(sensor,) if described else None,
    )
    return Kernel(design)


def error_after(model, u, y):
    model.run(u, y)
    return np.mean((model.forecast(GRID)[:, 0] - truth(GRID)) ** 2)


def online_errors(sensor, rng):
    u = rng.uniform(0, 10, 2000)
    y = readings_of(sensor, u, rng)
    kept = (y != sensor.low) & (y != sensor.high)
    return {
        "fuzzy": error_after(online_model(sensor, True), u, y),
        "least squares": error_after(online_model(sensor, False), u, y),
        "dropping clipped": error_after(online_model(sensor, False), u[kept], y[kept]),
    }


def curve(arguments):
    print(f"u sin u: the mean MSE of {arguments.trials} trials, and as a multiple of the fuzzy learner's")
    for name, sensor in SENSORS.items():
        for mode, trial in (("batch", batch_errors), ("online", online_errors)):
            errors = defaultdict(float)
            for seed in range(arguments.trials):
                for method, error in trial(sensor, np.random.default_rng(seed)).items():
                    errors[method] += error / arguments.trials
            cells = (
                f"{method} {error:.3g} (x{error / errors['fuzzy']:.2f})" for method, error in errors.items()
            )
            print(f"  {name}, {mode}: {', '.join(cells)}")


def rail(arguments):
    print("The MSE before and after 5,000 clipped readings in a row, from around the peak of u sin u")
    sensor = SENSORS["clipped at +-4"]
    for forgetting in (1.0, 0.999, 0.99):
        errors = []
        for seed in range(arguments.trials):
            rng, model = np.random.default_rng(seed), online_model(sensor, True, forgetting)
            varied, peak = rng.uniform(0, 10, 2000), rng.uniform(7.1, 8.8, 5000)
            errors.append([error_after(model, u, readings_of(sensor, u, rng)) for u in (varied, peak)])
        before, after = np.mean(errors, axis=0)
        print(f"  forgetting {forgetting}: {before:.4g}, then {after:.4g} ({after / before - 1:+.1%})")


def speed_log(plant, output, seed):
    """The plant's inputs and its speed, as a log: nothing tells the designer the truth."""
    data = plant.simulate(seed=seed)
    (record,) = data.records
    return record.u, record.y[:, output], record.truth[:, output]


def true_error(model, u, y, speed):
    u = step_inputs(model.design, u)
    model.reset_history()
    model.set_learning(False)
    model.run(u[:WARM_UP], y[:WARM_UP])
    return np.mean((model.forecast(u[WARM_UP:])[:, 0] - speed[WARM_UP:]) ** 2)


def after_learning(design, u, y):
    model = Kernel(design)
    model.run(step_inputs(design, u), y)
    return model


def harm_of_a_long_stay(design, plant, output, exam, seed):
    """By how much the error grows over 5,000 readings on a rail, while the input keeps moving."""
    rng, rail = np.random.default_rng(seed), design.sensors[0].high
    u = np.repeat(exam[0].max() * rng.uniform(0.8, 1, (120, 1)), 50, axis=0)
    stepper = plant.start(seed)
    y = stepper.add_noise(stepper.run(u))[:, output].clip(-rail, rail)
    assert (np.abs(y[-5000:]) == rail).all()
    errors = []
    for rows in (len(y) - 5000, len(y)):
        errors.append(true_error(after_learning(design, u[:rows], y[:rows]), *exam))
    return errors[1] / errors[0] - 1


def motor_trial(plant, output, seed, effort):
    """The free-run MSE on a new run, as designed and after learning from another: told, and not told."""
    training, service, exam = (speed_log(plant, output, 3 * seed + i) for i in range(3))
    rail = float(np.quantile(np.abs(training[1]), 2 / 3))
    (u, y, _), service, exam = ((u, y.clip(-rail, rail), speed) for u, y, speed in (training, service, exam))
    data = dataset_from_arrays(u, y, dt=plant.dt)

    def errors_with(rails):
        design = find_design(data, Options(saturation={"y": rails}, effort=effort, seed=seed)).design
        models = Kernel(design), after_learning(design, *service[:2])
        return design, np.array([true_error(model, *exam) for model in models])

    # A design that ignores the rails may fail or blow up. It is then credited with a perfect clipped speed.
    ignoring = np.full(2, np.mean((exam[2].clip(-rail, rail) - exam[2])[WARM_UP:] ** 2))
    with suppress(CheckError):
        ignoring = np.minimum(ignoring, errors_with((None, None))[1])
    design, told = errors_with((-rail, rail))
    return told, ignoring, harm_of_a_long_stay(design, plant, output, exam, seed)


def motors(arguments):
    print("A third of the speeds clipped: free-run MSE against the true speed, and the gain over ignoring it")
    gains = []
    for source, output in MOTORS.items():
        plant = load_plant(source)
        for seed in range(arguments.seeds):
            told, ignoring, harm = motor_trial(plant, output, seed, arguments.effort)
            gains.append(gain := ignoring / told)
            print(
                f"  {Path(source).stem}, seed {seed}: {told[0]:.3g} (x{gain[0]:.0f}), after learning "
                f"{told[1]:.3g} (x{gain[1]:.0f}); 5,000 clipped readings add {harm:+.1%}",
                flush=True,
            )
    print("  median gain: x{:.0f}, after learning x{:.0f}".format(*np.median(gains, axis=0)))


def main():
    parts = {part.__name__: part for part in (curve, rail, motors)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--effort", type=float, default=1.0)
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments)


if __name__ == "__main__":
    main()
