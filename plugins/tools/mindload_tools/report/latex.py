"""Tables and text for LaTeX. They need the packages booktabs and graphicx."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from .exhibits import Column

LINES = 40  # a float cannot break across pages, so a longer table continues in another
LONG = 40  # characters from which a text column wraps
_COMMANDS = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    **{letter: f"{{{letter}}}" for letter in "[]*"},  # after a line break these would be its arguments
    **{letter: f"\\{name}{{}}" for letter, name in zip("\\~^<>|`", (
        "textbackslash", "textasciitilde", "textasciicircum", "textless", "textgreater", "textbar", "textasciigrave"
    ), strict=True)},
    **{letter: f"${math}$" for letter, math in zip("−±×≥≤≈→µ²ο", (
        "-", r"\pm", r"\times", r"\geq", r"\leq", r"\approx", r"\to", r"\mu", "^2", "o"
    ), strict=True)},
    "–": "--", "—": "---", '"': "{''}", "\N{NO-BREAK SPACE}": "~",
}  # fmt: skip
_GREEK = re.compile("[α-ρσ-ωΓΔΘΛΞΠΣΦΨΩ]")


def escaped(text: str) -> str:
    """Text that LaTeX prints as it is."""
    text = re.sub(r"[\x00-\x1f]", " ", text)
    return "".join(_letter(letter, after) for letter, after in zip(text, f"{text} "[1:], strict=True))


def _letter(letter: str, after: str) -> str:
    if letter in _COMMANDS:
        return _COMMANDS[letter]
    if _GREEK.match(letter):
        name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
        return f"$\\{name.capitalize() if letter.isupper() else name}$"
    return f"{letter}{{}}" if letter == after and letter in "-'," else letter  # these pairs are ligatures


def table(name: str, caption: str, columns: Sequence[Column]) -> str:
    layout = "".join(
        "r" if column.numeric else "l" if max(map(len, column.cells), default=0) < LONG else "p{6cm}"
        for column in columns
    )
    head = " & ".join(escaped(column.heading) for column in columns)
    rows = [" & ".join(map(escaped, row)) + r" \\" for row in zip(*(column.cells for column in columns), strict=True)]
    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    tallest = max((len(cell) // LONG + 1 for column in columns for cell in column.cells), default=1)
    size = max(1, LINES // tallest)
    captioned = rf"\caption{{{escaped(caption)}}}" + "\n" + rf"\label{{tab:{name}}}"
    continued = rf"\par Table~\ref{{tab:{name}}}, continued.\par"
    for first in range(0, len(rows) or 1, size):
        lines += [
            r"\begin{table}[htbp]",
            r"\centering\small",
            continued if first else captioned,
            r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{layout}}}",
            r"\toprule",
            rf"{head} \\",
            r"\midrule",
            *rows[first : first + size],
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join([*lines, ""])
