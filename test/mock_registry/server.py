"""The REST interface, and the faults that a test can ask for."""

import contextlib
import json
import socket
import ssl
import threading
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from .store import Json, Refusal, Store, context_of, qualified


def answer(store: Store, method: str, target: str, request: Json) -> object:
    url = urlsplit(target)
    path = [unquote(part) for part in url.path.strip("/").split("/")]
    query = dict(parse_qsl(url.query))
    context = "."
    if path[0] == "contexts" and len(path) > 2:
        context, path = "." + path[1].removeprefix("."), path[2:]
    if path[0] == "subjects" and len(path) > 1:
        path[1] = qualified(path[1], context)
    hint = qualified(query.get("subject", ""), context)
    permanent = query.get("permanent", "").lower() == "true"
    deleted = permanent or query.get("deleted", "").lower() == "true"
    match [method, *path]:
        case ["GET", "schemas", "types"]:
            return ["AVRO", "JSON", "PROTOBUF"]
        case ["GET", "schemas", "ids", number] if number.removeprefix("-").isdecimal():
            found = store.by_id(int(number), hint)
            return found.describe() if hint and store.is_version_8 else found.schema
        case ["GET", "schemas", "ids", number, "subjects"]:
            return [store.by_id(int(number), hint).subject]
        case ["GET", "schemas", "guids", guid] if store.is_version_8:
            return store.by_guid(guid)[0].schema
        case ["GET", "schemas", "guids", guid, "ids"] if store.is_version_8:
            return [{"context": context_of(each.subject), "id": each.id} for each in store.by_guid(guid)]
        case ["GET", "subjects"]:
            return store.subjects(context)
        case ["GET", "subjects", subject, "versions"]:
            return [version.number for version in store.versions_of(subject, deleted)]
        case ["GET", "subjects", subject, "versions", number]:
            return store.version(store.in_any_context(subject), number, deleted).describe()
        case ["POST", "subjects", subject, "versions"]:
            return store.register(subject, request).describe()
        case ["POST", "subjects", subject]:
            return store.look_up(store.in_any_context(subject), request, deleted).describe()
        case ["DELETE", "subjects", subject]:
            return store.delete(store.versions_of(subject, deleted), permanent)
        case ["DELETE", "subjects", subject, "versions", number]:
            return store.delete([store.version(subject, number, deleted)], permanent)[0]
    raise Refusal(404, "HTTP 404 Not Found")


class RegistryServer(ThreadingHTTPServer):
    """Listens on loopback, from `start` until `stop`. It can be started again, on the same port."""

    request_queue_size = 128

    def __init__(self, port: int = 0, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.store = Store()
        self.lock = threading.Lock()
        self.tls = tls
        # A request that lacks one of these, such as Authorization, gets a 401.
        self.required_headers: dict[str, str] = {}
        # A status and a body that answer every request.
        self.canned: tuple[int, str] | None = None
        # While this is clear, requests hang.
        self.answering = threading.Event()
        self.answering.set()
        self.requests: list[str] = []
        self.connections: set[socket.socket] = set()

    def start(self) -> None:
        if self.socket.fileno() < 0:
            self.socket = socket.create_server(("127.0.0.1", self.server_port))
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in self.connections.copy():
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def finish_request(self, request: Any, client_address: Any) -> None:
        # Clients hang up, and refuse certificates, on purpose.
        with contextlib.suppress(OSError), self.tls.wrap_socket(request, True) if self.tls else request as connection:
            self.connections.add(connection)
            try:
                super().finish_request(connection, client_address)
            finally:
                self.connections.discard(connection)

    def respond(self, method: str, target: str, headers: Message, body: bytes) -> tuple[int, str]:
        self.requests.append(f"{method} {target}")
        self.answering.wait()
        if canned := self.canned:
            return canned
        try:
            if any(headers[name] != value for name, value in self.required_headers.items()):
                # A careless server repeats what it was sent.
                raise Refusal(401, f"Unauthorized: {headers['Authorization']}")
            with self.lock:
                return 200, json.dumps(answer(self.store, method, target, json.loads(body or "{}")))
        except Refusal as refusal:
            return refusal.status, json.dumps(refusal.body)


class _Handler(BaseHTTPRequestHandler):
    server: RegistryServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _read_body(self) -> bytes:
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:size]
        self.rfile.readline()
        return body

    def do_GET(self) -> None:
        status, text = self.server.respond(self.command, self.path, self.headers, self._read_body())
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.send_header("Content-Length", str(len(body)))
        if status // 100 == 3:
            self.send_header("Location", "/moved")
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        pass
