"""Linear plants with one reading, and designs of them in state-space form that no search has made."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy import signal

from elmgen.adaptation.thresholds import guards_for
from elmgen.adaptation.trial import Trial
from elmgen.adaptation.tuning import _descend
from elmgen.data.record import Channel, Dataset, Record
from elmgen.identify.split import make_split
from elmgen.model.design import Design
from elmgen.model.learners import LEARNERS, OsElm
from elmgen.model.parts import SigmoidLayer, Signal, Term
from elmgen.model.training import Pinned
from tests.learning.motor import DT, levels

VOLTS = Signal("u", -10.0, 10.0)


def two_resonances():
    """A and B of the fourth order, for a reading of about -1 to 1 that is the first state."""
    modes = np.polymul([1 / 12**2, 2 * 0.5 / 12, 1], [1 / 45**2, 2 * 0.05 / 45, 1])
    a, b, c, *_ = signal.cont2discrete(signal.tf2ss([0.06], modes), DT)
    basis = np.vstack([c, np.eye(4)[:3]])
    return basis @ a @ np.linalg.inv(basis), basis @ b


def axis():
    """A position, and its speed."""
    return np.array([[1.0, 0.01], [0.0, 0.9]]), np.array([[0.0], [0.01]])


NOISE = {two_resonances: 0.01, axis: 0.0002}


def respond(plant, u, gain=1.0):
    """Row k holds the state, and the input that is applied after it."""
    a, b = plant()
    return signal.dlsim((a, gain * b, np.eye(len(a)), np.zeros_like(b), DT), u)[1]


def read(plant, states, seed):
    return states[:, :1] + NOISE[plant] * np.random.default_rng(seed).standard_normal((len(states), 1))


@cache
def trial_for(plant):
    (a, b), u = plant(), levels(3000, seed=0)
    states = respond(plant, u)
    sizes = np.append(1.0, np.abs(states[:, 1:]).max(axis=0))
    names = tuple(f"x{i}" for i in range(1, len(a)))
    changes = np.vstack([(a - np.eye(len(a))).T * sizes[:, None], VOLTS.high * b.T, np.zeros(len(a))]) / sizes
    terms = [Term(name, 1) for name in ("y", *names, "u")]
    skipped = int(not changes[0].any())  # a position's level is no regressor
    design = Design(
        name="model",
        dt=DT,
        number="float32",
        inputs=(VOLTS,),
        outputs=(Signal("y", -1.0, 1.0),),
        hidden_states=names,
        regressor=tuple(terms[skipped:]),
        hidden=SigmoidLayer(np.empty((0, len(terms) - skipped)), np.empty(0)),
        weights=changes[skipped:],
        learner=None,
        guards=None,
    )
    design = design.replace(learner=OsElm.stand_ins(design)[0])
    record = Record(DT * np.arange(len(u)), u[:, None], read(plant, states, seed=0))
    dataset = Dataset(
        records=(record,), inputs=(Channel("u"),), outputs=(Channel("y"),), dt=DT, source="a test"
    )
    split = make_split(dataset, design.inputs, design.outputs)
    hidden = np.pad(states[:, 1:] / sizes[1:], ((len(split.samples.y) - len(u), 0), (0, 0)))
    split = replace(split, samples=replace(split.samples, states=hidden))
    return Trial(split, split.whole, design, Pinned(), optimism=1.0)


@cache
def designed(plant, learner):
    """The best of the coarse grid that the tuning starts from."""
    trial, kind = trial_for(plant), LEARNERS[learner]
    setting = _descend(kind.ladders(trial)[-1], lambda s: trial.cost(trial.designed(kind.tuned(trial, s))), 0)
    design = trial.designed(kind.tuned(trial, setting).with_band(trial))
    return design.replace(guards=guards_for(trial, [design]))
