import shutil
import zipfile
from pathlib import Path

import mne
import numpy as np
import pytest

from mindload import Aligner, Dataset, Experiment, MindloadError, Preprocessor
from mindload.engine import Runner, load_signal
from mindload.jobs import Data
from mindload_tools.conformance import check
from public_data import COG_BCI_LOADS, write_cog_bci

TWO = ["RS_End_Ec", "twoBACK"]


def cog_bci(path):
    return Dataset.named({"use": "cog-bci", "path": path})


@pytest.fixture(scope="module")
def zips(tmp_path_factory):
    return write_cog_bci(tmp_path_factory.mktemp("cog"), [1, 3, 10], seconds=10, rate=125, zipped=True)


def test_every_recording_is_listed_with_its_ratings(zips):
    dataset = cog_bci(zips)
    found = {recording.name: recording for recording in dataset.selected()}
    assert len(found) == 3 * len(COG_BCI_LOADS)
    assert found["sub-03_ses-S1_twoBACK"].ratings == {"rsme": 63}
    assert found["sub-10_ses-S1_MATBeasy"].ratings == {"rsme": 20}
    assert found["sub-01_ses-S1_RS_End_EC"].ratings == {"kss": 3}
    conditions = {recording.spans[0].condition for recording in found.values()}
    assert {condition for side in dataset.scheme("binary").values() for condition in side} == conditions
    assert all(set(side) <= conditions for scheme in dataset.schemes().values() for side in scheme.values())


def test_zipped_and_unpacked_give_what_mne_reads(zips, tmp_path):
    folder = tmp_path / "sub-99 and others"
    shutil.unpack_archive(zips / "sub-03.zip", folder / "sub-03")  # "extract to folder" adds a third level
    unpacked, zipped = cog_bci(folder).selected(), cog_bci(zips / "sub-03.zip").selected()
    assert [recording.name for recording in unpacked] == [recording.name for recording in zipped]
    expected = mne.io.read_raw_eeglab(unpacked[0].files[0], verbose="error")
    for recording in (unpacked[0], zipped[0]):
        signal = load_signal(recording, 50)
        assert signal.channels == cog_bci(zips).sites
        assert not signal.bad_spans  # the boundary at the start spoils nothing
        np.testing.assert_allclose(signal.data, expected.get_data("eeg"), rtol=1e-6)
    shutil.copy(zips / "sub-03.zip", folder)
    assert len(cog_bci(folder).selected()) == len(zipped)


def test_the_planted_effect_is_found(zips, run):
    dataset = {"use": "cog-bci", "path": zips}
    results = run(dataset=dataset, labels="extreme", preprocess="paper", models=["psd-linear"])
    assert results.scores["auc"].mean() > 0.9
    assert set(results.qc["channels"]) == {62, 63}
    assert set(results.qc["channels_used"]) == {14}
    assert set(results.qc["epochs_kept"]) == {4}  # 9.96 s


@pytest.mark.parametrize(
    ("release", "distinct"), [(1, [16, 17, 25, 26]), (4, [16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26])]
)
def test_only_distinct_subjects_remain(release, distinct, tmp_path, cache):
    write_cog_bci(tmp_path, range(16, 29), sessions=2, seconds=3, rate=125, release=release, stems=["PVT"])
    steps = Preprocessor.named({"use": "pipeline", "steps": ["channels", "epochs"]})
    corpus = Runner(cache, jobs=1).corpus(Data(dataset=cog_bci(tmp_path), labels="binary", preprocess=steps))
    assert list(corpus.index["subject"].unique()) == [f"sub-{number}" for number in distinct]
    assert corpus.qc.query("status == 'excluded'")["reason"].str.startswith("duplicate").all()


def test_a_truncated_zip_is_named(zips, tmp_path):
    (tmp_path / "sub-01.zip").write_bytes((zips / "sub-01.zip").read_bytes()[:100_000])
    with pytest.raises(MindloadError, match=r"sub-01\.zip is not a whole zip"):
        cog_bci(tmp_path).selected()


def test_samples_that_a_zip_lacks_are_named_by_their_place_in_it(tmp_path):
    write_cog_bci(tmp_path / "whole", 1, seconds=1, stems=["PVT"])
    with zipfile.ZipFile(tmp_path / "sub-01.zip", "w") as archive:
        archive.write(next(tmp_path.rglob("PVT.set")), "sub-01/ses-S1/eeg/PVT.set")
    with pytest.raises(MindloadError, match=r"sub-01\.zip.sub-01.ses-S1.eeg.PVT\.fdt.* is missing"):
        load_signal(cog_bci(tmp_path / "sub-01.zip").selected()[0], 50)


@pytest.mark.parametrize(("damage", "left"), [(Path.unlink, 6), (lambda file: file.write_bytes(bytes(1000)), 1)])
def test_damaged_samples_are_named_and_earlier_work_is_kept(damage, left, tmp_path, cli):
    """A missing file stops the run before any work."""
    folder = write_cog_bci(tmp_path / "cog", 3, seconds=5, rate=125, stems=TWO)
    samples = next((folder / "sub-03").rglob("twoBACK.fdt"))
    intact = samples.read_bytes()
    damage(samples)
    words = ["run", "--dataset", f"cog-bci={folder}", "--model", "psd-linear", "--jobs", 1]
    result = cli(*words, "--cache", tmp_path / "cache")
    assert result.exit_code == 1
    assert str(samples) in result.stderr
    assert "found 3 subjects and 6 recordings, where a complete copy has 29 and 1044" in result.stderr
    samples.write_bytes(intact)
    assert f"Preprocessing cog-bci: {left} to do" in cli(*words, "--cache", tmp_path / "cache").stderr


def test_it_conforms(zips):
    check(Dataset.named({"use": "cog-bci", "path": zips, "subjects": 1}))


def test_the_baseline_is_the_first_rest_with_open_eyes(tmp_path, cache):
    stems = ["MATBeasy", "RS_Beg_EC", "RS_Beg_EO", "RS_End_EO", "MATBdiff"]
    dataset = Dataset.named({"use": "cog-bci", "path": write_cog_bci(tmp_path, 1, rate=125, stems=stems)})

    def baseline(dataset):
        index = Runner(cache, 1).corpus(Experiment(dataset=dataset).data()[0]).index
        return set(Aligner.named("rest-baseline").reserve(index, 0)["condition"])

    assert baseline(dataset) == {"RS_Beg_EO"}
    assert baseline(dataset.updated({"baseline": "rs_end_eo"})) == {"RS_End_EO"}
    with pytest.raises(MindloadError, match=r"--set cog-bci\.baseline=CONDITION"):
        baseline(dataset.updated({"baseline": []}))
