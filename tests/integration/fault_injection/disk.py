"""Storage for a database's tables that can be filled on demand."""

import contextlib
import shutil
import subprocess

from harness.postgres import Database, Postgres

DISK_FULL_TRIGGER = """
    create or replace function public.no_space() returns trigger language plpgsql
    as $$ begin raise disk_full using message = 'No space left on device'; end $$;
    create trigger no_space before update on tidemark.state_offsets execute function public.no_space()
"""


class FillableDisk:
    """A tablespace on a tmpfs. If mounting is not permitted, a trigger raises the same `disk_full` error."""

    def __init__(self, postgres: Postgres, database: Database) -> None:
        self.database, self.directory = database, postgres.directory / "disk"
        self.directory.mkdir()
        owner = postgres.directory.stat()
        command = ["mount", "-t", "tmpfs", "-o", f"size=1g,mode=700,uid={owner.st_uid}", "tmpfs", self.directory]
        self.is_mounted = subprocess.run(command, capture_output=True, check=False).returncode == 0
        if self.is_mounted:
            database.query(f"create tablespace disk location '{self.directory}'")
            database.query(f"alter database {database.name} set default_tablespace = disk")

    def _resize(self, size_bytes: int) -> None:
        subprocess.run(["mount", "-o", f"remount,size={size_bytes}", self.directory], check=True)

    @contextlib.contextmanager
    def fill_temporarily(self):
        if not self.is_mounted:
            self.database.query(DISK_FULL_TRIGGER)
            yield
            self.database.query("drop trigger no_space on tidemark.state_offsets")
            return
        padding_file = self.directory / "padding"
        self._resize(shutil.disk_usage(self.directory).used + (4 << 20))
        with contextlib.suppress(OSError):
            padding_file.write_bytes(bytes(8 << 20))
        yield
        self._resize(1 << 30)
        padding_file.unlink()

    def __enter__(self) -> FillableDisk:
        return self

    def __exit__(self, *_) -> None:
        if self.is_mounted:
            subprocess.run(["umount", "--lazy", self.directory], check=True)
