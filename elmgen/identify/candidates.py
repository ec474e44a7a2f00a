"""The jobs of the search. Each is a function of its arguments alone, so it can run anywhere."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from elmgen.identify.fit import fitted, with_inputs_fitted, with_likeliest_noise, with_states_scaled
from elmgen.identify.growth import grown
from elmgen.identify.network import Network
from elmgen.identify.prediction import Runs
from elmgen.identify.prior import Units
from elmgen.identify.samples import Spans, cut, telling_runs, thinned
from elmgen.identify.starts import linear_starts
from elmgen.identify.statistics import geometric_mean
from elmgen.identify.structures import Order, Structure
from elmgen.identify.study import Study
from elmgen.identify.validation import Loss, Validation

BLOCKS = 12
"""Over all folds, for a standard error."""
INNOVATIONS_HORIZON = 256
TRIMMED_ROWS, TRIMMING_STEPS = 30_000, 6
LINEAR_STEPS = 10
SHORT_HORIZON = 16


class Hyperparameters(NamedTuple):
    order: Order
    delays: tuple[int, ...]
    horizon: int
    """The length of the runs that it is fitted on."""
    integrating: tuple[str, ...] = ()
    direct: bool = False
    drift: bool = False
    innovations: bool = False
    """It is fitted on the filter's errors one step ahead, which feedback does not bias."""
    cauchy: bool = False
    affine: bool = False
    regularisation: float = Units().regularisation
    gaussian: bool = False
    outlier_test: float = 0.0
    trainable: bool = True

    @property
    def structure(self) -> Structure:
        return Structure(self.order, self.delays, self.direct, self.integrating, self.drift)

    @property
    def units(self) -> Units:
        return Units(
            self.cauchy, self.affine, self.regularisation, self.gaussian, self.outlier_test, self.trainable
        )

    def runs(self, study: Study, spans: Spans, rows: int) -> Runs:
        """About this many rows, warm-ups included. A filter keeps its runs in bounds, so they are long."""
        horizon = min(max(self.horizon, INNOVATIONS_HORIZON * self.innovations), rows)
        scored = rows * horizon // (horizon + study.samples.warm_up_for(horizon))
        return Runs(
            study.samples,
            telling_runs(study.samples, cut(spans, horizon), max(scored, rows // 2)),
            self.innovations,
        )

    def trimmed(self, study: Study, spans: Spans, network: Network) -> Network:
        """A bias too small to show in short runs makes an integrator drift away, so fit the longest too."""
        if not self.integrating:
            return network
        runs = Runs(study.samples, thinned(cut(spans, TRIMMED_ROWS), TRIMMED_ROWS))
        return fitted(runs, network, self.units._replace(trainable=False), TRIMMING_STEPS)


class Work(NamedTuple):
    """What each fit of a job may use."""

    n_folds: int
    rows: int
    iterations: int


@dataclass(frozen=True)
class Candidate:
    hyperparameters: Hyperparameters
    networks: tuple[Network, ...]
    """For each fold that is used, one that has not seen it."""
    loss: Loss
    training_loss: float
    """Its value on the rows that they were fitted to."""

    @property
    def network(self) -> Network:
        return self.networks[0]

    @property
    def error(self) -> float:
        """Scaled, as a geometric mean over the outputs."""
        return float(np.exp(self.loss.value))

    @property
    def route(self) -> str:
        return (
            "linear"
            if not self.network.n_hidden
            else "refined"
            if self.hyperparameters.trainable
            else "random"
        )


@contextmanager
def allowed_to_fail() -> Iterator[None]:
    """One candidate's numerical failure must not end the search."""
    with suppress(FloatingPointError, np.linalg.LinAlgError), np.errstate(all="ignore"):
        yield


def linear_network(study: Study, hyperparameters: Hyperparameters, spans: Spans, work: Work) -> Network:
    runs = hyperparameters.runs(study, spans, work.rows)
    stretches = telling_runs(study.samples, cut(spans, max(work.rows // 6, 500)), work.rows)
    starts = list(linear_starts(study, hyperparameters.structure, stretches))
    if not starts:
        raise np.linalg.LinAlgError("there are too few rows for this order")
    if hyperparameters.order.hidden_states:
        starts = [
            with_states_scaled(runs, with_inputs_fitted(runs, with_likeliest_noise(runs, start)))
            for start in starts
        ]
    best = min(starts, key=lambda start: geometric_mean(runs.rms(start)))
    if np.abs(best.modes()[0]).max() > 1 + 1 / hyperparameters.horizon and not hyperparameters.innovations:
        # An unstable start swamps long runs with its own growth.
        short = hyperparameters._replace(horizon=SHORT_HORIZON).runs(study, spans, work.rows)
        best = fitted(short, best, hyperparameters.units, LINEAR_STEPS)
    return fitted(runs, best, hyperparameters.units, LINEAR_STEPS)


def lineage(
    study: Study,
    hyperparameters: Hyperparameters,
    networks: Sequence[Network],
    sizes: Sequence[int],
    work: Work,
    seed: int,
) -> list[Candidate]:
    """A candidate with each number of units, each grown from the one before, for as long as none fails.

    Without `networks` to begin from, each fold begins from a linear model.
    """
    rng, candidates, units = np.random.default_rng(seed), [], hyperparameters.units
    spans = [study.without(fold) for fold in range(work.n_folds)]
    runs = [hyperparameters.runs(study, fold, work.rows) for fold in spans]
    validations = [Validation(study, fold, BLOCKS // work.n_folds) for fold in study.folds[: work.n_folds]]
    trainings = [Validation(study, fold) for fold in spans]
    is_new = not networks
    with allowed_to_fail():
        networks = networks or [linear_network(study, hyperparameters, fold, work) for fold in spans]
        networks = [network.with_terms(hyperparameters.structure.terms(study)) for network in networks]
        for size in sizes:
            if size or not is_new:
                pairs = zip(runs, networks, strict=True)
                networks = [grown(*pair, size, units, work.iterations, rng) for pair in pairs]
            networks = [hyperparameters.trimmed(study, *pair) for pair in zip(spans, networks, strict=True)]
            held_out, own = (
                [v(n) for v, n in zip(side, networks, strict=True)] for side in (validations, trainings)
            )
            loss = Loss(np.concatenate([each.squares for each in held_out]))
            training_loss = float(np.mean([each.value for each in own]))
            candidates.append(Candidate(hyperparameters, tuple(networks), loss, training_loss))
    return candidates
