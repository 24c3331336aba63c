"""Random schemas and data, written by fastavro, must load as the values that fastavro reads back."""

import base64
import io
import json
import math
import os
import random
import struct
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import fastavro
from avro_helpers import array, decoded, fixed, logical, written

SCHEMAS = 10 * int(os.environ.get("KAFKA_STREAM_TEST_SEEDS", "20"))


def integer(chance, bits):
    size = chance.randrange(bits)
    return chance.choice([chance.randrange(-(2**size), 2**size), -(2**size), 2**size - 1])


def any_float(chance, code):
    bits = struct.unpack(code, chance.randbytes(struct.calcsize(code)))[0]
    return chance.choice([bits, bits, chance.uniform(-1e6, 1e6), 0.0, math.inf, -math.inf, math.nan])


def text(chance):
    return "".join(chance.choices('ab "\\\n\x01é東😀', k=chance.choice([0, 1, 5, 200])))


def moment(chance):
    return datetime(1, 1, 1, tzinfo=UTC) + timedelta(microseconds=chance.randrange(9998 * 365 * 86_400_000_000))


def decimal(chance, digits, scale):
    return Decimal(f"{chance.randrange(1 - 10**digits, 10**digits) // 10 ** chance.randrange(digits)}e-{scale}")


LEAVES = [
    ("null", lambda chance: None),
    ("boolean", lambda chance: chance.random() < 0.5),
    ("int", lambda chance: integer(chance, 32)),
    ("long", lambda chance: integer(chance, 64)),
    ("float", lambda chance: any_float(chance, "f")),
    ("double", lambda chance: any_float(chance, "d")),
    ("string", text),
    ("bytes", lambda chance: chance.randbytes(chance.randrange(70))),
    (logical("bytes", "decimal", precision=60, scale=7), lambda chance: decimal(chance, 59, 7)),
    (logical("string", "uuid"), lambda chance: UUID(bytes=chance.randbytes(16))),
    (logical("int", "date"), lambda chance: moment(chance).date()),
    (logical("int", "time-millis"), lambda chance: moment(chance).time()),
    (logical("long", "time-micros"), lambda chance: moment(chance).time()),
    (logical("long", "timestamp-millis"), moment),
    (logical("long", "timestamp-micros"), moment),
    (logical("long", "local-timestamp-millis"), lambda chance: moment(chance).replace(tzinfo=None)),
    (logical("long", "local-timestamp-micros"), lambda chance: moment(chance).replace(tzinfo=None)),
]


class Types:
    """Each method gives a schema, and a function that makes a value of it."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.names = 0
        self.finished = []

    def any(self, space, depth):
        kinds = [self.leaf] * 4 + [self.enum, self.fixed, self.decimal, self.reference]
        kinds += [self.record, self.array, self.map, self.union] * (2 if depth < 4 else 0)
        return self.chance.choice(kinds)(space, depth + 1)

    def leaf(self, _space, _depth):
        schema, make = self.chance.choice(LEAVES)
        return schema, lambda: make(self.chance)

    def naming(self, space):
        """The attributes that name a type, in one of the three ways, and its full name."""
        self.names += 1
        name, other = f"T{self.names}", self.chance.choice(["a", "a.b"])
        return self.chance.choice(
            [
                ({"name": name}, f"{space}.{name}"),
                ({"name": name, "namespace": other}, f"{other}.{name}"),
                ({"name": f"{other}.{name}", "namespace": "unused"}, f"{other}.{name}"),
            ]
        )

    def named(self, space, schema, make):
        naming, full_name = self.naming(space)
        self.finished.append((full_name, make))
        return {**schema, **naming}, make

    def reference(self, space, depth):
        if not self.finished:
            return self.leaf(space, depth)
        name, make = self.chance.choice(self.finished)
        own_space, _, short = name.rpartition(".")
        return short if own_space == space else name, make

    def enum(self, space, _depth):
        symbols = [f"S{number}" for number in range(self.chance.choice([1, 3, 100]))]
        return self.named(space, {"type": "enum", "symbols": symbols}, lambda: self.chance.choice(symbols))

    def fixed(self, space, _depth):
        size = self.chance.choice([1, 12, 16])
        return self.named(space, fixed(size), lambda: self.chance.randbytes(size))

    def decimal(self, space, _depth):
        size, scale = self.chance.randrange(2, 24), self.chance.randrange(4)
        schema = fixed(size, logicalType="decimal", precision=2 * size, scale=scale)
        return self.named(space, schema, lambda: decimal(self.chance, 2 * size - 1, scale))

    def array(self, space, depth):
        items, make = self.any(space, depth)
        return array(items), lambda: [make() for _ in range(self.chance.randrange(4))]

    def map(self, space, depth):
        values, make = self.any(space, depth)
        schema = {"type": "map", "values": values}
        return schema, lambda: {text(self.chance): make() for _ in range(self.chance.randrange(4))}

    def union(self, space, depth):
        """fastavro picks the branch by the value, so each is of another kind in Python."""
        kinds = [self.chance.choice([self.leaf, self.enum, self.decimal]), self.array, self.record]
        self.chance.shuffle(kinds)
        branches = [kind(space, depth) for kind in kinds[: self.chance.randint(1, 3)]]
        if all(schema != "null" for schema, _ in branches):
            branches.insert(self.chance.randint(0, len(branches)), ("null", lambda: None))
        return [schema for schema, _ in branches], lambda: self.chance.choice(branches)[1]()

    def record(self, space, depth):
        naming, name = self.naming(space)
        count = self.chance.randrange(5) if depth else 8
        fields = {f"f{number}": self.any(name.rpartition(".")[0], depth) for number in range(count)}

        def make():
            return {field: make_field() for field, (_, make_field) in fields.items()}

        if self.chance.random() < 0.3:
            fields["again"] = (["null", name], lambda: make() if self.chance.random() < 0.3 else None)
        self.finished.append((name, make))
        listed = [{"name": field, "type": schema} for field, (schema, _) in fields.items()]
        return {"type": "record", **naming, "fields": listed}, make


def is_same(ours, theirs):
    match theirs:
        case dict():
            return ours.keys() == theirs.keys() and all(is_same(ours[key], theirs[key]) for key in theirs)
        case list():
            return len(ours) == len(theirs) and all(map(is_same, ours, theirs))
        case float() if not math.isfinite(theirs):
            return ours == json.dumps(theirs)
        case float():
            # Python has widened a float, whose digits need only tell it from other floats.
            return float(ours) == theirs or struct.unpack("f", struct.pack("f", float(ours)))[0] == theirs
        case bytes():
            return base64.b64decode(ours) == theirs
        case date() | time():
            return type(theirs).fromisoformat(ours) == theirs
        case UUID():
            return ours == str(theirs)
        case Decimal():
            return str(Decimal(ours)) == str(theirs)
    return type(ours) is type(theirs) and ours == theirs


def test_random_schemas_and_data(db):
    db.execute("CREATE TYPE item AS (doc jsonb)")
    for seed in range(SCHEMAS):
        inner, make = Types(seed).record("top", 0)
        schema = {"type": "record", "name": "top.Top", "fields": [{"name": "doc", "type": array(inner)}]}
        datum = written(schema, {"doc": [make() for _ in range(5)]})
        theirs = fastavro.schemaless_reader(io.BytesIO(datum), schema)["doc"]
        ((ours,),) = decoded(db, "item", schema, datum, "doc::text")
        assert is_same(json.loads(ours, parse_float=Decimal), theirs), f"seed {seed}: {ours} is not {theirs}"
