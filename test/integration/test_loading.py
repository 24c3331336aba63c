"""What a stream loads, and from where."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from harness import Stream, records


def test_csv_with_epoch_times_needs_no_mapping(db, new_stream):
    stream = new_stream(
        "id int, city text, price numeric, ok bool, s timestamptz, ms timestamptz, us timestamptz", format="csv"
    )
    stream.load(["1,Beijing,123.05,true,1651043583,1651043583123,1651043583123456"])
    times = [datetime(2022, 4, 27, 7, 13, 3, micros, UTC) for micros in (0, 123000, 123456)]
    assert db.rows("TABLE items") == [(1, "Beijing", Decimal("123.05"), True, *times)]


def test_every_message_is_counted(new_stream):
    stream = new_stream(options={"filter": "id <> 4"})
    stream.load([{"id": 1, "extra": 0}, records([2, 3]), {"id": 4}, None, "", "{"])
    assert stream.ids() == [1, 2, 3]
    assert stream.counters() == {"messages": 6, "rows": 3, "skipped": 3, "rejected": 1}
    status = stream.reaches("running", lag=0, lag_time=timedelta(0), last_error=None, unmapped_fields=["extra"])
    assert (status.topic, status.target) == (stream.topic.name, "items")
    assert status.last_batch_at is not None


def test_every_codec(stream):
    for number, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        # A producer sends as they are the batches that compression would not shrink.
        stream.topic.produce([{"id": number, "padding": "x" * 2000}], codec=codec)
    stream.wait()
    assert stream.ids() == [0, 1, 2, 3]


def test_metadata_sources(db, kafka, new_stream):
    stream = new_stream(
        "id int, key text, tenant int, topic text, part int, pos bigint, at timestamptz, headers jsonb, trace text,"
        "raw bytea, rest jsonb",
        kafka.topic(2),
        mapping={
            "key": "@key",
            "tenant": "@key.tenant",
            "topic": "@topic",
            "part": "@partition",
            "pos": "@offset",
            "at": "@timestamp",
            "headers": "@headers",
            "trace": "@headers.trace",
            "raw": "@value",
            "rest": "@rest",
        },
    )
    stream.load([{"id": 1}], partition=1)
    value = b'{"id": 2, "more": true}'
    stream.load([value], partition=1, key='{"tenant":7}', headers={"trace": "é", "n": None}, timestamp=1651043583123)
    assert db.row("SELECT key, tenant, trace, pos FROM items WHERE id = 1") == (None, None, None, 0)
    assert db.row("SELECT * FROM items WHERE id = 2")._asdict() == {
        "id": 2,
        "key": '{"tenant":7}',
        "tenant": 7,
        "topic": stream.topic.name,
        "part": 1,
        "pos": 1,
        "at": datetime(2022, 4, 27, 7, 13, 3, 123000, UTC),
        "headers": {"trace": "é", "n": None},
        "trace": "é",
        "raw": value,
        "rest": {"more": True},
    }


def test_the_first_epoch_time_fixes_the_unit_for_good(db, new_stream):
    stream = new_stream("id int, at timestamptz")
    stream.load([{"id": 1, "at": 12345}, {"id": 2, "at": 1651043583123}])
    assert db.value("SELECT unit FROM kafka_stream.mappings WHERE column_name = 'at'") == "ms"
    stream.call("stop")
    stream.call("start")
    stream.load([{"id": 3, "at": 1651043583}, {"id": 4, "at": 1000}])
    assert stream.ids() == [2, 4]
    assert db.value("SELECT at FROM items WHERE id = 4") == datetime(1970, 1, 1, 0, 0, 1, tzinfo=UTC)
    assert [(letter.message_offset, "unit" in letter.error) for letter in stream.dead_letters()] == [
        (0, True),
        (2, True),
    ]


def test_zoneless_times_are_read_in_the_creators_zone(db, new_stream):
    db.execute("SET TimeZone = 'Asia/Shanghai'")
    new_stream("at timestamptz").load([{"at": "2024-01-01 08:00:00"}])
    assert db.value("TABLE items") == datetime(2024, 1, 1, tzinfo=UTC)


def test_a_csv_header_is_skipped_and_one_in_another_order_fails_the_stream(db, new_stream):
    stream = new_stream("first text, last text", format="csv")
    stream.load(["first,last\nAda,Lovelace"])
    stream.topic.produce(["last,first\nHopper,Grace"])
    assert "csv_columns" in stream.reaches("failed", failed_offset=1).last_error
    stream.call("alter", options={"csv_columns": ["last", "first"]})
    stream.call("start")
    stream.wait()
    assert db.rows("TABLE items ORDER BY 1") == [("Ada", "Lovelace"), ("Grace", "Hopper")]


def test_a_latin1_database(server, topic):
    db = server.database("TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'")
    db.execute("CREATE TABLE café (id int, größe text)")
    stream = Stream(db, "café", topic).create()
    stream.load(['{"id": 1, "größe": "très", "naïve": 0}'])
    stream.load(['{"id": 2, "größe": "北京"}', '{"id": "北京"}', '{"id": 3, "北京": 0}'], headers={"北": "京"})
    assert db.rows("TABLE café ORDER BY id") == [(1, "très"), (3, None)]
    untranslatable, not_a_number = stream.dead_letters()
    assert (untranslatable.column_name, untranslatable.value) == ("größe", '{"id": 2, "größe": "北京"}'.encode())
    assert "LATIN1" in untranslatable.error
    assert not_a_number.column_name == "id"
    assert "naïve" in stream.reaches("running").unmapped_fields


@pytest.mark.parametrize(("options", "largest"), [({"batch_rows": 7}, 7), ({"batch_bytes": 1000}, 10)])
def test_batches_keep_within_their_bounds(db, topic, new_stream, options, largest):
    topic.produce(f'{{"id": {number}}}'.ljust(100) for number in range(60))
    stream = new_stream("id int, batch xid8 DEFAULT pg_current_xact_id()", topic, options=options)
    stream.wait()
    assert stream.ids() == list(range(60))
    assert 1 < max(db.column("SELECT count(*) FROM items GROUP BY batch")) <= largest


def test_batch_interval_spaces_the_commits(db, new_stream):
    stream = new_stream("id int, at timestamptz DEFAULT clock_timestamp()", options={"batch_interval": "400ms"})
    stream.load(records([1]))
    stream.load(records([2]))
    assert db.value("SELECT max(at) - min(at) FROM items") >= timedelta(milliseconds=400)
