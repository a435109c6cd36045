"""Whether combining views helps, which view matters most, and how the combination compares with networks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any

from pydantic import Field, field_validator

from mindload import Experiment, Specialist, Summary, by_name
from mindload.component import Component
from mindload.jobs import Job, Outcome, Skip
from mindload.lazy import pd
from mindload_models.combinations import Combination, Vote

from ..intervals import above_chance, interval, interval_roles
from .analysis import Analysis
from .cases import INTERVALS, ArmPair, Case, called, case_arms, cases_of, compare_arms, draw_scores


class OfCombination(Analysis):
    """The settings of an analysis of a combination and its members."""

    model: Combination = by_name("stack", description="The combination.")
    labels: str = Field("all", description="A label scheme, or all for each distinct scheme of each dataset.")

    @field_validator("model")
    @classmethod
    def _needs_members(cls, model: Combination) -> Combination:
        names = [model.label, *(member.label for member in model.members)]
        if len(names) < 3 or len(set(names)) < len(names):
            raise ValueError("it needs two members or more, each with a name of its own")
        return model

    def members(self) -> list[str]:
        return [member.label for member in self.model.members]


class Stacking(OfCombination):
    """Test the stack against its best specialist, the one with the highest mean AUC, for every label scheme."""

    name = "stacking"
    checks_artefacts = True

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        return case_arms(experiment, self.each_dataset(experiment, self.labels), [self.model, *self.model.members])

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        cases = cases_of(outcomes)
        summary = compare_arms(self.label, "The stack against the best specialist", cases, self._pairs)
        draw_scores(summary, "auc", "AUC of the stack and its specialists")
        summary.state(self._sentence(case) for case in cases if case.has(self.model.label, *self.members()))
        return summary

    def _pairs(self, case: Case) -> list[ArmPair]:
        if not case.has(*self.members()):
            return []
        best = max(self.members(), key=case.mean)
        # The best is picked on these scores, so the correction must count the tests of all that it was picked from.
        others = [ArmPair(self.model.label, member, main=True) for member in self.members() if member != best]
        return [ArmPair(self.model.label, best, main=True, role="the best specialist"), *others]

    def _sentence(self, case: Case) -> str:
        best = max(self.members(), key=case.mean)
        decodes = any(above_chance(interval("auc", case.scores[member]["auc"])) for member in self.members())
        doubt = "" if decodes else " No specialist scores clearly above chance."
        return (
            f"On {case.title}, {self.model.label} scores AUC {case.mean(self.model.label):.3f}, and its best "
            f"specialist, {best}, {case.mean(best):.3f}.{doubt}"
        )


class Ablation(OfCombination):
    """Leave each view out of the stack to find the dominant one, and compare the stack with a vote."""

    name = "ablation"

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        members = self.model.members
        models: list[Specialist] = [self.model]
        for member in members:
            others = tuple(other for other in members if other is not member)
            models.append(called(self.model.updated({"members": others}), self._without(member.label)))
        if not isinstance(self.model, Vote):
            models.append(Vote.named({"members": members}))
        return case_arms(experiment, self.each_dataset(experiment, self.labels), [*models, *members])

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        # The dominant view is the largest of several drops, so a main test of it would claim too much.
        pairs = [ArmPair(self._without(name), self.model.label) for name in self.members()]
        if not isinstance(self.model, Vote):
            pairs.append(ArmPair("vote", self.model.label, main=True))
        cases, title = cases_of(outcomes), "The stack without each view, and a vote of the views"
        summary = compare_arms(self.label, title, cases, lambda case: pairs)
        needed = [self.model.label, *self.members(), *map(self._without, self.members())]
        drops = [self._drops(case) for case in cases if case.has(*needed)]
        rows = [row for own, _ in drops for row in own]
        caption = f"{INTERVALS} As in the paper, the largest drop is marked dominant, whatever its interval."
        summary.tabulate("views", rows, "The drop in AUC when a view is left out", caption=caption)
        look = {"panel": "dataset", "series": "labels", "axis": "Drop in AUC", "line": 0, "caption": caption}
        summary.draw(
            "forest", "views", "What each view adds to the stack", label="view", **interval_roles("drop"), **look
        )
        summary.state(sentence for _, sentence in drops)
        return summary

    def _drops(self, case: Case) -> tuple[list[dict[str, Any]], str]:
        """A row per view on what leaving it out costs, and a sentence on the one that costs most."""
        drops = {name: case.gain(self.model.label, self._without(name))["auc"] for name in self.members()}
        means = {name: interval("drop", drop) for name, drop in drops.items()}
        top = max(means, key=lambda name: means[name]["drop"])
        dominant = top if means[top]["drop"] > 0 else ""
        by_seed = pd.DataFrame(drops).groupby("seed").mean()
        wins = by_seed.idxmax(axis=1)[by_seed.max(axis=1) > 0]
        rows = [
            {**case.about, "view": name, "auc_alone": case.mean(name), **means[name]}
            | {"dominant": "yes" if name == dominant else "no", "seeds_dominant": int((wins == name).sum())}
            for name in self.members()
        ]
        if not dominant:
            return rows, f"On {case.title}, no view lowers the AUC when left out."
        drop, low, high = means[top].values()
        verdict = "It is the dominant view." if low > 0 else "No view is clearly dominant."
        return rows, (
            f"On {case.title}, leaving out {top} costs most: {drop:.3f} AUC (95% interval {low:.3f} to {high:.3f}), "
            f"the largest drop in {(wins == top).sum()} of {len(by_seed)} seeds. {verdict}"
        )

    def _without(self, member: str) -> str:
        return f"{self.model.label} without {member}"


class DeepBaselines(Analysis):
    """Test end-to-end networks against the stack and against each other."""

    name = "deep-baselines"

    model: Specialist = by_name("stack", description="What the networks are tested against.")
    networks: tuple[Specialist, ...] = by_name(("eegnet", "conformer"), min_length=1, description="The networks.")
    labels: str = Field("binary", description="A label scheme, or all for each distinct scheme of each dataset.")

    def essential(self) -> Iterable[Component]:
        return (self.model, *self.networks)

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        return case_arms(experiment, self.each_dataset(experiment, self.labels), [self.model, *self.networks])

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        names = [model.label for model in (self.model, *self.networks)]
        pairs = [ArmPair(later, earlier, main=True) for earlier, later in combinations(names, 2)]
        title = "End-to-end networks against the stack"
        summary = compare_arms(self.label, title, cases_of(outcomes), lambda case: pairs)
        draw_scores(summary, "auc", "AUC of the networks and the stack")
        return summary
