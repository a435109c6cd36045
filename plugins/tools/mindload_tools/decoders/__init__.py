"""Decoders: train one on a whole dataset, keep it in a file, and apply it to new recordings or to a stream."""

from .decoder import Decoder
from .streaming import Stream
from .training import train
from .windows import Row

__all__ = ["Decoder", "Row", "Stream", "train"]
