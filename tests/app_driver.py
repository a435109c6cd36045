"""Running `mindload app` and a browser on it, for tests and benchmarks, in a network that has loopback alone."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from isolation import heed_ctrl_c, own_network

PATIENCE = 180  # seconds; nothing is timed, and the machine may be busy
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Answers each letter as the rule demands, by the keys that a participant would press.
PARTICIPANT = """
addEventListener("DOMContentLoaded", () => {
  const [letter, rule] = ["letter", "cue-rule"].map((id) => document.getElementById(id));
  let seen = [];
  window.drawn = [];
  new MutationObserver(() => (seen = [])).observe(document.getElementById("block"), { attributes: true });
  new MutationObserver(() => {
    if (letter.textContent === "+") return;
    window.drawn.push(performance.timeOrigin + performance.now());
    seen.push(letter.textContent);
    const isMatch = seen.at(-1) === (rule.textContent.startsWith("Easy") ? "X" : seen.at(-3));
    document.dispatchEvent(new KeyboardEvent("keydown", { key: isMatch ? "j" : "f" }));
  }).observe(letter, { childList: true });
});
"""


def move_into_own_network():
    """For a script that is run by hand: start it again where there is loopback alone."""
    if "MINDLOAD_ALONE" not in os.environ:
        words = own_network(needs_loopback=True) or sys.exit("This needs a network namespace.")
        settings = {"MINDLOAD_ALONE": "1", "LSLAPICFG": str(Path(__file__).parent / "tools/data/loopback.cfg")}
        os.execvpe(words[0], [*words, sys.executable, *sys.argv], os.environ | settings)


@contextmanager
def running_app(*words, port=0):
    """The server's process and its address. It is ended with Ctrl-C, unless it has been killed."""
    command = [sys.executable, "-m", "mindload", "app", "--no-browser", "--port", port, *words]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c) as server:
        try:
            yield server, re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)


@contextmanager
def browser(**options):
    """A browser's context, which fails if any of its pages has an error or asks another host for anything."""
    from playwright.sync_api import sync_playwright

    faults = []
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS).new_context(**options)
        context.set_default_timeout(1000 * PATIENCE)
        context.add_init_script(PARTICIPANT)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        context.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        try:
            yield context
        finally:
            assert not faults, faults


def opened(context, address):
    page = context.new_page()
    page.goto(address)
    return page


def screen_of(page, *names):
    """Wait for one of these screens, and name it."""
    return page.wait_for_selector(", ".join(f"section#{name}:not([hidden])" for name in names)).get_attribute("id")


def do_blocks(page, count):
    """From the instructions or a running block, up to the last rating. A block that breaks off is begun again."""
    for _ in range(count):
        while screen_of(page, "instructions", "rating") == "instructions":
            page.press("#begin", "Enter")
            screen_of(page, "block", "rating")
        asked = page.text_content("#rating-progress")
        page.keyboard.press("3" if page.text_content("#cue-rule").startswith("Easy") else "7")
        page.wait_for_function(
            "asked => rating.hidden || document.getElementById('rating-progress').textContent !== asked", arg=asked
        )


def points_of(page):
    """The gauge's windows, as the page holds them."""
    return page.evaluate("import('./history.js').then((history) => history.points)")


def wait_for_points(page, count):
    while len(points_of(page)) < count:
        page.wait_for_timeout(100)
