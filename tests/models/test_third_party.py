"""The short specialist of the template, as an installed plugin, in every place where a built-in works."""

from installed import with_plugins

SCRIPT = """
import mindload
from mindload import Experiment, Registry
from mindload.engine import Runner
from mindload_tools.decoders import Decoder, train

cohort = {"use": "simulated", "subjects": 3, "seconds": 10, "sessions": 2, "channels": 6, "effect": 3}
aligners = [known.name for known in Registry.installed().classes("aligner")]
models = {"forest": {}, "on-tangent": {"use": "forest", "view": "tangent"}}
models["both"] = {"use": "stack", "members": ["forest", "csp"]}
settings = {"dataset": cohort, "set": {"forest.trees": 10, "on-tangent.trees": 10}, "seeds": 1}
settings |= {"sources": {"other": cohort | {"seed": 1}}, "evaluators": "loso"}
results = mindload.run(Experiment(**settings, models=models, aligners=aligners), "results", cache="cache", jobs=1)
auc = results.scores.groupby(["model", "aligner"])["auc"].mean()
assert set(auc["on-tangent"].index) == {"none", *aligners}
assert set(auc["forest"].index) == {"none", *aligners} - {"tlcenter"}  # which takes covariances
assert auc.min() > 0.8, auc
assert "a random forest of 10 trees on log relative band power" in open("results/report.html").read()

experiment = Experiment(dataset=cohort, models={"stack": {"members": ["forest", "csp"]}}, set={"forest.trees": 10})
decoder = train(experiment, score=False, runner=Runner("cache", jobs=1))
decoder.save("forest.decoder")
raw = experiment.dataset.selected()[0].load()
assert decoder.predict(raw)["p_high"].count() > 5
assert Decoder.load("forest.decoder").predict(raw).equals(decoder.predict(raw))
"""


def test_it_works_with_every_aligner_in_a_stack_in_a_decoder_and_in_the_methods(cli, tmp_path):
    assert cli("new-plugin", "specialist", "forest").exit_code == 0
    finished = with_plugins(tmp_path / "mindload-forest")("-c", SCRIPT)
    assert finished.returncode == 0, finished.stderr[-2000:]
