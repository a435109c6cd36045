import os
import subprocess
import sys
import tomllib

import pytest

KINDS = ["dataset", "preprocessor", "view", "specialist", "aligner", "evaluator"]


def test_a_fresh_package_of_each_kind_is_found_and_passes_its_own_test(cli, tmp_path):
    for kind in KINDS:
        assert cli("new-plugin", kind, f"my-{kind}").exit_code == 0
        # What an editable install leaves: the package on the path, and its entry point.
        folder = tmp_path / f"mindload-my-{kind}"
        project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        (info := folder / f"mindload_my_{kind}-0.1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: 0.1.0\n")
        [(name, module)] = project["entry-points"]["mindload"].items()
        (info / "entry_points.txt").write_text(f"[mindload]\n{name} = {module}\n")
    paths = [*map(str, tmp_path.glob("mindload-*")), os.environ.get("PYTHONPATH", "")]

    def python(*words):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
        return subprocess.run([sys.executable, "-m", *words], env=environment, capture_output=True, text=True)

    assert "6 passed" in (tests := python("pytest", "-q").stdout), tests
    listing = python("mindload", "list").stdout
    assert all(f"mindload_my_{kind}" in listing for kind in KINDS)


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
