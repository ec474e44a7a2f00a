"""Every choice that a fit leaves open."""

from typing import NamedTuple

from elmgen.identify.fit import fitted
from elmgen.identify.network import Network
from elmgen.identify.prediction import Runs
from elmgen.identify.prior import Units
from elmgen.identify.samples import Spans, cut, telling_runs, thinned
from elmgen.identify.split import Split
from elmgen.identify.structures import Order, Structure

INNOVATIONS_HORIZON = 256
TRIMMED_ROWS, TRIMMING_STEPS = 30_000, 6


class Hyperparameters(NamedTuple):
    order: Order
    delays: tuple[int, ...]
    horizon: int
    """The length of the runs that it is fitted on."""
    integrating: tuple[str, ...] = ()
    direct: bool = False
    drift: bool = False
    innovations: bool = False
    """It is fitted on the filter's errors one step ahead, which feedback does not bias."""
    cauchy: bool = False
    affine: bool = False
    regularisation: float = Units().regularisation
    gaussian: bool = False
    outlier_test: float = 0.0
    trainable: bool = True

    @property
    def structure(self) -> Structure:
        return Structure(self.order, self.delays, self.direct, self.integrating, self.drift)

    @property
    def units(self) -> Units:
        return Units(
            self.cauchy, self.affine, self.regularisation, self.gaussian, self.outlier_test, self.trainable
        )

    def runs(self, split: Split, spans: Spans, rows: int) -> Runs:
        """About this many rows, warm-ups included. A filter keeps its runs in bounds, so they are long."""
        horizon = min(max(self.horizon, INNOVATIONS_HORIZON * self.innovations), rows)
        scored = rows * horizon // (horizon + split.samples.warm_up_for(horizon))
        runs = telling_runs(split.samples, cut(spans, horizon), max(scored, rows // 2))
        return Runs(split.samples, runs, self.innovations)

    def trimmed(self, split: Split, spans: Spans, network: Network) -> Network:
        """A bias too small to show in short runs makes an integrator drift away, so fit the longest too."""
        if not self.integrating:
            return network
        runs = Runs(split.samples, thinned(cut(spans, TRIMMED_ROWS), TRIMMED_ROWS))
        return fitted(runs, network, self.units._replace(trainable=False), TRIMMING_STEPS)
