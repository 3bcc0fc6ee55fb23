"""First loads from each file format and from ODBC, against plain CSV and a PostgreSQL query."""

import bz2
import gzip
import lzma
import shutil
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Iterator
from compression import zstd
from contextlib import closing, suppress
from pathlib import Path

from environment import BenchmarkEnvironment, vacuum_and_checkpoint
from harness.mariadb import MariaDb
from harness.process import read_peak_memory_bytes
from report import Comparison, Measurement, Results
from runner import TidemarkRunner
from workload import RowFormat, make_initial_load

ROW_FORMAT = RowFormat()
NAMES = [column.name for column in ROW_FORMAT.columns]
FIELD_WIDTH = 26
COMPRESSORS = {"gzip": gzip.open, "zstd": zstd.open, "bzip2": bz2.open, "xz": lzma.open}
SOURCE_SQL = "select * from source where updated_at > $$SET_MAX_DATE"
SQL_TYPES = {"bigint": "bigint", "text": "varchar(50)", "timestamptz": "datetime(3)"}
SOURCE_TABLE = f"create table source ({', '.join(f'{c.name} {SQL_TYPES[c.type]}' for c in ROW_FORMAT.columns)})"


def time_first_load(environment: BenchmarkEnvironment, size: int, source: dict) -> tuple[float, float]:
    """Returns the seconds and the peak memory in MB, and verifies the table."""
    with TidemarkRunner(environment, ROW_FORMAT) as runner:
        dimension = runner.config["dimensions"][0]
        del dimension["topic"]
        dimension |= {"columns": {"id": {"type": "bigint"}, "balance": {"type": "bigint"}}} | source
        runner.phases = [make_initial_load(size)]
        vacuum_and_checkpoint(runner.database)
        start_time, peak_bytes = time.monotonic(), 0
        with subprocess.Popen(runner.build_command("run", "--once"), stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                with suppress(OSError, TypeError):  # The process has just exited.
                    peak_bytes = read_peak_memory_bytes(process.pid)
                time.sleep(0.01)
        seconds = time.monotonic() - start_time
        assert process.returncode == 0
        runner.verify_table()
    return seconds, peak_bytes / (1 << 20)


def list_file_sources(environment: BenchmarkEnvironment, select: str) -> Iterator[tuple[str, dict]]:
    csv_path = environment.export_query(select, "csv header")
    yield "CSV", {"file": str(csv_path)}
    headerless = {"csv": {"header": False, "fields": NAMES}}
    yield "CSV without a header", {"file": str(environment.export_query(select, "csv"))} | headerless
    padded = " || ".join(f"rpad({name}::text, {FIELD_WIDTH})" for name in NAMES)
    layout = {name: [1 + index * FIELD_WIDTH, FIELD_WIDTH] for index, name in enumerate(NAMES)}
    yield (
        "fixed width",
        {"file": str(environment.export_query(f"select {padded} from ({select}) r")), "fixed_width": layout},
    )
    yield "JSON Lines", {"file": str(environment.export_query(f"select to_json(r) from ({select}) r"))}
    for name, open_compressed in COMPRESSORS.items():
        path = csv_path.with_suffix(f".{name}")
        if not path.exists():
            with open(csv_path, "rb") as plain, open_compressed(path, "wb") as compressed:
                shutil.copyfileobj(plain, compressed)
        yield f"CSV in {name}", {"file": str(path)}


def list_query_sources(environment: BenchmarkEnvironment, select: str) -> Iterator[tuple[str, dict]]:
    database = environment.postgres.create_database()
    database.query(f"create table source as {select}")
    vacuum_and_checkpoint(database)
    yield "a PostgreSQL query", {"query": {"postgres": database.get_url(), "sql": SOURCE_SQL}}
    database.drop()
    path = environment.export_query(f"select {', '.join(NAMES[:-1])}, updated_at::timestamp from ({select}) r")
    directory = Path(tempfile.mkdtemp(dir=environment.directory))
    with MariaDb(directory) as mariadb:
        mariadb.query(
            "create database bench", "use bench", SOURCE_TABLE, f"load data infile '{path}' into table source"
        )
        yield "MariaDB through ODBC", {"query": {"odbc": mariadb.get_connection_string("bench"), "sql": SOURCE_SQL}}
    with closing(sqlite3.connect(directory / "source.db")) as connection, open(path) as lines:
        connection.execute(SOURCE_TABLE)
        insert = f"insert into source values ({', '.join('?' * len(NAMES))})"
        connection.executemany(insert, (line.rstrip("\n").split("\t") for line in lines))
        connection.commit()
    yield (
        "SQLite through ODBC",
        {"query": {"odbc": f"DRIVER=SQLite3;Database={directory}/source.db", "sql": SOURCE_SQL}},
    )


def compare_sources(environment: BenchmarkEnvironment, size: int) -> Results:
    """The first source of each list is the baseline of the others."""
    select = ROW_FORMAT.build_select_sql(make_initial_load(size))
    for list_sources, target in ((list_file_sources, 0.7), (list_query_sources, 0.5)):
        baseline, peak_megabytes = None, 0.0
        for name, source in list_sources(environment, select):
            seconds, megabytes = time_first_load(environment, size, source)
            peak_megabytes = max(peak_megabytes, megabytes)
            if baseline:
                yield Comparison(f"First load from {name}", baseline[0], size, seconds, baseline[1], target)
            baseline = baseline or (name, seconds)
        yield Measurement(f"Peak memory of the loads against {baseline[0]}", peak_megabytes, "MB", 512)
