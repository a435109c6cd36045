"""How well a linear probe tells EEGMAT from SAM 40 in the features of `dann`, by the adversary's strength.

python benchmarks/adversary.py EEGMAT_FOLDER SAM40_FOLDER

Network and probe learn from the first 10 subjects of each dataset, and are scored on the next 10 of each.
"""

import sys

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mindload import Cohort, Context, Experiment, View
from mindload.engine import Runner
from mindload_evaluation.splits import draw
from mindload_models.deep import Dann

SUBJECTS, EPOCHS, BATCH = 20, 40, 64


def cohort_of(eegmat, sam40):
    target = {"use": "eegmat", "path": eegmat, "subjects": SUBJECTS}
    experiment = Experiment(
        dataset=target, preprocess="paper", sources={"sam40": {"path": sam40, "subjects": SUBJECTS}}
    )
    corpus = Runner(jobs=1).corpus(experiment.data()[0])
    drawn = draw(corpus.index, EPOCHS, seed=0)
    features = corpus.features([View.named("waveform")], drawn.index.to_numpy())
    columns = [drawn[name].to_numpy() for name in ("label", "source", "group", "group", "block", "onset")]
    return Cohort(features, *columns, corpus.classes, corpus.channels, corpus.rate)


def main(eegmat, sam40):
    cohort = cohort_of(eegmat, sam40)
    early = cohort.groups % SUBJECTS < SUBJECTS // 2
    train, new = cohort[np.flatnonzero(early)], cohort[np.flatnonzero(~early)]
    for strength in (0.0, 0.1, 0.3, 1.0):
        model = Dann(lambdas=strength, batch=BATCH)
        *_, scaler, network = model.fit(train, Context()).predictor.chain.maps
        with torch.no_grad():
            known, unknown = (
                network.module.features(torch.tensor(scaler(model.view.of(part.features)))).numpy()
                for part in (train, new)
            )
        probe = make_pipeline(StandardScaler(), LogisticRegression()).fit(known, train.datasets)
        print(f"λ = {strength}: dataset AUC {roc_auc_score(new.datasets, probe.decision_function(unknown)):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
