"""The least that MNE needs of each amplifier's format. All take µV of shape (channels, samples), in steps of 0.1."""

import struct
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest


def counts(numbers, dtype="<i2"):
    return np.round(numbers * 10).astype(dtype)


def write_gdf(file, numbers, channels, rate, markers=(), unit="uV"):
    """Version 1. Its markers are numbers."""
    count, seconds = len(channels), numbers.shape[1] // rate
    head = b"GDF 1.25".ljust(168) + b"2024010112000000" + struct.pack("<q", 256 * (count + 1)) + bytes(44)
    head += struct.pack("<qIII", seconds, 1, 1, count)
    fields = b"".join(name.encode().ljust(16) for name in channels) + b" " * 80 * count + unit.encode().ljust(8) * count
    for form, value in (("d", -3000), ("d", 3000), ("q", -30000), ("q", 30000), ("80s", b""), ("i", rate), ("i", 3)):
        fields += struct.pack(f"<{form}", value) * count
    records = counts(numbers).reshape(count, seconds, rate).transpose(1, 0, 2)
    events = b"\x01" + rate.to_bytes(3, "little") + struct.pack("<I", len(markers))
    events += b"".join(struct.pack("<I", round(onset * rate) + 1) for onset, *_ in markers)
    events += b"".join(struct.pack("<H", int(text)) for *_, text in markers)
    file.write_bytes(head + fields + bytes(32 * count) + records.tobytes() + events)


def write_neuroscan(file, numbers, channels, rate, dtype="<i2", stated=None):
    head = bytearray(900 + 75 * len(channels))
    samples = counts(numbers, dtype).T.tobytes()
    struct.pack_into("<H", head, 370, len(channels))
    struct.pack_into("<H", head, 376, rate)
    struct.pack_into("<i", head, 864, numbers.shape[1] if stated is None else stated)
    struct.pack_into("<i", head, 886, len(head) + len(samples))
    for place, name in enumerate(channels):
        start = 900 + 75 * place
        struct.pack_into("<10s", head, start, name.encode())
        struct.pack_into("<ff", head, start + 19, 10 + 20 * (place % 2), 10 + 7 * place)
        struct.pack_into("<f", head, start + 59, 20.48)
        struct.pack_into("<f", head, start + 71, 1)
    file.write_bytes(head + samples + struct.pack("<Bii", 2, 0, 0))


def write_nihon_kohden(file, numbers, channels, rate):
    head = bytearray(6200)
    head[:16] = head[129:145] = b"EEG-1100A V01.00"
    head[6142] = head[145] = head[1024 + 17] = 1
    struct.pack_into("<I", head, 146, 1024)
    struct.pack_into("<I", head, 1024 + 18, len(head))
    block = bytearray(39 + 10 * len(channels))
    struct.pack_into("<HI", block, 26, rate, 10 * numbers.shape[1] // rate)
    block[38] = len(channels)
    block[39::10] = range(len(channels))
    stored = np.vstack([np.round(numbers / (6400 / 65536)), np.zeros(numbers.shape[1])]) + 32768
    file.write_bytes(head + block + stored.T.astype("<u2").tobytes())
    names = "".join(f"{place:04}={name.upper()}\n" for place, name in enumerate(channels))
    file.with_suffix(".21E").write_text(f"[ELECTRODE]\n{names}")


def write_persyst(file, numbers, channels, rate, markers=()):
    counts(numbers).T.tofile(file.with_suffix(".dat"))
    lines = ["[FileInfo]", f"File={file.stem}.dat", "FileType=Interleaved", f"SamplingRate={rate}", "HeaderLength=0"]
    lines += ["Calibration=0.1", f"WaveformCount={len(channels)}", "DataType=0", "[Patient]", "TestDate=01/02/2024"]
    lines += ["TestTime=12:00:00", "BirthDate=01/02/90", "Sex=f", "Hand=r", "[ChannelMap]"]
    lines += [f"{name}-Ref={place}" for place, name in enumerate(channels, 1)]
    lines += ["[Comments]", *(f"{onset},{length},0,0,{text}" for onset, length, text in markers)]
    file.write_text("\n".join(lines) + "\n")


def write_nicolet(file, numbers, channels, rate):
    counts(numbers).T.tofile(file)
    fields = {"start_ts": "2024-01-02 12:00:00.000", "num_samples": numbers.shape[1], "sample_freq": rate}
    fields |= {"conversion_factor": 0.1, "num_channels": len(channels), "elec_names": f"[{','.join(channels)}]"}
    file.with_suffix(".head").write_text("".join(f"{key}={value}\n" for key, value in fields.items()))


def write_bci2000(file, numbers, channels, rate):
    count = len(channels)
    text = (
        f"BCI2000V= 1.1 HeaderLen= 0400 SourceCh= {count} StatevectorLen= 1 DataFormat= int16\r\n"
        f"[ State Vector Definition ]\r\nRunning 1 0 0 0\r\n[ Parameter Definition ]\r\n"
        f"Source int SamplingRate= {rate}\r\nSource floatlist SourceChGain= {count} {'0.1muV ' * count}// gain\r\n"
    )
    frames = b"".join(row.tobytes() + b"\x01" for row in counts(numbers).T)
    file.write_bytes(text.encode().ljust(398) + b"\r\n" + frames)


def write_mff(folder, numbers, rate, markers=(), pause=None):
    """A net of 32 sockets and the reference. `pause` is the first and last-plus-one sample that it leaves out."""
    mffpy = pytest.importorskip("mffpy")
    pytest.importorskip("defusedxml")
    start = datetime(2024, 1, 2, 12, tzinfo=UTC)
    writer, samples = mffpy.Writer(str(folder)), mffpy.bin_writer.BinWriter(rate)
    writer.addxml("fileInfo", recordTime=start)
    writer.add_coordinates_and_sensor_layout("HydroCel GSN 32 1.0")
    samples.add_block(numbers[:, : pause[0] if pause else None].astype("f4"))
    if pause:
        samples.add_block(numbers[:, pause[1] :].astype("f4"), offset_us=round((pause[1] - pause[0]) * 1e6 / rate))
    writer.addbin(samples)
    events = [{"beginTime": start + timedelta(seconds=at), "duration": 1, "code": text} for at, _, text in markers]
    if events:
        writer.addxml("eventTrack", "Events_task.xml", name="task", trackType="EVNT", events=events)
    writer.write()


def write_egi_raw(file, numbers, channels, rate):
    head = struct.pack(">i6hi5hih", 4, 2024, 1, 2, 12, 0, 0, 0, rate, len(channels), 1, 0, 0, numbers.shape[1], 0)
    file.write_bytes(head + numbers.T.astype(">f4").tobytes())
