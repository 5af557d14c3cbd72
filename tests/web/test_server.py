"""Who may reach the view's server."""

import json
import socket
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
import viser
from msgpack import packb
from websockets.exceptions import InvalidStatus
from websockets.frames import Frame, Opcode
from websockets.sync.client import connect

from g1_model.errors import InputError
from motionbricks_bringup.web import server as server_module
from motionbricks_bringup.web.gate import Gate
from motionbricks_bringup.web.server import Server

PATIENCE = 60.0  # s


class Served:
    def __init__(self):
        self.heard = []
        self.server = Server("127.0.0.1", 0, lambda _, message: self.heard.append(message))
        self.address = urlsplit(self.server.url)

    def get(self, path, host=None):
        connection = HTTPConnection(self.address.netloc, timeout=PATIENCE)
        connection.request("GET", path, headers={"Host": host or self.address.netloc})
        response = connection.getresponse()
        return response.status, response.headers, response.read()

    def connect(self, path, host, origin):
        """`host` goes only into the header: the socket is always the server's own."""
        return connect(
            f"ws://{host}{path}",
            sock=socket.create_connection(("127.0.0.1", self.address.port)),
            origin=origin,
            subprotocols=[f"viser-v{viser.__version__}"],
            open_timeout=PATIENCE,
            max_size=None,
        )

    def until_heard(self, count):
        deadline = time.monotonic() + PATIENCE
        while len(self.heard) < count and time.monotonic() < deadline:
            for request in self.server.requests():
                request()
            time.sleep(0.01)
        return self.heard


@pytest.fixture(scope="module")
def served():
    served = Served()
    served.server.status = "{}"
    yield served
    served.server.close()


@pytest.mark.parametrize("path", ["/", "/controls"])
@pytest.mark.parametrize("host", ["127.0.0.1:8029", "localhost:9000", "[::1]:8029"])
def test_its_own_page_connects(served, path, host):
    """It does so under any of this computer's names, and on any port that ssh may forward."""
    with served.connect(path, host, f"http://{host}") as connection:
        assert connection.recv(PATIENCE)


@pytest.mark.parametrize("path", ["/", "/controls"])
@pytest.mark.parametrize(
    ("host", "origin"),
    [
        ("127.0.0.1:8029", "http://other.test"),
        ("127.0.0.1:8029", "http://127.0.0.1:8888"),
        ("127.0.0.1:8029", "null"),
        ("127.0.0.1:8029", None),
        ("rebound.test:8029", "http://rebound.test:8029"),
        ("127.0.0.1.rebound.test", "http://127.0.0.1.rebound.test"),
        ("localhost.rebound.test", "http://localhost.rebound.test"),
    ],
)
def test_other_pages_do_not(served, path, host, origin):
    """Neither socket admits another origin, or a name that DNS has pointed at this computer."""
    with pytest.raises(InvalidStatus, match="403"):
        served.connect(path, host, origin)


def test_the_page(served):
    """It has the controls, cannot be framed or pointed at another server, and needs our name."""
    status, headers, body = served.get("/")
    assert status == 200
    assert b'id="g1-pad"' in body
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert served.get("/?websocket=ws://other.test")[0] == 404
    assert served.get("/", host="rebound.test")[0] == 403


def test_beyond_loopback_it_needs_the_key(monkeypatch):
    """Any name is served there, but only under the printed path, and only to its own page."""
    monkeypatch.setattr(server_module, "Gate", lambda _: Gate("0.0.0.0"))
    served = Served()
    try:
        root, host = served.address.path, "jetson.test:8029"
        assert len(root) > 20
        assert root != Gate("0.0.0.0").root
        assert served.get(root, host)[0] == 200
        for wrong in ("/", root[:-2], "/%C3%A9"):
            status, _, body = served.get(wrong)
            assert status == 403
            assert root.encode() not in body
        for path, origin in (("/controls", f"http://{host}"), (root, "http://other.test")):
            with pytest.raises(InvalidStatus, match="403"):
                served.connect(path, host, origin)
        with served.connect(f"{root}controls", host, f"http://{host}") as connection:
            connection.send(json.dumps({"press": "stop"}))
        assert served.until_heard(2) == [{"press": "stop"}, None]
    finally:
        served.server.close()


def test_a_vanished_browser_counts_as_closed(monkeypatch):
    """One that has caused an event, and then answers no ping, is dropped with its socket open."""
    monkeypatch.setattr(server_module, "PING_TIMEOUT", 0.1)
    monkeypatch.setattr(
        server_module, "LOADING_TIMEOUT", None
    )  # So that only the first can end it.
    served = Served()
    server, host = served.server, served.address.netloc
    server.viser.on_client_connect(server.later(lambda _: served.heard.append("came")))
    server.viser.on_client_disconnect(server.later(lambda _: served.heard.append("went")))
    camera = {"type": "ViewerCameraMessage", "wxyz": [1, 0, 0, 0]}
    camera |= dict.fromkeys(["position", "look_at", "up_direction"], (0, 0, 1))
    camera |= dict.fromkeys(["fov", "near", "far", "image_height", "image_width"], 1)
    try:
        with socket.create_connection(("127.0.0.1", served.address.port)) as peer:
            handshake = (
                f"GET / HTTP/1.1\r\nHost: {host}\r\nOrigin: http://{host}\r\n"
                "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
                f"Sec-WebSocket-Protocol: viser-v{viser.__version__}\r\n"
                "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
            )
            peer.sendall(
                handshake.encode() + Frame(Opcode.BINARY, packb(camera)).serialize(mask=True)
            )
            assert served.until_heard(2) == ["came", "went"]
    finally:
        server.close()


def test_no_tunnel_is_opened(served, monkeypatch):
    """Left to itself, viser shares the view on the internet at any client's request."""
    monkeypatch.setattr("viser._viser.ViserTunnel", lambda *_: pytest.fail("a tunnel was opened"))
    assert served.server.viser.request_share_url() is None


def test_a_port_that_cannot_be_had(served):
    """One that was asked for is refused by name, where viser would take another, or hang."""
    for port in (served.address.port, 70000, -1):
        with pytest.raises(InputError, match=f"port {port}"):
            Server("127.0.0.1", port, print)
