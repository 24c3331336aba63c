"""Large batches are stored a page at a time where nothing could tell, and small ones always by the INSERT."""

from itertools import pairwise
from typing import NamedTuple

import pytest
from harness import Stream, eventually, records

COUNT = 1500
SMALL_BATCHES = {"batch_rows": 99}
FAULTS = {
    300: {"n": None},
    450: {"n": -1},
    600: {"id": 599},
    750: {"id": 3},
    900: {"note": "x" * 20_000},
    1050: {"price": 1e9},
    1200: {"id": 100_000},
}
COLUMNS = "id int, n int, note text, price numeric(6, 2)"
CHECKED = "id int PRIMARY KEY, n int NOT NULL CHECK (n >= 0), note text"
# Its label is false, and it sees the rows that the statement has stored so far.
PEEK = """
    CREATE FUNCTION seen(int) RETURNS bool LANGUAGE plpgsql VOLATILE
    AS $$ BEGIN RETURN EXISTS (SELECT FROM {t} WHERE ctid = '(0,1)'); END $$;
    CREATE FUNCTION peek(int) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN RETURN {s}.seen($1); END $$;"""


class Kind(NamedTuple):
    ddl: str
    in_bulk: bool
    rejected: tuple = ()
    arguments: dict | None = None


def table(columns, then=""):
    return f"CREATE TABLE {{t}} ({columns}); {then}"


def partitioned(columns, then="", rest="DEFAULT"):
    """The partitions `low` and `rest` get rows by turns."""
    return f"""
        CREATE TABLE {{t}} ({columns}) PARTITION BY LIST (n);
        CREATE TABLE low PARTITION OF {{t}} FOR VALUES IN (0, 2, 4, 6, 8);
        CREATE TABLE rest PARTITION OF {{t}} {rest}; {then}"""


def trigger(event, relation):
    return f"""
        CREATE FUNCTION mark() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN NEW.note := 'changed'; RETURN NEW; END $$;
        CREATE TRIGGER mark BEFORE {event} ON {relation} EXECUTE FUNCTION mark()"""


ROW_TRIGGER = "rest FOR EACH ROW"
SAME = "CREATE FUNCTION same(int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN $1; END';"
PARENT = "CREATE TABLE parent (n int PRIMARY KEY); INSERT INTO parent SELECT generate_series(0, 9);"
# Each level has its columns in another order.
NESTED = """
    CREATE TABLE {t} (gone int, id int PRIMARY KEY, n int NOT NULL CHECK (n >= 0), note text) PARTITION BY RANGE (id);
    ALTER TABLE {t} DROP gone;
    CREATE TABLE early PARTITION OF {t} FOR VALUES FROM (0) TO (200);
    CREATE TABLE late (note text, n int NOT NULL, id int NOT NULL, CONSTRAINT items_n_check CHECK (n >= 0))
        PARTITION BY HASH (id);
    CREATE TABLE one PARTITION OF late FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE rest (n int NOT NULL, id int NOT NULL, note text, CONSTRAINT items_n_check CHECK (n >= 0));
    ALTER TABLE rest ALTER note SET STORAGE EXTERNAL;
    ALTER TABLE late ATTACH PARTITION rest FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    ALTER TABLE {t} ATTACH PARTITION late DEFAULT;"""


def ranged(kind, *bounds):
    """There is a gap between the third bound and the fourth."""
    edges = ["MINVALUE", *(f"'{bound}'" for bound in bounds), "MAXVALUE"]
    ranges = [pair for number, pair in enumerate(pairwise(edges)) if number != 3]
    return f"""
        CREATE TABLE {{t}} (id int, {kind}) PARTITION BY RANGE ({kind.split()[0]});
        CREATE TABLE rest PARTITION OF {{t}} DEFAULT;""" + "".join(
        f"CREATE TABLE p{number} PARTITION OF {{t}} FOR VALUES FROM ({low}) TO ({high});"
        for number, (low, high) in enumerate(ranges)
    )


DAYS = ("1999-12-30", "2000-01-01", "2000-01-02", "2000-01-04", "infinity")
TIMES = ("-infinity", "infinity", None, "1999-12-29", *DAYS, "1999-12-31", "2000-01-03", "2024-05-06")

KINDS = {
    "plain": Kind(table(COLUMNS), True, (1050,)),
    "constraints": Kind(table(CHECKED), True, (300, 450, 600, 750)),
    "exclusion": Kind(table("id int, EXCLUDE USING gist (int4range(id, id + 1) WITH &&)"), True, (600, 750)),
    "partial_index": Kind(table("id int, n int", "CREATE UNIQUE INDEX ON {t} (abs(id)) WHERE id > 9"), True, (600,)),
    "index_that_fails": Kind(table("id int, n int", "CREATE INDEX ON {t} ((1 / (n + 1)))"), True, (450,)),
    "row_too_large": Kind(table("id int, note text", "ALTER TABLE {t} ALTER note SET STORAGE PLAIN"), True, (900,)),
    "toast": Kind(table("id int, note text", "ALTER TABLE {t} ALTER note SET STORAGE EXTERNAL"), True),
    "modifiers": Kind(table("id int, note varchar(9), tags char(3)[], price numeric(12, 1)"), True, (900,)),
    "defaults": Kind(
        table("gone int, id int, note text DEFAULT 'none', d char(4) DEFAULT 'd', e int", "ALTER TABLE {t} DROP gone"),
        True,
    ),
    "sequences": Kind(table("id int, a serial, b int GENERATED ALWAYS AS IDENTITY"), True),
    "domain": Kind("CREATE DOMAIN size AS int CHECK (VALUE >= 0);" + table("id int, n size"), True, (450,)),
    "partition": Kind(
        """CREATE TABLE whole (id int) PARTITION BY RANGE (id);
        CREATE TABLE {t} PARTITION OF whole FOR VALUES FROM (0) TO (9999)""",
        True,
        (1200,),
    ),
    "inherited": Kind(table("id int", "CREATE TABLE child () INHERITS ({t})"), True),
    "upsert": Kind(table(CHECKED), True, (300, 450), {"mode": "upsert"}),
    "ignore": Kind(table(CHECKED), True, (300, 450), {"mode": "ignore"}),
    "then": Kind(table("id int"), False, (), {"options": {"then": ["SELECT count(*) FROM batch"]}}),
    "trigger": Kind(table("id int, note text", trigger("INSERT", "{t} FOR EACH ROW")), False),
    "update_trigger": Kind(table("id int, note text", trigger("UPDATE", "{t} FOR EACH ROW")), True),
    "foreign_key": Kind(PARENT + table("id int, n int REFERENCES parent"), False, (450,)),
    "referred_to": Kind(table("id int UNIQUE", "CREATE TABLE child (id int REFERENCES {t} (id))"), True, (600, 750)),
    "deferrable": Kind(table("id int UNIQUE DEFERRABLE"), False, (600, 750)),
    "rule": Kind(table("id int", "CREATE RULE r AS ON INSERT TO {t} DO ALSO NOTIFY loaded"), False),
    "row_security": Kind(table("id int", "ALTER TABLE {t} ENABLE ROW LEVEL SECURITY"), False),
    "view": Kind("CREATE TABLE base (id int UNIQUE); CREATE VIEW {t} AS TABLE base", False, (600, 750)),
    "generated": Kind(table("id int, n int, share int GENERATED ALWAYS AS (12 / (n + 1)) STORED"), False, (450,)),
    "absent_domain": Kind("CREATE DOMAIN size AS int CHECK (VALUE >= 0);" + table("id int, other size"), False),
    "volatile_default": Kind(table("id int, other bool DEFAULT random() < 2"), False),
    "default_that_looks": Kind(PEEK + table("id int, other bool DEFAULT seen(0)"), False),
    "check_that_looks": Kind(PEEK + table("id int CHECK (id = 0 OR peek(id))"), False),
    "index_of_a_users_function": Kind(
        SAME + table("id int", "CREATE UNIQUE INDEX ON {t} (same(id))"), False, (600, 750)
    ),
    "bounds_of_a_users_function": Kind(
        SAME + "CREATE TABLE whole (id int) PARTITION BY LIST (same(id));"
        "CREATE TABLE {t} PARTITION OF whole DEFAULT; CREATE TABLE other PARTITION OF whole FOR VALUES IN (7)",
        False,
        (7,),
    ),
    "partitioned": Kind(partitioned(COLUMNS + ", UNIQUE (id, n)"), True, (1050,)),
    "partitioned_sequence": Kind(partitioned("id int, n int, a serial"), True),
    "integer_ranges": Kind(ranged("n int", 0, 2, 5, 7), True),
    "bigint_ranges": Kind(ranged("big bigint", -(2**32), 0, 2**32, 2**33), True),
    "date_ranges": Kind(ranged("day date", *DAYS), True),
    "time_ranges": Kind(ranged("day timestamptz", *DAYS), True),
    "numeric_ranges": Kind(ranged("price numeric", 1, 2.5, 50, 70), True),
    "nested_ranges": Kind(
        """CREATE TABLE {t} (id int, n int) PARTITION BY RANGE (id);
        CREATE TABLE early PARTITION OF {t} FOR VALUES FROM (0) TO (700) PARTITION BY LIST (n);
        CREATE TABLE low PARTITION OF early FOR VALUES IN (0, 1);
        CREATE TABLE rest PARTITION OF early DEFAULT;
        CREATE TABLE late (n int, id int);
        ALTER TABLE {t} ATTACH PARTITION late FOR VALUES FROM (700) TO (MAXVALUE)""",
        True,
    ),
    "nested": Kind(NESTED, True, (300, 450, 600, 750)),
    "nested_upsert": Kind(NESTED, True, (300, 450), {"mode": "upsert"}),
    "partitioned_partition": Kind(
        """CREATE TABLE whole (id int, n int) PARTITION BY RANGE (id);
        CREATE TABLE {t} PARTITION OF whole FOR VALUES FROM (0) TO (9999) PARTITION BY LIST (n);
        CREATE TABLE rest PARTITION OF {t} DEFAULT""",
        True,
        (1200,),
    ),
    "partitions_own_rules": Kind(
        partitioned(
            "id int, n int, note text, other int DEFAULT 1",
            """ALTER TABLE rest ALTER n SET NOT NULL, ADD CHECK (n > 0), ALTER other SET DEFAULT 2;
            ALTER TABLE low ALTER note SET STORAGE PLAIN; CREATE UNIQUE INDEX ON low (abs(id / 2))""",
        ),
        True,
        (300, 450, 600, 750, 900),
    ),
    "partitions_trigger": Kind(partitioned("id int, n int, note text", trigger("INSERT", ROW_TRIGGER)), False),
    "nested_trigger": Kind(NESTED + trigger("INSERT", ROW_TRIGGER), False, (300, 450, 600, 750)),
    "partitions_foreign_key": Kind(
        PARENT + partitioned("id int, n int", "ALTER TABLE rest ADD FOREIGN KEY (n) REFERENCES parent"), False, (450,)
    ),
    "partitions_check": Kind(
        SAME + partitioned("id int, n int", "ALTER TABLE rest ADD CHECK (same(n) > 0)"), False, (450,)
    ),
    "partitions_index": Kind(SAME + partitioned("id int, n int", "CREATE INDEX ON rest (same(id))"), False),
    "partitions_access_method": Kind(partitioned("id int, n int", rest="DEFAULT USING other"), False),
    "foreign_partition": Kind(
        partitioned(
            "id int, n int",
            """CREATE TABLE base (id int PRIMARY KEY, n int);
            CREATE FOREIGN TABLE far PARTITION OF {t} FOR VALUES IN (-1)
                SERVER here OPTIONS (schema_name '{s}', table_name 'base')""",
        ),
        False,
        (),
        {"mode": "ignore", "options": {"key": ["id"]}},
    ),
    "key_of_a_users_function": Kind(
        SAME + "CREATE TABLE {t} (id int) PARTITION BY LIST (same(id)); CREATE TABLE rest PARTITION OF {t} DEFAULT",
        False,
    ),
}


def message(number):
    optional = {"note": f"note {number}", "tags": ["a", None]} if number % 3 else {}
    keys = {"n": number % 10, "big": (number % 11 - 5) * 2**31, "day": TIMES[number % len(TIMES)]}
    return {"id": number, "price": number / 8, **keys, **optional, **FAULTS.get(number, {})}


def watch_bulk_writes(db):
    """Returns a function that gives the schemas whose tables have been written a page at a time since."""
    db.execute("CREATE EXTENSION IF NOT EXISTS pg_walinspect")
    # The slot keeps the log from being recycled.
    db.execute("SELECT pg_create_physical_replication_slot('paths_' || txid_current(), true, true)")
    start = db.value("SELECT pg_current_wal_flush_lsn()")

    def schemas():
        db.execute("CREATE TABLE flush (); DROP TABLE flush")
        query = r"""
            SELECT DISTINCT relnamespace::regnamespace::text
            FROM pg_get_wal_records_info(%s, pg_current_wal_flush_lsn()), pg_class
            WHERE starts_with(record_type, 'MULTI_INSERT')
              AND relfilenode = substring(block_ref FROM 'rel \d+/\d+/(\d+)')::oid"""
        return set(db.column(query, start)) - {"pg_catalog"}

    return schemas


def test_both_paths_give_the_same_rows_and_dead_letters(db, topic):
    topic.produce(map(message, range(COUNT)))
    written_in_bulk = watch_bulk_writes(db)
    server = db.connection.info
    db.execute(f"""
        CREATE ACCESS METHOD other TYPE TABLE HANDLER heap_tableam_handler;
        CREATE EXTENSION postgres_fdw;
        CREATE SERVER here FOREIGN DATA WRAPPER postgres_fdw
            OPTIONS (host '{server.host}', port '{server.port}', dbname '{server.dbname}');
        CREATE USER MAPPING FOR CURRENT_USER SERVER here""")
    streams = {}
    for name, kind in KINDS.items():
        for size, options in ("large", {}), ("small", SMALL_BATCHES):
            schema = f"{name}_{size}"
            target = f"{schema}.items"
            ddl = kind.ddl.format(s=schema, t=target)
            db.execute(f"CREATE SCHEMA {schema}; SET search_path = {schema}; {ddl}; RESET search_path")
            arguments = {"target": target, **(kind.arguments or {})}
            arguments["options"] = {**arguments.get("options", {}), **options}
            streams[schema] = Stream(db, schema, topic).create(**arguments)

    def outcome(schema):
        streams[schema].wait()
        letters = [
            (letter.message_offset, letter.sqlstate, letter.column_name, letter.error.replace(schema, ""))
            for letter in streams[schema].dead_letters()
        ]
        place = "NULL" if schema.startswith("view") else "(SELECT relname FROM pg_class WHERE oid = items.tableoid)"
        return letters, db.rows(f"SELECT {place} AS place, items::text FROM {schema}.items ORDER BY id, items::text")

    for name, kind in KINDS.items():
        letters, rows = outcome(f"{name}_large")
        assert (letters, rows) == outcome(f"{name}_small"), name
        assert tuple(letter[0] for letter in letters) == kind.rejected, name
        repeats = 2 if "mode" in (kind.arguments or {}) else 0
        assert len(rows) == COUNT - len(letters) - repeats, name
    assert db.column("SELECT id FROM foreign_partition_large.base") == [450]
    assert written_in_bulk() == {f"{name}_large" for name, kind in KINDS.items() if kind.in_bulk}


@pytest.mark.parametrize(
    ("ddl", "fault"),
    [
        ("CREATE INDEX ON items ((1 / n))", {"n": 0}),
        ("ALTER TABLE items ADD CHECK (1 / n > 0)", {"n": 0}),
        ("ALTER TABLE items ALTER note SET STORAGE PLAIN", {"note": "x" * 20_000}),
    ],
    ids=["index", "check", "size"],
)
def test_a_failure_is_traced_to_its_row_without_a_search(db, topic, new_stream, ddl, fault):
    db.execute(f"CREATE TABLE items (id int, n int, note text, attempt serial); {ddl}")
    topic.produce([*records(range(199)), {"id": 199, **fault}])
    stream = new_stream(None, topic)
    stream.wait()
    assert [letter.message_offset for letter in stream.dead_letters()] == [199]
    # Each row is tried once with the bad one and once apart from it. Halving would try some more often.
    assert db.value("SELECT last_value FROM items_attempt_seq") <= 400


@pytest.mark.parametrize("ddl", [table("id int UNIQUE, n int CHECK (n >= 0)"), NESTED], ids=["plain", "partitioned"])
def test_a_repeated_key_that_waits_in_a_group_is_not_hidden_by_a_later_fault(db, topic, new_stream, ddl):
    db.execute(ddl.format(t="items"))
    rows = [{"id": number, "n": 1} for number in range(300)]
    rows[150]["id"] = 0
    rows[250]["n"] = -1
    # First as the rows of one message, and then as a message each.
    topic.produce([rows, *rows])
    stream = new_stream(None, topic)
    stream.wait()
    letters = [(letter.message_offset, letter.sqlstate) for letter in stream.dead_letters()]
    assert letters == [(0, "23505"), (151, "23505"), (251, "23514")]
    assert db.value("SELECT count(*) FROM items") == 298


@pytest.mark.parametrize(
    ("repeats", "state", "error"), [(False, "retrying", "no partition"), (True, "failed", "duplicate")]
)
def test_a_missing_partition_holds_the_stream_up_unless_an_earlier_row_stops_it(
    db, topic, new_stream, repeats, state, error
):
    db.execute(partitioned("id int, n int, UNIQUE (id, n)", rest="FOR VALUES IN (1)").format(t="items"))
    rows = [{"id": number, "n": number % 2} for number in range(300)]
    if repeats:
        rows[150] = rows[0]
    rows[250]["n"] = 3
    topic.produce(rows)
    stream = new_stream(None, topic, options={"on_error": "stop"})
    assert error in stream.reaches(state).last_error
    assert stream.dead_letters() == []


def test_the_path_follows_changes_to_a_partition(db, topic, new_stream):
    db.execute(NESTED.format(t="items"))
    stream = new_stream(None, topic, options={"batch_rows": 500, "batch_timeout": "10 s"})

    def load(first):
        """Returns whether the rows went in bulk, and whether a trigger changed any."""
        written_in_bulk = watch_bulk_writes(db)
        stream.load([{"id": number, "n": 1} for number in range(first, first + 500)])
        return bool(written_in_bulk()), db.value("SELECT count(note) > 0 FROM items WHERE id >= %s", first)

    assert load(1000) == (True, False)
    db.execute(trigger("INSERT", ROW_TRIGGER))
    assert load(2000) == (False, True)
    db.execute("DROP TRIGGER mark ON rest")
    assert load(3000) == (True, False)


def test_column_privileges_are_checked_in_every_batch(server, db, topic, new_stream):
    role = server.role()
    db.execute(f"""
        CREATE TABLE items (id int, n int);
        GRANT INSERT (id, n) ON items TO {role};
        GRANT USAGE ON FOREIGN DATA WRAPPER kafka_stream TO {role}""")
    written_in_bulk = watch_bulk_writes(db)
    messages = [{"id": number, "n": 1} for number in range(500)]
    topic.produce(messages)
    stream = new_stream(None, topic, session=db.session(role))
    stream.wait()
    assert written_in_bulk() == {"public"}
    stream.call("pause")
    topic.produce(messages)
    db.execute(f"REVOKE INSERT (n) ON items FROM {role}")
    stream.call("resume")
    assert "permission denied" in stream.reaches("retrying").last_error
    assert db.value("SELECT count(*) FROM items") == 500


def test_statistics_indexes_and_logical_decoding_see_every_row(server, db, topic, new_stream):
    server.configure("wal_level", "logical")
    server.restart()
    db.close()
    db.execute("SELECT pg_create_logical_replication_slot('changes', 'test_decoding', true)")
    written_in_bulk = watch_bulk_writes(db)
    topic.produce(records(range(COUNT)))
    new_stream("id int PRIMARY KEY", topic).wait()
    assert written_in_bulk() == {"public"}
    changes = db.column("SELECT data FROM pg_logical_slot_get_changes('changes', NULL, NULL)")
    assert [change for change in changes if "public.items" in change] == [
        f"table public.items: INSERT: id[integer]:{number}" for number in range(COUNT)
    ]
    db.execute("CREATE EXTENSION amcheck; SELECT bt_index_check('items_pkey', true)")
    eventually(lambda: db.value("SELECT n_tup_ins FROM pg_stat_user_tables WHERE relname = 'items'") == COUNT)
