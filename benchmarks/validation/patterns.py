"""What the default model reads in EEGMAT."""

from .bench import Bench
from .page import Rows, save_picture


def losses(bench: Bench) -> Rows:
    results = bench.run(bench.eegmat, evaluators="patterns")
    figures = results.plot()
    save_picture(figures["patterns-activation"], "eegmat-patterns")
    save_picture(figures["patterns-loss"], "eegmat-hiding")
    return [
        {"Hidden": region} | {part.band: f"{part.loss:z.2f}".replace("-", "−") for part in parts.itertuples()}
        for region, parts in results.tables["patterns-hidden"].groupby("region", sort=False)
    ]
