"""The paper's recipe, written plainly with MNE, pyRiemann and scikit-learn. It is the peer to beat."""

import os
import warnings

import mne
import numpy as np
import pandas as pd
from pyriemann.estimation import Covariances
from pyriemann.spatialfilters import CSP
from pyriemann.tangentspace import TangentSpace
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

BANDS = [(1, 4), (4, 8), (8, 13), (13, 30), (30, 45)]
NEW_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}
FRONTAL = (["AF3", "AF4", "F7", "F8"], ["Fp1", "Fp2", "F7", "F8"])
LOGISTIC = LogisticRegression(class_weight="balanced", max_iter=1000)
SPECIALISTS = {
    "spectral": make_pipeline(StandardScaler(), SVC(class_weight="balanced", probability=True, random_state=0)),
    "psd-linear": make_pipeline(StandardScaler(), LOGISTIC),
    "riemann": make_pipeline(TangentSpace(), StandardScaler(), LOGISTIC),
    "csp": make_pipeline(CSP(nfilter=6), LinearDiscriminantAnalysis()),
}
MEMBERS = ["spectral", "riemann", "csp"]
MODELS = [*SPECIALISTS, "vote", "stack"]


def read(file):
    mne.set_log_level("error")
    if file.suffix != ".edf":
        return mne.io.read_raw(file, preload=True).pick("eeg")
    raw = mne.io.read_raw_edf(file, preload=True, exclude=["EEG A2-A1", "ECG ECG"])
    raw.rename_channels(lambda name: NEW_NAMES.get(name[4:], name[4:]))
    last_change = np.flatnonzero(np.diff(raw.get_data()).any(axis=0))[-1]
    return raw.crop(tmax=raw.times[last_change])  # every file of EEGMAT ends in constant padding


def preprocess(file):
    """The clean epochs of one file, or None if it keeps under 30% of them."""
    raw = read(file).set_montage("colin27_1005").notch_filter(50).filter(0.5, 45)
    few, dense = len(raw.ch_names) < 8, len(raw.ch_names) >= 32
    if dense and raw.info["sfreq"] > 250:
        raw.resample(250)
    if few:
        raw.set_eeg_reference("average")
    else:
        remove_artefacts(raw, dense)
    epochs = mne.make_fixed_length_epochs(raw, duration=2, overlap=0 if dense else 1, preload=True)
    cut = len(epochs)
    epochs.drop_bad({"eeg": 150e-6 if dense else 800e-6 if few else 200e-6})
    return epochs.resample(128) if len(epochs) >= 0.3 * cut else None


def remove_artefacts(raw, dense):
    spread = np.ptp(raw.get_data(), axis=1)
    deviation = np.log(spread) - np.median(np.log(spread))
    bad = (deviation / (1.4826 * np.median(np.abs(deviation))) > 3.5) | (spread < 1e-6)
    raw.info["bads"] = [name for name, is_bad in zip(raw.ch_names, bad, strict=True) if is_bad]
    raw.interpolate_bads(origin=(0, 0, 0.04)).set_eeg_reference("average")
    high_passed, components = raw.copy().filter(1, None), 0.99 if dense else len(bad) - bad.sum() - 1
    ica = mne.preprocessing.ICA(components, method="infomax", fit_params={"extended": True}, random_state=0)
    ica.fit(high_passed)
    if dense:
        from mne_icalabel.iclabel import iclabel_label_components

        artefacts = iclabel_label_components(high_passed, ica, backend="onnx")[:, 1:6].max(axis=1) >= 0.7
    else:
        frontal = high_passed.get_data(next(names for names in FRONTAL if set(names) <= set(raw.ch_names))).mean(axis=0)
        artefacts = np.abs(np.corrcoef(frontal, ica.get_sources(high_passed).get_data())[0, 1:]) >= 0.6
    ica.apply(raw, exclude=np.flatnonzero(artefacts))


def draw(recordings, cleaned, budget, seed=0):
    """At most `budget` epochs a subject, stratified by class: signals, labels and subjects."""
    signals = np.concatenate([epochs.get_data() for epochs in cleaned if epochs])
    table = recordings.loc[recordings.index.repeat([len(epochs or ()) for epochs in cleaned])].reset_index()
    parts = [
        own.groupby("label").sample(frac=1 if budget == "all" else min(1, budget / len(own)), random_state=seed)
        for _, own in table.groupby("subject")
    ]
    drawn = pd.concat(parts).sort_index()
    return signals[drawn.index], drawn["label"].to_numpy(), drawn["subject"].to_numpy(str)


def band_power(signals, rate=128):
    power, frequencies = mne.time_frequency.psd_array_welch(signals, rate, 1, 45, n_fft=2 * rate, verbose="error")
    bands = np.stack([power[..., (frequencies >= low) & (frequencies < high)].sum(-1) for low, high in BANDS], axis=-1)
    return np.log(bands / bands.sum(axis=-1, keepdims=True)).reshape(len(signals), -1)


def features_for(model, signals):
    """By the specialists that this model needs."""
    names = [model] if model in SPECIALISTS else MEMBERS
    power = band_power(signals) if {"spectral", "psd-linear"} & set(names) else None
    covariances = Covariances("oas").transform(signals) if {"riemann", "csp"} & set(names) else None
    return {name: covariances if name in ("riemann", "csp") else power for name in names}


def splits(subjects, folds):
    return list((GroupKFold(folds) if folds else LeaveOneGroupOut()).split(subjects, groups=subjects))


def fold(model, features, labels, subjects, train, test):
    """A row per held-out subject for the model, and for all that it yields on the way."""
    warnings.simplefilter("ignore", FutureWarning)  # SVC(probability=True)
    members = {
        name: clone(SPECIALISTS[name]).fit(x[train], labels[train]).predict_proba(x[test])
        for name, x in features.items()
    }
    answers = members | ({} if model in SPECIALISTS else {"vote": np.mean(list(members.values()), axis=0)})
    if model == "stack":
        inner = splits(subjects[train], min(10, len(set(subjects[train]))))
        opinions = [
            cross_val_predict(SPECIALISTS[name], x[train], labels[train], cv=inner, method="predict_proba")
            for name, x in features.items()
        ]
        combiner = clone(LOGISTIC).fit(np.hstack(opinions), labels[train])
        answers["stack"] = combiner.predict_proba(np.hstack(list(members.values())))
    people = [subjects[test] == subject for subject in np.unique(subjects[test])]
    return [
        {
            "model": name,
            "auc": roc_auc_score(np.eye(answer.shape[1])[labels[test][own]], answer[own]),
            "macro_f1": f1_score(labels[test][own], answer[own].argmax(axis=1), average="macro"),
        }
        for name, answer in answers.items()
        for own in people
        if len(set(labels[test][own])) == answer.shape[1]
    ]
