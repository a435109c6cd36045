"""What a report holds: the findings, figures and tables of each evaluator."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from mindload.engine import walk

from . import findings, scores
from .declared import declared_exhibits
from .exhibits import Chart, Exhibit, Table
from .findings import Finding
from .predictions import Predicted, prediction_charts
from .quality import quality_exhibits
from .stored import StoredRun, by_data, is_text
from .wording import slug, unused

QUALITY = "quality"
MOST_OPEN = 3  # with more evaluators than this, the page keeps to the main points and folds the rest away


@dataclass
class Section:
    findings: list[Finding] = field(default_factory=list)
    exhibits: list[Exhibit] = field(default_factory=list)
    caveat: str = ""  # what each of its figures and tables must say of itself

    @property
    def charts(self) -> list[Chart]:
        return [exhibit for exhibit in self.exhibits if isinstance(exhibit, Chart)]


def sections_of(stored: StoredRun, problems: list[str]) -> dict[str, Section]:
    """One per evaluator or declared section, in the order of the run, and data quality last."""
    sections: dict[str, Section] = defaultdict(Section)
    evaluators = [part["label"] for part in walk(stored.of_kind("evaluator"))]
    for stated, exhibit in declared_exhibits(stored.results, problems):
        sections[stated or _owner(exhibit.name, evaluators)].exhibits.append(exhibit)
    for name, table in stored.results.tables.items():
        for row in table.to_dict("records") if is_text(name, table, "findings") else ():
            sections[row.get("analysis") or _owner(name, evaluators)].findings.append(Finding(row["text"]))
    rows = stored.results.predictions.groupby(["evaluator", "arm"], sort=False).indices
    brief, leading = len(stored.arms) > MOST_OPEN, stored.leading_arms
    for name in dict.fromkeys([*stored.arms, *stored.contrasts]):
        section, arms = sections[name], list(stored.arms.get(name, {}).values())
        tested = findings.contrast_findings(stored.contrasts.get(name, []), brief)
        section.findings = [*tested, *findings.sham_findings(arms), *section.findings]
        if not (brief and section.findings):
            firsts = [own[0] for own in by_data(arms).values()]
            section.findings[:0] = findings.score_findings([arm for arm in firsts if arm not in leading])
        general = list(_general_exhibits(name, stored, rows))
        # The table of scores comes first, unless the evaluator has set out its own.
        if arms and any(isinstance(exhibit, Table) and not exhibit.detail for exhibit in section.exhibits):
            general[0] = replace(general[0], detail=True)
        elif arms:
            section.exhibits.insert(0, general.pop(0))
        section.exhibits += general
    sections[QUALITY].exhibits += quality_exhibits(stored)
    order = [name for name in dict.fromkeys([*evaluators, *sections]) if name in sections and name != QUALITY]
    for name, section in sections.items():
        section.caveat = stored.caveat(name if name in (*stored.arms, *evaluators, QUALITY) else None)
    ordered = {name: sections[name] for name in [*order, QUALITY]}
    _name_charts(ordered.values())
    return ordered


def _name_charts(sections: Iterable[Section]) -> None:
    """Give each chart a name of its own, which is that of its file and the one that `Results.plot` takes."""
    taken: set[str] = set()
    for section in sections:
        for chart in section.charts:
            chart.name = unused(slug(chart.name), taken)
            taken.add(chart.name)


def _owner(name: str, evaluators: list[str]) -> str:
    """The section of a table or figure that names none: the evaluator that it is named after, or the only one."""
    named = [evaluator for evaluator in evaluators if f"{name}-".startswith(f"{evaluator}-")]
    return max(named, key=len, default=evaluators[0] if len(evaluators) == 1 else "further results")


def _general_exhibits(evaluator: str, stored: StoredRun, rows: dict[tuple[str, str], Any]) -> Iterator[Exhibit]:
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
        selection = scores.selection(len(predicted), len(own), "models", "predictions.parquet")
        yield from prediction_charts(name, predicted, selection)
        yield scores.subject_table(name, shown, len(own))
