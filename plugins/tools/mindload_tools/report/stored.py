"""What a results folder says of its arms and tests, worked out once for the whole report."""

from __future__ import annotations

import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from mindload import MindloadError, Results
from mindload.constants import ALPHA, METRICS
from mindload.engine import standard_error, walk
from mindload.errors import some
from mindload.lazy import pd, scipy

from .glossary import SHAM
from .wording import by_load, listed

MAIN_ANALYSIS = "stacking"  # of a study, whose earlier analyses score a simpler model
MAIN_METRICS = ("auc", "macro_f1")
SHAMMED = ("unlabelled", "baseline")  # the kinds of access for which a score alone proves nothing
Described: TypeAlias = dict[str, Any]  # a component as provenance.json has it
_ABOUT = ("dataset", "labels", "preprocess", "source", "model", "aligner", "access", "sham", "short_name")
_DATA = ("dataset", "labels", "preprocess")
_TEST_TEXTS = ("dataset", "labels", "question", "test")


@dataclass(frozen=True)
class Classes:
    """The conditions of each class of a dataset, lowest load first. None are listed where they are not known."""

    conditions: dict[str, list[str]]

    def name(self, label: str) -> str:
        """What a reader calls a class: its condition, if it has only one."""
        own = self.conditions.get(label, [])
        return own[0] if len(own) == 1 else label

    def __str__(self) -> str:
        names = []
        for label, own in self.conditions.items():
            is_named_pool = len(own) > 1 and label != "+".join(own)
            names.append(f"{label} ({some(own, 3)})" if is_named_pool else self.name(label))
        return f"the conditions {listed(names)}".rstrip()


@dataclass(frozen=True, eq=False)
class ArmScores:
    """An arm's scores."""

    evaluator: str
    arm: str
    about: dict[str, str]  # the text columns of scores.csv
    where: str  # its data, in words
    classes: Classes
    subjects: pd.DataFrame  # a row per subject: the metrics, averaged over seeds
    means: dict[str, float]  # over subjects, with the 95% interval as METRIC_low and METRIC_high
    count: int  # subjects with a defined score
    random: bool
    confounded: bool  # whether its data's classes differ in more than workload

    @property
    def doubt(self) -> str:
        """Why its score may not be taken as a gain, if it may not."""
        verdict = self.about["sham"]
        if verdict == "failed":
            return "scores without workload too"
        is_missing = not verdict and self.about["access"] in SHAMMED
        return "unchecked" if is_missing or verdict == "not testable" else ""

    @property
    def warnings(self) -> list[str]:
        flags = {"random weights": self.random, "confounded": self.confounded, self.doubt: bool(self.doubt)}
        return [warning for warning, holds in flags.items() if holds]

    @property
    def plain_name(self) -> str:
        """Its name without its data."""
        return self.about["short_name"] or self.arm

    @property
    def name(self) -> str:
        """Its name with its warnings, so that they stand wherever it does."""
        return _warned(self.plain_name, self.warnings)


@dataclass(frozen=True, eq=False)
class ComparedPair:
    """Two things that were compared, with a test per metric."""

    arm: ArmScores | None
    reference: ArmScores | None
    where: str
    tests: dict[str, dict[str, Any]]  # rows of comparisons.csv, by metric

    @property
    def first(self) -> dict[str, Any]:
        return next(iter(self.tests.values()))

    @property
    def names(self) -> tuple[str, str]:
        if not (self.arm and self.reference):
            return self.first["arm"], self.first["reference"]
        if self.arm.where == self.reference.where:
            return self.arm.name, self.reference.name
        return f"{self.arm.name} on {self.arm.where}", f"{self.reference.name} on {self.reference.where}"

    @property
    def question(self) -> str:
        warnings = [warning for arm in (self.arm, self.reference) if arm for warning in arm.warnings]
        return _warned(self.first["question"], warnings) if self.first["question"] else " against ".join(self.names)

    @property
    def in_family(self) -> bool:
        return any(test["family"] for test in self.tests.values())

    def doubted(self, test: dict[str, Any]) -> ArmScores | None:
        """The arm that this test puts ahead, if the sham does not vouch for it."""
        ahead = self.arm if test["difference"] > 0 else self.reference
        return ahead if ahead and ahead.doubt else None


def _warned(name: str, warnings: list[str]) -> str:
    return f"{name} ({', '.join(dict.fromkeys(warnings))})" if warnings else name


class StoredRun:
    """A results folder, by evaluator. It needs neither the data nor the plugins."""

    def __init__(self, results: Results) -> None:
        self.results = results
        try:
            self.experiment = tomllib.loads(results.experiment)
        except tomllib.TOMLDecodeError as error:
            raise MindloadError(f"The experiment.toml in {results.folder} is damaged: {error}.") from None
        self.components: list[Described] = results.provenance["components"]
        self.figures: dict[str, dict[str, Any]] = results.provenance["figures"]
        self._several_schemes = "labels" in results.scores and results.scores["labels"].nunique() > 1
        self.arms: dict[str, dict[str, ArmScores]] = {}
        self.all_arms = list(self._scored(results.scores))
        for arm in self.all_arms:
            self.arms.setdefault(arm.evaluator, {})[arm.arm] = arm
        self.contrasts: dict[str, list[ComparedPair]] = {}
        for evaluator, contrast in self._contrasts(results.comparisons):
            self.contrasts.setdefault(evaluator, []).append(contrast)
        self.tests = [test for own in self.contrasts.values() for contrast in own for test in contrast.tests.values()]

    def of_kind(self, kind: str) -> list[Described]:
        return [component for component in self.components if component["kind"] == kind]

    @property
    def models(self) -> list[Described]:
        """The specialists that have scores, and their members. Others only served an evaluator."""
        scored = {arm.about["model"] for arm in self.all_arms}
        parts = walk(model for model in self.of_kind("specialist") if model["label"] in scored)
        return [part for part in parts if part["kind"] == "specialist"]

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(dataset["label"] for dataset in self.of_kind("dataset")))

    @property
    def leading_arms(self) -> list[ArmScores]:
        """The arms whose scores open the report: the first on each dataset. The highest would flatter it."""
        arms = self.arms.get(MAIN_ANALYSIS) or next(iter(self.arms.values()), {})
        firsts: dict[str, ArmScores] = {}
        for arm in arms.values():
            firsts.setdefault(arm.about["dataset"], arm)
        return list(firsts.values())

    def sentences(self, kind: Literal["findings", "warnings"]) -> list[str]:
        """Those that the evaluators stored, each once."""
        tables = [table for name, table in self.results.tables.items() if is_text(name, table, kind)]
        return list(dict.fromkeys(text for table in tables for text in table["text"]))

    def caveat(self, evaluator: str | None = None) -> str:
        """What each figure and table must say of itself: of one evaluator, or else of the whole run."""
        arms = [arm for arm in self.all_arms if evaluator in (None, arm.evaluator)]
        sentences = []
        simulated = list(dict.fromkeys(own["label"] for own in self.of_kind("dataset") if own["caveat"] == "simulated"))
        if simulated:
            names = "" if simulated == ["simulated"] and len(self.of_kind("dataset")) < 2 else f" ({listed(simulated)})"
            sentences.append(f"Simulated data{names}: no evidence of accuracy on real EEG.")
        if models := list(dict.fromkeys(arm.about["model"] for arm in arms if arm.random)):
            sentences.append(f"Random weights ({listed(models)}): a control, not a pretrained model.")
        if datasets := self.results.confounds():
            names = listed([f"'{dataset}'" for dataset in datasets])
            sentences.append(f"The classes of {names} differ in more than workload, so no score there is a finding.")
        if failed := [arm.arm for arm in arms if arm.about["sham"] == "failed"]:
            sentences.append(f"Fails the sham control ({SHAM}), and so shows no gain: {listed(dict.fromkeys(failed))}.")
        return " ".join(sentences)

    def classes(self, dataset: str, labels: str) -> Classes:
        for entry in self.results.provenance.get("classes", ()):
            if (entry["dataset"], entry["labels"]) == (dataset, labels):
                return Classes({label: entry["conditions"][label] for label in by_load(entry["conditions"])})
        return Classes({})

    def where(self, dataset: str, labels: str) -> str:
        return f"{dataset} ({labels})" if dataset and labels and self._several_schemes else dataset

    def _scored(self, scores: pd.DataFrame) -> Iterator[ArmScores]:
        if scores.empty:
            return
        metrics = [name for name in (*METRICS, "sham_auc") if name in scores]
        scores = scores.assign(**{name: _texts(scores, name) for name in _ABOUT}).astype(dict.fromkeys(metrics, float))
        keys = ["evaluator", "arm"]
        subjects = scores.groupby([*keys, "subject"], sort=False)[metrics].mean()
        by_arm = subjects.groupby(keys, sort=False)
        means, counts = by_arm.mean(), by_arm.count()
        # Results of format 1 do not say, and the wider interval is the safe one.
        shared = scores.assign(shared=scores.get("shared_training", True)).groupby(keys, sort=False)["shared"].any()
        errors = standard_error(by_arm.std(), counts, shared.loc[counts.index].to_numpy(int)[:, None])
        margins = errors * scipy.special.stdtrit(counts.to_numpy() - 1, 1 - ALPHA / 2)
        ends = (means - margins).add_suffix("_low"), (means + margins).add_suffix("_high")
        summaries = pd.concat([means, *ends], axis=1).clip(0, 1).to_dict("index")
        random = {model["label"] for model in self.of_kind("specialist") if _is_random(model)}
        confounds = self.results.provenance.get("confounds", ())
        rows, flat, scored = by_arm.indices, subjects.droplevel(keys), counts["auc"].to_dict()
        for first in scores.drop_duplicates(keys)[[*keys, *_ABOUT]].to_dict("records"):
            key = first["evaluator"], first["arm"]
            where, own = self.where(first["dataset"], first["labels"]), flat.iloc[rows[key]]
            confounded = any(all(found[name] == first[name] for name in _DATA) for found in confounds)
            classes, is_random = self.classes(first["dataset"], first["labels"]), first["model"] in random
            yield ArmScores(*key, first, where, classes, own, summaries[key], scored[key], is_random, confounded)

    def _contrasts(self, comparisons: pd.DataFrame) -> Iterator[tuple[str, ComparedPair]]:
        texts = {name: _texts(comparisons, name) for name in ("evaluator", "arm", "reference", *_TEST_TEXTS)}
        family = comparisons["family"].astype(str).str.lower() != "false" if "family" in comparisons else True
        found: dict[tuple[str, ...], dict[str, dict[str, Any]]] = {}
        for test in comparisons.assign(**texts, family=family).to_dict("records"):
            found.setdefault((*(test[name] for name in texts), test["family"]), {})[test["metric"]] = test
        for (evaluator, name, against, dataset, labels, *_), tests in found.items():
            arm, reference = (self.arms.get(evaluator, {}).get(key) for key in (name, against))
            shared = arm.where if arm and reference and arm.where == reference.where else ""
            yield evaluator, ComparedPair(arm, reference, shared or self.where(dataset, labels), tests)


def is_text(name: str, table: pd.DataFrame, kind: Literal["findings", "warnings"]) -> bool:
    """Whether a table holds sentences of this kind, and so is not shown as a table."""
    return f"-{name}".endswith(f"-{kind}") and "text" in table


def by_data(arms: Iterable[ArmScores]) -> dict[str, list[ArmScores]]:
    groups: dict[str, list[ArmScores]] = {}
    for arm in arms:
        groups.setdefault(arm.where, []).append(arm)
    return groups


def _is_random(component: Described) -> bool:
    return any(part["caveat"] == "random weights" for part in walk([component]))


def _texts(table: pd.DataFrame, column: str) -> Any:
    """A text column that may be missing, or so empty that it was read as numbers."""
    return table[column].astype(object).fillna("").astype(str) if column in table else ""
