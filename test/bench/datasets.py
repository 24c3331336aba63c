"""Seeded messages, and the columns that they fill."""

import itertools
import json
import os
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer, decimal_to_protobuf
from confluent_kafka.serialization import MessageField, SerializationContext
from proto_files import ProtoFiles


@dataclass(frozen=True)
class Dataset:
    name: str
    format: str
    columns: str
    messages: Callable[[], Iterator[bytes]]
    """An endless supply, the same on every call."""
    bad_one_in: int = 0
    options: str = "{}"
    """The stream's, as JSON."""
    has_schemas: bool = False
    """Whether `messages` registers any in the sandbox's registry."""
    key_of: Callable[[bytes], bytes] | None = None
    """A message's key, from its value."""
    distinct_keys: int | None = None

    def rows_from(self, messages: int) -> int:
        good = messages - (messages // self.bad_one_in if self.bad_one_in else 0)
        return min(good, self.distinct_keys or good)


class Order(NamedTuple):
    id: int
    city: str
    amount: str
    paid: str
    placed_s: int
    paid_ms: int
    shipped_us: int


ORDER_COLUMNS = (
    "id int, city text, amount numeric, paid bool, placed_at timestamptz, paid_at timestamptz, shipped_at timestamptz"
)
CITIES = ("Beijing", "Lagos", "São Paulo", "Zürich", "Washington, D.C.", "東京", "Oslo", "Thiruvananthapuram")
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
FIRST_HOUR = datetime(2022, 5, 1, tzinfo=UTC)
HOURS = 1000
DAYS = 30
HOT_KEYS = 1000


def _orders() -> Iterator[Order]:
    chance = random.Random(1)
    placed_s = 1_651_043_583
    for number in itertools.count(1):
        placed_s += chance.randrange(20)
        paid_ms = placed_s * 1000 + chance.randrange(3_600_000)
        yield Order(
            id=number,
            city=f"{chance.choice(CITIES)} {chance.randrange(1000)}",
            amount=f"{chance.lognormvariate(4, 1.5):.2f}",
            paid="true" if chance.random() < 0.8 else "false",
            placed_s=placed_s,
            paid_ms=paid_ms,
            shipped_us=paid_ms * 1000 + chance.randrange(259_200_000_000),
        )


def _iso_time(microseconds: int, precision: str) -> str:
    return (EPOCH + timedelta(microseconds=microseconds)).isoformat(timespec=precision)


def _csv_orders(change: Callable[[Order], Order] = lambda order: order) -> Iterator[bytes]:
    """Times are in ISO 8601, since COPY cannot read epoch times."""
    for order in map(change, _orders()):
        city = f'"{order.city}"' if "," in order.city else order.city
        yield (
            f"{order.id},{city},{order.amount},{order.paid},{_iso_time(order.placed_s * 1_000_000, 'seconds')},"
            f"{_iso_time(order.paid_ms * 1000, 'milliseconds')},{_iso_time(order.shipped_us, 'microseconds')}"
        ).encode()


def _json_orders(spoil: Callable[[Order], Order] = lambda order: order, one_in: int = 100) -> Iterator[bytes]:
    """`spoil` gets one order in `one_in`."""
    for clean in _orders():
        order = spoil(clean) if clean.id % one_in == 0 else clean
        yield (
            f'{{"id":{order.id},"city":"{order.city}","amount":{order.amount},"paid":{order.paid},'
            f'"placed_at":{order.placed_s},"paid_at":{order.paid_ms},"shipped_at":{order.shipped_us}}}'
        ).encode()


def _placed_in(hour_of: Callable[[int], int]) -> Iterator[bytes]:
    first = int(FIRST_HOUR.timestamp())
    return _json_orders(lambda order: order._replace(placed_s=first + hour_of(order.id) * 3600), one_in=1)


def _placed_within_days(order: Order) -> Order:
    """Two million orders pass through the days once, in order."""
    seconds = DAYS * 86_400
    return order._replace(placed_s=int(FIRST_HOUR.timestamp()) + (order.id - 1) * seconds // 2_000_000 % seconds)


def registry_client() -> SchemaRegistryClient:
    return SchemaRegistryClient({"url": os.environ["SCHEMA_REGISTRY_URL"]})


def _avro_orders() -> Iterator[bytes]:
    types = {
        "id": "int",
        "city": "string",
        "amount": {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2},
        "paid": "boolean",
        "placed_at": {"type": "long", "logicalType": "timestamp-millis"},
        "paid_at": {"type": "long", "logicalType": "timestamp-millis"},
        "shipped_at": {"type": "long", "logicalType": "timestamp-micros"},
    }
    schema = {"type": "record", "name": "Order", "fields": [{"name": name, "type": types[name]} for name in types]}
    serialize = AvroSerializer(registry_client(), json.dumps(schema))
    context = SerializationContext("bench-avro", MessageField.VALUE)
    for order in _orders():
        times = (order.placed_s * 1000, order.paid_ms, order.shipped_us)
        values = (order.id, order.city, Decimal(order.amount), order.paid == "true", *times)
        yield serialize(dict(zip(types, values, strict=True)), context)


def _protobuf_orders() -> Iterator[bytes]:
    source = """syntax = "proto3"; import "google/protobuf/timestamp.proto"; import "confluent/type/decimal.proto";
        message Order {
          int32 id = 1; string city = 2; confluent.type.Decimal amount = 3; bool paid = 4;
          google.protobuf.Timestamp placed_at = 5;
          google.protobuf.Timestamp paid_at = 6;
          google.protobuf.Timestamp shipped_at = 7;
        }"""
    message_type = ProtoFiles({"order.proto": source})["Order"]
    serialize = ProtobufSerializer(message_type, registry_client())
    context = SerializationContext("bench-protobuf", MessageField.VALUE)
    for order in _orders():
        message = message_type(id=order.id, city=order.city, paid=order.paid == "true")
        message.amount.ParseFromString(decimal_to_protobuf(Decimal(order.amount), 2).SerializeToString())
        message.placed_at.FromSeconds(order.placed_s)
        message.paid_at.FromMilliseconds(order.paid_ms)
        message.shipped_at.FromMicroseconds(order.shipped_us)
        yield serialize(message, context)


def _change_events() -> Iterator[dict[str, Any]]:
    """As Debezium's PostgreSQL connector writes inserts, with decimal.handling.mode=string."""
    for order in _orders():
        times = {"ts_ms": order.paid_ms, "ts_us": order.paid_ms * 1000, "ts_ns": order.paid_ms * 1_000_000}
        lsn = 24_000_000 + order.id * 184
        after = {
            "id": order.id,
            "city": order.city,
            "amount": order.amount,
            "paid": order.paid == "true",
            "placed_at": _iso_time(order.placed_s * 1_000_000, "microseconds").replace("+00:00", "Z"),
            "paid_at": _iso_time(order.paid_ms * 1000, "microseconds").replace("+00:00", "Z"),
            "shipped_at": _iso_time(order.shipped_us, "microseconds").replace("+00:00", "Z"),
        }
        source = {
            "version": "3.7.1.Final",
            "connector": "postgresql",
            "name": "shop",
            "snapshot": "false",
            "db": "shop",
            "sequence": f'["{lsn - 184}","{lsn}"]',
            "schema": "public",
            "table": "orders",
            "txId": 700 + order.id,
            "lsn": lsn,
            "xmin": None,
            **times,
        }
        yield {"before": None, "after": after, "source": source, "transaction": None, "op": "c", **times}


def _json_change_events() -> Iterator[bytes]:
    for event in _change_events():
        yield json.dumps(event, separators=(",", ":"), ensure_ascii=False).encode()


def _avro_change_events() -> Iterator[bytes]:
    def type_of(name: str, example: Any) -> Any:
        if isinstance(example, dict):
            fields = [{"name": key, "type": type_of(key, example[key])} for key in example]
            return {"type": "record", "name": name, "fields": fields}
        if name.endswith("_at"):
            return ["null", {"type": "string", "connect.name": "io.debezium.time.ZonedTimestamp"}]
        return ["null", {bool: "boolean", str: "string"}.get(type(example), "long")]

    schema = type_of("Envelope", next(_change_events()))
    serialize = AvroSerializer(registry_client(), json.dumps(schema))
    context = SerializationContext("bench-debezium", MessageField.VALUE)
    for event in _change_events():
        yield serialize(event, context)


def _repetitive_logs() -> Iterator[bytes]:
    """Shrinks a thousandfold, so a fetch that looks small on the wire is huge in memory."""
    trace = json.dumps("at Retry.again(Retry.java:17) " * 340)
    for number in itertools.count(1):
        yield f'{{"id":{number},"trace":{trace}}}'.encode()


def _spoilt_orders(name: str, spoil: Callable[[Order], Order]) -> Dataset:
    return Dataset(name, "json", ORDER_COLUMNS, lambda: _json_orders(spoil), bad_one_in=100)


CSV_ORDERS = Dataset("csv-orders", "csv", ORDER_COLUMNS, _csv_orders)
JSON_ORDERS = Dataset("json-orders", "json", ORDER_COLUMNS, _json_orders)
AVRO_ORDERS = Dataset("avro-orders", "avro", ORDER_COLUMNS, _avro_orders, has_schemas=True)
PROTOBUF_ORDERS = Dataset("protobuf-orders", "protobuf", ORDER_COLUMNS, _protobuf_orders, has_schemas=True)
ENVELOPE = '{"envelope": "debezium"}'
JSON_CHANGES = Dataset("json-changes", "json", ORDER_COLUMNS, _json_change_events, options=ENVELOPE)
AVRO_CHANGES = Dataset("avro-changes", "avro", ORDER_COLUMNS, _avro_change_events, options=ENVELOPE, has_schemas=True)
UNREADABLE_AMOUNTS = _spoilt_orders("unreadable-amounts", lambda order: order._replace(amount='"n/a"'))
NEGATIVE_AMOUNTS = _spoilt_orders("negative-amounts", lambda order: order._replace(amount="-1"))
REPEATED_ORDERS = _spoilt_orders("repeated-orders", lambda _order: next(_orders()))
CSV_ORDERS_BY_DAY = Dataset("csv-orders-by-day", "csv", ORDER_COLUMNS, lambda: _csv_orders(_placed_within_days))
HOT_ORDERS = Dataset(
    "hot-orders",
    "json",
    ORDER_COLUMNS,
    lambda: _json_orders(lambda order: order._replace(id=order.id % HOT_KEYS), one_in=1),
    key_of=lambda value: value[: value.index(b",")] + b"}",
    distinct_keys=HOT_KEYS,
)
REPETITIVE_LOGS = Dataset("repetitive-logs", "json", "id int, trace text", _repetitive_logs)
ORDERS_BY_HOUR = Dataset(
    "orders-by-hour", "json", ORDER_COLUMNS, lambda: _placed_in(lambda number: (number - 1) // 2000)
)
SCATTERED_ORDERS = Dataset(
    "scattered-orders", "json", ORDER_COLUMNS, lambda: _placed_in(lambda number: hash((number, 1)) % HOURS)
)
