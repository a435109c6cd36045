"""ICLabel (Pion-Tonachini, Kreutz-Delgado and Makeig 2019): what kind of source an independent component is.

The network is the one that mne-icalabel ships, and the tests check the probabilities against that package. The features
are kept for speed: its own take seconds a recording, mostly for the scalp maps, which are one matrix product here.
"""

from __future__ import annotations

import os
from functools import cache
from importlib.metadata import distribution
from typing import Any

from mindload import Array
from mindload.lazy import np, scipy

from .montage import positioned_info

CLASSES = ("brain", "muscle", "eye", "heart", "line", "channel", "other")
PIXELS = 32
POINTS = 100  # of the spectrum, in Hz, and of the autocorrelation, in hundredths of a second
MOST_SECONDS = 600  # of a longer recording, this much is sampled evenly


def class_probabilities(unmixing: Array, data: Array, rate: float, channels: tuple[str, ...]) -> Array:
    """Shape (components, CLASSES), for average-referenced `data` in volts of shape (channels, samples)."""
    maps = (_map_matrix(channels) @ np.linalg.pinv(unmixing)).T.reshape(-1, 1, PIXELS, PIXELS)
    maps = maps / np.abs(maps).max(axis=(1, 2, 3), keepdims=True)
    # The spectrum's scale matters to the network. As in MNE, a source is about as large as a channel, in µV.
    scaled = unmixing * 1e6 * np.sqrt(np.vdot(data, data) / data.size)
    spectra = _spectra(_windows(scaled, data, int(rate), 2 * MOST_SECONDS), rate)
    correlations = _autocorrelations(_windows(scaled, data, int(3 * rate), 2 * MOST_SECONDS // 3), int(rate))
    mirrored = maps[..., ::-1]
    inputs = {  # the network averages over each map's sign and its mirror image
        "topo": np.concatenate([maps, -maps, mirrored, -mirrored]),
        "psds": np.tile(spectra[:, None, None], (4, 1, 1, 1)),
        "autocorr": np.tile(correlations[:, None, None], (4, 1, 1, 1)),
    }
    return _network().run(None, {name: (0.99 * values).astype(np.float32) for name, values in inputs.items()})[0]


@cache
def _network() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or onnxruntime reports its use over the network
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the workers already fill the cores
    options.enable_cpu_mem_arena = False
    # Importing mne_icalabel takes two seconds, and only its file is needed.
    file = distribution("mne-icalabel").locate_file("mne_icalabel/iclabel/network/assets/ICLabelNet.onnx")
    return onnxruntime.InferenceSession(str(file), options, providers=["CPUExecutionProvider"])


@cache
def _map_matrix(channels: tuple[str, ...]) -> Array:
    """From a value per channel to the pixels of EEGLAB's scalp map, by biharmonic splines."""
    right, front, up = np.array([channel["loc"][:3] for channel in positioned_info(channels, 1.0)["chs"]]).T
    radii = np.arctan2(np.hypot(right, front), up) / np.pi
    sites = radii * 0.5 / np.clip(1.02 * radii.max(), 0.5, 1) * np.exp(1j * np.arctan2(right, front))
    axis = np.linspace(-0.5, 0.5, PIXELS)
    pixels = (axis[:, None] + 1j * axis).ravel()

    def green(points: Array) -> Array:
        distances = np.abs(points[:, None] - sites)
        return distances**2 * (np.log(np.maximum(distances, 1e-12)) - 1)

    return (np.abs(pixels) <= 0.5)[:, None] * green(pixels) @ np.linalg.pinv(green(sites))


def _windows(unmixing: Array, data: Array, size: int, most: int) -> Array:
    """The sources in half-overlapping windows, of shape (components, windows, samples)."""
    size = min(size, data.shape[1])
    starts = np.ceil(np.arange(2 * (data.shape[1] // size) - 1) * size / 2).astype(int)
    if len(starts) > most:
        starts = starts[np.linspace(0, len(starts) - 1, most).astype(int)]
    samples = (starts[:, None] + np.arange(size)).ravel()
    return (unmixing.astype(np.float32) @ data[:, samples].astype(np.float32)).reshape(len(unmixing), -1, size)


def _spectra(windows: Array, rate: float) -> Array:
    """The median spectrum from 1 to 100 Hz, on a log scale, with its last value repeated above what the rate holds."""
    taper = np.hamming(windows.shape[2])
    power = np.median(np.abs(scipy.fft.rfft(windows * taper)[..., 1 : POINTS + 1]) ** 2, axis=1)
    power *= 2 / (rate * (taper**2).sum())
    if rate // 2 <= POINTS:
        power[:, -1] /= 2  # the highest frequency has no mirror image
    levels = np.pad(20 * np.log10(np.maximum(power, 1e-30)), ((0, 0), (0, POINTS - power.shape[1])), "edge")
    for mains in (49, 59):  # the places of 50 and 60 Hz, where a notch is filled in
        beside = levels[:, [mains - 1, mains + 1]]
        notched = beside.min(axis=1) - levels[:, mains] > 5
        levels[notched, mains] = beside[notched].mean(axis=1)
    return levels / np.abs(levels).max(axis=1, keepdims=True)


def _autocorrelations(windows: Array, rate: int) -> Array:
    """At lags of 0.01 to 1 s."""
    size = windows.shape[2]
    padded = scipy.fft.next_fast_len(size + rate, real=True)
    power = (np.abs(scipy.fft.rfft(windows, padded)) ** 2).mean(axis=1, dtype=float)
    sums = scipy.fft.irfft(power, padded)[:, : rate + 1]
    overlaps = np.maximum(size - np.arange(rate + 1), 1) / size
    return scipy.signal.resample_poly(sums / sums[:, :1] / overlaps, POINTS, rate, axis=1)[:, 1 : POINTS + 1]
