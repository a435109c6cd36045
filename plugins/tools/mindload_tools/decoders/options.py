"""What `predict` and `live` have in common on the command line: opening a decoder and reading recordings for it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click

from mindload import MindloadError, Recording, Signal, Span
from mindload.engine import load_signal
from mindload.errors import log
from mindload_datasets.reading import Reading, read_raw

from . import adapting, cards
from .decoder import Decoder
from .headsets import channel_list

F = TypeVar("F", bound=Callable[..., Any])
PATH = click.Path(path_type=Path)
POSITIVE = click.FloatRange(0, min_open=True)
_OPTIONS: dict[str, dict[str, Any]] = {
    "--adapt": {
        "metavar": "[CLASS=]RECORDING",
        "multiple": True,
        "help": "The person's baseline, or their recording of one class; repeatable.",
    },
    "--smooth": {
        "type": click.FloatRange(0, 3600),
        "default": 0.0,
        "metavar": "SECONDS",
        "help": "Average the probabilities over this much of the past.",
    },
    "--stream": {
        "default": "",
        "metavar": "NAME",
        "help": "The LSL stream, live or in an XDF file, if there are several.",
    },
    "--channels": {"default": "", "metavar": "A,B,…", "help": "The sites in order, or a cap such as biosemi128."},
    "--variable": {"default": "", "metavar": "NAME", "help": "The array in a .mat or .npz file that has several."},
    "--rate": {"type": POSITIVE, "metavar": "HZ", "help": "The sampling rate, if the signal does not give it."},
    "--units": {"default": "auto", "metavar": "auto|V|mV|uV|nV", "help": "Of the samples.  [default: auto]"},
    "--mains": {"type": POSITIVE, "metavar": "HZ", "help": "Mains frequency.  [default: as in training]"},
    "--code": {
        "type": PATH,
        "metavar": "FILE",
        "multiple": True,
        "help": "Run this source of your own network or view.",
    },
    "--trust": {"metavar": "TYPE", "multiple": True, "help": "Let its estimator hold this type, by its full name."},
}


def decoder_options(command: F) -> F:
    for name, settings in reversed(_OPTIONS.items()):
        command = click.option(name, **settings)(command)
    return command


def reading_from(options: dict[str, Any]) -> Reading:
    channels = channel_list(options["channels"])
    return Reading(options["units"], options["rate"], channels, options["stream"], options["variable"])


def decoder_from(file: Path, options: dict[str, Any]) -> Decoder:
    """The decoder in a file, adapted on the recordings that the options name."""
    decoder = Decoder.load(file, options["code"], trust=options["trust"])
    decoder = replace(decoder, mains=options["mains"] or decoder.mains)
    if options["adapt"]:
        decoder = _adapted(decoder, options)
    log.info(cards.scope(decoder.card))
    for caution in cards.cautions(decoder.card):
        log.warning(caution)
    return decoder


def advise(decoder: Decoder, what: object) -> None:
    """Say what works for a signal that lies outside the decoder's world."""
    if decoder.adapted_on:
        log.warning("%s is unlike the person's adaptation recordings. Check the electrodes, or adapt anew.", what)
    else:
        log.warning("%s is unlike the decoder's training data, and gets no level there. %s", what, cards.OTHER_DEVICE)


def _adapted(decoder: Decoder, options: dict[str, Any]) -> Decoder:
    decoder.check_adaptable()
    given = [_adaptation(decoder, text) for text in options["adapt"]]
    adapting.check_cover(decoder, (name for name, _ in given))
    reading = reading_from(options)
    return decoder.adapt(
        {name: [read(decoder, path, reading) for own, path in given if own == name] for name in dict(given)}
    )


def _adaptation(decoder: Decoder, text: str) -> tuple[str, Path]:
    word, equals, path = text.partition("=")
    if equals and not Path(text).exists():
        return adapting.class_named(decoder, word), Path(path.strip()).expanduser()
    if decoder.access != "baseline":
        raise MindloadError(f"--adapt {text} does not say which class it is. {adapting.request(decoder)}")
    return decoder.classes[0], Path(text)


def read(decoder: Decoder, path: Path, reading: Reading) -> Signal:
    """A file's signal on the channels that the decoder takes."""
    recording = Recording(path.stem, "", (Span(""),), partial(read_raw, path, reading), (path,))
    signal = load_signal(recording, decoder.mains)
    with naming(path):
        return decoder.signal_of(signal)


@contextmanager
def naming(what: object) -> Iterator[None]:
    try:
        yield
    except MindloadError as error:
        raise MindloadError(f"{what}: {error}") from None
