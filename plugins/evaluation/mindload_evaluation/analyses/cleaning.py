"""Whether it pays to clean all of a person's recordings together, and not one by one as the paper does."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from pydantic import Field

from mindload import Experiment, Specialist, Summary, by_name
from mindload.jobs import Data, Job, Outcome, Skip
from mindload_preprocessing.clean import Clean
from mindload_preprocessing.paper import Paper

from ..arms import ArmName, Variant
from .analysis import Analysis
from .cases import ArmPair, Case, case_arms, cases_of, compare_arms, draw_scores

APART, TOGETHER = Paper.name, Clean.name


class Cleaning(Analysis):
    """Test cleaning all of a person's recordings together (clean) against cleaning each alone (paper)."""

    name = "cleaning"
    citation = ""  # the paper has no such analysis

    models: tuple[Specialist, ...] = by_name(("stack", "riemann"), min_length=1, description="Scored under both.")
    labels: str = Field("binary", description="A label scheme, or all for each distinct scheme of each dataset.")

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        for data in self.each_dataset(experiment, self.labels):
            if isinstance(data, Skip):
                yield data
                continue
            for recipe in _recipes(data):
                variants = [Variant(ArmName(model.label, preprocess=recipe.name), model) for model in self.models]
                yield from case_arms(experiment, [replace(data, preprocess=recipe)], variants)

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        cases = _under_both(cases_of(outcomes))
        pairs = [ArmPair(_arm(model, TOGETHER), _arm(model, APART), main=True) for model in self.models]
        title = "A person's recordings cleaned together (@clean) against each alone (@paper)"
        summary = compare_arms(self.label, title, cases, lambda case: pairs)
        draw_scores(summary, "auc", "AUC under each cleaning")
        summary.state(
            f"On {case.title}, {model.label} scores AUC {case.mean(pair.arm):.3f} when a person's recordings are "
            f"cleaned together (@clean), and {case.mean(pair.reference):.3f} when each is cleaned alone (@paper)."
            for case in cases
            for model, pair in zip(self.models, pairs, strict=True)
            if case.has(pair.arm, pair.reference)
        )
        return summary


def _arm(model: Specialist, recipe: str) -> str:
    return str(ArmName(model.label, preprocess=recipe))


def _recipes(data: Data) -> tuple[Paper, Clean]:
    """Both with the same steps and final montage: those of the experiment's recipe, if it is one of the two."""
    given = data.preprocess if isinstance(data.preprocess, Paper) else Paper.named({})
    shared = {name: value for name, value in given if name in Paper.model_fields and name != "alias"}
    if isinstance(given, Clean):
        skip = tuple(step for step in given.skip if step.replace("-", "_") in shared)
        return Paper.named(shared | {"skip": skip}), given
    return given, Clean.named(shared)


def _under_both(cases: Iterable[Case]) -> list[Case]:
    """One case per dataset and label scheme, with the arms of both recipes."""
    joined: dict[str, Case] = {}
    for case in cases:
        whole = joined.setdefault(case.title, Case(case.data))
        whole.scores.update(case.scores)
    return list(joined.values())
