"""Queries that read a pipeline's dimension table."""

from datetime import datetime

from .pipeline import Pipeline
from .process import wait_until


def read_version_values(pipeline: Pipeline) -> list:
    """Returns the column `v` of every version, ordered by key and valid_from."""
    return [row[-1] for row in pipeline.read_history()]


def read_rows_as_of(pipeline: Pipeline, columns: str, time: datetime) -> list[tuple]:
    period = "valid_from <= %(time)s and (valid_to is null or valid_to > %(time)s)"
    return pipeline.query(
        f"select {columns} from {pipeline.dimension['table']} where {period} order by 1", {"time": time}
    )


def read_current_rows(pipeline: Pipeline, columns: str) -> list[tuple]:
    is_open = "is_current" if pipeline.dimension.get("type", 2) == 2 else "true"
    return pipeline.query(f"select {columns} from {pipeline.dimension['table']} where {is_open} order by 1")


def read_text_rows(
    pipeline: Pipeline, columns: str, order: str = "id, valid_from", table: str | None = None
) -> list[str]:
    """Returns each row as its values joined by `|`. NULL is empty, and a time of midnight is omitted."""
    source = table or pipeline.dimension["table"]
    rows = pipeline.query(
        f"select array_to_string(array[{_cast_to_text(columns)}], '|', '') from {source} order by {order}"
    )
    return [text.replace(" 00:00:00+00", "").replace(" 00:00:00", "") for (text,) in rows]


def read_column_types(pipeline: Pipeline) -> dict[str, str]:
    sql = """select attname, format_type(atttypid, atttypmod) from pg_attribute
             where attrelid = %s::regclass and attnum > 0 and not attisdropped order by attnum"""
    return dict(pipeline.query(sql, [pipeline.dimension["table"]]))


def count_rows_read(pipeline: Pipeline, table_pattern: str) -> int:
    """Waits for all other sessions to end first, because a session flushes its statistics on exit."""
    other_sessions_sql = (
        "select count(*) from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()"
    )
    wait_until(
        lambda: not pipeline.query_value(f"{other_sessions_sql} and backend_type = 'client backend'"),
        "the sessions to end",
    )
    sql = "select sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) from pg_stat_user_tables where relname ~ %s"
    return pipeline.query_value(sql, [table_pattern])


def _cast_to_text(columns: str) -> str:
    return ", ".join(f"({column})::text" for column in columns.split(", "))
