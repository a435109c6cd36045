"""A measurement's report, its summary in a notebook, and its figures."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from mindload_tools.report.exhibits import Chart
from mindload_tools.report.figures import Drawings
from mindload_tools.report.files import ExhibitFiles, template

from ._exhibits import Exhibits
from ._methods import Methods

Tables = Mapping[str, pd.DataFrame]


def report_files(tables: Tables, provenance: Mapping[str, Any], experiment: str) -> dict[str, bytes]:
    """report.html, the methods, and the figures and tables, by their paths in the folder."""
    files, caveat, methods = ExhibitFiles(tables, in_place=True), _caveat(provenance), Methods(tables, provenance)
    sections = [
        {
            "title": heading,
            "exhibits": [files.save(exhibit, caveat) for exhibit in exhibits if not exhibit.detail],
            "folded": [files.save(exhibit, caveat) for exhibit in exhibits if exhibit.detail],
        }
        for heading, exhibits in Exhibits(tables, provenance).sections().items()
    ]
    page = template("page.html.j2", __name__).render(
        title=f"Workload in {provenance['components'][0]['label']}",
        sections=sections,
        methods=methods,
        provenance=provenance,
        experiment=experiment,
    )
    for name, text in {"methods.txt": methods.text(), "methods.tex": methods.latex(), "report.html": page}.items():
        files.write(name, text)
    return files.contents


def summary_html(tables: Tables, provenance: Mapping[str, Any]) -> str:
    columns = Exhibits(tables, provenance).means().columns()
    return template("summary.html.j2", __name__).render(provenance=provenance, columns=columns)


def figures(tables: Tables, provenance: Mapping[str, Any]) -> Drawings:
    exhibits = [exhibit for own in Exhibits(tables, provenance).sections().values() for exhibit in own]
    return Drawings({chart.name: (chart, _caveat(provenance)) for chart in exhibits if isinstance(chart, Chart)})


def _caveat(provenance: Mapping[str, Any]) -> str:
    """What each figure and table must say of itself."""
    return "Simulated data." if provenance["components"][0]["caveat"] == "simulated" else ""
