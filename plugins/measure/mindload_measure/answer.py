"""The answer, in two or three plain sentences."""

from __future__ import annotations

import math
from collections.abc import Sequence

from mindload_tools.report.wording import capitalised, listed, p_value

from .doubts import Doubt
from .findings import Findings, Gap


def answer(findings: Findings, doubts: Sequence[Doubt]) -> list[str]:
    """Which condition was the most demanding, by how much and how surely, and what else speaks for or against it."""
    gap, people = findings.headline, len(findings.values)
    if gap is None:
        return _without_comparison(findings)
    causes = [doubt.cause for doubt in doubts if gap in doubt.explains]
    if people == 1 or math.isnan(gap.p):
        return _untested(findings, gap, causes)
    if not gap.holds:
        return [
            _no_difference(findings),
            _evidence(gap, largest=len(findings.conditions) > 2),
            *_leads(findings, doubts),
        ]
    if causes:
        opening = (
            f"In these {people} people, ‘{gap.higher}’ and ‘{gap.lower}’ differ, but {listed(causes, 'or')} could "
            "explain that, so it is no evidence of workload."
        )
        return [opening, _evidence(gap)]
    opening, *closing = _ranked(findings, gap)
    return [opening, _evidence(gap), *closing]


def quoted(conditions: Sequence[str], last: str = "and") -> str:
    return listed((f"‘{condition}’" for condition in conditions), last)


def _ranked(findings: Findings, gap: Gap) -> list[str]:
    """The opening sentence and, where it leaves something open, one that says so."""
    people, top = f"In these {len(findings.values)} people", gap.harder
    beaten = _beaten_by(findings, top)
    level = [name for name in findings.ranking if name != top and name not in beaten]
    closing = [f"These data do not tell ‘{top}’ from {quoted(level, 'or')}."] if level else []
    if not findings.primary.under_load:
        return [f"{people}, {findings.primary.title} was higher in ‘{top}’ than in {quoted(beaten)}.", *closing]
    if len(beaten) > 1 and not level:
        return [f"{people}, ‘{top}’ was the most demanding condition, more so than {quoted(beaten)}."]
    alike = [top, *(name for name in level if set(beaten) <= set(_beaten_by(findings, name)))]
    verb = "was" if len(alike) == 1 else "were each"
    return [f"{people}, {quoted(alike)} {verb} more demanding than {quoted(beaten)}.", *closing]


def _beaten_by(findings: Findings, condition: str) -> list[str]:
    beaten = {gap.easier for gap in findings.of(findings.primary.name) if gap.holds and gap.harder == condition}
    return [name for name in findings.ranking if name in beaten]


def _no_difference(findings: Findings) -> str:
    people, conditions = len(findings.values), quoted(findings.conditions)
    what = "demand" if findings.primary.under_load else findings.primary.title
    return f"In these {people} people, there is no clear difference in {what} between {conditions}."


def _evidence(gap: Gap, largest: bool = False) -> str:
    amount, p = gap.meaning.amount, p_value(gap.p_holm)
    interval = f"95% interval {amount(gap.ci_low).removesuffix(gap.meaning.unit).strip()} to {amount(gap.ci_high)}"
    who = f", and {gap.agreeing:.0f} of {gap.n} people changed in that direction" if gap.agreeing >= 0 else ""
    sentence = (
        f"{gap.meaning.title} was {amount(gap.difference)} higher in ‘{gap.higher}’ than in ‘{gap.lower}’ "
        f"({interval}; {'corrected ' * (gap.p_holm != gap.p)}p {p if p.startswith('<') else f'= {p}'}){who}."
    )
    return f"At the most, {sentence}" if largest else capitalised(sentence)


def _leads(findings: Findings, doubts: Sequence[Doubt]) -> list[str]:
    """What other measures show where the primary one shows nothing."""
    explained = {gap for doubt in doubts for gap in doubt.explains}
    leads = [gap for gap in findings.on_workload() if gap not in explained]
    if not leads:
        return []
    gap = min(leads, key=lambda lead: lead.p_holm)
    return [
        f"By {gap.meaning.title}, ‘{gap.harder}’ was more demanding than ‘{gap.easier}’, but that measure was not the "
        "one fixed beforehand, so take it as a lead for the next study."
    ]


def _untested(findings: Findings, gap: Gap, causes: Sequence[str]) -> list[str]:
    people = len(findings.values)
    who = "this one person" if people == 1 else f"these {people} people"
    return [
        f"In {who}, {gap.meaning.title} was {gap.meaning.amount(gap.difference)} higher in ‘{gap.higher}’ than in "
        f"‘{gap.lower}’" + (f", but {listed(causes, 'or')} could explain that." if causes else "."),
        *([f"That points to ‘{gap.harder}’ as the more demanding."] if gap.meaning.under_load and not causes else []),
        "How sure that is cannot be said, since a test needs several people in each condition.",
    ]


def _without_comparison(findings: Findings) -> list[str]:
    people, meaning = len(findings.values), findings.primary
    who = "this one person" if people == 1 else f"these {people} people"
    level = meaning.amount(findings.values.mean().mean())
    return [
        f"In {who}, {meaning.title} averaged {level} in {quoted(findings.ranking)}.",
        "There is nothing to compare that with, since such levels differ far more between people than between tasks. "
        "The time course shows when it rose and fell.",
    ]
