import mne
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decoding import COHORT, assert_same, person, probabilities, raw_of, trained
from doubles import write_study
from mindload import MindloadError
from mindload_tools.decoders import cards

FEWER = {**COHORT, "alias": "other", "seed": 1, "channels": 6}


@pytest.fixture(scope="module")
def decoder(cache):
    return trained(cache)


@pytest.mark.parametrize(
    "settings",
    [
        {"models": "multiband", "epochs_per_subject": 20},
        {"models": "stack", "preprocess": "paper"},
        {"models": "psd-linear", "sources": [FEWER], "aligners": "class-conditional"},
    ],
    ids=["stream", "paper", "source with fewer channels"],
)
def test_a_decoder_gives_the_probabilities_of_its_fold(run, cache, settings):
    experiment = {"preprocess": "stream", "evaluators": "loso", **settings}
    scored = run(dataset={**COHORT, "subjects": 5}, **experiment).predictions
    arm = "+".join(settings[key] for key in ("models", "aligners") if key in settings)
    fold = scored[(scored["arm"] == arm) & (scored["recording"] == "sim-05_1_high")]
    table = trained(cache, **experiment).predict(person())
    assert len(fold) >= 10
    answered = table[table["onset"].isin(fold["onset"]) & (table["quality"] == "ok")]
    assert len(answered) > 0.8 * len(fold)  # evaluation scores every window, and a decoder may abstain
    assert_same(answered, fold[fold["onset"].isin(answered["onset"])], 1e-9)


@given(st.integers(0, 2**32), st.sampled_from([8, 40, 700]), st.sampled_from([128, 250]))
def test_chunks_give_each_row_of_the_whole_as_soon_as_its_window_ends(decoder, seed, largest, rate):
    raw = person(rate=rate, seconds=7)
    data, stream = raw.get_data(), decoder.stream(raw.ch_names, rate)
    cuts = np.cumsum(np.random.default_rng(seed).integers(0, largest, data.shape[1] * 2))
    rows, pushed = [], 0
    for chunk in np.split(data, cuts[cuts < data.shape[1]], axis=1):
        rows += stream.push(chunk)
        pushed += chunk.shape[1]
        assert len(rows) == max(0, pushed // rate - 1)
    assert_same(pd.DataFrame(rows), decoder.predict(raw))


def test_smoothing_is_a_trailing_mean_in_a_stream_too(decoder):
    raw = person()
    expected = decoder.predict(raw)
    expected[["p_low", "p_high"]] = expected[["p_low", "p_high"]].rolling(4, min_periods=1).mean()
    stream = decoder.stream(raw.ch_names, 128, smooth=3)
    rows = [row for chunk in np.array_split(raw.get_data(), 33, axis=1) for row in stream.push(chunk)]
    assert_same(decoder.predict(raw, smooth=3), expected)
    assert_same(pd.DataFrame(rows), expected)


def test_order_spelling_and_further_channels_change_nothing(decoder):
    raw = person()
    other = raw.copy().reorder_channels(raw.ch_names[::-1])
    other.rename_channels(lambda name: f"EEG {name.upper().replace('P7', 'T5')}")
    noise = np.random.default_rng(0).normal(0, 1e-4, (2, raw.n_times))
    other.add_channels([mne.io.RawArray(noise, mne.create_info(["Cz", "COUNTER"], 128, "eeg"), verbose="error")])
    assert_same(decoder.predict(other), decoder.predict(raw), 0)


@pytest.mark.parametrize(
    ("preprocess", "delay"), [("stream", 0), (["channels", "causal-filter", "reference", "epochs"], 8)]
)
@pytest.mark.parametrize("rate", [250, 500])
def test_another_rate_gives_nearly_the_same(cache, preprocess, delay, rate):
    decoder, raw = trained(cache, preprocess=preprocess), person()
    resampled = decoder.predict(raw.copy().resample(rate, verbose="error"))
    # A pipeline without a resampler of its own gets one, and with it that resampler's delay.
    delayed = raw_of(np.pad(raw.get_data(), [(0, 0), (delay, 0)], "edge"), raw)
    assert np.abs(probabilities(resampled) - probabilities(decoder.predict(delayed))).mean() < 0.01


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda part: 0.0, "flat"),
        (lambda part: np.nan, "missing"),
        (lambda part: np.clip(part + 1e-3, None, 3e-4), "saturated"),
        (lambda part: part * 60, "artefact|over"),
    ],
)
def test_it_abstains_with_the_reason_and_recovers(decoder, damage, reason):
    data = (raw := person()).get_data()
    data[:, 8 * 128 : 10 * 128] = damage(data[:, 8 * 128 : 10 * 128])
    table = decoder.predict(raw_of(data, raw))
    assert table.loc[7:9, "quality"].str.contains(reason).all()
    assert np.isnan(probabilities(table.loc[7:9])).all()
    clean = (table["onset"] < 7) | (table["onset"] > 13)
    assert_same(table[clean], decoder.predict(raw)[clean], 1e-3)


def test_brief_clipping_is_saturation_and_coarse_steps_are_not(decoder):
    data = (raw := person()).get_data()
    assert set(decoder.predict(raw_of(np.round(data * 1e6) / 1e6, raw))["quality"]) == {"ok"}
    data[:, 8 * 128 : 12 * 128] = np.clip(data[:, 8 * 128 : 12 * 128] * 2, -40e-6, 40e-6)
    table, stream = decoder.predict(raw_of(data, raw)), decoder.stream(raw.ch_names, 128)
    assert set(table.loc[8:10, "quality"]) == {"saturated"}
    rows = [row for chunk in np.array_split(data, 97, axis=1) for row in stream.push(chunk)]
    assert [row["quality"] for row in rows] == table["quality"].tolist()


def test_marked_stretches_are_not_predicted_across_blocks(decoder):
    raw = person(seconds=70).set_annotations(mne.Annotations([58.5], [3], ["BAD_talking"]))
    table = decoder.predict(raw)
    assert table.loc[table["quality"] == "marked bad", "onset"].tolist() == [57, 58, 59, 60, 61]


def test_a_recording_that_evaluation_would_exclude_gets_no_prediction(cache):
    data = (raw := person()).get_data()
    data[:, 5 * 128 :] *= 50
    table = trained(cache, models="riemann", preprocess="paper").predict(raw_of(data, raw))
    assert table["quality"].str.startswith("recording excluded").any()
    assert np.isnan(probabilities(table)).all()


def test_mistakes_are_named(decoder, cache):
    with pytest.raises(MindloadError, match=r"lacks the channels O1 O2.*--headset AF3,AF4,F7,F8,P7,P8"):
        decoder.predict(person().drop_channels(["O1", "O2"]))
    with pytest.raises(MindloadError, match=r"--headset muse`"):
        decoder.stream(["TP9", "AF7", "AF8", "TP10"], 256)
    with pytest.raises(MindloadError, match="shorter than one window"):
        decoder.predict(person().crop(0, 1))
    with pytest.raises(MindloadError, match=r"\(8 channels, samples\), not \(32, 8\)"):
        decoder.stream(decoder.channels, 128).push(np.zeros((32, 8)))
    with pytest.raises(MindloadError, match="not causal"):
        trained(cache, models="riemann", preprocess="paper").stream(decoder.channels, 128)


def test_a_design_in_which_nobody_has_two_classes_gives_no_decoder(cache, tmp_path):
    study = write_study(tmp_path, "abcd")
    for name in ("a_rest", "b_task", "c_rest", "d_task"):
        (tmp_path / f"{name}.fif").unlink()
    with pytest.raises(MindloadError, match="tell people apart"):
        trained(cache, dataset=study)


@pytest.mark.parametrize(("hardware", "is_marked"), [("simulated", True), ("unknown", False)])
def test_own_files_that_are_declared_simulated_mark_results_and_decoders(cache, run, hardware, is_marked):
    rows = [(person(level, number), f"p{number}", level) for number in (1, 2, 3) for level in ("low", "high")]
    dataset = {"use": "files", "table": pd.DataFrame(rows, columns=["file", "subject", "label"]), "hardware": hardware}
    assert ("caveats: simulated" in repr(run(dataset=dataset, models="psd-linear"))) == is_marked
    assert ("trained on simulated data" in cards.text(trained(cache, dataset=dataset).card)) == is_marked
