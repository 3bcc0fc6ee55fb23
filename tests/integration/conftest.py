"""Fixtures. All tests share one PostgreSQL server and one broker; a test that stops a server starts its own."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness.broker import Broker
from harness.certificates import Certificates
from harness.debezium import PostgresConnector
from harness.kafka import Kafka
from harness.pipeline import Pipeline
from harness.postgres import Database, Postgres
from harness.process import HOST
from harness.program import Program
from harness.proxy import Proxy
from harness.registry import Registry

ADDRESSES = pytest.StashKey[dict]()


def pytest_addoption(parser):
    parser.addoption(
        "--faults", type=int, default=0, help="approximate number of faults to inject; default: each kind once"
    )
    parser.addoption("--seed", type=int, default=1, help="random seed of the fault injection and MySQL tests")


def get_shared_addresses(config: pytest.Config) -> dict:
    """The xdist controller starts the shared servers and passes their addresses to the workers."""
    if hasattr(config, "workerinput"):
        return config.workerinput["addresses"]
    if ADDRESSES not in config.stash:
        servers = ExitStack()
        config.add_cleanup(servers.close)
        directory = Path(servers.enter_context(tempfile.TemporaryDirectory(prefix="tidemark-kafka-")))
        postgres = servers.enter_context(Postgres({"max_replication_slots": 32, "max_wal_senders": 32}))
        config.stash[ADDRESSES] = {"postgres": postgres.port, "kafka": servers.enter_context(Broker(directory)).address}
    return config.stash[ADDRESSES]


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["addresses"] = get_shared_addresses(node.config)


@pytest.fixture
def enter_context():
    """enter_context(manager) enters a context manager, which is exited when the test ends."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def kafka(pytestconfig):
    return Kafka(get_shared_addresses(pytestconfig)["kafka"])


@pytest.fixture
def create_database(pytestconfig):
    databases = []

    def create():
        databases.append(Database(get_shared_addresses(pytestconfig)["postgres"]))
        return databases[-1]

    yield create
    for database in databases:
        database.drop()


@pytest.fixture
def database(create_database):
    return create_database()


@pytest.fixture
def registry(enter_context):
    return enter_context(Registry())


@pytest.fixture
def program(tmp_path):
    with Program(tmp_path) as program:
        yield program


@pytest.fixture
def create_pipeline(create_database, kafka, registry, program):
    def create(*, database=None, kafka=kafka, registry=registry, **options):
        return Pipeline(program, database or create_database(), kafka, registry, **options)

    return create


@pytest.fixture
def pipeline(create_pipeline):
    return create_pipeline()


@pytest.fixture
def create_postgres(enter_context):
    return lambda *arguments, **options: enter_context(Postgres(*arguments, **options))


@pytest.fixture
def create_broker(enter_context, tmp_path_factory):
    return lambda *arguments, **options: enter_context(Broker(tmp_path_factory.mktemp("kafka"), *arguments, **options))


@pytest.fixture
def create_proxy(enter_context):
    return lambda port: enter_context(Proxy(port))


@pytest.fixture
def refusing_address(create_proxy):
    """A HOST:PORT address that closes every connection immediately, to simulate an unreachable server."""
    proxy = create_proxy(0)
    proxy.refuses_connections = True
    return f"{HOST}:{proxy.port}"


@pytest.fixture
def create_debezium(create_database, kafka, registry, tmp_path_factory):
    """Depends on `create_database` to be torn down before it: a database with an active slot cannot be dropped."""
    with ExitStack() as stack:

        def create(source, *arguments, **options):
            directory = tmp_path_factory.mktemp("connect")
            return stack.enter_context(
                PostgresConnector(directory, source, kafka.address, registry, *arguments, **options)
            )

        yield create
