"""A publication FOR ALL TABLES covers the extension's own tables."""

from harness import Stream, eventually, records
from harness.clusters import temporary_cluster

SCHEMA = "CREATE EXTENSION kafka_stream; CREATE TABLE items (id int)"


def test_every_table_of_the_catalog_can_be_published(db):
    keyless = db.column("""
        SELECT relname FROM pg_class c
        WHERE relnamespace = 'kafka_stream'::regnamespace AND relkind = 'r' AND relreplident <> 'f'
          AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)""")
    assert keyless == []


def test_a_subscriber_has_the_streams_stopped_and_can_take_over(sandbox, topic):
    # Each uses its database "postgres", so the two have the same OID.
    with temporary_cluster(sandbox) as source, temporary_cluster(sandbox) as copy:
        for cluster in (source, copy):
            cluster.create()
            with (cluster.data / "postgresql.conf").open("a") as settings:
                settings.write("wal_level = logical\nwal_retrieve_retry_interval = 20ms\n")
            cluster.start()
            cluster.session().execute(SCHEMA)
        publisher, subscriber = source.session(), copy.session()
        publisher.execute("CREATE PUBLICATION everything FOR ALL TABLES")
        original = Stream(publisher, "items", topic).create()
        original.load(records(range(5)))
        address = f"host={source.directory} port={publisher.value('SHOW port')} user=postgres dbname=postgres"
        subscriber.execute(f"CREATE SUBSCRIPTION everything CONNECTION '{address}' PUBLICATION everything")
        eventually(lambda: subscriber.column("SELECT DISTINCT srsubstate FROM pg_subscription_rel"), ["r"])
        original.call("pause")
        original.call("resume")
        original.load(records(range(5, 10)))
        eventually(Stream(subscriber, "items", topic).ids, list(range(10)))

        copy.stop()
        copy.start()
        subscriber = copy.session()
        heir = Stream(subscriber, "items", topic)
        assert heir.status().state == "stopped"
        origin = "SELECT origin FROM kafka_stream.this_origin"
        assert subscriber.value("SELECT count(*) FROM kafka_stream.installation") == 1
        assert subscriber.value(origin) != publisher.value(origin)

        subscriber.execute("DROP SUBSCRIPTION everything")
        original.call("drop")
        for table in ("dead_letters", "events", "outbox"):
            subscriber.execute(f"SELECT setval('kafka_stream.{table}_id_seq', max(id)) FROM kafka_stream.{table}")
        heir.call("start")
        heir.load(records(range(10, 15)))
        assert heir.ids() == list(range(15))


def test_a_session_that_skips_triggers_can_still_start_a_stream(db, new_stream):
    db.execute("SET session_replication_role = replica")
    stream = new_stream()
    stream.load(records(range(3)))
    assert stream.ids() == [0, 1, 2]
