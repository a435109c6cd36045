"""What a decoder answers: for new people, for signals that are no EEG, for other devices, and under artefacts.

python benchmarks/decoder_trust.py FOLDER [--seed N] [--headset NAME]

FOLDER holds eegmat/ and sam40/. The decoder is trained on 26 subjects of EEGMAT: the first, or those that a seed draws.
The non-EEG and the artefacts are simulated, in other shapes than training simulates.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.signal

from mindload import Dataset, Experiment, Signal
from mindload.engine import load_signal
from mindload_tools.decoders import Decoder, train

TRAINED = 26
HALF_TURN = {
    "Fp1": "O2",
    "Fp2": "O1",
    "F7": "T6",
    "F8": "T5",
    "F3": "P4",
    "F4": "P3",
    "Fz": "Pz",
    "T3": "T4",
    "C3": "C4",
}
TURNED = HALF_TURN | {back: front for front, back in HALF_TURN.items()}


def signals_of(decoder: Decoder, dataset: dict, condition: str) -> list[tuple[str, Signal]]:
    recordings = [found for found in Dataset.named(dataset).selected() if found.spans[0].condition == condition]
    return [(found.subject, decoder.signal_of(load_signal(found, 50))) for found in recordings]


def decoded(decoder: Decoder, signals: list[tuple[str, Signal]]) -> pd.DataFrame:
    return pd.concat([decoder.predict(signal).assign(subject=subject) for subject, signal in signals])


def non_eeg(like: Signal, generator: np.random.Generator) -> dict[str, np.ndarray]:
    """In µV, with the shape of a real signal."""
    times, gains = np.arange(like.data.shape[1]) / like.rate, generator.uniform(0.5, 1.5, (len(like.data), 1))
    names = [name.removeprefix("EEG ") for name in like.channels]
    white = generator.standard_normal(like.data.shape)
    pink = np.fft.irfft(np.fft.rfft(white) / np.sqrt(np.arange(len(times) // 2 + 1) + 60), len(times))
    return {
        "a headset on the table": white,
        "loud white noise": 25 * white,
        "pink noise": 12 * pink / pink.std(),
        "hum": 80 * gains * np.sin(2 * np.pi * 50 * times) + white,
        "a sine": 25 * gains * np.sin(2 * np.pi * 9.7 * times) + white,
        "a square wave": 40 * gains * scipy.signal.square(2 * np.pi * 3 * times) + white,
        "an ECG": 250 * gains * np.exp(-(((times % 0.9 - 0.4) / 0.015) ** 2)) + white,
        "shuffled channels": 1e6 * like.data[generator.permutation(len(like.data))],
        "a cap worn backwards": 1e6
        * like.data[
            [names.index(TURNED[name]) if TURNED.get(name) in names else row for row, name in enumerate(names)]
        ],
    }


def artefacts(like: Signal, generator: np.random.Generator) -> dict[str, np.ndarray]:
    """In µV. Their spread over the scalp goes by the channels' names."""
    times, names = np.arange(like.data.shape[1]) / like.rate, [name.removeprefix("EEG ") for name in like.channels]
    eyes = np.array([[1 if name.startswith("Fp") else 0.4 if name.startswith("F") else 0.08] for name in names])
    jaw = np.array(
        [[1 if name in ("T3", "T4") else 0.5 if name in ("F7", "F8", "T5", "T6") else 0.1] for name in names]
    )
    sections = scipy.signal.butter(4, (20, 120), "bandpass", fs=like.rate, output="sos")
    noise = scipy.signal.sosfilt(sections, generator.standard_normal(like.data.shape))
    left = {"F7": 1, "Fp1": 0.5, "F3": 0.3, "T3": 0.3, "F8": -1, "Fp2": -0.5, "F4": -0.3, "T4": -0.3}
    sides = np.array([[left.get(name, 0)] for name in names])
    triangles = np.maximum(1 - np.abs(times % 4 - 1.3) / 0.18, 0)
    return {
        "15 blinks a minute of 150 µV": 150 * eyes * triangles,
        "15 blinks a minute of 70 µV": 70 * eyes * triangles,
        "glances of 60 µV": 60 * sides * np.sign(np.sin(2 * np.pi * 0.4 * times)),
        "jaw muscle of 8 µV": 8 * jaw * noise / noise.std(),
        "jaw muscle of 20 µV": 20 * jaw * noise / noise.std(),
    }


def with_each(make, signals: list[tuple[str, Signal]], added: bool) -> dict[str, list[tuple[str, Signal]]]:
    generator, kinds = np.random.default_rng(0), {}
    for subject, signal in signals:
        for kind, microvolts in make(signal, generator).items():
            kinds.setdefault(kind, []).append((subject, replace(signal, data=added * signal.data + 1e-6 * microvolts)))
    return kinds


def line(name: str, table: pd.DataFrame) -> str:
    return f"{name}: answered {table['p_high'].notna().mean():.1%}, high {(table['p_high'] > 0.5).mean():.1%}"


def main(folder: Path, seed: int | None, headset: str | None) -> None:
    people = np.arange(36) if seed is None else np.random.default_rng(seed).permutation(36)
    eegmat = {"use": "eegmat", "path": folder / "eegmat"}
    decoder = train(Experiment(dataset=eegmat | {"subjects": people[:TRAINED].tolist()}), headset=headset, score=False)
    others = eegmat | {"subjects": people[TRAINED:].tolist()}
    rest, task = (signals_of(decoder, others, condition) for condition in ("rest", "arithmetic"))
    print(line("new people at rest", decoded(decoder, rest)))
    print(line("new people in arithmetic", decoded(decoder, task)))
    for kinds in (with_each(artefacts, rest, added=True), with_each(non_eeg, task, added=False)):
        for kind, signals in kinds.items():
            print(line(kind, decoded(decoder, signals)))
    foreign = decoded(decoder, signals_of(decoder, {"use": "sam40", "path": folder / "sam40"}, "relax"))
    high = foreign.groupby("subject")["p_high"].mean() > 0.5
    print(f"{line('SAM 40 at rest', foreign)}; {high.sum()} of {len(high)} people read as high load")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int)
    parser.add_argument("--headset")
    main(**vars(parser.parse_args()))
