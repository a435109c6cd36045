"""All that the app knows. Pages only show it and ask for changes, so any number of them can come and go.

Everything here runs in the server's event loop. The thread that reads the source hands its pieces over one by one.
"""

from __future__ import annotations

import asyncio
import math
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from mindload import MindloadError, Signal
from mindload.errors import log
from mindload_tools.decoders import Decoder
from mindload_tools.live.boards import BOARDS
from mindload_tools.live.lsl import PATIENCE_SECONDS
from mindload_tools.live.session import SILENCE_SECONDS

from . import requests
from .clock import Arrival
from .fitting import TRACE_RATE, Monitor
from .sitting import Sitting, Surroundings
from .sources import Choice, Feed, Setup, source_for, stream_offers
from .study import WATCH, Study, channels_of
from .task import Level, blocks_planned

TICK_SECONDS = 0.1
CONTACT_TICKS = 5
RESUMABLE = 5  # the latest calibrations that are offered
RELEASE_SECONDS = 0.5  # for a board to be let go


class Station:
    def __init__(self, setup: Setup, send: Callable[[dict[str, Any]], None]) -> None:
        """`send` reaches every page."""
        self.setup, self.send = setup, send
        self.feed: Feed | None = None
        self.monitor: Monitor | None = None  # from the first samples on
        self.sitting: Sitting | None = None
        self.status: Literal["connecting", "live", "lost", "ended"] = "connecting"
        self.is_fitting = False  # whether the electrodes are shown in the middle of a sitting
        self.notice = ""
        self.streams: list[dict[str, Any]] | None = None  # None until they have been looked for
        self.simulated_level: Level = "low"  # outside the task
        self._heard, self._ticks = 0.0, 0
        self._loop = asyncio.get_running_loop()
        self._search: asyncio.Task[None] | None = None

    @property
    def screen(self) -> str:
        if not self.monitor:
            return "connect"
        return self.sitting.stage if self.sitting and not self.is_fitting else "fit"

    # What pages ask

    def handle(self, request: requests.Request) -> None:
        """A request that does not fit the screen, as from a second tab a moment too late, changes nothing."""
        with self._reporting():
            if isinstance(request, requests.Trial):
                if self.sitting:
                    self.sitting.report(request)
                return
            self._handle(request)
            if self.sitting and not self.is_fitting:
                self._handle_in(self.sitting, request)
            self.changed()

    def _handle(self, request: requests.Request) -> None:
        match self.screen, request:
            case "connect", requests.Plain(do="search") if not self._search:
                self._search = asyncio.create_task(self._look_for_streams())
            case "connect", requests.Connect(choice=choice):
                self.connect(choice)
            case "connect" | "fit", requests.Plain(do="disconnect"):
                self.disconnect()
            case "fit", requests.Enrol(code=code, path=path):
                self._enrol(code, path)
            case "fit" | "instructions" | "rest" | "verdict", requests.Plain(do="fit") if self.sitting:
                self.is_fitting = not self.is_fitting
            case "fit" | "verdict" | "watch", requests.Plain(do="next"):
                self._end_sitting()
            case _, requests.Simulate(level=level):
                self.simulated_level = level

    def _handle_in(self, sitting: Sitting, request: requests.Request) -> None:
        is_stopped = sitting.watch and not sitting.watch.is_running
        match sitting.stage, request:
            case "instructions", requests.Practise(level=level):
                self._live_layout()
                sitting.practise(level)
            case "instructions" | "rest", requests.Plain(do="begin"):
                sitting.begin(self._live_layout())
            case "block", requests.Plain(do="pause"):
                sitting.pause()
            case "rating", requests.Rate(rating=rating):
                sitting.rate(rating)
                if self.screen == "instructions" and self.status == "live":
                    sitting.begin(self._live_layout())
            case "verdict", requests.Plain(do="more"):
                sitting.add_blocks()
            case "verdict", requests.Plain(do="watch") if sitting.verdict and sitting.verdict.decoder:
                self._live_layout()
                sitting.use(sitting.verdict.decoder)
            case "verdict", requests.Plain(do="portable"):
                sitting.use(self._ready_made())
            case "watch", requests.Plain(do="watch") if is_stopped and sitting.decoder:
                self._live_layout()
                sitting.use(sitting.decoder)
            case "watch", requests.Mark(text=text, time=moment) if sitting.watch:
                sitting.watch.mark(text, moment)
            case "watch", requests.Plain(do="stop"):
                sitting.stop()

    def _live_layout(self) -> Signal:
        if self.status != "live" or not self.monitor:
            raise MindloadError("No signal is arriving, so nothing can be recorded.")
        return self.monitor.layout

    def _enrol(self, code: str, path: str) -> None:
        assert self.feed
        decoder = self._ready_made() if path == "watch" else None
        study = self._study()
        visit = study.new_visit(code)
        if path == "resume":
            visit = next((own for own in reversed(study.visits(visit.code)) if own.blocks()), visit)
        self._end_sitting()
        around = Surroundings(self.feed.source, self.setup.smooth, self.setup.mains, self.send, self.changed)
        self.sitting = Sitting(visit, around)
        if decoder:
            self.sitting.use(decoder)
        else:
            self.sitting.go_on()

    def _ready_made(self) -> Decoder:
        """The decoder for someone who has none of their own."""
        assert self.monitor
        decoder = self.setup.decoder or Decoder.load("portable")
        decoder.pick(self.monitor.layout.channels)  # refuses too small a cap before anyone has sat through a rest
        return decoder

    def _end_sitting(self) -> None:
        sitting, self.sitting, self.is_fitting = self.sitting, None, False
        if sitting:
            sitting.stop()

    async def _look_for_streams(self) -> None:
        with self._reporting():
            try:
                self.streams = await asyncio.to_thread(stream_offers)
            finally:
                self._search = None
            self.changed(self.notice)

    # The source

    def connect(self, choice: Choice) -> None:
        source = source_for(choice, self.setup, self._level_at)
        self.disconnect()
        feed = Feed(
            source, lambda own: self._hand(feed, self._receive, own), lambda own: self._hand(feed, self._end, own)
        )
        self.feed = feed
        feed.start()

    def disconnect(self) -> None:
        feed, self.feed, self.monitor, self.status = self.feed, None, None, "connecting"
        if feed:
            feed.is_wanted = False
        self._end_sitting()

    async def close(self) -> None:
        feed = self.feed
        self.disconnect()
        if feed:
            await asyncio.to_thread(feed.join, RELEASE_SECONDS)

    def _hand(self, feed: Feed, function: Callable[[Any], None], value: Any) -> None:
        """From the feed's thread. It waits, so that a fast replay piles nothing up."""

        async def call() -> None:
            if feed is self.feed:
                with self._reporting():
                    function(value)

        if feed.is_wanted:
            asyncio.run_coroutine_threadsafe(call(), self._loop).result()

    def _receive(self, arrival: Arrival) -> None:
        is_first, layout = self.monitor is None, arrival.piece.layout
        is_news = self.status != "live" or not self.monitor or self.monitor.layout is not layout
        if not self.monitor or self.monitor.layout is not layout:
            try:
                self.monitor = Monitor(layout)
            except MindloadError:
                self.disconnect()
                raise
        self.monitor.receive(arrival.piece)
        # A replay or a simulation has no stamps. It can be late on a busy machine, but never lost.
        self._heard, self.status = math.inf if arrival.piece.stamp is None else time.monotonic(), "live"
        if is_first and self.setup.decoder:
            self._enrol(self._suggested_code(), "watch")
        if is_news:
            self.changed(self.notice)
        if self.sitting:
            try:
                self.sitting.receive(arrival)
            except MindloadError:  # such as a stream that has returned without the decoder's channels
                self.sitting.stop()
                raise

    def _end(self, error: Exception | None) -> None:
        if not self.monitor:
            self.disconnect()
        else:
            self.status = "ended"
            if self.sitting:
                self.sitting.stop()
        if error:
            log.warning("%s", error)
        self.changed(str(error) if error else "")

    def _level_at(self, moment: float) -> Level:
        """The simulated headset's. This alone is called from the feed's thread, and it only reads."""
        sitting = self.sitting
        block = sitting.block if sitting else None
        if sitting and sitting.stage == "watch":
            return self.simulated_level
        return block.plan.level if sitting and sitting.running and block and block.covers(moment) else "low"

    def tick(self) -> None:
        """Every TICK_SECONDS: notice silence, and send the electrodes' signal."""
        if not self.monitor or self.status == "ended":
            return
        silence, self._ticks = time.monotonic() - self._heard, self._ticks + 1
        with self._reporting():
            if silence > SILENCE_SECONDS and self.status == "live":
                self.status = "lost"
                self.changed(self.notice)
            if self.sitting and self.status == "lost":
                self.sitting.receive(None)
                if silence > PATIENCE_SECONDS:
                    self.sitting.interrupt("The signal was lost.")
            if self.screen in ("fit", "watch") and self._ticks % CONTACT_TICKS == 0:
                contacts = self.monitor.contacts() if self.status == "live" else []
                self.send({"type": "contacts", "contacts": [contact._asdict() for contact in contacts]})
            if self.screen == "fit":
                self.send({"type": "traces", "rate": TRACE_RATE, "traces": self.monitor.traces()})

    # What pages see

    def welcome(self, send: Callable[[dict[str, Any]], None]) -> None:
        """Bring a page that has just opened up to date."""
        if self.sitting:
            send(self.sitting.history())
        send(self.view())

    def changed(self, notice: str = "") -> None:
        self.notice = notice
        self.send(self.view())

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """Show an error on the page. Nothing goes on as if it were recorded once the disk has refused it."""
        try:
            yield
        except MindloadError as error:
            self.changed(str(error))
        except OSError as error:
            if self.sitting:
                with suppress(OSError):
                    self.sitting.stop()
            self.changed(f"Recording has stopped: cannot write to {self.setup.folder} ({error.strerror or error}).")

    def view(self) -> dict[str, Any]:
        source = self.feed.source if self.feed else None
        view: dict[str, Any] = {
            "type": "state",
            "screen": self.screen,
            "notice": self.notice,
            "source": source and {"title": source.title, "origin": source.origin, "status": self.status},
            "speed": source.clock.speed if source else 1.0,
            "sites": self.monitor.sites if self.monitor else [],
            "hasDecoder": self.setup.decoder is not None,
            "simulatedLevel": self.simulated_level if source and source.follows_task else None,
            "sitting": self.sitting.view() if self.sitting else None,
        }
        if self.screen == "connect":
            boards = [{"name": name, "title": own.title, "address": own.address} for name, own in BOARDS.items()]
            return view | {"boards": boards, "streams": self.streams, "isSearching": self._search is not None}
        root = self._study().root
        view |= {"watchFolder": str(root / WATCH), "dataset": shlex.quote(f"bids={root}")}
        return view | ({"code": self._suggested_code(), "resumable": self._resumable()} if self.screen == "fit" else {})

    def _study(self) -> Study:
        assert self.feed
        return Study.within(self.setup.folder, self.feed.source.origin)

    def _suggested_code(self) -> str:
        return self.setup.participant or self._study().next_code()

    def _resumable(self) -> list[dict[str, Any]]:
        """The latest calibrations on these channels."""
        assert self.monitor
        offers = []
        for visit in self._study().latest_visits(RESUMABLE):
            with suppress(MindloadError):  # one damaged table must not keep everyone else from recording
                blocks = visit.blocks()
                if blocks and set(channels_of(blocks[0])) == set(self.monitor.layout.channels):
                    about = {"code": visit.code, "done": len(blocks), "date": _date_of(blocks[-1].header)}
                    offers.append(about | {"isFinished": len(blocks) == blocks_planned(len(blocks))})
        return offers


def _date_of(file: Path) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(file.stat().st_mtime))
