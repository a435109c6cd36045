"""The web server: the page's files, and one WebSocket per page. It answers this machine's own page alone."""

from __future__ import annotations

import asyncio
import json
import logging
import threading
import time
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import scipy.signal  # noqa: F401 (now, so that the first window does not wait, and so that its BLAS is limited)
from pydantic import ValidationError
from threadpoolctl import threadpool_limits
from tornado import httpserver, netutil, web, websocket

from mindload import MindloadError
from mindload.errors import log

from . import requests
from .sources import Setup
from .station import TICK_SECONDS, Station

PAGE = Path(__file__).with_name("page")
LOOPBACK = "127.0.0.1"
LONGEST_REQUEST = 32_000  # bytes
MOST_UNSENT = 2000  # messages to a page that has stopped reading; it gets the whole state again when it returns
# Some Windows machines register .js as plain text, which no browser runs as a module.
TYPES = {".html": "text/html; charset=utf-8", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Guarded(web.RequestHandler):
    """Any web page can make a browser call loopback, and by pointing its own name there it could read the answer."""

    def set_default_headers(self) -> None:
        for name, value in HEADERS.items():
            self.set_header(name, value)

    def prepare(self) -> None:
        headers, host = self.request.headers, self.request.host.lower()
        is_own_host = host in self.settings["hosts"]
        is_own_origin = headers.get("Origin", f"http://{host}") == f"http://{host}"
        is_own_request = headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        if not (is_own_host and is_own_origin and is_own_request):
            raise web.HTTPError(403)


class Files(Guarded, web.StaticFileHandler):
    def get_content_type(self) -> str:
        return TYPES.get(Path(self.absolute_path or "").suffix, "application/octet-stream")


class Socket(Guarded, websocket.WebSocketHandler):
    def initialize(self, station: Station, pages: set[Socket]) -> None:
        self.station, self.pages, self._unsent = station, pages, 0

    def open(self, *args: str, **kwargs: str) -> None:
        self.set_nodelay(True)
        self.pages.add(self)
        self.station.welcome(lambda message: self.send(json.dumps(message)))

    def on_close(self) -> None:
        self.pages.discard(self)

    def on_message(self, message: str | bytes) -> None:
        try:
            request = requests.REQUESTS.validate_json(message)
        except ValidationError as error:
            self.send(json.dumps({"type": "refused", "why": error.errors()[0]["msg"]}))
            return
        if isinstance(request, requests.Ping):
            self.send(json.dumps({"type": "pong", "sent": request.sent, "time": time.monotonic()}))
        else:
            self.station.handle(request)

    def send(self, text: str) -> None:
        if self._unsent > MOST_UNSENT:
            self.close()
        with suppress(websocket.WebSocketClosedError):
            self.write_message(text).add_done_callback(self._sent)
            self._unsent += 1

    def _sent(self, sending: asyncio.Future[None]) -> None:
        self._unsent -= 1
        if not sending.cancelled():
            sending.exception()  # a page that has gone is no error


class _ReadersWarnings(logging.Handler):
    """Shows on the page what a source warns of while it is opened, such as the sites that it assumes."""

    def __init__(self, station: Station) -> None:
        super().__init__(logging.WARNING)
        self.station, self.loop = station, asyncio.get_running_loop()

    def emit(self, record: logging.LogRecord) -> None:
        feed = self.station.feed
        if feed and record.thread == feed.ident and not self.station.monitor:
            self.loop.call_soon_threadsafe(self.station.changed, record.getMessage())


async def serve(setup: Setup, port: int, opens_browser: bool) -> None:
    """Until Ctrl-C."""
    pages: set[Socket] = set()

    def send(message: dict[str, Any]) -> None:
        text = json.dumps(message)
        for page in list(pages):
            page.send(text)

    station = Station(setup, send)
    address = _listen(port, {"station": station, "pages": pages})
    click.echo(f"The app is at {address}\nRecordings go to {setup.folder.absolute()}\nCtrl-C ends it.")
    warnings = _ReadersWarnings(station)
    log.addHandler(warnings)
    try:
        with threadpool_limits(1):  # waking threads takes longer than a window's arithmetic
            if setup.choice:
                station.connect(setup.choice)
            if opens_browser:
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            while True:
                await asyncio.sleep(TICK_SECONDS)
                station.tick()
    finally:
        log.removeHandler(warnings)
        await station.close()


def _listen(port: int, shared: dict[str, Any]) -> str:
    """Start answering, and give the page's address."""
    try:
        sockets = netutil.bind_sockets(port, LOOPBACK)
    except OSError as error:
        raise MindloadError(
            f"Cannot listen on port {port}: {error.strerror}. If the app is running already, open "
            f"http://{LOOPBACK}:{port}/. Otherwise choose another --port."
        ) from None
    port = sockets[0].getsockname()[1]
    application = web.Application(
        [("/socket", Socket, shared), ("/(.*)", Files, {"path": str(PAGE), "default_filename": "index.html"})],
        hosts={f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")},
        websocket_max_message_size=LONGEST_REQUEST,
        log_function=lambda handler: None,
    )
    httpserver.HTTPServer(application, max_body_size=LONGEST_REQUEST).add_sockets(sockets)
    return f"http://{LOOPBACK}:{port}/"
