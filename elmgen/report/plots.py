"""One look for every plot. Figures are made without pyplot, so no window or global state is involved."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from elmgen.arrays import Array
from elmgen.files import replacing

MEASURED = "#8a919c"
MODEL = "#1565c0"
BASELINE = "#e08a00"
ALERT = "#c62828"
POINTS = 4000


def new_figure(rows: int, columns: int = 1, share_x: bool = True) -> tuple[Figure, list[Axes]]:
    """A figure and its axes, row by row."""
    figure = Figure(figsize=(10, 0.7 + 2.1 * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, sharex=share_x, squeeze=False).flat)
    for plot in axes:
        plot.grid(color="#e3e6ea", linewidth=0.6)
        plot.spines[["top", "right"]].set_visible(False)
        plot.set_axisbelow(True)
    return figure, axes


def label(name: str, unit: str = "") -> str:
    """A signal's name as plain text: matplotlib would read dollar signs as mathematics."""
    return (f"{name} [{unit}]" if unit else name).replace("$", r"\$")


def outline(t: Array, values: Array) -> tuple[Array, Array]:
    """A long trace as the least and the greatest value of each stretch, so that no spike is hidden."""
    t, values = t[~np.isnan(values)], values[~np.isnan(values)]
    if len(t) <= POINTS:
        return t, values
    starts = np.linspace(0, len(t), POINTS // 2, endpoint=False).astype(int)
    extremes = np.column_stack([np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)])
    return np.repeat(t[starts], 2), extremes.ravel()


def style_of(readings: Array) -> str:
    """Dots where a line would make up readings that are missing."""
    return "." if np.isnan(readings).any() else "-"


def save_figure(figure: Figure, path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, dpi=110)
