"""Searches a database for personal data, and interrupts maintenance commands."""

import subprocess

from .pipeline import Pipeline
from .postgres import Database, find_postgres_bin_directory


def find_in_dump(database: Database, *texts: str) -> list[str]:
    """Returns those of `texts` that a pg_dump has as text, or in a bytea."""
    command = [find_postgres_bin_directory() / "pg_dump", database.get_url()]
    dump = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return [text for text in texts if text in dump or text.encode().hex() in dump]


def kill_while_blocked(pipeline: Pipeline, table: str, command: str, *arguments: str) -> None:
    """Kills `tidemark COMMAND` in the transaction that first writes `table`."""
    pipeline.kafka.flush()
    with pipeline.database.connect(autocommit=False) as connection:
        connection.execute(f"lock table {table} in exclusive mode")
        run = pipeline.program.start(command, pipeline.write_config(), *arguments)
        run.wait_until(lambda: pipeline.database.count_lock_waiters(table))
        run.kill()
