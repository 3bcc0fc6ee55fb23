"""The benchmark group for expressions and lookups."""

import signal
import time
import uuid
from collections.abc import Callable
from statistics import median
from typing import Any

from comparisons import time_phases
from environment import BenchmarkEnvironment, vacuum_and_checkpoint
from report import Comparison, Measurement, Results
from runner import PARTITION_COUNT, TidemarkRunner
from workload import CUSTOMER_COLUMNS, Column, EventSeries, RowFormat, make_initial_load, make_random_changes

EXPRESSIONS = {
    "full_address": "concat_ws(', ', address, city, country)",
    "upper_name": "upper(name)",
    "gross_balance": "balance * 119 / 100",
}
PHASE_NAMES = ("first load", "changes")
# Each parent key has two versions. Both start before the child's first event, so no type 2 version is split.
FIRST_VERSION_MS, LATE_VERSION_MS, SECOND_VERSION_MS = -4000, -3000, -2000
SOLD_AT_SQL = (
    f"timestamptz '2020-01-01 00:00+00' - (1 + abs(hashint8(t)::bigint) % {-FIRST_VERSION_MS}) * interval '1 ms'"
)
PERIOD_LOOKUP = {"dimension": "parent", "key": ["parent_id"]}
AS_OF_LOOKUP = PERIOD_LOOKUP | {"as_of": "sold_at"}
LATE_CHANGE_COUNT, TIMEOUT_SECONDS = 9, 600


class StarRunner(TidemarkRunner):
    """Loads the table `parent` before `dim`. With `lookup` None, `dim` has the same fields but no lookup column."""

    def __init__(self, environment: BenchmarkEnvironment, parent_key_count: int, scd_type: int, lookup: dict | None):
        fields = (
            Column("parent_id", "bigint", f"k % {parent_key_count}"),
            Column("sold_at", "timestamptz", SOLD_AT_SQL),
        )
        settings = {"type": scd_type} | ({"lookups": {"parent_key": lookup}} if lookup else {})
        super().__init__(environment, RowFormat(values=(*CUSTOMER_COLUMNS, *fields), dimension=settings))
        self.parent_key_count, self.lookup = parent_key_count, lookup
        self.parent_topic, self.parent_event_count = uuid.uuid4().hex, 0
        environment.kafka.create_topic(self.parent_topic, PARTITION_COUNT)
        self.config["dimensions"].append(
            {"table": "parent", "topic": self.parent_topic, **RowFormat().build_settings()}
        )

    def send_parent_events(self, events: EventSeries) -> None:
        self.environment.send_events(self.parent_topic, RowFormat(), events)
        self.parent_event_count += events.count

    def start_and_wait(self) -> None:
        for time_ms in (FIRST_VERSION_MS, SECOND_VERSION_MS):
            self.send_parent_events(EventSeries(self.parent_key_count, "n", str(time_ms)))
        super().start_and_wait()
        self.wait_for_event_count(0)
        self.wait_until(lambda: self.database.query_value("select count(distinct topic) from tidemark.offsets") == 2)
        self.wait_until(lambda: not self.database.query("select from tidemark.state_lookup_changes limit 1"))

    def wait_for_event_count(self, event_count: int) -> None:
        """`event_count` excludes the parent's events."""
        super().wait_for_event_count(event_count + self.parent_event_count)

    def wait_until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            assert self.process.poll() is None, self.config_path.with_suffix(".log").read_text()
            assert time.monotonic() < deadline, f"timed out after {TIMEOUT_SECONDS} s"
            time.sleep(0.005)

    def time_late_parent_change(self, key: int) -> float:
        """Splits the first version of the parent's `key`, and times it until the affected facts are committed."""
        self.process.send_signal(signal.SIGSTOP)
        self.send_parent_events(EventSeries(1, str(key), str(LATE_VERSION_MS)))
        sql = (
            f"select (select count(*) from parent where id = {key}) = 3"
            f" and bool_and(parent_key = parent_as_of(parent_id, sold_at)) from dim where parent_id = {key}"
        )
        with self.database.connect() as connection:
            start_time = time.monotonic()
            self.process.send_signal(signal.SIGCONT)
            self.wait_until(lambda: connection.execute(sql).fetchone()[0])
            return time.monotonic() - start_time

    def verify_lookup(self) -> None:
        time_column = self.lookup.get("as_of", "valid_from")
        mismatch_count = self.database.query_value(
            "select count(*) from dim d where not exists (select from parent p"
            " where p.scd_key = d.parent_key and p.id = d.parent_id"
            f" and p.valid_from <= d.{time_column} and d.{time_column} < coalesce(p.valid_to, 'infinity'))"
        )
        assert mismatch_count == 0, f"{mismatch_count} rows of dim have the wrong parent_key"

    def __exit__(self, *exception: Any) -> None:
        self.topics.append(self.parent_topic)  # so that the base class deletes it
        super().__exit__(*exception)


def compare_expressions(environment: BenchmarkEnvironment, size: int) -> Results:
    phases = [make_initial_load(size), make_random_changes(size, size)]
    baseline_seconds = time_phases(environment, RowFormat(), phases)
    columns = {name: {"expression": sql} for name, sql in EXPRESSIONS.items()}
    with TidemarkRunner(environment, RowFormat().with_settings(columns=columns)) as runner:
        seconds = [runner.time_backlog(events) for events in phases]
        runner.verify_table()
        is_wrong = f"({', '.join(EXPRESSIONS)}) is distinct from ({', '.join(EXPRESSIONS.values())})"
        assert runner.database.query_value(f"select count(*) from dim where {is_wrong}") == 0
    for phase_name, *pair in zip(PHASE_NAMES, seconds, baseline_seconds, strict=True):
        yield Comparison(f"Three expressions: {phase_name}", "no expression", size, *pair, 0.6)


def time_child_phases(environment: BenchmarkEnvironment, size: int, scd_type: int, lookup: dict | None) -> list[float]:
    with StarRunner(environment, size // 10, scd_type, lookup) as runner:
        seconds = [runner.time_backlog(events) for events in (make_initial_load(size), make_random_changes(size, size))]
        runner.verify_table()
        if lookup:
            runner.verify_lookup()
    return seconds


def compare_lookups(environment: BenchmarkEnvironment, size: int) -> Results:
    for name, scd_type, lookup in (("Type 2 child", 2, PERIOD_LOOKUP), ("Fact table with `as_of`", 1, AS_OF_LOOKUP)):
        baseline_seconds = time_child_phases(environment, size, scd_type, None)
        seconds = time_child_phases(environment, size, scd_type, lookup)
        for phase_name, *pair in zip(PHASE_NAMES, seconds, baseline_seconds, strict=True):
            yield Comparison(f"{name}, one lookup: {phase_name}", "no lookup", size, *pair, 0.5)


def measure_late_parent_change(environment: BenchmarkEnvironment, size: int) -> Results:
    """A parent key has 100 facts at both sizes, and its late change updates about a quarter of them."""
    median_seconds = []
    for fact_count in (size, 10 * size):
        with StarRunner(environment, fact_count // 100, 1, AS_OF_LOOKUP) as runner:
            runner.time_backlog(make_initial_load(fact_count))
            vacuum_and_checkpoint(runner.database)
            keys = {index * runner.parent_key_count // LATE_CHANGE_COUNT for index in range(LATE_CHANGE_COUNT)}
            median_seconds.append(median(runner.time_late_parent_change(key) for key in sorted(keys)))
            yield Measurement(f"Late parent change, {fact_count:,} facts", median_seconds[-1] * 1000, "ms")
            yield Measurement(f"Peak memory, {fact_count:,} facts", runner.read_peak_megabytes(), "MB", 512)
            assert runner.database.query_value("select count(*) from dim") == fact_count
            runner.verify_lookup()
    yield Measurement(
        "Late parent change: time at ten times the facts", median_seconds[1] / median_seconds[0] * 100, "%"
    )


def measure_star(environment: BenchmarkEnvironment, size: int) -> Results:
    yield from compare_expressions(environment, size)
    yield from compare_lookups(environment, size)
    yield from measure_late_parent_change(environment, size)
