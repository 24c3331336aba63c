"""An input past each limit that the manual states for a message or its schema."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace

from large_inputs import (
    MIB,
    Input,
    avro_array,
    avro_bytes,
    avro_decimals,
    avro_field,
    avro_record,
    connect_array,
    connect_decimals,
    delimited,
    int_columns,
    json_array,
    json_field,
    one_field_everywhere,
    proto_fields,
    proto_message,
    proto_nested,
    proto_with_imports,
)


@dataclass(frozen=True)
class Limit:
    name: str
    past_it: Callable[[], Input]
    error: str
    """A pattern."""
    cap_mib: int = 64
    """The memory that is enough to refuse it, with the server's own copies of the message."""


def _oversize(message_format: str) -> Limit:
    def message() -> Input:
        return Input(b" " * (64 * MIB + 1), "a bytea", message_format, {"a": "@value"})

    return Limit(f"{message_format} size", message, "over the limit of 64 MiB", 448)


def _avro_schema_nested(depth: int) -> Input:
    schema = '{"type":"array","items":' * depth + '"int"' + "}" * depth
    return Input(b"\0", format="avro", schema=schema)


def _avro_schema_of(fields: int) -> Input:
    types = {f"f{number}": {"type": "array", "items": "int"} for number in range(fields)}
    return Input(b"", format="avro", schema=json.dumps(avro_record(types)))


def _bits(count: int) -> Input:
    return connect_array("io.debezium.data.Bits", {"length": "65536"}, b"", count)


def _proto_default(size: int, count: int) -> Input:
    default = r"\1" * size
    part = f'message Part {{optional string s = 1 [default = "{default}"];}}'
    return Input(delimited(b"") * count, "a json", "protobuf", schema=f"message Row {{repeated Part a = 1;}} {part}")


def _paths_through_array(columns: int, items: int) -> Input:
    mapping = {f"c{number}": f"$.a[*].f{number}" for number in range(columns)}
    return replace(json_array(b"{}", items), columns=int_columns(columns).replace("int", "int[]"), mapping=mapping)


EXPANDS = "more than 1 GiB of memory"
SHARED_TEXT = "bytes of names, symbols and defaults"
LONG_NAME = "n" * 1000

LIMITS = [
    *map(_oversize, ("json", "csv", "raw", "avro", "protobuf")),
    Limit("json nesting", lambda: json_field(b"[" * 256 + b"]" * 256), "nested more than 256 levels"),
    Limit("json nesting, far past", lambda: json_field(b"[" * MIB + b"]" * MIB), "nested more than 256 levels"),
    Limit("json values", lambda: json_array(b"0", 10_000_000), "more than 10000000 values", 704),
    Limit("rows of a message", lambda: Input(b'{"c0":1}' * 100_000, int_columns(1600)), EXPANDS),
    Limit("csv fields", lambda: Input(b"," * (30 * MIB), format="csv"), EXPANDS, 1280),
    Limit("one field in many columns", lambda: one_field_everywhere(b'"%b"' % (b"x" * 8 * MIB), 1000), EXPANDS, 1280),
    Limit("paths through an array", lambda: _paths_through_array(1000, 100_000), EXPANDS, 1280),
    Limit("padded array elements", lambda: json_array(b'""', 100_000, "char(100000)[]"), EXPANDS, 1280),
    Limit("array dimensions", lambda: json_field(b"[" * 7 + b"1" + b"]" * 7, "int[]"), "over 6 dimensions"),
    Limit("digits of a numeric", lambda: json_field(b"9" * MIB, "numeric"), "out of range"),
    Limit("exponent of a numeric", lambda: json_field(b"1e999999999999", "numeric"), "out of range"),
    Limit("bytes of a name", lambda: json_field(b'"' + b"n" * 64 + b'"', "name"), "too long, at 64 bytes"),
    Limit(
        "base64 decimal",
        lambda: replace(json_field(b'"' + b"VVVV" * 342 + b'"', "numeric"), mapping={"a": {"scale": 2}}),
        "1024 bytes",
    ),
    Limit("connect decimal", lambda: connect_decimals(1025, 1), "1 to 1024 bytes"),
    Limit("connect long decimals", lambda: connect_decimals(1024, 1100), "bytes of very long decimals"),
    Limit("connect padded bits", lambda: _bits(1_000_000), "bytes of names and digits", 448),
    Limit("avro nesting", lambda: avro_field(["null", "Row"], b"\2" * MIB), "nested more than 256 levels"),
    Limit("avro values for its size", lambda: avro_array("null", b"", 2**40), r"more than 100\d{3} values"),
    Limit("avro values", lambda: avro_array("boolean", b"\0", 10_000_001), "more than 10000000 values"),
    Limit(
        "avro names",
        lambda: avro_array(avro_record({LONG_NAME: "null"}, "Part"), b"", 10_000),
        "bytes of names and digits",
    ),
    Limit("avro decimal", lambda: avro_decimals(1025, 1), "1 to 1024 bytes"),
    Limit("avro long decimals", lambda: avro_decimals(1024, 1100), "bytes of very long decimals"),
    Limit("avro length", lambda: avro_field("string", avro_bytes(b"x" * MIB)[:9]), "runs past the end"),
    Limit("avro schema bytes", lambda: avro_field({"type": "int", "doc": "d" * 8 * MIB}, b"\0"), "8388608 bytes", 192),
    Limit("avro schema types", lambda: _avro_schema_of(100_001), "more than 100000 types", 256),
    Limit("avro schema name", lambda: avro_field(avro_record({}, "n" * 1025), b""), "more than 1024 bytes"),
    Limit("avro schema nesting", lambda: _avro_schema_nested(257), "nested more than 256 levels"),
    Limit("protobuf nesting", lambda: proto_nested(257), "nested more than 256 levels"),
    Limit(
        "protobuf values",
        lambda: proto_message("repeated bool a = 1;", delimited(b"\1" * 10_000_001)),
        "more than 10000000 values",
        512,
    ),
    Limit(
        "protobuf unset fields",
        lambda: proto_message("repeated P a = 1;", delimited(b"") * 20_000, f"message P {{{proto_fields(1000)}}}"),
        "more than 10000000 values",
        448,
    ),
    Limit("protobuf defaults", lambda: _proto_default(100_000, 20_000), SHARED_TEXT),
    Limit("protobuf escaped defaults", lambda: _proto_default(100_000, 1000), SHARED_TEXT),
    Limit("protobuf file bytes", lambda: proto_message(" " * MIB), "file of more than 1 MiB"),
    Limit("protobuf file tokens", lambda: proto_message(proto_fields(40_001)), "more than 200000 tokens"),
    Limit("protobuf braces", lambda: proto_message("message M {" * 31 + "}" * 31), "more than 31 levels"),
    Limit("protobuf name", lambda: proto_message("", others=f"message {LONG_NAME} {{}}"), "more than 512 bytes"),
    Limit(
        "protobuf declarations",
        lambda: proto_with_imports([f"message M {{{proto_fields(34_000)}}}"] * 3),
        "more than 100000 declarations",
        256,
    ),
    Limit("registry references", lambda: proto_with_imports([""] * 1001), "too many, too deep or too large"),
    Limit("registry levels", lambda: proto_with_imports([""] * 65, chained=True), "too many, too deep or too large"),
    Limit("registry bytes", lambda: proto_with_imports([" " * 1_000_000] * 17), "too deep or too large", 128),
    Limit(
        "registry answer",
        lambda: avro_field({"type": "int", "doc": "d" * 16 * MIB}, b"\0"),
        "too large to be read",
        128,
    ),
]
