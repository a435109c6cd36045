"""A stand-in for a recipe, under which the engine does all that a run does, but cleans no signal."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from mindload import Array, Epochs, Notes, Preprocessor, Signal
from mindload.errors import ExcludedError
from mindload.lazy import np
from mindload.signals import Electrodes
from mindload_datasets.sites import sites_of
from mindload_datasets.units import amplitude
from mindload_preprocessing.channels import Channels
from mindload_preprocessing.dropouts import runs, without_signal
from mindload_preprocessing.epoching import Cut

FLAT_VOLTS = 1e-6  # peak to peak
FLAT_SHARE = 0.2  # of the recording, for a channel that is constant only in stretches
CONSTANT_SECONDS = 0.25
SATURATED_SHARE = 0.001
TRIAL_EPOCHS = 5  # lengths of an epoch on which the recipe is tried
USUAL_RATE = 128.0


class Uncleaned(Preprocessor):
    """Measure the raw signal, and give the recipe's epochs without their samples.

    The recipe itself runs on a little noise with the recording's channels and rate, so it refuses what it would refuse.
    """

    name = "uncleaned"
    gives = "epochs"

    recipe: Preprocessor

    def electrodes(self, signal: Signal) -> Electrodes | None:
        return self.recipe.electrodes(signal)

    def treating_alike(self, sites: tuple[str, ...], dead: tuple[str, ...]) -> Preprocessor:
        return self.model_copy(update={"recipe": self.recipe.treating_alike(sites, dead)})

    def apply(self, data: Signal, notes: Notes) -> Epochs:
        steps = list(self.recipe.walk())
        cut = next((step for step in steps if isinstance(step, Cut)), None) or Cut.model_validate({})
        renamed = {old: new for step in steps if isinstance(step, Channels) for old, new in step.rename.items()}
        sites = sites_of(data.channels, renamed)
        layout = _tried(self.recipe, data.channels, data.rate, data.mains, TRIAL_EPOCHS * cut.length)
        cap = layout.cap if layout else tuple(filter(None, sites))
        rate = layout.rate if layout else USUAL_RATE
        gaps = [(first / data.rate, last / data.rate, "gap") for first, last in runs(_measure(data, sites, notes))]
        blank = np.broadcast_to(np.int8(0), (len(cap), round(data.data.shape[1] * rate / data.rate)))
        epochs = cut.apply(Signal(blank, rate, cap, spans=data.spans, bad_spans=(*data.bad_spans, *gaps)), {})
        return replace(epochs, data=epochs.data[:, :0], channels=layout.channels if layout else cap, dead=None)


@lru_cache(64)
def _tried(recipe: Preprocessor, channels: tuple[str, ...], rate: float, mains: float, seconds: float) -> Epochs | None:
    """What the recipe makes of noise, unless it excludes that before it cuts epochs."""
    noise = 1e-5 * np.random.default_rng(0).standard_normal((len(channels), round(seconds * rate)))
    [made] = recipe.apply_session([Signal(noise, rate, channels, mains=mains)], [{}])
    epochs = made.epochs if isinstance(made, ExcludedError) else made
    return epochs if isinstance(epochs, Epochs) else None


def _measure(signal: Signal, sites: list[str | None], notes: Notes) -> Array:
    """Note the raw signal's facts and faults, and give a mask of the samples at which no channel has a signal."""
    data, names = signal.data, signal.channels
    rows = [row for row, site in enumerate(sites) if site] or list(range(len(names)))
    out = [without_signal(data[row], max(2, round(CONSTANT_SECONDS * signal.rate))) for row in rows]
    lost: Array = np.logical_and.reduce(out)
    faults = {names[row]: list(_faults(data[row], own, lost)) for row, own in zip(rows, out, strict=True)}
    volts = amplitude(lambda start, stop: data[rows, start:stop], data.shape[1], signal.rate)
    notes |= {
        "rate": signal.rate,
        "channels": sum(map(bool, sites)),
        "rms_uv": float(f"{1e6 * volts:.3g}"),
        "lost_seconds": round(float(lost.sum() / signal.rate), 3),
        "flat": "; ".join(name for name, own in faults.items() if "flat" in own),
        "saturated": "; ".join(name for name, own in faults.items() if "saturated" in own),
        "marked_bad": "; ".join(signal.bad_channels),
        "no_position": "; ".join(name for name, site in zip(names, sites, strict=True) if not site),
    }
    return lost


def _faults(channel: Array, out: Array, lost: Array) -> Iterator[str]:
    """A saturated channel stays at its highest or lowest value; a flat one at any other, or at one throughout."""
    values = channel[~lost & np.isfinite(channel)]
    if not len(values) or np.ptp(values) <= FLAT_VOLTS:
        yield "flat"
        return
    at_limit = (channel == values.max()) | (channel == values.min())
    if (at_limit[1:] & (channel[1:] == channel[:-1]) & ~lost[1:]).sum() >= max(5, SATURATED_SHARE * len(values)):
        yield "saturated"
    if (out & ~at_limit)[~lost].mean() > FLAT_SHARE:
        yield "flat"
