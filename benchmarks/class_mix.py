"""How `--align subject` fares when a person's unlabelled epochs hold the classes in other shares than in training.

python benchmarks/class_mix.py eegmat=PATH
"""

import sys
from dataclasses import replace

import pandas as pd

import mindload.engine
from mindload_evaluation.splits import SubjectFolds, person

LOW_SHARES = (0, 0.1, 0.5, 0.75, 0.9, 1)
EPOCHS = 60


def mixed(epochs, share, seed):
    counts = round(EPOCHS * share), EPOCHS - round(EPOCHS * share)
    shuffled = epochs.sample(frac=1, random_state=seed)
    return pd.concat([shuffled[shuffled["label"] == label].head(count) for label, count in enumerate(counts)])


def folds(index, seed):
    for fold in SubjectFolds(100)(index, seed):
        own = index[index["group"] == person(held := fold.holdouts[0])]
        mixes = (replace(held, known=mixed(own, share, seed), repeat=place) for place, share in enumerate(LOW_SHARES))
        yield replace(fold, holdouts=tuple(mixes))


class ClassMix(mindload.Evaluator):
    """Score the same epochs of each held-out subject after adapting on each mix."""

    name = "class-mix"

    def plan(self, experiment):
        return [mindload.Arm("mixes", experiment.data()[0], experiment.models[0], folds, experiment.aligners[0])]


if __name__ == "__main__":
    name, path = sys.argv[1].split("=", 1)
    settings = {"preprocess": "stream", "models": "multiband", "aligners": "subject", "seeds": 1}
    experiment = mindload.Experiment(dataset={"use": name, "path": path}, evaluators=ClassMix(), **settings)
    for place, own in mindload.run(experiment, jobs=1).predictions.groupby("repeat"):
        means = mindload.engine.subject_scores(own, ("low", "high"))[["auc", "macro_f1"]].mean()
        print(f"{LOW_SHARES[place]:4.0%} low: AUC {means['auc']:.3f}, macro-F1 {means['macro_f1']:.3f}")
