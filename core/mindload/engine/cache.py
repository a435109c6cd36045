"""A content-keyed store for recordings, features and folds. Any of it may be deleted at any time."""

from __future__ import annotations

import hashlib
import os
import secrets
import shutil
import time
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import xxhash

from ..errors import MindloadError
from ..hashing import digest
from .eviction import has_grown, size_limit, trim
from .storage import load_state, save_state
from .writing import drafted, free_bytes

T = TypeVar("T")
SETTLED_SECONDS = 5  # a file younger than this could change again without its timestamps showing it


def file_digest(path: Path) -> str:
    """A hash of a file's bytes, or of all files in a folder."""
    if path.is_dir():
        return digest([(file.name, file_digest(file)) for file in sorted(path.rglob("*")) if file.is_file()])
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


@dataclass(frozen=True)
class Cache:
    folder: Path
    scratch: Path | None = None  # for what must not outlive one run
    newest: ClassVar[weakref.ref[Cache] | None] = None  # for as long as its runner lives

    def __post_init__(self) -> None:
        if self.scratch is None:
            Cache.newest = weakref.ref(self)

    def for_one_run(self) -> Cache:
        """This cache with a new scratch folder, which is deleted with the object that is returned.

        That is also when the cache is brought back under its size limit.
        """
        scratch = self.folder / f"scratch-{secrets.token_hex(8)}"
        cache = Cache(self.folder, scratch)
        weakref.finalize(cache, _tidy_up, self.folder, scratch, time.time(), size_limit())
        return cache

    def passing(self) -> Cache:
        """The part that ends with the run."""
        assert self.scratch, "this cache belongs to no run"
        return Cache(self.scratch, self.scratch)

    def __contains__(self, key: str) -> bool:
        return self._path(key).exists()

    def get(self, key: str) -> Any:
        """The stored value, or None if it is missing or damaged. The archive's checksums reveal damage."""
        path = self._path(key)
        try:
            with path.open("rb") as file:
                value = load_state(file)
        except Exception:  # damage takes many forms, and the remedy is always to compute it again
            return None
        with suppress(OSError):  # file systems rarely keep the time of a read, by which entries are evicted
            os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))
        return value

    def put(self, key: str, value: Any) -> None:
        """Store a value whole or not at all, so that killed and concurrent runs leave no half-written entry."""
        try:
            with drafted(self._path(key)) as draft:
                save_state(value, draft)
        except FileNotFoundError:
            pass  # the cache was deleted meanwhile
        except OSError as error:
            raise MindloadError(
                f"Cannot write to the cache in {self.folder}: {error.strerror}. Mend that, or move it with --cache."
            ) from None

    def check_room(self, estimate: float) -> None:
        """Refuse epochs that cannot fit on the disk, even if this estimate of their bytes is twice too high."""
        if estimate and estimate > 2 * (free := free_bytes(self.folder)):
            raise MindloadError(
                f"The epochs would take about {estimate / 1e6:,.0f} MB in the cache {self.folder}, and its disk has "
                f"{free / 1e6:,.0f} MB of space left. Make room, move it with --cache, or raise epochs.step."
            )

    def remember(self, key: str, compute: Callable[[], T]) -> T:
        value = self.get(key)
        if value is None:
            value = compute()
            self.put(key, value)
        return value

    def content_of(self, path: Path) -> str:
        """`file_digest`, remembered for as long as the file system shows that a large file is untouched."""
        try:
            stat = path.stat()
            if stat.st_size < 1 << 23 or os.name == "nt" or time.time() - stat.st_ctime < SETTLED_SECONDS:
                return file_digest(path)
            key = digest(str(path), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
            return self.remember(key, lambda: file_digest(path))
        except OSError as error:
            raise MindloadError(f"Cannot read {path}: {error.strerror}. Restore the file, or leave it out.") from None

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.npz"


def _tidy_up(folder: Path, scratch: Path, started: float, limit: float) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    with suppress(OSError):
        if has_grown(folder, started - SETTLED_SECONDS):
            trim(folder, limit)


def remembered(key: str, files: Iterable[Path], compute: Callable[[], T]) -> T:
    """What a dataset finds in some files while it lists them, kept in the runner's cache if there is a runner.

    Parameters
    ----------
    key : str
        Covers all that decides the value, beside the files' content.
    files : iterable of Path
    compute : callable
        Gives plain values and arrays. Lists and named tuples come back from the cache as tuples.
    """
    cache = Cache.newest() if Cache.newest else None
    if cache is None:
        return compute()
    return cache.remember(digest(key, [cache.content_of(file) for file in files]), compute)
