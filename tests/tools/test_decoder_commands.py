import errno
import io
import json

import pandas as pd
import pytest

from decoding import COHORT, assert_same, person, saved, trained
from mindload_tools.decoders import Decoder

TRAIN = ["train", "--model", "multiband", "--seeds", 1, "--jobs", 1, "--out", "my.decoder"]
TRAIN += [f"--set=simulated.{key}={value}" for key, value in COHORT.items() if key != "use"]


def test_the_card_holds_the_data_and_the_score_of_run(cli, run, tmp_path):
    printed = cli(*TRAIN, "--align", "subject")
    card = json.loads(cli("card", "my.decoder", "--json").stdout)
    scores = run(dataset=COHORT, preprocess="stream", models="multiband", aligners="subject").scores
    own = scores[scores["aligner"] == "subject"]
    assert [card["score"][key] for key in ("auc", "sham_auc")] == pytest.approx(own[["auc", "sham_auc"]].mean())
    assert (card["data"][0]["subjects"], card["preprocess"], card["access"]) == (4, "stream", "unlabelled")
    assert f"AUC {own['auc'].mean():.3f}" in printed.stdout
    assert "trained on simulated data" in cli("card", "my.decoder").stdout
    assert b"sim-01" not in (tmp_path / "my.decoder").read_bytes()


def test_one_subject_gives_a_decoder_without_a_score(cli):
    assert "none: Holding out a subject needs at least two" in cli(*TRAIN, "--set", "simulated.subjects=1").stdout


def test_a_file_is_replaced_only_on_request(cli, tmp_path):
    (tmp_path / "my.decoder").write_text("notes")
    assert "exists already" in cli(*TRAIN).stderr
    assert (tmp_path / "my.decoder").read_text() == "notes"
    assert cli(*TRAIN, "--overwrite", "--no-score").exit_code == 0
    assert Decoder.load("my.decoder").classes == ("low", "high")


def test_a_headset_is_picked_before_the_reference(cli):
    cli(*TRAIN, "--headset", "af3, AF4;o1 O2", "--no-score")
    decoder = Decoder.load("my.decoder")
    (raw := person())._data[4:] = 0
    assert decoder.channels == ("AF3", "AF4", "O1", "O2")
    assert_same(decoder.predict(raw), decoder.predict(person().pick(decoder.channels)), 0)
    assert decoder.predict(raw)["p_high"].mean() > decoder.predict(person("low"))["p_high"].mean() + 0.1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--headset", "Emotiv EPOC"], "lacks the headset's channels F3 FC5 T7 T8 FC6 F4. Its 8 electrodes near them"),
        (["--headset", "emotiv"], "stew"),
        (["--headset", "muze"], "Did you mean 'muse'?"),
        (["--headset", "O1,O22"], "O22 are no scalp sites"),
        (["--model", "csp"], "holds one specialist"),
        (["--align", "class-conditional"], "--source"),
        (["--out", "."], "Name a file"),
    ],
)
def test_train_names_mistakes(cli, tmp_path, words, message):
    result = cli(*TRAIN, *words)
    assert (result.exit_code, message in result.stderr, list(tmp_path.iterdir())) == (1, True, [])


def test_predict_prints_a_row_per_window_of_each_file_and_plots(cli, cache, tmp_path):
    (decoder := trained(cache)).save("my.decoder")
    raw = person()
    raw._data[:, -256:] = raw._data[2] = 0
    saved(raw, "first_raw.fif")
    columns = pd.DataFrame(raw.get_data().T * 1e3, columns=[f"Ch{number}" for number in range(8)])
    columns.to_csv("=second.csv", index=False)
    reading = ["--rate", 128, "--channels", ",".join(raw.ch_names)]
    result = cli("predict", "my.decoder", "first_raw.fif", "--plot", "load.svg")
    table = pd.read_csv(io.StringIO(result.stdout))
    assert table.columns.tolist() == ["recording", "onset", "p_low", "p_high", "quality"]
    assert_same(table, decoder.predict(raw))
    assert "no prediction for 2 of 19 windows" in result.stderr
    assert "rebuilt from the others: O1 in 17" in result.stderr
    assert "simulated data" in (tmp_path / "load.svg").read_text()
    other = pd.read_csv(io.StringIO(cli("predict", "my.decoder", "=second.csv", *reading, "--units", "mV").stdout))
    assert_same(other, table)
    assert set(other["recording"]) == {"'=second"}


def test_predict_takes_adaptation_recordings_and_names_mistakes(cli, cache):
    (decoder := trained(cache, aligners="subject")).save("my.decoder")
    low, high, later = person("low"), person("high"), person(session=2)
    files = [saved(raw, f"{name}_raw.fif") for name, raw in (("low", low), ("high", high), ("later", later))]
    adapt = ["--adapt", f"LOW={files[0]}", "--adapt", f"high={files[1]}"]
    table = pd.read_csv(io.StringIO(cli("predict", "my.decoder", files[2], *adapt).stdout))
    assert_same(table, decoder.adapt({"low": low, "high": high}).predict(later))
    for words, message in [
        ([files[2]], "--adapt low=RECORDING --adapt high=RECORDING"),
        ([files[2], *adapt[:2]], "of class 'high'"),
        ([files[2], "--adapt", files[0]], "which class"),
        ([files[2], "--adapt", f"hihg={files[0]}"], "Did you mean 'high'?"),
        ([files[2], files[1], *adapt], "high_raw.fif: It holds the same signal"),
        (["gone.edf", *adapt], "gone.edf is missing"),
        ([files[2], *adapt, "--plot", "load.doc"], "must end in"),
    ]:
        result = cli("predict", "my.decoder", *words)
        assert (result.exit_code, result.stdout, message in result.stderr) == (1, "", True), result.stderr
    assert "later_raw.fif is damaged, or is no mindload decoder" in cli("predict", files[2], "my.decoder").stderr


def test_a_failing_output_is_not_blamed_on_the_decoder(cli, monkeypatch):
    cli(*TRAIN, "--no-score")

    def full(text):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("click.echo", full)
    assert cli("card", "my.decoder").stderr == "Error: No space left on device.\n"


def test_a_plot_replaces_no_file_unasked(cli, cache, tmp_path):
    trained(cache).save("my.decoder")
    (tmp_path / "fig.png").write_text("mine")
    words = ["predict", "my.decoder", saved(person(), "one_raw.fif"), "--plot", "fig.png"]
    assert "--overwrite" in cli(*words).stderr
    assert (tmp_path / "fig.png").read_text() == "mine"
    assert cli(*words, "--overwrite").exit_code == 0
    assert (tmp_path / "fig.png").read_bytes().startswith(b"\x89PNG")


def test_a_baseline_decoder_trains_without_spare_blocks_and_has_no_score(cli):
    assert "none: The aligner 'rest-baseline' needs two" in cli(*TRAIN, "--align", "rest-baseline").stdout
