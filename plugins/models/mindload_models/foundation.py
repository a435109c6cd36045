"""Linear probes of a frozen foundation model."""

from __future__ import annotations

from mindload import View, by_name

from .paired import PAPER, Paired


class CbramodProbe(Paired):
    """Embeddings from the pretrained, frozen CBraMod encoder, with logistic regression."""

    name = "cbramod"
    citation = PAPER

    view: View = by_name("cbramod", description="The features.")


class RandomProbe(Paired):
    """A control: the CBraMod encoder with random weights, and logistic regression."""

    name = "cbramod-random"
    citation = PAPER

    view: View = by_name("cbramod-random", description="The features.")
