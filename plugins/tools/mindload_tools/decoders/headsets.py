"""Which channels a headset has, which a decoder takes from a recording, and what to do when some are missing."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import Any

from mindload import Dataset, MindloadError, Preprocessor, Registry
from mindload.component import Component
from mindload.constants import EMOTIV
from mindload.engine import load_signal
from mindload.errors import suggestion
from mindload_datasets import sites as scalp
from mindload_preprocessing.channels import Channels
from mindload_preprocessing.montage import known_sites, parse_channel
from mindload_preprocessing.sequence import Pipeline
from mindload_preprocessing.to_cap import ToCap, electrodes_for, obstacle_to

_CYTON = tuple("Fp1 Fp2 C3 C4 P7 P8 O1 O2".split())
HEADSETS = {
    "emotiv-epoc": EMOTIV,
    "emotiv-insight": tuple("AF3 AF4 T7 T8 Pz".split()),
    "muse": tuple("TP9 AF7 AF8 TP10".split()),
    "openbci-cyton": _CYTON,
    "openbci-daisy": (*_CYTON, *"F7 F8 F3 F4 T7 T8 P3 P4".split()),
    "crown": tuple("CP3 C3 F5 PO3 PO4 F6 C4 CP4".split()),
    "unicorn": tuple("Fz C3 Cz C4 Pz PO7 Oz PO8".split()),
}
_ALSO_CALLED = {"emotiv": "emotiv-epoc", "openbci": "openbci-cyton"}
_ALSO_CALLED |= {name.partition("-")[2]: name for name in HEADSETS if "-" in name}


def headset_sites(headset: str | Sequence[str]) -> tuple[str, ...]:
    """The sites of a headset, given by its name or as channel names."""
    names = channel_list(headset) if isinstance(headset, str) else headset
    word = "-".join(names).lower().replace("_", "-")
    sites = HEADSETS.get(_ALSO_CALLED.get(word, word))
    if sites:
        return sites
    parsed = {name: parse_channel(name)[0] for name in names}
    if not any(parsed.values()):
        raise MindloadError(
            f"There is no headset '{word}'. {suggestion(word, HEADSETS)} You can also list its channels: Fp1,Fp2,O1,O2."
        )
    unknown = [name for name, site in parsed.items() if not site]
    if unknown:
        raise MindloadError(f"The headset's channels {' '.join(unknown)} are no scalp sites of the 10-05 system.")
    sites = tuple(dict.fromkeys(site for site in parsed.values() if site))
    if len(sites) < 2:
        raise MindloadError("A headset needs at least two channels, as in --headset Fp1,Fp2.")
    return sites


def channel_list(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\s,;]+", text))


def sites_of(names: Sequence[str], preprocess: Preprocessor) -> list[str | None]:
    """What the preprocessing will call each of these channels, or None if it has no place for it."""
    steps = [step for step in preprocess.walk() if isinstance(step, Channels)]
    return scalp.sites_of(names, steps[0].rename) if steps else list(names)


def restricted(preprocess: Preprocessor, sites: tuple[str, ...], datasets: Sequence[Dataset]) -> Preprocessor:
    """The preprocessing, with these sites picked or interpolated before any other step can mix the channels."""
    if not any(isinstance(step, Channels) for step in preprocess.walk()):
        preprocess = Pipeline.model_validate({"steps": ["channels", preprocess]})
    caps = [_recorded(dataset, preprocess) for dataset in datasets]
    for dataset, cap in zip(datasets, caps, strict=True):
        _check_cap(dataset, cap, sites)
    is_recorded = all(set(sites) <= set(cap) for cap in caps)

    def pick(part: Component) -> Component:
        if not isinstance(part, Channels):
            return part
        return part.updated({"keep": sites}) if is_recorded else part.onto(sites)

    return preprocess.rewritten(pick)


def interpolated(dataset: Dataset, preprocess: Preprocessor) -> list[str]:
    """The sites that the preprocessing must interpolate for this dataset."""
    sites = _cap_moved_onto(preprocess)
    recorded = _recorded(dataset, preprocess) if sites else ()
    return [site for site in sites if site not in recorded]


def stand_ins(present: Sequence[str], preprocess: Preprocessor) -> list[str]:
    """Those of a recording's sites from which the preprocessing can make its cap. Empty if it cannot, or does not."""
    sites = _cap_moved_onto(preprocess)
    return electrodes_for(sites, present) if sites and present and not obstacle_to(sites, present) else []


def _cap_moved_onto(preprocess: Preprocessor) -> list[str]:
    steps = [step for step in preprocess.walk() if isinstance(step, ToCap)]
    return known_sites(steps[0].sites, "to-cap.sites") if steps else []


def _recorded(dataset: Dataset, preprocess: Preprocessor) -> tuple[str, ...]:
    names = dataset.sites or load_signal(dataset.selected()[0], dataset.mains).channels
    return tuple(site for site in sites_of(names, preprocess) if site)


def _check_cap(dataset: Dataset, cap: Sequence[str], sites: tuple[str, ...]) -> None:
    """Refuse a dataset that cannot stand in for a headset, before it is preprocessed."""
    obstacle = obstacle_to(sites, cap) if cap else remedy(cap, sites)
    if obstacle:
        missing, shared = [site for site in sites if site not in cap], [site for site in sites if site in cap]
        fewer = f" To train on the {len(shared)} that it has, use --headset {','.join(shared)}." * (len(shared) > 1)
        raise MindloadError(
            f"The dataset '{dataset.label}' lacks the headset's channels {' '.join(missing)}. "
            f"{obstacle} {_datasets_with(sites)}{fewer}"
        )


def remedy(present: Sequence[str], needed: Collection[str]) -> str:
    """How to get a decoder for a recording that has only these sites."""
    if len(present) < 2:
        return (
            "Its channel names are no sites of the 10-05 system: give the sites, in order, with --channels, or name "
            "the cap there, as in --channels biosemi128 or --channels GSN-HydroCel-129."
        )
    shared = [site for site in present if site in needed]
    if len(shared) > 1:
        return f"Train a decoder on the channels that both have, with `mindload train --headset {','.join(shared)}`."
    headset = next((name for name, sites in HEADSETS.items() if set(sites) == set(present)), ",".join(present))
    return f"Train a decoder for it with `mindload train --headset {headset}`."


def _datasets_with(sites: Collection[str]) -> str:
    datasets: list[Any] = Registry.installed().classes("dataset")
    counts = {dataset.name: len(set(sites) & set(dataset.sites)) for dataset in datasets}
    best = ", ".join(name for name, count in counts.items() if count == max(counts.values()))
    if max(counts.values()) == len(sites):
        return f"These datasets have them all: {best}."
    nearest = f" ({best}: {max(counts.values())} of {len(sites)})" * (max(counts.values()) > 1)
    return f"No installed dataset has them all{nearest}; your own recordings can serve, with --dataset files=TABLE."
