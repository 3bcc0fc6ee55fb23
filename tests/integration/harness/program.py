"""Runs the tidemark binary as a child process."""

import os
import signal
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .process import TIMEOUT_SECONDS, spawn_process, wait_until

REPOSITORY_ROOT = Path(__file__).resolve().parents[3]
SANITIZER_STATUS = 99
SANITIZER_ENVIRONMENT = {
    f"{name}_OPTIONS": f"halt_on_error=1:exitcode={SANITIZER_STATUS}" for name in ("ASAN", "UBSAN", "TSAN")
}
SANITIZER_ENVIRONMENT["TSAN_OPTIONS"] += f":suppressions={REPOSITORY_ROOT}/tests/tsan/suppressions"


class Run:
    """One tidemark process. Its output is redirected to files, which can be read while it runs."""

    def __init__(self, command: list, path_prefix: Path, stdin: str | bytes, env: dict) -> None:
        self.command = command
        stdin_path, self._stdout_path, self._stderr_path = (
            path_prefix.with_suffix(suffix) for suffix in (".in", ".out", ".err")
        )
        stdin_path.write_bytes(stdin.encode() if isinstance(stdin, str) else stdin)
        with (
            open(stdin_path) as stdin_file,
            open(self._stdout_path, "w") as stdout_file,
            open(self._stderr_path, "w") as stderr_file,
        ):
            streams = {"stdin": stdin_file, "stdout": stdout_file, "stderr": stderr_file}
            self.process = spawn_process(
                command, cwd=path_prefix.parent, env=SANITIZER_ENVIRONMENT | os.environ | env, **streams
            )

    @property
    def stdout(self) -> str:
        return self._stdout_path.read_text(errors="replace")

    @property
    def stderr(self) -> str:
        return self._stderr_path.read_text(errors="replace")

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    @property
    def exit_status(self) -> int | None:
        """None while the process is running."""
        return self.process.poll()

    def format_result(self) -> str:
        return f"exit status {self.exit_status}, with output:\n{self.output[-4000:]}"

    def wait(self, expected_status: int | None = 0) -> Run:
        """Waits for the process to exit, and checks its exit status unless `expected_status` is None."""
        self.process.wait(TIMEOUT_SECONDS)
        assert expected_status in (None, self.exit_status), (
            f"expected status {expected_status}, got {self.format_result()}"
        )
        return self

    def assert_stopped(self, *phrases: str) -> None:
        """Waits for exit status 1 or 2, and checks that stderr contains all `phrases`."""
        assert self.wait(None).exit_status in (1, 2), f"expected status 1 or 2, got {self.format_result()}"
        for phrase in phrases:
            assert phrase in self.stderr, self.stderr[-4000:]

    def wait_until(self, condition: Callable[[], Any], description: str = "the condition") -> Any:
        """Polls `condition`. Fails as soon as the process exits while it is false."""

        def check_condition() -> Any:
            exit_status, result = self.exit_status, condition()
            assert result or exit_status is None, f"exited while waiting for {description}: {self.format_result()}"
            return result

        return wait_until(check_condition, description)

    def wait_for_output(self, text: str) -> None:
        self.wait_until(lambda: text in self.output, repr(text))

    def send_signal(self, signal_number: signal.Signals) -> None:
        self.process.send_signal(signal_number)

    def stop(self, expected_status: int | None = 0) -> Run:
        self.send_signal(signal.SIGTERM)
        return self.wait(expected_status)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Program:
    """Starts processes in `directory`. On context exit, kills those still running and prints the output of all."""

    def __init__(self, directory: Path) -> None:
        self.binary = Path(os.environ.get("TIDEMARK_BINARY") or REPOSITORY_ROOT / "build/tidemark").resolve()
        self.working_directory = directory
        self.runs: list[Run] = []

    def start(
        self, *arguments: Any, stdin: str | bytes = "", env: dict | None = None, wrapper: Sequence[str] = ()
    ) -> Run:
        run = Run(
            [*wrapper, self.binary, *arguments], self.working_directory / f"run-{len(self.runs)}", stdin, env or {}
        )
        self.runs.append(run)
        return run

    def run(self, *arguments: Any, expected_status: int | None = 0, **options: Any) -> Run:
        return self.start(*arguments, **options).wait(expected_status)

    def __enter__(self) -> Program:
        return self

    def __exit__(self, *_: Any) -> None:
        for run in self.runs:
            run.kill()
            print(f"$ {subprocess.list2cmdline(run.command)}\n{run.output[-4000:]}[exit status {run.exit_status}]")
        assert all(run.exit_status != SANITIZER_STATUS for run in self.runs), "a sanitizer reported an error"
