"""`measure` from end to end, on simulated studies with planted effects and on real recordings."""

import datetime
import html
import re

import mne
import numpy as np
import pandas as pd
import pytest
import scipy.stats

from measured import RATE, SITES, changed, simulated, study
from mindload import Experiment, MindloadError
from mindload.engine import Runner
from mindload_features import artefacts
from mindload_measure import Measured, measure
from mindload_tools.decoders import train

SMALL_CAP = ["F3", "F4", "P3", "P4"]


@pytest.fixture(scope="module")
def measuring(cache):
    return lambda dataset, **options: measure(dataset, cache=cache, jobs=1, **options)


def page_of(folder):
    return html.unescape(re.sub(r"<[^>]+>", " ", (folder / "report.html").read_text("utf-8")))


@pytest.fixture(scope="module")
def three(measuring, tmp_path_factory):
    table = study({"map": 3, "rest": 0, "=list <b>": 1.5}, sessions=2)
    loads = table["label"].map({"map": 3, "rest": 0, "=list <b>": 1.5})
    table["rating"] = loads + np.random.default_rng(0).normal(0, 0.5, len(table))
    table["expertise"] = np.where(table["subject"] < "p4", "novice", "pilot")
    # These simulated channels are independent, so interpolating one, or an ICA, would change what was planted.
    plain = {"clean.skip": ["bad_channels", "ica"]}
    return measuring(table, baseline="Rest", effect=0.4, set=plain, out=tmp_path_factory.mktemp("three") / "out")


def test_it_finds_the_planted_order_without_being_told_one(three):
    assert three.answer.startswith("In these 8 people, ‘map’ was the most demanding condition")
    assert three.doubts == []
    changes = three.measures.pivot_table("change", "measure", "condition")
    assert changes.loc["parietal-alpha", ["rest", "=list <b>", "map"]].tolist() == pytest.approx([0, -1.5, -3], abs=0.5)
    assert (three.tables["people"]["most_demanding"] == "map").all()


def test_the_tests_follow_from_the_windows(three):
    windows = three.windows.query("measure == 'theta-alpha'")
    values = windows.pivot_table("value", "subject", "condition")
    [test] = three.comparisons.query("primary and condition == 'map' and reference == 'rest'").itertuples()
    assert test.p == pytest.approx(scipy.stats.ttest_rel(values["map"], values["rest"]).pvalue)


def test_ratings_groups_repeats_clusters_and_the_next_study_are_there(three):
    tables = three.tables
    assert tables["correlations"].set_index("measure").loc["theta-alpha", "r"] > 0.8
    assert set(tables["groups"]["group"]) == {"pilot"}
    assert tables["groups"]["p_holm"].min() > 0.05
    assert tables["reliability"].query("measure == 'theta-alpha' and of == 'rest'")["icc"].item() > 0.9
    assert tables["planning"].iloc[0, 1:].tolist() == [0.4, 52, 100]
    alpha = tables["scalp"].query("condition == 'map' and band == 'alpha'").set_index("channel")
    assert alpha["change"].idxmin()[0] in "PO"
    assert alpha.loc["Pz", "cluster_p"] < 0.05


def test_the_folder_has_the_promised_files_and_reads_back(three):
    folder = three.folder
    columns = ["subject", "session", "recording", "condition"]
    assert list(pd.read_parquet(folder / "windows.parquet")) == [*columns, "onset", "measure", "value"]
    stored = pd.read_csv(folder / "measures.csv")
    assert list(stored) == [*columns, "measure", "value", "n_epochs", "change", "rating", "expertise"]
    assert "'=list <b>" in set(stored["condition"])
    assert "<b>’" not in (folder / "report.html").read_text("utf-8")
    loaded = Measured.load(folder)
    assert (loaded.answer, repr(loaded), loaded._repr_html_()) == (three.answer, repr(three), three._repr_html_())
    assert list(loaded.plot()) == ["people", "differences", "spectra", "scalp", "time"]
    assert not re.search(
        r"\b(arms?|access|family|sham)\b", page_of(folder).partition("Provenance")[2].partition("Provenance")[0]
    )
    with pytest.raises(MindloadError, match="never overwritten"):
        measure("simulated", out=folder)


def test_no_effect_is_seldom_a_finding(measuring):
    nulls = [study({"a": 0, "b": 0}, people=5, seed=seed, sites=SMALL_CAP, seconds=10) for seed in range(8)]
    assert sum("no clear difference" in measuring(table).answer for table in nulls) >= 7


def test_missing_conditions_are_shown_and_separate_groups_are_compared(measuring, tmp_path):
    table = study({"a": 0, "b": 8, "c": 0}, people=12, sites=SMALL_CAP)
    partly = measuring(table.drop([1, 5]), out=tmp_path / "partly")
    assert "p0 (b), p1 (c)" in page_of(tmp_path / "partly")
    assert partly.comparisons.query("primary")["n"].tolist() == [10, 11, 11, 10]
    own = table[table["label"] == np.where(table.index < 18, "a", "b")]
    apart = measuring(own, out=tmp_path / "apart")
    assert apart.comparisons["test"].unique().tolist() == ["Welch's t-test"]
    assert "‘b’ was more demanding than ‘a’" in apart.answer


def blinks(raw):
    return artefacts.blinks(tuple(raw.ch_names), RATE, raw.n_times, 17)


def muscle(raw):
    return 6e-6 * np.random.default_rng(len(raw) + int(raw.get_data()[0, 0] * 1e9) % 999).standard_normal(
        raw.get_data().shape
    )


@pytest.mark.parametrize("sites", [SITES, ["Fp1", "Fp2", "O1", "O2"]])
def test_blinks_do_not_pass_for_frontal_theta_and_are_named(measuring, sites):
    found = measuring(changed(study({"a": 0, "b": 0}, sites=sites, seconds=40), "b", blinks))
    assert abs(found.comparisons.set_index("measure").at["frontal-theta", "difference"]) < 0.5
    assert "more demanding" not in found.answer
    assert "The blink rate was higher in ‘b’" in " ".join(found.doubts + found.provenance["notes"])


def test_a_loose_electrode_is_not_counted_as_blinks(measuring):
    # The third simulated person has one. All blink ten times a minute, on average.
    found = measuring({"use": "simulated", "subjects": [3], "channels": 8}, measures=["blink-rate"])
    assert found.measures.query("measure == 'blink-rate'")["value"].between(3, 20).all()


def test_blinks_that_are_left_in_are_blamed(measuring):
    table = changed(study({"a": 0, "b": 0}, sites=["Fp1", "Fp2", "O1", "O2"], seconds=40), "b", blinks)
    found = measuring(table, set={"clean.skip": ["blinks"]})
    assert "but blinks could explain that" in found.answer


@pytest.mark.parametrize("sites", [SITES, SMALL_CAP])
def test_muscle_is_blamed_for_what_it_moves_but_not_for_a_fall_in_power(measuring, sites):
    found = measuring(changed(study({"a": 0, "b": 0}, sites=sites), "b", muscle), measures="engagement")
    assert "but muscle noise could explain that" in found.answer
    found = measuring(changed(study({"a": 0, "b": 5}, sites=sites), "b", muscle), measures="parietal-alpha")
    assert "‘b’ was more demanding than ‘a’" in found.answer
    assert "Muscle noise was higher in ‘b’" in " ".join(found.doubts + found.provenance["notes"])


@pytest.mark.parametrize("alternating", [False, True])
def test_one_order_is_noticed_from_the_files_clocks(measuring, alternating):
    table = study({"a": 0, "b": 0}, sites=SMALL_CAP)
    for row, raw in enumerate(table["file"]):
        minute = (row + alternating * (row // 2)) % 2
        raw.set_meas_date(datetime.datetime(2020, 1, 1 + row // 2, 9, minute, tzinfo=datetime.UTC))
    assert any("‘a’ came before ‘b’ for all 8" in doubt for doubt in measuring(table).doubts) != alternating


def test_measures_that_point_opposite_ways_are_named(measuring):
    table = study({"a": 0, "b": 0}, sites=SMALL_CAP)
    found = measuring(changed(table, "b", lambda raw: 0.3 * raw.get_data()))  # theta and alpha both rise
    assert any(doubt.startswith("The measures disagree") for doubt in found.doubts)


def test_the_heart_rate_is_measured_where_there_is_an_ecg(measuring):
    table = study({"a": 0}, people=4, sites=SMALL_CAP, beats=60)
    faster = study({"b": 0}, people=4, seed=1, sites=SMALL_CAP, beats=80)
    faster.at[0, "file"] = faster.at[0, "file"].drop_channels("ECG")
    found = measuring(pd.concat([table, faster]))
    test = found.comparisons.set_index("measure").loc["heart-rate"]
    assert (test["n"], test["difference"]) == pytest.approx((3, 20), abs=0.5)
    assert any("does not show the heart rate" in note for note in found.provenance["notes"])


def test_own_alpha_peaks_move_the_bands(measuring):
    table = study({"a": 0, "b": 4}, people=3, sites=SMALL_CAP, peak=7.5, seconds=40)
    usual, own = (measuring(table, set={"parietal-alpha.alpha_peak": peak}) for peak in (10, "own"))
    assert own.tables["people"]["alpha_peak"].tolist() == pytest.approx([7.5] * 3, abs=0.5)
    means = [found.measures.query("measure == 'parietal-alpha'")["value"].mean() for found in (usual, own)]
    assert means[1] > means[0] + 3


def test_a_decoders_output_is_a_measure(measuring, cache, tmp_path):
    training = study({"low": 0, "high": 6}, seed=1, sites=SMALL_CAP)
    decoder = train(Experiment(dataset=training), score=False, runner=Runner(cache, jobs=1))
    decoder.save(tmp_path / "my.decoder")
    table = study({"x": 0, "y": 6}, sites=SMALL_CAP)
    found = measuring(table, decoder=tmp_path / "my.decoder", measures=["decoder", "theta-alpha"], out=tmp_path / "out")
    assert "‘y’ was more demanding than ‘x’. The decoder's level was" in found.answer
    first = found.windows.query("measure == 'decoder' and subject == 'p0' and condition == 'x'")
    np.testing.assert_allclose(first["value"], decoder.predict(table["file"][0])["p_high"].dropna())


def test_one_persons_recordings_from_the_command_line(cli, tmp_path):
    generator = np.random.default_rng(0)
    for name, load in (("Eyes open", 0), ("flight", 4)):
        simulated(generator, load, ["TP9", "AF7", "AF8", "P4"]).save(tmp_path / f"{name}.fif", verbose="error")
    alone = cli("measure", "flight.fif", "--out", "alone")
    assert "There is nothing to compare that with" in " ".join(alone.stdout.split())
    assert "the nearest stand in: AF7 AF8" in page_of(tmp_path / "alone")
    both = cli("measure", "flight.fif", "--baseline", "Eyes open.fif", "--out", "both")
    assert "points to ‘flight’ as the more demanding" in " ".join(both.stdout.split())
    assert "How sure that is cannot be said" in page_of(tmp_path / "both")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "Give either a study"),
        (["."], "--dataset files="),
        (["absent.edf"], "absent.edf"),
        (["--dataset", "simulated", "--baseline", "lwo"], "Did you mean 'low'"),
        (["--dataset", "simulated", "--measure", "theta-alfa"], "Did you mean 'theta-alpha'"),
        (["--dataset", "simulated", "--measure", "tangent"], "no measure"),
        (["--dataset", "simulated", "--measure", "decoder"], "add --decoder"),
        (["--dataset", "simulated", "--set", "simulated.subjects=2", "--measure", "psd"], "numbers per window"),
        (["--dataset", "simulated", "--set", "simulated.subjects=2", "--measure", "heart-rate"], "such as an ECG"),
    ],
)
def test_mistakes_are_named(cli, words, cause):
    result = cli("measure", "--jobs", 1, *words)
    assert result.exit_code == 1
    assert cause in result.stderr


def test_its_experiment_file_repeats_it_and_simulated_data_are_labelled(cli, tmp_path):
    settings = [
        "--set",
        "simulated.subjects=3",
        "--set",
        "simulated.seconds=15",
        "--set",
        "frontal-theta.relative=true",
    ]
    assert cli("measure", "--dataset", "simulated", *settings, "--jobs", 1, "--out", "first").exit_code == 0
    assert "These data are simulated" in cli("measure", "first/experiment.toml", "--jobs", 1, "--out", "again").stdout
    for name in ("measures.csv", "experiment.toml"):
        assert (tmp_path / "first" / name).read_text() == (tmp_path / "again" / name).read_text()
    assert "Simulated data" in (tmp_path / "first/figures/people.svg").read_text("utf-8")


def test_in_eegmat_alpha_falls_and_the_heart_speeds_up(measuring, real_data):
    found = measuring({"use": "eegmat", "path": real_data / "eegmat"})
    tests = found.comparisons.set_index("measure")
    assert tests.at["parietal-alpha", "ci_high"] < 0
    assert tests.loc["heart-rate", ["n", "n_higher"]].tolist() == [32, 32]  # four files' ECG channel holds noise
    raw = mne.io.read_raw_edf(next((real_data / "eegmat").rglob("Subject00_1.edf")), verbose="error")
    expected = mne.preprocessing.find_ecg_events(raw, ch_name="ECG ECG", verbose="error")[2]
    assert found.measures.query("measure == 'heart-rate'")["value"].iloc[0] == pytest.approx(expected, abs=2)
