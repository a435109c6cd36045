"""The colours, markers and Matplotlib settings of every figure."""

from __future__ import annotations

from typing import Any

from matplotlib.colors import LinearSegmentedColormap

from .lettering import FAMILY, SIZE

INK, GREY, FAINT = "#1a1a1a", "#8c8c8c", "#e4e4e4"
# Okabe and Ito's colours and ColorBrewer's ramps, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#000000", "#56b4e9", "#e69f00")
SEQUENTIAL = LinearSegmentedColormap.from_list("sequential", ["#f7fbff", "#c6dbef", "#6baed6", "#2171b5", "#08306b"])
DIVERGING = LinearSegmentedColormap.from_list(
    "diverging", ["#2166ac", "#67a9cf", "#d1e5f0", "#f7f7f7", "#fddbc7", "#ef8a62", "#b2182b"]
)
MARKERS = "os^Dvx"
SHAM: dict[str, Any] = {"color": COLOURS[1], "marker": "x"}
DOTS: dict[str, Any] = {"color": GREY, "marker": "o", "markersize": 2.1, "markeredgewidth": 0, "linestyle": ""}
REFERENCE: dict[str, Any] = {"color": GREY, "linewidth": 0.75, "dashes": (4, 3), "zorder": 0.9}
SETTINGS = {
    "font.family": FAMILY,
    "font.size": SIZE,
    "text.parse_math": False,  # a name with dollar signs stays text
    **dict.fromkeys(("text.color", "axes.edgecolor", "xtick.color", "ytick.color"), INK),
    **dict.fromkeys(("axes.linewidth", "xtick.major.width"), 0.6),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "axes.spines.left", "axes.spines.bottom"), False),
    "axes.axisbelow": True,
    "axes.titley": 1.0,  # spares Matplotlib a search for the titles' place
    "xtick.major.size": 2.2,
    "xtick.major.pad": 2.5,
    "ytick.major.size": 0,
    "grid.color": FAINT,
    "grid.linewidth": 0.45,
    "lines.linewidth": 1.1,
    "lines.markersize": 4.6,
    "legend.frameon": False,
    **dict.fromkeys(("legend.borderpad", "legend.borderaxespad"), 0),
    **dict.fromkeys(("legend.handlelength", "legend.columnspacing"), 1),
    "legend.handletextpad": 0.4,
    "legend.labelspacing": 0.4,
    "svg.fonttype": "none",  # text stays editable
    "pdf.fonttype": 42,  # likewise, and journals refuse Type 3
}


def look(series: int, hollow: bool = False) -> dict[str, Any]:
    """A series' colour and marker. Both change, so that neither has to be seen."""
    colour = COLOURS[series % len(COLOURS)]
    return {"color": colour, "marker": MARKERS[series % len(MARKERS)], "markerfacecolor": "white" if hollow else colour}
