"""Fitted scikit-learn estimators as bytes, through skops, which builds only the types that it is told to trust."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Collection
from importlib import import_module
from typing import Any

from ..errors import MindloadError

LIBRARIES = ("sklearn", "pyriemann")
# These parts of the libraries start programs, read files or download, and no fitted estimator holds any of them.
NEVER = ("test", "datasets", "externals", "build", "__")
# Estimators hold functions as metrics and scores. Any other could be made to run by a FunctionTransformer.
FUNCTIONS = ("sklearn.feature_selection.", "sklearn.metrics.", "pyriemann.geometry.")


def estimator_bytes(estimator: Any) -> bytes:
    """A fitted estimator in skops's format."""
    import skops.io

    try:
        return skops.io.dumps(estimator)
    except Exception as error:  # skops fails in many ways on what it does not know
        raise MindloadError(
            f"skops cannot save this {type(estimator).__name__} ({type(error).__name__}: {error}). "
            "Choose another estimator for a decoder; evaluating this one still works."
        ) from error


def estimator_from(packed: bytes, trust: Collection[str]) -> Any:
    """Read what `estimator_bytes` gave. `trust` holds the full names of further types."""
    import skops.io

    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        if sum(member.file_size for member in archive.infolist()) > len(packed):
            raise ValueError("its estimator is compressed, and could unpack to any size")
    types = skops.io.get_untrusted_types(data=packed)
    foreign = [name for name in types if name not in trust and not _is_from_library(name)]
    if foreign:
        raise MindloadError(
            f"Its estimator holds {', '.join(foreign)}, and only scikit-learn's and pyRiemann's types are loaded "
            f"unasked. If you trust the file, add {' '.join(f'--trust {name}' for name in foreign)}, or give "
            f"trust={foreign} in Python."
        )
    return skops.io.loads(packed, trusted=types)


def _is_from_library(full_name: str) -> bool:
    module, _, name = full_name.rpartition(".")
    if module.partition(".")[0] not in LIBRARIES or any(word in module for word in NEVER):
        return False
    try:
        found = getattr(import_module(module), name)
    except (ImportError, AttributeError):
        return False
    is_own = getattr(found, "__module__", None) == module  # a module also holds whatever it has imported
    return is_own and (isinstance(found, type) or full_name.startswith(FUNCTIONS))
