import subprocess
import sys

SCRIPT = """
import sys
sys.modules.update(dict.fromkeys(["braindecode", "safetensors", "huggingface_hub"]))

class NoTorch:  # SciPy and scikit-learn would stumble over a None for torch
    def __init__(self, finder):
        self.finder = finder
    def __getattr__(self, name):
        return getattr(self.finder, name)
    def find_spec(self, name, *rest):
        return None if name == "torch" else self.finder.find_spec(name, *rest)

sys.meta_path[:] = map(NoTorch, sys.meta_path)
from mindload import Experiment, MindloadError, run

small = {"use": "simulated", "subjects": 2, "seconds": 10, "channels": 4}
def experiment(model):
    return Experiment(dataset=small, sources={"other": small | {"seed": 1}}, models=[model], seeds=1)

print(len(run(experiment("psd-linear"), cache=sys.argv[1], jobs=1).scores))
for name in "eegnet conformer mlp multitask dann cbramod cbramod-random".split():
    try:
        run(experiment(name), cache=sys.argv[1], jobs=1)
    except MindloadError as error:
        print(error)
"""


def test_the_classical_pipeline_runs_and_deep_components_say_what_to_install(cache):
    done = subprocess.run([sys.executable, "-c", SCRIPT, cache], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    scored, *errors = done.stdout.splitlines()
    assert scored == "4"
    assert len(errors) == 7
    assert all("mindload[deep]" in error for error in errors)
