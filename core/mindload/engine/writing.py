"""Writing files and folders whole or not at all, so that a kill, a full disk or a second run leaves no part of one."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import MindloadError


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """A hidden place for a file or folder, which becomes `path` if the block ends well, and is removed if not.

    Examples
    --------
    >>> with mindload.drafted(Path("table.csv")) as draft:
    ...     table.to_csv(draft)
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.parent / f".writing-{secrets.token_hex(8)}{path.suffix}"
    try:
        yield draft
        if draft.is_dir() and path.is_dir():
            path.rmdir()  # fails unless it is empty
        draft.replace(path)
    except BaseException:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            draft.unlink()
        raise


def check_writable(path: Path) -> None:
    """Refuse a place that `drafted` could not fill, before the work that is to go there."""
    place = path.resolve()
    if place == Path.cwd() or os.path.ismount(place):
        raise MindloadError(f"Cannot replace {path}, the current folder or a whole disk. Name a new place inside it.")
    folder = next(parent for parent in place.parents if os.path.lexists(parent))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise MindloadError(f"Cannot write to {path}: {folder} is no folder that you may write to. Choose another.")


def free_bytes(folder: Path) -> int:
    """The room on the disk that a folder lies on, or will once it is made."""
    folder = folder.absolute()
    return shutil.disk_usage(next(place for place in (folder, *folder.parents) if place.exists())).free
