"""Print a study's results as the Markdown tables of docs/study.md.

python benchmarks/study_tables.py RESULTS_FOLDER
"""

import sys

import pandas as pd

from mindload import Results

# Our heading, the stored table, and its columns to show. A column with NAME_low and NAME_high gets its interval.
TABLES = [
    ("Data", "quality", ["dataset", "scorable_subjects", "recordings", "excluded", "channels", "median_retention"]),
    ("Montage", "montage", ["dataset", "model", "auc", "macro_f1"]),
    ("Stacking", "stacking", ["dataset", "labels", "model", "auc", "macro_f1"]),
    ("Leaving out a view", "ablation-views", ["dataset", "labels", "view", "drop", "seeds_dominant"]),
    ("Signature", "signature", ["dataset", "power", "region", "band", "d"]),
    ("Label construct and domain shift", "construct-parts", ["dataset", "source", "part", "auc_gain", "macro_f1_gain"]),
]
NAMES = {"auc": "AUC", "macro_f1": "macro-F1", "log_power": "log power"}


def markdown(table: pd.DataFrame) -> str:
    rows = [[NAMES.get(name, name.replace("_", " ")) for name in table], ["---"] * table.shape[1], *table.to_numpy()]
    return "\n".join(f"| {' | '.join(f'{x:.3f}' if isinstance(x, float) else str(x) for x in row)} |" for row in rows)


def with_intervals(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    merged = {
        name: [
            "{:.3f} [{:.3f}, {:.3f}]".format(*row) for row in table[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        ]
        for name in columns
        if f"{name}_low" in table
    }
    return table.assign(**merged)[columns]


def main(folder: str) -> None:
    results = Results.load(folder)
    family = results.comparisons.dropna(subset="p_bh")
    survivors = family[family["p_bh"] < 0.05].rename(columns={"ci_low": "difference_low", "ci_high": "difference_high"})
    counts = ", ".join(
        f"{(tests['p_bh'] < 0.05).sum()} of {len(tests)} on {NAMES[metric]}"
        for metric, tests in family.groupby("metric")
    )
    print(f"### Tests that survive correction\n\nAt q < 0.05 (Benjamini-Hochberg): {counts}.\n")
    if len(survivors):
        survivors = survivors.assign(
            metric=survivors["metric"].map(NAMES),
            q=survivors["p_bh"].map("{:.2g}".format),
            seeds_that_agree=[
                "-" if pd.isna(test.seeds) else f"{test.seeds_same_direction:.0f} of {test.seeds:.0f}"
                for test in survivors.itertuples()
            ],
        )
        columns = ["dataset", "question", "metric", "difference", "q", "seeds_that_agree"]
        print(markdown(with_intervals(survivors, columns)), end="\n\n")
    for heading, name, columns in TABLES:
        if (table := results.tables.get(name)) is not None:
            if name == "signature":  # absolute power for the two markers only
                table = table[(table["power"] == "relative") | (table["region"] != "all")]
            print(f"### {heading}\n\n{markdown(with_intervals(table, columns))}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
