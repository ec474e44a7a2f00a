"""A quick search, to learn what a sensor hides before the real one begins."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from elmgen.censored.rails import PilotFit, Rail
from elmgen.data.record import Dataset
from elmgen.identify.choice import Rules, ranked
from elmgen.identify.frame import Frame
from elmgen.identify.judge import Judge
from elmgen.identify.limits import choose_limits
from elmgen.identify.options import Options
from elmgen.identify.race import Race
from elmgen.identify.study import make_study
from elmgen.identify.survey import survey
from elmgen.identify.workers import Progress
from elmgen.model.covariance import isotropic
from elmgen.model.learners import Filtered, OsElm

EFFORT = 0.25
POLE = 0.7
"""Of the observer, which keeps noise out of the state in which the model passes a rail."""


def pilot(options: Options, progress: Progress, dataset: Dataset, exam: Dataset) -> PilotFit:
    options = replace(
        options, effort=EFFORT, number="float32", features=None, hidden=None, refine=True, obstacle=None
    )
    frame = Frame(dataset.dt, dataset.time_column, *choose_limits(dataset, options), options)
    study, examined = (
        make_study(data, frame.inputs, frame.outputs, options.least_lag) for data in (dataset, exam)
    )
    race = Race(
        study,
        survey(study, dataset, options),
        options,
        lambda _, *counts: progress("Judging the sensor", *counts),
    )
    race.sprint()
    network = next(ranked(study, race.entries, Rules(frame, OsElm))).network
    design = frame.frozen(network)
    observer = Filtered(
        alpha=-np.log(POLE) / dataset.dt, forgetting=1.0, covariance=isotropic(design.n_features, 1e-12)
    )

    def error(rails: Sequence[Rail]) -> float:
        stops = np.tile([-np.inf, np.inf], (len(frame.outputs), 1))
        for rail in rails:
            output = frame.outputs[rail.output]
            stops[rail.output, int(rail.side == "high")] = (rail.level - output.center) / output.half_range
        return Judge(replace(examined, samples=replace(examined.samples, stops=stops)))(network, "").error

    return PilotFit(design.replace(learner=observer), error)
