"""Kinds of fault known from other Kafka loaders, each put through a real stream.

The cases in data/cases.jsonl were written by a language model, not captured from real topics. One line has:
- `setup` (optional SQL) and the target's `columns`;
- the stream's `format`, `mode` and `options`;
- an `avro_schema` or a `proto_schema`, with any `references`, which the registry holds as id 1;
- the `messages` of one partition: text, {"hex"}, or {"key", "value"} with either of those or null;
- `rows`: the table afterwards, by its first column, as text in UTC;
- `rejected`: each dead letter's offset (`message`), its `cause`, and words that its error has (`error_has`).
"""

import json
from pathlib import Path

import pytest

CASES = [json.loads(line) for line in (Path(__file__).parent / "data" / "cases.jsonl").read_text().splitlines()]


def payload(part):
    return bytes.fromhex(part["hex"]) if isinstance(part, dict) else part


def key_and_value(message):
    if isinstance(message, dict) and "value" in message:
        return payload(message["key"]), payload(message["value"])
    return None, payload(message)


def rows_as_text(db):
    result = db.execute("TABLE items ORDER BY 1").pgresult
    cells = [[result.get_value(row, column) for column in range(result.nfields)] for row in range(result.ntuples)]
    return [[None if cell is None else cell.decode() for cell in row] for row in cells]


def profile_for(case, db, registry):
    for key, kind in {"avro_schema": "AVRO", "proto_schema": "PROTOBUF"}.items():
        if key in case:
            assert registry.register("case", case[key], kind, case.get("references", ())) == 1
            return {"profile": registry.profile(db)}
    return {}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(db, new_stream, topic, registry, case):
    db.execute(f"SET TimeZone = 'UTC'; {case.get('setup', '')}")
    for key, value in map(key_and_value, case["messages"]):
        topic.produce([value], key=key)
    arguments = {name: case[name] for name in ("format", "mode", "options")}
    stream = new_stream(case["columns"], topic, **arguments, **profile_for(case, db, registry))
    stream.wait()

    assert rows_as_text(db) == case["rows"]
    letters = stream.dead_letters()
    assert [letter.message_offset for letter in letters] == [rejected["message"] for rejected in case["rejected"]]
    for letter, rejected in zip(letters, case["rejected"], strict=True):
        assert rejected["error_has"] in letter.error, rejected["cause"]
    assert stream.counters()["messages"] == len(case["messages"])
