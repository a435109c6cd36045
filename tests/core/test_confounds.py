"""What follows the class beside workload is equalised, or else voids every claim."""

import mne
import numpy as np
import pytest

from decoding import raw_of
from mindload import Dataset, Results
from mindload.engine.confounds import KEPT, RATE, Block, find_confounds
from real_rest import null_study


def on_o1(change):
    return lambda raw: raw.apply_function(change, picks="O1")


def marked_bad(raw):
    raw.info["bads"] = ["O1"]
    return raw


def noise(volts):
    return lambda x: volts * np.random.default_rng(int(1e9 * x.std())).standard_normal(len(x))


def without_header(raw):
    return mne.io.RawArray(raw.get_data(), mne.create_info(raw.ch_names, raw.info["sfreq"], "eeg"))


def rebuilt_before_saving(raw):
    return marked_bad(raw).set_montage("colin27_1005").interpolate_bads()


def lose_half(raw):
    return raw.set_annotations(mne.Annotations(np.arange(0, 40, 8), 4, "BAD"))


DEAD = {
    "flat": on_o1(lambda x: 0 * x),
    "flat for half the time": on_o1(lambda x: x * (np.arange(len(x)) > len(x) / 2)),
    "faint": on_o1(noise(5e-7)),
    "noisy": on_o1(noise(3e-4)),
    "loose": on_o1(noise(8e-6)),
    "weak": on_o1(lambda x: 0.3 * x),
    "bridged": lambda raw: on_o1(lambda x: raw.get_data("P3")[0])(raw),
    "rebuilt before saving": rebuilt_before_saving,
    "marked bad": marked_bad,
    "absent": lambda raw: raw.drop_channels("O1"),
}


@pytest.mark.parametrize("preprocess", ["stream", "paper"])
@pytest.mark.parametrize("fault", DEAD)
def test_a_channel_that_is_dead_in_one_class_gives_nothing_away(run, real_data, tmp_path, fault, preprocess):
    dataset = null_study(real_data, tmp_path, DEAD[fault])
    recipe = {"use": "paper", "skip": ["ica"]} if preprocess == "paper" else preprocess
    results = run(dataset=dataset, preprocess=recipe)
    assert results.scores["auc"].count() == 8
    assert results.scores["auc"].mean() < 0.7
    assert ("shared channels" if fault == "absent" else "O1)") in " ".join(results.provenance["notes"])
    assert not results.confounds()


def simulated_files(folder, spoil, **settings):
    rows = ["file,subject,label"]
    for recording in Dataset.named({"use": "simulated", "seconds": 20, "continuous": False, **settings}).selected():
        label, raw = recording.spans[0].condition, recording.load()
        with mne.use_log_level("error"):
            (spoil(raw) if label == "high" else raw).save(folder / f"{recording.name}_raw.fif")
        rows.append(f"{recording.name}_raw.fif,{recording.subject},{label}")
    (folder / "recordings.csv").write_text("\n".join(rows))
    return {"use": "files", "path": folder}


def test_caps_of_31_and_32_channels_get_one_branch_of_the_papers_recipe(run, tmp_path):
    dataset = simulated_files(tmp_path, lambda raw: raw.drop_channels("FT10"), subjects=2, channels=32)
    qc = run(dataset=dataset, preprocess="paper", models="psd-linear").qc
    assert set(qc["channels"]) == {31}
    assert set(qc["epochs"]) == {19}


def test_a_component_removed_in_one_class_before_saving_is_a_confound(run, tmp_path):
    def cleaned(raw):
        direction = np.linalg.svd(raw.get_data() - raw.get_data().mean(axis=0), full_matrices=False)[0][:, [5]]
        return raw_of(raw.get_data() - direction @ direction.T @ raw.get_data(), raw)

    results = run(dataset=simulated_files(tmp_path, cleaned, subjects=6))
    assert "rebuilt before saving is higher in 'high'" in results.confounds()[tmp_path.name]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda raw: raw.filter(None, 30), "low-pass that the files state is lower in 'high'"),
        (lambda raw: without_header(raw.filter(None, 30)), "36–45 Hz"),
        (lambda raw: without_header(raw.filter(5, None)), "1–2.5 Hz"),
        (lambda raw: without_header(raw.filter(2, None)), "0.4–1.1 Hz"),
        (lambda raw: raw.filter(2, None), "high-pass that the files state is higher"),
        (lambda raw: raw.resample(128), "sampling rate is lower"),
        (lambda raw: raw.apply_function(lambda x: 1.8 * x), "another gain"),
        (lambda raw: raw_of(raw.get_data(sorted(raw.ch_names)), raw), "misnamed channels"),
        (lose_half, "usable is lower"),
    ],
)
def test_a_difference_in_how_the_classes_were_recorded_voids_the_claims(cli, real_data, tmp_path, spoil, words):
    null_study(real_data, tmp_path, spoil)
    options = ["--model", "multiband", "--model", "psd-linear", "--seeds", 1, "--jobs", 1, "--out", "out"]
    opening = cli("run", "--dataset", "files=.", *options).stdout.splitlines()[0]
    assert words in opening
    tests = Results.load("out").comparisons
    assert tests["confounded"].all()
    assert tests["p_bh"].isna().all()
    findings = (tmp_path / "out/report.html").read_text("utf-8").partition("<h2>Findings</h2>")[2]
    assert findings.lstrip().startswith(f'<p class="caveat">The classes of &#39;{tmp_path.name}&#39; differ')
    assert "That is no finding" in findings
    assert words in cli("check", "files=.", "--jobs", 1).stdout.partition("Found")[0]


def test_the_card_of_a_decoder_from_confounded_data_says_so(cli, real_data, tmp_path):
    null_study(real_data, tmp_path, lambda raw: raw.filter(None, 30), people=3)
    assert (
        "differ in more than workload"
        in cli("train", "--dataset", "files=.", "--no-score", "--jobs", 1, "--out", "d").stdout
    )


@pytest.mark.parametrize("subjects", [30, [8, 10, 0, 1], [8, 10, 13, 17, 22, 3, 6, 7, 9, 12]])
def test_eegmat_whose_headers_differ_a_little_is_not_confounded(cli, real_data, subjects):
    result = cli("check", f"eegmat={real_data / 'eegmat'}", "--set", f"eegmat.subjects={subjects}", "--jobs", 1)
    assert "readable recordings" in result.stdout
    assert "more than workload" not in result.stdout


def differing(trait, differences):
    pairs = [(str(person), label, label * value) for person, value in enumerate(differences) for label in (0, 1)]
    return find_confounds(
        [Block(person, label, 1, {trait: 200 + value}) for person, label, value in pairs], ("low", "high")
    )


def test_only_a_difference_that_goes_one_way_is_a_confound():
    assert differing(RATE, [250] * 3 + [0] * 9) == [
        "In 3 of 12 subjects, the sampling rate is higher in 'high' than in 'low', by about 250 Hz."
    ]
    assert not differing(RATE, [250] * 7 + [-250] * 5)
    assert not differing(RATE, [250] + [0] * 11)
    assert not differing(KEPT, [-30] * 3 + [0] * 9)
    assert differing(KEPT, [-30] * 9 + [0] * 3)
