"""Tables in every encoding and as workbooks, and what no table, pattern or typed setting may do."""

import csv
import io
import json
from contextlib import suppress

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindload import Dataset, MindloadError
from mindload.cli import experiment_from
from mindload_datasets.patterns import Pattern
from mindload_datasets.rows import SYNONYMS
from mindload_datasets.suggesting import suggested_pattern
from mindload_datasets.tables import read_table

ROWS = [["file", "subject", "onset"], ["a.edf", "Zoë", "0.5"], ["b.edf", "Jürgen’s", "1200"]]


def cells(file):
    return [list(row.cells.values()) for row in read_table(file, ("file", "subject"))]


def workbook(file, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file


@pytest.mark.parametrize(
    ("encoding", "mark"), [("utf-8", ""), ("cp1252", ""), ("utf-16-le", "\ufeff"), ("utf-16-be", "\ufeff")]
)
def test_text_reads_the_same_in_every_encoding_that_excel_writes(tmp_path, encoding, mark):
    (tmp_path / "t.txt").write_bytes((mark + "\r\n".join(map("\t".join, ROWS))).encode(encoding))
    assert cells(tmp_path / "t.txt") == ROWS[1:]


def test_a_workbook_gives_the_sheet_with_the_header(tmp_path):
    typed = [["Pilot study"], [], ROWS[0], ["a.edf", "Zoë", 0.5], [], ["b.edf", "Jürgen’s", 1200]]
    file = workbook(tmp_path / "t.xlsx", notes=[["Read me"]], recordings=typed)
    assert cells(file) == ROWS[1:]
    assert [row.line for row in read_table(file, ("file",))] == [4, 6]


@pytest.mark.parametrize(
    ("sheets", "cause"),
    [
        ({"old": ROWS, "new": ROWS}, "several sheets that could be meant: old, new"),
        ({"one": [*ROWS, ["c.edf", "x", "=C2+1"]]}, "formula in C4 was never computed"),
        ({}, "is empty"),
    ],
)
def test_an_unclear_workbook_is_refused(tmp_path, sheets, cause):
    with pytest.raises(MindloadError, match=cause):
        cells(workbook(tmp_path / "t.xlsx", **sheets))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.xlsx", b"file,subject", "Cannot read .* as an Excel workbook"),
        ("t.xls", b"\xd0\xcf\x11\xe0\0\0", r"Save a spreadsheet as \.xlsx or CSV"),
        ("t.csv", b'file,subject,note\na,1,"\nb,2,\nc,3,"\nd,4,', "several rows lie within one pair of quotation"),
        ("t.csv", b'file,subject,note\na,1,"tired\nb,2,', "several rows lie within one pair of quotation"),
        ("t.csv", b"file,subject,onset,duration\na,1,n/a,60", "line 2: its onset is 'n/a'"),
        ("t.tsv", b"file\tsubject\tonset\na\t1\t1,200\na\t1\t900", "'1,200' could be 1.2 or 1200"),
        ("t.csv", b"onset,file,subject\n#DIV/0!,a,1", "line 2: the onset '#DIV/0!' is not a number"),
    ],
)
def test_what_would_lose_or_misplace_rows_is_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    (tmp_path / "a").touch()
    with pytest.raises(MindloadError, match=cause):
        Dataset.named({"use": "files", "path": tmp_path / name}).selected()


def test_three_decimals_after_a_comma_are_decimals_where_the_whole_column_has_them(tmp_path):
    (tmp_path / "t.csv").write_text("onset;duration\n0;5\n4,382;5\n19,770;5")
    assert [row.number("onset") for row in read_table(tmp_path / "t.csv")] == [0, 4.382, 19.77]


def test_a_numbered_name_is_no_comment_and_a_comment_is_named(tmp_path, caplog):
    (tmp_path / "t.csv").write_text("subject,file\n#1,a\n# a remark\n# 2,b\n3,c")
    assert cells(tmp_path / "t.csv") == [["#1", "a"], ["3", "c"]]
    assert caplog.messages == [f"Lines of {tmp_path / 't.csv'} that start with # are left out: 4."]


def typed(setting):
    return experiment_from({"dataset": ("files=study",), "set": (f"files.{setting}",)}).dataset


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("order=[Relax,[Arithmetic,Stroop]]", (("Relax",), ("Arithmetic", "Stroop"))),
        ("order=[ eyes open , ['a,b', 01, 1.50], ]", (("eyes open",), ("a,b", "01", "1.50"))),
        ("order=[“rest”,1-back]", (("rest",), ("1-back",))),
        ("order=rest,task", (("rest",), ("task",))),
        ('channels=["-",Fp1,,-]', ("-", "Fp1", "", "-")),
        ("channels=Fp1,Fp2", ("Fp1", "Fp2")),
        ("channels=biosemi128", ("biosemi128",)),
        ("events={S 1=low, 'nback*' = high, 7=2}", {"S 1": "low", "nback*": "high", "7": "2"}),
        ("pattern={label}_x=1_{subject}", "{label}_x=1_{subject}"),
        ("pattern=[{subject}]_{label}.edf", "[{subject}]_{label}.edf"),
    ],
)
def test_bare_and_quoted_words_mix_and_nest_in_a_setting(setting, value):
    assert getattr(typed(setting), setting.partition("=")[0]) == value


@pytest.mark.parametrize("setting", ["order=[a,[b,c]", "order=[a,", "order=[a]b]", "events={a=1,b}", "order=['a'b]"])
def test_brackets_that_do_not_pair_up_are_refused(setting):
    with pytest.raises(MindloadError, match="do not pair up"):
        typed(setting)


WORDS = st.text("ab1 -é", min_size=1).map(str.strip).filter(bool)
CELLS = st.text('ab1 ,;"\té|.', max_size=6).map(str.strip)


@given(st.lists(st.lists(st.tuples(WORDS, st.booleans()), min_size=1), min_size=2))
def test_any_mix_of_quoting_gives_the_same_order(pools):
    texts = [",".join(json.dumps(w, ensure_ascii=False) if quoted else w for w, quoted in pool) for pool in pools]
    order = typed("order=[" + ",".join(f"[{text}]" for text in texts) + "]").order
    assert [len(pool) for pool in order] == [len(pool) for pool in pools]
    words = zip((word for pool in order for word in pool), (word for pool in pools for word, _ in pool), strict=True)
    assert all(found == word for found, word in words if not word.lstrip("-").isdigit())


@given(
    st.lists(st.tuples(WORDS, WORDS, CELLS), min_size=1), st.sampled_from(",;\t"), st.sampled_from(["cp1252", "utf-16"])
)
def test_whatever_a_spreadsheet_writes_is_read_back(tmp_path_factory, rows, separator, encoding):
    text, file = io.StringIO(), tmp_path_factory.mktemp("table") / "t.csv"
    csv.writer(text, delimiter=separator).writerows([("file", "subject", "note"), *rows])
    file.write_bytes(text.getvalue().encode(encoding))
    assert cells(file) == list(map(list, rows))


@given(
    st.lists(st.sampled_from(["a", "~x", "1" * 5000, "²", "#", '"', ",", ",", "\n", "/", "..", "1e999", "low", "\\"]))
)
def test_any_table_gives_recordings_or_a_message(tmp_path_factory, pieces):
    folder = tmp_path_factory.mktemp("table")
    (folder / "a").touch()
    (folder / "recordings.csv").write_text("file,subject,label,onset,note\na,1,low\n" + "".join(pieces))
    with suppress(MindloadError):
        assert Dataset.named({"use": "files", "path": folder}).selected()


@given(st.sampled_from(["subject", "label", "session", "note"]), st.sampled_from(["", "x"]))
def test_a_cell_of_thousands_of_digits_is_text(tmp_path_factory, column, ending):
    folder, long = tmp_path_factory.mktemp("table"), "1" * 50_000 + ending
    row = {"file": "a", "subject": "s", "label": "low", column: long}
    (folder / "a").touch()
    (folder / "recordings.csv").write_text(",".join(row) + "\n" + ",".join(row.values()))
    [found] = Dataset.named({"use": "files", "path": folder, "bins": [3]}).selected()
    assert long in (found.subject, found.spans[0].condition, found.session, found.columns.get("note"))


@given(st.lists(st.sampled_from(["{label}", "{session}", "*", "**/", "_", "/", "a", "İ"]), max_size=12), st.data())
def test_a_path_that_a_pattern_spells_out_fits_it_or_is_called_unclear(pieces, data):
    pattern = Pattern.parse("_".join(["{subject}", *pieces, ".edf"]).replace("_**/", "/**/"), SYNONYMS)
    values = {name: data.draw(st.text("a1_İ", min_size=1, max_size=20)) for name in pattern.fields}
    path = pattern.text.replace("**/", "x/").replace("*", "a_a").format(**values)
    with suppress(MindloadError):
        assert values in pattern.readings(path)


@given(st.lists(st.text("ab1_-/. {", min_size=1, max_size=12), min_size=1))
def test_any_folder_gets_a_pattern_with_a_subject_or_none(names):
    pattern = suggested_pattern([f"{name}.edf" for name in names])
    assert pattern is None or "{subject}" in pattern
