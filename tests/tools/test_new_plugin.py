from pathlib import Path

import pytest

from installed import with_plugins

KINDS = ["dataset", "preprocessor", "view", "classifier", "specialist", "aligner", "evaluator"]
RELEASED = Path(__file__).parent / "data/templates-0.1.0"


@pytest.mark.parametrize("templates", ["today's", "released"])
def test_a_fresh_package_of_each_kind_is_found_and_passes_its_own_test(cli, tmp_path, monkeypatch, templates):
    kinds = KINDS
    if templates == "released":
        monkeypatch.setattr("mindload_tools.new_plugin._TEMPLATES", RELEASED)
        kinds = [kind for kind in KINDS if kind != "classifier"]
    for kind in kinds:
        assert cli("new-plugin", kind, f"my-{kind}").exit_code == 0
    python = with_plugins(*tmp_path.glob("mindload-*"))
    tests = python("-m", "pytest", "-q").stdout
    assert f"{len(kinds)} passed" in tests, tests
    listing = python("-m", "mindload", "list").stdout
    assert all(f"mindload_my_{kind}" in listing for kind in kinds)


@pytest.mark.parametrize(
    ("kind", "name", "cause"),
    [("veiw", "mine", "Did you mean 'view'"), ("view", "My View", "lower-case"), ("view", "psd", "taken")],
)
def test_a_bad_kind_or_name_is_refused(cli, tmp_path, kind, name, cause):
    result = cli("new-plugin", kind, name)
    assert result.exit_code == 1
    assert cause in result.stderr
    assert not list(tmp_path.iterdir())


def test_an_existing_package_is_not_overwritten(cli, tmp_path):
    cli("new-plugin", "view", "mine")
    (source := tmp_path / "mindload-mine/mindload_mine/__init__.py").write_text("# my work")
    assert "already exists" in cli("new-plugin", "view", "mine").stderr
    assert source.read_text() == "# my work"
