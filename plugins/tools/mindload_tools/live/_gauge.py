"""The terminal display: the probabilities, their recent course, and each channel's signal."""

from __future__ import annotations

import math
from collections import deque
from datetime import timedelta

import numpy as np
from rich.columns import Columns
from rich.console import Group
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from mindload import Signal

from ..decoders import Decoder, Row, cards
from ..decoders.windows import OK

HISTORY = 60  # windows
LEVELS = "▁▂▃▄▅▆▇█"
NOISY_MICROVOLTS = 200
FLAT_MICROVOLTS = 0.1


class Gauge:
    def __init__(self, decoder: Decoder) -> None:
        self.decoder = decoder
        self.rows: deque[Row] = deque(maxlen=HISTORY)

    def show(self, row: Row, window: Signal | None) -> Panel:
        """The display after this row. `window` is the latest raw signal."""
        self.rows.append(row)
        table = Table.grid(padding=(0, 2))
        for name in reversed(self.decoder.classes):
            known = not math.isnan(value := row[f"p_{name}"])
            bar = ProgressBar(1, value if known else 0, HISTORY, complete_style="cyan", finished_style="cyan")
            table.add_row(Text(name), bar, f"{value:4.0%}" if known else "   -")
        table.add_row("load", Text("".join(map(self._level, self.rows)).rjust(HISTORY), "cyan"))
        usable = sum(past["quality"] == OK for past in self.rows)
        quality = Text(row["quality"], "green" if row["quality"] == OK else "bold red")
        table.add_row("signal", Text.assemble(quality, f"; {usable} of the last {len(self.rows)} windows usable"))
        table.add_row("trust", Text(cards.scope(self.decoder.card), "dim"))
        elapsed = timedelta(seconds=round(row["onset"] + self.decoder.seconds))
        title = Text(f"Workload by {self.decoder.card['model']} at {elapsed}")
        return Panel(Group(table, "", _channels(window)), title=title, title_align="left", width=HISTORY + 20)

    def _level(self, row: Row) -> str:
        if row["quality"] != OK:
            return "·"
        load = np.linspace(0, 1, len(self.decoder.classes)) @ [row[f"p_{name}"] for name in self.decoder.classes]
        return LEVELS[min(int(load * len(LEVELS)), len(LEVELS) - 1)]


def _channels(window: Signal | None) -> Columns:
    """Each electrode before any repair or reference, which would hide the one that needs attention."""
    if window is None:
        return Columns()
    cells = []
    for name, raw, spread in zip(window.channels, window.data * 1e6, _spreads(window), strict=True):
        if not np.isfinite(raw).all():
            verdict = ("lost", "bold red")
        elif np.ptp(raw) <= FLAT_MICROVOLTS:
            verdict = ("flat", "bold red")
        else:
            verdict = (f"{spread:.0f} µV", "yellow" if spread > NOISY_MICROVOLTS else "green")
        cells.append(Text.assemble(f"{name.removeprefix('EEG ')} ", verdict))
    return Columns(cells, equal=True, padding=(0, 2))


def _spreads(window: Signal) -> np.ndarray:
    """Peak-to-peak amplitudes in µV from 1 to 45 Hz, so that neither drift nor mains counts."""
    data = np.nan_to_num(window.data) * 1e6
    spectrum = np.fft.rfft(data - np.linspace(data[:, 0], data[:, -1], data.shape[1], axis=1))
    frequencies = np.fft.rfftfreq(data.shape[1], 1 / window.rate)
    return np.ptp(np.fft.irfft(spectrum * ((frequencies >= 1) & (frequencies <= 45)), data.shape[1]), axis=1)
