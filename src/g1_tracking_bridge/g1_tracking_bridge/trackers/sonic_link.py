"""Where SONIC is, and the ZMQ sockets at either end of a stream."""

import socket
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import zmq

from g1_model.errors import InputError

_QUEUE = 10  # Messages that may wait for a slow peer. Later ones are dropped.
_LINGER = 200  # ms for the last messages to leave


@dataclass(frozen=True)
class SonicLink:
    """Two addresses, each `tcp://HOST:PORT`. The defaults are SONIC's own, on loopback.

    Attributes:
        stream: What we bind: SONIC's `--zmq-host` and `--zmq-port`.
        feedback: What SONIC binds: its host and `--zmq-out-port`.
    """

    stream: str = "tcp://127.0.0.1:5556"
    feedback: str = "tcp://127.0.0.1:5557"


# Between sockets that share a context. Nothing outside the process can reach it.
IN_PROCESS = SonicLink("inproc://stream", "inproc://feedback")


class Sockets:
    """Publishes at one address, and subscribes at another. Only opening and closing can block.

    Args:
        bind: Where to publish.
        connect: Where the other end publishes.
        topics: What to subscribe to.
        context: The one that both ends of `IN_PROCESS` share, and that `close` ends.
    """

    def __init__(
        self, bind: str, connect: str, topics: Collection[bytes], context: zmq.Context | None = None
    ) -> None:
        if context is None:
            bind, connect = _tcp_endpoint(bind), _tcp_endpoint(connect)
        self._context = context or zmq.Context()
        self._topics = topics
        self._wanted: set[bytes] = set()
        # To a subscriber this is a PUB socket. It also says who is listening.
        self._out, self._in = self._context.socket(zmq.XPUB), self._context.socket(zmq.SUB)
        self._out.sndhwm = _QUEUE
        try:
            self._out.bind(bind)
        except zmq.ZMQError as error:
            self.close()
            raise InputError(f"cannot publish at {bind}: {error.strerror}") from error
        self._in.connect(connect)
        for topic in topics:
            self._in.subscribe(topic)

    def send(self, topic: bytes, message: bytes) -> None:
        """Publish, to whoever is listening now."""
        self._out.send(topic + message)

    def receive(self) -> Iterator[tuple[bytes, bytes]]:
        """Each topic and message that has come since the last call."""
        for data in _waiting(self._in):
            for topic in filter(data.startswith, self._topics):
                yield topic, data.removeprefix(topic)

    def is_wanted(self, topic: bytes) -> bool:
        """Whether a peer is connected that has subscribed to `topic`."""
        for event in _waiting(self._out):
            (self._wanted.add if event[:1] == b"\1" else self._wanted.discard)(event[1:])
        return topic in self._wanted

    def close(self) -> None:
        """Let the last messages leave, and free the port."""
        self._context.destroy(_LINGER)


def _waiting(source: zmq.Socket) -> Iterator[bytes]:
    while source.poll(0):
        yield source.recv()


def _tcp_endpoint(address: str) -> str:
    host, _, port = address.strip().removeprefix("tcp://").rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 2**16:
        raise InputError(f"the address {address!r} is not tcp://HOST:PORT")
    try:
        return f"tcp://{socket.gethostbyname(host.replace('*', '0.0.0.0'))}:{int(port)}"
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot find the host of {address!r}: {error}") from error
