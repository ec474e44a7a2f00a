"""The figures of a design's report."""

import numpy as np
from matplotlib.figure import Figure

from elmgen.adaptation.replay import Replay, last_rows
from elmgen.arrays import Array
from elmgen.designer.pipeline import PlantOutcome
from elmgen.designer.scores import linear_errors, linear_forecasts
from elmgen.identify.samples import rows_of
from elmgen.identify.statistics import rms
from elmgen.model.scaling import Scaling
from elmgen.model.sensors import within_rails
from elmgen.native.kernel import Kernel
from elmgen.report.plots import (
    ALERT,
    BASELINE,
    MEASURED,
    MODEL,
    label,
    legend_above,
    log_axis,
    outline,
    panels,
    style_of,
)

SHOWN = 4
"""Outputs, or inputs, at most."""
ROWS = 25_000
LAGS = 40
ROUTES = {"linear": BASELINE, "random": MEASURED, "refined": MODEL}


class HeldOut:
    """The training-only model, which has not seen these rows, beside the linear model."""

    def __init__(self, outcome: PlantOutcome) -> None:
        self._split, self._design = split, design = outcome.split, outcome.training_only
        self._outputs, self._scaling = design.outputs[:SHOWN], Scaling(design.outputs)
        spans = last_rows(split.held_out, ROWS)
        self._rows = rows_of(spans)
        self._replay, self._model = Replay(split, spans, design), Kernel(design)
        self._linear = split, outcome.linear, spans
        if not design.weights.any():
            Replay(split, split.fitted, design).one_step(self._model, learning=True)

    def free_run(self) -> Figure:
        t = np.arange(len(self._rows), dtype=float) * self._design.dt
        ours, linear = self._forecast(), linear_forecasts(*self._linear, self._split.horizon)
        readings = self._split.samples.readings[self._rows]
        measured = within_rails(self._design, self._scaling.unscale(readings.clip(-2, 2)))
        forecast = self._scaling.unscale(ours.clip(-2, 2))
        figure, axes = panels(2 * len(self._outputs), height=1.4)
        for o, output in enumerate(self._outputs):
            above, below = axes[2 * o : 2 * o + 2]
            style = style_of(readings[:, o])
            above.plot(*outline(t, measured[:, o]), style, color=MEASURED, linewidth=2, label="measured")
            above.plot(*outline(t, forecast[:, o]), color=MODEL, linewidth=0.9, label="model")
            above.set_ylabel(label(output.name, output.unit))
            for found, color, name in ((linear, BASELINE, "linear ARX"), (ours, MODEL, "model")):
                gap = np.clip(self._errors(found)[:, o], -2, 2) * output.half_range
                below.plot(*outline(t, gap), style, color=color, linewidth=0.8, markersize=3, label=name)
            below.set_ylabel(label("error", output.unit))
        handles = [*axes[0].lines, axes[1].lines[0]]
        figure.legend(handles=handles, loc="upper right", ncols=3, frameon=False, borderaxespad=0)
        axes[-1].set_xlabel("time into the held-out rows [s]")
        return figure

    def by_horizon(self) -> Figure:
        horizons = np.unique(np.geomspace(1, self._split.horizon, 12).round().astype(int)).tolist()
        curves = {
            ("repeat last sample", MEASURED): [self._replay.holding_last(h) for h in horizons],
            ("linear ARX", BASELINE): [linear_errors(*self._linear, h) for h in horizons],
            ("model", MODEL): [self._replay.free_run(self._model, h) for h in horizons],
        }
        figure, axes = panels(1, len(self._outputs))
        for (name, color), errors in curves.items():
            sizes = np.clip([rms(error) for error in errors], 1e-9, 10) * self._scaling.half_range
            for plot, column in zip(axes, sizes.T, strict=False):
                plot.plot(horizons, column, ".-", color=color, label=name)
        for plot, output in zip(axes, self._outputs, strict=True):
            plot.set(xlabel="samples ahead", ylabel=label(output.name, output.unit))
            log_axis(plot, "x", "y")
        legend_above(figure, axes[0])
        return figure

    def residuals(self) -> Figure:
        errors = self._replay.innovations(self._model, learning=False)
        inputs, lags = self._design.inputs[:SHOWN], np.arange(min(LAGS, len(errors) // 2) + 1)
        read = [
            (e, output) for e, output in zip(errors.T, self._design.outputs, strict=True) if output.measured
        ]
        figure, axes = panels(len(read[:SHOWN]), columns := 2 if inputs else 1)
        for row, (error, output) in enumerate(read[:SHOWN]):
            plots = axes[row * columns : (row + 1) * columns]
            plot, band = plots[0], 2.58 / np.sqrt(np.isfinite(error).sum().clip(1))
            plot.vlines(lags[1:], 0, _correlation(error, error, lags[1:].tolist()), color=MODEL)
            plot.set_ylabel(label(f"{output.name} error\nwith its past"))
            plot = plots[-1]
            for u, signal in zip(self._split.samples.u[self._rows].T, inputs, strict=False):
                plot.plot(
                    lags, _correlation(error, u, lags.tolist()), ".-", label=label(f"with past {signal.name}")
                )
            for plot in plots:
                plot.axhspan(-band, band, color=MEASURED, alpha=0.2, linewidth=0)
        for plot in axes[-columns:]:
            plot.set_xlabel("lag [samples]")
        legend_above(figure, axes[-1])
        return figure

    def _forecast(self) -> Array:
        found = np.concatenate(self._replay.forecasts(self._model, self._split.horizon))
        return np.nan_to_num(self._scaling.scale(found), nan=2.0)

    def _errors(self, forecast: Array) -> Array:
        """Scaled, and NaN where there is no reading. Unlike a score's, they are not weighted."""
        samples = self._split.samples
        gaps = samples.target[self._rows] - forecast
        if samples.weighting is None:
            return gaps
        least, most, trust = (values[self._rows] for values in samples.weighting)
        return np.where(trust > 0, gaps - np.clip(gaps, least, most), np.nan)


def coverage(outcome: PlantOutcome) -> Figure:
    """Each signal's histogram, and then the first output against the first input or the second output."""
    design, samples, rows = outcome.design, outcome.split.samples, rows_of(outcome.split.records)
    signals = design.outputs[:SHOWN] + design.inputs[:SHOWN]
    scaled = np.hstack([samples.readings[rows], samples.u[rows, :-1]])
    everything = zip(design.outputs + design.inputs, scaled.T, strict=True)
    values = {s.name: column * s.half_range + s.center for s, column in everything}
    count = len(signals) + (len(signals) > 1)
    figure, axes = panels(-(-count // 3), min(count, 3), share_x=False)
    for plot, signal in zip(axes, signals, strict=False):
        plot.hist(
            values[signal.name], 50, range=(signal.low, signal.high), color=MODEL, histtype="stepfilled"
        )
        plot.set(xlabel=label(signal.name, signal.unit), xlim=(signal.low, signal.high), ylabel="samples")
    if len(signals) > 1:
        across, up = (*design.inputs, *design.outputs[1:])[0], design.outputs[0]
        extent = (across.low, across.high), (up.low, up.high)
        pairs = np.array([values[across.name], values[up.name]])
        x, y = pairs[:, ~np.isnan(pairs).any(axis=0)]
        axes[count - 1].hist2d(x, y, bins=30, range=extent, cmin=1, cmap="viridis_r", rasterized=True)
        axes[count - 1].set(xlabel=label(across.name, across.unit), ylabel=label(up.name, up.unit))
    for plot in axes[count:]:
        plot.set_visible(False)
    return figure


def candidates(outcome: PlantOutcome) -> Figure:
    figure, (plot,) = panels(1)
    for route, color in ROUTES.items():
        found = [c for c in outcome.candidates if c.route == route and c.error < 3]
        if found:
            name = "grown" if route == "random" and found[0].network.gaussian else route
            plot.plot([c.network.cost for c in found], [c.error for c in found], ".", color=color, label=name)
    plot.axvline(outcome.cost, color=ALERT, linewidth=1, label="the design's cost")
    plot.set(xlabel="multiplications a prediction", ylabel="free-run error\n/ half range")
    log_axis(plot, "x", "y")
    legend_above(figure, plot)
    return figure


def _correlation(later: Array, earlier: Array, lags: list[int]) -> Array:
    """A missing value counts for nothing."""
    later, earlier = _centred(later), _centred(earlier)
    sums = np.array([later[lag:] @ earlier[: len(earlier) - lag] for lag in lags])
    # The sum runs over the rows that `later` has, so `earlier` is measured over as many.
    share = min(int(np.count_nonzero(later)) / max(int(np.count_nonzero(earlier)), 1), 1.0)
    return np.asarray(sums / max(np.linalg.norm(later) * np.linalg.norm(earlier) * np.sqrt(share), 1e-300))


def _centred(values: Array) -> Array:
    known = ~np.isnan(values)
    return np.where(known, values - values[known].sum() / max(known.sum(), 1), 0.0)
