"""The files of a download. Names, sizes and checksums come from the dataset, or from its server's own listing."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from xml.etree import ElementTree

from mindload import MindloadError
from mindload.errors import log
from mindload_datasets.downloads import Download, RemoteFile

from .downloader import Client


def chosen_files(client: Client, download: Download, subjects: set[int] | None) -> list[RemoteFile]:
    """Those that fit the download's pattern, less those of other subjects."""
    try:
        listed = list(_LISTINGS[download.files](client) if isinstance(download.files, str) else download.files)
    except (ValueError, KeyError, TypeError, ElementTree.ParseError):
        raise _no_listing(client) from None
    # A folder's small files come first, so that a recording is usable as soon as it is there.
    listed.sort(key=lambda file: (file.name.split("/")[0], file.size))
    numbers: dict[RemoteFile, int | None] = {}
    for file in listed:
        match = re.fullmatch(download.pattern, file.name)
        if match and not re.search(r"^/|\.\./|[\\:]", file.name):  # a server's names must stay inside the folder
            numbers[file] = int(match[1]) if match.lastindex else None
    if not numbers:
        raise _no_listing(client)
    _check_subjects(subjects or set(), {number for number in numbers.values() if number is not None})
    return [_sized(client, file) for file, own in numbers.items() if own is None or not subjects or own in subjects]


def _sized(client: Client, file: RemoteFile) -> RemoteFile:
    if "-" in file.checksum:  # S3 hashes a file that was uploaded in parts part by part
        return replace(file, part_size=client.size_of(file, partNumber=1))
    return replace(file, size=file.size or client.size_of(file))


def _sha256sums(client: Client) -> Iterator[RemoteFile]:
    lines = client.request("GET", f"{client.address}/SHA256SUMS.txt").text
    for checksum, name in re.findall(r"^([0-9a-f]{64})\s+\*?([^\r\n]+)", lines, re.MULTILINE):
        yield RemoteFile(name, 0, checksum)


def _zenodo(client: Client) -> Iterator[RemoteFile]:
    for file in client.request("GET", client.address).json()["files"]:
        yield RemoteFile(file["key"], int(file["size"]), file["checksum"][-32:], "md5", f"files/{file['key']}/content")


def _s3(client: Client) -> Iterator[RemoteFile]:
    bucket, _, folder = client.address.rpartition("/")
    query = {"list-type": "2", "prefix": f"{folder}/"}
    while True:
        page = ElementTree.fromstring(client.request("GET", bucket, params=query).content)
        for item in page.iterfind("{*}Contents"):
            key, size, tag = (item.findtext(f"{{*}}{field}", "") for field in ("Key", "Size", "ETag"))
            yield RemoteFile(key.removeprefix(f"{folder}/"), int(size), tag.strip('"'), "md5")
        query["continuation-token"] = page.findtext("{*}NextContinuationToken", "")
        if not query["continuation-token"]:
            return


_LISTINGS = {"sha256sums": _sha256sums, "zenodo": _zenodo, "s3": _s3}


def _no_listing(client: Client) -> MindloadError:
    return MindloadError(
        f"{client.address} answered, but not with the dataset's list of files. "
        "A proxy or a login page may be in the way; open the address in a browser."
    )


def _check_subjects(wanted: set[int], present: set[int]) -> None:
    if wanted and not present:
        raise MindloadError("This dataset's files are not numbered by subject. Leave out --subjects.")
    if wanted - present:
        message = f"There is no EEG of subject {_ranges(wanted - present)}. The subjects are {_ranges(present)}."
        if not wanted & present:
            raise MindloadError(message)
        log.warning(message)


def _ranges(numbers: set[int]) -> str:
    firsts, lasts = ([number for number in sorted(numbers) if number + step not in numbers] for step in (-1, 1))
    return ", ".join(f"{a}-{b}" if a < b else str(a) for a, b in zip(firsts, lasts, strict=True))
