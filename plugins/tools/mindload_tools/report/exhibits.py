"""Figures and tables, ready for the page and for their files."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from mindload import MindloadError
from mindload.errors import suggestion
from mindload.lazy import np, pd

from . import charts
from .layout import Options, Sheet
from .scalp import scalp
from .wording import MISSING, column_format, heading, p_value


class Kind(NamedTuple):
    draw: Callable[[Sheet, pd.DataFrame, Options], None]
    needs: tuple[str, ...]


KINDS = {
    "forest": Kind(charts.forest, ("label", "value")),
    "bars": Kind(partial(charts.forest, bars=True), ("label", "value")),
    "curve": Kind(charts.curve, ("x", "value")),
    "paired": Kind(charts.paired, ("subject", "label", "value")),
    "matrix": Kind(charts.matrix, ("row", "column", "value")),
    "scalp": Kind(scalp, ("channel", "x", "y", "z", "value")),
}
NUMBER_ROLES = ("value", "low", "high", "x", "y", "z")
TEXT_ROLES = ("label", "series", "panel", "subject", "row", "column", "channel")


@dataclass(eq=False)
class Exhibit:
    name: str  # of its files
    title: str
    caption: str
    detail: bool  # whether the page may fold it away


@dataclass(eq=False)
class Chart(Exhibit):
    kind: str
    marks: Any  # a table or rows, which become a table with a column for every role
    options: Options
    legend: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # markers beyond those of its series

    def __post_init__(self) -> None:
        self.marks = _checked(self.kind, self.marks)


@dataclass(eq=False)
class Table(Exhibit):
    values: pd.DataFrame
    shown: Sequence[str] = ()  # by default, every column
    stored: str = ""  # its name among the results' own tables

    def columns(self) -> list[Column]:
        """The cells as text. A value shares one with its interval."""
        names = list(self.shown or self.values)
        intervals = {name: ends for name in names if (ends := _interval_of(name, self.values))}
        merged = {end for ends in intervals.values() for end in ends}
        return [_column(self.values, name, intervals.get(name)) for name in names if name not in merged]


class Column(NamedTuple):
    heading: str
    cells: list[str]
    numeric: bool


def _checked(kind: str, marks: Any) -> pd.DataFrame:
    """Marks without a value are left out."""
    if kind not in KINDS:
        raise MindloadError(f"There is no kind of figure '{kind}'. {suggestion(kind, KINDS)}")
    table = pd.DataFrame(marks)
    if missing := [role for role in KINDS[kind].needs if role not in table]:
        raise MindloadError(f"A {kind} needs the column '{missing[0]}', or an option that names another for it.")
    columns = {name: column.to_numpy() for name, column in table.items()}
    try:
        columns |= {role: np.array(columns.get(role, [np.nan] * len(table)), float) for role in NUMBER_ROLES}
    except (TypeError, ValueError) as error:
        raise MindloadError(f"Its values must be numbers: {error}.") from None
    columns |= {role: np.array([_text(cell) for cell in columns.get(role, [""] * len(table))]) for role in TEXT_ROLES}
    known = np.isfinite([columns[role] for role in KINDS[kind].needs if role in NUMBER_ROLES]).all(axis=0)
    if not known.any():
        raise MindloadError("It has no defined value.")
    return pd.DataFrame({name: column[known] for name, column in columns.items()})


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    return "" if pd.isna(cell) else f"{cell:g}" if isinstance(cell, float) else str(cell)


def _interval_of(name: str, table: Mapping[str, pd.Series]) -> tuple[str, str] | None:
    choices = [(f"{name}_low", f"{name}_high")]
    if name == next((plain for plain in ("difference", "value") if plain in table), None):
        choices += [("ci_low", "ci_high"), ("low", "high")]
    return next((ends for ends in choices if all(n in table and _is_numeric(table[n]) for n in (name, *ends))), None)


def _is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def _column(table: pd.DataFrame, name: str, interval: tuple[str, str] | None) -> Column:
    values = table[name]
    if not _is_numeric(values):
        return Column(heading(name), [_text(cell) for cell in values], False)
    text = p_value if re.fullmatch(r"p(_.+)?", name) else column_format(values)
    if not interval:
        return Column(heading(name), [text(value) for value in values], True)
    cells = [
        f"{text(value)} [{text(low)}, {text(high)}]" if MISSING not in (text(value), text(low)) else text(value)
        for value, low, high in zip(values, table[interval[0]], table[interval[1]], strict=True)
    ]
    return Column(heading(name), cells, True)
