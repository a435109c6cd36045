import mne
import numpy as np
import pandas as pd
import pytest

from own_data import CAP, eeg, write


@pytest.fixture
def table(tmp_path):
    """Three people with a low and a high recording of 20 s each."""
    rows = ["file,subject,label"]
    for seed in range(6):
        person, label = f"p{seed // 2}", ["low", "high"][seed % 2]
        rows.append(f"{write(tmp_path / f'{person}{label}.edf', eeg(seconds=20, seed=seed)).name},{person},{label}")
    (tmp_path / "table.csv").write_text("\n".join(rows))
    return tmp_path / "table.csv"


def test_clean_data_get_their_facts_and_no_warning(cli, table):
    result = cli("check", f"files={table}", "--jobs", 1)
    assert result.exit_code == 0
    for fact in ("3 subjects and 6 readable", "20 s", "128 Hz", "low: 60 s (50%) from 3 subjects", "No problem"):
        assert fact in result.stdout


def test_a_socket_that_is_renamed_counts_as_its_site(cli, table, tmp_path):
    sockets = [f"A{number}" for number in range(1, 17)]
    for seed, file in enumerate(sorted(tmp_path.glob("*.edf"))):
        write(file, eeg(16, 20, seed=seed), channels=sockets)
    renaming = "channels.rename={A1=C3,A2=C4,A3=F3,A4=F4}"
    cli("check", f"files={table}", "--set", renaming, "--jobs", 1, "--out", "audit.csv")
    audit = pd.read_csv("audit.csv")
    assert set(audit["channels"]) == {4}
    assert set(audit["no_position"]) == {"; ".join(sockets[4:])}


def test_planted_faults_are_found_and_nothing_else(cli, table, tmp_path):
    faulty = eeg(5, 20, seed=9)
    faulty[0], faulty[1], faulty[:, -256:] = 3, faulty[1].clip(-10, 10), 0
    write(tmp_path / "p0low.edf", faulty, channels=[*CAP, "Aux"])
    write(tmp_path / "p1high.edf", eeg(seconds=20, seed=1))
    write(tmp_path / "p2low.vhdr", 2.5 * eeg(seconds=20, seed=2)[::-1], channels=CAP[::-1])
    for seed, label in enumerate(["low", "high"], 20):  # so that two people are left without the copies
        write(tmp_path / f"p3{label}.edf", eeg(seconds=20, seed=seed))
    table.write_text(table.read_text().replace("p2low.edf", "p2low.vhdr") + "\np3low.edf,p3,low\np3high.edf,p3,high")
    result = cli("check", f"files={table}", "--jobs", 1, "--out", "audit.csv")
    assert result.exit_code == 0
    assert "Exact duplicate: p1high.edf (subject p1) is p0high.edf" in result.stdout
    assert "Near duplicate: p2low.vhdr (subject p2) shares its signal with p1low.edf" in result.stdout
    audit = pd.read_csv("audit.csv", index_col="recording")
    assert audit[["flat", "saturated", "no_position"]].dropna(how="all").T.to_dict("list") == {
        "p0low.edf": ["Fp1", "Fp2", "Aux"]
    }
    assert audit["duplicate_of"].count() == 2
    np.testing.assert_allclose(audit["lost_seconds"], 2 * (audit.index == "p0low.edf"))


def test_every_unusable_file_is_named_and_the_rest_audited(cli, table, tmp_path):
    (tmp_path / "p0low.edf").unlink()
    (tmp_path / "p1low.edf").write_bytes((tmp_path / "p1low.edf").read_bytes()[:9000])
    write(tmp_path / "p2low.edf", eeg() * 1000)
    result = cli("check", f"files={table}", "--jobs", 1)
    assert result.exit_code == 1
    for fact in ("3 readable recordings, of 3 and 6", "p0low.edf is missing", "p1low.edf: it was cut", 'units = "nV"'):
        assert fact in result.stdout


def test_labels_without_an_order_do_not_stop_the_audit(cli, table, tmp_path):
    table.write_text(table.read_text().replace(",low", ",rest"))
    unordered = cli("check", f"files={table}", "--jobs", 1)
    assert (unordered.exit_code, "files.order" in unordered.stdout, "128 Hz" in unordered.stdout) == (1, True, True)
    (tmp_path / "run.toml").write_text('dataset = { use = "files", path = "table.csv", order = ["rest", "high"] }')
    assert cli("check", "run.toml", "--jobs", 1).exit_code == 0


def test_a_public_dataset_is_held_against_its_complete_copy_and_other_datasets(cli, table, tmp_path):
    write(tmp_path / "eegmat/Subject00_1.edf", eeg(seconds=20, seed=3))
    write(tmp_path / "eegmat/Subject00_2.edf", eeg(seconds=20, seed=77) / 1000)
    write(tmp_path / "eegmat/Subject01_1.edf", eeg(seconds=20, seed=78))
    output = cli("check", f"files={table}", "eegmat=eegmat", "--jobs", 1).stdout
    for fact in (
        "of 36 and 72 expected",
        "Subject01 (no high)",
        "units: Subject00_2",
        f"p1high.edf ({tmp_path.name}, subject p1)",
    ):
        assert fact in output


def rewrite(table, change):
    change(pd.read_csv(table)).to_csv(table, index=False)


def rerecord(table, pattern="*.edf", seconds=20, rate=128, channels=CAP):
    for seed, file in enumerate(sorted(table.parent.glob(pattern)), 50):
        write(file, eeg(len(channels), seconds, rate, seed), channels=channels, rate=rate)


@pytest.mark.parametrize(
    ("spoil", "options", "cause"),
    [
        (lambda table: rerecord(table, channels=["Fp1-F7", "F7-T7", "F3-C3", "C3-P3"]), [], "bipolar pairs"),
        (lambda table: rerecord(table, "p1low*", channels=["T3", "T7", "O1", "O2"]), [], "are both T7"),
        (lambda table: rerecord(table, channels=["a", "b", "c", "d"]), [], "Fewer than two of its channels"),
        (lambda table: rerecord(table, "p1*", channels=["C3", "C4", "P3", "P4"]), [], "shares fewer than two"),
        (lambda table: rerecord(table, rate=64), [], "At 64 Hz it is too slow"),
        (lambda table: rerecord(table, rate=80), ["--preprocess", "paper"], "holds nothing at 45 Hz"),
        (lambda table: rerecord(table, seconds=1), [], "longest labelled stretch lasts 1 s"),
        (lambda table: rerecord(table, seconds=5), [], "nothing to score"),
        (lambda table: rewrite(table, lambda rows: rows[:2]), [], "at least two subjects"),
        (lambda table: rewrite(table, lambda rows: rows.assign(subject=list("abcdef"))), [], "nothing to score"),
        (lambda table: rewrite(table, lambda rows: rows.iloc[[0, 1, 2, 4]]), [], "'high' is left to train on"),
        (lambda table: None, ["--set", "files.baseline=rest"], "which is no condition"),
        (lambda table: None, ["--set", "channels.keep=[Cz,Fp1]"], "lacks the channels Cz"),
    ],
)
def test_it_refuses_what_a_run_refuses_in_the_same_words(cli, table, spoil, options, cause):
    spoil(table)
    for command in ("run", "check"):
        result = cli(command, "--dataset", f"files={table}", "--jobs", 1, *options)
        assert result.exit_code == 1
        assert cause in result.output


def test_files_that_fail_alike_share_a_line(cli, table):
    rerecord(table, rate=64)
    output = cli("check", f"files={table}", "--jobs", 1).stdout
    assert output.count("too slow") == 1
    assert "The same holds for p0high.edf, p1low.edf" in output


def test_a_gap_or_a_bad_stretch_is_no_class_time(cli, table, tmp_path):
    signal = eeg(seconds=20, seed=30)
    signal[:, 5 * 128 : 10 * 128] = np.nan
    raw = mne.io.RawArray(signal * 1e-6, mne.create_info(CAP, 128, "eeg"), verbose="error")
    raw.set_annotations(mne.Annotations([17], [3], ["BAD_talking"])).save(tmp_path / "gap_raw.fif", verbose="error")
    table.write_text(table.read_text().replace("p0low.edf", "gap_raw.fif"))
    assert "low: 52 s" in cli("check", f"files={table}", "--jobs", 1).stdout


def test_unused_markers_and_rows_are_named_by_check_and_kept_in_the_results(cli, run, table, tmp_path):
    (tmp_path / "events.csv").write_text("onset,duration,trial_type\n0,9,low\n9,2,hgih\n11,9,high\n#20,1,low")
    table.write_text("file,subject,events\np0low.edf,p0,events.csv\n# p1low.edf,p1,events.csv\np2low.edf,p2,events.csv")
    assert "line 5: the onset '#20' is not a number" in cli("check", f"files={table}", "--jobs", 1).stdout
    (tmp_path / "events.csv").write_text("onset,duration,trial_type\n0,9,low\n9,2,hgih\n11,9,high")
    checked = cli("check", f"files={table}", "--jobs", 1).stdout.partition("Warnings:")[2]
    noted = " ".join(run(dataset={"use": "files", "path": table}).provenance["notes"])
    for text in (checked, noted):
        assert "'hgih' (2)" in text
        assert "start with # are left out: 3" in text


def test_what_a_reader_warns_of_is_said_also_when_the_cache_serves(cli, run, table):
    settings = {"use": "files", "path": table, "channels": ["C3", "C4", "P3", "P4"]}
    for _ in range(2):
        checked = cli("check", f"files={table}", "--jobs", 1, "--set", "files.channels=[C3,C4,P3,P4]").stdout
        assert checked.count("`channels` does not apply") == 1
        assert run(dataset=settings).qc["reading_notes"].str.contains("`channels` does not apply").all()


def test_the_table_of_a_pattern_is_shown_and_can_be_saved_and_used(cli, table, tmp_path):
    (tmp_path / "tlx.csv").write_text("subject,label,tlx,duration\np0,low,12.5,3\np0,high,70,4")
    words = ["--set", "files.pattern={subject}{label}.edf", "--set", "files.info=tlx.csv", "--jobs", 1]
    first = cli("check", "files=.", *words, "--table", "saved.csv", "--out", "first.csv")
    assert "p0low.edf   p0       low    12.5" in first.stdout
    assert "Labels, with their files: high (3), low (3)" in first.stdout
    assert pd.read_csv("saved.csv").iloc[0].tolist() == ["p0high.edf", "p0", "high", 70, 4]
    assert cli("check", "files=saved.csv", "--jobs", 1, "--out", "second.csv").exit_code == 0
    pd.testing.assert_frame_equal(*(pd.read_csv(name).drop(columns="dataset") for name in ("first.csv", "second.csv")))


def test_a_folder_without_a_pattern_gets_a_suggestion(cli, table):
    result = cli("check", "files=.", "--jobs", 1)
    assert (result.exit_code, result.stdout.count("table.csv lists recordings")) == (1, 1)
