"""A mock schema registry: Confluent's HTTP API, and Apicurio's endpoints that register and fetch a schema."""

import base64
import json
import re
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote, urlsplit

from .certificates import Certificates
from .process import HOST
from .schemas import RegisteredSchema, SchemaStore

APICURIO_PATH = "/apis/registry/v2"


class RegistryError(Exception):
    """An error response. The first three digits of a Confluent error `code` are the HTTP status."""

    def __init__(self, code: int, message: str) -> None:
        self.http_status = int(str(code)[:3])
        self.body = {"error_code": code, "message": message}


def describe_schema(registered: RegisteredSchema | None) -> dict:
    if not registered:
        raise RegistryError(40403, "Schema not found")
    references = {"references": registered.references} if registered.references else {}
    return {"guid": str(registered.guid), "schema": registered.text, **references}


class RegistryHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_request(self) -> None:
        self.registry: Registry = self.server.registry
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.registry.requests.append(f"{self.command} {self.path}")
        if self.registry.outage is True:
            self.close_connection = True
            return
        try:
            http_status, response = 200, self.route_request()
        except RegistryError as error:
            http_status, response = error.http_status, error.body
        content = json.dumps(response).encode()
        self.send_response(http_status)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = handle_request

    def route_request(self) -> Any:
        if self.registry.outage:
            raise RegistryError(self.registry.outage, "Outage")
        if self.registry.authorization not in (None, self.headers.get("Authorization")):
            raise RegistryError(401, "Unauthorized")
        routes = {
            r"GET /schemas/ids/(\d+)": self.get_schema_by_id,
            r"GET /schemas/guids/([^/]+)": self.get_schema_by_guid,
            r"GET /subjects": lambda: list(self.registry.subjects),
            r"GET /subjects/([^/]+)/versions": lambda subject: list(range(1, len(self.list_versions(subject)) + 1)),
            r"GET /subjects/([^/]+)/versions/(\d+|latest)": self.get_schema_by_version,
            r"POST /subjects/([^/]+)": self.look_up_schema,
            r"POST /subjects/([^/]+)/versions": self.register_schema,
            rf"GET {APICURIO_PATH}/ids/(?:global|content)Ids/(\d+)": self.get_artifact_content,
            rf"GET {APICURIO_PATH}/ids/contentIds/(\d+)/references/?": self.list_artifact_references,
            rf"POST {APICURIO_PATH}/groups/([^/]+)/artifacts": self.register_artifact,
        }
        for pattern, action in routes.items():
            if match := re.fullmatch(pattern, f"{self.command} {urlsplit(self.path).path}"):
                return action(*map(unquote, match.groups()))
        raise RegistryError(404, "HTTP 404 Not Found")

    def list_versions(self, subject: str) -> list[RegisteredSchema]:
        if subject not in self.registry.subjects:
            raise RegistryError(40401, f"Subject '{subject}' not found.")
        return self.registry.subjects[subject]

    def describe_version(self, subject: str, registered: RegisteredSchema | None) -> dict:
        schema = describe_schema(registered if registered in self.list_versions(subject) else None)
        return {
            "subject": subject,
            "version": self.registry.get_version(subject, registered),
            "id": registered.id,
            **schema,
        }

    def get_schema_by_id(self, schema_id: str) -> dict:
        rules = {"ruleSet": self.registry.rule_set} if self.registry.rule_set else {}
        return describe_schema(self.registry.schemas_by_id.get(int(schema_id))) | rules

    def get_schema_by_guid(self, guid: str) -> dict:
        return describe_schema(
            next(
                (registered for registered in [*self.registry.schemas_by_id.values()] if str(registered.guid) == guid),
                None,
            )
        )

    def get_schema_by_version(self, subject: str, version: str) -> dict:
        versions = self.list_versions(subject)
        version_number = len(versions) if version == "latest" else int(version)
        if not 1 <= version_number <= len(versions):
            raise RegistryError(40402, f"Version {version_number} not found.")
        return self.describe_version(subject, versions[version_number - 1])

    def look_up_schema(self, subject: str) -> dict:
        request = json.loads(self.body)
        return self.describe_version(subject, self.registry.find_schema(request["schema"], request.get("references")))

    def register_schema(self, subject: str) -> dict:
        request = json.loads(self.body)
        registered = self.registry.register(request["schema"], subject, request.get("references"))
        return self.describe_version(subject, registered)

    def get_artifact_content(self, schema_id: str) -> Any:
        return json.loads(describe_schema(self.registry.schemas_by_id.get(int(schema_id)))["schema"])

    def list_artifact_references(self, schema_id: str) -> list[dict]:
        references = describe_schema(self.registry.schemas_by_id.get(int(schema_id))).get("references", [])
        return [
            {"name": reference["name"], "artifactId": reference["subject"], "version": str(reference["version"])}
            for reference in references
        ]

    def register_artifact(self, group: str) -> dict:
        """An artifact is stored as a subject, and a schema's global id equals its content id."""
        subject = self.headers["X-Registry-ArtifactId"]
        is_wrapped = "extended" in self.headers["Content-Type"]
        request = json.loads(self.body) if is_wrapped else {"content": self.body.decode()}
        references = [
            {"name": reference["name"], "subject": reference["artifactId"], "version": int(reference["version"])}
            for reference in request.get("references") or []
        ]
        registered = self.registry.register(request["content"], subject, references)
        version = str(self.registry.get_version(subject, registered))
        return {
            "groupId": group,
            "id": subject,
            "version": version,
            "globalId": registered.id,
            "contentId": registered.id,
        }

    def log_message(self, *_: Any) -> None:
        pass


class RegistryServer(ThreadingHTTPServer):
    request_queue_size = 128
    registry: Registry


class Registry(SchemaStore):
    """A registry on loopback. `requests` records the method and path of each request.

    Set `outage` to an HTTP status to fail every request with it, or to True to close connections without a response.
    """

    supports_guids = True

    def __init__(self, certificates: Certificates | None = None, *, client_certificate: bool = False) -> None:
        super().__init__()
        self.outage: bool | int = False
        self.authorization: str | None = None
        self.rule_set: dict | None = None
        self.requests: list[str] = []
        self._server = RegistryServer((HOST, 0), RegistryHandler)
        self._server.registry = self
        self.port = self._server.server_port
        self.url = f"{'https' if certificates else 'http'}://{HOST}:{self.port}"
        self.apicurio_url = self.url + APICURIO_PATH
        if certificates:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificates.ca)
            context.load_cert_chain(certificates.server, certificates.server_key)
            context.verify_mode = ssl.CERT_REQUIRED if client_certificate else ssl.CERT_NONE
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)

    def get_global_id(self, registered: RegisteredSchema) -> int:
        return registered.id

    def rebuild(self) -> None:
        """Deletes every schema, so that ids are reused."""
        self.schemas_by_id.clear()

    def set_reachable(self, is_reachable: bool) -> None:
        self.outage = not is_reachable

    def require_basic(self, user: str, password: str) -> None:
        self.authorization = "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()

    def require_bearer(self, token: str) -> None:
        self.authorization = f"Bearer {token}"

    def __enter__(self) -> Registry:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: Any) -> None:
        self._server.shutdown()
        self._server.server_close()
