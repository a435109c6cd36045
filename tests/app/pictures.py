"""Redraw the pictures of docs/app.md, from the simulated headset. `make pictures` runs this file."""

import contextlib
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from app_driver import browser, do_blocks, move_into_own_network, opened, running_app, screen_of, wait_for_points

IMAGES = Path(__file__).parents[2] / "docs/images"


def draw(page):
    page.get_by_text("electrodes are good").wait_for()
    page.wait_for_timeout(1500)
    page.screenshot(path=IMAGES / "app-fit.png", full_page=True)
    page.press("#code", "Enter")
    do_blocks(page, 12)
    screen_of(page, "verdict")
    page.screenshot(path=IMAGES / "app-verdict.png", full_page=True)
    page.press("#use", "Enter")
    for windows, level, mark in ((35, "high", "hard task"), (80, "low", "easy task"), (110, "high", "hard again")):
        wait_for_points(page, windows)
        page.press(f"[data-level={level}]", "Enter")
        page.fill("#mark", mark)
        page.press("#set-mark", "Enter")
    page.locator("#set-mark").blur()
    wait_for_points(page, 130)
    page.screenshot(path=IMAGES / "app-watch.png", full_page=True)


if __name__ == "__main__":
    move_into_own_network()
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        running_app("--board", "simulated", "--speed", 5) as (_, address),
        browser(viewport={"width": 1160, "height": 700}) as context,
    ):
        draw(opened(context, address))
