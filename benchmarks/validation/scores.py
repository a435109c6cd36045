"""What `measure` finds, and how models score within a dataset. Each function gives the rows of one table."""

import pandas as pd

import mindload
from mindload_measure import measure

from .bench import CONTRASTS, Bench
from .page import Rows, interval, mean_score, save_picture


def arm(results: mindload.Results, name: str) -> pd.DataFrame:
    return results.scores[results.scores["arm"] == name]


def both_scores(scores: pd.DataFrame) -> dict[str, str]:
    return {"AUC": mean_score(scores), "Macro-F1": mean_score(scores, "macro_f1")}


def measured(bench: Bench) -> Rows:
    found = measure(bench.eegmat, baseline="rest", jobs=bench.jobs)
    save_picture(found.plot("scalp"), "eegmat-scalp")
    units = {meaning["name"]: meaning["unit"] for meaning in found.provenance["measures"]}
    return [
        {
            "Measure": f"`{test.measure}`",
            "Arithmetic minus rest": f"{test.difference:z.2f} {units[test.measure]}".strip().replace("-", "−"),
            "95% interval": f"{test.ci_low:z.2f} to {test.ci_high:z.2f}".replace("-", "−"),
            "Higher in": f"{test.n_higher:.0f} of {test.n}",
        }
        for test in found.comparisons.itertuples()
    ]


def new_people(bench: Bench) -> Rows:
    rows = []
    for title, contrast in CONTRASTS.items():
        scores = bench.run(bench.dataset(contrast), seeds=3).scores
        rows.append({"Contrast": title, "People": str(scores["subject"].nunique()), **both_scores(scores)})
    return rows


def adapting(bench: Bench) -> Rows:
    """The baseline and the calibration need a spare block, which EEGMAT lacks."""
    cases = [("EEGMAT", bench.eegmat, "subject")]
    cases += [("SAM 40", bench.sam40(), aligner) for aligner in ("rest-baseline", "calibration")]
    rows = []
    for title, dataset, aligner in cases:
        results = bench.run(dataset, aligners=aligner)
        adapted, plain = arm(results, f"multiband+{aligner}"), arm(results, "multiband")
        without = f"{plain['auc'].mean():.2f} and {plain['macro_f1'].mean():.2f}"
        rows.append({"Dataset": title, "Option": f"`--align {aligner}`", **both_scores(adapted), "Without": without})
    own = bench.run(bench.sam40(), evaluators="cross-session").scores
    return [*rows, {"Dataset": "SAM 40", "Option": "`--evaluator cross-session`", **both_scores(own)}]


def smoothing(bench: Bench) -> Rows:
    curve = bench.run(bench.eegmat, evaluators="smoothing").tables["smoothing"]
    return [{"Smoothed over": "AUC"} | {f"{point.seconds:g} s": f"{point.auc:.2f}" for point in curve.itertuples()}]


def paper(bench: Bench) -> Rows:
    datasets = {"EEGMAT": bench.eegmat, "SAM 40": bench.sam40()}
    runs = {title: bench.run(dataset, preprocess="paper", models="stack") for title, dataset in datasets.items()}
    return [
        {"Model": f"`{model}`"} | {title: mean_score(arm(results, model)) for title, results in runs.items()}
        for model in ("stack", "spectral", "riemann", "csp")
    ]


def networks(bench: Bench) -> Rows:
    rows = []
    for model, folds, evaluator in (("eegnet", 36, "loso"), ("conformer", 4, {"use": "kfold", "folds": 4})):
        scores = bench.run(bench.eegmat, preprocess="paper", models=model, evaluators=[evaluator]).scores
        means = {"AUC": f"{scores['auc'].mean():.2f}", "Macro-F1": f"{scores['macro_f1'].mean():.2f}"}
        rows.append({"Model": f"`{model}`", "Folds": str(folds), **means})
    return rows


def controls(bench: Bench) -> Rows:
    table = bench.run(bench.eegmat, evaluators="controls").tables["controls"]
    return [
        {"Control": row.control, "AUC": interval(row.auc, row.auc_low, row.auc_high)}
        for row in table.dropna(subset="auc").itertuples()
    ]
