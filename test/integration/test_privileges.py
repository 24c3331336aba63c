"""An ordinary role's streams run as that role, and are its own business."""

import socket

import pytest
from harness import Stream, eventually, raises, records

SECRET = "correct-horse-battery"
SASL = {
    "security.protocol": "SASL_PLAINTEXT",
    "sasl.mechanism": "PLAIN",
    "sasl.username": "app",
    "sasl.password": SECRET,
}


@pytest.fixture
def new_user(server, db, kafka):
    """Makes a role that has USAGE on the profile `main`, or on whatever is given."""
    db.call("kafka_profile_create", "main", kafka.brokers)

    def make(usage="FOREIGN SERVER main"):
        role = server.role()
        db.execute(f"GRANT CREATE ON SCHEMA public TO {role}; GRANT USAGE ON {usage} TO {role}")
        return db.session(role)

    return make


@pytest.fixture
def new_stream(new_stream):
    return lambda *columns, **arguments: new_stream(*columns, brokers=None, profile="main", **arguments)


def all_that_it_sees(session, stream):
    """What the role may read of streams, by relation and status function. The outbox has its own such test."""
    sources = session.column("""
        SELECT oid::regclass::text FROM pg_class
        WHERE relnamespace = 'kafka_stream'::regnamespace AND relkind IN ('r', 'v')
          AND has_table_privilege(oid, 'SELECT') AND relname NOT IN ('outbox', 'outbox_status', 'publishers')""")
    sources += [
        "kafka_stream.live_streams()",
        "kafka_stream.live_workers()",
        f"kafka_stream.live_throughput('{stream.name}')",
        f"kafka_stream.live_partition('{stream.name}', '{stream.topic.name}', 0)",
        "string_to_table(kafka_metrics(), E'\\n')",
    ]
    return {source: session.column(f"SELECT found::text FROM {source} found") for source in sources}


def test_a_stream_runs_as_its_owner(db, new_user, new_stream):
    alice, bob = new_user(), new_user()
    db.execute("""
        CREATE TABLE items (id int, author text DEFAULT current_user, login text DEFAULT session_user);
        GRANT INSERT ON items TO PUBLIC;
        ALTER TABLE items ENABLE ROW LEVEL SECURITY;
        CREATE POLICY positive ON items WITH CHECK (id > 0)""")
    stream = new_stream(None, session=alice)
    stream.load(records([1, -1]))
    assert "row-level security" in stream.dead_letters()[0].error

    with raises("member", "42501"):
        stream.call("alter", owner=bob.user)
    db.execute(f"GRANT {bob.user} TO {alice.user}")
    stream.call("alter", owner=bob.user)
    stream.load(records([2]))
    assert db.rows("TABLE items ORDER BY id") == [(1, alice.user, alice.user), (2, bob.user, bob.user)]


def test_another_role_neither_sees_nor_manages_it(db, new_user, new_stream):
    owner = new_user()
    owner.execute("CREATE TABLE items (id int, at date DEFAULT now()) PARTITION BY RANGE (at)")
    stream = new_stream(None, session=owner, options={"partition_interval": "1 day"})
    owner.call("kafka_mapping_set", "items", "at")
    stream.load([{"id": 1}, {"id": "secret"}])
    stream.reaches("running", lag=0)
    eventually(lambda: all_that_it_sees(stream.session, stream), lambda seen: all(seen.values()))
    other = new_user()
    assert not any(all_that_it_sees(other, stream).values())

    stranger = Stream(other, "items", stream.topic)
    for verb in ("pause", "resume", "stop", "start", "skip", "drop", "wait", "alter"):
        with raises("does not exist|must be owner"):
            stranger.call(verb)
    for function, *arguments in (
        ("kafka_offset_reset", "items", "earliest", True),
        ("kafka_dead_letter_retry", "items"),
        ("kafka_mapping_set", "items", "id"),
        ("kafka_mapping_drop", "items", "id"),
        ("kafka_worker_forget", *stream.pids()),
    ):
        with raises("does not exist|must be owner"):
            other.call(function, *arguments)
    new_stream(name="own", session=other, start=False)
    with raises("does not exist|must be owner"):
        stranger.create(target="own", brokers=None, profile="main", or_replace=True)
    assert other.execute("UPDATE kafka_stream.dead_letters SET value = ''").rowcount == 0
    assert other.execute("DELETE FROM kafka_stream.dead_letters").rowcount == 0

    db.execute(f"GRANT {stream.session.user} TO {other.user}")
    stranger.call("pause")
    assert len(stranger.dead_letters()) == 1
    stream.reaches("paused")


def test_the_internals_give_an_owner_nothing(db, new_user, new_stream):
    alice = new_stream(session=new_user(), start=False).session
    writable = alice.rows("""
        SELECT relname::text, privilege
        FROM pg_class, unnest('{INSERT,UPDATE,DELETE,TRUNCATE,TRIGGER}'::text[]) privilege
        WHERE relnamespace = 'kafka_stream'::regnamespace AND has_table_privilege(oid, privilege)""")
    assert writable == [("dead_letters", "DELETE")]
    assert alice.rows("SELECT proname FROM pg_proc WHERE prosecdef AND has_function_privilege(oid, 'EXECUTE')") == []
    for statement in (
        "UPDATE kafka_stream.dead_letters SET stream = 'other'",
        "SELECT kafka_stream.set_owner_rights(10, true)",
        "SELECT kafka_stream.batch_rows()",
        "SELECT kafka_stream.batch_value(0, 0, NULL::text)",
        "SELECT kafka_stream.batch_field(0, 0, NULL::text)",
        "SELECT kafka_stream.batch_has(0, 0)",
        "SELECT kafka_stream.follow_ddl()",
        "SELECT kafka_stream.follow_profile_ddl()",
    ):
        with raises("permission denied|own statements|event trigger"):
            alice.execute(statement)


def test_a_monitor_sees_status_but_no_payload(server, db, new_user, new_stream):
    stream = new_stream(session=new_user())
    stream.load([{"id": "secret"}, {"id": 1, "secret_field": 1}])
    stream.call("alter", options={"on_error": "stop"})
    stream.topic.produce([{"id": "secret"}])
    assert "secret" in stream.reaches("failed").last_error
    monitor = Stream(db.session(server.role("LOGIN IN ROLE pg_monitor")), "items", stream.topic)
    monitor.reaches("failed", rejected=1, failed_offset=2)
    assert "secret" not in str(all_that_it_sees(monitor.session, stream))
    assert monitor.dead_letters() == []
    with raises("does not exist|must be owner"):
        monitor.call("start")

    db.before_insert("items", "RAISE 'busy with %', NEW.id USING ERRCODE = 'disk_full'")
    stream.topic.produce(records([987654321]))
    stream.call("skip")
    eventually(lambda: "987654321" in (stream.status().last_error or ""))
    monitor.reaches("retrying")
    assert "987654321" not in str(all_that_it_sees(monitor.session, stream))


def test_only_its_owner_reads_a_profiles_secrets(server, db, new_user):
    owner, user = new_user("FOREIGN DATA WRAPPER kafka_stream"), new_user("FOREIGN DATA WRAPPER kafka_stream")
    owner.call("kafka_profile_create", "locked", "127.0.0.1:1", SASL)
    with raises("GRANT USAGE ON FOREIGN SERVER", "42501"):
        user.call("kafka_profile_test", "locked")
    owner.execute(f"GRANT USAGE ON FOREIGN SERVER locked TO {user.user}")
    for view in ("pg_user_mappings", "information_schema.user_mapping_options"):
        assert SECRET in str(owner.rows(f"TABLE {view}"))
        for reader in (user, db.session(server.role("LOGIN IN ROLE pg_monitor"))):
            assert SECRET not in str(reader.rows(f"TABLE {view}"))
    # Were a replacement that changes nothing allowed, it would confirm a guess.
    with raises("must be owner", "42501"):
        user.call("kafka_profile_create", "locked", "127.0.0.1:1", SASL, or_replace=True)


def test_a_profiles_user_cannot_send_its_credentials_elsewhere(db, new_user, new_stream):
    db.call("kafka_profile_alter", "main", options=SASL)
    alice = new_user()
    stream = new_stream(session=alice, connect=False)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        for name in ("bootstrap.servers", "metadata.broker.list", "sasl.oauthbearer.token.endpoint.url"):
            with raises("not allowed"):
                stream.call("alter", options={"kafka": {name: address}})
        with raises("exactly one"):
            stream.call("alter", brokers=address, profile="main")
        for statement in (
            "SELECT kafka_stream_alter('items', brokers => %s)",
            "SELECT kafka_profile_alter('main', %s)",
            "SELECT kafka_profile_create('main', %s, or_replace => true)",
            "SELECT kafka_profile_create('mine', %s)",
            "ALTER SERVER main OPTIONS (SET brokers %s)",
            "ALTER USER MAPPING FOR PUBLIC SERVER main OPTIONS (brokers %s)",
        ):
            with raises("permission denied|must be owner", "42501"):
                alice.execute(statement, address)
        db.execute(f"GRANT USAGE ON FOREIGN DATA WRAPPER kafka_stream TO {alice.user}")
        with raises("only on the server"):
            alice.execute("CREATE USER MAPPING FOR CURRENT_USER SERVER main OPTIONS (brokers %s)", address)
        with raises("only for PUBLIC"):
            alice.execute("CREATE USER MAPPING FOR CURRENT_USER SERVER main")
        stream.reaches("retrying")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()

        # With the wrapper she may name the address, and then the profile stays behind.
        stream.call("alter", brokers=address)
        listener.settimeout(30)
        with listener.accept()[0]:
            assert db.row("SELECT brokers, profile FROM kafka_stream.streams") == (address, None)


def test_no_option_loads_a_library_or_runs_a_command(new_user, new_stream):
    alice = new_user("FOREIGN DATA WRAPPER kafka_stream")
    alice.call("kafka_profile_create", "mine", "127.0.0.1:1")
    stream = new_stream(session=new_user(), start=False)
    for name in ("plugin.library.paths", "ssl.engine.location", "ssl.providers", "sasl.kerberos.kinit.cmd"):
        with raises("not allowed"):
            stream.call("alter", options={"kafka": {name: "x"}})
        with raises("unknown profile option"):
            alice.call("kafka_profile_alter", "mine", options={name: "x"})
        with raises("unknown profile option"):
            alice.execute(f"ALTER SERVER mine OPTIONS (\"{name}\" 'x')")


def test_files_and_kerberos_need_their_privileges_at_every_change(db, new_user, tmp_path):
    alice = new_user("FOREIGN DATA WRAPPER kafka_stream")
    alice.call("kafka_profile_create", "mine", "127.0.0.1:1", SASL)
    file = {"ssl.ca.location": str(tmp_path)}
    kerberos = {"sasl.mechanism": "GSSAPI", "sasl.kerberos.principal": "app", "sasl.kerberos.keytab": str(tmp_path)}

    def check_refused(cause):
        for statement in (
            "SELECT kafka_profile_alter('mine', '127.0.0.1:2')",
            "ALTER SERVER mine OPTIONS (SET brokers '127.0.0.1:2')",
            'ALTER USER MAPPING FOR PUBLIC SERVER mine OPTIONS (DROP "sasl.password")',
            "DROP USER MAPPING FOR PUBLIC SERVER mine",
        ):
            with raises(cause, "42501"):
                alice.execute(statement)

    for options, privilege in ((file, "pg_read_server_files"), (kerberos, "needs a superuser")):
        with raises(privilege, "42501"):
            alice.call("kafka_profile_alter", "mine", options=options)
        db.call("kafka_profile_alter", "mine", options=options)
        check_refused(privilege)
        db.execute(f"GRANT pg_read_server_files TO {alice.user}")

    alice.call("kafka_profile_create", "mine", "127.0.0.1:1", {**SASL, **file}, or_replace=True)
    db.execute(f"REVOKE USAGE ON FOREIGN DATA WRAPPER kafka_stream FROM {alice.user}")
    check_refused("GRANT USAGE ON FOREIGN DATA WRAPPER")
    alice.call("kafka_profile_drop", "mine")


def test_an_owners_code_never_gets_the_rights_of_a_superuser_who_helps(db, new_user, new_stream):
    alice = new_user()
    alice.execute("""
        CREATE FUNCTION who() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
            RAISE NOTICE 'run by %', current_user;
            PERFORM set_config('application_name', 'changed', false);
            RETURN 0;
        END $$;
        CREATE DOMAIN watched AS int CHECK (VALUE >= who());
        CREATE TABLE items (id watched PRIMARY KEY CHECK (id > who()), extra int, filled int DEFAULT who());
        CREATE INDEX ON items ((id + who())) WHERE id > who();
        CREATE FUNCTION hook() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM who(); RETURN NEW; END';
        CREATE CONSTRAINT TRIGGER late AFTER INSERT ON items INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION hook()""")
    options = {"filter": "id > who()", "then": ["SELECT who() FROM batch"]}
    stream = new_stream(None, session=alice, mapping={"extra": {"expr": "who()"}}, options=options)
    stream.load([{"id": "one"}])
    alice.execute("""UPDATE kafka_stream.dead_letters SET value = '{"id": 1}'""")

    for function in (
        "kafka_stream_alter('items', options => '{\"batch_rows\": 10}')",
        "kafka_mapping_set('items', 'extra', expr => 'who() + 1')",
        "kafka_dead_letter_retry('items')",
        "kafka_stream_alter('items', mode => 'upsert')",
    ):
        helper = db.session()
        helper.execute(f"SELECT {function}")
        assert set(helper.notices) == {f"NOTICE: run by {alice.user}"}, function
        assert helper.value("SHOW application_name") != "changed"
    assert stream.ids() == [1]
    db.call("kafka_offset_reset", "items", "earliest")
    assert [notice for notice in db.notices if "run by" in notice] == []


@pytest.mark.parametrize("statement", ["RESET ROLE", "RESET SESSION AUTHORIZATION", "CREATE TEMP TABLE bait ()"])
def test_a_trigger_cannot_take_over_the_session_that_retries(db, new_user, new_stream, statement):
    stream = new_stream("id int CONSTRAINT big CHECK (id > 1)", session=new_user())
    stream.load(records([1]))
    db.execute("ALTER TABLE items DROP CONSTRAINT big")
    db.before_insert("items", statement)
    with raises("security-(restricted|definer)", "42501"):
        db.call("kafka_dead_letter_retry", "items")


def test_then_has_only_the_owners_rights(db, new_user, new_stream):
    db.execute("CREATE TABLE private (id int)")
    stream = new_stream(session=new_user())
    for statement in ("INSERT INTO private TABLE batch", f"SET ROLE {db.value('SELECT current_user')}"):
        stream.call("alter", options={"then": [statement]})
        stream.topic.produce(records([1]))
        eventually(stream.status, lambda status: "permission denied" in (status.last_error or ""))
    assert db.rows("TABLE private") == stream.ids() == []


def test_revoking_usage_stops_a_running_stream(db, new_user, new_stream):
    stream = new_stream(session=new_user())
    stream.load(records([1]))
    db.execute(f"REVOKE USAGE ON FOREIGN SERVER main FROM {stream.session.user}")
    eventually(stream.status, lambda status: "may not use profile" in (status.last_error or ""))
    stream.topic.produce(records([2]))
    with raises("may not use profile"):
        stream.reset("latest")
    assert stream.ids() == [1]
    db.execute(f"GRANT USAGE ON FOREIGN SERVER main TO {stream.session.user}")
    stream.call("start")
    eventually(stream.ids, [1, 2])


def test_creation_needs_the_wrapper_and_the_target(server, db, topic):
    role = server.role()
    stream = Stream(db.session(role), "items", topic)
    db.execute(f"CREATE TABLE items (id int); GRANT INSERT ON items TO {role}")
    with raises("GRANT USAGE ON FOREIGN DATA WRAPPER", "42501"):
        stream.create()
    db.execute(f"GRANT USAGE ON FOREIGN DATA WRAPPER kafka_stream TO {role}; REVOKE INSERT ON items FROM {role}")
    with raises("items", "42501"):
        stream.create()
