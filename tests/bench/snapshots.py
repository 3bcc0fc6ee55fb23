"""The benchmark group for a full snapshot in which few rows have changed."""

import baselines
import tool_baselines
import verification
from environment import BenchmarkEnvironment
from report import Comparison, Results
from runner import TidemarkRunner, time_command
from workload import EventSeries, RowFormat, make_initial_load

CHANGE_COUNT = 1000
SAMPLE_COUNT = 5


def compare_snapshots(environment: BenchmarkEnvironment, size: int) -> Results:
    """Both tools read the same table, and close the keys that it lacks. They alternate after each set of changes."""
    with TidemarkRunner(environment, RowFormat()) as runner:
        database, dimension = runner.database, runner.config["dimensions"][0]
        del dimension["topic"]
        dimension |= {"table": "dw.dim", "query": {"sql": "select * from source"}, "snapshot": "full"}
        database.query(baselines.SOURCE_TABLE)
        runner.phases = [make_initial_load(size)] + [
            EventSeries(CHANGE_COUNT, f"(n * {size // CHANGE_COUNT} + {sample}) % {size}", f"{sample * 2 * size} + n")
            for sample in range(1, SAMPLE_COUNT + 1)
        ]
        for events in runner.phases:
            baselines.update_source(database, events)
            seconds = time_command(runner.build_command("run", "--once"))
            dbt_seconds = tool_baselines.time_dbt_snapshot(environment, database, closes_absent_keys=True)
            if events is not runner.phases[0]:
                name = f"A full snapshot, {CHANGE_COUNT:,} rows changed"
                yield Comparison(name, "`dbt snapshot`", size, seconds, dbt_seconds, 4)
        runner.verify_table(table="dw.dim")
        verification.verify_table(
            environment.scratch_database, database, runner.row_format, runner.phases, period=tool_baselines.DBT_PERIOD
        )
