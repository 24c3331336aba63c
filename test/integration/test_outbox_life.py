"""The outbox through copies, failovers and lost marks; its privileges; and how it gets and frees a worker."""

import json
from contextlib import contextmanager

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition
from harness import eventually, raises, records
from harness.clusters import temporary_cluster
from harness.proxy import END_TRANSACTION, proxy_to

DENIED = "42501"


@pytest.fixture
def proxy(kafka):
    with proxy_to(kafka.brokers) as proxy:
        yield proxy


@pytest.fixture(autouse=True)
def outlet(db, topic, proxy):
    """The foreign table `out`, through which message 1 has been published."""
    db.call("kafka_profile_create", "prod", proxy.address)
    db.execute("CREATE FOREIGN TABLE out (id int) SERVER prod OPTIONS (topic %s)", topic.name)
    publish(db, 1)


def write(session, number):
    session.execute("INSERT INTO out VALUES (%s)", number)


def wait(session):
    session.call("kafka_outbox_wait", "25 s")


def publish(session, number):
    write(session, number)
    wait(session)


def ids(topic, isolation="read_committed"):
    return [json.loads(message.value())["id"] for message in topic.read(isolation)]


def status(session):
    return session.rows("SELECT state, messages, in_doubt FROM kafka_stream.outbox_status")


def assert_held(session, reason, messages, in_doubt):
    with raises(f"is held: {reason}"):
        wait(session)
    assert status(session) == [("held", messages, in_doubt)]


@contextmanager
def workers_off(server, db):
    server.configure("kafka_stream.enabled", "off")
    eventually(lambda: server.workers(db), [])
    yield
    server.configure("kafka_stream.enabled", "on")


@contextmanager
def standby_of(sandbox):
    with temporary_cluster(sandbox) as standby:
        standby.create_as_standby()
        standby.start()
        yield standby


@contextmanager
def unanswered_commit(proxy, db, topic):
    """Message 2 is in Kafka, which the publisher does not know."""
    with proxy.silent(END_TRANSACTION, delivers=True):
        write(db, 2)
        eventually(lambda: ids(topic), [1, 2])
        assert db.value("SELECT cardinality(batch_rows) FROM kafka_stream.publishers") == 1
        yield


def group_of(db):
    return db.value("SELECT id FROM kafka_stream.publishers")


def expire_marks(db, kafka):
    """Leaves what offsets.retention.minutes would."""
    for deletion in kafka.admin.delete_consumer_groups([group_of(db)]).values():
        deletion.result()


def test_a_template_copy_publishes_nothing_until_resumed(server, db, topic):
    with workers_off(server, db):
        write(db, 2)
        db.close()
        copy = server.database(f"TEMPLATE {db.dbname}")
    write(copy, 100)
    publish(db, 3)
    eventually(server.log, lambda log: "outbox is held" in log)
    assert_held(copy, "this database is a restored dump or a copy", messages=2, in_doubt=1)
    assert ids(topic, "read_uncommitted") == [1, 2, 3]

    assert copy.call("kafka_outbox_resume", in_doubt="discard") == [(1,)]
    wait(copy)
    publish(db, 4)
    assert ids(topic) == [1, 2, 3, 100, 4]


def test_a_clone_that_publishes_holds_the_connected_original(sandbox, db, topic):
    with standby_of(sandbox) as cluster:
        clone = cluster.session(db.dbname)
        assert clone.value("SELECT pg_promote()")
        publish(clone, 100)
        write(db, 2)
        assert_held(db, "another server", messages=1, in_doubt=1)
        publish(clone, 101)
        assert ids(topic) == [1, 100, 101]

        assert db.call("kafka_outbox_resume") == [(1,)]
        wait(db)
        publish(clone, 102)
        publish(db, 3)
        assert ids(topic) == [1, 100, 101, 2, 102, 3]


def test_a_backlog_that_a_clone_has_published_is_not_repeated(sandbox, server, db, topic):
    with workers_off(server, db):
        write(db, 2)
        with standby_of(sandbox) as cluster:
            clone = cluster.session(db.dbname)
            assert clone.value("SELECT pg_promote()")
            clone.execute("ALTER SYSTEM RESET kafka_stream.enabled")
            clone.execute("SELECT pg_reload_conf()")
            wait(clone)
    assert_held(db, "another server", messages=1, in_doubt=1)
    write(db, 3)
    server.restart()
    assert_held(db, "another server", messages=2, in_doubt=1)
    assert db.call("kafka_outbox_resume", "prod", "discard") == [(1,)]
    wait(db)
    assert ids(topic) == [1, 2, 3]


@pytest.mark.parametrize("ahead", [0, 1])
def test_an_unknown_batch_id_holds(server, db, kafka, topic, ahead):
    with workers_off(server, db):
        write(db, 2)
        number = db.value("SELECT batches FROM kafka_stream.publishers") + ahead
        mark = ConsumerGroupTopicPartitions(group_of(db), [TopicPartition(topic.name, 0, number, "a stranger's")])
        for change in kafka.admin.alter_consumer_group_offsets([mark]).values():
            change.result()
    assert_held(db, "another server", messages=1, in_doubt=1)
    assert ids(topic, "read_uncommitted") == [1]
    assert db.call("kafka_outbox_resume") == [(1,)]
    wait(db)
    assert ids(topic) == [1, 2]


def test_an_expired_batch_id_holds_with_only_that_batch_in_doubt(server, db, kafka, topic, proxy):
    with unanswered_commit(proxy, db, topic), workers_off(server, db):
        write(db, 3)
        expire_marks(db, kafka)
    assert_held(db, "Kafka no longer knows whether the last batch", messages=2, in_doubt=1)
    assert db.call("kafka_outbox_resume", in_doubt="discard") == [(1,)]
    wait(db)
    assert ids(topic) == [1, 2, 3]


@pytest.mark.parametrize("hours", [23, 25])
def test_expired_marks_with_no_batch_on_its_way_hold_only_an_old_backlog(server, db, kafka, topic, hours):
    with workers_off(server, db):
        write(db, 2)
        db.execute("UPDATE kafka_stream.outbox SET written_at = now() - make_interval(hours => %s)", hours)
        expire_marks(db, kafka)
    if hours > 24:
        assert_held(db, ".*waited for more than a day", messages=1, in_doubt=1)
        assert ids(topic, "read_uncommitted") == [1]
        db.call("kafka_outbox_resume")
    wait(db)
    assert ids(topic) == [1, 2]


@pytest.fixture
def synchronous_standby(sandbox, server):
    with standby_of(sandbox) as standby:
        # Writers do not wait, so only the publisher's own care keeps Kafka behind the standby.
        server.configure("synchronous_commit", "local")
        server.configure("synchronous_standby_names", "*")
        eventually(lambda: server.admin.column("SELECT sync_state FROM pg_stat_replication"), ["sync"])
        yield standby


def test_nothing_is_published_before_a_synchronous_standby_has_it(db, topic, synchronous_standby):
    publish(db, 2)
    synchronous_standby.stop()
    write(db, 3)
    errors = "SELECT last_error FROM kafka_stream.outbox_status"
    eventually(lambda: db.column(errors), ["waiting for a synchronous standby"])
    assert ids(topic, "read_uncommitted") == [1, 2]
    synchronous_standby.start()
    wait(db)
    assert ids(topic) == [1, 2, 3]


@pytest.mark.parametrize("kafka_commits", [False, True])
def test_a_promoted_standby_publishes_each_message_once(server, db, topic, proxy, synchronous_standby, kafka_commits):
    heir = synchronous_standby.session(db.dbname)
    db.execute("SET synchronous_commit = remote_apply")
    with proxy.silent(END_TRANSACTION, delivers=kafka_commits) as silenced:
        write(db, 2)
        eventually(lambda: silenced)
        write(db, 3)
        assert ids(topic, "read_uncommitted") == [1, 2]
        eventually(lambda: len(topic.read(to_end=False)), 1 + kafka_commits)
        assert status(heir) == [("waiting", 2, 0)]
        server.stop(immediate=True)
    assert heir.value("SELECT pg_promote()")
    # No new write wakes its publisher.
    wait(heir)
    publish(heir, 4)
    assert ids(topic) == [1, 2, 3, 4]


def writer(server, db):
    role = server.role()
    db.execute(f"GRANT INSERT ON out TO {role}; GRANT USAGE ON FOREIGN SERVER prod TO {role}")
    return db.session(role)


def test_a_role_reads_and_discards_only_its_own_messages(server, db, topic):
    alice, bob = writer(server, db), writer(server, db)
    monitor, stranger = db.session(server.role("LOGIN IN ROLE pg_monitor")), db.session(server.role())
    with workers_off(server, db):
        write(alice, 2)
        write(bob, 3)
        owners = "SELECT owner::text FROM kafka_stream.outbox"
        assert [role.column(owners) for role in (alice, bob, monitor, stranger)] == [[alice.user], [bob.user], [], []]
        eventually(lambda: status(alice), [("waiting", 2, 0)])
        assert status(monitor) == status(alice)
        assert status(stranger) == stranger.rows("TABLE kafka_stream.publishers") == []
        for outsider in (monitor, stranger):
            with raises("prod", DENIED):
                outsider.call("kafka_outbox_discard", "prod", topic.name)
        assert bob.call("kafka_outbox_discard", "prod", topic.name) == [(1,)]
    wait(monitor)
    assert ids(topic) == [1, 2]


def test_no_role_forges_a_message_or_ends_anothers_hold(server, db, topic):
    alice, monitor = writer(server, db), db.session(server.role("LOGIN IN ROLE pg_monitor"))
    db.execute("UPDATE kafka_stream.publishers SET held = 'for the test'")
    for role in (alice, monitor):
        for statement in (
            "INSERT INTO kafka_stream.outbox SELECT * FROM kafka_stream.outbox",
            "UPDATE kafka_stream.outbox SET topic = 'other'",
            "DELETE FROM kafka_stream.outbox",
            "TRUNCATE kafka_stream.outbox",
            "SELECT setval('kafka_stream.outbox_id_seq', 1)",
            "UPDATE kafka_stream.publishers SET held = NULL",
            "UPDATE kafka_stream.installation SET id = 0",
            "DELETE FROM kafka_stream.outbox_errors",
            "SELECT kafka_outbox_resume('prod')",
            "SELECT kafka_outbox_resume()",
        ):
            with raises("permission denied|owner", DENIED):
                role.execute(statement)
    assert status(monitor) == [("held", 0, 0)]


def test_the_only_worker_serves_both_a_stream_and_the_outbox(server, db, kafka, topic, new_stream):
    server.configure("kafka_stream.max_workers", 1)
    stream = new_stream(topic=kafka.topic(2), brokers=None, profile="prod")
    with stream.topic.flowing() as sent:
        for number in (2, 3):
            stream.advances()
            publish(db, number)
            assert len(server.workers(db)) <= 1
    stream.load(records([len(sent)]))
    assert stream.ids() == [*sent, len(sent)]
    assert ids(topic) == [1, 2, 3]


def test_the_only_worker_goes_to_a_stream_of_another_profile_and_the_outbox_says_so(server, db, topic, new_stream):
    server.configure("kafka_stream.max_workers", 1)
    stream = new_stream()
    stream.load(records([1]))
    write(db, 2)
    eventually(lambda: status(db), [("waiting", 1, 0)])
    with raises("timed out.*no worker is free"):
        db.call("kafka_outbox_wait", "100 ms")
    stream.call("stop")
    wait(db)
    assert ids(topic) == [1, 2]


def test_an_idle_publisher_frees_its_worker_and_connections_and_comes_back(server, db, topic, proxy):
    assert server.workers(db) and proxy.clients
    eventually(lambda: (server.workers(db), proxy.clients), ([], set()), timeout=60)
    publish(db, 2)
    assert ids(topic) == [1, 2]


def test_a_transaction_that_has_written_cannot_be_prepared(server, db, topic):
    server.configure("max_prepared_transactions", 2)
    for undone in ("", "SAVEPOINT s; INSERT INTO out VALUES (-1); ROLLBACK TO s;"):
        with raises("cannot PREPARE.*written to a topic", "0A000"):
            db.execute(f"BEGIN; {undone} INSERT INTO out VALUES (-2); PREPARE TRANSACTION 'written'")
    db.execute("BEGIN; CREATE TABLE other (); PREPARE TRANSACTION 'plain'")
    db.execute("COMMIT PREPARED 'plain'")
    publish(db, 2)
    assert ids(topic) == [1, 2]
