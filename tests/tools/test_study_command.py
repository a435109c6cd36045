import pytest

from mindload import Arm, Experiment, Results
from mindload.engine import Runner
from mindload.engine.folds import FoldTask
from mindload_tools.study.estimate import Estimate

SMALL = ("--set", "simulated.subjects=4", "--set", "simulated.seconds=16", "--set", "paper.skip=[ica]", "--seeds", 1)


def test_the_plan_reads_no_signal_and_says_what_is_left_out(cli, tmp_path):
    result = cli("study", "--skip", "deep", "--skip", "montage", "--plan", "--cache", tmp_path / "cache")
    will_run, left_out = result.stdout.split("Left out:")
    assert "simulated (12 subjects)" in will_run
    assert "stacking" in will_run
    assert "montage" not in will_run
    assert "montage: Left out with --skip." in left_out
    assert "there is only one" in left_out
    assert "Estimated time" in left_out
    assert not list(tmp_path.iterdir())


def test_a_stopped_study_resumes_and_its_experiment_file_repeats_it(cli, tmp_path, monkeypatch):
    fit, done = FoldTask.run, []

    def counted(task, *others, **more):
        done.append(task)
        if len(done) == 3:
            raise KeyboardInterrupt
        return fit(task, *others, **more)

    monkeypatch.setattr(FoldTask, "run", counted)
    words = ("study", *SMALL, "--only", "stacking,signature", "--jobs", 1, "--cache", "cache", "--out", "first")
    assert cli(*words).exit_code != 0
    assert not (tmp_path / "first").exists()
    result = cli(*words)
    assert result.exit_code == 0
    assert result.stdout.index("Will run") < result.stdout.index("best specialist")
    assert len(done) == 4 + 1  # only the fold that was stopped starts twice
    assert cli("run", "first/experiment.toml", "--cache", "cache", "--jobs", 1, "--out", "again").exit_code == 0
    assert Results.load("again").comparisons.equals(Results.load("first").comparisons)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--only", "signatur"), "Did you mean 'signature'"),
        (("--dataset", "eegmat=nowhere", "--skip", "deep"), "no such file or folder"),
        (("--only", "stacking", "--skip", "stacking"), "Nothing of 'study' can run"),
    ],
)
def test_mistakes_get_a_message(cli, words, message):
    result = cli("study", *words)
    assert result.exit_code == 1
    assert message in result.stderr


def test_the_estimate_grows_with_the_job_and_charges_shared_fits_once():
    def seconds(subjects=10, seeds=1, evaluators=("stacking",)):
        dataset = {"use": "simulated", "subjects": subjects}
        experiment = Experiment(dataset=dataset, seeds=seeds, evaluators=evaluators)
        arms = [job for job in Runner().plan(experiment)[0].values() if isinstance(job, Arm)]
        return sum(map(Estimate(experiment).fitting, arms))

    assert seconds(seeds=3) == pytest.approx(3 * seconds())
    assert seconds(subjects=20) > 3 * seconds()
    assert seconds(evaluators=("stacking", "ablation")) == pytest.approx(seconds(evaluators=("ablation",)))
