"""A report's figures and tables as files, and its templates."""

from __future__ import annotations

import io
import itertools
from collections.abc import Iterable
from importlib import resources
from typing import Any

import jinja2

from mindload.engine import write_csv

from . import latex
from .exhibits import Chart, Exhibit, Table
from .figures import draw, encoded
from .wording import slug, unused

MOST_ROWS = 400  # of a table in the page; its files have all


class ExhibitFiles:
    """Collects exhibits under names of their own, and numbers them. The results' own tables are never written over."""

    def __init__(self, own_tables: Iterable[str], in_place: bool, format: str = "svg") -> None:
        self.in_place = in_place
        self.format = format
        self.contents: dict[str, bytes] = {}
        self._reserved = {f"tables/{name.lower()}" for name in own_tables}
        self._taken: set[str] = set()
        self._numbers = {"Figure": itertools.count(1), "Table": itertools.count(1)}

    def write(self, name: str, text: str) -> None:
        self.contents[name] = text.encode()

    def save(self, exhibit: Exhibit, caveat: str) -> dict[str, Any]:
        """What the page shows of it."""
        if isinstance(exhibit, Chart):
            kind, shown = "Figure", self._save_chart(exhibit, caveat)
        else:
            assert isinstance(exhibit, Table)
            kind, shown = "Table", self._save_table(exhibit, caveat)
        return {"exhibit": exhibit, "number": f"{kind} {next(self._numbers[kind])}", **shown}

    def _save_chart(self, chart: Chart, caveat: str) -> dict[str, Any]:
        stem = f"figures/{chart.name}"
        figure = draw(chart, caveat)
        svg = encoded(figure, "svg", stem)
        self.contents[f"{stem}.{self.format}"] = svg if self.format == "svg" else encoded(figure, self.format, stem)
        return {"svg": svg.decode(), "files": stem}  # without the ending, so that the page is the same for any format

    def _save_table(self, table: Table, caveat: str) -> dict[str, Any]:
        stem = unused(f"tables/{slug(table.name)}", self._taken | (self._reserved - {f"tables/{table.stored}"}))
        self._taken.add(stem)
        if not (self.in_place and stem == f"tables/{table.stored}"):
            sheet = io.StringIO()
            write_csv(table.values.assign(caveat=caveat) if caveat else table.values, sheet)
            self.write(f"{stem}.csv", sheet.getvalue())
        columns, caption = table.columns(), " ".join(filter(None, [table.caption, caveat]))
        text = latex.table(stem.removeprefix("tables/"), f"{table.title}. {caption}".strip(), columns)
        self.write(f"{stem}.tex", text)
        rows = list(itertools.islice(zip(*(column.cells for column in columns), strict=True), MOST_ROWS))
        return {"columns": columns, "rows": rows, "caveat": caveat, "files": f"{stem}.csv and .tex"}


def template(name: str, module: str = __name__) -> jinja2.Template:
    """One that lies beside a module. It may extend this package's frame.html.j2."""
    folders = [str(resources.files(owner.rpartition(".")[0])) for owner in (module, __name__)]
    loader = jinja2.FileSystemLoader(folders)
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True).get_template(name)
