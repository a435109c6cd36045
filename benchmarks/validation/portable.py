"""Fitting the portable index on EEGMAT and SAM 40, and scoring it on the six contrasts beside `theta-alpha`."""

import pandas as pd
import scipy
from sklearn.metrics import roc_auc_score

from mindload import Dataset, Preprocessor, View
from mindload_measure.collecting import EveryCondition
from mindload_models.portable import EFFECT, SPREAD

from .bench import CONTRASTS, SAM40_TASKS, Bench
from .muscle import NOISES, Noisy
from .page import Rows

DATASETS = tuple(dict.fromkeys(contrast.dataset for contrast in CONTRASTS.values()))
FITTED_ON = ("eegmat", "sam40")
INDICES = {name: View.named(name) for name in ("theta-alpha", "portable")}
CAPS = ("Fp1 Fp2 C3 C4 P7 P8 O1 O2", "P3 P4 O1 O2", "Fp1 Fp2 O1 O2", "Fp1 Fp2 T7 T8", "Fp1 Fp2 F7 F8")
FEWEST_WINDOWS = 8  # of a condition, for a person's AUC

Windows = dict[str, pd.DataFrame]  # by dataset: a row per window, with its subject, its condition and a column per view


def scores(bench: Bench) -> Rows:
    """It stops if other constants ship than it fits. They scale the probabilities, and change no AUC."""
    windows = measured(bench, INDICES)
    effect, spread = fit(windows)
    print(f"Fitted on EEGMAT and SAM 40: EFFECT {effect}, SPREAD {spread}")
    if (effect, spread) != (EFFECT, SPREAD):
        raise SystemExit("Other values ship. Put these into mindload_models/portable.py.")

    causal = measured(bench, INDICES, "stream")
    columns = {f"`{name}`": per_person(windows, name) for name in INDICES}
    columns |= {f"`{name}` under `stream`": per_person(causal, name) for name in INDICES}
    table = pd.DataFrame({title: mean_aucs(people) for title, people in columns.items()})
    table.loc["Mean"] = table.mean()
    in_order = {title: f"{people['in_order'].mean():.0%}" for title, people in columns.items()}
    rows = table.map("{:.3f}".format).rename_axis("Contrast").reset_index().to_dict("records")
    return [*rows, {"Contrast": "People in the right order", **in_order}]


def with_muscle(bench: Bench) -> Rows:
    calm, rows = measured(bench, INDICES), []
    for noise in NOISES:
        row = {"Simulated noise": noise}
        for side, word in (("low", "easier"), ("high", "harder")):
            noisy = measured(bench, INDICES, noise=noise, side=side)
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
    people = per_person({name: windows[name] for name in FITTED_ON}, "portable")
    means = people.groupby("dataset").mean(numeric_only=True).mean()
    return round(float(means["effect"]), 1), round(float(means["spread"]), 1)


def measured(bench: Bench, views: dict[str, View], preprocess="clean", names=DATASETS, noise="", side="") -> Windows:
    """The windows that `mindload measure` would take. `noise` goes into the conditions on one `side`, low or high."""
    windows = {}
    for name in names:
        contrasts = [contrast for contrast in CONTRASTS.values() if contrast.dataset == name]
        sides = {"low": (contrasts[0].low,), "high": tuple(contrast.high for contrast in contrasts)}
        dataset = Dataset.named(bench.sam40(*SAM40_TASKS) if name == "sam40" else bench.dataset(contrasts[0]))
        if noise:
            dataset = Noisy(base=dataset, noise=noise, conditions=sides[side])
        conditions = sides["low"] + sides["high"]
        data = EveryCondition(dataset, "conditions", Preprocessor.named(preprocess), conditions=conditions)
        corpus = bench.runner().corpus(data, *views.values())
        features = corpus.features(views.values(), corpus.index.index.to_numpy())
        values = {column: view.of(features)[:, 0] for column, view in views.items()}
        windows[name] = corpus.index[["subject", "condition"]].assign(**values)
    return windows


def per_person(windows: Windows, column: str) -> pd.DataFrame:
    """A row per contrast and person: the AUC, the order of the means, and the shift in SDs of the easier condition."""
    rows = []
    for title, contrast in CONTRASTS.items():
        if contrast.dataset not in windows:
            continue
        for _, own in windows[contrast.dataset].groupby("subject"):
            low, high = (own.loc[own["condition"] == name, column] for name in (contrast.low, contrast.high))
            if min(len(low), len(high)) < FEWEST_WINDOWS:
                continue
            spread = scipy.stats.median_abs_deviation(low, scale="normal")
            rows.append(
                {
                    "contrast": title,
                    "dataset": contrast.dataset,
                    "auc": roc_auc_score([0] * len(low) + [1] * len(high), [*low, *high]),
                    "in_order": high.mean() > low.mean(),
                    "effect": (high.median() - low.median()) / spread,
                    "spread": spread,
                }
            )
    return pd.DataFrame(rows)


def mean_aucs(people: pd.DataFrame) -> pd.Series:
    return people.groupby("contrast", sort=False)["auc"].mean()
