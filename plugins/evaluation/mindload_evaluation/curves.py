"""What waiting buys: scores against the delay of smoothing, and against the time spent on calibration."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pydantic import Field, NonNegativeFloat, PositiveFloat

from mindload import Aligner, Arm, Experiment, Figure, Fold, MindloadError, Summary
from mindload.engine import subject_scores
from mindload.jobs import Folds, Job, Outcome, Skip, finished
from mindload.lazy import np, pd
from mindload_models.smoothing import Smoother

from .arms import loso_arms
from .comparison import Comparison
from .intervals import CAPTION, METRIC_NAMES, interval_roles, mean_scores
from .splits import Reserving, person, reserves
from .statistics import compare


def _add_curve(summary: Summary, name: str, rows: list[dict[str, Any]], title: str, x: str, caption: str) -> None:
    """The rows as a table, a figure per metric, and a note per arm for the terminal."""
    summary.tables[name] = table = pd.DataFrame(rows)
    for metric, axis in METRIC_NAMES.items():
        roles = {"x": "seconds", **interval_roles(metric), "series": "arm"}
        options = roles | {"axis": axis, "x_axis": f"{x} (s)", "caption": f"{CAPTION} {caption}"}
        summary.figures[f"{name}-{metric}"] = Figure("curve", name, f"{axis} against {title}", options)
    for arm, own in table.groupby("arm", sort=False):
        points = ", ".join(f"{row.auc:.3f} at {row.seconds:g} s" for row in own.itertuples())
        summary.notes.append(f"AUC of '{arm}' against {title}: {points}.")


@dataclass(frozen=True)
class EveryEpoch:
    """Folds that train as these do, and score all epochs of the held-out people."""

    folds: Folds

    def __call__(self, index: pd.DataFrame, seed: int) -> Iterator[Fold]:
        for fold in self.folds(index, seed):
            holdouts = (replace(held, scored=index[index["group"] == person(held)]) for held in fold.holdouts)
            yield replace(fold, holdouts=tuple(holdouts))


class Smoothing(Comparison):
    """Leave one subject out, average each recording's probabilities over the last seconds, and score each delay."""

    name = "smoothing"

    delays: tuple[NonNegativeFloat, ...] = Field(
        (0, 2, 4, 8, 16, 32), min_length=1, description="Seconds of earlier epochs that join each epoch."
    )

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        return [replace(arm, folds=EveryEpoch(arm.folds)) for arm in loso_arms(experiment, members=False)]

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        summary = super().findings(outcomes, experiment)
        rows = [
            {"arm": outcome.job.name, "seconds": delay, **mean_scores(_smoothed_scores(outcome, delay))}
            for outcome in finished(outcomes)
            for delay in sorted(set(self.delays))
        ]
        caption = "Where a recording holds one condition, smoothing never meets a change, and its lag costs nothing."
        _add_curve(summary, self.label, rows, "delay", "Delay", caption)
        return summary


def _smoothed_scores(outcome: Outcome, delay: float) -> pd.DataFrame:
    predictions = outcome.predictions.sort_values("onset", kind="stable")
    columns = [f"p_{name}" for name in outcome.classes]
    onsets, probabilities = predictions["onset"].to_numpy(), predictions[columns].to_numpy(copy=True)
    for rows in predictions.groupby(["seed", "recording"]).indices.values():
        probabilities[rows] = Smoother(delay).push(onsets[rows], probabilities[rows])
    smoothed = predictions.assign(**dict(zip(columns, np.transpose(probabilities), strict=True)))
    return subject_scores(smoothed, outcome.classes)


class CalibrationCurve(Comparison):
    """Leave one subject out, and score each length of calibration against none, all on the same epochs.

    It varies the `seconds` of the experiment's aligners `calibration` and `rest-baseline`, or else uses `calibration`.
    """

    name = "calibration-curve"

    seconds: tuple[PositiveFloat, ...] = Field((2, 5, 10, 20), min_length=1, description="The lengths, per class.")

    def _curves(self, experiment: Experiment) -> Iterator[tuple[str, dict[float, Arm]]]:
        """Each curve's name, and its arms by seconds."""
        aligners = [part for part in experiment.aligners if reserves(part) and "seconds" in type(part).model_fields]
        if experiment.aligners and not aligners and len(experiment.evaluators) == 1:
            raise MindloadError(f"'{self.label}' needs an aligner with a length. Use --align calibration.")
        varied = experiment.model_copy(update={"aligners": tuple(aligners) or (Aligner.named("calibration"),)})
        for arm in loso_arms(varied, members=False):
            if arm.aligner:
                timed = {seconds: arm.aligner.updated({"seconds": seconds}) for seconds in sorted(set(self.seconds))}
                longest = timed[max(timed)]
                arms = {0.0: Arm(f"{arm.name}: 0 s", arm.data, arm.model, Reserving(arm.folds, longest))}
                for seconds, aligner in timed.items():
                    folds = Reserving(arm.folds, aligner, longest)
                    arms[seconds] = Arm(f"{arm.name}: {seconds:g} s", arm.data, arm.model, folds, aligner)
                yield arm.name, arms

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        return [arm for _, arms in self._curves(experiment) for arm in arms.values()]

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        scores, summary, rows = {outcome.job.name: outcome.scores for outcome in finished(outcomes)}, Summary(), []
        for name, arms in self._curves(experiment):
            for seconds, arm in arms.items():
                rows.append({"arm": name, "seconds": seconds, **mean_scores(scores[arm.name])})
                if seconds:
                    summary.tests += compare(scores[arm.name], scores[arms[0].name])
        caption = "The blocks that calibration comes from are never scored, also at 0 s."
        _add_curve(summary, self.label, rows, "calibration time", "Calibration per class", caption)
        return summary
