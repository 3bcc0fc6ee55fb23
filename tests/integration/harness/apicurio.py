"""A real Apicurio Registry with in-memory storage, as a replacement for the mock in registry.py."""

import json
import shutil
import subprocess
import uuid
from pathlib import Path
from typing import Any
from urllib.error import URLError
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

from .cache import install_cached
from .process import HOST, Service, build_java_command, find_free_port
from .proxy import Proxy
from .registry import APICURIO_PATH
from .schemas import RegisteredSchema, SchemaStore

PROJECT_DIRECTORY = Path(__file__).parent / "jars/apicurio"
CONFLUENT_PATH = "/apis/ccompat/v6"
# This release's Quarkus plugin fails under Maven 3.10, so it is built with the distribution's Maven 3.8 and Java 17.
MAVEN_PATH = "/usr/share/maven/bin/mvn"


def find_java_17_home() -> Path:
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    return Path(f"/usr/lib/jvm/java-17-openjdk-{architecture}")


def build_apicurio() -> Path:
    """Returns the directory of the runner jar, which is built on first use."""

    def run_maven(directory: Path) -> None:
        shutil.copytree(PROJECT_DIRECTORY, directory)
        maven = [MAVEN_PATH, "--batch-mode", "--quiet", "--global-settings", "settings.xml", "package"]
        subprocess.run(["nice", "env", f"JAVA_HOME={find_java_17_home()}", *maven], cwd=directory, check=True)

    sources = "".join(path.read_text() for path in sorted(PROJECT_DIRECTORY.rglob("*.*")))
    return install_cached("apicurio", sources, run_maven) / "target"


class ApicurioServer(Service):
    def __init__(self, directory: Path) -> None:
        self.port = find_free_port()
        options = [f"-Dquarkus.http.host={HOST}", f"-Dquarkus.http.port={self.port}"]
        _, *arguments = build_java_command(build_apicurio(), "io.quarkus.runner.GeneratedMain", options=options)
        super().__init__(directory, [find_java_17_home() / "bin/java", *arguments])

    def send_request(self, path: str, body: dict | None = None) -> Any:
        """Sends a POST if there is a `body`, and otherwise a GET. Returns the parsed response."""
        data = None if body is None else json.dumps(body).encode()
        request = Request(f"http://{HOST}:{self.port}{path}", data, {"Content-Type": "application/json"})
        with build_opener(ProxyHandler({})).open(request) as response:
            return json.load(response)

    def is_ready(self) -> bool:
        try:
            return self.send_request("/health/ready")["status"] == "UP"
        except URLError, ConnectionError:
            return False


class Apicurio(SchemaStore):
    """Registers schemas in `server`, and keeps a copy for the tests' encoders. Clients connect through `proxy`."""

    supports_guids = False

    def __init__(self, server: ApicurioServer, proxy: Proxy) -> None:
        super().__init__()
        self._server, self._proxy = server, proxy
        self.url = f"http://{HOST}:{proxy.port}{CONFLUENT_PATH}"
        self.apicurio_url = f"http://{HOST}:{proxy.port}{APICURIO_PATH}"
        self._offset_global_ids()

    def _offset_global_ids(self) -> None:
        """Makes later global ids differ from content ids, so that a lookup of the wrong kind fails a test."""
        for subject in ("first", "second"):
            self.register('"null"', subject)

    def register(
        self, schema: dict | list | str, subject: str = "test", references: list[dict] | None = None
    ) -> RegisteredSchema:
        body = {"schema": schema if isinstance(schema, str) else json.dumps(schema), "references": references or []}
        response = self._server.send_request(f"{CONFLUENT_PATH}/subjects/{quote(subject, safe='')}/versions", body)
        registered = RegisteredSchema(response["id"], uuid.UUID(int=0), body["schema"], body["references"])
        self.schemas_by_id[registered.id] = registered
        self.subjects.setdefault(subject, []).append(registered)
        return registered

    def get_global_id(self, registered: RegisteredSchema) -> int:
        subject = next(subject for subject, versions in self.subjects.items() if registered in versions)
        path = f"/groups/default/artifacts/{quote(subject, safe='')}/versions/{self.get_version(subject, registered)}"
        return self._server.send_request(f"{APICURIO_PATH}{path}/meta")["globalId"]

    def rebuild(self) -> None:
        """Restarts the server, which loses every schema, so that ids are reused."""
        self._server.crash_and_restart()
        self.schemas_by_id.clear()
        self.subjects.clear()
        self._offset_global_ids()

    def set_reachable(self, is_reachable: bool) -> None:
        self._proxy.refuses_connections = not is_reachable
        self._proxy.disconnect_clients()
