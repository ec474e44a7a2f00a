"""The sections on how the model behaves: steps, gain and time constant across the range, and Bode plots."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator

from elmgen.arrays import Array
from elmgen.report.page import Section
from elmgen.report.plots import BASELINE, MEASURED, MODEL, label, legend_above, log_axis, outline, panels
from elmgen.report.responses import Complex, Figures, Probe, figures, growth

SHOWN = 4
"""Inputs, outputs, and pairs of them in a figure, at most."""
STEPS = {0.5: 1.0, 0.25: 0.65, 0.1: 0.4}
"""Shares of the input's range, and the opacity of each one's line."""
POINTS = {0.15: BASELINE, 0.5: MODEL, 0.85: "#2e7d32"}
LEVELS = np.linspace(0.025, 0.975, 21)
DEPTH = 1e-4
"""Of its value at the peak, a frequency response is drawn down to this. Below is float32's rounding."""


class Pair(NamedTuple):
    i: int
    o: int


class Dynamics:
    """With several inputs, each is moved while the others stay in the middle of their ranges."""

    def __init__(self, probe: Probe) -> None:
        self._probe, self._design = probe, probe.design
        self._small_step, self._frequency_response = cache(probe.small_step), cache(probe.frequency_response)
        inputs, outputs = (range(len(side[:SHOWN])) for side in (probe.design.inputs, probe.design.outputs))
        self._all = [Pair(i, o) for o in outputs for i in inputs]
        self._pairs = self._all
        if len(self._all) > SHOWN:
            self._pairs = [max((Pair(i, o) for i in inputs), key=self._effect) for o in outputs]
        self._points = {0.5: MODEL} if probe.linear else POINTS

    def sections(self) -> Iterator[Section]:
        design, linear = self._design, self._probe.linear
        scope = " Their sizes are shares of that range." * (len(self._pairs) > 1 and not linear)
        scope += " The other inputs stay in the middle of their ranges." * (
            len(design.inputs) > 1 and not linear
        )
        scope += " Each output is drawn with its strongest input." * (self._pairs != self._all)
        rates = " An output that integrates is shown by its rate." * any(design.integrating)
        if linear:
            doubling = design.dt * np.log(2) / np.log(growth(linear))
            key = (
                f"The model is unstable: left alone, a departure doubles in {doubling:.3g} s. So it has no "
                "gain or time constant, and this is its linearisation where the log is quietest."
            )
            yield Section("Step responses", key + scope + rates, figure=self.steps())
        else:
            key = "The design's, from rest in the middle of the input's logged range."
            yield Section("Step responses", key + scope + rates, figure=self.steps())
            key = (
                "Of small steps across the input's logged range. The time to 63% includes any dead time. "
                "A gap is where the model does not settle, and dots are where it leaves the logged outputs."
            )
            headings, rows = self.table()
            yield Section("Gain and time constant", key, headings=headings, rows=rows, figure=self.statics())
        key = "Of that linearisation." if linear else "For small signals about each level of the input."
        yield Section("Bode plot", f"{key} The phase includes the hold between samples.", figure=self.bode())

    def steps(self) -> Figure:
        """For a single pair, also over each step's size, where a linear plant's would coincide."""
        probe, pairs = self._probe, self._pairs
        normalised = len(pairs) == 1 and not probe.linear
        columns = 2 if len(pairs) > 1 or normalised else 1
        figure, axes = panels(-(-len(pairs) // columns), columns, share_x=False, height=2.4)
        scale = 0.1 if probe.linear else 1.0
        for (i, o), plot in zip(pairs, axes, strict=False):
            shares = [side * share for side in (1, -1) for share in STEPS]
            runs = [probe.step(probe.point(), probe.point(i, 0.5 + scale * s))[:, o] for s in shares]
            t = np.arange(self._shown_rows(runs), dtype=float) * self._design.dt
            for share, y in zip(shares, runs, strict=True):
                size = scale * share * (probe.high[i] - probe.low[i])
                style: dict[str, Any] = {
                    "color": MODEL if share > 0 else BASELINE,
                    "alpha": STEPS[abs(share)],
                }
                name = (
                    f"{size:+.3g} {self._design.inputs[i].unit}"
                    if len(pairs) == 1
                    else f"{scale * share:+.0%}"
                )
                plot.plot(*outline(t, y[: len(t)]), label=label(name.strip()), **style)
                if normalised:
                    rest = probe.step(probe.point(), probe.point())[0, o]
                    axes[1].plot(*outline(t, (y[: len(t)] - rest) / size), **style)
            plot.set(xlabel=label(f"time after a step of {self._design.inputs[i].name}", "s"))
            plot.set(ylabel=label(*self._output(o)))
        if normalised:
            axes[1].set(xlabel=axes[0].get_xlabel(), ylabel=label("change / step", self._gain_unit(pairs[0])))
        for plot in axes[len(pairs) + normalised :]:
            plot.set_visible(False)
        legend_above(figure, axes[0])
        return figure

    def statics(self) -> Figure:
        probe = self._probe
        figure, axes = panels(len(self._pairs), 3, share_x=False)
        for row, pair in enumerate(self._pairs):
            (i, o), signal = pair, self._design.inputs[pair.i]
            u = np.array([probe.point(i, share)[i] for share in LEVELS])
            found = [self._figures(pair, share) for share in LEVELS]
            gains, rises = np.array([(each.gain, each.rise) for each in found]).T
            rest = np.where(np.isnan(gains), np.nan, [self._small_step(i, s)[0][o] for s in LEVELS])
            is_logged = self._design.integrating[o] | (rest >= probe.logged[0][o]) & (
                rest <= probe.logged[1][o]
            )
            name, unit = self._output(o)
            curves = {
                label(f"steady {name}", unit): rest,
                label("gain", self._gain_unit(pair)): gains,
                "time to 63% [s]": rises,
            }
            for plot, (title, values) in zip(axes[3 * row :], curves.items(), strict=False):
                plot.plot(u, values, ":", color=MODEL, linewidth=1)
                plot.plot(u, np.where(is_logged, values, np.nan), color=MODEL)
                plot.set(xlabel=label(signal.name, signal.unit), ylabel=title)
                if values is not rest:
                    _from_zero(plot)
        return figure

    def bode(self) -> Figure:
        figure, axes = panels(
            len(self._pairs), 2, share_x=False, height=2.4 if len(self._pairs) == 1 else 1.7
        )
        for row, (i, o) in enumerate(self._pairs):
            magnitude, phase = axes[2 * row : 2 * row + 2]
            signal, output = self._design.inputs[i], self._design.outputs[o]
            for share, color in self._points.items():
                hertz, gains = self._frequency_response(i, share)
                level = f"at {self._probe.point(i, share)[i]:.3g} {signal.unit}".strip()
                name = label(level if len(self._pairs) == 1 else f"at {share:.0%} of the input's range")
                hertz, decibels, degrees = _bode_curves(hertz, gains[:, o], self._design.integrating[o])
                magnitude.plot(hertz, decibels, color=color, label=name)
                phase.plot(hertz, degrees, color=color)
            magnitude.set_ylabel(label(f"{output.name} / {signal.name}", "dB"))
            phase.set_ylabel("phase [°]")
            # Dead time would leave no room for the part that a loop is designed on.
            phase.set_ylim(bottom=max(phase.get_ylim()[0], phase.get_ylim()[1] - 560))
            phase.yaxis.set_major_locator(MultipleLocator(90 if np.ptp(phase.get_ylim()) > 220 else 45))
            for plot in (magnitude, phase):
                log_axis(plot, "x")
                plot.set_xlabel("frequency [Hz]")
        if not self._probe.linear:
            legend_above(figure, axes[0])
        return figure

    def table(self) -> tuple[list[str], list[list[str]]]:
        rows = []
        for pair in self._all:
            signal = self._design.inputs[pair.i]
            for share in POINTS if len(self._all) <= 2 else [0.5]:
                gain, rise, settling, overshoot = self._figures(pair, share)
                rows.append(
                    [
                        f"{signal.name} → {self._output(pair.o)[0]}",
                        _cell(self._probe.point(pair.i, share)[pair.i], signal.unit),
                        "does not settle" if np.isnan(gain) else _cell(gain, self._gain_unit(pair)),
                        _cell(rise, "s"),
                        _cell(settling, "s"),
                        "" if np.isnan(overshoot) else f"{overshoot:.0%}",
                        _cell(self._bandwidth(pair, share) if rise >= 0 else np.nan, "Hz"),
                    ]
                )
        return ["", "at", "gain", "to 63%", "within 5%", "overshoot", "-3 dB"], rows

    def _figures(self, pair: Pair, share: float) -> Figures:
        return figures(self._small_step(pair.i, share)[1][:, pair.o], self._design.dt)

    def _bandwidth(self, pair: Pair, share: float) -> float:
        hertz, gains = self._frequency_response(pair.i, share)
        sizes = np.abs(gains[:, pair.o])
        if self._design.integrating[pair.o]:
            sizes *= np.sin(np.pi * hertz * self._design.dt)
        below = np.flatnonzero(sizes < sizes[0] / np.sqrt(2))
        if not len(below):
            return np.nan
        around = [below[0], below[0] - 1]
        return float(np.interp(sizes[0] / np.sqrt(2), sizes[around], hertz[around]))

    def _effect(self, pair: Pair) -> float:
        span = self._probe.high[pair.i] - self._probe.low[pair.i]
        return float(np.abs(self._small_step(pair.i, 0.5)[1][:, pair.o]).max() * span)

    def _shown_rows(self, runs: list[Array]) -> int:
        """Until a little after the slowest has come within 2%."""
        moving = [np.flatnonzero(np.abs(y - y[-1]) > 0.02 * np.ptp(y)).max(initial=4) for y in runs]
        return min(len(runs[0]), round(1.4 * max(moving)) + 2)

    def _output(self, o: int) -> tuple[str, str]:
        output = self._design.outputs[o]
        if self._design.integrating[o]:
            return f"rate of {output.name}", f"{output.unit}/s" if output.unit else "per s"
        return output.name, output.unit

    def _gain_unit(self, pair: Pair) -> str:
        above, below = self._output(pair.o)[1], self._design.inputs[pair.i].unit
        return f"{above} per {below}".strip() if below else above


def spectra(probe: Probe) -> Section:
    """With no input there is no step to make, so a long free run is compared with the log."""
    from scipy.signal import welch

    design, log = probe.design, probe.log()
    run, outputs = probe.forecast(np.zeros((len(log), 0))), design.outputs[:SHOWN]
    figure, axes = panels(1, len(outputs))
    for o, (plot, output) in enumerate(zip(axes, outputs, strict=True)):
        for y, color, name in ((log, MEASURED, "measured"), (run, MODEL, "model, running free")):
            hertz, power = welch(y[:, o], 1 / design.dt, nperseg=min(max(len(y) // 4, 8), 2048))
            floor = DEPTH**3 * log[:, o].var() * design.dt
            plot.plot(hertz[1:], 10 * np.log10(np.maximum(power[1:], floor)), color=color, label=name)
        plot.set(xlabel="frequency [Hz]", ylabel=label(output.name, "dB"))
        log_axis(plot, "x")
    legend_above(figure, axes[0])
    key = "The plant has no input to step. A long free run should have the log's spectrum, less its noise."
    return Section("Spectrum", key, figure=figure)


def _bode_curves(hertz: Array, gains: Complex, integrates: bool) -> tuple[Array, Array, Array]:
    """A negative gain starts at -180°. The phase is unwrapped before the points are thinned."""
    sizes, phase = np.abs(gains), np.unwrap(np.angle(gains))
    phase -= 2 * np.pi * (phase[0] > np.pi / 4)
    flattened = sizes * hertz if integrates else sizes
    kept = np.unique(np.geomspace(1, len(hertz), 400).astype(int) - 1)
    kept = kept[flattened[kept] > DEPTH * flattened.max()]
    return hertz[kept], 20 * np.log10(sizes[kept]), np.degrees(phase[kept])


def _from_zero(plot: Axes) -> None:
    """So that a nearly constant value looks it."""
    low, high = plot.get_ylim()
    plot.set_ylim(min(1.1 * low, 0), max(1.1 * high, 0))


def _cell(value: float, unit: str) -> str:
    return "" if np.isnan(value) else f"{float(f'{value:.3g}'):g} {unit}".strip()
