"""Fit the portable index on EEGMAT and SAM 40, and score it on six contrasts beside `theta-alpha`.

python benchmarks/portable.py FOLDER [--preprocess clean] [--noise NAME...] [--caps] [--decoder FILE...]

FOLDER holds eegmat/, sam40/, dual-nback/ and letter-span/. Nothing is fitted on the last two. The exit status is 1 if
the constants that ship are not those that the fit gives under `clean`.
"""

import argparse
import logging
import sys
import zlib
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy
from sklearn.metrics import roc_auc_score

from mindload import Dataset, MindloadError, Preprocessor, View
from mindload.engine import Runner, load_signal
from mindload_features import artefacts
from mindload_measure.collecting import EveryCondition
from mindload_models.portable import EFFECT, SPREAD
from mindload_preprocessing.montage import positions
from mindload_tools.decoders import Decoder


class Contrast(NamedTuple):
    dataset: str
    low: str
    high: str


CONTRASTS = {
    "EEGMAT": Contrast("eegmat", "rest", "arithmetic"),
    "SAM 40 arithmetic": Contrast("sam40", "relax", "arithmetic"),
    "SAM 40 Stroop": Contrast("sam40", "relax", "stroop"),
    "SAM 40 mirror": Contrast("sam40", "relax", "mirror_image"),
    "dual-nback": Contrast("dual-nback", "low", "high"),
    "letter-span": Contrast("letter-span", "3", "9"),
}
FITTED_ON = ("eegmat", "sam40")
BANDS = {f"8-{edge} Hz": (8, edge) for edge in (13, 16, 20, 25, 30)}
CAPS = ("Fp1 Fp2 C3 C4 P7 P8 O1 O2", "P3 P4 O1 O2", "Fp1 Fp2 O1 O2", "Fp1 Fp2 T7 T8", "Fp1 Fp2 F7 F8")
FEWEST_WINDOWS = 8  # of a condition, for a person's AUC
BURST_SECONDS = 4


def datasets(folder):
    sam40 = {"pattern": "{label}_sub_{subject}_trial{session}.mat", "rate": 128, "channels": "channels.txt"}
    specs = {
        "eegmat": {"use": "eegmat", "path": folder / "eegmat"},
        "sam40": {"use": "files", "path": folder / "sam40", **sam40},
        "dual-nback": {"use": "files", "path": folder / "dual-nback" / "two.csv"},
        "letter-span": {"use": "files", "path": folder / "letter-span", "pattern": "{subject}.edf"},
    }
    return {name: Dataset.named(spec) for name, spec in specs.items()}


def band_noise(band, volts, channels, rate, samples, generator):
    """Each electrode's own noise, flat within a band."""
    frequencies = np.fft.rfftfreq(samples, 1 / rate)
    white = np.fft.rfft(generator.standard_normal((len(channels), samples)))
    noise = np.fft.irfft(white * (frequencies >= band[0]) * (frequencies < band[1]), samples)
    return volts * noise / noise.std()


def bursts(channels, rate, samples, generator):
    """The noise that mindload's artefact check plants: a pair of muscles at a time, of 3 to 30 µV."""
    size = round(BURST_SECONDS * rate)
    return np.hstack([artefacts.muscle(channels, rate, size, generator) for _ in range(0, samples, size)])[:, :samples]


def shared_sources(channels, rate, samples, generator):
    """The worst case: eight muscles of 10 µV, each of which is one signal at all the sites that it reaches."""
    muscles = tuple(dict.fromkeys(site for pair in artefacts.MUSCLES for site in pair))
    distances = np.linalg.norm(positions(channels)[:, None] - positions(muscles), axis=2)
    return np.nan_to_num(np.exp(-distances / 0.03)) @ band_noise((10, 45), 10e-6, muscles, rate, samples, generator)


NOISES = {
    "bursts": bursts,
    "20-45": partial(band_noise, (20, 45), 10e-6),
    "white": partial(band_noise, (1, 45), 5e-6),
    "shared": shared_sources,
}


class Noisy(Dataset):
    """Another dataset, with simulated muscle noise added to the raw signal of some conditions."""

    name = "noisy"

    base: Dataset
    noise: str
    conditions: tuple[str, ...]

    def schemes(self):
        return self.base.schemes()

    def recordings(self):
        return [replace(recording, load=partial(self._load, recording)) for recording in self.base.selected()]

    def _load(self, recording):
        raw = recording.load().load_data(verbose="error").pick("eeg")
        during = np.zeros(raw.n_times)
        for span in recording.spans:
            during[(raw.times >= span.start) & (raw.times < span.end)] = span.condition in self.conditions
        generator = np.random.default_rng(zlib.crc32(recording.name.encode()))
        noise = NOISES[self.noise](tuple(raw.ch_names), raw.info["sfreq"], raw.n_times, generator)
        # Padding and dropouts are constant, and must stay so to be found.
        is_live = np.diff(raw.get_data(), prepend=0).any(axis=0)
        return raw.apply_function(lambda data: data + noise * during * is_live, channel_wise=False, verbose="error")


def conditions_of(name, *sides):
    own = [contrast for contrast in CONTRASTS.values() if contrast.dataset == name]
    return tuple(dict.fromkeys(getattr(contrast, side) for side in sides for contrast in own))


def measured(name, dataset, preprocess, views):
    """A row per window, with its subject and condition, and a column per view."""
    conditions = conditions_of(name, "low", "high")
    data = EveryCondition(dataset, "conditions", Preprocessor.named(preprocess), conditions=conditions)
    corpus = Runner(jobs=1, progress=False).corpus(data, *views.values())
    features = corpus.features(views.values(), corpus.index.index.to_numpy())
    values = {column: view.of(features)[:, 0] for column, view in views.items()}
    return corpus.index[["subject", "condition"]].assign(**values)


def per_person(windows, column):
    """A row per contrast and person: the AUC, the order of the means, and the shift in SDs of the easier condition."""
    rows = []
    for title, contrast in CONTRASTS.items():
        for _, own in windows[contrast.dataset].groupby("subject") if contrast.dataset in windows else ():
            low, high = (own.loc[own["condition"] == name, column].dropna() for name in (contrast.low, contrast.high))
            if min(len(low), len(high)) < FEWEST_WINDOWS:
                continue
            spread = scipy.stats.median_abs_deviation(low, scale="normal")
            rows.append(
                {
                    "contrast": title,
                    "dataset": contrast.dataset,
                    "auc": roc_auc_score([0] * len(low) + [1] * len(high), [*low, *high]),
                    "in order": high.mean() > low.mean(),
                    "effect": (high.median() - low.median()) / spread,
                    "spread": spread,
                }
            )
    return pd.DataFrame(rows)


def fit(windows, names):
    """The band with the highest AUC on these datasets, which count alike, and the effect and spread in that band."""
    training = {name: windows[name] for name in names}
    means = {band: per_person(training, band).groupby("dataset").mean(numeric_only=True).mean() for band in BANDS}
    band = max(BANDS, key=lambda band: means[band]["auc"])
    return band, round(float(means[band]["effect"]), 1), round(float(means[band]["spread"]), 1)


def summary(windows, column):
    people = per_person(windows, column)
    aucs = people.groupby("contrast", sort=False)["auc"].mean()
    return {**aucs, "mean": aucs.mean(), "people in order": people["in order"].mean()}


def show(title, rows):
    print(f"\n{title}\n{pd.DataFrame(rows).T.to_string(float_format='{:.3f}'.format, na_rep='')}", flush=True)


def decoded(decoder, dataset):
    """A trained decoder's probability of high load per window. It answers even where it would abstain as a stranger."""
    parts = []
    for recording in dataset.selected():
        table = replace(decoder, world=None).predict(load_signal(recording, dataset.mains))
        for span in recording.spans:
            within = table[(table["onset"] >= span.start) & (table["onset"] + decoder.seconds <= span.end + 1e-6)]
            parts.append(within.assign(subject=recording.subject, condition=span.condition))
    return pd.concat(parts)


def main(options):
    sets = datasets(options.folder)
    plain = {name: View.named(name) for name in ("portable", "theta-alpha")}
    views = plain | {name: View.named({"use": "portable", "band": band}) for name, band in BANDS.items()}
    windows = {name: measured(name, dataset, options.preprocess, views) for name, dataset in sets.items()}

    band, effect, spread = fit(windows, FITTED_ON)
    print(f"Fitted on EEGMAT and SAM 40: band {band}, EFFECT {effect}, SPREAD {spread}")
    for name, own in windows.items():
        others = [other for other in FITTED_ON if other != name]
        own_band, *_ = fit(windows, others)
        own["portable, own dataset left out"] = own[own_band]
        print(f"For {name}, fitted on {' and '.join(others)}: band {own_band}")
    scores = {column: summary(windows, column) for column in ("portable, own dataset left out", *plain)}
    show("Mean AUC per person", scores)

    changes = {}
    for noise in options.noise:
        for side in ("low", "high"):
            noisy = {}
            for name, dataset in sets.items():
                with_noise = Noisy(base=dataset, noise=noise, conditions=conditions_of(name, side))
                noisy[name] = measured(name, with_noise, options.preprocess, plain)
            for column in plain:
                change = pd.Series(summary(noisy, column)) - pd.Series(scores[column])
                changes[f"{column}, {noise} noise in {side}"] = change
    if changes:
        show("Change with simulated muscle noise", changes)

    for cap in CAPS if options.caps else ():
        preprocess = {"use": options.preprocess, "channels": {"use": "channels", "keep": cap.split()}}
        few = {name: measured(name, sets[name], preprocess, plain) for name in FITTED_ON}
        show(f"On {cap} alone", {column: summary(few, column) for column in plain})

    for file in options.decoder:
        decoder, levels = Decoder.load(file), {}
        for name, dataset in sets.items():
            try:
                levels[name] = decoded(decoder, dataset)
            except MindloadError as error:
                print(f"{name}: {error}")
        show("A trained decoder", {file.name: summary(levels, f"p_{decoder.classes[-1]}")})

    ships = (plain["portable"].band, EFFECT, SPREAD)
    if options.preprocess == "clean" and ships != (BANDS[band], effect, spread):
        sys.exit(f"The band, EFFECT and SPREAD that ship are others: {ships}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--preprocess", default="clean", choices=["clean", "stream"])
    parser.add_argument("--noise", nargs="*", default=list(NOISES), choices=list(NOISES), help="by default all")
    parser.add_argument("--caps", action="store_true", help="also score EEGMAT and SAM 40 on a few of their sites")
    parser.add_argument("--decoder", nargs="*", default=[], type=Path, help="also score these trained decoders")
    logging.disable(logging.WARNING)
    main(parser.parse_args())
