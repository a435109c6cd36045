"""A decoder on the live signal, with all that it sees and says saved."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from mindload import MindloadError
from mindload_tools.decoders import Decoder, Row, cards
from mindload_tools.live.session import Session, load_of

from .clock import Arrival, Clock
from .recording import MARK_COLUMNS, Description, Event, Recorder, append_table

REMEMBERED = 3600  # windows, which a page gets when it is opened
SHOWN_MARKS = 200
SAVED_TOGETHER = 0.5  # seconds of real time
DESCRIPTION = Description("Any activity, while a gauge showed the workload.", MARK_COLUMNS)


class Watch:
    """`record` starts a recording. Each long gap starts another, as it restarts the decoder."""

    def __init__(self, decoder: Decoder, smooth: float, clock: Clock, record: Callable[[Arrival], Recorder]) -> None:
        self.decoder, self.clock, self._record = decoder, clock, record
        self.session = Session(decoder, smooth, clock)
        self.recorder: Recorder | None = None
        self.points = deque[dict[str, Any]](maxlen=REMEMBERED)
        self.marks = deque[dict[str, Any]](maxlen=SHOWN_MARKS)
        self.is_running = True
        self._offset = 0.0  # of the recording's start, in the session's time
        self._last = self._saved = 0.0  # when the last sample was taken, and when rows were last saved
        self._unsaved: list[Row] = []

    def decode(self, arrival: Arrival | None) -> list[dict[str, Any]]:
        """The page's new points. None stands for a moment in which nothing arrived."""
        rows = self.session.push(arrival.piece if arrival else None)
        self._unsaved += rows
        points = [self._point(row) for row in rows]
        self.points.extend(points)
        return points

    def save(self, arrival: Arrival) -> None:
        """After `decode`, so that the page does not wait for the disk."""
        if self.recorder and arrival.piece.continues(self.recorder.layout):
            self.recorder.write(arrival)
        else:
            start = self.session.position - arrival.piece.data.shape[1] / arrival.piece.layout.rate
            self._finish(before=start)
            self.recorder, self._offset = self._record(arrival), start
        self._last = arrival.time
        if self.clock() - self._saved >= SAVED_TOGETHER * self.clock.speed:
            self._save_rows()

    def mark(self, text: str, moment: float) -> None:
        if not (self.recorder and self.is_running):
            raise MindloadError("A mark needs a running recording.")
        text = " ".join(text.split()) or f"mark {len(self.marks) + 1}"
        self.recorder.note(Event(moment, "mark", {"mark": text}))
        self.marks.append({"time": self.session.position + moment - self._last, "text": text})

    def stop(self) -> None:
        self.is_running = False
        self._finish()

    def view(self) -> dict[str, Any]:
        return {
            "running": self.is_running,
            "model": self.decoder.card["model"],
            "classes": self.decoder.classes,
            "scope": cards.scope(self.decoder.card),
            "cautions": cards.cautions(self.decoder.card),
            "marks": list(self.marks),
        }

    def _point(self, row: Row) -> dict[str, Any]:
        load = load_of(row, self.decoder.classes)
        return {"time": row["onset"] + self.decoder.seconds, "load": load, "quality": row["quality"]}

    def _finish(self, before: float = float("inf")) -> None:
        later = [row for row in self._unsaved if row["onset"] >= before - 1e-6]
        del self._unsaved[len(self._unsaved) - len(later) :]
        self._save_rows()
        self._unsaved = later
        if self.recorder:
            self.recorder.close()

    def _save_rows(self) -> None:
        """As `predict` would print them for the recording."""
        rows, self._unsaved, self._saved = self._unsaved, [], self.clock()
        if rows and self.recorder and self.recorder.is_on_disk:
            table = pd.DataFrame(rows).drop(columns="lsl_time", errors="ignore")
            file = Path(self.recorder.path.root) / "derivatives" / f"{self.recorder.path.basename}_gauge.csv"
            file.parent.mkdir(exist_ok=True)
            append_table(file, table.assign(onset=(table["onset"] - self._offset).round(3)))
