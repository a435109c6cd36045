"""Results in a notebook: a summary, and the report's figures. Neither needs a folder."""

from __future__ import annotations

from mindload import Results

from . import scores
from .answer import opening
from .figures import Drawings
from .files import template
from .sections import MOST_OPEN, sections_of
from .stored import StoredRun
from .wording import section_title

MOST_ROWS = 12  # of each table of scores


def summary_html(results: Results) -> str:
    stored = StoredRun(results)
    problems: list[str] = []
    sections = sections_of(stored, problems)
    tables = {name: scores.score_table(name, list(arms.values())) for name, arms in stored.arms.items()}
    told = [
        {
            "title": section_title(name),
            "findings": section.findings,
            "columns": tables[name].columns() if name in tables else [],
        }
        for name, section in sections.items()
        if section.findings or name in tables
    ]
    return template("summary.html.j2").render(
        datasets=stored.datasets,
        caveats=list(filter(None, [stored.caveat(), *results.confounds().values()])),
        sections=told,
        unfolded=len(told) <= MOST_OPEN,
        most_rows=MOST_ROWS,
        **opening(stored, sections.values()),
        notes=[*results.provenance["notes"], *problems],
        skipped=results.provenance["skipped"],
        figures=[chart.name for section in sections.values() for chart in section.charts],
        folder=results.folder,
    )


def report_figures(results: Results) -> Drawings:
    """The figures by the names of their files in a report."""
    sections = sections_of(StoredRun(results), []).values()
    return Drawings({chart.name: (chart, section.caveat) for section in sections for chart in section.charts})
