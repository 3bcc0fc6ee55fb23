"""The benchmark group for masks, system time and erasure."""

from comparisons import time_phases
from environment import BenchmarkEnvironment, vacuum_and_checkpoint
from report import Comparison, Measurement, Results
from runner import TidemarkRunner, time_command
from star import PHASE_NAMES
from workload import RowFormat, make_initial_load, make_random_changes

SYSTEM_TIME_FORMAT = RowFormat().with_settings(history={"system_time": True})


def time_masked_phases(environment: BenchmarkEnvironment, phases: list, baseline_row_count: int) -> list[float]:
    row_format = RowFormat().with_settings(columns={"email": {"mask": "hmac"}})
    with TidemarkRunner(environment, row_format, mask_secret="benchmark secret") as runner:
        seconds = [runner.time_backlog(events) for events in phases]
        assert runner.database.query_value("select count(*) from dim where length(email) = 64") == baseline_row_count
    return seconds


def compare_settings(environment: BenchmarkEnvironment, size: int) -> Results:
    phases = [make_initial_load(size), make_random_changes(size, size)]
    with TidemarkRunner(environment, RowFormat()) as runner:
        baseline_seconds = [runner.time_backlog(events) for events in phases]
        row_count = runner.database.query_value("select count(*) from dim")
    for name, seconds, target in (
        ("One masked column", time_masked_phases(environment, phases, row_count), 0.9),
        ("`system_time`", time_phases(environment, SYSTEM_TIME_FORMAT, phases), 0.6),
    ):
        for phase_name, *pair in zip(PHASE_NAMES, seconds, baseline_seconds, strict=True):
            yield Comparison(f"{name}: {phase_name}", "plain type 2", size, *pair, target)


def measure_erasure(environment: BenchmarkEnvironment, key_count: int) -> Results:
    """SQL adds the keys as new members, and a superseded row, a side record and a correction for a tenth of them.

    SQL cannot compute the keys' hashes. So the corrections have others, one batch of new members in 100 has no Bloom
    filter, and the rest have an empty one.
    """
    with TidemarkRunner(environment, SYSTEM_TIME_FORMAT) as runner:
        runner.time_once_run(make_initial_load(1000))
        runner.database.query(f"""
            insert into dim (id, name, valid_from, is_current, scd_version)
            select k, 'Customer ' || k, now(), true, 1 from generate_series(1001, {key_count}) k;
            insert into tidemark.superseded_1 (id, name, scd_known_from, scd_known_to)
            select k, 'Customer ' || k, now(), now() from generate_series(10, {key_count}, 10) k;
            insert into tidemark.side_1
            select int4send(8) || int8send(k), 0, '\\x82' from generate_series(10, {key_count}, 10) k;
            insert into tidemark.state_corrections (dimension_id, key_hash, key, valid_from)
            select 1, k, jsonb_build_object('id', k), now() from generate_series(10, {key_count}, 10) k;
            insert into tidemark.state_new_members (dimension_id, key_filter, keys, valid_from, valid_to,
                                                    surrogate_keys)
            select 1, case when first % 2500000 > 1 then decode(repeat('00', 50008), 'hex') end,
                   array_agg('{{"id": ' || k || '}}'), array_agg(now()), array_agg(now()), array_agg(k)
            from generate_series(1, {key_count}, 25000) first, generate_series(first, first + 24999) k
            group by first""")
        vacuum_and_checkpoint(runner.database)
        for key, name, options in ((10, "one key", ()), (20, "two columns of one key", ("--columns", "name,email"))):
            command = runner.build_command("erase", arguments=("dim", str(key), "--yes", *options))
            yield Measurement(f"Erase {name} of {key_count:,}", time_command(command) * 1000, "ms", 1000)
        assert runner.database.query("select id, name from dim where id in (10, 20)") == [(20, None)]


def measure_personal_data(environment: BenchmarkEnvironment, size: int) -> Results:
    yield from compare_settings(environment, size)
    yield from measure_erasure(environment, 10 * size)
