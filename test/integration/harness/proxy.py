"""A way to the sandbox's broker whose connections can be cut, or fall silent at a chosen request."""

import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from .polling import eventually

# The protocol's numbers for kinds of request.
PRODUCE = 0
END_TRANSACTION = 26


def _as_advertised(address: Any) -> bytes:
    """How a host and port stand in the broker's answers."""
    host, port = address
    return str(host).encode() + int(port).to_bytes(4)


def _hang_up(*connections: socket.socket) -> None:
    for connection in connections:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


@dataclass
class Silence:
    at: int
    delivers: bool
    after: int | None
    clients: set[socket.socket] = field(default_factory=set)

    def passes(self, client: socket.socket, kind: int) -> bool:
        if client in self.clients:
            return False
        if self.after is None and kind == self.at:
            self.clients.add(client)
            return self.delivers
        if kind == self.after:
            self.after = None
        return True


class Proxy(socketserver.ThreadingTCPServer):
    """Puts its own address for the broker's in every answer, or clients would go round it."""

    def __init__(self, broker: str) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        host, port = broker.split(":")
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.clients: set[socket.socket] = set()
        self._broker = (host, int(port))
        self._silence: Silence | None = None
        self._lock = threading.Lock()

    def cut(self) -> int:
        """Ends every connection, and says how many there were."""
        clients = list(self.clients)
        _hang_up(*clients)
        return len(clients)

    @contextmanager
    def silent(self, at: int, delivers: bool = False, after: int | None = None) -> Iterator[set[socket.socket]]:
        """A connection that sends a request of the kind `at` carries nothing more, and is cut when the block ends.

        With `delivers`, the broker still gets that request. With `after`, one of that kind must pass first.
        Yields the growing set of silent connections.
        """
        silence = self._silence = Silence(at, delivers, after)
        try:
            yield silence.clients
        finally:
            with self._lock:
                _hang_up(*silence.clients)
                self._silence = None

    def finish_request(self, request: Any, client_address: Any) -> None:
        self.clients.add(request)
        # The broker may be down.
        with suppress(ConnectionError), socket.create_connection(self._broker) as broker:
            answers = threading.Thread(target=self._relay, args=(broker, request))
            answers.start()
            self._relay(request, broker)
            answers.join()
        self.clients.remove(request)

    def _relay(self, source: socket.socket, sink: socket.socket) -> None:
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError), source.makefile("rb") as frames:
            while size := frames.read(4):
                frame = frames.read(int.from_bytes(size))
                frame = frame.replace(_as_advertised(self._broker), _as_advertised(self.server_address))
                if self._passes(source, sink, frame):
                    sink.sendall(size + frame)
        _hang_up(source, sink)

    def _passes(self, source: socket.socket, sink: socket.socket, frame: bytes) -> bool:
        with self._lock:
            if self._silence is None:
                return True
            if source in self.clients:
                return self._silence.passes(source, int.from_bytes(frame[:2]))
            return sink not in self._silence.clients


@contextmanager
def proxy_to(broker: str) -> Iterator[Proxy]:
    with Proxy(broker) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.05,)).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
            eventually(proxy.cut, 0)
