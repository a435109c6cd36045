"""Running Python as if some plugin packages had been installed."""

import os
import subprocess
import sys
import tomllib


def with_plugins(*folders):
    """A function that runs Python with these packages on its path, and their entry points, as pip would leave them."""
    for folder in folders:
        project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        [(name, module)] = project["entry-points"]["mindload"].items()
        info = folder / f"{module}-0.1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: 0.1.0\n")
        (info / "entry_points.txt").write_text(f"[mindload]\n{name} = {module}\n")
    paths = os.pathsep.join([*map(str, folders), os.environ.get("PYTHONPATH", "")])

    def python(*words):
        environment = os.environ | {"PYTHONPATH": paths}
        return subprocess.run([sys.executable, *map(str, words)], env=environment, capture_output=True, text=True)

    return python
