"""Scalp maps, seen from above with the nose at the top."""

from __future__ import annotations

from itertools import pairwise

from mindload import Array
from mindload.lazy import np, pd, scipy

from .layout import BOLD, Axes, Shading, panel_rows
from .svg import INK, LINE, Drawing, polyline, wrapped

FEW = 8  # with fewer electrodes a map would be mostly invention, so only they are coloured
LEVELS = 15  # odd, so that the middle band is neutral


def scalp(drawing: Drawing, marks: pd.DataFrame, axes: Axes) -> None:
    shading = Shading.of(marks["value"], axes.line or 0, axes.limits)
    places = flattened(marks[["x", "y", "z"]].to_numpy())
    names = {name: wrapped(name, 96 / BOLD) for name in marks["series"].unique()}
    left = 12 + max(map(len, names.values())) * LINE
    for series, maps in marks.assign(x=places[:, 0], y=places[:, 1]).groupby("series", sort=False):
        for row in panel_rows(drawing, maps, left, 100, 170):
            radius = (row[0].right - row[0].left) / 2 / 1.08
            beside = row[0].left - 8 - len(names[series]) * LINE / 2
            drawing.text(beside, drawing.bottom + 1.14 * radius, names[series], upright=True, font_weight="bold")
            for panel in row:
                _head(drawing, panel.marks, np.array([panel.middle, drawing.bottom + 1.14 * radius]), radius, shading)
            drawing.bottom += 2.16 * radius
    shading.draw(drawing, axes.axis, LEVELS)


def flattened(positions: Array) -> Array:
    """The azimuthal equidistant projection about the vertex, scaled a little to suit the unit circle."""
    x, y, z = positions.T
    distance = np.arctan2(np.hypot(x, y), z) / (np.pi / 2)
    angle = np.arctan2(y, x)
    return (distance / max(0.85, distance.max() / 0.92))[:, None] * np.c_[np.cos(angle), np.sin(angle)]


def _head(drawing: Drawing, marks: pd.DataFrame, centre: Array, radius: float, shading: Shading) -> None:
    def on_sheet(points: Array) -> Array:
        return (centre + points * [radius, -radius]).T

    places, values = marks[["x", "y"]].to_numpy(), marks["value"].to_numpy()
    if len(marks) >= FEW:
        for value, outlines in _bands(places, values, shading):
            steps = "".join(polyline(*on_sheet(outline)) + "z" for outline in outlines)
            drawing.path(steps, shading(value), shading(value), fill_rule="evenodd", stroke_width=0.4)
    turn = np.linspace(0, 2 * np.pi, 73)
    ear = np.array([[0.99, 0.16], [1.05, 0.19], [1.08, 0.1], [1.08, -0.1], [1.04, -0.2], [0.98, -0.17]])
    nose = np.array([[-0.14, 0.99], [0, 1.13], [0.14, 0.99]])
    for outline in (np.c_[np.cos(turn), np.sin(turn)], nose, ear, ear * [-1, 1]):
        drawing.line(*on_sheet(outline), stroke_linejoin="round")
    size = 1.1 if len(marks) >= FEW else 6
    for x, y, channel, value in zip(*on_sheet(places), marks["channel"], values, strict=True):
        disc = f"M{x - size:.1f} {y:.1f}a{size} {size} 0 1 0 {2 * size} 0a{size} {size} 0 1 0 {-2 * size} 0"
        drawing.path(disc, INK, shading(value), f"{channel}: {value:.2f}", stroke_width=0.8)


def _bands(places: Array, values: Array, shading: Shading) -> list[tuple[float, list[Array]]]:
    """Each colour band's middle value and outlines, by a thin-plate spline that never exceeds the measured values."""
    from contourpy import contour_generator

    # A polar grid ends exactly at the head's outline.
    grid = np.linspace(0, 1, 17)[:, None] * np.exp(1j * np.linspace(0, 2 * np.pi, 73))
    spline = scipy.interpolate.RBFInterpolator(places, values, smoothing=1e-6)
    surface = spline(np.c_[grid.real.ravel(), grid.imag.ravel()]).reshape(grid.shape).clip(values.min(), values.max())
    contours = contour_generator(grid.real, grid.imag, surface, fill_type="OuterOffset")
    edges = np.linspace(shading.scale.low - 1e-9, shading.scale.high + 1e-9, LEVELS + 1)
    bands = []
    for low, high in pairwise(edges):
        polygons = zip(*contours.filled(low, high), strict=True)
        if outlines := [ring for points, starts in polygons for ring in np.split(points, starts[1:-1])]:
            bands.append(((low + high) / 2, outlines))
    return bands
