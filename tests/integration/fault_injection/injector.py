"""Injects faults from three concurrent threads. Each fault method returns whether its effect was observed."""

import contextlib
import random
import re
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field

import psycopg

from harness.broker import Broker
from harness.pipeline import Pipeline
from harness.postgres import Postgres
from harness.process import wait_until
from harness.program import Run
from harness.proxy import Proxy

from .disk import FillableDisk
from .workload import Workload

# One thread runs each group. The keys are FaultInjector methods, and the values are injections per 1,000 faults.
FAULT_GROUPS = [
    {"kill_process": 160, "restart_process": 110, "suspend_process": 60, "compact_unread_messages": 20},
    {
        "disconnect_during_commit": 150,
        "cause_deadlock": 40,
        "fill_disk": 30,
        "crash_postgres": 30,
        "hold_table_lock": 10,
        "edit_rows": 40,
        "alter_table": 30,
    },
    {"abort_transaction": 200, "interrupt_registry": 85, "restart_broker": 10, "add_partition": 5},
]
MAX_ATTEMPTS = 5


def wait_until_or_timeout(condition: Callable, timeout_seconds: float) -> bool:
    try:
        return bool(wait_until(condition, timeout_seconds=timeout_seconds))
    except TimeoutError:
        return False


@dataclass
class FaultInjector:
    pipeline: Pipeline
    workload: Workload
    postgres: Postgres
    broker: Broker
    proxy: Proxy
    disk: FillableDisk
    runs: list[Run] = field(default_factory=list)
    injected_counts: Counter = field(default_factory=Counter)
    observed_counts: Counter = field(default_factory=Counter)
    is_stopping: bool = False
    # Compaction suspends every process and needs the broker, and a broker restart needs a process to observe it.
    broker_lock: threading.Lock = field(default_factory=threading.Lock)

    def start_process(self) -> Run:
        return self.pipeline.program.start("run", self.pipeline.write_config())

    def inject_faults(self, seed: int, fault_count: int) -> None:
        """Injects about `fault_count` faults, and each kind at least once."""
        with ThreadPoolExecutor(len(FAULT_GROUPS)) as executor:
            futures = [executor.submit(self._inject_group, weights, seed, fault_count) for weights in FAULT_GROUPS]
            try:
                for future in as_completed(futures):
                    future.result()
            finally:
                self.is_stopping = True

    def _inject_group(self, weights: dict[str, int], seed: int, fault_count: int) -> None:
        rng = random.Random(f"{seed} {list(weights)}")
        names = [name for name, weight in weights.items() for _ in range(max(1, weight * fault_count // 1000))]
        rng.shuffle(names)
        for name in names:
            if self.is_stopping:
                return
            # A concurrent fault can mask this one, so retry until this kind has been observed once. A retry waits
            # longer for progress, so that one broker outage cannot mask every attempt.
            for attempt in range(MAX_ATTEMPTS):
                wait_until_or_timeout(self._watch_offsets(), 60 if attempt else 5)
                time.sleep(rng.random() * 0.6)
                self.observed_counts[name] += getattr(self, name)(random.Random(rng.random()))
                self.injected_counts[name] += 1
                if self.observed_counts[name]:
                    break

    def _watch_offsets(self) -> Callable[[], bool]:
        return self._watch_query_result("select sum(next_offset) from tidemark.state_offsets")

    def _watch_process_logs(self, pattern: str) -> Callable[[], bool]:
        """Returns a predicate that is true once any process has logged a match of `pattern` after this call."""
        runs = self.pipeline.program.runs
        start_offsets = {run: len(run.stderr) for run in runs if run.exit_status is None}
        first_new_index = len(runs)
        return lambda: any(
            re.search(pattern, run.stderr[start_offsets.get(run, 0) :])
            for run in [*start_offsets, *runs[first_new_index:]]
        )

    def _watch_query_result(self, sql: str) -> Callable[[], bool]:
        results = set()

        def has_changed() -> bool:
            time.sleep(0.1)
            with contextlib.suppress(psycopg.OperationalError):
                results.add(self.pipeline.query_value(sql))
            return len(results) > 1

        has_changed()
        return has_changed

    def _watch_server_log(self, text: str) -> Callable[[], bool]:
        start_offset = self.postgres.log_path.stat().st_size

        def was_logged() -> bool:
            with open(self.postgres.log_path, "rb") as log:
                log.seek(start_offset)
                return text.encode() in log.read()

        return was_logged

    def _pop_random_process(self, rng: random.Random) -> Run:
        run = self.runs.pop(rng.randrange(len(self.runs)))
        run.wait_for_output("started with")
        assert run.exit_status is None, run.output[-4000:]
        return run

    def kill_process(self, rng: random.Random) -> bool:
        run = self._pop_random_process(rng)
        run.kill()
        self.runs.append(self.start_process())
        return run.exit_status == -signal.SIGKILL

    def restart_process(self, rng: random.Random) -> bool:
        # A process that receives SIGTERM during a server outage cannot commit, and exits with status 1.
        status = self._pop_random_process(rng).stop(expected_status=None).exit_status
        assert status in (0, 1)
        time.sleep(rng.random())
        self.runs.append(self.start_process())
        return status == 0

    def suspend_process(self, rng: random.Random) -> bool:
        """Retries if the suspended process owned no dimension."""
        return any(self._suspend_random_process(rng) for _ in range(4))

    def _suspend_random_process(self, rng: random.Random) -> bool:
        run = self._pop_random_process(rng)
        run.send_signal(signal.SIGSTOP)
        was_replaced = self._watch_query_result("select sum(epoch) from tidemark.state_dimensions")
        time.sleep(self.pipeline.config["kafka"]["session.timeout.ms"] / 1000 + 0.5)
        was_observed = wait_until_or_timeout(was_replaced, 2)
        run.send_signal(signal.SIGCONT)
        self.runs.append(run)
        return was_observed

    def compact_unread_messages(self, _: random.Random) -> bool:
        """Suspends all processes until the log cleaner has removed messages that they have not read."""
        with self.broker_lock:
            for run in self.runs:
                run.send_signal(signal.SIGSTOP)
            time.sleep(0.2)
            removed_count = self.workload.compacted.count_removed_padding()
            self.workload.compacted.send_padding_messages()
            has_gap = wait_until_or_timeout(lambda: self.workload.compacted.count_removed_padding() > removed_count, 5)
            for run in self.runs:
                run.send_signal(signal.SIGCONT)
        return has_gap

    def disconnect_during_commit(self, rng: random.Random) -> bool:
        self.proxy.disconnect_on_request(b"commit\0", deliver=rng.random() < 0.7)
        return self.proxy.disconnected.wait(10)

    def cause_deadlock(self, _: random.Random) -> bool:
        """Blocks a batch at its offset update, then locks the tables that the batch has written."""
        has_deadlocked = self._watch_server_log("deadlock detected")
        waiters_sql = (
            "select count(*) from pg_locks where not granted and relation = 'tidemark.state_offsets'::regclass"
        )
        with contextlib.suppress(psycopg.errors.LockNotAvailable), self.pipeline.database.connect() as connection:
            connection.execute("begin; set deadlock_timeout = '1min'; set lock_timeout = '3s'")
            connection.execute("lock tidemark.state_offsets in share mode")
            wait_until_or_timeout(lambda: connection.execute(waiters_sql).fetchone()[0], 3)
            connection.execute(
                f"lock {', '.join(generator.table for generator in self.workload.generators)} in share mode"
            )
        return has_deadlocked()

    def hold_table_lock(self, rng: random.Random) -> bool:
        has_timed_out = self._watch_server_log("lock timeout")
        table = rng.choice(self.workload.generators).table
        waiter_sql = f"select from pg_locks where relation = '{table}'::regclass and not granted"
        with self.pipeline.database.connect() as reader:
            reader.execute(f"begin; lock {table} in share mode")
            is_blocked = wait_until_or_timeout(lambda: reader.execute(waiter_sql).rowcount, 8)
            # A concurrent kill or takeover can end the blocked statement before its lock timeout.
            wait_until_or_timeout(has_timed_out, 6)
            return is_blocked

    def fill_disk(self, _: random.Random) -> bool:
        has_write_failed = self._watch_server_log("No space left on device")
        with self.disk.fill_temporarily():
            return wait_until_or_timeout(has_write_failed, 5)

    def crash_postgres(self, _: random.Random) -> bool:
        has_failed = self._watch_process_logs("PostgreSQL")
        self.postgres.crash_and_restart()
        return wait_until_or_timeout(has_failed, 5)

    def edit_rows(self, _: random.Random) -> bool:
        """Rewrites the current rows with their own values, so that every cached row is stale."""
        generator = self.workload.generators[0]
        with contextlib.suppress(psycopg.errors.DeadlockDetected):
            xmin = self.pipeline.query_value(
                f"with edit as (update {generator.table} set v = v where is_current returning xmin::text) "
                "select min(xmin) from edit"
            )
            return wait_until_or_timeout(
                self._watch_query_result(f"select count(*) from {generator.table} where xmin::text = '{xmin}'"), 5
            )
        return False

    def alter_table(self, rng: random.Random) -> bool:
        """Changes the binary format of the key column."""
        table = rng.choice(self.workload.generators).table
        current_type = self.pipeline.query_value(f"select pg_typeof(id)::text from {table} limit 1")
        column_type = "integer" if current_type == "bigint" else "bigint"
        with contextlib.suppress(psycopg.errors.DeadlockDetected):
            self.pipeline.query(f"drop view if exists {table}_current; alter table {table} alter id type {column_type}")
            return wait_until_or_timeout(self._watch_query_result(f"select count(*) from {table}"), 5)
        return False

    def add_partition(self, _: random.Random) -> bool:
        topic = self.workload.debezium.pipeline.topic
        partition = self.workload.debezium.add_partition()
        sql = f"select count(*) from tidemark.offsets where (topic, partition) = ('{topic}', {partition})"
        return wait_until_or_timeout(self._watch_query_result(sql), 20)

    def abort_transaction(self, _: random.Random) -> bool:
        self.workload.transactional.send_aborted_transaction()
        return wait_until_or_timeout(
            self._watch_query_result("select sum(next_offset) from tidemark.offsets where topic = 'transactional'"), 5
        )

    def interrupt_registry(self, rng: random.Random) -> bool:
        registry = self.pipeline.registry
        registry.outage, request_count = rng.choice([True, 500, 503]), len(registry.requests)
        self.workload.change_schema()
        was_observed = wait_until_or_timeout(lambda: len(registry.requests) > request_count, 5)
        time.sleep(rng.random())
        registry.outage = False
        return was_observed

    def restart_broker(self, rng: random.Random) -> bool:
        with self.broker_lock:
            has_failed = self._watch_process_logs("Kafka|topic")
            rng.choice([self.broker.stop, self.broker.kill])()
            was_observed = wait_until_or_timeout(has_failed, 20)
            self.broker.start()
        return was_observed
