import json
import os
import subprocess
import sys

import pytest

from mindload import MindloadError, Registry, View, hookimpl


def plugin_with(view, hook="mindload_views"):
    return type("Plugin", (), {hook: hookimpl(lambda self: [view])})()


def view_called(name, module):
    return type("Mine", (View,), {"name": name, "__module__": module, "__doc__": "A view."})


def test_two_plugins_with_one_name_is_an_error_that_names_both():
    registry = Registry()
    registry.register(plugin_with(view_called("mine", "first_plugin")))
    registry.register(plugin_with(view_called("mine", "second_plugin")))
    with pytest.raises(MindloadError, match="first_plugin and second_plugin"):
        registry.get("view", "mine")


@pytest.mark.parametrize("hook", ["mindload_veiws", "mindload_datasets"])
def test_a_misspelt_or_wrong_hook_registers_nothing(hook):
    registry = Registry()
    with pytest.raises(Exception, match="mindload_veiws|not a subclass of mindload.Dataset"):  # noqa: RUF043
        registry.register(plugin_with(view_called("mine", "plugin"), hook))
    assert not registry.classes("view")


def test_a_broken_plugin_is_reported_and_the_others_load(tmp_path):
    (tmp_path / "broken_plugin.py").write_text("import no_such_library")
    (info := tmp_path / "broken-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: broken\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[mindload]\nbroken = broken_plugin\n")
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, "-m", "mindload", "list", "--json"]
    result = subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True, check=True)
    assert "broken_plugin) did not load: ModuleNotFoundError: No module named 'no_such_library'" in result.stderr
    assert "stack" in [row["name"] for row in json.loads(result.stdout)]


@pytest.mark.parametrize("words", [["--help"], ["list"], ["describe", "stack"]])
def test_help_and_listings_import_no_numerical_library(words):
    script = f"import sys, mindload.cli; mindload.cli.main({words}, standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "scipy", "pandas", "mne", "sklearn", "torch"} & set(loaded.splitlines()[-1].split())
