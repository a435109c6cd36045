"""Running an experiment: plan, prepare, fit, summarise, write."""

from __future__ import annotations

import itertools
import os
import secrets
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import platformdirs

from ..component import Component
from ..errors import MindloadError, log
from ..experiment import Experiment
from ..hashing import digest
from ..jobs import Arm, Data, Job, Outcome, Request, Skip
from ..lazy import np, pd
from ..registry import Registry
from .arms import FoldSchedule, check_data
from .cache import Cache
from .cluster import Cluster
from .collecting import collect
from .controls import declared_controls
from .corpus import Corpus
from .identity import identifiable
from .planning import JobKey, Plan, make_plan, skipping
from .results import Results
from .workers import Workers
from .writing import check_writable


def run(experiment: Experiment | str | Path, out: str | Path | None = None, **options: Any) -> Results:
    """Run an experiment.

    Parameters
    ----------
    experiment : Experiment, str or Path
        The experiment, or its file.
    out : str or Path, optional
        A new or empty folder for the results and their report. Without one, they stay in memory.
    **options
        Those of `Runner`, such as `jobs` and `cache`.

    Returns
    -------
    Results
    """
    runner = Runner(**options)
    if not isinstance(experiment, Experiment):
        experiment = Experiment.from_file(experiment, runner.registry)
    return runner.run(experiment, Path(out) if out else None)


class Runner:
    """How experiments run. None of these options changes a result.

    Parameters
    ----------
    cache : str or Path, optional
        By default $MINDLOAD_CACHE, or else the user's cache folder.
    jobs : int, optional
        Workers. By default all cores, as memory allows.
    progress : bool
        Whether to show progress on standard error.
    registry : Registry, optional
        By default that of the installed plugins.
    cluster : str, optional
        The address of a Dask scheduler to run on.
    """

    def __init__(
        self,
        cache: str | Path | None = None,
        jobs: int | None = None,
        progress: bool = False,
        registry: Registry | None = None,
        cluster: str | None = None,
    ) -> None:
        folder = cache or os.environ.get("MINDLOAD_CACHE") or platformdirs.user_cache_path("mindload")
        self.cache = Cache(Path(folder).expanduser().absolute())
        self.workers = Workers(jobs, progress, Cluster(cluster) if cluster else None)
        self.registry = registry or Registry.installed()

    def plan(self, experiment: Experiment) -> tuple[Plan, list[str]]:
        """Every job or reason to skip one, and notes on them. No signal is read."""
        return make_plan(experiment, declared_controls(self.registry))

    def corpus(self, data: Data, *used: Component) -> Corpus:
        """The data, preprocessed: its `index`, `qc`, `classes`, `channels`, `rate` and `features`.

        `used` are the models or views that will work on it.
        """
        check_data(data)
        workers = self._workers_for([data.dataset, *data.sources, data.preprocess, *used])
        return Corpus(data, self.cache.for_one_run(), workers)

    def _workers_for(self, components: Sequence[Component]) -> Workers:
        """New ones for code that may have been edited since the last run."""
        return self.workers if identifiable(*components) else replace(self.workers, generation=secrets.token_hex(8))

    def run(self, experiment: Experiment, out: Path | None = None) -> Results:
        plan, notes = self.plan(experiment)
        earlier = _earlier_results(out, experiment.to_toml())
        for note in notes:
            log.warning(note)
        if self.workers.cluster:
            self.workers.cluster.check(experiment.components(), self.cache.folder)
        outcomes, corpora = self._execute(plan, experiment)
        results = collect(experiment, outcomes, corpora, declared_controls(self.registry), notes)
        if earlier and earlier.provenance["run"] == results.provenance["run"]:
            return earlier
        if earlier:
            raise MindloadError(f"{out} holds this experiment's results from other data or code. Choose another --out.")
        written = self.registry.plugins.hook.mindload_results_written
        return results.write(out, lambda draft: written(results=draft)) if out else results

    def _execute(self, plan: Plan, experiment: Experiment) -> tuple[dict[JobKey, Outcome | Skip], list[Corpus]]:
        cache, workers = self.cache.for_one_run(), self._workers_for(experiment.components())
        done: dict[JobKey, Outcome] = {}
        corpora: dict[str, Corpus] = {}
        jobs = [(key, job) for key, job in plan.items() if not isinstance(job, Skip)]
        # Consecutive jobs on the same data run together, so the plan's order decides what finishes first.
        for data_id, group in itertools.groupby(jobs, key=lambda item: _data_id(item[1].data)):
            schedule, ready = None, []
            for key, job in group:
                with skipping(plan, key):
                    corpus = corpora[data_id] = corpora.get(data_id) or Corpus(job.data, cache, workers)
                    schedule = schedule or FoldSchedule(corpus, experiment.seeds)
                    if isinstance(job, Arm):
                        schedule.add(job)
                    ready.append((key, job))
            if schedule:
                requested = [job.view for _, job in ready if isinstance(job, Request) and job.view]
                schedule.run(requested)
                for key, job in ready:
                    with skipping(plan, key):
                        done[key] = _outcome(job, schedule, job.part or key.evaluator)
        return {key: job if isinstance(job, Skip) else done[key] for key, job in plan.items()}, list(corpora.values())


def _data_id(data: Data) -> str:
    return digest(data.labels, [(part.label, part.id) for part in (data.preprocess, *data.datasets)])


def _earlier_results(out: Path | None, resolved: str) -> Results | None:
    """Results of the same experiment may stay where they are; anything else there is refused before the work."""
    if out is None:
        return None
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        check_writable(out)
        return None
    if not (out / "provenance.json").exists() or (earlier := Results.load(out)).experiment != resolved:
        raise MindloadError(
            f"{out} already holds other results or files, and is never overwritten. Choose another --out."
        )
    return earlier


def _outcome(job: Job, schedule: FoldSchedule, evaluator: str) -> Outcome:
    corpus = schedule.corpus
    about = (job, corpus.index, corpus.classes, corpus.channels, corpus.qc)
    if isinstance(job, Arm):
        return Outcome(*about, *schedule.tables(job, evaluator), facts=schedule.facts(job))
    features = job.view.of(corpus.features([job.view], np.arange(len(corpus.index)))) if job.view else None
    return Outcome(*about, pd.DataFrame(), pd.DataFrame(), features)
