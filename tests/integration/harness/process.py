"""Child processes that terminate with the test process, port allocation, and polling."""

import random
import re
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

HOST = "127.0.0.1"
TIMEOUT_SECONDS = 120.0

# The parent-death signal is sent when the spawning thread exits, so one long-lived thread spawns all children.
_launcher = ThreadPoolExecutor(1)


def spawn_process(
    command: Sequence, *, user: str | None = None, parent_death_signal: str = "KILL", **options: Any
) -> subprocess.Popen:
    """Starts a child that receives `parent_death_signal` when this process exits, even after SIGKILL."""
    user_options = ["--reuid", user, "--regid", user, "--clear-groups"] if user else []
    wrapped_command = ["setpriv", *user_options, "--pdeathsig", parent_death_signal, *map(str, command)]
    return _launcher.submit(subprocess.Popen, wrapped_command, **options).result()


def build_java_command(jar_directory: Path, main_class: str, *arguments: Any, options: Sequence[str] = ()) -> list:
    """Returns a JVM command tuned for fast startup and a small heap. `options` override those defaults."""
    default_options = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
    log_level_option = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
    return ["java", *default_options, log_level_option, *options, "-cp", f"{jar_directory}/*", main_class, *arguments]


def write_properties(path: Path, settings: dict) -> Path:
    path.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    return path


def find_free_port() -> int:
    """Returns an unused port below the ephemeral range, so that no outgoing connection binds it during a restart."""
    while True:
        port = random.SystemRandom().randrange(10_000, 32_000)
        with socket.socket() as probe:
            try:
                probe.bind((HOST, port))
            except OSError:
                continue
        return port


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def read_peak_memory_bytes(pid: int) -> int:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


def wait_until(
    condition: Callable[[], Any], description: str = "the condition", timeout_seconds: float = TIMEOUT_SECONDS
) -> Any:
    """Polls `condition` and returns its first truthy result."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"timed out after {timeout_seconds:g} s waiting for {description}")
        time.sleep(0.02)
    return result


class Service:
    """A server that keeps its data across restarts. As a context manager, it is started on entry and killed on exit."""

    stop_signal = signal.SIGTERM
    kill_signal = signal.SIGKILL

    def __init__(self, directory: Path, command: Sequence, user: str | None = None) -> None:
        self.log_path = directory / "server.log"
        self.directory = directory
        self._command = command
        self._user = user
        self._process: subprocess.Popen | None = None

    def is_ready(self) -> bool:
        raise NotImplementedError

    def start(self) -> None:
        parent_death_signal = self.kill_signal.name.removeprefix("SIG")
        with open(self.log_path, "ab") as log:
            options = {"cwd": self.directory, "stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self._process = spawn_process(
                self._command, user=self._user, parent_death_signal=parent_death_signal, **options
            )
        try:
            self.wait_until(self.is_ready, f"{type(self).__name__} to start")
        except BaseException:
            self.kill()
            raise

    def wait_until(self, condition: Callable[[], Any], description: str) -> Any:
        """Polls `condition`. Fails as soon as the server exits, and attaches the server log to the error."""
        try:
            result = wait_until(lambda: self._process.poll() is not None or condition(), description)
            assert self._process.poll() is None, f"{type(self).__name__} exited while waiting for {description}"
        except (AssertionError, TimeoutError) as error:
            error.add_note(self.log_path.read_text(errors="replace")[-6000:])
            raise
        return result

    def stop(self) -> None:
        self._terminate(self.stop_signal)

    def kill(self) -> None:
        self._terminate(self.kill_signal)

    def restart(self) -> None:
        self.stop()
        self.start()

    def crash_and_restart(self) -> None:
        """Kills the server, restarts it and waits until it has recovered."""
        self.kill()
        self.start()

    def _terminate(self, signal_number: signal.Signals) -> None:
        if self._process:
            self._process.send_signal(signal_number)
            self._process.wait(TIMEOUT_SECONDS)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_: Any) -> None:
        self.kill()
