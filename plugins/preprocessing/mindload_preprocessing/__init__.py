"""Steps from a raw signal to clean epochs, and the recipes made of them."""

from mindload import Preprocessor, hookimpl
from mindload.component import find_components


@hookimpl
def mindload_preprocessors() -> list[type[Preprocessor]]:
    return find_components(__name__, Preprocessor)


@hookimpl
def mindload_defaults(file_format: int) -> dict[str, str]:
    return {"preprocess": "paper" if file_format == 1 else "stream"}
