"""Running arms: from their folds to predictions and scores."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from ..errors import MindloadError, NotPossibleError
from ..hashing import digest
from ..jobs import Arm, Data, Fold, Holdout
from ..lazy import np, pd
from ..signals import Array
from ..specialists import Context, Predictor, Specialist
from ..views import Aligner, View
from .corpus import FEWEST_EPOCHS, Corpus
from .folds import Answer, FoldTask, Pool, Rows, check_fold
from .identity import cache_for, identity
from .scoring import subject_scores


class _Planned(NamedTuple):
    seed: int
    holdouts: tuple[Holdout, ...]
    task: str
    trained: Array  # the people who train in it

    def subjects(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(holdout.scored["subject"].iloc[0] for holdout in self.holdouts))


def check_data(data: Data) -> None:
    """Refuse labels or preprocessing that cannot work, without reading a signal."""
    data.schemes()
    for component in (data.dataset, *data.sources, data.preprocess):
        component.check_installed()
    if data.preprocess.after("signal") != "epochs":
        raise MindloadError(f"The preprocessing '{data.preprocess.label}' cuts no epochs. Add the step 'epochs'.")


def check_arm(arm: Arm) -> list[str]:
    """Refuse a pairing that cannot work, without reading a signal. Returns notes on members that run unaligned."""
    arm.model.check_installed()
    for part in (*arm.model.walk(), *([arm.aligner] if arm.aligner else [])):
        if part.needs_source and not arm.data.sources:
            raise NotPossibleError(f"The {part.kind} '{part.label}' needs another dataset. Add one with --source.")
    aligner = arm.aligner
    if aligner is None:
        return []
    aligner.check_installed()
    if not arm.model.accepts(aligner):
        raise NotPossibleError(
            f"The aligner '{aligner.label}' takes {' or '.join(aligner.takes)} features, which the specialist "
            f"'{arm.model.label}' cannot hand it. Choose another model or aligner."
        )
    unaligned = [member.label for member in arm.model.parts() if not member.accepts(aligner)]
    return [f"In '{arm.model.label}', '{name}' cannot take '{aligner.label}' and runs unaligned." for name in unaligned]


class FoldSchedule:
    """Arms on one corpus. Each distinct fold is one task, so that its models share their work."""

    def __init__(self, corpus: Corpus, seeds: int) -> None:
        self.corpus, self.seeds = corpus, seeds
        self._tasks: dict[str, FoldTask] = {}
        self._folds: dict[tuple[Any, ...], list[_Planned]] = {}
        self._planned: dict[Arm, list[tuple[_Planned, str]]] = {}
        self._answers: dict[str, Answer | NotPossibleError] = {}

    def add(self, arm: Arm) -> None:
        alike = (arm.folds, arm.trains_on_subject, arm.model.access(arm.aligner))
        if alike not in self._folds:
            self._folds[alike] = self._split(arm)
        model = digest(self.corpus.key, self.corpus.classes, identity(arm.model), identity(arm.aligner))
        self._planned[arm] = [(fold, digest(model, fold.task)) for fold in self._folds[alike]]
        cache = cache_for(self.corpus.cache, arm.data.preprocess, arm.model, arm.aligner)
        for fold, key in self._planned[arm]:
            answer = cache.get(key)
            if answer is None:
                self._tasks[fold.task].models[key] = (arm.model, arm.aligner, cache)
                self._tasks[fold.task].required.update(() if arm.optional else [key])
            else:
                self._answers[key] = Answer(*answer)

    def run(self, needed_next: Sequence[View] = ()) -> None:
        """Fit and score every fold. `needed_next` are views to extract too, while the epochs are at hand."""
        tasks = [task for task in self._tasks.values() if task.models]
        if not tasks:
            return
        models = {model.id: model for task in tasks for model, _, _ in task.models.values()}
        views = [view for model in models.values() for view in model.views()]
        pool = Pool.gather(self.corpus, views, (rows for task in tasks for rows in task.rows()), needed_next)
        memory = 8 * sum(values.nbytes for values in pool.cohort.features.values()) + 1e9
        for answers in self.corpus.workers.map("Folds", [task.run for task in tasks], memory, pool):
            self._answers |= answers

    def facts(self, arm: Arm) -> list[dict[str, Any]]:
        """For each of an arm's folds: its seed, its held-out subjects, and what the fit reports."""
        return [
            {"seed": fold.seed, "subjects": fold.subjects(), **self._answer(key).facts}
            for fold, key in self._planned[arm]
        ]

    def tables(self, arm: Arm, evaluator: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """An arm's scores and predictions."""
        holdouts = [(fold.seed, holdout) for fold, _ in self._planned[arm] for holdout in fold.holdouts]
        sizes = [len(holdout.scored) for _, holdout in holdouts]
        rows = self.corpus.index.iloc[np.concatenate([holdout.scored.index for _, holdout in holdouts])]
        labels = np.concatenate([holdout.scored["label"].to_numpy() for _, holdout in holdouts])
        probabilities = np.concatenate([self._answer(key).probabilities for _, key in self._planned[arm]])
        predictions = pd.DataFrame(
            {
                "evaluator": evaluator,
                "arm": arm.name,
                "seed": np.repeat([seed for seed, _ in holdouts], sizes),
                "repeat": np.repeat([holdout.repeat for _, holdout in holdouts], sizes),
                **{name: rows[name].array for name in ("dataset", "subject", "session", "recording", "onset")},
                "label": np.array(self.corpus.classes)[labels],
                **{f"p_{name}": column for name, column in zip(self.corpus.classes, probabilities.T, strict=True)},
            }
        )
        sources = arm.data.sources if arm.uses_sources else ()
        about = {
            "evaluator": evaluator,
            "arm": arm.name,
            "dataset": arm.data.dataset.label,
            "labels": arm.data.labels,
            "preprocess": arm.data.preprocess.label,
            "source": "+".join(source.label for source in sources) or "none",
            "model": arm.model.label,
            "aligner": arm.aligner.label if arm.aligner else "none",
            "access": arm.access,
        }
        scores = subject_scores(predictions, self.corpus.classes).assign(shared_training=self._shares_training(arm))
        return pd.concat([pd.DataFrame(about, scores.index), scores], axis=1), predictions

    def _shares_training(self, arm: Arm) -> bool:
        """Whether some scored subject trains the model that scores another."""
        folds = [fold for fold, _ in self._planned[arm] if fold.seed == 0]
        scored = [(fold, holdout.scored["person"].iloc[0]) for fold in folds for holdout in fold.holdouts]
        everyone = np.array([person for _, person in scored])
        return any(np.isin(fold.trained[fold.trained != person], everyone).any() for fold, person in scored)

    def _answer(self, key: str) -> Answer:
        answer = self._answers[key]
        if isinstance(answer, NotPossibleError):
            raise answer
        return answer

    def _split(self, arm: Arm) -> list[_Planned]:
        planned = []
        for seed in range(self.seeds):
            folds = [
                self._plan(arm, fold, seed)
                for fold in map(self._narrowed, arm.folds(self.corpus.index, seed))
                if fold.holdouts
            ]
            _check_scorable(arm, [holdout for fold in folds for holdout in fold.holdouts])
            planned += folds
        return planned

    def _narrowed(self, fold: Fold) -> Fold:
        """Without epochs that are too few to score, and without the scored people's epochs in other datasets."""
        scorable = self.corpus.scorable
        if not scorable.all():
            holdouts = [replace(held, scored=held.scored[scorable[held.scored.index]]) for held in fold.holdouts]
            fold = replace(fold, holdouts=tuple(held for held in holdouts if len(held.scored)))
        if not self.corpus.data.sources or not fold.holdouts:
            return fold
        scored = pd.concat([held.scored[["person", "group"]] for held in fold.holdouts])

        def others(rows: pd.DataFrame) -> pd.DataFrame:
            return rows[~rows["person"].isin(scored["person"]) | rows["group"].isin(scored["group"])]

        return Fold(others(fold.train), fold.holdouts, None if fold.reserved is None else others(fold.reserved))

    def _plan(self, arm: Arm, fold: Fold, seed: int) -> _Planned:
        check_fold(arm, fold)
        _check_classes(fold, self.corpus.classes)
        task = FoldTask.of(fold, seed)
        key = task.key()
        self._tasks.setdefault(key, task)
        return _Planned(seed, fold.holdouts, key, np.unique(fold.train["person"].to_numpy(np.int32)))


def _check_scorable(arm: Arm, holdouts: Sequence[Holdout]) -> None:
    """Refuse an arm that would fit every fold and score nobody."""
    classes = defaultdict[tuple[int, int], set[int]](set)
    for holdout in holdouts:
        classes[holdout.scored["group"].iloc[0], holdout.repeat].update(holdout.scored["label"].unique())
    if all(len(own) < 2 for own in classes.values()):
        raise NotPossibleError(
            f"The data leave the model '{arm.name}' nothing to score. A score compares the classes within a person, "
            f"and no subject has {FEWEST_EPOCHS} usable epochs in each of two classes. Where each did one condition, "
            "a model could only tell people apart. `mindload check` shows who has what."
        )


def fit_fold(corpus: Corpus, model: Specialist, aligner: Aligner | None, fold: Fold, seed: int) -> Predictor:
    """Fit a model on a fold's training rows, exactly as an evaluation does, and return it."""
    _check_classes(fold, corpus.classes)
    train, reserved = Rows.of(fold.train), Rows.of(fold.reserved)
    cohort = Pool.gather(corpus, model.views(), [train, reserved]).take(train, reserved)
    return corpus.workers.map("Fitting", [partial(Context(seed, aligner).fit, model, cohort)])[0]


def _check_classes(fold: Fold, classes: Sequence[str]) -> None:
    counts = np.bincount(fold.train["label"].to_numpy(), minlength=len(classes))
    if not counts.all():
        held_out = f" once subject {fold.holdouts[0].scored['subject'].iloc[0]} is held out" if fold.holdouts else ""
        raise NotPossibleError(
            f"No epoch of the class '{classes[int(counts.argmin())]}' is left to train on{held_out}. "
            "Add subjects who have that class; `mindload check` shows what is there."
        )
