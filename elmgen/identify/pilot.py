"""What a few small linear models say of a plant, before the search: its dead time, and its marginal poles."""

from dataclasses import replace

import numpy as np

from elmgen.identify.candidates import allowed_to_fail
from elmgen.identify.dead_time import check_dead_time, likely_delays
from elmgen.identify.folds import FOLDS
from elmgen.identify.hyperparameters import Hyperparameters
from elmgen.identify.linear import linear_network
from elmgen.identify.network import Network
from elmgen.identify.samples import rows_of
from elmgen.identify.statistics import geometric_mean
from elmgen.identify.structures import Order
from elmgen.identify.study import Study
from elmgen.identify.validation import Validation

ROWS = 4000
SHORTEST_HORIZON, MEMORIES = 256, 8
PLAUSIBLE = 2.0
"""A linear model can take a nonlinearity for a dead time, so no delay may fit this much worse."""
NEARLY, POOR = 0.7, 0.5
"""Of the longest delay, and of the outputs' spread: past either, the dead time may be longer still."""
GROWTH = 10.0
CLEARLY = 2.0


def usual_horizon(study: Study) -> int:
    return min(study.horizon, max(SHORTEST_HORIZON, MEMORIES * study.memory))


def plausible_delays(study: Study, longest: int) -> list[tuple[int, ...]]:
    """The one that fits best, and then shorter ones, since a lag looks like a delay."""
    none = (1,) * study.n_inputs
    scanned = likely_delays(study, longest) if longest > 1 else []
    shortened = (
        tuple(max(1, round(share * delay) - back) for delay in delays)
        for delays in scanned
        for share, back in ((1.0, 0), (1.0, 1), (0.7, 0))
    )
    errors = {delays: _fit(study, Order(2, 2), delays)[1] for delays in dict.fromkeys([none, *shortened])}
    best = min(errors, key=errors.__getitem__)
    spread = geometric_mean(study.samples.target[rows_of(study.whole)].std(axis=0))
    if max(best) > NEARLY * longest or errors[best] > POOR * spread:
        check_dead_time(study, best, longest)
    halved = tuple(-(-delay // 2) for delay in best)
    return list(dict.fromkeys([best, halved, none] if errors[none] < PLAUSIBLE * errors[best] else [best]))


def with_divergence(study: Study, delays: tuple[int, ...]) -> Study:
    """A plant is unstable if its forecasts, for as long as they can hold, clearly beat any stable model's."""
    network, _ = _fit(study, Order(2, 2), delays, innovations=True)
    if network is None or (rate := np.log(np.abs(network.modes()[0]).max())) <= 0:
        return study
    unstable = replace(study, divergence=max(2, round(np.log(GROWTH) / rate)))
    if unstable.horizon == study.horizon:
        return study
    validate, (rival, _) = Validation(unstable, study.held_out), _fit(study, Order(2, 2), delays)
    if rival is None or not np.isfinite(Validation(study, study.held_out)(rival).value):
        return unstable
    return unstable if validate(network).value + np.log(CLEARLY) < validate(rival).value else study


def integrating_outputs(study: Study, delays: tuple[int, ...]) -> tuple[str, ...]:
    """Those with a mode that would not fade within a whole experiment."""
    if not study.n_inputs or study.divergence or (network := _fit(study, Order(2, 1), delays)[0]) is None:
        return ()
    (poles, modes), slowest = network.modes(), 1 / (FOLDS * study.horizon)
    marginal = (np.abs(poles) > 1 - slowest) & (np.abs(np.angle(poles)) < 2 * np.pi * slowest)
    outputs = np.unique(np.abs(modes[: study.n_outputs, marginal]).argmax(axis=0))
    return tuple(study.samples.output_names[o] for o in outputs)


def _fit(
    study: Study, order: Order, delays: tuple[int, ...], innovations: bool = False
) -> tuple[Network | None, float]:
    """To all rows, with its error on them."""
    hyperparameters = Hyperparameters(order, delays, usual_horizon(study), innovations=innovations)
    with allowed_to_fail():
        network = linear_network(study, hyperparameters, study.whole, ROWS)
        runs = hyperparameters.runs(study, study.whole, ROWS)
        return network, geometric_mean(runs.rms(network))
    return None, np.inf
