"""Random schemas and messages must read as they do in Google's Python library."""

import base64
import json
import math
import random
import struct

import pytest
from harness.registry import framed
from proto_files import ProtoFiles

INTEGERS = {
    **dict.fromkeys(("int32", "sint32", "sfixed32"), (-(2**31), 2**31 - 1)),
    **dict.fromkeys(("int64", "sint64", "sfixed64"), (-(2**63), 2**63 - 1)),
    **dict.fromkeys(("uint32", "fixed32"), (0, 2**32 - 1)),
    **dict.fromkeys(("uint64", "fixed64"), (0, 2**64 - 1)),
}
KEYS = [*INTEGERS, "bool", "string"]
SCALARS = [*KEYS, "float", "double", "bytes", "E"]
DEFAULTS = {"bool": "true", "string": '"é"', "bytes": r'"\0\377"', "E": "MINUS", "float": "0.1", "double": "nan"}
MESSAGES = ["M0", "M1", "M2"]


def random_field(rng, proto3, number):
    kind = rng.choice(SCALARS if rng.random() < 0.7 else MESSAGES)
    named = f"f{number} = {number}"
    forms = [f"optional {kind} {named};", f"repeated {kind} {named};", f"map<{rng.choice(KEYS)}, {kind}> {named};"]
    forms.append(f"oneof o{number} {{ {kind} {named}; {rng.choice(SCALARS + MESSAGES)} g{number} = {number + 1}; }}")
    if kind not in ("string", "bytes", *MESSAGES):
        forms.append(f"repeated {kind} {named} [packed = {'false' if proto3 else 'true'}];")
    if proto3:
        forms.append(f"{kind} {named};")
    else:
        forms.append(f"{rng.choice(['optional', 'repeated'])} group G{number} = {number} {{ optional {kind} x = 1; }}")
        if kind in SCALARS:
            forms.append(f"optional {kind} {named} [default = {DEFAULTS.get(kind, 42)}];")
    return rng.choice(forms)


def random_source(rng, proto3):
    source = f'syntax = "proto{3 if proto3 else 2}"; package a.b; enum E {{ ZERO = 0; ONE = 1; MINUS = -1; }}'
    for name in MESSAGES:
        numbers = rng.sample([*range(1, 40, 2), 2047, 2**29 - 2], 12)
        source += f"message {name} {{ {' '.join(random_field(rng, proto3, number) for number in numbers)} }}\n"
    return source


def random_scalar(rng, field):
    name = next(
        name[5:].lower() for name in dir(field) if name.startswith("TYPE_") and getattr(field, name) == field.type
    )
    if name in INTEGERS:
        return rng.choice([0, 1, *INTEGERS[name], rng.randint(*INTEGERS[name])])
    if name in ("float", "double"):
        (any_bits,) = struct.unpack("f", rng.randbytes(4)) if name == "float" else struct.unpack("d", rng.randbytes(8))
        return rng.choice([0.0, math.nan, math.inf, -math.inf, any_bits, any_bits, any_bits])
    if name == "enum":
        return rng.choice([0, 1, -1] if field.enum_type.is_closed else [0, 1, -1, 99])
    text = "".join(rng.choices('a"\\é😀', k=rng.choice([0, 1, 200])))
    return {"bool": rng.random() < 0.5, "string": text, "bytes": rng.randbytes(rng.randrange(5))}[name]


def entry_of(field):
    return field.message_type.fields if field.message_type and field.message_type.GetOptions().map_entry else None


def fill(rng, message, depth=0):
    message.SetInParent()
    for field in message.DESCRIPTOR.fields:
        if rng.random() < 0.4 + 0.2 * depth:
            continue
        held = getattr(message, field.name)
        for _ in range(rng.randrange(4) if field.is_repeated else 1):
            if entry := entry_of(field):
                key = random_scalar(rng, entry[0])
                if entry[1].message_type:
                    fill(rng, held[key], depth + 1)
                else:
                    held[key] = random_scalar(rng, entry[1])
            elif field.message_type:
                fill(rng, held.add() if field.is_repeated else held, depth + 1)
            elif field.is_repeated:
                held.append(random_scalar(rng, field))
            else:
                setattr(message, field.name, random_scalar(rng, field))
    return message


class Float:
    """Equal to any number that rounds to it."""

    def __init__(self, value, code):
        self.value, self.code = value, code

    def __eq__(self, other):
        return struct.unpack(self.code, struct.pack(self.code, float(other))) == (self.value,)

    def __repr__(self):
        return repr(self.value)


def expected_value(field, value):
    if field.message_type:
        return {each.name: expected_field(value, each) for each in field.message_type.fields}
    if field.enum_type:
        return field.enum_type.values_by_number[value].name if value in field.enum_type.values_by_number else value
    if isinstance(value, float):
        return (
            Float(value, "f" if field.type == field.TYPE_FLOAT else "d") if math.isfinite(value) else json.dumps(value)
        )
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value


def expected_field(message, field):
    value = getattr(message, field.name)
    if entry := entry_of(field):
        return {key if isinstance(key, str) else json.dumps(key): expected_value(entry[1], value[key]) for key in value}
    if field.is_repeated:
        return [expected_value(field, item) for item in value]
    if field.has_presence and not message.HasField(field.name) and not field.has_default_value:
        return None
    return expected_value(field, value)


@pytest.mark.parametrize("proto3", [False, True], ids=["proto2", "proto3"])
def test_random_messages(db, registry, proto3):
    profile = registry.profile(db)
    db.execute("CREATE TYPE whole AS (doc jsonb)")
    query = """SELECT doc FROM unnest(%s::bytea[]) WITH ORDINALITY AS given (value, place),
               kafka_decode(NULL::whole, value, 'protobuf', '{"doc": "$"}', profile => %s) ORDER BY place"""
    for seed in range(20):
        rng = random.Random(seed)
        source = random_source(rng, proto3)
        kind = ProtoFiles({"main.proto": source})["a.b.M0"]
        descriptor = base64.b64encode(kind.DESCRIPTOR.file.serialized_pb).decode()
        ids = [registry.register("random", schema, "PROTOBUF") for schema in (source, descriptor)]
        # Messages that are joined end to end merge.
        data = [b"".join(fill(rng, kind()).SerializeToString() for _ in range(rng.randint(1, 3))) for _ in range(20)]
        documents = db.column(query, [framed(rng.choice(ids), b"\0" + datum) for datum in data], profile)
        for datum, document in zip(data, documents, strict=True):
            message = kind.FromString(datum)
            expected = {field.name: expected_field(message, field) for field in kind.DESCRIPTOR.fields}
            assert document == expected, f"seed {seed}: {source}"
