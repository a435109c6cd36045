"""The plan of a study as text: what will run, what is left out and why, and about how long it will take."""

from __future__ import annotations

from collections import defaultdict

from mindload import Arm, Experiment
from mindload.cli import columns
from mindload.engine import Runner
from mindload.jobs import Job, Skip
from mindload_evaluation.analyses.analysis import datasets_of
from mindload_evaluation.analyses.study import job_is_deep

from ..report.wording import counted
from .estimate import Estimate


def describe_plan(experiment: Experiment, runner: Runner) -> str:
    estimate, cores = Estimate(experiment), runner.workers.count()
    datasets = ", ".join(f"{d.label} ({estimate.subjects(d)} subjects)" for d in datasets_of(experiment))
    steps: dict[tuple[bool, str], list[Job]] = defaultdict(list)
    left_out: dict[str, list[Skip]] = defaultdict(list)
    plan, _ = runner.plan(experiment)
    for item in plan.values():
        if isinstance(item, Skip):
            left_out[item.reason].append(item)
        else:
            steps[job_is_deep(item), item.part].append(item)
    order = [analysis.label for analysis in experiment.evaluators[0].walk() if analysis.kind == "evaluator"]
    seconds = [sum(estimate.preprocessing(job.data) for jobs in steps.values() for job in jobs) / cores]
    rows = [("", "preprocessing", "", "")]
    for (deep, analysis), jobs in sorted(steps.items(), key=lambda step: (step[0][0], order.index(step[0][1]))):
        arms = [job for job in jobs if isinstance(job, Arm)]
        targets = ", ".join(dict.fromkeys(job.data.dataset.label for job in jobs))
        rows.append(("", f"{analysis} (deep)" if deep else analysis, targets, f"{len(arms)} models" if arms else ""))
        seconds.append(sum(map(estimate.fitting, arms)) / cores)
    lines = [
        f"Study of {datasets}; seeds: {experiment.seeds}",
        "",
        "Will run:",
        columns((*row, duration(time)) for row, time in zip(rows, seconds, strict=True)),
    ]
    if left_out:
        lines += ["", "Left out:"]
        lines += [f"  {_named(skips)}: {reason}" for reason, skips in left_out.items()]
    lines += [
        "",
        f"Estimated time: {duration(sum(seconds))} on {counted(cores, 'CPU core')}, from an empty cache. "
        "Finished work is cached, so the same command resumes a stopped study.",
    ]
    return "\n".join(lines)


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 1.5 * size:
            return f"about {seconds / size:.0f} {unit}"
    return "about 1 min" if seconds >= 45 else "under 1 min"


def _named(skips: list[Skip]) -> str:
    """What is left out: whole analyses, and single jobs or, if there are many, only whose they are."""
    names = []
    for skip in skips:
        if skip.name == skip.part:
            names.append(skip.part)
        else:
            names.append(f"part of {skip.part}" if len(skips) > 3 else f"{skip.part} ({skip.name})")
    return ", ".join(dict.fromkeys(names))
