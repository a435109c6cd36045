"""What each numerical routine of our own saves: a whole command with it, and with a library's routine in its place.

python benchmarks/speed/own_routines.py EEGMAT_FOLDER [ROUTINE]...

Times are CPU seconds of one process, start-up and the library's import included. A routine stays if the command takes
at least a fifth less time with it.
"""

import importlib
import resource
import runpy
import subprocess
import sys
import tempfile
from functools import cache
from typing import NamedTuple

from parts import library_routines

EEGMAT = "--dataset eegmat={eegmat} --seeds 1"
TWELVE = f"{EEGMAT} --set eegmat.subjects=12"
COMMANDS = {
    "default": "run --dataset eegmat={eegmat}",
    "paper": f"run {TWELVE} --preprocess paper --model csp",
    "dense": "run --seeds 1 --set simulated.subjects=6 --set simulated.channels=64 --preprocess paper --model csp",
    "csp": f"run {EEGMAT} --model csp",
    "riemann": f"run {EEGMAT} --model riemann",
    "spectral": f"run {TWELVE} --model spectral",
    "conformer": f"run {EEGMAT} --set eegmat.subjects=6 --model conformer",
    "three-classes": "run --seeds 1 --set simulated.classes=3 --model csp",
    "tlcenter": f"run {TWELVE} --source simulated --model csp --align tlcenter",
    "large": "train --no-score --set simulated.subjects=20 --set simulated.seconds=400 --epochs-per-subject all "
    "--model spectral",
    "predict": "predict {scratch}/multiband.decoder {eegmat}/Subject35_1.edf",
    "predict-riemann": "predict {scratch}/riemann.decoder {eegmat}/Subject35_1.edf",
    "rerun": "run --dataset eegmat={eegmat} --set eegmat.subjects=12 --model csp --model riemann --model psd-linear",
    "eegnet": f"run {EEGMAT} --set eegmat.subjects=8 --model eegnet",
    "train-eegnet": f"train --no-score {TWELVE} --model eegnet",
    "train-conformer": f"train --no-score {EEGMAT} --set eegmat.subjects=4 --model conformer",
}


class Routine(NamedTuple):
    ours: str  # where it is defined; `library_routines` has its counterpart under the routine's key
    command: str


ROUTINES = {
    "ica": Routine("mindload_preprocessing.infomax:extended_infomax", "paper"),
    "iclabel": Routine("mindload_preprocessing.iclabel:class_probabilities", "dense"),
    "oas": Routine("mindload_features.covariance:oas", "csp"),
    "matrix_function": Routine("mindload_features.geometry:matrix_function", "predict"),
    "tangent_vectors": Routine("mindload_features.geometry:tangent_vectors", "predict-riemann"),
    "logarithms": Routine("mindload_features.geometry:quick_logarithms", "riemann"),
    "mean": Routine("mindload_features.geometry:riemannian_mean", "tlcenter"),
    "diagonaliser": Routine("mindload_features.csp:joint_diagonaliser", "three-classes"),
    "svm": Routine("mindload_models.svm:_ExactKernel", "spectral"),
    "approximate_svm": Routine("mindload_models.svm:_NystroemKernel", "large"),
    "ridge": Routine("mindload_models.ridge:_SharedGram", "default"),
    "auc": Routine("mindload.engine.scoring:_auc", "rerun"),
    "holm": Routine("mindload.engine.scoring:holm", "rerun"),
    "wilcoxon": Routine("mindload_evaluation.statistics:wilcoxon_p", "rerun"),
    "eegnet": Routine("mindload_models._modules:EegnetEncoder", "train-eegnet"),
    "elu": Routine("mindload_models._modules:Elu", "eegnet"),
    "dropout": Routine("mindload_models._modules:Dropout", "conformer"),
    "conformer_filters": Routine("mindload_models._modules:FusedFilters", "train-conformer"),
    "attention": Routine("mindload_models._modules:Attention", "conformer"),
}


def run_with_library(name):
    """Run the command line in this process, with a routine replaced before any other module can import it."""
    module, attribute = ROUTINES[name].ours.split(":")
    module = importlib.import_module(module)
    getattr(module, attribute)  # fails if the routine has been renamed
    setattr(module, attribute, getattr(library_routines, name))
    runpy.run_module("mindload", run_name="__main__")


def cpu_seconds(*arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(arguments)} failed:\n{done.stderr}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(scratch, eegmat, names):
    def timed(command, *program, cache=None, out=None):
        words = [word.format(eegmat=eegmat, scratch=scratch) for word in command.split()]
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            if words[0] != "predict":
                words += ["--jobs", "1", "--cache", cache or f"{folder}/cache", "--out", out or f"{folder}/out"]
            return cpu_seconds(*(program or ["-m", "mindload"]), *words)

    def kept_cache(command):
        return f"{scratch}/cache" if command == "rerun" else None

    @cache
    def ours(command):
        if command == "rerun":
            timed(COMMANDS[command], cache=kept_cache(command))
        if command.startswith("predict"):
            model = command.partition("-")[2] or "multiband"
            timed(f"train --no-score {TWELVE} --model {model}", out=f"{scratch}/{model}.decoder")
        return timed(COMMANDS[command], cache=kept_cache(command))

    print(f"{'routine':20}{'command':18}{'ours':>6}{'library':>9}{'saved':>7}")
    for name in names or ROUTINES:
        command = ROUTINES[name].command
        own = ours(command)
        library = timed(COMMANDS[command], __file__, "--replace", name, cache=kept_cache(command))
        print(f"{name:20}{command:18}{own:6.1f}{library:9.1f}{1 - own / library:7.0%}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    if sys.argv[1] == "--replace":
        replaced = sys.argv[2]
        del sys.argv[1:3]
        run_with_library(replaced)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            compare(scratch, sys.argv[1], sys.argv[2:])
