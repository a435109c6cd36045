"""The folder of recordings. It is the only record of a calibration, so one that was cut off goes on from there."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

import mne_bids

from mindload import MindloadError
from mindload.datasets import natural_order
from mindload_datasets.bids_layout import entities
from mindload_datasets.bids_tables import event_rows
from mindload_datasets.tables import read_table

from .recording import sidecar_of
from .task import LEVELS, Level

Origin: TypeAlias = Literal["headset", "simulated", "replayed"]
LONGEST_CODE = 32
WATCH, DECODERS = "watch", "decoders"
APART = (WATCH, DECODERS, "simulated", "replayed")  # the folders that are no part of the calibrations' dataset


def participant_code(text: str) -> str:
    """BIDS allows only letters and digits, so `sub-P_01` becomes `P01`."""
    code = re.sub(r"^sub-|[\s_-]", "", text.strip())
    if not re.fullmatch(f"[A-Za-z0-9]{{1,{LONGEST_CODE}}}", code):
        raise MindloadError(
            f"'{text[:60]}' cannot name a participant's files. Use up to {LONGEST_CODE} letters (A to Z) and digits."
        )
    return code


class Done(NamedTuple):
    """A block of the task that ran to its end."""

    header: Path
    level: Level
    seconds: float
    letters: int
    answered: int
    correct: int
    rating: int | None


@dataclass(frozen=True)
class Study:
    """A BIDS dataset whose tasks are the levels, so that every command reads it without settings."""

    root: Path
    origin: Origin

    @staticmethod
    def within(folder: Path, origin: Origin) -> Study:
        """What is no new recording of a person stays apart, where it cannot pass for one."""
        return Study(folder if origin == "headset" else folder / origin, origin)

    def codes(self) -> list[str]:
        folders = [*self.root.glob("sub-*"), *(self.root / WATCH).glob("sub-*")]
        return sorted({folder.name.removeprefix("sub-") for folder in folders}, key=natural_order)

    def next_code(self) -> str:
        return f"{max((int(code) for code in self.codes() if code.isdecimal()), default=0) + 1:02}"

    def visits(self, code: str) -> list[Visit]:
        folders = [*self.root.glob(f"sub-{code}/ses-*"), *(self.root / WATCH).glob(f"sub-{code}/ses-*")]
        numbers = {folder.name.removeprefix("ses-") for folder in folders}
        return [Visit(self, code, number) for number in sorted(int(own) for own in numbers if own.isdecimal())]

    def latest_visits(self, count: int) -> list[Visit]:
        """The last calibration of each of the participants who were calibrated last."""
        folders = sorted(self.root.glob("sub-*/ses-*/eeg"), key=lambda folder: folder.stat().st_mtime)
        sessions = {folder.parts[-3].removeprefix("sub-"): folder.parts[-2].removeprefix("ses-") for folder in folders}
        codes = dict.fromkeys(folder.parts[-3].removeprefix("sub-") for folder in reversed(folders))
        return [Visit(self, code, int(sessions[code])) for code in codes if sessions[code].isdecimal()][:count]

    def new_visit(self, text: str) -> Visit:
        """A further session of the participant whom this text names, in any letter case, or a new one's first."""
        code = participant_code(text)
        code = next((known for known in self.codes() if known.lower() == code.lower()), code)
        return Visit(self, code, max((visit.session for visit in self.visits(code)), default=0) + 1)

    def describe(self, root: Path) -> None:
        """Make a dataset's description, unless it has one."""
        root.mkdir(parents=True, exist_ok=True)
        if not (root / "dataset_description.json").exists():
            name = "Workload recordings" + ("" if self.origin == "headset" else f" ({self.origin} signal)")
            mne_bids.make_dataset_description(
                path=root, name=name, generated_by=[{"Name": "mindload"}], verbose="error"
            )
            (root / ".bidsignore").write_text("".join(f"{name}/\n" for name in APART))


@dataclass(frozen=True)
class Visit:
    """One sitting of one participant: a session, in BIDS."""

    study: Study
    code: str
    session: int

    def new_recording(self, task: str) -> mne_bids.BIDSPath:
        """Runs count through the session's tasks, so that they give the order."""
        root = self.study.root if task in LEVELS else self.study.root / WATCH
        self.study.describe(root)
        runs = [int(entities(file).get("run", 0)) for file in self._folder(root).glob("sub-*_run-*")]
        run = f"{max(runs, default=0) + 1:02}"
        return mne_bids.BIDSPath(self.code, str(self.session), task, run=run, root=root, datatype="eeg")

    def blocks(self) -> list[Done]:
        """In the order in which they were done."""
        headers = [
            file for level in LEVELS for file in self._folder(self.study.root).glob(f"*_task-{level}_*_eeg.vhdr")
        ]
        headers.sort(key=lambda file: int(entities(file).get("run", 0)))
        return list(filter(None, map(_done, headers)))

    def first_level(self) -> Level:
        """Participants take turns to begin with the easy and the hard task."""
        blocks = self.blocks()
        others = [folder for folder in self.study.root.glob("sub-*") if folder.name != f"sub-{self.code}"]
        return blocks[0].level if blocks else LEVELS[(len(others) + self.session - 1) % 2]

    def decoder_file(self, blocks: int) -> Path:
        return self.study.root / DECODERS / f"sub-{self.code}_ses-{self.session}_blocks-{blocks}.decoder"

    def _folder(self, root: Path) -> Path:
        return root / f"sub-{self.code}" / f"ses-{self.session}" / "eeg"


def channels_of(block: Done) -> tuple[str, ...]:
    return tuple(row["name"] for row in read_table(sidecar_of(block.header, "channels.tsv"), ("name",)))


def _done(header: Path) -> Done | None:
    table = sidecar_of(header, "events.tsv")
    if not table.exists() or "\tend\t" not in table.read_text("utf-8", "replace"):
        return None
    rows = event_rows(table)
    letters, answers, ends, ratings = (
        [row for row in rows if row["trial_type"] == name] for name in ("letter", "answer", "end", "rating")
    )
    return Done(
        header,
        "high" if entities(header)["task"] == "high" else "low",
        seconds=ends[0].number("onset") or 0.0,
        letters=len(letters),
        answered=len(answers),
        correct=sum(row.number("correct") == 1 for row in answers),
        rating=round(ratings[-1].number("rating") or 0) if ratings else None,
    )
