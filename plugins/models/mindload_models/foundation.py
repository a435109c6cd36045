"""Linear probes of a frozen foundation model."""

from __future__ import annotations

from mindload import View, by_name
from mindload.specialists import Cost

from .paired import Linear


class CbramodProbe(Linear):
    """Embeddings from the pretrained, frozen CBraMod encoder, with logistic regression."""

    name = "cbramod"
    per_thousand_epochs = Cost(0.03, 0.2)

    view: View = by_name("cbramod", description="The features.")


class RandomProbe(Linear):
    """A control: the CBraMod encoder with random weights, and logistic regression."""

    name = "cbramod-random"
    per_thousand_epochs = Cost(0.03, 0.2)

    view: View = by_name("cbramod-random", description="The features.")
