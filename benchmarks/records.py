"""Free-run error of default designs on measured records, through the generated float32 C.

    python benchmarks/records.py DATA_FOLDER [NAME ...] [--seeds 5] [--sysidentpy]

The folder holds NAME-train.csv and NAME-test.csv with the columns t, u, y.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from elmgen.data.sources import load_dataset
from elmgen.designer.pipeline import find_design
from elmgen.identify.options import Options
from elmgen.model.replay import step_inputs
from elmgen.native.identifier import Identifier

WARM_UPS = {"motor": 10, "emps": 20}
USUAL_WARM_UP = 50


def free_run_error(model, record, warm_up, gain=1.0):
    u, y = step_inputs(model.design, record.u), gain * record.y
    model.reset_history()
    model.set_learning(False)
    model.run(u[:warm_up], y[:warm_up])
    return float(np.sqrt(np.mean((model.forecast(u[warm_up:]) - y[warm_up:]) ** 2)))


def adapted(design, record, gain=1.0):
    model = Identifier(design)
    model.run(step_inputs(design, record.u), gain * record.y)
    return model


def measure(train, test, warm_up, seed):
    started = time.perf_counter()
    design = find_design(train, Options(seed=seed)).design
    seconds = time.perf_counter() - started
    (training,), (exam,) = train.records, test.records
    error = free_run_error(Identifier(design), exam, warm_up)
    harm = free_run_error(adapted(design, training), exam, warm_up) / error
    changed = free_run_error(Identifier(design), exam, warm_up, 1.2)
    mended = free_run_error(adapted(design, training, 1.2), exam, warm_up, 1.2)
    removed = (changed - mended) / (changed - error)
    print(
        f"  seed {seed}: error {error:.4g}, x{harm:.2f} after adapting,",
        f"{removed:.0%} of a gain change removed; {design.learner_name},",
        f"{len(design.regressor)} regressors, {design.n_hidden} units, {seconds:.1f} s",
        flush=True,
    )
    return error


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--sysidentpy", action="store_true", help="run tuned SysIdentPy beside it")
    arguments = parser.parse_args()
    found = sorted(path.name.removesuffix("-train.csv") for path in arguments.folder.glob("*-train.csv"))
    ratios = []
    for name in arguments.names or found:
        print(name)
        train, test = (load_dataset([arguments.folder / f"{name}-{part}.csv"]) for part in ("train", "test"))
        warm_up = WARM_UPS.get(name, USUAL_WARM_UP)
        errors = [measure(train, test, warm_up, seed) for seed in range(arguments.seeds)]
        print(f"  median {np.median(errors):.4g}, worst {max(errors):.4g}")
        if arguments.sysidentpy:
            from sysidentpy_rival import tuned_error

            rival = tuned_error(train.records[0], test.records[0], warm_up)
            ratios.append(np.median(errors) / rival)
            print(f"  SysIdentPy {rival:.4g}; elmgen's error is {ratios[-1]:.2f} of it")
    if ratios:
        print(f"geometric mean of the ratios: {np.exp(np.mean(np.log(ratios))):.2f}")


if __name__ == "__main__":
    main()
