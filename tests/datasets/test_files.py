import math
import pickle

import numpy as np
import pytest

from mindload import Dataset, MindloadError, Span
from mindload_datasets.labels import Labelling
from mindload_tools.conformance import check
from own_data import CAP, EMOTIV, WRITERS, eeg, write

INF = math.inf
TABLE = """file,subject,label,session,onset,duration
a.edf,S1,low,1,,
b.edf,S1,high,1,,
more/c.edf,S2,low,2,0.5,4.25
more/c.edf,S2,high,2,5,
"""


@pytest.fixture
def files(tmp_path):
    """The dataset of a table's text, beside three recordings of 10 s."""
    for seed, name in enumerate(["a.edf", "b.edf", "more/c.edf"]):
        write(tmp_path / name, eeg(seed=seed))

    def dataset(table, **settings):
        (tmp_path / "recordings.csv").write_bytes(table.encode())
        return Dataset.named({"use": "files", "path": tmp_path / "recordings.csv", **settings})

    return dataset


def labelled(*labels):
    return "file,subject,label,onset,duration\n" + "".join(f"a.edf,s,{label},{n},1\n" for n, label in enumerate(labels))


@pytest.mark.parametrize(
    "resaved",
    [
        TABLE,
        TABLE.replace(",", ";").replace("0.5", "0,5").replace("4.25", "4,25"),
        TABLE.replace("0.5", '"0,5"').replace("4.25", '"4,25"'),
        TABLE.replace(",", "\t"),
        TABLE.replace(",", " , "),
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.upper(),
        TABLE.replace("b.edf,S1,high,1", "b.edf,s1,High,1.0"),
        TABLE.replace("\n", "\n\n,,,,,\n"),
        "sep=;\nPilot study, by file and subject\n" + TABLE.replace(",", ";"),
        TABLE.replace("/", "\\"),
        TABLE.replace("onset,duration", "Onset (s),Duration (s),notes"),
        TABLE.replace("onset,duration", "start,end").replace("4.25", "4.75"),
        "\n".join([TABLE.splitlines()[0], *TABLE.splitlines()[:0:-1]]),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(files, resaved):
    found = [(r.name, r.subject, r.session, r.spans) for r in files(resaved).selected()]
    assert found == [
        ("a.edf", "S1", "1", (Span("low"),)),
        ("b.edf", "S1", "1", (Span("high"),)),
        ("more/c.edf", "S2", "2", (Span("low", 0.5, 4.75), Span("high", 5))),
    ]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("subject", "person", "no column 'subject'"),
        ("onset", "onsets", "'onsets'. Call it 'onset'"),
        ("duration", "duration (ms)", "in seconds"),
        ("session", "Label", "'label' twice"),
        ("4.25", "4,25", "line 4: it has more cells"),
        ("4.25", '"1,200"', "line 4.*could be 1.2 or 1200"),
        ("4.25", "0:04", "line 4.*'0:04' is not a number"),
        ("4.25", "-1", "line 4.*duration above 0"),
        ("4.25", "7", "line 5: this row and line 4"),
        ("b.edf", "a.edf", "line 3: this row and line 2"),
        ("S2,high", "S3,high", "line 5.*another subject"),
        ("b.edf,S1", "b.edf,", "line 3: its subject is empty"),
        ("b.edf,S1", "b.edf,S01", "'S01' the same as 'S1'"),
        ("S1,high", "S1,", "line 3: no marker of b.edf"),
        ("b.edf", "gone.edf", r"(?s)2 usable recordings of the 3.*line 3: \S*gone.edf is missing"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(files, old, new, cause):
    with pytest.raises(MindloadError, match=cause):
        files(TABLE.replace(old, new)).selected()


def test_one_person_stays_one_however_an_accent_is_stored(files):
    table = "file,subject,label\na.edf,Zo\u00eb,low\nb.edf,ZOE\u0308,high"
    assert {recording.subject for recording in files(table).selected()} == {"Zoë"}


def test_a_missing_file_of_a_subject_who_is_not_chosen_does_no_harm(files):
    assert len(files(TABLE.replace("b.edf", "gone.edf"), subjects=["S2"]).selected()) == 1


@pytest.mark.parametrize("span", ["5000,", "5,60"])
def test_a_span_beyond_the_file_is_refused(files, span):
    with pytest.raises(MindloadError, match=r"c\.edf lasts 10 s"):
        files(TABLE.replace("high,2,5,", f"high,2,{span}")).selected()[-1].load()


@pytest.mark.parametrize(
    ("labels", "settings", "classes"),
    [
        (["High", "low", "MEDIUM"], {}, {"low": ("low",), "medium": ("medium",), "high": ("high",)}),
        ([2, "0.0"], {}, {"0": ("0",), "2": ("2",)}),
        (["task", "Rest"], {"order": ["rest", "Task"]}, {"rest": ("rest",), "task": ("task",)}),
        ([13, 5, 9], {"order": [5, [9, 13]]}, {"5": ("5",), "9+13": ("9", "13")}),
        (["high", "practice", "low"], {"ignore": "practice"}, {"low": ("low",), "high": ("high",)}),
        ([80, 12.5, 50], {"bins": 50}, {"low": ("low",), "high": ("high",)}),
    ],
)
def test_labels_become_ordered_classes(files, labels, settings, classes):
    schemes = files(labelled(*labels), **settings).schemes()
    assert list(next(iter(schemes.values())).items()) == list(classes.items())
    lowest, *_, highest = classes
    assert list(schemes["extreme"]) == [lowest, highest]


def test_a_score_on_an_edge_goes_to_the_class_above(files):
    (recording,) = files(labelled(32.9, 33, 100, 0), bins=[33, 66]).selected()
    assert [span.condition for span in recording.spans] == ["low", "medium", "high", "low"]


@pytest.mark.parametrize(
    ("labels", "settings", "cause"),
    [
        ([0, 35, 100], {}, r"scores from 0 to 100, not classes.*files\.bins"),
        ([20, 80], {}, r"files\.bins"),
        (["rest", "task"], {}, r"files\.order"),
        (["rest", "task", "tsak"], {"order": ["rest", "task"]}, r"'tsak', which files\.order lacks"),
        (["rest", "task"], {"order": ["rest", "taks"]}, "Did you mean 'task'"),
        ([10, 20], {"bins": [50]}, "only the class low"),
    ],
)
def test_labels_without_an_order_are_refused(files, labels, settings, cause):
    with pytest.raises(MindloadError, match=cause):
        files(labelled(*labels), **settings).schemes()


@pytest.mark.parametrize("suffix", WRITERS)
def test_markers_in_any_format_label_a_session(files, tmp_path, suffix):
    write(tmp_path / f"s{suffix}", eeg(), markers=[(1, 0, "easy"), (4, 0, "block end"), (5, 0, "hard 2")])
    (recording,) = files(f"file,subject\ns{suffix},s", events={"Easy": "low", "hard*": "high"}).selected()
    assert recording.spans == (Span("low", 1, 4), Span("high", 5, INF))


TRIALS = [(1, 0, 1), (2, 0, 9), (3, 0, 9), (4, 0, 8), (6, 0, 2), (7, 0, 9)]


@pytest.mark.parametrize(
    ("settings", "spans"),
    [
        ({"ends": ["S 8"]}, [("low", 1, 4), ("high", 6, INF)]),
        ({"ends": []}, [("low", 1, 6), ("high", 6, INF)]),
        ({"event_seconds": 2.5}, [("low", 1, 3.5), ("high", 6, 8.5)]),
        ({}, r"unclear where 'Stimulus/S  1' at 1 s ends.*'Stimulus/S  9' \(2\).*files\.ends"),
        ({"event_seconds": 6}, "'low' from 1 s still runs when 'high' starts"),
    ],
)
def test_a_block_among_other_markers_needs_its_end_named(files, tmp_path, settings, spans):
    write(tmp_path / "s.vhdr", eeg(), markers=TRIALS)
    dataset = files("file,subject\ns.vhdr,s", events={"S1": "low", "Stimulus/S  2": "high"}, **settings)
    if isinstance(spans, str):
        with pytest.raises(MindloadError, match=spans):
            dataset.selected()
    else:
        assert list(dataset.selected()[0].spans) == spans


@pytest.mark.parametrize("inner", [("trial end", "trial end"), ("pause", "resume")])
def test_an_end_within_a_block_does_not_silently_shorten_it(files, tmp_path, inner):
    write(tmp_path / "s.edf", eeg(), markers=[(0, 0, "low"), (2, 0, inner[0]), (3, 0, inner[1]), (6, 0, "high")])
    with pytest.raises(MindloadError, match="unclear where 'low'"):
        files("file,subject\ns.edf,s").selected()


def test_a_row_can_name_its_marker(files, tmp_path):
    write(tmp_path / "s.vhdr", eeg(), markers=TRIALS)
    dataset = files("file,subject,label,events,onset,duration\ns.vhdr,s,low,S 1,0.5,2\ns.vhdr,s,high,S 2,,3")
    assert dataset.selected()[0].spans == (Span("low", 1.5, 3.5), Span("high", 6, 9))


@pytest.mark.parametrize(
    ("events", "settings"),
    [
        ("onset,duration,label\n0,2,low\n2,2,low\n5,4,high", {}),
        ("Onset;End;Label\n5,0;9,0;High\n0;4;Low", {}),
        (
            "onset\tduration\ttrial_type\tvalue\n0\t4\trest\t1\n4.5\tn/a\tcue\t7\n5\t4\ttask\t2",
            {"events": {1: "low", "task": "high"}},
        ),
        ("latency,duration,type,tlx\n0,4,a,20\n5,4,a,70", {"event_column": "TLX", "bins": [50]}),
        ("onset,duration,RT (s)\n0,4,0.4\n5,4,0.9", {"event_column": "RT (s)", "bins": [0.6]}),
    ],
)
def test_markers_beside_the_file_label_a_session(files, tmp_path, events, settings):
    (tmp_path / "events.tsv").write_text(events)
    dataset = files("file,subject,label,events\na.edf,s,,events.tsv", **settings)
    assert dataset.selected()[0].spans == (Span("low", 0, 4), Span("high", 5, 9))
    assert list(dataset.scheme("binary")) == ["low", "high"]


def test_unused_markers_are_counted_with_their_recordings(files, tmp_path, caplog):
    (tmp_path / "events.csv").write_text("onset,duration,marker\n0,3,low\n3,1,hihg\n5,4,high")
    files("file,subject,label,events\na.edf,s,,events.csv").selected()
    assert "1 in all: 'hihg' (1). They are in a.edf." in caplog.text


def test_a_row_s_own_units_reach_the_reader_and_the_cache_key(files, tmp_path):
    write(tmp_path / "b.edf", eeg() / 1000)
    plain, mended = (files(f"file,subject,label,units\nb.edf,s,low,{units}").selected()[0] for units in ("", "mv"))
    assert plain.name != mended.name
    np.testing.assert_allclose(pickle.loads(pickle.dumps(mended.load))().get_data() * 1e6, eeg(), atol=0.01)


def study(folder):
    """Four people on three devices, with alpha that falls under load. The last has one continuous session."""
    devices = [(".edf", EMOTIV, 256), (".xdf", ["O1", "F7", "AF3", "O2"], 250), (".csv", [*CAP, "AF3", "F7"], 128)]
    rows = ["file,subject,label"]
    for person, (suffix, channels, rate) in enumerate([*devices, devices[0]]):
        order = np.argsort([name.startswith("O") for name in channels]).argsort()
        low, high = (eeg(len(channels), 12, rate, 2 * person + n, alpha)[order] for n, alpha in enumerate((30, 2)))
        parts = {"low": low, "high": high} if person < 3 else {"": np.hstack([low, high])}
        for label, numbers in parts.items():
            markers = [] if label else [(0, 12, "low"), (12, 12, "high")]
            write(folder / f"p{person}{label}{suffix}", numbers, channels=channels, rate=rate, markers=markers)
            rows.append(f"p{person}{label}{suffix},p{person},{label}")
    (folder / "recordings.csv").write_text("\n".join(rows))
    return {
        "dataset": {"use": "files", "path": folder},
        "models": ["psd-linear"],
        "preprocess": {"use": "paper", "skip": ["ica"]},
    }


def test_mixed_devices_are_harmonised_and_a_session_is_cleaned_once(run, tmp_path):
    results = run(**study(tmp_path))
    assert len(results.qc) == 7
    assert results.qc.iloc[-1][["epochs_low", "epochs_high"]].tolist() == [11, 11]
    assert "4 shared channels" in " ".join(results.provenance["notes"])
    assert results.scores["auc"].min() > 0.9


def test_it_passes_the_conformance_check(tmp_path):
    check(Dataset.named(study(tmp_path)["dataset"]))


def test_a_corrected_label_changes_the_result(run, tmp_path):
    settings, table = study(tmp_path), tmp_path / "recordings.csv"
    before = run(**settings).scores.set_index("subject")["auc"]["p0"]
    table.write_text(table.read_text().replace("p0,low", "p0,HIGH").replace("p0,high", "p0,low"))
    assert run(**settings).scores.set_index("subject")["auc"]["p0"] == pytest.approx(1 - before)


def test_work_done_before_a_truncated_file_is_kept(run, tmp_path, monkeypatch):
    from mindload_datasets import origins as module

    settings, last = study(tmp_path), tmp_path / "p3.edf"
    (tmp_path / "recordings.csv").write_text((tmp_path / "recordings.csv").read_text() + "low")
    last.write_bytes((content := last.read_bytes())[:50_000])
    with pytest.raises(MindloadError, match=r"p3\.edf: it was cut short"):
        run(cache=tmp_path / "cache", **settings)
    last.write_bytes(content)
    read, original = [], module.read_raw
    monkeypatch.setattr(module, "read_raw", lambda file, reading: read.append(file) or original(file, reading))
    run(cache=tmp_path / "cache", **settings)
    assert read == [last]


def test_no_order_is_suggested_where_none_is_known():
    with pytest.raises(MindloadError, match=r"order=\[LOWEST,...,HIGHEST\]"):
        Labelling("files", (), (), ()).schemes(["concentrating", "neutral", "relaxed"], "table.csv")
