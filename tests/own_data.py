"""Simulated recordings, written as amplifiers and headsets write them."""

import struct
from datetime import datetime, timedelta

import edfio
import eeglabio.raw
import mne
import numpy as np
import pybv

RATE = 128
CAP = ["Fp1", "Fp2", "O1", "O2"]
EMOTIV = "AF3 F7 F3 FC5 T7 P7 O1 O2 P8 T8 FC6 F4 F8 AF4".split()
MUSE = ["TP9", "AF7", "AF8", "TP10"]


def eeg(channels=4, seconds=10, rate=RATE, seed=0, alpha=10.0):
    """In µV, to two decimals, of shape (channels, samples): noise, with a 10 Hz rhythm in the later channels."""
    chance = np.random.default_rng(seed)
    times = np.arange(round(seconds * rate)) / rate
    rhythm = alpha * np.sin(2 * np.pi * 10 * times + chance.uniform(0, 6))
    signal = 8 * chance.standard_normal((channels, len(times))) + np.linspace(0, 1, channels)[:, None] * rhythm
    return signal.round(2)


def write_edf(file, numbers, channels=CAP, rate=RATE, markers=(), unit="uV", triggers=None):
    bdf = file.suffix == ".bdf"
    kind, container = (edfio.BdfSignal, edfio.Bdf) if bdf else (edfio.EdfSignal, edfio.Edf)
    limit = float(f"{2 * np.abs(numbers).max():.1e}") if np.abs(numbers).max() > 1e-3 else 1e-3
    signals = [
        kind(values, rate, label=name, physical_dimension=unit, physical_range=(-limit, limit))
        for name, values in zip(channels, numbers, strict=True)
    ]
    if triggers is not None:
        signals.append(kind(triggers.astype(float), rate, label="Status", physical_range=(-(2**23), 2**23 - 1)))
    container(signals, annotations=[edfio.EdfAnnotation(*marker) for marker in markers] or None).write(file)


def write_brainvision(file, numbers, channels=CAP, rate=RATE, markers=()):
    events = [
        {"onset": round(onset * rate), "duration": max(1, round(length * rate)), "description": text, "type": "Comment"}
        if isinstance(text, str)
        else {"onset": round(onset * rate), "description": text}
        for onset, length, text in markers
    ]
    pybv.write_brainvision(
        data=numbers * 1e-6,
        sfreq=rate,
        ch_names=list(channels),
        fname_base=file.stem,
        folder_out=file.parent,
        events=events or None,
        overwrite=True,
    )


def write_eeglab(file, numbers, channels=CAP, rate=RATE, markers=()):
    """With the samples inside."""
    onsets, lengths, texts = zip(*markers, strict=True) if markers else ((), (), ())
    annotations = [list(texts), np.array(onsets), np.array(lengths)] if markers else None
    eeglabio.raw.export_set(str(file), numbers * 1e-6, rate, list(channels), annotations=annotations)


def write_fif(file, numbers, channels=CAP, rate=RATE, markers=()):
    raw = mne.io.RawArray(numbers * 1e-6, mne.create_info(list(channels), rate, "eeg"), 1000, verbose="error")
    raw.set_annotations(mne.Annotations(*zip(*markers, strict=True)) if markers else None)
    raw.save(file, overwrite=True, verbose="error")


def xdf_chunk(tag, content):
    return struct.pack("<BIH", 4, len(content) + 2, tag) + content


def xdf_stream(number, name, kind, stamps, values, labels=(), rate=0, unit="microvolts"):
    """The chunks of one stream. `values` are texts, or numbers of shape (samples, channels)."""
    is_text = isinstance(values, list)
    desc = "".join(f"<channel><label>{label}</label><unit>{unit}</unit></channel>" for label in labels)
    header = (
        f"<info><name>{name}</name><type>{kind}</type><channel_count>{1 if is_text else values.shape[1]}"
        f"</channel_count><nominal_srate>{rate}</nominal_srate><channel_format>{'string' if is_text else 'float32'}"
        f"</channel_format><desc><channels>{desc}</channels></desc></info>"
    )
    rows = [bytes([1, len(row)]) + row.encode() if is_text else row.astype("<f4").tobytes() for row in values]
    samples = [struct.pack("<Bd", 8, 500 + stamp) + row for stamp, row in zip(stamps, rows, strict=True)]
    blocks = [samples[first : first + 100] for first in range(0, len(samples), 100)]
    return (
        xdf_chunk(2, struct.pack("<I", number) + header.encode())
        + b"".join(xdf_chunk(3, struct.pack("<IBI", number, 4, len(block)) + b"".join(block)) for block in blocks)
        + b"".join(xdf_chunk(4, struct.pack("<Idd", number, time, 0)) for time in (500, 505, 510))
    )


def save_xdf(file, *chunks):
    file.write_bytes(b"".join([b"XDF:", xdf_chunk(1, b"<info><version>1.0</version></info>"), *chunks]))
    return file


def write_xdf(file, numbers, channels=CAP, rate=RATE, markers=(), unit="microvolts", times=None, names=("Amp",)):
    times = np.arange(numbers.shape[1]) / rate if times is None else times
    task = xdf_stream(1, "Task", "Markers", [marker[0] for marker in markers], [marker[-1] for marker in markers])
    signals = [xdf_stream(n, name, "EEG", times, numbers.T, channels, rate, unit) for n, name in enumerate(names, 2)]
    save_xdf(file, task, *signals)


def write_csv(file, numbers, channels=CAP, rate=RATE, markers=()):
    texts = {round(onset * rate): text for onset, _, text in markers}
    rows = [[n / rate, *row, texts.get(n, "")] for n, row in enumerate(numbers.T)]
    file.write_text(_text([["time", *channels, "marker"], *rows]))


WRITERS = {
    ".edf": write_edf,
    ".bdf": write_edf,
    ".vhdr": write_brainvision,
    ".set": write_eeglab,
    ".fif": write_fif,
    ".xdf": write_xdf,
    ".csv": write_csv,
}


def write(file, numbers, **options):
    file.parent.mkdir(parents=True, exist_ok=True)
    WRITERS[file.suffix](file, numbers, **options)
    return file


def legacy_emotiv(numbers):
    labels = ["COUNTER", "INTERPOLATED", *EMOTIV, "RAW_CQ", "GYROX", "MARKER", *(f"CQ_{name}" for name in EMOTIV)]
    first = ["title:t", "recorded:01.02.13 10.20.30", "sampling:128", "subject:s", f"labels:{' '.join(labels)}"]
    rows = [[n % 129, 0, *(row + 4200).round(2), 0, 1650, 0, *[4] * 14] for n, row in enumerate(numbers.T)]
    return _text([[*first, f"chan:{len(labels)}", "units:emotiv", *[""] * (len(labels) - 7)], *rows])


def current_emotiv(numbers):
    first = f"title:t, start timestamp:1700000000.5, sampling rate:eeg_128;mot_32;pow_8, samples:{numbers.shape[1]}"
    names = [
        "Timestamp",
        "EEG.Counter",
        *(f"EEG.{name}" for name in EMOTIV),
        "MarkerValueInt",
        "CQ.AF3",
        "POW.AF3.Theta",
    ]
    rows = [
        [
            f"{1700000000.5 + n / 128.03:.6f}",
            n % 128,
            *(row + 4200).round(2),
            7 if n == 256 else "",
            4,
            "" if n % 16 else 1.5,
        ]
        for n, row in enumerate(numbers.T)
    ]
    return _text([first.split(","), names, *rows])


def openbci(numbers):
    names = ["Sample Index", *(f"EXG Channel {n}" for n in range(len(numbers))), "Accel Channel 0", "Other", "Other"]
    rows = [
        [n % 256, *(row + 50000).round(2), 0.04, 0, 0, 1557936053329 + 4 * (n - n % 30), 0, "12:00:53.329"]
        for n, row in enumerate(numbers.T)
    ]
    top = f"%OpenBCI Raw EXG Data\n%Number of channels = {len(numbers)}\n%Sample Rate = 250 Hz\n%Board = Cyton\n"
    return top + _text([[*names, "Timestamp", "Marker Channel", "Timestamp (Formatted)"], *rows], ", ")


def old_openbci(numbers):
    rows = [[n % 256, *(row + 50000).round(2), 0.0, 0.0, 0.0, "18:51:16.059"] for n, row in enumerate(numbers.T)]
    return "%OpenBCI Raw EEG Data\n%\n%Sample Rate = 250.0 Hz\n%First Column = SampleIndex\n" + _text(rows, ", ")


def muse(numbers, places=None):
    places = range(numbers.shape[1]) if places is None else places
    rows = [[f"{1533222559.839 + n / 256.02:.3f}", *row, 0.0] for n, row in zip(places, numbers.T, strict=True)]
    return _text([["timestamps", *MUSE, "Right AUX"], *rows])


def mind_monitor(numbers, rate=256):
    """Packets of 12 samples share a timestamp, and events have rows of their own."""
    rows = [["TimeStamp", "Alpha_TP9", "Alpha_AF7", *(f"RAW_{name}" for name in MUSE), "Battery", "Elements"]]
    for n, row in enumerate(numbers.T):
        arrival = datetime(2024, 3, 1, 23, 59, 58) + timedelta(seconds=(n - n % 12 * (rate > 1)) / rate)
        if n % 512 == 0:
            rows.append(
                [arrival.isoformat(" ", "milliseconds"), *[""] * 7, "/Marker/1" if n else "/muse/event/connected"]
            )
        rows.append([arrival.isoformat(" ", "milliseconds"), 0.5, 0.4, *(row + 800).round(2), 85])
    return _text(rows)


# The writer, the channels that should come out, the rate and the offset in µV.
EXPORTS = {
    "legacy emotiv": (legacy_emotiv, EMOTIV, 128, 4200),
    "current emotiv": (current_emotiv, EMOTIV, 128, 4200),
    "openbci": (openbci, [f"EXG Channel {n}" for n in range(8)], 250, 50000),
    "old openbci": (old_openbci, [f"EXG Channel {n}" for n in range(8)], 250, 50000),
    "muse": (muse, MUSE, 256, 0),
    "mind monitor": (mind_monitor, MUSE, 256, 800),
}


def _text(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)
