"""Plain arrays of samples in MATLAB's .mat and NumPy's .npy and .npz files."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mindload import Array, MindloadError
from mindload.errors import suggestion
from mindload.lazy import np

from .stored import Reading, Stored, agreed_rate, gridded_raw

LEAST_SAMPLES = 100  # anything shorter is a table of events or positions
_RATES = ("fs", "srate", "sfreq", "fsample", "rate", "sampling_rate", "sample_rate", "samplingrate", "samplerate")
_NAMES = ("channels", "ch_names", "channel_names", "chan_names", "chanlocs.labels", "labels", "label")


def read_arrays(file: Path, reading: Reading) -> Stored:
    """The one matrix of a file, or the one that `variable` names. Its longer axis is time."""
    variables = dict(_flattened(_variables(file)))
    samples = _matrix(variables, reading.variable)
    if samples.shape[0] < samples.shape[1]:
        samples = samples.T
    rates = {float(value) for value in _called(variables, _RATES) if np.ndim(value) == 0 and _is_numeric(value)}
    stated = rates.pop() if len(rates) == 1 else None
    rate = agreed_rate(file.name, reading.rate, stated, np.nan)
    names = _channel_names(variables, samples.shape[1])
    return Stored(gridded_raw(samples, np.arange(len(samples)), rate, names, []), 1.0, [""] * len(names))


def _variables(file: Path) -> Mapping[str, Any]:
    if file.suffix.lower() == ".mat":
        from pymatreader import read_mat

        return read_mat(file)
    try:
        with file.open("rb") as opened:
            loaded = np.load(opened, allow_pickle=False)
            return {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except ValueError as error:
        if "pickle" not in str(error):
            raise
        raise MindloadError(
            "it holds Python objects, which could run code when opened, or is no NumPy file. Save arrays of numbers "
            "and text alone"
        ) from None


def _flattened(variables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """With the fields of MATLAB's structs under names such as `session.eeg`."""
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif not name.startswith("__"):
            yield prefix + name, value.squeeze() if isinstance(value, np.ndarray) else value


def _called(variables: Mapping[str, Any], names: tuple[str, ...]) -> list[Any]:
    return [value for name in names for key, value in variables.items() if f".{key.lower()}".endswith(f".{name}")]


def _is_numeric(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.number | int | float) and np.asarray(value).dtype.kind in "iuf"


def _matrix(variables: Mapping[str, Any], wanted: str) -> Array:
    shapes = {name: np.shape(value) for name, value in variables.items() if _is_numeric(value)}
    if wanted and "" not in variables:
        if wanted not in shapes:
            raise MindloadError(f"it has no array of numbers called '{wanted}'. {suggestion(wanted, shapes)}")
        shapes = {wanted: shapes[wanted]}
    matrices = [name for name, shape in shapes.items() if len(shape) == 2 and max(shape) >= LEAST_SAMPLES]
    if len(matrices) == 1:
        return np.asarray(variables[matrices[0]], float)
    described = {name: f"{name or 'an array'} ({' × '.join(map(str, shape)) or 1})" for name, shape in shapes.items()}
    if matrices:
        choices = ", ".join(described[name] for name in matrices)
        raise MindloadError(f"it holds several matrices: {choices}. Name the EEG with `variable`")
    raise MindloadError(
        f"it holds no matrix of channels and samples, only {', '.join(described.values()) or 'text or cells'}. Save "
        "each trial or recording as a matrix with two axes"
    )


def _channel_names(variables: Mapping[str, Any], count: int) -> list[str]:
    for value in _called(variables, _NAMES):
        texts = list(value) if isinstance(value, list) or np.ndim(value) == 1 else []
        if len(texts) == count and all(isinstance(text, str) for text in texts):
            return [str(text).strip() for text in texts]
    return [f"EEG {place + 1}" for place in range(count)]
