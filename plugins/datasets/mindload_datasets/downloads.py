"""How a dataset declares where it is published, so that `mindload fetch` can get it."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from rich import filesize

from mindload import Dataset, MindloadError


@dataclass(frozen=True)
class RemoteFile:
    """One file of a download.

    Attributes
    ----------
    name : str
        Its path within the dataset's folder.
    size : int
        In bytes, or 0 if that is not known.
    checksum, algorithm : str
        In hexadecimal, and by the name that `hashlib` gives the algorithm.
    path : str
        Its path under the download's address, if that is not `name`.
    part_size : int
        In bytes, for the checksum that S3 gives a file that was uploaded in parts.
    """

    name: str
    size: int
    checksum: str
    algorithm: str = "sha256"
    path: str = ""
    part_size: int = 0


@dataclass(frozen=True)
class Download:
    """Where a dataset's files lie, and how they are checked.

    Attributes
    ----------
    addresses : tuple of str
        URLs of the dataset's folder or record. The first that answers is used.
    files : tuple of RemoteFile or {"sha256sums", "zenodo", "s3", "by-hand"}
        The files, or what lists them with their checksums: a SHA256SUMS.txt in the folder, Zenodo's record, or an S3
        bucket (`https://HOST/BUCKET/FOLDER`). "by-hand" is for data behind a login, whose address is only shown.
    size : int
        Of the whole download, roughly, in bytes.
    pattern : str
        A regular expression for the names to fetch. Its one group, if it has one, is a subject's number. For a
        download by hand, the name of the file.
    release : str
        Its name for `--release`.
    other_releases : tuple of Download
    """

    addresses: tuple[str, ...]
    files: tuple[RemoteFile, ...] | Literal["sha256sums", "zenodo", "s3", "by-hand"]
    size: int
    pattern: str = ".*"
    release: str = ""
    other_releases: tuple[Download, ...] = ()


class PublicDataset(Dataset):
    """A dataset that `mindload fetch` can get.

    Attributes
    ----------
    download : Download
    """

    download: ClassVar[Download]

    @property
    def location(self) -> Path:
        """`path`, known to exist."""
        try:
            return super().location
        except MindloadError as error:
            if self.path and self.path.exists():
                raise
            target = shlex.quote(f"{self.name}={self.path}") if self.path else self.name
            size = filesize.decimal(self.download.size)
            raise MindloadError(f"{error} If you have no copy, `mindload fetch {target}` gets one ({size}).") from None
