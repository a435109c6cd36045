"""A simulated cohort with a planted workload effect, for trying things out and for tests. It is not real EEG."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import Annotated, Literal

from pydantic import Field

from mindload import Array, Dataset, MindloadError, Recording, Scheme, Span
from mindload.lazy import mne, np

from .sites import standard_montage

# Any first part of this list is a usable cap: 4 cover the head, and 14 are the Emotiv's.
SITES = tuple(
    """AF3 AF4 O1 O2 F7 F8 P7 P8 F3 F4 T7 T8 FC5 FC6 Fp1 Fp2 Fz Cz Pz C3 C4 P3 P4 Oz FC1 FC2 CP1 CP2 CP5 CP6 FT9 FT10
    TP9 TP10 AF7 AF8 AFz F1 F2 F5 F6 FT7 FT8 FC3 FC4 FCz C1 C2 C5 C6 TP7 TP8 CP3 CP4 CPz P1 P2 P5 P6 PO7 PO8 PO3 PO4
    POz""".split()
)
LEVELS = {2: ("low", "high"), 3: ("low", "medium", "high")}
DEFAULT_SUBJECTS = 12
MOST_SUBJECTS = 100_000


class Simulated(Dataset):
    """Simulated EEG, not real data: frontal theta rises and occipital alpha falls under load.

    People differ in their rhythms and devices in their gains. Every recording has 1/f noise, blinks and mains, and
    every third person has a bad channel.
    """

    name = "simulated"
    caveat = "simulated"
    device_class = "simulated"
    licence = "none needed: it is generated"
    generated = True

    subjects: Literal["all"] | Annotated[int, Field(ge=1, le=MOST_SUBJECTS)] | tuple[str, ...] = Field(
        DEFAULT_SUBJECTS, description="How many people to simulate, or a list of their numbers."
    )
    seed: int = Field(0, ge=0, description="Another seed gives other people.")
    effect: float = Field(1.0, ge=0, le=5, description="Size of the workload effect; 0 plants none.")
    classes: Literal[2, 3] = Field(2, description="Levels of load.")
    sessions: int = Field(1, ge=1, le=1000, description="Sessions per person, each with one block per level.")
    continuous: bool = Field(
        True,
        description="Record a session's blocks as one recording. If false, each is its own and is cleaned apart, as in "
        "EEGMAT; ICA then marks each recording, and a subject's AUC scatters widely even with no effect.",
    )
    seconds: float = Field(60.0, ge=1, le=36000, description="Length of a block.")
    rate: float = Field(128.0, ge=100, le=2000, description="Sampling rate in Hz.")
    channels: Annotated[int, Field(ge=2, le=len(SITES))] | tuple[str, ...] = Field(
        14, description="A number of channels, or their 10-05 names."
    )
    headset: int = Field(0, ge=0, description="Another number gives other channel gains and another spectral tilt.")
    shift: float = Field(
        0.0, ge=-5, le=5, description="A class-wise shift for transfer: this much of the effect, reversed, is added."
    )

    def known_people(self) -> str:
        return self.people or f"simulated with seed {self.seed}"

    def schemes(self) -> Mapping[str, Scheme]:
        extreme: Scheme = {"low": ("low",), "high": ("high",)}
        graded: Scheme = {level: (level,) for level in LEVELS[3]}
        return ({"graded": graded} if self.classes == 3 else {}) | {"binary": extreme, "extreme": extreme}

    def recordings(self) -> Iterator[Recording]:
        if isinstance(self.subjects, tuple):
            numbers = [name.removeprefix("sim-") for name in self.subjects]
            count = max((int(number) for number in numbers if number.isdecimal()), default=1)
        else:
            count = DEFAULT_SUBJECTS if self.subjects == "all" else self.subjects
        for person in range(1, count + 1):
            for session in range(1, self.sessions + 1):
                subject, steps = f"sim-{person:02}", list(range(self.classes))
                turn = (person + session) % self.classes  # counterbalances the order
                for own in [steps[turn:] + steps[:turn]] if self.continuous else [[step] for step in steps]:
                    spans = tuple(
                        Span(LEVELS[self.classes][step], place * self.seconds, (place + 1) * self.seconds)
                        for place, step in enumerate(own)
                    )
                    name = f"{subject}_{session}" + ("" if self.continuous else f"_{spans[0].condition}")
                    yield Recording(
                        name, subject, spans, partial(self._load, person, session, own), session=str(session)
                    )

    def _load(self, person: int, session: int, steps: list[int]) -> mne.io.BaseRaw:
        channels = SITES[: self.channels] if isinstance(self.channels, int) else self.channels
        unknown = set(channels) - _positions().keys()
        if unknown:
            raise MindloadError(f"simulated.channels names {min(unknown)}, which the 10-05 system does not have.")
        microvolts = np.hstack([self._block(channels, person, session, step) for step in steps])
        return mne.io.RawArray(microvolts * 1e-6, mne.create_info(list(channels), self.rate, "eeg"), verbose="error")

    def _block(self, channels: tuple[str, ...], person: int, session: int, step: int) -> Array:
        traits = np.random.default_rng([self.seed, person])
        device = np.random.default_rng([self.headset, len(channels), 0, 0, 1])
        chance = np.random.default_rng([self.seed, person, session, step + 1, self.headset])
        times = np.arange(round(self.seconds * self.rate)) / self.rate
        frequencies = np.fft.rfftfreq(len(times), 1 / self.rate)

        def noise(rows: int, spectrum: Array) -> Array:
            shaped = np.fft.irfft(np.fft.rfft(chance.standard_normal((rows, len(times)))) * spectrum, len(times))
            return shaped / shaped.std(axis=1, keepdims=True)

        def rhythm(sites: tuple[str, ...], peak: float, size: float) -> Array:
            patterns = _patterns(channels, sites, 0.07) * traits.lognormal(0, 0.1, (len(channels), 1))
            return (
                size
                * traits.lognormal(0, 0.25)
                * patterns
                @ noise(len(sites), np.exp(-((frequencies - peak) ** 2) / 2))
            )

        load = (self.effect - self.shift) * (step / (self.classes - 1) - 0.5)
        pink = np.maximum(frequencies, 1) ** -(0.55 + device.normal(0, 0.08) + traits.normal(0, 0.04))
        microvolts = 5 * _patterns(channels, SITES[:32], 0.04) @ noise(32, pink) + 4 * noise(len(channels), pink)
        microvolts += rhythm(("AFz", "FCz"), traits.normal(6, 0.3), 5 * np.exp(0.5 * load))
        microvolts += rhythm(("O1", "O2"), traits.normal(10, 0.6), 7 * np.exp(-0.5 * load))
        blinks = np.zeros(len(times))
        blinks[chance.integers(len(times), size=chance.poisson(self.seconds / 6))] = 120
        blinks = np.convolve(blinks, np.hanning(round(0.3 * self.rate)), "same")
        microvolts += _patterns(channels, ("Fpz",), 0.055) * blinks
        microvolts += chance.uniform(3, 10, (len(channels), 1)) * np.sin(2 * np.pi * self.mains * times)
        if person % 3 == 0 and len(channels) >= 8:
            microvolts[traits.integers(4, len(channels))] += 400 * noise(1, pink)[0]
        return microvolts * (traits.lognormal(0, 0.1) * device.lognormal(0, 0.1, (len(channels), 1)))


@cache
def _positions() -> dict[str, Array]:
    return standard_montage().get_positions()["ch_pos"]


def _patterns(channels: tuple[str, ...], sites: tuple[str, ...], width: float) -> Array:
    """How strongly a source under each site reaches each channel; `width` is in metres."""
    here, there = (np.array([_positions()[name] for name in names]) for names in (channels, sites))
    return np.exp(-((here[:, None] - there) ** 2).sum(axis=2) / (2 * width**2))
