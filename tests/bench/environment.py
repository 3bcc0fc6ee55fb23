"""The servers and files that tidemark and the baselines share."""

import hashlib
import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from harness.broker import Broker
from harness.postgres import Database, Postgres
from harness.registry import Registry
from workload import EventSeries, RowFormat

BUILD_DIRECTORY = Path(os.environ.get("TIDEMARK_BUILD", "build")).resolve()
DURABLE_SETTINGS = {"fsync": "on", "wal_level": "replica", "track_commit_timestamp": "on"}
TUNED_SETTINGS = DURABLE_SETTINGS | {"shared_buffers": "2GB", "max_wal_size": "16GB", "checkpoint_timeout": "1h"}


class BenchmarkEnvironment(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="tidemark-bench-")))
        self.postgres = self.enter_context(Postgres(TUNED_SETTINGS))
        (self.directory / "kafka").mkdir()
        java_options = ["-Xmx1g", "-XX:TieredStopAtLevel=4"]
        self.broker = self.enter_context(Broker(self.directory / "kafka", java_options=java_options))
        self.kafka = self.broker.create_client()
        self.registry = self.enter_context(Registry())
        self.scratch_database = self.postgres.create_database()

    def export_query(self, select: str, options: str = "") -> Path:
        """Returns the path of a cached file that contains the result of `select`, written with the COPY `options`."""
        path = self.directory / hashlib.sha256((select + options).encode()).hexdigest()[:16]
        if not path.exists():
            self.run_psql(self.scratch_database, f"copy ({select}) to stdout {options}", f"--output={path}")
        return path

    def run_psql(self, database: Database, sql: str, *options: str) -> None:
        subprocess.run(
            [self.postgres.bin_directory / "psql", "-Xq", database.get_url(), "-c", sql, *options], check=True
        )

    def build_feed_command(self, topic: str, row_format: RowFormat, field_types: str | None = None) -> list:
        schema_id = self.registry.register(row_format.build_schema(), f"{topic}-value").id
        field_types = field_types or "".join(field_type for field_type, _ in row_format.list_wire_fields())
        return [BUILD_DIRECTORY / "tests/bench_feed", self.broker.address, topic, str(schema_id), field_types]

    def build_wire_sql(self, row_format: RowFormat, events: EventSeries) -> str:
        return f"select k, {', '.join(sql for _, sql in row_format.list_wire_fields())} from ({events.sql}) e"

    def send_events(self, topic: str, row_format: RowFormat, events: EventSeries) -> None:
        with open(self.export_query(self.build_wire_sql(row_format, events))) as lines:
            subprocess.run(self.build_feed_command(topic, row_format), stdin=lines, check=True)


def vacuum_and_checkpoint(database: Database) -> None:
    """Called before each timing, so that it starts with vacuumed tables and no dirty buffers."""
    database.query("vacuum analyze")
    database.query("checkpoint")
