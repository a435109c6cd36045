"""Print docs/components.md from the built-in components. `make docs` runs it."""

import inspect
from importlib.metadata import distribution

from mindload import Registry
from mindload.cli import settings_of

HEAD = """# Components

Generated from the code by `make docs`. `mindload describe NAME` prints the same for any installed component.
Change a setting with `--set NAME.KEY=VALUE` or in an [experiment file](experiments.md).
"""


def reference() -> str:
    registry = Registry.installed()
    built_in = {"mindload", *(entry.module for entry in distribution("mindload").entry_points)}
    lines = [HEAD]
    for kind in registry.kinds():
        lines.append(f"## {kind.title()}s\n")
        for component in registry.classes(kind):
            if component.__module__.partition(".")[0] not in built_in:
                continue
            lines += [f"### `{component.name}`\n", f"{inspect.getdoc(component)}\n"]
            if component.extra:
                lines.append(f"Needs the extra `{component.extra}`.\n")
            if settings := settings_of(component):
                rows = [f"| `{name}` | `{default}` | {text} |" for name, default, text in settings]
                lines.append("\n".join(["| Setting | Default | Meaning |", "|---|---|---|", *rows, ""]))
            if component.citation:
                lines.append(f"Cite: {component.citation}\n")
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference(), end="")
