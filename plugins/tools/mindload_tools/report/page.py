"""Putting the report together, and writing it with its figures and tables."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from mindload import MindloadError, Results
from mindload.engine import walk

from .answer import opening
from .files import ExhibitFiles, template
from .methods import Methods
from .saving import save
from .sections import MOST_OPEN, Section, sections_of
from .stored import StoredRun
from .wording import section_title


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
    files = ExhibitFiles(stored.results.tables, in_place, format)
    shown = [_shown(name, section, stored, files) for name, section in sections.items()]
    files.write("methods.txt", methods.text())
    files.write("methods.tex", methods.latex())
    files.write("report.html", _page(stored, opening(stored, sections.values()), shown, methods, problems))
    save(files.contents, out, "replace" if overwrite else "keep" if in_place else "refuse")
    return out / "report.html"


def _shown(name: str, section: Section, stored: StoredRun, files: ExhibitFiles) -> dict[str, Any]:
    summaries = {part["label"]: part["summary"] for part in walk(stored.of_kind("evaluator"))}
    folded = [exhibit for exhibit in section.exhibits if exhibit.detail and len(stored.arms) > MOST_OPEN]
    return {
        "title": section_title(name),
        "summary": summaries.get(name, "") if len(summaries) > 1 else "",
        "findings": section.findings,
        "exhibits": [files.save(exhibit, section.caveat) for exhibit in section.exhibits if exhibit not in folded],
        "folded": [files.save(exhibit, section.caveat) for exhibit in folded],
    }


def _page(
    stored: StoredRun, start: dict[str, Any], sections: list[dict[str, Any]], methods: Methods, problems: list[str]
) -> str:
    provenance = stored.results.provenance
    skipped: dict[str, list[str]] = {}
    several = len(stored.of_kind("evaluator")) > 1
    for skip in provenance["skipped"]:
        name = f"{skip['name']} ({skip['evaluator']})" if several else skip["name"]
        skipped.setdefault(skip["reason"], []).append(name)
    return template("page.html.j2").render(
        title=f"Workload decoding: {', '.join(stored.datasets)}",
        caveat=stored.caveat(),
        confounds=stored.results.confounds().values(),
        **start,
        sections=[section for section in sections if section["exhibits"] or section["folded"] or section["findings"]],
        notes=[*provenance["notes"], *problems],
        skipped=skipped,
        methods=methods,
        provenance=provenance,
        experiment=stored.results.experiment,
    )
