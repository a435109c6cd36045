"""A folder with a pattern as a dataset, and the columns that travel with its recordings."""

import gc
import os
import shlex
import sys

import pandas as pd
import pytest

import mindload
from mindload import Dataset, Experiment, MindloadError, Results, Span
from mindload.datasets import Event
from mindload.engine import Runner
from mindload_datasets import markers, origins
from mindload_datasets.patterns import Pattern
from mindload_datasets.rows import SYNONYMS
from mindload_datasets.suggesting import suggested_pattern
from own_data import CAP, eeg, write

PATTERN = "{label}_sub_{subject}_trial{session}.edf"
NAMES = [f"{label}_sub_{n}_trial{day}.edf" for label in ("Rest", "Mirror_task") for n in ("01", "02") for day in (1, 2)]
QUICK = ["--model", "psd-linear", "--seeds", 1, "--jobs", 1]


@pytest.fixture
def folder(tmp_path):
    """The dataset of a folder of empty files, which is enough to list them."""

    def dataset(names=NAMES, texts={}, **settings):  # noqa: B006
        for name, text in (dict.fromkeys(names, "") | texts).items():
            (tmp_path / "pilot" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "pilot" / name).write_text(text)
        return Dataset.named({"use": "files", "path": tmp_path / "pilot", "pattern": PATTERN, **settings})

    return dataset


def study(folder, first_seed=0, people="abc"):
    for place, person in enumerate(people):
        for step, (label, alpha) in enumerate((("eyes_open", 12), ("maths", 6))):
            write(folder / person / f"{label}.edf", eeg(seconds=12, seed=first_seed + 2 * place + step, alpha=alpha))
    return folder


def fields(pattern, paths, labels=()):
    return [tuple(own.values()) for own in Pattern.parse(pattern, SYNONYMS).match(paths, labels).values()]


@pytest.mark.parametrize(
    ("pattern", "paths", "expected"),
    [
        ("{subject}/{label}/*.edf", ["S1/1-Back/a.b.EDF", "S1/x.edf", "S1/a/b/c.edf"], [("S1", "1-Back")]),
        (r".\{Participant}\{Condition}.edf", ["p1/rest.edf"], [("p1", "rest")]),
        ("**/{subject}_{label}", ["p1_a.edf", "x/y/p2_b.fif.gz"], [("p1", "a"), ("p2", "b")]),
        ("{subject}/{subject}_{label}.edf", ["p_1/P_1_a_b.edf", "p1/p2_a.edf"], [("P_1", "a_b")]),
        ("{subject}_{label}.edf", ["p01_eyes_open.edf"], [("p01", "eyes_open")]),
        ("{subject}_{label}_*.edf", ["p1_rest_2024_05_01.edf"], [("p1", "rest")]),
        ("{subject}_*_{label}.edf", ["p1_2024_05_01_rest.edf"], [("p1", "rest")]),
        ("{subject}_{label}*.edf", ["p1_rest2.edf", "p1_rest (1).edf"], [("p1", "rest")] * 2),
        ("{subject}*.edf", ["A01-x.edf", "B01.edf"], [("A01",), ("B01",)]),
        ("{subject}{label}.edf", ["p01rest.edf"], [("p01", "rest")]),
        ("[{subject}] (x+).edf", ["[Zoe\u0308] (x+).edf"], [("Zoë",)]),
        ("{subject}_{session}.edf", ["bo_1.edf", "anna_b_1.edf"], [("bo", "1"), ("anna_b", "1")]),
    ],
)
def test_a_pattern_reads_the_fields_of_a_path(pattern, paths, expected):
    assert fields(pattern, paths) == expected


def test_known_labels_settle_where_a_field_ends():
    assert fields("{subject}_{label}.edf", ["sub_01_rest.edf"], ["rest"]) == [("sub_01", "rest")]
    assert fields("{subject}_{label}_*.edf", ["p1_nback_2_x.edf"], ["nback", "nback_2"]) == [("p1", "nback_2")]


def test_a_path_that_fits_in_two_ways_is_refused_with_both():
    with pytest.raises(MindloadError, match=r"subject 'anna', session 'b_1', or with subject 'anna_b', session '1'"):
        fields("{subject}_{session}.edf", ["anna_b_1.edf"])


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("{label}.edf", r"needs \{subject\}"),
        ("{subject_{label}.edf", "braces do not pair up"),
        ("/data/{subject}.edf", "start inside the folder"),
        ("{subject}_{}.edf", "is no field"),
        ("{lable}_sub_{subject}_*.edf", "'lable'. Call it 'label'"),
        ("{subject}/{label}.edf", r"(?s)No recording in .* fits.*This pattern fits 8"),
    ],
)
def test_a_faulty_pattern_is_refused_with_the_cause(folder, pattern, cause):
    with pytest.raises(MindloadError, match=cause):
        folder(pattern=pattern).selected()


@pytest.mark.parametrize(
    ("layout", "labels", "expected"),
    [
        ("{l}_sub_{n}_trial{d}.mat", ["Relax", "Mirror_image"], "{label}_sub_{subject}_trial{session}.mat"),
        ("S0{n}/{l}/S0{n}-25.09.2016.1{d}.2{n}.24.edf", ["1-Back", "Dual-1-Back"], "{subject}/{label}/*.edf"),
        ("{l}/P{n}_day{d}.vhdr", ["easy", "hard"], "{label}/{subject}_day{session}.vhdr"),
        ("p{n}_{l}.csv", ["eyes_open", "mental_math"], "{subject}_{label}.csv"),
        ("p{n} {l} 2024-05-0{n}.xdf", ["rest", "2-back"], "{subject} {label} *.xdf"),
        ("{name}_{l}.edf", ["rest", "n_back"], "{subject}_{label}.edf"),
        ("{name}/visit{d}/eeg.bdf", [""], "{subject}/visit{session}/eeg.bdf"),
    ],
)
def test_the_suggested_pattern_suits_common_layouts(layout, labels, expected):
    people = enumerate(["anna", "bob", "cem", "dora"], 1)
    paths = {layout.format(n=n, name=name, l=label, d=day) for n, name in people for label in labels for day in (1, 2)}
    assert suggested_pattern(sorted(paths)) == expected


def test_files_that_do_not_fit_are_counted_and_named(folder, caplog):
    others = ["Rest_sub_03.edf", "notes.docx", "old/Rest_sub_01_trial1.edf"]
    unseen = ["._Rest_sub_01_trial1.edf", "~$x.xlsx", "out/provenance.json", "out/experiment.toml", "out/qc.csv"]
    found = folder([*NAMES, *others, *unseen]).selected()
    assert len(found) == 8
    assert (found[0].name, found[0].subject, found[0].session) == ("Mirror_task_sub_01_trial1.edf", "01", "1")
    [note] = caplog.messages
    assert note.endswith("3 in all: Rest_sub_03.edf, old/Rest_sub_01_trial1.edf, notes.docx.")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_in_another_encoding_is_refused(folder):
    with pytest.raises(MindloadError, match=r"Rest_sub_Zo\?_trial1\.edf is not in this system's encoding"):
        folder([os.fsdecode("Rest_sub_Zoë_trial1.edf".encode("cp1252"))]).selected()


def test_the_parts_of_a_recording_and_its_events_are_no_misfits(folder, tmp_path, caplog):
    write(tmp_path / "pilot/p1.vhdr", eeg())
    events = {"p1_events.tsv": "onset\tduration\tlabel\n0\t4\tlow\n5\t4\thigh"}
    [found] = folder([], events, pattern="{subject}.*").selected()
    assert found.spans == (Span("low", 0, 4), Span("high", 5, 9))
    assert not caplog.messages


def test_following_the_messages_leads_from_a_folder_to_a_report(cli, tmp_path):
    (study(tmp_path / "my pilot") / "tlx.csv").write_text("Participant;Condition;TLX\na;Eyes open;12,5\na;Maths;70")
    words = ["run", "--dataset", "files=my pilot", *QUICK, "--out", "out"]
    survey = cli(*words).output
    assert "6 .edf, 1 .csv" in survey
    for line in survey.splitlines():
        words += shlex.split(line[line.index("--set") :]) if "--set" in line else []
    assert "(eyes_open, maths) have no order of their own" in cli(*words).output
    assert "loso on my-pilot" in cli(*words, "--set", "files.order=[eyes_open,maths]").stdout
    assert Results.load("out").qc["info_tlx"].dropna().tolist() == [12.5, 70]
    assert (tmp_path / "out/report.html").exists()
    assert cli("run", "out/experiment.toml", "--jobs", 1, "--out", "out").exit_code == 0


def test_the_remedy_for_labels_outside_the_order_works(cli, tmp_path):
    write(study(tmp_path / "pilot") / "a/warm, up.edf", eeg())
    words = ["check", "files=pilot", "--jobs", 1, "--set", "files.pattern={subject}/{label}.edf"]
    words += ["--set", "files.order=eyes_open,maths"]
    remedy = cli(*words).stdout.partition("out with ")[2].strip().removesuffix(".")
    assert cli(*words, *shlex.split(remedy)).exit_code == 0


def test_two_folders_share_a_command_line_and_can_be_set_apart(cli, tmp_path):
    study(tmp_path / "one/eeg")
    study(tmp_path / "two/eeg", 10, "xyz")
    words = ["run", "--dataset", "files=one/eeg", "--source", "files=two/eeg", *QUICK, "--out", "out"]
    words += ["--set", "files.pattern={subject}/{label}.edf", "--set", "eeg.order=[eyes_open,maths]"]
    assert "'eeg-2.order=[LOWEST" in cli(*words).output
    assert cli(*words, "--set", "eeg-2.order=[maths,eyes_open]").exit_code == 0
    stored = Experiment.from_file("out/experiment.toml")
    orders = {dataset.label: dataset.order[0] for dataset in (stored.dataset, *stored.sources)}
    assert orders == {"eeg": ("eyes_open",), "eeg-2": ("maths",)}


@pytest.mark.parametrize(
    ("path", "label"),
    [("pilot", "pilot"), ("pilot/recordings.csv", "pilot"), ("pilot/N-back v1.2.xlsx", "N-back-v1-2"), ("/", "files")],
)
def test_a_study_takes_its_name_from_its_folder_or_table(path, label):
    assert Experiment(dataset={"use": "files", "path": path}, set={"files.mains": 60}).dataset.label == label


def test_settings_that_know_a_study_as_files_keep_their_meaning(tmp_path):
    (tmp_path / "old.toml").write_text('format = 1\ndataset = { use = "files", path = "pilot.csv" }')
    assert Experiment.from_file(tmp_path / "old.toml").dataset.label == "files"
    pilot, named = {"use": "files", "path": "pilot.csv"}, {"named": {"use": "files", "path": "other.csv"}}
    settings = {"files.mains": 60, "device.classes.files": "consumer"}
    experiment = Experiment(dataset=pilot, sources=named, evaluators="device", set=settings)
    assert (experiment.dataset.mains, experiment.sources[0].mains) == (60, 50)
    assert experiment.evaluators[0].classes == {"pilot": "consumer"}
    with pytest.raises(MindloadError, match="'pilot' appears twice"):
        Experiment(dataset=pilot, sources=[pilot])


@pytest.mark.parametrize(
    "text", ["Fp1\nFp2\nO1\nO2\n", "Fp1, Fp2, O1, O2", "1 Fp1\n2 Fp2\n3 O1\n4 O2", "name\ttype\nFp1\tEEG\nFp2\nO1\nO2"]
)
def test_a_file_may_list_the_channels(folder, text, caplog):
    dataset = folder(texts={"sites.txt": text}, channels="sites.txt")
    assert (dataset.channels, len(dataset.selected()), caplog.messages) == (tuple(CAP), 8, [])


@pytest.mark.parametrize(
    ("info", "columns"),
    [
        ("subject,age,hand,code\n1,31,left,007\n2,28,n/a,12", {"age": 31.0, "hand": "left", "code": "007"}),
        ("Label;Session;Subject;TLX\nMirror task;1;01;61,5\nRest;1;01;8", {"tlx": 61.5}),
        ("Ratings\n\nlabel,effort\nmirror_task,high\nrest,3", {"effort": "high"}),
        ("file,note\nmirror_task_sub_01_trial1,coughed", {"note": "coughed"}),
        ("subject,session,label,tlx\nS1,ses-1,Mirror_task,5", {"tlx": 5.0}),
        ('subject,ms\n1,"1,200"\n2,900', {"ms": "1,200"}),
    ],
)
def test_info_joins_on_the_columns_that_it_has(folder, info, columns):
    first = folder(texts={"info.csv": info}, info="info.csv").selected()[0]
    assert (first.name, first.columns, first.events) == ("Mirror_task_sub_01_trial1.edf", columns, ())


def test_a_column_of_numbers_that_one_cell_turns_into_text_is_named(folder, caplog):
    found = folder(texts={"info.csv": "subject,tlx\n1,5\n2,about 6"}, info="info.csv").selected()
    assert found[0].columns == {"tlx": "5"}
    [note] = caplog.messages
    assert "line 3: the tlx 'about 6' is not a number" in note


def test_what_finds_no_partner_in_info_is_named(folder, caplog):
    folder(texts={"info.csv": "subject,label,tlx\n1,Rest,5\n2,Rets,6"}, info="info.csv").selected()
    rows, labels, recordings = caplog.messages
    assert "1 in all: line 3 (subject '2', label 'Rets')" in rows
    assert labels == "info.csv has no row for Mirror_task."
    assert "no row in info.csv, 2 in all: Rest_sub_02" in recordings


@pytest.mark.parametrize(
    ("info", "pattern", "cause"),
    [
        ("who,age\n1,30", PATTERN, "no column that tells whose"),
        ("subject,age\nanna,30", PATTERN, "No row of .* belongs to a recording"),
        ("subject,tlx\n1,30\n01,40", PATTERN, "line 3: this row and line 2 are both for"),
        ("subject,session,tlx\n1,1,30\n1,2,40", "{label}_sub_{subject}_*", r"with \{session\} in the pattern"),
    ],
)
def test_unclear_info_is_refused(folder, info, pattern, cause):
    with pytest.raises(MindloadError, match=cause):
        folder(texts={"info.csv": info}, info="info.csv", pattern=pattern).selected()


def test_info_labels_blocks_whose_order_was_counterbalanced(folder):
    info = "subject,block,label,tlx\np1,1,low,10\np1,2,high,60\np2,1,high,70\np2,2,low,20"
    names = [f"p{person}_{block}.edf" for person in (1, 2) for block in (1, 2)]
    found = folder(names, {"info.csv": info}, info="info.csv", pattern="{subject}_{block}.edf").selected()
    assert [(r.name, r.spans[0].condition, r.columns["tlx"]) for r in found[2:]] == [
        ("p2_2.edf", "low", 20),
        ("p2_1.edf", "high", 70),
    ]


def test_columns_stay_with_their_events_also_where_spans_touch(folder, tmp_path):
    write(tmp_path / "pilot/a.edf", eeg())
    texts = {
        "recordings.csv": "file,subject,events,hand\na.edf,s,a.tsv,left",
        "a.tsv": "onset\tduration\tlabel\trt\n0\t2\t20\t0.5\n2\t2\t30\tn/a\n5\t4\t80\t0.75",
        "info.csv": "subject,label,note\ns,80,tired",
    }
    [found] = folder([], texts, pattern=None, info="info.csv", bins=[50]).selected()
    assert (found.spans, found.columns) == ((Span("low", 0, 4), Span("high", 5, 9)), {"hand": "left"})
    assert found.events == (
        Event(Span("low", 0, 2), {"score": 20, "hand": "left", "rt": 0.5}),
        Event(Span("low", 2, 4), {"score": 30, "hand": "left"}),
        Event(Span("high", 5, 9), {"score": 80, "hand": "left", "rt": 0.75, "note": "tired"}),
    )


def test_an_event_that_a_bad_stretch_cuts_keeps_its_columns(folder):
    texts = {"a_events.csv": "onset,duration,trial_type,rt\n0,9,low,1\n3,1,BAD_cough,\n10,5,high,2"}
    [found] = folder(["a.edf"], texts, pattern="{subject}.edf").selected()
    assert [(*span, columns["rt"]) for span, columns in found.events] == [
        ("low", 0, 3, 1),
        ("low", 4, 9, 1),
        ("high", 10, 15, 2),
    ]


def test_qc_lists_the_columns_of_events_and_results_follow_an_edit(run, tmp_path):
    rows = [(f"{person}.edf", person, *own) for person in "ab" for own in (("low", 0, 10, 2.5), ("high", 10, 10, 7))]
    table = pd.DataFrame(rows, columns=["file", "subject", "label", "onset", "duration", "status"])
    table.to_csv(tmp_path / "t.csv", index=False)
    for seed, person in enumerate("ab"):
        write(tmp_path / f"{person}.edf", eeg(seconds=20, seed=seed))
    settings = {"dataset": {"use": "files", "path": tmp_path / "t.csv"}, "models": "psd-linear"}
    qc = run(tmp_path / "out", **settings).qc
    assert (list(qc["status"]), list(qc["info_status"])) == (["kept"] * 2, ["2.5; 7"] * 2)
    table.assign(status=1).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(MindloadError, match="results from other data"):
        run(tmp_path / "out", **settings)


def test_a_later_process_reads_the_markers_of_changed_files_alone(tmp_path, monkeypatch):
    for seed, person in enumerate("abc"):
        write(tmp_path / f"eeg/{person}.xdf", eeg(seconds=20, seed=seed), markers=[(0, 0, "low"), (10, 0, "high")])
    experiment = Experiment(dataset={"use": "files", "path": tmp_path / "eeg", "pattern": "{subject}.xdf"}, seeds=1)
    before = mindload.run(experiment, cache=tmp_path / "cache", jobs=1).qc
    origins._found.cache_clear()
    write(tmp_path / "eeg/c.xdf", eeg(seconds=20, seed=2), markers=[(0, 0, "high"), (10, 0, "low")])
    read, original = [], markers.open_stored
    monkeypatch.setattr(markers, "open_stored", lambda file, how: read.append(file.name) or original(file, how))
    after = mindload.run(experiment, cache=tmp_path / "cache", jobs=1).qc
    assert read == ["c.xdf"]
    assert list(after["conditions"]) == [*before["conditions"][:2], "high low"]


def test_listing_writes_to_no_cache_once_its_runner_is_gone(tmp_path):
    write(tmp_path / "eeg/a.edf", eeg(), markers=[(0, 0, "low"), (5, 0, "high")])
    Runner(tmp_path / "cache")
    gc.collect()
    assert len(Dataset.named({"use": "files", "path": tmp_path / "eeg", "pattern": "{subject}.edf"}).selected()) == 1
    assert not (tmp_path / "cache").exists()


def test_sam40_is_listed_with_its_ratings_and_read_without_conversion(real_data):
    settings = {"pattern": PATTERN.replace("edf", "mat"), "info": "ratings.csv", "channels": "channels.txt"}
    found = Dataset.named({"use": "files", "path": real_data / "sam40", "rate": 128, **settings}).selected()
    rated = [recording for recording in found if recording.columns]
    assert (len(found), len(rated)) == (240, 180)
    assert found[0].load().get_data(["Cz", "Fp2"]).shape == (2, 25 * 128)
