"""Workload over time, with a panel per recording."""

from __future__ import annotations

import textwrap
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mindload import MindloadError, drafted

from . import cards
from .decoder import Decoder
from .windows import OK

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9")  # told apart with every common colour blindness
HIGHEST = "#D55E00"
MOST_PANELS = 100


@mpl.rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False})
def draw(table: pd.DataFrame, decoder: Decoder, path: Path) -> None:
    recordings = table.groupby("recording", sort=False)
    if recordings.ngroups > MOST_PANELS:
        raise MindloadError(f"--plot draws at most {MOST_PANELS} recordings. Give fewer at a time.")
    notes = [
        line for note in (cards.scope(decoder.card), *cards.cautions(decoder.card)) for line in textwrap.wrap(note, 115)
    ]
    figure = Figure(figsize=(9, 0.6 + 0.2 * len(notes) + 1.9 * recordings.ngroups), layout="constrained")
    shown = decoder.classes[1:] if len(decoder.classes) == 2 else decoder.classes
    panels = figure.subplots(recordings.ngroups, squeeze=False)[:, 0]
    for axes, (name, rows) in zip(panels, recordings, strict=True):
        onsets, abstained = rows["onset"].to_numpy(), (rows["quality"] != OK).to_numpy()
        unit, per = ("min", 60) if onsets[-1] > 600 else ("s", 1)
        times = (onsets + decoder.seconds / 2) / per
        for place, own in enumerate(shown):
            colour = HIGHEST if own == shown[-1] else COLOURS[place % len(COLOURS)]
            axes.plot(times, rows[f"p_{own}"], ".-", color=colour, linewidth=1, markersize=2, label=f"p({own})")
        step = (np.median(np.diff(onsets)) if len(onsets) > 1 else decoder.seconds) / per
        if abstained.any():
            bars = [(time - step / 2, step) for time in times[abstained]]
            axes.broken_barh(bars, (0, 1), facecolor="0.87", linewidth=0, antialiased=False, label="no prediction")
        axes.axhline(1 / len(decoder.classes), color="0.6", linewidth=0.6, linestyle=":")
        axes.set(xlim=(0, times[-1] + step), ylim=(-0.02, 1.02), xlabel=f"Time ({unit})", ylabel="Probability")
        axes.set_title(str(name), loc="left", fontsize="medium")
        if abstained.any():
            commonest = rows["quality"][abstained].mode()[0]
            axes.set_title(f"{abstained.mean():.0%} unanswered; {commonest}", loc="right", fontsize="small")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    figure.suptitle("\n".join([f"Workload by {decoder.card['model']}", *notes]), size="medium")
    try:
        with drafted(path) as draft:
            figure.savefig(draft, dpi=150)
    except OSError as error:
        raise MindloadError(f"Cannot write the plot to {path}: {error.strerror}.") from None
