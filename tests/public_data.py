"""Simulated recordings in the real formats and trees of COG-BCI, ds003838 and STEW.

Under load, frontal theta rises and occipital alpha falls. The signals have few sources, which keeps ICA cheap.
"""

import shutil
import zipfile
from functools import cache
from pathlib import Path

import h5py
import mne
import numpy as np
import scipy.io

EMOTIV = "AF3 F7 F3 FC5 T7 P7 O1 O2 P8 T8 FC6 F4 F8 AF4".split()
DS003838_CHANNELS = """Fp1 Fz F3 F7 FT9 FC5 FC1 C3 T7 TP9 CP5 CP1 Pz P3 P7 O1 Oz O2 P4 P8 TP10 CP6 CP2 Cz C4 T8 FT10 FC6
FC2 F4 F8 Fp2 AF7 AF3 AFz F1 F5 FT7 FC3 C1 C5 TP7 CP3 P1 P5 PO7 PO3 POz PO4 PO8 P6 P2 CPz CP4 TP8 C6 C2 FC4 FT8 F6 AF8
AF4 F2""".split()
COG_BCI_CHANNELS = [{"TP9": "ECG1", "Cz": "FCz"}.get(name, name) for name in DS003838_CHANNELS]
COG_BCI_LOADS = {
    **dict.fromkeys(["RS_Beg_EO", "RS_Beg_EC", "RS_End_EO", "RS_End_Ec"], -0.7),
    "MATBeasy": -0.4,
    "MATBmed": 0.2,
    "MATBdiff": 0.8,
    "zeroBACK": -0.4,
    "oneBACK": 0.2,
    "twoBACK": 0.8,
    "PVT": 0.3,
    "Flanker": 0.3,
}
RSME_NAMES = ["MATB_easy", "MATB_med", "MATB_diff", "ZeroBack", "OneBack", "TwoBack", "PVT", "Flanker"]
BACKGROUND = ("F7", "F8", "T7", "T8", "Cz", "P7", "P8")


@cache
def positions():
    return mne.channels.make_standard_montage("colin27_1005").get_positions()["ch_pos"]


def pattern(channels, site, width=0.07):
    """How strongly a source under a site reaches each channel. A channel without a position gets nothing."""
    places = np.array([positions().get(name, np.full(3, 9.0)) for name in channels])
    return np.exp(-((places - positions()[site]) ** 2).sum(axis=1) / (2 * width**2))


def microvolts(channels, rate, samples, load, seed):
    """Shape (channels, samples). `load` runs from about -1 to 2, and is one number or one per sample."""
    chance = np.random.default_rng(seed)
    frequencies = np.fft.rfftfreq(samples, 1 / rate)
    spectra = [np.exp(-((frequencies - peak) ** 2) / 2) for peak in (6, 10)]
    spectra += [np.maximum(frequencies, 1) ** -0.6] * len(BACKGROUND)
    sources = np.fft.irfft(np.fft.rfft(chance.standard_normal((len(spectra), samples))) * spectra, samples)
    sources *= 8 / sources.std(axis=1, keepdims=True)
    sources[0] *= np.exp(0.6 * load)
    sources[1] *= np.exp(-0.6 * load)
    mixing = np.array([pattern(channels, site) for site in ("Fz", "Oz", *BACKGROUND)]).T
    return (mixing @ sources).astype(np.float32) + 0.3 * chance.standard_normal((len(channels), samples), np.float32)


def unfiltered(signal, rate, seed):
    """As a DC amplifier gives it: with large offsets, and mains."""
    chance = np.random.default_rng(seed)
    offsets, sizes = chance.uniform(-16000, 36000, (len(signal), 1)), chance.uniform(5, 30, (len(signal), 1))
    return (signal + offsets + sizes * np.sin(2 * np.pi * 50 * np.arange(signal.shape[1]) / rate)).astype(np.float32)


def write_set(file, signal, channels, rate, events=()):
    """An EEGLAB .set whose µV lie in a .fdt beside it. `events` are (type, latency, duration), in samples."""
    file.parent.mkdir(parents=True, exist_ok=True)
    signal.T.astype("<f4").tofile(samples := file.with_suffix(".fdt"))
    millimetres = [
        1e3 * positions()[name][[1, 0, 2]] * [1, -1, 1] if name in positions() else [[]] * 3 for name in channels
    ]
    chanlocs = [(name, "ECG" if "ECG" in name else "", *xyz) for name, xyz in zip(channels, millimetres, strict=True)]
    header = {
        "setname": str(file),  # so that, as in COG-BCI, copies of a signal have different headers
        "nbchan": float(len(channels)),
        "trials": 1.0,
        "pnts": float(signal.shape[1]),
        "srate": float(rate),
        "xmin": 0.0,
        "xmax": (signal.shape[1] - 1) / rate,
        "ref": "common",
        "data": samples.name,
        "datfile": samples.name,
        "chanlocs": np.array(chanlocs, [(field, object) for field in ("labels", "type", "X", "Y", "Z")]),
        "event": np.array(list(events), [(field, object) for field in ("type", "latency", "duration")]),
    }
    scipy.io.savemat(file, header, appendmat=False)


def write_set_v73(file, blocks, channels, rate, compression=None):
    """An EEGLAB .set in MATLAB's HDF5 format with its µV inside, from blocks of shape (channels, samples)."""

    def store(group, name, value):
        text = isinstance(value, str)
        values = np.frombuffer(value.encode("utf-16-le"), "<u2")[:, None] if text else np.array([[float(value)]])
        stored = group.create_dataset(name, data=values)
        stored.attrs["MATLAB_class"] = np.bytes_("char" if text else "double")
        return stored.ref

    file.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(file, "w", userblock_size=512) as root:
        width = len(channels)
        data = root.create_dataset(
            "data", (0, width), "f4", maxshape=(None, width), chunks=(260, width), compression=compression
        )
        data.attrs["MATLAB_class"] = np.bytes_("single")
        for block in blocks:
            data.resize(len(data) + block.shape[1], axis=0)
            data[-block.shape[1] :] = block.T
        header = {"nbchan": width, "trials": 1, "pnts": len(data), "srate": rate, "xmin": 0, "ref": "common"}
        for name, value in (header | {"xmax": (len(data) - 1) / rate}).items():
            store(root, name, value)
        targets = root.create_group("#refs#")
        structs = {
            "chanlocs": {"labels": channels, "type": ["EEG"] * width},
            "event": {"type": ["boundary", "S  1"], "latency": [0.5, 2], "duration": [len(data), 1]},
        }
        for name, fields in structs.items():
            struct = root.create_group(name)
            struct.attrs["MATLAB_class"] = np.bytes_("struct")
            for field, values in fields.items():
                references = [[store(targets, str(len(targets)), value)] for value in values]
                struct.create_dataset(field, data=references, dtype=h5py.ref_dtype)
    with file.open("r+b") as opened:
        opened.write(b"MATLAB 7.3 MAT-file, HDF5 schema 1.00 .".ljust(116) + bytes(8) + b"\x00\x02IM")


def cog_bci_owner(subject, session, release):
    """Whose signal is really filed under a subject's number."""
    if subject == 27 or (release == 1 and 17 <= subject <= 24):
        return 17
    return 25 if subject == 28 and (session == 1 or release == 4) else subject


def write_cog_bci(folder, subjects=3, sessions=1, seconds=8, rate=500, release=4, zipped=False, stems=COG_BCI_LOADS):
    """Release 1 or 4, with its duplicates, nesting and side files. `subjects` is a count or a list of numbers."""
    folder, numbers = Path(folder), range(1, subjects + 1) if isinstance(subjects, int) else subjects
    for subject in numbers:
        name = f"sub-{subject:02}"
        top = folder / name / name if release == 4 and subject > 2 else folder / name
        channels = COG_BCI_CHANNELS + ["Cz"] * (subject > 9)
        for session in range(1, sessions + 1):
            for stem in stems:
                seed = [cog_bci_owner(subject, session, release), session, list(COG_BCI_LOADS).index(stem)]
                samples = round((seconds - 0.04) * rate)  # most files end just short of their nominal length
                signal = unfiltered(microvolts(channels, rate, samples, COG_BCI_LOADS[stem], seed), rate, seed)
                events = [("boundary", 0.5, 1e6), ("41", samples - 1.0, 1.0)]
                write_set(top / f"ses-S{session}" / "eeg" / f"{stem}.set", signal, channels, rate, events)
            (behaviour := top / f"ses-S{session}" / "behavioral").mkdir()
            scipy.io.savemat(behaviour / "PVT.mat", {"PVT": 0})
        if zipped:
            with zipfile.ZipFile(folder / f"{name}.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                for file in sorted((folder / name).rglob("*")):
                    archive.write(file, file.relative_to(folder))
            shutil.rmtree(folder / name)
    if release == 4:
        visits = [(subject, session) for subject in numbers for session in range(1, sessions + 1)]
        effort = [
            f"{s},{v},{code},{10 * code + s},{name}" for s, v in visits for code, name in enumerate(RSME_NAMES, 1)
        ]
        moments = enumerate(["beginning", "end", "after_PVT", "after_PVT"])
        sleepiness = [f"{s},{v},{code + 2},{code},{name}" for code, name in moments for s, v in visits]
        (folder / "RSME.txt").write_text("\n\n".join(["sbj,Session,Condition,Score,condition", *effort]))
        (folder / "KSS.txt").write_text("\n".join(["sbj,sess,score,condition,Condition", *sleepiness]))
    return folder


def digit_events(trials, start=3.0, pause=1.0):
    """(onset, code, load) of each digit, for `trials` of each length, first listened to and then memorised."""
    events = []
    for _ in range(trials):
        for length in (5, 9, 13):
            for memorised in (False, True):
                for place in range(1, length + 1):
                    code = f"60{place:02}{length:02}{place % 2}" if memorised else f"50{place:02}{length:02}"
                    events.append((round(start, 3), code, (length - 4.5) / 4.5 if memorised else -0.4))
                    start += 2.033
                start += pause
    return events


def write_events(file, events):
    rows = ["onset\tduration\tsample\ttrial_type\tresponse_time\tstim_file\tvalue"]
    for onset, value in events:
        kind, samples = ("digit", 1) if value.isdecimal() else ("STATUS", 9761)
        rows.append(f"{onset:.10f}\t{samples:.10f}\t{onset * 1000:g}\t{kind}\tn/a\tn/a\t{value}")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("\n".join(rows) + "\n")


def write_ds003838(folder, subjects=3, trials=1, rest=20, rate=1000, compression=None):
    """Subjects from sub-032 on. One trial of each kind makes a memory file of two minutes."""
    folder, digits = Path(folder), digit_events(trials)
    for subject in range(32, 32 + subjects):
        name = f"sub-{subject:03}"
        memory_load = np.zeros(round((digits[-1][0] + 4) * rate))
        for onset, _, load in digits:
            memory_load[round(onset * rate) : round((onset + 2.033) * rate)] = load
        tasks = {
            "rest": (np.full(round(rest * rate) + 3, -0.8), [(-0.0005, "boundary"), (rest, "eyes opened")]),
            "memory": (memory_load, [(0, "boundary"), *(digit[:2] for digit in digits)]),
        }
        for task, (load, events) in tasks.items():
            seed = [subject, len(task), 3838]
            signal = unfiltered(microvolts(DS003838_CHANNELS, rate, len(load), load, seed), rate, seed)
            stem = f"{name}_task-{task}"
            write_set_v73(folder / name / "eeg" / f"{stem}_eeg.set", [signal], DS003838_CHANNELS, rate, compression)
            write_events(folder / name / "eeg" / f"{stem}_events.tsv", events)
            write_events(folder / name / "ecg" / f"{stem}_events.tsv", [(1, "501313")])
            (folder / name / "ecg" / f"{stem}_ecg.set").write_text("not EEG")
    return folder


def write_stew(folder, subjects=3, seconds=20, zipped=False):
    """The folder `STEW Dataset`, or its zip, in `folder`. Subject 5 has no rating, as in the original."""
    (inner := Path(folder) / "STEW Dataset").mkdir(parents=True)
    for subject in range(1, subjects + 1):
        for level, (key, load) in enumerate({"lo": -0.7, "hi": 0.7}.items()):
            chance = np.random.default_rng(seed := [subject, level, 48])
            signal = microvolts(EMOTIV, 128, seconds * 128, load, seed) + chance.normal(0, 1, (14, seconds * 128))
            counts = np.round((signal + chance.uniform(3800, 4750, (14, 1))) / 0.5128)
            np.savetxt(inner / f"sub{subject:02}_{key}.txt", np.round(counts.T * 0.5128, 2), "%16.7e", "", "\r\n")
    rows = [f"{subject}, {1 + subject % 3}, {5 + subject % 4}" for subject in range(1, subjects + 1) if subject != 5]
    (inner / "ratings.txt").write_bytes("\r\n".join(rows).encode())
    if zipped:
        shutil.make_archive(str(inner), "zip", folder, inner.name)
        shutil.rmtree(inner)
    return Path(folder)
