"""`mindload measure` on EEGMAT, written plainly with MNE, SciPy and statsmodels.

It has the same steps, measures and tests, and draws no report.
"""

import mne
import numpy as np
import pandas as pd
import scipy
from joblib import Parallel, delayed
from statsmodels.stats.multitest import multipletests

OLD_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}


def read(file, rate):
    raw = mne.io.read_raw_edf(file, preload=True)
    raw.rename_channels({name: name.split()[-1] for name in raw.ch_names}).drop_channels("A2-A1")
    raw.rename_channels(OLD_NAMES).set_channel_types({"ECG": "ecg"}).set_montage("standard_1020")
    beats = mne.preprocessing.find_ecg_events(raw)[0][:, 0] / raw.info["sfreq"]
    return raw.pick("eeg").resample(rate).notch_filter(50).filter(0.5, 45), np.median(60 / np.diff(beats))


def power(spectrum, sites, low, high):
    return spectrum.get_data(sites, fmin=low, fmax=high - 0.1).sum(axis=2).mean(axis=1) * 0.5e12


def person(files, sampling):
    mne.set_log_level("error")
    raws, rates = zip(*(read(file, sampling) for file in files), strict=True)
    joined = mne.concatenate_raws([raw.copy() for raw in raws])
    spread = np.log(np.ptp(joined.get_data(), axis=1))
    outlying = spread - np.median(spread) > 3.5 * scipy.stats.median_abs_deviation(spread, scale="normal")
    for raw in (joined, *raws):
        raw.info["bads"] = list(np.array(raw.ch_names)[outlying])
        raw.interpolate_bads().set_eeg_reference()
    ica = mne.preprocessing.ICA(method="infomax", fit_params={"extended": True}, rng=0).fit(joined.filter(1, None))
    forehead = joined.get_data(["Fp1", "Fp2", "F7", "F8"]).mean(axis=0)
    ica.exclude = np.flatnonzero(np.abs(ica.score_sources(joined, forehead, l_freq=None)) >= 0.6).tolist()
    rows, maps = [], []
    for raw, rate, condition in zip(raws, rates, ("rest", "arithmetic"), strict=True):
        eyes = raw.copy().filter(None, 6).get_data(["Fp1", "Fp2"]).mean(axis=0)
        blinks = len(scipy.signal.find_peaks(eyes, prominence=40e-6, width=(0.05 * sampling, 0.5 * sampling))[0])
        epochs = mne.make_fixed_length_epochs(ica.apply(raw), 2, overlap=1, preload=True).drop_bad({"eeg": 200e-6})
        spectrum = epochs.compute_psd("welch", n_fft=2 * sampling)
        theta, alpha = power(spectrum, ["Fz", "F3", "F4"], 4, 8), power(spectrum, ["Pz", "P3", "P4"], 8, 13)
        central = [power(spectrum, ["Cz", "Pz", "P3", "P4"], *band) for band in ((4, 8), (8, 13), (13, 30))]
        values = {
            "theta-alpha": 10 * np.log10(theta / alpha),
            "frontal-theta": 10 * np.log10(theta),
            "parietal-alpha": 10 * np.log10(alpha),
            "engagement": central[2] / (central[0] + central[1]),
            "muscle": 10 * np.log10(power(spectrum, "eeg", 30, 45)),
            "blink-rate": 60 * blinks / raw.times[-1],
            "heart-rate": rate,
        }
        rows += [(files[0].stem[:-2], condition, name, np.mean(own)) for name, own in values.items()]
        maps.append(
            [np.log(spectrum.get_data(fmin=a, fmax=b)).mean(axis=(0, 2)) for a, b in ((4, 8), (8, 13), (13, 30))]
        )
    return rows, np.subtract(maps[1], maps[0]), raws[0].info


def plain(folder, jobs, rate):
    mne.set_log_level("error")
    pairs = [(file, file.with_name(file.name.replace("_1", "_2"))) for file in sorted(folder.rglob("*_1.edf"))]
    rows, maps, infos = zip(*Parallel(jobs)(delayed(person)(files, rate) for files in pairs), strict=True)
    table = pd.DataFrame([row for own in rows for row in own], columns=["subject", "condition", "measure", "value"])
    wide = table.pivot(index=["measure", "subject"], columns="condition", values="value")
    changes = (wide["arithmetic"] - wide["rest"]).groupby("measure")
    tests = changes.agg(difference="mean", p=lambda own: scipy.stats.ttest_1samp(own, 0).pvalue)
    adjacency, _ = mne.channels.find_ch_adjacency(infos[0], "eeg")
    for band in np.swapaxes(maps, 0, 1):
        mne.stats.permutation_cluster_1samp_test(band, n_permutations=2048, adjacency=adjacency)
    return tests.assign(p_holm=multipletests(tests["p"], method="holm")[1])
