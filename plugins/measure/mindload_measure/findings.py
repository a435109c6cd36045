"""Which differences hold, as typed records that the doubts and the answer are both worded from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from mindload.constants import ALPHA
from mindload.lazy import np, pd

from .design import adjusted_means, by_person
from .measures import Meaning


class Gap(NamedTuple):
    """A test of two conditions, turned so that the measure is higher in `higher`."""

    meaning: Meaning
    higher: str
    lower: str
    n: int
    difference: float
    ci_low: float
    ci_high: float
    dz: float
    p: float
    p_holm: float
    agreeing: float  # people in whom it is so; NaN between groups

    @property
    def holds(self) -> bool:
        return self.p_holm < ALPHA

    @property
    def harder(self) -> str:
        """The condition that this measure takes for the more demanding."""
        return self.lower if self.meaning.under_load < 0 else self.higher

    @property
    def easier(self) -> str:
        return self.higher if self.meaning.under_load < 0 else self.lower

    @property
    def pair(self) -> frozenset[str]:
        return frozenset((self.higher, self.lower))


@dataclass(frozen=True)
class Findings:
    """A study's values and tests. The first of `meanings` is the primary measure."""

    meanings: Mapping[str, Meaning]
    conditions: Sequence[str]
    measures: pd.DataFrame
    comparisons: pd.DataFrame

    @property
    def primary(self) -> Meaning:
        return next(iter(self.meanings.values()))

    @cached_property
    def values(self) -> pd.DataFrame:
        """The primary measure by subject and condition."""
        return by_person(self.measures, self.primary.name, self.conditions)

    @cached_property
    def ranking(self) -> list[str]:
        """The conditions, from the most demanding to the least."""
        means = adjusted_means(self.values).dropna() * (self.primary.under_load or 1)
        return list(means.sort_values(ascending=False, kind="stable").index)

    @cached_property
    def gaps(self) -> list[Gap]:
        """Every pair under every measure."""
        tests = self.comparisons[(self.comparisons["reference"] != "") & self.comparisons["difference"].notna()]
        gaps = []
        for test in tests.itertuples():
            sign = 1 if test.difference >= 0 else -1
            names = (test.condition, test.reference)[::sign]
            low, high = (sign * test.ci_low, sign * test.ci_high)[::sign]
            sizes = (abs(test.difference), low, high, abs(test.dz))
            agreeing = test.n_higher if sign > 0 else test.n - test.n_higher
            gaps.append(Gap(self.meanings[test.measure], *names, test.n, *sizes, test.p, test.p_holm, agreeing))  # type: ignore[call-arg]
        return gaps

    def of(self, measure: str) -> list[Gap]:
        return [gap for gap in self.gaps if gap.meaning.name == measure]

    @cached_property
    def headline(self) -> Gap | None:
        """The primary measure's pair that the answer quotes: one that holds if any does, and as far apart as can be."""
        gaps = self.of(self.primary.name)
        return max(
            gaps,
            key=lambda gap: (gap.holds, gap.harder == self.ranking[0], np.isfinite(gap.p), gap.difference),
            default=None,
        )

    def on_workload(self) -> list[Gap]:
        """The differences that hold, under the measures of workload."""
        return [gap for gap in self.gaps if gap.holds and gap.meaning.under_load]
