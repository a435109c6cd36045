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
    "dual n-back": Contrast("dual-nback", "1-back", "dual-2-back"),
    "letter span": Contrast("letter-span", "3", "9"),
}
SAM40_TASKS = ("arithmetic", "stroop", "mirror_image")
LETTERS = ("3", "5", "7", "9")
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

    def dataset(self, contrast: Contrast) -> dict:
        """The dataset with this contrast's two classes."""
        return self.conditions(contrast.dataset, (contrast.low,), (contrast.high,))

    def conditions(self, name: str, low: tuple[str, ...], high: tuple[str, ...]) -> dict:
        """A dataset with these conditions as its two classes."""
        if name == "eegmat":
            return self.eegmat
        if name == "sam40":
            return self.sam40(*high)
        if name == "dual-nback":
            return {"use": "files", "table": self._dual_nback(low + high), "order": [low, high]}
        others = [count for count in LETTERS if count not in low + high]
        return self._files(name, pattern="{subject}.edf", order=[low, high], ignore=others)

    def run(self, dataset: dict, **settings) -> mindload.Results:
        """An experiment with the defaults, but one seed unless `seeds` is given."""
        return mindload.run(mindload.Experiment(dataset=dataset, **{"seeds": 1} | settings), jobs=self.jobs)

    def runner(self) -> Runner:
        return Runner(jobs=self.jobs)

    def _dual_nback(self, conditions: tuple[str, ...]) -> pd.DataFrame:
        files = sorted(file for file in self.folder.glob("dual-nback/*/*/*.edf") if ABORTED not in file.name)
        rows = [(str(file), file.parts[-3], file.parent.name.lower()) for file in files]
        return pd.DataFrame([row for row in rows if row[2] in conditions], columns=["file", "subject", "label"])

    def _files(self, path: str, **settings) -> dict:
        return {"use": "files", "path": self.folder / path, **settings}
