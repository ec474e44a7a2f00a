"""What the terminal shows during a run: progress, and measured against predicted."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from elmgen.arrays import Array
from elmgen.data.missing import interpolated
from elmgen.data.scoring import rms_errors
from elmgen.hil.feeds import Deliver, Feed
from elmgen.hil.rig_feed import RigFeed
from elmgen.hil.rows import Rows

SAMPLES_SHOWN = 400
CHARTS = 3
CHART_LINES = 6
MEASURED, PREDICTED = "grey62", "bold dodger_blue1"

_BRAILLE = 0x2800
_DOTS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])
"""A braille character's bit for each of its four rows and two columns of dots."""


class LiveView:
    """`add` takes no lock and draws nothing, so a slow terminal cannot hold up a rig's heartbeat."""

    def __init__(self, feed: Feed) -> None:
        self._feed, self._done = feed, 0
        self._recent: deque[Rows] = deque(maxlen=SAMPLES_SHOWN)

    def add(self, rows: Rows) -> None:
        self._recent.append(rows)
        self._done += len(rows)

    def render(self, width: int, charts_shown: int = CHARTS) -> RenderableType:
        status = f"{self._done:,} of {self._feed.samples:,} samples"
        charts: list[Text] = []
        if recent := list(self._recent):
            needed = np.searchsorted(np.cumsum([len(rows) for rows in reversed(recent)]), SAMPLES_SHOWN) + 1
            rows = np.concatenate(recent[-needed:])[-SAMPLES_SHOWN:]
            charts = [self._chart(rows, name, width) for name in self._feed.layout.outputs[:charts_shown]]
            if isinstance(self._feed, RigFeed):
                status += f", {self._feed.overruns} overruns, {self._feed.dropped} dropped"
                status += f", step {rows['step_us'].max()} us" if self._feed.layout.design else ""
        progress = Table.grid(padding=(0, 1))
        progress.add_row(ProgressBar(self._feed.samples, self._done, width=min(30, width // 4)), status)
        return Group(*charts, progress)

    def _chart(self, rows: Rows, name: str, width: int) -> Text:
        layout = self._feed.layout
        values, names = (rows["y"], layout.outputs) if layout.design else (rows["signals"], layout.units)
        measured = values[:, list(names).index(name)].astype(float)
        title = Text.assemble(f"{name}: ", ("measured", MEASURED))
        is_unread = layout.design and np.isnan(measured).all()
        traces = [] if is_unread else [(interpolated(measured[:, None])[:, 0], MEASURED)]
        if layout.design:
            predicted = rows["predicted"][:, layout.outputs.index(name)].astype(float)
            traces.append((predicted, PREDICTED))
            title.append_text(Text.assemble(" and ", ("predicted", PREDICTED)))
            if name in (errors := rms_errors(layout.design, rows["y"], rows["predicted"])):
                title.append(f", RMS error {errors[name]:.3g}")
        scale = traces[0][0]
        title.append(f", from {scale.min():.4g} to {scale.max():.4g} {layout.unit_of(name)}")
        return Text("\n").join([title, *braille_chart(traces, width, CHART_LINES)])


def braille_chart(traces: list[tuple[Array, str]], width: int, height: int) -> list[Text]:
    """On the scale of the first trace. A character that several traces cross takes the style of the last."""
    low, span = traces[0][0].min(), np.ptp(traces[0][0]) or 1.0
    cells, styles = np.zeros((height, width), int), np.full((height, width), "", object)
    for values, style in traces:
        x = np.arange(len(values)) * (2 * width) // max(len(values), SAMPLES_SHOWN)
        share = np.clip(np.nan_to_num((values - low) / span), 0, 1)
        y = np.rint((1 - share) * (4 * height - 1)).astype(int)
        np.bitwise_or.at(cells, (y // 4, x // 2), _DOTS[y % 4, x % 2])
        styles[y // 4, x // 2] = style
    return [
        Text.assemble(
            *((chr(_BRAILLE + cell) if cell else " ", style) for cell, style in zip(*line, strict=True))
        )
        for line in zip(cells.tolist(), styles.tolist(), strict=True)
    ]


@contextmanager
def watching(feed: Feed, console: Console | None) -> Iterator[Deliver]:
    """A function that takes each new row. It shows them only on a terminal."""
    view = LiveView(feed)
    if console is None or not console.is_terminal:
        yield view.add
        return
    charts = 0 if console.legacy_windows or console.options.ascii_only else CHARTS  # these have no braille
    with Live(
        console=console, get_renderable=lambda: view.render(console.width, charts), refresh_per_second=8
    ):
        yield view.add
