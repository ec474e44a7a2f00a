"""The race: many recipes get a little work each, and only the leaders get more."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from elmgen.identify.linear import MAX_REFINED_WEIGHTS
from elmgen.identify.network import Network
from elmgen.identify.options import Options
from elmgen.identify.prior import Style
from elmgen.identify.routes import Entry, Recipe, drawn, grown, polished
from elmgen.identify.samples import size_of
from elmgen.identify.study import Study
from elmgen.identify.survey import Survey
from elmgen.identify.workers import Progress, spread

HEATS = (14, 8, 6)
"""New recipes in each heat, at an effort of 1. Later heats are bred from the leaders."""
HEAT_SIZES = (1, 2, 3)
FINALS = (((4, 5, 6), 10), ((8, 10), 4), ((13, 16), 2), ((20, 24), 2))
"""The sizes to which the leaders grow next, and how many of them."""
RANDOM_SIZES = (4, 8, 16, 32, 64)
HORIZONS = (32, 128, 512, 2048)
HEAT_ROWS, FINAL_ROWS = 6000, 14_000
STILL_IMPROVING = 0.93
MAX_GROWN_PARAMETERS = 280

Job = Callable[[], list[Entry]]


class Race:
    def __init__(self, study: Study, survey: Survey, options: Options, progress: Progress) -> None:
        self._study, self._options, self._progress = study, options, progress
        self._rng = np.random.default_rng([options.seed, 1])
        self._choices: dict[str, list[Any]] = survey.choices | {
            "horizon": _horizons(study),
            "sharp": [False, True],
            "weak_prior": [False, True],
        }
        self._choices["affine"] = [False, True] if study.n_inputs else [False]
        style = Style(gaussian=options.features == "rbf", outlier_test=options.outlier_test)
        if style.gaussian:
            self._choices |= {"gaussian": [True], "outlier_test": [style.outlier_test]}
        self._fallback = Recipe(survey.best, self._choices["horizon"][-1], style)
        self.entries = [Entry(self._fallback, candidate) for candidate in survey.linear]
        """All that have finished, so an interrupted race still has a winner."""
        n_weights = (len(survey.best.terms(study)) + 1) * study.n_outputs
        # Work grows with the square of the weights, so a large model gets fewer tries.
        self._effort = options.effort * min(1.0, 24 / n_weights) ** 0.7
        hidden = options.hidden
        self._refines = options.refine and n_weights <= MAX_REFINED_WEIGHTS and (hidden or 0) <= 32

    def run(self) -> None:
        hidden = self._options.hidden
        if hidden == 0:
            self._heats(lambda recipe: self._growing(recipe, None, (), HEAT_ROWS))
            return
        sizes = [hidden] if hidden else self._random_sizes()

        def drawing(recipe: Recipe) -> Job:
            return partial(drawn, self._study, recipe, sizes, *self._work(FINAL_ROWS))

        if self._refines:
            first = self._sizes(HEAT_SIZES, 0)
            self._finals(self._heats(lambda recipe: self._growing(recipe, None, first, HEAT_ROWS)))
            self._challenge_risky_terms()
            self._do("Random layers", [drawing(e.recipe) for e in _leaders(self.entries, self._count(4))])
        else:
            self._heats(drawing)
        random = [entry for entry in self.entries if entry.candidate.route == "random"]
        leaders, rows = _leaders(random, self._count(2 if self._refines else 6)), self._rows(FINAL_ROWS)
        self._do("Output weights", [partial(polished, self._study, entry, rows) for entry in leaders])

    def sprint(self) -> None:
        """Only the heats, and one round of growth for their leaders."""
        if not self._refines:
            return self.run()
        lines = self._heats(lambda recipe: self._growing(recipe, None, HEAT_SIZES, HEAT_ROWS))
        ends, sizes = [line[-1] for line in _best_lines(lines, 2)], FINALS[0][0]
        self._do("Growing", [self._growing(end.recipe, end.network, sizes, HEAT_ROWS) for end in ends])
        return None

    def _heats(self, job: Callable[[Recipe], Job]) -> list[list[Entry]]:
        lines: list[list[Entry]] = []
        for number, count in enumerate(HEATS, 1):
            leaders = [line[0].recipe for line in _best_lines(lines, 4)]
            recipes = (
                self._bred(leaders, self._count(count)) if leaders else self._assorted(self._count(count))
            )
            lines += self._do(f"Heat {number} of {len(HEATS)}", [job(recipe) for recipe in recipes])
        return lines

    def _finals(self, lines: list[list[Entry]]) -> None:
        reached, pinned = HEAT_SIZES[-1], self._options.hidden
        for ladder, count in (*FINALS, ((28, 32), 2))[: None if pinned else -1]:
            if not (sizes := self._sizes(ladder, reached)):
                return
            before = _best_merit(self.entries)
            ends = [line[-1] for line in _best_lines(lines, self._count(count))]
            jobs = [self._growing(end.recipe, end.network, sizes, FINAL_ROWS) for end in ends]
            lines, reached = self._do(f"Growing to {sizes[-1]} units", jobs), ladder[-1]
            is_large = any(len(line[-1].network.parameters) > MAX_GROWN_PARAMETERS for line in lines if line)
            if not pinned and (is_large or _best_merit(self.entries) > STILL_IMPROVING * before):
                return

    def _challenge_risky_terms(self) -> None:
        """The winner may owe its lead to something else, so it has to beat itself without each of them."""
        (best,) = _leaders(self.entries, 1)
        if best.candidate.route != "refined":
            return
        traits, sizes = best.recipe.traits, range(1, best.network.n_hidden + 1)
        rivals = [Recipe.of(traits | {name: False}) for name in ("drift", "direct") if traits[name]]
        if rivals:
            self._do(
                "Simpler rivals", [self._growing(rival, None, sizes, FINAL_ROWS) for rival in rivals * 2]
            )

    def _growing(self, recipe: Recipe, start: Network | None, sizes: Sequence[int], rows: int) -> Job:
        return partial(grown, self._study, recipe, start, sizes, *self._work(rows))

    def _do(self, stage: str, jobs: Sequence[Job]) -> list[list[Entry]]:
        lines = []
        for line in spread(jobs, stage, self._progress):
            self.entries += line
            lines.append(line)
        return lines

    def _assorted(self, count: int) -> list[Recipe]:
        """Every value of every choice about equally often, in random company."""
        columns = {
            name: [values[i % len(values)] for i in self._rng.permutation(count - 1)]
            for name, values in self._choices.items()
        }
        recipes = (self._recipe({name: columns[name][i] for name in columns}) for i in range(count - 1))
        return [self._fallback, *recipes]

    def _bred(self, leaders: list[Recipe], count: int) -> list[Recipe]:
        """Each mixes the choices of two leaders, and draws one choice anew."""
        traits = [recipe.traits for recipe in leaders]
        open_choices = [name for name, values in self._choices.items() if len(values) > 1]
        recipes = []
        for _ in range(count):
            parents = self._pick(traits[:2]), self._pick(traits)
            child = {name: self._pick(parents)[name] for name in self._choices}
            changed = self._pick(open_choices)
            recipes.append(self._recipe(child | {changed: self._pick(self._choices[changed])}))
        return recipes

    def _recipe(self, traits: dict[str, Any]) -> Recipe:
        recipe = Recipe.of(traits)
        n_weights = (len(recipe.structure.terms(self._study)) + 1) * self._study.n_outputs
        if recipe.structure.is_possible(self._study) and (
            n_weights <= MAX_REFINED_WEIGHTS or not self._refines
        ):
            return recipe
        return replace(recipe, structure=self._fallback.structure)

    def _pick(self, values: Sequence[Any]) -> Any:
        return values[int(self._rng.integers(len(values)))]

    def _count(self, usual: int) -> int:
        return max(2, round(usual * self._effort))

    def _rows(self, usual: int) -> int:
        return int(usual * self._options.effort**0.5 / self._study.n_outputs**0.8)

    def _work(self, usual_rows: int) -> tuple[int, list[int]]:
        """The rows that a job may use, and its seed."""
        return self._rows(usual_rows), [int(self._rng.integers(2**62))]

    def _sizes(self, ladder: Sequence[int], reached: int) -> list[int]:
        if (pinned := self._options.hidden) is None:
            return list(ladder)
        return sorted({min(size, pinned) for size in ladder if pinned > reached})

    def _random_sizes(self) -> list[int]:
        most = size_of(self._study.fitted) // 8
        return [size for size in RANDOM_SIZES if size <= most] or [min(most, RANDOM_SIZES[0])]


def _horizons(study: Study) -> list[int]:
    if not study.n_inputs:
        return sorted({max(2, study.horizon // share) for share in (24, 6)})
    longest = max(32, min(size_of(study.fitted) // 5, 16 * max(8, study.memory)))
    return [horizon for horizon in HORIZONS if horizon <= longest]


def _best_merit(entries: list[Entry]) -> float:
    return min(entry.merit for entry in entries)


def _leaders(entries: list[Entry], count: int) -> list[Entry]:
    return sorted(entries, key=lambda entry: entry.merit)[:count]


def _best_lines(lines: list[list[Entry]], count: int) -> list[list[Entry]]:
    return sorted(filter(None, lines), key=_best_merit)[:count]
