"""Hashes of content, for cache keys and for orders and seeds that say nothing of a label."""

import json
from typing import Any

import xxhash

from .lazy import np


def digest(*parts: Any) -> str:
    """A 128-bit hash of arrays and JSON values, in hexadecimal."""
    hasher = xxhash.xxh3_128()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(f"{part.dtype}{part.shape}".encode())
            hasher.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            hasher.update(json.dumps([part], sort_keys=True).encode())
    return hasher.hexdigest()
