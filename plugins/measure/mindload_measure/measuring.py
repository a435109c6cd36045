"""`measure`: from recordings to an answer."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from mindload import Dataset, MindloadError
from mindload.engine import Runner, check_writable, described, file_digest, versions
from mindload.errors import some, suggestion
from mindload.lazy import pd
from mindload_tools.decoders import Decoder
from mindload_tools.decoders.cards import cautions

from . import comparing, doubts
from .answer import answer
from .collecting import Collected, collect, conditions_of
from .design import blocks_of, measures_table, with_blocks
from .findings import Findings
from .measures import Meaning
from .regions import FRONTAL, PARIETAL, sites_for
from .results import Measured
from .scalp import mean_spectra, scalp_maps
from .settings import DECODER, Measurement
from .spectral import OnRhythms, SpectralMeasure


def measure(
    dataset: Any,
    *,
    baseline: Any = "",
    measures: Any = (),
    decoder: str | Path | Decoder | None = None,
    preprocess: Any = "clean",
    effect: float | None = None,
    set: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    **options: Any,
) -> Measured:
    """Measure workload per person and condition, and test which condition was the most demanding.

    It needs no training, and no order of the conditions.

    Parameters
    ----------
    dataset : dataset, DataFrame, recording or list of recordings
        As for `mindload.Experiment`. Recordings, as paths or MNE Raw, are one person's, each a condition of its own.
    baseline : str or recording, optional
        The condition that the others are shown against; with recordings, one more of them.
    measures : list, optional
        Names, tables or views that give one number per window. The first is the primary one. By default they are
        theta-alpha, frontal-theta, parietal-alpha, engagement, portable and heart-rate. Blinks and muscle are always
        measured.
    decoder : path or Decoder, optional
        Its output is a further measure, called "decoder".
    preprocess : str, dict or list, default "clean"
    effect : float, optional
        Cohen's dz, for which to give the number of people that the next study needs.
    set : dict, optional
        Settings by "NAME.KEY", as in {"frontal-theta.relative": True}.
    out : path, optional
        A new folder for the tables and the report.
    **options
        `jobs`, `cache`, `cluster` and `progress`, as for `mindload.run`.

    Returns
    -------
    measured : Measured
        The answer and its tables. It shows itself in a notebook.
    """
    if _is_recording(dataset) or isinstance(dataset, list | tuple):
        dataset, baseline = one_person(dataset if isinstance(dataset, list | tuple) else [dataset], baseline)
    given = {"dataset": dataset, "baseline": baseline, "measures": measures, "preprocess": preprocess, "set": set}
    in_memory = decoder if isinstance(decoder, Decoder) else None
    measurement = Measurement.of(given | {"effect": effect, "decoder": None if in_memory else decoder})
    return measured(measurement, Runner(**options), Path(out) if out else None, in_memory)


def _is_recording(given: Any) -> bool:
    """A bare word is a dataset's name."""
    return isinstance(given, os.PathLike) or hasattr(given, "ch_names") or (isinstance(given, str) and "." in given)


def one_person(recordings: Sequence[Any], baseline: Any) -> tuple[Dataset, str]:
    """A table in which each recording is a condition, named after its file; and the baseline's name."""
    has_baseline = not isinstance(baseline, str) or bool(baseline)
    files = [*([baseline] if has_baseline else []), *recordings]
    files = [file if hasattr(file, "ch_names") else Path(file).absolute() for file in files]
    files = list({file if isinstance(file, Path) else id(file): file for file in files}.values())
    stems = [file.stem if isinstance(file, Path) else f"recording {place}" for place, file in enumerate(files, 1)]
    namesakes = Counter(stem.casefold() for stem in stems)
    names = [stem if namesakes[stem.casefold()] == 1 else f"{stem} ({place})" for place, stem in enumerate(stems, 1)]
    table = pd.DataFrame({"file": pd.Series(files, dtype=object), "subject": "1", "label": names})
    return Dataset.model_validate(table).updated({"alias": names[-1]}), names[0] if has_baseline else ""


def measured(measurement: Measurement, runner: Runner, out: Path | None, decoder: Decoder | None = None) -> Measured:
    """Carry a measurement out. `decoder` stands in for the file that it names."""
    decoder = decoder or (Decoder.load(measurement.decoder) if measurement.decoder else None)
    measurement.check(decoder is not None)
    if decoder:
        decoder.check_ready()
    if out:
        _check_place(out)
    conditions = conditions_of(measurement)
    baseline = _condition_named(measurement.baseline, conditions)
    collected = collect(measurement, tuple(sorted(conditions, key=lambda name: name != baseline)), decoder, runner)
    result = _analysed(measurement, collected, baseline, decoder)
    return result.write(out) if out else result


def _check_place(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise MindloadError(f"{out} already holds results or files, and is never overwritten. Choose another --out.")
    check_writable(out)


def _condition_named(word: str, conditions: Sequence[str]) -> str:
    known = {" ".join(name.casefold().split()): name for name in conditions}
    plain = " ".join(word.casefold().split())
    if word and plain not in known:
        raise MindloadError(f"The baseline '{word}' is no condition of these recordings. {suggestion(word, known)}")
    return known.get(plain, "")


def _analysed(measurement: Measurement, collected: Collected, baseline: str, decoder: Decoder | None) -> Measured:
    corpus, windows = collected.corpus, collected.windows
    meanings = _meanings(measurement, windows)
    conditions = [name for name in corpus.classes if name in set(windows["condition"])]
    if baseline and baseline not in conditions:
        raise MindloadError(f"No window of the baseline '{baseline}' survives the cleaning. Choose another, or none.")
    timing, others = blocks_of(corpus)
    collected.windows = with_blocks(windows, timing, corpus.items[0].prepared.seconds)
    measures = measures_table(windows, others, baseline)
    findings = Findings(
        meanings, conditions, measures, comparing.comparisons(measures, list(meanings), conditions, baseline)
    )
    doubted = [
        *_on_the_data(measurement, collected, decoder),
        *doubts.artefact_doubts(findings, collected, measurement.measures),
        *doubts.disagreement(findings),
        *doubts.order_doubts(findings, timing, measurement.dataset.order_in_time),
    ]
    notes = list(_notes(measurement, collected, findings))
    caps = {len(cap) for cap in corpus.caps()}
    provenance = {
        "finished": datetime.now().astimezone().isoformat(timespec="seconds"),
        "versions": versions(),
        "inputs": corpus.inputs
        | ({str(measurement.decoder): file_digest(measurement.decoder)} if measurement.decoder else {}),
        "components": [
            described(part, caps) for part in (measurement.dataset, measurement.preprocess, *measurement.measures)
        ],
        "measures": [meaning._asdict() for meaning in meanings.values()],
        "conditions": conditions,
        "baseline": baseline,
        "channels": list(corpus.channels),
        "regions": _regions(measurement, corpus.channels),
        "answer": answer(findings, doubted),
        "doubts": [doubt.text for doubt in doubted if doubt.grave],
        "notes": [*(doubt.text for doubt in doubted if not doubt.grave), *notes],
    }
    return Measured(
        windows=windows,
        measures=measures,
        # A run's names too, so that a script for its file reads this one.
        comparisons=findings.comparisons.assign(
            evaluator="measure", arm=lambda t: t["condition"], metric=lambda t: t["measure"]
        ),
        qc=corpus.qc.drop(columns="labels"),
        tables={
            name: table
            for name, table in _tables(measurement, collected, findings, others, baseline).items()
            if len(table)
        },
        experiment=measurement.to_toml(),
        provenance=provenance,
    )


def _meanings(measurement: Measurement, windows: pd.DataFrame) -> dict[str, Meaning]:
    """Of the measures that gave a value, with the primary one first."""
    meanings = {view.label: Meaning.of(view) for view in measurement.measures}
    meanings[DECODER] = Meaning(DECODER, "the decoder's level")
    present = windows["measure"].unique().tolist()
    if measurement.primary not in present:
        raise MindloadError(
            f"The primary measure '{measurement.primary}' gave no value: the recordings lack what it needs, such as an "
            "ECG, or a signal that the decoder knows. Name another first."
        )
    return {
        name: meanings[name]
        for name in sorted(meanings, key=lambda name: name != measurement.primary)
        if name in present
    }


def _tables(
    measurement: Measurement, collected: Collected, findings: Findings, others: pd.DataFrame, baseline: str
) -> dict[str, pd.DataFrame]:
    gap, channels, values = findings.headline, collected.corpus.channels, findings.values
    workload = [
        name for name, meaning in findings.meanings.items() if meaning.under_load or meaning == findings.primary
    ]
    reference = baseline or findings.ranking[-1]
    pairs = [(condition, reference) for condition in findings.ranking if condition != reference]
    regions = {region.name: sites_for(region, channels) for region in (FRONTAL, PARIETAL)}
    people = values.add_prefix("in ").rename_axis(index="subject", columns=None)
    several = values[values.count(axis=1) > 1] * (findings.primary.under_load or 1)
    people["most_demanding" if findings.primary.under_load else "highest"] = several.idxmax(axis=1)
    peaks = pd.Series(collected.alpha_peaks, dtype=float)
    return {
        "people": people.assign(alpha_peak=peaks).reset_index(),
        "groups": comparing.groups(values, others, findings.primary.name),
        "correlations": comparing.correlations(collected.windows, others, workload),
        "reliability": comparing.reliabilities(collected.windows, workload, gap and (gap.harder, gap.easier)),
        "planning": comparing.planning(gap, measurement.effect),
        "spectra": mean_spectra(collected.spectra, regions),
        # Without a baseline the data choose the reference, so every pair was a candidate.
        "scalp": scalp_maps(
            collected.spectra, channels, pairs, len(pairs) if baseline else len(findings.of(findings.primary.name))
        ),
    }


def _on_the_data(measurement: Measurement, collected: Collected, decoder: Decoder | None) -> Iterator[doubts.Doubt]:
    if measurement.dataset.caveat == "simulated":
        yield doubts.Doubt("These data are simulated, and say nothing of real workload.")
    if collected.corpus.confounds:
        yield doubts.Doubt(
            f"The conditions were not recorded alike. {' '.join(collected.corpus.confounds)} That alone can move a "
            "measure."
        )
    if decoder:
        yield from map(doubts.Doubt, cautions(decoder.card))
        if any(data["name"] == measurement.dataset.label for data in decoder.card["data"]):
            yield doubts.Doubt(
                "The decoder was trained on a dataset of this name. If it knows these people, its level overstates "
                "their differences."
            )


def _regions(measurement: Measurement, channels: tuple[str, ...]) -> dict[str, list[str]]:
    used = [region for view in measurement.measures if isinstance(view, SpectralMeasure) for region in view.regions]
    return {region.name: list(sites_for(region, channels)) for region in used}


def _notes(measurement: Measurement, collected: Collected, findings: Findings) -> Iterator[str]:
    corpus = collected.corpus
    yield from collected.notes
    used = dict.fromkeys(r for view in measurement.measures if isinstance(view, SpectralMeasure) for r in view.regions)
    for region in used:
        sites = sites_for(region, corpus.channels)
        if sites[0] not in region.sites:
            usual = " ".join(region.sites)
            yield f"This cap has no {region.name} site ({usual}), so the nearest stand in: {' '.join(sites)}."
    excluded = corpus.qc[corpus.qc["status"] == "excluded"]
    if len(excluded):
        yield f"Left out: {some([f'{row.recording} ({row.reason})' for row in excluded.itertuples()], 4)}."
    values = findings.values
    lacking = [
        f"{subject} ({', '.join(row.index[row.isna()])})" for subject, row in values.iterrows() if row.isna().any()
    ]
    if lacking and values.notna().all(axis=1).any():
        yield f"Some people lack a condition, and count only where they have both of a pair: {some(lacking)}."
    lost = [name for name in corpus.classes if name not in findings.conditions]
    if lost:
        yield f"No window of {some(lost)} survives the cleaning."
    peakless = [subject for subject, peak in collected.alpha_peaks.items() if peak is None]
    if peakless and any(isinstance(view, OnRhythms) and view.alpha_peak == "own" for view in measurement.measures):
        yield f"No alpha peak shows in {some(peakless)}, who keep the usual bands."
