"""Tests against a real Apicurio Registry. `tests/run apicurio` names this file; pytest does not collect it by default.

The imported tests run again here, with this module's `registry` fixture in place of the mock.
"""

import json

import pytest
import yaml

from harness.apicurio import Apicurio, ApicurioServer
from harness.debezium import AVRO_CONVERTER
from harness.pipeline import ROW_SCHEMA
from harness.records import encode_avro, make_timestamp
from harness.rows import make_row
from test_deploy import test_compose_stack_loads_source_changes  # noqa: F401
from test_registry import (  # noqa: F401
    test_confluent_serializer_output_with_nested_references_loads,
    test_keys_and_values_decode_in_each_framing,
    test_rebuilt_registry_that_reuses_an_id_stops_dimension,
    test_reject_is_replayed_after_its_schema_is_registered,
    test_restart_uses_stored_schemas_without_the_registry,
)


@pytest.fixture
def registry(enter_context, create_proxy, tmp_path_factory):
    server = enter_context(ApicurioServer(tmp_path_factory.mktemp("apicurio")))
    return Apicurio(server, create_proxy(server.port))


@pytest.mark.parametrize("framing", ["apicurio", "apicurio-legacy"])
def test_check_passes_and_unknown_id_is_rejected_with_the_native_api(create_pipeline, registry, framing):
    pipeline = create_pipeline(framing=framing)
    pipeline.config["registry"] = {"url": registry.apicurio_url, "api": "apicurio-v2"}
    assert "ok       registry" in pipeline.run_command("check").stdout
    unknown_id = (999).to_bytes(4 if framing == "apicurio" else 8, "big")
    pipeline.send_raw(b"\0" + unknown_id + encode_avro(ROW_SCHEMA, make_row(1, "a", 1)))
    pipeline.run_once(expected_status=3)
    (reason,) = pipeline.read_reject_reasons()
    assert "not registered" in reason


def test_produce_registers_its_schema(pipeline, tmp_path):
    (tmp_path / "row.avsc").write_text(json.dumps(ROW_SCHEMA | {"name": "Unregistered"}))
    line = json.dumps({"id": 1, "v": "a", "updated_at": make_timestamp(1).isoformat()})
    pipeline.run_command("produce", "--schema", "row.avsc", stdin=line)
    pipeline.run_once()
    assert pipeline.read_history() == [(1, make_timestamp(1), None, "a")]


@pytest.mark.parametrize("is_dereferenced", ["true", "false"])
def test_init_and_run_read_the_converters_default_framing(
    create_database, create_debezium, kafka, registry, program, is_dereferenced
):
    source, warehouse = create_database(), create_database()
    source.query("create table item (id int primary key, name text); insert into item values (1, 'a')")
    settings = {}
    for converter in ("key.converter", "value.converter"):
        settings |= {
            converter: AVRO_CONVERTER,
            f"{converter}.apicurio.registry.url": registry.apicurio_url,
            f"{converter}.apicurio.registry.auto-register": "true",
            f"{converter}.apicurio.registry.dereference-schema": is_dereferenced,
        }
    connector = create_debezium(source, settings)
    topic = connector.get_topic("public.item")
    source.query("update item set name = 'b'")
    connector.wait_until(lambda: sum(kafka.get_end_offsets(topic).values()) == 2, "the snapshot and the update")
    servers = ["--brokers", kafka.address, "--registry", registry.apicurio_url, "--postgres", warehouse.get_url()]
    program.run("init", "--topic", topic, "--table", "item", *servers)
    config = yaml.safe_load((program.working_directory / "tidemark.yaml").read_text())
    assert config["registry"]["api"] == "apicurio-v2"
    program.run("run", "--once")
    assert warehouse.query("select id, name, is_current from item order by valid_from") == [
        (1, "a", False),
        (1, "b", True),
    ]
