"""Whether combining views helps, which view matters most, and how the combination compares with networks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from pydantic import Field, field_validator

from mindload import Arm, Experiment, Specialist, Summary, by_name
from mindload.component import Component
from mindload.jobs import Outcome, Skip
from mindload.lazy import pd
from mindload_models.combinations import Combination, Vote

from .scored import INTERVALS, Case, Contrast, Scored, called, held_out, interval


class OfCombination(Scored):
    """An analysis of a combination and its members."""

    model: Combination = by_name("stack", description="The combination.")
    labels: str = Field("all", description="A label scheme, or all for each distinct scheme of each dataset.")

    @field_validator("model")
    @classmethod
    def _needs_members(cls, model: Combination) -> Combination:
        names = [model.label, *(member.label for member in model.members)]
        if len(names) < 3 or len(set(names)) < len(names):
            raise ValueError("it needs two members or more, each with a name of its own")
        return model

    def essential(self) -> tuple[Component, ...]:
        return (self.model,)

    def cases(self, experiment: Experiment) -> Iterable[Experiment | Skip]:
        return self.each_dataset(experiment, self.labels)

    def members(self) -> list[str]:
        return [member.label for member in self.model.members]

    def best(self, case: Case) -> str:
        return max(self.members(), key=case.mean)


class Stacking(OfCombination):
    """Test the stack against its best specialist, the one with the highest mean AUC, for every label scheme."""

    name = "stacking"
    title = "The stack against the best specialist"

    def arms(self, case: Experiment) -> Iterable[Arm]:
        return held_out(case, self.model, *self.model.members)

    def contrasts(self, case: Case) -> Iterable[Contrast]:
        if not case.has(*self.members()):
            return []
        best = self.best(case)
        # The best is picked on these scores, so the correction must count the tests of all that it was picked from.
        others = [Contrast(self.model.label, member, main=True) for member in self.members() if member != best]
        return [Contrast(self.model.label, best, main=True, role="the best specialist"), *others]

    def conclude(self, summary: Summary, cases: Sequence[Case], outcomes: Mapping[str, Outcome | Skip]) -> None:
        self.draw_scores(summary, "auc", "AUC of the stack and its specialists")
        self.state(
            summary,
            (
                f"On {case.title}, {self.model.label} scores AUC {case.mean(self.model.label):.3f}, and its best "
                f"specialist, {self.best(case)}, {case.mean(self.best(case)):.3f}."
                + ("" if case.decodes(*self.members()) else " No specialist scores clearly above chance.")
                for case in cases
                if case.has(self.model.label, *self.members())
            ),
        )


class Ablation(OfCombination):
    """Leave each view out of the stack to find the dominant one, and compare the stack with a vote."""

    name = "ablation"
    title = "The stack without each view, and a vote of the views"

    def arms(self, case: Experiment) -> Iterable[Arm]:
        members = self.model.members
        reduced = [
            called(self.model.updated({"members": members[:place] + members[place + 1 :]}), self._without(name))
            for place, name in enumerate(self.members())
        ]
        vote = [] if isinstance(self.model, Vote) else [Vote.named({"members": members})]
        return held_out(case, self.model, *reduced, *vote, *members)

    def contrasts(self, case: Case) -> Iterable[Contrast]:
        # The dominant view is the largest of several drops, so a test of it would claim too much.
        drops = [Contrast(self._without(name), self.model.label) for name in self.members()]
        return drops if isinstance(self.model, Vote) else [*drops, Contrast("vote", self.model.label, main=True)]

    def conclude(self, summary: Summary, cases: Sequence[Case], outcomes: Mapping[str, Outcome | Skip]) -> None:
        rows, sentences = [], []
        for case in cases:
            if not case.has(self.model.label, *self.members(), *map(self._without, self.members())):
                continue
            drops = {name: case.gain(self.model.label, self._without(name))["auc"] for name in self.members()}
            means = {name: interval("drop", drop) for name, drop in drops.items()}
            top = max(means, key=lambda name: means[name]["drop"])
            dominant = top if means[top]["drop"] > 0 else ""
            by_seed = pd.DataFrame(drops).groupby("seed").mean()
            wins = by_seed.idxmax(axis=1)[by_seed.max(axis=1) > 0]
            rows += [
                {**case.about, "view": name, "auc_alone": case.mean(name), **means[name]}
                | {"dominant": "yes" if name == dominant else "no", "seeds_dominant": int((wins == name).sum())}
                for name in self.members()
            ]
            sentence = (
                "leaving out {view} costs most: {drop:.3f} AUC (95% interval {drop_low:.3f} to {drop_high:.3f}), the "
                "largest drop in {wins} of {seeds} seeds."
            ).format(view=top, wins=(wins == top).sum(), seeds=len(by_seed), **means[top])
            sentence += " It is the dominant view." if means[top]["drop_low"] > 0 else " No view is clearly dominant."
            sentences.append(f"On {case.title}, {sentence if dominant else 'no view lowers the AUC when left out.'}")
        caption = f"{INTERVALS} As in the paper, the largest drop is marked dominant, whatever its interval."
        self.tabulate(summary, "views", rows, "The drop in AUC when a view is left out", caption=caption)
        roles = {"label": "view", "value": "drop", "low": "drop_low", "high": "drop_high"}
        look = {"panel": "dataset", "series": "labels", "axis": "Drop in AUC", "line": 0, "caption": caption}
        self.draw(summary, "forest", "views", "What each view adds to the stack", **roles, **look)
        self.state(summary, sentences)

    def _without(self, member: str) -> str:
        return f"{self.model.label} without {member}"


class DeepBaselines(Scored):
    """Test end-to-end networks against the stack and against each other."""

    name = "deep-baselines"
    title = "End-to-end networks against the stack"

    model: Specialist = by_name("stack", description="What the networks are tested against.")
    networks: tuple[Specialist, ...] = by_name(("eegnet", "conformer"), min_length=1, description="The networks.")
    labels: str = Field("binary", description="A label scheme, or all for each distinct scheme of each dataset.")

    def essential(self) -> tuple[Component, ...]:
        return (self.model, *self.networks)

    def cases(self, experiment: Experiment) -> Iterable[Experiment | Skip]:
        return self.each_dataset(experiment, self.labels)

    def arms(self, case: Experiment) -> Iterable[Arm]:
        return held_out(case, self.model, *self.networks)

    def contrasts(self, case: Case) -> Iterable[Contrast]:
        names = [model.label for model in (self.model, *self.networks)]
        return [Contrast(later, earlier, main=True) for earlier, later in combinations(names, 2)]

    def conclude(self, summary: Summary, cases: Sequence[Case], outcomes: Mapping[str, Outcome | Skip]) -> None:
        self.draw_scores(summary, "auc", "AUC of the networks and the stack")
