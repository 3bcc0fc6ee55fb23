"""The baselines dbt, dlt and SQLMesh, each timed as a whole command that reads a table or a file."""

import itertools
import os
from pathlib import Path

import yaml

from baselines import ROW_FORMAT, SOURCE_TABLE, run_sequentially, update_source
from environment import BenchmarkEnvironment, vacuum_and_checkpoint
from harness import cache
from harness.postgres import Database
from runner import time_command
from workload import EventSeries

DBT_SNAPSHOT = """{% snapshot dim %}
{{ config(target_schema='public', unique_key='id', strategy='timestamp', updated_at='updated_at',
          indexes=[{'columns': ['id', 'dbt_valid_to']}, {'columns': ['dbt_scd_id'], 'unique': true}]) }}
select * from public.source
{% endsnapshot %}"""
DBT_PERIOD = ("dbt_valid_from", "dbt_valid_to")
SQLMESH_MODEL = """model (
  name dw.dim,
  start '2020-02-01',
  kind SCD_TYPE_2_BY_TIME (unique_key id, updated_at_as_valid_from true, time_data_type timestamptz)
);
select {columns} from public.source"""


def increase_work_mem(database: Database) -> None:
    """With a smaller work_mem, dbt's joins spill to disk and dlt's NOT IN takes quadratic time."""
    database.query(f"alter database {database.name} set work_mem = '256MB'")


def time_dbt_snapshot(environment: BenchmarkEnvironment, database: Database, *, closes_absent_keys: bool) -> float:
    """Uses the timestamp strategy and indexes on the snapshot table. Only the first call parses the project."""
    project = environment.directory / f"dbt-{database.name}"
    if not project.exists():
        (project / "snapshots").mkdir(parents=True)
        (project / "snapshots/dim.sql").write_text(DBT_SNAPSHOT)
        settings = {"name": "bench", "profile": "bench", "flags": {"send_anonymous_usage_stats": False}}
        settings["snapshots"] = {"+hard_deletes": "invalidate" if closes_absent_keys else "ignore"}
        (project / "dbt_project.yml").write_text(yaml.safe_dump(settings))
        target = {"type": "postgres", "host": "127.0.0.1", "port": database.port, "user": "postgres", "password": ""}
        target |= {"dbname": database.name, "schema": "public"}
        (project / "profiles.yml").write_text(yaml.safe_dump({"bench": {"target": "t", "outputs": {"t": target}}}))
        increase_work_mem(database)
    return time_command([cache.install_dbt(), "--no-version-check", "snapshot", "--profiles-dir", "."], cwd=project)


def time_dbt(environment: BenchmarkEnvironment, phases: list[EventSeries]) -> list[float]:
    def time_phase(database: Database, events: EventSeries) -> float:
        update_source(database, events)
        return time_dbt_snapshot(environment, database, closes_absent_keys=False)

    return run_sequentially(environment, phases, time_phase, SOURCE_TABLE, period=DBT_PERIOD)


def time_dlt(environment: BenchmarkEnvironment, phases: list[EventSeries]) -> list[float]:
    """Loads only changed rows, as Arrow tables with a precomputed row version. dlt dates versions by load time."""
    python = cache.install_python_tool("dlt", "dlt[postgres,parquet]~=1.34.0") / "python"

    def time_phase(database: Database, events: EventSeries) -> float:
        path = environment.export_query(
            f"select *, id || '-' || balance as version from ({ROW_FORMAT.build_select_sql(events)}) r", "csv header"
        )
        increase_work_mem(database)
        vacuum_and_checkpoint(database)
        script = Path(__file__).with_name("dlt_scd2.py")
        seconds = time_command(
            [python, script, database.get_url(), path, environment.directory / database.name],
            env=os.environ | {"RUNTIME__DLTHUB_TELEMETRY": "false"},
        )
        database.query(
            "create index if not exists by_key on dw.dim (id); create index if not exists v on dw.dim (version)"
        )
        return seconds

    return run_sequentially(environment, phases, time_phase, "select", table="dw.dim", period=None)


def time_sqlmesh(environment: BenchmarkEnvironment, phases: list[EventSeries]) -> list[float]:
    """Uses SCD_TYPE_2_BY_TIME, with one daily interval for each phase."""
    python = cache.install_python_tool("sqlmesh", "sqlmesh[postgres]~=0.236.4") / "python"
    days = itertools.count(2)

    def time_phase(database: Database, events: EventSeries) -> float:
        project = environment.directory / f"sqlmesh-{database.name}"
        if not project.exists():
            (project / "models").mkdir(parents=True)
            columns = ", ".join(f"{column.name}::{column.type}" for column in ROW_FORMAT.columns)
            (project / "models/dim.sql").write_text(SQLMESH_MODEL.format(columns=columns))
            connection = {"type": "postgres", "host": "127.0.0.1", "port": database.port, "database": database.name}
            settings = {
                "gateways": {"bench": {"connection": connection | {"user": "postgres", "password": ""}}},
                "model_defaults": {"dialect": "postgres"},
            }
            (project / "config.yaml").write_text(yaml.safe_dump(settings))
            increase_work_mem(database)
        update_source(database, events)
        script = Path(__file__).with_name("sqlmesh_scd2.py")
        variables = {"SQLMESH_HOME": str(project / "home"), "SQLMESH__DISABLE_ANONYMIZED_ANALYTICS": "true"}
        return time_command([python, script, project, f"2020-02-{next(days):02}"], env=os.environ | variables)

    return run_sequentially(environment, phases, time_phase, SOURCE_TABLE, table="dw.dim")
