"""Citus's tables and TimescaleDB's hypertables end as a plain table does. Skipped where those are not installed."""

import random

import pytest
from harness import raises
from harness.debezium import ENVELOPE, UNCHANGED, event
from scale_helpers import Twins, citus_cluster, rejections, running, scratch

HYPERTABLE = "SELECT create_hypertable('items', by_range('at', interval '1 day'), migrate_data => true)"
CONVERSIONS = {
    "distributed": "SELECT create_distributed_table('items', 'device')",
    "reference": "SELECT create_reference_table('items')",
    "one_shard": "SELECT create_distributed_table('items', NULL)",
    "citus_local": "SELECT citus_add_local_table_to_metadata('items')",
    "hypertable": f"{HYPERTABLE}; CREATE INDEX ON items USING brin (at)",
    "compressed": f"""{HYPERTABLE};
        ALTER TABLE items SET (timescaledb.compress, timescaledb.compress_segmentby = 'device')""",
}
COLUMNS = """device text, at timestamptz, n int CHECK (n >= 0), note text DEFAULT 'none', must int NOT NULL,
    share float8, tags text[], PRIMARY KEY (device, at)"""
DELETING = {"on_tombstone": "delete"}


@pytest.fixture(scope="module")
def citus(sandbox):
    with citus_cluster(sandbox) as servers:
        yield servers[0]


@pytest.fixture(scope="module")
def timescale(sandbox):
    with running(sandbox, "timescaledb", "kafka_stream") as cluster:
        yield cluster


@pytest.fixture(params=CONVERSIONS)
def kind(request):
    return request.param


@pytest.fixture
def cluster(request, kind):
    return request.getfixturevalue("timescale" if "hypertable" in CONVERSIONS[kind] else "citus")


@pytest.fixture
def db(cluster):
    with scratch(cluster) as session:
        yield session


@pytest.fixture
def twins(db, topic, kind):
    return lambda columns=COLUMNS: Twins(db, topic, columns, CONVERSIONS[kind])


def key_of(number):
    return {
        "device": f"{'dD'[number % 2]}{number % 7}",
        "at": f"2024-03-{1 + number // 14 % 4:02}T00:{number // 56:02}Z",
    }


def whole(number, **fields):
    return key_of(number), {**key_of(number), "n": number, "must": 1, **fields}


def changes(seed, count, keys, deletes=0.0, faults=0.02):
    """Partial rows, with nulls, repeated keys and a few that the table refuses."""
    rng = random.Random(seed)
    messages = []
    for _ in range(count):
        key = key_of(rng.randrange(keys))
        fields = {
            "n": rng.choice([None, *range(9)]),
            "note": rng.choice([None, "it's", "\\N", "é\t", ""]),
            "share": rng.random(),
            "tags": ["a,b", None],
        }
        row = {**key, "must": rng.randrange(9), **{name: value for name, value in fields.items() if rng.random() < 0.7}}
        if rng.random() < faults:
            row.update(rng.choice([{"n": -1}, {"must": None}]))
        if rng.random() < faults:
            del row["must"]
        messages.append((key, None if rng.random() < deletes else row))
    return messages


def compress(db, kind):
    if kind == "compressed":
        assert len(db.rows("SELECT compress_chunk(chunk) FROM show_chunks('items') chunk")) > 1


def load_in_two_halves(pair, kind, messages, columns="*"):
    half = len(messages) // 2
    pair.load(messages[:half])
    pair.assert_alike(columns)
    compress(pair.db, kind)
    pair.load(messages[half:])
    pair.assert_alike(columns)


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("insert", DELETING),
        ("upsert", DELETING),
        ("upsert", {"keep_on_null": True, "version_column": "must"}),
        ("deduplicate", DELETING),
        ("ignore", DELETING),
    ],
    ids=["insert", "upsert", "versions", "deduplicate", "ignore"],
)
def test_each_mode(twins, kind, mode, options):
    pair = twins()
    pair.start(mode=mode, options=options)
    load_in_two_halves(pair, kind, changes(1, 300, 1000 if mode == "insert" else 120, deletes=0.1))
    assert {"23514", "23502"} & {code for _, code in rejections(pair.items)}


def test_large_batches_reach_the_shards_or_chunks(twins, kind):
    pair = twins()
    pair.start()
    faults = {700: {"n": -1}, 1500: {"must": None}, 1501: key_of(3), 2999: key_of(2998)}
    load_in_two_halves(pair, kind, [whole(number, **faults.get(number, {})) for number in range(3000)])
    assert rejections(pair.items) == [(700, "23514"), (1500, "23502"), (1501, "23505"), (2999, "23505")]
    assert pair.db.value("SELECT pg_relation_size('items')") == 0


def test_a_wrong_guess_that_keys_are_new(twins, kind):
    pair = twins()
    pair.start(mode="upsert", options={"batch_rows": 120})
    messages = [whole(number) for number in range(1200)]
    messages[1100] = whole(5, note="later")
    messages[1101] = whole(1099, note="later")
    load_in_two_halves(pair, kind, messages)
    assert (pair.db.value("SELECT count(*) FROM items WHERE note = 'later'"), rejections(pair.items)) == (2, [])


def test_defaults_serials_and_computed_columns(db, twins, kind):
    db.execute("CREATE DOMAIN code AS int NOT NULL DEFAULT 4")
    pair = twins(f"""gone int, {COLUMNS}, serial bigserial, stamp uuid DEFAULT gen_random_uuid(), code code, total int,
        twice int GENERATED ALWAYS AS (must * 2) STORED, rest jsonb""")
    for name in ("plain", "items"):
        db.execute(f"ALTER TABLE {name} DROP gone")
    pair.start(mode="upsert", mapping={"total": {"expr": "n + must"}, "rest": "@rest"})
    messages = changes(2, 200, 80, faults=0)
    for number, (_, row) in enumerate(messages):
        row.update({f"extra{number % 3}": number, **({"serial": -number} if number % 10 == 0 else {})})
    load_in_two_halves(pair, kind, messages, "device, at, n, note, least(serial, 0), code, total, twice, rest")
    counts = db.row("SELECT count(*), count(DISTINCT serial) AS serials, count(DISTINCT stamp) AS stamps FROM items")
    assert len(set(counts)) == 1


def test_change_events(twins, kind):
    rng = random.Random(3)
    messages = [(key, event("r", row)) for key, row in (whole(number, note=f"{number}") for number in range(20, 80))]
    for version in range(140):
        key, row = whole(rng.randrange(70), n=version, note=rng.choice([UNCHANGED, f"v{version}"]))
        messages += [(key, event("d", before=key)), (key, None)] if version % 9 == 0 else [(key, event("u", row))]
    messages[80:80] = [(key_of(75), event("u", whole(200, note=UNCHANGED)[1], before=key_of(75)))]
    messages[160:160] = [(key_of(200), event("u", whole(301, note=UNCHANGED)[1], before=key_of(200)))]
    pair = twins()
    pair.start(options={**ENVELOPE, "on_truncate": "apply", "on_error": "dead_letter"})
    load_in_two_halves(pair, kind, messages)
    assert pair.db.rows("SELECT n, note FROM items WHERE n >= 200") == [(301, "75")]
    compress(pair.db, kind)
    pair.load([(None, event("t")), (key_of(0), event("c", whole(0)[1]))])
    pair.assert_alike()
    assert pair.db.value("SELECT count(*) FROM items") == 1


def test_then(db, twins, kind):
    pair = twins()
    for name in ("plain", "items"):
        db.execute(f"""
            CREATE TABLE {name}_latest (device text, at timestamptz, n int CHECK (n <> 8), PRIMARY KEY (device, at));
            CREATE TABLE {name}_seen (device text PRIMARY KEY)""")
    if "hypertable" not in CONVERSIONS[kind]:
        db.execute("SELECT create_distributed_table('items_latest', 'device')")
    then = (
        """INSERT INTO {}_latest SELECT device, at, n FROM batch
           ON CONFLICT (device, at) DO UPDATE SET n = excluded.n""",
        "UPDATE {}_latest l SET n = -1 FROM batch b WHERE (l.device, l.at) = (b.device, b.at) AND b.n IS NULL",
        "INSERT INTO {0}_seen SELECT DISTINCT device FROM batch JOIN {0} USING (device, at) ON CONFLICT DO NOTHING",
    )
    pair.start(then, mode="upsert")
    messages = [(key, row) for key, row in changes(4, 200, 100) if row.get("n") != 8]
    load_in_two_halves(pair, kind, [*messages, whole(500, n=8), whole(501)])
    assert rejections(pair.items)[-1] == (len(messages), "23514")
    for table in ("latest", "seen"):
        assert pair.rows(f"items_{table}") == pair.rows(f"plain_{table}") != []


def test_a_second_unique_index_sees_the_order_of_messages(twins):
    pair = twins(
        "device text, at timestamptz, id int, n int, must int, UNIQUE (device, at, id), UNIQUE (device, at, n)"
    )
    pair.start(mode="upsert", options={"key": ["device", "at", "id"]})
    stored = [whole(place, id=number, n=number) for place in (0, 20) for number in range(10)]
    pair.load(stored)
    # Each takes what only the next one gives up.
    pair.load([whole(0, id=number, n=number - 1) for number in reversed(range(10))])
    pair.assert_alike()
    assert len(rejections(pair.items)) == 9


def test_a_table_is_converted_under_its_stream(db, topic, kind):
    pair = Twins(db, topic, COLUMNS, "")
    pair.start(mode="upsert")
    pair.load([whole(number) for number in range(300)])
    workers = pair.items.pids()
    with topic.flowing(lambda number: whole(number % 3000, n=number)[1]):
        pair.items.advances()
        db.execute(CONVERSIONS[kind])
        pair.items.advances()
    assert pair.items.pids() == workers
    pair.load([whole(number, note="last") for number in range(3300)])
    pair.assert_alike()


def test_new_columns_retries_and_resets(db, twins):
    pair = twins()
    pair.start(options={"on_new_field": "add_column"})
    pair.load([whole(0), whole(1, colour="red"), whole(2, n=-1)])
    db.execute("UPDATE kafka_stream.dead_letters SET value = replace(encode(value, 'escape'), '-1', '1')::bytea")
    for stream in pair.streams:
        assert [retried.loaded for retried in db.call("kafka_dead_letter_retry", stream.name)] == [True]
    pair.assert_alike("device, at, n, colour")
    for statement, warns in [("SELECT", True), ("TRUNCATE items", False)]:
        with db.transaction(rollback=True):
            db.execute(statement)
            db.notices.clear()
            pair.items.reset("earliest")
        assert any("duplicate rows" in notice for notice in db.notices) == warns


def test_partition_interval_is_refused(twins):
    with raises('"partition_interval" does not fit .* it is a (hypertable|Citus table).*Leave the option out'):
        twins().items.create(options={"partition_interval": "1 day"})


@pytest.mark.parametrize("mode", ["insert", "upsert"])
def test_a_row_with_no_shard_or_chunk_is_rejected(twins, mode):
    pair = twins()
    pair.start(mode=mode)
    messages = [whole(0), whole(1, device=None), whole(2, at=None), whole(3), whole(4), whole(5)]
    del messages[3][1]["device"], messages[4][1]["at"]
    pair.load(messages)
    assert pair.rows("items") == pair.rows("plain")
    assert [offset for offset, _ in rejections(pair.items)] == [1, 2, 3, 4]


def test_crashes_under_load(cluster, db, topic, twins):
    stream = twins("device text, at timestamptz, id int").items.create()
    with topic.flowing(lambda number: {**key_of(number % 56), "id": number}) as sent:
        for _ in range(2):
            stream.advances()
            cluster.stop("immediate")
            cluster.start()
        stream.advances()
    stream.wait()
    assert stream.ids() == sent
