"""A cohort that rests and does several tasks."""

from dataclasses import replace

from mindload import Dataset, Span
from mindload_datasets.simulated import Simulated


class Tasks(Dataset):
    """Simulated rest and three tasks. Two have the planted effect, and the third its reverse."""

    name = "tasks"
    generated = True

    high: tuple[str, ...] = ("sums", "words", "reversed")
    sessions: int = 1

    def schemes(self):
        return {"binary": {"rest": ("rest",), "work": self.high}}

    def recordings(self):
        cohort = {"subjects": 4, "seconds": 15, "channels": 4, "continuous": False, "sessions": self.sessions}
        kinds = {"rest": ("low", {}), "sums": ("high", {}), "words": ("high", {"effect": 1.5, "seconds": 16})}
        kinds["reversed"] = ("high", {"shift": 4, "seconds": 17})
        for condition, (level, changes) in kinds.items():
            for recording in Simulated(**cohort | changes).recordings():
                if recording.spans[0].condition == level:
                    yield replace(recording, name=f"{recording.name} {condition}", spans=(Span(condition),))
