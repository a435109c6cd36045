"""The tables of tests: between conditions, between groups, with the user's columns, and between repeats."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from mindload.engine import holm
from mindload.lazy import np, pd, scipy

from . import statistics
from .design import BLOCK, RECORDING, by_person, is_numeric, means_by
from .statistics import Correlation, Difference, Reliability

ALL = "all"  # the condition of a test among all conditions
MOST_GROUPS = 6
MOST_NUMBERED_GROUPS = 3  # a column with more different numbers is a quantity, such as age
USUAL_EFFECTS = {"small": 0.2, "medium": 0.5, "large": 0.8}


def comparisons(measures: pd.DataFrame, names: Sequence[str], conditions: Sequence[str], baseline: str) -> pd.DataFrame:
    """Each pair of conditions under each measure, of which the first is the primary one.

    The primary measure's pairs are corrected among themselves. Any other's are corrected among the pairs of all
    measures. A test among all conditions is corrected over the measures.
    """
    rows = []
    for name in names:
        values = by_person(measures, name, conditions)
        changes = by_person(measures, name, conditions, "change") if baseline else values
        about = {"measure": name, "primary": name == names[0]}
        if len(conditions) > 2:
            rows.append({**about, "condition": ALL, "reference": "", **statistics.among_conditions(values)._asdict()})
        for reference, condition in itertools.combinations(conditions, 2):
            own = values if baseline in (reference, condition) else changes
            within_people = statistics.between_conditions(values[condition], values[reference])
            # People differ far more than conditions do, so separate groups are compared against their baselines.
            found = (
                within_people
                if within_people.n_higher >= 0
                else statistics.between_conditions(own[condition], own[reference])
            )
            rows.append({**about, "condition": condition, "reference": reference, **found._asdict()})
    table = pd.DataFrame(rows, columns=["measure", "primary", "condition", "reference", *Difference._fields])
    table = table.assign(p_bh=np.nan, p_holm=np.nan).astype({"primary": bool, "p": float})
    for is_pair in (True, False):
        family = (table["reference"] != "") == is_pair
        _correct(table, family)
        _correct(table, family & table["primary"])
    return table


def _correct(table: pd.DataFrame, family: pd.Series) -> None:
    tested = family & table["p"].notna()
    if tested.any():
        p = table.loc[tested, "p"].to_numpy(float)
        table.loc[tested, "p_bh"] = scipy.stats.false_discovery_control(p)
        table.loc[tested, "p_holm"] = holm(p)


def _corrected(rows: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    if rows:
        _correct(table, pd.Series(True, table.index))
    return table


def groups(values: pd.DataFrame, others: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Whether groups of people differ, in each condition and in each change between two. `values` is by person.

    A group is a column of the user's that has one value per person, and a few values in all.
    """
    changes = {
        f"{later} − {earlier}": values[later] - values[earlier] for earlier, later in itertools.combinations(values, 2)
    }
    rows = []
    for column, members in _groupings(others):
        levels = sorted(members.unique())
        for (outcome, own), (reference, group) in itertools.product(
            {**values, **changes}.items(), itertools.combinations(levels, 2)
        ):
            first, second = (
                own.reindex(members.index[members == level]).dropna().to_numpy() for level in (group, reference)
            )
            if min(len(first), len(second)) > 1:
                found = statistics.unpaired(first, second)._asdict()
                about = {"measure": measure, "column": column, "group": group, "reference": reference, "of": outcome}
                rows.append(about | {"d" if key == "dz" else key: found[key] for key in Difference._fields[:-1]})
    return _corrected(rows)


def _groupings(others: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    for name, column in others.items():
        by_subject = column.dropna().groupby("subject")
        members = by_subject.first()
        most = MOST_NUMBERED_GROUPS if is_numeric(column) else MOST_GROUPS
        if (by_subject.nunique() == 1).all() and 1 < members.nunique() <= most:
            yield name, members.map("{:g}".format) if is_numeric(column) else members.astype(str)


def correlations(windows: pd.DataFrame, others: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Each measure against each numeric column, within people, at the level at which the column was given."""
    rows = []
    for column, given in others.items():
        if not is_numeric(given):
            continue
        given = given.dropna()
        keys = next(
            keys for keys in (["subject", "condition"], RECORDING, BLOCK) if (given.groupby(keys).nunique() <= 1).all()
        )
        rated = windows[windows.set_index(BLOCK).index.isin(given.index)]
        means = means_by(rated, keys).join(given.groupby(keys).first().rename("given"), on=keys)
        for name in names:
            own = means[means["measure"] == name]
            found: Correlation | None = statistics.within_people(own["value"], own["given"], own["subject"])
            if found:
                rows.append({"measure": name, "column": column, **found._asdict()})
    return _corrected(rows)


def reliabilities(windows: pd.DataFrame, names: Sequence[str], pair: tuple[str, str] | None) -> pd.DataFrame:
    """How well a person's repeats of a condition agree, and those of the change between a pair of conditions.

    A repeat is a recording, or a block within one. People with fewer repeats than most are left out.
    """
    blocks = means_by(windows, BLOCK)
    blocks["repeat"] = blocks.groupby(["measure", "subject", "condition"]).cumcount()
    rows = []
    for name in names:
        own = blocks[blocks["measure"] == name].groupby("condition", sort=False)
        repeats = {condition: rows.pivot(index="subject", columns="repeat", values="value") for condition, rows in own}
        if pair and set(pair) <= repeats.keys():
            repeats[f"{pair[0]} − {pair[1]}"] = repeats[pair[0]] - repeats[pair[1]]
        for condition, values in repeats.items():
            usual = int(values.count(axis=1).median())
            found: Reliability | None = statistics.reliability(values.iloc[:, :usual].dropna().to_numpy())
            if found:
                rows.append({"measure": name, "of": condition, **found._asdict()})
    return pd.DataFrame(rows)


def planning(test: Any, effect: float | None) -> pd.DataFrame:
    """The people that the next study needs: for a given effect, for the one that a test found, and for usual ones."""
    effects = {"the one asked for": effect} if effect else {}
    if test is not None and np.isfinite(test.dz):
        effects["as found here"] = abs(test.dz)
        if test.ci_low * test.ci_high > 0:  # a first estimate is more often too high than too low
            nearer_end = min(abs(test.ci_low), abs(test.ci_high))
            effects["the low end of its interval"] = abs(test.dz) * nearer_end / abs(test.difference)
    rows = [
        {
            "effect": name,
            "size": size,
            "people_doing_both": statistics.people_needed(size),
            "people_in_each_of_two_groups": statistics.people_needed(size, groups=2),
        }
        for name, size in (effects | USUAL_EFFECTS).items()
    ]
    return pd.DataFrame(rows)
