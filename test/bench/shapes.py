"""Seeded messages that are wide, nested or large."""

import itertools
import json
import random
import string
from collections.abc import Iterator

from .datasets import Dataset

WIDE_TYPES = {"id": "int"} | {f"c{n}": ("int", "text", "float8")[n % 3] for n in range(1, 100)}
WIDE_COLUMNS = ", ".join(f"{name} {type_name}" for name, type_name in WIDE_TYPES.items())
LARGE_BYTES = 999_000
"""Just within what a producer sends by default."""


def _vocabulary(chance: random.Random) -> list[str]:
    return ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 10))) for _ in range(5000)]


def _compact(document: object) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode()


def _wide_rows() -> Iterator[list[object]]:
    chance = random.Random(1)
    pools: dict[str, list[object]] = {
        "int": [*chance.sample(range(1_000_000), 5000)],
        "text": [*_vocabulary(chance)],
        "float8": [round(chance.uniform(0, 1000), 3) for _ in range(5000)],
    }
    columns = [pools[type_name] for type_name in WIDE_TYPES.values()][1:]
    for number in itertools.count(1):
        yield [number, *map(chance.choice, columns)]


def _nested_events() -> Iterator[bytes]:
    chance = random.Random(1)
    words = _vocabulary(chance)
    for number in itertools.count(1):
        items = [
            {
                "sku": chance.randrange(1_000_000),
                "title": " ".join(chance.choices(words, k=8)),
                "price": {"amount": chance.randrange(100_000) / 100, "currency": "EUR"},
                "labels": chance.choices(words, k=3),
            }
            for _ in range(11)
        ]
        tags, scores = chance.choices(words, k=6), chance.choices(range(1000), k=10)
        yield _compact({"id": number, "tags": tags, "scores": scores, "basket": {"open": True, "items": items}})


def _large_texts() -> Iterator[bytes]:
    chance = random.Random(1)
    prose = " ".join(chance.choices(_vocabulary(chance), k=LARGE_BYTES))
    for number in itertools.count(1):
        start = chance.randrange(len(prose) - LARGE_BYTES)
        yield f"{number},{prose[start : start + LARGE_BYTES]}".encode()


WIDE_CSV = Dataset("wide-csv", "csv", WIDE_COLUMNS, lambda: (",".join(map(str, row)).encode() for row in _wide_rows()))
WIDE_JSON = Dataset(
    "wide-json",
    "json",
    WIDE_COLUMNS,
    lambda: (_compact(dict(zip(WIDE_TYPES, row, strict=True))) for row in _wide_rows()),
)
NESTED_EVENTS = Dataset("nested-events", "json", "id int, tags text[], scores int[], basket jsonb", _nested_events)
LARGE_TEXTS = Dataset("large-texts", "csv", "id int, body text", _large_texts)
