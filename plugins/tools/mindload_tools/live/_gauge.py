"""The terminal display: the probabilities, their recent course, and each channel's signal."""

from __future__ import annotations

import math
from collections import deque
from datetime import timedelta

from rich.columns import Columns
from rich.console import Group
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from mindload import Signal

from ..decoders import Decoder, Row, cards
from ..decoders.windows import OK
from .contact import contacts
from .session import load_of

HISTORY = 60  # windows
LEVELS = "▁▂▃▄▅▆▇█"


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
        load = load_of(row, self.decoder.classes)
        if load is None:
            return "·"
        return LEVELS[min(int(load * len(LEVELS)), len(LEVELS) - 1)]


def _channels(window: Signal | None) -> Columns:
    cells = []
    for channel, condition, microvolts in contacts(window) if window else ():
        text = f"{microvolts:.0f} µV" if condition in ("good", "noisy") else condition
        style = {"good": "green", "flat": "bold red", "lost": "bold red"}.get(condition, "yellow")
        cells.append(Text.assemble(f"{channel.removeprefix('EEG ')} ", (text, style)))
    return Columns(cells, equal=True, padding=(0, 2))
