"""Verifies a benchmark's table against the expected rows, computed from the events in SQL."""

from functools import cache

from harness.postgres import Database
from workload import EventSeries, RowFormat


def build_digest_sql(columns: list[str], source: str) -> str:
    return f"select count(*), sum(hash_record_extended(row({', '.join(columns)}), 0)) from {source}"


@cache
def _query_cached(scratch_database: Database, sql: str) -> list:
    return scratch_database.query(sql)


def verify_table(
    scratch_database: Database,
    database: Database,
    row_format: RowFormat,
    phases: list[EventSeries],
    *,
    table: str = "dim",
    period: tuple[str, str] | None = ("valid_from", "valid_to"),
    keeps_history: bool = True,
) -> None:
    """Assumes that every event creates a version. Columns with their own policy are not compared."""
    compared_columns = [
        column.name for column in row_format.columns if column.name not in row_format.dimension.get("columns", {})
    ]
    key = ", ".join(column.name for column in row_format.key)
    events = " union all ".join(row_format.build_select_sql(events) for events in dict.fromkeys(phases))
    history = f"select *, lead(updated_at) over (partition by {key} order by updated_at) as until from ({events}) e"
    source = f"({history}) h" + ("" if keeps_history else " where until is null")
    has_period = keeps_history and period
    expected = _query_cached(
        scratch_database, build_digest_sql(compared_columns + (["updated_at", "until"] if has_period else []), source)
    )
    actual = database.query(
        build_digest_sql(compared_columns + ([f"{end}::timestamptz" for end in period] if has_period else []), table)
    )
    assert actual == expected, f"{table} differs from the events: got {actual}, expected {expected}"
