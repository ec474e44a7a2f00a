"""The figures of a design's report."""

import numpy as np
from matplotlib.figure import Figure

from elmgen.arrays import Array
from elmgen.designer.pipeline import PlantOutcome
from elmgen.designer.replay import Replay, last_rows
from elmgen.designer.samples import rows_of
from elmgen.designer.statistics import rms
from elmgen.model.scaling import Scaling
from elmgen.model.sensors import within_rails
from elmgen.native.kernel import Kernel
from elmgen.report.plots import ALERT, BASELINE, MEASURED, MODEL, label, new_figure, outline

SHOWN = 4
"""Outputs, or inputs, at most."""
ROWS = 25_000
LAGS = 40
ROUTES = {"linear": BASELINE, "random": MEASURED, "refined": MODEL}


class HeldOut:
    """The training-only model, which has not seen these rows, beside the linear model."""

    def __init__(self, outcome: PlantOutcome) -> None:
        self._study, self._design = study, design = outcome.study, outcome.training_only
        self._outputs, self._scaling = design.outputs[:SHOWN], Scaling(design.outputs)
        spans = last_rows(study.held_out, ROWS)
        self._rows = rows_of(spans)
        self._replay, self._model = Replay(study, spans, design), Kernel(design)
        self._linear_replay, self._linear = Replay(study, spans, outcome.linear), Kernel(outcome.linear)
        if not design.weights.any():
            Replay(study, study.fitted, design).one_step(self._model, learning=True)

    def free_run(self) -> Figure:
        horizon, samples = self._study.horizon, self._study.samples
        t = np.arange(len(self._rows), dtype=float) * self._design.dt
        ours, linear = (
            self._replay.free_run(self._model, horizon),
            self._linear_replay.free_run(self._linear, horizon),
        )
        forecasts = self._scaling.scale(np.concatenate(self._replay.forecasts(self._model, horizon)))
        traces = [
            self._scaling.unscale(np.nan_to_num(y).clip(-2, 2)) for y in (samples.y[self._rows], forecasts)
        ]
        traces[0] = within_rails(self._design, traces[0])
        figure, axes = new_figure(2 * len(self._outputs))
        for o, output in enumerate(self._outputs):
            above, below = axes[2 * o : 2 * o + 2]
            above.plot(*outline(t, traces[0][:, o]), color=MEASURED, linewidth=2, label="measured")
            above.plot(*outline(t, traces[1][:, o]), color=MODEL, linewidth=0.9, label="model")
            above.set_ylabel(label(output.name, output.unit))
            for errors, color, name in ((linear, BASELINE, "linear ARX"), (ours, MODEL, "model")):
                gap = np.clip(errors[:, o], -2, 2) * output.half_range
                below.plot(*outline(t, gap), color=color, linewidth=0.8, label=name)
            below.set_ylabel(label("error", output.unit))
        for plot in axes[:2]:
            plot.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderpad=0)
        axes[-1].set_xlabel("time into the held-out rows [s]")
        return figure

    def by_horizon(self) -> Figure:
        horizons = np.unique(np.geomspace(1, self._study.horizon, 12).round().astype(int)).tolist()
        curves = {
            ("repeat last sample", MEASURED): [self._replay.holding_last(h) for h in horizons],
            ("linear ARX", BASELINE): [self._linear_replay.free_run(self._linear, h) for h in horizons],
            ("model", MODEL): [self._replay.free_run(self._model, h) for h in horizons],
        }
        figure, axes = new_figure(1, len(self._outputs))
        for (name, color), errors in curves.items():
            sizes = np.clip([rms(error) for error in errors], 1e-9, 10) * self._scaling.half_range
            for plot, column in zip(axes, sizes.T, strict=False):
                plot.loglog(horizons, column, ".-", color=color, label=name)
        for plot, output in zip(axes, self._outputs, strict=True):
            plot.set(xlabel="samples ahead", ylabel=label(output.name, output.unit))
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3, frameon=False)
        return figure

    def residuals(self) -> Figure:
        errors = np.nan_to_num(self._replay.innovations(self._model, learning=False))
        inputs, lags = self._design.inputs[:SHOWN], np.arange(min(LAGS, len(errors) // 2) + 1)
        figure, axes = new_figure(len(self._outputs), 2 if inputs else 1)
        plots, band = iter(axes), 2.58 / np.sqrt(len(errors))
        for error, output in zip(errors.T, self._outputs, strict=False):
            plot = next(plots)
            plot.vlines(lags[1:], 0, _correlation(error, error, lags[1:].tolist()), color=MODEL)
            plot.set_ylabel(label(f"{output.name} error\nwith its past"))
            plot = next(plots) if inputs else plot
            for u, signal in zip(self._study.samples.u[self._rows].T, inputs, strict=False):
                plot.plot(
                    lags, _correlation(error, u, lags.tolist()), ".-", label=label(f"with past {signal.name}")
                )
                plot.legend(frameon=False)
        for plot in axes:
            plot.axhspan(-band, band, color=MEASURED, alpha=0.2, linewidth=0)
        axes[-1].set_xlabel("lag [samples]")
        return figure


def coverage(outcome: PlantOutcome) -> Figure:
    """Each signal's histogram, and then the first output against the first input or the second output."""
    design, samples, rows = outcome.design, outcome.study.samples, rows_of(outcome.study.whole)
    signals = design.outputs[:SHOWN] + design.inputs[:SHOWN]
    values = {s.name: samples.signal(s.name)[rows] * s.half_range + s.center for s in signals}
    count = len(signals) + (len(signals) > 1)
    figure, axes = new_figure(-(-count // 3), min(count, 3), share_x=False)
    for plot, signal in zip(axes, signals, strict=False):
        plot.hist(
            values[signal.name], 50, range=(signal.low, signal.high), color=MODEL, histtype="stepfilled"
        )
        plot.set(xlabel=label(signal.name, signal.unit), xlim=(signal.low, signal.high), ylabel="samples")
    if len(signals) > 1:
        across, up = (*design.inputs, *design.outputs[1:])[0], design.outputs[0]
        extent = (across.low, across.high), (up.low, up.high)
        axes[count - 1].hist2d(
            values[across.name], values[up.name], bins=30, range=extent, cmin=1, cmap="viridis_r"
        )
        axes[count - 1].set(xlabel=label(across.name, across.unit), ylabel=label(up.name, up.unit))
    for plot in axes[count:]:
        plot.set_visible(False)
    return figure


def candidates(outcome: PlantOutcome) -> Figure:
    figure, (plot,) = new_figure(1)
    for route, color in ROUTES.items():
        found = [c for c in outcome.candidates if c.route == route and c.error < 3]
        if found:
            name = "grown" if route == "random" and found[0].network.gaussian else route
            plot.loglog(
                [c.network.cost for c in found], [c.error for c in found], ".", color=color, label=name
            )
    plot.axvline(outcome.cost, color=ALERT, linewidth=1, label="the design's cost")
    plot.set(xlabel="multiplications a prediction", ylabel="free-run error\n/ half range")
    figure.legend(loc="outside upper right", ncols=4, frameon=False)
    return figure


def _correlation(later: Array, earlier: Array, lags: list[int]) -> Array:
    later, earlier = later - later.mean(), earlier - earlier.mean()
    sums = np.array([later[lag:] @ earlier[: len(earlier) - lag] for lag in lags])
    return np.asarray(sums / max(np.linalg.norm(later) * np.linalg.norm(earlier), 1e-300))
