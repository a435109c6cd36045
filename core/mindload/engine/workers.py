"""Running independent tasks in parallel, here or on a cluster, with progress on standard error."""

from __future__ import annotations

import multiprocessing
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

from ..errors import MindloadError, log
from ..lazy import joblib
from .cluster import Cluster
from .crew import own_crew
from .processes import run_in_processes

T = TypeVar("T")
WORKER_BYTES = 400e6  # an idle worker with its libraries
MOST_EARLY = 3  # workers that start before it is known how much there is to do
_one_at_a_time = threading.RLock()  # tasks set thread limits and seeds for the whole process


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None  # None: every core, as far as the memory allows
    progress: bool = False
    cluster: Cluster | None = None
    generation: str = ""  # workers of another generation are not used again, as they hold modules as they were

    def map(self, title: str, tasks: Sequence[Callable[..., T]], memory: float = 0, shared: Any = None) -> list[T]:
        """The tasks' results, in order.

        `memory` is the most bytes that one task may need. Each task is called with `shared`, if that is given,
        which travels to a worker only once.
        """
        if not tasks:
            return []
        calls = [partial(_on_one_thread, place, task) for place, task in enumerate(tasks)]
        done = self.cluster.run(calls, shared) if self.cluster else self._here(calls, shared, memory)
        try:
            with closing(done):  # type: ignore[type-var]
                results = dict(_tracked(done, title, len(tasks)) if self.progress else done)
        except (BrokenExecutor, MemoryError):
            raise MindloadError(
                f"{title}: a worker was killed or ran out of memory. Finished work is cached; try fewer --jobs."
            ) from None
        return [results[place] for place in range(len(tasks))]

    def start(self) -> None:
        """Start a few local workers ahead of their first task, since each needs a second to load its libraries."""
        if not self.cluster and self.count() > 1:
            own_crew().hire(min(self.count() - 1, MOST_EARLY), self.generation)

    def count(self, memory: float = 0) -> int:
        """How many tasks that need this much memory run at once on this machine."""
        return self.jobs or max(1, min(joblib.cpu_count(), _affordable(memory)))

    def _here(self, calls: Sequence[Callable[[Any], T]], shared: Any, memory: float) -> Iterator[T]:
        count = min(self.count(memory), len(calls))
        if count == 1 or multiprocessing.current_process().daemon:  # which may have no children
            return (call(shared) for call in calls)
        # Where memory is short, the system should kill a worker, and not this process with the user's notebook.
        return run_in_processes(calls, shared, count, self.generation, here_too=_affordable(memory) > count)


def _affordable(memory: float) -> int:
    import psutil

    return int(0.8 * psutil.virtual_memory().available // (memory + WORKER_BYTES))


def _tracked(done: Iterator[T], title: str, total: int) -> Iterator[T]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    if not console.is_terminal:
        log.info("%s: %d to do", title, total)
        yield from done
        return
    name = TextColumn("{task.description}", markup=False)
    columns = (name, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(elapsed_when_finished=True))
    with Progress(*columns, console=console, redirect_stdout=False) as bar:
        yield from bar.track(done, total=total, description=title)


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401 (loads SciPy's own BLAS, so that it is limited too)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _on_one_thread(place: int, task: Callable[..., T], shared: Any) -> tuple[int, T]:
    """Threads would oversubscribe the cores, and would make sums, and so results, depend on the number of workers."""
    with _one_at_a_time, _thread_pools().limit(limits=1):
        return place, task() if shared is None else task(shared)
