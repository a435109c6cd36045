"""What all analyses share: every dataset of the experiment is the target in turn."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import permutations

from pydantic import Field

from mindload import Dataset, Experiment, MindloadError, NotPossibleError, Summary
from mindload.component import Component
from mindload.constants import PAPER
from mindload.errors import suggestion
from mindload.jobs import Data, Job, Outcome, Skip, finished
from mindload.lazy import pd

from ..arms import VariantArm
from ..comparison import Comparison
from ..tables import table_name
from .published import add_published, beside_published

ONE_DATASET = "It compares datasets, and there is only one."


def datasets_of(experiment: Experiment) -> tuple[Dataset, ...]:
    return (experiment.dataset, *experiment.sources)


def scheme_for(dataset: Dataset, wanted: str) -> str | None:
    """The wanted label scheme or, where a dataset has a single way to label its recordings, that one."""
    if wanted in dataset.schemes():
        return wanted
    distinct = distinct_schemes(dataset)
    return distinct[0] if len(distinct) == 1 and wanted in ("binary", "extreme") else None


def distinct_schemes(dataset: Dataset) -> list[str]:
    """The label schemes, without those that repeat an earlier one under another name."""
    first_names: dict[tuple[frozenset[str], ...], str] = {}
    for name, scheme in dataset.schemes().items():
        first_names.setdefault(tuple(map(frozenset, scheme.values())), name)
    return list(first_names.values())


def data_of(experiment: Experiment, target: Dataset, labels: str, source: Dataset | None = None) -> Data | Skip:
    """The data of one case: a target, its labels and at most one source."""
    name = f"{target.label}/{labels} [{source.label}]" if source else f"{target.label}/{labels}"
    scheme = scheme_for(target, labels)
    if scheme is None:
        hint = suggestion(labels, target.schemes())
        return Skip(name, f"The dataset '{target.label}' has no label scheme '{labels}'. {hint}")
    data = Data(target, scheme, experiment.preprocess[0], (source,) if source else ())
    try:
        data.schemes(remedy="")
    except NotPossibleError as error:
        return Skip(name, str(error))
    return data


def check_names(setting: str, names: Collection[str], experiment: Experiment) -> None:
    """Refuse a setting that names a dataset which the experiment lacks."""
    known = [dataset.label for dataset in datasets_of(experiment)]
    unknown = set(names).difference(known)
    if unknown:
        raise MindloadError(f"{setting} names '{min(unknown)}', which is not given. {suggestion(min(unknown), known)}")


def refuse_if_empty(name: str, items: Iterable[Job | Outcome | Skip]) -> None:
    reasons = dict.fromkeys(item.reason if isinstance(item, Skip) else "" for item in items)
    if "" not in reasons:
        raise NotPossibleError(f"Nothing of '{name}' can run. {' '.join(list(reasons)[:3])}".rstrip())


class Analysis(Comparison):
    """One question of the paper. Its models and labels are settings of its own, not the experiment's.

    Like any Comparison, it gives `jobs` and `findings`. The latter is called only if some job has an outcome.
    """

    citation = PAPER
    usual_preprocess = "paper"

    datasets: tuple[str, ...] = Field((), description="Use these of the experiment's datasets only.")

    def essential(self) -> Iterable[Component]:
        """The components without which no part of it is worth running: by default, its setting `model`."""
        return self.nested().get("model", ())

    def chosen(self, experiment: Experiment) -> list[Dataset]:
        check_names(f"{self.label}.datasets", self.datasets, experiment)
        return [dataset for dataset in datasets_of(experiment) if not self.datasets or dataset.label in self.datasets]

    def each_dataset(self, experiment: Experiment, labels: str) -> Iterable[Data | Skip]:
        """A case per dataset, or with the labels `all` per distinct scheme of each."""
        for dataset in self.chosen(experiment):
            for scheme in distinct_schemes(dataset) if labels == "all" else [labels]:
                yield data_of(experiment, dataset, scheme)

    def each_pair(self, experiment: Experiment, labels: str) -> Iterable[Data | Skip]:
        """A case per ordered pair of datasets."""
        pairs = permutations(self.chosen(experiment), 2)
        cases = [data_of(experiment, target, labels, source) for target, source in pairs]
        return cases or [Skip(self.label, ONE_DATASET)]

    def plan(self, experiment: Experiment) -> Iterable[Job | Skip]:
        if len(experiment.preprocess) > 1:
            raise MindloadError(f"'{self.label}' takes one preprocessing, and there are {len(experiment.preprocess)}.")
        try:
            for component in self.essential():
                component.check_installed()
        except NotPossibleError as error:
            jobs: list[Job | Skip] = [Skip(self.label, str(error))]
        else:
            jobs = list(super().plan(experiment.model_copy(update={"reference": ""})))
        if experiment.evaluators == (self,):
            refuse_if_empty(self.label, jobs)
        return jobs

    def summarise(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        outcomes = {name: _with_short_name(outcome) for name, outcome in outcomes.items()}
        summary = super().summarise(outcomes, experiment) if finished(outcomes) else Summary()
        scores = [outcome.scores for outcome in finished(outcomes) if len(outcome.scores)]
        if scores and summary.scores is None:
            summary.scores = pd.concat(scores, ignore_index=True)
        if experiment.evaluators == (self,):
            refuse_if_empty(self.label, outcomes.values())
            summary.notes = [*unused_options(self.label, experiment), *summary.notes]
        if any(evaluator is self for evaluator in experiment.evaluators):  # a study has one table for all
            rows = beside_published(self.name, self.label, summary.tables, self.chosen(experiment))
            add_published(summary, table_name(self.label.lower(), "published"), rows, section=self.label)
        return summary


def _with_short_name(outcome: Outcome | Skip) -> Outcome | Skip:
    """Give an arm's scores its name without its dataset and labels, for a report that states those apart."""
    if not (isinstance(outcome, Outcome) and isinstance(outcome.job, VariantArm)):
        return outcome
    sources = "".join(f" [{source.label}]" for source in outcome.job.data.sources)
    return replace(outcome, scores=outcome.scores.assign(short_name=f"{outcome.job.variant.name}{sources}"))


def unused_options(name: str, experiment: Experiment) -> list[str]:
    given = {
        "--model": [model.label for model in experiment.models] not in (["multiband"], ["stack"]),
        "--align": bool(experiment.aligners),
        "--labels": experiment.scheme != next(iter(experiment.dataset.schemes())),
        "--reference": bool(experiment.reference),
    }
    unused = " and ".join(option for option, changed in given.items() if changed)
    remedy = f"Its models and labels are settings, changed with --set: see `mindload describe {name}`."
    return [f"'{name}' does not use {unused}. {remedy}"] if unused else []
