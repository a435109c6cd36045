"""Keeping the cache under a size. A running job that misses an entry computes it again, so no lock is needed."""

from __future__ import annotations

import math
import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import MindloadError

LIMIT_VARIABLE = "MINDLOAD_CACHE_GB"
USUAL_LIMIT_GB = 20
ABANDONED_SECONDS = 24 * 3600  # a draft or scratch folder that is untouched for this long has lost its run
# The folder may hold the user's own files too, so only these names are ever counted or removed.
SHARD, ENTRY = re.compile(r"[0-9a-f]{2}"), re.compile(r"[0-9a-f]{32}\.npz")
DRAFT, SCRATCH = re.compile(r"\.writing-[0-9a-f]{16}\.npz"), re.compile(r"scratch-[0-9a-f]{16}")


class CacheFile(NamedTuple):
    """An entry on the disk."""

    used: float  # when it was last read or written, in POSIX seconds
    size: int  # in bytes
    path: str


def size_limit() -> float:
    """In bytes."""
    stated = os.environ.get(LIMIT_VARIABLE) or str(USUAL_LIMIT_GB)
    try:
        gigabytes = float(stated)
    except ValueError:
        gigabytes = math.nan
    if not gigabytes >= 0:
        raise MindloadError(f"{LIMIT_VARIABLE} is '{stated}'. Give a number of gigabytes, such as 50 or 0.5, or inf.")
    return gigabytes * 1e9


def cache_files(folder: Path) -> list[CacheFile]:
    """The entries, from the one that was used longest ago."""
    files = []
    for shard in _named(folder, SHARD):
        for entry in _named(shard.path, ENTRY):
            with suppress(FileNotFoundError):  # another run has just removed it
                stat = entry.stat()
                files.append(CacheFile(max(stat.st_atime, stat.st_mtime), stat.st_size, entry.path))
    return sorted(files)


def has_grown(folder: Path, since: float) -> bool:
    """Whether an entry was written after this time, which is far quicker to see than the size."""
    return any(shard.stat().st_mtime >= since for shard in _named(folder, SHARD))


def trim(folder: Path, limit: float) -> None:
    """Remove what killed runs left, and the entries that were used longest ago until `limit` bytes remain."""
    files = cache_files(folder)
    excess = sum(file.size for file in files) - limit
    for file in files:
        if excess <= 0:
            break
        with suppress(OSError):  # gone already, another user's, or open on Windows
            Path(file.path).unlink()
        excess -= file.size
    drafts = [draft for shard in _named(folder, SHARD) for draft in _named(shard.path, DRAFT)]
    for leftover in (*drafts, *_named(folder, SCRATCH)):
        with suppress(OSError):
            if time.time() - leftover.stat().st_mtime > ABANDONED_SECONDS:
                shutil.rmtree(leftover) if leftover.is_dir() else Path(leftover).unlink()


def _named(folder: Path | str, pattern: re.Pattern[str]) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            return [entry for entry in found if pattern.fullmatch(entry.name)]
    except (FileNotFoundError, NotADirectoryError):
        return []
