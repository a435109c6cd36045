"""How time and memory grow with the cohort, on simulated recordings of EEGMAT's size.

python benchmarks/scale.py
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import mindload.engine
from measure import measure
from mindload import Cohort, Context, Specialist
from mindload.engine import Workers


def cohorts():
    for subjects in (36, 360):
        dataset = {"use": "simulated", "subjects": subjects, "channels": 19, "seconds": 120, "rate": 500}
        dataset["continuous"] = False  # two recordings a subject
        experiment = mindload.Experiment(
            dataset=dataset, preprocess="paper", models="stack", evaluators="kfold", seeds=1
        )
        with tempfile.TemporaryDirectory() as scratch:
            (file := Path(scratch, "experiment.toml")).write_text(experiment.to_toml())
            script = (
                "import sys, mindload as m; m.Runner(sys.argv[1]).corpus(m.Experiment.from_file(sys.argv[2]).data()[0])"
            )
            cleaning = measure("-c", script, scratch, file, program=[sys.executable])
            folds = measure("run", file, "--cache", scratch, "--out", Path(scratch, "out"))
        print(
            f"{subjects} subjects: simulating and preprocessing {cleaning.seconds:.0f} s, the stack over 10 folds "
            f"{folds.seconds:.0f} s, all processes {max(cleaning.total_gb, folds.total_gb):.1f} GB",
            flush=True,
        )


def kernel(epochs=139_000, subjects=29):
    """One leave-one-out fold of `spectral`, calibration included, on random features of COG-BCI's size."""
    generator = np.random.default_rng(0)
    groups, labels = np.arange(epochs) * subjects // epochs, (generator.random(epochs) < 0.26).astype(int)
    x = generator.standard_normal((epochs, 70)) + 0.5 * generator.standard_normal((subjects, 70))[groups]
    x[:, :10] += 0.4 * labels[:, None]
    model = Specialist.named("spectral")
    cohort = Cohort({model.view.id: x}, labels, 0 * groups, groups, groups, groups, groups, ("low", "high"), (), 128.0)
    started = time.perf_counter()
    [fitted] = Workers(1).map("", [lambda: model.fit(cohort[groups > 0], Context())])
    auc = mindload.engine.score(labels[groups == 0], fitted.predict(cohort[groups == 0].features))["auc"]
    print(
        f"one fold of spectral on {epochs:,} epochs: {time.perf_counter() - started:.0f} s on one core, AUC {auc:.2f}",
        end="",
    )


if __name__ == "__main__":
    if sys.argv[1:] == ["--kernel"]:
        kernel()
    else:
        cohorts()
        fold = measure(__file__, "--kernel", program=[sys.executable])
        print(f"{fold.output}, {fold.total_gb:.1f} GB")
