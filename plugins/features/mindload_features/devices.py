"""Where and how PyTorch computes, so that a result depends on its seed alone."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field

from mindload import MindloadError, NotPossibleError

if TYPE_CHECKING:
    import torch

Device = Annotated[
    str,
    BeforeValidator(lambda name: name.lower() if isinstance(name, str) else name),
    Field(repr=False, description="auto (the GPU if there is one), cpu, cuda, cuda:1 or mps."),
]
_GENERATOR = threading.RLock()  # PyTorch has one generator per process, and a cluster's worker may have threads


def torch_device(name: str) -> torch.device:
    import torch

    accelerator = torch.accelerator.current_accelerator(check_available=True) if name != "cpu" else None
    if name == "auto":
        return accelerator or torch.device("cpu")
    try:
        device = torch.device(name)
    except RuntimeError:
        raise MindloadError(f"There is no device '{name}'. Choose from: auto, cpu, cuda, cuda:1, mps.") from None
    if device.type != "cpu" and not (
        accelerator and accelerator.type == device.type and (device.index or 0) < torch.accelerator.device_count()
    ):
        raise NotPossibleError(f"PyTorch finds no device '{name}' on this machine. Use --device cpu or --device auto.")
    return device


@contextmanager
def reproducibly(seed: int = 0) -> Iterator[None]:
    """Seed PyTorch and keep it to one thread, whose sums have a fixed order. Both are undone afterwards."""
    import torch

    cudnn: Any = torch.backends.cudnn
    with _GENERATOR, torch.random.fork_rng(devices=[]):
        threads, deterministic = torch.get_num_threads(), cudnn.deterministic
        torch.set_num_threads(1)
        cudnn.deterministic = True
        torch.manual_seed(seed)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
            cudnn.deterministic = deterministic
