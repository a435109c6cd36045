"""What else could have made a difference: blinks, muscle, the order of the conditions, and measures that disagree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mindload import View
from mindload.constants import ALPHA
from mindload.lazy import np, pd
from mindload_tools.report.wording import capitalised, listed

from . import statistics
from .collecting import Collected
from .design import RECORDING, by_person, came_first, means_by
from .findings import Findings, Gap
from .measures import Measure
from .spectral import MUSCLE_BAND, USUAL_PEAK, Spectra, SpectralMeasure

BLINKS, MUSCLE = "blink-rate", "muscle"
# By artefact: a difference that is worth a word if it is reliable, and one that is so in any case.
NOTABLE = {BLINKS: (2.0, 6.0), MUSCLE: (1.0, 3.0)}
SLIGHT = 0.25  # of the first: under it, a difference is not worth a word however sure it is
EXPLAINING_SHARE = 1 / 3  # of a difference
MUSCLE_SLOPES = (-0.5, 0, 2)  # its power goes as the frequency to such a power, depending on the muscle and the site
ONE_ORDER_SHARE = 0.8  # of the people


class Doubt(NamedTuple):
    """A sentence that a reader must see beside the answer."""

    text: str
    grave: bool = True
    cause: str = ""  # an artefact, in words
    explains: tuple[Gap, ...] = ()  # the differences that it is enough for


def artefact_doubts(findings: Findings, collected: Collected, views: Sequence[View]) -> Iterator[Doubt]:
    """For blinks and for muscle: where they differ, and whether that is enough for a difference in workload."""
    by_label = {view.label: view for view in views}
    # A single person's differences have no test, and are doubted all the same.
    claims = findings.on_workload() if len(findings.values) > 1 else findings.of(findings.primary.name)
    claims = [gap for gap in claims if not getattr(by_label.get(gap.meaning.name), "needs_ecg", False)]
    for name, cause in ((BLINKS, "blinks"), (MUSCLE, "muscle noise")):
        label = next(view.label for view in views if view.name == name)
        reliable, large = NOTABLE[name]
        differing = {gap.pair: gap for gap in findings.of(label) if gap.p < ALPHA or gap.difference >= large}
        explained = []
        for claim in (claim for claim in claims if claim.pair in differing and claim.meaning.under_load):
            view, artefact = by_label.get(claim.meaning.name), differing[claim.pair]
            if name == MUSCLE and isinstance(view, SpectralMeasure):
                enough = _shift_by_muscle(view, claim, artefact, collected) >= EXPLAINING_SHARE * claim.difference
            elif name == MUSCLE and isinstance(view, Measure) and view.falls_with_muscle:
                enough = artefact.difference >= reliable and artefact.higher == claim.lower
            else:
                enough = artefact.difference >= reliable and (
                    name == MUSCLE or _needs_blinks(claim, label, collected.windows)
                )
            explained += [claim] if enough else []
        notable = [gap for gap in differing.values() if gap.difference >= reliable * (SLIGHT if gap.holds else 1)]
        if explained:
            titles = listed(dict.fromkeys(claim.meaning.title for claim in explained))
            first = _differs(differing[explained[0].pair])
            yield Doubt(f"{first} That is enough to explain the difference in {titles}.", True, cause, tuple(explained))
        elif notable:
            largest = max(notable, key=lambda gap: gap.difference)
            harmless = "also in the windows without a blink" if name == BLINKS else "also once that is allowed for"
            ending = (
                f" The differences in workload stand {harmless}." if any(c.pair == largest.pair for c in claims) else ""
            )
            yield Doubt(_differs(largest) + ending, grave=False, cause=cause)


def _differs(gap: Gap) -> str:
    amount = gap.meaning.amount(gap.difference)
    return f"{capitalised(gap.meaning.title)} was higher in ‘{gap.higher}’ than in ‘{gap.lower}’, by {amount}."


def _needs_blinks(claim: Gap, label: str, windows: pd.DataFrame) -> bool:
    """Whether a difference shrinks or goes once each window with a blink, and its neighbours, are left out."""
    blinks = windows[windows["measure"] == label].sort_values("onset")
    near = blinks.groupby("recording")["value"].transform(lambda rates: rates.rolling(3, 1, center=True).max())
    calm = blinks.loc[near == 0, ["recording", "onset"]]
    own = windows[windows["measure"] == claim.meaning.name].sort_values("onset")
    # A decoder's windows need not begin where the others do.
    matched = pd.merge_asof(own, calm.assign(calm=True), on="onset", by="recording", direction="nearest", tolerance=0.5)
    values = by_person(
        means_by(matched[matched["calm"].notna()], RECORDING), claim.meaning.name, [claim.higher, claim.lower]
    )
    without = statistics.between_conditions(values[claim.higher], values[claim.lower])
    stands = without.difference >= (1 - EXPLAINING_SHARE) * claim.difference and 2 * without.n > claim.n
    return not stands or without.p >= ALPHA


def _shift_by_muscle(view: SpectralMeasure, claim: Gap, muscle: Gap, collected: Collected) -> float:
    """The most that the added muscle noise could move a measure towards the claim, whatever its spectrum's slope."""
    spectra, towards = collected.spectra, 1 if claim.higher == muscle.higher else -1
    people = [
        subject for subject, condition in spectra if condition == muscle.lower and (subject, muscle.higher) in spectra
    ]
    if not people:  # separate groups: nobody's own noise can be added
        return np.inf
    shifts = np.empty((len(people), len(MUSCLE_SLOPES)))
    for row, subject in enumerate(people):
        calm, noisy = spectra[subject, muscle.lower], spectra[subject, muscle.higher]
        peak = collected.alpha_peaks[subject] or USUAL_PEAK
        for column, slope in enumerate(MUSCLE_SLOPES):
            shifts[row, column] = view.of_spectra(_with_muscle(calm, noisy, slope), peak) - view.of_spectra(calm, peak)
    return float((towards * shifts.mean(axis=0)).max())


def _with_muscle(calm: Spectra, noisy: Spectra, slope: float) -> Spectra:
    """The calm spectra, with each site's extra power in the muscle band carried on to all frequencies."""
    extra = (noisy.density - calm.density)[:, calm.frequencies >= MUSCLE_BAND[0]].mean(axis=1, keepdims=True)
    shape = (calm.frequencies / np.mean(MUSCLE_BAND)) ** slope
    return calm._replace(density=np.maximum(calm.density + extra * shape, calm.density / 2))


def order_doubts(findings: Findings, timing: pd.DataFrame, stated: Sequence[str]) -> Iterator[Doubt]:
    """Pairs that nearly everyone did in one order. `stated` is the order that the dataset's authors give, if any."""
    found, shown = [], False
    for gap in findings.of(findings.primary.name):
        for first, second in ((gap.higher, gap.lower), (gap.lower, gap.higher)):
            before, known = came_first(timing, first, second)
            if not known and {first, second} <= set(stated):
                known = gap.n
                before = known * (stated.index(first) < stated.index(second))
            shown |= known > 0
            if known and before >= ONE_ORDER_SHARE * known:
                found.append((gap == findings.headline, first, second, before, known))
    if found:
        _, first, second, before, known = max(found, key=lambda entry: entry[0])
        who = (
            "" if known == 1 else f" for all {known} people" if before == known else f" for {before} of {known} people"
        )
        more = (
            f", and {len(found) - 1} more {'pair' if len(found) == 2 else 'pairs'} kept one order too"
            if found[1:]
            else ""
        )
        yield Doubt(
            f"‘{first}’ came before ‘{second}’{who}{more}. So fatigue, practice and drying electrodes cannot be told "
            "from workload."
        )
    elif not shown and findings.gaps:
        yield Doubt(
            "The files do not show the order of the conditions. If it was always the same, time may pass for workload.",
            grave=False,
        )


def disagreement(findings: Findings) -> Iterator[Doubt]:
    """Measures of workload that point opposite ways, each with a difference that holds."""
    gaps = findings.on_workload()
    for gap in sorted(gaps, key=lambda gap: gap != findings.headline):
        same, opposite = (
            [other.meaning.title for other in gaps if other.pair == gap.pair and other.harder == harder]
            for harder in (gap.harder, gap.easier)
        )
        if opposite:
            yield Doubt(
                f"The measures disagree. By {listed(same)}, ‘{gap.harder}’ was more demanding than ‘{gap.easier}’; by "
                f"{listed(opposite)}, it was less so."
            )
            return
