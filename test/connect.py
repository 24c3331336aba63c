"""A real Kafka Connect worker, on the sandbox's broker."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

JAVA = Path(__file__).parents[1] / "scripts" / "connect-java"
MAIN_CLASS = "org.apache.kafka.connect.cli.ConnectStandalone"
JSON_CONVERTER = "org.apache.kafka.connect.json.JsonConverter"


def _write_properties(path: Path, properties: dict[str, str]) -> Path:
    path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
    return path


@contextmanager
def running_connect(directory: Path, connectors: list[dict[str, str]]) -> Iterator[Path]:
    """Yields its log."""
    worker = {
        "bootstrap.servers": os.environ["KAFKA_BROKERS"],
        "listeners": "http://127.0.0.1:0",
        "key.converter": JSON_CONVERTER,
        "value.converter": JSON_CONVERTER,
        "offset.storage.file.filename": str(directory / "offsets"),
        "plugin.discovery": "service_load",
    }
    files = [_write_properties(directory / f"{n}.properties", each) for n, each in enumerate([worker, *connectors])]
    log = directory / "connect.log"
    command: list[str | Path] = [JAVA, MAIN_CLASS, *files]
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            yield log
        finally:
            process.kill()
