"""Steps from a raw signal to clean epochs, and the recipes made of them."""

from mindload import Preprocessor, find_components, hookimpl


@hookimpl
def mindload_preprocessors() -> list[type[Preprocessor]]:
    return find_components(__name__, Preprocessor)
