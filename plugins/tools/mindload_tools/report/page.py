"""Putting the report together, and writing it with its figures and tables."""

from __future__ import annotations

import io
import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from importlib import resources
from pathlib import Path
from typing import Any

from mindload import MindloadError, Results
from mindload.engine import write_csv

from . import findings, latex, scores
from .declared import declared_exhibits, is_findings
from .exhibits import Chart, Exhibit, Table
from .findings import Finding
from .methods import Methods
from .predictions import Predicted, prediction_charts
from .quality import quality_exhibits
from .saving import save
from .stored import Stored, by_data, walk
from .wording import section_title, slug

QUALITY = "quality"
MOST_ROWS = 400  # of a table in the page; its files have all
MOST_OPEN = 3  # with more evaluators than this, the page keeps to the main points and folds the rest away


@dataclass
class Section:
    findings: list[Finding] = field(default_factory=list)
    exhibits: list[Exhibit] = field(default_factory=list)


def write(folder: Path, out: Path, overwrite: bool = False) -> Path:
    try:
        stored, problems = Stored(Results.load(folder)), list[str]()
        methods, sections = Methods(stored), _sections(stored, problems)
    except KeyError as error:
        raise MindloadError(
            f"The results in {folder} lack {error}, as after a table was edited or saved by a spreadsheet. "
            "Restore the files, or run their experiment.toml again."
        ) from error
    in_place = out.exists() and out.samefile(folder)
    files = _Files(stored, in_place)
    shown = [_shown(name, section, stored, files) for name, section in sections.items()]
    files.write("methods.txt", methods.text())
    files.write("methods.tex", methods.latex())
    files.write("report.html", _page(stored, shown, methods, problems))
    save(files.texts, out, "replace" if overwrite else "keep" if in_place else "refuse")
    return out / "report.html"


def _sections(stored: Stored, problems: list[str]) -> dict[str, Section]:
    """One per evaluator or declared section, in the order of the run, and data quality last."""
    sections: dict[str, Section] = defaultdict(Section)
    evaluators = [part["label"] for part in walk(stored.of_kind("evaluator"))]
    for stated, exhibit in declared_exhibits(stored.results, problems):
        sections[stated or _owner(exhibit.name, evaluators)].exhibits.append(exhibit)
    for name, table in stored.results.tables.items():
        for row in table.to_dict("records") if is_findings(name, table) else ():
            sections[row.get("analysis") or _owner(name, evaluators)].findings.append(Finding(row["text"]))
    rows = stored.results.predictions.groupby(["evaluator", "arm"], sort=False).indices
    brief = len(stored.arms) > MOST_OPEN
    for name in dict.fromkeys([*stored.arms, *stored.contrasts]):
        section, arms = sections[name], list(stored.arms.get(name, {}).values())
        tested = findings.contrast_findings(stored.contrasts.get(name, []), brief)
        section.findings = [*tested, *findings.sham_findings(arms), *section.findings]
        if not (brief and section.findings):
            section.findings[:0] = findings.score_findings(arms)
        general = list(_general_exhibits(name, stored, rows))
        # The table of scores comes first, unless the evaluator has set out its own.
        if arms and any(isinstance(exhibit, Table) and not exhibit.detail for exhibit in section.exhibits):
            general[0] = replace(general[0], detail=True)
        elif arms:
            section.exhibits.insert(0, general.pop(0))
        section.exhibits += general
    sections[QUALITY].exhibits += quality_exhibits(stored.results.qc)
    order = [name for name in dict.fromkeys([*evaluators, *sections]) if name in sections and name != QUALITY]
    return {name: sections[name] for name in [*order, QUALITY]}


def _owner(name: str, evaluators: list[str]) -> str:
    """The section of a table or figure that names none: the evaluator that it is named after, or the only one."""
    named = [evaluator for evaluator in evaluators if f"{name}-".startswith(f"{evaluator}-")]
    return max(named, key=len, default=evaluators[0] if len(evaluators) == 1 else "further results")


def _general_exhibits(evaluator: str, stored: Stored, rows: dict[tuple[str, str], Any]) -> Iterator[Exhibit]:
    arms, contrasts = list(stored.arms.get(evaluator, {}).values()), stored.contrasts.get(evaluator, [])
    if arms:
        yield from scores.score_exhibits(evaluator, arms)
    if contrasts:
        yield from scores.contrast_exhibits(evaluator, contrasts)
    yield from scores.transfer_matrix(evaluator, arms)
    groups = by_data(arms)
    for where, own in groups.items():
        name, shown = f"{evaluator}-{where}" if len(groups) > 1 else evaluator, scores.featured(own, contrasts)
        predicted = {
            arm: Predicted.of(stored.results.predictions, rows[evaluator, arm.arm])
            for arm in shown
            if (evaluator, arm.arm) in rows
        }
        selection = scores.selection(len(predicted), len(own), "arms", "predictions.parquet")
        yield from prediction_charts(name, predicted, selection)
        yield scores.subject_table(name, shown, len(own))


class _Files:
    """Collects exhibits under names of their own, and numbers them. The results' own tables are never written over."""

    def __init__(self, stored: Stored, in_place: bool) -> None:
        self.in_place, self.texts = in_place, dict[str, str]()
        self._reserved = {f"tables/{name.lower()}" for name in stored.results.tables}
        self._taken: set[str] = set()
        self._numbers = {"Figure": itertools.count(1), "Table": itertools.count(1)}

    def write(self, name: str, text: str) -> None:
        self.texts[name] = text

    def save(self, exhibit: Exhibit, caveat: str) -> dict[str, Any]:
        """What the page shows of it."""
        if isinstance(exhibit, Chart):
            kind, stem = "Figure", self._free(f"figures/{slug(exhibit.name)}")
            shown: dict[str, Any] = {"svg": exhibit.drawing.svg(exhibit.title, caveat), "files": f"{stem}.svg"}
            self.write(f"{stem}.svg", shown["svg"])
        else:
            assert isinstance(exhibit, Table)
            kind, shown = "Table", self._save_table(exhibit, caveat)
        return {"exhibit": exhibit, "number": f"{kind} {next(self._numbers[kind])}", **shown}

    def _save_table(self, table: Table, caveat: str) -> dict[str, Any]:
        stem = self._free(f"tables/{slug(table.name)}", own=f"tables/{table.stored}")
        if not (self.in_place and stem == f"tables/{table.stored}"):
            sheet = io.StringIO()
            write_csv(table.values.assign(caveat=caveat) if caveat else table.values, sheet)
            self.write(f"{stem}.csv", sheet.getvalue())
        columns, caption = table.columns(), " ".join(filter(None, [table.caption, caveat]))
        text = latex.table(stem.removeprefix("tables/"), f"{table.title}. {caption}".strip(), columns)
        self.write(f"{stem}.tex", text)
        rows = list(itertools.islice(zip(*(column.cells for column in columns), strict=True), MOST_ROWS))
        return {"columns": columns, "rows": rows, "caveat": caveat, "files": f"{stem}.csv and .tex"}

    def _free(self, wanted: str, own: str = "") -> str:
        stems = (f"{wanted}-{count}" if count > 1 else wanted for count in itertools.count(1))
        stem = next(stem for stem in stems if stem not in self._taken and (stem == own or stem not in self._reserved))
        self._taken.add(stem)
        return stem


def _shown(name: str, section: Section, stored: Stored, files: _Files) -> dict[str, Any]:
    summaries = {part["label"]: part["summary"] for part in walk(stored.of_kind("evaluator"))}
    caveat = stored.caveat(name if name in stored.arms or name in summaries or name == QUALITY else None)
    folded = [exhibit for exhibit in section.exhibits if exhibit.detail and len(stored.arms) > MOST_OPEN]
    return {
        "title": section_title(name),
        "summary": summaries.get(name, "") if len(summaries) > 1 else "",
        "findings": section.findings,
        "exhibits": [files.save(exhibit, caveat) for exhibit in section.exhibits if exhibit not in folded],
        "folded": [files.save(exhibit, caveat) for exhibit in folded],
    }


def _page(stored: Stored, sections: list[dict[str, Any]], methods: Methods, problems: list[str]) -> str:
    import jinja2

    source = resources.files(__package__).joinpath("page.html.j2").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    provenance = stored.results.provenance
    skipped: dict[str, list[str]] = {}
    several = len(stored.of_kind("evaluator")) > 1
    for skip in provenance["skipped"]:
        skipped.setdefault(skip["reason"], []).append(skip["name"] + f" ({skip['evaluator']})" * several)
    return template.render(
        datasets=list(dict.fromkeys(dataset["label"] for dataset in stored.of_kind("dataset"))),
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
