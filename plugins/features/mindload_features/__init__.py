"""Views: the features of an epoch."""

from mindload import View, find_components, hookimpl


@hookimpl
def mindload_views() -> list[type[View]]:
    return find_components(__name__, View)
