"""Running independent tasks in parallel, here or on a cluster, with progress on standard error."""

from __future__ import annotations

import atexit
import errno
import gc
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from pickle import PicklingError
from typing import Any, TypeVar

from ..errors import MindloadError, log
from ..lazy import joblib
from .cluster import Cluster

T = TypeVar("T")
WORKER_BYTES = 400e6  # an idle worker with its libraries
LEAKED_BYTES = 2e9  # a worker that has grown by more is replaced
OBJECTS_PER_COLLECTION = 20_000  # at Python's 700, a worker spends a fifth of its imports on a search for garbage
NEEDED_LATER = ("pandas", "scipy.stats", "scipy.signal")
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
        except PicklingError as error:  # joblib hands large arrays to the workers through files
            if os.strerror(errno.ENOSPC) not in str(error.__cause__):
                raise
            raise MindloadError(
                f"{title}: No space left on the device for temporary files. Finished work is cached. Make room, or "
                "set JOBLIB_TEMP_FOLDER to another folder."
            ) from None
        return [results[place] for place in range(len(tasks))]

    def count(self, memory: float = 0) -> int:
        """How many tasks that need this much memory run at once on this machine."""
        import psutil

        affordable = int(0.8 * psutil.virtual_memory().available // (memory + WORKER_BYTES))
        return self.jobs or max(1, min(joblib.cpu_count(), affordable))

    def _here(self, calls: Sequence[Callable[[Any], T]], shared: Any, memory: float) -> Iterator[T]:
        count = self.count(memory) if len(calls) > 1 else 1
        if count == 1:
            yield from (call(shared) for call in calls)
            return
        # loky replaces a worker whose memory has grown. That loses no task, and is nothing for a user to act on.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given to the executor")
        with joblib.parallel_config("loky", n_jobs=count, inner_max_num_threads=1):
            arguments = (os.getpid(), self.generation)
            parallel = joblib.Parallel(return_as="generator_unordered", initializer=_serve, initargs=arguments)
            with _ctrl_c_held():
                done = parallel(joblib.delayed(call)(shared) for call in calls)
            for name in NEEDED_LATER:  # this process would otherwise wait idly now, and the workers then
                import_module(name)
            yield from done


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """Workers that start meanwhile inherit this, so that they print no traceback before `_serve` has set them up."""
    if os.name == "nt":
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # starting it would lift the hold
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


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


def _serve(parent: int, generation: str) -> None:
    """Set up a local worker: the parent answers Ctrl-C for all, and no worker outlives it."""

    def watch() -> None:
        import psutil

        while os.getppid() == parent or (os.name == "nt" and psutil.pid_exists(parent)):
            time.sleep(0.1)
        os._exit(1)

    from joblib.externals.loky import process_executor

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # At its own 300 MB, loky takes loading PyTorch for a leak and replaces the worker, which then loads it again.
    # It has no public setting for this, so pyproject.toml bounds joblib's version.
    process_executor._MAX_MEMORY_LEAK_SIZE = LEAKED_BYTES
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # the process ends anyway, so nothing needs collecting
    threading.Thread(target=watch, daemon=True).start()


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401 (loads SciPy's own BLAS, so that it is limited too)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _on_one_thread(place: int, task: Callable[..., T], shared: Any) -> tuple[int, T]:
    """Threads would oversubscribe the cores, and would make sums, and so results, depend on the number of workers."""
    with _one_at_a_time, _thread_pools().limit(limits=1):
        return place, task() if shared is None else task(shared)
