"""Who sits on the committee whose median is taught to the final network.

Scarce data cannot rank the race's entries finely, so only its clear findings are kept. On every other
point the committee takes the plain choice, or mixes them.
"""

from itertools import cycle, islice, product
from typing import Any, NamedTuple

from elmgen.identify.routes import Entry, Recipe
from elmgen.identify.study import Study

PLAUSIBLE = 1.5
CLEAR = 1.25
FEWEST_UNITS = 6
SIZES_SEATED = 4


class Committee(NamedTuple):
    recipes: list[Recipe]
    n_hidden: int
    """Each recipe is grown to this size, and its last few sizes are seated."""


def committee(study: Study, refined: list[Entry], count: int) -> Committee:
    best = min(refined, key=lambda entry: entry.merit)

    def rivals(within: float) -> list[Entry]:
        return [entry for entry in refined if entry.merit <= within * best.merit]

    def values(trait: str, within: float = PLAUSIBLE) -> list[Any]:
        return sorted({entry.recipe.traits[trait] for entry in rivals(within)})

    # The risky terms have paid a handicap already.
    plainest = {
        name: values(name, CLEAR if name in ("drift", "direct") else PLAUSIBLE)[0]
        for name in best.recipe.traits
    }
    mixes = product((plainest["horizon"], 4 * plainest["horizon"]), values("lags")[-3:])
    recipes = [Recipe.of(plainest | {"horizon": horizon, "lags": lags}) for horizon, lags in mixes]
    possible = [recipe for recipe in recipes if recipe.structure.is_possible(study)] or [best.recipe]
    n_hidden = max(FEWEST_UNITS, min(entry.network.n_hidden for entry in rivals(CLEAR)))
    return Committee(list(islice(cycle(possible), count)), n_hidden)
