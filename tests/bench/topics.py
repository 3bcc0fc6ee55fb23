"""JSON against Avro, and many dimensions in one process against one."""

import os
import signal
import time
from dataclasses import replace
from statistics import median

from environment import BenchmarkEnvironment
from report import Comparison, Measurement, Results
from runner import TidemarkRunner
from scenarios import measure_idle_cpu_percent
from workload import EventSeries, RowFormat, make_initial_load, make_random_changes

PHASE_NAMES = ("first load", "changes")


def time_phases(runner: TidemarkRunner, key_count: int) -> list[float]:
    phases = (make_initial_load(key_count), make_random_changes(key_count, key_count))
    seconds = [runner.time_backlog(events) for events in phases]
    runner.verify_table()
    return seconds


def measure_wakeup_milliseconds(runner: TidemarkRunner, key_count: int) -> float:
    """Times one event to each of nine idle dimensions, from the end of its send to its commit."""
    sql, samples = "select sum(next_offset) from tidemark.offsets where topic = %s", []
    for topic in runner.topics[-9:]:
        offset = runner.database.query_value(sql, [topic])
        runner.environment.send_events(topic, runner.row_format, EventSeries(1, time_ms=str(9 * key_count)))
        start_time = time.monotonic()
        while runner.database.query_value(sql, [topic]) == offset:
            time.sleep(0.01)
        samples.append(1000 * (time.monotonic() - start_time))
    return median(samples)


def measure_topics(environment: BenchmarkEnvironment, size: int) -> Results:
    with TidemarkRunner(environment, RowFormat()) as runner:
        baseline = time_phases(runner, size)
    with TidemarkRunner(environment, replace(RowFormat(), is_json=True)) as runner:
        for name, *seconds in zip(PHASE_NAMES, time_phases(runner, size), baseline, strict=True):
            yield Comparison(f"Flat JSON, {name}", "Avro", size, *seconds, 0.7)
    with TidemarkRunner(environment, RowFormat(), dimension_count=100) as runner:
        for name, *seconds in zip(PHASE_NAMES, time_phases(runner, size // 100), baseline, strict=True):
            yield Comparison(f"100 dimensions, {name}", "one dimension", size, *seconds, 0.8)


def measure_many_dimensions(environment: BenchmarkEnvironment, size: int) -> Results:
    with TidemarkRunner(environment, RowFormat(), dimension_count=500) as runner:
        time_phases(runner, size // 500)
        for directory, name, limit in [("task", "threads", 64), ("fd", "descriptors", 1024)]:
            count = len(os.listdir(f"/proc/{runner.process.pid}/{directory}"))
            yield Measurement(f"500 dimensions: {name}", count, "", limit)
        yield Measurement("500 dimensions: peak memory", runner.read_peak_megabytes(), "MB", 512)
        yield Measurement("500 dimensions: CPU when idle", measure_idle_cpu_percent(runner), "% of a core", 3)
        yield Measurement("500 dimensions: one event", measure_wakeup_milliseconds(runner, size), "ms")
        runner.process.send_signal(signal.SIGSTOP)
        environment.send_events(runner.topics[0], runner.row_format, make_random_changes(size, size, 9 * size))
        runner.process.send_signal(signal.SIGCONT)
        yield Measurement(
            "500 dimensions: one event beside a backlog", measure_wakeup_milliseconds(runner, 2 * size), "ms"
        )
