"""Profiles against a broker: testing one, changing one under a stream, and keeping its secrets."""

import re
import socket
import subprocess
from pathlib import Path

import pytest
from harness import eventually, raises, records

SECRET = "correct-horse-battery"
SASL = {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN", "sasl.username": "app"}


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def profiled(db, kafka, new_stream):
    db.call("kafka_profile_create", "main", kafka.brokers)
    return new_stream(brokers=None, profile="main")


def steps(session):
    return [(row.step, row.ok) for row in session.call("kafka_profile_test", "main")]


def test_the_test_says_how_far_it_got(db, kafka, closed_port):
    rest = [("connect", True), ("authenticate", True), ("metadata", True), ("advertised", True)]
    db.call("kafka_profile_create", "main", kafka.brokers)
    with db.transaction(rollback=True):
        db.call("kafka_profile_alter", "main", closed_port)
        assert db.call("kafka_profile_test", "main")[1:] == [("connect", False, f"{closed_port}: Connection refused")]
        db.call("kafka_profile_alter", "main", f"{closed_port}, {kafka.brokers}")
        assert steps(db) == [("options", True), ("connect", False), *rest]
        db.call("kafka_profile_alter", "main", kafka.brokers, {**SASL, "sasl.password": SECRET})
        assert steps(db) == [("options", True), ("connect", True), ("authenticate", False)]
        db.execute("DROP USER MAPPING FOR PUBLIC SERVER main")
        ((step, ok, detail),) = db.call("kafka_profile_test", "main")
        assert (step, ok, "sasl.password" in detail) == ("options", False, True)
    assert steps(db) == [("options", True), *rest]


def test_the_test_can_be_cancelled(db):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        db.call("kafka_profile_create", "main", f"127.0.0.1:{silent.getsockname()[1]}")
        db.execute("SET statement_timeout = '300 ms'")
        with raises("statement timeout", "57014"):
            steps(db)


def test_a_running_stream_follows_its_profile(db, kafka, profiled, closed_port):
    profiled.load(records([1]))
    db.execute("ALTER SERVER main RENAME TO other")
    profiled.load(records([2]))
    db.call("kafka_profile_alter", "other", closed_port)
    eventually(lambda: closed_port in (profiled.status().last_error or ""))
    db.call("kafka_profile_create", "other", kafka.brokers, or_replace=True)
    profiled.topic.produce(records([3]))
    eventually(profiled.ids, [1, 2, 3])


def test_a_profile_in_use_goes_only_with_the_extension(server, db, profiled):
    owner = server.role()
    db.execute(f"ALTER SERVER main OWNER TO {owner}")
    for statement in (f"DROP OWNED BY {owner} CASCADE", "DROP FOREIGN DATA WRAPPER kafka_stream CASCADE"):
        with raises("streams use it|extension kafka_stream requires it", "2BP01"):
            db.execute(statement)
    with raises("used by 1 stream of other roles", "2BP01"):
        db.session(owner).call("kafka_profile_drop", "main")
    profiled.load(records([1]))
    db.execute("DROP EXTENSION kafka_stream CASCADE")
    assert db.rows("TABLE pg_foreign_server") == []


def test_a_drop_waits_for_a_stream_that_is_being_made(db, kafka, new_stream):
    db.call("kafka_profile_create", "main", kafka.brokers)
    maker, dropper = db.session(), db.session()
    dropper_pid = dropper.pid
    maker.execute("BEGIN")
    new_stream(session=maker, brokers=None, profile="main", start=False)
    with raises("streams use it"), dropper.in_background("DROP SERVER main"):
        eventually(lambda: db.value("SELECT pg_blocking_pids(%s)", dropper_pid))
        maker.execute("COMMIT")


def test_a_dump_restores_a_profile_that_its_owner_could_not_make(server, db, tmp_path):
    options = {**SASL, "security.protocol": "SASL_SSL", "sasl.password": SECRET, "ssl.ca.location": str(tmp_path)}
    db.call("kafka_profile_create", "main", "127.0.0.1:1", options)
    db.execute(f"ALTER SERVER main OWNER TO {server.role()}")
    copy = server.database()
    subprocess.run(["pg_dump", "-Fc", "-f", tmp_path / "dump", db.dbname], check=True)
    subprocess.run(["pg_restore", "--exit-on-error", "-j2", "-d", copy.dbname, tmp_path / "dump"], check=True)
    query = "SELECT srvname, srvowner, srvoptions, umoptions FROM pg_foreign_server, pg_user_mapping"
    assert copy.row(query) == db.row(query)


def test_the_manuals_way_keeps_a_secret_out_of_logs_and_statistics(server, db, profiled, tmp_path):
    # The first has the setting restored afterwards, but cannot set a list.
    server.configure("shared_preload_libraries", "kafka_stream")
    server.admin.execute("ALTER SYSTEM SET shared_preload_libraries = kafka_stream, pg_stat_statements")
    server.restart()
    db.execute("CREATE EXTENSION pg_stat_statements")
    for setting in ("log_statement = 'all'", "log_min_duration_statement = 0", "pg_stat_statements.track = 'all'"):
        db.execute(f"ALTER DATABASE {db.dbname} SET {setting}")
    db.close()
    db.call("kafka_profile_alter", "main", options={**SASL, "sasl.password": "spelled-out"})
    assert "spelled-out" not in str(db.rows("TABLE pg_stat_statements"))
    assert server.log().count("spelled-out") == 1
    manual = (Path(__file__).parents[2] / "docs" / "profiles.md").read_text()
    (recipe,) = (block for block in re.findall("```sql\n(.*?)```", manual, re.DOTALL) if "lo_import" in block)
    secret = f"{SECRET}\\n'\"é"
    (tmp_path / "password.txt").write_text(f"{secret}\r\n", encoding="utf-8")

    def psql(script):
        command = ["psql", "-X", "-v", "ON_ERROR_STOP=1", "-v", "VERBOSITY=verbose", db.dbname]
        return subprocess.run(command, input=script, cwd=tmp_path, capture_output=True, text=True, check=False)

    failed = psql(recipe.replace("'sasl.password',", "'sasl.username', NULL, 'sasl.password',"))
    assert "sasl.username" in failed.stderr
    assert psql(recipe).returncode == 0
    assert db.value("SELECT umoptions FROM pg_user_mappings") == [f"sasl.password={secret}"]
    assert db.rows("TABLE pg_largeobject_metadata") == []

    profiled.call("alter", options={"kafka": {"debug": "broker,protocol,generic"}})
    eventually(lambda: profiled.status().last_error)
    relations = db.column("""
        SELECT oid::regclass::text FROM pg_class
        WHERE relnamespace = 'kafka_stream'::regnamespace AND relkind IN ('r', 'v')""")
    shown = [db.rows(f"TABLE {relation}") for relation in (*relations, "pg_stat_statements", "pg_foreign_server")]
    shown += [db.call("kafka_profile_test", "main"), failed.stderr, server.log()]
    assert "lo_get" in server.log()
    assert SECRET not in str(shown)
