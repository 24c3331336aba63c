"""Rows on Citus's nodes stay together with the offsets on its coordinator. Skipped where it is not installed."""

import pytest
from harness import Stream, eventually, raises, records
from scale_helpers import citus_cluster, rejections, scratch

WAITING = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = %s"
PREPARED = "SELECT count(*) FROM pg_prepared_xacts"
GATE = """
    CREATE TABLE gate (is_shut bool);
    CREATE FUNCTION pass_gate() RETURNS void LANGUAGE plpgsql SECURITY DEFINER
    AS $$ BEGIN WHILE EXISTS (TABLE gate) LOOP PERFORM pg_sleep(0.01); END LOOP; END $$"""


@pytest.fixture(scope="module")
def servers(sandbox):
    with citus_cluster(sandbox) as started:
        yield started


@pytest.fixture
def db(servers):
    with scratch(servers[0]) as session:
        session.execute(GATE)
        yield session
        for server in servers:
            stall_commits(server, False)


def stall_commits(server, stalls=True):
    """A commit or a PREPARE then reaches the disk, and waits for a standby that never comes."""
    name = "nobody" if stalls else ""
    admin = server.session()
    admin.execute("ALTER SYSTEM SET synchronous_standby_names = %s", name)
    admin.execute("SELECT pg_reload_conf()")
    eventually(lambda: admin.value("SHOW synchronous_standby_names"), name)
    # It is the checkpointer that passes the setting on.
    admin.execute("CHECKPOINT")
    admin.close()


def count_on(servers, query, *parameters):
    counts = []
    for server in servers:
        session = server.session()
        counts.append(session.value(query, *parameters))
        session.close()
    return sum(counts)


def stall_next_batch(stream, messages, coordinator, stalled, **fields):
    """The stream must pass the gate in `then`."""
    db = stream.session
    db.execute("INSERT INTO gate VALUES (true)")
    stream.topic.produce(messages, **fields)
    eventually(lambda: count_on([coordinator], WAITING, "PgSleep"))
    for server in stalled:
        stall_commits(server)
    db.execute("SET LOCAL synchronous_commit = local; DELETE FROM gate")
    eventually(lambda: count_on(stalled, WAITING, "SyncRep"))


def crash(servers):
    for server in servers:
        server.stop("immediate")
    for server in servers:
        (server.data / "postgresql.auto.conf").write_text("")
        server.start()


@pytest.mark.parametrize("crashed", ["coordinator", "nodes"])
@pytest.mark.parametrize("moment", ["prepared", "committed"])
@pytest.mark.parametrize("kind", ["distributed", "reference", "one_row"])
def test_a_crash_between_the_phases_of_a_commit(servers, db, topic, kind, moment, crashed):
    coordinator, *nodes = servers
    db.execute("CREATE TABLE items (id int); CREATE TABLE total (id int, n bigint); INSERT INTO total VALUES (1, 0)")
    db.execute(
        {
            "distributed": "SELECT create_distributed_table('items', 'id')",
            "reference": "SELECT create_reference_table('items')",
            # Left to itself, Citus commits a write to one shard in one phase.
            "one_row": "SELECT create_distributed_table('total', 'id')",
        }[kind]
    )
    then = ["UPDATE total SET n = n + (SELECT count(*) FROM batch) WHERE id = 1", "SELECT pass_gate()"]
    stream = Stream(db, "items", topic).create(options={"then": then, "batch_timeout": "1 min"})
    stream.load(records(range(50)))

    stall_next_batch(stream, [records(range(50, 100))], coordinator, nodes if moment == "prepared" else [coordinator])
    assert count_on(nodes, PREPARED) > 0
    crash([coordinator] if crashed == "coordinator" else nodes)
    for server in servers:
        stall_commits(server, False)

    stream.load(records(range(100, 150)))
    assert (stream.ids(), db.value("SELECT n FROM total"), rejections(stream)) == (list(range(150)), 150, [])
    assert count_on(nodes, PREPARED) == 0


def test_a_delete_finds_a_row_whose_commit_a_node_missed(servers, db, topic):
    coordinator, *nodes = servers
    db.execute("CREATE TABLE items (id int PRIMARY KEY); SELECT create_distributed_table('items', 'id')")
    options = {"then": ["SELECT pass_gate()"], "on_tombstone": "delete"}
    stream = Stream(db, "items", topic).create(mode="upsert", options=options)
    stream.load(records([0]))
    stall_next_batch(stream, [records([1, 2])], coordinator, [coordinator])
    crash(nodes)
    stall_commits(coordinator, False)
    stream.load([None], key='{"id": 1}')
    assert stream.ids() == [0, 2]


def test_a_retried_dead_letter_commits_in_two_phases(servers, db, topic):
    coordinator, *nodes = servers
    db.execute("""
        CREATE TABLE items (id int PRIMARY KEY, n int);
        SELECT create_distributed_table('items', NULL);
        INSERT INTO items VALUES (1, 0)""")
    stream = Stream(db, "items", topic).create(mode="upsert")
    stream.load([{"id": 1, "n": "one"}])
    stream.call("stop")
    db.execute("""UPDATE kafka_stream.dead_letters SET value = '{"id": 1, "n": 1}'""")
    stall_commits(coordinator)
    with db.in_background("SELECT kafka_dead_letter_retry('items', overwrite => true)"):
        eventually(lambda: count_on([coordinator], f"{WAITING} AND query ~ 'retry'", "SyncRep"))
        prepared = count_on(nodes, PREPARED)
        stall_commits(coordinator, False)
    assert (prepared, db.rows("TABLE items")) == (1, [(1, 1)])


def test_a_commit_is_on_disk_before_the_nodes_hear_of_it(servers, db, topic):
    db.execute("CREATE TABLE items (id int); SELECT create_distributed_table('items', 'id')")
    for setting in ("synchronous_commit = off", "wal_writer_delay = '10 s'", "wal_writer_flush_after = '1 GB'"):
        db.execute(f"ALTER SYSTEM SET {setting}")
    servers[0].stop()
    servers[0].start()
    stream = Stream(db, "items", topic).create()
    stream.load(records(range(10)))
    stream.load(records(range(10, 20)))
    crash(servers[:1])
    stream.wait()
    assert stream.ids() == list(range(20))


def test_several_workers_outlast_a_node(servers, db, kafka):
    db.execute("CREATE TABLE items (id int CHECK (id % 100 <> 99)); SELECT create_distributed_table('items', 'id')")
    stream = Stream(db, "items", kafka.topic(2)).create(options={"workers": 2})
    with stream.topic.flowing() as sent:
        for node in servers[1:]:
            stream.advances()
            node.stop("immediate")
            stream.reaches("retrying")
            node.start()
        stream.advances()
    stream.load(records([-1, -2]))
    assert stream.ids() == [-2, -1, *(number for number in sent if number % 100 != 99)]
    assert [code for _, code in rejections(stream)] == ["23514"] * (len(sent) // 100)


def test_an_ordinary_role_with_a_profile(db, topic):
    db.call("kafka_profile_create", "shared", topic.kafka.brokers)
    db.call("kafka_profile_alter", "shared", options={"security.protocol": "plaintext"})
    script = """
        CREATE ROLE loader LOGIN;
        CREATE TABLE items (id int);
        CREATE TABLE total (id int, n bigint);
        INSERT INTO total VALUES (1, 0);
        CREATE TABLE guarded (id int);
        SELECT create_distributed_table('total', 'id');
        SELECT create_distributed_table('guarded', 'id');
        ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
        CREATE POLICY even ON guarded USING (id % 2 = 0);
        GRANT USAGE ON SCHEMA scratch TO loader;
        GRANT USAGE ON FOREIGN SERVER shared TO loader;
        GRANT INSERT, SELECT ON items TO loader;
        GRANT INSERT ON guarded TO loader;
        GRANT SELECT, UPDATE ON total TO loader;
        SET ROLE loader"""
    # Citus cannot pass on some of these from a string that has several.
    for statement in script.split(";"):
        db.execute(statement)
    then = ["UPDATE total SET n = n + (SELECT count(*) FROM batch) WHERE id = 1"]
    counted = Stream(db, "items", topic).create(profile="shared", options={"then": then})
    guarded = Stream(db, "guarded", topic).create(profile="shared")
    db.execute("RESET ROLE")
    counted.load(records(range(4)))
    guarded.wait()
    assert (db.value("SELECT n FROM total"), guarded.ids()) == (4, [0, 2])
    assert rejections(guarded) == [(1, "42501"), (3, "42501")]


def test_a_missing_partition_or_parent_on_a_node(db, topic):
    db.execute("""
        CREATE TABLE kinds (kind int PRIMARY KEY);
        INSERT INTO kinds VALUES (1);
        SELECT create_reference_table('kinds');
        CREATE TABLE items (id int, kind int REFERENCES kinds) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF items FOR VALUES FROM (0) TO (10);
        SELECT create_distributed_table('items', 'id')""")
    stream = Stream(db, "items", topic).create()
    stream.load([{"id": 1, "kind": 1}, {"id": 2, "kind": 2}, {"id": 3}])
    topic.produce(records([11]))
    assert "no partition" in stream.reaches("retrying").last_error
    db.execute("CREATE TABLE high PARTITION OF items FOR VALUES FROM (10) TO (20)")
    stream.wait()
    assert (stream.ids(), rejections(stream)) == ([1, 3, 11], [(1, "23503")])


def test_a_constraint_that_nodes_would_check_at_commit_is_refused(db, topic):
    db.execute("CREATE TABLE items (id int UNIQUE INITIALLY DEFERRED); SELECT create_distributed_table('items', 'id')")
    with raises("Citus table with a deferred constraint"):
        Stream(db, "items", topic).create()


def test_then_fills_tables_on_nodes_from_a_plain_target(db, topic):
    db.execute("""
        CREATE TABLE items (id int, note text);
        CREATE TABLE copies (id int CHECK (id <> 2), note text);
        SELECT create_distributed_table('copies', 'id')""")
    then = [
        "INSERT INTO copies TABLE batch -- all of them",
        """NOTIFY "é"; WITH odd AS (SELECT id FROM batch WHERE id % 2 = 1)
           UPDATE copies SET note = note || 'é' FROM odd WHERE odd.id = copies.id;
           INSERT INTO copies SELECT -id, note FROM batch WHERE id = 4;""",
    ]
    stream = Stream(db, "items", topic).create(options={"then": then})
    stream.load([{"id": number, "note": "n"} for number in range(1, 5)])
    assert db.rows("TABLE copies ORDER BY id") == [(-4, "n"), (1, "né"), (3, "né"), (4, "n")]
    assert (stream.ids(), rejections(stream)) == ([1, 3, 4], [(1, "23514")])


def test_nodes_recover_from_each_kind_of_fault_in_one_batch(servers, db, topic):
    db.execute("CREATE TABLE items (id int PRIMARY KEY, n int NOT NULL CHECK (n > 0))")
    db.execute("SELECT create_distributed_table('items', 'id')")
    faults = {1: {"n": None}, 60: {"n": 0}, 90: {"id": 0}}
    topic.produce([{"id": number, "n": 1, **faults.get(number, {})} for number in range(100)])
    logged = len(servers[0].log())
    stream = Stream(db, "items", topic).create()
    stream.wait()
    assert stream.ids() == [number for number in range(100) if number not in faults]
    assert rejections(stream) == [(1, "23502"), (60, "23514"), (90, "23505")]
    assert "savepoint" not in servers[0].log()[logged:]
