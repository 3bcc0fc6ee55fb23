"""TLS, SASL, OIDC, passwords and grants. One test covers all Kafka listeners, because a broker starts slowly."""

import json
import re
import subprocess
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from harness import model
from harness.broker import SCRAM_MECHANISMS
from harness.postgres import find_postgres_bin_directory
from harness.process import HOST
from harness.program import REPOSITORY_ROOT
from harness.records import make_record_schema

EVENTS = model.generate_flat_events(seed=4, event_count=600, key_count=20, distinct_dates=True)
SECRET = "a-secret-not-to-be-shown"


def assert_secret_not_leaked(pipeline, secret: str):
    dump_command = [find_postgres_bin_directory() / "pg_dump", pipeline.database.get_url()]
    assert secret not in subprocess.run(dump_command, check=True, capture_output=True, text=True).stdout
    assert not any(secret in run.output for run in pipeline.program.runs)


def create_role(database) -> str:
    role = f"role_{uuid.uuid4().hex[:12]}"
    database.query(f"create role {role} login password '{SECRET}'")
    return role


def test_kafka_connects_with_tls_and_sasl(create_pipeline, create_broker, certificates):
    broker = create_broker(certificates=certificates)

    def create_secured_pipeline(protocol, mechanism="PLAIN", **settings):
        pipeline = create_pipeline(kafka=broker.create_client())
        pipeline.config["kafka"] |= broker.get_client_settings(protocol, mechanism) | settings
        pipeline.send_events(EVENTS)
        return pipeline

    client_certificate_settings = {
        "ssl.certificate.location": str(certificates.client),
        "ssl.key.location": str(certificates.client_key),
    }
    for pipeline in [
        create_secured_pipeline("SSL"),
        create_secured_pipeline("SSL", **client_certificate_settings),
        create_secured_pipeline("SASL_PLAINTEXT"),
        create_secured_pipeline("SASL_SSL", debug="all"),
    ]:
        pipeline.run_once()
        assert pipeline.read_history() == model.compute_history(EVENTS)
    assert_secret_not_leaked(pipeline, pipeline.config["kafka"]["sasl.password"])
    version = re.search(r"librdkafka v(\d+)\.(\d+)\.(\d+)", pipeline.program.runs[-1].stderr).groups()
    print("librdkafka", *version)

    for mechanism in SCRAM_MECHANISMS:
        pipeline = create_secured_pipeline("SASL_SSL", mechanism)
        if tuple(map(int, version)) < (2, 6, 1):
            assert "cannot do SCRAM against Kafka 4" in pipeline.run_once(expected_status=1).stderr
        else:
            pipeline.run_once()
            assert pipeline.read_history() == model.compute_history(EVENTS)

    pipeline = create_secured_pipeline("SASL_SSL", **{"sasl.password": SECRET})
    assert "Kafka refused the login" in pipeline.start().wait(expected_status=1).stderr
    assert_secret_not_leaked(pipeline, SECRET)

    pipeline = create_secured_pipeline("SSL", **{"ssl.ca.location": str(certificates.client)})
    pipeline.start().wait_for_output("certificate verify failed")
    assert pipeline.read_offsets() == {}


def test_postgres_connects_with_tls(create_pipeline, create_postgres, certificates):
    pipeline = create_pipeline(database=create_postgres(certificates=certificates).create_database())
    pipeline.send_events(EVENTS)
    verify_full_url = f"{pipeline.database.get_url()}?sslmode=verify-full&sslrootcert="
    pipeline.config["postgres"] = f"{verify_full_url}{certificates.client}"
    run = pipeline.start()
    run.wait_for_output("certificate verify failed")
    run.kill()

    pipeline.config["postgres"] = f"{verify_full_url}{certificates.ca}"
    pipeline.wait_until_loaded(pipeline.start())
    assert pipeline.read_history() == model.compute_history(EVENTS)
    assert pipeline.query_value(
        "select bool_and(ssl) from pg_stat_ssl join pg_stat_activity using (pid) where application_name = 'tidemark'"
    )


@pytest.mark.parametrize(
    "connection_format",
    ["postgresql://{0}:{1}@127.0.0.1:{2}/{3}", "host=127.0.0.1 user={} password={} port={} dbname={}"],
)
def test_wrong_database_password_is_not_retried(pipeline, connection_format):
    database = pipeline.database
    pipeline.config["postgres"] = connection_format.format(
        create_role(database), f"{SECRET}-wrong", database.port, database.name
    )
    assert "password authentication failed" in pipeline.start().wait(expected_status=1).stderr
    assert_secret_not_leaked(pipeline, SECRET)


def test_wrong_registry_password_is_not_retried_and_rejects_nothing(pipeline):
    pipeline.registry.require_basic("user", "right")
    pipeline.config["registry"] |= {"user": "user", "password": SECRET}
    pipeline.send_events(EVENTS)
    assert "401" in pipeline.start().wait(expected_status=1).stderr
    assert pipeline.read_reject_reasons() == []
    assert_secret_not_leaked(pipeline, SECRET)


def test_documented_grants_are_sufficient(create_pipeline):
    pipeline = create_pipeline(table="dw.dim")
    database, role = pipeline.database, create_role(pipeline.database)
    database.query(f"create schema dw; revoke all on database {database.name} from public")
    database.query(f"revoke all on schema public from public; grant connect on database {database.name} to {role}")
    pipeline.config["postgres"] = database.get_url(user=f"{role}:{SECRET}")
    pipeline.send_events(EVENTS[:300])
    assert "docs/security.md" in pipeline.run_once(expected_status=1).stderr

    grants = re.search(r"```sql\n(.*?)```", (REPOSITORY_ROOT / "docs/security.md").read_text(), re.DOTALL)[1]
    grants = re.sub(r"create role.*", "", grants)
    database.query(grants.replace("tidemark_loader", role).replace("warehouse", database.name))
    daemon = pipeline.start()
    pipeline.wait_until_loaded(daemon)
    pipeline.use_schema(make_record_schema("Row", id="long", v="string", updated_at="string", op="string", added="int"))
    pipeline.send({"id": 1000, "updated_at": "2020-01-02 00:00:00", "added": 7})
    pipeline.run_once()
    assert pipeline.read_history()[:-1] == model.compute_history(EVENTS[:300])
    assert pipeline.query_value("select added from dw.dim where id = 1000") == 7
    assert_secret_not_leaked(pipeline, SECRET)


class TokenHandler(BaseHTTPRequestHandler):
    """Responds with HTTP 401 if `server.refuses_client` is set; otherwise closes the connection."""

    def do_POST(self) -> None:
        self.server.request_count += 1
        if self.server.refuses_client:
            body = json.dumps({"error": "invalid_client"}).encode()
            self.send_response(401)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_) -> None:
        pass


def test_oidc_outage_is_retried_and_invalid_client_stops(pipeline, enter_context):
    server = enter_context(HTTPServer((HOST, 0), TokenHandler))
    server.request_count, server.refuses_client = 0, False
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    pipeline.config["kafka"] |= {
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanisms": "OAUTHBEARER",
        "sasl.oauthbearer.method": "oidc",
        "sasl.oauthbearer.client.id": "tidemark",
        "sasl.oauthbearer.client.secret": "client-secret",
        "sasl.oauthbearer.token.endpoint.url": f"http://{HOST}:{server.server_port}/token",
    }
    run = pipeline.start("--once", env={"no_proxy": HOST})
    run.wait_until(lambda: "OAUTHBEARER token" in run.stderr or "not supported in this build" in run.stderr)
    if "not supported in this build" in run.stderr:
        pytest.skip("this librdkafka was built without OIDC")
    failed_request_count = server.request_count
    run.wait_until(lambda: server.request_count > failed_request_count, "another token request")
    server.refuses_client = True
    run.assert_stopped("refused the login")
    server.shutdown()
