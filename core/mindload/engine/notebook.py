"""Figures that show themselves in a notebook, once each."""

from __future__ import annotations

import base64
import io
import sys
import weakref
from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from ..errors import MindloadError, suggestion

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_shown: weakref.WeakSet[Figure] = weakref.WeakSet()  # the figures that a notebook has displayed


def shown_figures(offers: Iterable[Mapping[str, Figure]], name: str | None) -> Figure | dict[str, Figure]:
    """The figure of this name, or all by name. A notebook shows them at the end of the cell at the latest."""
    owners = {key: offer for offer in offers for key in offer}
    if name is not None and name not in owners:
        raise MindloadError(f"These results have no figure '{name}'. {suggestion(name, owners)}")
    figures = _Figures({key: offer[key] for key, offer in owners.items() if name in (None, key)})
    _show_after_cell(list(figures.values()))
    return figures if name is None else figures[name]


class _Figures(dict[str, "Figure"]):
    """Figures by name, which a notebook shows as pictures."""

    def _ipython_display_(self) -> None:
        for figure in self.values():
            _show(figure)


def _show_after_cell(figures: list[Figure]) -> None:
    """In a notebook, show those that the cell does not show itself, once it has had its chance to change them."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None or not hasattr(shell, "kernel"):
        return

    def show_the_rest() -> None:
        shell.events.unregister("post_execute", show_the_rest)
        for figure in figures:
            if figure not in _shown:
                _show(figure)

    for figure in figures:
        vars(figure)["_ipython_display_"] = partial(_show, figure)
    shell.events.register("post_execute", show_the_rest)


def _show(figure: Figure) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=216)
    bundle = {"image/png": base64.b64encode(picture.getvalue()).decode(), "text/plain": repr(figure)}
    size = {"image/png": {"width": round(108 * figure.get_figwidth())}}  # half its pixels, for sharp screens
    sys.modules["IPython"].display.display(bundle, metadata=size, raw=True)
    _shown.add(figure)
