"""Usage: python3 -m mock_registry PORT FILE. Schemas are kept in the file from one run to the next."""

import json
import sys
from dataclasses import asdict
from email.message import Message
from pathlib import Path

from .server import RegistryServer
from .store import Version


class LastingServer(RegistryServer):
    def __init__(self, port: int, file: Path) -> None:
        super().__init__(port)
        self._file = file
        if file.exists():
            self.store.versions = [Version(**fields) for fields in json.loads(file.read_text())]

    def respond(self, method: str, target: str, headers: Message, body: bytes) -> tuple[int, str]:
        response = super().respond(method, target, headers, body)
        print(method, target, response[0], flush=True)
        if method != "GET":
            with self.lock:
                draft = self._file.with_suffix(".new")
                draft.write_text(json.dumps([asdict(version) for version in self.store.versions]))
                draft.replace(self._file)
        return response


LastingServer(int(sys.argv[1]), Path(sys.argv[2])).serve_forever()
