"""The methods section, written from the components that ran and their resolved settings."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from mindload.engine import shares_training

from .glossary import SHAM
from .phrases import tuning
from .prose import Prose, span_of
from .quality import recordings
from .stored import Classes, Described, StoredRun
from .wording import capitalised, counted, listed

_WILCOXON = "Wilcoxon 1945, Individual comparisons by ranking methods"
_NADEAU = "Nadeau and Bengio 2003, Inference for the generalization error"
_BH = (
    "Benjamini and Hochberg 1995, Controlling the false discovery rate: a practical and powerful approach to multiple "
    "testing, doi:10.1111/j.2517-6161.1995.tb02031.x"
)
_HOLM = "Holm 1979, A simple sequentially rejective multiple test procedure"


class Methods(Prose):
    """Those of a run."""

    def __init__(self, stored: StoredRun) -> None:
        self._stored, self._qc = stored, recordings(stored.results.qc)
        parts: dict[str, Callable[[], Iterator[str]]] = {
            "Data": self._data,
            "Preprocessing": lambda: self.preprocessing(_distinct(stored.of_kind("preprocessor")), self._qc),
            "Models": self._models,
            "Evaluation": self._evaluation,
            "Statistics": self._statistics,
            "Software": lambda: self.software(stored.results.provenance["versions"]),
        }
        super().__init__(parts)

    def _data(self) -> Iterator[str]:
        qc = self._stored.results.qc
        for dataset in _distinct(self._stored.of_kind("dataset")):
            own = self._qc[self._qc["dataset"] == dataset["label"]].drop_duplicates("recording")
            text = f"The dataset {dataset['label']}{self.cite(dataset['citation'])} gave "
            text += f"{counted(len(own), 'recording')} of {counted(own['subject'].nunique(), 'subject')}"
            if "channels" in own and own["channels"].count():
                text += f", with {span_of(own['channels'])} channels and {dataset['settings']['mains']:g} Hz mains"
            excluded = (own["status"] == "excluded").sum()
            if excluded:
                text += f"; {counted(excluded, 'recording')} {'was' if excluded == 1 else 'were'} excluded"
            yield f"{text}."
            if dataset["caveat"] == "simulated":
                yield f"The signals of {dataset['label']} were generated, and are not real EEG."
            schemes: dict[str, list[str]] = {}
            for labels in qc.loc[qc["dataset"] == dataset["label"], "labels"].unique():
                schemes.setdefault(listed(_classes(self._stored.classes(dataset["label"], labels))), []).append(labels)
            schemes.pop("", None)
            for classes, names in schemes.items():
                yield f"Under the labels {listed(names)}, {dataset['label']} had the classes {classes}."

    def _models(self) -> Iterator[str]:
        for model in _distinct(self._stored.models):
            yield f"The model {model['label']} used {self.phrase(model)}."
            choices = tuning(model)
            if choices:
                yield (
                    f"In each fold, {model['label']} took the settings with the best AUC in a cross-validation "
                    f"over its training subjects alone: {choices}."
                )
        for aligner in _distinct(self._stored.of_kind("aligner")):
            yield f"The aligner {aligner['label']} served to {self.phrase(aligner)}."

    def _evaluation(self) -> Iterator[str]:
        stored, experiment = self._stored, self._stored.experiment
        ran = {*stored.arms, *stored.contrasts, *(f["options"].get("section") for f in stored.figures.values())}
        for top in stored.of_kind("evaluator"):
            inner = [part for part in top["parts"] if part["kind"] == "evaluator"]
            for evaluator in [part for part in inner if part["label"] in ran] if inner else [top]:
                text = self.phrase(evaluator)
                phrased = evaluator["phrase"]
                yield f"{capitalised(text)}." if phrased else f"The analysis {evaluator['label']} had this aim: {text}."
        if not stored.arms:
            return
        arms = stored.all_arms
        pairs = [(arm.about["source"], arm.about["dataset"]) for arm in arms if arm.about["source"] != "none"]
        if pairs:
            yield f"Transfer ran {listed(f'from {source} to {target}' for source, target in dict.fromkeys(pairs))}."
        budget, seeds = experiment["epochs_per_subject"], experiment["seeds"]
        draw = "all their epochs" if budget == "all" else f"at most {budget} epochs, drawn stratified by class"
        yield f"Subjects gave {draw}" + (
            f", and all was repeated for {seeds} seeds." if seeds > 1 else ", with one seed."
        )
        yield (
            "Scores were ROC AUC (macro one-against-rest for more than two classes), macro-F1 and balanced accuracy, "
            "per subject and averaged over seeds. They were left undefined for a subject with one class."
        )
        if any(arm.about["sham"] for arm in arms):
            yield (
                f"The sham control was {SHAM}, as whole recordings. It was required of models that saw unlabelled "
                "epochs or a baseline of the held-out subject."
            )

    def _statistics(self) -> Iterator[str]:
        if self._stored.arms:
            yield "Intervals are 95% t intervals over subjects."
        if self._stored.arms and shares_training(self._stored.results.scores):
            yield (
                "Where subjects trained one another's models, the variance of a mean over n subjects was taken as "
                f"1/n + 1/(n − 1) of theirs{self.cite(_NADEAU)}."
            )
        tests = self._stored.tests
        by_t = any(test.get("shared_training") is True for test in tests)
        if by_t:
            yield (
                "Paired comparisons of such scores used the two-sided t-test with that variance, with one value per "
                "subject and Cohen's dz as the effect size. The tables give the p of the Wilcoxon signed-rank test"
                f"{self.cite(_WILCOXON)} beside it. A difference in macro-F1 also required the leading model's AUC to "
                "be above chance."
            )
        if any(test.get("shared_training") is not True and not test["test"] for test in tests):
            yield (
                f"{'Other paired' if by_t else 'Paired'} comparisons used "
                f"the two-sided Wilcoxon signed-rank test{self.cite(_WILCOXON)}, with one "
                "value per subject and Cohen's dz as the effect size."
            )
        others = sorted({test["test"] for test in tests if test["test"]})
        if others:
            yield f"Where a table says so, the test was {listed(others, 'or')}."
        family = [test for test in tests if test["p_bh"] >= 0]
        if family:
            yield (
                f"The p-values of {counted(len(family), 'main test')} were corrected together, per metric, by "
                f"Benjamini–Hochberg{self.cite(_BH)}, on which claims rest at 5%, and by Holm{self.cite(_HOLM)}."
            )
        secondary = sum(not test["family"] for test in tests)
        if secondary:
            yield f"Beside them, {counted(secondary, 'secondary test')} stayed uncorrected."


def _distinct(components: Iterable[Described]) -> list[Described]:
    return list({repr(component | {"setting": ""}): component for component in components}.values())


def _classes(classes: Classes) -> Iterator[str]:
    for name, conditions in classes.conditions.items():
        yield name if "+".join(conditions) in ("", name) else f"{name} ({', '.join(conditions)})"
