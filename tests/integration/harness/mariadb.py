"""A temporary MariaDB server, from Debian's package, for ODBC queries."""

import subprocess
from pathlib import Path

import pymysql

from .process import HOST, Service, find_free_port

INNODB_OPTIONS = ["--innodb-log-file-size=8M", "--innodb-flush-method=nosync"]
SETTINGS = {
    "user": "root",
    "bind-address": HOST,
    "socket": "mariadb.sock",
    "default-time-zone": "+00:00",
    "character-set-server": "utf8mb4",
    "skip-name-resolve": "ON",
}


class MariaDb(Service):
    """The user root has no password."""

    def __init__(self, directory: Path) -> None:
        self.port = find_free_port()
        common_options = ["--no-defaults", f"--datadir={directory / 'data'}", *INNODB_OPTIONS]
        install_options = ["--auth-root-authentication-method=normal", "--skip-test-db", "--debug-no-sync"]
        subprocess.run(["mariadb-install-db", *common_options, *install_options], check=True, capture_output=True)
        options = [f"--{name}={value}" for name, value in (SETTINGS | {"port": self.port}).items()]
        super().__init__(directory, ["/usr/sbin/mariadbd", *common_options, *options])

    def connect(self, database: str | None = None) -> pymysql.Connection:
        return pymysql.connect(host=HOST, port=self.port, user="root", database=database, ssl_disabled=True)

    def query(self, *statements: str, database: str | None = None) -> list[tuple]:
        """Runs `statements` in one transaction and returns the rows of the last one."""
        with self.connect(database) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            connection.commit()
            return list(cursor.fetchall())

    def get_connection_string(self, database: str, *, port: int | None = None, login: str = "UID=root") -> str:
        return f"DRIVER={{MariaDB Unicode}};SERVER={HOST};PORT={port or self.port};DATABASE={database};{login}"

    def is_ready(self) -> bool:
        try:
            return bool(self.query("select 1"))
        except pymysql.OperationalError:
            return False
