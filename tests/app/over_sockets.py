"""The app's guards, and its sources that need a library of their own: BrainFlow's two test boards, and LSL."""

import asyncio
import json
import sys
from urllib.parse import urlsplit

import numpy as np
import psutil
from click.testing import CliRunner
from tornado.httpclient import AsyncHTTPClient, HTTPClientError, HTTPRequest
from tornado.websocket import websocket_connect

from app_driver import PATIENCE, running_app
from mindload.cli import main as command_line


class Page:
    def __init__(self, socket):
        self.socket = socket

    def ask(self, do, **details):
        self.socket.write_message(json.dumps({"do": do, **details}))

    async def until(self, kind, holds=bool):
        async with asyncio.timeout(PATIENCE):
            while True:
                message = json.loads(await self.socket.read_message())
                if message["type"] == kind and holds(message):
                    return message

    async def watched(self, windows, **choice):
        """Connect, and give the first points."""
        self.ask("connect", choice=choice)
        await self.until("state", lambda state: state["screen"] == "watch")
        points = []
        while len(points) < windows:
            points += (await self.until("points"))["points"]
        return points

    def leave(self):
        self.ask("next")
        self.ask("disconnect")


async def statuses(address, headers):
    """Of the page, and of its socket."""
    page = await AsyncHTTPClient().fetch(address, headers=headers, raise_error=False)
    try:
        (await websocket_connect(HTTPRequest(f"ws{address[4:]}socket", headers=headers))).close()
    except HTTPClientError as error:
        return page.code, error.code
    return page.code, 101


async def check_guards(server, address):
    port = urlsplit(address).port
    listening = [own.laddr for own in psutil.Process(server.pid).net_connections() if own.status == "LISTEN"]
    assert listening == [("127.0.0.1", port)]
    for own in (f"127.0.0.1:{port}", f"localhost:{port}"):
        assert await statuses(address, {"Host": own, "Origin": f"http://{own}"}) == (200, 101)
    for headers in (
        {"Origin": "http://other.example"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": f"other.example:{port}", "Origin": f"http://other.example:{port}"},
    ):
        assert await statuses(address, headers) == (403, 403), headers
    assert (await AsyncHTTPClient().fetch(f"{address}%2e%2e/server.py", raise_error=False)).code == 403


async def lsl_with_a_loss(page, microvolts):
    """As the OpenBCI GUI sends: without names."""
    from mne_lsl import lsl

    def sender():
        return lsl.StreamOutlet(lsl.StreamInfo("obci_eeg1", "EEG", 8, 250, "float32", "openbcigui"))

    async def send(outlet):
        assert await asyncio.to_thread(outlet.wait_for_consumers, PATIENCE)
        outlet.push_chunk(np.ascontiguousarray(microvolts.T, np.float32))

    outlet = sender()
    page.ask("search")
    [offer] = (await page.until("state", lambda state: state.get("streams")))["streams"]
    points, _ = await asyncio.gather(page.watched(3, kind="stream", name=offer["name"]), send(outlet))
    del outlet
    await page.until("state", lambda state: state["source"]["status"] == "lost")
    await page.until("points", lambda own: own["points"][0]["quality"] == "no signal")
    outlet = sender()
    await send(outlet)
    await page.until("points", lambda own: own["points"][-1]["quality"] != "no signal")
    page.ask("stop")
    await page.until("state", lambda state: not state["sitting"]["watch"]["running"])
    return points


async def through_the_app(server, address):
    await check_guards(server, address)
    page = Page(await websocket_connect(f"ws{address[4:]}socket"))
    page.ask("rate", rating=99)
    await page.until("refused")
    found = {"synthetic": await page.watched(1, kind="board", name="synthetic", channels=sys.argv[1] + ",-" * 8)}
    page.leave()
    found["playback"] = await page.watched(3, kind="board", name="playback:cyton=cyton.csv")
    page.leave()
    return found | {"lsl": await lsl_with_a_loss(page, np.loadtxt("cyton.csv")[:, 1:9].T)}


def main():
    with running_app("--decoder", "my.decoder", "--out", "study") as (server, address):
        found = asyncio.run(through_the_app(server, address))
    assert server.returncode == 0
    words = ["live", "my.decoder", "--board", "playback:cyton=cyton.csv", "--seconds", "4"]
    printed = CliRunner().invoke(command_line, words, catch_exceptions=False).stdout
    print(json.dumps(found | {"live": list(map(json.loads, printed.splitlines()))}))


if __name__ == "__main__":
    main()
