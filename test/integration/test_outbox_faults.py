"""The worker, the server and the broker are each killed at each step of publishing, under concurrent writers."""

import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import psycopg
import pytest
from harness import Session, eventually
from harness.proxy import END_TRANSACTION, PRODUCE, proxy_to

KEYS = [f"key-{number}" for number in range(5)]

# Where the proxy stops the publisher, and whether the batch is then in Kafka's log, and committed there.
STEPS = {
    "claimed": ({"at": PRODUCE}, False, False),
    "produced": ({"at": END_TRANSACTION}, True, False),
    "committed": ({"at": END_TRANSACTION, "delivers": True}, True, True),
}


def send(session, key, count, doomed=False):
    """A key's counter commits with its messages, so it tells what must be in Kafka even if a COMMIT is cut off."""
    last = session.value("UPDATE counters SET n = n + %s WHERE key = %s RETURNING n", count, key)
    session.execute("INSERT INTO out SELECT %s, generate_series(%s, %s), %s", key, last - count + 1, last, doomed)


def write_transaction(session, chance):
    key, doomed = chance.choice(KEYS), chance.random() < 0.3
    with session.transaction(rollback=doomed):
        for undone in chance.choices([False, True], k=3):
            with session.transaction(rollback=undone):
                send(session, key, chance.randint(1, 3), doomed or undone)
        send(session, key, 1, doomed)
        # Others, who wrote later, get to commit first.
        session.execute("SELECT pg_sleep(%s)", chance.random() / 20)


@contextmanager
def writers(db, survive_crashes):
    done = threading.Event()

    def write(seed):
        chance = random.Random(seed)
        with closing(Session(db.dbname)) as session:
            while not done.wait(0.02):
                try:
                    write_transaction(session, chance)
                except psycopg.OperationalError:
                    if not survive_crashes:
                        raise
                    session.close()

    with ThreadPoolExecutor() as pool:
        running = [pool.submit(write, seed) for seed in range(4)]
        try:
            yield
        finally:
            done.set()
        for writer in running:
            writer.result()


def progress(db):
    return db.row("""
        SELECT coalesce(sum(published), 0) AS published,
               (SELECT sum(messages) FROM kafka_stream.outbox o JOIN kafka_stream.publishers p
                ON o.id = ANY (p.batch_rows)) AS claimed
        FROM kafka_stream.publishers""")


def publishes_all_so_far_and_more(db):
    written = db.value("SELECT sum(n) FROM counters")
    eventually(lambda: progress(db).published, lambda published: published > written, timeout=60)


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("victim", ["worker", "server", "broker"])
def test_every_committed_row_is_read_once_and_in_order(server, broker, db, kafka, victim, step):
    silence, is_in_log, is_committed = STEPS[step]
    topic = kafka.topic(3)
    with proxy_to(kafka.brokers) as proxy:
        db.call("kafka_profile_create", "prod", proxy.address)
        db.execute("CREATE TABLE counters AS SELECT unnest(%s::text[]) AS key, 0 AS n", KEYS)
        columns = "key text OPTIONS (source '@key'), n int, doomed boolean"
        db.execute(f"CREATE FOREIGN TABLE out ({columns}) SERVER prod OPTIONS (topic %s)", topic.name)

        with writers(db, survive_crashes=victim == "server"):
            publishes_all_so_far_and_more(db)
            with ExitStack() as outage, proxy.silent(**silence, after=END_TRANSACTION) as silenced:
                eventually(lambda: silenced)
                published, claimed = stopped_at = progress(db)
                assert claimed > 0
                for isolation, has_batch in (("read_uncommitted", is_in_log), ("read_committed", is_committed)):
                    eventually(
                        lambda isolation=isolation: len(topic.read(isolation, to_end=False)),
                        published + claimed * has_batch,
                    )
                assert progress(db) == stopped_at

                if victim == "worker":
                    server.terminate(*server.workers(db))
                elif victim == "server":
                    server.stop(immediate=True)
                    outage.callback(server.start)
                else:
                    outage.enter_context(broker.down(crash=True))
            publishes_all_so_far_and_more(db)
        db.call("kafka_outbox_wait")

    seen = {key: [] for key in KEYS}
    for message in topic.read():
        seen[message.key().decode()].append(json.loads(message.value()))
    counters = dict(db.rows("TABLE counters"))
    assert seen == {key: [{"n": n + 1, "doomed": False} for n in range(counters[key])] for key in KEYS}
    assert db.rows("SELECT state, messages, profile_published FROM kafka_stream.outbox_status") == [
        ("idle", 0, sum(counters.values()))
    ]
