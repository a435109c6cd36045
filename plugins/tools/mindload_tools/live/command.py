"""The command `live`."""

from __future__ import annotations

import json
import logging
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import click

from mindload import MindloadError
from mindload.errors import log

from ..decoders import Row
from ..decoders.options import PATH, POSITIVE, advise, decoder_from, decoder_options, naming, read, reading_from
from ..decoders.world import OUTSIDE
from .boards import BOARDS, BoardReader, Wanted
from .guide import files_for, guided
from .lsl import Publisher, Receiver
from .pieces import Piece, replayed
from .session import NO_SIGNAL, Session

ADVISE_AFTER = 10  # windows outside the decoder's world

board_option = click.option(
    "--board", metavar="NAME[=ADDRESS]", help=f"Read a headset directly, through BrainFlow: {', '.join(BOARDS)}."
)
replay_option = click.option(
    "--replay", type=PATH, metavar="RECORDING", help="Play this recording instead of reading a stream."
)


def check_one_source(options: dict[str, Any]) -> None:
    """--stream goes with --replay, where it names the stream in an XDF file."""
    if options["board"] and (options["replay"] or options["stream"]):
        raise MindloadError("--board reads a headset directly. It goes with neither --replay nor --stream.")


@click.command()
@click.argument("file", type=PATH)
@board_option
@replay_option
@click.option("--speed", type=click.FloatRange(0), default=1.0, metavar="X", help="Of the replay; 0 is unlimited.")
@decoder_options
@click.option("--guide", type=PATH, metavar="FOLDER", help="First make the adaptation recordings, and keep them here.")
@click.option("--guide-seconds", type=click.FloatRange(8, 3600), metavar="N", help="Of each.  [default: as evaluated]")
@click.option("--publish/--no-publish", help="Send the output to an LSL stream, which the whole network can read.")
@click.option("--name", metavar="NAME", help="Of the LSL stream that is published.  [default: mindload]")
@click.option("--wait", type=POSITIVE, default=30, metavar="SECONDS", help="For the stream, at first.  [default: 30]")
@click.option("--seconds", type=POSITIVE, default=math.inf, metavar="N", help="Stop after this much signal.")
def live(file: Path, guide: Path | None, **options: Any) -> None:
    """Apply the decoder in FILE to an LSL stream or a headset, until Ctrl-C.

    The probabilities go to a gauge in the terminal, as JSON lines to a pipe or a file, and with --publish to an
    LSL stream. FILE may be the word portable, which needs no training: add --guide or --adapt for the person's rest.
    """
    check_one_source(options)
    replay, board = options["replay"], Wanted.of(options["board"]) if options["board"] else None
    if guide and (replay or options["adapt"]):
        raise MindloadError("--guide records a person from a stream. It goes with neither --replay nor --adapt.")
    if options["name"] is not None and not (options["name"].strip() and options["publish"]):
        raise MindloadError("--name names the published stream. Give a name and --publish, or leave it out.")
    # A stream's units say nothing of the files that `--guide` made from it, which are in volts.
    decoder, reading = decoder_from(file, options if replay else options | {"units": "auto"}), reading_from(options)
    with naming(file):
        decoder.check_causal()
    if not guide:
        decoder.check_ready()
    pieces: Iterator[Piece | None]
    if replay:
        signal = read(decoder, replay, reading)
        with naming(replay):
            decoder.check_ready(signal)
        pieces = replayed(signal, options["speed"])
    elif board:
        pieces = iter(BoardReader(board, decoder.pick, reading))
    else:
        pieces = iter(Receiver(decoder.pick, reading, options["wait"]))
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        outputs: list[Callable[[Row], object]] = []
        if options["publish"]:
            outputs.append(stack.enter_context(closing(Publisher(options["name"] or "mindload", decoder))))
        if guide:
            decoder = guided(decoder, pieces, files_for(decoder, guide), options["guide_seconds"])
        session = Session(decoder, options["smooth"])
        if not (sys.stdout.isatty() and sys.stderr.isatty()):  # they would scroll the gauge away
            outputs.insert(0, _print_json)  # first, so that Ctrl-C leaves no published row out of the record
        if sys.stderr.isatty():
            outputs.append(stack.enter_context(_gauge(session)))
        _run(session, pieces, outputs, options["seconds"])


def _run(
    session: Session, pieces: Iterator[Piece | None], outputs: list[Callable[[Row], object]], seconds: float
) -> None:
    import scipy.signal  # noqa: F401 (now, so that the first window does not wait, and so that its BLAS is limited)
    from threadpoolctl import threadpool_limits

    outside = 0  # windows in a row
    with threadpool_limits(1):  # waking threads takes longer than a window's arithmetic
        for piece in pieces:
            for row in session.push(piece):
                for output in outputs:
                    output(row)
                outside = outside + 1 if row["quality"] == OUTSIDE else 0
                if outside == ADVISE_AFTER:
                    advise(session.decoder, "The signal")
            if session.position >= seconds or (piece is None and session.seconds >= seconds):
                break


def _print_json(row: Row) -> None:
    click.echo(json.dumps({key: None if value != value else value for key, value in row.items()}))


@contextmanager
def _gauge(session: Session) -> Iterator[Callable[[Row], None]]:
    from rich.console import Console
    from rich.live import Live

    from ._gauge import Gauge

    gauge = Gauge(session.decoder)

    def show(row: Row) -> None:
        heard = session.stream and row["quality"] != NO_SIGNAL
        display.update(gauge.show(row, session.stream.windower.latest if session.stream and heard else None))

    with Live(console=Console(stderr=True), redirect_stdout=False) as display:

        def above_the_gauge(record: logging.LogRecord) -> bool:
            display.console.out(record.getMessage(), highlight=False)
            return False

        log.addFilter(above_the_gauge)
        try:
            yield show
        finally:
            log.removeFilter(above_the_gauge)
