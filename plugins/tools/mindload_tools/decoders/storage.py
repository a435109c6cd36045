"""The decoder file: a ZIP archive of a manifest, a JSON tree of states and the arrays that the tree points to."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from mindload import MindloadError, drafted
from mindload.component import Component
from mindload.engine import file_digest, save_state
from mindload.errors import require
from mindload.lazy import np

FORMAT = 2  # raise it with any change that this release could not read, and keep reading the earlier ones
MANIFEST = "decoder.json"
MOST_TEXT_BYTES = 20_000_000  # of the manifest or the tree; a stack's have under 20,000
MOST_BYTES = 2_000_000_000  # of all members, unpacked
MOST_PACKING = 10  # unpacked size over the file's; mindload itself does not compress


def extras_of(components: Iterable[Component]) -> dict[str, list[str]]:
    """The modules that these components need, by the optional extra that provides them."""
    extras: dict[str, list[str]] = {}
    for part in (part for component in components for part in component.walk() if part.needs):
        extras[part.extra] = sorted({*extras.get(part.extra, ()), *part.needs})
    return extras


def inputs_of(component: Component) -> tuple[str, ...]:
    """Hashes of the files that a component reads whenever it runs, such as a pretrained encoder's weights."""
    return tuple(file_digest(path) for part in component.walk() for path in part.inputs() if path.exists())


def write(path: Path, manifest: dict[str, Any], state: Any) -> None:
    """Write the file whole or not at all."""
    try:
        with drafted(path) as draft:
            with draft.open("wb") as file:
                save_state(state, file)
            with zipfile.ZipFile(draft, "a") as archive:
                archive.writestr(MANIFEST, json.dumps({"format": FORMAT, **manifest}, indent=1, allow_nan=False))
    except OSError as error:
        raise MindloadError(f"Cannot write the decoder to {path}: {error.strerror}. Choose another place.") from None


@contextmanager
def opened(path: Path) -> Iterator[tuple[dict[str, Any], IO[bytes]]]:
    """A decoder's manifest and its open file. Whatever goes wrong inside is reported with the file's name."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise MindloadError(f"Cannot read the decoder {path}: {error.strerror}.") from None
    try:
        with file, zipfile.ZipFile(file) as archive:
            _check_sizes(archive, path.stat().st_size)
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] > FORMAT:
                raise MindloadError(
                    f"It has format {manifest['format']}, and this release reads formats up to {FORMAT}. "
                    "Install a newer mindload."
                )
            member = archive.testzip()
            if member:
                raise ValueError(f"the checksum of {member} is wrong")
            file.seek(0)
            yield manifest, file
    except MindloadError as error:
        raise MindloadError(f"Cannot use the decoder {path}. {error}") from None
    except Exception as error:  # damage takes many forms, and the remedy is always the same
        raise MindloadError(
            f"{path} is damaged, or is no mindload decoder ({type(error).__name__}: {error}). "
            "Copy it again, or make it again with `mindload train`."
        ) from None


def _check_sizes(archive: zipfile.ZipFile, file_bytes: int) -> None:
    """Before anything is unpacked."""
    sizes = [member.file_size for member in archive.infolist()]
    texts = [member.file_size for member in archive.infolist() if member.filename in (MANIFEST, "tree.npy")]
    limit = min(MOST_BYTES, max(MOST_TEXT_BYTES, MOST_PACKING * file_bytes))
    if sum(sizes) > limit or max(texts, default=0) > MOST_TEXT_BYTES:
        raise MindloadError(
            f"It would unpack to {sum(sizes) / 1e6:,.0f} MB. The limit is {limit / 1e6:,.0f} MB at its size, "
            f"of which {MOST_TEXT_BYTES / 1e6:.0f} MB may be text. Make it again with `mindload train`."
        )


def migrated(state: dict[str, Any], file_format: int) -> dict[str, Any]:
    """A decoder's fields in the present format. Its components have migrated their own settings."""
    if file_format > 1:
        return state
    # Format 1 sketched its adaptation recordings in another way. Their hashes still tell exact copies.
    return state | {"adapted_on": tuple((exact, np.empty(0, np.int8)) for exact, _ in state.get("adapted_on", ()))}


def check_extras(extras: dict[str, list[str]]) -> None:
    for extra, modules in extras.items():
        # Looking for `a.b` would import `a`, and a file must not choose what is imported.
        require([module.partition(".")[0] for module in modules], extra, "It")


def check_inputs(components: Sequence[Component], hashes: Sequence[tuple[str, ...]]) -> None:
    for component, own in zip(components, hashes, strict=True):
        if inputs_of(component) != own:
            raise MindloadError(
                f"The files that its {component.kind} '{component.label}' read in training are missing or have "
                f"changed. Put them back where these settings point: {json.dumps(component.model_dump())}"
            )
