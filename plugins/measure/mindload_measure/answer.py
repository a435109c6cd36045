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
    return [_most_demanding(findings, gap), _evidence(gap), *_not_told_apart(findings, gap)]


def quoted(conditions: Sequence[str], last: str = "and") -> str:
    return listed((f"‘{condition}’" for condition in conditions), last)


def _most_demanding(findings: Findings, gap: Gap) -> str:
    beaten = _beaten_by(findings, gap.harder)
    people = f"In these {len(findings.values)} people"
    if not findings.primary.under_load:
        return f"{people}, {findings.primary.title} was higher in ‘{gap.harder}’ than in {quoted(beaten)}."
    if len(beaten) == len(findings.ranking) - 1 > 1:
        return f"{people}, ‘{gap.harder}’ was the most demanding condition, more so than {quoted(beaten)}."
    return f"{people}, ‘{gap.harder}’ was more demanding than {quoted(beaten)}."


def _beaten_by(findings: Findings, condition: str) -> list[str]:
    beaten = {gap.easier for gap in findings.of(findings.primary.name) if gap.holds and gap.harder == condition}
    return [name for name in findings.ranking if name in beaten]


def _not_told_apart(findings: Findings, gap: Gap) -> list[str]:
    beaten = _beaten_by(findings, gap.harder)
    others = [name for name in findings.ranking if name != gap.harder and name not in beaten]
    return [f"These data do not tell ‘{gap.harder}’ from {quoted(others, 'or')}."] if others else []


def _no_difference(findings: Findings) -> str:
    people, conditions = len(findings.values), quoted(findings.conditions)
    what = "demand" if findings.primary.under_load else findings.primary.title
    return f"In these {people} people, there is no clear difference in {what} between {conditions}."


def _evidence(gap: Gap, largest: bool = False) -> str:
    amount, p = gap.meaning.amount, p_value(gap.p_holm)
    interval = f"95% interval {amount(gap.ci_low).removesuffix(gap.meaning.unit).strip()} to {amount(gap.ci_high)}"
    who = f", and so in {gap.agreeing:.0f} of {gap.n} people" if gap.agreeing >= 0 else ""
    sentence = (
        f"{gap.meaning.title} was {amount(gap.difference)} higher in ‘{gap.higher}’ than in ‘{gap.lower}’{who} "
        f"({interval}; {'corrected ' * (gap.p_holm != gap.p)}p {p if p.startswith('<') else f'= {p}'})."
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
