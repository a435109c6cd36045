"""`mindload measure`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from mindload import MindloadError
from mindload.cli import dataset_spec, results_folder, run_options, runner_from, setting_from
from mindload_tools.decoders import portable
from mindload_tools.decoders.headsets import channel_list

from .measuring import measured, one_person
from .settings import Measurement

PATH = click.Path(path_type=Path)


@click.command("measure")
@click.argument("recordings", metavar="[RECORDING]...", type=PATH, nargs=-1)
@click.option("--dataset", metavar="NAME[=PATH]", help="A study, such as files=FOLDER.")
@click.option("--baseline", metavar="CONDITION|RECORDING", help="What the other conditions are shown against.")
@click.option("--measure", "measures", metavar="NAME", multiple=True, help="Repeatable; the first is the primary one.")
@click.option("--decoder", type=PATH, metavar="FILE", help="Add a decoder's output as the measure `decoder`.")
@click.option("--effect", type=float, metavar="DZ", help="Give the people that a next study needs for this effect.")
@click.option("--preprocess", metavar="NAME", multiple=True, help="A recipe, or single steps.  [default: clean]")
@click.option("--channels", metavar="A,B,…", help="Of a RECORDING that names none: its sites in order, or its cap.")
@click.option("--rate", type=float, metavar="HZ", help="Of a RECORDING that does not give it.")
@run_options("--set", "--jobs", "--cluster", "--cache", "--out")
def measure_command(recordings: tuple[Path, ...], **options: Any) -> None:
    """Say which condition was the most demanding, for whom, and how surely.

    Give a study with --dataset, or one person's RECORDINGs, each a condition. It needs no training, and no order of the
    conditions. The experiment.toml of an earlier measurement, in their place, repeats it.
    """
    runner, out = runner_from(options), results_folder(options)
    reading = {"files.channels": channel_list(options.pop("channels") or ""), "files.rate": options.pop("rate")}
    given = {key: value for key, value in options.items() if value not in (None, ())}
    given["set"] = {key: value for key, value in reading.items() if value} | dict(map(setting_from, options["set"]))
    if len(options["preprocess"]) == 1:
        [given["preprocess"]] = options["preprocess"]
    if options["decoder"] and not portable.is_named(options["decoder"]):
        given["decoder"] = options["decoder"].absolute()
    if options["dataset"]:
        given["dataset"] = dataset_spec(options["dataset"])
    click.echo(measured(_measurement(recordings, given), runner, out))


def _measurement(recordings: tuple[Path, ...], given: dict[str, Any]) -> Measurement:
    if len(recordings) == 1 and recordings[0].suffix.lower() == ".toml":
        return Measurement.from_file(recordings[0], given)
    if bool(recordings) == ("dataset" in given):
        raise MindloadError("Give either a study, as in --dataset files=FOLDER, or one person's recordings.")
    for path in recordings:
        if path.is_dir() and not path.suffix:
            raise MindloadError(f"{path} is a folder. For the study in it, write --dataset files={path}.")
    if recordings:
        given["dataset"], given["baseline"] = one_person(recordings, given.get("baseline", ""))
    return Measurement.of(given)
