"""A way to the sandbox's broker whose connections can be cut."""

import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .polling import eventually


def _as_advertised(address: Any) -> bytes:
    """How a host and port stand in the broker's answers."""
    host, port = address
    return str(host).encode() + int(port).to_bytes(4)


def _hang_up(*connections: socket.socket) -> None:
    for connection in connections:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


class Proxy(socketserver.ThreadingTCPServer):
    """Puts its own address for the broker's in every answer, or clients would go round it."""

    def __init__(self, broker: str) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        host, port = broker.split(":")
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.clients: set[socket.socket] = set()
        self._broker = (host, int(port))

    def cut(self) -> int:
        """Ends every connection, and says how many there were."""
        clients = list(self.clients)
        _hang_up(*clients)
        return len(clients)

    def finish_request(self, request: Any, client_address: Any) -> None:
        self.clients.add(request)
        with socket.create_connection(self._broker) as broker:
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
                sink.sendall(size + frame.replace(_as_advertised(self._broker), _as_advertised(self.server_address)))
        _hang_up(source, sink)


@contextmanager
def proxy_to(broker: str) -> Iterator[Proxy]:
    with Proxy(broker) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.05,)).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
            eventually(proxy.cut, 0)
