"""One topic, one database, and a config that loads the topic into the table `dim`."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

import psycopg
import yaml

from .kafka import Kafka
from .model import Event
from .postgres import Database
from .process import wait_until
from .program import Program, Run
from .records import TIMESTAMP_TYPE, make_confluent_encoder, make_record_schema, to_epoch_micros
from .registry import Registry

ROW_SCHEMA = make_record_schema("Row", id="long", v="string", updated_at=TIMESTAMP_TYPE, op="string")
WIDE_ROW_SCHEMA = make_record_schema("Row", id="long", v="string", w="string", updated_at=TIMESTAMP_TYPE, op="string")
DEFAULT_DIMENSION = {
    "table": "dim",
    "key": ["id"],
    "updated_at": "updated_at",
    "deleted_when": {"field": "op", "in": ["D"]},
}


class Pipeline:
    """`dimension` overrides DEFAULT_DIMENSION; None removes a setting. Tests may modify `config` and `dimension`."""

    def __init__(
        self,
        program: Program,
        database: Database,
        kafka: Kafka,
        registry: Registry,
        schema: dict = ROW_SCHEMA,
        partition_count: int = 2,
        topic_settings: dict | None = None,
        **dimension: Any,
    ) -> None:
        self.program, self.database, self.kafka, self.registry = program, database, kafka, registry
        self.query, self.query_value = database.query, database.query_value
        if not dimension.keys() & {"topic", "file", "query"}:
            dimension["topic"] = database.name
            kafka.create_topic(database.name, partition_count, topic_settings)
        self.topic = dimension.get("topic")
        self.dimension = {name: value for name, value in (DEFAULT_DIMENSION | dimension).items() if value is not None}
        self.config = {"postgres": database.get_url(), "dimensions": [self.dimension]}
        if self.topic:
            # A short session timeout speeds up the rebalance after a process is killed.
            group_settings = {"group.id": database.name, "session.timeout.ms": 3000, "heartbeat.interval.ms": 200}
            self.config |= {
                "kafka": {"bootstrap.servers": kafka.address, **group_settings},
                "registry": {"url": registry.url},
            }
        self.use_schema(schema)

    def use_schema(self, schema: dict) -> None:
        """Sets the schema of subsequent rows. The message key consists of its fields in the dimension's `key`."""
        self.encode_value = make_confluent_encoder(self.registry, schema, f"{self.topic}-value")
        fields = [field for field in schema["fields"] if field["name"] in self.dimension.get("key", [])]
        key_schema = {"type": "record", "name": "Key", "fields": fields}
        self.encode_key = make_confluent_encoder(self.registry, key_schema, f"{self.topic}-key")

    def send(self, *rows: dict, **options: Any) -> None:
        """Accepts the options of send_raw()."""
        for row in rows:
            self.send_raw(self.encode_value(row), **{"key": self.encode_key(row)} | options)

    def send_tombstone(self, key: dict, **options: Any) -> None:
        self.send_raw(None, self.encode_key(key), **options)

    def send_raw(
        self, value: bytes | None, key: bytes | None = None, message_time: datetime | None = None, **options
    ) -> None:
        """`message_time` is the Kafka timestamp (default: now). Also accepts the options of Kafka.send()."""
        if message_time:
            options["timestamp"] = to_epoch_micros(message_time) // 1000
        self.kafka.send(self.topic, value, key, **options)

    def send_events(self, events: Iterable[Event], **options: Any) -> None:
        """Sends flat model events as rows of ROW_SCHEMA."""
        for event in events:
            if event.time is None:
                self.send_tombstone({"id": event.key}, message_time=event.timestamp, **options)
            else:
                fields = {"op": "D"} if event.values is None else {"op": "U", "v": event.values[0]}
                self.send(
                    {"id": event.key, "updated_at": event.time, **fields}, message_time=event.timestamp, **options
                )

    def write_config(self) -> Path:
        path = self.program.working_directory / f"{self.database.name}-{len(self.program.runs)}.yaml"
        path.write_text(yaml.safe_dump(self.config, sort_keys=False))
        return path

    def start(self, *flags: str, **options: Any) -> Run:
        """Starts `tidemark run CONFIG FLAGS` in the background."""
        self.kafka.flush()
        return self.program.start("run", self.write_config(), *flags, **options)

    def run_once(self, *flags: str, expected_status: int | None = 0, **options: Any) -> Run:
        return self.start("--once", *flags, **options).wait(expected_status)

    def assert_run_stops(self, *phrases: str) -> None:
        self.start("--once").assert_stopped(*phrases)

    def run_command(self, command: str, *arguments: Any, **options: Any) -> Run:
        """Runs `tidemark COMMAND CONFIG ARGUMENTS` and waits for it to exit."""
        self.kafka.flush()
        return self.program.run(*command.split(), self.write_config(), *arguments, **options)

    def read_offsets(self) -> dict[int, int]:
        """Returns the minimum next offset of each partition for which every dimension of the topic has stored one."""
        dimension_count = sum(dimension.get("topic") == self.topic for dimension in self.config["dimensions"])
        sql = "select partition, min(next_offset) from tidemark.offsets where topic = %s group by 1"
        try:
            return dict(self.query(f"{sql} having count(*) >= %s", [self.topic, dimension_count]))
        except psycopg.errors.UndefinedTable:
            return {}

    def wait_until_loaded(self, run: Run | None = None) -> None:
        """Waits until the stored offsets reach the topic's current end offsets. Fails as soon as `run` exits."""
        self.kafka.flush()
        end_offsets = self.kafka.get_end_offsets(self.topic)

        def is_loaded() -> bool:
            stored_offsets = self.read_offsets()
            return all(stored_offsets.get(partition, 0) >= end_offset for partition, end_offset in end_offsets.items())

        (run.wait_until if run else wait_until)(is_loaded, f"the stored offsets to reach {end_offsets}")

    def read_history(self, columns: str = "v") -> list[tuple]:
        """Returns the rows (*key, valid_from, valid_to, *columns), ordered like model.compute_history()."""
        order = ", ".join([*self.dimension.get("key", ["id"]), "valid_from"])
        return self.query(f"select {order}, valid_to, {columns} from {self.dimension['table']} order by {order}")

    def read_reject_reasons(self) -> list[str]:
        return [reason for (reason,) in self.query("select reason from tidemark.rejects order by 1")]
