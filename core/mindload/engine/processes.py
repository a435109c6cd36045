"""Sharing tasks between this process and worker processes.

A new process needs a second to load its libraries, which is as long as many jobs take. So this one, which needs them
anyway, works too. joblib's `Parallel` would leave it waiting.
"""

from __future__ import annotations

import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from ..errors import MindloadError
from ..lazy import joblib
from .crew import Worker, load_modules, own_crew, wait_until_passed_on

T = TypeVar("T")
IN_FLIGHT = 3  # tasks per worker, so that none waits while this process is busy; loky queues no more
FOR_REPORTING = ("pandas", "scipy.stats", "scipy.signal", "matplotlib.figure", "pyarrow.dataset")


def run_in_processes(
    calls: Sequence[Callable[[Any], T]], shared: Any, count: int, generation: str, here_too: bool
) -> Iterator[T]:
    """Each call's result on `shared`, as they finish. With `here_too`, this process is one of the `count`."""
    crew = own_crew()
    with _as_file(shared, crew.scratch) as file:
        backlog = _Backlog(calls, file, count)
        try:
            workers = crew.hire(count - here_too, generation)
            for worker in workers:
                backlog.serve(worker)
            load_modules(FOR_REPORTING)  # now, while the workers have something to do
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
        wait_until_passed_on(sent)

    def serve(self, worker: Worker) -> None:
        """Keep it busy, from when it has loaded its libraries."""

        def start(loaded: Future[None]) -> None:
            for ahead in range(IN_FLIGHT):
                # The last calls queue behind no other, or one worker would finish long after the rest.
                self._send(worker, leave=2 * ahead * self.processes)

        worker.loading.add_done_callback(start)

    def _send(self, worker: Worker, leave: int, done: Future[T] | None = None) -> None:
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
