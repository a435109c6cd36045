"""Downloads that resume. A file takes its name only once it is whole and matches its checksum."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from rich.filesize import decimal

from mindload import MindloadError, free_bytes
from mindload.errors import log
from mindload_datasets.downloads import RemoteFile

if TYPE_CHECKING:
    import requests

BLOCK_BYTES = 1 << 16
TIMEOUT_SECONDS = 60
RETRIES = 4
BACKOFF_SECONDS = 1.0
RESUME = "What was downloaded is kept: run the same command again to resume."


class UnreachableError(MindloadError):
    """A server does not give what was asked of it."""


def _matches(remote: RemoteFile, file: Path) -> bool:
    if remote.size and file.stat().st_size != remote.size:
        return False
    expected, _, parts = remote.checksum.partition("-")
    if parts and not (remote.part_size and -(-remote.size // remote.part_size) == int(parts)):
        log.warning("The server gives no usable checksum for %s, so only its size was checked.", remote.name)
        return True
    part_size = remote.part_size if parts else file.stat().st_size
    digests = []
    with file.open("rb") as opened:
        for _ in range(int(parts or 1)):
            hasher = hashlib.new(remote.algorithm, usedforsecurity=False)
            for done in range(0, part_size, BLOCK_BYTES):
                hasher.update(opened.read(min(BLOCK_BYTES, part_size - done)))
            digests.append(hasher.digest())
    found = hashlib.md5(b"".join(digests), usedforsecurity=False).digest() if parts else digests[0]
    return found.hex() == expected.lower()


class Client:
    """Requests for one dataset, repeated while its server is busy."""

    def __init__(self, address: str) -> None:
        import requests
        from urllib3.util import Retry

        self.address, self._session = address, requests.Session()
        self._session.headers["User-Agent"] = f"mindload/{version('mindload')}"  # Zenodo refuses requests' own
        self._session.headers["Accept-Encoding"] = "identity"  # so that sizes and ranges count the file's own bytes
        busy = (429, 500, 502, 503, 504)
        retry = Retry(RETRIES, backoff_factor=BACKOFF_SECONDS, status_forcelist=busy, raise_on_status=False)
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))

    def request(self, method: str, url: str, optional: bool = False, **options: Any) -> requests.Response:
        try:
            answer = self._session.request(method, url, timeout=TIMEOUT_SECONDS, **options)
        except (OSError, ValueError) as error:
            cause = "the address is not valid" if isinstance(error, ValueError) else "there is no connection"
            raise UnreachableError(f"Cannot download {url}: {cause} ({_origin(error)}). {RESUME}") from None
        if not (answer.ok or optional):
            raise UnreachableError(
                f"Cannot download {url}: the answer is {answer.status_code} {answer.reason}. {RESUME}"
            )
        return answer

    def url_of(self, file: RemoteFile) -> str:
        return f"{self.address}/{quote(file.path or file.name)}"

    def size_of(self, file: RemoteFile, **query: Any) -> int:
        answer = self.request("HEAD", self.url_of(file), optional=True, params=query)
        return int(answer.headers.get("Content-Length", 0)) if answer.ok else 0


@dataclass(frozen=True)
class Downloader:
    client: Client
    files: list[RemoteFile]
    folder: Path

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @property
    def remaining(self) -> int:
        waiting = [file for file in self.files if not (self.folder / file.name).exists()]
        return sum(max(0, file.size - _length(self._unfinished(file))) for file in waiting)

    def check_room(self) -> None:
        free = free_bytes(self.folder)
        if self.remaining > free:
            raise MindloadError(
                f"{self.folder} has room for {decimal(free)}, and {decimal(self.remaining)} is needed. "
                "Choose another PATH, or fewer --subjects."
            )

    def run(self) -> None:
        from rich import progress
        from rich.console import Console

        console = Console(stderr=True)
        columns = progress.BarColumn(), progress.DownloadColumn(), progress.TransferSpeedColumn()
        with progress.Progress(
            *columns, progress.TimeRemainingColumn(), console=console, disable=not console.is_terminal
        ) as bar:
            task = bar.add_task("", total=self.remaining or None)
            for file in self.files:
                target = self.folder / file.name
                try:
                    self._complete(file, target, lambda count: bar.advance(task, count))
                except KeyboardInterrupt:
                    raise MindloadError(f"Stopped during {target}. {RESUME}") from None
                except OSError as error:
                    raise MindloadError(f"Cannot write {target}: {error.strerror}. {RESUME}") from None

    def _complete(self, file: RemoteFile, target: Path, advance: Callable[[int], None]) -> None:
        if target.exists():
            if not _matches(file, target):
                raise MindloadError(
                    f"{target} is not the server's file: it is cut short, changed, or of another release. "
                    f"It is left as it is. Delete it to download it again ({decimal(file.size)}), or choose "
                    "another PATH."
                )
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        unfinished = self._unfinished(file)
        resumed = unfinished.exists()
        self._receive(file, unfinished, advance)
        if _matches(file, unfinished):
            unfinished.replace(target)
            return
        unfinished.unlink()
        if not resumed:
            raise MindloadError(f"{target} arrived damaged: its checksum is not the server's. {RESUME}")
        self._complete(file, target, advance)  # the earlier part may have been the damaged one

    def _receive(self, file: RemoteFile, unfinished: Path, advance: Callable[[int], None]) -> None:
        """Goes on after a broken connection for as long as each attempt gets further."""
        import requests

        unfinished.touch()
        while (start := _length(unfinished)) < file.size or not file.size:
            start = start if file.size else 0
            headers = {"Range": f"bytes={start}-"} if start else {}
            with self.client.request("GET", self.client.url_of(file), headers=headers, stream=True) as answer:
                continued = answer.headers.get("Content-Range", "").startswith(f"bytes {start}-")
                try:
                    with unfinished.open("ab" if continued else "wb") as opened:
                        for block in answer.iter_content(BLOCK_BYTES):
                            advance(opened.write(block))
                    if _length(unfinished) >= file.size:
                        return
                except requests.RequestException:
                    pass
            if _length(unfinished) <= start or not file.size:
                raise MindloadError(
                    f"The download of {self.folder / file.name} broke off after {decimal(_length(unfinished))}. "
                    + RESUME
                )

    def _unfinished(self, file: RemoteFile) -> Path:
        return self.folder / f"{file.name}.part"


def _length(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0


def _origin(error: BaseException) -> BaseException:
    """The first cause, without the layers that the HTTP libraries wrap around it."""
    cause = error.__cause__ or error.__context__
    return _origin(cause) if cause else error
