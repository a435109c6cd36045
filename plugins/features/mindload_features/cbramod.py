"""Embeddings from CBraMod, a foundation model for EEG, whose encoder stays frozen."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from mindload import Array, Epochs, MindloadError, NotPossibleError, View
from mindload.lazy import mne, np
from mindload.settings import LocalPath

from .devices import Device, torch_device
from .waveform import SCALING, Scaling, scaled

if TYPE_CHECKING:
    from torch import nn

RATE = 200  # Hz, and so the samples in a patch
WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")


class Embedding(View):
    extra = "deep"
    seconds_per_epoch = 0.01
    needs = ("torch", "braindecode", "safetensors", "huggingface_hub")
    citation = "Wang et al. 2025, CBraMod: a criss-cross brain foundation model for EEG decoding"

    scaling: Scaling = Field("z-score", description=SCALING)
    pooling: Literal["mean", "mean-sd"] = Field(
        "mean", description="Over channels and 1 s patches: the mean (200 values), or the mean and SD (400)."
    )
    projected: bool = Field(
        False, description="Keep the last linear layer, which served pretraining. CBraMod's authors leave it out."
    )
    device: Device = "auto"

    @classmethod
    def from_format_1(cls, settings: dict[str, Any]) -> dict[str, Any]:
        return {"projected": True} | settings

    @abstractmethod
    def encoder(self) -> nn.Module: ...

    def check_ready(self) -> None:
        if self.device not in ("auto", "cpu"):
            torch_device(self.device)

    def extract(self, epochs: Epochs) -> Array:
        from ._cbramod import encoded

        # Each epoch is resampled on its own, and its last part is dropped if that is no whole patch.
        size = epochs.data.shape[-1]
        wanted = round(size * RATE / epochs.rate)
        if wanted < RATE:
            raise MindloadError(
                f"'{self.label}' needs epochs of 1 s or more, and these last {size / epochs.rate:g} s. "
                "Raise epochs.length."
            )
        volts = epochs.data.astype(float)
        if wanted != size:
            volts = mne.filter.resample(volts, wanted, size, npad=size, pad="edge", verbose="error")
        signals = scaled(volts[..., : wanted - wanted % RATE], self.scaling)
        try:
            device = torch_device(self.device)
        except NotPossibleError:  # a decoder has moved to a machine without that GPU; a run has checked beforehand
            device = torch_device("cpu")
        poolings = (np.mean,) if self.pooling == "mean" else (np.mean, np.std)
        return np.concatenate(
            [
                np.hstack([pool(patches, axis=(1, 2)) for pool in poolings])
                for patches in encoded(self.encoder(), signals, device, self.projected)
            ]
        )


class Cbramod(Embedding):
    """Embeddings from the pretrained CBraMod encoder."""

    name = "cbramod"
    phrase = "embeddings from a frozen CBraMod encoder with the weights of {weights}"

    weights: LocalPath | None = Field(
        None, description="A folder with model.safetensors or pytorch_model.bin, or that file. Replaces the download."
    )
    repository: str = Field(
        "braindecode/cbramod-pretrained", repr=False, description="Where on Hugging Face to download them."
    )

    def phrase_values(self, caps: Collection[int]) -> dict[str, str]:
        return {"weights": "a local folder" if self.weights else self.repository}

    def check_ready(self) -> None:
        super().check_ready()
        failure = _download(self.repository) if self.weights is None and not self.inputs() else None
        if failure:
            raise NotPossibleError(
                f"Cannot download CBraMod's weights (20 MB) from {self.repository} on Hugging Face: {failure}. "
                f"Copy them from another machine, and name their folder with --set {self.label}.weights=FOLDER."
            )
        self._files()

    def inputs(self) -> tuple[Path, ...]:
        """The weights, then their configuration if there is one. Nothing is downloaded here."""
        if self.weights is None:
            found = [_downloaded(self.repository, name) for name in WEIGHT_FILES]
        else:
            found = [self.weights, *(self.weights / name for name in WEIGHT_FILES)]
        for weights in found:
            if weights and weights.is_file():
                return tuple(file for file in (weights, weights.with_name("config.json")) if file.is_file())
        return ()

    def encoder(self) -> nn.Module:
        from ._cbramod import pretrained

        return pretrained(*self._files())

    def _files(self) -> tuple[Path, ...]:
        files = self.inputs()
        if files:
            return files
        if self.weights is None:
            raise NotPossibleError(
                f"CBraMod's weights (20 MB) are not on this machine. Fetch them with `hf download {self.repository}`."
            )
        raise NotPossibleError(
            f"CBraMod's weights are not in {self.weights}. Set {self.label}.weights to a folder that holds "
            f"{' or '.join(WEIGHT_FILES)}."
        )


class RandomCbramod(Embedding):
    """A control: the CBraMod encoder with random weights, which has learnt nothing."""

    name = "cbramod-random"
    phrase = "embeddings from a frozen CBraMod encoder with random weights"
    caveat = "random weights"

    seed: int = Field(0, ge=0, lt=2**63, description="Another seed gives other weights.")

    def encoder(self) -> nn.Module:
        from ._cbramod import untrained

        return untrained(self.seed)


def _downloaded(repository: str, name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        found = try_to_load_from_cache(repository, name)
    except ValueError:  # not a repository's name, which the download reports
        return None
    return Path(found) if isinstance(found, str) else None


@cache
def _download(repository: str) -> str:
    """Fetch the weights into Hugging Face's own cache, trying once per process. Returns why that failed, if it did."""
    from huggingface_hub import snapshot_download

    try:
        for name in WEIGHT_FILES:
            if Path(snapshot_download(repository, allow_patterns=[name, "config.json"]), name).is_file():
                return ""
    except Exception as error:  # the hub's client passes on the errors of several libraries
        return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
    return f"it holds no {' or '.join(WEIGHT_FILES)}"
