"""The kinds of chart. Each draws a table of marks whose columns are named after their roles."""

from __future__ import annotations

import math
from typing import Any

from mindload.lazy import np, pd

from . import layout
from .layout import Axes, Panel, Shading, panel_rows
from .svg import CIRCLE, COLOURS, CROSS, GREY, INK, LINE, Drawing, Scale, ink_on, polyline, style, text_width, wrapped
from .wording import column_format

LABEL_WIDTH = 230  # longer row labels wrap
PLOT_HEIGHT = 150
GOLDEN = 0.618034  # steps of this spread dots evenly, and the same way each time


def forest(drawing: Drawing, marks: pd.DataFrame, axes: Axes, bars: bool = False) -> None:
    """A row per label. The report's own marks may add `points`, `sham`, `hollow`, `note` and their panel's `line`."""
    series = list(marks["series"].unique())
    labels = {name: wrapped(name, LABEL_WIDTH) for name in marks["label"].unique()}
    left = max(text_width(line) for label in labels.values() for line in label) + 14
    numbers = [marks[role] for role in ("value", "low", "high", "sham") if role in marks]
    scale = Scale.around([*numbers, *marks.get("points", ()), axes.included, [0] * bars])
    notes = max(map(text_width, marks["note"])) + 8 if "note" in marks else 0
    step = 18 if "points" in marks else 11 if len(series) > 1 else 13
    for row in panel_rows(drawing, marks, left, 110 + notes, 420):
        top, places = drawing.bottom, dict[tuple[str, str], float]()
        for name, own in _series_by_label(row).items():
            height = max(len(labels[name]) * LINE, len(own) * step) + 6
            middle = drawing.bottom + height / 2
            drawing.text(row[0].left - 8, middle, labels[name], "end")
            ordered = sorted(own, key=series.index)
            places |= {(name, one): middle + (count - (len(own) - 1) / 2) * step for count, one in enumerate(ordered)}
            drawing.bottom += height
        for panel in row:
            x = scale.onto(panel.left, panel.right - notes)
            layout.x_axis(drawing, x, top, drawing.bottom)
            if pd.notna(line := panel.marks["line"].iloc[0] if "line" in marks else axes.line):
                layout.reference_line(drawing, (x(line),) * 2, (top, drawing.bottom))
            for mark in panel.marks.to_dict("records"):
                y = places[mark["label"], mark["series"]]
                _interval(drawing, mark, x, y, style(series.index(mark["series"])), step - 2 if bars else 0)
                if notes:
                    drawing.text(panel.right, y, mark["note"], "end")
        drawing.bottom += LINE + 6
        layout.axis_name(drawing, row, axes.axis)
    _series_legend(drawing, series)


def bars(drawing: Drawing, marks: pd.DataFrame, axes: Axes) -> None:
    forest(drawing, marks, axes, bars=True)


def _series_by_label(row: list[Panel]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for panel in row:
        for label, series in zip(panel.marks["label"], panel.marks["series"], strict=True):
            found.setdefault(label, set()).add(series)
    return found


def _interval(drawing: Drawing, mark: dict[str, Any], x: Scale, y: float, look: tuple[str, str], bar: float) -> None:
    colour, shape = look
    if len(points := mark.get("points", ())):
        drawing.dots(x(points), y + 13 * (np.arange(len(points)) * GOLDEN % 1 - 0.5), GREY, 3, stroke_opacity=0.55)
    if bar:
        drawing.box(x(0), y - bar / 2, x(mark["value"]) - x(0), bar, colour, fill_opacity=0.55)
    if math.isfinite(mark["low"] + mark["high"]):
        drawing.line((x(mark["low"]), x(mark["high"])), (y, y), colour, stroke_width=1.8)
    if math.isfinite(mark.get("sham", math.nan)):
        drawing.marker(x(mark["sham"]), y, COLOURS[1], CROSS, tip=f"sham: {mark['sham']:.3f}")
    if not bar or mark["series"]:
        tip = f"{mark['label']}: {mark['value']:.3g}"
        drawing.marker(x(mark["value"]), y, colour, shape, mark.get("hollow", False), tip)


def _series_legend(drawing: Drawing, series: list[str]) -> None:
    layout.legend(drawing, [(name, *style(count), False) for count, name in enumerate(series) if name])


def curve(drawing: Drawing, marks: pd.DataFrame, axes: Axes) -> None:
    series = list(marks["series"].unique())
    across = Scale.around([marks["x"], axes.limits if axes.diagonal else ()], axes.log_x and marks["x"].min() > 0)
    up = Scale.around([marks["value"], marks["low"], marks["high"], axes.included])
    height, narrowest, widest = (108, 108, 112) if axes.diagonal else (PLOT_HEIGHT + 30, 170, 400)
    for row in panel_rows(drawing, marks, layout.y_axis_room(up, height, axes.axis), narrowest, widest):
        top, bottom = drawing.bottom, drawing.bottom + height
        y = up.onto(bottom, top)
        layout.y_axis(drawing, y, row, axes)
        for panel in row:
            x = across.onto(panel.left, panel.right)
            layout.x_axis(drawing, x, top, bottom, grid=False)
            if axes.diagonal:
                layout.reference_line(drawing, x(np.array(axes.limits)), y(np.array(axes.limits)))
            for name, own in panel.marks.sort_values("x").groupby("series", sort=False):
                _one_curve(drawing, own, x, y, style(series.index(name)))
        drawing.bottom = bottom + LINE + 6
        layout.axis_name(drawing, row, axes.x_axis)
    _series_legend(drawing, series)


def _one_curve(drawing: Drawing, marks: pd.DataFrame, x: Scale, y: Scale, look: tuple[str, str]) -> None:
    xs = x(marks["x"].to_numpy())
    ys, lows, highs = (y(marks[role].to_numpy()) for role in ("value", "low", "high"))
    if (banded := np.isfinite(lows + highs)).any():
        outline = polyline(np.r_[xs[banded], xs[banded][::-1]], np.r_[lows[banded], highs[banded][::-1]])
        drawing.path(outline + "z", look[0], look[0], fill_opacity=0.13, stroke_opacity=0.2, stroke_width=0.6)
    drawing.line(xs, ys, look[0], stroke_width=1.5)
    for place in range(0, len(xs), math.ceil(len(xs) / 25)):
        drawing.marker(xs[place], ys[place], *look)


def paired(drawing: Drawing, marks: pd.DataFrame, axes: Axes) -> None:
    """A line per subject across the labels, and the mean of those who have them all."""
    up = Scale.around([marks["value"], axes.included])
    most = marks.groupby("panel")["label"].nunique().max()
    left = layout.y_axis_room(up, PLOT_HEIGHT, axes.axis)
    for row in panel_rows(drawing, marks, left, 67 * most, 110 * most):
        bottom = drawing.bottom + PLOT_HEIGHT
        y = up.onto(bottom, drawing.bottom)
        layout.y_axis(drawing, y, row, axes)
        for panel in row:
            labels, subjects = (pd.Index(panel.marks[role].unique()) for role in ("label", "subject"))
            values = np.full((len(subjects), len(labels)), np.nan)
            cells = subjects.get_indexer(panel.marks["subject"]), labels.get_indexer(panel.marks["label"])
            values[cells] = panel.marks["value"]
            pitch = (panel.right - panel.left) / len(labels)
            xs = panel.left + (np.arange(len(labels)) + 0.5) * pitch
            for subject, ys in zip(subjects, y(values), strict=True):
                known = np.isfinite(ys)
                colour = GREY if len(labels) != 2 or not abs(ys[1] - ys[0]) > 0 else COLOURS[int(ys[1] > ys[0])]
                drawing.line(xs[known], ys[known], colour, tip=subject, stroke_width=0.8, stroke_opacity=0.55)
            drawing.dots(xs[cells[1]], y(values[cells]), GREY, 2.5)
            if len(complete := values[np.isfinite(values).all(axis=1)]):
                drawing.line(xs, means := y(complete.mean(axis=0)), stroke_width=2.2)
                for x, mean in zip(xs, means, strict=True):
                    drawing.marker(x, mean, INK, CIRCLE)
            height = layout.categories(drawing, list(labels), panel.left, pitch, bottom)
            drawing.bottom = max(drawing.bottom, bottom + height)


def matrix(drawing: Drawing, marks: pd.DataFrame, axes: Axes) -> None:
    shading, text = Shading.of(marks["value"], axes.line, axes.limits), column_format(marks["value"])
    labels = {name: wrapped(name, LABEL_WIDTH) for name in marks["row"].unique()}
    most = marks.groupby("panel")["column"].nunique().max()
    label_width = max(text_width(line) for label in labels.values() for line in label) + 10
    tall = max(28, max(map(len, labels.values())) * LINE + 4)
    side = wrapped(axes.row_axis, max(60, tall * len(labels)))
    left = label_width + len(side) * LINE + 6
    for row in panel_rows(drawing, marks, left, max(100, 44 * most), max(120, 80 * most)):
        rows = list(dict.fromkeys(name for panel in row for name in panel.marks["row"]))
        top, bottom = drawing.bottom, drawing.bottom + len(rows) * tall
        for place, name in enumerate(rows):
            drawing.text(row[0].left - 6, top + (place + 0.5) * tall, labels[name], "end")
        middle = max((top + bottom) / 2, top + max(map(text_width, side)) / 2)
        drawing.text(row[0].left - label_width - 2 - len(side) * LINE / 2, middle, side, upright=True)
        for panel in row:
            columns = list(panel.marks["column"].unique())
            pitch = (panel.right - panel.left) / len(columns)
            for name, column, value in panel.marks[["row", "column", "value"]].to_numpy():
                x, y, colour = panel.left + columns.index(column) * pitch, top + rows.index(name) * tall, shading(value)
                drawing.box(x, y, pitch, tall, colour, stroke="#fff", tip=f"{name}, {column}: {text(value)}")
                if text_width(text(value)) < pitch - 2:
                    drawing.text(x + pitch / 2, y + tall / 2, text(value), fill=ink_on(colour))
            height = layout.categories(drawing, columns, panel.left, pitch, bottom)
            drawing.bottom = max(drawing.bottom, bottom + height)
        layout.axis_name(drawing, row, axes.column_axis)
    shading.draw(drawing, axes.axis)
