"""Guiding a person through the recordings that a decoder adapts on."""

from __future__ import annotations

import re
import shlex
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import click

from mindload import Array, MindloadError, Signal, check_writable, drafted
from mindload.lazy import np

from ..decoders import Decoder, adapting
from .pieces import Piece

SETTLING_SECONDS = 3.0  # after the key press, which is a movement
DEFAULT_SECONDS = 60.0
ATTEMPTS = 3


def files_for(decoder: Decoder, folder: Path) -> dict[str, Path]:
    """Where each class's recording will go. Nobody is asked to sit through one that could not be saved."""
    decoder.check_adaptable()
    safe = {name: re.sub(r"\W+", "-", name) for name in adapting.wanted(decoder)}
    files = {name: folder / f"{place}-{safe[name]}_raw.fif" for place, name in enumerate(safe, 1)}
    if any(file.exists() for file in files.values()):
        raise MindloadError(
            f"{folder} holds adaptation recordings already. Choose another folder, or use them with {_options(files)}"
        )
    check_writable(min(files.values()))
    return files


def guided(decoder: Decoder, pieces: Iterator[Piece | None], files: dict[str, Path], seconds: float | None) -> Decoder:
    """The decoder, adapted on recordings that are made now and saved for later use."""
    next(filter(None, pieces))  # instructions are of no use before there is a signal
    seconds = seconds or max(decoder.adapt_seconds or DEFAULT_SECONDS, (adapting.FEWEST_WINDOWS + 1) * decoder.seconds)
    signals = {}
    for step, (name, file) in enumerate(files.items(), 1):
        baseline = decoder.card.get("baseline") if decoder.access == "baseline" else None
        conditions = ", ".join(baseline or decoder.conditions[decoder.classes.index(name)])
        _say(f"\nRecording {step} of {len(files)}: '{name}' workload for {seconds:g} s. In training: {conditions}.")
        _say("Do the same as in training. Keep your head and jaw still, and do not speak.")
        signals[name] = _usable_recording(decoder, pieces, name, seconds)
        try:
            with drafted(file) as draft:
                signals[name].to_raw().save(draft, fmt="double", verbose="error")
        except OSError as error:
            raise MindloadError(f"Cannot write {file}: {error.strerror or error}. Choose another folder.") from None
    _say(f"\nDone. To use these recordings again: {_options(files)}")
    return decoder.adapt(signals)


def _usable_recording(decoder: Decoder, pieces: Iterator[Piece | None], name: str, seconds: float) -> Signal:
    for _ in range(ATTEMPTS):
        _say("Press Enter to start.")
        _await_enter(pieces)
        _say("Begin now.")
        _recorded(pieces, SETTLING_SECONDS)
        signal = _recorded(pieces, seconds)
        kept = [usable for epochs in adapting.usable_windows(decoder, signal) for usable in epochs.kept]
        _say(f"\aStop. {sum(kept)} of {len(kept)} windows are usable.")
        if sum(kept) >= max(adapting.FEWEST_WINDOWS, len(kept) / 2):
            return signal
        _say("That is too few. Check the electrodes, and try again.")
    raise MindloadError(f"{ATTEMPTS} recordings of '{name}' had too little usable signal. Check the electrodes.")


def _await_enter(pieces: Iterator[Piece | None]) -> None:
    """The stream is read meanwhile, or the recording would begin with stale samples."""
    pressed = threading.Event()

    def discard() -> None:
        while not pressed.is_set():
            next(pieces)

    with ThreadPoolExecutor(1) as pool:
        discarding = pool.submit(discard)
        try:
            if not sys.stdin.readline():
                raise MindloadError("--guide waits for Enter, but its input has ended. Run it in a terminal.")
        finally:
            pressed.set()
        discarding.result()


def _recorded(pieces: Iterator[Piece | None], seconds: float) -> Signal:
    """The next stretch of signal. It starts again if the stream does."""
    layout, parts, count = None, list[Array](), 0
    while layout is None or count < seconds * layout.rate:
        piece = next(pieces)
        if piece:
            if piece.layout is not layout:
                layout, parts, count = piece.layout, [], 0
            parts.append(piece.bridged())
            count += parts[-1].shape[1]
    return replace(layout, data=np.hstack(parts))


def _options(files: dict[str, Path]) -> str:
    return " ".join(f"--adapt {shlex.quote(f'{name}={file}')}" for name, file in files.items())


def _say(text: str) -> None:
    click.echo(text, err=True)
