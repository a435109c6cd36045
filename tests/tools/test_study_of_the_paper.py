"""The whole study, deep analyses included, on simulated recordings in the formats of the paper's three datasets."""

import json

import pytest
from click.testing import CliRunner

from mindload import Results
from mindload.cli import main
from mindload_evaluation.analyses.published import published_figures
from mindload_evaluation.analyses.study import ANALYSES
from public_data import write_cog_bci, write_ds003838, write_stew

PAIR = "[cog-bci, stew]"
TINY = {
    "paper.skip": "[ica]",
    "stack.inner_folds": 2,
    "conformer.layers": 1,
    "dann.lambdas": "[0.1, 1.0]",
    "dann.inner_folds": 2,
    **{f"{network}.passes": 1 for network in ("eegnet", "conformer", "multitask", "dann")},
    **{f"{name}.datasets": PAIR for name in ANALYSES if name not in ("quality", "stacking", "signature", "device")},
    "foundation.datasets": "[stew]",
    "foundation.poolings": "[mean]",
}


@pytest.fixture(scope="module")
def results(tmp_path_factory, cache):
    models = pytest.importorskip("braindecode.models")
    torch = pytest.importorskip("torch")
    folder = tmp_path_factory.mktemp("paper")
    torch.manual_seed(0)  # random weights stand in for the pretrained ones
    torch.save(models.CBraMod(n_layer=1, return_encoder_output=True).state_dict(), folder / "pytorch_model.bin")
    (folder / "config.json").write_text(json.dumps({"n_layer": 1}))
    datasets = {
        "cog-bci": write_cog_bci(folder / "cog", 3, seconds=18, rate=125),
        "stew": write_stew(folder / "stew", 3, seconds=10),
        "ds003838": write_ds003838(folder / "span", 3, trials=2, rate=125),
    }
    words = ["study", "--seeds", 1, "--epochs-per-subject", 12, "--jobs", 1, "--cache", cache, "--out", folder / "out"]
    words += [f"--dataset={name}={path}" for name, path in datasets.items()]
    words += [f"--set={key}={value}" for key, value in (TINY | {"cbramod.weights": folder}).items()]
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return Results.load(folder / "out")


def test_every_analysis_runs(results):
    assert results.provenance["skipped"] == []
    assert set(ANALYSES) <= results.tables.keys()
    assert results.scores["auc"].notna().all()
    schemes = results.tables["stacking"].groupby("dataset")["labels"].agg(set).to_dict()
    assert schemes["cog-bci"] == {"binary", "extreme", "matb", "nback"}
    assert schemes["stew"] == {"binary"}
    assert (results.folder / "report.html").exists()


def test_every_published_figure_has_ours_beside_it(results):
    table = results.tables["published"]
    counts = {name: len(published_figures(name)) for name in ANALYSES if name != "cleaning"}  # which is ours
    assert table.groupby("analysis").size().to_dict() == counts
    assert table["ours"].notna().all()
    assert set(", ".join(table["see"]).split(", ")) - {""} == set(results.tables["published-differences"]["topic"])
    row = table.query("dataset == 'stew' and quantity == 'stack, AUC'").iloc[0]
    ours = results.scores.query("evaluator == 'stacking' and arm == 'stew/binary/stack'")["auc"].mean()
    assert (row["published"], row["ours"]) == (0.861, pytest.approx(ours))


def test_the_family_counts_no_subject_and_no_test_twice(results):
    family = results.comparisons.dropna(subset="p_bh")
    assert not family.duplicated(["arm", "reference", "metric"]).any()
    assert set(family.query("evaluator != 'device'")["n"]) == {3}
    assert set(family.query("evaluator == 'device'")["n"]) == {6}  # the people of both research datasets


def test_the_adversary_reports_its_choices_and_each_class_of_model_is_summed_up(results):
    chosen = results.tables["adversarial-lambda"]
    assert set(chosen["lambda"]) <= {0.1, 1.0}
    assert chosen.groupby("dataset")["folds"].sum().tolist() == [3, 3]
    assert (results.tables["adversarial-time"]["ms_per_epoch"] > 0).all()
    assert results.tables["adversarial-classes"].groupby("model_class").size().tolist() == [4, 4, 4]
