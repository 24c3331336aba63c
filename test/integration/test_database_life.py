"""Streams through dumps, failovers, upgrades and drops. For template copies, see test_workers.py."""

import subprocess

import pytest
from harness import Stream, eventually, raises, records
from harness.clusters import temporary_cluster

DUMPED_TABLES = ("streams", "mappings", "offsets", "dead_letters", "events")
IN_2024_MS = 1_717_171_717_000


@pytest.fixture
def run(sandbox):
    def run_program(program, *arguments):
        return subprocess.run([sandbox / "bin" / program, *arguments], capture_output=True, text=True, timeout=120)

    return run_program


def succeeds(process):
    assert (process.returncode, process.stderr) == (0, "")


def empty_database(server):
    database = server.database()
    database.execute("DROP EXTENSION kafka_stream")
    return database


def catalog(session):
    return {
        table: session.column(f"SELECT entry::text FROM kafka_stream.{table} entry ORDER BY 1")
        for table in DUMPED_TABLES
    }


def timed(ids):
    return [{"id": number, "when": IN_2024_MS + number} for number in ids]


@pytest.fixture
def owned(server, db, kafka, new_stream):
    """An ordinary role's stream through a profile, with a mapping, an inferred unit and a dead letter."""
    role = server.role()
    db.execute(f"""
        CREATE SERVER production FOREIGN DATA WRAPPER kafka_stream OPTIONS (brokers '{kafka.brokers}');
        GRANT USAGE ON FOREIGN SERVER production TO {role};
        GRANT CREATE ON SCHEMA public TO {role}""")
    stream = new_stream(
        "id int, at timestamptz",
        kafka.topic(2),
        session=db.session(role),
        brokers=None,
        profile="production",
        mapping={"at": "$.when"},
    )
    stream.load([*timed(range(10)), {"id": "ten"}])
    return stream


@pytest.mark.parametrize("method", ["parallel", "plain text"])
def test_a_restore_has_its_streams_whole_and_stopped(server, db, run, owned, new_stream, tmp_path, method):
    paused = new_stream(name="paused", format="csv")
    paused.load(["1"])
    paused.call("pause")
    dump = tmp_path / "dump"
    restored = empty_database(server)
    if method == "parallel":
        succeeds(run("pg_dump", "--format=directory", "--jobs=2", "--no-sync", "--file", dump, db.dbname))
        succeeds(run("pg_restore", "--jobs=4", "--dbname", restored.dbname, dump))
    else:
        succeeds(run("pg_dump", "--no-sync", "--file", dump, db.dbname))
        succeeds(run("psql", "--no-psqlrc", "--single-transaction", "--file", dump, restored.dbname))

    assert catalog(restored) == catalog(db)
    assert restored.rows("SELECT unit FROM kafka_stream.mappings WHERE unit_inferred") == [("ms",)]
    assert restored.rows("SELECT stream, state FROM kafka_stream.status") == [
        ("items", "stopped"),
        ("paused", "stopped"),
    ]
    assert server.workers(restored) == []

    owner = restored.session(owned.session.user)
    assert owner.column("SELECT stream FROM kafka_stream.status") == ["items"]
    copy = Stream(owner, "items", owned.topic)
    owned.load([*timed(range(11, 20)), {"id": "twenty"}])
    copy.call("start")
    copy.wait()
    assert len({letter.id for letter in copy.dead_letters()}) == 2
    assert owner.rows("TABLE items ORDER BY id") == db.rows("TABLE items ORDER BY id")

    owner.execute("""UPDATE kafka_stream.dead_letters SET value = '{"id": 10}' WHERE error LIKE '%"ten"%'""")
    owner.call("kafka_dead_letter_retry", "items")
    assert copy.ids() == list(range(20))
    assert owner.execute("DELETE FROM kafka_stream.dead_letters").rowcount == 1


def test_a_dump_under_load_goes_on_with_no_gap_and_no_repeat(server, db, kafka, run, new_stream, tmp_path):
    stream = new_stream(topic=kafka.topic(4), options={"workers": 2})
    restored = empty_database(server)
    with stream.topic.flowing() as sent:
        stream.advances()
        succeeds(run("pg_dump", "--format=custom", "--no-sync", "--file", tmp_path / "dump", db.dbname))
        stream.advances()
    succeeds(run("pg_restore", "--jobs=4", "--dbname", restored.dbname, tmp_path / "dump"))
    copy = Stream(restored, "items", stream.topic)
    assert 0 < len(copy.ids()) < len(sent)
    copy.call("start")
    copy.wait()
    assert copy.ids() == sent


def test_an_ordinary_role_dumps_only_its_own_streams(db, run, owned, new_stream):
    other = new_stream(name="other")
    other.load(["{"])
    db.execute(f"GRANT SELECT ON other TO {owned.session.user}")
    arguments = ("--username", owned.session.user, db.dbname)
    assert "row-level security" in run("pg_dump", *arguments).stderr
    dump = run("pg_dump", "--enable-row-security", *arguments)
    succeeds(dump)
    assert owned.topic.name in dump.stdout
    assert other.topic.name not in dump.stdout


@pytest.mark.parametrize("remedy", ["restore the table", "create anew"])
def test_a_restore_without_a_target_names_it_and_can_be_mended(server, db, run, stream, tmp_path, remedy):
    stream.load(records([1, 2]))
    dump = tmp_path / "dump"
    succeeds(run("pg_dump", "--format=custom", "--exclude-table=items", "--no-sync", "--file", dump, db.dbname))
    restored = empty_database(server)
    assert '"public.items" does not exist' in run("pg_restore", "--dbname", restored.dbname, dump).stderr
    assert restored.rows("TABLE kafka_stream.status") == []

    restored.execute("CREATE TABLE items (id int)")
    copy = Stream(restored, "items", stream.topic)
    if remedy == "restore the table":
        only_streams = ("--data-only", "--schema=kafka_stream", "--table=streams")
        succeeds(run("pg_restore", *only_streams, "--dbname", restored.dbname, dump))
        copy.call("start")
    else:
        # The old stream's offsets were restored, and must not pass for its namesake's.
        copy.create(start_from="earliest")
    copy.load(records([3]))
    assert copy.ids() == ([3] if remedy == "restore the table" else [1, 2, 3])


def test_a_dump_of_one_table_can_take_the_streams_along(server, db, run, stream, tmp_path):
    stream.load(records([1]))
    dump = tmp_path / "dump"
    succeeds(run("pg_dump", "--format=custom", "--table=items", "--extension=kafka_stream", "--file", dump, db.dbname))
    restored = empty_database(server)
    succeeds(run("pg_restore", "--dbname", restored.dbname, dump))
    assert catalog(restored) == catalog(db)


def test_a_promoted_standby_stores_each_message_once(sandbox, server, db, kafka, new_stream):
    stream = new_stream(topic=kafka.topic(4), options={"workers": 2})
    new_stream(name="paused").call("pause")
    with temporary_cluster(sandbox) as standby:
        with stream.topic.flowing() as sent:
            stream.advances()
            standby.create_as_standby()
            standby.start()
            heir = Stream(standby.session(db.dbname), "items", stream.topic)
            heir.advances()
            assert heir.pids() == set()

            # Replication is asynchronous, so a failover loses the primary's last batches.
            heir.session.execute("ALTER SYSTEM SET primary_conninfo = ''")
            heir.session.execute("SELECT pg_reload_conf()")
            eventually(lambda: heir.session.rows("TABLE pg_stat_wal_receiver"), [])
            stream.advances()
            stream.advances()
            assert heir.status().messages < stream.status().messages
            server.stop(immediate=True)

            assert heir.session.value("SELECT pg_promote()")
            heir.advances()
        heir.wait()
        assert heir.ids() == sent
        assert heir.session.column("SELECT state FROM kafka_stream.status") == ["running", "paused"]


def test_after_pg_upgrade_streams_go_on_as_they_were(sandbox, topic):
    with temporary_cluster(sandbox) as old, temporary_cluster(sandbox) as new:
        old.create()
        old.start()
        session = old.session()
        session.execute("CREATE EXTENSION kafka_stream; CREATE TABLE items (id int); CREATE TABLE paused (id int)")
        Stream(session, "paused", topic).create().call("pause")
        session.call("kafka_profile_create", "main", topic.kafka.brokers, {"sasl.password": "kept"})
        Stream(session, "items", topic).create(brokers=None, profile="main").load(records(range(5)))
        old.stop()
        # Whatever a worker loaded while pg_upgrade runs the servers would be lost or repeated.
        topic.produce(records(range(5, 10)))

        new.create()
        programs = ("--old-bindir", old.programs, "--new-bindir", new.programs)
        new.run("pg_upgrade", "--no-sync", *programs, "--old-datadir", old.data, "--new-datadir", new.data)
        new.start()
        session = new.session()
        upgraded = Stream(session, "items", topic)
        eventually(upgraded.ids, list(range(10)))
        Stream(session, "paused", topic).reaches("paused", lag=10)
        assert session.value("SELECT umoptions FROM pg_user_mappings") == ["sasl.password=kept"]
        with raises("streams use it"):
            session.call("kafka_profile_drop", "main")


def test_dropping_the_extension_under_load_keeps_the_rows_and_frees_the_name(server, db, stream):
    with stream.topic.flowing() as sent:
        stream.advances()
        with db.promptly():
            db.execute("DROP EXTENSION kafka_stream")
        loaded = stream.ids()
        eventually(lambda: server.workers(db), [])
    assert stream.ids() == loaded == sent[: len(loaded)]

    db.execute("CREATE EXTENSION kafka_stream")
    assert db.rows("TABLE kafka_stream.status") == []
    stream.create(start_from=f"0:{len(loaded)}").wait()
    assert stream.ids() == sent


def test_dropping_the_extension_needs_cascade_for_profiles_and_frees_the_owners(server, db, owned):
    with raises("server production depends"):
        db.execute("DROP EXTENSION kafka_stream")
    with db.promptly():
        db.execute("DROP EXTENSION kafka_stream CASCADE")
    eventually(lambda: server.workers(db), [])
    assert owned.ids() == list(range(10))
    owned.session.close()
    db.execute(f"DROP OWNED BY {owned.session.user}; DROP ROLE {owned.session.user}")


def test_a_stream_whose_target_was_dropped_under_load_can_be_restored(server, db, run, stream, tmp_path):
    with stream.topic.flowing(), db.promptly():
        stream.advances()
        db.execute("DROP TABLE items")
    assert "dropped" in stream.reaches("failed", target=None).last_error
    eventually(lambda: server.workers(db), [])

    restored = empty_database(server)
    succeeds(run("pg_dump", "--format=custom", "--no-sync", "--file", tmp_path / "dump", db.dbname))
    succeeds(run("pg_restore", "--dbname", restored.dbname, tmp_path / "dump"))
    assert catalog(restored) == catalog(db)


def test_an_owner_is_dropped_only_once_its_streams_are_handed_over(server, db, owned):
    role, heir = owned.session.user, server.role()
    owned.session.close()
    stream = Stream(db, "items", owned.topic)
    db.execute("ALTER TABLE items OWNER TO CURRENT_USER")
    db.execute(f"GRANT INSERT ON items TO {heir}; GRANT USAGE ON FOREIGN SERVER production TO {heir}")

    with raises("cannot be dropped"):
        db.execute(f"DROP ROLE {role}")
    db.execute(f"DROP OWNED BY {role}")
    assert db.rows("SELECT name, owner::text FROM kafka_stream.streams") == [("items", role)]
    for session in (db, server.admin):
        with raises("cannot be dropped"):
            session.execute(f"DROP ROLE {role}")

    db.execute(f"REASSIGN OWNED BY {role} TO {heir}")
    db.execute(f"DROP ROLE {role}")
    assert db.rows("SELECT name, owner::text FROM kafka_stream.streams") == [("items", heir)]
    stream.load(timed([10]))
    assert stream.ids() == list(range(11))
    assert db.session(heir).execute("DELETE FROM kafka_stream.dead_letters").rowcount == 1


def test_a_profile_is_dropped_only_once_no_stream_uses_it(db, owned):
    for statement in ("DROP SERVER production", "DROP SERVER production CASCADE"):
        with raises('profile "production" cannot be dropped.*items'):
            db.execute(statement)
    owned.load(timed([10]))

    Stream(db, "items", owned.topic).call("drop")
    db.execute("DROP SERVER production")
    assert owned.ids() == list(range(11))
