"""A quick search, to learn what a sensor hides before the real one begins."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from elmgen.censored.rails import PilotFit, Rail
from elmgen.data.record import Dataset
from elmgen.identify.frame import Frame
from elmgen.identify.limits import choose_limits
from elmgen.identify.options import Options
from elmgen.identify.refusals import no_winner
from elmgen.identify.rules import Rules
from elmgen.identify.search import Search
from elmgen.identify.selection import ranked
from elmgen.identify.space import space_of
from elmgen.identify.split import make_split
from elmgen.identify.validation import Validation
from elmgen.identify.workers import Progress
from elmgen.model.covariance import isotropic
from elmgen.model.learners import Filtered

EFFORT = 0.25
POLE = 0.7
"""Of the observer, which keeps noise out of the state in which the model passes a rail."""


def pilot(options: Options, progress: Progress, dataset: Dataset, exam: Dataset) -> PilotFit:
    options = replace(
        options,
        effort=EFFORT,
        number="float32",
        hidden_states=False,
        features=None,
        hidden=None,
        refine=True,
        obstacle=None,
    )
    frame = Frame(dataset.dt, dataset.time_column, *choose_limits(dataset, options), options)
    split, examined = (
        make_split(data, frame.inputs, frame.outputs, options.least_lag) for data in (dataset, exam)
    )
    space = space_of(split, dataset, options)
    search = Search(space, options, lambda _, *counts: progress("Judging the sensor", *counts))
    search.run()
    if (choice := next(ranked(space, search.candidates, lambda _: True), None)) is None:
        raise no_winner(search.candidates, Rules(frame, Filtered))
    network = choice.network
    design = frame.frozen(network)
    observer = Filtered(
        alpha=-np.log(POLE) / dataset.dt, forgetting=1.0, covariance=isotropic(design.n_features, 1e-12)
    )

    def error(rails: Sequence[Rail]) -> float:
        stops = np.tile([-np.inf, np.inf], (len(frame.outputs), 1))
        for rail in rails:
            output = frame.outputs[rail.output]
            stops[rail.output, int(rail.side == "high")] = (rail.level - output.center) / output.half_range
        stopping = replace(space.split, samples=replace(examined.samples, stops=stops))
        return float(np.exp(Validation(stopping, stopping.whole)(network).value))

    return PilotFit(design.replace(learner=observer), error)
