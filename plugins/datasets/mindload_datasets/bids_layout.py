"""The entities of a BIDS file and the sidecars that apply to it, through mne-bids."""

from __future__ import annotations

from pathlib import Path

from mindload import MindloadError


def entities(file: Path) -> dict[str, str]:
    """By their full names, such as `subject`, `session` and `task`."""
    from mne_bids import get_entities_from_fname

    if any(part.count("-") > 1 for part in file.name.split("_")):  # mne-bids would read task-n-back as task-n
        raise MindloadError(
            f"{file} is no BIDS name, as a label in it has a hyphen. Remove that, also in its sidecars."
        )
    return {key: value for key, value in get_entities_from_fname(file.name, on_error="ignore").items() if value}


def sidecar(root: Path, file: Path, suffix: str, extension: str, of_study: bool = False) -> Path | None:
    """The nearest sidecar by the inheritance principle or, with `of_study`, the one in the dataset's root."""
    from mne_bids import BIDSPath

    beside = file.with_name(f"{file.name.rpartition('_')[0]}_{suffix}{extension}")
    if beside.is_file() and not of_study:
        return beside
    own = entities(file)
    keys = ("task", "acquisition") if of_study else ("subject", "session", "task", "acquisition", "run")
    path = BIDSPath(root=root, datatype="eeg", check=False, **{key: own.get(key) for key in keys})
    found = path.find_matching_sidecar(suffix, extension, on_error="ignore")
    # mne-bids also offers the sidecars of a run or recording that this file is not part of.
    return found if found and entities(found).items() <= own.items() else None
