"""What a decoder answers: for new people, under artefacts, for signals that are no EEG, and for another device.

The non-EEG and the artefacts are simulated, in other shapes than training simulates.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import scipy.signal

from mindload import Dataset, Experiment, Signal
from mindload.engine import load_signal
from mindload_tools.decoders import Decoder, train

from .bench import Bench
from .page import Rows

TRAINED = 26
CAPS = {"19 channels": None, "4 channels": "Fp1,Fp2,T7,T8"}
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


def signals_of(decoder: Decoder, dataset: dict, condition: str) -> list[Signal]:
    recordings = [found for found in Dataset.named(dataset).selected() if found.spans[0].condition == condition]
    return [decoder.signal_of(load_signal(found, 50)) for found in recordings]


def non_eeg(like: Signal, generator: np.random.Generator) -> dict[str, np.ndarray]:
    """In µV, with the shape of a real signal."""
    times, gains = np.arange(like.data.shape[1]) / like.rate, generator.uniform(0.5, 1.5, (len(like.data), 1))
    names = [name.removeprefix("EEG ") for name in like.channels]
    white = generator.standard_normal(like.data.shape)
    pink = np.fft.irfft(np.fft.rfft(white) / np.sqrt(np.arange(len(times) // 2 + 1) + 60), len(times))
    return {
        "a headset on the table": white,
        "pink noise": 12 * pink / pink.std(),
        "mains hum": 80 * gains * np.sin(2 * np.pi * 50 * times) + white,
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
        "rest with 15 blinks a minute of 150 µV": 150 * eyes * triangles,
        "rest with glances of 60 µV": 60 * sides * np.sign(np.sin(2 * np.pi * 0.4 * times)),
        "rest with jaw muscle of 8 µV": 8 * jaw * noise / noise.std(),
        "rest with jaw muscle of 20 µV": 20 * jaw * noise / noise.std(),
    }


def with_each(make, signals: list[Signal], added: bool) -> dict[str, list[Signal]]:
    generator, kinds = np.random.default_rng(0), {}
    for signal in signals:
        for kind, microvolts in make(signal, generator).items():
            kinds.setdefault(kind, []).append(replace(signal, data=added * signal.data + 1e-6 * microvolts))
    return kinds


def cases(bench: Bench, decoder: Decoder) -> dict[str, list[Signal]]:
    others = bench.eegmat | {"subjects": list(range(TRAINED, 36))}
    rest, task = (signals_of(decoder, others, condition) for condition in ("rest", "arithmetic"))
    return {
        "rest": rest,
        "arithmetic": task,
        **with_each(artefacts, rest, added=True),
        **with_each(non_eeg, task, added=False),
        "rest on another device (SAM 40)": signals_of(decoder, bench.sam40(), "relax")[::3],
    }


def answers(bench: Bench) -> Rows:
    experiment = Experiment(dataset=bench.eegmat | {"subjects": list(range(TRAINED))})
    rows = {}
    for cap, headset in CAPS.items():
        decoder = train(experiment, headset=headset, score=False, runner=bench.runner())
        for case, signals in cases(bench, decoder).items():
            p_high = pd.concat([decoder.predict(signal)["p_high"] for signal in signals])
            rows.setdefault(case, {"Signal": case})[cap] = f"{p_high.notna().mean():.0%} ({(p_high > 0.5).mean():.0%})"
    return list(rows.values())
