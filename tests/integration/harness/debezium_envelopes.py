"""Synthetic Debezium envelopes, for cases that a real connector cannot produce on demand."""

import json
from typing import Any

import yaml

from .pipeline import Pipeline
from .program import REPOSITORY_ROOT
from .records import make_confluent_encoder, make_record_schema, make_timestamp, to_epoch_micros

UNAVAILABLE_VALUE = "__debezium_unavailable_value"
POSTGRES_SOURCE = {"lsn": "long", "txId": "long"}
SQL_SERVER_SOURCE = {"commit_lsn": "string", "change_lsn": "string", "event_serial_no": "long"}
# Arguments of create_pipeline() that replace the flat-format defaults.
DEBEZIUM_SETTINGS = {"format": "debezium", "key": None, "updated_at": None, "deleted_when": None}


class EnvelopeProducer:
    """Sends envelopes whose rows have `id` and `fields` to the pipeline's topic. The default message key is `id`."""

    def __init__(
        self, pipeline: Pipeline, source_fields: dict = POSTGRES_SOURCE, key_fields: dict | None = None, **fields: Any
    ) -> None:
        self.pipeline = pipeline
        row_schema = make_record_schema("Value", id="long", **fields or {"v": "string", "big": "string"})
        source_schema = make_record_schema("Source", ts_us="long", **source_fields)
        schema = make_record_schema("Envelope", before=row_schema, after="Value", source=source_schema, op="string")
        self._encode_value = make_confluent_encoder(pipeline.registry, schema)
        self._encode_key = make_confluent_encoder(
            pipeline.registry, make_record_schema("Key", **key_fields or {"id": "long"})
        )

    def send(
        self, operation: str, second: float, position: int | dict, row: dict | None = None, **options: Any
    ) -> None:
        """`position` is a PostgreSQL LSN, with `second` as the transaction id, or a dict of `source` fields.

        Accepts `before` for an update, and the options of Pipeline.send_raw().
        """
        source = {"lsn": position, "txId": int(second)} if isinstance(position, int) else position
        envelope = {"op": operation, "source": {"ts_us": to_epoch_micros(make_timestamp(second)), **source}}
        envelope["before"] = options.pop("before", None)
        envelope["before" if operation == "d" else "after"] = row
        self.pipeline.send_raw(
            self._encode_value(envelope), **{"key": row and self._encode_key(row), "partition": 0} | options
        )

    def send_old_key(self, second: float, lsn: int, old_id: int, new_id: int, **options: Any) -> None:
        """Sends the first half of a primary key update: a delete of `old_id` and its tombstone."""
        options = {"partition": 0, "headers": {"__debezium.newkey": json.dumps({"id": new_id})}} | options
        self.send("d", second, lsn, {"id": old_id}, **options)
        self.pipeline.send_raw(None, self._encode_key({"id": old_id}), **options)

    def send_new_key(self, second: float, lsn: int, old_id: int, row: dict, **options: Any) -> None:
        self.send("c", second, lsn, row, headers={"__debezium.oldkey": json.dumps({"id": old_id})}, **options)


def use_example_config(pipeline: Pipeline, name: str) -> None:
    """Replaces the pipeline's dimension with the one in deploy/examples/NAME, keeping the pipeline's topic."""
    [dimension] = yaml.safe_load((REPOSITORY_ROOT / "deploy/examples" / name).read_text())["dimensions"]
    pipeline.dimension.clear()
    pipeline.dimension.update(dimension, topic=pipeline.topic)
