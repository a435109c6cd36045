"""How much of each dataset survives preprocessing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import Field

from mindload import Experiment, Summary
from mindload.jobs import Job, Outcome, Request, Skip, finished

from .analysis import Analysis, data_of, scheme_for
from .summary import AnalysisSummary


class Quality(Analysis):
    """Count the recordings, subjects and epochs that survive preprocessing."""

    name = "quality"

    labels: str = Field("binary", description="The scheme whose recordings are counted; else the dataset's first.")

    def jobs(self, experiment: Experiment) -> Iterator[Job | Skip]:
        for dataset in self.chosen(experiment):
            data = data_of(experiment, dataset, scheme_for(dataset, self.labels) or next(iter(dataset.schemes())))
            yield data if isinstance(data, Skip) else Request(dataset.label, data, optional=True)

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        summary = AnalysisSummary(self.label)
        rows = [_counts(outcome) for outcome in finished(outcomes)]
        caption = (
            "Retention is the share of a recording's epochs that is kept. A person with one condition gets no score."
        )
        summary.tabulate("", rows, "What survives preprocessing", caption=caption)
        sentence = (
            "In {dataset}, the median recording keeps {median_retention:.0%} of its epochs, {excluded} of {recordings} "
            "recordings are excluded, and {scorable_subjects} of {subjects} people can be scored."
        )
        summary.state(sentence.format(**row) for row in rows)
        return summary


def _counts(outcome: Outcome) -> dict[str, Any]:
    qc = outcome.qc
    return {
        "dataset": outcome.job.name,
        "subjects": qc["subject"].nunique(),
        "scorable_subjects": int((outcome.index.groupby("group")["label"].nunique() > 1).sum()),
        "recordings": len(qc),
        "excluded": int((qc["status"] == "excluded").sum()),
        "duplicates": int(qc["duplicate"].sum()),
        "channels": len(outcome.channels),
        "epochs_kept": len(outcome.index),
        "median_retention": float((qc["epochs_kept"] / qc["epochs"])[~qc["duplicate"]].median()),
    }
