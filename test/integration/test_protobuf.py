"""Protobuf as Confluent's serializer writes and registers it."""

import base64
import pkgutil
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from importlib import import_module

import google.type
import pytest
from confluent_kafka.schema_registry import header_schema_id_serializer, topic_subject_name_strategy
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer, decimal_to_protobuf
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import json_format
from harness.database import raises
from harness.registry import framed
from proto_files import ProtoFiles

PROTO3 = 'syntax = "proto3";'


def compiled(declarations, *imports):
    return ProtoFiles({"main.proto": PROTO3 + "".join(f'import "{path}.proto";' for path in imports) + declarations})


@pytest.fixture
def serialize(registry):
    def run(message, topic="topic", field=MessageField.VALUE, headers=None, settings=None):
        settings = {"subject.name.strategy": topic_subject_name_strategy, **(settings or {})}
        serializer = ProtobufSerializer(type(message), registry.client, settings)
        return serializer(message, SerializationContext(topic, field, headers))

    return run


@pytest.fixture
def decode(db, registry):
    profile = registry.profile(db)

    def run(columns, value, mapping=None):
        db.execute(f"SET TimeZone = 'UTC'; DROP TYPE IF EXISTS shape; CREATE TYPE shape AS ({columns})")
        query = "SELECT * FROM kafka_decode(NULL::shape, %s, 'protobuf', %s, profile => %s)"
        return tuple(db.row(query, value, mapping, profile))

    return run


@pytest.fixture
def protobuf_stream(db, registry, new_stream):
    return lambda columns, **arguments: new_stream(
        columns, format="protobuf", profile=registry.profile(db), **arguments
    )


def test_scalars_and_collections_reach_typed_columns(db, serialize, decode):
    message = compiled("""
        enum Mood { CALM = 0; GLAD = 1; }
        message Spot { sint32 x = 1; string label = 2; }
        message M { uint64 big = 1; float ratio = 2; double odd = 3; bytes blob = 4; Mood mood = 5; Mood newer = 6;
                    repeated sfixed64 counts = 7; map<int32, string> names = 8; Spot spot = 9; }""")["M"](
        big=2**64 - 1, ratio=0.1, odd=float("nan"), blob=b"\0\xff", mood=1, newer=7, counts=[-(2**63), 5]
    )
    message.names[-3] = "é"
    message.spot.x = -4
    db.execute("CREATE TYPE mood AS ENUM ('CALM', 'GLAD'); CREATE TYPE spot AS (x int, label text)")
    columns = "big numeric, ratio numeric, odd numeric, blob bytea, mood mood, newer text, counts int8[], names jsonb"
    big, ratio, odd, *rest = decode(f"{columns}, spot spot", serialize(message))
    assert (big, ratio, str(odd)) == (2**64 - 1, Decimal("0.1"), "NaN")
    assert rest == [b"\0\xff", "GLAD", "7", [-(2**63), 5], {"-3": "é"}, '(-4,"")']
    with raises("big.*out of range"):
        decode("big int8", serialize(message))


def test_an_enums_symbols_may_be_spelled_like_labels(registry, decode):
    source = """syntax = "proto3"; enum Need { optional = 0; required = 1; } enum Wish { none = 0; }
        message M { Need first = 1; Need second = 2; optional Wish third = 3; }"""
    value = framed(registry.register("labels", source, "PROTOBUF"), b"\0\x10\x01")
    assert decode("first text, second text, third text", value) == ("optional", "required", None)


def test_times_and_decimals(serialize, decode):
    message = compiled(
        """message M { google.protobuf.Timestamp early = 1; google.protobuf.Timestamp late = 2;
             google.protobuf.Duration span = 3; google.type.Date day = 4; google.type.TimeOfDay clock = 5;
             confluent.type.Decimal price = 6 [(confluent.field_meta) = { params: [{key: "scale", value: "2"}] }];
             google.type.Decimal rate = 7; confluent.type.Decimal zero = 8; }""",
        *("google/protobuf/timestamp", "google/protobuf/duration", "google/type/date", "google/type/timeofday"),
        *("google/type/decimal", "confluent/type/decimal", "confluent/meta"),
    )["M"]
    early, late = datetime(1969, 12, 31, 23, 59, 59, 250, UTC), datetime(9999, 12, 31, 1, 2, 3, 4, UTC)
    span, price = timedelta(seconds=-90.5), Decimal("-12345678901234567890.10")
    value = message(early=early, late=late, span=span, day={"year": 2024, "month": 2, "day": 29}, zero={})
    value.MergeFrom(message(clock={"hours": 23, "seconds": 5, "nanos": 6000}, rate={"value": "+2.5e-1"}))
    value.price.ParseFromString(decimal_to_protobuf(price, 2).SerializeToString())
    columns = "early timestamptz, late timestamptz, span interval, day date, clock time"
    assert decode(f"{columns}, price text, rate numeric, zero numeric", serialize(value)) == (
        *(early, late, span, date(2024, 2, 29), time(23, 0, 5, 6)),
        *(str(price), Decimal("0.25"), 0),
    )
    with raises("day"):
        decode("day date", serialize(message(day={"month": 2, "day": 28})))


@pytest.mark.parametrize("skip_known_types", [True, False])
def test_wrappers_and_dynamic_types(serialize, decode, skip_known_types):
    files = compiled(
        """package google.protobuf.test;
           message M { Int64Value zero = 1; StringValue unset = 2; Struct doc = 3; FieldMask mask = 4;
                       Empty nothing = 5;
                       repeated Any things = 6; }
           message Thing { int32 n = 1; }""",
        *(f"google/protobuf/{name}" for name in ("wrappers", "struct", "field_mask", "empty", "any")),
    )
    doc = {"a": [1.5, None, "x", True, {}, []], "b": None}
    message = files["google.protobuf.test.M"](zero={}, mask={"paths": ["a.b", "c"]}, nothing={})
    json_format.ParseDict(doc, message.doc)
    message.things.add().Pack(files["google.protobuf.test.Thing"](n=1), "host")
    message.things.add().Pack(files["google.protobuf.BoolValue"](value=True), "host")
    message.things.add(type_url="host/Other", value=b"\x08\x01")
    things = [
        {"@type": "host/google.protobuf.test.Thing", "n": 1},
        {"@type": "host/google.protobuf.BoolValue", "value": True},
        {"@type": "host/Other", "@bytes": "CAE="},
    ]
    value = serialize(message, settings={"skip.known.types": skip_known_types})
    columns = "zero int, unset text, doc jsonb, mask text[], nothing jsonb, things jsonb"
    assert decode(columns, value) == (0, None, doc, ["a.b", "c"], {}, things)


def test_built_in_google_types_match_googles_own(registry, decode):
    def filled(descriptor):
        return {
            field.name: [str(field.number)] if field.is_repeated else str(field.number)
            for field in descriptor.fields
            if field.type not in (field.TYPE_MESSAGE, field.TYPE_ENUM)
        }

    modules = [import_module(f"google.type.{each.name}") for each in pkgutil.iter_modules(google.type.__path__)]
    assert len(modules) >= 17
    for file in (module.DESCRIPTOR for module in modules):
        fields = [f"repeated {each.full_name}" for each in file.enum_types_by_name.values()]
        fields += [each.full_name for each in file.message_types_by_name.values()]
        declarations = "".join(f"{field} f{number} = {number};" for number, field in enumerate(fields, 1))
        source = f'{PROTO3} import "{file.name}"; message M {{ {declarations} }}'
        contents = [list(each.values_by_name) for each in file.enum_types_by_name.values()]
        contents += [filled(each) for each in file.message_types_by_name.values()]
        message = ProtoFiles({"main.proto": source})["M"]()
        json_format.ParseDict({f"f{number}": each for number, each in enumerate(contents, 1)}, message)
        original = {"name": file.name, "subject": file.name, "version": 1}
        original["schema"] = base64.b64encode(file.serialized_pb).decode()
        ours, googles = (
            decode("doc jsonb", framed(schema_id, b"\0" + message.SerializeToString()), '{"doc": "$"}')
            for schema_id in (registry.register("m", source, "PROTOBUF", each) for each in ([], [original]))
        )
        assert ours == googles, file.name


def test_references_nested_types_and_versions_mix_in_one_batch(db, registry, serialize, protobuf_stream, topic):
    old = compiled("message Item { int32 id = 1; }")
    new = ProtoFiles(
        {
            "city.proto": f"{PROTO3} package geo; message City {{ string name = 1; }}",
            "place.proto": f'{PROTO3} package geo; import "city.proto"; message Place {{ City city = 1; }}',
            "main.proto": f"""{PROTO3} import "place.proto";
                message Item {{ int32 id = 1; geo.Place place = 2; }}
                message Outer {{ map<string, int32> before = 1; message Inner {{ sint32 id = 7; }} }}""",
        }
    )
    kinds = [old["Item"](id=1), new["Item"](id=2, place={"city": {"name": "Oslo"}}), new["Outer.Inner"](id=3)]
    topic.produce([serialize(message, topic.name) for message in kinds] * 20)
    protobuf_stream("id int, city text", topic=topic, mapping={"city": "$.place.city.name"}).wait()
    counted = db.rows("SELECT id, city, count(*) FROM items GROUP BY 1, 2 ORDER BY 1")
    assert counted == [(1, None, 20), (2, "Oslo", 20), (3, None, 20)]
    assert len(registry.fetches()) == 2


@pytest.mark.parametrize("in_headers", [False, True])
def test_keys_and_tombstones(db, serialize, protobuf_stream, in_headers):
    files = compiled("message Key { int32 id = 1; } message Item { string note = 1; }")
    arguments = {"mode": "upsert", "mapping": {"id": "@key.id"}, "options": {"on_tombstone": "delete"}}
    stream = protobuf_stream("id int PRIMARY KEY, note text", **arguments)
    settings = {"schema.id.serializer": header_schema_id_serializer} if in_headers else {}
    # With ids in headers, a key or a value that has only defaults is no bytes at all.
    for number, note in [(0, "zero"), (1, "one"), (2, "two"), (1, None), (2, "")]:
        headers = []
        key = serialize(files["Key"](id=number), stream.topic.name, MessageField.KEY, headers, settings)
        item = None if note is None else files["Item"](note=note)
        value = item and serialize(item, stream.topic.name, headers=headers, settings=settings)
        stream.topic.produce([value], key=key, headers=headers)
    stream.wait()
    assert stream.dead_letters() == []
    assert db.rows("TABLE items ORDER BY id") == [(0, "zero"), (2, "")]


@pytest.mark.parametrize(
    ("options", "row"), [({}, (1, 0, None, None, "b")), ({"keep_on_null": True}, (1, 0, "kept", "a", "b"))]
)
def test_an_upsert_clears_what_is_unset(db, serialize, protobuf_stream, options, row):
    item = compiled("""message Item { int32 id = 1; int32 qty = 2; optional string note = 3;
                                      oneof choice { string a = 4; string b = 5; } }""")["Item"]
    stream = protobuf_stream("id int PRIMARY KEY, qty int, note text, a text, b text", mode="upsert", options=options)
    stream.load(
        [serialize(each, stream.topic.name) for each in (item(id=1, qty=5, note="kept", a="a"), item(id=1, b="b"))]
    )
    assert db.row("TABLE items") == row


def test_bad_messages_become_dead_letters(registry, serialize, protobuf_stream):
    wide = "".join(f"int32 f{number} = {number};" for number in range(1, 2001))
    item = compiled(f"""message Item {{ int32 id = 1; string note = 2; Item child = 3; repeated Wide wide = 4; }}
                        message Wide {{ {wide} }}""")["Item"]
    deep = innermost = item()
    for _ in range(300):
        innermost = innermost.child
    innermost.id = 1
    stream = protobuf_stream("id int, note text")
    good, nested, expanding = (
        serialize(each, stream.topic.name) for each in (item(id=1, note="whole"), deep, item(wide=[{}] * 6000))
    )
    bad = {
        "field 2 is cut short": good[:-1],
        "nested more than 256 levels": nested,
        "more than 10000000 values": expanding,
        "invalid Protobuf schema": framed(registry.register("broken", "message {", "PROTOBUF"), b"\0"),
        'column "note"': good[:-1] + b"\xff",
    }
    stream.load([good, *bad.values(), good])
    assert stream.ids() == [1, 1]
    for words, letter in zip(bad, stream.dead_letters(), strict=True):
        assert words in letter.error
