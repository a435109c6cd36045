"""Turning the outcomes of a run's jobs into its results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from ..component import Component
from ..experiment import Experiment
from ..hashing import digest
from ..jobs import Arm, Job, Outcome, Skip, Summary, finished
from ..lazy import pd
from .corpus import Corpus
from .identity import identifiable, identity, versions
from .provenance import described
from .results import Results
from .scoring import corrected, in_family

_TEST_COLUMNS = ["evaluator", "arm", "reference", "metric", "n", "difference", "ci_low", "ci_high", "dz", "p"]


def collect(
    experiment: Experiment,
    outcomes: Mapping[tuple[str, str], Outcome | Skip],
    corpora: Sequence[Corpus],
    notes: list[str],
) -> Results:
    """Let each evaluator summarise its own outcomes, and correct all their tests together."""
    summaries: dict[str, Summary] = {}
    scores, predictions, ran = [], [], list[Component](experiment.evaluators)
    for evaluator in experiment.evaluators:
        own = {name: outcome for (owner, name), outcome in outcomes.items() if owner == evaluator.label}
        summary = summaries[evaluator.label] = evaluator.summarise(own, experiment)
        done = finished(own)
        scores += [one.scores for one in done] if summary.scores is None else [summary.scores]
        predictions += (
            [outcome.predictions for outcome in done] if summary.predictions is None else [summary.predictions]
        )
        ran += [component for outcome in done for component in _components(outcome.job)]
    tests = pd.DataFrame([{"evaluator": name, **test} for name, summary in summaries.items() for test in summary.tests])
    notes = [*notes, *(note for corpus in corpora for note in corpus.notes)]
    notes += [note for summary in summaries.values() for note in summary.notes]
    predicted = _stacked(predictions, ["evaluator", "arm"])
    # Code from a script has no identity, so only its answers can show that it has changed.
    answers = None if identifiable(*experiment.components()) else _content(predicted, summaries)
    confounds = [
        {
            "dataset": corpus.data.dataset.label,
            "labels": corpus.data.labels,
            "preprocess": corpus.data.preprocess.label,
            "text": text,
        }
        for corpus in corpora
        for text in corpus.confounds
    ]
    scored = _stacked(scores, ["evaluator", "arm"])
    tests = tests.reindex(columns=list(dict.fromkeys([*_TEST_COLUMNS, *tests])))
    provenance = {
        "run": digest([corpus.key for corpus in corpora], [identity(top) for top in experiment.components()], answers),
        "finished": datetime.now().astimezone().isoformat(timespec="seconds"),
        "versions": versions(),
        "inputs": {file: content for corpus in corpora for file, content in corpus.inputs.items()},
        "components": [
            described(part, _caps(part, corpora)) for part in {(part.label, part.id): part for part in ran}.values()
        ],
        "notes": list(dict.fromkeys(notes)),
        "confounds": confounds,
        "skipped": [{"evaluator": key[0], **asdict(skip)} for key, skip in outcomes.items() if isinstance(skip, Skip)],
        "figures": {name: asdict(figure) for summary in summaries.values() for name, figure in summary.figures.items()},
    }
    return Results(
        scores=scored,
        predictions=predicted,
        comparisons=corrected(_without_claims(tests, scored, confounds)),
        qc=_stacked([corpus.qc for corpus in corpora], ["dataset", "recording"]).drop_duplicates(ignore_index=True),
        tables={name: table for summary in summaries.values() for name, table in summary.tables.items()},
        experiment=experiment.to_toml(),
        provenance=provenance,
    )


def _content(predictions: pd.DataFrame, summaries: Mapping[str, Summary]) -> str:
    tables = [table.to_csv() for summary in summaries.values() for table in summary.tables.values()]
    return digest(predictions.filter(regex="^p_").to_numpy(float), tables)


def _without_claims(tests: pd.DataFrame, scores: pd.DataFrame, confounds: list[dict[str, str]]) -> pd.DataFrame:
    """Take the tests on confounded data out of the family, so that none of them can become a finding."""
    if not confounds or tests.empty:
        return tests
    keys = ["dataset", "labels", "preprocess"]
    tainted = {tuple(found[key] for key in keys) for found in confounds}
    about = scores.reindex(columns=["evaluator", "arm", *keys]).drop_duplicates().itertuples(index=False, name=None)
    data_of = {row[:2]: row[2:] for row in about}

    def is_confounded(test: dict[str, Any]) -> bool:
        sides = [data_of.get((test["evaluator"], test[side])) for side in ("arm", "reference")]
        if any(sides):
            return any(side in tainted for side in sides)
        named = test.get("dataset")  # a test of something other than arms; it may draw on several datasets
        return not isinstance(named, str) or any(dataset in named.split(" and ") for dataset, _, _ in tainted)

    confounded = pd.Series([is_confounded(test) for test in tests.to_dict("records")], tests.index)
    return tests.assign(confounded=confounded, family=in_family(tests) & ~confounded)


def _components(job: Job) -> list[Component]:
    own = (job.model, job.aligner) if isinstance(job, Arm) else (job.view,)
    return [part for part in (*job.data.datasets, job.data.preprocess, *own) if part]


def _caps(component: Component, corpora: Sequence[Corpus]) -> set[int]:
    """The channel counts of the recordings, if this is their preprocessing."""
    return {len(cap) for corpus in corpora if corpus.data.preprocess == component for cap in corpus.caps()}


def _stacked(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=columns)
