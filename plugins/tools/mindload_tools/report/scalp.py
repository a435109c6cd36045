"""Scalp maps by MNE, seen from above with the nose at the top."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mindload import Array
from mindload.lazy import mne

from .layout import Options, Sheet
from .lettering import BOLD, LINE, wrapped
from .scales import Shading
from .style import INK

FEW = 8  # with fewer electrodes a map would be mostly invention, so only they are coloured
LEVELS = 15  # odd, so that the middle band is neutral
REACH = 1.16  # of nose and ears, in radii of the head


def scalp(sheet: Sheet, marks: pd.DataFrame, options: Options) -> None:
    """A head per series and panel. Electrodes that are `marked` get a ring."""
    shading = Shading.of(marks["value"], options.line or 0, options.limits)
    places = flattened(marks[["x", "y", "z"]].to_numpy())
    names = {name: wrapped(name, 72 / BOLD) for name in marks["series"].unique()}
    left = 9 + max(map(len, names.values())) * LINE
    for series, maps in marks.assign(x=places[:, 0], y=places[:, 1]).groupby("series", sort=False):
        for row in sheet.panel_rows(maps, left, 75, 128):
            size = row[0].width * 1.07  # the ears may stand in the gap between panels
            beside = row[0].left - 6 - len(names[series]) * LINE / 2
            sheet.text(beside, sheet.bottom + size / 2, names[series], turned=True, weight="bold")
            for panel in row:
                axes = sheet.axes(panel.left - (size - panel.width) / 2, sheet.bottom, size, size)
                _head(axes, panel.marks[["x", "y"]].to_numpy(), panel.marks["value"].to_numpy(), shading)
                if "marked" in marks:
                    x, y = panel.marks.loc[panel.marks["marked"], ["x", "y"]].to_numpy().T
                    ring = 16 if len(panel.marks) >= FEW else 190
                    axes.scatter(x, y, ring, "white", edgecolors=INK, linewidths=0.7, zorder=2.5)
            sheet.bottom += size - 4
    sheet.colour_bar(shading, options.axis, LEVELS)


def flattened(positions: Array) -> Array:
    """The azimuthal equidistant projection about the vertex, scaled a little to suit the unit circle."""
    x, y, z = positions.T
    distance = np.arctan2(np.hypot(x, y), z) / (np.pi / 2)
    angle = np.arctan2(y, x)
    return (distance / max(0.85, distance.max() / 0.92))[:, None] * np.c_[np.cos(angle), np.sin(angle)]


def _head(axes: Axes, places: Array, values: Array, shading: Shading) -> None:
    is_map = _spans_a_map(places)
    # MNE draws a head only around a map, so the others get a blank one.
    mapped = (values, places) if is_map else (np.zeros(3), np.eye(3, 2) / 2)
    image, _ = mne.viz.plot_topomap(*mapped, axes=axes, sphere=1.0, sensors=False, contours=0, show=False)
    if is_map:
        # Bands in place of MNE's bitmap stay sharp at any size. Interpolation must not exceed what was measured.
        surface = image.get_array().clip(values.min(), values.max())
        levels = np.linspace(shading.vmin, shading.vmax, LEVELS + 1)
        bands = axes.contourf(surface, levels, extent=image.get_extent(), extend="both", **shading._asdict())
        bands.set(clip_path=image.get_clip_path(), edgecolor="face", linewidth=0.3)
    image.remove()
    for outline in axes.lines:
        outline.set_linewidth(0.75)
    x, y = places.T
    axes.scatter(x, y, 2.7 if is_map else 81, values, edgecolors=INK, linewidths=0.6, zorder=3, **shading._asdict())
    axes.set(xlim=(-REACH, REACH), ylim=(-REACH, REACH))


def _spans_a_map(places: Array) -> bool:
    """Whether there are enough electrodes, and not all on one line or ring, which MNE cannot triangulate."""
    circle_terms = np.c_[np.ones(len(places)), places, (places**2).sum(axis=1)]
    return len(np.unique(places, axis=0)) >= FEW and bool(np.linalg.matrix_rank(circle_terms, tol=1e-6) == 4)
