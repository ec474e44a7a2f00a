"""The values that each hyperparameter may take, given the data and what the user has pinned."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from numpy.random import Generator

from elmgen.data.record import Dataset
from elmgen.diagnostics.excitation import cautions
from elmgen.diagnostics.feedback import under_control
from elmgen.errors import InputError
from elmgen.identify.hyperparameters import Hyperparameters
from elmgen.identify.options import MAX_DELAY, Options
from elmgen.identify.pilot import integrating_outputs, plausible_delays, usual_horizon, with_divergence
from elmgen.identify.split import LEAD_IN, Split
from elmgen.identify.structures import LAGGED, STATE_SPACE, Order
from elmgen.model.learners import Kalman

HYPERCUBES = 4
MOST_TRAINED_UNITS = 32
REGULARISATIONS = [3.0, 0.03]
"""On clean data, smooth errors are the model's own and not noise to beware of, so the prior may be weak."""


@dataclass(frozen=True)
class Space:
    split: Split
    choices: dict[str, list[Any]]
    """By the names of the hyperparameters. The first value of each is the plain one."""
    optional_terms: tuple[str, ...]
    """Those of `direct` and `drift` that may be added to a model."""
    feedback: bool
    is_exciting: bool
    """The inputs are rich enough to tell models apart."""

    @property
    def plainest(self) -> Hyperparameters:
        return Hyperparameters(**{name: values[0] for name, values in self.choices.items()})

    def allows(self, hyperparameters: Hyperparameters) -> bool:
        if hyperparameters.direct and 1 not in hyperparameters.delays:
            return False
        return hyperparameters.structure.is_possible(self.split)

    def may_have_units(self, hyperparameters: Hyperparameters) -> bool:
        """Under feedback the inputs betray the disturbances, and u[k] betrays y[k].

        On free runs, or with u[k], units would learn to read those, and so would model the controller.
        """
        is_unbiased = hyperparameters.innovations and not hyperparameters.direct
        return self.allows(hyperparameters) and (is_unbiased or not self.feedback)

    def with_orders(self, orders: list[Order]) -> "Space":
        return replace(self, choices=self.choices | {"order": orders})

    def spread_out(self, count: int, rng: Generator) -> list[Hyperparameters]:
        """From Latin hypercubes: every value of every choice about equally often, in random company."""
        drawn: dict[Hyperparameters, None] = {}
        for _ in range(HYPERCUBES):
            columns = [
                [values[i % len(values)] for i in rng.permutation(count)] for values in self.choices.values()
            ]
            rows = (dict(zip(self.choices, row, strict=True)) for row in zip(*columns, strict=True))
            drawn |= dict.fromkeys(filter(self.may_have_units, (Hyperparameters(**row) for row in rows)))
        return list(drawn)[:count]

    def neighbours(self, hyperparameters: Hyperparameters, names: Iterable[str]) -> list[Hyperparameters]:
        """Each differs in one of these choices."""
        return self._changed(
            hyperparameters, ((name, value) for name in names for value in self.choices[name])
        )

    def extensions(self, hyperparameters: Hyperparameters) -> list[Hyperparameters]:
        """Each has one more of the optional terms."""
        return self._changed(hyperparameters, ((name, True) for name in self.optional_terms))

    def _changed(
        self, original: Hyperparameters, changes: Iterable[tuple[str, Any]]
    ) -> list[Hyperparameters]:
        others = (original._replace(**{name: value}) for name, value in changes)
        return [other for other in others if other != original and self.allows(other)]


def space_of(split: Split, dataset: Dataset, options: Options) -> Space:
    has_inputs, are_states = bool(split.n_inputs), dataset.outputs_are_states
    lags_are_open = options.delay is None and has_inputs and not are_states
    if lags_are_open:
        delays = plausible_delays(split, min(MAX_DELAY, split.max_lag - LEAD_IN))
    else:
        delays = [(1 if options.delay is None else options.delay,) * split.n_inputs]
    split = split.with_known_past(max(delays[0], default=0))
    if not (is_exciting := not cautions(dataset)):
        split = replace(split, folds=split.folds[:1])  # another fold may hold the only step
    if has_inputs and not split.is_simulated:
        split = with_divergence(split, delays[0])
    is_known_loop = split.divergence is not None or dataset.records[0].reference is not None
    feedback = is_known_loop or (not split.is_simulated and under_control(dataset))
    # The level of an output that rolls over is not known on the chip.
    found = () if are_states else integrating_outputs(split, delays[0])
    integrating = tuple(output.name for output in dataset.outputs if output.wrap or output.name in found)
    optional = {
        "direct": lags_are_open and not (is_known_loop or integrating or dataset.input_acts_later),
        # An integrator would add up a wrong guess about a drift.
        "drift": split.in_sequence and has_inputs and not (integrating or split.is_simulated),
    }
    choices: dict[str, list[Any]] = {
        "order": _orders(split, options, are_states, bool(integrating)),
        "delays": delays,
        "horizon": _horizons(split),
        "integrating": [integrating],
        "innovations": _criteria(split, feedback or bool(integrating) or not has_inputs),
        "cauchy": [False, True],
        "affine": [False, True][: 1 + has_inputs],
        "regularisation": REGULARISATIONS,
        "gaussian": [options.features == "rbf"],
        "outlier_test": [options.outlier_test],
        "trainable": [options.refine and (options.hidden or 0) <= MOST_TRAINED_UNITS],
    }
    space = Space(
        split, choices, tuple(name for name, is_open in optional.items() if is_open), feedback, is_exciting
    )
    if not (
        orders := [order for order in choices["order"] if space.allows(space.plainest._replace(order=order))]
    ):
        raise InputError("these lags make more regressors than the data or the C can bear: ask for fewer")
    return space.with_orders(orders)


def _orders(split: Split, options: Options, outputs_are_states: bool, integrates: bool) -> list[Order]:
    table = LAGGED[:1] if outputs_are_states else LAGGED
    lagged = list(
        dict.fromkeys(Order(options.output_lags or y, options.input_lags or u) for y, u, _ in table)
    )
    # Only the Kalman filter can tell a hidden state from the readings.
    filters = Kalman in options.learners(split.n_outputs) and options.hidden_states and options.refine
    if not filters or outputs_are_states or integrates or options.output_lags or options.input_lags:
        return lagged
    return lagged + [Order(1, 1, n - split.n_outputs) for n in STATE_SPACE if n > split.n_outputs]


def _criteria(split: Split, free_runs_mislead: bool) -> list[bool]:
    """Whether to fit on innovations. Free runs mislead under feedback, and where errors keep growing."""
    if split.divergence:
        return [True]
    return [False, True] if free_runs_mislead else [False]


def _horizons(split: Split) -> list[int]:
    """Short runs make a smoother problem, and long ones a truer one."""
    if not split.n_inputs:
        return sorted({max(2, split.horizon // share) for share in (24, 6)}, reverse=True)
    return list(dict.fromkeys([usual_horizon(split), min(split.horizon, 4 * usual_horizon(split))]))
