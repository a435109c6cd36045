"""How often something is found where there is no workload: both conditions are a minute of one person's rest."""

import tempfile
from pathlib import Path

import numpy as np

import mindload
from mindload_measure import measure
from mindload_tools.report.findings import score_findings
from mindload_tools.report.stored import StoredRun

from .bench import Bench
from .page import Rows

COHORTS, PEOPLE, SECONDS = 40, 12, 60


def cut_rest(bench: Bench, folder: Path) -> list[str]:
    """Save the first two minutes of each rest recording that is long enough. Returns those subjects."""
    subjects = []
    for recording in mindload.Dataset.named(bench.eegmat).selected():
        raw = recording.load()
        if recording.spans[0].condition == "rest" and raw.times[-1] > 2 * SECONDS:
            subjects.append(recording.subject)
            for part in (0, 1):
                minute = raw.copy().crop(SECONDS * part, SECONDS * (part + 1))
                minute.save(folder / f"{recording.subject}_{part}_raw.fif")
    return subjects


def null_cohort(subjects: list[str], seed: int, folder: Path) -> dict:
    """A dataset in which chance decides which of a person's two minutes is called high."""
    generator, rows = np.random.default_rng(seed), ["file,subject,label"]
    for subject in generator.choice(subjects, PEOPLE, replace=False):
        labels = generator.permutation(["low", "high"])
        rows += [f"{subject}_{part}_raw.fif,{subject},{label}" for part, label in enumerate(labels)]
    table = folder / f"null-{seed}.csv"
    table.write_text("\n".join(rows))
    return {"use": "files", "path": table}


def run_finds_something(bench: Bench, dataset: dict) -> bool:
    """Whether the report claims a score above chance."""
    stored = StoredRun(bench.run(dataset))
    return any(finding.claim for finding in score_findings(list(stored.arms["loso"].values())))


def measure_finds_something(bench: Bench, dataset: dict) -> bool:
    """Whether any measure of workload differs, as the answer or as a lead."""
    tests = measure(dataset, jobs=bench.jobs).comparisons
    return (tests.loc[~tests["measure"].isin(["blink-rate", "muscle"]), "p_holm"] < 0.05).any()


def counts(bench: Bench) -> Rows:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        subjects = cut_rest(bench, Path(scratch))
        cohorts = [null_cohort(subjects, seed, Path(scratch)) for seed in range(COHORTS)]
        for command, finds_something in {"run": run_finds_something, "measure": measure_finds_something}.items():
            alarms = sum(finds_something(bench, cohort) for cohort in cohorts)
            rows.append({"Command": f"`{command}`", "Cohorts with a finding": f"{alarms} of {COHORTS}"})
    return rows
