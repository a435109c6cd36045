"""From a dataset to the value of each measure in each window, and each person's spectra."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from mindload import Array, MindloadError, NotPossibleError, Recording, Scheme, View
from mindload.engine import Corpus, Runner, load_signal
from mindload.errors import some
from mindload.jobs import Data
from mindload.lazy import np, pd, scipy
from mindload_preprocessing.blinks import forehead_weights
from mindload_preprocessing.montage import FEW
from mindload_tools.decoders import Decoder

from .body import BlinkRate
from .forehead import keeping_blinks
from .measures import Meaning, Measure
from .settings import DECODER, Measurement
from .spectral import SEGMENT_SECONDS, USUAL_PEAK, WHOLE_BAND, Spectra, SpectralMeasure, Spectrum

KEYS = ["subject", "session", "recording", "condition", "onset"]
MOST_CONDITIONS = 40
MOST_VALUES = 50_000_000  # of spectra in memory at once, unless one person has more


@dataclass(frozen=True)
class EveryCondition(Data):
    """Data in which each condition is a class of its own, in no order of load."""

    conditions: tuple[str, ...] = ()

    def schemes(self, remedy: str = "") -> list[Scheme]:
        return [{condition: (condition,) for condition in self.conditions}]


@dataclass
class Collected:
    """All that is read from the signals."""

    corpus: Corpus
    windows: pd.DataFrame  # KEYS, `measure` and `value`
    spectra: dict[tuple[str, str], Spectra]  # by subject and condition: the geometric mean over windows
    alpha_peaks: dict[str, float | None]  # by subject, in Hz
    notes: list[str] = field(default_factory=list)


def conditions_of(measurement: Measurement) -> tuple[str, ...]:
    """From the lowest load to the highest if the dataset says that, and otherwise as they first occur."""
    dataset = measurement.dataset
    found = dict.fromkeys(span.condition for recording in dataset.selected() for span in recording.spans)
    if len(found) > MOST_CONDITIONS:
        raise MindloadError(
            f"'{dataset.label}' has {len(found)} conditions ({some(list(found))}), and the limit is {MOST_CONDITIONS}. "
            f"If they are scores, cut them into levels with {dataset.name}.bins."
        )
    try:
        stated = [name for pool in next(iter(dataset.schemes().values())).values() for name in pool]
    except MindloadError:  # their order is the very question
        stated = []
    return tuple(name for name in dict.fromkeys([*stated, *found]) if name in found)


def collect(
    measurement: Measurement, conditions: tuple[str, ...], decoder: Decoder | None, runner: Runner
) -> Collected:
    """Preprocess the recordings, and measure every window that is kept."""
    data = EveryCondition(measurement.dataset, "conditions", measurement.preprocess, conditions=conditions)
    corpus = runner.corpus(data, *measurement.measures)
    collected = Collected(corpus, pd.DataFrame(), {}, {}, list(corpus.notes))
    spectral = [view for view in measurement.measures if isinstance(view, SpectralMeasure)]
    parts = [part for person in _people(corpus) for part in _from_spectra(*person, spectral, collected)]
    showing_blinks = [cap for cap in corpus.caps() if forehead_weights(cap) is not None]
    for view in measurement.measures:
        if isinstance(view, BlinkRate) and showing_blinks:
            uncleaned = replace(data, preprocess=keeping_blinks(data.preprocess, showing_blinks[0]))
            try:
                parts.append(_from_view(view, runner.corpus(uncleaned, view), collected))
            except NotPossibleError:
                collected.notes.append("Blinks could not be counted, since no frontal electrode gave a usable signal.")
        elif view not in spectral:
            parts.append(_from_view(view, corpus, collected))
    if decoder:
        parts.append(_from_decoder(decoder, collected))
    windows = pd.concat(parts, ignore_index=True).dropna(subset="value")
    measured = windows["recording"].isin(corpus.index["recording"])  # not one that the cleaning has excluded
    collected.windows = windows[measured].reset_index(drop=True)
    return collected


def _rows(index: pd.DataFrame, measure: str, values: Array) -> pd.DataFrame:
    return index[KEYS].assign(measure=measure, value=values)


def _people(corpus: Corpus) -> Iterator[tuple[pd.DataFrame, Spectra]]:
    """Each person's rows of the index, and those windows' spectra. A few people are in memory at a time."""
    index, view = corpus.index, Spectrum.model_construct()
    seconds = min(SEGMENT_SECONDS, float(index["end"].iloc[0] - index["onset"].iloc[0]))
    frequencies = scipy.fft.rfftfreq(round(seconds * corpus.rate), 1 / corpus.rate)
    frequencies = frequencies[(frequencies >= WHOLE_BAND[0]) & (frequencies < WHOLE_BAND[1])]
    people = list(index.groupby("group").indices.values())
    batches = np.cumsum([len(rows) for rows in people]) * len(corpus.channels) * len(frequencies) // MOST_VALUES
    for _, batch in itertools.groupby(zip(batches, people, strict=True), key=lambda pair: pair[0]):
        own = [rows for _, rows in batch]
        numbers = np.sort(np.concatenate(own))
        levels = view.of(corpus.features([view], numbers)).reshape(len(numbers), len(corpus.channels), -1)
        for rows in own:
            density = 10 ** (levels[np.searchsorted(numbers, rows)] / 10)
            yield index.iloc[rows], Spectra(frequencies, density, corpus.channels)


def _from_spectra(
    person: pd.DataFrame, spectra: Spectra, measures: Sequence[SpectralMeasure], collected: Collected
) -> list[pd.DataFrame]:
    subject = person["subject"].iloc[0]
    dead = _dead_channels(collected.corpus, subject)
    if dead:
        collected.notes.append(f"Subject {subject} is measured without {' '.join(dead)}, which recorded no EEG.")
        alive = ~np.isin(spectra.channels, dead)
        spectra = Spectra(
            spectra.frequencies, spectra.density[:, alive], tuple(itertools.compress(spectra.channels, alive))
        )
    peak = collected.alpha_peaks[subject] = spectra.alpha_peak()
    for condition, rows in person.groupby("condition").indices.items():
        typical = np.exp(np.log(spectra.density[rows]).mean(axis=0, dtype=float))
        collected.spectra[subject, condition] = spectra._replace(density=typical)
    return [_rows(person, view.label, view.of_spectra(spectra, peak or USUAL_PEAK)) for view in measures]


def _dead_channels(corpus: Corpus, subject: str) -> list[str]:
    """On a cap that is too small to rebuild them, the channels that were dead in one of a person's recordings."""
    if len(corpus.channels) >= FEW:
        return []
    own = [item.epochs for item in corpus.items if item.entry.recording.subject == subject]
    marks = [zip(epochs.cap, epochs.dead.mean(axis=0), strict=True) for epochs in own if epochs.dead is not None]
    dead = {site for site, share in itertools.chain(*marks) if share > 0.5}
    return [site for site in corpus.channels if site in dead] if set(corpus.channels) - dead else []


def _from_view(view: View, corpus: Corpus, collected: Collected) -> pd.DataFrame:
    index = corpus.index
    if view.needs_ecg:
        index = index[index["recording"].isin([i.entry.recording.name for i in corpus.items if i.prepared.has_ecg])]
    if isinstance(view, Measure) and view.needs_every_site:
        index = index[index["subject"].isin([s for s in index["subject"].unique() if not _dead_channels(corpus, s)])]
    if index.empty:
        return _rows(index, view.label, np.empty(0))
    values = view.of(corpus.features([view], index.index.to_numpy())).reshape(len(index), -1)
    if values.shape[1] != 1:
        raise MindloadError(f"The view '{view.label}' gives {values.shape[1]} numbers per window, and a measure one.")
    unknown = view.unknown if isinstance(view, Measure) else None
    rows = _rows(index, view.label, np.where(values[:, 0] == unknown, np.nan, values[:, 0]))
    counts = rows.groupby("recording")["value"].count().reindex(corpus.index["recording"].unique(), fill_value=0)
    if not counts.all():
        title = Meaning.of(view).title
        collected.notes.append(f"The signal does not show {title} in {some(list(counts.index[counts == 0]))}.")
    return rows


def _from_decoder(decoder: Decoder, collected: Collected) -> pd.DataFrame:
    corpus = collected.corpus
    tasks = [partial(_decoded, decoder, item.entry.recording, item.dataset.mains) for item in corpus.items]
    windows = pd.concat(corpus.workers.map("Decoding", tasks, max(item.entry.memory for item in corpus.items)))
    reasons = windows.loc[windows["value"].isna(), "quality"]
    if len(reasons):
        collected.notes.append(
            f"The decoder gave no level for {len(reasons) / len(windows):.0%} of the windows, most often for this "
            f"reason: {reasons.mode()[0]}."
        )
    return windows.drop(columns="quality")


def _decoded(decoder: Decoder, recording: Recording, mains: float) -> pd.DataFrame:
    """The expected level of each window within a span, from 0 for the decoder's lowest class to 1 for its highest."""
    try:
        table = replace(decoder, mains=mains).predict(load_signal(recording, mains))
    except MindloadError as error:
        raise MindloadError(f"{recording.name}: {error}") from None
    levels = table[[f"p_{name}" for name in decoder.classes]] @ np.linspace(0, 1, len(decoder.classes))
    table = table[["onset", "quality"]].assign(measure=DECODER, value=levels)
    about: dict[str, Any] = {"subject": recording.subject, "session": recording.session, "recording": recording.name}
    parts = []
    for span in recording.spans:
        within = (table["onset"] >= span.start) & (table["onset"] + decoder.seconds <= span.end + 1e-6)
        parts.append(table[within].assign(**about, condition=span.condition))
    return pd.concat(parts)
