"""The kinds of chart. Each draws a table of marks whose columns are named after their roles."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from mindload import Array

from .layout import GAP, Options, Panel, Sheet, middle_of
from .lettering import LINE, width_of, wrapped
from .scales import Scale, Shading
from .style import COLOURS, DOTS, FAINT, GREY, INK, REFERENCE, SHAM, look
from .wording import column_format

LABEL_WIDTH = 190  # longer row labels wrap
GOLDEN = 0.618034  # steps of this spread dots evenly, and the same way each time


def forest(sheet: Sheet, marks: pd.DataFrame, options: Options, bars: bool = False) -> None:
    """A row per label. The report's own marks may add `points`, `sham`, `hollow`, `note` and their panel's `line`."""
    series = list(marks["series"].unique())
    labels = {name: wrapped(name, LABEL_WIDTH) for name in marks["label"].unique()}
    numbers = [marks[role] for role in ("value", "low", "high", "sham") if role in marks]
    scale = Scale.around([*numbers, *marks.get("points", ()), options.included, [0] if bars else []])
    notes = width_of(marks["note"]) + 6 if "note" in marks else 0
    step = 13.5 if "points" in marks else 8.25 if len(series) > 1 else LINE
    for row in sheet.panel_rows(marks, max(map(width_of, labels.values())) + 10, 82 + notes, 315):
        top = sheet.bottom
        places = _labelled_rows(sheet, row, labels, series, step)
        for panel in row:
            axes = sheet.axes(panel.left, top, panel.width - notes, sheet.bottom - top)
            axes.set_ylim(sheet.bottom, top)
            scale.as_x_axis(axes, panel.width - notes)
            axes.xaxis.grid(True)
            line = panel.marks["line"].iloc[0] if "line" in marks else options.line
            if line is not None and np.isfinite(line):
                axes.axvline(line, **REFERENCE)
            ys = np.array([places[key] for key in zip(panel.marks["label"], panel.marks["series"], strict=True)])
            _intervals(axes, panel.marks, ys, series, step - 1.5 if bars else 0)
            for y, note in zip(ys, panel.marks.get("note", ()), strict=False):
                sheet.text(panel.left + panel.width, y, [note], "right")
        sheet.bottom += LINE + 5
        sheet.paragraph(options.axis, middle_of(row))
    sheet.legend({name: look(count) for count, name in enumerate(series) if name})


def _labelled_rows(
    sheet: Sheet, row: list[Panel], labels: dict[str, list[str]], series: list[str], step: float
) -> dict[tuple[str, str], float]:
    """Write the labels beside a row of panels. Gives the height of each label's series."""
    present: dict[str, set[str]] = {}
    for panel in row:
        for label, name in zip(panel.marks["label"], panel.marks["series"], strict=True):
            present.setdefault(label, set()).add(name)
    places = {}
    for label, names in present.items():
        height = max(len(labels[label]) * LINE, len(names) * step) + 4.5
        middle = sheet.bottom + height / 2
        sheet.text(row[0].left - 6, middle, labels[label], "right")
        for count, name in enumerate(sorted(names, key=series.index)):
            places[label, name] = middle + (count - (len(names) - 1) / 2) * step
        sheet.bottom += height
    return places


def _intervals(axes: Axes, marks: pd.DataFrame, ys: Array, series: list[str], bar: float) -> None:
    if "points" in marks:
        points = np.concatenate(list(marks["points"]))
        jitter = LINE * (np.arange(len(points)) * GOLDEN % 1 - 0.5)
        axes.plot(points, ys.repeat(marks["points"].map(len)) + jitter, alpha=0.55, zorder=1, **DOTS)
    values = marks["value"].to_numpy()
    numbers = np.array([series.index(name) for name in marks["series"]])
    colours = [look(number)["color"] for number in numbers]
    if bar:
        axes.barh(ys, values, bar, color=colours, alpha=0.55)
    axes.hlines(ys, marks["low"].to_numpy(), marks["high"].to_numpy(), colours, linewidth=1.35)
    if "sham" in marks:
        axes.plot(marks["sham"].to_numpy(), ys, linestyle="", **SHAM)
    hollows = np.array(marks.get("hollow", [False] * len(marks)))
    for number, hollow in sorted(set(zip(numbers, hollows, strict=True))):
        chosen = (numbers == number) & (hollows == hollow)
        if series[number] or not bar:
            axes.plot(values[chosen], ys[chosen], linestyle="", **look(number, hollow))


def _plot_rows(
    sheet: Sheet, marks: pd.DataFrame, options: Options, height: float, narrowest: float, widest: float
) -> Iterator[dict[Axes, Panel]]:
    """Rows of panels with a y axis for the values, shared unless told otherwise. `sheet.bottom` is at each foot."""
    scales = {}
    for title, own in marks.groupby("panel", sort=False):
        scaled = own if options.own_scales else marks
        scales[title] = Scale.around([scaled["value"], scaled["low"], scaled["high"], options.included])
    all_ticks = {title: scale.ticks(height, stacked=True) for title, scale in scales.items()}
    tick_width = width_of(label for ticks in all_ticks.values() for label in ticks.values())
    name = wrapped(options.axis, height)
    left = tick_width + 12 + len(name) * LINE
    for row in sheet.panel_rows(marks, left, narrowest, widest, GAP + tick_width * options.own_scales):
        sheet.text(row[0].left - left + 2 + len(name) * LINE / 2, sheet.bottom + height / 2, name, turned=True)
        panels = {sheet.axes(panel.left, sheet.bottom, panel.width, height): panel for panel in row}
        for axes, panel in panels.items():
            scale, ticks = scales[panel.name], all_ticks[panel.name]
            axes.set_ylim(scale.low, scale.high)
            axes.spines["left"].set_visible(True)
            # One collection is much quicker than the ticks that a grid would need on every panel.
            grid = [[(0, value), (1, value)] for value in ticks]
            faint = LineCollection(grid, colors=FAINT, linewidths=0.45, zorder=0, transform=axes.get_yaxis_transform())
            axes.add_collection(faint, autolim=False)
            if options.line is not None:
                axes.axhline(options.line, **REFERENCE)
            if panel is row[0] or options.own_scales:
                axes.set_yticks(list(ticks), list(ticks.values()))
                axes.yaxis.set_visible(True)
        sheet.bottom += height
        yield panels


def curve(sheet: Sheet, marks: pd.DataFrame, options: Options) -> None:
    series = list(marks["series"].unique())
    log = options.log_x and marks["x"].min() > 0
    scale = Scale.around([marks["x"], options.limits if options.diagonal else ()], log)
    size = (81, 81, 84) if options.diagonal else (60, 400, 480) if options.own_scales else (135, 128, 300)
    for row in _plot_rows(sheet, marks, options, *size):
        for axes, panel in row.items():
            scale.as_x_axis(axes, panel.width)
            if options.diagonal:
                axes.plot(options.limits, options.limits, **REFERENCE)
            for name, own in panel.marks.sort_values("x").groupby("series", sort=False):
                x, value, low, high = (own[role].to_numpy() for role in ("x", "value", "low", "high"))
                style = look(series.index(name))
                banded = np.isfinite(low + high)
                if banded.any():
                    axes.fill_between(x[banded], low[banded], high[banded], color=style["color"], alpha=0.13, lw=0.45)
                style |= {} if options.markers or len(x) < 3 else {"marker": ""}
                axes.plot(x, value, markevery=math.ceil(len(x) / 25), **style)
        sheet.bottom += LINE + 5
        sheet.paragraph(options.x_axis, middle_of(list(row.values())))
    sheet.legend({name: look(count) for count, name in enumerate(series) if name})


def paired(sheet: Sheet, marks: pd.DataFrame, options: Options) -> None:
    """A line per subject across the labels, and the mean of those who have them all."""
    most = marks.groupby("panel")["label"].nunique().max()
    for row in _plot_rows(sheet, marks, options, 112, 50 * most, 82 * most):
        foot = sheet.bottom
        for axes, panel in row.items():
            labels = list(panel.marks["label"].unique())
            values = _grid(panel.marks, "subject", list(panel.marks["subject"].unique()), "label", labels)
            xs = np.arange(len(labels))
            known = np.isfinite(values)
            lines = [np.c_[xs[has], own[has]] for own, has in zip(values, known, strict=True)]
            change = values[:, 1] - values[:, 0] if len(labels) == 2 else np.zeros(len(values))
            colours = np.select([change > 0, change < 0], COLOURS[:2], GREY)
            axes.add_collection(LineCollection(lines, colors=colours, linewidths=0.6, alpha=0.55), autolim=False)
            axes.plot(np.nonzero(known)[1], values[known], **DOTS)
            complete = values[known.all(axis=1)]
            if len(complete):
                axes.plot(xs, complete.mean(axis=0), color=INK, marker="o", linewidth=1.65)
            axes.set_xlim(-0.5, len(labels) - 0.5)
            sheet.categories(labels, panel, foot)


def matrix(sheet: Sheet, marks: pd.DataFrame, options: Options) -> None:
    shading = Shading.of(marks["value"], options.line, options.limits)
    as_text = column_format(marks["value"])
    labels = {name: wrapped(name, LABEL_WIDTH) for name in marks["row"].unique()}
    label_width = max(map(width_of, labels.values())) + 7.5
    tall = max(21, max(map(len, labels.values())) * LINE + 3)
    side = wrapped(options.row_axis, max(45, tall * len(labels)))
    most = marks.groupby("panel")["column"].nunique().max()
    for row in sheet.panel_rows(marks, label_width + len(side) * LINE + 4.5, max(75, 33 * most), max(90, 60 * most)):
        rows = list(dict.fromkeys(name for panel in row for name in panel.marks["row"]))
        top, height = sheet.bottom, len(rows) * tall
        for place, name in enumerate(rows):
            sheet.text(row[0].left - 4.5, top + (place + 0.5) * tall, labels[name], "right")
        beside = max(height, width_of(side))
        sheet.text(row[0].left - label_width - 1.5 - len(side) * LINE / 2, top + beside / 2, side, turned=True)
        sheet.bottom += beside
        for panel in row:
            columns = list(panel.marks["column"].unique())
            values = _grid(panel.marks, "row", rows, "column", columns)
            axes = sheet.axes(panel.left, top, panel.width, height)
            cells = axes.pcolormesh(values, edgecolor="white", linewidth=0.75, **shading._asdict())
            axes.set(xlim=(0, len(columns)), ylim=(len(rows), 0))
            pitch = panel.width / len(columns)
            is_dark = cells.to_rgba(values) @ [0.299, 0.587, 0.114, 0] < 0.53
            for down, across in np.argwhere(np.isfinite(values)):
                text = [as_text(values[down, across])]
                if width_of(text) < pitch - 1.5:
                    ink = "white" if is_dark[down, across] else INK
                    sheet.text(panel.left + (across + 0.5) * pitch, top + (down + 0.5) * tall, text, color=ink)
            sheet.categories(columns, panel, top + height)
        sheet.paragraph(options.column_axis, middle_of(row))
    sheet.colour_bar(shading, options.axis, steps=60)


def _grid(marks: pd.DataFrame, down: str, rows: list[str], across: str, columns: list[str]) -> Array:
    """The values by two roles, shape (rows, columns), with NaN where there is no mark."""
    values = np.full((len(rows), len(columns)), np.nan)
    values[pd.Index(rows).get_indexer(marks[down]), pd.Index(columns).get_indexer(marks[across])] = marks["value"]
    return values
