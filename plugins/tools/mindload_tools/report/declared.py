"""The figures and tables that evaluators declare."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any

from mindload import MindloadError, Results
from mindload.errors import log, suggestion

from .exhibits import NUMBER_ROLES, TEXT_ROLES, Chart, Exhibit, Table
from .layout import Options
from .stored import is_text
from .wording import heading

LONG = 100  # rows from which a table is a detail
_SCALP = " The nose is up, and dots are electrodes. Colour between and beyond them is interpolated."


def declared_exhibits(results: Results, problems: list[str]) -> Iterator[tuple[str, Exhibit]]:
    """Each with its section, if it has one. What cannot be shown goes to `problems`, and costs the report no more."""
    figures: dict[str, dict[str, Any]] = results.provenance["figures"]
    for name, figure in figures.items():
        try:
            yield figure["options"].get("section", ""), _exhibit(name, figure, results)
        except MindloadError as error:
            problems.append(f"The figure '{name}' is left out. {error}")
            log.warning(problems[-1])
    titled = {figure["table"] for figure in figures.values() if figure["kind"] == "table"}
    users = {figure["table"]: figure for figure in reversed(figures.values())}
    for name, table in results.tables.items():
        if name not in titled and not (is_text(name, table, "findings") or is_text(name, table, "warnings")):
            user = users.get(name, {"title": heading(name.replace("-", "_")), "options": {}})
            yield user["options"].get("section", ""), Table(name, user["title"], "", name in users, table, stored=name)


def _exhibit(name: str, figure: Mapping[str, Any], results: Results) -> Exhibit:
    tables = {"scores": results.scores, "comparisons": results.comparisons, "qc": results.qc} | results.tables
    options, source = figure["options"], figure["table"]
    if source not in tables:
        raise MindloadError(f"There is no table '{source}'. {suggestion(source, tables)}")
    table, where = tables[source], options.get("where", {})
    roles = {role: options.get(role, role) for role in (*NUMBER_ROLES, *TEXT_ROLES) if role in options or role in table}
    for column in (*roles.values(), *where, *options.get("columns", ())):
        if column not in table:
            raise MindloadError(f"The table '{source}' has no column '{column}'. {suggestion(column, table)}")
    for column, value in where.items():
        table = table[table[column] == value]
    title, caption = figure["title"], options.get("caption", "")
    if figure["kind"] == "table":
        stored = source if source in results.tables and not where else ""
        is_detail = options.get("detail", len(table) > LONG)
        return Table(stored or name, title, caption, is_detail, table, options.get("columns", ()), stored)
    given = {field.name: options[field.name] for field in fields(Options) if field.name in options}
    if figure["kind"] == "scalp":
        caption += _SCALP
    marks = {role: table[column] for role, column in roles.items()}
    return Chart(name, title, caption.strip(), False, figure["kind"], marks, Options(**given))
