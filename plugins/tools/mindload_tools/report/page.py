"""Putting the report together, and writing it with its figures and tables."""

from __future__ import annotations

import io
import itertools
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2

from mindload import MindloadError, Results
from mindload.engine import write_csv

from . import findings, latex
from .exhibits import Chart, Exhibit, Table
from .figures import draw, encoded
from .methods import Methods
from .saving import save
from .sections import MOST_OPEN, Section, sections_of
from .stored import StoredRun, walk
from .wording import section_title, slug, unused

MOST_ROWS = 400  # of a table in the page; its files have all


def write(folder: Path, out: Path, overwrite: bool = False, format: str = "svg") -> Path:
    try:
        stored, problems = StoredRun(Results.load(folder)), list[str]()
        methods, sections = Methods(stored), sections_of(stored, problems)
    except KeyError as error:
        raise MindloadError(
            f"The results in {folder} lack {error}, as after a table was edited or saved by a spreadsheet. "
            "Restore the files, or run their experiment.toml again."
        ) from error
    in_place = out.exists() and out.samefile(folder)
    files = _Files(stored, in_place, format)
    shown = [_shown(name, section, stored, files) for name, section in sections.items()]
    files.write("methods.txt", methods.text())
    files.write("methods.tex", methods.latex())
    files.write("report.html", _page(stored, shown, methods, problems))
    save(files.contents, out, "replace" if overwrite else "keep" if in_place else "refuse")
    return out / "report.html"


class _Files:
    """Collects exhibits under names of their own, and numbers them. The results' own tables are never written over."""

    def __init__(self, stored: StoredRun, in_place: bool, format: str) -> None:
        self.in_place = in_place
        self.format = format
        self.contents: dict[str, bytes] = {}
        self._reserved = {f"tables/{name.lower()}" for name in stored.results.tables}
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


def _shown(name: str, section: Section, stored: StoredRun, files: _Files) -> dict[str, Any]:
    summaries = {part["label"]: part["summary"] for part in walk(stored.of_kind("evaluator"))}
    folded = [exhibit for exhibit in section.exhibits if exhibit.detail and len(stored.arms) > MOST_OPEN]
    return {
        "title": section_title(name),
        "summary": summaries.get(name, "") if len(summaries) > 1 else "",
        "findings": section.findings,
        "exhibits": [files.save(exhibit, section.caveat) for exhibit in section.exhibits if exhibit not in folded],
        "folded": [files.save(exhibit, section.caveat) for exhibit in folded],
    }


def template(name: str) -> jinja2.Template:
    source = resources.files(__package__).joinpath(name).read_text("utf-8")
    page: jinja2.Template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return page


def _page(stored: StoredRun, sections: list[dict[str, Any]], methods: Methods, problems: list[str]) -> str:
    provenance = stored.results.provenance
    skipped: dict[str, list[str]] = {}
    several = len(stored.of_kind("evaluator")) > 1
    for skip in provenance["skipped"]:
        skipped.setdefault(skip["reason"], []).append(skip["name"] + f" ({skip['evaluator']})" * several)
    return template("page.html.j2").render(
        datasets=stored.datasets,
        caveat=stored.caveat(),
        confounds=stored.results.confounds().values(),
        overview=findings.overview(stored),
        sections=[section for section in sections if section["exhibits"] or section["folded"] or section["findings"]],
        notes=[*provenance["notes"], *problems],
        skipped=skipped,
        methods=methods,
        provenance=provenance,
        experiment=stored.results.experiment,
    )
