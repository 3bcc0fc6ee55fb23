"""The baseline for type 1 from Kafka: Debezium's JDBC sink in a standalone Kafka Connect worker."""

import signal
import subprocess
import tarfile
import tempfile
import time
import uuid
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from confluent_kafka import Consumer, TopicPartition

import verification
from baselines import ROW_FORMAT, TYPE_1_TABLE
from environment import BenchmarkEnvironment, vacuum_and_checkpoint
from harness import cache
from harness.debezium import build_converter_settings
from harness.postgres import Database
from harness.process import HOST, Service, build_java_command, find_free_port, is_listening, write_properties
from runner import PARTITION_COUNT
from workload import EventSeries

PLUGIN_ARTIFACT = "io.debezium:debezium-connector-jdbc:3.6.0.Final:tar.gz:plugin"
BATCH_SIZE = 25_000


def install_plugin() -> Path:
    def extract_archive(directory: Path) -> None:
        options = [f"-Dartifact={PLUGIN_ARTIFACT}", f"-DoutputDirectory={directory}"]
        goal = f"{cache.DEPENDENCY_PLUGIN}:copy"
        subprocess.run(["mvn", "--batch-mode", "--quiet", goal, *options], cwd=directory.parent, check=True)
        (path,) = directory.glob("*.tar.gz")
        with tarfile.open(path) as archive:
            archive.extractall(directory)

    return cache.install_cached("jdbc-sink", PLUGIN_ARTIFACT, extract_archive)


class JdbcSink(Service):
    """Upserts `topic` into the table `dim`, with as many tasks as tidemark has writers."""

    def __init__(self, environment: BenchmarkEnvironment, database: Database, topic: str) -> None:
        self.environment, self.topic, self.port = environment, topic, find_free_port()
        self.consumer = Consumer({"bootstrap.servers": environment.broker.address, "group.id": f"connect-{topic}"})
        directory = Path(tempfile.mkdtemp(dir=environment.directory))
        worker_settings = {
            "bootstrap.servers": environment.broker.address,
            "listeners": f"http://{HOST}:{self.port}",
            "plugin.discovery": "service_load",
            "plugin.path": install_plugin(),
            "offset.storage.file.filename": directory / "offsets",
            "offset.flush.interval.ms": 200,
            "consumer.max.poll.records": BATCH_SIZE,
            "key.converter": "org.apache.kafka.connect.storage.StringConverter",
            **build_converter_settings("value", environment.registry),
        }
        connector_settings = {
            "name": topic,
            "connector.class": "io.debezium.connector.jdbc.JdbcSinkConnector",
            "tasks.max": 2,
            "topics": topic,
            "connection.url": f"jdbc:postgresql://{HOST}:{database.port}/{database.name}",
            "connection.username": "postgres",
            "connection.password": "unused",
            "collection.name.format": "dim",
            "insert.mode": "upsert",
            "primary.key.mode": "record_value",
            "primary.key.fields": "id",
            "batch.size": BATCH_SIZE,
            "use.reduction.buffer": "true",
            "dialect.postgres.unnest.insert.enabled": "true",
        }
        files = [
            write_properties(directory / "worker.properties", worker_settings),
            write_properties(directory / "connector.properties", connector_settings),
        ]
        options = ["-Xms2g", "-Xmx2g", "-XX:TieredStopAtLevel=4", "-Duser.timezone=UTC"]
        main_class = "org.apache.kafka.connect.cli.ConnectStandalone"
        # The source connectors are of another Debezium release, whose classes conflict with the plugin's.
        for jar in cache.install_jars("connect").glob("*.jar"):
            if not jar.name.startswith("debezium-"):
                (directory / jar.name).symlink_to(jar)
        super().__init__(directory, build_java_command(directory, main_class, *files, options=options))

    def is_ready(self) -> bool:
        return is_listening(self.port)

    def count_committed_events(self) -> int:
        """Connect commits an offset only after the sink has written its record."""
        partitions = [TopicPartition(self.topic, index) for index in range(PARTITION_COUNT)]
        return sum(max(partition.offset, 0) for partition in self.consumer.committed(partitions))

    def time_backlog(self, database: Database, events: EventSeries) -> float:
        """Suspends the worker while `events` are sent, then times it until they are committed."""
        expected_count = self.count_committed_events() + events.count
        self._process.send_signal(signal.SIGSTOP)
        self.environment.send_events(self.topic, replace(ROW_FORMAT, has_zoned_timestamps=True), events)
        vacuum_and_checkpoint(database)
        start_time = time.monotonic()
        self._process.send_signal(signal.SIGCONT)
        while self.count_committed_events() < expected_count:
            log = self.log_path.read_text()
            assert self._process.poll() is None and " ERROR " not in log, log[-4000:]
            time.sleep(0.1)
        return time.monotonic() - start_time


def time_jdbc_sink(environment: BenchmarkEnvironment, phases: list[EventSeries]) -> list[float]:
    """The first phase includes the worker's startup and warms up its JIT compiler."""
    database, topic = environment.postgres.create_database(), uuid.uuid4().hex
    database.query(TYPE_1_TABLE)
    environment.kafka.create_topic(topic, PARTITION_COUNT)
    with JdbcSink(environment, database, topic) as sink, closing(sink.consumer):
        seconds = [sink.time_backlog(database, events) for events in phases]
    verification.verify_table(environment.scratch_database, database, ROW_FORMAT, phases, keeps_history=False)
    database.drop()
    environment.kafka.delete_topic(topic)
    return seconds
