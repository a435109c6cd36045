"""Small cohorts drawn from EEGMAT: how often nothing is reported as something, and how a small stack does.

python benchmarks/real_cohorts.py null PATH [--cohorts 40] [--first 0] [--people 12] [--paper]
python benchmarks/real_cohorts.py stack PATH [--cohorts 30] [--first 0] [--paper]

In a null cohort both classes are rest: two minutes of a person's rest recording, a file each, in an order by chance.
"""

import argparse
import tempfile
from pathlib import Path

import mne
import numpy as np

import mindload
from mindload_tools.report.findings import contrast_findings, score_findings
from mindload_tools.report.stored import StoredRun

SECONDS = 60


def cut_rest(eegmat: Path, folder: Path) -> list[str]:
    """Save the first two minutes of each rest recording that is long enough. Returns those subjects."""
    subjects = []
    for recording in mindload.Dataset.named({"use": "eegmat", "path": eegmat}).selected():
        raw = recording.load()
        if recording.spans[0].condition == "rest" and raw.times[-1] > 2 * SECONDS:
            subjects.append(recording.subject)
            for part in (0, 1):
                minute = raw.copy().crop(SECONDS * part, SECONDS * (part + 1))
                minute.save(folder / f"{recording.subject}_{part}_raw.fif", overwrite=True)
    return subjects


def null_table(subjects: list[str], people: int, seed: int, folder: Path) -> Path:
    generator, rows = np.random.default_rng(seed), ["file,subject,label"]
    for subject in generator.choice(subjects, people, replace=False):
        labels = generator.permutation(["low", "high"])
        rows += [f"{subject}_{part}_raw.fif,{subject},{label}" for part, label in enumerate(labels)]
    table = folder / f"null-{people}-{seed}.csv"
    table.write_text("\n".join(rows))
    return table


def claims(results: mindload.Results) -> list[str]:
    """What the report would claim, and every test that survives correction, also those that it does not word."""
    stored = StoredRun(results)
    findings = [
        *score_findings(list(stored.arms["loso"].values())),
        *contrast_findings(stored.contrasts.get("loso", [])),
    ]
    survivors = results.comparisons.query("p_bh < 0.05")
    tests = [f"{test.arm} against {test.reference}, {test.metric}" for test in survivors.itertuples()]
    return [finding.text for finding in findings if finding.claim] + tests


def false_alarms(options: argparse.Namespace, folder: Path) -> None:
    subjects, alarms = cut_rest(options.path, folder), 0
    recipe = {"preprocess": "paper", "models": ["stack", "vote"]} if options.paper else {}
    for seed in range(options.first, options.first + options.cohorts):
        dataset = {"use": "files", "path": null_table(subjects, options.people, seed, folder)}
        found = claims(mindload.run(mindload.Experiment(dataset=dataset, **recipe), jobs=options.jobs))
        alarms += bool(found)
        print(f"seed {seed}: {'; '.join(found) or 'no finding'}", flush=True)
    print(f"{alarms} of {options.cohorts} null cohorts of {options.people} people get a finding.")


def small_stacks(options: argparse.Namespace) -> None:
    gaps = []
    for seed in range(options.first, options.first + options.cohorts):
        generator = np.random.default_rng(seed)
        subjects = generator.choice(36, generator.integers(4, 11), replace=False).tolist()
        experiment = mindload.Experiment(
            dataset={"use": "eegmat", "path": options.path, "subjects": subjects},
            preprocess="paper" if options.paper else "stream",
            models=["stack", "vote"],
            seeds=1,
        )
        auc = mindload.run(experiment, jobs=options.jobs).scores.groupby("arm")["auc"].mean()
        gaps.append(auc["stack"] - auc["vote"])
        print(f"seed {seed}, {len(subjects)} people: stack {auc['stack']:.3f}, vote {auc['vote']:.3f}", flush=True)
    print(f"stack minus vote: {np.mean(gaps):+.3f} on average, {min(gaps):+.3f} at worst.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("question", choices=["null", "stack"])
    parser.add_argument("path", type=Path, help="of EEGMAT")
    parser.add_argument("--cohorts", type=int, default=40)
    parser.add_argument("--first", type=int, default=0, help="seed of the first cohort")
    parser.add_argument("--people", type=int, default=12, help="in a null cohort")
    parser.add_argument("--paper", action="store_true", help="the paper's preprocessing, with stack and vote")
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    mne.set_log_level("error")
    with tempfile.TemporaryDirectory() as scratch:
        false_alarms(given, Path(scratch)) if given.question == "null" else small_stacks(given)
