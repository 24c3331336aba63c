"""One topic over several servers, with nothing but what comes with PostgreSQL."""

import pytest
from harness import Stream, raises, records
from scale_helpers import rejections, running


def test_two_servers_split_a_topic(sandbox, db, kafka, new_stream):
    topic = kafka.topic(4)
    with running(sandbox, "kafka_stream") as other:
        here = new_stream(topic=topic, options={"partitions": "0-1"})
        there = new_stream(topic=topic, session=other.session(), options={"partitions": "2-3"})
        with topic.flowing() as sent:
            there.advances()
            other.stop("immediate")
            here.advances()
            other.start()
            there.advances()
        for stream, partitions in [(here, (0, 1)), (there, (2, 3))]:
            stream.wait()
            assert stream.ids() == [number for number in sent if number % 4 in partitions]
            stream.reaches("running", lag=0)


def test_a_partition_moves_to_another_server(sandbox, db, kafka, new_stream):
    topic = kafka.topic(3)
    with running(sandbox, "kafka_stream") as other:
        here = new_stream(topic=topic)
        with topic.flowing() as sent:
            here.advances()
            here.call("alter", options={"partitions": "0-1"})
            position = db.value("SELECT next_offset FROM kafka_stream.offsets WHERE partition = 2")
            there = new_stream(
                topic=topic, session=other.session(), start_from=f"2:{position}", options={"partitions": "2"}
            )
            there.advances()
        here.wait()
        there.wait()
        assert sorted(here.ids() + there.ids()) == sent


@pytest.fixture
def shards(sandbox, db):
    """Two further servers, which hold the hash partitions of `items`."""
    db.execute("CREATE EXTENSION postgres_fdw; CREATE TABLE items (id int, n int) PARTITION BY HASH (id)")
    with running(sandbox) as first, running(sandbox) as second:
        for number, shard in enumerate((first, second)):
            shard.session().execute("CREATE TABLE items (id int PRIMARY KEY, n int CHECK (n > 0))")
            db.execute(f"""
                CREATE SERVER shard_{number} FOREIGN DATA WRAPPER postgres_fdw OPTIONS
                    (host '{shard.directory}', port '{db.connection.info.port}', dbname 'postgres', batch_size '100');
                CREATE USER MAPPING FOR CURRENT_USER SERVER shard_{number};
                CREATE FOREIGN TABLE items_{number} PARTITION OF items
                    FOR VALUES WITH (MODULUS 2, REMAINDER {number})
                    SERVER shard_{number} OPTIONS (table_name 'items')""")
        yield first, second


def test_a_table_sharded_by_postgres_fdw(db, topic, shards):
    stream = Stream(db, "items", topic)
    with raises("it is or has a foreign table.*ignore"):
        stream.create(mode="insert")
    stream.create(mode="ignore")
    stream.load([*records(range(300)), {"id": 300, "n": 0}, {"id": 7, "n": 7}])

    shards[1].stop("immediate")
    topic.produce(records(range(301, 400)))
    stream.reaches("retrying")
    shards[1].start()
    stream.wait()
    # This is what a crash after the shards' commits would lead to.
    stream.reset("earliest")
    stream.wait()

    held = [shard.session().rows("TABLE items") for shard in shards]
    assert all(held)
    assert sorted(held[0] + held[1]) == [(number, None) for number in range(400) if number != 300]
    assert rejections(stream) == [(300, "23514")]
