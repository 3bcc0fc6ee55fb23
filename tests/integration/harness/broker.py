"""A temporary Apache Kafka cluster of one KRaft node."""

import base64
import subprocess
import uuid
from collections.abc import Sequence
from pathlib import Path

from .cache import install_jars
from .certificates import Certificates
from .kafka import Kafka
from .process import HOST, Service, build_java_command, find_free_port, is_listening, write_properties

USER = "tidemark"
PASSWORD = "kafka-test-password"
SCRAM_MECHANISMS = ["SCRAM-SHA-256", "SCRAM-SHA-512"]

DEFAULT_SETTINGS = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "auto.create.topics.enable": "false",
    # Tests use arbitrary message timestamps.
    "log.retention.ms": -1,
    "log.message.timestamp.after.max.ms": 2**63 - 1,
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 500,
    # After a kill, the node cannot register again until its previous session has expired.
    "broker.heartbeat.interval.ms": 250,
    "broker.session.timeout.ms": 4000,
    "log.cleaner.backoff.ms": 500,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    "log.index.size.max.bytes": 1 << 20,
}


def build_security_settings(directory: Path, certificates: Certificates) -> dict:
    keystore = directory / "keystore.pem"
    keystore.write_text(certificates.server_key.read_text() + certificates.server.read_text())
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keystore,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificates.ca,
        "listener.name.ssl.ssl.client.auth": "requested",
        "sasl.enabled.mechanisms": ",".join(["PLAIN", *SCRAM_MECHANISMS]),
    }
    login_modules = {"PLAIN": f'plain.PlainLoginModule required user_{USER}="{PASSWORD}"'}
    login_modules |= dict.fromkeys(SCRAM_MECHANISMS, "scram.ScramLoginModule required")
    for listener in ("sasl_plaintext", "sasl_ssl"):
        for mechanism, login_module in login_modules.items():
            name = f"listener.name.{listener}.{mechanism.lower()}.sasl.jaas.config"
            settings[name] = f"org.apache.kafka.common.security.{login_module};"
    return settings


class Broker(Service):
    """Has a PLAINTEXT listener and, with `certificates`, SSL, SASL_PLAINTEXT and SASL_SSL listeners."""

    def __init__(
        self,
        directory: Path,
        settings: dict | None = None,
        certificates: Certificates | None = None,
        java_options: Sequence[str] = (),
    ) -> None:
        self.certificates = certificates
        protocols = ["PLAINTEXT", *(["SSL", "SASL_PLAINTEXT", "SASL_SSL"] if certificates else [])]
        self.ports = {name: find_free_port() for name in [*protocols, "CONTROLLER"]}
        self.address = f"{HOST}:{self.ports['PLAINTEXT']}"
        node_settings = {
            "log.dirs": directory / "data",
            "listeners": ",".join(f"{name}://{HOST}:{port}" for name, port in self.ports.items()),
            "listener.security.protocol.map": ",".join(["CONTROLLER:PLAINTEXT", *(f"{p}:{p}" for p in protocols)]),
            "controller.quorum.voters": f"1@{HOST}:{self.ports['CONTROLLER']}",
        }
        security = build_security_settings(directory, certificates) if certificates else {}
        path = write_properties(
            directory / "server.properties", DEFAULT_SETTINGS | node_settings | security | (settings or {})
        )
        self._format_storage(path)
        super().__init__(
            directory, build_java_command(install_jars("kafka"), "kafka.Kafka", path, options=java_options)
        )

    def _format_storage(self, properties: Path) -> None:
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        users = [f"--add-scram={mechanism}=[name={USER},password={PASSWORD}]" for mechanism in SCRAM_MECHANISMS]
        arguments = ["format", f"--config={properties}", f"--cluster-id={cluster_id}", *users]
        command = build_java_command(install_jars("kafka"), "kafka.tools.StorageTool", *arguments)
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    def is_ready(self) -> bool:
        # The node opens its ports only once it has caught up with the cluster's metadata.
        return all(map(is_listening, self.ports.values()))

    def create_client(self) -> Kafka:
        return Kafka(self.address)

    def get_client_settings(self, protocol: str, mechanism: str = "PLAIN") -> dict:
        """Returns the librdkafka properties that connect to the listener for `protocol`."""
        settings = {"bootstrap.servers": f"{HOST}:{self.ports[protocol]}", "security.protocol": protocol}
        if protocol.endswith("SSL"):
            settings["ssl.ca.location"] = str(self.certificates.ca)
        if protocol.startswith("SASL"):
            settings |= {"sasl.mechanisms": mechanism, "sasl.username": USER, "sasl.password": PASSWORD}
        return settings
