"""Turning the outcomes of a run's jobs into its results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any

from ..component import Component
from ..experiment import Experiment
from ..hashing import digest
from ..jobs import Arm, Control, Data, Job, Outcome, Skip, Summary, finished
from ..lazy import pd
from .controls import with_verdicts
from .corpus import Corpus
from .identity import identifiable, identity, versions
from .planning import JobKey, full_name
from .provenance import described
from .results import Results
from .scoring import corrected, in_family

_TEST_COLUMNS = ["evaluator", "arm", "reference", "metric", "n", "difference", "ci_low", "ci_high", "dz", "p"]
_DATA_COLUMNS = ["dataset", "labels", "preprocess"]


def collect(
    experiment: Experiment,
    outcomes: Mapping[JobKey, Outcome | Skip],
    corpora: Sequence[Corpus],
    controls: Sequence[Control],
    notes: list[str],
) -> Results:
    """Let each evaluator summarise its own outcomes, and correct all their tests together."""
    summaries: dict[str, Summary] = {}
    ran: list[Outcome] = []
    score_tables, prediction_tables = [], []
    for evaluator in experiment.evaluators:
        own = _outcomes_of(evaluator.label, outcomes)
        summary = summaries[evaluator.label] = evaluator.summarise(own, experiment)
        done = finished(own)
        ran += done
        score_tables += [one.scores for one in done] if summary.scores is None else [summary.scores]
        prediction_tables += [one.predictions for one in done] if summary.predictions is None else [summary.predictions]
    scores = _stacked(score_tables, ["evaluator", "arm"])
    predictions = _stacked(prediction_tables, ["evaluator", "arm"])
    tests = pd.DataFrame([{"evaluator": name, **test} for name, summary in summaries.items() for test in summary.tests])
    tests = tests.reindex(columns=list(dict.fromkeys([*_TEST_COLUMNS, *tests])))

    notes = [*notes, *(note for corpus in corpora for note in corpus.notes)]
    notes += [note for summary in summaries.values() for note in summary.notes]
    for control in controls:
        scores, tests, verdicts = with_verdicts(control, ran, scores, tests)
        notes += verdicts
    confounds = [_confound(corpus.data, text) for corpus in corpora for text in corpus.confounds]
    tests = _without_claims(tests, scores, confounds).drop(columns="datasets", errors="ignore")

    # Code from a script has no identity, so only its answers can show that it has changed.
    answers = None if identifiable(*experiment.components()) else _content(predictions, summaries)
    used = [*experiment.evaluators, *(component for outcome in ran for component in _components(outcome.job))]
    distinct = {(component.label, component.id): component for component in used}
    provenance = {
        "run": digest([corpus.key for corpus in corpora], [identity(top) for top in experiment.components()], answers),
        "finished": datetime.now().astimezone().isoformat(timespec="seconds"),
        "versions": versions(),
        "inputs": {file: content for corpus in corpora for file, content in corpus.inputs.items()},
        "components": [described(component, _caps(component, corpora)) for component in distinct.values()],
        "classes": _classes(corpora),
        "notes": list(dict.fromkeys(notes)),
        "confounds": confounds,
        "skipped": [
            {"evaluator": key.evaluator, "name": full_name(skip), "reason": skip.reason}
            for key, skip in outcomes.items()
            if isinstance(skip, Skip)
        ],
        "figures": {name: asdict(figure) for summary in summaries.values() for name, figure in summary.figures.items()},
    }
    return Results(
        scores=scores,
        predictions=predictions,
        comparisons=corrected(tests),
        qc=_stacked([corpus.qc for corpus in corpora], ["dataset", "recording"]).drop_duplicates(ignore_index=True),
        tables={name: table for summary in summaries.values() for name, table in summary.tables.items()},
        experiment=experiment.to_toml(),
        provenance=provenance,
    )


def _outcomes_of(evaluator: str, outcomes: Mapping[JobKey, Outcome | Skip]) -> dict[str, Outcome | Skip]:
    """What came of the items that an evaluator planned, by name. An arm's outcome holds those of its controls."""
    own = {key.name: outcome for key, outcome in outcomes.items() if key.evaluator == evaluator and not key.control}
    for key, outcome in outcomes.items():
        if key.evaluator == evaluator and key.control:
            arm = own[key.name]
            if isinstance(arm, Outcome):
                own[key.name] = replace(arm, controls={**arm.controls, key.control: outcome})
    return own


def _classes(corpora: Sequence[Corpus]) -> list[dict[str, Any]]:
    """For each dataset and label scheme, the `conditions` of each class, from the lowest load to the highest."""
    found: dict[tuple[str, str], dict[str, list[str]]] = {}
    for corpus in corpora:
        for dataset, scheme in zip(corpus.data.datasets, corpus.data.schemes(), strict=True):
            recorded = set(corpus.index.loc[corpus.index["dataset"] == dataset.label, "condition"].unique())
            conditions = {name: [one for one in own if one in recorded] for name, own in scheme.items()}
            found.setdefault((dataset.label, corpus.data.labels), conditions)
    return [{"dataset": dataset, "labels": labels, "conditions": own} for (dataset, labels), own in found.items()]


def _confound(data: Data, text: str) -> dict[str, str]:
    return {"dataset": data.dataset.label, "labels": data.labels, "preprocess": data.preprocess.label, "text": text}


def _content(predictions: pd.DataFrame, summaries: Mapping[str, Summary]) -> str:
    tables = [table.to_csv() for summary in summaries.values() for table in summary.tables.values()]
    return digest(predictions.filter(regex="^p_").to_numpy(float), tables)


def _without_claims(tests: pd.DataFrame, scores: pd.DataFrame, confounds: list[dict[str, str]]) -> pd.DataFrame:
    """Take the tests on confounded data out of the family, so that none of them can become a finding."""
    if not confounds or tests.empty:
        return tests
    tainted = {tuple(found[column] for column in _DATA_COLUMNS) for found in confounds}
    tainted_datasets = {found["dataset"] for found in confounds}
    arms = scores.reindex(columns=["evaluator", "arm", *_DATA_COLUMNS]).drop_duplicates()
    data_of = {row[:2]: row[2:] for row in arms.itertuples(index=False, name=None)}

    def is_confounded(test: dict[str, Any]) -> bool:
        sides = [data_of.get((test["evaluator"], test[side])) for side in ("arm", "reference")]
        if any(sides):
            return any(side in tainted for side in sides)
        # A test of something other than arms. If it does not say what it rests on, that may be any dataset.
        if isinstance(test.get("datasets"), tuple | list):
            return not tainted_datasets.isdisjoint(test["datasets"])
        return not isinstance(test.get("dataset"), str) or test["dataset"] in tainted_datasets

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
