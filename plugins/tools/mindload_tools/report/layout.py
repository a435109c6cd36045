"""What charts share: panels, axes, legends and colour bars. Each takes the room that its text needs."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mindload.lazy import pd

from .svg import DIVERGING, FAINT, GREY, INK, LINE, SEQUENTIAL, WIDTH, Drawing, Scale, shade, text_width, words, wrapped

GAP = 18  # between panels
MARGIN = 20  # on the right, for half a tick label
BOLD = 1.1  # how much wider bold text runs


@dataclass(frozen=True)
class Axes:
    """How a chart's values are named and scaled. These are the options of a `Figure` that are no columns."""

    axis: str = ""
    x_axis: str = ""
    row_axis: str = ""
    column_axis: str = ""
    line: float | None = None
    log_x: bool = False
    limits: tuple[float, ...] = ()  # values that the scale must include
    diagonal: bool = False

    @property
    def included(self) -> tuple[float, ...]:
        return (*self.limits, *(() if self.line is None else (self.line,)))


@dataclass(frozen=True, eq=False)
class Panel:
    name: str
    marks: pd.DataFrame
    left: float
    right: float

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2


def panel_rows(
    drawing: Drawing, marks: pd.DataFrame, left: float, narrowest: float, widest: float = WIDTH, inset: float = 0
) -> Iterator[list[Panel]]:
    """Lay the panels out in rows, and draw each row's titles. The caller draws the row and moves `bottom`."""
    groups = list(marks.groupby("panel", sort=False))
    room = WIDTH - MARGIN - left + GAP
    rows = math.ceil(len(groups) / max(1, room // (narrowest + GAP)))
    across = math.ceil(len(groups) / rows)
    pitch = min(room / across, widest + GAP)
    left += (room - across * pitch) / 2
    for first in range(0, len(groups), across):
        row = [
            Panel(name, own, left + place * pitch + inset, left + (place + 1) * pitch - GAP)
            for place, (name, own) in enumerate(groups[first : first + across])
        ]
        titles = [wrapped(panel.name, (panel.right - panel.left + GAP - 4) / BOLD) for panel in row]
        if any(panel.name for panel in row):
            drawing.bottom += max(map(len, titles)) * LINE + 5
            for panel, title in zip(row, titles, strict=True):
                drawing.text(panel.middle, drawing.bottom - 5 - len(title) * LINE / 2, title, font_weight="bold")
        yield row
        drawing.bottom += 10


def x_axis(drawing: Drawing, scale: Scale, top: float, bottom: float, grid: bool = True) -> None:
    """Takes `LINE + 6` below `bottom`."""
    drawing.line((scale.start, scale.end), (bottom, bottom), stroke_width=0.8)
    for value, label in scale.ticks().items():
        x = scale(value)
        if grid:
            drawing.line((x, x), (top, bottom), FAINT, stroke_width=0.6)
        drawing.line((x, x), (bottom, bottom + 3), stroke_width=0.8)
        drawing.text(x, bottom + 11, label)


def y_axis_room(scale: Scale, height: float, name: str) -> float:
    labels = scale.onto(height, 0).ticks(2 * LINE).values()
    return max(map(text_width, labels), default=0) + 16 + LINE * len(wrapped(name, height))


def y_axis(drawing: Drawing, scale: Scale, row: Sequence[Panel], axes: Axes) -> None:
    """A grid behind each panel of a row, and the labels beside the first."""
    ticks, height = scale.ticks(2 * LINE), scale.start - scale.end
    for panel in row:
        for value in ticks:
            drawing.line((panel.left, panel.right), (scale(value),) * 2, FAINT, stroke_width=0.6)
        drawing.line((panel.left,) * 2, (scale.start, scale.end), stroke_width=0.8)
        if axes.line is not None:
            reference_line(drawing, (panel.left, panel.right), (scale(axes.line),) * 2)
    for value, label in ticks.items():
        drawing.text(row[0].left - 5, scale(value), label, "end")
    name = wrapped(axes.axis, height)
    x = row[0].left - y_axis_room(scale, height, axes.axis) + 3 + len(name) * LINE / 2
    drawing.text(x, scale(scale.high) + height / 2, name, upright=True)


def reference_line(drawing: Drawing, xs: Sequence[float], ys: Sequence[float]) -> None:
    drawing.line(xs, ys, GREY, stroke_dasharray="4 3")


def axis_name(drawing: Drawing, row: Sequence[Panel], name: str) -> None:
    """One name under a row of panels."""
    if name:
        middle = (row[0].left + row[-1].right) / 2
        lines = wrapped(name, 2 * min(middle, WIDTH - middle) - 8)
        drawing.text(middle, drawing.bottom + 1 + len(lines) * LINE / 2, lines)
        drawing.bottom += len(lines) * LINE + 2


def categories(drawing: Drawing, names: Sequence[str], left: float, pitch: float, top: float) -> float:
    """Names under columns: level where their words fit, else upright, and thinned if need be. Gives their height."""
    if all(text_width(word.strip()) <= pitch - 3 for name in names for word in words(name)):
        labels = [wrapped(name, pitch - 3) for name in names]
        for place, label in enumerate(labels):
            drawing.text(left + (place + 0.5) * pitch, top + 4 + len(label) * LINE / 2, label)
        return max(map(len, labels)) * LINE + 6
    labels = [wrapped(name, 120) for name in names]
    if max(map(len, labels)) * LINE > pitch:
        labels = [[name] for name in names]
    for place in range(0, len(names), math.ceil(LINE / pitch)):
        drawing.text(left + (place + 0.5) * pitch, top + 5, labels[place], "end", upright=True)
    return max(text_width(line) for label in labels for line in label) + 10


def legend(drawing: Drawing, entries: Sequence[tuple[str, str, str, bool]]) -> None:
    """Each entry is a name, a colour, a shape, and whether it is hollow."""
    rows: list[list[tuple[list[str], str, str, bool, float]]] = [[]]
    for name, colour, shape, hollow in entries:
        lines = wrapped(name, WIDTH - 50)
        width = max(map(text_width, lines)) + 28
        if sum(entry[-1] for entry in rows[-1]) + width > WIDTH - 12:
            rows.append([])
        rows[-1].append((lines, colour, shape, hollow, width))
    for row in filter(None, rows):
        x, height = (WIDTH - sum(entry[-1] for entry in row)) / 2, max(len(entry[0]) for entry in row) * LINE + 2
        for lines, colour, shape, hollow, width in row:
            drawing.marker(x + 8, drawing.bottom + height / 2, colour, shape, hollow)
            drawing.text(x + 17, drawing.bottom + height / 2, lines, "start")
            x += width
        drawing.bottom += height


@dataclass(frozen=True)
class Shading:
    """A colour scale: diverging about a centre if there is one."""

    scale: Scale
    ramp: tuple[str, ...]

    @staticmethod
    def of(values: pd.Series, centre: float | None, limits: tuple[float, ...] = ()) -> Shading:
        if centre is None:
            return Shading(Scale.around([values, limits], margin=0), SEQUENTIAL)
        return Shading(Scale.around([values, 2 * centre - values, limits], margin=0), DIVERGING)

    def __call__(self, value: float) -> str:
        return shade(self.ramp, self.scale(value))

    def draw(self, drawing: Drawing, name: str, steps: int = 60) -> None:
        bar, top = self.scale.onto(WIDTH / 2 - 120, WIDTH / 2 + 120), drawing.bottom
        for step in range(steps):  # each runs to the end, so that no seam shows between them
            start = bar.start + 240 * step / steps
            drawing.box(start, top, bar.end - start, 8, shade(self.ramp, (step + 0.5) / steps))
        drawing.box(bar.start, top, 240, 8, "none", stroke=INK, stroke_width=0.5)
        x_axis(drawing, bar, top, top + 8, grid=False)
        drawing.bottom += LINE + 14
        axis_name(drawing, [Panel("", pd.DataFrame(), bar.start, bar.end)], name)
