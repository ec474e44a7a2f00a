"""Why a search may end without a model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from elmgen.errors import CheckError, InputError
from elmgen.identify.candidates import Candidate
from elmgen.identify.network import Network
from elmgen.identify.prediction import Runs
from elmgen.identify.rules import Rules
from elmgen.identify.samples import cut, rows_of, thinned
from elmgen.identify.split import Split
from elmgen.identify.validation import ROWS

NO_EFFECT = 1.05
"""A model that does no worse than this with the wrong inputs has found no use for them."""
SHIFTS = (0.31, 0.53, 0.79)


def no_winner(candidates: Sequence[Candidate], rules: Rules) -> CheckError | InputError:
    networks = sorted((candidate.network for candidate in candidates), key=lambda network: network.cost)
    if not any(map(rules.allow, networks)) and (
        obstacle := next(filter(None, map(rules.obstacle, networks)), None)
    ):
        return InputError(f"no candidate suits the board. The smallest: {obstacle}")
    return CheckError(
        "no candidate is stable and fits the data. A longer log may help. If the plant itself is unstable, "
        "log it under its controller while the setpoint moves, and name that column with --reference."
    )


def check_excitation(split: Split, network: Network) -> None:
    if not split.n_inputs:
        return
    samples, rows = split.samples, rows_of(split.whole)
    spans = thinned(cut(split.held_out, min(split.horizon, max(32, 4 * split.memory))), ROWS)
    right, logged = Runs(samples, spans).rms(network), samples.u[rows, :-1]
    for share in SHIFTS:
        wrong = samples.u.copy()
        wrong[rows, :-1] = 2 * logged.mean(axis=0) - np.roll(logged, int(share * len(rows)), axis=0)
        if (Runs(replace(samples, u=wrong), spans).rms(network) > NO_EFFECT * right).any():
            return
    inputs, outputs = " or ".join(samples.input_names[:-1]), " or ".join(samples.output_names)
    raise CheckError(
        f"the input does not excite the plant: no model found any effect of {inputs} on {outputs}. "
        "Check that these are the right columns, and record with larger or slower changes of the input."
    )
