"""What a decoder gives a level for."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.signal

from decoding import COHORT, DATA, person, raw_of, saved, trained
from mindload import Dataset, MindloadError
from mindload_tools.decoders import Decoder
from real_rest import eegmat

NEW = range(26, 36)


def answered(table):
    assert (table["p_high"].notna() == (table["quality"] == "ok")).all()
    return table["p_high"].notna().mean()


def non_eeg(raw):
    generator, times = np.random.default_rng(0), raw.times
    white, gains = (
        generator.standard_normal((len(raw.ch_names), len(times))),
        generator.uniform(0.5, 1.5, (len(raw.ch_names), 1)),
    )
    microvolts = {
        "table": white,
        "loud noise": 20 * white,
        "slow noise": scipy.signal.lfilter([3], [1, -0.95], white),
        "hum": 100 * gains * np.sin(2 * np.pi * 50 * times) + white,
        "sine": 30 * gains * np.sin(2 * np.pi * 11 * times),
        "heart": 300 * gains * np.exp(-(((times % 0.8 - 0.4) / 0.012) ** 2)) + white,
        "shuffled": 1e6 * generator.permutation(raw.get_data()),
    }
    return {kind: raw_of(1e-6 * data, raw) for kind, data in microvolts.items()}


def other_device(raw):
    """The same brain, through an amplifier with a high-pass at 4 Hz and three times the gain."""
    sections = scipy.signal.butter(4, 4, "highpass", fs=raw.info["sfreq"], output="sos")
    return raw_of(3 * scipy.signal.sosfilt(sections, raw.get_data()), raw)


@pytest.fixture(scope="module")
def real(cache, real_data):
    return trained(cache, dataset={"use": "eegmat", "path": real_data / "eegmat", "subjects": 26})


@pytest.fixture(scope="module")
def simulated(cache):
    return trained(cache, dataset=COHORT | {"channels": 14})


def test_new_people_get_a_level_at_any_rate(real, real_data):
    raws = [eegmat(real_data, number, condition) for number in NEW for condition in ("rest", "arithmetic")]
    assert answered(pd.concat(map(real.predict, raws))) > 0.9
    assert answered(pd.concat(real.predict(raw.resample(128, verbose="error")) for raw in raws[:6])) > 0.9


def test_what_is_no_eeg_gets_no_level_but_a_reason(real, real_data):
    for kind, raw in non_eeg(eegmat(real_data, 33)).items():
        assert real.predict(raw)["quality"].str.startswith("no EEG").mean() > 0.95, kind


def test_swapped_sites_and_a_turned_cap_get_no_level_but_a_dead_electrode_does(real, real_data):
    turned = "O2 O1 P8 P4 Pz P3 P7 T8 C4 Cz C3 T7 F8 F4 Fz F3 F7 Fp2 Fp1".split()
    tables = {"turned": [], "swapped": [], "dead": []}
    for raw in (eegmat(real_data, number, seconds=30) for number in NEW):
        swapped = [{"Fz": "Pz", "Pz": "Fz"}.get(name, name) for name in raw.ch_names]
        tables["turned"].append(real.predict(raw_of(raw.get_data(turned), raw)))
        tables["swapped"].append(real.predict(raw_of(raw.get_data(swapped), raw)))
        tables["dead"].append(real.predict(raw.apply_function(lambda x: 0 * x, picks="P3")))
    shares = {name: answered(pd.concat(own)) for name, own in tables.items()}
    assert max(shares["turned"], shares["swapped"]) < 0.4
    assert shares["dead"] > 0.9


def test_another_labs_resting_people_get_no_level(real, real_data):
    recordings = Dataset.named({"use": "sam40", "path": real_data / "sam40"}).selected()
    table = pd.concat(real.predict(found.load()) for found in recordings if found.spans[0].condition == "relax")
    assert answered(table) < 0.01
    assert table["quality"].mode()[0] == "unlike the training data"


@pytest.mark.parametrize("artefact", ["blinks", "muscle"])
def test_artefacts_of_a_new_shape_turn_few_rest_windows_high(real, real_data, artefact):
    before, after = [], []
    for number in NEW:
        raw = eegmat(real_data, number)
        if artefact == "blinks":
            spread = [[1 if name[:2] == "Fp" else 0.3 if name[0] == "F" else 0.1] for name in raw.ch_names]
            course = 150 * np.maximum(np.cos(np.minimum(np.abs(raw.times % 4 - 1) / 0.15, 2) * np.pi / 2), 0)
        else:
            spread = [[1 if name[0] == "T" else 0.4 if name[1:] in "78" else 0.1] for name in raw.ch_names]
            course = 10 * np.diff(np.random.default_rng(number).standard_normal((19, len(raw.times) + 1)))
        before.append(real.predict(raw))
        after.append(real.predict(raw_of(raw.get_data() + 1e-6 * np.array(spread) * course, raw)))
    assert answered(pd.concat(after)) > 0.9
    assert (pd.concat(after)["p_high"] > 0.5).mean() - (pd.concat(before)["p_high"] > 0.5).mean() < 0.05


@pytest.mark.parametrize("model", ["multiband", "csp"])
def test_any_model_abstains_while_the_headset_is_off_and_recovers(cache, model):
    decoder, raw = trained(cache, dataset=COHORT | {"channels": 14}, models=model), person(channels=14, seconds=60)
    data = raw.get_data()
    data[:, 20 * 128 : 35 * 128] = non_eeg(raw)["table"].get_data()[:, : 15 * 128]
    table = decoder.predict(raw_of(data, raw)).set_index("onset")
    assert (answered(table[:17.0]), answered(table[22.0:32.0]), answered(table[46.0:])) == (1, 0, 1)


def test_a_stream_abstains_as_predict_does(simulated):
    raw = person(channels=14, seconds=60)
    data = np.hstack([raw.get_data()[:, :3000], other_device(raw).get_data()[:, 3000:]])
    stream = simulated.stream(raw.ch_names, 128)
    rows = [row for chunk in np.array_split(data, 131, axis=1) for row in stream.push(chunk)]
    assert [row["quality"] for row in rows] == list(simulated.predict(raw_of(data, raw))["quality"])
    assert (rows[5]["quality"], rows[-1]["quality"]) == ("ok", "unlike the training data")


def test_another_device_is_told_what_works_and_that_works(cli, cache, simulated, tmp_path):
    simulated.save(tmp_path / "plain")
    files = {
        (level, session): saved(
            other_device(person(level, session=session, channels=14)), tmp_path / f"{level}{session}_raw.fif"
        )
        for level in ("low", "high")
        for session in (1, 2)
    }
    assert "--align calibration" in cli("predict", "plain", files["high", 2]).stderr
    trained(cache, dataset=COHORT | {"channels": 14}, aligners="calibration").save(tmp_path / "personal")
    result = cli(
        "predict",
        "personal",
        files["low", 2],
        files["high", 2],
        f"--adapt=low={files['low', 1]}",
        f"--adapt=high={files['high', 1]}",
    )
    (tmp_path / "out.csv").write_text(result.stdout)
    table = pd.read_csv(tmp_path / "out.csv")
    assert answered(table) > 0.8
    assert table.groupby("recording")["p_high"].mean().round().to_dict() == {"high2_raw": 1, "low2_raw": 0}
    assert "the card's score does not hold" in result.stderr


def test_a_headset_on_the_table_is_no_baseline(cache):
    decoder = trained(cache, aligners="rest-baseline")
    with pytest.raises(MindloadError, match="no EEG: too faint"):
        decoder.adapt({"low": non_eeg(person("low"))["table"]})


def test_the_card_and_the_plot_say_what_it_is_for(cli, simulated, tmp_path):
    simulated.save(tmp_path / "my.decoder")
    card = cli("card", "my.decoder").stdout
    assert "It tells high from low, as recorded in simulated" in card
    assert "blinks" in card
    assert json.loads(cli("card", "my.decoder", "--json").stdout)["artefacts"].keys() == {"blinks", "muscle"}
    cli(
        "predict", "my.decoder", saved(non_eeg(person(channels=14))["table"], tmp_path / "t_raw.fif"), "--plot", "p.svg"
    )
    for words in ("It tells high from low", "100% unanswered; no EEG: too faint"):
        assert words in (tmp_path / "p.svg").read_text()


def test_a_decoder_of_format_1_says_that_it_checks_nothing(cli):
    assert Decoder.load(DATA / "format-1-stack.decoder").world is None
    assert "gives a level for any signal" in cli("card", DATA / "format-1-stack.decoder").stdout
