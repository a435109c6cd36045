"""A folder of recordings as a table: a row for each file that fits a pattern."""

from __future__ import annotations

import os
import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from mindload import MindloadError
from mindload.datasets import natural_order
from mindload.engine import heard
from mindload.errors import log, some

from .channel_lists import LIST_SUFFIXES, channels_in
from .origins import OnDisk
from .patterns import Fields, Pattern
from .reading import is_recording, source_files
from .rows import SYNONYMS, MadeRow
from .sites import sites_of
from .suggesting import suggested_pattern
from .tables import TABLE_SUFFIXES, read_table

LARGEST_TABLE = 1_000_000  # bytes; a larger text file is not tried as a table
LARGEST_LIST = 20_000  # nor as a list of channels
MOST_TABLES = 20  # among more text files, none is tried: they are the recordings
_HIDDEN = re.compile(r"\.|~\$|(__macosx|thumbs\.db|desktop\.ini)$", re.I)
_EVENTS = re.compile(r"(.*)[_. -](events|markers)\.(csv|tsv|txt|xlsx)", re.I)


class Folder:
    """The files under a folder, by their relative paths. Hidden files and folders of results are not among them."""

    def __init__(self, root: Path, owner: str) -> None:
        self.root, self.owner = root, owner
        self.paths = sorted(_walk(root, "", set()), key=natural_order)
        self.recordings = [path for path in self.paths if is_recording(root / path) and not _EVENTS.fullmatch(path)]

    def rows(self, pattern: Pattern, labels: Collection[str], besides: Collection[Path] = ()) -> list[MadeRow]:
        """`labels` are those that are known. `besides` are files that serve otherwise, such as a table of ratings."""
        found = pattern.match([path for path in self.recordings if self.root / path not in besides], labels)
        if not found:
            raise MindloadError(f"No recording in {self.root} fits the pattern {pattern.text}.\n{self.survey()}")
        beside = {match[1].lower(): match[0] for match in map(_EVENTS.fullmatch, self.paths) if match}
        rows = []
        for path, fields in found.items():
            cells = {"file": path, **fields}
            if beside and "label" not in fields:
                stem = path.lower().removesuffix(".gz").rpartition(".")[0]
                cells["events"] = beside.get(stem) or beside.get(re.sub(r"_(eeg|raw)$", "", stem), "")
            rows.append(MadeRow(self.root / path.partition("/")[0], 0, cells, "", path, OnDisk(self.root / path)))
        self._name_unused(rows, besides)
        return rows

    def _name_unused(self, rows: Sequence[MadeRow], besides: Collection[Path]) -> None:
        """Warn of the files that play no part, with those that could be recordings first."""
        used = {*besides, *(self.root / row["events"] for row in rows)}
        files = [self.root / row["file"] for row in rows]
        used.update(files)
        for file in files if len(files) < len(self.paths) else ():
            with suppress(MindloadError):  # it is reported when the recording is listed
                used.update(source_files(file))
        suffixes = {Path(row["file"]).suffix.lower() for row in rows}
        unused = [path for path in self.paths if self.root / path not in used]
        unused.sort(key=lambda path: Path(path).suffix.lower() not in suffixes)
        if unused:
            log.warning("Files in %s that do not fit the pattern, %d in all: %s.", self.root, len(unused), some(unused))

    def survey(self) -> str:
        """What it holds, and how to go on."""
        if not self.paths:
            return "The folder is empty."
        kinds = Counter(Path(path).suffix.lower() or "no suffix" for path in self.paths)
        lines = [f"It holds these files: {some([f'{count} {suffix}' for suffix, count in kinds.most_common()])}."]
        likely = self._likely_recordings()
        lines += [f"  {path}" for path in (likely or self.paths)[:: 1 + len(likely or self.paths) // 6]]
        lines += self._suggestion(likely) if likely else ["None is in a format that mindload reads."]
        lines += self._helpers()
        if "dataset_description.json" in self.paths:
            lines.append(f"It looks like BIDS. If so, give bids={self.root}")
        return "\n".join(lines)

    def _likely_recordings(self) -> list[str]:
        """Beside files in an amplifier's format, text files are more likely logs and ratings."""
        binary = [path for path in self.recordings if not path.lower().endswith(TABLE_SUFFIXES)]
        return binary if len(binary) > 1 else self.recordings

    def _suggestion(self, paths: list[str]) -> list[str]:
        text = suggested_pattern(paths) or ""
        found: dict[str, Fields] = {}
        with suppress(MindloadError, ValueError):
            found = Pattern.parse(text, SYNONYMS).match(paths)
        if not found:
            example = self._set("pattern", "{subject}/{label}/*" + Path(paths[0]).suffix)
            return [f"Say where their paths name the subject and the label, in the form {example}."]
        lines = [f"This pattern fits {len(found)} of them: {self._set('pattern', text)}"]
        names = list(next(iter(found.values())))
        for name in names:
            values = sorted({fields[name] for fields in found.values()}, key=natural_order)
            lines.append(f"  {{{name}}} would be {some(values)}")
        if "label" not in names:
            lines.append("  Without {label}, the labels come from each recording's markers, or from `info`.")
        elif all(fields["label"].isdecimal() for fields in found.values()):
            lines.append("  Such labels count as rising load. If they only number the runs, make them {session}.")
        return [*lines, "If that is right, add it to your command. Otherwise move the fields; * stands for any text."]

    def channel_lists(self) -> dict[str, tuple[str, ...]]:
        """By the files that list scalp sites, their names."""
        found = {}
        for path in self._small_files(LIST_SUFFIXES, LARGEST_LIST):
            with suppress(MindloadError):
                names = channels_in(self.root / path)
                if 2 * sum(map(bool, sites_of(names))) > len(names):
                    found[path] = names
        return found

    def _helpers(self) -> Iterator[str]:
        """The files that could serve as a setting."""
        for path in self._small_files(TABLE_SUFFIXES, LARGEST_TABLE):
            rows = []
            with suppress(MindloadError), heard():
                rows = read_table(self.root / path, ("subject",), SYNONYMS)
            if rows and "file" in rows[0].cells:
                yield f"{path} lists recordings. To use it in place of a pattern, give files={self.root / path}"
            elif rows:
                yield f"{path} has a column for the subject. To keep its columns, add {self._set('info', path)}"
        for path, names in self.channel_lists().items():
            yield f"{path} lists {len(names)} channels. If the recordings name none, add {self._set('channels', path)}"

    def _small_files(self, suffixes: tuple[str, ...], most_bytes: int) -> list[str]:
        paths = [path for path in self.paths if path.lower().endswith(suffixes) and "/" not in path]
        files = {path: self.root / path for path in paths} if len(paths) <= MOST_TABLES else {}
        return [path for path, file in files.items() if file.is_file() and file.stat().st_size <= most_bytes]

    def _set(self, key: str, value: str) -> str:
        return "--set " + shlex.quote(f"{self.owner}.{key}={value}")


def _walk(folder: Path, prefix: str, above: set[Path]) -> Iterator[str]:
    if folder.resolve() in above:  # a link back up
        return
    try:
        with os.scandir(folder) as found:
            entries = {entry.name: entry.is_dir() for entry in found if not _HIDDEN.match(entry.name)}
    except OSError as error:
        raise MindloadError(f"Cannot look into {folder}: {error.strerror}. Mend that, or move it away.") from None
    if prefix and {"provenance.json", "experiment.toml"} <= entries.keys():
        return
    for name, is_folder in entries.items():
        readable = name.encode(errors="replace").decode()
        if readable != name:  # as from an old Windows archive; no result could hold it
            raise MindloadError(f"The name of {folder / readable} is not in this system's encoding. Rename it.")
        if is_folder and not is_recording(folder / name):
            yield from _walk(folder / name, f"{prefix}{name}/", above | {folder.resolve()})
        else:
            yield prefix + name
