"""Building, loading and running braindecode's CBraMod."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from types import ModuleType

import safetensors.torch
import torch
from torch import nn

from mindload import Array, MindloadError, NotPossibleError

from .devices import reproducibly

PATCHES_AT_ONCE = 1024
# All that is read of a configuration. braindecode's own loader would also import the classes that it names.
SIZES = ("n_layer", "nhead", "dim_feedforward", "emb_dim")
HEAD = "final_layer."  # a classifier that may be saved along with the encoder


def braindecode_models() -> ModuleType:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of its own use of MNE
            from braindecode import models
    except (ImportError, OSError) as error:
        raise NotPossibleError(
            f"braindecode is installed but does not load: {error}. Install builds of torch and torchaudio that match."
        ) from None
    return models


@lru_cache(maxsize=1)
def untrained(seed: int) -> nn.Module:
    models = braindecode_models()
    with reproducibly(seed):
        return models.CBraMod(return_encoder_output=True).eval()


def pretrained(weights: Path, configuration: Path | None = None) -> nn.Module:
    stamps = tuple((file.stat().st_ctime_ns, file.stat().st_size) for file in (weights, configuration) if file)
    return _loaded(weights, configuration, stamps)


@lru_cache(maxsize=1)
def _loaded(weights: Path, configuration: Path | None, stamps: object) -> nn.Module:
    models, reading = braindecode_models(), configuration
    try:
        settings = json.loads(configuration.read_bytes()) if configuration else {}
        with reproducibly():
            encoder = models.CBraMod(
                return_encoder_output=True, **{k: int(settings[k]) for k in SIZES if k in settings}
            )
        reading = weights
        if weights.suffix.lower() in (".bin", ".pt", ".pth"):
            stored = torch.load(weights, map_location="cpu", weights_only=True)
        else:
            stored = safetensors.torch.load_file(weights)
        shapes = {key: tuple(value.shape) for key, value in stored.items() if not key.startswith(HEAD)}
    except Exception as error:  # damage takes many forms
        raise MindloadError(
            f"Cannot read {reading} as part of a CBraMod checkpoint ({type(error).__name__}). "
            "Replace it with an intact copy."
        ) from None
    activation = str(settings.get("activation", "GELU"))
    if not activation.endswith("GELU"):  # the weights would not show it
        raise MindloadError(f"{configuration} asks for the activation {activation}. Use a checkpoint with GELU.")
    wanted = {key: tuple(value.shape) for key, value in encoder.state_dict().items()}
    if shapes != wanted:
        faults = {
            "missing": wanted.keys() - shapes.keys(),
            "unknown": shapes.keys() - wanted.keys(),
            "of another shape": {key for key in wanted.keys() & shapes.keys() if wanted[key] != shapes[key]},
        }
        counts = "; ".join(f"{len(keys)} {fault}, such as {min(keys)}" for fault, keys in faults.items() if keys)
        raise MindloadError(
            f"The weights in {weights} do not match the {len(wanted)} tensors of CBraMod's encoder: {counts}. "
            "Use a checkpoint that braindecode's CBraMod saved."
        )
    encoder.load_state_dict({key: stored[key] for key in wanted})
    return encoder.eval()


def encoded(encoder: nn.Module, signals: Array, device: torch.device, projected: bool) -> Iterator[Array]:
    """The encoder's output, of shape (epochs, channels, patches, 200), a few epochs at a time."""
    size = max(1, PATCHES_AT_ONCE * 200 // signals[0].size)
    encoder.to(device)
    # Without `proj_out`, which rebuilt masked patches in pretraining.
    parts = map(encoder.get_submodule, ("rearrange", "patch_embedding", "encoder"))
    layers = encoder if projected else nn.Sequential(*parts)
    for batch in torch.tensor(signals).split(size):
        with reproducibly(), torch.inference_mode():
            patches = layers(batch.to(device)).cpu().numpy()
        yield patches
