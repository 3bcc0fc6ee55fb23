"""deploy/demo, and the configs of the Compose stack and the Kubernetes manifest, run without containers."""

import json
import re
import subprocess

import yaml

from harness.process import find_free_port, is_listening
from harness.program import REPOSITORY_ROOT
from test_monitoring import enable_http_server

COMPOSE_DIRECTORY = REPOSITORY_ROOT / "deploy/compose"
SERVICES = yaml.safe_load((REPOSITORY_ROOT / "docker-compose.yml").read_text())["services"]


def parse_table_rows(output: str) -> list[list[str]]:
    """Returns the cells of each psql row that starts with a number."""
    return [[cell.strip() for cell in line.split("|")] for line in re.findall(r"^ +\d+ \|.*", output, re.MULTILINE)]


def test_demo_resumes_a_history_and_corrects_a_sale():
    output = subprocess.run([REPOSITORY_ROOT / "deploy/demo"], stdout=subprocess.PIPE, text=True, check=True).stdout
    first_output, second_output, *sale_outputs = re.split("It resumes|A fact table|A late event", output)
    assert "2024-06-03 09:00:00+00" in first_output
    assert "2024-10-31 17:00:00+00" in second_output
    assert [row[2:] for row in parse_table_rows(second_output)] == [
        ["Ada", "Sales", "52000.00", "555-0101", "2024-01-08", "2024-03-18", "f"],
        ["Ada", "Marketing", "52000.00", "555-0101", "2024-03-18", "2024-06-03", "f"],
        ["Ada", "Research", "56000.00", "555-0101", "2024-06-03", "2024-09-02", "f"],
        ["Ada", "Research", "61000.00", "555-0101", "2024-09-02", "", "t"],
        ["Ben", "Support", "41000.00", "555-0199", "2024-01-15", "", "t"],
        ["Chloe", "Finance", "58000.00", "555-0103", "2024-02-01", "2024-10-31", "f"],
    ]
    assert [[(row[0], *row[-2:]) for row in parse_table_rows(text)] for text in sale_outputs] == [
        [("101", "Ada", "Sales"), ("102", "Ada", "Research"), ("103", "Ben", "Support")],
        [("101", "Ada", "Sales"), ("102", "Ada", "Support"), ("103", "Ben", "Support")],
    ]


def test_compose_binds_only_loopback_and_mounts_existing_files():
    for service in SERVICES.values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        assert all((REPOSITORY_ROOT / volume.split(":")[0]).is_file() for volume in service.get("volumes", []))
        assert "build" in service or re.search(r":\d+\.\d+", service["image"])


def test_compose_stack_loads_source_changes(create_database, create_debezium, kafka, registry, program):
    source, warehouse = create_database(), create_database()
    with source.connect() as connection:
        connection.execute((COMPOSE_DIRECTORY / "source.sql").read_text())
    settings = json.loads((COMPOSE_DIRECTORY / "connector.json").read_text())
    settings = {name: value for name, value in settings.items() if not name.startswith("database.")}
    settings |= {f"{role}.converter.apicurio.registry.url": registry.apicurio_url for role in ("key", "value")}
    create_debezium(source, settings)
    env = {
        "DATABASE_URL": warehouse.get_url(),
        "KAFKA_BROKERS": kafka.address,
        "REGISTRY_URL": registry.url,
        "HTTP_LISTEN": str(find_free_port()),
        "TIDEMARK_CONFIG": str(COMPOSE_DIRECTORY / "tidemark.yaml"),
    }
    daemon = program.start("run", env=env)
    for _ in range(60):
        source.query("call change_something()")

    select_sql = "select id, name, department, salary, phone from {} order by id"
    daemon.wait_until(lambda: warehouse.query_value("select to_regclass('dw.employee_current')"), "the table")
    expected = source.query(select_sql.format("employee"))
    daemon.wait_until(
        lambda: warehouse.query(select_sql.format("dw.employee_current")) == expected, "the source's rows"
    )
    assert warehouse.query_value("select count(*) from dw.employee where not is_current") > 10
    health_check = [
        argument.replace("9464", env["HTTP_LISTEN"]) for argument in SERVICES["tidemark"]["healthcheck"]["test"][1:]
    ]
    assert subprocess.run(health_check, check=False).returncode == 0
    daemon.stop()


def test_kubernetes_container_passes_its_probes(pipeline, program):
    manifest = yaml.safe_load_all((REPOSITORY_ROOT / "deploy/kubernetes.yaml").read_text())
    resources = {resource["kind"]: resource for resource in manifest}
    (container,) = resources["Deployment"]["spec"]["template"]["spec"]["containers"]
    config = yaml.safe_load(resources["ConfigMap"]["data"]["tidemark.yaml"])
    (container_port,) = container["ports"]
    assert config["http"]["listen"] == f"0.0.0.0:{container_port['containerPort']}"
    memory_limit_mib = int(container["resources"]["limits"]["memory"].removesuffix("Mi"))
    assert memory_limit_mib == 1.5 * int(config["memory"].removesuffix("MB"))

    http_get = enable_http_server(pipeline)
    config |= {name: pipeline.config[name] for name in ("kafka", "registry", "http")}
    config["dimensions"][0]["topic"] = pipeline.topic
    (program.working_directory / "tidemark.yaml").write_text(yaml.safe_dump(config))
    daemon = program.start(*container["args"], env={"DATABASE_URL": pipeline.database.get_url()})
    daemon.wait_until(lambda: is_listening(config["http"]["listen"]), "the HTTP listener")
    for name in ("startupProbe", "livenessProbe", "readinessProbe"):
        probe = container[name]["httpGet"]
        assert probe["port"] == container_port["name"]
        daemon.wait_until(lambda path=probe["path"]: http_get(path)[0] == 200, name)
    daemon.stop()
