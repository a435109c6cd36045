"""Rest against rest, cut from real recordings, gives no finding."""

import pytest

from real_rest import eegmat, null_study


def report_of(results):
    return (results.folder / "report.html").read_text("utf-8")


@pytest.mark.parametrize("seed", range(3))
def test_a_null_cohort_gets_no_finding(run, real_data, tmp_path, seed):
    dataset = null_study(real_data, tmp_path, people=12, seed=seed)
    results = run(tmp_path / "out", dataset=dataset, models=["multiband", "psd-linear", "csp"])
    assert "<strong>" not in report_of(results)
    assert results.comparisons["p_bh"].min() > 0.05


def test_a_cohort_that_the_papers_cleaning_marks_gets_no_finding(run, real_data, tmp_path):
    """By chance, these twelve people's recordings differ alike once each has had an ICA of its own."""
    rows = ["file,subject,label"]
    for number, swapped in zip([3, 19, 17, 21, 15, 4, 1, 5, 0, 10, 12, 35], "100010001100", strict=True):
        for start, label in zip((60, 0) if swapped == "1" else (0, 60), ("low", "high"), strict=True):
            eegmat(real_data, number, start=start, seconds=60).save(
                tmp_path / f"{number}{label}_raw.fif", verbose="error"
            )
            rows.append(f"{number}{label}_raw.fif,p{number},{label}")
    (tmp_path / "recordings.csv").write_text("\n".join(rows))
    results = run(
        tmp_path / "out", dataset={"use": "files", "path": tmp_path}, preprocess="paper", models=["stack", "vote"]
    )
    assert "<strong>" not in report_of(results)


def test_real_workload_is_still_found(run, real_data, tmp_path):
    results = run(tmp_path / "out", dataset={"use": "eegmat", "path": real_data / "eegmat", "subjects": 26})
    assert "<strong>On eegmat, the model multiband told the conditions rest and arithmetic" in report_of(results)
