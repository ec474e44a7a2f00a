"""Fixed point's errors over float32's, as the rows of the table in docs/fixed-point.md.

python benchmarks/fixed_point.py PLANT_OR_LOG...
"""

import sys
from pathlib import Path

import numpy as np

import elmgen
from elmgen.data.sources import data_for
from elmgen.model.replay import step_inputs

EFFORT, HORIZON, CHANGE = 0.2, 200, 1.15


def errors(design, record, swing):
    """While learning through the record, and then frozen."""
    u, middle = step_inputs(design, record.u), record.y.mean(axis=0)
    y, model = middle + swing * (record.y - middle), elmgen.Identifier(design)
    tracked = model.run(u, y).predictions
    model.set_learning(False)
    model.reset_history()
    model.run(u[:50], y[:50])
    forecast = model.free_runs(u[50:], y[50:], HORIZON)
    half_ranges = np.array([output.half_range for output in design.outputs])
    return np.array([np.sqrt(np.mean(((f - y[50:]) / half_ranges) ** 2)) for f in (tracked[50:], forecast)])


def cells(source):
    """Against the default design in float32, and against the law that fixed point runs, in float32."""
    design = elmgen.design(source, effort=EFFORT)
    record, fixed = data_for(design, [source], None, None, seed=0).records[0], design.replace(number="fixed")
    yield f"`{design.learner_name}`"
    for other in (design, design.replace(learner=fixed.law)):
        for swing in (1.0, CHANGE):
            ratios = errors(fixed, record, swing) / errors(other, record, swing)
            yield ", ".join(f"{ratio:.2f}" for ratio in ratios)


if __name__ == "__main__":
    for source in sys.argv[1:]:
        print("|", " | ".join([Path(source).stem, *cells(source)]), "|", flush=True)
