"""Benchmark groups for other key types, extreme sizes, latency and sustained load."""

import subprocess
import time

import baselines
from comparisons import time_phases
from environment import DURABLE_SETTINGS, BenchmarkEnvironment, vacuum_and_checkpoint
from harness.postgres import Postgres
from harness.proxy import Proxy
from report import Comparison, Measurement, Results
from runner import TidemarkRunner, time_command
from workload import (
    CUSTOMER_COLUMNS,
    Column,
    EventSeries,
    RowFormat,
    make_initial_load,
    make_random_changes,
    make_sequential_changes,
)

BASELINE_NAME = "random changes, warm"
SAMPLE_COUNT = 5


def measure_workload_variants(environment: BenchmarkEnvironment, size: int) -> Results:
    size //= 4
    phases = [make_initial_load(size), make_random_changes(size, size)]
    baseline_seconds = time_phases(environment, RowFormat(), phases)[1]
    yield Comparison(
        "Sequential keys",
        BASELINE_NAME,
        size,
        time_phases(environment, RowFormat(), [phases[0], make_sequential_changes(size)])[1],
        baseline_seconds,
    )
    keys = {
        "Text key": (Column("id", "text", "'CUST-' || lpad(k::text, 12, '0')"),),
        "uuid key": (Column("id", "uuid", "md5(k::text)::uuid"),),
        "Composite key": (Column("region", "text", "'region-' || k % 20"), Column("id", "bigint", "k / 20")),
    }
    for name, key in keys.items():
        yield Comparison(
            name, BASELINE_NAME, size, time_phases(environment, RowFormat(key=key), phases)[1], baseline_seconds
        )
    with TidemarkRunner(environment, RowFormat()) as runner:
        cold_cache_seconds = [runner.time_once_run(events) for events in phases][1]
        runner.verify_table()
    yield Comparison("Restart with a cold cache", BASELINE_NAME, size, cold_cache_seconds, baseline_seconds)
    with Proxy(environment.postgres.port) as proxy:
        proxy.delay_seconds = 0.001
        delayed_seconds = time_phases(environment, RowFormat(), phases, port=proxy.port)[1]
    yield Comparison("2 ms round trip to PostgreSQL", BASELINE_NAME, size, delayed_seconds, baseline_seconds)


def measure_idle_cpu_percent(runner: TidemarkRunner) -> float:
    time.sleep(1)
    start_cpu_seconds = runner.read_cpu_seconds()
    time.sleep(5)
    return (runner.read_cpu_seconds() - start_cpu_seconds) / 5 * 100


def measure_extreme_sizes(environment: BenchmarkEnvironment, size: int) -> Results:
    count = size // 50
    wide_columns = tuple(
        Column(f"c{n}", *(("bigint", f"t + {n}") if n % 2 else ("text", f"'v' || t % {n + 2}"))) for n in range(298)
    )
    seconds = time_phases(
        environment, RowFormat(values=wide_columns), [make_initial_load(count), make_random_changes(count, count)]
    )[1]
    yield Measurement("300 columns", count / seconds, "changes/s")
    count = size // 500
    large_column = Column("body", "text", "(select string_agg(md5((t + g)::text), '') from generate_series(1, 3125) g)")
    with TidemarkRunner(environment, RowFormat(values=(*CUSTOMER_COLUMNS, large_column))) as runner:
        seconds = [
            runner.time_backlog(events) for events in (make_initial_load(count), make_random_changes(count, count))
        ][1]
        yield Measurement("100 kB values", count / 10 / seconds, "MB/s")
        yield Measurement("100 kB values: peak memory", runner.read_peak_megabytes(), "MB")
        assert runner.database.query_value("select count(*) from dim where length(body) = 100000") == 2 * count
    count = size // 10
    with TidemarkRunner(environment, RowFormat()) as runner:
        yield Measurement(
            f"One key with {count:,} versions",
            count / runner.time_backlog(EventSeries(count, "0", "2 * n")),
            "changes/s",
        )
        yield Measurement(
            "A late event in the middle of them, which renumbers half",
            runner.time_backlog(EventSeries(1, "0", f"{count // 2} * 2 + 1")),
            "s",
        )
        runner.verify_table()


def measure_late_event(environment: BenchmarkEnvironment, _: int) -> Results:
    """Without version numbers, a late event changes two rows however long the history is."""
    version_counts = (100_000, 100)
    with TidemarkRunner(environment, RowFormat().with_settings(history={"version": False})) as runner:
        for key, count in enumerate(version_counts):
            runner.time_backlog(EventSeries(count, str(key), "2 * n"))
        for sample in range(SAMPLE_COUNT):
            seconds = [
                runner.time_backlog(EventSeries(1, str(key), str(count + 2 * sample + 1)))
                for key, count in enumerate(version_counts)
            ]
            yield Comparison("A late event in the middle of 100,000 versions", "of 100 versions", None, *seconds, 0.5)
        runner.verify_table()


def send_at_rate(environment: BenchmarkEnvironment, runner: TidemarkRunner, events: EventSeries, rate: int) -> None:
    """Sends `rate` events per second, each with its send time as `updated_at`."""
    field_types = "".join(field_type for field_type, _ in runner.row_format.list_wire_fields())[:-1] + "n"
    with open(environment.export_query(environment.build_wire_sql(runner.row_format, events))) as lines:
        subprocess.run(
            [*environment.build_feed_command(runner.topics[0], runner.row_format, field_types), str(rate)],
            stdin=lines,
            check=True,
        )


def query_latency_percentile(runner: TidemarkRunner, fraction: float) -> float:
    """Returns a percentile of the ms from send to commit. Only current rows still have their original xmin."""
    latency_sql = "extract(epoch from pg_xact_commit_timestamp(xmin) - updated_at) * 1000"
    rows = "dim where is_current and updated_at > now() - interval '1 day'"
    return runner.database.query_value(
        f"select percentile_cont({fraction}) within group (order by {latency_sql}) from {rows}"
    )


def measure_latency(environment: BenchmarkEnvironment, size: int) -> Results:
    key_count, count = size // 4, size // 5
    with TidemarkRunner(environment, RowFormat()) as runner:
        runner.time_backlog(make_initial_load(key_count))
        send_at_rate(environment, runner, make_random_changes(key_count, count), 10_000)
        runner.wait_for_event_count(key_count + count)
        assert runner.database.query_value("select count(*) from dim") == key_count + count
        yield Measurement("Produce to commit at 10,000 events/s: median", query_latency_percentile(runner, 0.5), "ms")
        yield Measurement("Produce to commit at 10,000 events/s: p99", query_latency_percentile(runner, 0.99), "ms")
        yield Measurement("CPU when idle", measure_idle_cpu_percent(runner), "% of a core")
        runner.stop()
        yield Measurement(
            "`run --once` with no new events", time_command(runner.build_command("run", "--once")) * 1000, "ms"
        )


def measure_large_table(environment: BenchmarkEnvironment, size: int) -> Results:
    """`memory` is set so that the cache holds about a tenth of the keys."""
    base_seconds = time_phases(environment, RowFormat(), [make_initial_load(size), make_random_changes(size, size)])
    key_count, memory_megabytes = 10 * size, max(64, size * 320 // 1_000_000)
    with TidemarkRunner(environment, RowFormat(), memory=f"{memory_megabytes}MB") as runner:
        load_seconds, change_seconds = (
            runner.time_backlog(events)
            for events in (make_initial_load(key_count), make_random_changes(key_count, size))
        )
        yield Comparison(
            "Ten times the keys: first load", "the base number of keys", size, load_seconds / 10, base_seconds[0]
        )
        yield Comparison(
            "Ten times the keys: changes", "the base number of keys", size, change_seconds, base_seconds[1], 0.6
        )
        yield Measurement(
            f"Ten times the keys: peak memory under `memory: {memory_megabytes}MB`", runner.read_peak_megabytes(), "MB"
        )
        counts = runner.database.query("select count(*), count(*) filter (where is_current) from dim")
        assert counts == [(key_count + size, key_count)]
        yield Measurement("Ten times the keys: `status`", time_command(runner.build_command("status")) * 1000, "ms")
        yield Measurement(
            "Ten times the keys: `history`",
            time_command(runner.build_command("history", arguments=("dim", "7"))) * 1000,
            "ms",
        )
        vacuum_and_checkpoint(runner.database)
        for _ in range(SAMPLE_COUNT):
            seconds = time_command(runner.build_command("verify"))
            sql_seconds = baselines.time_verification_query(runner.database)
            yield Comparison("Ten times the keys: `verify`", "one window query", key_count + size, seconds, sql_seconds)
        start_time = time.monotonic()
        match_count = runner.database.query_value(
            f"select count(dim_as_of(k, now())) from ({make_random_changes(key_count, 100_000).sql}) e"
        )
        assert match_count == 100_000
        yield Measurement(
            "Ten times the keys: as-of lookups", match_count / (time.monotonic() - start_time), "lookups/s"
        )


def measure_sustained_load(environment: BenchmarkEnvironment, size: int) -> Results:
    """Runs for ten minutes at the default `size`, on a server with PostgreSQL's default settings."""
    rate, count = 10_000, 6 * size
    with Postgres(DURABLE_SETTINGS) as postgres, TidemarkRunner(environment, RowFormat(), postgres=postgres) as runner:
        runner.time_backlog(make_initial_load(size))
        initial_row_bytes = runner.database.query_value("select pg_relation_size('dim')") / size
        send_at_rate(environment, runner, make_random_changes(size, count), rate)
        runner.wait_for_event_count(size + count)
        yield Measurement(
            "Steady 10,000 changes/s: p99 from produce to commit", query_latency_percentile(runner, 0.99), "ms"
        )
        yield Measurement("Steady: peak memory", runner.read_peak_megabytes(), "MB")
        runner.stop()
        assert runner.database.query_value("select count(*) from dim") == size + count
        final_row_bytes = runner.database.query_value("select pg_relation_size('dim')") / (size + count)
        yield Measurement(
            "Steady: bytes per row, relative to the initial load", final_row_bytes / initial_row_bytes * 100, "%"
        )
        hot_percent_sql = "select 100.0 * n_tup_hot_upd / n_tup_upd from pg_stat_user_tables where relname = 'dim'"
        yield Measurement("Steady: heap-only (HOT) updates", float(runner.database.query_value(hot_percent_sql)), "%")
