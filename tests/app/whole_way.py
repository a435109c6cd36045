"""In a real browser, by keyboard: from the simulated headset to the gauge, past a reload, a second tab and a kill."""

from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect

from app_driver import PATIENCE, browser, do_blocks, opened, points_of, running_app, screen_of, wait_for_points

SPEED = 40
MARK = '<img src="x"> =1+1'


def calibrate_in_part(page):
    screen_of(page, "connect")
    page.press("#simulate", "Enter")
    expect(page.locator("#fit-summary")).to_have_text("All 14 electrodes are good")
    expect(page.locator("#origin")).to_contain_text("Simulated")
    page.fill("#code", MARK)
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_contain_text(MARK)
    page.fill("#code", "P-1")
    page.keyboard.press("Enter")
    screen_of(page, "instructions")
    page.press("[data-practise=low]", "Enter")
    expect(page.locator("#practised-low")).to_contain_text("of 10 were right")
    do_blocks(page, 2)
    page.reload()
    do_blocks(page, 1)
    screen_of(page, "rating")


def finish(page):
    page.get_by_label("Resume P1").press("Enter")
    assert screen_of(page, "rating", "instructions") == "rating"
    expect(page.locator("#rating-progress")).to_contain_text("Block 5 of 12")
    do_blocks(page, 9)
    expect(page.locator("#headline")).to_have_text("This decoder works")


def watch(page, second):
    page.press("#use", "Enter")
    screen_of(page, "watch")
    wait_for_points(page, 30)
    page.press("[data-level=high]", "Enter")
    page.fill("#mark", MARK)
    page.keyboard.press("Enter")
    expect(second.locator("#marks")).to_contain_text(MARK)
    assert not second.locator("main img").count()
    page.reload()
    screen_of(page, "watch")
    switched = len(points_of(page))
    wait_for_points(page, switched + 30)
    page.press("#stop", "Enter")
    for tab in (page, second):
        expect(tab.locator("#reading")).to_have_text("Stopped.")
    assert points_of(page) == points_of(second)
    loads = [point["load"] for point in points_of(page)]
    easy, hard = ([load for load in own if load is not None] for own in (loads[:30], loads[-25:]))
    assert sum(easy) / len(easy) < 0.5 < sum(hard) / len(hard)
    page.set_viewport_size({"width": 768, "height": 1024})
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def main():
    expect.set_options(timeout=1000 * PATIENCE)
    options = ("--out", Path("study"), "--speed", SPEED)
    with browser(viewport={"width": 1024, "height": 700}, reduced_motion="reduce") as context:
        with running_app(*options) as (server, address):
            page = opened(context, address)
            calibrate_in_part(page)
            server.kill()
        expect(page.locator("#trouble")).to_contain_text("not running")
        with running_app(*options, "--board", "simulated", port=urlsplit(address).port):
            finish(page)
            watch(page, opened(context, address))


if __name__ == "__main__":
    main()
