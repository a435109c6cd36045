"""Running tasks on a Dask cluster whose workers see the same files and plugins as this machine."""

from __future__ import annotations

import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ..component import Component
from ..datasets import Dataset
from ..errors import MindloadError, log, require
from ..experiment import KINDS
from .identity import identity

T = TypeVar("T")
CONNECT_SECONDS = 10


class Cluster:
    def __init__(self, address: str) -> None:
        require(["distributed"], "cluster", "--cluster")
        self.address = address

    def check(self, components: Sequence[Component], cache: Path) -> None:
        """Refuse workers that lack a file or a plugin, or whose code differs."""
        paths = [part.path for part in components if isinstance(part, Dataset) and part.path]
        specs = [(part.kind, part.model_dump(), identity(part)) for part in components]
        cache.mkdir(parents=True, exist_ok=True)
        with closing(self._connected()) as client, tempfile.NamedTemporaryFile(dir=cache, prefix=".seen-") as token:
            if not client.nthreads():
                log.warning("Waiting for a worker to join %s.", self.address)
                client.wait_for_workers(1)
            if max(client.nthreads().values(), default=1) > 1:
                log.warning("A worker runs one task at a time. Start them with --nthreads 1 and more --nworkers.")
            for worker, fault in client.run(_fault, specs, paths, Path(token.name), on_error="return").items():
                if isinstance(fault, Exception):
                    fault = f"cannot load mindload or a plugin ({str(fault).rstrip('.')}). Install the same ones there"
                if fault:
                    raise MindloadError(f"The worker {worker} {fault}.")

    def run(self, calls: Sequence[Callable[[Any], T]], shared: Any) -> Iterator[T]:
        """Each call's result, as they finish. The scheduler repeats the tasks of a worker that dies."""
        import distributed

        with closing(self._connected()) as client:  # closing it cancels whatever is left
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                # As a task, it can be made again; scattered data would die with the worker that holds it.
                argument = client.submit(partial(_same, shared), pure=False)
                futures = [client.submit(call, argument, pure=False) for call in calls]
            try:
                for future in distributed.as_completed(futures, loop=client.loop):
                    yield future.result()
            except distributed.KilledWorker:
                raise MindloadError("One task killed several workers in turn. Give each worker more memory.") from None
            except distributed.client.FutureCancelledError:
                raise MindloadError(
                    f"The scheduler at {self.address} went away. Finished work is cached; run again."
                ) from None

    def _connected(self) -> Any:
        import distributed

        try:
            return distributed.Client(self.address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise MindloadError(
                f"No Dask scheduler answers at {self.address}: {error}. Start one, and give its tcp://HOST:PORT."
            ) from None


def _same(value: T) -> T:
    return value


def _fault(specs: Sequence[tuple[str, dict[str, Any], str]], paths: Sequence[Path], token: Path) -> str:
    if not token.exists():
        return f"does not share the cache {token.parent}. Choose a folder on a shared file system with --cache"
    missing = [path for path in paths if not path.exists()]
    if missing:
        return f"cannot see {missing[0]}. Put the data at the same path on every machine"
    for kind, settings, expected in specs:
        if identity(KINDS[kind].model_validate(settings)) != expected:
            return f"has other code or libraries for the {kind} '{settings['use']}'. Install the same versions there"
    return ""
