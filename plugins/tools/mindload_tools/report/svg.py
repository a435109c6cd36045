"""Drawing SVG directly: importing a plotting library would take longer than a whole cached run.

Nothing here has an id or a style sheet, so that drawings can stand side by side in a page and open in any editor.
"""

from __future__ import annotations

import html
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from mindload import Array
from mindload.lazy import np

WIDTH = 680  # units across a drawing, which is a journal's 180 mm
FONT = 10.5  # about 8 pt at that width
LINE = 13
INK, GREY, FAINT = "#1a1a1a", "#8c8c8c", "#e4e4e4"
# Okabe and Ito's colours and ColorBrewer's ramps, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#000000", "#56b4e9", "#e69f00")
SEQUENTIAL = ("#f7fbff", "#c6dbef", "#6baed6", "#2171b5", "#08306b")
DIVERGING = ("#2166ac", "#67a9cf", "#d1e5f0", "#f7f7f7", "#fddbc7", "#ef8a62", "#b2182b")
CIRCLE, CROSS = "m-3.3 0a3.3 3.3 0 1 0 6.6 0a3.3 3.3 0 1 0-6.6 0", "m-3.5-3.5l7 7m0-7l-7 7"
SHAPES = (CIRCLE, "m-3-3h6v6h-6z", "m0-4l3.8 6.8h-7.6z", "m0-4.2l4 4.2l-4 4.2l-4-4.2z", "m0 4l3.8-6.8h-7.6z", CROSS)
_BREAKS = (r"(?<= )", r"(?<=[:/])|(?=[+@])", r"(?<=[_-])", r"(?<=.)")
_EMS = {" .,:;'|!ijlftI[]/": 0.28, "r-()": 0.34, "mwMW@%—": 0.95}


def style(series: int) -> tuple[str, str]:
    """A series' colour and shape. Both change, so that neither has to be seen."""
    return COLOURS[series % len(COLOURS)], SHAPES[series % len(SHAPES)]


@cache
def text_width(text: str) -> float:
    """A slight overestimate for Helvetica and Arial."""
    return FONT * sum(map(_ems, text))


def _ems(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in "WF":
        return 1.25
    return next((ems for letters, ems in _EMS.items() if letter in letters), 0.76 if letter.isupper() else 0.585)


def wrapped(text: str, width: float) -> list[str]:
    """Lines no wider than `width`."""
    lines = [""]
    for piece in _pieces(text, width):
        if lines[-1] and text_width((lines[-1] + piece).rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return [line.strip() for line in lines]


def _pieces(text: str, width: float, level: int = 0) -> list[str]:
    """The text cut at the most natural breaks that make each piece fit."""
    if level == len(_BREAKS) or text_width(text.rstrip()) <= width:
        return [text]
    return [piece for part in re.split(_BREAKS[level], text) for piece in _pieces(part, width, level + 1)]


def words(text: str) -> list[str]:
    """The pieces that can be had without breaking between letters."""
    return re.split("|".join(_BREAKS[:-1]), text)


def shade(ramp: Sequence[str], share: float) -> str:
    """The colour at 0 to 1 along a ramp."""
    place = min(max(share, 0), 1) * (len(ramp) - 1)
    first = min(int(place), len(ramp) - 2)
    ends = zip(bytes.fromhex(ramp[first][1:]), bytes.fromhex(ramp[first + 1][1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * (place - first)) for a, b in ends).hex()


def ink_on(colour: str) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return INK if 0.299 * red + 0.587 * green + 0.114 * blue > 135 else "#fff"


@dataclass(frozen=True)
class Scale:
    """Maps values from `low` to `high` onto the places from `start` to `end`."""

    low: float
    high: float
    start: float = 0.0
    end: float = 1.0
    log: bool = False

    @staticmethod
    def around(values: Iterable[Any], log: bool = False, margin: float = 0.05) -> Scale:
        """One that holds all finite numbers among these numbers and arrays."""
        finite = np.concatenate([np.asarray(value, float).ravel() for value in values])
        finite = finite[np.isfinite(finite)]
        low, high = (float(np.log10(end) if log else end) for end in (finite.min(), finite.max()))
        pad = (high - low) * margin if high - low > 1e-9 * abs(high) else abs(high) / 10 or 0.1
        return Scale(10 ** (low - pad), 10 ** (high + pad), log=True) if log else Scale(low - pad, high + pad)

    def onto(self, start: float, end: float) -> Scale:
        return Scale(self.low, self.high, start, end, self.log)

    def __call__(self, value: Any) -> Any:
        low, high, value = (np.log10(v) if self.log else v for v in (self.low, self.high, value))
        return self.start + (value - low) / (high - low) * (self.end - self.start)

    def ticks(self, room: float = 0) -> dict[float, str]:
        """Round values with their labels, at least `room` apart, or by default as far as the labels need."""
        for values in self._candidates():
            decimals = max((len(f"{value:.10f}".rstrip("0").partition(".")[2]) for value in values), default=0)
            labels = [f"{value:g}" if self.log else f"{value:,.{decimals}f}".replace("-", "−") for value in values]
            needed = room or max(map(text_width, labels), default=0) + 14
            if len(values) < 2 or np.abs(np.diff(self(np.array(values)))).min() >= needed:
                break
        return dict(zip(values, labels, strict=True))

    def _candidates(self) -> Iterable[list[float]]:
        if self.log:
            powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
            for factors, stride in (((1, 2, 5), 1), ((1, 3), 1), ((1,), 1), ((1,), 2), ((1,), 5), ((1,), 20)):
                values = (factor * 10.0**power for power in powers[::stride] for factor in factors)
                yield [value for value in values if self.low <= value <= self.high]
            return
        unit = 10.0 ** math.floor(math.log10((self.high - self.low) / 10))
        for step in (unit * factor for factor in (1, 2, 5, 10, 20, 50, 100)):
            counts = range(math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1)
            if len(counts) <= 11:
                yield [count * step for count in counts]


class Drawing:
    """Marks on a sheet that grows downwards. `bottom` is where the next row of them starts."""

    def __init__(self) -> None:
        self.marks: list[str] = []
        self.bottom = 6.0

    def text(self, x: float, y: float, lines: str | Sequence[str], anchor: str = "middle", **look: Any) -> None:
        """Lines whose middle is at height `y`. With `upright=True` they read upwards and their middle is at `x`."""
        lines = [lines] if isinstance(lines, str) else lines
        if look.pop("upright", False):
            look["transform"] = f"rotate(-90 {x:.1f} {y:.1f})"
        for count, line in enumerate(lines):
            baseline = y + (count - (len(lines) - 1) / 2) * LINE + 0.35 * FONT
            attributes = _attributes(x=x, y=baseline, text_anchor=anchor, **look)
            self.marks.append(f"<text {attributes}>{_escaped(line)}</text>")

    def path(self, steps: str, stroke: str = "none", fill: str = "none", tip: str = "", **look: Any) -> None:
        end = f"><title>{_escaped(tip)}</title></path>" if tip else "/>"
        self.marks.append(f"<path {_attributes(d=steps, stroke=stroke, fill=fill, **look)}{end}")

    def line(self, xs: Iterable[float], ys: Iterable[float], stroke: str = INK, **look: Any) -> None:
        self.path(polyline(xs, ys), stroke, **look)

    def box(self, x: float, y: float, width: float, height: float, fill: str, **look: Any) -> None:
        self.path(f"M{x:.1f} {y:.1f}h{width:.1f}v{height:.1f}h{-width:.1f}z", fill=fill, **look)

    def marker(self, x: float, y: float, colour: str, shape: str, hollow: bool = False, tip: str = "") -> None:
        self.path(f"M{x:.1f} {y:.1f}{shape}", colour, "#fff" if hollow else colour, tip, stroke_width=1.3)

    def dots(self, xs: Array, ys: Array, colour: str, size: float, **look: Any) -> None:
        """Many dots as one path of round line ends, which keeps a page of a hundred arms light."""
        steps = "".join(f"M{x:.1f} {y:.1f}h.01" for x, y in zip(xs.tolist(), ys.tolist(), strict=True))
        self.path(steps, colour, stroke_width=size, stroke_linecap="round", **look)

    def svg(self, title: str, caveat: str = "") -> str:
        """The finished file. A caveat is part of the picture, so that it travels with it."""
        if caveat:
            lines = wrapped(caveat, WIDTH - 12)
            self.text(6, self.bottom + 2 + len(lines) * LINE / 2, lines, "start", font_style="italic")
            self.bottom += len(lines) * LINE + 2
        height = math.ceil(self.bottom + 4)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="180mm" '
            f'height="{180 * height / WIDTH:.1f}mm" role="img" aria-label="{_escaped(title)}" fill="{INK}" '
            f'font-family="Helvetica, Arial, Liberation Sans, sans-serif" font-size="{FONT}">\n'
            f'<rect width="{WIDTH}" height="{height}" fill="#fff"/>\n' + "\n".join(self.marks) + "\n</svg>\n"
        )


def polyline(xs: Iterable[float], ys: Iterable[float]) -> str:
    return "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in zip(xs, ys, strict=True))


def _attributes(**values: Any) -> str:
    return " ".join(
        f'{name.replace("_", "-")}="{round(value, 2) if isinstance(value, float) else value}"'
        for name, value in values.items()
    )


def _escaped(text: str) -> str:
    return html.escape(re.sub(r"[\x00-\x1f]", " ", text))  # XML admits no control characters
