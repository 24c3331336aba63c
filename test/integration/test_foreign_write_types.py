"""Values of every type are written exactly, or refused."""

import datetime
import decimal
import json
import uuid

import pytest
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext
from harness import raises
from write_helpers import Outlet

TYPES = """
    CREATE EXTENSION hstore;
    CREATE TYPE mood AS ENUM ('fine', 'so so', 'so_so', '1st', 'müde');
    CREATE TYPE place AS ("the name" text, gone int, at timestamptz, moods mood[], size numeric(4, 1));
    ALTER TYPE place DROP ATTRIBUTE gone;
    CREATE DOMAIN price AS numeric(6, 2) CHECK (VALUE > 0);
    CREATE DOMAIN pair AS int[]"""

SAMPLES = {
    "boolean": ["t", "f"],
    "smallint": ["-32768", "32767"],
    "integer": ["-2147483648", "0"],
    "bigint": ["-9223372036854775808", "9223372036854775807"],
    "oid": ["4294967295"],
    "real": ["0.1", "NaN", "-0", "3.4028235e38", "1e-45"],
    "double precision": ["0.30000000000000004", "-Infinity", "5e-324", "1e18"],
    "numeric": ["1.500", "NaN", "-Infinity", "1e-30", "123456789012345678901234567890"],
    "numeric(30, 4)": ["-12345678901234567890123456.7891", "0", "0.0128"],
    "numeric(2, -3)": ["99000"],
    "numeric(2, 5)": ["-0.00099"],
    "money": ["-1234.56"],
    "text": ["", 'a "b",\n\\ é😀', " x ", "null", "ab" * 40_000],
    "char(4)": ["a"],
    "varchar(4)": ["a "],
    "name": ["pg"],
    "bytea": ["\\x", "\\x00ff10"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "date": ["2024-02-03", "0044-03-15 BC", "1969-12-31", "12024-01-01"],
    "time": ["00:00", "23:59:59.999999"],
    "timetz": ["01:02:03.5+05:45"],
    "timestamp": ["2024-03-10 02:30:00.000001", "0044-03-15 12:00 BC", "1969-12-31 23:59:59.5"],
    "timestamptz": ["2024-11-03 01:30:00.25-04", "0044-03-15 12:00+00 BC", "1800-01-01+00"],
    "interval": ["1 year -2 months 3 days -04:05:06.000007", "0", "-0.5 s", "-1 day +1 hour"],
    "json": ['{"b":1,"a":[1.10]}', '"text"', "[1,2]"],
    "jsonb": ['{"a": {"b": null}, "c": 1e40}', '"{}"', "true", "[[1]]"],
    "inet": ["10.0.0.1/8", "::1"],
    "macaddr": ["08:00:2b:01:02:03"],
    "bit(3)": ["010"],
    "point": ["(0.30000000000000004,1)"],
    "xml": ["<a>b</a>"],
    "tsvector": ["a:1 b"],
    "int4range": ["[1,5)", "empty"],
    "tstzrange": ['["2024-02-03 04:05+01",)'],
    "datemultirange": ["{[2024-02-03,2024-03-02)}"],
    "hstore": ['"a \\"b"=>NULL, c=>"\\\\", ""=>"NULL"', ""],
    "mood": ["so so", "so_so", "1st", "müde"],
    "price": ["1.5"],
    "place": ['(here,"2024-02-03 04:05+01","{1st,NULL}",1.5)', "(,,,)"],
    "integer[]": ["{1,NULL}", "{}"],
    "text[][][]": ['{{{a,""},{NULL,"NULL"}},{{c,d},{e,f}}}', "{}"],
    "numeric(4, 2)[]": ["{1.5,-2}"],
    "bytea[]": ['{"\\\\x00"}'],
    "jsonb[]": ['{"[1]","{}"}'],
    "interval[]": ['{"-1 day +1 hour"}'],
    "place[]": ['{"(a,,{fine},)",NULL}'],
    "pair[]": ['{"{1,2}","{3}"}'],
}

ODD_SETTINGS = """SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard; SET TimeZone = 'Asia/Kathmandu';
                  SET extra_float_digits = -5; SET bytea_output = escape"""


@pytest.fixture
def outlet(db, topic, registry):
    return Outlet(db, topic, registry)


def read_by_confluent(outlet, registry):
    context = SerializationContext(outlet.topic.name, MessageField.VALUE)
    return [AvroDeserializer(registry.client)(value, context) for value in outlet.values()]


@pytest.mark.parametrize("format", ["json", "avro", "csv"])
def test_every_type_makes_the_round_trip_whatever_the_settings(db, outlet, format):
    columns = ", ".join(["id int", *(f'"{type}" {type}' for type in SAMPLES)])
    db.execute(f"{TYPES}; CREATE TABLE kept ({columns})")
    for number in range(6):
        row = [number, *(samples[number] if number < len(samples) else None for samples in SAMPLES.values())]
        db.execute(f"INSERT INTO kept VALUES ({', '.join(['%s'] * len(row))})", *row)
    outlet.table(columns, format=format)

    db.execute("INSERT INTO sent SELECT * FROM kept ORDER BY id")
    db.session().execute(f"{ODD_SETTINGS}; INSERT INTO sent SELECT * FROM kept ORDER BY id")

    values = outlet.values()
    assert len(values) == 12
    assert values[:6] == values[6:]
    as_text = ", ".join(f'"{type}"::text' for type in SAMPLES)
    read = db.rows(f"SELECT ARRAY[{as_text}] FROM sent LIMIT 6")
    assert read == db.rows(f"SELECT ARRAY[{as_text}] FROM kept ORDER BY id")


def test_confluents_deserializer_reads_avro(db, outlet, registry):
    db.execute(TYPES)
    outlet.table(
        """id bigint NOT NULL, "unit price" numeric(6, 2), day date, at timestamptz, local timestamp, clock time,
           token uuid, data bytea, mood mood, place place, grid int[][], tags hstore, doc jsonb, ratio real,
           span interval, exact numeric, nothing text""",
        format="avro",
    )
    token = uuid.uuid4()
    db.execute(f"""INSERT INTO sent VALUES (1, -1.28, '2024-02-03', '2024-02-03 04:05:06.000007+01',
                   '2024-02-03 04:05', '04:05', '{token}', '\\x00ff', 'fine', '(a,,{{1st}},0.5)', '{{{{1}},{{NULL}}}}',
                   'a=>b', '[1]', 0.5, '-1 day', 1.10, NULL)""")
    assert read_by_confluent(outlet, registry) == [
        {
            "id": 1,
            "unit_price": decimal.Decimal("-1.28"),
            "day": datetime.date(2024, 2, 3),
            "at": datetime.datetime(2024, 2, 3, 3, 5, 6, 7, datetime.UTC),
            "local": datetime.datetime.fromisoformat("2024-02-03 04:05"),
            "clock": datetime.time(4, 5),
            "token": token,
            "data": b"\0\xff",
            "mood": "fine",
            "place": {"the_name": "a", "at": None, "moods": ["_1st"], "size": decimal.Decimal("0.5")},
            "grid": [[1], [None]],
            "tags": {"a": "b"},
            "doc": "[1]",
            "ratio": 0.5,
            "span": "P-1D",
            "exact": "1.10",
            "nothing": None,
        }
    ]


def test_json_has_what_avro_lacks(db, outlet):
    outlet.table("at timestamptz, day date, clock time, amount numeric(4, 2), grid int[]")
    db.execute("INSERT INTO sent VALUES ('infinity', '-infinity', '24:00', 'NaN', '{{1},{2}}')")
    assert outlet.values() == [
        b'{"at":"infinity","day":"-infinity","clock":"24:00:00","amount":"NaN","grid":[[1],[2]]}'
    ]
    assert db.value("SELECT sent::text FROM sent") == '(infinity,-infinity,24:00:00,NaN,"{{1},{2}}")'


def test_what_a_format_would_change_is_refused(db, outlet):
    cases = [
        ("avro", "numeric(4, 2)", "NaN", 'decimal cannot hold "NaN"'),
        ("avro", "timestamptz", "infinity", 'cannot hold "infinity"'),
        ("avro", "timestamp", "294276-01-01", 'cannot hold "294276'),
        ("avro", "date", "-infinity", 'cannot hold "-infinity"'),
        ("avro", "time", "24:00", 'cannot hold "24:00:00"'),
        ("avro", "int[]", "{{1},{2}}", "dimensions is 2, and its Avro schema has 1"),
        ("avro", "timestamptz OPTIONS (unit 'ms')", "2024-02-03 04:05:06.0007", r"timestamptz\(3\)"),
        ("avro", "int NOT NULL", None, "violates not-null constraint"),
        ("json", "int[]", "[0:1]={1,2}", "do not start at 1"),
        ("json", "jsonb[]", "{{1},{2}}", "could not tell a dimension"),
        ("json", "date OPTIONS (unit 'days')", "2024-02-03", 'with this "unit"'),
        ("json", "numeric OPTIONS (scale '2')", "1", 'option "scale"'),
        ("json", "int OPTIONS (source '$.a[0]')", "1", "leads into an array"),
    ]
    for format, type, value, words in cases:
        outlet.table(f"odd {type}", format=format)
        with raises(f'"odd".*{words}'):
            db.execute("INSERT INTO sent VALUES (%s)", value)
        db.execute("DROP FOREIGN TABLE sent")
    assert db.rows("TABLE kafka_stream.outbox") == []


@pytest.mark.parametrize("format", ["json", "avro"])
def test_paths_and_units_are_written_as_they_are_read(db, outlet, format):
    outlet.table(
        """city text OPTIONS (source '$.address.city'), ms timestamptz OPTIONS (unit 'ms'),
           zip int OPTIONS (source '$.address.zip'), s timestamptz OPTIONS (unit 's'),
           ns timestamptz OPTIONS (unit 'ns')""",
        format=format,
    )
    written = db.rows("""INSERT INTO sent VALUES ('Oslo', '1969-12-31 23:59:59.999Z', 150, '1970-01-02Z',
                         '1970-01-01 00:00:00.000001Z') RETURNING *""")
    (value,) = outlet.values()
    assert db.rows("TABLE sent") == written
    if format == "json":
        assert json.loads(value) == {"address": {"city": "Oslo", "zip": 150}, "ms": -1, "s": 86400, "ns": 1000}


def test_the_schema_follows_the_table_and_its_types(db, outlet, registry):
    db.execute("CREATE TYPE size AS ENUM ('s'); CREATE TYPE box2 AS (size size)")
    outlet.table("box box2", format="avro")
    db.execute("INSERT INTO sent VALUES ('(s)')")
    for change, row in [
        ("ALTER TYPE size ADD VALUE 'm'", "'(m)'"),
        ("ALTER TYPE box2 ADD ATTRIBUTE kg int", "'(m,2)'"),
        ("ALTER FOREIGN TABLE sent ADD id int", "'(s,3)', 4"),
        ("ALTER FOREIGN TABLE sent ALTER id OPTIONS (source '$.no')", "NULL, 5"),
    ]:
        db.session().execute(change)
        db.execute(f"INSERT INTO sent VALUES ({row})")
    assert read_by_confluent(outlet, registry) == [
        {"box": {"size": "s"}},
        {"box": {"size": "m"}},
        {"box": {"size": "m", "kg": 2}},
        {"box": {"size": "s", "kg": 3}, "id": 4},
        {"box": None, "no": 5},
    ]


def test_messages_are_utf8_in_any_database(server, topic, registry):
    db = server.database("TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'")
    outlet = Outlet(db, topic, registry)
    outlet.table('"é" text, doc jsonb, list text[]', key="é")
    db.execute("""INSERT INTO sent VALUES ('ü', '"ß"', '{ñ}')""")
    (message,) = outlet.messages()
    assert (message.key().decode(), message.value().decode()) == ("ü", '{"é":"ü","doc":"ß","list":["ñ"]}')
