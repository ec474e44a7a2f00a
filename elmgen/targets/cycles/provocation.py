"""The state in which a step does all of its work. On a plant it can take thousands of samples to reach."""

from elmgen.model.design import Design
from elmgen.model.fixed.scales import Scales
from elmgen.model.learners.regression import Regression
from elmgen.model.safeguards import MOST_POWER

EXCESS = 4
"""The residual test's statistic, in thresholds."""
WHOLE = 2**30
"""A share of 1 in fixed point."""


def provoked(design: Design) -> dict[str, float]:
    """Members of the C struct and their values, for a plant that has long been excited and has changed."""
    return _in_counts(Scales(design)) if design.number == "fixed" else _in_reals(design)


def _in_reals(design: Design) -> dict[str, float]:
    state = {"power": MOST_POWER} if design.guards else {}
    if test := design.law.residual_test:
        for o, threshold in enumerate(test.threshold.tolist()):
            state[f"sensors[{o}].residual_mean"] = EXCESS * threshold
        if isinstance(design.law, Regression):
            state |= {"settling": 0, "evidence[0]": 1} | ({"excited_share": 1} if design.guards else {})
    return state


def _in_counts(scales: Scales) -> dict[str, float]:
    state: dict[str, float] = {"power": scales.guards.most_power} if scales.guards else {}
    if test := scales.residual_test:
        for o, threshold in enumerate(test.thresholds):
            state[f"sensors[{o}].residual_sum"] = min(EXCESS * threshold, WHOLE)
        state |= {"evidence[0]": WHOLE} | ({"excited_share": WHOLE} if scales.guards else {})
    return state | ({"settling": 0} if scales.settling else {})
