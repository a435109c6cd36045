"""A chart as a Matplotlib figure, and a figure as the bytes of a file. Neither depends on the user's settings."""

from __future__ import annotations

import html
import io
import re
import warnings
from collections.abc import Iterator, Mapping

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.text import Text

from mindload.errors import log

from .exhibits import KINDS, Chart
from .layout import Sheet
from .lettering import FAMILY, family_with
from .style import SETTINGS

DPI = 300
_UNDATED = {"svg": dict.fromkeys(("Creator", "Date", "Format", "Type")), "pdf": {"CreationDate": None}, "png": {}}
_SVG_FONTS = "Helvetica, Arial, 'Liberation Sans', sans-serif"  # the page's, which run narrower than ours


def draw(chart: Chart, caveat: str = "") -> Figure:
    """The caveat is part of the picture, so that it travels with it."""
    with matplotlib.style.context(["default", SETTINGS]):
        sheet = Sheet()
        KINDS[chart.kind].draw(sheet, chart.marks, chart.options)
        sheet.legend(chart.legend)
        sheet.paragraph(caveat, 4.5, "left", style="italic")
        figure = sheet.finished()
    figure.set_label(chart.title)
    for text in _names(figure):
        families = {family_with(letter) for letter in text.get_text() if not letter.isascii()}
        text.set_fontfamily([FAMILY, *sorted(family for family in families if family and family != FAMILY)])
    return figure


class Drawings(Mapping[str, Figure]):
    """Figures by name, from charts with their caveats. Each is drawn when it is asked for."""

    def __init__(self, charts: Mapping[str, tuple[Chart, str]]) -> None:
        self._charts = charts

    def __getitem__(self, name: str) -> Figure:
        return draw(*self._charts[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._charts)

    def __len__(self) -> int:
        return len(self._charts)


def encoded(figure: Figure, format: str, name: str) -> bytes:
    """The same bytes each time. The `name` keeps the ids in one SVG apart from another's on the same page."""
    file = io.BytesIO()
    with matplotlib.style.context(["default", SETTINGS, {"svg.hashsalt": name}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        figure.savefig(file, format=format, dpi=DPI, metadata=_UNDATED[format])
    if format == "svg":
        return _for_page(file.getvalue().decode(), str(figure.get_label())).encode()
    letters = {letter for text in _names(figure) for letter in text.get_text() if not letter.isascii()}
    if not all(map(family_with, letters)):
        log.warning("No installed font has every letter of %s.%s. Install one, or use SVG.", name, format)
    return file.getvalue()


def _names(figure: Figure) -> list[Text]:
    """The texts that may hold a user's words."""
    return [*figure.texts, *(text for legend in figure.legends for text in legend.get_texts())]


def _for_page(svg: str, title: str) -> str:
    """An SVG that can also stand inside a page, beside others: no prologue, no shared ids and no style sheet."""
    label = html.escape(re.sub(r"[\x00-\x1f]", " ", title))
    svg = f'<svg role="img" aria-label="{label}" stroke-linejoin="round" ' + svg.partition("<svg ")[2]
    svg = re.sub(r"<style .*</style>", "", svg)
    svg = re.sub(r'<g id="[\w.]+"', "<g", svg)
    # Hundredths of a point are finer than any print, and save a third of a scalp map's size.
    svg = re.sub(r'<path d="[^"]*"', lambda path: re.sub(r"(?<=\.\d\d)\d+|\n", "", path[0]), svg)
    return re.sub(r'(<text style="[^"]*font-family: )[^;"]+', rf"\1{_SVG_FONTS}", svg)
