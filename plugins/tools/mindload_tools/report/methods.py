"""The methods section, written from the components that ran and their resolved settings."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from mindload.engine import shares_training
from mindload.lazy import pd

from . import latex
from .phrases import phrase, tuning
from .quality import classes_of, recordings
from .stored import Described, StoredRun, walk
from .wording import capitalised, counted, listed

_WILCOXON = "Wilcoxon 1945, Individual comparisons by ranking methods"
_NADEAU = "Nadeau and Bengio 2003, Inference for the generalization error"
_BH = (
    "Benjamini and Hochberg 1995, Controlling the false discovery rate: a practical and powerful approach to multiple "
    "testing, doi:10.1111/j.2517-6161.1995.tb02031.x"
)
_HOLM = "Holm 1979, A simple sequentially rejective multiple test procedure"
_LIBRARIES = {
    "mne": ("MNE-Python", "Gramfort et al. 2014, MNE software for processing MEG and EEG data"),
    "scikit-learn": ("scikit-learn", "Pedregosa et al. 2011, Scikit-learn: machine learning in Python"),
    "scipy": ("SciPy", "Virtanen et al. 2020, SciPy 1.0: fundamental algorithms for scientific computing in Python"),
}
_CITED = re.compile("\0([0-9,]+)\0")  # no stored text holds this character


class Methods:
    """Paragraphs by heading, and the references in the order of their first citation."""

    def __init__(self, stored: StoredRun) -> None:
        self._stored, self._qc = stored, recordings(stored.results.qc)
        self.references: list[str] = []
        self._told: dict[str, str] = {}
        parts = {
            "Data": self._data,
            "Preprocessing": self._preprocessing,
            "Models": self._models,
            "Evaluation": self._evaluation,
            "Statistics": self._statistics,
            "Software": self._software,
        }
        texts = {heading: " ".join(dict.fromkeys(sentences())) for heading, sentences in parts.items()}
        self._paragraphs = {heading: text.replace("\0\0", ",") for heading, text in texts.items() if text}

    def paragraphs(self) -> dict[str, str]:
        return self._written(str, lambda numbers: f" [{', '.join(numbers)}]")

    def text(self) -> str:
        paragraphs = [f"{heading}. {text}" for heading, text in self.paragraphs().items()]
        references = "\n".join(f"[{count}] {text}" for count, text in enumerate(self.references, 1))
        return "\n\n".join([*paragraphs, references]) + "\n"

    def latex(self) -> str:
        texts = self._written(latex.escaped, lambda numbers: f"~\\cite{{{','.join(f'mindload{n}' for n in numbers)}}}")
        lines = [f"\\paragraph{{{heading}.}} {text}\n" for heading, text in texts.items()]
        items = [f"\\bibitem{{mindload{count}}} {latex.escaped(text)}" for count, text in enumerate(self.references, 1)]
        return "\n".join([*lines, r"\begin{thebibliography}{99}", *items, r"\end{thebibliography}", ""])

    def _written(self, plain: Callable[[str], str], cited: Callable[[list[str]], str]) -> dict[str, str]:
        return {
            heading: "".join(
                cited(piece.split(",")) if count % 2 else plain(piece) for count, piece in enumerate(_CITED.split(text))
            )
            for heading, text in self._paragraphs.items()
        }

    def _cite(self, citation: str) -> str:
        works = [work for work in citation.split("; ") if work]
        self.references += [work for work in works if work not in self.references]
        return f"\0{','.join(str(self.references.index(work) + 1) for work in works)}\0" if works else ""

    def _phrase(self, component: Described) -> str:
        return phrase(component, self._cite, self._told)

    def _data(self) -> Iterator[str]:
        qc = self._stored.results.qc
        for dataset in _distinct(self._stored.of_kind("dataset")):
            own = self._qc[self._qc["dataset"] == dataset["label"]].drop_duplicates("recording")
            text = f"The dataset {dataset['label']}{self._cite(dataset['citation'])} gave "
            text += f"{counted(len(own), 'recording')} of {counted(own['subject'].nunique(), 'subject')}"
            if "channels" in own and len(caps := own["channels"].dropna()):
                text += f", with {_span(caps)} channels and {dataset['settings']['mains']:g} Hz mains"
            if excluded := (own["status"] == "excluded").sum():
                text += f"; {counted(excluded, 'recording')} {'was' if excluded == 1 else 'were'} excluded"
            yield f"{text}."
            if dataset["caveat"] == "simulated":
                yield f"The signals of {dataset['label']} were generated, and are not real EEG."
            schemes: dict[str, list[str]] = {}
            for labels, rows in qc[qc["dataset"] == dataset["label"]].groupby("labels", sort=False):
                schemes.setdefault(listed(_classes(rows)), []).append(labels)
            for classes, names in schemes.items():
                yield f"Under the labels {listed(names)}, {dataset['label']} had the classes {classes}."

    def _preprocessing(self) -> Iterator[str]:
        recipes, earlier = _distinct(self._stored.of_kind("preprocessor")), dict[str, list[str]]()
        for recipe in recipes:
            own = self._qc[self._qc["preprocess"] == recipe["label"]]
            steps = [self._phrase(step) for step in walk([recipe]) if not step["parts"]]
            name = f"{recipe['label']}{self._cite(recipe['citation'])}"
            # A variant of an earlier recipe is told by what differs.
            like = next((key for key, known in earlier.items() if len(set(known) ^ set(steps)) <= 4), None)
            if like and (changes := _changes(earlier[like], steps)):
                yield f"A variant of {like}{f' ({name})' * (like != recipe['label'])} ran {changes}."
            else:
                yield f"Each recording was processed on its own ({name}), in this order: {'; '.join(steps)}."
            if like is None and "channels_used" in own and len(used := own["channels_used"].dropna()):
                yield f"That left {_span(used)} channels."
            earlier.setdefault(recipe["label"], steps)
            for column in (column for column in own if column.endswith("_skipped")):
                for reason, count in own[column][own[column].fillna("") != ""].value_counts().items():
                    step = column.removesuffix("_skipped").replace("_", "-")
                    yield f"The step '{step}' stood aside in {counted(count, 'recording')} ({reason})."

    def _models(self) -> Iterator[str]:
        for model in _distinct(part for part in walk(self._stored.of_kind("specialist"))):
            if model["kind"] == "specialist":
                yield f"The model {model['label']} used {self._phrase(model)}."
                choices = tuning(model)
                if choices:
                    yield (
                        f"In each fold, {model['label']} took the settings with the best AUC in a cross-validation "
                        f"over its training subjects alone: {choices}."
                    )
        for aligner in _distinct(self._stored.of_kind("aligner")):
            yield f"The aligner {aligner['label']} served to {self._phrase(aligner)}."

    def _evaluation(self) -> Iterator[str]:
        stored, experiment = self._stored, self._stored.experiment
        ran = {*stored.arms, *stored.contrasts, *(f["options"].get("section") for f in stored.figures.values())}
        for top in stored.of_kind("evaluator"):
            inner = [part for part in top["parts"] if part["kind"] == "evaluator"]
            for evaluator in [part for part in inner if part["label"] in ran] if inner else [top]:
                text = self._phrase(evaluator)
                phrased = evaluator["phrase"]
                yield f"{capitalised(text)}." if phrased else f"The analysis {evaluator['label']} had this aim: {text}."
        if not stored.arms:
            return
        arms = [arm for own in stored.arms.values() for arm in own.values()]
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
                "The sham control, required of arms that saw unlabelled epochs or a baseline of the held-out subject, "
                "refitted them after each subject's conditions had been permuted among the class roles, as whole "
                "recordings."
            )

    def _statistics(self) -> Iterator[str]:
        if self._stored.arms:
            yield "Intervals are 95% t intervals over subjects."
        if self._stored.arms and shares_training(self._stored.results.scores):
            yield (
                "Where subjects trained one another's models, the variance of a mean over n subjects was taken as "
                f"1/n + 1/(n − 1) of theirs{self._cite(_NADEAU)}."
            )
        tests = [test for own in self._stored.contrasts.values() for each in own for test in each.tests.values()]
        by_t = [test.get("shared_training") is True for test in tests]
        if any(by_t):
            yield (
                "Paired comparisons of such scores used the two-sided t-test with that variance, with one value per "
                "subject and Cohen's dz as the effect size. The tables give the p of the Wilcoxon signed-rank test"
                f"{self._cite(_WILCOXON)} beside it. A difference in macro-F1 also required the leading model's AUC to "
                "be above chance."
            )
        by_ranks = [test for test, corrected in zip(tests, by_t, strict=True) if not corrected]
        if any(not test["test"] for test in by_ranks):
            yield (
                f"{'Other paired' if any(by_t) else 'Paired'} comparisons used "
                f"the two-sided Wilcoxon signed-rank test{self._cite(_WILCOXON)}, with one "
                "value per subject and Cohen's dz as the effect size."
            )
        others = sorted({test["test"] for test in tests if test["test"]})
        if others:
            yield f"Where a table says so, the test was {listed(others, 'or')}."
        if family := [test for test in tests if test["p_bh"] >= 0]:
            yield (
                f"The one family of {counted(len(family), 'test')} was corrected per metric by Benjamini–Hochberg"
                f"{self._cite(_BH)}, on which claims rest at 5%, and by Holm{self._cite(_HOLM)}."
            )
        if secondary := sum(not test["family"] for test in tests):
            yield f"Outside it, {counted(secondary, 'secondary test')} stayed uncorrected."

    def _software(self) -> Iterator[str]:
        versions = self._stored.results.provenance["versions"]
        libraries = [
            f"{name} {versions[key]}{self._cite(citation)}"
            for key, (name, citation) in _LIBRARIES.items()
            if key in versions
        ]
        yield f"The analysis used {listed(['mindload ' + versions['mindload'], *libraries])}."


def _distinct(components: Iterable[Described]) -> list[Described]:
    return list({repr(component | {"setting": ""}): component for component in components}.values())


def _span(counts: pd.Series) -> str:
    return "–".join(dict.fromkeys(f"{count:.0f}" for count in (counts.min(), counts.max())))


def _changes(before: list[str], after: list[str]) -> str:
    sides = (("without", before, after), ("with", after, before))
    found = {word: [step for step in own if step not in other] for word, own, other in sides}
    return ", and ".join(f"{word} {'; '.join(steps)}" for word, steps in found.items() if steps)


def _classes(qc: pd.DataFrame) -> Iterator[str]:
    """Each class, with its conditions as far as the recordings of a single one show them."""
    present = qc.filter(regex="^kept_").notna()
    for name in classes_of(qc):
        column, alone = f"kept_{name}", present.sum(axis=1) == 1
        conditions = list(qc["conditions"][present[column]].unique()) if alone[present[column]].all() else []
        told = conditions and conditions != [name] and not any(" " in condition for condition in conditions)
        yield f"{name} ({', '.join(conditions)})" if told else name
