"""A figure that grows downwards, on which panels, labels and legends each take the room that their text needs.

Matplotlib's layout engines neither wrap text nor choose a figure's height, and they draw everything twice more.
Lengths are in points, from the top left corner.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox, BboxTransformFrom

from .lettering import BOLD, LINE, SIZE, width_of, words, wrapped
from .scales import Scale, Shading

WIDTH = 180 / 25.4 * 72  # a journal's 180 mm
GAP = 13.5  # between panels
MARGIN = 15  # on the right, for half a tick label


@dataclass(frozen=True)
class Options:
    """How a chart's values are named and scaled. These are the options of a `mindload.Figure` that are no columns."""

    axis: str = ""
    x_axis: str = ""
    row_axis: str = ""
    column_axis: str = ""
    line: float | None = None
    log_x: bool = False
    limits: Sequence[float] = ()  # values that the scale must include
    diagonal: bool = False
    own_scales: bool = False  # whether each panel has a y axis of its own
    markers: bool = True  # on a curve

    @property
    def included(self) -> list[float]:
        return [*self.limits] if self.line is None else [*self.limits, self.line]


class Panel(NamedTuple):
    name: str
    marks: pd.DataFrame
    left: float
    width: float


class Sheet:
    """`bottom` is where the next row starts."""

    def __init__(self) -> None:
        self.figure = Figure()
        self.bottom = 4.5
        self._extent = Bbox.from_extents(0, 1, WIDTH, 0)
        self._to_fractions = BboxTransformFrom(self._extent)
        self._in_points = self._to_fractions + self.figure.transFigure
        self._places: dict[Axes, Bbox] = {}

    def finished(self) -> Figure:
        height = math.ceil(self.bottom + 3)
        self.figure.set_size_inches(WIDTH / 72, height / 72)
        self._extent.y0 = height
        for axes, place in self._places.items():
            axes.set_position(place.transformed(self._to_fractions))
        return self.figure

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        """Bare axes, whose x and y axis are hidden until they get a scale."""
        axes = self.figure.add_axes((0, 0, 1, 1), autoscale_on=False, facecolor="none")
        axes.xaxis.set_visible(False)
        axes.yaxis.set_visible(False)
        axes.xaxis.set_label_coords(0.5, -0.2)  # a fixed place spares measuring the ticks again
        axes.yaxis.set_label_coords(-0.2, 0.5)
        self._places[axes] = Bbox.from_extents(left, top + height, left + width, top)
        return axes

    def text(self, x: float, y: float, lines: list[str], ha: str = "center", turned: bool = False, **font: Any) -> None:
        """Lines whose middle is at height `y`. If `turned`, they read upwards and their middle is at `x`."""
        font |= {"ha": ha, "rotation": 90 * turned, "rotation_mode": "anchor", "transform": self._in_points}
        # SVG keeps the alignment of single lines only, which matters where a viewer takes another font.
        for count, line in enumerate(lines):
            baseline = (count - (len(lines) - 1) / 2) * LINE + 0.35 * SIZE
            place = (x + baseline, y) if turned else (x, y + baseline)
            if line:
                self.figure.text(*place, line, **font)

    def paragraph(self, text: str, x: float, ha: str = "center", **font: Any) -> None:
        """Text at the bottom, as wide as the sheet allows."""
        if text:
            lines = wrapped(text, 2 * min(x, WIDTH - x) - 6 if ha == "center" else WIDTH - 2 * x)
            self.text(x, self.bottom + 1 + len(lines) * LINE / 2, lines, ha, **font)
            self.bottom += len(lines) * LINE + 2

    def panel_rows(
        self, marks: pd.DataFrame, left: float, narrowest: float, widest: float, gap: float = GAP
    ) -> Iterator[list[Panel]]:
        """Lay the panels out in rows, and write each row's titles. The caller draws the row and moves `bottom`."""
        groups = list(marks.groupby("panel", sort=False))
        room = WIDTH - MARGIN - left + gap
        rows = math.ceil(len(groups) / max(1, room // (narrowest + gap)))
        across = math.ceil(len(groups) / rows)
        pitch = min(room / across, widest + gap)
        left += (room - across * pitch) / 2
        for first in range(0, len(groups), across):
            named = enumerate(groups[first : first + across])
            row = [Panel(name, own, left + place * pitch, pitch - gap) for place, (name, own) in named]
            if any(panel.name for panel in row):
                titles = [wrapped(panel.name, (pitch - 3) / BOLD) for panel in row]
                self.bottom += max(map(len, titles)) * LINE + 4
                for panel, title in zip(row, titles, strict=True):
                    self.text(middle_of([panel]), self.bottom - 4 - len(title) * LINE / 2, title, weight="bold")
            yield row
            self.bottom += 7.5

    def categories(self, names: Sequence[str], panel: Panel, top: float) -> None:
        """Names under a panel's columns: level where their words fit, else turned, and thinned if need be."""
        pitch = panel.width / len(names)
        xs = panel.left + (np.arange(len(names)) + 0.5) * pitch
        if all(width_of(words(name)) <= pitch - 2 for name in names):
            labels = [wrapped(name, pitch - 2) for name in names]
            for x, label in zip(xs, labels, strict=True):
                self.text(x, top + 3 + len(label) * LINE / 2, label)
            height = max(map(len, labels)) * LINE + 4.5
        else:
            for length in (90, 135, 200, math.inf):
                labels = [wrapped(name, length) for name in names]
                if max(map(len, labels)) * LINE <= pitch:
                    break
            for place in range(0, len(names), math.ceil(LINE / pitch)):
                self.text(xs[place], top + 4, labels[place], "right", turned=True)
            height = max(map(width_of, labels)) + 7.5
        self.bottom = max(self.bottom, top + height)

    def legend(self, looks: Mapping[str, Mapping[str, Any]]) -> None:
        """Names with the look of their markers, in as many columns as fit."""
        if not looks:
            return
        labels = [wrapped(name, WIDTH - 40) for name in looks]
        columns = max(1, int(WIDTH // (max(map(width_of, labels)) + 22)))
        self.figure.legend(
            [Line2D([], [], linestyle="", **look) for look in looks.values()],
            ["\n".join(label) for label in labels],
            ncols=columns,
            loc="upper center",
            bbox_to_anchor=(WIDTH / 2, self.bottom),
            bbox_transform=self._in_points,
        )
        self.bottom += math.ceil(len(labels) / columns) * (max(map(len, labels)) * LINE + 2.5)

    def colour_bar(self, shading: Shading, name: str, steps: int) -> None:
        axes = self.axes(WIDTH / 2 - 90, self.bottom, 180, 6)
        # Unlike `Figure.colorbar`, this stays a vector drawing and sets up its axis once.
        edges = np.linspace(shading.vmin, shading.vmax, steps + 1)
        middles = (edges[1:] + edges[:-1]) / 2
        axes.pcolormesh(edges, [0, 1], [middles], edgecolor="face", linewidth=0.8, **shading._asdict())
        axes.spines[:].set(visible=True, linewidth=0.4)
        Scale(shading.vmin, shading.vmax).as_x_axis(axes, 180, overhang=math.inf)
        self.bottom += LINE + 11
        self.paragraph(name, WIDTH / 2)


def middle_of(row: Sequence[Panel]) -> float:
    return (row[0].left + row[-1].left + row[-1].width) / 2
