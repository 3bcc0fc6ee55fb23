"""Message framings, schema lookup, and registry authentication and outages."""

import dataclasses
import json
import time

import fastavro
import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from harness.pipeline import ROW_SCHEMA
from harness.records import TIMESTAMP_TYPE, encode_avro, make_record_schema, make_timestamp
from harness.registry import Registry
from harness.rows import make_row

KEY_SCHEMA = make_record_schema("Key", id="long")
FIRST_ROW = make_row(1, "a", 1)


def encode_schema_id(registered, byte_count):
    return registered.id.to_bytes(byte_count, "big")


def compute_fingerprint(registered):
    canonical = fastavro.schema.to_parsing_canonical_form(json.loads(registered.text))
    return bytes.fromhex(fastavro.schema.fingerprint(canonical, "CRC-64-AVRO"))


# (`framing` setting, header name or None for a prefix, function that encodes the schema identifier)
FRAMINGS = {
    "confluent guid prefix": ("confluent", None, lambda registered: b"\1" + registered.guid.bytes),
    "confluent guid header": ("confluent", "__{}_schema_id", lambda registered: b"\1" + registered.guid.bytes),
    "apicurio prefix": ("apicurio", None, lambda registered: b"\0" + encode_schema_id(registered, 4)),
    "apicurio content header": (
        "apicurio",
        "apicurio.{}.contentId",
        lambda registered: encode_schema_id(registered, 8),
    ),
    "apicurio global prefix": ("apicurio-legacy", None, lambda registered: b"\0" + encode_schema_id(registered, 8)),
    "apicurio global header": (
        "apicurio-legacy",
        "apicurio.{}.globalId",
        lambda registered: encode_schema_id(registered, 8),
    ),
    "single object": ("single-object", None, lambda registered: b"\xc3\1" + compute_fingerprint(registered)),
    "bare": ("bare", None, lambda _: b""),
}


@pytest.mark.parametrize("name", FRAMINGS)
def test_keys_and_values_decode_in_each_framing(create_pipeline, registry, program, name):
    if "guid" in name and not registry.supports_guids:
        pytest.skip("this registry has no GUIDs")
    framing, header, encode_identifier = FRAMINGS[name]
    pipeline = create_pipeline(framing=framing, key=None, partition_count=1)
    if framing == "apicurio-legacy":
        pipeline.config["registry"] = {"url": registry.apicurio_url, "api": "apicurio-v2"}
    if framing in ("single-object", "bare"):
        del pipeline.config["registry"]
        for setting, schema in [("schema", ROW_SCHEMA), ("key_schema", KEY_SCHEMA)]:
            (program.working_directory / f"{setting}.avsc").write_text(json.dumps(schema))
            pipeline.dimension[setting] = f"{setting}.avsc"
    ids = {}
    for part, schema in [("key", KEY_SCHEMA), ("value", ROW_SCHEMA)]:
        registered = registry.register(schema)
        if framing == "apicurio-legacy":
            registered = dataclasses.replace(registered, id=registry.get_global_id(registered))
        ids[part] = encode_identifier(registered)
    headers = {header.format(part): value for part, value in ids.items()} if header else None
    prefix = dict.fromkeys(ids, b"") if header else ids
    key = prefix["key"] + encode_avro(KEY_SCHEMA, FIRST_ROW)
    pipeline.send_raw(prefix["value"] + encode_avro(ROW_SCHEMA, FIRST_ROW), key, headers=headers)
    pipeline.send_raw(None, key, message_time=make_timestamp(2), headers=headers)
    pipeline.run_once()
    assert pipeline.read_history() == [(1, make_timestamp(1), make_timestamp(2), "a")]


@pytest.mark.parametrize(
    "settings", [{}, {"schema.id.serializer": header_schema_id_serializer}], ids=["prefix", "header"]
)
def test_confluent_serializer_output_with_nested_references_loads(create_pipeline, registry, settings):
    if settings and not registry.supports_guids:
        pytest.skip("the header holds a GUID, and this registry has none")
    pipeline = create_pipeline(deleted_when=None, columns={"home.city.name": "track"})
    client = SchemaRegistryClient({"url": registry.url})

    def register_reference(subject, schema, references):
        client.register_schema(subject, Schema(json.dumps(schema), "AVRO", references))
        return [SchemaReference(schema["name"], subject, 1)]

    city = register_reference("geo/city", make_record_schema("geo.City", name="string"), [])
    address = register_reference("geo address", make_record_schema("geo.Address", city="geo.City"), city)
    person = make_record_schema("Person", id="long", updated_at=TIMESTAMP_TYPE, home="geo.Address", work="geo.Address")
    serialize = AvroSerializer(client, Schema(json.dumps(person), "AVRO", address), conf=settings)
    context = SerializationContext(pipeline.topic, MessageField.VALUE, [])
    value = serialize(
        {"id": 1, "updated_at": make_timestamp(1), "home": {"city": {"name": "Oslo"}}, "work": None}, context
    )
    pipeline.send_raw(value, headers=context.headers)
    pipeline.run_once()
    assert pipeline.read_history("home, home_city_name, work") == [
        (1, make_timestamp(1), None, {"city": {"name": "Oslo"}}, "Oslo", None)
    ]


def assert_loads_after_config_fix(pipeline, error_message, fixed_settings):
    """tidemark exits on HTTP 401 and retries other errors. No message is rejected, and `fixed_settings` loads it."""
    pipeline.send(FIRST_ROW)
    run = pipeline.start("--once")
    run.wait_for_output(error_message)
    finished_run = run.wait(expected_status=1) if error_message == "401" else run.stop(expected_status=None)
    assert "hunter2" not in finished_run.output
    pipeline.config["registry"] |= fixed_settings
    pipeline.run_once()
    assert pipeline.read_history() == [(1, make_timestamp(1), None, "a")] and pipeline.read_reject_reasons() == []


def test_basic_authentication(pipeline, registry):
    registry.require_basic("me", "p:ä@ss")
    pipeline.config["registry"] |= {"user": "me", "password": "hunter2"}
    assert_loads_after_config_fix(pipeline, "401", {"password": "p:ä@ss"})


def test_bearer_authentication(pipeline, registry):
    registry.require_bearer("right")
    pipeline.config["registry"] |= {"token": "hunter2"}
    assert_loads_after_config_fix(pipeline, "401", {"token": "right"})


def test_tls_verifies_the_server_certificate(create_pipeline, enter_context, certificates):
    pipeline = create_pipeline(registry=enter_context(Registry(certificates)))
    assert_loads_after_config_fix(pipeline, "certificate", {"ca_file": str(certificates.ca)})


def test_tls_with_a_client_certificate(create_pipeline, enter_context, certificates):
    pipeline = create_pipeline(registry=enter_context(Registry(certificates, client_certificate=True)))
    pipeline.config["registry"]["ca_file"] = str(certificates.ca)
    assert_loads_after_config_fix(
        pipeline, "waiting", {"cert_file": str(certificates.client), "key_file": str(certificates.client_key)}
    )


@pytest.mark.parametrize("outage", [True, 503])
def test_earlier_events_are_committed_during_an_outage(create_pipeline, registry, outage):
    pipeline = create_pipeline(partition_count=1)
    pipeline.send(FIRST_ROW)
    pipeline.run_once()
    registry.outage = outage
    pipeline.send(FIRST_ROW | {"id": 2})
    pipeline.use_schema(ROW_SCHEMA | {"doc": "another version"})
    pipeline.send(FIRST_ROW | {"id": 3})
    run = pipeline.start("--once")
    run.wait_until(lambda: "waiting" in run.output and pipeline.read_offsets() == {0: 2})
    registry.outage = False
    run.wait()
    assert pipeline.query_value("select count(*) from dim") == 3


def test_restart_uses_stored_schemas_without_the_registry(pipeline, registry):
    pipeline.send(FIRST_ROW)
    pipeline.send_tombstone({"id": 9})  # The key schema is fetched only when a tombstone needs it.
    pipeline.run_once()
    registry.set_reachable(False)
    pipeline.send(FIRST_ROW | {"id": 2})
    pipeline.send_tombstone(FIRST_ROW, message_time=make_timestamp(2))
    pipeline.run_once()
    assert pipeline.read_history() == [
        (1, make_timestamp(1), make_timestamp(2), "a"),
        (2, make_timestamp(1), None, "a"),
    ]


def test_reject_is_replayed_after_its_schema_is_registered(create_pipeline, registry):
    pipeline = create_pipeline(partition_count=1)
    pipeline.send(FIRST_ROW)
    pipeline.send_raw(
        b"\0" + (len(registry.schemas_by_id) + 1).to_bytes(4, "big") + encode_avro(ROW_SCHEMA, FIRST_ROW | {"id": 2})
    )
    pipeline.run_once(expected_status=3)
    registry.register(ROW_SCHEMA | {"doc": "another version"})
    pipeline.run_command("rejects replay", "--all")
    assert pipeline.query_value("select count(*) from dim") == 2


@pytest.mark.parametrize("is_running", [False, True])
def test_rebuilt_registry_that_reuses_an_id_stops_dimension(create_pipeline, registry, is_running):
    fields = {"id": "long", "updated_at": TIMESTAMP_TYPE}
    pipeline = create_pipeline(schema=make_record_schema("Row", **fields, v="string", w="string"), deleted_when=None)
    pipeline.send({"id": 1, "updated_at": make_timestamp(1), "v": "v", "w": "w"})
    run = pipeline.start()
    pipeline.wait_until_loaded(run)
    time.sleep(1.1) if is_running else run.stop()
    registry.rebuild()
    pipeline.use_schema(make_record_schema("Row", **fields, w="string", v="string"))
    pipeline.send({"id": 2, "updated_at": make_timestamp(1), "v": "v", "w": "w"})
    pipeline.kafka.flush()
    (run if is_running else pipeline.start("--once")).assert_stopped("--refresh-schemas")
    pipeline.run_once("--refresh-schemas")
    assert pipeline.query("select id, v, w from dim order by 1") == [(1, "v", "w"), (2, "v", "w")]


def test_lookup_sends_the_subject_for_registry_contexts(pipeline, registry):
    pipeline.send(FIRST_ROW)
    pipeline.run_once()
    assert f"GET /schemas/ids/1?subject={pipeline.topic}-value" in registry.requests


def test_schema_missing_on_a_lagging_node_is_retried(pipeline, registry):
    pipeline.send(FIRST_ROW)
    registered = registry.schemas_by_id.pop(1)
    run = pipeline.start("--once")
    run.wait_until(lambda: registry.requests)
    registry.schemas_by_id[1] = registered
    run.wait()
    assert pipeline.read_history() == [(1, make_timestamp(1), None, "a")]


def test_encrypted_field_stops_dimension_unless_ignored(create_pipeline, registry):
    schema = make_record_schema("Row", id="long", v="string", updated_at=TIMESTAMP_TYPE, op="string", secret="string")
    schema["fields"][-1]["confluent:tags"] = ["PII"]
    rule = {"name": "hide", "kind": "TRANSFORM", "mode": "WRITEREAD", "type": "ENCRYPT", "tags": ["PII"]}
    registry.rule_set = {"domainRules": [rule]}
    pipeline = create_pipeline(schema=schema)
    pipeline.send(FIRST_ROW | {"secret": "AbCd"})
    pipeline.assert_run_stops("secret", "ignore")
    pipeline.dimension["columns"] = {"secret": "ignore"}
    pipeline.run_once()
    assert pipeline.read_history() == [(1, make_timestamp(1), None, "a")]


def test_schema_files_with_equal_fingerprints_and_different_scales_fail(create_pipeline, tmp_path):
    for scale in (2, 4):
        price = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": scale}
        (tmp_path / f"{scale}.avsc").write_text(json.dumps(make_record_schema("Row", id="long", price=price)))
    pipeline = create_pipeline(framing="single-object")
    pipeline.dimension["schema"] = ["2.avsc", "4.avsc"]
    pipeline.assert_run_stops("2.avsc", "4.avsc", "logical types")
