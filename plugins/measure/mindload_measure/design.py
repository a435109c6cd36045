"""Who did what and when: the labelled blocks of a study, and the windows' values summed up over them."""

from __future__ import annotations

from collections.abc import Sequence

from mindload.datasets import Event
from mindload.engine import Corpus
from mindload.lazy import np, pd

RECORDING = ["subject", "session", "recording", "condition"]
BLOCK = [*RECORDING, "block"]
RESERVED = (*BLOCK, "measure", "value", "change", "n_epochs")


def blocks_of(corpus: Corpus) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Two tables with a row per trial or labelled span, indexed by BLOCK: when it began, and the user's other columns.

    `start` is in seconds from the recording's first sample, and `clock` is that sample's time if the file tells it.
    """
    times, columns = [], []
    for item in corpus.items:
        recording = item.entry.recording
        with_events = {event.span.condition for event in recording.events}
        blocks = [
            *recording.events,
            *(Event(span, {}) for span in recording.spans if span.condition not in with_events),
        ]
        for block, (span, own_columns) in enumerate(blocks):
            key = (recording.subject, recording.session, recording.name, span.condition, block)
            times.append((*key, span.start, item.prepared.started))
            columns.append({**recording.ratings, **recording.columns, **own_columns})
    timing = pd.DataFrame(times, columns=[*BLOCK, "start", "clock"]).set_index(BLOCK).astype(float)
    others = pd.DataFrame(columns, timing.index).dropna(axis=1, how="all")
    return timing, others.rename(columns={name: f"{name}_column" for name in RESERVED})


def with_blocks(windows: pd.DataFrame, timing: pd.DataFrame, seconds: float) -> pd.DataFrame:
    """The windows, each with the `block` in which its middle lies. `seconds` is their length."""
    keys = ["recording", "condition"]
    blocks = timing.reset_index()[[*keys, "block", "start"]].sort_values("start")
    middles = windows[keys].assign(start=windows["onset"] + seconds / 2).sort_values("start")
    found = pd.merge_asof(middles, blocks, on="start", by=keys)["block"]
    return windows.assign(block=found.set_axis(middles.index))


def means_by(windows: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """A row per measure and key, with the mean `value` of its `n_epochs` windows."""
    return windows.groupby([*keys, "measure"], sort=False)["value"].agg(value="mean", n_epochs="size").reset_index()


def measures_table(windows: pd.DataFrame, others: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """A row per recording, condition and measure. The user's numbers are averaged over its blocks."""
    table = means_by(windows, RECORDING)
    if baseline:
        table["change"] = table["value"] - _baselines(table, baseline)
    if not others.columns.empty:
        summaries = {name: "mean" if is_numeric(column) else _agreed for name, column in others.items()}
        table = table.join(others.groupby(RECORDING).agg(summaries), on=RECORDING)
    order = pd.factorize(table["recording"])[0]
    return table.iloc[np.argsort(order, kind="stable")].reset_index(drop=True)


def _baselines(table: pd.DataFrame, baseline: str) -> pd.Series:
    """For each row: that person's baseline in the same session or, if it has none, in all their sessions."""
    values = table["value"].where(table["condition"] == baseline)
    in_session, overall = (
        values.groupby([table[key] for key in keys]).transform("mean")
        for keys in (("measure", "subject", "session"), ("measure", "subject"))
    )
    return in_session.fillna(overall)


def is_numeric(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column)


def _agreed(texts: pd.Series) -> str:
    return "; ".join(map(str, texts.dropna().unique()))


def by_person(measures: pd.DataFrame, measure: str, conditions: Sequence[str], column: str = "value") -> pd.DataFrame:
    """One measure with a row per subject and a column per condition: the mean over their windows, or NaN for none.

    So a recording that was broken off counts for little.
    """
    own = measures[measures["measure"] == measure].dropna(subset=column)
    sums = (
        own.assign(total=own[column] * own["n_epochs"]).groupby(["subject", "condition"])[["total", "n_epochs"]].sum()
    )
    means = (sums["total"] / sums["n_epochs"]).unstack("condition")
    return means.reindex(index=own["subject"].unique(), columns=list(conditions))


def adjusted_means(values: pd.DataFrame) -> pd.Series:
    """Each condition's mean as if everyone had done it, so that who is missing does not decide the ranking."""
    if (values.count(axis=1) <= 1).all():
        return values.mean()
    # Least squares with an effect per condition and per person, of which the latter are removed by centring.
    long = values.stack().dropna()
    design = pd.get_dummies(long.index.get_level_values(1), dtype=float).set_axis(long.index)
    centred, design = (table - table.groupby(level=0).transform("mean") for table in (long, design))
    effects = pd.Series(np.linalg.lstsq(design, centred)[0], design.columns).reindex(values.columns)
    return effects + (values - effects).mean(axis=1).mean()


def came_first(timing: pd.DataFrame, first: str, second: str) -> tuple[int, int]:
    """Of the people whose files show the order: in how many `first` always came before `second`, and their number."""
    blocks = timing.reset_index()
    blocks = blocks[blocks["condition"].isin([first, second])]
    before = known = 0
    for _, person in blocks.groupby("subject"):
        sessions = [own for _, own in person.groupby("session") if own["condition"].nunique() == 2] or [person]
        times = [_times(own) for own in sessions]
        if person["condition"].nunique() == 2 and all(own is not None for own in times):
            known += 1
            before += all(own[[first]].max() < own[[second]].min() for own in times if own is not None)
    return before, known


def _times(blocks: pd.DataFrame) -> pd.Series | None:
    """When each block began, by condition. Anonymised files all show one clock, which then tells nothing."""
    times = blocks.set_index("condition")
    if times["recording"].nunique() == 1:
        return times["start"]
    if times["clock"].nunique() < times["recording"].nunique():
        return None
    return times["clock"] + times["start"]
