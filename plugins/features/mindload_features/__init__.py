"""Views: the features of an epoch."""

from mindload import View, hookimpl
from mindload.component import find_components


@hookimpl
def mindload_views() -> list[type[View]]:
    return find_components(__name__, View)
