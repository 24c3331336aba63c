"""Each way in which one message, its schema or its target can grow, as a function of its size."""

from collections.abc import Callable
from dataclasses import replace

from large_inputs import (
    Input,
    avro_array,
    avro_bytes,
    avro_decimals,
    avro_field,
    avro_record,
    connect_decimals,
    delimited,
    int_columns,
    json_array,
    json_field,
    listed,
    numbered,
    proto_fields,
    proto_map,
    proto_message,
    proto_nested,
    proto_with_imports,
    varint,
)


def _string(piece: bytes, count: int, column_type: str = "text", **options: str) -> Input:
    return json_field(b'"' + piece * count + b'"', column_type, **options)


def _names(count: int) -> bytes:
    return numbered(b'"name%d":1', count)


def _csv(text: bytes, **options: bool) -> Input:
    return Input(text, "a text, b text", "csv", options=options)


def _columns(count: int, name: bytes = b"c%d") -> Input:
    return Input((b"{" + numbered(b'"' + name + b'":1', count) + b"}") * 200, int_columns(count))


def _mappings(count: int, entry: Callable[[int], object]) -> Input:
    mapping = {f"c{number}": entry(number) for number in range(1, count)}
    return Input((b'{"c0":1,"in":{' + _names(count) + b"}}") * 200, int_columns(count), mapping=mapping)


def _connect_fields(count: int) -> Input:
    fields = numbered(b'{"field":"name%d","type":"int32","name":"io.debezium.time.Date"}', count)
    return Input(b'{"schema":{"type":"struct","fields":[%b]},"payload":{"a":1,%b}}' % (fields, _names(count)))


def _avro_union(count: int) -> Input:
    branches = [avro_record({}, f"R{number}") for number in range(count)]
    return avro_array(branches, varint(2 * (count - 1)), count)


def _avro_enum(count: int) -> Input:
    enum = {"type": "enum", "name": "E", "symbols": [f"s{number}" for number in range(count)]}
    return avro_array(enum, varint(2 * (count - 1)), count)


def _avro_fields(count: int) -> Input:
    return avro_field(avro_record({f"f{number}": "int" for number in range(count)}, "Wide"), b"\2" * count)


def _proto_oneof(count: int) -> Input:
    value = b"".join(varint(20_000 + number << 3) + b"\1" for number in reversed(range(count)))
    return proto_message("P a = 1;", delimited(value), f"message P {{oneof o {{{proto_fields(count)}}}}}")


def _proto_types(count: int) -> Input:
    types = "".join(f"message M{number} {{M{(number + 1) % count} next = 1;}}" for number in range(count))
    return proto_message("M0 a = 1;", others=types)


def _proto_enum(count: int) -> Input:
    symbols = "".join(f"S{number} = {number};" for number in range(count))
    return proto_message("repeated E a = 1;", delimited(varint(count - 1) * count), f"enum E {{{symbols}}}")


def _proto_depth(depth: int) -> Input:
    return proto_message("repeated Row a = 1;", delimited(proto_nested(depth).value) * 2000)


def _filtered(terms: int) -> Input:
    return Input(b'{"a":1}' * 2000, "a int", options={"filter": " AND ".join(f"a <> -{n}" for n in range(terms))})


def _csv_names(count: int) -> Input:
    names = [f"c{number}" for number in range(count)]
    return Input(listed(b"1", count), "c0 int", "csv", options={"csv_columns": names})


MILLION = 1_000_000

# With the smaller of the two sizes that are compared.
INPUTS: dict[str, tuple[int, Callable[[int], Input]]] = {
    "a long string": (4 * MILLION, lambda n: _string(b"x", n)),
    "escapes": (300_000, lambda n: _string(rb"\n\u00e9", n)),
    "invalid text, replaced": (500_000, lambda n: _string(b"x\xff", n, invalid_text="replace")),
    "text in another encoding": (MILLION, lambda n: _string(b"\xe9", n, encoding="LATIN1")),
    "base64": (MILLION, lambda n: _string(b"VVVV", n, "bytea")),
    "a long name": (MILLION, lambda n: Input(b'{"a":1,"' + b"N_" * n + b'":1}')),
    "long numbers": (10_000, lambda n: json_array(b"7" * n, 100, "numeric[]")),
    "long fractions, into floats": (10_000, lambda n: json_array(b"0." + b"7" * n, 100, "float8[]")),
    "depth": (25, lambda n: json_array(b'{"a":' * n + b"1" + b"}" * n, 4000)),
    "a long array": (200_000, lambda n: json_array(b"1", n, "int[]")),
    "a long array, into jsonb": (200_000, lambda n: json_array(b"1", n)),
    "a long array, by a path": (100_000, lambda n: replace(json_array(b'{"b":1}', n), mapping={"a": "$.a[*].b"})),
    "an array literal": (100_000, lambda n: json_field(b'"{' + listed(b"1", n) + b'}"', "int[]")),
    "an array of composites": (1000, lambda n: json_array(b'{"c7":1}', n, "wide[]")),
    "repeats of a name": (100_000, lambda n: json_field(b"{" + listed(b'"b":1', n) + b"}")),
    "distinct names, into jsonb": (50_000, lambda n: json_field(b"{" + _names(n) + b"}")),
    "distinct names, unmapped": (50_000, lambda n: Input(b'{"a":1,' + _names(n) + b"}", "a int, b_c int")),
    "distinct names, into @rest": (50_000, lambda n: Input(b"{" + _names(n) + b"}", mapping={"a": "@rest"})),
    "records in an array": (50_000, lambda n: Input(b"[" + listed(b'{"a":1}', n) + b"]")),
    "records one after another": (50_000, lambda n: Input(b'{"a":1}\n' * n)),
    "records with invalid text": (20_000, lambda n: Input(b'{"a":1,"b":"\xff"}\n' * n)),
    "records with new names": (20_000, lambda n: Input(numbered(b'{"a":1,"name%d":1}', n, b""))),
    "columns": (160, _columns),
    "columns, matched loosely": (160, lambda n: _columns(n, b"C_%d")),
    "mappings with paths": (160, lambda n: _mappings(n, lambda number: f"$.in.name{number}")),
    "mappings with expressions": (160, lambda n: _mappings(n, lambda number: {"expr": f"c0 + {number}"})),
    "terms of a filter": (200, _filtered),
    "fields of a Connect schema": (10_000, _connect_fields),
    "Connect's decimals": (20_000, lambda n: connect_decimals(16, n)),
    "CSV lines": (50_000, lambda n: _csv(b"x,y\n" * n)),
    "blank CSV lines": (200_000, lambda n: _csv(b",\n \n\n" * n + b"x,y")),
    "CSV title lines": (100_000, lambda n: _csv(b"title\n" * n + b"x,y", skip_title=True)),
    "a long CSV field, with quotes": (500_000, lambda n: _csv(b'x,"' + b'""\n' * n + b'"')),
    "names in a CSV header": (50_000, lambda n: _csv(b"a,%b\n%b" % (numbered(b"n%d", n), b"1," * n), header=True)),
    "names in csv_columns": (10_000, _csv_names),
    "a long Avro array": (200_000, lambda n: avro_array("long", b"\2", n)),
    "blocks of an Avro array": (200_000, lambda n: avro_field({"type": "array", "items": "int"}, b"\2\2" * n + b"\0")),
    "a long Avro string": (4 * MILLION, lambda n: avro_field("string", avro_bytes(b"x" * n), "text")),
    "bytes of Avro decimals": (100, lambda n: avro_decimals(n, 1000)),
    "fields of an Avro schema": (9000, _avro_fields),
    "branches of an Avro union": (9000, _avro_union),
    "symbols of an Avro enum": (20_000, _avro_enum),
    "a repeated Protobuf field": (200_000, lambda n: proto_message("repeated int32 a = 1;", b"\x08\1" * n)),
    "pieces of a Protobuf message": (200_000, lambda n: proto_message("Row a = 1;", delimited(b"\x10\1") * n)),
    "a Protobuf map": (30_000, proto_map),
    "Protobuf's depth": (12, _proto_depth),
    "fields of a Protobuf oneof": (3000, _proto_oneof),
    "types of a Protobuf schema": (1500, _proto_types),
    "symbols of a Protobuf enum": (4000, _proto_enum),
    "references of a schema": (90, lambda n: proto_with_imports(["message M {}"] * n)),
}
