"""Worker processes: how they start, what they load ahead, and how they end."""

from __future__ import annotations

import atexit
import gc
import multiprocessing.util
import os
import secrets
import shutil
import signal
import tempfile
import threading
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

LEAKED_BYTES = 2e9  # a worker that has grown by more is replaced
IDLE_SECONDS = 300  # after which a worker ends
OBJECTS_PER_COLLECTION = 20_000  # at Python's 700, a worker spends a fifth of its imports on a search for garbage
REUSED_BYTES = 31 << 20  # just under the most that glibc adapts to
FOR_READING = ("mne.io.base", "scipy.signal")
FOR_FITTING = ("sklearn.linear_model",)
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")} | {"VECLIB_MAXIMUM_THREADS": "1"}


class Worker:
    """An executor with one process. It loads libraries ahead, and gets no task until it has them."""

    def __init__(self, scratch: str) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        # loky replaces a worker whose memory has grown. That loses no task, and is nothing for a user to act on.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given to the executor")
        setup = {"initializer": _serve, "initargs": (os.getpid(), scratch), "env": ONE_THREAD}
        self.executor = ProcessPoolExecutor(1, timeout=IDLE_SECONDS, **setup)
        self.loading: Future[None] = self.executor.submit(load_modules, FOR_READING)
        self._has_asked_for_fitting = False

    def prepare_for_fitting(self) -> None:
        """For the pause after its first tasks, in which this process works alone."""
        if not self._has_asked_for_fitting:
            self._has_asked_for_fitting = True
            self.loading = self.executor.submit(load_modules, FOR_FITTING)

    def dismiss(self) -> None:
        wait_until_passed_on([self.loading])
        self.executor.shutdown(kill_workers=True)


@dataclass
class Crew:
    """The workers of one process, which stay for its next job."""

    generation: str = ""
    workers: list[Worker] = field(default_factory=list)
    scratch: str = field(default_factory=lambda: f"mindload-{secrets.token_hex(8)}-")  # starts its folders' names

    def __post_init__(self) -> None:
        # A child of multiprocessing runs no `atexit`, and would wait for its idle workers before it ends.
        multiprocessing.util.Finalize(None, self.dismiss, exitpriority=20)

    def hire(self, count: int, generation: str) -> list[Worker]:
        if generation != self.generation:
            self.dismiss()
        self.generation = generation
        with _ctrl_c_held():
            self.workers += [Worker(self.scratch) for _ in range(len(self.workers), count)]
        return self.workers[:count]

    def dismiss(self) -> None:
        while self.workers:
            self.workers.pop().dismiss()


_crews: defaultdict[int, Crew] = defaultdict(Crew)  # by process, since a forked one cannot use its parent's


def own_crew() -> Crew:
    return _crews[os.getpid()]


def wait_until_passed_on(calls: Sequence[Future[Any]]) -> None:
    """loky prints a traceback if it is shut down before it has passed a call on to its worker."""
    while not all(call.running() or call.done() for call in calls):
        time.sleep(0.001)


def load_modules(modules: Sequence[str]) -> None:
    for name in modules:
        import_module(name)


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


def _serve(parent: int, scratch: str) -> None:
    """Set up a local worker: the parent answers Ctrl-C for all, and no worker outlives it."""

    def watch() -> None:
        import psutil

        while os.getppid() == parent or (os.name == "nt" and psutil.pid_exists(parent)):
            time.sleep(0.1)
        for folder in Path(tempfile.gettempdir()).glob(f"{scratch}*"):
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    from joblib.externals.loky import process_executor

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # At its own 300 MB, loky takes loading PyTorch for a leak and replaces the worker, which then loads it again.
    # It has no public setting for this, so pyproject.toml bounds joblib's version.
    process_executor._MAX_MEMORY_LEAK_SIZE = LEAKED_BYTES
    tune_memory()
    threading.Thread(target=watch, daemon=True).start()


def tune_memory() -> None:
    """For a process that is mindload's alone."""
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # the process ends anyway, so nothing needs collecting
    # Once glibc has freed a block this large, it reuses arrays' memory instead of asking the system for it each time.
    bytes(REUSED_BYTES)
