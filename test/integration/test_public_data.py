"""Data that others have published, read from the directory KAFKA_STREAM_TEST_DATA.

- csv-spectrum/{csvs,json}: github.com/max-mapper/csv-spectrum, by Max Ogden (BSD-2-Clause), less
  location_coordinates, whose expected file is wrong.
- json-test-suite: test_parsing/y_* of github.com/nst/JSONTestSuite, by Nicolas Seriot (MIT).
- bitcoin-etl: tests/resources/test_export_blocks_job of github.com/blockchain-etl/bitcoin-etl (MIT).
"""

import json
import os
from datetime import UTC, datetime
from pathlib import Path

import pytest

DATA = Path(os.environ.get("KAFKA_STREAM_TEST_DATA", ""))
pytestmark = pytest.mark.skipif(not os.environ.get("KAFKA_STREAM_TEST_DATA"), reason="KAFKA_STREAM_TEST_DATA is unset")

BITCOIN_TYPES = """
    CREATE TYPE tx_input AS (index int, spent_transaction_hash text, spent_output_index bigint, script_asm text,
        script_hex text, sequence bigint, required_signatures int, type text, addresses text[], value numeric);
    CREATE TYPE tx_output AS (index int, script_asm text, script_hex text, required_signatures int, type text,
        addresses text[], value bigint)"""


def bitcoin(kind):
    files = sorted((DATA / "bitcoin-etl").rglob(f"expected_{kind}.json"))
    return [line for file in files for line in file.read_text().splitlines()]


def without_nulls(items):
    return [{name: value for name, value in item.items() if value is not None} for item in items]


def test_csv_spectrum(db, new_stream, topic):
    files = sorted((DATA / "csv-spectrum" / "csvs").glob("*.csv"))
    assert len(files) == 11
    expected = [json.loads((DATA / "csv-spectrum" / "json" / f"{file.stem}.json").read_bytes()) for file in files]
    columns = ", ".join(f'"{name}" text' for name in sorted({name for rows in expected for name in rows[0]}))
    topic.produce(file.read_bytes() for file in files)
    columns += ", line serial, file int"
    new_stream(columns, topic, format="csv", mapping={"file": "@offset"}, options={"header": True}).wait()

    query = "SELECT jsonb_strip_nulls(to_jsonb(items)) - 'line' - 'file' FROM items WHERE file = %s ORDER BY line"
    for offset, file in enumerate(files):
        assert db.column(query, offset) == expected[offset], file.name


def test_valid_json_equals_the_servers_own_jsonb(db, new_stream):
    files = sorted((DATA / "json-test-suite").glob("y_*.json"))
    assert len(files) == 95
    stream = new_stream("id int, doc jsonb")
    stream.load([b'{"id": %d, "doc": %s}' % (number, file.read_bytes()) for number, file in enumerate(files)])

    rejected = [files[letter.message_offset].stem for letter in stream.dead_letters()]
    assert rejected == ["y_object_escaped_null_in_key", "y_string_null_escape"]
    # A field that is null is SQL's NULL in every type of column.
    query = "SELECT doc::text, nullif(%s::jsonb, 'null')::text FROM items WHERE id = %s"
    for number, file in enumerate(files):
        if file.stem not in rejected:
            loaded, parsed = db.row(query, file.read_bytes().decode(), number)
            assert loaded == parsed, file.name


def test_transactions_load_as_arrays_of_composites(db, new_stream):
    db.execute(BITCOIN_TYPES)
    lines = bitcoin("transactions")
    stream = new_stream("position int, inputs tx_input[], outputs tx_output[]", mapping={"position": "@offset"})
    stream.load(lines)

    assert db.value("SELECT sum(value) FROM items, unnest(outputs)") == 9696909309770618
    counts = "count(*), sum(cardinality(inputs)) AS inputs, sum(cardinality(outputs)) AS outputs"
    assert db.row(f"SELECT {counts} FROM items") == (34, 27, 58)
    for column in ("inputs", "outputs"):
        loaded = db.column(f"SELECT to_jsonb({column}) FROM items ORDER BY position")
        assert [without_nulls(items) for items in loaded] == [without_nulls(json.loads(tx)[column]) for tx in lines]


def test_blocks_and_outputs_fan_out_and_a_replay_duplicates_nothing(db, new_stream):
    db.execute(f"""
        SET TimeZone = 'UTC'; {BITCOIN_TYPES};
        CREATE TABLE heights (hash text PRIMARY KEY, number int, month date);
        CREATE TABLE payments (tx text, index int, value bigint, height int, month date, PRIMARY KEY (tx, index))""")
    narrow = "INSERT INTO heights SELECT hash, number, month FROM batch ON CONFLICT DO NOTHING"
    blocks = new_stream(
        """hash text PRIMARY KEY, size int, stripped_size int, weight int, number int, version int, merkle_root text,
        mined_at timestamptz, nonce text, bits text, coinbase_param text, transaction_count int, month date""",
        name="blocks",
        mode="upsert",
        mapping={"mined_at": "$.timestamp", "month": {"expr": "date_trunc('month', mined_at)::date"}},
        options={"then": [narrow]},
    )
    unnest = """
        INSERT INTO payments SELECT batch.hash, output.index, output.value, blocks.number, blocks.month
        FROM batch JOIN blocks ON blocks.hash = batch.block_hash, unnest(batch.outputs) AS output
        ON CONFLICT DO NOTHING"""
    transactions = new_stream(
        "hash text PRIMARY KEY, block_hash text, outputs tx_output[]", mode="upsert", options={"then": [unnest]}
    )
    heights = {
        block["hash"]: (block["number"], datetime.fromtimestamp(block["timestamp"], UTC).date().replace(day=1))
        for block in map(json.loads, bitcoin("blocks"))
    }
    payments = {
        (tx["hash"], output["index"], output["value"], *heights[tx["block_hash"]])
        for tx in map(json.loads, bitcoin("transactions"))
        for output in tx["outputs"]
    }

    def assert_complete():
        assert db.row("SELECT (SELECT count(*) FROM blocks) AS blocks, count(*) FROM items") == (11, 30)
        assert sorted(db.rows("TABLE heights")) == sorted((block, *height) for block, height in heights.items())
        assert sorted(db.rows("TABLE payments")) == sorted(payments)
        assert blocks.dead_letters() == transactions.dead_letters() == []

    blocks.load(bitcoin("blocks"))
    transactions.load(bitcoin("transactions"))
    assert_complete()
    for stream, count in [(blocks, 13), (transactions, 34)]:
        assert [plan.replayed for plan in stream.reset("earliest")] == [count]
        stream.wait()
    assert_complete()
