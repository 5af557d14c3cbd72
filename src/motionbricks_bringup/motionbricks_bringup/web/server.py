"""viser's server behind the gate, with a second socket on its port for the driving controls."""

import asyncio
import contextlib
import errno
import json
import logging
import socket
from collections.abc import Awaitable, Callable, Iterator
from contextvars import ContextVar
from functools import partial
from http import HTTPStatus
from pathlib import Path
from queue import SimpleQueue
from typing import Any
from unittest.mock import patch

import viser
from websockets.asyncio.server import ServerConnection, serve
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from g1_model.errors import InputError, MotionBricksError
from motionbricks_bringup.web.gate import PAGE_HEADERS, Gate

FIRST_PORT = 8029
STATUS_PERIOD = 0.1  # s. The page answers each status with the keys that are held.
# A browser that has given a command, and vanishes without closing its sockets, counts as closed
# after the sum of these, s. Until then it has more time, to load the scene over a slow network.
PING_PERIOD, PING_TIMEOUT, CLOSE_TIMEOUT = 0.5, 2.5, 0.2
LOADING_TIMEOUT = 60.0
CONTROLS_ROUTE = "controls"
_VISER_PAGE = Path(viser.__file__).parent / "client/build/index.html"
_CONTROLS_PAGE = Path(__file__).with_name("controls.html")
# Browsers open connections that they never use, and websockets logs a traceback for each.
_QUIET = logging.getLogger(__name__)
_QUIET.addFilter(lambda record: record.msg != "opening handshake failed")
_SENDER: ContextVar[ServerConnection] = ContextVar("sender")  # Whose event viser is handling.


class _PrivateViser(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """Refuse to open viser's tunnel from the internet, which any client may ask for."""


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in [port] if port else range(FIRST_PORT, FIRST_PORT + 100):
        try:
            return socket.create_server((host, candidate), family=family)
        except (OSError, OverflowError, TypeError) as error:
            failure = f"the view cannot listen on {host}, port {candidate}: {error}"
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                break
    raise InputError(failure)


class Server:
    """Serves the page, and queues all that browsers ask for, to be done on the owner's thread.

    Args:
        host: The address to listen on.
        port: 0 takes the first free one from `FIRST_PORT`.
        on_controls: Is called with a page's controls and their message, or None once closed.

    Attributes:
        viser: The scene and the panel.
        url: What to open.
        status: JSON for every page's controls, which the owner keeps fresh.
        pages: The controls that are connected.
    """

    def __init__(self, host: str, port: int, on_controls: Callable[[object, Any], None]) -> None:
        self._socket = _listen(host, port)
        address, port = self._socket.getsockname()[:2]
        self._gate = Gate(address)
        name = {"0.0.0.0": socket.gethostname(), "::": socket.gethostname()}.get(address, address)
        self.url = f"http://{f'[{name}]' if ':' in name else name}:{port}{self._gate.root}"
        self.status = ""
        self.pages: set[object] = set()
        self._on_controls = on_controls
        self._requests: SimpleQueue[Callable[[], None]] = SimpleQueue()
        start, tag, end = _VISER_PAGE.read_bytes().rpartition(b"</body>")
        self._page = start + _CONTROLS_PAGE.read_bytes() + tag + end
        self._guarded = False
        # viser has no hook for requests, so its one call of `serve` is given ours. Its banner
        # would name an address that lacks the key.
        with (
            patch("websockets.asyncio.server.serve", self._serve),
            contextlib.redirect_stdout(None),
        ):
            self.viser = _PrivateViser("127.0.0.1", 0, label="G1", verbose=False)
        if not self._guarded:
            self.close()
            raise MotionBricksError(f"viser {viser.__version__} cannot be guarded; install 1.1")

    def later(self, callback: Callable[[Any], None]) -> Callable[[Any], Any]:
        """A callback for viser that only queues `callback`, in the order of the events."""

        async def queue(event: Any) -> None:
            if sender := _SENDER.get(None):
                sender.ping_timeout, sender.close_timeout = PING_TIMEOUT, CLOSE_TIMEOUT
            self._requests.put(partial(callback, event))

        return queue

    def requests(self) -> Iterator[Callable[[], None]]:
        """Take what has been queued so far."""
        return (self._requests.get() for _ in range(self._requests.qsize()))

    def close(self) -> None:
        """Disconnect every browser."""
        with contextlib.redirect_stdout(None):
            self.viser.stop()

    def _serve(
        self, show: Callable[[ServerConnection], Awaitable[None]], *_: object, **options: Any
    ) -> serve:
        async def connect(connection: ServerConnection) -> None:
            assert connection.request
            _SENDER.set(connection)
            controls = self._gate.route(connection.request.path) == CONTROLS_ROUTE
            await (self._run_controls if controls else show)(connection)

        self._guarded = True
        options |= {
            "process_request": self._answer,
            "max_size": 2**16,
            "ping_interval": PING_PERIOD,
        }
        options |= dict.fromkeys(["open_timeout", "ping_timeout", "close_timeout"], LOADING_TIMEOUT)
        return serve(connect, sock=self._socket, logger=_QUIET, **options)

    def _answer(self, connection: ServerConnection, request: Request) -> Response | None:
        host, origin = (",".join(request.headers.get_all(name)) for name in ("Host", "Origin"))
        websocket = "Upgrade" in request.headers
        try:
            self._gate.admit(request.path, host, origin, websocket)
        except InputError as error:
            return connection.respond(HTTPStatus.FORBIDDEN, f"Refused: {error}.\n")
        route = self._gate.route(request.path)
        if websocket and route in ("", CONTROLS_ROUTE):
            return None
        if route:  # That includes a query, by which a link could point the page at another server.
            return connection.respond(HTTPStatus.NOT_FOUND, f"The view is at {self._gate.root}\n")
        headers = Headers({**PAGE_HEADERS, "Content-Length": str(len(self._page))})
        return Response(HTTPStatus.OK, "OK", headers, self._page)

    async def _run_controls(self, connection: ServerConnection) -> None:
        self.pages.add(connection.id)
        reporting = asyncio.create_task(self._report(connection))
        try:
            with contextlib.suppress(ConnectionClosed, ValueError):
                async for text in connection:
                    self._requests.put(partial(self._on_controls, connection.id, json.loads(text)))
        finally:
            reporting.cancel()
            self._requests.put(partial(self._on_controls, connection.id, None))
            self.pages.discard(connection.id)

    async def _report(self, connection: ServerConnection) -> None:
        with contextlib.suppress(ConnectionClosed):
            while True:
                if self.status:
                    await connection.send(self.status)
                await asyncio.sleep(STATUS_PERIOD)
