"""The figure of a static map's report."""

import numpy as np
from matplotlib.figure import Figure

from elmgen.censored.static import MapOutcome
from elmgen.model.trapezoids import cores
from elmgen.native.kernel import Kernel
from elmgen.report.plots import ALERT, MEASURED, MODEL, label, new_figure

SHOWN = 4
POINTS = 2000


def points_and_map(outcome: MapOutcome) -> Figure:
    """Against the input if there is only one, and otherwise against the map's own value."""
    design, u, trapezoids = outcome.trained, outcome.u[:POINTS], outcome.trapezoids[:POINTS]
    outputs, model = design.outputs[:SHOWN], Kernel(design)
    values, (first, *others) = model.forecast(u), design.inputs
    figure, axes = new_figure(len(outputs), share_x=not others)
    for o, (plot, output) in enumerate(zip(axes, outputs, strict=True)):
        across, readings = values[:, o] if others else u[:, 0], cores(trapezoids[:, o])
        is_open = np.isinf(trapezoids[:, o]).any(axis=1)
        plot.vlines(across[~is_open], *trapezoids[~is_open, o][:, [0, 3]].T, color=MEASURED, alpha=0.4)
        plot.plot(across[~is_open], readings[~is_open], ".", color=MEASURED, label="readings")
        if is_open.any():
            plot.plot(across[is_open], readings[is_open], ".", color=ALERT, label="bounds")
        line = np.linspace(across.min(), across.max(), 400)
        plot.plot(line, line if others else model.forecast(line)[:, o], color=MODEL, label="map")
        along = label(f"the map's {output.name}", output.unit) if others else label(first.name, first.unit)
        plot.set(xlabel=along, ylabel=label(output.name, output.unit))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3, frameon=False)
    return figure
