"""The recipe of docs/schema-changes.md, on the blocks and transactions that test_public_data.py describes."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from harness import eventually
from test_public_data import bitcoin, pytestmark

__all__ = ["pytestmark"]

NEW_COLUMNS = "previous_block_hash, difficulty, n_tx, transactions"


@pytest.fixture
def load(db, kafka, new_stream):
    def run(kind, time_column, **options):
        db.execute("SET TimeZone = 'UTC'")
        topic = kafka.topic(2)
        topic.produce(bitcoin(kind))
        options = {"key": ["hash"], "time_column": time_column, "partition_interval": "1 month", **options}
        stream = new_stream(None, topic, kind, create_table=True, mode="upsert", options=options)
        stream.wait()
        return stream

    return run


def new_fields(number):
    return {
        "previous_block_hash": f"{number:064x}",
        "difficulty": number + 0.25,
        "nTx": number,
        "transactions": [f"tx-{number}", "coinbase"],
    }


def stored(number):
    return (f"{number:064x}", number + Decimal("0.25"), number, [f"tx-{number}", "coinbase"])


@pytest.mark.parametrize(
    ("kind", "time_column", "messages", "rows"),
    [("blocks", "timestamp", 13, 11), ("transactions", "block_timestamp", 34, 30)],
)
def test_inferred_monthly_tables_hold_every_value(db, load, kind, time_column, messages, rows):
    stream = load(kind, time_column)
    assert stream.counters() == {"messages": messages, "rows": messages, "skipped": 0, "rejected": 0}
    assert db.value(f"SELECT count(DISTINCT hash) FROM {kind}") == rows
    loaded = db.column(f"""
        SELECT to_jsonb({kind}) || jsonb_build_object('{time_column}', extract(epoch FROM "{time_column}")::bigint)
        FROM {kind}""")
    sent = [json.loads(line) for line in bitcoin(kind)]
    for row in loaded:
        assert any(message.items() <= row.items() for message in sent), row
    months = {datetime.fromtimestamp(message[time_column], UTC).strftime("%Y-%m") for message in sent}
    assert db.value(f"SELECT count(DISTINCT tableoid) FROM {kind}") == len(months)


def test_the_totals_of_all_transactions(db, topic, new_stream):
    topic.produce(bitcoin("transactions"))
    options = {"time_column": "block_timestamp", "partition_interval": "1 month"}
    new_stream(None, topic, create_table=True, options=options).wait()
    counts = "count(*), sum(jsonb_array_length(inputs)) AS inputs, sum(jsonb_array_length(outputs)) AS outputs"
    assert db.row(f"SELECT {counts} FROM items") == (34, 27, 58)
    total = "SELECT sum((output -> 'value')::numeric) FROM items, jsonb_array_elements(outputs) AS output"
    assert db.value(total) == 9696909309770618


@pytest.mark.parametrize("way", ["ALTER TABLE", "add_column"])
def test_producers_add_fields_under_load_and_a_reset_fills_old_rows(db, load, way):
    stream = load("blocks", "timestamp", workers=2)
    template = json.loads(bitcoin("blocks")[0])
    first_with_fields = 20

    def block(number):
        basics = {**template, "hash": f"later-{number}", "timestamp": 1700000000 + number * 3600}
        return {**basics, **new_fields(number)} if number >= first_with_fields else basics

    def later_rows():
        query = f"SELECT {NEW_COLUMNS} FROM blocks WHERE starts_with(hash, 'later') ORDER BY \"timestamp\""
        return db.rows(query)

    with stream.topic.flowing(block) as sent:
        eventually(stream.status, lambda status: "nTx" in status.unmapped_fields)
        if way == "add_column":
            stream.call("alter", options={"on_new_field": "add_column"})
        else:
            db.execute("""
                ALTER TABLE blocks
                ADD previous_block_hash text, ADD difficulty numeric, ADD n_tx bigint, ADD transactions text[]""")
        first_after_change = len(sent)
        eventually(stream.status, lambda status: status.messages > 13 + first_after_change + 200)
    stream.wait()

    count = 13 + len(sent)
    assert stream.counters() == {"messages": count, "rows": count, "skipped": 0, "rejected": 0}
    expected = [stored(number) if number >= first_with_fields else (None,) * 4 for number in sent]
    before_reset = later_rows()
    assert before_reset[first_after_change:] == expected[first_after_change:]
    assert before_reset != expected

    stream.reset("earliest")
    stream.wait()
    assert later_rows() == expected
    assert db.value("SELECT count(*) FROM blocks") == 11 + len(sent)
    assert stream.dead_letters() == []
