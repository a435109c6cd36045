"""Running independent tasks in parallel, with progress on standard error."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from .lazy import joblib

T = TypeVar("T")
log = logging.getLogger("mindload")


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None  # None: every core, as far as the memory allows
    progress: bool = False

    def map(self, title: str, tasks: Sequence[Callable[[], T]], memory: float = 0) -> list[T]:
        """The tasks' results, in order. `memory` is the most bytes that one task is expected to need."""
        if not tasks:
            return []
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        console = Console(stderr=True)
        if self.progress and not console.is_terminal:
            log.info("%s: %d to do", title, len(tasks))
        results: dict[int, T] = {}
        shown = self.progress and console.is_terminal
        with (
            Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console, disable=not shown) as bar,
            joblib.parallel_config("loky", n_jobs=self._count(len(tasks), memory), inner_max_num_threads=1),
        ):
            parallel = joblib.Parallel(return_as="generator_unordered")
            done = parallel(joblib.delayed(_on_one_thread)(place, task) for place, task in enumerate(tasks))
            results.update(bar.track(done, total=len(tasks), description=title))
        return [results[place] for place in range(len(tasks))]

    def _count(self, tasks: int, memory: float) -> int:
        if tasks == 1 or self.jobs:
            return 1 if tasks == 1 else self.jobs or 1
        import psutil

        affordable = int(0.8 * psutil.virtual_memory().available // (memory + WORKER_BYTES))
        return max(1, min(joblib.cpu_count(), affordable))


WORKER_BYTES = 400e6  # an idle worker with its libraries
_threads: Any = None


def _on_one_thread(place: int, task: Callable[[], T]) -> tuple[int, T]:
    """Threads would oversubscribe the cores, and would make sums, and so results, depend on the number of workers."""
    global _threads
    if _threads is None:
        import scipy.linalg  # noqa: F401 (loads SciPy's own BLAS, so that it is limited too)
        from threadpoolctl import ThreadpoolController

        _threads = ThreadpoolController()
    with _threads.limit(limits=1):
        return place, task()
