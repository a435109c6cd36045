"""The commands `train`, `card` and `predict`."""

from __future__ import annotations

import json
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import click

from mindload import MindloadError, check_writable
from mindload.cli import experiment_from, experiment_options, runner_from
from mindload.engine import write_csv
from mindload.errors import log
from mindload.lazy import pd

from . import cards, portable, storage, training
from .headsets import HEADSETS
from .options import PATH, advise, decoder_from, decoder_options, naming, read, reading_from
from .windows import OK
from .world import OUTSIDE

PICTURES = (".png", ".svg", ".pdf")


@click.command()
@experiment_options("--out", "--evaluator", "--reference", "--cluster")
@click.option("--out", type=PATH, metavar="FILE", required=True, help="The decoder to write.")
@click.option("--overwrite", is_flag=True, help="Replace that file if it exists.")
@click.option("--headset", metavar="NAME|A,B,…", help=f"Use only these channels, or those of {', '.join(HEADSETS)}.")
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Of the final fit.  [default: 0]")
@click.option("--score/--no-score", default=True, help="Whether to score held-out subjects for the model card.")
def train(out: Path, overwrite: bool, headset: str | None, seed: int, score: bool, **options: Any) -> None:
    """Fit one model on every subject, and save it as a decoder."""
    if out.is_dir():
        raise MindloadError(f"Cannot write the decoder to {out}, which is a folder. Name a file.")
    if out.exists() and not overwrite:
        raise MindloadError(f"{out} exists already. Choose another --out, or replace it with --overwrite.")
    check_writable(out)
    runner = runner_from(options)
    experiment = experiment_from(options)
    decoder = training.train(experiment, headset=headset, seed=seed, score=score, runner=runner)
    decoder.save(out)
    click.echo(f"{cards.text(decoder.card)}\n\nThe decoder is in {out}")


@click.command()
@click.argument("file", type=PATH)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every setting.")
def card(file: Path, as_json: bool) -> None:
    """Show what the decoder in FILE was trained on, and how it scored."""
    show = partial(json.dumps, indent=1) if as_json else cards.text
    if portable.is_named(file):
        click.echo(show(portable.card()))
        return
    with storage.opened(file) as (manifest, _):
        shown = show(manifest["card"])
    click.echo(shown)


@click.command()
@click.argument("file", type=PATH)
@click.argument("recordings", type=PATH, nargs=-1, required=True)
@decoder_options
@click.option("--plot", type=PATH, metavar="FILE", help=f"Draw workload over time, as {', '.join(PICTURES)}.")
@click.option("--overwrite", is_flag=True, help="Replace the plot's file if it exists.")
def predict(file: Path, recordings: tuple[Path, ...], plot: Path | None, overwrite: bool, **options: Any) -> None:
    """Apply the decoder in FILE to RECORDINGS, and print a CSV row per window.

    FILE may be the word portable: that decoder needs no training, only --adapt with a minute of the person's rest.
    """
    if plot and (plot.suffix.lower() not in PICTURES or not plot.parent.is_dir()):
        raise MindloadError(f"--plot {plot} must end in {', '.join(PICTURES)}, and lie in a folder that exists.")
    if plot and plot.exists() and not overwrite:
        raise MindloadError(f"{plot} exists already. Choose another --plot, or replace it with --overwrite.")
    if plot:
        check_writable(plot)
    decoder, reading = decoder_from(file, options), reading_from(options)
    decoder.check_ready()
    stems, tables = Counter(path.stem for path in set(recordings)), []
    for path in dict.fromkeys(recordings):
        signal = read(decoder, path, reading)
        with naming(path):
            table = decoder.predict(signal, options["smooth"])
            tables.append(table)
        table.insert(0, "recording", path.stem if stems[path.stem] == 1 else str(path))
        rebuilt = table.attrs["notes"].get("interpolated")
        if rebuilt:
            log.warning("%s: channels rebuilt from the others: %s.", path, rebuilt)
        interpolated = table.attrs["notes"].get("sites_interpolated")
        if interpolated:
            log.warning("%s: it lacks %s, which are interpolated from its other channels.", path, interpolated)
        reasons = Counter(table.loc[table["quality"] != OK, "quality"])
        if reasons:
            causes = "; ".join(f"{count} {reason}" for reason, count in reasons.most_common())
            log.warning("%s: no prediction for %d of %d windows (%s).", path, reasons.total(), len(table), causes)
        if reasons[OUTSIDE] > len(table) / 2:
            advise(decoder, path)
    table = pd.concat(tables, ignore_index=True)
    write_csv(table, sys.stdout)
    if plot:
        from ._plot import draw

        draw(table, decoder, plot)
