"""The names and types that kafka_infer gives, and what they then take."""

import csv
import io
import json
import random
from decimal import Decimal

import pytest
from avro_helpers import array, logical, record
from harness import Stream
from harness.database import raises
from harness.debezium import struct, wrapped

INSTANT = "timestamp with time zone"
CLOCK = "timestamp without time zone"
UUID = "123e4567-e89b-12d3-a456-426614174000"


def inferred(db, *samples, format="json", **options):
    texts = [sample if isinstance(sample, str) else json.dumps(sample) for sample in samples]
    return db.call("kafka_infer", samples=texts, format=format, options=options)


def types(db, *samples, **arguments):
    return {column.column_name: column.type for column in inferred(db, *samples, **arguments)}


def test_json_types_are_wide_enough(db):
    for name, spellings, expected in [
        ("n", ["1", "9007199254740993"], "bigint"),
        ("n", ["1", "18446744073709551615"], "numeric"),
        ("n", ["1", "0.1234567890123456789012", '"NaN"'], "numeric"),
        ("n", ["1e999999"], "text"),
        ("price", ["10"], "numeric"),
        ("n", ['"007"', '"123"'], "text"),
        ("n", ["null"], "text"),
        ("n", ["1", '"a"', "true"], "text"),
        ("n", ["1", '{"a": 1}'], "jsonb"),
        ("n", ["true", "null"], "boolean"),
        ("n", [f'"{UUID}"'], "uuid"),
        ("n", ['"2024-01-02"'], "date"),
        ("n", ['"2024-01-02"', '"2024-01-02 03:04:05"'], CLOCK),
        ("n", ['"2024-01-02T03:04:05Z"'], INSTANT),
        ("n", ['"01/02/2024"', '"13/02/2024"'], "text"),
        ("n", ['"2024-02-30"'], "text"),
        ("n", ["1700000000"], "bigint"),
        ("time_id", ["1700000000"], "bigint"),
        ("response_time", ["12"], "bigint"),
        ("created_at", ["1700000000", "1700000000000"], "bigint"),
        ("created_at", ["1700000000000", "0"], INSTANT),
        ("n", ["[1]", "[]", "[2.5, null]"], "numeric[]"),
        ("n", ['[1, "1"]'], "jsonb"),
        ("n", ["[[1], [1, 2]]"], "jsonb"),
        ("n", ['[{"a": 1}]'], "jsonb"),
        ("n", ["[]"], "jsonb"),
        ("n", ["{}"], "jsonb"),
        ("n", [f'{{"user{number}": 1}}' for number in range(20)], "jsonb"),
        ("n", ['{"2024-01-01": 1, "2024-01-02": 2}'], "jsonb"),
        ("n", [json.dumps({f"f{number}": 1 for number in range(200)})], "jsonb"),
    ]:
        assert types(db, *(f'{{"{name}": {each}}}' for each in spellings)) == {name: expected}, spellings


def test_objects_flatten_and_a_time_has_its_unit(db):
    message = {"_geo_": {"HTTPStatus": "ok", "a b": {"b": {"c": {"d": {"e": 1}}}}}, "takenAt": 1651043583123}
    assert [tuple(column) for column in inferred(db, "not JSON", message)] == [
        ("geo_http_status", "text", "$._geo_.HTTPStatus", None, "ok"),
        ("geo_a_b_b_c_d", "jsonb", '$._geo_["a b"].b.c.d', None, '{"e":1}'),
        ("taken_at", INSTANT, "$.takenAt", "ms", "1651043583123"),
    ]
    assert types(db, {"x": 1700000000}, time_column="x") == {"x": INSTANT}
    assert types(db, {"x": "1.2.2024"}, date_order="dmy") == {"x": "date"}
    assert types(db, {"x": "1.2.2024"}) == {"x": "text"}
    assert "order of day and month" in db.notices[-1]


def test_csv_is_recognised(db):
    named = {"who": "text", "n": "numeric"}
    for samples, expected in [
        (["who,n\na,1.5", "who,n\nb,2"], named),
        (["who\tn", "a\t1.5", "b\t2"], named),
        (["who;n\r\na;1,5\r\n"], named),
        (["Report\n\nwho|n\na|1.5\nb|2"], named),
        (["\ufeffReport;\nwho;n\na;1.234,5\n;\nb;2"], named),
        (["a,1", "b,2"], {"column_1": "text", "column_2": "bigint"}),
        (["1,5;2,5"], {"column_1": "numeric", "column_2": "numeric"}),
        (["ann,Oslo", "bob,Rome"], {"column_1": "text", "column_2": "text"}),
        (["name,city", "bob,Rome"], {"name": "text", "city": "text"}),
        (["007,+4712345678,12E3,TRUE"], {f"column_{n}": "text" for n in (1, 2, 3)} | {"column_4": "boolean"}),
    ]:
        assert types(db, *samples, format="csv") == expected, samples
    codes = types(db, "zip,phone_number,n\n90210,5551234567,\\N\n10001,5551234568,1", format="csv")
    assert codes == {"zip": "text", "phone_number": "text", "n": "bigint"}
    with raises("no message with a row"):
        inferred(db, "id,name,price,day,active", format="csv")


def test_a_first_row_is_not_lost_as_a_header_or_a_title(db):
    def first_row(*samples, **options):
        return [column.example for column in inferred(db, *samples, format="csv", **options)]

    for missing in ["N/A", "NaN", "NULL", "unknown"]:
        assert first_row(f"attic,{missing}", "cellar,12") == ["attic", missing]
    assert first_row("attic,\\N", "cellar,12") == ["attic", "12"]
    assert first_row("attic,offline", "cellar,12", header=False) == ["attic", "offline"]
    assert "taken for a header" not in "".join(db.notices)
    assert first_row("attic,offline", "cellar,12") == ["cellar", "12"]
    assert '"attic, offline" is taken for a header' in "".join(db.notices)
    with raises("has 2 fields"):
        first_row("attic,1\ncellar,2,3\nhall,4,5")
    assert first_row("Report\ncellar,2\nhall,4") == ["cellar", "2"]
    assert "start with a title" in "".join(db.notices)


def test_csv_past_the_limit_of_fields_is_refused(db):
    with raises("lines of 10001 fields"):
        inferred(db, "1," * 10_000 + "1", format="csv")


def test_a_schema_decides(db):
    node = record(
        "Node",
        small="int",
        absent=["null", record("Inner", at=logical("long", "timestamp-micros"))],
        either=["int", "double"],
        tags=array("string"),
        labels={"type": "map", "values": "int"},
        next=["null", "Node"],
    )
    columns = db.call("kafka_infer", format="avro", options={"avro_schema": node})
    assert {column.column_name: column.type for column in columns} == {
        **{"small": "integer", "absent_at": INSTANT, "either": "numeric"},
        **{"tags": "text[]", "labels": "jsonb", "next": "jsonb"},
    }
    schema = struct(day={"type": "int32", "name": "io.debezium.time.Date"}, code={"type": "string"})
    assert types(db, wrapped(schema, {"day": None, "code": UUID})) == {"day": "date", "code": "text"}


def test_the_fitting_format_is_named(db, topic):
    with raises('format to "csv"'):
        inferred(db, "a,1", "b,2")
    with raises('format to "json"'):
        inferred(db, {"a": 1, "b": 2}, format="csv")
    topic.produce([b"\0\0\0\0\1\2a"])
    with raises('"avro"'):
        db.call("kafka_infer", topic.name, topic.kafka.brokers)


def test_what_an_inferred_type_would_change_is_rejected_with_the_remedy(db, topic):
    topic.produce([{"n": 1, "day": "2024-01-02", "unknown": None}])
    stream = Stream(db, "items", topic).create(create_table=True)
    stream.load([{"n": 1.5}, {"n": 2**70}, {"n": "007"}, {"n": "x"}, {"day": "2024-01-02 10:00"}, {"unknown": [1]}])
    remedies = [letter.error.split("COLUMN ... TYPE ")[1].split(".")[0] for letter in stream.dead_letters()]
    assert remedies == ["numeric", "numeric", "text", "text", "timestamptz"]
    db.execute("ALTER TABLE items ALTER n TYPE text")
    db.call("kafka_mapping_set", "items", "day", type="date")
    assert all(letter.loaded for letter in db.call("kafka_dead_letter_retry", "items"))
    assert set(db.column("SELECT n FROM items")) == {None, "1", "1.5", str(2**70), "007", "x"}
    assert db.column("SELECT unknown FROM items WHERE unknown IS NOT NULL") == ["[1]"]


def test_the_remedy_for_an_element_is_an_array_type(db, topic):
    topic.produce([{"n": [1]}])
    stream = Stream(db, "items", topic).create(create_table=True)
    stream.load([{"n": [1.5]}])
    (letter,) = stream.dead_letters()
    assert "TYPE numeric[]." in letter.error
    db.execute("ALTER TABLE items ALTER n TYPE numeric[]")
    db.call("kafka_dead_letter_retry", "items")
    assert db.column("SELECT n FROM items ORDER BY n") == [[1], [1.5]]


def test_a_message_without_the_title_loses_no_row(db, kafka):
    for name, header in [("named", "room,n\n"), ("unnamed", "")]:
        topic = kafka.topic()
        topic.produce([f"Report\n\n{header}cellar,1\nhall,2"])
        stream = Stream(db, name, topic).create(create_table=True, format="csv")
        stream.load([f"{header}attic,3", f"{header}porch,4\nshed,5"])
        assert [row[1] for row in db.rows(f"TABLE {name} ORDER BY 2")] == [1, 2, 3, 4, 5]


def test_a_scalar_in_place_of_a_flattened_object_is_kept(db, topic):
    topic.produce([{"id": 1, "a": {"b": 1}}])
    stream = Stream(db, "items", topic).create(create_table=True)
    stream.load([{"id": 2, "a": 5}, {"id": 3, "a": None}])
    assert ["add a jsonb column" in letter.error for letter in stream.dead_letters()] == [True]
    db.execute("ALTER TABLE items ADD whole jsonb; SELECT kafka_mapping_set('items', 'whole', '$.a')")
    db.call("kafka_dead_letter_retry", "items")
    assert db.rows("SELECT * FROM items ORDER BY id") == [(1, 1, None), (2, None, 5), (3, None, None)]


def test_a_scalar_in_place_of_a_flattened_object_is_a_new_field(db, topic):
    topic.produce([{"id": 1, "a": {"b": 1}}])
    stream = Stream(db, "items", topic).create(create_table=True, options={"on_new_field": "reject"})
    stream.load([{"id": 2, "a": 5}, {"id": 3, "a": None}])
    assert len(stream.dead_letters()) == 1
    assert db.rows("SELECT * FROM items ORDER BY id") == [(1, 1), (3, None)]


@pytest.mark.parametrize("encoding", ["UTF8", "LATIN1"])
def test_any_names_make_distinct_columns_that_get_their_fields(server, topic, encoding):
    db = server.database(f"ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
    names = ['a"b', "a'b", "a.b", "a_b", "select", "ctid", "xmin", "", "?!", "%", "Id", "ID", "id", "1st", "a\0b"]
    names += ["温度", "имя", "😀", "é" * 70, "é" * 70 + "x", "x" * 63, "x" * 64, 'x"); DROP TABLE items; --', "a\\b"]
    topic.produce([{name: number for number, name in enumerate(names)}])
    Stream(db, "items", topic).create(create_table=True).wait()
    assert db.execute("TABLE items").fetchone() == tuple(range(len(names)))
    assert db.row("SELECT a_b, id FROM items") == (names.index("a_b"), names.index("id"))


def test_fields_past_the_limit_of_a_row_go_to_one_column(db, topic):
    topic.produce([{f"f{number}": number for number in range(2000)}])
    Stream(db, "items", topic).create(create_table=True).wait()
    assert db.row("SELECT f1, rest -> 'f1999' AS last FROM items") == (1, 1999)


def random_value(chance, kind):
    return chance.choice(
        [
            [chance.randrange(-1000, 1000), 2**53 + 1],
            [chance.randrange(2**80), 3],
            [chance.randrange(10**6) / 64, 7],
            ["007", "12", "+47"],
            ["2024-01-02", "1999-12-31"],
            [UUID],
            ["01/02/2024", 'x, "y"\nz', "ünï", "NaN"],
            [True, False],
            [[1, 2], []],
            [{"inner": chance.randrange(9)}],
        ][kind]
    )


def is_unchanged(stored, sent, column_type):
    if sent is None or column_type != "text" or isinstance(sent, str):
        is_number = column_type in ("bigint", "numeric") and sent is not None
        return stored == (Decimal(str(sent)) if is_number else sent)
    return json.loads(stored) == sent


@pytest.mark.parametrize("format", ["json", "csv"])
def test_whatever_was_sampled_loads_unchanged(db, topic, format):
    chance = random.Random(8)
    kinds = [chance.sample(range(10 if format == "json" else 7), chance.choice([1, 1, 2, 3])) for _ in range(80)]
    rows = [
        {"id": number}
        | {f"f{i}": chance.choice([None, *(random_value(chance, k) for k in some)]) for i, some in enumerate(kinds)}
        for number in range(30)
    ]
    if format == "csv":
        rows = [{name: None if value is None else str(value) for name, value in row.items()} for row in rows]
        output = io.StringIO()
        csv.writer(output).writerows([rows[0].keys(), *(row.values() for row in rows)])
    topic.produce(rows if format == "json" else [output.getvalue()])
    columns = db.call("kafka_infer", topic.name, topic.kafka.brokers, format=format)
    Stream(db, "items", topic).create(create_table=True, format=format).wait()
    stored = db.column("SELECT to_jsonb(items)::text FROM items ORDER BY id")
    assert len(columns) == len(rows[0])
    for text, row in zip(stored, rows, strict=True):
        for column in columns:
            sent = row
            for step in column.source.split(".")[1:]:
                sent = sent and sent[step]
            value = json.loads(text, parse_float=Decimal)[column.column_name]
            assert is_unchanged(value, sent, column.type), column
