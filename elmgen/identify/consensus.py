"""The final fit.

Where data are scarce, many networks fit them equally well and differ wildly elsewhere. Their median is
far better than any one of them, so a small network is taught that median on made-up inputs.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from elmgen.arrays import Array
from elmgen.identify.free_run import FreeRuns
from elmgen.identify.growth import grow
from elmgen.identify.judge import stays_bounded
from elmgen.identify.network import Network
from elmgen.identify.refine import Objective, refine
from elmgen.identify.routes import Entry
from elmgen.identify.samples import Samples, Spans, cut, rows_of, size_of, thinned
from elmgen.identify.statistics import geometric_mean
from elmgen.identify.study import Study

MADE_UP_RUNS = 6
MADE_UP_LENGTH = 2000
REAL_ROWS = 6000
EXTRA_UNITS = 3
WORTH_A_UNIT = 0.95


def students(study: Study, members: list[Entry], n_hidden: int | None, seed: int) -> list[Network]:
    """Stable networks that follow both the data and the members' median, the best for its size first."""
    rng = np.random.default_rng([seed, 2])
    samples, made_up = _with_made_up_inputs(study, rng)
    trial = FreeRuns(samples, made_up)
    runs = [(member, trial.errors(member.network)) for member in members]
    members = [member for member, errors in runs if errors is not None]
    if len(members) < 3:
        return []
    answers = trial.targets - np.array([errors for _, errors in runs if errors is not None])
    samples.y[trial.rows] = samples.target[trial.rows] = np.median(answers, axis=0)
    exam = FreeRuns(samples, np.vstack([cut(study.fitted, study.horizon), made_up]))

    def error(network: Network) -> float:
        return geometric_mean(exam.rms(network))

    starts = [member for member in members if member.network.n_hidden <= (n_hidden or np.inf)]
    for start in sorted(starts, key=lambda member: error(member.network))[:4]:
        horizon = 2 * start.recipe.horizon
        real = thinned(cut(study.fitted, horizon, overlap=4), REAL_ROWS)
        taught = _taught(samples, np.vstack([real, cut(made_up, horizon)]), start, n_hidden, rng)
        if stable := [network for network in taught if stays_bounded(study, network)]:
            return sorted(stable, key=lambda network: error(network) / WORTH_A_UNIT**network.n_hidden)
    return []


def _taught(
    samples: Samples, runs: Spans, start: Entry, n_hidden: int | None, rng: Generator
) -> list[Network]:
    network, style = start.network, start.recipe.style
    taught = [refine(Objective(samples, runs, network, style), network, iterations=30)]
    for size in range(network.n_hidden + 1, (n_hidden or network.n_hidden + EXTRA_UNITS) + 1):
        if (larger := grow(samples, runs, taught[-1], size, style, rng)) is None:
            break
        taught.append(larger)
    return taught


def _with_made_up_inputs(study: Study, rng: Generator) -> tuple[Samples, Spans]:
    """The samples, and after them runs that start in a measured state and go on with new inputs."""
    samples, rows = study.samples, rows_of(study.fitted)
    length = min(size_of(study.fitted), MADE_UP_LENGTH)
    inputs, outputs, starts = [samples.u], [samples.y], []
    for i in range(MADE_UP_RUNS):
        start, first = rng.choice(rows), rng.integers(len(rows) - length + 1)
        source = samples.u[rows[first : first + length]]
        new = np.roll(source[:: (-1) ** i], rng.integers(length), axis=0) if i < 2 else _shuffled(source, rng)
        u = np.vstack([samples.u[start - study.max_lag : start], new])
        u[:, -1] = 0.0
        starts.append(sum(map(len, inputs)) + study.max_lag)
        inputs.append(u)
        outputs.append(
            np.vstack([samples.y[start - study.max_lag : start], np.zeros((length, study.n_outputs))])
        )
    targets = np.vstack([samples.target, *outputs[1:]])
    made_up = np.column_stack([starts, np.full(MADE_UP_RUNS, length)])
    added = len(targets) - len(samples.target)
    if samples.missing is not None:
        samples = replace(samples, missing=np.pad(samples.missing, ((0, added), (0, 0))))
    if samples.margins is not None:
        samples = replace(samples, margins=np.pad(samples.margins, ((0, added), (0, 0), (0, 0))))
    return replace(samples, u=np.vstack(inputs), y=np.vstack(outputs), target=targets), made_up


def _shuffled(u: Array, rng: Generator) -> Array:
    """The same values with about the same spectrum, in another order."""
    spectrum = np.fft.rfft(u, axis=0)
    turned = np.fft.irfft(spectrum * np.exp(2j * np.pi * rng.random(spectrum.shape)), len(u), axis=0)
    return np.take_along_axis(np.sort(u, axis=0), turned.argsort(axis=0).argsort(axis=0), axis=0)
