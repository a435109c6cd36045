"""The real recordings, and the six contrasts between an easier and a harder condition that they hold."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import mindload
from mindload.engine import Runner


class Contrast(NamedTuple):
    dataset: str
    low: str
    high: str


CONTRASTS = {
    "EEGMAT arithmetic": Contrast("eegmat", "rest", "arithmetic"),
    "SAM 40 arithmetic": Contrast("sam40", "relax", "arithmetic"),
    "SAM 40 Stroop": Contrast("sam40", "relax", "stroop"),
    "SAM 40 mirror images": Contrast("sam40", "relax", "mirror_image"),
    "dual n-back": Contrast("dual-nback", "low", "high"),
    "letter span": Contrast("letter-span", "3", "9"),
}
SAM40_TASKS = ("arithmetic", "stroop", "mirror_image")
ABORTED = "17.32.39"  # the time in the name of a dual n-back recording that was started again


@dataclass(frozen=True)
class Bench:
    folder: Path
    jobs: int | None

    @property
    def eegmat(self) -> dict:
        return {"use": "eegmat", "path": self.folder / "eegmat"}

    def sam40(self, *tasks: str) -> dict:
        """Relaxing against these tasks, by default arithmetic."""
        tasks = tasks or ("arithmetic",)
        return self._files(
            "sam40",
            pattern="{label}_sub_{subject}_trial{session}.mat",
            rate=128,
            channels="channels.txt",
            order=["relax", tasks],
            ignore=[task for task in SAM40_TASKS if task not in tasks],
        )

    def dataset(self, contrast: Contrast) -> dict | pd.DataFrame:
        """The dataset with this contrast's two classes."""
        return {
            "eegmat": self.eegmat,
            "sam40": self.sam40(contrast.high),
            "dual-nback": self._dual_nback(),
            "letter-span": self._files("letter-span", pattern="{subject}.edf", order=["3", "9"], ignore=["5", "7"]),
        }[contrast.dataset]

    def run(self, dataset: dict | pd.DataFrame, **settings) -> mindload.Results:
        """An experiment with the defaults, but one seed unless `seeds` is given."""
        return mindload.run(mindload.Experiment(dataset=dataset, **{"seeds": 1} | settings), jobs=self.jobs)

    def runner(self) -> Runner:
        return Runner(jobs=self.jobs)

    def _dual_nback(self) -> pd.DataFrame:
        labels = {"1-Back": "low", "Dual-2-Back": "high"}
        files = sorted(file for file in self.folder.glob("dual-nback/*/*/*.edf") if ABORTED not in file.name)
        rows = [(str(file), file.parts[-3], labels[file.parent.name]) for file in files if file.parent.name in labels]
        return pd.DataFrame(rows, columns=["file", "subject", "label"])

    def _files(self, path: str, **settings) -> dict:
        return {"use": "files", "path": self.folder / path, **settings}
