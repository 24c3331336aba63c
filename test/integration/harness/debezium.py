"""Debezium's events and Kafka Connect's wrapper, made up for tests."""

from typing import Any

ENVELOPE = {"envelope": "debezium"}
UNCHANGED = "__debezium_unavailable_value"


def event(op: str, after: Any = None, before: Any = None, **source: Any) -> dict[str, Any]:
    return {"before": before, "after": after, "source": source, "op": op, "ts_ms": 1}


def struct(**fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "struct", "fields": [{"field": name, **schema} for name, schema in fields.items()]}


def wrapped(schema: Any, payload: Any) -> dict[str, Any]:
    return {"schema": schema, "payload": payload}
