"""Sharing tasks between this process and worker processes.

A new process needs a second to load its libraries, which is as long as many jobs take. So this one, which needs them
anyway, works too. joblib's `Parallel` would leave it waiting.
"""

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
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from ..errors import MindloadError
from ..lazy import joblib

T = TypeVar("T")
LEAKED_BYTES = 2e9  # a worker that has grown by more is replaced
IDLE_SECONDS = 300  # after which a worker ends
IN_FLIGHT = 3  # tasks per worker, so that none waits while this process is busy; loky queues no more
OBJECTS_PER_COLLECTION = 20_000  # at Python's 700, a worker spends a fifth of its imports on a search for garbage
REUSED_BYTES = 31 << 20  # just under the most that glibc adapts to
FOR_READING = ("mne.io.base", "scipy.signal")
FOR_FITTING = ("sklearn.linear_model",)
FOR_REPORTING = ("pandas", "scipy.stats", "scipy.signal", "matplotlib.figure", "pyarrow.dataset")
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")} | {"VECLIB_MAXIMUM_THREADS": "1"}


class _Worker:
    """An executor with one process. It loads libraries ahead, and gets no task until it has them."""

    def __init__(self, scratch: str) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        # loky replaces a worker whose memory has grown. That loses no task, and is nothing for a user to act on.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given to the executor")
        setup = {"initializer": _serve, "initargs": (os.getpid(), scratch), "env": ONE_THREAD}
        self.executor = ProcessPoolExecutor(1, timeout=IDLE_SECONDS, **setup)
        self.loading: Future[None] = self.executor.submit(_load, FOR_READING)
        self._has_asked_for_fitting = False

    def prepare_for_fitting(self) -> None:
        """For the pause after its first tasks, in which this process works alone."""
        if not self._has_asked_for_fitting:
            self._has_asked_for_fitting = True
            self.loading = self.executor.submit(_load, FOR_FITTING)

    def dismiss(self) -> None:
        _wait_until_passed_on([self.loading])
        self.executor.shutdown(kill_workers=True)


@dataclass
class _Crew:
    """The workers of one process, which stay for its next job."""

    generation: str = ""
    workers: list[_Worker] = field(default_factory=list)
    scratch: str = field(default_factory=lambda: f"mindload-{secrets.token_hex(8)}-")  # starts its folders' names

    def __post_init__(self) -> None:
        # A child of multiprocessing runs no `atexit`, and would wait for its idle workers before it ends.
        multiprocessing.util.Finalize(None, self.dismiss, exitpriority=20)

    def hire(self, count: int, generation: str) -> list[_Worker]:
        if generation != self.generation:
            self.dismiss()
        self.generation = generation
        with _ctrl_c_held():
            self.workers += [_Worker(self.scratch) for _ in range(len(self.workers), count)]
        return self.workers[:count]

    def dismiss(self) -> None:
        while self.workers:
            self.workers.pop().dismiss()


_crews: defaultdict[int, _Crew] = defaultdict(_Crew)  # by process, since a forked one cannot use its parent's


def start_early(count: int, generation: str) -> None:
    """Let workers load their libraries while this process still plans their work."""
    _crews[os.getpid()].hire(count, generation)


def dismiss_workers() -> None:
    """End them now. On its own, a process would wait for them to finish what they are loading."""
    _crews[os.getpid()].dismiss()


def run_in_processes(
    calls: Sequence[Callable[[Any], T]], shared: Any, count: int, generation: str, here_too: bool
) -> Iterator[T]:
    """Each call's result on `shared`, as they finish. With `here_too`, this process is one of the `count`."""
    crew = _crews[os.getpid()]
    with _as_file(shared, crew.scratch) as file:
        backlog = _Backlog(calls, file, count)
        try:
            workers = crew.hire(count - here_too, generation)
            for worker in workers:
                backlog.serve(worker)
            _load(FOR_REPORTING)  # now, while the workers have something to do
            for _ in calls:
                call = backlog.take() if here_too and backlog.finished.empty() else None
                # A copy, since a thread may be pickling components that this call shares with others, and would change.
                yield deepcopy(call)(shared) if call else backlog.finished.get().result()
            for worker in workers:
                worker.prepare_for_fitting()
        except BaseException:
            backlog.abandon()
            crew.dismiss()
            raise


class _Backlog(Generic[T]):
    """Calls that wait for a process. A worker gets the next from a callback, whatever this thread is doing."""

    def __init__(self, calls: Sequence[Callable[[Any], T]], shared_file: Path | None, processes: int) -> None:
        self.waiting, self.shared_file, self.processes = deque(calls), shared_file, processes
        self.finished: SimpleQueue[Future[T]] = SimpleQueue()
        self._sent: set[Future[T]] = set()  # and not yet finished
        self._lock = threading.RLock()

    def take(self, leave: int = 0) -> Callable[[Any], T] | None:
        with self._lock:
            return self.waiting.popleft() if len(self.waiting) > leave else None

    def abandon(self) -> None:
        with self._lock:
            self.waiting.clear()
            sent = list(self._sent)
        _wait_until_passed_on(sent)

    def serve(self, worker: _Worker) -> None:
        """Keep it busy, from when it has loaded its libraries."""

        def start(loaded: Future[None]) -> None:
            for ahead in range(IN_FLIGHT):
                # The last calls queue behind no other, or one worker would finish long after the rest.
                self._send(worker, leave=2 * ahead * self.processes)

        worker.loading.add_done_callback(start)

    def _send(self, worker: _Worker, leave: int, done: Future[T] | None = None) -> None:
        with self._lock:
            if done:
                self._sent.discard(done)
                self.finished.put(done)
            call = self.take(leave)
            if call is None:
                return
            try:
                future = worker.executor.submit(_on_shared, call, self.shared_file)
            except RuntimeError as error:  # the worker was killed
                future = Future()
                future.set_exception(error)
                self.finished.put(future)
                return
            self._sent.add(future)
        future.add_done_callback(partial(self._send, worker, leave))


def _wait_until_passed_on(calls: Sequence[Future[Any]]) -> None:
    """loky prints a traceback if it is shut down before it has passed a call on to its worker."""
    while not all(call.running() or call.done() for call in calls):
        time.sleep(0.001)


def _load(modules: Sequence[str]) -> None:
    for name in modules:
        import_module(name)


def _on_shared(call: Callable[[Any], T], file: Path | None) -> T:
    return call(joblib.load(file, mmap_mode="r") if file else None)


@contextmanager
def _as_file(shared: Any, prefix: str) -> Iterator[Path | None]:
    """A file whose arrays the workers map, so that they need no copies."""
    if shared is None:
        yield None
        return
    with tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as folder:
        try:
            joblib.dump(shared, file := Path(folder, "shared"))
        except OSError as error:
            raise MindloadError(
                f"Cannot write a temporary file in {Path(folder).parent}: {error.strerror}. "
                "Finished work is cached. Make room, or set TMPDIR to another folder."
            ) from None
        yield file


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
