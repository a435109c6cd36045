"""What import-linter cannot see of the core's layers."""

import ast
import inspect
import subprocess
import sys
from pathlib import Path

import mindload
from mindload import Registry

CONTRACTS = sorted(Path(mindload.__file__).parent.glob("*.py"))


def test_the_contracts_load_without_the_engine_a_plugin_or_a_numerical_library():
    script = "import sys, mindload; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "mindload.registry" in loaded
    assert not [name for name in loaded if name.startswith(("mindload.engine", "mindload.cli", "mindload_", "numpy"))]


def test_the_contracts_name_no_plugins_component():
    # These are also words of the contracts' own: stages, attributes and settings.
    common = {"covariance", "subject", "channels", "epochs", "device", "reference", "simulated", "sklearn"}
    names = {component.name for component in Registry.installed().classes()} - common
    nodes = [node for file in CONTRACTS for node in ast.walk(ast.parse(file.read_text("utf-8")))]
    assert not names & {node.value for node in nodes if isinstance(node, ast.Constant)}


def test_every_public_name_resolves_and_says_what_it_is():
    for name in mindload.__all__:
        found = getattr(mindload, name)
        if inspect.isclass(found) or inspect.isfunction(found):
            assert found.__doc__, name
