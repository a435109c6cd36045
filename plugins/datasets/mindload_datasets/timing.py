"""Putting samples on a regular grid, from timestamps that are rounded, arrive in bursts and skip what was lost."""

from __future__ import annotations

from mindload import Array, MindloadError
from mindload.lazy import np, scipy

USUAL_RATES = (100, 125, 128, 160, 200, 220, 250, 256, 300, 500, 512, 600, 1000, 1024, 1600, 2000, 2048, 4000, 4096)
RATE_TOLERANCE = 0.01  # devices' clocks are this close to their nominal rate; 250 and 256 Hz are 2.4% apart
HIGHEST_RATE = 200_000
MOST_MISSING_VALUES = 200_000_000  # 1.6 GB, or a gap of an hour in 64 channels at 1,000 Hz


def places_by_counter(counter: Array) -> Array:
    """Each row's place on the grid, from a packet counter that wraps around. One that is erratic is ignored."""
    plain = np.arange(len(counter))
    if len(counter) < 3 or not (np.abs(counter) <= 2**32).all():
        return plain
    usual = np.median(np.diff(counter))
    if usual < 1 or (np.diff(counter) == usual).mean() < 0.8:
        return plain
    # One stray value between two that fit, such as the battery's level, is no loss.
    is_stray = np.pad(counter[2:] - counter[:-2] == 2 * usual, 1)
    counter = np.where(is_stray, np.roll(counter, 1) + usual, counter)
    steps = np.diff(counter)
    top, bottom = counter.max(), counter.min()
    # Some counters reach their top value only in some rounds.
    wrapped = np.maximum(top - counter[:-1] - usual, 0) + counter[1:] - bottom + usual
    steps = np.where(steps < 0, wrapped, steps)
    return np.concatenate([[0], np.cumsum(np.maximum(1, np.round(steps / usual)))]).astype(int)


def places_by_time(times: Array, places: Array) -> tuple[Array, float]:
    """The places with the gaps that the timestamps show, and the rate fitted within the gap-free stretches.

    The rate is NaN if the timestamps stand still, as after a spreadsheet has rounded them.
    """
    if len(times) > 1 and (np.diff(times) < 0).mean() > 0.5:
        raise MindloadError("its timestamps run backwards. Sort its rows by time, earliest first")
    steps = np.diff(scipy.ndimage.median_filter(times, 3, mode="nearest"))  # one stray timestamp is no gap
    # A clock that was set back hides the pause's length, so that becomes a gap of a second.
    times = np.concatenate([[0], np.cumsum(np.where(steps < -1, 1, steps))])
    rate = _rough_rate(times, places)
    for _ in range(3):
        if not 0 < rate < HIGHEST_RATE:
            break
        lost = _lost_seconds(times - places / rate, rate)
        rate = _fitted_rate(times, places, np.cumsum(lost > 0))
    if not 0 < rate < HIGHEST_RATE:
        return places, np.nan
    if lost.sum() * rate > MOST_MISSING_VALUES:
        raise _jump(lost.max(), int(lost.argmax()))
    return places + np.cumsum(np.ceil(lost * rate - 0.5).astype(int)), rate


def _jump(seconds: float, sample: int) -> MindloadError:
    return MindloadError(
        f"its timestamps or its counter jump by {seconds:,.6g} s after sample {sample}. Correct that row, or split the "
        "file there"
    )


def nominal_rate(fitted: float) -> float:
    usual = min(USUAL_RATES, key=lambda rate: abs(rate - fitted))
    return float(usual if abs(fitted / usual - 1) <= RATE_TOLERANCE else round(fitted, 1))


def on_grid(samples: Array, places: Array, rate: float) -> Array:
    """Samples of shape (rows, channels) as (channels, places), with NaN where there is no row."""
    missing = int(places[-1]) + 1 - len(places)
    if missing * samples.shape[1] > MOST_MISSING_VALUES:
        steps = np.diff(places)
        raise _jump(steps.max() / rate, int(steps.argmax()) + 1)
    grid = np.full((samples.shape[1], len(places) + missing), np.nan)
    grid[:, places] = samples.T
    return grid


def _rough_rate(times: Array, places: Array) -> float:
    """Over the shortest stride that outlasts rounding and bursts, so that few strides hold a gap."""
    rate = np.nan
    for stride in np.minimum((48, 480, 4800), len(times) // 2):
        seconds = np.median(times[stride:] - times[:-stride]) if stride else 0
        if seconds > 0:
            rate = float(np.median(places[stride:] - places[:-stride]) / seconds)
            if seconds > 0.15:
                break
    return rate


def _lost_seconds(delays: Array, rate: float) -> Array:
    """The time lost before each sample. A late packet's delay falls back within a second; that of a loss stays."""
    second = min(max(2, round(rate)), len(delays))
    least = scipy.ndimage.minimum_filter1d(delays, second, mode="nearest", origin=-(second // 2))
    limit = np.full(len(delays), max(0.75 / rate, 0.002, 1.25 * np.quantile(delays - least, 0.75)))
    limit[-second:] *= 3  # too near the end to see the delay fall back
    rises = np.diff(least, prepend=least[0])
    return np.where(rises > limit, rises, 0)


def _fitted_rate(times: Array, places: Array, stretches: Array) -> float:
    """One slope for all stretches, each with its own intercept. NaN if time stands still within them."""
    counts = np.bincount(stretches)
    x, y = (values - (np.bincount(stretches, values) / counts)[stretches] for values in (places, times))
    return float(x @ x / (x @ y)) if x @ y > 1e-6 * (x @ x) else np.nan
