import tracemalloc
from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import psutil
import pytest

from mindload import Dataset, Preprocessor
from mindload.engine import Workers
from mindload.engine.cache import Cache
from mindload.engine.preparing import Entry, prepare_all
from mindload.lazy import joblib
from public_data import write_cog_bci


@dataclass(frozen=True)
class Counting(Workers):
    """Runs everything here, and notes how many tasks there were and how many workers they would have had."""

    calls: list = field(default_factory=list)

    def map(self, title, tasks, memory=0):
        self.calls.append((len(tasks), self.count(memory), memory))
        return [task() for task in tasks]


def entries_of(dataset, folder, recordings=None):
    return Entry.list(dataset, recordings or dataset.selected(), Preprocessor.named("paper"), Cache(folder), Workers(1))


def peak_of(entry):
    entry.prepare()  # what is imported or cached on first use belongs to the idle worker
    tracemalloc.start()
    entry.prepare()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.fixture
def machine(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=16e9))


@pytest.mark.parametrize(("channels", "rate"), [(4, 128), (14, 128), (14, 500)])
def test_the_guess_covers_the_real_peak_of_16_bit_files(channels, rate, tmp_path):
    dataset = Dataset.named(
        {"use": "simulated", "subjects": 1, "continuous": False, "channels": channels, "rate": rate, "seconds": 120}
    )
    raw = (recording := dataset.selected()[0]).load()
    recording = replace(recording, load=lambda: raw, stored_bytes=2 * channels * raw.n_times)
    [entry] = entries_of(dataset, tmp_path, [recording])
    assert peak_of(entry) < entry.memory


def test_a_recording_in_a_zip_counts_at_its_own_size(tmp_path):
    sizes = []
    for zipped in (False, True):
        folder = write_cog_bci(tmp_path / str(zipped), 1, seconds=2, stems=["PVT", "Flanker"], zipped=zipped)
        sizes.append(entries_of(Dataset.named({"use": "cog-bci", "path": folder}), tmp_path / "cache")[0].memory)
    assert sizes[1] == pytest.approx(sizes[0], rel=0.01)


@pytest.mark.parametrize(
    ("size", "jobs", "calls"), [(1e6, None, [(4, 8)]), (2e9, None, [(1, 8), (3, 8)]), (2e9, 3, [(4, 3)])]
)
def test_where_the_guess_would_idle_cores_the_largest_is_measured(machine, size, jobs, calls, tmp_path):
    dataset = Dataset.named({"use": "simulated", "continuous": False, "subjects": 2, "seconds": 20})
    recordings = [
        replace(found, stored_bytes=int(size) + (place == 2)) for place, found in enumerate(dataset.selected())
    ]
    entries, workers = entries_of(dataset, tmp_path, recordings), Counting(jobs)
    prepared = prepare_all(entries, workers, "")
    assert [call[:2] for call in workers.calls] == calls
    assert workers.calls[-1][2] > peak_of(entries[2])
    assert [made.signal_hash for made in prepared] == [entry.prepare()[entry.key].signal_hash for entry in entries]
