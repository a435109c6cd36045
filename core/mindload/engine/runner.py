"""Running an experiment: plan, prepare, fit, summarise, write."""

from __future__ import annotations

import itertools
import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import platformdirs

from ..component import Component
from ..errors import MindloadError, NotPossibleError, log
from ..experiment import Experiment
from ..hashing import digest
from ..jobs import Arm, Data, Job, Outcome, Request, Skip
from ..lazy import np, pd
from ..registry import Registry
from .arms import Batch, check_arm, check_data
from .cache import Cache
from .cluster import Cluster
from .collecting import collect
from .corpus import Corpus
from .identity import identifiable
from .people import check_people
from .results import Results
from .workers import Workers
from .writing import check_writable

Plan: TypeAlias = dict[tuple[str, str], Job | Skip]  # by evaluator and job name


def run(experiment: Experiment | str | Path, out: str | Path | None = None, **options: Any) -> Results:
    """Run an experiment, or an experiment file, and write it to `out` if that is given. Options are `Runner`'s."""
    runner = Runner(**options)
    if not isinstance(experiment, Experiment):
        experiment = Experiment.from_file(experiment, runner.registry)
    return runner.run(experiment, Path(out) if out else None)


class Runner:
    """How experiments run. None of these options changes a result."""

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
        plan: Plan = {}
        notes: list[str] = []
        check_people([experiment.dataset, *experiment.sources])
        for evaluator in experiment.evaluators:
            for job in evaluator.plan(experiment):
                if (key := (evaluator.label, job.name)) in plan:
                    raise MindloadError(f"Two arms of '{key[0]}' are called '{key[1]}'. Give one a name of its own.")
                plan[key] = job
                if not isinstance(job, Skip):
                    with _skipping(plan, key):
                        check_data(job.data)
                        if isinstance(job, Arm):
                            notes += check_arm(job)
                        elif job.view:
                            job.view.check_installed()
        return plan, list(dict.fromkeys(notes))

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
        results = collect(experiment, *self._execute(plan, experiment), notes)
        if earlier and earlier.provenance["run"] == results.provenance["run"]:
            return earlier
        if earlier:
            raise MindloadError(f"{out} holds this experiment's results from other data or code. Choose another --out.")
        written = self.registry.plugins.hook.mindload_results_written
        return results.write(out, lambda draft: written(results=draft)) if out else results

    def _execute(
        self, plan: Plan, experiment: Experiment
    ) -> tuple[dict[tuple[str, str], Outcome | Skip], list[Corpus]]:
        cache, workers = self.cache.for_one_run(), self._workers_for(experiment.components())
        done: dict[tuple[str, str], Outcome] = {}
        corpora: dict[str, Corpus] = {}
        jobs = [(key, job) for key, job in plan.items() if not isinstance(job, Skip)]
        # Consecutive jobs on the same data run together, so the plan's order decides what finishes first.
        for data_id, group in itertools.groupby(jobs, key=lambda item: _data_id(item[1].data)):
            batch, ready = None, []
            for key, job in group:
                with _skipping(plan, key):
                    corpus = corpora[data_id] = corpora.get(data_id) or Corpus(job.data, cache, workers)
                    batch = batch or Batch(corpus, experiment.seeds)
                    if isinstance(job, Arm):
                        batch.add(job)
                    ready.append((key, job))
            if batch:
                batch.run()
                for key, job in ready:
                    with _skipping(plan, key):
                        done[key] = _outcome(job, batch, key[0])
        return {key: job if isinstance(job, Skip) else done[key] for key, job in plan.items()}, list(corpora.values())


def _data_id(data: Data) -> str:
    return digest(data.labels, [(part.label, part.id) for part in (data.preprocess, *data.datasets)])


@contextmanager
def _skipping(plan: Plan, key: tuple[str, str]) -> Iterator[None]:
    try:
        yield
    except NotPossibleError as error:
        if not getattr(plan[key], "optional", False):
            raise
        plan[key] = Skip(key[1], str(error))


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


def _outcome(job: Job, batch: Batch, evaluator: str) -> Outcome:
    corpus, features = batch.corpus, None
    scores, predictions = batch.tables(job, evaluator) if isinstance(job, Arm) else (pd.DataFrame(), pd.DataFrame())
    if isinstance(job, Request) and job.view:
        features = job.view.of(corpus.features([job.view], np.arange(len(corpus.index))))
    facts = batch.facts(job) if isinstance(job, Arm) else ()
    return Outcome(job, corpus.index, corpus.classes, corpus.channels, corpus.qc, scores, predictions, features, facts)
