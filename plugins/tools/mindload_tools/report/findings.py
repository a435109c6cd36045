"""Findings in plain sentences. A difference is claimed only if it survives correction and the sham allows it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from mindload.cli import SAW
from mindload.constants import ALPHA, FEWEST_SUBJECTS

from .glossary import AUC
from .stored import ArmScores, ComparedPair, StoredRun, by_data
from .wording import capitalised, counted, in_text, listed, located, number, p_value, people

MOST_CLAIMS = 8  # sentences per evaluator on differences that were found
MOST_NULLS = 4  # comparisons without one that still get a sentence each


class Finding(NamedTuple):
    text: str
    evidence: str = ""
    claim: bool = False  # whether it states a difference


def answer(stored: StoredRun) -> list[Finding]:
    """The first score on each dataset, and what it means. Without scores, what was compared."""
    if stored.leading_arms:
        return [*score_findings(stored.leading_arms), Finding(AUC)]
    qc = stored.results.qc.reindex(columns=["dataset", "labels", "subject", "status"])  # empty if no job ran
    sentences = []
    for (dataset, labels), own in qc[qc["status"] == "kept"].groupby(["dataset", "labels"], sort=False):
        compared = f"{stored.classes(dataset, labels)} in {people(own['subject'].nunique())}"
        sentences.append(Finding(f"On {stored.where(dataset, labels)}, this report describes {compared}."))
    return [*sentences, Finding("It scores no model.")]


def overview(stored: StoredRun) -> str:
    if not stored.tests:
        return ""
    tests = [test for test in stored.tests if not math.isnan(test["p_bh"])]
    if not tests:
        return "No test here was corrected for multiple testing, so this report claims no difference between models."
    counts = []
    for metric in dict.fromkeys(test["metric"] for test in tests):
        own = [test["p_bh"] < ALPHA for test in tests if test["metric"] == metric]
        counts.append(f"{sum(own)} of {len(own)} on {in_text(metric)}")
    text = f"The main tests were corrected together. Those with a corrected p under 0.05: {listed(counts)}."
    if not all(test["p_bh"] < ALPHA for test in tests):
        text += " Where no difference was detected, there may still be one: the interval says how large."
    small = sum(test["n"] < FEWEST_SUBJECTS for test in tests)
    if small:
        which = "Every test has" if small == len(tests) else "Some tests have"
        text += f" {which} fewer than {FEWEST_SUBJECTS} people, too few to reach 5%."
    return text


def score_findings(arms: Sequence[ArmScores]) -> Iterator[Finding]:
    """The score of the first arm on each dataset. Naming the highest instead would flatter it."""
    for where, own in by_data(arms).items():
        arm = own[0]
        if not arm.count:
            yield Finding(f"On {where}, {arm.name} has no score: nobody had more than one condition.")
            continue
        is_clear, obstacle = arm.means["auc_low"] > 0.5, _obstacle(arm)
        claim = is_clear and not obstacle
        if claim:
            verdict = f"told {arm.classes} apart better than chance"
        elif is_clear or arm.confounded:
            verdict = f"was scored on {arm.classes}"
        else:
            verdict = f"did not tell {arm.classes} apart detectably better than chance"
        score = f"Its mean AUC was {_two(arm, 'auc')}"
        if arm.count > 1:
            score += f" (95% interval {_two(arm, 'auc_low')} to {_two(arm, 'auc_high')})"
        text = f"On {where}, the model {arm.name} {verdict}, in {_who(arm)}. "
        text += f"{score}, where chance is 0.5 and 1 is perfect."
        if obstacle and (is_clear or arm.confounded):
            text += f" {obstacle}"
        yield Finding(text, claim=claim)


def _who(arm: ArmScores) -> str:
    total, access = len(arm.subjects), arm.about["access"]
    scored = people(total) if arm.count == total else f"{arm.count} of {people(total)}"
    return f"{scored} whom it had never seen" if access == "none" else f"{scored}, of whom it had seen {SAW[access]}"


def _obstacle(arm: ArmScores) -> str:
    """Why a score would be no finding, even with its interval above chance."""
    if arm.confounded:
        return "That is no finding, because the conditions differ in more than workload."
    if arm.doubt:
        return "That is no finding, because it may come from telling recordings apart, and not workload."
    return "Those are too few people to rule out chance." if arm.count < FEWEST_SUBJECTS else ""


def sham_findings(arms: Sequence[ArmScores]) -> Iterator[Finding]:
    several = len(by_data(arms)) > 1

    def names(own: list[ArmScores]) -> str:
        texts = [f"{arm.plain_name} on {arm.where}" if several else arm.plain_name for arm in own]
        return listed(texts if len(own) <= MOST_CLAIMS else [*texts[:5], f"{len(own) - 5} more models"])

    def evidence(own: list[ArmScores]) -> str:
        scores = [f"{arm.plain_name} {_two(arm, 'sham_auc')} (real {_two(arm, 'auc')})" for arm in own]
        return f"Sham AUC: {'; '.join(scores)}." if len(own) <= MOST_CLAIMS else ""

    failed, untested, passed = (
        [arm for arm in arms if arm.about["sham"] == verdict] for verdict in ("failed", "not testable", "passed")
    )
    if failed:
        text = f"The sham control was failed by {names(failed)}. Such a score arises without workload, and is no gain."
        yield Finding(text, evidence(failed))
    if untested:
        yield Finding(f"The sham control could not be built for {names(untested)}, so no gain is claimed there.")
    if passed:
        yield Finding(f"The sham control was passed by {names(passed)}.", evidence(passed))


def _two(arm: ArmScores, metric: str) -> str:
    return number(arm.means.get(metric, math.nan), 2)


def contrast_findings(contrasts: Sequence[ComparedPair], brief: bool = False) -> Iterator[Finding]:
    family = [contrast for contrast in contrasts if contrast.in_family and _worded(contrast)]
    found = [contrast for contrast in family if any(test["p_bh"] < ALPHA for test in _worded(contrast))]
    nulls = [contrast for contrast in family if contrast not in found]
    yield from map(_finding, found[:MOST_CLAIMS])
    if len(found) > MOST_CLAIMS:
        more = counted(len(found) - MOST_CLAIMS, "further comparison")
        yield Finding(f"The table of tests has {more} with a corrected p under 0.05.")
    if len(nulls) <= (1 if brief else MOST_NULLS):
        yield from map(_finding, nulls)
    else:
        metrics = listed(dict.fromkeys(in_text(test["metric"]) for null in nulls for test in _worded(null)), "or")
        none, others = "Neither" if len(nulls) == 2 else "None", "the other" if found else "the"
        text = f"{none} of {others} {len(nulls)} comparisons showed a difference in {metrics} after correction."
        names = "; ".join(located(null.where, null.question) for null in nulls)
        yield Finding(text, f"{names}." if len(nulls) <= MOST_NULLS else "")


def _worded(contrast: ComparedPair) -> list[dict[str, Any]]:
    """Balanced accuracy stays in the tables: a third score would only lengthen each sentence."""
    tests = [test for test in contrast.tests.values() if test["family"]]
    return [test for test in tests if test["metric"] != "balanced_accuracy"] or tests


def _finding(contrast: ComparedPair) -> Finding:
    verdicts: dict[str, list[str]] = {}
    for test in sorted(_worded(contrast), key=lambda test: not test["p_bh"] < ALPHA):
        verdicts.setdefault(_verdict(contrast, test), []).append(in_text(test["metric"]))
    clauses = [
        text.replace("{}", listed(own, "or" if text.startswith("no ") else "and"), 1) for text, own in verdicts.items()
    ]
    arm, reference = contrast.names
    subject = f"compared with {reference}, {arm}"
    if contrast.first["question"]:
        subject = f"the comparison of {contrast.question}" + ("," if ", with " in contrast.question else "")
    opening = f"On {contrast.where}, {subject}" if contrast.where else capitalised(subject)
    text = f"{opening} showed {', and '.join(clauses)}."
    claim = any(verdict in ("higher {}", "lower {}") for verdict in verdicts)
    sides = [side for side in (contrast.arm, contrast.reference) if side]
    if claim and len({side.about["access"] for side in sides}) > 1:
        seen = [f"{side.name} saw {SAW[side.about['access']]}" for side in sides if side.about["access"] != "none"]
        text += f" Of each scored person, {listed(seen)}."
    return Finding(text, " ".join(map(_evidence, _worded(contrast))), claim)


def _verdict(contrast: ComparedPair, test: dict[str, Any]) -> str:
    """What one test allows, with a place for the metric."""
    direction = "higher" if test["difference"] > 0 else "lower"
    if math.isnan(test["p"]):
        return "no testable difference in {}"
    if test["p"] >= ALPHA:
        return "no detectable difference in {}"
    doubted = contrast.doubted(test)
    if doubted:
        why = "fails the sham" if doubted.about["sham"] == "failed" else "has not passed the sham"
        return f"a difference in {{}} that is no gain, since {doubted.plain_name} {why}"
    if not test["p_bh"] < ALPHA:
        return "a difference in {} that does not survive correction"
    if test["ci_low"] <= 0 <= test["ci_high"] or not abs(test["difference"]) > 0:
        return "a difference in {} by ranks, though the interval of the mean includes zero"
    return f"{direction} {{}}"


def _evidence(test: dict[str, Any]) -> str:
    facts = [f"n = {test['n']:.0f}"]
    if not math.isnan(test["ci_low"]):
        facts.insert(0, f"95% interval {number(test['ci_low'], signed=True)} to {number(test['ci_high'], signed=True)}")
    if not math.isnan(test["p_bh"]):
        facts.append("corrected p < 0.001" if test["p_bh"] < 0.001 else f"corrected p = {p_value(test['p_bh'])}")
    if test["p_bh"] < ALPHA:
        facts.append(f"by Holm {p_value(test['p_holm'])}")
    if test.get("seeds", 0) > 1 and test["p"] < ALPHA and "seeds_same_direction" in test:
        facts.append(f"same direction in {test['seeds_same_direction']:.0f} of {test['seeds']:.0f} seeds")
    name = capitalised(in_text(test["metric"]))
    return f"{name} {number(test['difference'], signed=True)} ({'; '.join(facts)})."
