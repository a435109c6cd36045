"""Seconds for every command, on simulated cohorts from small to large: from a shell, and as its Python call.

The Python call runs twice and the second is timed, so that its workers are running and its libraries are loaded.

    python benchmarks/matrix_commands.py [--size NAME ...] [--only NAME ...]
"""

import argparse
import hashlib
import logging
import os
import shutil
import tempfile
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np

import inputs
import mindload.engine
from measure import measure, timed
from mindload_datasets.reading import read_raw
from mindload_tools.check import audit
from mindload_tools.decoders import Decoder, train
from mindload_tools.report import write_report

ANALYSES = ["quality", "signature", "montage"]  # the others are the stack's work again, or need a second dataset


@contextmanager
def mirror(files, folder):
    """A server on loopback that offers these files as if they were EEGMAT."""
    (served := folder / "files/eegmat/1.0.0").mkdir(parents=True)
    with (served / "SHA256SUMS.txt").open("w") as sums:
        for place, file in enumerate(files):
            os.link(file, link := served / f"Subject{place:03}_1.edf")
            print(hashlib.sha256(file.read_bytes()).hexdigest(), link.name, file=sums)

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def replay(decoder, raw):
    stream = Decoder.load(decoder).stream(raw.ch_names, raw.info["sfreq"])
    return [stream.push(chunk) for chunk in np.array_split(raw.get_data(), 8 * round(raw.times[-1]), axis=1)]


def commands(data, address, scratch):
    """Each command's words, and its Python call if it has one. `OUT` and `CACHE` stand for a fresh folder each."""
    experiment, recording = data.experiment(models="stack"), data.recordings["file"][0]
    recipe = data.experiment(models="multiband", preprocess="stream")
    study = data.experiment(evaluators={"use": "study", "only": ANALYSES})
    files = {name: scratch / f"{name}.toml" for name in ("experiment", "recipe", "study")}
    for file, own in zip(files.values(), (experiment, recipe, study), strict=True):
        file.write_text(own.to_toml())
    results, decoder = (
        mindload.run(experiment, scratch / "results", cache=scratch / "cache").folder,
        scratch / "decoder",
    )
    train(recipe, score=False, runner=mindload.engine.Runner(scratch / "decoder-cache")).save(decoder)
    fresh = ["--cache", "CACHE", "--out", "OUT"]
    return {
        "list": ([], None),
        "describe": (["stack"], None),
        "new-plugin": (["view", "mine", "--out", "OUT"], None),
        "fetch": (["eegmat=OUT", "--mirror", address], None),
        "check": ([files["experiment"]], lambda cache, out: audit(experiment)),
        "run": ([files["experiment"], *fresh], lambda cache, out: mindload.run(experiment, out, cache=cache)),
        "study": (
            [files["study"], *fresh, "--only", ",".join(ANALYSES)],
            lambda cache, out: mindload.run(study, out, cache=cache),
        ),
        "report": ([results, "--out", "OUT"], lambda cache, out: write_report(results, out)),
        "train": (
            [files["recipe"], "--no-score", *fresh],
            lambda cache, out: train(recipe, score=False, runner=mindload.engine.Runner(cache)).save(out),
        ),
        "card": ([decoder], lambda cache, out: Decoder.load(decoder).card),
        "predict": ([decoder, recording], lambda cache, out: Decoder.load(decoder).predict(read_raw(recording))),
        "live": (
            [decoder, "--replay", recording, "--speed=0", "--no-publish"],
            lambda cache, out: replay(decoder, read_raw(recording)),
        ),
    }


@contextmanager
def fresh_places(scratch):
    """A copy of the cache that `run` left, and a place for output."""
    with tempfile.TemporaryDirectory(dir=scratch) as own:
        yield shutil.copytree(scratch / "cache", Path(own, "cache"), copy_function=os.link), Path(own, "out")


def rows(size, only, scratch):
    data = inputs.simulated(size, scratch / "input")
    with mirror(data.recordings["file"], scratch / "server") as address:
        for name, (words, call) in commands(data, address, scratch).items():
            if only and name not in only:
                continue
            with fresh_places(scratch) as (cache, out):
                places = {"CACHE": cache, "OUT": out, "eegmat=OUT": f"eegmat={out}"}
                line = (
                    f"{name}: command line {measure(name, *(places.get(word, word) for word in words)).seconds:.2f} s"
                )
            for _ in range(2 if call else 0):
                with fresh_places(scratch) as places:
                    seconds, _ = timed(partial(call, *places))
            yield f"{line}, API {seconds:.2f} s" if call else line


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--size", nargs="+", choices=inputs.SIZES, default=list(inputs.SIZES))
    parser.add_argument("--only", nargs="+", help="commands")
    given = parser.parse_args()
    mindload.errors.log.setLevel(logging.ERROR)
    for size in given.size:
        with tempfile.TemporaryDirectory() as scratch:
            for line in rows(size, given.only, Path(scratch)):
                print(size, line, flush=True)


if __name__ == "__main__":
    main()
