import numpy as np
import pytest

from mindload import Dataset, MindloadError
from mindload.engine import load_signal
from mindload_tools.conformance import check
from public_data import write_stew


def stew(path):
    return Dataset.named({"use": "stew", "path": path})


def test_the_zip_and_the_folder_give_the_same_recordings(tmp_path):
    unpacked = stew(write_stew(tmp_path / "unpacked", 6, seconds=4)).selected()
    folder = write_stew(tmp_path / "zipped", 6, seconds=4, zipped=True)
    for path in (folder, folder / "STEW Dataset.zip"):
        zipped = stew(path).selected()
        assert [(r.name, r.spans, r.ratings) for r in zipped] == [(r.name, r.spans, r.ratings) for r in unpacked]
        np.testing.assert_array_equal(zipped[3].load().get_data(), unpacked[3].load().get_data())
    check(stew(folder))


def test_real_samples_become_volts_and_real_ratings_join_by_subject(real_data, tmp_path):
    with np.load(real_data / "stew-windows/windows.npz") as archive:
        window = next(archive[name] for name in archive if archive[name].ndim == 3)[0]
    for subject in (1, 5, 48):
        np.savetxt(tmp_path / f"sub{subject:02}_hi.txt", window.T, "%16.7e", "", "\r\n")
    (tmp_path / "ratings.txt").write_bytes((real_data / "stew-windows/ratings.txt").read_bytes())
    recordings = stew(tmp_path).selected()
    assert [recording.ratings for recording in recordings] == [{"workload": 8}, {}, {"workload": 7}]
    signal = load_signal(recordings[0], 50)
    np.testing.assert_allclose(signal.data.std(axis=1), window.std(axis=1) * 1e-6, rtol=1e-4)
    assert np.abs(signal.data.mean(axis=1)).max() < 1e-4  # the offset of about 4,200 µV is gone


def test_a_truncated_file_is_named(tmp_path):
    file = write_stew(tmp_path, 1, seconds=4) / "STEW Dataset/sub01_hi.txt"
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(MindloadError, match=r"sub01_hi\.txt"):
        load_signal(stew(tmp_path).selected()[0], 50)


def test_an_incomplete_copy_is_reported_with_the_run(run, tmp_path):
    results = run(dataset=stew(write_stew(tmp_path, 3)), models="psd-linear")
    assert "found 3 subjects and 6 recordings, where a complete copy has 48 and 96" in results.provenance["notes"][0]
    assert results.scores["auc"].count() == 3
