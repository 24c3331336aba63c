"""Keys as sources of columns, and as what a tombstone deletes by."""

import struct

import pytest

DELETES = {"on_tombstone": "delete"}


@pytest.mark.parametrize(
    ("options", "column_type", "key", "expected"),
    [
        ({}, "int", b"1234", 1234),
        ({}, "bytea", b"\0\0\0\5", b"\0\0\0\5"),
        ({"key_format": "int"}, "int", struct.pack(">i", -5), -5),
        ({"key_format": "long"}, "text", struct.pack(">q", 2**53 + 1), str(2**53 + 1)),
        ({"key_format": "json"}, "text", b'"abc"', "abc"),
        ({"encoding": "LATIN1"}, "text", b"caf\xe9", "café"),
    ],
)
def test_a_key_is_read_by_its_format(db, new_stream, options, column_type, key, expected):
    new_stream(f"id int, k {column_type}", mapping={"k": "@key"}, options=options).load([{"id": 1}], key=key)
    assert db.column("SELECT k FROM items") == [expected]


def test_a_binary_key_is_not_taken_for_text(new_stream):
    stream = new_stream("id int, k text", mapping={"k": "@key"}, options={"invalid_text": "strip"})
    stream.load([{"id": 1}], key=struct.pack(">i", 65))
    assert stream.ids() == []
    assert "key_format" in stream.dead_letters()[0].error


@pytest.mark.parametrize(
    ("mapping", "options", "key"),
    [
        ({}, {}, "1"),
        ({}, {"key_format": "long"}, struct.pack(">q", 1)),
        ({}, {"filter": "n > 0", "allow_missing_fields": False}, '{"ID": 1, "n": "not a number"}'),
        ({"id": "$.ref.id"}, {}, '{"ref": {"id": 1}, "id": 2}'),
        ({"id": "$.ref.id"}, {}, '{"id": 1}'),
        ({"id": {"expr": "n / 10"}}, {}, '{"n": 10}'),
    ],
)
def test_a_tombstone_deletes_by_its_key(new_stream, mapping, options, key):
    stream = new_stream("id int PRIMARY KEY, n int", mode="upsert", mapping=mapping, options=DELETES | options)
    stream.topic.produce([{"id": number, "ref": {"id": number}, "n": number * 10} for number in (1, 2)])
    stream.load([None], key=key)
    assert stream.ids() == [2]
    assert stream.dead_letters() == []


def test_a_csv_key_has_the_key_columns_in_order(new_stream):
    options = DELETES | {"key_format": "csv"}
    stream = new_stream("id int, shop int, PRIMARY KEY (shop, id)", mode="upsert", options=options)
    stream.topic.produce([{"id": 1, "shop": 2}, {"id": 2, "shop": 1}])
    stream.load([None], key="2,1")
    assert stream.ids() == [2]


def test_a_tombstone_that_names_no_row_is_rejected(new_stream):
    stream = new_stream("id text PRIMARY KEY", mode="upsert", options=DELETES)
    stream.topic.produce([{"id": "a"}, ""], key="a")
    causes = {None: "has no key", '{"other": 1}': "no value", '{"id": null}': "no value", '"a"': "key_format"}
    for key in causes:
        stream.load([None], key=key)
    assert stream.ids() == ["a"]
    for letter, cause in zip(stream.dead_letters(), causes.values(), strict=True):
        assert cause in letter.error
