"""Seconds for each command, model and evaluator, on simulated cohorts from small to large, as a Markdown table.

python benchmarks/speed/commands.py [--size NAME ...] [--only ROW ...]

A cell gives the Python call, whose workers are running and whose libraries are loaded, and then the command line, which
starts its own. Everything starts from the raw files and an empty cache, with one seed. Networks make one pass.
"""

import argparse
import logging
import tempfile
from functools import partial
from pathlib import Path

import mindload
import mindload_measure
from mindload.engine import Runner
from mindload_datasets.reading import read_raw
from mindload_tools.check import audit
from mindload_tools.decoders import Decoder, train
from parts import inputs
from parts.timing import from_scratch, measure, timed

RUNS = {
    "multiband": {},
    "portable": {"models": "portable"},
    "riemann": {"models": "riemann"},
    "stack": {"models": "stack", "preprocess": "paper"},
    "eegnet": {"models": {"use": "eegnet", "passes": 1}},
    "learning-curve": {"evaluators": "learning-curve"},
    "patterns": {"evaluators": "patterns"},
}


def cases(data, scratch):
    """By row: the command, and its Python call, which takes an empty folder."""

    def saved(name, settings):
        experiment = data.experiment(**{"preprocess": "stream", "models": "multiband"} | settings)
        file = scratch / f"{name}.toml"
        file.write_text(experiment.to_toml())
        return experiment, file

    def run(experiment, folder):
        return mindload.run(experiment, folder / "out", cache=folder / "cache")

    def measured(folder):
        return mindload_measure.measure(data.dataset, out=folder / "out", cache=folder / "cache")

    def trained(folder):
        return train(default, score=False, runner=Runner(folder / "cache"))

    def checked(folder):
        return audit(default, Runner(folder / "cache"))

    def predicted(folder):
        return Decoder.load(decoder).predict(read_raw(recording))

    default, file = saved("default", {})
    recording, decoder = data.recordings["file"][0], scratch / "decoder"
    trained(scratch).save(decoder)
    yield "list", partial(measure, "list"), None
    yield "check", partial(from_scratch, "check", file), checked
    yield "measure", partial(from_scratch, "measure", f"--dataset=files={data.dataset['path']}"), measured
    yield "train", partial(from_scratch, "train", file, "--no-score"), trained
    yield "predict", partial(measure, "predict", decoder, recording), predicted
    for name, settings in RUNS.items():
        experiment, own_file = saved(name, settings)
        yield name, partial(from_scratch, "run", own_file), partial(run, experiment)


def cell(command, call):
    if call is None:
        return f"– / {command().seconds:.1f}"
    with tempfile.TemporaryDirectory() as folder:
        seconds, _ = timed(partial(call, Path(folder)))
    return f"{seconds:.1f} / {command().seconds:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--size", nargs="+", choices=inputs.SIZES, default=list(inputs.SIZES))
    parser.add_argument("--only", nargs="+", metavar="ROW")
    given = parser.parse_args()
    mindload.errors.log.setLevel(logging.ERROR)
    rows = {}
    for place, size in enumerate(given.size):
        with tempfile.TemporaryDirectory() as scratch:
            for name, command, call in cases(inputs.simulated(size, Path(scratch, "input")), Path(scratch)):
                if given.only and name not in given.only:
                    continue
                if call and place == 0:
                    call(Path(tempfile.mkdtemp(dir=scratch)))  # loads what it needs
                rows.setdefault(f"`{name}`", []).append(cell(command, call))
    heads = [["", *(f"`{size}`" for size in given.size)], ["---"] * (1 + len(given.size))]
    for row in (*heads, *([name, *cells] for name, cells in rows.items())):
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
