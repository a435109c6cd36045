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


def test_planted_faults_are_found_and_nothing_else(cli, table, tmp_path):
    faulty = eeg(5, 20, seed=9)
    faulty[0], faulty[1], faulty[:, -256:] = 3, faulty[1].clip(-10, 10), 0
    write(tmp_path / "p0low.edf", faulty, channels=[*CAP, "Aux"])
    write(tmp_path / "p1high.edf", eeg(seconds=20, seed=1))
    write(tmp_path / "p2low.vhdr", 2.5 * eeg(seconds=20, seed=2)[::-1], channels=CAP[::-1])
    table.write_text(table.read_text().replace("p2low.edf", "p2low.vhdr"))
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
        "p1high.edf (files, subject p1)",
    ):
        assert fact in output
