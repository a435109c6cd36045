import pytest

from mindload import Dataset, MindloadError
from mindload.engine import load_signal
from mindload_tools.conformance import check


def test_the_real_files_are_listed_and_read(real_data):
    dataset = Dataset.named({"use": "eegmat", "path": real_data / "eegmat"})
    check(dataset)
    assert len(dataset.selected()) == 72
    rest, task = dataset.updated({"subjects": [4]}).selected()
    assert (rest.subject, rest.spans[0].condition, task.spans[0].condition) == ("Subject04", "rest", "arithmetic")
    assert [recording.load().duration for recording in (rest, task)] == [170, 62]


def test_a_truncated_file_is_named(real_data, tmp_path):
    (tmp_path / "Subject00_2.edf").write_bytes((real_data / "eegmat/Subject00_2.edf").read_bytes()[:500_000])
    with pytest.raises(MindloadError, match=r"Subject00_2\.edf"):
        load_signal(Dataset.named({"use": "eegmat", "path": tmp_path}).selected()[0], 50)
