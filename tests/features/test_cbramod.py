import json

import mne
import numpy as np
import pytest

from mindload import Epochs, MindloadError, NotPossibleError, Specialist, View
from mindload_features import cbramod

torch = pytest.importorskip("torch")
models = pytest.importorskip("braindecode.models")
safetensors = pytest.importorskip("safetensors.torch")


def epochs_of(rate=200.0, seconds=2.0):
    volts = np.random.default_rng(0).normal(0, 20e-6, (3, 4, round(rate * seconds)))
    return Epochs(volts, rate, ("F3", "F4", "O1", "O2"), np.arange(3.0), np.zeros(3, int), np.full(3, ""))


def saved(folder, seed=0):
    """Seeded random weights of a small CBraMod, as braindecode saves them."""
    torch.manual_seed(seed)
    models.CBraMod(n_layer=1, n_chans=4, n_times=400, n_outputs=2).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("weights"))


def view(weights, **settings):
    return View.named({"use": "cbramod", "weights": weights, **settings})


def braindecode_output(folder, x, projected=False):
    encoder = models.CBraMod.from_pretrained(folder).eval()
    if not projected:
        encoder.proj_out = torch.nn.Identity()  # as its authors do downstream
    with torch.no_grad():
        return encoder(torch.tensor(x, dtype=torch.float32), return_features=True)["features"].numpy()


@pytest.mark.parametrize("scaling", ["z-score", "uv", "µV/100"])
def test_embeddings_equal_braindecodes(folder, scaling):
    volts = (epochs := epochs_of()).data
    standard = (volts - volts.mean(axis=2, keepdims=True)) / volts.std(axis=2, keepdims=True)
    patches = braindecode_output(folder, {"z-score": standard, "uv": volts * 1e6, "µV/100": volts * 1e4}[scaling])
    mean, spread = patches.mean(axis=(1, 2)), patches.std(axis=(1, 2))
    np.testing.assert_allclose(view(folder, scaling=scaling).extract(epochs), mean, atol=1e-4)
    both = view(folder, scaling=scaling, pooling="mean-sd").extract(epochs)
    np.testing.assert_allclose(both, np.hstack([mean, spread]), atol=1e-4)


def test_what_format_1_stored_keeps_the_last_layer(folder):
    stored = View.model_validate({"use": "cbramod", "weights": folder, "scaling": "uv"}, context={"format": 1})
    expected = braindecode_output(folder, epochs_of().data * 1e6, projected=True).mean(axis=(1, 2))
    np.testing.assert_allclose(stored.extract(epochs_of()), expected, atol=1e-4)
    assert not np.allclose(view(folder, scaling="uv").extract(epochs_of()), expected, atol=1e-2)


def test_epochs_are_brought_to_200_hz_and_whole_patches(folder):
    epochs = epochs_of(rate=128.0, seconds=2.5)
    resampled = mne.filter.resample(epochs.data, 200, 128, npad=320, pad="edge")[..., :400]
    expected = braindecode_output(folder, resampled * 1e6).mean(axis=(1, 2))
    np.testing.assert_allclose(view(folder, scaling="uv").extract(epochs), expected, atol=1e-3)
    with pytest.raises(MindloadError, match="1 s or more"):
        view(folder).extract(epochs_of(seconds=0.5))


def test_an_embedding_is_the_same_alone(folder):
    epochs = epochs_of()
    np.testing.assert_allclose(view(folder).extract(epochs[:1]), view(folder).extract(epochs)[:1], atol=1e-4)


def test_a_pytorch_file_loads_too(folder, tmp_path):
    torch.save(safetensors.load_file(folder / "model.safetensors"), tmp_path / "pytorch_model.bin")
    (tmp_path / "config.json").write_text('{"n_layer": 1}')
    np.testing.assert_array_equal(view(tmp_path).extract(epochs_of()), view(folder).extract(epochs_of()))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda stored: {f"module.{key}": value for key, value in stored.items()}, "missing.*unknown"),
        (lambda stored: {key: value for key, value in stored.items() if key != "proj_out.0.bias"}, "1 missing"),
        (lambda stored: stored | {"proj_out.0.bias": torch.zeros(3)}, "1 of another shape"),
    ],
)
def test_weights_that_do_not_match_are_refused(folder, tmp_path, change, message):
    safetensors.save_file(change(safetensors.load_file(folder / "model.safetensors")), tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text('{"n_layer": 1}')
    with pytest.raises(MindloadError, match=message):
        view(tmp_path).extract(epochs_of())


def test_a_damaged_file_and_another_activation_are_refused(tmp_path):
    configuration = saved(tmp_path) / "config.json"
    configuration.write_text(json.dumps(json.loads(configuration.read_text()) | {"activation": "torch.nn.ReLU"}))
    with pytest.raises(MindloadError, match="activation"):
        view(tmp_path).extract(epochs_of())
    (tmp_path / "model.safetensors").write_bytes(b"version https://git-lfs")
    with pytest.raises(MindloadError, match=r"Cannot read .*model\.safetensors"):
        view(tmp_path).extract(epochs_of())


def test_missing_weights_are_refused_before_any_work(tmp_path):
    with pytest.raises(NotPossibleError, match="weights are not in"):
        Specialist.named({"use": "cbramod", "view": {"weights": tmp_path}}).check_installed()


def test_the_hub_is_asked_once_and_its_refusal_is_an_error(monkeypatch):
    calls = []

    def refuse(repository, **options):
        calls.append(repository)
        raise OSError("403 Forbidden")

    monkeypatch.setattr("huggingface_hub.snapshot_download", refuse)
    for _ in range(2):
        with pytest.raises(NotPossibleError, match=r"403 Forbidden.*cbramod\.weights=FOLDER"):
            view(None, repository="test/refused").check_installed()
    assert calls == ["test/refused"]
    cbramod._download.cache_clear()


def test_downloaded_weights_are_found_in_the_hubs_cache(folder, tmp_path, monkeypatch):
    def download(repository, **options):
        home = tmp_path / "models--test--served"
        (home / "refs").mkdir(parents=True)
        (home / "refs" / "main").write_text("0" * 40)
        return saved(home / "snapshots" / ("0" * 40))

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    (served := view(None, repository="test/served")).check_installed()
    np.testing.assert_array_equal(served.extract(epochs_of()), view(folder).extract(epochs_of()))
    cbramod._download.cache_clear()


def test_the_random_control_follows_its_seed():
    first, other, again = (View.named({"use": "cbramod-random", "seed": s}).extract(epochs_of()) for s in (0, 1, 0))
    assert first.shape == (3, 200)
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_embeddings_are_cached_by_the_weights_content(run, tmp_path, monkeypatch):
    def predictions(**settings):
        dataset = {"use": "simulated", "subjects": 2, "seconds": 10, "channels": 4}
        return run(dataset=dataset, models="cbramod", set={"cbramod.weights": tmp_path, **settings}).predictions

    saved(tmp_path)
    first = predictions()
    with monkeypatch.context() as patch:
        patch.delattr(cbramod.Embedding, "extract")
        assert len(predictions(**{"logistic.c": 0.1})) == len(first)
    saved(tmp_path, seed=1)
    assert not np.allclose(predictions()["p_high"], first["p_high"])
