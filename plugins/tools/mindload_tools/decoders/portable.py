"""The decoder that comes with mindload. It needs no training, and takes its cap from the person's rest recording."""

from __future__ import annotations

from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

from mindload import Preprocessor, Signal, View
from mindload.lazy import np
from mindload_models.portable import PersonalScale
from mindload_preprocessing.montage import FEW, scalp_sites

from . import headsets
from .distances import RUNS
from .signs import EDGES, SIGNS
from .windows import WindowDecoder
from .world import World

D = TypeVar("D", bound=WindowDecoder)
NAME = "portable"
CLASSES = {"low": ["rest"], "high": ["a mental task"]}
REST_SECONDS = 60.0
SMALL_CAP_COUPLING = 0.11  # noise on four sites stays under it, and 95% or more of EEGMAT and SAM 40 over it
FITTED_ON = (
    ("eegmat", "research", 36, 8460, "ODC-By 1.0", "Zyma et al. 2019, PhysioNet, doi:10.13026/C2JQ1P"),
    ("sam40", "consumer", 20, 5760, "CC BY 4.0", "Ghosh et al. 2022, SAM 40, doi:10.6084/m9.figshare.14562090.v1"),
)


def is_named(path: str | Path) -> bool:
    """Whether a user means this decoder. A file of that name comes first."""
    return str(path).lower() == NAME and not Path(path).is_file()


def decoder_fields() -> dict[str, Any]:
    """Those of the decoder before it has a cap."""
    view = View.named(NAME)
    return {
        "card": card(),
        "extras": {},
        "classes": tuple(CLASSES),
        "conditions": tuple(map(tuple, CLASSES.values())),
        "shares": (0.5, 0.5),
        "channels": (),
        "sites": tuple(dict.fromkeys(scalp_sites().values())),
        "mains": 50.0,
        "preprocess": Preprocessor.named("stream"),
        "seconds": 2.0,
        "rate": 128.0,
        "montage": (),
        "rereference": False,
        "views": (view,),
        "inputs": ((), ()),
        "predictor": PersonalScale.of(view, len(CLASSES), from_rest=True),
        "access": "baseline",
        "adapt_seconds": REST_SECONDS,
        "world": any_eeg(is_small_cap=True),
    }


def on_cap_of(decoder: D, signal: Signal) -> D:
    """The decoder for this recording's sites. The index has another level on other sites, so later ones must match."""
    present = headsets.sites_of(signal.channels, decoder.preprocess)
    sites = tuple(site for site in decoder.sites if site in present)
    about = decoder.card | {"channels": list(sites)}
    return replace(decoder, card=about, channels=sites, sites=sites, montage=sites, world=any_eeg(len(sites) < FEW))


def any_eeg(is_small_cap: bool) -> World:
    """A world that holds any device's EEG, and nothing that is no EEG."""
    least = np.tile([sign.least for sign in SIGNS], (len(RUNS), 1))
    *_, coupling, smoothness, slope = range(len(SIGNS))
    if is_small_cap:  # on a few sites, real EEG shows no more of a pattern than a weak coupling in the longest run
        least[:, [coupling, smoothness]] = -np.inf
        least[-1, coupling] = SMALL_CAP_COUPLING
    else:  # the pattern over several windows tells noise from EEG, so a window need not go for its muscle noise
        least[0, [coupling, smoothness]] = -np.inf
        least[:, slope] = -np.inf
    bands, no_distance = len(EDGES) - 1, np.zeros(len(RUNS))
    return World(least, np.zeros(bands), np.zeros((len(RUNS), bands, bands)), no_distance, no_distance, None)


def card() -> dict[str, Any]:
    keys = ("name", "device_class", "subjects", "epochs", "licence", "citation")
    return {
        "model": NAME,
        "aligner": "none",
        "access": "baseline",
        "preprocess": "stream",
        "causal": True,
        "classes": CLASSES,
        "baseline": ["rest with the eyes open"],
        "checks_signal": True,
        "any_cap": True,
        "channels": [],
        "window_seconds": 2.0,
        "data": [dict(zip(keys, data, strict=True), role="target") for data in FITTED_ON],
        "score": {"skipped": "it is no trained model. docs/validation.md gives its scores on four datasets"},
        "mindload": metadata.version("mindload"),
    }
