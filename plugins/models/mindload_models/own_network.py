"""A user's own PyTorch module, from a file.

The file runs when an experiment that names it is fitted, or when it is handed to `load_code`, and at no other time.
A fitted network finds its code by hash among the files that have run, so a saved one cannot make any file run.
"""

from __future__ import annotations

import hashlib
import inspect
import math
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from pydantic import Field, JsonValue

from mindload import Cohort, Context, MindloadError, Predictor
from mindload.errors import suggestion
from mindload.settings import LocalPath

from .network import Network, Shape

if TYPE_CHECKING:
    from torch import nn

_LOADED: dict[str, ModuleType] = {}  # by the SHA-256 of the source


def load_code(file: str | Path) -> str:
    """Run a Python file, so that the networks that were trained from it can predict. Returns its SHA-256."""
    source = _read(Path(file))
    sha256 = hashlib.sha256(source).hexdigest()
    if sha256 not in _LOADED:
        code = ModuleType(f"_mindload_network_{sha256[:16]}")
        sys.modules[code.__name__] = code  # dataclasses look their module up there
        code.__file__ = str(file)
        with _reported_by_line(code.__file__):
            exec(compile(source, code.__file__, "exec", dont_inherit=True), vars(code))
        _LOADED[sha256] = code
    return sha256


def loaded_module(file: str | Path) -> ModuleType:
    """`load_code`, giving the module."""
    return _LOADED[load_code(file)]


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise MindloadError(f"Cannot read the network's code in {file}: {error.strerror}. Check the path.") from None


@contextmanager
def _reported_by_line(file: str) -> Iterator[None]:
    """Report an error of the user's code by its line."""
    try:
        yield
    except (MindloadError, MemoryError):
        raise
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
        where = f"{file}, line {lines[-1]}" if lines else file
        raise MindloadError(f"The network in {where} failed with {type(error).__name__}: {error}") from error


class OwnNetwork(Network):
    """Your own PyTorch module, from a Python file.

    Its constructor gets those of `n_chans`, `n_times`, `n_features`, `n_outputs` and `sfreq` that it names.
    """

    name = "network"

    file: LocalPath = Field(description="The Python file. It is run, so name only code that you trust.")
    module: str = Field("", description="The class or function in it that makes the module, if it has several.")
    options: dict[str, JsonValue] = Field({}, description="Further arguments for that class or function.")
    sha256: str = Field("", description="If given, the file must have this hash.")

    def inputs(self) -> tuple[Path, ...]:
        return (self.file,)

    def check_ready(self) -> None:
        super().check_ready()
        found = hashlib.sha256(_read(self.file)).hexdigest()
        if self.sha256 and self.sha256.lower() != found:
            raise MindloadError(f"{self.file} has the SHA-256 {found}, not that in {self.label}.sha256. Restore it.")

    def fit_as_set(self, cohort: Cohort, context: Context) -> Predictor:
        self.check_ready()
        pinned = self.model_copy(update={"sha256": load_code(self.file)})
        with _reported_by_line(str(_LOADED[pinned.sha256].__file__)):
            return Network.fit_as_set(pinned, cohort, context)

    def build(self, shape: Shape) -> nn.Module:
        from torch import nn

        code = _LOADED.get(self.sha256)
        if code is None:
            raise MindloadError(
                f"'{self.label}' is a network from the file {self.file.name}, and mindload runs no code unasked. "
                "If you trust that file, name it with --code FILE, or load_code(FILE) in Python. "
                f"It must be as it was in training (SHA-256 {self.sha256[:12]}…)."
            )
        make = self._maker(code)
        known = {"n_features": math.prod(shape.epoch), "n_outputs": shape.classes, "sfreq": shape.rate}
        if len(shape.epoch) == 2:
            known |= {"n_chans": shape.epoch[0], "n_times": shape.epoch[1]}
        named = inspect.signature(make).parameters
        arguments = {name: value for name, value in known.items() if name in named} | self.options
        try:
            inspect.signature(make).bind(**arguments)
        except TypeError as error:
            raise MindloadError(
                f"Cannot call {make.__name__} in {self.file}: {error}. It can name {', '.join(known)}; "
                f"give other arguments in {self.label}.options."
            ) from None
        module = make(**arguments)
        if not isinstance(module, nn.Module):
            raise MindloadError(f"{make.__name__} in {self.file} gives a {type(module).__name__}, not an nn.Module.")
        return module

    def _maker(self, code: ModuleType) -> Any:
        from torch import nn

        classes = {k: v for k, v in vars(code).items() if inspect.isclass(v) and issubclass(v, nn.Module)}
        own = {k: v for k, v in vars(code).items() if getattr(v, "__module__", None) == code.__name__}
        functions = {name: value for name, value in own.items() if inspect.isfunction(value)}
        if self.module:
            if self.module not in (makers := classes | functions):
                raise MindloadError(f"{self.file} has no module '{self.module}'. {suggestion(self.module, makers)}")
            return makers[self.module]
        choices = {name: classes[name] for name in classes if name in own} or functions or classes
        if not choices:
            raise MindloadError(f"{self.file} defines no subclass of torch.nn.Module. Add one.")
        if len(choices) > 1:
            raise MindloadError(f"{self.file} has several modules. Set {self.label}.module to {' or '.join(choices)}.")
        return next(iter(choices.values()))
