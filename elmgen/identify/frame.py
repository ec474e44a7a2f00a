"""From a network to a design."""

from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from elmgen.identify.limits import Signals
from elmgen.identify.network import Network
from elmgen.identify.options import Options
from elmgen.model.covariance import isotropic
from elmgen.model.design import Design
from elmgen.model.learners import OsElm
from elmgen.model.parts import Condition, Excitation, Guards, Sensor


class Frame(NamedTuple):
    """What all designs of one search share."""

    dt: float
    time_column: str | None
    inputs: Signals
    outputs: Signals
    options: Options
    sensors: tuple[Sensor, ...] | None = None

    def portable(self) -> "Frame":
        """Without the caller's function, which a worker process neither needs nor may be able to load."""
        return self._replace(options=replace(self.options, obstacle=None))

    def frozen(self, network: Network) -> Design:
        """The network with no observer and no guards, for runs on the unwrapped data without learning."""
        network = network.as_of_now()
        return Design(
            name=self.options.name,
            dt=self.dt,
            number=self.options.number,
            time_column=self.time_column,
            inputs=self.inputs,
            outputs=tuple(msgspec.structs.replace(output, wrap=None) for output in self.outputs),
            hidden_states=network.states[len(self.outputs) :],
            regressor=network.terms,
            hidden=network.hidden,
            weights=network.weights,
            # With imprecise readings, P widens what the prediction allows even while frozen.
            learner=OsElm(
                forgetting=1.0, covariance=isotropic(len(network.weights), 1e-12 if self.sensors else 1.0)
            ),
            guards=None,
            sensors=self.sensors,
        )

    def stand_in(self, network: Network) -> Design:
        """With every stage that the finished design will have, so of the right size to measure."""
        design = self.frozen(network).replace(outputs=self.outputs)
        n_inputs, ones = len(self.inputs), np.ones(len(self.outputs))
        excitation = Excitation(16, 1e-3, np.ones((len(ones), n_inputs)) if n_inputs else None)
        condition = Condition(
            8.0, (0,) * n_inputs, np.full(n_inputs, 10.0), np.zeros((design.output_depth, design.n_states))
        )
        return design.replace(
            guards=Guards(ones, 100, ones, np.full(n_inputs, 0.01), excitation),
            condition=None if self.options.cold else condition,
        )
