"""Fitting the portable index on EEGMAT and SAM 40, and scoring it on the six contrasts beside `theta-alpha`."""

import itertools

import pandas as pd
import scipy
from sklearn.metrics import roc_auc_score

from mindload import Dataset, Preprocessor, View
from mindload.engine import mean_interval
from mindload_measure.collecting import EveryCondition
from mindload_models.portable import EFFECT, SPREAD

from .bench import CONTRASTS, Bench, Contrast
from .muscle import NOISES, Noisy
from .page import Rows, interval

FITTED_ON = {title: contrast for title, contrast in CONTRASTS.items() if contrast.dataset in ("eegmat", "sam40")}
INDICES = {name: View.named(name) for name in ("theta-alpha", "portable")}
CAPS = ("Fp1 Fp2 C3 C4 P7 P8 O1 O2", "P3 P4 O1 O2", "Fp1 Fp2 O1 O2", "Fp1 Fp2 T7 T8", "Fp1 Fp2 F7 F8")
BANDS = {
    f"{low}–{high} Hz": View.named({"use": "portable", "band": (low, high)})
    for low, high in itertools.product((6, 8, 10), (13, 15, 20, 30))
}
UNSEEN = {  # each has a condition that had no part in choosing the index
    "1-back against 2-back": Contrast("dual-nback", "1-back", "2-back"),
    "dual 1-back against dual 2-back": Contrast("dual-nback", "dual-1-back", "dual-2-back"),
    "3 against 7 letters": Contrast("letter-span", "3", "7"),
    "5 against 9 letters": Contrast("letter-span", "5", "9"),
}
FEWEST_WINDOWS = 8  # of a condition, for a person's AUC

Contrasts = dict[str, Contrast]
Windows = dict[str, pd.DataFrame]  # by contrast: a row per window, with its subject, `is_high` and a column per view


def scores(bench: Bench) -> Rows:
    """It stops if other constants ship than it fits. They scale the probabilities, and change no AUC."""
    windows = measured(bench, INDICES | BANDS)
    effect, spread = fit(windows)
    print(f"Fitted on EEGMAT and SAM 40: EFFECT {effect}, SPREAD {spread}")
    if (effect, spread) != (EFFECT, SPREAD):
        raise SystemExit("Other values ship. Put these into mindload_models/portable.py.")

    causal = measured(bench, INDICES, "stream")
    columns = {f"`{name}`": per_person(windows, name) for name in INDICES}
    columns["`portable`, band fitted elsewhere"] = with_dataset_left_out(windows)
    columns |= {f"`{name}` under `stream`": per_person(causal, name) for name in INDICES}
    table = pd.DataFrame({title: mean_aucs(people) for title, people in columns.items()})
    table.loc["Mean"] = table.mean()
    in_order = {title: f"{people['in_order'].mean():.0%}" for title, people in columns.items()}
    rows = table.map("{:.3f}".format).rename_axis("Contrast").reset_index().to_dict("records")
    return [*rows, {"Contrast": "People in the right order", **in_order}]


def with_dataset_left_out(windows: Windows) -> pd.DataFrame:
    """As `per_person`, but each dataset gets the band that is best on EEGMAT and SAM 40 without it."""
    people = {band: per_person(windows, band) for band in BANDS}
    aucs = pd.DataFrame({band: own.groupby("dataset")["auc"].mean() for band, own in people.items()})
    scored = []
    for dataset in dict.fromkeys(contrast.dataset for contrast in CONTRASTS.values()):
        others = list({contrast.dataset for contrast in FITTED_ON.values()} - {dataset})
        best = people[aucs.loc[others].mean().idxmax()]
        scored.append(best[best["dataset"] == dataset])
    return pd.concat(scored)


def on_unseen_conditions(bench: Bench) -> Rows:
    windows = measured(bench, INDICES, contrasts=UNSEEN)
    rows = {title: {"Contrast": title} for title in UNSEEN}
    for name in INDICES:
        for title, aucs in per_person(windows, name).groupby("contrast")["auc"]:
            rows[title][f"`{name}`"] = interval(*mean_interval(aucs.to_numpy(), False, (0, 1)))
    return list(rows.values())


def with_muscle(bench: Bench) -> Rows:
    rows = []
    for preprocess in ("clean", "stream"):
        calm = measured(bench, INDICES, preprocess)
        for noise in NOISES:
            row = {"Simulated noise": noise, "Under": f"`{preprocess}`"}
            for side, word in (("low", "easier"), ("high", "harder")):
                noisy = measured(bench, INDICES, preprocess, noise=noise, side=side)
                for name in INDICES:
                    change = mean_aucs(per_person(noisy, name)).mean() - mean_aucs(per_person(calm, name)).mean()
                    row[f"`{name}`, {word}"] = f"{change:+z.3f}".replace("-", "−")
            rows.append(row)
            print(*row.values(), flush=True)  # each takes minutes
    return rows


def on_few_sites(bench: Bench) -> Rows:
    rows = []
    for cap in CAPS:
        preprocess = {"use": "stream", "channels": {"use": "channels", "keep": cap.split()}}
        windows = measured(bench, INDICES, preprocess, FITTED_ON)
        means = {f"`{name}`": f"{mean_aucs(per_person(windows, name)).mean():.2f}" for name in INDICES}
        rows.append({"Sites": cap, **means})
    return rows


def fit(windows: Windows) -> tuple[float, float]:
    """The index's mean effect and spread on EEGMAT and SAM 40, which count alike."""
    people = per_person({title: windows[title] for title in FITTED_ON}, "portable")
    means = people.groupby("dataset").mean(numeric_only=True).mean()
    return round(float(means["effect"]), 1), round(float(means["spread"]), 1)


def measured(
    bench: Bench, views: dict[str, View], preprocess="clean", contrasts: Contrasts = CONTRASTS, noise="", side=""
) -> Windows:
    """The windows that `mindload measure` would take. `noise` goes into the conditions on one `side`, low or high."""
    windows = {}
    for name in dict.fromkeys(contrast.dataset for contrast in contrasts.values()):
        own = {title: contrast for title, contrast in contrasts.items() if contrast.dataset == name}
        _, lows, highs = (tuple(dict.fromkeys(column)) for column in zip(*own.values(), strict=True))
        dataset = Dataset.named(bench.conditions(name, lows, highs))
        if noise:
            dataset = Noisy(base=dataset, noise=noise, conditions=lows if side == "low" else highs)
        data = EveryCondition(dataset, "conditions", Preprocessor.named(preprocess), conditions=lows + highs)
        corpus = bench.runner().corpus(data, *views.values())
        features = corpus.features(views.values(), corpus.index.index.to_numpy())
        table = corpus.index.assign(**{column: view.of(features)[:, 0] for column, view in views.items()})
        for title, contrast in own.items():
            rows = table[table["condition"].isin([contrast.low, contrast.high])]
            windows[title] = rows.assign(dataset=name, is_high=rows["condition"] == contrast.high)
    return windows


def per_person(windows: Windows, column: str) -> pd.DataFrame:
    """A row per contrast and person: the AUC, the order of the means, and the shift in SDs of the easier condition."""
    rows = []
    for title, table in windows.items():
        for (dataset, _), own in table.groupby(["dataset", "subject"]):
            low, high = own.loc[~own["is_high"], column], own.loc[own["is_high"], column]
            if min(len(low), len(high)) < FEWEST_WINDOWS:
                continue
            spread = scipy.stats.median_abs_deviation(low, scale="normal")
            rows.append(
                {
                    "contrast": title,
                    "dataset": dataset,
                    "auc": roc_auc_score(own["is_high"], own[column]),
                    "in_order": high.mean() > low.mean(),
                    "effect": (high.median() - low.median()) / spread,
                    "spread": spread,
                }
            )
    return pd.DataFrame(rows)


def mean_aucs(people: pd.DataFrame) -> pd.Series:
    return people.groupby("contrast", sort=False)["auc"].mean()
