"""Aligners that adapt to a new person, by moving the midpoint between that person's classes to zero.

They differ in what they may see of the person, and so in how they estimate that midpoint. Training subjects are always
centred on their true midpoint, from their labels. Centred on their mean or on a baseline, their longer or their rest
recording would lie nearer zero, and a nonlinear model would learn that instead of workload, and fail the sham.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from pydantic import Field

from mindload import Aligner, Alignment, Array, Cohort, NotPossibleError
from mindload.lazy import np, pd


@dataclass(frozen=True, eq=False)
class Population(Alignment):
    """What the training subjects have in common. It stands in for a person until `adapt` has seen them."""

    midpoint: Array
    scale: Array  # the SD within subjects
    effects: Array  # (classes, features): how far each class lies from a person's midpoint, in those SDs

    def __call__(self, x: Array) -> Array:
        return (x - self.midpoint) / self.scale

    def midpoint_of(self, x: Array, labels: Array) -> Array:
        """One person's midpoint. The common effects fill in for classes that the person lacks."""
        present = np.unique(labels)
        return np.mean([x[labels == label].mean(axis=0) - self.effects[label] * self.scale for label in present], 0)


@dataclass(frozen=True, eq=False)
class Person(Alignment):
    """Centres and scales one person's features, and adds a low-rank term: `z + z @ reading @ writing`."""

    midpoint: Array
    scale: Array
    reading: Array  # (features, rank)
    writing: Array  # (rank, features)

    @staticmethod
    def centred(midpoint: Array, scale: Array) -> Person:
        return Person(midpoint, scale, np.empty((len(scale), 0)), np.empty((0, len(scale))))

    def __call__(self, x: Array) -> Array:
        z = (x - self.midpoint) / self.scale
        return z + z @ self.reading @ self.writing


def _people(cohort: Cohort) -> list[Array]:
    return [np.flatnonzero(cohort.groups == group) for group in np.unique(cohort.groups)]


def population_of(x: Array, cohort: Cohort) -> Population:
    """Class effects by least squares with an intercept per subject, which also serves subjects who lack a class."""
    deviations, design = np.empty(x.shape), np.eye(len(cohort.classes))[cohort.labels]
    for rows in _people(cohort):
        deviations[rows] = x[rows] - x[rows].mean(axis=0)
        design[rows] -= design[rows].mean(axis=0)
    if np.linalg.matrix_rank(design) < len(cohort.classes) - 1:
        raise NotPossibleError(
            "Adapting to a person needs training subjects who were recorded in more than one class. Leave out --align."
        )
    spread = np.sqrt(np.einsum("ij,ij->j", deviations, deviations) / len(x))
    scale = np.where(spread > 1e-12 * np.abs(x[0]), spread, 1.0)
    effects = np.linalg.pinv(design, rtol=1e-8) @ deviations / scale
    population = Population(np.zeros(len(scale)), scale, effects)
    return replace(population, midpoint=population.midpoint_of(x, cohort.labels))


def person_centred(x: Array, cohort: Cohort, population: Population) -> Array:
    centred = np.empty(x.shape)
    for rows in _people(cohort):
        centred[rows] = (x[rows] - population.midpoint_of(x[rows], cohort.labels[rows])) / population.scale
    return centred


@dataclass(frozen=True, eq=False)
class FromUnlabelled(Population):
    shares: Array  # of the classes among a training subject's epochs
    directions: int
    emphasis: float

    def adapt(self, x: Array, labels: Array | None) -> Alignment:
        return self.person(x, x.mean(axis=0) - self.shares @ self.effects * self.scale)

    def person(self, x: Array, midpoint: Array) -> Person:
        axes = _principal_axes((x - x.mean(axis=0)) / self.scale, self.directions)
        return Person(midpoint, self.scale, axes, self.emphasis * axes.T)


def _principal_axes(z: Array, count: int) -> Array:
    """Up to `count` unit vectors, as columns, along which the rows of `z` vary most."""
    wide = z.shape[1] > len(z)
    variances, vectors = np.linalg.eigh(z @ z.T if wide else z.T @ z)
    top = np.flatnonzero(variances > 1e-9 * variances[-1])[::-1][:count]
    return z.T @ vectors[:, top] / np.sqrt(variances[top]) if wide else vectors[:, top]


class Subject(Aligner):
    """Centre each person from their unlabelled epochs, and stress the directions in which they vary most.

    The epochs must cover every condition, in about the training subjects' proportions.
    """

    name = "subject"
    access = "unlabelled"

    directions: int = Field(10, ge=0, description="How many of the person's principal axes to stress; 0 only centres.")
    emphasis: float = Field(2.0, ge=0, description="How much is added along them, as a multiple of what is there.")

    def fit(self, x: Array, cohort: Cohort, reserved: Array | None) -> tuple[Alignment, Array]:
        population = population_of(x, cohort)
        target = cohort.labels[cohort.datasets == cohort.datasets.min()]
        shares = np.bincount(target, minlength=len(cohort.classes)) / len(target)
        fitted = FromUnlabelled(**vars(population), shares=shares, directions=self.directions, emphasis=self.emphasis)
        aligned = np.empty(x.shape)
        for rows in _people(cohort):
            own = x[rows]
            aligned[rows] = fitted.person(own, fitted.midpoint_of(own, cohort.labels[rows]))(own)
        return fitted, aligned


@dataclass(frozen=True, eq=False)
class FromBaseline(Population):
    def adapt(self, x: Array, labels: Array | None) -> Alignment:
        return Person.centred(self.midpoint_of(x, np.zeros(len(x), int)), self.scale)


class RestBaseline(Aligner):
    """Centre each person from their first blocks of the dataset's baseline, which are then never scored."""

    name = "rest-baseline"
    access = "baseline"

    seconds: float = Field(60.0, gt=0, description="The most that is used, from the first half of those blocks.")

    def fit(self, x: Array, cohort: Cohort, reserved: Array | None) -> tuple[Alignment, Array]:
        population = population_of(x, cohort)
        return FromBaseline(**vars(population)), person_centred(x, cohort, population)

    def reserve(self, index: pd.DataFrame, seed: int) -> pd.DataFrame:
        target = index[(index["source"] == 0) & (index["label"] == 0)]
        if not target["baseline"].any():
            dataset, conditions = target["dataset"].iloc[0], ", ".join(sorted(target["condition"].unique()))
            raise NotPossibleError(
                f"The lowest class of '{dataset}' holds {conditions}, and none is named as its baseline. "
                f"Name one with --set {dataset}.baseline=CONDITION."
            )
        return _first_blocks(index, {0}, self.seconds, self.label, "the lowest class", index["baseline"])


@dataclass(frozen=True, eq=False)
class FromLabelled(Population):
    weight: float

    def adapt(self, x: Array, labels: Array | None) -> Alignment:
        if labels is None or len(np.unique(labels)) < len(self.effects):
            raise NotPossibleError("Calibration needs labelled epochs of every class. Record each condition.")
        midpoint = self.midpoint_of(x, labels)
        own = np.array([x[labels == label].mean(axis=0) - midpoint for label in range(len(self.effects))]) / self.scale
        # An epoch's position among the person's own class means is rewritten as the same mix of the common effects.
        # Noise lengthens the means of a short calibration, and so weakens this term by itself.
        return Person(midpoint, self.scale, np.linalg.pinv(own, rtol=1e-8), self.weight * self.effects)


class Calibration(Aligner):
    """Learn each person's own contrast from a few labelled seconds per class, in blocks that are never scored."""

    name = "calibration"
    access = "labelled"

    seconds: float = Field(20.0, gt=0, description="The most per class, from the first half of its blocks.")
    weight: float = Field(1.0, ge=0, description="Of the person's own contrast beside the common one; 0 only centres.")

    def fit(self, x: Array, cohort: Cohort, reserved: Array | None) -> tuple[Alignment, Array]:
        population = population_of(x, cohort)
        return FromLabelled(**vars(population), weight=self.weight), person_centred(x, cohort, population)

    def reserve(self, index: pd.DataFrame, seed: int) -> pd.DataFrame:
        return _first_blocks(index, set(index["label"]), self.seconds, self.label, "every class")


def _first_blocks(
    index: pd.DataFrame, labels: set[int], seconds: float, name: str, what: str, eligible: pd.Series | None = None
) -> pd.DataFrame:
    """Each person's first seconds of each of these classes. At least half of a class's blocks are left to score."""
    length = (index["end"] - index["onset"]).min()
    if length > seconds + 1e-6:
        raise NotPossibleError(f"{name}.seconds = {seconds:g} is shorter than one epoch. Set it to {length:g} or more.")
    chosen = []
    for _, person in index[index["label"].isin(labels)].groupby("group"):
        blocks = person.groupby("label")["block"]
        if blocks.ngroups == len(labels) and blocks.nunique().min() > 1:
            usable = person["block"] if eligible is None else person["block"].where(eligible[person.index])
            first = person[usable.groupby(person["label"]).rank(method="dense") <= blocks.transform("nunique") // 2]
            spans = first.groupby("block").agg(label=("label", "first"), start=("onset", "min"), end=("end", "max"))
            # Seconds of its class that have been used when a block ends.
            used = (spans["end"] - spans["start"]).groupby(spans["label"]).cumsum()
            chosen.append(first[first["end"] + first["block"].map(used - spans["end"]) <= seconds + 1e-6])
    if not any((part["source"] == 0).any() for part in chosen):
        raise NotPossibleError(
            f"The aligner '{name}' needs two recordings or blocks of {what} from a person, and no subject has them. "
            "Adapting on part of a scored block would tell recordings apart instead of workload. Use --align subject."
        )
    return pd.concat(chosen)
