"""Which networks may ship."""

from elmgen.identify.frame import Frame
from elmgen.identify.network import Network
from elmgen.model.learners import Kalman, Learner


class Rules:
    """For one learner: the pinned size, and the user's board."""

    def __init__(self, frame: Frame, learner: type[Learner]) -> None:
        self._frame, self._learner = frame, learner
        self._obstacles: dict[object, str | None] = {}

    def allow(self, network: Network) -> bool:
        return self._frame.options.hidden in (None, network.n_hidden) and self.obstacle(network) is None

    def obstacle(self, network: Network) -> str | None:
        """What keeps a network of this shape from the user's board."""
        options, shape = self._frame.options, (*map(str, network.terms), network.n_hidden)
        if options.obstacle and shape not in self._obstacles:
            design = self._frame.stand_in(network)
            learner = Kalman if design.hidden_states else self._learner
            forms, too_large = learner.stand_ins(design), f"it is too large for `{learner.name()}`"
            self._obstacles[shape] = (
                options.obstacle(design.replace(learner=forms[0])) if forms else too_large
            )
        return self._obstacles.get(shape)
