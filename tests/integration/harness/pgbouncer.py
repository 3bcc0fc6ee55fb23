"""PgBouncer in front of one database."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from .postgres import Database
from .process import HOST, Service, find_free_port, is_listening


class PgBouncer(Service):
    def __init__(self, database: Database, pool_mode: str) -> None:
        self.port = find_free_port()
        directory = Path(tempfile.mkdtemp(prefix="tidemark-pgbouncer-"))
        directory.chmod(0o755)
        (directory / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={HOST} port={database.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = {HOST}\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_type = any\npool_mode = {pool_mode}\n"
        )
        # PgBouncer does not run as root.
        super().__init__(directory, ["/usr/sbin/pgbouncer", "pgbouncer.ini"], "postgres" if os.geteuid() == 0 else None)

    def is_ready(self) -> bool:
        return is_listening(self.port)

    def __exit__(self, *_: Any) -> None:
        self.kill()
        shutil.rmtree(self.directory)
