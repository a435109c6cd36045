"""A block while it runs. The server keeps its time and the page only shows it, so a reloaded page carries on."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from .clock import Arrival
from .recording import MARK_COLUMNS, Description, Event, Recorder, append_events
from .study import Done
from .task import BACK, LETTER_SECONDS, Plan

CUE_SECONDS = 3.0  # in which the rule is shown, and the movement of the last key press dies down
UNSEEN_SECONDS = 5.0  # of real time without a page that shows the letters; a reload takes less
COLUMNS = {
    "trial": "The letter's place in the block, from 1.",
    "letter": "The letter on the screen.",
    "match": "For a letter, 1 if it is a match. For an answer, 1 if the participant said so.",
    "correct": "1 for a correct answer.",
    "response_time": "Seconds from the letter to the answer.",
    "rating": "The block's mental effort, from 1 (very low) to 9 (very high).",
}


def description_of(plan: Plan) -> Description:
    if plan.kind == "rest":
        return Description("Rest with open eyes, looking at a cross.", MARK_COLUMNS)
    return Description(
        f"{BACK[plan.level]}-back on letters, one every {LETTER_SECONDS:g} s, each answered by key.", COLUMNS
    )


def save_rating(block: Done, rating: int) -> None:
    row = {"onset": block.seconds, "duration": 0.0, "trial_type": "rating", "rating": rating}
    append_events(block.header, [row], list(COLUMNS))


class Block:
    """`record` starts the recording on its first samples. Practice has none."""

    def __init__(self, plan: Plan, now: float, record: Callable[[Arrival], Recorder] | None) -> None:
        self.plan, self.start, self._record = plan, now + CUE_SECONDS, record
        self.end = self.start + plan.seconds
        self.recorder: Recorder | None = None
        self.is_complete = self.is_broken = False
        self.shown: dict[int, float] = {}  # when each letter appeared
        self.answers: dict[int, bool] = {}  # whether each was right
        self._early: list[Event] = []  # from before the first samples
        self._seen = time.monotonic() + CUE_SECONDS
        if plan.kind == "rest":  # so that it is a condition beside the user's own marks
            self._note(Event(self.start, "mark", {"mark": "rest"}))

    @property
    def is_unseen(self) -> bool:
        return bool(self.plan.letters) and time.monotonic() - self._seen > UNSEEN_SECONDS

    def covers(self, moment: float) -> bool:
        return self.start <= moment < self.end

    def receive(self, arrival: Arrival) -> None:
        if self._record and arrival.time >= self.start:
            self.is_broken = not self._recorded(arrival.until(self.end), self._record)
        if arrival.time >= self.end and not self.is_broken:
            self.is_complete = True
            if self.plan.kind == "task":
                self._note(Event(self.end, "end"))

    def _recorded(self, arrival: Arrival, record: Callable[[Arrival], Recorder]) -> bool:
        """False if a long gap lies before these samples."""
        piece = arrival.piece
        if self.recorder:
            if piece.continues(self.recorder.layout):
                self.recorder.write(arrival)
            return piece.continues(self.recorder.layout)
        # From the sample before the start, so that the first letter lies within the recording.
        count = int((arrival.time - self.start) * piece.layout.rate) + 2
        if count - piece.data.shape[1] > LETTER_SECONDS * piece.layout.rate:
            return False
        self.recorder = record(arrival._replace(piece=piece._replace(data=piece.data[:, -count:])))
        self.recorder.note(*self._early)
        return True

    def show(self, trial: int, moment: float) -> None:
        """A page has drawn a letter. With several pages, the first counts."""
        self._seen = time.monotonic()
        if trial < len(self.plan.letters) and trial not in self.shown:
            self.shown[trial] = moment
            cells = {"trial": trial + 1, "letter": self.plan.letters[trial], "match": int(self.plan.matches[trial])}
            self._note(Event(moment, "letter", cells))

    def answer(self, trial: int, is_match: bool, moment: float) -> None:
        if trial in self.shown and trial not in self.answers:
            self.answers[trial] = is_match == self.plan.matches[trial]
            cells = {"trial": trial + 1, "match": int(is_match), "correct": int(self.answers[trial])}
            self._note(Event(moment, "answer", cells | {"response_time": round(moment - self.shown[trial], 4)}))

    def close(self) -> None:
        if not self.recorder:
            return
        # What follows the last letter of a block that broke off is no task, whatever the file is called.
        idle = max(self.shown.values(), default=self.start - LETTER_SECONDS) + LETTER_SECONDS
        if self.plan.letters and not self.is_complete and idle < self.recorder.end:
            self.recorder.note(Event(idle, "BAD_no_task", duration=round(self.recorder.end - idle, 4)))
        self.recorder.close()

    def view(self) -> dict[str, Any]:
        return {
            "kind": self.plan.kind,
            "level": self.plan.level,
            "start": self.start,
            "seconds": self.plan.seconds,
            "letters": self.plan.letters,
            "letterSeconds": LETTER_SECONDS,
            "matches": self.plan.matches if self.plan.kind == "practice" else None,
        }

    def _note(self, event: Event) -> None:
        if self.recorder:
            self.recorder.note(event)
        else:
            self._early.append(event)
