"""Decoders: train one on a whole dataset, keep it in a file, and apply it to new recordings or to a stream."""

from .commands import COMMANDS
from .decoder import Decoder
from .streaming import Row, Stream
from .training import train

__all__ = ["COMMANDS", "Decoder", "Row", "Stream", "train"]
