"""A temporary MySQL server with binary logging."""

import subprocess
from pathlib import Path

import pymysql

from .cache import install_mysql
from .process import HOST, Service, find_free_port

DEFAULT_SETTINGS = {
    "user": "root",
    "bind-address": HOST,
    "mysqlx": "OFF",
    "default-time-zone": "+00:00",
    "innodb-flush-log-at-trx-commit": 0,
    "sync-binlog": 0,
}


class MySql(Service):
    def __init__(self, directory: Path, settings: dict) -> None:
        self.port = find_free_port()
        instance_settings = {"port": self.port, "datadir": directory / "data", "socket": "mysql.sock"}
        options = [f"--{name}={value}" for name, value in (DEFAULT_SETTINGS | instance_settings | settings).items()]
        command = [install_mysql(), "--no-defaults", *options]
        subprocess.run([*command, "--initialize-insecure"], check=True, capture_output=True)
        super().__init__(directory, command)

    def query(self, *statements: str) -> list[tuple]:
        """Runs `statements` in one transaction and returns the rows of the last one."""
        with pymysql.connect(host=HOST, port=self.port, user="root", ssl_disabled=True) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            connection.commit()
            return list(cursor.fetchall())

    def is_ready(self) -> bool:
        try:
            return bool(self.query("select 1"))
        except pymysql.OperationalError:
            return False
