"""The range and the ticks of an axis or a colour bar, known before it is drawn."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.ticker import LogLocator, MaxNLocator

from .lettering import LINE, width_of
from .style import DIVERGING, SEQUENTIAL
from .wording import number


class Scale(NamedTuple):
    low: float
    high: float
    log: bool = False

    @staticmethod
    def around(values: Iterable[Any], log: bool = False, margin: float = 0.05) -> Scale:
        """One that holds all finite numbers among these numbers and arrays."""
        numbers = np.concatenate([np.asarray(value, float).ravel() for value in values])
        numbers = numbers[np.isfinite(numbers)]
        if log:
            powers = Scale.around([np.log10(numbers)], margin=margin)
            return Scale(10**powers.low, 10**powers.high, log=True)
        low, high = float(numbers.min()), float(numbers.max())
        pad = (high - low) * margin if high - low > 1e-9 * abs(high) else abs(high) / 10 or 0.1
        return Scale(low - pad, high + pad)

    def ticks(self, length: float, stacked: bool = False) -> dict[float, str]:
        """Round values with labels that fit side by side, or one above another, on an axis of `length` points."""
        for values in self._candidates():
            decimals = max(len(f"{value:.12f}".rstrip("0").partition(".")[2]) for value in values)
            labels = [f"{value:g}" if self.log else number(value, decimals) for value in values]
            gaps = np.diff(self._share(values)) * length
            if (gaps >= (2 * LINE if stacked else width_of(labels) + 7)).all():
                break
        return dict(zip(values, labels, strict=True))

    def _share(self, values: Any) -> Any:
        """How far along the axis they lie, from 0 to 1."""
        if self.log:
            return np.log(np.divide(values, self.low)) / np.log(self.high / self.low)
        return np.subtract(values, self.low) / (self.high - self.low)

    def _candidates(self) -> Iterator[list[float]]:
        """Ever fewer round values. A single one would give no scale, so the outer two come before it."""
        slack = 0 if self.log else 1e-9 * (self.high - self.low)
        values = [self.low, self.high]
        for most in range(11, 1, -1):
            if self.log:
                factors = (1, 2, 5) if 3 * np.log10(self.high / self.low) < most else (1,)
                found = LogLocator(subs=factors, numticks=most).tick_values(self.low, self.high)
            else:
                found = MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(self.low, self.high)
            within = [float(f"{value:.12g}") for value in found if self.low - slack <= value <= self.high + slack]
            if len(within) > 1:
                values = within
                yield values
        yield [values[0], values[-1]]
        yield [values[len(values) // 2]]

    def as_x_axis(self, axes: Axes, length: float, overhang: float = 12) -> None:
        """Its labels take `LINE + 5` points under the axes, and at most `overhang` beyond both ends together."""
        ticks = self.ticks(length)
        first, last = min(ticks), max(ticks)
        before = width_of([ticks[first]]) / 2 - self._share(first) * length
        after = width_of([ticks[last]]) / 2 - (1 - self._share(last)) * length
        if max(before, 0) + max(after, 0) > overhang:  # it would touch the next panel's
            del ticks[first if before > after else last]
        if self.log:
            axes.set_xscale("log")
            axes.minorticks_off()
        axes.set_xlim(self.low, self.high)
        axes.set_xticks(list(ticks), list(ticks.values()))
        axes.xaxis.set_visible(True)
        axes.spines["bottom"].set_visible(True)


class Shading(NamedTuple):
    """A colour scale, by the names of Matplotlib's arguments."""

    cmap: Colormap
    vmin: float
    vmax: float

    @staticmethod
    def of(values: Any, centre: float | None, limits: Iterable[float]) -> Shading:
        """Diverging about the centre, if there is one."""
        mirrored = () if centre is None else 2 * centre - values
        scale = Scale.around([values, mirrored, limits], margin=0)
        return Shading(SEQUENTIAL if centre is None else DIVERGING, scale.low, scale.high)
