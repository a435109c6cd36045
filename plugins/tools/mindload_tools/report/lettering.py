"""Measuring and wrapping a figure's text, in points, so that it can be laid out before it is drawn."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.ft2font import LoadFlags

FAMILY = "DejaVu Sans"  # comes with Matplotlib, so that a figure's layout is the same on every machine
SIZE = 8
LINE = 10
BOLD = 1.15  # how much wider bold text runs
_BREAKS = (r"(?<= )", r"(?<=[:/])|(?=[+@])", r"(?<=[_-])", r"(?<=.)")  # the most natural first


def width_of(lines: Iterable[str]) -> float:
    """The width of the widest line."""
    return max((sum(map(_letter_width, line)) for line in lines), default=0)


@cache
def _letter_width(letter: str) -> float:
    font = get_font(findfont(FontProperties(family=FAMILY)))
    if unicodedata.east_asian_width(letter) in "WF" or not font.get_char_index(ord(letter)):
        return 1.25 * SIZE  # some other font will draw it
    return SIZE * font.load_char(ord(letter), LoadFlags.NO_SCALE).horiAdvance / font.units_per_EM


@cache
def family_with(letter: str) -> str | None:
    """An installed font that has this letter: ours, if it does."""
    for font in sorted(fontManager.ttflist, key=lambda font: (font.name != FAMILY, "Sans" not in font.name, font.name)):
        is_plain = font.style == "normal" and font.weight == 400 and not font.name.startswith("Last Resort")
        if is_plain and get_font(font.fname).get_char_index(ord(letter)):
            return font.name
    return None


def wrapped(text: str, width: float) -> list[str]:
    """Lines no wider than `width`."""
    lines = [""]
    for piece in _pieces(re.sub(r"[\x00-\x1f]", " ", text), width):  # SVG admits no control characters
        if lines[-1] and width_of([(lines[-1] + piece).rstrip()]) > width:
            lines.append("")
        lines[-1] += piece
    return [line.strip() for line in lines]


def _pieces(text: str, width: float, level: int = 0) -> list[str]:
    if level == len(_BREAKS) or width_of([text.rstrip()]) <= width:
        return [text]
    return [piece for part in re.split(_BREAKS[level], text) for piece in _pieces(part, width, level + 1)]


def words(text: str) -> list[str]:
    """The pieces that can be had without breaking between letters."""
    return [word.strip() for word in re.split("|".join(_BREAKS[:-1]), text)]
