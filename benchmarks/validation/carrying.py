"""How far a model carries: to another task, and from another dataset."""

from .bench import CONTRASTS, SAM40_TASKS, Bench
from .page import Rows, interval, mean_score
from .scores import arm

SOURCE_ARMS = {
    "the target alone": "psd-linear:target-only",
    "both, pooled": "psd-linear:pooling",
    "both, with `class-conditional`": "psd-linear+class-conditional",
    "both, with `coral`": "psd-linear+coral",
}


def tasks(bench: Bench) -> Rows:
    matrix = bench.run(bench.sam40(*SAM40_TASKS), evaluators="cross-task").tables["cross-task"]
    return [
        {"Trained on": trained_on}
        | {cell.scored_on: interval(cell.auc, cell.auc_low, cell.auc_high) for cell in cells.itertuples()}
        for trained_on, cells in matrix.groupby("trained_on", sort=False)
    ]


def sources(bench: Bench) -> Rows:
    settings = {"preprocess": "paper", "models": "psd-linear", "aligners": ["class-conditional", "coral"]}
    pairs = {"EEGMAT": (bench.eegmat, bench.sam40()), "SAM 40": (bench.sam40(), bench.eegmat)}
    runs = {title: bench.run(target, sources=[source], **settings) for title, (target, source) in pairs.items()}
    return [
        {"Trained on": words} | {f"Target {title}": mean_score(arm(results, name)) for title, results in runs.items()}
        for words, name in SOURCE_ARMS.items()
    ]


def borrowing(bench: Bench) -> Rows:
    curve = {"use": "learning-curve", "subjects": [2, 8]}
    pairs = {"EEGMAT": (bench.eegmat, bench.sam40()), "SAM 40": (bench.sam40(), bench.eegmat)}
    rows = []
    for title, (target, source) in pairs.items():
        results = bench.run(target, sources=[source], models="borrow", evaluators=[curve], seeds=3)
        for count, points in results.tables["learning-curve"].groupby("training_subjects"):
            aucs = points.set_index("arm")["auc"]
            [borrowed] = points.query("arm == 'borrow'").itertuples()
            rows.append(
                {
                    "Target": title,
                    "Training subjects": str(count),
                    "Alone": f"{aucs['borrow:target-only']:.3f}",
                    "Pooled": f"{aucs['borrow:pooling']:.3f}",
                    "`borrow`": f"{borrowed.auc:.3f}",
                    "Gain": interval(borrowed.auc_gain, borrowed.auc_gain_low, borrowed.auc_gain_high, 3),
                }
            )
    return rows


def other_labs(bench: Bench) -> Rows:
    rows = {model: {"Model": f"`{model}`"} for model in ("multiband", "anchored")}
    for title, contrast in CONTRASTS.items():
        source = {} if contrast.dataset == "eegmat" else {"sources": [bench.eegmat], "evaluators": "zero-shot"}
        results = bench.run(bench.dataset(contrast), models=list(rows), **source)
        for model, row in rows.items():
            row[title] = mean_score(arm(results, model))
    return list(rows.values())
