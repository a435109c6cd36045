"""Putting a report's files in a folder, where the user may have files of the same names."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from mindload import MindloadError, drafted
from mindload.errors import log, some


def save(contents: Mapping[str, bytes], out: Path, others: Literal["refuse", "keep", "replace"]) -> None:
    """Write files by their relative paths. `others` says what to do about files that are there with other content."""
    different = [name for name in contents if (out / name).exists() and (out / name).read_bytes() != contents[name]]
    if different and others == "refuse":
        raise MindloadError(
            f"{out} has its own {some(different)}. Choose another --out, or replace these files with --overwrite."
        )
    if different and others == "keep":
        places = (out / f"replaced-{count}" for count in itertools.count(1))
        attic = next(place for place in places if not place.exists())
        for name in different:
            (attic / name).parent.mkdir(parents=True, exist_ok=True)
            (out / name).rename(attic / name)
        log.warning("Files that differ from the new report, %d of them, are kept in %s.", len(different), attic)
    for name, content in contents.items():
        with drafted(out / name) as draft:
            draft.write_bytes(content)
