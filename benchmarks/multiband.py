"""`multiband` beside `stack`: the time of a cold run on one core, the scores, and the time per live window.

python benchmarks/multiband.py eegmat=PATH [sam40=PATH]
"""

import sys
import tempfile
import time

import numpy as np

import mindload
from mindload_datasets.simulated import SITES


def cold_run(name, path, model):
    experiment = mindload.Experiment(dataset={"use": name, "path": path}, preprocess="stream", models=model, seeds=1)
    with tempfile.TemporaryDirectory() as cache:
        start = time.process_time()
        results = mindload.run(experiment, cache=cache, jobs=1)
        seconds = time.process_time() - start
    own = results.predictions.query("arm == @model")
    brier = ((own["p_high"] - (own["label"] == "high")) ** 2).groupby(own["subject"]).mean().mean()
    auc = results.scores.query("arm == @model")["auc"].mean()
    print(f"{name}, {model}: {seconds:.1f} CPU s, AUC {auc:.3f}, Brier {brier:.3f}")


def window(channels, rate):
    stream, view = mindload.Preprocessor.named("stream"), mindload.View.named("log-covariance")
    state, times, rng = {}, [], np.random.default_rng(0)
    for second in range(300):
        chunk = mindload.Signal(rng.normal(0, 1e-5, (channels, rate)), rate, SITES[:channels], second)
        start = time.process_time()
        view.extract(stream.push(chunk, state, {}))
        times.append(1e3 * (time.process_time() - start))
    print(f"cleaning and features, {channels} channels at {rate} Hz: {np.median(times):.1f} ms a window (median)")


if __name__ == "__main__":
    for cap in ((14, 128), (19, 500), (64, 1000)):
        window(*cap)
    for argument in sys.argv[1:]:
        for model in ("multiband", "stack"):
            cold_run(*argument.split("=", 1), model)
