"""Reading a headset directly, through BrainFlow."""

from __future__ import annotations

import importlib.resources
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from mindload import Array, MindloadError, Signal
from mindload.errors import log, require, suggestion
from mindload.lazy import np
from mindload_datasets.reading import Reading
from mindload_datasets.units import VOLTS

from ..decoders.options import naming
from .lsl import PATIENCE_SECONDS, POLL_SECONDS, SEARCH_SECONDS, channel_names, lsl_clock, on_lsl_clock
from .pieces import GapFinder, Pick, Piece
from .senders import say_assumed

PLAYBACK = "playback"


class Board(NamedTuple):
    title: str
    constant: str  # in BrainFlow's BoardIds
    address: str = ""  # the field of BrainFlowInputParams that tells it from others


BOARDS = {
    "openbci-cyton": Board("OpenBCI Cyton", "CYTON_BOARD", "serial_port"),
    "openbci-daisy": Board("OpenBCI Cyton with Daisy", "CYTON_DAISY_BOARD", "serial_port"),
    "openbci-ganglion": Board("OpenBCI Ganglion", "GANGLION_NATIVE_BOARD", "mac_address"),
    "muse-2": Board("Muse 2", "MUSE_2_BOARD", "mac_address"),
    "muse-s": Board("Muse S", "MUSE_S_BOARD", "mac_address"),
    "muse-2016": Board("Muse 2016", "MUSE_2016_BOARD", "mac_address"),
    "crown": Board("Neurosity Crown", "CROWN_BOARD", "serial_number"),
    "unicorn": Board("Unicorn Hybrid Black", "UNICORN_BOARD", "serial_number"),
    "synthetic": Board("BrainFlow's synthetic board", "SYNTHETIC_BOARD"),
}


class Wanted(NamedTuple):
    """What `--board` asks for."""

    name: str  # in BOARDS
    address: str  # a port, an address or a serial number; for a playback, its file
    is_playback: bool

    @staticmethod
    def of(text: str) -> Wanted:
        """From `NAME`, `NAME=ADDRESS` or `playback:NAME=FILE`."""
        word, _, address = (part.strip() for part in text.partition("="))
        word = word.lower().replace("_", "-")
        is_playback = word.startswith(PLAYBACK)
        word = word.removeprefix(PLAYBACK).lstrip(":-")
        name = f"openbci-{word}" if f"openbci-{word}" in BOARDS else word
        if is_playback and not (name and Path(address).expanduser().is_file()):
            raise MindloadError("A playback needs its board and a file that exists: playback:openbci-cyton=FILE.")
        if name not in BOARDS:
            raise MindloadError(f"There is no board '{name}'. {suggestion(name, BOARDS)}")
        if BOARDS[name].address == "serial_port" and not address:
            raise MindloadError(f"The board {name} needs its dongle's port, as in {name}=COM3 or {name}=/dev/ttyUSB0.")
        return Wanted(name, address, is_playback)

    @property
    def title(self) -> str:
        return f"Playback of {Path(self.address).name}" if self.is_playback else BOARDS[self.name].title


def _brainflow() -> Any:
    require(["brainflow"], "live", "--board")
    from brainflow import board_shim

    # BrainFlow looks for its library beside a module. Python 3.11 can only look in a package, and BrainFlow then
    # falls back on pkg_resources, which setuptools no longer has.
    board_shim.files = lambda _: importlib.resources.files("brainflow")
    board_shim.BoardShim.disable_board_logger()
    return board_shim


class BoardReader:
    """The pieces of a playback to its end, or of a headset for ever: when that is lost, it is opened again."""

    def __init__(self, wanted: Wanted, pick: Pick, reading: Reading) -> None:
        self.flow, self.wanted, self.reading = _brainflow(), wanted, reading
        lsl_clock()  # loads liblsl now, so that the first samples do not wait for it
        self.number = self.flow.BoardIds[BOARDS[wanted.name].constant].value
        self.about = self.flow.BoardShim.get_board_descr(self.number)
        rows = self.about["eeg_channels"]
        usual = self.about["eeg_names"].split(",") if "eeg_names" in self.about else []
        if usual and wanted.name.startswith("openbci") and not reading.channels:
            say_assumed(wanted.name, tuple(usual))
        with naming(wanted.title):
            # BrainFlow's names are only the usual wiring, so a list replaces them without a warning.
            names = channel_names([] if reading.channels else usual, len(rows), reading.channels)
            places = pick(names)
        self.rows, self.channels = [rows[place] for place in places], tuple(names[place] for place in places)

    def __iter__(self) -> Iterator[Piece | None]:
        try:
            yield from self._connection()
        except self.flow.BrainFlowError as error:
            remedy = "Check that it is on and in reach, that no other program holds it, and its port or address."
            if self.wanted.is_playback:
                remedy = f"Give a file that BrainFlow wrote for the board {self.wanted.name}."
            raise MindloadError(f"{self.wanted.title}: BrainFlow cannot open it ({error}). {remedy}") from None
        while not self.wanted.is_playback:
            log.warning("Lost %s. Waiting for it to return.", self.wanted.title)
            yield None
            time.sleep(SEARCH_SECONDS)
            with suppress(self.flow.BrainFlowError):
                yield from self._connection()

    def _connection(self) -> Iterator[Piece | None]:
        rate = float(self.reading.rate or self.about["sampling_rate"])
        gaps = GapFinder(Signal(np.empty((len(self.rows), 0)), rate, self.channels))
        with self._opened() as board:
            log.info(
                "%s Reading %s: %d channels at %g Hz.", time.strftime("%X"), self.wanted.title, len(self.rows), rate
            )
            is_silent = True
            for block in on_lsl_clock(self._blocks(board), lsl_clock):
                is_silent = is_silent and block is None
                yield from gaps.pieces(*block) if block else [None]
        if is_silent and self.wanted.is_playback:
            raise MindloadError(f"{self.wanted.address} holds no samples of the board {self.wanted.name}.")

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        settings, number = self.flow.BrainFlowInputParams(), self.number
        if self.wanted.is_playback:
            settings.master_board, number = number, self.flow.BoardIds.PLAYBACK_FILE_BOARD.value
            settings.file = str(Path(self.wanted.address).expanduser().absolute())
        elif BOARDS[self.wanted.name].address:
            setattr(settings, BOARDS[self.wanted.name].address, self.wanted.address)
        board = self.flow.BoardShim(number, settings)
        board.prepare_session()
        try:
            if self.wanted.is_playback:
                board.config_board("old_timestamps")  # so that the recording's gaps show, and a busy machine makes none
            board.start_stream()
            yield board
        finally:
            board.release_session()

    def _blocks(self, board: Any) -> Iterator[tuple[Array, Array] | None]:
        """Volts and Unix times, until the board is lost or falls silent."""
        volts, heard = VOLTS["uV" if self.reading.units == "auto" else self.reading.units], time.monotonic()
        with suppress(self.flow.BrainFlowError):
            while True:
                table = board.get_board_data()
                if table.shape[1]:
                    heard = time.monotonic()
                elif time.monotonic() - heard > PATIENCE_SECONDS:
                    return
                yield (volts * table[self.rows], table[self.about["timestamp_channel"]]) if table.shape[1] else None
                time.sleep(POLL_SECONDS)
