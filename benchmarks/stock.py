"""The paper's recipe for EEGMAT, written plainly with MNE, pyRiemann and scikit-learn. It is the peer to beat."""

import warnings
from pathlib import Path

import mne
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from pyriemann.estimation import Covariances
from pyriemann.spatialfilters import CSP
from pyriemann.tangentspace import TangentSpace
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

BANDS = [(1, 4), (4, 8), (8, 13), (13, 30), (30, 45)]
NEW_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}
SPECIALISTS = {
    "spectral": make_pipeline(StandardScaler(), SVC(class_weight="balanced", probability=True, random_state=0)),
    "riemann": make_pipeline(
        TangentSpace(), StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000)
    ),
    "csp": make_pipeline(CSP(nfilter=6), LinearDiscriminantAnalysis()),
}


def preprocess(file):
    """The clean epochs of one EDF file, or None if it keeps under 30% of them."""
    mne.set_log_level("error")
    raw = mne.io.read_raw_edf(file, preload=True, exclude=["EEG A2-A1", "ECG ECG"])
    raw.rename_channels(lambda name: NEW_NAMES.get(name[4:], name[4:])).set_montage("colin27_1005")
    last_change = np.flatnonzero(np.diff(raw.get_data()).any(axis=0))[-1]
    raw.crop(tmax=raw.times[last_change])  # every file ends in constant padding
    raw.notch_filter(50).filter(0.5, 45)
    spread = np.ptp(raw.get_data(), axis=1)
    deviation = np.log(spread) - np.median(np.log(spread))
    bad = (deviation / (1.4826 * np.median(np.abs(deviation))) > 3.5) | (spread < 1e-6)
    raw.info["bads"] = [name for name, is_bad in zip(raw.ch_names, bad, strict=True) if is_bad]
    raw.interpolate_bads(origin=(0, 0, 0.04)).set_eeg_reference("average")

    high_passed = raw.copy().filter(1, None)
    ica = mne.preprocessing.ICA(
        len(bad) - bad.sum() - 1, method="infomax", fit_params={"extended": True}, random_state=0
    )
    sources = ica.fit(high_passed).get_sources(high_passed).get_data()
    frontal = high_passed.get_data(["Fp1", "Fp2", "F7", "F8"]).mean(axis=0)
    ica.apply(raw, exclude=np.flatnonzero(np.abs(np.corrcoef(frontal, sources)[0, 1:]) >= 0.6))

    epochs = mne.make_fixed_length_epochs(raw, duration=2, overlap=1, preload=True)
    cut = len(epochs)
    epochs.drop_bad({"eeg": 200e-6})
    return epochs.resample(128) if len(epochs) >= 0.3 * cut else None


def load(folder, subjects, jobs):
    """Clean epochs by file."""
    files = sorted(Path(folder).glob("Subject*.edf"))[: 2 * subjects]
    cleaned = Parallel(jobs)(delayed(preprocess)(file) for file in files)
    return {file.stem: epochs for file, epochs in zip(files, cleaned, strict=True) if epochs is not None}


def draw(recordings, budget=100, seed=0):
    """At most `budget` epochs a subject, stratified by class: signals, labels and subjects."""
    signals = np.concatenate([epochs.get_data() for epochs in recordings.values()])
    table = pd.DataFrame(
        [(name[:-2], int(name[-1]) - 1) for name, epochs in recordings.items() for _ in range(len(epochs))],
        columns=["subject", "label"],
    )
    parts = [
        own.groupby("label").sample(frac=min(1, budget / len(own)), random_state=seed)
        for _, own in table.groupby("subject")
    ]
    drawn = pd.concat(parts).sort_index()
    return signals[drawn.index], drawn["label"].to_numpy(), drawn["subject"].to_numpy(str)


def band_power(signals, rate=128):
    power, frequencies = mne.time_frequency.psd_array_welch(signals, rate, 1, 45, n_fft=2 * rate, verbose="error")
    bands = np.stack([power[..., (frequencies >= low) & (frequencies < high)].sum(-1) for low, high in BANDS], axis=-1)
    return np.log(bands / bands.sum(axis=-1, keepdims=True)).reshape(len(signals), -1)


def held_out(subject, features, labels, subjects):
    warnings.simplefilter("ignore", FutureWarning)  # SVC(probability=True)
    train, test = subjects != subject, subjects == subject
    inner, outer = [], {}
    for name, model in SPECIALISTS.items():
        x = features[name]
        folds = GroupKFold(min(10, len(set(subjects[train]))))
        inner.append(
            cross_val_predict(model, x[train], labels[train], groups=subjects[train], cv=folds, method="predict_proba")
        )
        outer[name] = clone(model).fit(x[train], labels[train]).predict_proba(x[test])
    combiner = LogisticRegression(class_weight="balanced").fit(np.hstack(inner), labels[train])
    outer |= {
        "stack": combiner.predict_proba(np.hstack(list(outer.values()))),
        "vote": np.mean(list(outer.values()), axis=0),
    }
    return [
        {
            "model": name,
            "subject": subject,
            "auc": roc_auc_score(labels[test], probabilities[:, 1]),
            "macro_f1": f1_score(labels[test], probabilities.argmax(axis=1), average="macro"),
        }
        for name, probabilities in outer.items()
        if len(set(labels[test])) > 1
    ]


def evaluate(signals, labels, subjects, jobs):
    """Leave one subject out: a row per model and subject."""
    covariances = Covariances("oas").transform(signals)
    features = {"spectral": band_power(signals), "riemann": covariances, "csp": covariances}
    folds = Parallel(jobs)(delayed(held_out)(subject, features, labels, subjects) for subject in np.unique(subjects))
    return pd.DataFrame([row for fold in folds for row in fold])
