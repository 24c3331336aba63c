"""kafka_topics, kafka_sample and kafka_stream_preview show what is there, and change nothing."""

import json
import random
from collections import Counter
from datetime import UTC, datetime

import pytest
from avro_helpers import record, written
from harness import framed, raises, records

NOW = int(datetime.now(UTC).timestamp())


@pytest.fixture
def sample(db, kafka):
    def take(topic, **arguments):
        connection = {} if "profile" in arguments else {"brokers": kafka.brokers}
        return db.call("kafka_sample", getattr(topic, "name", topic), **connection, **arguments)

    return take


def ids(messages):
    return [json.loads(message.text)["id"] for message in messages]


def preview(stream, *samples):
    texts = [each if isinstance(each, str) else json.dumps(each) for each in samples]
    rows = stream.session.call("kafka_stream_preview", stream.name, *([texts] if texts else []))
    return [row.error or row.rows for row in rows]


def test_topics(db, kafka):
    empty, full = kafka.topic(), kafka.topic(3)
    full.produce(records(range(9)))
    full.delete_records(before=2)
    listed = {row.topic: row[1:] for row in db.call("kafka_topics", kafka.brokers)}
    assert (listed[empty.name], listed[full.name]) == ((1, 0), (3, 7))


def test_a_sample_has_each_part_of_a_message(sample, topic):
    assert sample(topic) == []
    topic.produce(["a,é"], key=b"k", headers={"from": "here"}, timestamp=NOW * 1000)
    topic.produce([None, b"", b"\xff\x01", b"a\0b", framed(7, b'{"id": 1}'), framed(7, b"\x02")])
    first, *others = sample(topic)
    at = datetime.fromtimestamp(NOW, UTC)
    assert first == (0, 0, at, b"k", "a,é".encode(), "a,é", {"from": "here"}, topic.name)
    assert [message.text for message in others] == [None, "", None, None, '{"id": 1}', None]
    assert [message.value for message in others[:3]] == [None, b"", b"\xff\x01"]


def test_the_newest_or_the_first_from_a_position(sample, kafka):
    topic = kafka.topic(2)
    topic.produce(records(range(100)), timestamp=NOW * 1000)
    topic.produce(records(range(100, 110)), timestamp=(NOW + 5) * 1000)
    topic.produce(records([110]), partition=1, timestamp=(NOW + 9) * 1000)
    assert ids(sample(topic, n=4)) == [106, 108, 109, 110]
    assert ids(sample(topic, n=1)) == [110]
    assert ids(sample(topic, n=4, start_from="earliest")) == [0, 2, 1, 3]
    assert ids(sample(topic, n=3, start_from="1:10")) == [21, 23, 25]
    assert ids(sample(topic, n=2, start_from=datetime.fromtimestamp(NOW + 1, UTC).isoformat())) == [100, 101]
    assert sample(topic, start_from="latest") == sample(topic, n=0) == []
    with raises("outside the retained range"):
        sample(topic, start_from="0:999")
    for n in -1, 100_001:
        with raises("must be from 0 to 100000"):
            sample(topic, n=n)
    with raises('topic "absent" does not exist'):
        sample("absent")


def test_uneven_partitions_with_gaps_still_give_enough(sample, kafka):
    chance = random.Random(1)
    topic = kafka.topic(4)
    held = {number: [] for number in range(4)}
    for partition, count, abort in (0, 60, False), (1, 3, False), (2, 5, True), (0, 700, True), (1, 20, False):
        values = [chance.randrange(10**9) for _ in range(count)]
        with topic.transaction(records(values), abort, partition=partition):
            held[partition] += [] if abort else values
    with topic.transaction(records([-1]), partition=3):
        for n in 1, 2, 45, 83, 1000, chance.randrange(83):
            for start_from in None, "earliest":
                found = sample(topic, n=n, start_from=start_from)
                counts = Counter(message.partition for message in found)
                assert len(found) == min(n, 83)
                assert counts[1] >= min(n // 2, 23)
                expected = [
                    values[: counts[number]] if start_from else values[len(values) - counts[number] :]
                    for number, values in held.items()
                ]
                assert ids(found) == [value for values in expected for value in values]


def test_lists_patterns_and_many_partitions(sample, kafka):
    wide, narrow = kafka.topic(40), kafka.topic()
    wide.produce(records(range(80)))
    narrow.produce(records([80]))
    assert sorted(ids(sample(f"{wide.name},{narrow.name}", n=100))) == list(range(81))
    assert 80 in ids(sample(f"^({wide.name}|{narrow.name})$", n=32))


def test_a_long_range_is_read_whole_and_a_large_one_cut_short(db, kafka):
    long, large = kafka.topic(2), kafka.topic()
    for start in range(0, 120_000, 40_000):
        long.produce(records(range(start, start + 40_000)), "lz4")
    query = "SELECT count(*) n, count(DISTINCT text), min((text::jsonb->'id')::int) FROM kafka_sample(%s, %s, n => %s)"
    assert db.row(query, long.name, kafka.brokers, 100_000) == (100_000, 100_000, 20_000)
    large.produce([{"id": n, "text": "x" * 900_000} for n in range(90)], "lz4")
    assert db.value(query, large.name, kafka.brokers, 90) == 75
    assert db.notices == ["WARNING: the sample has only 75 messages, as it is limited to 64 MiB"]


def test_schemas_make_text_of_avro(db, sample, new_stream, topic, registry):
    schema = record(id="int", name="string")
    datum = written(schema, {"id": 1, "name": "é"})
    known = registry.register("items-value", schema)
    topic.produce([framed(known, datum), framed(known, datum[:-1]), framed(known + 50, datum)])
    profile = registry.profile(db)
    with registry.answering(500):
        assert [message.text for message in sample(topic, profile=registry.profile(db, timeout=5))] == [None] * 3
    assert ["have no text" in notice for notice in db.notices] == [True]
    assert [message.text for message in sample(topic, profile=profile)] == ['{"id":1,"name":"é"}', None, None]

    stream = new_stream("id int, name text", format="avro", profile=profile, start=False)
    stream.topic.produce([framed(known, datum)])
    assert db.call("kafka_stream_preview", "items") == [('{"id":1,"name":"é"}', [{"id": 1, "name": "é"}], None)]


def test_a_broker_that_hangs_does_not_delay_a_cancel(db, broker, sample, topic):
    with broker.frozen():
        db.execute("SET statement_timeout = '300 ms'")
        with raises("statement timeout", "57014"):
            sample(topic)
        with raises("statement timeout", "57014"):
            db.call("kafka_topics", topic.kafka.brokers)
    db.execute("RESET statement_timeout")
    assert sample(topic) == []


def test_a_preview_shows_what_the_stream_then_loads(db, new_stream):
    stream = new_stream(
        """id int NOT NULL CHECK (id < 100), at timestamptz, city text DEFAULT 'none', loud text, place bigint NOT NULL,
           twice int GENERATED ALWAYS AS (id * 2) STORED CHECK (twice <> 14)""",
        mapping={"city": "$.address.city", "loud": {"expr": "upper(city)"}, "place": "@offset"},
        options={"filter": "id IS DISTINCT FROM 5", "timezone": "UTC"},
        start=False,
    )
    good = [{"id": 1, "at": 1_700_000_000_000, "address": {"city": "Oslo"}}, records([2, 3]), {"id": 5}, None]
    bad = [{"id": "x"}, {"at": 1_700_000_000_000}, {"id": 100}, {"id": 7}, {"id": 8, "at": 1_700_000_000}, "{"]
    stream.topic.produce(good + bad)
    shown = preview(stream)
    assert shown[2:4] == [[], []]
    assert preview(stream, {"id": 4}) == [[{"id": 4, "at": None, "city": "none", "loud": "NONE", "twice": 8}]]
    assert stream.offsets() == [0]
    assert db.column("SELECT unit FROM kafka_stream.mappings WHERE unit IS NOT NULL") == []

    stream.call("start")
    stream.wait()
    db.execute("SET TimeZone = 'UTC'")
    assert shown[0] + shown[1] == db.column("SELECT to_jsonb(items) FROM items ORDER BY id")
    for error, letter in zip(shown[4:], stream.dead_letters(), strict=True):
        assert letter.error.startswith(error)
    assert preview(stream)[:4] == shown[:4]


def test_a_preview_of_change_events(new_stream):
    stream = new_stream("id int PRIMARY KEY, name text NOT NULL", options={"envelope": "debezium"}, start=False)
    row = {"id": 1, "name": "a"}
    events = {"op": "c", "before": None, "after": row}, {"op": "d", "before": row, "after": None}
    assert preview(stream, *events) == [[row], [{"@op": "delete", "id": 1}]]


def test_a_preview_judges_times_and_makes_no_partition(db, new_stream):
    db.execute("CREATE TABLE items (at date NOT NULL) PARTITION BY RANGE (at)")
    stream = new_stream(None, options={"partition_interval": "1 month", "retention": "1 year"}, start=False)
    today = {"at": datetime.now(UTC).date().isoformat()}
    kept, expired, absurd = preview(stream, today, {"at": "2001-01-01"}, {"at": "2999-01-01"})
    assert (kept, expired) == ([today], [])
    assert "max_future" in absurd
    assert db.rows("SELECT FROM pg_inherits WHERE inhparent = 'items'::regclass") == []


def test_a_preview_leaves_no_trace(db, new_stream):
    db.execute("""
        CREATE TABLE calls (id int);
        CREATE SEQUENCE counter;
        CREATE FUNCTION noted(id int) RETURNS int LANGUAGE sql AS 'INSERT INTO calls VALUES (id) RETURNING id + 1'""")
    columns = "id int, next int, serial int NOT NULL DEFAULT nextval('counter')"
    stream = new_stream(columns, mapping={"next": {"expr": "noted(id)"}}, start=False)
    with db.transaction():
        assert preview(stream, {"id": 1}) == [[{"id": 1, "next": 2}]]
        assert db.column("INSERT INTO calls VALUES (9) RETURNING id") == db.column("TABLE calls") == [9]
    db.call("kafka_mapping_set", "items", "next", expr="nextval('counter')")
    with raises("moves a sequence"):
        preview(stream, {"id": 1})
    assert (db.value("SELECT nextval('counter')"), stream.ids()) == (1, [])


def test_a_slow_preview_can_be_cancelled(db, new_stream):
    stream = new_stream("id int, nap text", mapping={"nap": {"expr": "pg_sleep(id)::text"}}, start=False)
    db.execute("SET statement_timeout = '300 ms'")
    with raises("statement timeout", "57014"):
        preview(stream, {"id": 60})
    db.execute("RESET statement_timeout")
    assert preview(stream, {"id": 0}) == [[{"id": 0, "nap": ""}]]


def test_privileges(server, db, kafka, new_stream, topic):
    db.call("kafka_profile_create", "main", kafka.brokers)
    owner, stranger = db.session(server.role()), db.session(server.role())
    db.execute(f"GRANT CREATE ON SCHEMA public TO {owner.user}; GRANT USAGE ON FOREIGN SERVER main TO {owner.user}")
    topic.produce(records([1]))
    for function, arguments in ("kafka_topics", []), ("kafka_sample", [topic.name]):
        assert topic.name in [row.topic for row in owner.call(function, *arguments, profile="main")]
        with raises("permission denied", "42501"):
            owner.call(function, *arguments, brokers=kafka.brokers)
        with raises("permission denied", "42501"):
            stranger.call(function, *arguments, profile="main")
        with raises("exactly one"):
            db.call(function, *arguments)

    mapping = {"who": {"expr": "current_user"}}
    new_stream("id int, who text", topic, session=owner, profile="main", mapping=mapping, start=False)
    assert db.call("kafka_stream_preview", "items")[0].rows == [{"id": 1, "who": owner.user}]
    with raises('stream "items"'):
        stranger.call("kafka_stream_preview", "items", ['{"id": 1}'])
