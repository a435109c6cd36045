"""The command `app`."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from mindload import MindloadError, check_writable
from mindload.errors import require
from mindload_tools.decoders import Decoder
from mindload_tools.decoders.options import PATH, decoder_from, decoder_options, naming, reading_from
from mindload_tools.live.command import board_option, check_one_source, replay_option

PORT = 8642
FOLDER = "mindload-recordings"


@click.command()
@board_option
@replay_option
@click.option("--decoder", type=PATH, metavar="FILE", help="Skip the calibration, and watch with this decoder.")
@click.option("--participant", metavar="CODE", help="Letters and digits.  [default: the next free number]")
@click.option("--out", type=PATH, default=FOLDER, metavar="FOLDER", help=f"For the recordings.  [default: {FOLDER}]")
@click.option("--port", type=click.IntRange(0, 65535), default=PORT, metavar="N", help=f"[default: {PORT}; 0 is any]")
@click.option("--browser/--no-browser", default=True, help="Whether to open the page.")
@click.option(
    "--speed", type=click.FloatRange(1, 1000), default=1.0, metavar="X", help="Of a replay or the simulated headset."
)
@decoder_options
def app(**options: Any) -> None:
    """Open a page that fits a headset, calibrates and tests a person's own decoder, and shows their workload.

    Without --board, --stream or --replay, the page offers them all. `--board simulated` needs no headset.
    """
    require(["tornado", "pybv"], "live", "The app")
    import asyncio

    from .server import serve
    from .sources import Setup, choice_from
    from .study import participant_code

    check_one_source(options)
    if options["adapt"] and not options["decoder"]:
        raise MindloadError("--adapt adapts the decoder of --decoder. Give that too.")
    folder: Path = options["out"].expanduser()
    check_writable(folder / "participants.tsv")
    setup = Setup(
        folder,
        choice=choice_from(options),
        reading=reading_from(options),
        decoder=_decoder(options) if options["decoder"] else None,
        participant=participant_code(options["participant"]) if options["participant"] else "",
        speed=options["speed"],
        smooth=options["smooth"],
        mains=options["mains"],
    )
    with suppress(KeyboardInterrupt):
        asyncio.run(serve(setup, options["port"], options["browser"]))


def _decoder(options: dict[str, Any]) -> Decoder:
    decoder = decoder_from(options["decoder"], options if options["replay"] else options | {"units": "auto"})
    with naming(options["decoder"]):
        decoder.check_causal()
        if decoder.access != "baseline":  # the page records a rest itself
            decoder.check_ready()
    return decoder
