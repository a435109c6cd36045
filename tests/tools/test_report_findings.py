import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from made_up_results import arm, stored
from mindload import Results
from mindload_tools.report.findings import contrast_findings, overview, score_findings, sham_findings
from mindload_tools.report.stored import ComparedPair, StoredRun


def loaded(folder, arms, tests=None):
    return StoredRun(Results.load(stored(folder / "results", arms, tests)))


def worded(**numbers):
    test = {"arm": "new", "reference": "old", "metric": "auc", "question": "", "family": True, "n": 20}
    test |= {"difference": 0.1, "ci_low": 0.05, "ci_high": 0.15, "p": 0.001, "p_bh": 0.01, "p_holm": 0.02}
    return list(contrast_findings([ComparedPair(None, None, "mine", {"auc": test | numbers})]))


@pytest.mark.parametrize(
    ("numbers", "words"),
    [
        ({}, "compared with old, new showed higher AUC."),
        ({"difference": -0.1, "ci_low": -0.15, "ci_high": -0.05}, "new showed lower AUC."),
        ({"p_bh": 0.06}, "does not survive correction"),
        ({"p": 0.2, "p_bh": 0.2}, "no detectable difference in AUC"),
        ({"ci_low": -0.01}, "the interval of the mean includes zero"),
        ({"p": math.nan, "p_bh": math.nan}, "no testable difference"),
        ({"question": "this against that"}, "the comparison of this against that showed higher AUC"),
    ],
)
def test_wording_follows_the_test(numbers, words):
    assert words in worded(**numbers)[0].text


@given(st.floats(0, 1), st.floats(1, 20), st.floats(-1, 1), st.floats(0, 1))
def test_a_direction_is_claimed_exactly_when_correction_and_interval_allow(p, factor, difference, margin):
    ends = {"ci_low": difference - margin, "ci_high": difference + margin}
    [finding] = worded(p=p / 10, p_bh=min(1, p / 10 * factor), difference=difference, **ends)
    allowed = p / 10 * factor < 0.05 and abs(difference) > margin
    assert finding.claim == allowed == ("higher" in finding.text or "lower" in finding.text)


def test_a_secondary_test_is_no_finding():
    assert worded(family=False, p_bh=math.nan) == []


@pytest.mark.parametrize("verdict", ["failed", "not testable", ""])
@pytest.mark.parametrize("order", [1, -1])
def test_an_arm_that_has_not_passed_the_sham_is_never_a_gain(tmp_path, verdict, order):
    arms = [arm("plain", 0.3), arm("peeking", 3, access="unlabelled", sham=verdict, sham_auc=0.97)]
    [finding] = contrast_findings(loaded(tmp_path, arms[::order]).contrasts["loso"])
    assert not finding.claim
    assert "is no gain, since peeking" in finding.text


def test_the_sham_stands_beside_the_score(tmp_path):
    shammed = [
        arm(name, 3, access="unlabelled", sham=name, sham_auc=auc) for name, auc in (("failed", 0.97), ("passed", 0.5))
    ]
    results = loaded(tmp_path, [arm("plain", 0.3), *shammed])
    failed, passed = sham_findings(list(results.arms["loso"].values()))
    assert "failed 0.97 (real" in failed.evidence
    assert "passed 0.50 (real" in passed.evidence
    assert "swapped at random), and so shows no gain: failed." in results.caveat("loso")
    gain = list(contrast_findings(results.contrasts["loso"]))[1]
    assert gain.claim
    assert "passed saw EEG without its conditions" in gain.text


def test_chance_and_small_cohorts_are_said(tmp_path):
    results = loaded(tmp_path, [arm("a", 0, subjects=5), arm("b", 3, subjects=5)])
    chance, strong = (next(score_findings([own])) for own in results.arms["loso"].values())
    assert "did not tell the conditions rest and sums apart" in chance.text
    assert "too few people to rule out chance" in strong.text
    assert not chance.claim
    assert not strong.claim
    assert "too few to reach 5%" in overview(results)


def test_many_comparisons_take_few_sentences(tmp_path):
    arms = [arm(f"m{count}", 3 if count % 2 else 0.3) for count in range(30)]
    texts = [finding.text for finding in contrast_findings(loaded(tmp_path, arms).contrasts["loso"])]
    assert len(texts) == 10
    assert "further comparisons" in texts[-2]
    assert texts[-1].startswith("None of the other")
