"""An analysis's part of the report."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from mindload import Figure, Summary

from ..tables import add_findings, add_table, table_name


class AnalysisSummary(Summary):
    """A summary whose tables and figures are named ANALYSIS or ANALYSIS-PART, and stand under that heading."""

    def __init__(self, analysis: str) -> None:
        super().__init__()
        self.analysis = analysis

    def name(self, part: str = "") -> str:
        return table_name(self.analysis.lower(), part)

    def tabulate(self, part: str, rows: Any, title: str, **options: Any) -> None:
        add_table(self, self.name(part), rows, title, section=self.analysis, **options)

    def draw(self, kind: str, part: str, title: str, name: str = "", /, **options: Any) -> None:
        """Declare a figure of the table `part`, if there is such a table."""
        table = self.name(part)
        if table in self.tables:
            figure = Figure(kind, table, title, {"section": self.analysis, **options})
            self.figures[self.name(name) if name else f"{table}-{kind}"] = figure

    def state(self, sentences: Iterable[str]) -> None:
        """Descriptive findings. Whatever claims a difference is worded from the corrected tests instead."""
        add_findings(self, self.analysis, "", list(sentences))
