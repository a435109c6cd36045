"""How far a model carries from the task that it was trained on to another task, in other people."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from mindload import Experiment, Figure, NotPossibleError, Summary
from mindload.engine import subject_scores
from mindload.jobs import Job, Outcome, Skip, finished
from mindload.lazy import pd

from .arms import VariantArm, class_names, loso_arms, reference_arm
from .comparison import Comparison
from .intervals import CAPTION, CHANCE, in_words, interval_roles, mean_scores
from .splits import FoldCount, TaskFolds, fold_count, held_out_words
from .statistics import compare
from .tables import add_findings, add_table, scores_of, table_name

Cells = dict[tuple[str, str], "pd.DataFrame"]  # scores, by the task trained on and the task scored on


@dataclass(frozen=True, eq=False, kw_only=True)
class TaskArm(VariantArm):
    """One cell of the matrix."""

    tasks: tuple[str, str]  # trained on, scored on
    scored_with: tuple[str, ...]  # all the tasks that its folds score


class CrossTask(Comparison):
    """Train on one task and score another, always in people who were held out.

    A task is a condition of the highest class. Each is scored against the lowest class, which the tasks share.
    """

    name = "cross-task"
    phrase = (
        "for each pair of tasks, {folds} was held out, and scored on the second task by models fitted on the first "
        "task of the other subjects; every task was set against the same lowest class"
    )

    folds: FoldCount = "all"

    def phrase_values(self, caps: Collection[int]) -> dict[str, str]:
        return {"folds": held_out_words(self.folds)}

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        try:
            experiment = experiment.model_copy(update={"labels": _two_classes(experiment)})
            tasks = _tasks(experiment)
        except NotPossibleError as error:
            if len(experiment.evaluators) == 1:
                raise
            return [Skip(self.label, str(error))]
        pooled = list(loso_arms(experiment, fold_count(self.folds), members=False))
        cells = [_cell(arm, pair, tasks) for arm in pooled for pair in itertools.product(tasks, tasks)]
        return [*pooled, *cells]

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        ran = list(map(_own_task, finished(outcomes)))
        matrices: dict[str, Cells] = {}
        for outcome in ran:
            if isinstance(outcome.job, TaskArm) and outcome.scores["auc"].count():
                matrices.setdefault(str(outcome.job.variant.name), {})[outcome.job.tasks] = outcome.scores
        if not matrices:
            return Summary()
        summary = scores_of(ran)
        reference = matrices[reference_arm(experiment, matrices)]
        rows = []
        for arm, cells in matrices.items():
            for (trained_on, scored_on), scores in cells.items():
                rows.append({"arm": arm, "trained_on": trained_on, "scored_on": scored_on, **mean_scores(scores)})
                if trained_on != scored_on and (scored_on, scored_on) in cells:
                    summary.tests += compare(scores, cells[scored_on, scored_on])
                if cells is not reference and (trained_on, scored_on) in reference:
                    summary.tests += compare(scores, reference[trained_on, scored_on])
        lowest = class_names(ran[0].job.data)[0]
        self._present(summary, pd.DataFrame(rows), lowest)
        sentences = [text for arm, cells in matrices.items() for text in _sentences(arm, cells)]
        sharing = f"All tasks are scored against '{lowest}', so a model can carry over by recognising that condition."
        add_findings(summary, self.label, "", [*sentences, sharing])
        return summary

    def _present(self, summary: Summary, table: pd.DataFrame, lowest: str) -> None:
        name, title = table_name(self.label), "AUC by the task trained on and the task scored on"
        caption = f"Each task is set against {lowest}, in people whom the model has not been trained on. Chance is 0.5."
        roles = {"row": "trained_on", "column": "scored_on", "panel": "arm", **interval_roles("auc")}
        axes = {"axis": "Mean AUC", "row_axis": "Trained on", "column_axis": "Scored on", "limits": (CHANCE, 1)}
        options = {**roles, **axes, "caption": caption, "terminal": True}
        summary.figures[f"{name}-auc"] = Figure("matrix", name, title, options)
        shown = ["arm", "trained_on", "scored_on", "subjects", "auc", "macro_f1"]
        add_table(summary, name, table, "Scores by task", columns=shown, caption=f"{CAPTION} {caption}")


def _two_classes(experiment: Experiment) -> str:
    """The label scheme that has the lowest and the highest class of the chosen one, and nothing between."""
    dataset = experiment.dataset
    lowest, *between, highest = dataset.scheme(experiment.scheme).values()
    if not between:
        return experiment.scheme
    for name, scheme in dataset.schemes().items():
        if list(scheme.values()) == [lowest, highest]:
            return name
    raise NotPossibleError(f"Scoring across tasks takes two classes, and '{experiment.scheme}' has more. Set --labels.")


def _tasks(experiment: Experiment) -> tuple[str, ...]:
    """The conditions of the highest class that were recorded."""
    dataset = experiment.dataset
    *_, highest = dataset.scheme(experiment.scheme).values()
    recorded = {span.condition for recording in dataset.selected() for span in recording.spans}
    tasks = tuple(condition for condition in highest if condition in recorded)
    if len(tasks) < 2:
        pooling = f"Pool the tasks there, as in --set '{dataset.label}.order=[REST,[TASK,OTHER]]'."
        remedy = pooling if "order" in type(dataset).model_fields else "Choose a scheme that pools some with --labels."
        raise NotPossibleError(
            f"Scoring across tasks needs two tasks or more in the highest class, and that of '{dataset.label}' has "
            f"{f'only {tasks[0]}' if tasks else 'none'}. {remedy}"
        )
    return tasks


def _cell(arm: VariantArm, pair: tuple[str, str], tasks: tuple[str, ...]) -> TaskArm:
    """The cells of a row have the same folds, and so share one fit. Not so where each needs a sham of its own."""
    trained_on, scored_on = pair
    scored_with = tasks if arm.access == "none" else (scored_on,)
    folds = TaskFolds(arm.folds, trained_on, scored_with)
    arm = replace(arm, name=f"{arm.name} ({trained_on} to {scored_on})", folds=folds, optional=True)
    return TaskArm(**vars(arm), tasks=pair, scored_with=scored_with)


def _own_task(outcome: Outcome) -> Outcome:
    """A cell's outcome without the other tasks that its folds score."""
    arm = outcome.job
    if not isinstance(arm, TaskArm):
        return outcome
    places = outcome.predictions["repeat"] % len(arm.scored_with)
    predictions = outcome.predictions[places == arm.scored_with.index(arm.tasks[1])].assign(repeat=0)
    own = subject_scores(predictions, outcome.classes)
    about = outcome.scores.drop(columns=own.columns.difference(["seed", "subject"]))
    return replace(outcome, scores=about.merge(own)[outcome.scores.columns], predictions=predictions)


def _sentences(arm: str, cells: Cells) -> Iterator[str]:
    same = [scores for (trained_on, scored_on), scores in cells.items() if trained_on == scored_on]
    across = {tasks: scores for tasks, scores in cells.items() if tasks[0] != tasks[1]}
    if not same or not across:
        return
    yield (
        f"In new people, the mean AUC of {arm} is {in_words(mean_scores(pd.concat(same)), 'auc')} on the task that "
        f"it was trained on, and {in_words(mean_scores(pd.concat(across.values())), 'auc')} on another task."
    )
    aucs = {f"from {first} to {second}": mean_scores(scores)["auc"] for (first, second), scores in across.items()}
    worst, best = min(aucs, key=aucs.__getitem__), max(aucs, key=aucs.__getitem__)
    if worst != best:
        yield f"Across tasks, {arm} does best {best} ({aucs[best]:.2f}), and worst {worst} ({aucs[worst]:.2f})."
