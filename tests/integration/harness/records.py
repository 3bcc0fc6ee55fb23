"""Timestamps, Avro schemas and Avro encoding with fastavro."""

import io
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import fastavro

from .schemas import SchemaStore

TIMESTAMP_TYPE = {"type": "long", "logicalType": "timestamp-micros"}
BASE_TIME = datetime(2020, 1, 1, tzinfo=UTC)


def make_timestamp(seconds: float) -> datetime:
    """Returns the time `seconds` after 2020-01-01 00:00 UTC."""
    return BASE_TIME + timedelta(seconds=seconds)


def to_epoch_micros(time: datetime) -> int:
    return (time - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1)


def make_record_schema(name: str, /, **fields: Any) -> dict:
    """Returns a record schema whose fields are all nullable, with a default of null."""
    optional_fields = [
        {"name": field, "type": ["null", field_type], "default": None} for field, field_type in fields.items()
    ]
    return {"type": "record", "name": name, "fields": optional_fields}


def encode_avro(schema: Any, datum: Any) -> bytes:
    """Returns the Avro binary encoding of `datum`, without framing."""
    output = io.BytesIO()
    fastavro.schemaless_writer(output, schema, datum)
    return output.getvalue()


def make_confluent_encoder(schemas: SchemaStore, schema: Any, subject: str = "test") -> Callable[[Any], bytes]:
    registered = schemas.register(schema, subject)
    prefix, parsed_schema = b"\0" + registered.id.to_bytes(4, "big"), schemas.parse_schema(registered)
    return lambda datum: prefix + encode_avro(parsed_schema, datum)
