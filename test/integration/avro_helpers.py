"""Avro as fastavro writes it, and kafka_decode on the result."""

import io
import json
from typing import Any

import fastavro
from harness import Session


def record(name: str = "Row", /, **types: Any) -> dict[str, Any]:
    return {"type": "record", "name": name, "fields": [{"name": field, "type": types[field]} for field in types]}


def logical(base: str, name: str, **attributes: Any) -> dict[str, Any]:
    return {"type": base, "logicalType": name, **attributes}


def fixed(size: int, name: str = "Fixed", **attributes: Any) -> dict[str, Any]:
    return {"type": "fixed", "name": name, "size": size, **attributes}


def array(items: Any) -> dict[str, Any]:
    return {"type": "array", "items": items}


def written(schema: Any, datum: Any) -> bytes:
    output = io.BytesIO()
    fastavro.schemaless_writer(output, schema, datum)
    return output.getvalue()


def decoded(db: Session, table: str, schema: Any, datum: bytes, select: str = "*", mapping: Any = None) -> list[Any]:
    return db.rows(
        f"SELECT {select} FROM kafka_decode(NULL::{table}, %s, 'avro', mapping => %s, options => %s)",
        datum,
        json.dumps(mapping or {}),
        json.dumps({"avro_schema": json.dumps(schema)}),
    )
