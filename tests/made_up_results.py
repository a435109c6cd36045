"""Results folders with made-up numbers, for testing the report without fitting anything."""

import json
import shutil
import subprocess
from urllib.parse import unquote

import numpy as np
import pandas as pd

from isolation import own_network
from mindload import Experiment, Results
from mindload.engine import subject_scores
from mindload.engine.scoring import corrected
from mindload_evaluation.statistics import compare

CLASSES = ("low", "high")


def arm(name, strength=1.0, subjects=16, seeds=1, classes=CLASSES, epochs=40, evaluator="loso", **about):
    """Scores and predictions. `strength` says how far the true class stands out; `subjects` is a count or names."""
    names = [f"s{count}" for count in range(subjects)] if isinstance(subjects, int) else subjects
    rows = pd.MultiIndex.from_product([range(seeds), names, range(epochs)], names=["seed", "subject", "onset"])
    labels = np.arange(len(rows)) % len(classes)
    odds = np.exp(np.random.default_rng(list(name.encode())).normal(np.eye(len(classes))[labels] * strength))
    columns = {f"p_{label}": column for label, column in zip(classes, odds.T / odds.sum(axis=1), strict=True)}
    keys = {"evaluator": evaluator, "arm": name}
    predictions = rows.to_frame(index=False).assign(**keys, repeat=0, label=np.array(classes)[labels], **columns)
    defaults = {"dataset": "mine", "labels": "binary", "preprocess": "paper", "model": name}
    defaults |= dict.fromkeys(("source", "aligner", "access"), "none")
    return subject_scores(predictions, classes).assign(**keys, **defaults | about), predictions


def component(kind, name, label=None, parts=(), caveat="", **settings):
    parts = [part | {"setting": part["kind"]} for part in parts]
    about = {"summary": "Made up.", "citation": "", "settings": settings, "parts": parts}
    about |= {"phrase": "", "phrase_values": {}, "caveat": caveat}
    return {"kind": kind, "name": name, "label": label or name, **about}


def stored(folder, arms, tests=None, tables={}, figures={}, components=(), qc=None):  # noqa: B006
    """Write a folder. By default each arm is tested against the first of its evaluator."""
    if tests is None:
        first = {scores["evaluator"][0]: scores for scores, _ in reversed(arms)}
        pairs = [(scores, first[scores["evaluator"][0]]) for scores, _ in arms]
        tests = [{"evaluator": a["evaluator"][0], **test} for a, b in pairs if a is not b for test in compare(a, b)]
    columns = ["evaluator", "arm", "reference", "metric", "n", "difference", "ci_low", "ci_high", "dz", "p"]
    provenance = {
        "run": "0",
        "finished": "2027-01-01T00:00:00",
        "versions": {"mindload": "0"},
        "classes": [{"dataset": "mine", "labels": "binary", "conditions": {"low": ["rest"], "high": ["sums"]}}],
        "notes": [],
        "skipped": [],
        "figures": {name: vars(figure) for name, figure in figures.items()},
        "components": [component("dataset", "files", "mine", mains=50), *components],
    }
    scores, predictions = (pd.concat(parts, ignore_index=True) for parts in zip(*arms, strict=True))
    if qc is None:
        qc = scores[["dataset", "preprocess", "labels", "subject"]].drop_duplicates()
        qc = qc.assign(recording=qc["subject"], status="kept", conditions="rest", epochs=10, epochs_kept=9)
    comparisons = corrected(pd.DataFrame(tests) if tests else pd.DataFrame(columns=columns))
    return (
        Results(scores, predictions, comparisons, qc, tables, Experiment().to_toml(), provenance).write(folder).folder
    )


_MEASURE = """<script>
document.querySelectorAll("details").forEach(details => details.open = true);
const faults = [];
for (const svg of document.querySelectorAll("svg")) {
  const sheet = svg.getBoundingClientRect();
  const texts = [...svg.querySelectorAll("text")].filter(text => text.textContent);
  const boxes = texts.map(text => text.getBoundingClientRect());
  boxes.forEach((a, i) => {
    const name = `${svg.ariaLabel}: '${texts[i].textContent}'`;
    if (a.left < sheet.left || a.right > sheet.right || a.top < sheet.top || a.bottom > sheet.bottom)
      faults.push(`${name} is cut off`);
    boxes.slice(0, i).forEach((b, j) => {
      if (a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)
        faults.push(`${name} overlaps '${texts[j].textContent}'`);
    });
  });
}
const found = {faults, labels: document.querySelectorAll("text").length};
document.body.textContent = "@@" + encodeURIComponent(JSON.stringify(found)) + "@@";
</script>"""
_FLAGS = """--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --window-size=1000,800 --dump-dom""".split()
# Even so Chromium calls its maker's servers, so no name resolves and it gets a network of its own, as root.
_FLAGS += ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]


def measured_in_browser(report, scratch):
    """How many labels Chromium lays out, and which of them overlap or leave their figure."""
    page = report.read_text("utf-8").replace("default-src 'none'", "default-src 'none'; script-src 'unsafe-inline'")
    (copy := scratch / "measured.html").write_text(page + _MEASURE, "utf-8")
    command = [
        *own_network(),
        shutil.which("chromium"),
        *_FLAGS,
        f"--user-data-dir={scratch / 'profile'}",
        copy.as_uri(),
    ]
    dump = subprocess.run(command, capture_output=True, text=True, check=True, timeout=240).stdout
    return json.loads(unquote(dump.split("@@")[1]))
