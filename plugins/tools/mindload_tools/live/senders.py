"""LSL senders that name no channels, and what their headsets have."""

from __future__ import annotations

import re
from typing import Any

from mindload.errors import log
from mindload_datasets.sites import sites_of

from ..decoders.headsets import HEADSETS

_OPENBCI = {8: "openbci-cyton", 16: "openbci-daisy"}  # by the number of channels
_UNICORN_COUNTS = (8, 16, 17)  # the EEG comes first, then motion, the battery and counters


def headset_of(stream: Any) -> str | None:
    """The headset behind a known sender's stream, by its LSL description."""
    if stream.source_id == "openbcigui" or stream.name.lower().startswith(("obci_eeg", "openbci")):
        return _OPENBCI.get(stream.n_channels) if stream.stype.lower() == "eeg" else None
    if re.match(r"UN-\d|unicorn", stream.name, re.IGNORECASE) and stream.n_channels in _UNICORN_COUNTS:
        return "unicorn"
    return None


def carries_eeg(stream: Any) -> bool:
    """The Unicorn's sender gives its stream the type Data."""
    return stream.stype.lower() == "eeg" or headset_of(stream) is not None


def usual_channels(info: Any) -> tuple[str, ...]:
    """What `--channels` would have to be for a known sender. Empty if it is unknown, or names its sites itself."""
    headset = headset_of(info)
    if not headset or any(sites_of([name or "" for name in info.get_channel_names() or ()])):
        return ()
    sites = HEADSETS[headset]
    say_assumed(headset, sites)
    return (*sites, *["-"] * (info.n_channels - len(sites)))


def say_assumed(headset: str, sites: tuple[str, ...]) -> None:
    log.warning(
        "The electrodes are taken to be where %s usually has them: %s. If yours are not, list them with --channels.",
        headset,
        " ".join(sites),
    )
