"""Where the public datasets lie. Names, sizes and checksums come from each server's own listing."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from xml.etree import ElementTree

from mindload import MindloadError
from mindload.errors import log

from .downloads import Client, Remote

COG_BCI_RECORDS = {"4": 7413650, "1": 6874129}
STEW_INSTRUCTIONS = """\
STEW needs a free IEEE login, so it cannot be downloaded from here.

1. Sign in at https://ieee-dataport.org/open-access/stew-simultaneous-task-eeg-workload-dataset
2. Download "STEW Dataset.zip" (55 MB).
3. Put it in {folder}. There is no need to unpack it.
4. Run: {use}"""


def eegmat(client: Client, subjects: set[int] | None) -> list[Remote]:
    folder = "/files/eegmat/1.0.0"
    lines = client.request("GET", f"{folder}/SHA256SUMS.txt").text
    hashes = {name: checksum for checksum, name in re.findall(r"^([0-9a-f]{64})\s+\*?(\S+)", lines, re.MULTILINE)}
    return [
        Remote(name, f"{folder}/{name}", client.size_of(f"{folder}/{name}"), "sha256", hashes[name])
        for name in _chosen(client, hashes, r"Subject(\d+)_[12]\.edf|subject-info\.csv", subjects)
    ]


def cog_bci(client: Client, subjects: set[int] | None, release: str = "4") -> list[Remote]:
    record = f"/api/records/{COG_BCI_RECORDS[release]}"
    answer = client.request("GET", record)
    with _parsing(client):
        listed = [(file["key"], int(file["size"]), file["checksum"][-32:]) for file in answer.json()["files"]]
    files = {name: Remote(name, f"{record}/files/{name}/content", size, "md5", md5) for name, size, md5 in listed}
    return [files[name] for name in _chosen(client, files, r"sub-(\d+)\.zip|\w[\w-]*\.(?:txt|pdf|mat)", subjects)]


def ds003838(client: Client, subjects: set[int] | None) -> list[Remote]:
    """The EEG only: the pupil and ECG recordings are more than half of the dataset."""
    files = {}
    for key, size, tag in _bucket(client, "/openneuro.org", "ds003838/"):
        name = key.removeprefix("ds003838/")
        files[name] = Remote(name, f"/openneuro.org/{key}", size, "md5", tag)
    pattern = r"sub-(\d+)/eeg/sub-[\w-]+\.\w+|README|CHANGES|dataset_description\.json|participants\.\w+"
    # The small files come first, so that a recording is usable as soon as it is there.
    names = sorted(_chosen(client, files, pattern, subjects), key=lambda name: (name.split("/")[0], files[name].size))
    return [
        # S3 hashes a file that was uploaded in parts part by part.
        replace(files[name], part_size=client.size_of(files[name].path, partNumber=1))
        if "-" in files[name].checksum
        else files[name]
        for name in names
    ]


def _bucket(client: Client, bucket: str, prefix: str) -> Iterator[tuple[str, int, str]]:
    """The key, size and ETag of each object in an S3 bucket."""
    query = {"list-type": "2", "prefix": prefix}
    while True:
        answer = client.request("GET", bucket, params=query)
        with _parsing(client):
            page = ElementTree.fromstring(answer.content)
            for item in page.iterfind("{*}Contents"):
                key, size, tag = (item.findtext(f"{{*}}{field}", "") for field in ("Key", "Size", "ETag"))
                yield key, int(size), tag.strip('"')
        if not (token := page.findtext("{*}NextContinuationToken")):
            return
        query["continuation-token"] = token


@contextmanager
def _parsing(client: Client) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, ElementTree.ParseError):
        raise _no_listing(client) from None


def _no_listing(client: Client) -> MindloadError:
    return MindloadError(
        f"{client.server} answered, but not with the dataset's list of files. "
        "A proxy or a login page may be in the way; open the address in a browser."
    )


def _chosen(client: Client, names: Iterable[str], pattern: str, subjects: set[int] | None) -> list[str]:
    """The names that match, less those of other subjects. The pattern's one group is the subject's number."""
    matches = [match for name in sorted(names) if (match := re.fullmatch(pattern, name))]
    present = {int(match[1]) for match in matches if match[1]}
    if not present:
        raise _no_listing(client)
    wanted = present if subjects is None else subjects
    if absent := sorted(wanted - present):
        message = f"There is no EEG of subject {_ranges(absent)}. The subjects are {_ranges(sorted(present))}."
        if not wanted & present:
            raise MindloadError(message)
        log.warning(message)
    return [match[0] for match in matches if not match[1] or int(match[1]) in wanted]


def _ranges(numbers: list[int]) -> str:
    firsts, lasts = ([number for number in numbers if number + step not in numbers] for step in (-1, 1))
    return ", ".join(f"{a}-{b}" if a < b else str(a) for a, b in zip(firsts, lasts, strict=True))


SOURCES: Mapping[str, tuple[str, Callable[..., list[Remote]]]] = {
    "eegmat": ("https://physionet.org", eegmat),
    "cog-bci": ("https://zenodo.org", cog_bci),
    "ds003838": ("https://s3.amazonaws.com", ds003838),
}
