"""The recipe that runs live."""

from __future__ import annotations

from mindload import Preprocessor, by_name

from .paper import Recipe


class Stream(Recipe):
    """Causal cleaning with nothing fitted on the recording, so that what is evaluated is what runs live.

    Blinks stay in, since removing them needs a fit. The rejection limit is wide enough to let them pass.
    """

    name = "stream"

    channels: Preprocessor = by_name("channels", description="Names and positions.")
    flatline: Preprocessor = by_name("flatline", description="Constant and missing signal.")
    resample: Preprocessor = by_name("causal-resample", description="First, so that the filters suit every device.")
    bandpass: Preprocessor = by_name("causal-filter", description="The band and mains.")
    epochs: Preprocessor = by_name({"use": "epochs", "step": 1.0}, description="Cutting.")
    repair: Preprocessor = by_name("repair", description="Bad channels and the average reference, per epoch.")
    reject: Preprocessor = by_name(
        {"use": "reject", "limit": 800.0}, description="For what repair leaves on small caps."
    )
