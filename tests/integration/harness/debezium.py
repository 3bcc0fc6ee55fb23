"""Debezium connectors in a standalone Kafka Connect worker, writing Avro with Apicurio's converter."""

import json
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

from .cache import install_jars
from .mysql import MySql
from .postgres import Database
from .process import HOST, Service, build_java_command, find_free_port, is_listening, write_properties
from .registry import APICURIO_PATH, Registry

AVRO_CONVERTER = "io.apicurio.registry.utils.converter.AvroConverter"
FROM_CONNECTOR_SLOT = "from pg_replication_slots where slot_name = current_database()"


def build_converter_settings(role: str, registry: Registry) -> dict:
    """`role` is key or value. Apicurio 2 needs the last three settings to write Confluent framing."""
    settings = {
        "url": registry.url + APICURIO_PATH,
        "auto-register": "true",
        "headers.enabled": "false",
        "as-confluent": "true",
        "use-id": "contentId",
    }
    prefixed = {f"{role}.converter.apicurio.registry.{name}": value for name, value in settings.items()}
    return {f"{role}.converter": AVRO_CONVERTER} | prefixed


class Connect(Service):
    """Runs one connector.

    Source offsets are saved every `offset_flush_ms` and by stop(). After kill(), later changes are sent again.
    """

    def __init__(
        self,
        directory: Path,
        name: str,
        kafka_address: str,
        registry: Registry,
        settings: dict,
        *,
        partition_count: int = 1,
        offset_flush_ms: int = 1000,
    ) -> None:
        self.name, self.port = name, find_free_port()
        worker_settings = {
            "bootstrap.servers": kafka_address,
            "listeners": f"http://{HOST}:{self.port}",
            "plugin.discovery": "service_load",
            "offset.storage.file.filename": directory / "offsets",
            "offset.flush.interval.ms": offset_flush_ms,
            **build_converter_settings("key", registry),
            **build_converter_settings("value", registry),
        }
        connector = {
            "name": name,
            "database.hostname": HOST,
            "topic.prefix": name,
            "topic.creation.default.partitions": partition_count,
            "topic.creation.default.replication.factor": 1,
            "schema.name.adjustment.mode": "avro",
            "poll.interval.ms": 50,
        }
        files = [
            write_properties(directory / "worker.properties", worker_settings),
            write_properties(directory / "connector.properties", connector | settings),
        ]
        super().__init__(
            directory,
            build_java_command(install_jars("connect"), "org.apache.kafka.connect.cli.ConnectStandalone", *files),
        )

    def get_topic(self, table: str) -> str:
        """`table` is a schema-qualified name."""
        return f"{self.name}.{table}"

    def wait_until(self, condition, description: str) -> Any:
        """Also fails as soon as the connector's task fails, in which case the worker process keeps running."""
        return super().wait_until(lambda: condition() or self._check_task(), description)

    def _check_task(self) -> None:
        if not is_listening(self.port) or " ERROR " not in self.log_path.read_text(errors="replace"):
            return
        with build_opener(ProxyHandler({})).open(f"http://{HOST}:{self.port}/connectors?expand=status") as response:
            for connector in json.load(response).values():
                for task in connector["status"]["tasks"]:
                    assert task["state"] != "FAILED", task.get("trace")


class PostgresConnector(Connect):
    """Captures every table of `source`. start() returns once the snapshot is complete and streaming has begun."""

    def __init__(
        self, directory: Path, source: Database, kafka_address: str, registry: Registry, settings: dict, **options: Any
    ) -> None:
        self.source = source
        connector = {
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "database.port": source.port,
            "database.user": "postgres",
            "database.dbname": source.name,
            "plugin.name": "pgoutput",
            "slot.name": source.name,
        }
        super().__init__(directory, source.name, kafka_address, registry, connector | settings, **options)

    def is_ready(self) -> bool:
        sender_state_sql = (
            f"select state from pg_stat_replication where pid = (select active_pid {FROM_CONNECTOR_SLOT})"
        )
        return self.source.query(sender_state_sql) in ([("catchup",)], [("streaming",)])

    def start(self) -> None:
        # is_ready() would mistake the previous process's replication connection for the new one.
        self._release_slot()
        super().start()

    def _release_slot(self) -> None:
        self.source.query(f"select pg_terminate_backend(active_pid, 10000) {FROM_CONNECTOR_SLOT}")

    def __exit__(self, *_: Any) -> None:
        self.kill()
        self._release_slot()
        self.source.query(f"select pg_drop_replication_slot(slot_name) {FROM_CONNECTOR_SLOT}")


class MySqlConnector(Connect):
    """Captures every table of `source`. start() returns once the snapshot is complete and streaming has begun."""

    def __init__(
        self, directory: Path, source: MySql, kafka_address: str, registry: Registry, settings: dict, **options: Any
    ) -> None:
        self.source, self._previous_session_id = source, 0
        name = f"mysql_{source.port}"
        connector = {
            "connector.class": "io.debezium.connector.mysql.MySqlConnector",
            "database.port": source.port,
            "database.user": "root",
            "database.password": "",
            "database.server.id": 2,
            "database.connectionTimeZone": "UTC",
            "include.schema.changes": "false",
            "schema.history.internal": "io.debezium.storage.file.history.FileSchemaHistory",
            "schema.history.internal.file.filename": directory / "schema-history",
        }
        super().__init__(directory, name, kafka_address, registry, connector | settings, **options)

    def _get_session_id(self) -> int:
        sql = "select coalesce(max(id), 0) from performance_schema.processlist where command like 'Binlog Dump%'"
        return self.source.query(sql)[0][0]

    def start(self) -> None:
        self._previous_session_id = self._get_session_id()
        super().start()

    def is_ready(self) -> bool:
        return self._get_session_id() > self._previous_session_id
