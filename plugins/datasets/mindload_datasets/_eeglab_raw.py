"""EEGLAB samples that stay on disk. MNE's own reader loads a v7.3 file whole, which takes 5 GB for two hours."""

from pathlib import Path
from typing import Any

import h5py
import mne
import numpy as np


class LazyRaw(mne.io.BaseRaw):  # type: ignore[misc]
    """Microvolts of shape (samples, channels): the dataset `inside` an HDF5 file, or else a plain float32 file."""

    def __init__(self, info: mne.Info, samples: int, file: Path, inside: str = "") -> None:
        for channel in info["chs"]:
            channel["cal"] = 1e-6
        extras = {"inside": inside, "shape": (samples, info["nchan"])}
        super().__init__(info, last_samps=[samples - 1], filenames=[file], raw_extras=[extras], verbose="error")

    def _read_segment_file(self, data: Any, idx: Any, fi: int, start: int, stop: int, cals: Any, mult: Any) -> None:
        file, extras = self.filenames[fi], self._raw_extras[fi]
        if extras["inside"]:
            with h5py.File(file) as opened:
                block = opened[extras["inside"]][start:stop]
        else:
            block = np.memmap(file, "<f4", "r", shape=extras["shape"])[start:stop]
        if mult is not None:
            data[:] = mult @ block.T[idx]
            return
        for first in range(0, len(block), 4096):  # transposing is several times faster within the processor's cache
            np.multiply(block[first : first + 4096].T[idx], cals, out=data[:, first : first + 4096])
