"""Epochs as one continuous signal, in which no window can cross from one epoch into the next."""

from __future__ import annotations

from mindload import Array, MindloadError
from mindload.lazy import mne, np

from .stored import SHORTEST_BLOCK, Stored, annotated

PAD_SECONDS = 2.0  # on each side of an epoch: by then, a high-pass at 0.5 Hz has all but forgotten the one before
PAD_MARGIN = 0.05  # seconds of a pad that are not marked bad, since resampling rounds an epoch's edges


def stored_epochs(epochs: mne.BaseEpochs, applied: float) -> Stored:
    """The epochs of a file, each under a marker with its event's name."""
    seconds = len(epochs.times) / epochs.info["sfreq"]
    if not len(epochs):
        raise MindloadError("all its epochs were dropped. Use the recording from before epoching")
    if seconds < SHORTEST_BLOCK:
        raise MindloadError(
            f"it holds epochs of {seconds:g} s, which is too short for a spectrum. Cut epochs of 2 s or more, or use "
            "the recording from before epoching"
        )
    names = {code: name for name, code in epochs.event_id.items()}
    edges = epoch_edges(epochs)
    markers = [(start, seconds, names[code]) for (start, _), code in zip(edges, epochs.events[:, 2], strict=True)]
    return Stored(annotated(continuous(epochs), markers), applied, epochs=edges)


def continuous(epochs: mne.BaseEpochs) -> mne.io.RawArray:
    """The epochs end to end. Each is padded with its own mirror image, so that filters meet no step."""
    rate, pad = epochs.info["sfreq"], _pad(epochs)
    raw = mne.io.RawArray(_end_to_end(epochs.get_data(picks="all", verbose="error"), pad), epochs.info.copy())
    onsets = [at for start, end in epoch_edges(epochs) for at in (start - pad / rate, end + PAD_MARGIN)]
    return annotated(raw, [(onset, pad / rate - PAD_MARGIN, "BAD_edge") for onset in onsets])


def epoch_edges(epochs: mne.BaseEpochs) -> list[tuple[float, float]]:
    """The start and end of each epoch, in seconds of the continuous signal."""
    rate, size, pad = float(epochs.info["sfreq"]), len(epochs.times), _pad(epochs)
    firsts = [pad + place * (size + 2 * pad) for place in range(len(epochs))]
    return [(first / rate, (first + size) / rate) for first in firsts]


def _pad(epochs: mne.BaseEpochs) -> int:
    return round(PAD_SECONDS * epochs.info["sfreq"])


def _end_to_end(epochs: Array, pad: int) -> Array:
    """(epochs, channels, samples) as (channels, samples), without their offsets and with `pad` samples on each side.

    Neighbouring pads blend at constant power. A dip would be in everyone's signal, and make them look like copies.
    """
    overlap = pad // 6
    stride = epochs.shape[2] + 2 * pad
    rise = np.sin(np.linspace(0, np.pi / 2, 2 * overlap))
    weights = np.concatenate([rise, np.ones(stride - 2 * overlap), rise[::-1]])
    joined = np.zeros((epochs.shape[1], len(epochs) * stride + 2 * overlap))
    for place, epoch in enumerate(epochs):
        centred = epoch - epoch.mean(axis=1, keepdims=True)
        padded = np.pad(centred, [(0, 0), (pad + overlap, pad + overlap)], "reflect")
        joined[:, place * stride : place * stride + len(weights)] += weights * padded
    return joined[:, overlap:-overlap]
