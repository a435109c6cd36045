"""One participant's way through the calibration, the verdict and the gauge."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias

from mindload import MindloadError, Signal
from mindload_datasets.reading import read_raw
from mindload_tools.decoders import Decoder

from . import task, watching
from .blocks import Block, description_of, save_rating
from .clock import Arrival
from .judging import Verdict, judge
from .recording import Description, Recorder
from .requests import Trial
from .sources import Source
from .study import Visit, channels_of
from .watching import Watch
from .wording import verdict_view

Stage: TypeAlias = Literal["instructions", "rest", "block", "rating", "judging", "verdict", "watch"]


@dataclass(frozen=True)
class Surroundings:
    """What a sitting needs of the station."""

    source: Source
    smooth: float
    mains: float | None
    send: Callable[[dict[str, Any]], None]  # to every page
    changed: Callable[[str], None]  # with a notice for the user, or an empty text


class Sitting:
    def __init__(self, visit: Visit, around: Surroundings) -> None:
        self.visit, self.around = visit, around
        self.stage: Stage = "instructions"
        self.blocks, self.first_level = visit.blocks(), visit.first_level()
        self.planned = task.blocks_planned(len(self.blocks))
        self.block: Block | None = None  # the running one, or the last, whose final answer may still come
        self.practised: dict[task.Level, tuple[int, int]] = {}  # right answers, and letters
        self.verdict: Verdict | None = None
        self.decoder: Decoder | None = None  # of the gauge
        self.watch: Watch | None = None
        self._judging: asyncio.Task[None] | None = None

    @property
    def running(self) -> Block | None:
        return self.block if self.stage == "block" else None

    # The calibration

    def practise(self, level: task.Level) -> None:
        self._run(task.n_back(level, random.Random(), is_practice=True))

    def begin(self, layout: Signal) -> None:
        """Start the rest, or the next block of the task."""
        if self.stage == "rest" and self.decoder:
            self._run(task.rest(self.decoder.adapt_seconds))
            return
        if self.blocks and set(channels_of(self.blocks[0])) != set(layout.channels):
            raise MindloadError("The earlier blocks were recorded on other channels. Start a new calibration.")
        self._run(task.n_back(task.level_of(len(self.blocks), self.first_level), random.Random()))

    def go_on(self) -> None:
        """To whatever the finished blocks call for."""
        self.blocks = self.visit.blocks()
        if self.blocks and self.blocks[-1].rating is None:
            self.stage = "rating"
        elif len(self.blocks) < self.planned:
            self.stage = "instructions"
        else:
            self.stage, self.verdict = "judging", None
            self._judging = asyncio.create_task(self._judge())

    def report(self, trial: Trial) -> None:
        if self.block and self.block.start == trial.block:
            if trial.match is None:
                self.block.show(trial.trial, trial.time)
            else:
                self.block.answer(trial.trial, trial.match, trial.time)

    def rate(self, rating: int) -> None:
        save_rating(self.blocks[-1], rating)
        self.go_on()

    def add_blocks(self) -> None:
        if self.planned < task.MOST_BLOCKS:
            self.planned += task.MORE_BLOCKS
            self.verdict, self.stage = None, "instructions"

    def pause(self) -> None:
        """Break a block off. What it has recorded stays, but does not count for the decoder."""
        block = self.running
        if block:
            self.stage = "rest" if block.plan.kind == "rest" else "instructions"
            block.close()

    def _run(self, plan: task.Plan) -> None:
        name = "rest" if plan.kind == "rest" else plan.level
        record = None if plan.kind == "practice" else partial(self._recorder, name, description_of(plan))
        self.block, self.stage = Block(plan, self.around.source.clock(), record), "block"

    def _finish(self, block: Block) -> None:
        self.pause()
        if block.plan.kind == "practice":
            self.practised[block.plan.level] = sum(block.answers.values()), len(block.plan.letters)
        elif block.plan.kind == "task":
            self.go_on()
        elif self.decoder and block.recorder:
            self.use(self.decoder.adapt({self.decoder.classes[0]: read_raw(block.recorder.header)}))

    async def _judge(self) -> None:
        try:
            verdict = await asyncio.to_thread(judge, self.blocks, self.visit.study.origin)
            if verdict.decoder:
                verdict.decoder.save(self.visit.decoder_file(len(self.blocks)))
        except MindloadError as error:
            verdict = Verdict("unusable", self.blocks, [str(error)])
        except Exception as error:  # the page must not wait for ever, whatever the cause
            verdict = Verdict("unusable", self.blocks, [f"{type(error).__name__}: {error}"])
        self.verdict, self.stage = verdict, "verdict"
        self.around.changed("")

    # The gauge

    def use(self, decoder: Decoder) -> None:
        """Watch with this decoder, after a rest if it needs one."""
        self.decoder = decoder
        if decoder.access != "none" and not decoder.adapted_on:
            self.stage = "rest"
            return
        record = partial(self._recorder, "watch", watching.DESCRIPTION)
        self.watch, self.stage = Watch(decoder, self.around.smooth, self.around.source.clock, record), "watch"
        self.around.send(self.history())

    def history(self) -> dict[str, Any]:
        return {"type": "history", "points": list(self.watch.points) if self.watch else []}

    # The signal

    def receive(self, arrival: Arrival | None) -> None:
        """None stands for a moment in which nothing arrived."""
        block = self.running
        if self.watch and self.watch.is_running:
            points = self.watch.decode(arrival)
            if points:
                self.around.send({"type": "points", "points": points})
            if arrival:
                self.watch.save(arrival)
        elif block and block.is_unseen:
            self.interrupt("No page was showing the letters.")
        elif block and arrival:
            block.receive(arrival)
            if block.is_broken:
                self.interrupt("The signal had a gap.")
            elif block.is_complete:
                self._finish(block)
                self.around.changed("")

    def interrupt(self, cause: str) -> None:
        if self.running:
            self.pause()
            self.around.changed(f"{cause} That block will be done again. All earlier ones are saved.")

    def stop(self) -> None:
        """End whatever is being recorded."""
        self.pause()
        if self.watch and self.watch.is_running:
            self.watch.stop()

    def _recorder(self, name: str, description: Description, first: Arrival) -> Recorder:
        path = self.visit.new_recording(name)
        return Recorder(path, description, first, self.around.source.title, self.around.mains)

    def view(self) -> dict[str, Any]:
        works = self.verdict and self.verdict.decoder
        return {
            "code": self.visit.code,
            "session": self.visit.session,
            "done": len(self.blocks),
            "planned": self.planned,
            "canAdd": self.planned < task.MOST_BLOCKS,
            "practised": self.practised,
            "block": self.running.view() if self.running else None,
            "verdict": verdict_view(self.verdict) if self.verdict else None,
            "decoderFile": str(self.visit.decoder_file(len(self.blocks))) if works else None,
            "isTested": bool(works) and self.decoder is works,
            "watch": self.watch.view() if self.watch else None,
        }
