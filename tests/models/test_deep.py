import io
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mindload import Aligner, Context, MindloadError, Specialist
from mindload.engine import load_state, save_state
from mindload_models.deep import Dann
from mindload_models.network import Shape, balancing_weights
from two_datasets import cohort_of, design, simulated_source

torch = pytest.importorskip("torch")
models = pytest.importorskip("braindecode.models")
QUICK = {"passes": 6, "batch": 32, "learning_rate": 0.01}
SMALL = {"conformer": {"layers": 1, "learning_rate": 0.001}, "dann": {"lambdas": 0.1}}


def named(name, **settings):
    return Specialist.named({"use": name} | QUICK | SMALL.get(name, {}) | settings)


def planted(model, seed=0, epochs=192):
    """The class strengthens a 10 Hz rhythm in one channel, and the dataset one of 25 Hz in another."""
    chance, (labels, datasets) = np.random.default_rng(seed), design(epochs)
    if model.view.stages == ("vector",):
        x = chance.normal(size=(epochs, 6)) + 3 * np.eye(6)[labels] + 3 * np.eye(6)[2 + datasets]
    else:
        x = chance.normal(size=(epochs, 3, 128)).astype(np.float32)
        for channel, hertz, strength in ((0, 10, labels), (1, 25, datasets)):
            phases = chance.uniform(0, 7, (epochs, 1))
            x[:, channel] += 2 * strength[:, None] * np.sin(2 * np.pi * hertz * np.arange(128) / 128 + phases)
    return cohort_of(x, labels, datasets, model.view)


def auc(predictor, cohort):
    return roc_auc_score(cohort.labels, predictor.predict(cohort.features)[:, 1])


def test_eegnet_has_3764_parameters():
    assert sum(p.numel() for p in Specialist.named("eegnet").build(Shape((14, 256), 2, 128.0)).parameters()) == 3764


def with_random_weights(module):
    torch.manual_seed(0)
    for name, value in module.state_dict().items():
        if value.is_floating_point():
            value.copy_(torch.rand_like(value) + 0.5 if "running_var" in name else 0.3 * torch.randn_like(value))
    return module


@pytest.mark.filterwarnings("ignore:Parameter .final_layer_with_constraint")
@pytest.mark.parametrize(("channels", "samples", "kernel"), [(14, 256, 64), (3, 131, 33), (19, 40, 100)])
def test_eegnets_encoder_computes_braindecodes_function(channels, samples, kernel):
    peer = with_random_weights(models.EEGNet(channels, 2, samples, kernel_length=kernel)).eval()
    encoder = named("eegnet", kernel=kernel).build(Shape((channels, samples), 2, 128.0)).encoder.eval()
    weights = {key.replace("parametrizations.weight.original", "weight"): v for key, v in peer.state_dict().items()}
    encoder.load_state_dict({key: value for key, value in weights.items() if not key.startswith("final_layer")})
    x = torch.randn(5, channels, samples)
    torch.testing.assert_close(peer.final_layer(encoder(x)), peer(x), atol=1e-4, rtol=1e-4)


def test_the_conformer_computes_braindecodes_function():
    torch.manual_seed(0)
    peer = models.EEGConformer(n_outputs=3, n_chans=5, n_times=256, num_layers=1).eval()
    torch.manual_seed(0)
    module, x = named("conformer").build(Shape((5, 256), 3, 128.0)).eval(), torch.randn(4, 5, 256)
    x.requires_grad_()
    torch.testing.assert_close(module(x), peer(x), atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(*(torch.autograd.grad(one(x).sum(), x) for one in (module, peer)), atol=1e-6, rtol=1e-3)
    assert {name for name in module.state_dict() if "shallownet" not in name} <= peer.state_dict().keys()


@pytest.mark.parametrize("name", ["eegnet", "conformer", "mlp", "multitask", "dann"])
def test_a_network_learns_a_planted_effect_and_predicts_alike_when_saved_or_alone(name):
    model = named(name)
    predictor, new = model.fit(planted(model), Context()), planted(model, seed=1, epochs=40)
    assert auc(predictor, new) > 0.9
    save_state(predictor, file := io.BytesIO())
    file.seek(0)
    alone = load_state(file).predict(new[np.array([7])].features)
    np.testing.assert_array_equal(alone, predictor.predict(new.features)[[7]])


def test_the_seed_alone_decides_the_result():
    model = named("eegnet", passes=1)
    cohort, answers = planted(model, epochs=64), []
    for seed, threads in ((0, 1), (0, 2), (1, 1)):
        torch.set_num_threads(threads)
        before = torch.manual_seed(threads).get_state()
        answers.append(model.fit(cohort, Context(seed)).predict(cohort.features))
        assert torch.get_num_threads() == threads
        assert torch.equal(torch.get_rng_state(), before)
    np.testing.assert_array_equal(answers[0], answers[1])
    assert not np.allclose(answers[0], answers[2])


def test_multitask_learns_the_target_from_a_source_with_reversed_labels():
    def fitted(name):
        cohort = planted(model := named(name))
        cohort = replace(cohort, features={key: x * [1, 1, 0, 0, 1, 1] for key, x in cohort.features.items()})
        return model.fit(replace(cohort, labels=cohort.labels ^ cohort.datasets), Context())

    new = planted(named("mlp"), seed=1)
    assert auc(fitted("multitask"), new) > 0.9 > 0.8 > auc(fitted("mlp"), new)


def test_dann_without_an_adversary_is_pooling():
    dann = named("dann", lambdas=0, passes=2)
    cohort = planted(dann, epochs=64)
    ours, pooled = (model.fit(cohort, Context()).predict(cohort.features) for model in (dann, dann.baseline()))
    np.testing.assert_allclose(ours, pooled, atol=1e-5)


def test_the_adversary_hides_the_dataset():
    def told_apart(strength):
        model = named("dann", lambdas=strength, passes=25, learning_rate=0.003)
        *_, scaler, network = model.fit(planted(model), Context()).predictor.chain.maps
        new = planted(model, seed=1)
        with torch.no_grad():
            features = network.module.features(torch.tensor(scaler(model.view.of(new.features)))).numpy()
        probe = make_pipeline(StandardScaler(), LogisticRegression())
        return cross_val_score(probe, features, new.datasets, cv=3, scoring="roc_auc").mean()

    assert told_apart(1.0) < told_apart(0.0) - 0.1


def test_lambda_is_chosen_on_the_targets_inner_folds(monkeypatch):
    def out_of_fold(self, cohort, splits, context):
        assert len(splits) == 3
        assert all((cohort.datasets[test] == 0).all() for _, test in splits)
        return np.eye(2)[cohort.labels if self.lambdas == (0.3,) else 1 - cohort.labels]

    monkeypatch.setattr(Dann, "out_of_fold", out_of_fold)
    model = named("dann", lambdas=[0.1, 0.3, 1.0], inner_folds=3, passes=1)
    assert model.fit(planted(model, epochs=64), Context()).facts() == {"lambda": 0.3}


def test_a_network_on_vectors_takes_an_aligner():
    cohort = planted(model := named("mlp"))
    cohort = replace(cohort, labels=cohort.labels ^ cohort.datasets)
    predictor = Context(aligner=Aligner.named("class-conditional")).fit(model, cohort)
    assert auc(predictor, planted(model, seed=1)) > 0.9


def test_networks_join_a_stack(run):
    tiny = {"passes": 1, "inner_folds": 2, "lambdas": [0.1, 1]}
    members = ["psd-linear", {"use": "dann", **tiny}, {"use": "multitask", "passes": 1}]
    results = run(
        sources=simulated_source(),
        models={"stack": {"members": members, "inner_folds": 2}},
        evaluators={"transfer": {"folds": 2}},
        epochs_per_subject=6,
    )
    scored = results.scores.groupby("arm")["auc"].count()
    assert scored[["stack", "stack:target-only", "stack:pooling", "dann", "multitask"]].tolist() == [5] * 5
    assert results.tables["transfer-lambda"].groupby("arm")["folds"].sum().to_dict() == {"dann": 2}


def test_each_dataset_is_balanced_on_its_own():
    weights = balancing_weights(np.array([0, 0, 0, 1, 0, 1]), np.array([0, 0, 0, 0, 1, 1]))
    np.testing.assert_allclose(weights, [2 / 3, 2 / 3, 2 / 3, 2, 1, 1])


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("eegnet", {"view": "psd"}, "takes signals"),
        ("conformer", {"heads": 7}, "7 heads"),
        ("eegnet", {"device": "gpu"}, "no device 'gpu'"),
        ("eegnet", {"device": "cuda:99"}, "finds no device"),
        ("mlp", {"learning_rate": 1e30}, "diverged"),
    ],
)
def test_mistakes_are_named(name, settings, message):
    with pytest.raises(MindloadError, match=message):
        (model := named(name, **settings)).fit(planted(model), Context())


def test_short_epochs_are_refused():
    with pytest.raises(MindloadError, match="99 samples"):
        named("conformer").build(Shape((4, 64), 2, 128.0))
