"""The jobs of the race. Each is a function of its arguments alone, so it can run anywhere."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from elmgen.identify.grown_layers import grown_networks
from elmgen.identify.growth import grow
from elmgen.identify.judge import Candidate, Judge
from elmgen.identify.linear import MAX_REFINED_WEIGHTS, fit_linear
from elmgen.identify.network import Network
from elmgen.identify.prior import Style
from elmgen.identify.random_layers import random_networks
from elmgen.identify.refine import Objective, refine
from elmgen.identify.samples import Spans, cut, size_of, telling_runs, thinned
from elmgen.identify.structure import Structure
from elmgen.identify.study import Study
from elmgen.identify.survey import handicap

Seed = Sequence[int]

TRIMMED_ROWS = 30_000
RISK = {"sharp": 1.1, "weak_prior": 1.1, "bent inputs": 1.05, "bent inputs, integrated": 2.0}
"""What a kind of unit has to win by. An integrator adds up all that a network gets wrong on new inputs."""


@dataclass(frozen=True)
class Recipe:
    structure: Structure
    horizon: int
    """The length of the free runs that it is fitted on."""
    style: Style

    @property
    def traits(self) -> dict[str, Any]:
        """Every choice by name, for mixing recipes."""
        return asdict(self.structure) | {"horizon": self.horizon} | self.style._asdict()

    @classmethod
    def of(cls, traits: dict[str, Any]) -> "Recipe":
        structure = Structure(**{field.name: traits[field.name] for field in fields(Structure)})
        style = Style(**{name: traits[name] for name in Style._fields if name in traits})
        return cls(structure, traits["horizon"], style)

    def runs(self, study: Study, rows: int) -> Spans:
        """A short record is cut twice over, so that a run starts in more of its states."""
        overlap = 2 if size_of(study.fitted) * 2 <= rows else 1
        return telling_runs(study.samples, cut(study.fitted, self.horizon, overlap), rows)

    def trimmed(self, study: Study, network: Network) -> Network:
        """A bias too small to show in short runs makes an integrator drift away, so fit the longest too."""
        if not self.structure.integrating or network.weights.size > MAX_REFINED_WEIGHTS:
            return network
        runs = thinned(cut(study.fitted, TRIMMED_ROWS), TRIMMED_ROWS)
        return refine(Objective(study.samples, runs, network, self.style), network, 10, trainable=False)

    def entered(self, judge: Judge, network: Network, route: str) -> "Entry":
        risk = handicap(self.structure, judge.study)
        for trait in ("sharp", "weak_prior"):
            if network.n_hidden and getattr(self.style, trait):
                risk *= RISK[trait]
        if network.n_hidden and not self.style.affine:
            risk *= RISK["bent inputs, integrated" if self.structure.integrating else "bent inputs"]
        return Entry(self, judge(network, route, risk))


@dataclass(frozen=True)
class Entry:
    recipe: Recipe
    candidate: Candidate

    @property
    def merit(self) -> float:
        return self.candidate.merit

    @property
    def network(self) -> Network:
        return self.candidate.network


def grown(
    study: Study, recipe: Recipe, start: Network | None, sizes: Sequence[int], rows: int, seed: Seed
) -> list[Entry]:
    """A refined network of each size, each grown from the one before."""
    rng, judge, runs = np.random.default_rng(seed), Judge(study), recipe.runs(study, rows)
    network: Network | None = start
    entries = []
    if network is None:
        network = fit_linear(study.samples, recipe.structure.terms(study), _stretches(study, rows), runs)
        entries.append(recipe.entered(judge, recipe.trimmed(study, network), "linear"))
    for size in sizes:
        if (network := grow(study.samples, runs, network, size, recipe.style, rng)) is None:
            break
        entries.append(recipe.entered(judge, recipe.trimmed(study, network), "refined"))
    return entries


def drawn(study: Study, recipe: Recipe, sizes: Sequence[int], rows: int, seed: Seed) -> list[Entry]:
    """A random hidden layer of each size, or a grown one of Gaussians, with its best ridge."""
    rng, judge, terms = np.random.default_rng(seed), Judge(study), recipe.structure.terms(study)
    task = study.samples, terms, _stretches(study, rows), sizes, recipe.style
    return [
        min((recipe.entered(judge, network, "random") for network in ridges), key=lambda entry: entry.merit)
        for ridges in (grown_networks(*task) if recipe.style.gaussian else random_networks(*task, rng))
    ]


def polished(study: Study, entry: Entry, rows: int) -> list[Entry]:
    """A random layer, with only its output weights refined."""
    return [entry.recipe.entered(Judge(study), refitted(study, entry, rows), entry.candidate.route)]


def refitted(study: Study, entry: Entry, rows: int) -> Network:
    """The same network, refined on this study's rows. A random layer stays as it was drawn."""
    recipe, network = entry.recipe, entry.network
    if network.weights.size > MAX_REFINED_WEIGHTS:
        return network
    objective = Objective(study.samples, recipe.runs(study, rows), network, recipe.style)
    return recipe.trimmed(study, refine(objective, network, 15, trainable=entry.candidate.route == "refined"))


def _stretches(study: Study, rows: int) -> Spans:
    return telling_runs(study.samples, cut(study.fitted, max(rows // 6, 500)), rows)
