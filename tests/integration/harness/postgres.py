"""A temporary PostgreSQL server and its databases."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psycopg

from .certificates import Certificates
from .process import HOST, Service, find_free_port

DEFAULT_SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "max_connections": 300,
    "timezone": "UTC",
    "wal_level": "logical",
    # A server crash loses nothing without fsync; only an operating system crash would.
    "fsync": "off",
}


def find_postgres_bin_directory() -> Path:
    if override := os.environ.get("TIDEMARK_POSTGRES_BIN"):
        return Path(override)
    return max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3])).parent


class Database:
    """A new, empty database, accessed as the superuser."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.name = f"test_{uuid.uuid4().hex[:12]}"
        self._execute_admin_sql(f"create database {self.name}")

    def get_url(self, *, port: int | None = None, user: str = "postgres") -> str:
        return f"postgresql://{user}@{HOST}:{port or self.port}/{self.name}"

    def connect(self, *, autocommit: bool = True) -> psycopg.Connection:
        return psycopg.connect(self.get_url(), autocommit=autocommit)

    def query(self, sql: str, parameters: Any = None) -> list[tuple]:
        """Executes `sql` on a new connection, so that it works across server crashes."""
        with self.connect() as connection:
            cursor = connection.execute(sql, parameters)
            return cursor.fetchall() if cursor.description else []

    def query_value(self, sql: str, parameters: Any = None) -> Any:
        [(value,)] = self.query(sql, parameters)
        return value

    def count_lock_waiters(self, table: str) -> int:
        return self.query_value("select count(*) from pg_locks where relation = %s::regclass and not granted", [table])

    def drop(self) -> None:
        self._execute_admin_sql(f"drop database {self.name} with (force)")

    def _execute_admin_sql(self, sql: str) -> None:
        with psycopg.connect(host=HOST, port=self.port, user="postgres", autocommit=True) as connection:
            connection.execute(sql)


class Postgres(Service):
    """The role `postgres` is trusted; other roles need a password. `certificates` enables TLS."""

    stop_signal = signal.SIGINT
    kill_signal = signal.SIGQUIT  # Immediate shutdown: the next start performs crash recovery.

    def __init__(self, settings: dict | None = None, certificates: Certificates | None = None) -> None:
        self.port = find_free_port()
        self.bin_directory = find_postgres_bin_directory()
        # PostgreSQL does not run as root, and the user `postgres` cannot access pytest's temporary directories.
        owner = "postgres" if os.geteuid() == 0 else None
        directory = Path(tempfile.mkdtemp(prefix="tidemark-postgres-"))
        rules = ["all,replication postgres samehost trust", "all all samehost scram-sha-256"]
        (directory / "hba.conf").write_text("".join(f"host {rule}\n" for rule in rules))
        server_settings = DEFAULT_SETTINGS | {"port": self.port, "hba_file": directory / "hba.conf"}
        if certificates:
            files = {"cert": certificates.server, "key": certificates.server_key, "ca": certificates.ca}
            server_settings |= {"ssl": "on"} | {
                f"ssl_{kind}_file": shutil.copy(path, directory) for kind, path in files.items()
            }
        if owner:
            for path in [directory, *directory.iterdir()]:
                shutil.chown(path, owner)
        initdb_command = [
            self.bin_directory / "initdb",
            "--no-sync",
            "-U",
            "postgres",
            "-A",
            "trust",
            "--locale=C.UTF-8",
            "data",
        ]
        subprocess.run(initdb_command, user=owner, cwd=directory, check=True, stdout=subprocess.DEVNULL)
        options = [f"--{name}={value}" for name, value in (server_settings | (settings or {})).items()]
        super().__init__(directory, [self.bin_directory / "postgres", "-D", "data", *options], owner)

    def is_ready(self) -> bool:
        try:
            psycopg.connect(host=HOST, port=self.port, user="postgres").close()
        except psycopg.OperationalError:
            return False
        return True

    def create_backup(self) -> Callable[[], None]:
        """Takes a base backup and returns a function that restores it, like a failover to a lagging replica."""
        command = [self.bin_directory / "pg_basebackup", "-h", HOST, "-p", str(self.port), "-U", "postgres"]
        options = ["--pgdata=backup", "--checkpoint=fast", "--no-sync"]
        subprocess.run([*command, *options], user=self._user, cwd=self.directory, check=True)

        def restore_backup() -> None:
            self.kill()
            shutil.rmtree(self.directory / "data")
            (self.directory / "backup").rename(self.directory / "data")
            self.start()

        return restore_backup

    def create_database(self) -> Database:
        return Database(self.port)

    def __exit__(self, *_: Any) -> None:
        self.kill()
        shutil.rmtree(self.directory)
