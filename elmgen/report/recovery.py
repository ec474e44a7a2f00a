"""How the design follows each kind of change: the log's rows, altered, with learning off and on."""

from copy import copy
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from elmgen.adaptation.changes import DRAG, GAIN, LOAD
from elmgen.adaptation.replay import Replay, last_rows
from elmgen.arrays import Array
from elmgen.identify.split import Split
from elmgen.model.design import SETTLING
from elmgen.model.status import Status
from elmgen.native.identifier import Identifier
from elmgen.report.page import Section
from elmgen.report.plots import ALERT, BASELINE, MEASURED, MODEL, label, legend_above, panels

CHANGES = {
    f"gain {GAIN.output_gain - 1:+.0%}": GAIN,
    f"load: {LOAD.input_gain - 1:.0%} more input": LOAD,
    "more friction": DRAG,
}
FORECASTS, FEWEST_ROWS = 60, 1500
WORK = 2e7
"""Rows times the square of the number of weights, in one run that learns."""
WINDOWS = 20


class Recovery(NamedTuple):
    """Errors have a value for each row: in the output's unit, or with several, in percent of half range."""

    name: str
    frozen: Array
    learning: Array
    flagged: int | None
    """The first row with CHANGED."""


class Recoveries:
    def __init__(self, split: Split, model: Identifier, horizon: int) -> None:
        """`horizon` is the longest over which the model is judged."""
        self._design = design = model.design
        settling = SETTLING * design.condition.time_constant if design.condition else horizon
        self.horizon = min(horizon, max(8, round(settling) + design.input_depth))
        wanted = max(FORECASTS * self.horizon, FEWEST_ROWS)
        spans = last_rows(split.whole, int(min(wanted, max(WORK / design.weights.size**2, FEWEST_ROWS))))
        self.unchanged = self._sizes(Replay(split, spans, design).free_run(copy(model), self.horizon))
        self.found = []
        for name, change in list(CHANGES.items())[: None if design.inputs and design.condition else 1]:
            replay = Replay(split, spans, design, change.applied(split, design))
            frozen, learning = (
                self._sizes(replay.free_run(copy(model), self.horizon, on)) for on in (False, True)
            )
            self.found.append(Recovery(name, frozen, learning, _first_flagged(replay, copy(model))))

    def section(self) -> Section:
        design = self._design
        key = (
            "The log's own rows, altered as if the plant had changed at time 0. Errors are RMS, of forecasts "
            f"over {self.horizon * design.dt:.3g} s. The table has those of the last third."
        )
        if len(design.outputs) > 1:
            key += " They are over all outputs, each in percent of half its range."
        rows = [
            [
                name,
                *(
                    f"{_late(errors):.3g} {self._unit}".strip()
                    for errors in (self.unchanged, frozen, learning)
                ),
                "not raised" if flagged is None else f"after {flagged * design.dt:.3g} s",
            ]
            for name, frozen, learning, flagged in self.found
        ]
        headings = ["change", "before it", "frozen", "learning", "CHANGED"]
        return Section("Recovery from a change", key, headings=headings, rows=rows, figure=self.figure())

    def figure(self) -> Figure:
        figure, axes = panels(1, len(self.found), share_x=False, titled=True)
        rows, dt = len(self.unchanged), self._design.dt
        width = self.horizon * max(1, rows // (WINDOWS * self.horizon))
        edges = np.r_[np.arange(0, max(rows - width // 2, 1), width), rows]
        for plot, (name, frozen, learning, flagged) in zip(axes, self.found, strict=True):
            curves = {"no change": (self.unchanged, MEASURED), "frozen": (frozen, BASELINE)}
            for text, (errors, color) in (curves | {"learning": (learning, MODEL)}).items():
                sizes = np.sqrt(np.add.reduceat(errors**2, edges[:-1]) / np.diff(edges))
                plot.plot(
                    edges * dt, np.r_[sizes, sizes[-1]], drawstyle="steps-post", color=color, label=text
                )
            if flagged is not None:
                plot.axvline(flagged * dt, color=ALERT, linewidth=1, linestyle="--", label="CHANGED")
            plot.set_title(name, fontsize="medium", y=1)
            plot.set(xlabel="time since the change [s]", ylim=(0, None))
        axes[0].set_ylabel(label("error", self._unit))
        legend_above(figure, max(axes, key=lambda plot: len(plot.lines)))
        return figure

    @property
    def _unit(self) -> str:
        first, *others = self._design.outputs
        return "%" if others else first.unit

    def _sizes(self, scaled: Array) -> Array:
        first, *others = self._design.outputs
        return np.asarray(
            np.sqrt(np.mean(scaled.clip(-10, 10) ** 2, axis=1)) * (100 if others else first.half_range)
        )


def _late(errors: Array) -> float:
    return float(np.sqrt(np.mean(errors[len(errors) * 2 // 3 :] ** 2)))


def _first_flagged(replay: Replay, model: Identifier) -> int | None:
    flags = np.concatenate([copy(model).run(u, y).flags for u, y in replay.pauses(model, replay.rows)])
    raised = np.flatnonzero(flags & Status.CHANGED)
    return int(raised[0]) if len(raised) else None
