"""Messages in files that kcat can produce. Making them is slow, so they are kept for later runs."""

import hashlib
import itertools
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from . import BUILD_DIRECTORY, datasets, shapes

MESSAGE_END = "~#end#~"
"""Not a line break, which Avro and Protobuf contain."""
KEY_END = "\t"


def write(path: Path, values: Iterable[bytes], key_of: Callable[[bytes], bytes] | None = None) -> None:
    if key_of:
        values = (key_of(value) + KEY_END.encode() + value for value in values)
    end = MESSAGE_END.encode()
    with path.open("wb") as file:
        file.writelines(value + end for value in values)


def _version(dataset: datasets.Dataset) -> str:
    """The first message is part of it, since that registers the schema and holds its id."""
    sources = b"".join(Path(str(path)).read_bytes() for path in (__file__, datasets.__file__, shapes.__file__))
    return hashlib.sha256(sources + next(dataset.messages())).hexdigest()[:12]


def file_of(dataset: datasets.Dataset, messages: int) -> Path:
    directory = BUILD_DIRECTORY / "messages"
    path = directory / f"{dataset.name}.{messages}.{_version(dataset)}"
    if not path.exists():
        print(f"making {messages:,} messages of {dataset.name}", file=sys.stderr)
        directory.mkdir(parents=True, exist_ok=True)
        for outdated in directory.glob(f"{path.stem}.*"):
            outdated.unlink()
        unfinished = path.with_suffix(".unfinished")
        write(unfinished, itertools.islice(dataset.messages(), messages), dataset.key_of)
        unfinished.rename(path)
    return path
