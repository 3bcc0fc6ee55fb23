"""Runs tidemark with its default settings, and times it from Kafka to commit."""

import signal
import subprocess
import time
import uuid
from pathlib import Path
from typing import Any

import yaml

import verification
from environment import BUILD_DIRECTORY, BenchmarkEnvironment, vacuum_and_checkpoint
from harness.postgres import Postgres
from harness.process import read_peak_memory_bytes, spawn_process
from workload import EventSeries, RowFormat

PARTITION_COUNT = 8


def time_command(command: list, **options: Any) -> float:
    start_time = time.monotonic()
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-2000:]
    return time.monotonic() - start_time


class TidemarkRunner:
    """Owns one database, and a topic and a table for each dimension. The tables are `dim`, `dim1`, `dim2`, ..."""

    def __init__(
        self,
        environment: BenchmarkEnvironment,
        row_format: RowFormat,
        *,
        dimension_count: int = 1,
        port: int | None = None,
        postgres: Postgres | None = None,
        **settings: Any,
    ) -> None:
        self.environment, self.row_format = environment, row_format
        self.database = (postgres or environment.postgres).create_database()
        self.topics = [uuid.uuid4().hex for _ in range(dimension_count)]
        for topic in self.topics:
            environment.kafka.create_topic(topic, PARTITION_COUNT if dimension_count == 1 else 1)
        self.config = {
            "postgres": self.database.get_url(port=port),
            "kafka": {"bootstrap.servers": environment.broker.address, "group.id": self.topics[0]},
            "registry": {"url": environment.registry.url},
            "dimensions": [
                {"table": f"dim{index or ''}", "topic": topic, **row_format.build_settings()}
                for index, topic in enumerate(self.topics)
            ],
        } | settings
        self.config_path = environment.directory / f"{self.topics[0]}.yaml"
        self.process: subprocess.Popen | None = None
        self.phases: list[EventSeries] = []

    def build_command(self, *command: str, arguments: tuple = ()) -> list:
        self.config_path.write_text(yaml.safe_dump(self.config))
        return [BUILD_DIRECTORY / "tidemark", *command, self.config_path, *arguments]

    def send_phase(self, events: EventSeries) -> None:
        for topic in self.topics:
            self.environment.send_events(topic, self.row_format, events)
        self.phases.append(events)
        vacuum_and_checkpoint(self.database)

    def time_once_run(self, events: EventSeries) -> float:
        """Times a `run --once` process from start to exit, with an empty cache."""
        self.send_phase(events)
        return time_command(self.build_command("run", "--once"))

    def start_process(self) -> None:
        with open(self.config_path.with_suffix(".log"), "w") as log:
            self.process = spawn_process(self.build_command("run"), stdout=log, stderr=log)

    def start_and_wait(self) -> None:
        self.start_process()
        while not self.database.query_value("select to_regclass('tidemark.offsets') is not null"):
            time.sleep(0.05)
        while self.database.query_value("select count(distinct topic) from tidemark.offsets") < len(self.topics):
            time.sleep(0.05)
        time.sleep(1)

    def time_backlog(self, events: EventSeries) -> float:
        """Suspends the daemon while `events` are sent, then times it until they are committed."""
        if not self.process:
            self.start_and_wait()
        self.process.send_signal(signal.SIGSTOP)
        self.send_phase(events)
        start_time = time.monotonic()
        self.process.send_signal(signal.SIGCONT)
        self.wait_for_event_count(sum(events.count for events in self.phases) * len(self.topics))
        return time.monotonic() - start_time

    def wait_for_event_count(self, event_count: int) -> None:
        with self.database.connect() as connection:
            while connection.execute("select sum(next_offset) from tidemark.offsets").fetchone()[0] < event_count:
                assert self.process.poll() is None, (
                    f"exit status {self.process.poll()}: {self.config_path.with_suffix('.log').read_text()}"
                )
                time.sleep(0.02)

    def stop(self) -> None:
        if self.process:
            self.process.terminate()
            self.process.wait()
        self.process = None

    def read_peak_megabytes(self) -> float:
        return read_peak_memory_bytes(self.process.pid) / (1 << 20)

    def read_cpu_seconds(self) -> float:
        return sum(map(int, Path(f"/proc/{self.process.pid}/stat").read_text().split()[13:15])) / 100

    def verify_table(self, **options: Any) -> None:
        keeps_history = self.row_format.dimension.get("type", 2) == 2
        options = {"keeps_history": keeps_history} | options
        verification.verify_table(
            self.environment.scratch_database, self.database, self.row_format, self.phases, **options
        )

    def __enter__(self) -> TidemarkRunner:
        return self

    def __exit__(self, *_: Any) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
        self.database.drop()
        for topic in self.topics:
            self.environment.kafka.admin.delete_topics([topic])[topic].result()
