"""Benchmark groups that compare tidemark with a baseline. Each function yields rows of the report."""

import re
import signal
import subprocess
import time

import baselines
import jdbc_sink
import tool_baselines
from environment import BUILD_DIRECTORY, BenchmarkEnvironment
from harness.process import wait_until
from report import Comparison, Measurement, Results
from runner import TidemarkRunner, time_command
from workload import (
    Column,
    EventSeries,
    RowFormat,
    make_initial_load,
    make_partly_late_changes,
    make_random_changes,
    make_sequential_changes,
)


def time_phases(
    environment: BenchmarkEnvironment, row_format: RowFormat, phases: list[EventSeries], **settings
) -> list[float]:
    with TidemarkRunner(environment, row_format, **settings) as runner:
        seconds = [runner.time_backlog(events) for events in phases]
        has_preset = "preset" in row_format.dimension
        runner.verify_table(**({"period": None} if has_preset else {}))
    return seconds


def compare_type_2(environment: BenchmarkEnvironment, size: int) -> Results:
    phases = [make_initial_load(size), make_random_changes(size, size)]
    load_seconds, change_seconds = time_phases(environment, RowFormat(), phases)
    sql_seconds = baselines.time_staged_sql(environment, phases)
    copy_seconds = baselines.time_copy(environment, phases[0], "(format binary)")
    yield Comparison("Type 2, changes to random keys", "hand-written SQL", size, change_seconds, sql_seconds[1], 4)
    yield Comparison("First load", "hand-written SQL", size, load_seconds, sql_seconds[0], 4)
    yield Comparison("First load", "binary COPY", size, load_seconds, copy_seconds, 1.25)


def compare_event_variants(environment: BenchmarkEnvironment, size: int) -> Results:
    phases = [make_initial_load(size), make_random_changes(size, size)]
    with TidemarkRunner(environment, RowFormat()) as runner:
        _, change_seconds, duplicate_seconds = (runner.time_backlog(events) for events in [*phases, phases[1]])
        yield Measurement("Peak memory, type 2", runner.read_peak_megabytes(), "MB")
        runner.verify_table()
    yield Comparison("Duplicates of loaded events", "random changes", size, duplicate_seconds, change_seconds)
    late_seconds = time_phases(environment, RowFormat(), [phases[0], make_partly_late_changes(size, size)])
    yield Comparison("10% late events", "changes in order", size, late_seconds[1], change_seconds)
    envelope_seconds = time_phases(environment, RowFormat(uses_envelope=True), phases)
    yield Comparison("Debezium envelopes", "flat records", size, envelope_seconds[1], change_seconds)


def compare_type_1(environment: BenchmarkEnvironment, size: int) -> Results:
    phases = [make_initial_load(size), make_random_changes(size, size)]
    seconds = time_phases(environment, RowFormat().with_settings(type=1), phases)[1]
    sink_seconds = jdbc_sink.time_jdbc_sink(environment, phases)[1]
    sql_seconds = baselines.time_staged_sql(environment, phases, keeps_history=False)[1]
    yield Comparison("Type 1, changes", "Debezium's JDBC sink", size, seconds, sink_seconds, 5)
    yield Comparison("Type 1, changes", "staged `ON CONFLICT`", size, seconds, sql_seconds, 2)


def compare_with_tools(environment: BenchmarkEnvironment, size: int) -> Results:
    """Times complete commands, including startup, as a scheduler would run them."""
    phases = [make_initial_load(size), make_sequential_changes(size)]
    with TidemarkRunner(environment, RowFormat()) as runner:
        seconds = [runner.time_once_run(events) for events in phases][1]
        runner.verify_table()
    for name, time_baseline in (
        ("`dbt snapshot`", tool_baselines.time_dbt),
        ("dlt's scd2", tool_baselines.time_dlt),
        ("SQLMesh", tool_baselines.time_sqlmesh),
    ):
        baseline_seconds = time_baseline(environment, phases)[1]
        yield Comparison("Every row changed, `run --once`", name, size, seconds, baseline_seconds, 5)


def time_periodic_run(runner: TidemarkRunner, events: EventSeries) -> float:
    """Times the second run of a periodic query. The process is suspended while `events` change the source."""
    run_count_sql = "select count(ended_at) from tidemark.runs"
    run_count = runner.database.query_value(run_count_sql)
    runner.start_process()
    wait_until(lambda: runner.database.query_value(run_count_sql) > run_count, "the first run")
    runner.process.send_signal(signal.SIGSTOP)
    baselines.update_source(runner.database, events)
    runner.phases.append(events)
    runner.process.send_signal(signal.SIGCONT)
    time.sleep(1)
    wait_until(lambda: runner.database.query_value(run_count_sql) > run_count + 1, "the second run")
    runner.stop()
    runs_sql = "select changed, extract(epoch from ended_at - started_at)::float from tidemark.runs order by id"
    changed_count, seconds = runner.database.query(runs_sql)[run_count + 1]
    assert changed_count == events.count
    return seconds


def compare_extracts(environment: BenchmarkEnvironment, size: int) -> Results:
    row_format, initial_load = RowFormat(), make_initial_load(size)
    psql_seconds = baselines.time_copy(environment, initial_load, "csv")
    column_types = {"id": {"type": "bigint"}, "balance": {"type": "bigint"}}
    with TidemarkRunner(environment, row_format) as runner:
        dimension = runner.config["dimensions"][0]
        del dimension["topic"]
        dimension |= {
            "file": str(environment.export_query(row_format.build_select_sql(initial_load), "csv header")),
            "columns": column_types,
        }
        runner.phases = [initial_load]
        seconds = time_command(runner.build_command("run", "--once"))
        runner.verify_table()
    yield Comparison("First load from CSV", "psql's \\copy", size, seconds, psql_seconds)
    with TidemarkRunner(environment, row_format) as runner:
        dimension = runner.config["dimensions"][0]
        del dimension["topic"]
        dimension["query"] = {"sql": "select * from source where updated_at > $$SET_MAX_DATE"}
        # The events are 1 ms apart, so the default lookback of one hour would cover the whole table.
        dimension["lookback"] = "1s"
        runner.database.query(baselines.SOURCE_TABLE)
        runner.phases = [initial_load, make_sequential_changes(size, 1000)]
        seconds = []
        for events in runner.phases:
            baselines.update_source(runner.database, events)
            seconds.append(time_command(runner.build_command("run", "--once")))
        dimension["query"]["every"] = "2s"
        periodic_seconds = time_periodic_run(
            runner, EventSeries(1000, f"n * {size // 1000} + 1", f"2 * ({2 * size} + n)")
        )
        runner.verify_table()
    yield Comparison("First load from a query", "psql's \\copy", size, seconds[0], psql_seconds)
    yield Measurement("Query: full load time / 1,000-row load time, `--once`", seconds[0] / seconds[1], "x")
    yield Measurement("Query: full load time / 1,000-row load time, periodic run", seconds[0] / periodic_seconds, "x")


def compare_dimension_settings(environment: BenchmarkEnvironment, size: int) -> Results:
    size //= 4
    phases = [make_initial_load(size), make_random_changes(size, size)]
    baseline_seconds = time_phases(environment, RowFormat(), phases)[1]
    policies = ["overwrite", "overwrite_all", "previous", "hybrid", "carry", "fixed", "ignore"]
    variants = {f"`phone: {policy}`": {"columns": {"phone": policy}} for policy in policies}
    variants |= {f"`type: {scd_type}`": {"type": scd_type} for scd_type in (1, 3)}
    variants |= {"`null_means_unchanged`": {"null_means_unchanged": True}}
    variants |= {f"`preset: {name}`": {"preset": name} for name in ("powercenter-flag", "iics", "dbt")}
    for name, settings in variants.items():
        yield Comparison(
            name,
            "plain type 2",
            size,
            time_phases(environment, RowFormat().with_settings(**settings), phases)[1],
            baseline_seconds,
        )
    with TidemarkRunner(environment, RowFormat(values=(Column("name", "text", "'Customer Name ' || k"),))) as runner:
        unchanged_seconds = [runner.time_backlog(events) for events in phases][1]
        assert runner.database.query_value("select count(*) from dim") == size
    yield Comparison("Unchanged events", "plain type 2", size, unchanged_seconds, baseline_seconds)


def compare_decoding(_: BenchmarkEnvironment, __: int) -> Results:
    line = subprocess.run(
        [BUILD_DIRECTORY / "tests/bench_decode_bench"], capture_output=True, text=True, check=True
    ).stdout
    seconds, baseline_seconds = (float(number) / 1e9 for number in re.findall(r"([\d.]+) ns", line))
    yield Comparison("Decoding 36 fields", "avro-c's generic reader", 1, seconds, baseline_seconds)
