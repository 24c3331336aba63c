"""Dropping the partitions that are older than `retention`."""

import json
import subprocess

import pytest
from harness import Stream, eventually
from partition_helpers import days_ago, partitioned_stream, partitions, recorded, timed

OLD = ["items_p2020_01_01", "items_p2020_01_02", "items_p2020_01_03"]


@pytest.fixture
def aged(db, kafka, new_stream):
    """Has three old partitions, today's, and no retention yet."""
    stream = partitioned_stream(db, new_stream, arguments={"topic": kafka.topic(partitions=2)}, workers=2)
    stream.load(timed(["2020-01-01", "2020-01-02", "2020-01-03", *days_ago(0)]))
    return stream


def dropped(stream):
    return {event.detail["partition"] for event in stream.events("partition") if event.detail["action"] == "dropped"}


def test_old_rows_are_skipped(db, new_stream):
    stream = partitioned_stream(db, new_stream, retention="7 days")
    stream.load([*timed(days_ago(1, 7.01, 6.99, 20_000)), json.dumps(timed(days_ago(8, 1, 9), 10))])
    assert stream.ids() == [0, 2, 11]
    assert stream.counters() == {"messages": 5, "rows": 3, "skipped": 2, "rejected": 0}
    assert len(partitions(db)) == 2


@pytest.mark.parametrize("retention", ["6 months", "6mon", "P6M"])
def test_ways_to_write_months(db, new_stream, retention):
    stream = partitioned_stream(db, new_stream, retention=retention)
    stream.load(timed(days_ago(170, 190)))
    assert stream.ids() == [0]


def test_only_the_streams_own_partitions_are_dropped(db, aged):
    db.execute(f"""
        CREATE TABLE mine PARTITION OF items FOR VALUES FROM ('2019-01-01') TO ('2019-02-01');
        ALTER TABLE {OLD[0]} RENAME TO renamed;
        ALTER TABLE items DETACH PARTITION {OLD[1]};
        ALTER TABLE items ATTACH PARTITION {OLD[1]} FOR VALUES FROM ('2020-01-02Z') TO ('2020-01-03Z');
        DROP TABLE {OLD[2]}; CREATE TABLE {OLD[2]} PARTITION OF items DEFAULT""")
    assert len(recorded(db)) == 2
    aged.call("alter", options={"retention": "1 year"})
    eventually(lambda: dropped(aged), {"public.renamed"})
    assert (aged.ids(), len(partitions(db)), len(recorded(db))) == ([1, 3], 4, 1)
    aged.call("drop")
    assert (len(partitions(db)), recorded(db)) == (4, set())


def test_partitions_expire_while_the_topic_is_idle(db, aged):
    seconds = db.value("SELECT extract(epoch FROM now() - '2020-01-03Z')::bigint")
    aged.call("alter", options={"retention": f"{seconds + 3} seconds"})
    eventually(aged.ids, [2, 3])


def test_a_reader_delays_the_drop_but_not_loading_or_other_readers(db, aged):
    with (reader := db.session()).transaction():
        reader.execute("TABLE items")
        aged.call("alter", options={"retention": "1 year"})
        # Retention has its first turn before the second batch.
        for number in range(4, 8):
            aged.load(timed(days_ago(number), number), partition=0)
            assert db.rows("SELECT FROM pg_locks WHERE NOT granted AND mode = 'AccessExclusiveLock'") == []
        assert aged.ids() == list(range(8))
    eventually(aged.ids, [3, 4, 5, 6, 7])


def test_busy_workers_do_not_keep_it_from_dropping(db, aged):
    db.before_insert("items", "PERFORM pg_sleep(0.01)")
    aged.topic.produce(timed(days_ago(0) * 20_000, 10), partition=1)
    aged.call("alter", options={"batch_rows": 20})
    aged.advances()
    with (reader := db.session()).transaction():
        reader.execute("TABLE items")
        aged.call("alter", options={"retention": "1 year"})
        aged.advances()
    eventually(lambda: len(dropped(aged)), 3)
    assert aged.status().lag != 0


def test_a_partition_that_cannot_be_dropped_is_reported(db, aged):
    db.execute(f"CREATE VIEW needs_it AS TABLE {OLD[0]}")
    aged.call("alter", options={"retention": "1 year"})
    eventually(aged.ids, [0, 3])
    assert any("view needs_it depends on" in event.message for event in aged.events("warning"))


def test_a_restored_stream_knows_its_partitions(sandbox, server, db, aged):
    restored = server.database()
    restored.execute("DROP EXTENSION kafka_stream")
    dump = subprocess.run([sandbox / "bin/pg_dump", "--format=custom", db.dbname], check=True, capture_output=True)
    subprocess.run([sandbox / "bin/pg_restore", "--dbname", restored.dbname], input=dump.stdout, check=True)
    assert recorded(restored) == recorded(db)
    copy = Stream(restored, "items", aged.topic)
    copy.call("alter", options={"retention": "1 year"})
    copy.call("start")
    eventually(copy.ids, [3])


def test_change_events_move_rows_between_partitions_and_past_retention(db, new_stream):
    stream = partitioned_stream(
        db, new_stream, "id int, at timestamptz, n int, PRIMARY KEY (id, at)", envelope="debezium", retention="7 days"
    )
    today, earlier, expired = days_ago(0, 3, 10)

    def event(op, before, after):
        return {"op": op, "before": before, "after": after, "source": {"connector": "postgresql"}}

    first, second = ({"id": number, "at": today, "n": 5} for number in (1, 2))
    stream.load([event("c", None, first), event("c", None, second)])
    stream.load([event("u", first, {**first, "at": earlier}), event("u", second, {**second, "at": expired})])
    assert db.rows("SELECT id, at = %s, n FROM items", earlier) == [(1, True, 5)]
    assert (len(partitions(db)), stream.dead_letters()) == (2, [])
