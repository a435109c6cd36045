"""A DataFrame of paths, Raws and Epochs as a dataset."""

import pickle

import mne
import numpy as np
import pandas as pd
import pytest

import mindload
from mindload import Dataset, Experiment, MindloadError, Span
from mindload.engine import Runner, Workers, load_signal
from mindload_tools.decoders import train
from own_data import CAP, RATE, eeg, write

PEOPLE = ["a", "a", "b", "b", "c", "c"]
LABELS = ["low", "high"] * 3
QUICK = {"models": "psd-linear", "seeds": 1}


def as_raw(microvolts):
    return mne.io.RawArray(microvolts * 1e-6, mne.create_info(CAP, RATE, "eeg"), verbose="error")


def as_epochs(microvolts, seconds=4, names=("1",)):
    data = np.stack(np.split(microvolts * 1e-6, microvolts.shape[1] // round(seconds * RATE), axis=1))
    events = np.array([[place * 1000, 0, 1 + place % len(names)] for place in range(len(data))])
    codes = {name: 1 + place for place, name in enumerate(names)}
    return mne.EpochsArray(data, mne.create_info(CAP, RATE, "eeg"), events, event_id=codes, verbose="error")


def signals(first_seed=0, seconds=20):
    return [eeg(seconds=seconds, seed=first_seed + n, alpha=12 if LABELS[n] == "low" else 9) for n in range(6)]


def frame(files, **columns):
    return pd.DataFrame({"file": files, "subject": PEOPLE, "label": LABELS} | columns)


def raws(first_seed=0, seconds=20):
    return frame([as_raw(signal) for signal in signals(first_seed, seconds)])


def spans(table, **settings):
    return [found.spans for found in Dataset.named({"use": "files", "table": table, **settings}).selected()]


def test_paths_and_raws_give_the_predictions_of_a_table_on_disk(run, tmp_path):
    paths = [tmp_path / f"{n}_raw.fif" for n in range(6)]
    for path, signal in zip(paths, signals(), strict=True):
        write(path, signal)
    frame(paths).to_csv(tmp_path / "table.csv", index=False)
    opened = [mne.io.read_raw(path, preload=n % 2, verbose="error") for n, path in enumerate(paths)]
    mixed = frame([paths[0], str(paths[1]), *opened[2:]])
    expected = run(dataset={"use": "files", "path": tmp_path / "table.csv"}, **QUICK).predictions
    found = run(dataset=mixed, **QUICK).predictions
    assert list(found["p_high"]) == list(expected["p_high"])
    assert list(found["recording"]) == list(expected["recording"])


def test_a_cropped_raw_keeps_its_bads_and_counts_markers_from_its_new_start():
    raw = as_raw(eeg(seconds=30))
    raw.set_annotations(mne.Annotations([10, 18, 20], [8, 1, 6], ["rest", "BAD_blink", "task"]))
    raw.info["bads"] = ["O1"]
    table = pd.DataFrame({"Participant": [7], "file": [raw.crop(5)]})
    [found] = Dataset.named({"use": "files", "table": table, "events": {"rest": "low", "task": "high"}}).selected()
    signal = load_signal(found, 50)
    assert (found.subject, found.spans) == ("7", (Span("low", 5, 13), Span("high", 15, 21)))
    assert (signal.bad_channels, signal.bad_spans) == (("O1",), ((13, 14, "marked bad"),))


def test_rows_of_one_raw_are_spans_of_one_recording():
    raw = as_raw(eeg(seconds=30))
    table = pd.DataFrame({"file": [raw, raw], "subject": 1, "label": [0, 1], "onset": [0, 12.5], "end": [10, None]})
    assert spans(table) == [(Span("0", 0, 10), Span("1", 12.5))]


def test_an_ordered_categorical_gives_the_order():
    table = raws()
    table["label"] = pd.Categorical(["Rest", "Maths"] * 3, ["Rest", "unused", "Maths"], ordered=True)
    assert list(Dataset.named(table).scheme("binary")) == ["rest", "maths"]
    assert list(Dataset.named(table).updated({"order": ["maths", "rest"]}).scheme("binary")) == ["maths", "rest"]
    table["label"] = table["label"].cat.as_unordered()
    with pytest.raises(MindloadError, match="no order of their own"):
        Dataset.named(table).schemes()


@pytest.mark.parametrize("preprocess", ["stream", "paper"])
@pytest.mark.parametrize(("seconds", "windows"), [(2, 1), (4, 3)])
def test_every_window_that_fits_into_an_epoch_is_kept_and_none_crosses_its_edge(cache, preprocess, seconds, windows):
    table = frame([as_epochs(signal, seconds) for signal in signals()])
    corpus = Runner(cache, jobs=1).corpus(Experiment(dataset=table, preprocess=preprocess).data()[0])
    index = corpus.index[corpus.index["recording"] == "Epochs in row 0"]
    assert len(corpus.index) == 6 * windows * 20 // seconds
    assert (index.groupby("block")["end"].max() - index.groupby("block")["onset"].min() == seconds).all()


@pytest.mark.parametrize("preprocess", ["stream", "paper"])
def test_filters_carry_little_from_one_epoch_into_the_next(preprocess):
    quiet = eeg(seconds=20)
    loud = quiet.copy()
    loud[:, 4 * RATE : 8 * RATE] = 3 * eeg(seconds=4, seed=1) + [[900], [-500], [0], [300]]
    steps = mindload.Preprocessor.named(preprocess).updated({"skip": ["ica" if preprocess == "paper" else "blinks"]})
    cleaned = []
    for signal in (quiet, loud):
        [found] = Dataset.named(pd.DataFrame({"file": [as_epochs(signal)], "subject": "a", "label": "low"})).selected()
        epochs = steps.apply(load_signal(found, 50), {})
        cleaned.append(epochs.data[epochs.spans != 1])
    assert np.abs(cleaned[1] - cleaned[0]).max() < 0.02 * cleaned[0].std()


def test_a_file_of_epochs_gives_the_spans_of_the_same_epochs_in_memory(tmp_path):
    epochs = as_epochs(eeg(seconds=4 * 257 / RATE), 257 / RATE, ["Rest", "Maths"])
    epochs.save(tmp_path / "a-epo.fif", verbose="error")
    for label in ("low", None):
        held, saved = (
            spans(pd.DataFrame({"file": [file], "subject": "a", "label": label}))[0]
            for file in (epochs, tmp_path / "a-epo.fif")
        )
        assert [span.condition for span in saved] == (["low"] * 4 if label else ["rest", "maths"] * 2)
        np.testing.assert_allclose([span[1:] for span in saved], [span[1:] for span in held], atol=1e-5)


def test_event_names_label_epochs_that_are_not_loaded_and_stay_as_they_were():
    events = np.array([[0, 0, 1], [4 * RATE, 0, 2], [9 * RATE, 0, 1]])  # the last overruns the recording
    epochs = mne.Epochs(as_raw(eeg()), events, {"low": 1, "high": 2}, 0, 2 - 1 / RATE, None, verbose="error")
    table = pd.DataFrame({"file": [epochs], "subject": ["a"]})
    assert spans(table) == [(Span("low", 2, 4), Span("high", 8, 10))]
    assert spans(table, events={"2": "low"}) == [(Span("low", 8, 10),)]
    assert len(epochs.events) == 3
    assert not epochs.preload


@pytest.mark.parametrize("preprocess", ["stream", "paper"])
def test_epochs_shorter_than_a_window_are_refused_with_a_remedy_that_works(run, preprocess):
    settings = {"dataset": frame([as_epochs(signal, 1) for signal in signals()]), "preprocess": preprocess, **QUICK}
    with pytest.raises(MindloadError, match=r"longest labelled stretch lasts 1 s.*epochs\.length=1\."):
        run(**settings)
    assert len(run(**settings, set={"epochs.length": 1}).scores) == 3


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (lambda: raws().drop(columns="subject"), "DataFrame has no column 'subject'.*it has: file, label"),
        (lambda: frame(signals()), "row 0: its file is of the type ndarray"),
        (lambda: raws().assign(subject=[*"aabbc", None]), "row 5: its subject is empty"),
        (lambda: raws()[:0], "lists no recording"),
        (lambda: frame([as_epochs(signal, 0.25) for signal in signals()]), "last 0.25 s, which is too short"),
        (lambda: frame([as_epochs(signal) for signal in signals()], onset=1), "Epochs take no onset"),
        (lambda: frame([as_raw(signal * 1e6) for signal in signals()]), 'Raw in row 0: read as V.*units = "uV"'),
    ],
)
def test_a_faulty_table_is_refused_with_its_row(run, table, message):
    with pytest.raises(MindloadError, match=message):
        run(dataset=table(), **QUICK)


def test_the_users_objects_stay_as_they_were(run):
    microvolts = [signal * 1e6 for signal in signals()]
    table = frame([*map(as_raw, microvolts[:4]), *map(as_epochs, microvolts[4:])])
    before = pickle.dumps(list(table["file"]))
    run(dataset=table, set={"files.units": "uV"}, **QUICK)
    assert pickle.dumps(list(table["file"])) == before


def test_a_raw_that_is_changed_later_is_scored_anew(cache, tmp_path):
    table = raws()
    experiment = Experiment(dataset=table, **QUICK)
    before = mindload.run(experiment, cache=cache, jobs=1).predictions
    table["file"][1].apply_function(lambda _: 1e-6 * eeg(seconds=20, seed=99), channel_wise=False)
    after = mindload.run(experiment, cache=cache, jobs=1).predictions
    assert list(after["p_high"]) != list(before["p_high"])
    assert list(after["p_high"]) == list(mindload.run(experiment, cache=tmp_path, jobs=1).predictions["p_high"])


def test_tables_are_equal_if_their_content_is():
    one, same, other = (Dataset.named(table) for table in (raws(), raws(), raws(10)))
    assert (one, hash(one), one.id) == (same, hash(same), same.id)
    assert one != other
    assert one.id != other.id
    assert one != Dataset.named(raws().assign(label=LABELS[::-1]))


def test_a_table_serves_as_a_source_beside_another(run):
    results = run(dataset=raws(), sources=[raws(10).assign(subject=list("xxyyzz"))], **QUICK)
    assert results.qc.groupby("dataset")["recording"].count().tolist() == [6, 6]


def test_no_task_carries_more_than_its_own_recording(tmp_path, monkeypatch):
    table, sizes, spread = raws(seconds=120), [], Workers.map

    def measuring(self, title, tasks, memory=0, shared=None):
        sizes.extend(len(pickle.dumps(task)) for task in tasks)
        return spread(self, title, tasks, memory, shared)

    monkeypatch.setattr(Workers, "map", measuring)
    mindload.run(Experiment(dataset=table, **QUICK), cache=tmp_path, jobs=1)
    assert 1 < max(sizes) / table["file"][0].get_data().nbytes < 1.5


def test_two_workers_give_the_same_predictions(run, tmp_path):
    table = raws(seconds=300)
    one, two = (run(dataset=table, jobs=jobs, cache=tmp_path / str(jobs), **QUICK).predictions for jobs in (1, 2))
    assert list(one["p_high"]) == list(two["p_high"])


def test_results_are_written_and_their_experiment_says_that_the_table_was_in_memory(run, cli, tmp_path):
    run(tmp_path / "out", dataset=raws(), **QUICK)
    assert (tmp_path / "out/report.html").exists()
    again = cli("run", tmp_path / "out/experiment.toml")
    assert again.exit_code == 1
    assert "was a DataFrame in memory" in again.output


def test_a_decoder_trains_on_a_table(cache, tmp_path):
    decoder = train(Experiment(dataset=raws(), **QUICK), runner=Runner(cache, jobs=1))
    decoder.save(tmp_path / "decoder.mindload")
    assert type(decoder).load(tmp_path / "decoder.mindload").classes == ("low", "high")


def test_eegmat_as_raws_gives_the_scores_of_its_dataset(run, real_data):
    files = sorted((real_data / "eegmat").rglob("Subject0[0-3]_?.edf"))
    opened = [mne.io.read_raw(file, verbose="error") for file in files]
    table = pd.DataFrame({"file": opened, "subject": [file.stem[:-2] for file in files], "label": ["low", "high"] * 4})
    expected = run(dataset={"use": "eegmat", "path": real_data / "eegmat", "subjects": 4}).predictions
    assert list(run(dataset=table).predictions["p_high"]) == list(expected["p_high"])
