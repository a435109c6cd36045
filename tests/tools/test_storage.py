import io
import json
import sys
import zipfile
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decoding import COHORT, DATA, assert_same, person, trained
from mindload import MindloadError, Registry
from mindload_tools.decoders import Decoder

TINY = {**COHORT, "subjects": 3, "seconds": 8, "channels": 4}
NETWORK = "import torch\ndef net(n_chans, n_times, n_outputs):\n    return torch.nn.Sequential({})\n".format(
    "torch.nn.Flatten(), torch.nn.Linear(n_chans * n_times, n_outputs)"
)
BUILT_IN = [found for found in Registry.installed().classes("specialist") if found.__module__.startswith("mindload_m")]


def rewritten(path, member, change):
    """A copy of a decoder file with one member changed, and its checksum right."""
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(copy := path.with_suffix(".changed"), "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return copy


def in_tree(old, new):
    def change(content):
        tree = np.load(io.BytesIO(content)).tobytes()
        assert old.encode() in tree
        np.save(file := io.BytesIO(), np.frombuffer(tree.replace(old.encode(), new.encode()), np.uint8))
        return file.getvalue()

    return change


@pytest.fixture(scope="module")
def file(cache, tmp_path_factory):
    trained(cache, dataset=TINY).save(path := tmp_path_factory.mktemp("decoder") / "tiny.decoder")
    return path


def random_weights(folder, seed):
    """A folder of seeded random weights, in place of the pretrained ones."""
    from safetensors.torch import save_file

    from mindload import View

    folder.mkdir(exist_ok=True)
    save_file(View.named({"use": "cbramod-random", "seed": seed}).encoder().state_dict(), folder / "model.safetensors")
    return folder


@pytest.mark.parametrize("kind", BUILT_IN, ids=lambda kind: kind.name)
def test_every_specialist_predicts_the_same_after_saving(kind, cache, tmp_path):
    if (kind.needs or "cbramod" in kind.name) and not find_spec("braindecode"):
        pytest.skip("needs the extra deep")
    model = {"use": kind.name} | ({"passes": 1} if "passes" in kind.model_fields else {})
    if kind.name == "custom":
        model["view"] = "tangent"
    elif kind.name == "network":
        (tmp_path / "net.py").write_text(NETWORK)
        model["file"] = tmp_path / "net.py"
    elif kind.name == "cbramod":
        model["view"] = {"use": "cbramod", "weights": random_weights(tmp_path / "weights", 1)}
    sources = [{**TINY, "alias": "other", "seed": 1}] if kind.needs_source else []
    decoder = trained(cache, dataset=TINY, models=[model], sources=sources)
    if decoder.access != "none":
        decoder = decoder.adapt({level: person(level) for level in ("low", "high")})
    decoder.save(tmp_path / "saved.decoder")
    before = decoder.predict(person(seconds=5))
    assert before["p_high"].notna().all()
    assert_same(Decoder.load(tmp_path / "saved.decoder").predict(person(seconds=5)), before, 0)
    if kind.name == "cbramod":
        (tmp_path / "weights" / "model.safetensors").write_bytes(b"other")
        with pytest.raises(MindloadError, match="view 'cbramod' read in training are missing or have changed"):
            Decoder.load(tmp_path / "saved.decoder")


@pytest.mark.parametrize("path", sorted(DATA.glob("*.decoder")), ids=lambda path: path.stem)
def test_decoders_of_every_format_still_give_what_they_gave(path):
    """These files are a promise to users: add one for each new format, and never write them again."""
    if "eegnet" in path.stem:
        pytest.importorskip("braindecode")
    stored = np.load(DATA / "simulated-signal.npz")
    decoder, signal = Decoder.load(path), stored["microvolts"].astype(float) * 1e-6
    rows = decoder.stream(stored["channels"].tolist(), float(stored["rate"])).push(signal)
    expected = json.loads(path.with_suffix(".json").read_text())
    np.testing.assert_allclose([row["p_high"] for row in rows], expected, atol=1e-5)


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_damage_is_refused_by_name_or_harmless(file, place, cut):
    content = bytearray(file.read_bytes())
    content[position := int(place * len(content))] ^= 0x10
    (damaged := file.with_name("damaged.decoder")).write_bytes(content[:position] if cut else content)
    try:
        outcome = Decoder.load(damaged).predict(person(seconds=4)).to_csv()
    except MindloadError as error:
        outcome = str(error)
    assert "damaged.decoder is damaged" in outcome or outcome == Decoder.load(file).predict(person(seconds=4)).to_csv()


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        ("decoder.json", lambda text: text.replace(b'"format": 2', b'"format": 3'), "format 3.*newer mindload"),
        ("decoder.json", lambda text: text.replace(b'"extras": {}', b'"extras": {"deep": ["gone"]}'), r"\[deep\]"),
        ("tree.npy", in_tree("mindload_models.Chain", "lab_models.Chain"), "the plugin lab_models"),
        ("tree.npy", in_tree('"repair", "mindload_preprocessing"', '"mend", "lab"'), "'mend' from the plugin lab"),
    ],
)
def test_a_newer_format_or_a_missing_plugin_is_named(file, member, change, message):
    with pytest.raises(MindloadError, match=rf"tiny\.changed.*{message}"):
        Decoder.load(rewritten(file, member, change))


def test_loading_imports_nothing_that_the_file_names(file, tmp_path, monkeypatch):
    (tmp_path / "lab_models.py").write_text("class Chain: pass")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(MindloadError, match="lab_models"):
        Decoder.load(rewritten(file, "tree.npy", in_tree("mindload_models.Chain", "lab_models.Chain")))
    Decoder.load(
        rewritten(
            file, "decoder.json", lambda text: text.replace(b'"extras": {}', b'"extras": {"x": ["lab_models.a"]}')
        )
    )
    assert "lab_models" not in sys.modules


def test_a_users_network_runs_only_when_its_code_is_handed_over(cache, tmp_path, monkeypatch):
    pytest.importorskip("braindecode")
    (code := tmp_path / "net.py").write_text(NETWORK)
    decoder = trained(cache, dataset=TINY, models=[{"use": "network", "file": code, "passes": 1}])
    decoder.save(tmp_path / "own.decoder")
    expected = decoder.predict(person(seconds=4))
    monkeypatch.setattr("mindload_models.own_network._LOADED", {})  # as in a new process
    with pytest.raises(MindloadError, match="--code FILE"):
        Decoder.load(tmp_path / "own.decoder").predict(person(seconds=4))
    assert_same(Decoder.load(tmp_path / "own.decoder", code=[code]).predict(person(seconds=4)), expected)


def test_a_file_that_would_unpack_to_far_more_is_refused_unread(file, tmp_path):
    with (
        zipfile.ZipFile(file) as old,
        zipfile.ZipFile(tmp_path / "big", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name) + b" " * 30_000_000 * (name == "0.npy"))
    with pytest.raises(MindloadError, match="would unpack to 30 MB"):
        Decoder.load(tmp_path / "big")


def test_a_misshapen_array_is_refused_on_loading(file):
    def lengthened(content):
        array = np.load(io.BytesIO(content))
        np.save(longer := io.BytesIO(), np.concatenate([array, array, array]))
        return longer.getvalue()

    arrays = [name for name in zipfile.ZipFile(file).namelist() if name[0].isdigit()]
    assert len(arrays) > 8
    for name in arrays:
        with pytest.raises(MindloadError, match="is damaged"):
            Decoder.load(rewritten(file, name, lengthened))


def test_a_decoder_of_format_1_is_the_same_once_saved_again(tmp_path):
    old = Decoder.load(DATA / "format-1-stack.decoder")
    old.save(tmp_path / "again")
    raw = person(channels=4, seconds=30)  # long enough to hold blinks
    assert "blink_epochs" not in old.predict(raw).attrs["notes"]
    assert_same(Decoder.load(tmp_path / "again").predict(raw), old.predict(raw), 0)
