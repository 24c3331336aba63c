"""Each Avro type into each kind of column that can take it, and input that must be refused."""

import ipaddress
import math
import struct
from decimal import Decimal
from uuid import UUID

import psycopg
import pytest
from avro_helpers import array, decoded, fixed, logical, record, written
from harness import raises

DATE = logical("int", "date")
MILLIS, MICROS, NANOS = (logical("long", f"timestamp-{unit}") for unit in ("millis", "micros", "nanos"))
LOCAL = {unit: logical("long", f"local-timestamp-{unit}") for unit in ("millis", "micros", "nanos")}
DURATION = fixed(12, logicalType="duration")
ID = UUID("00112233-4455-6677-8899-aabbccddeeff")
ID_COLUMNS = {"uuid": str(ID), "text": str(ID), "jsonb": f'"{ID}"', "bytea": rf"\x{ID.hex}"}
EVENING = 1_704_224_645  # 2024-01-02 19:44:05 UTC, which is the next day in Tokyo.


class Refused(str):
    """Words of the error."""


def big_decimal(unscaled, scale):
    return written(record(unscaled="bytes", scale="int"), {"unscaled": unscaled, "scale": scale})


# An Avro type, a value of it, and what columns of some types then show.
CASES = [
    ("float", 0.1, {"real": "0.1", "float8": "0.10000000149011612", "numeric": "0.1", "text": "0.1", "jsonb": "0.1"}),
    ("float", 2.0**40, {"bigint": "1099511627776", "int": Refused("out of range")}),
    ("float", 1e-45, {"real": "1e-45", "float8": "1.401298464324817e-45"}),
    ("double", 1e5, {"text": "100000", "int": "100000"}),
    ("double", -0.0, {"float8": "-0", "numeric": "0", "int": "0"}),
    ("double", 1.7976931348623157e308, {"float8": "1.7976931348623157e+308", "real": Refused("out of range")}),
    ("double", math.nan, {"real": "NaN", "numeric": "NaN", "jsonb": '"NaN"', "int": Refused("out of range")}),
    ("float", -math.inf, {"float8": "-Infinity", "numeric": "-Infinity", "json": '"-Infinity"'}),
    ("long", -(2**63), {"bigint": str(-(2**63)), "jsonb": str(-(2**63)), "inet": Refused("it is a number")}),
    ("int", -1062731519, {"inet": "192.168.1.1", "cidr": "192.168.1.1/32", "int": "-1062731519"}),
    ("int", 1, {"inet": "0.0.0.1", "bool": "t", "date": Refused("unit")}),
    ("bytes", b"hi", {"bytea": r"\x6869", "text": "hi", "jsonb": '"aGk="', "numeric": Refused("scale")}),
    ("bytes", b"\xff" * 16, {"text": Refused("invalid UTF-8"), "numeric": Refused("scale")}),
    (fixed(16), ipaddress.ip_address("2001:db8::1").packed, {"inet": "2001:db8::1"}),
    (fixed(16), (-2).to_bytes(16, "little", signed=True), {"numeric": "-2", "bigint": Refused("binary data")}),
    (fixed(32), (10**70).to_bytes(32, "little"), {"numeric": str(10**70), "inet": Refused("binary data")}),
    (fixed(16, "UInt128_1"), b"\xff" * 16, {"numeric": str(2**128 - 1)}),
    (fixed(16, logicalType="money"), b"\1" * 16, {"numeric": Refused("scale")}),
    (fixed(16, logicalType="uuid"), ID.bytes, ID_COLUMNS),
    (logical("string", "uuid"), ID, ID_COLUMNS),
    (
        logical("bytes", "decimal", precision=40, scale=3),
        Decimal("-1234567890123456789012345.670"),
        {"numeric": "-1234567890123456789012345.670", "jsonb": "-1234567890123456789012345.670"},
    ),
    (
        fixed(4, logicalType="decimal", precision=9, scale=2),
        Decimal("-0.05"),
        {"numeric(3,1)": "-0.1", "float8": "-0.05", "text": "-0.05", "int": Refused("fraction")},
    ),
    (logical("bytes", "big-decimal"), big_decimal(b"\x04\xd2", 2), {"numeric": "12.34"}),
    (logical("bytes", "big-decimal"), big_decimal(b"\x05", -3), {"numeric": "5000", "int": "5000"}),
    (logical("bytes", "big-decimal"), big_decimal(b"\x05", -(2**31)), {"numeric": Refused("out of range")}),
    (
        DATE,
        -1,
        {
            "date": "1969-12-31",
            "timestamp": "1969-12-31 00:00:00",
            "timestamptz": "1969-12-31 00:00:00+09",
            "text": "1969-12-31",
            "jsonb": '"1969-12-31"',
            "int": "-1",
            "time": Refused("date or a timestamp"),
            "inet": Refused("it is a number"),
        },
    ),
    (DATE, -719_163, {"date": "0001-12-31 BC", "text": "0001-12-31 BC"}),
    (DATE, 2**31 - 1, {"date": Refused("out of range"), "text": "5881580-07-11"}),
    (
        MILLIS,
        EVENING * 1000 + 120,
        {
            "timestamptz": "2024-01-03 04:44:05.12+09",
            "timestamptz(1)": "2024-01-03 04:44:05.1+09",
            "timestamp": "2024-01-03 04:44:05.12",
            "date": "2024-01-03",
            "text": "2024-01-02T19:44:05.12Z",
            "json": '"2024-01-02T19:44:05.12Z"',
            "bigint": "1704224645120",
            "interval": Refused("date or a timestamp"),
        },
    ),
    # A schema's unit is never doubted, though this looks like seconds and that like a date.
    (MILLIS, EVENING, {"timestamptz": "1970-01-21 02:23:44.645+09"}),
    (MICROS, 20240102, {"timestamptz": "1970-01-01 09:00:20.240102+09"}),
    (MICROS, 2**63 - 1, {"timestamp": "294247-01-10 13:00:54.775807"}),
    (MICROS, -(2**63), {"timestamptz": Refused("out of range")}),
    (NANOS, -1501, {"timestamptz": "1970-01-01 08:59:59.999998+09", "text": "1969-12-31T23:59:59.999998499Z"}),
    (
        LOCAL["millis"],
        EVENING * 1000,
        {
            "timestamp": "2024-01-02 19:44:05",
            "timestamptz": "2024-01-02 19:44:05+09",
            "date": "2024-01-02",
            "jsonb": '"2024-01-02T19:44:05"',
        },
    ),
    (LOCAL["micros"], -1, {"timestamp": "1969-12-31 23:59:59.999999"}),
    (LOCAL["nanos"], -1, {"timestamp": "1970-01-01 00:00:00", "date": "1969-12-31"}),
    (
        logical("int", "time-millis"),
        3_723_004,
        {
            "time": "01:02:03.004",
            "timetz": "01:02:03.004+09",
            "interval": "01:02:03.004",
            "text": "01:02:03.004",
            "timestamptz": Refused("no date"),
        },
    ),
    (logical("long", "time-micros"), 86_399_999_999, {"time": "23:59:59.999999", "jsonb": '"23:59:59.999999"'}),
    (logical("long", "time-micros"), -1, {"time": Refused("out of range")}),
    (DURATION, struct.pack("<III", 14, 40, 3_600_005), {"interval": "1 year 2 mons 40 days 01:00:00.005"}),
    (DURATION, struct.pack("<III", 0, 0, 2**32 - 1), {"interval": "1193:02:47.295", "text": "P0M0DT4294967.295S"}),
    (DURATION, struct.pack("<III", 2**31, 0, 0), {"interval": Refused("out of range")}),
    (DURATION, struct.pack("<III", 0, 2**32 - 1, 0), {"interval": Refused("out of range")}),
    ({"type": "enum", "name": "Mood", "symbols": ["sad", "glad"]}, "glad", {"mood": "glad", "jsonb": '"glad"'}),
    (
        {"type": "map", "values": ["null", DATE]},
        {"a": 1, "b": None},
        {"hstore": '"a"=>"1970-01-02", "b"=>NULL', "jsonb": '{"a": "1970-01-02", "b": null}'},
    ),
    (array(array(["null", DATE])), [[0, None]], {"date[]": "{{1970-01-01,NULL}}", "text": '[["1970-01-01",null]]'}),
    (record("Stay", day=DATE, ip="int"), {"day": 2, "ip": 0x7F000001}, {"stay": "(1970-01-03,127.0.0.1)"}),
]


def test_types_into_columns(db):
    db.execute("""SET TimeZone = 'Asia/Tokyo'; CREATE EXTENSION hstore;
        CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE stay AS (day date, ip inet)""")
    wrong = []
    for avro_type, value, columns in CASES:
        schema = record(v=avro_type)
        for column, expected in columns.items():
            with db.transaction(rollback=True):
                db.execute(f"CREATE TYPE item AS (v {column})")
                try:
                    ((shown,),) = decoded(db, "item", schema, written(schema, {"v": value}), "format('%%s', v)")
                    is_right = shown == expected
                except psycopg.DataError as error:
                    shown = str(error)
                    is_right = isinstance(expected, Refused) and expected in shown
            if not is_right:
                wrong.append(f"{avro_type} {value!r} into {column}: {shown}, not {expected}")
    assert wrong == []


@pytest.mark.parametrize("avro_type", [DATE, MILLIS, MICROS, LOCAL["micros"]], ids=lambda each: each["logicalType"])
def test_the_text_of_a_time_reads_back_as_that_time(db, avro_type):
    column = {"date": "date", "local-timestamp-micros": "timestamp"}.get(avro_type["logicalType"], "timestamptz")
    db.execute(f"SET TimeZone = 'America/St_Johns'; CREATE TYPE item AS (times {column}[], texts text[])")
    earliest = -2_400_000 * {"date": 1, "timestamp-millis": 86_400_000}.get(avro_type["logicalType"], 86_400_000_000)
    counts = [*range(earliest, -4 * earliest, -earliest // 997 + 1), -1, 0]
    schema = record(times=array(avro_type), texts=array(avro_type))
    datum = written(schema, {"times": counts, "texts": counts})
    select = f"times = texts::{column}[], cardinality(times)"
    assert decoded(db, "item", schema, datum, select) == [(True, len(counts))]


def test_a_datum_cut_short_anywhere_is_refused(db):
    db.execute("CREATE TYPE item AS (id int)")
    schema = record(id="int", tags=array({"type": "map", "values": ["null", "double"]}), key=fixed(3), note="string")
    datum = written(schema, {"id": 300, "tags": [{"a": 1.5}, {"b": None}], "key": b"abc", "note": "end"})
    assert decoded(db, "item", schema, datum) == [(300,)]
    for length in range(1, len(datum)):
        with raises(r"invalid Avro at \$\.(id|tags|key|note).*(ends too soon|past the end)", "22P03"):
            decoded(db, "item", schema, datum[:length])
    with raises("accounts for only.*avro_schema", "22P03"):
        decoded(db, "item", schema, datum + b"\0")


def test_the_deepest_datum_loads_and_a_deeper_one_does_not(db):
    db.execute("CREATE TYPE item AS (next jsonb)")
    schema = record(next=["null", "Row"])
    assert decoded(db, "item", schema, b"\2" * 255 + b"\0", "length(translate(next::text, ' :\"nextul}', ''))") == [
        (255,)
    ]
    with raises("nested more than 256 levels", "54000"):
        decoded(db, "item", schema, b"\2" * 1_000_000)
