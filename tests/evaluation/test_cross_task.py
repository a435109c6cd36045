import pytest

from mindload import MindloadError
from mindload.cli import summary
from several_tasks import Tasks


def test_a_model_carries_to_a_like_task_and_not_to_a_reversed_one(run):
    results = run(dataset=Tasks(), models="psd-linear", evaluators="cross-task")
    table = results.tables["cross-task"].set_index(["trained_on", "scored_on"])
    auc = table["auc"].unstack()
    assert min(auc.loc["sums", "words"], auc.loc["words", "sums"], auc.loc["reversed", "reversed"]) > 0.7
    assert max(auc.loc["sums", "reversed"], auc.loc["reversed", "words"]) < 0.4
    cell = table.loc["sums", "reversed"]
    assert f"{cell['auc']:.3f} ({cell['auc_low']:.3f} to {cell['auc_high']:.3f})" in summary(results)


@pytest.mark.parametrize("aligners", [(), "subject"])
def test_the_diagonal_is_loso_on_that_task_alone_and_so_is_its_sham(run, aligners):
    settings = {"models": "psd-linear", "aligners": aligners}
    crossed = run(dataset=Tasks(high=("sums", "words")), evaluators="cross-task", **settings).scores
    alone = run(dataset=Tasks(high=("words",)), **settings).scores
    diagonal = crossed[crossed["arm"].str.endswith("(words to words)")]
    for column in alone.columns.intersection(["auc", "n_epochs", "sham_auc"]):
        assert list(diagonal[column]) == pytest.approx(list(alone[column]), nan_ok=True)


def test_a_calibration_comes_from_the_scored_task(run):
    settings = {"models": "psd-linear", "aligners": "calibration"}
    crossed = run(dataset=Tasks(high=("sums", "words"), sessions=2), evaluators="cross-task", **settings).scores
    alone = run(dataset=Tasks(high=("words",), sessions=2), **settings).scores
    cell = crossed.query("arm == 'psd-linear+calibration (sums to words)'")
    assert list(cell["n_epochs"]) == list(alone.query("aligner == 'calibration'")["n_epochs"])


def test_one_task_is_refused_alone_and_skipped_beside_another_evaluator(run):
    with pytest.raises(MindloadError, match=r"two tasks or more .* only high"):
        run(evaluators="cross-task")
    results = run(models="psd-linear", evaluators=["loso", "cross-task"])
    assert [skip["name"] for skip in results.provenance["skipped"]] == ["cross-task"]
