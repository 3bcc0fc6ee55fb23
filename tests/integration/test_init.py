"""`tidemark init`: the settings that it infers, and that the generated config runs."""

import pytest
import yaml

from harness.records import TIMESTAMP_TYPE, encode_avro, make_confluent_encoder, make_record_schema, make_timestamp


def init_and_run(program, database, *flags, **environment):
    """Generates tidemark.yaml, runs it, and returns its dimension's settings."""
    program.run("init", *flags)
    program.run("run", "--once", env={"DATABASE_URL": database.get_url(), **environment})
    return yaml.safe_load((program.working_directory / "tidemark.yaml").read_text())["dimensions"][0]


def build_topic_flags(pipeline, registry_url=None):
    pipeline.kafka.flush()
    url = registry_url or pipeline.registry.url
    return ["--topic", pipeline.topic, "--brokers", pipeline.kafka.address, "--registry", url, "--table", "dim"]


def test_flat_topic_config_is_inferred_and_omits_passwords(pipeline, program):
    assert "no row to sample" in program.run("init", *build_topic_flags(pipeline), expected_status=1).stderr
    pipeline.send(
        {"id": 1, "v": "a", "updated_at": make_timestamp(1), "op": "I"},
        {"id": 1, "updated_at": make_timestamp(2), "op": "D"},
    )
    pipeline.registry.require_basic("reader", "hunter22")
    url = pipeline.registry.url.replace("//", "//reader:hunter22@")
    flags = [*build_topic_flags(pipeline, url), "--postgres", "host=127.0.0.1 password=hunter22"]
    dimension = init_and_run(program, pipeline.database, *flags, REGISTRY_URL=url)
    assert (dimension["format"], dimension["key"], dimension["updated_at"]) == ("flat", ["id"], "updated_at")
    assert pipeline.read_history() == [(1, make_timestamp(1), make_timestamp(2), "a")]
    config_text = (program.working_directory / "tidemark.yaml").read_text()
    assert "hunter22" not in config_text + program.runs[1].output
    assert "File exists" in program.run("init", *flags, expected_status=1).stderr
    assert (program.working_directory / "tidemark.yaml").read_text() == config_text


def test_debezium_key_is_inferred_from_a_text_message_key(pipeline, program):
    row = make_record_schema("Value", shop="long", sku="string")
    source = make_record_schema("Source", connector="string", ts_ms="long", lsn="long")
    envelope = make_record_schema("Envelope", before=row, after="Value", source=source, op="string")
    change = {"after": {"shop": 1, "sku": "k1"}, "source": {"connector": "postgresql", "ts_ms": 10**12, "lsn": 5}}
    pipeline.send_raw(make_confluent_encoder(pipeline.registry, envelope)(change | {"op": "c"}), b"k1")
    dimension = init_and_run(program, pipeline.database, *build_topic_flags(pipeline))
    assert (dimension["format"], dimension["key"]) == ("debezium", ["sku"])
    assert pipeline.query("select sku, shop from dim") == [("k1", 1)]


@pytest.mark.parametrize("framing", ["apicurio", "apicurio-legacy"])
def test_apicurio_framing_is_detected(pipeline, program, framing):
    schema = make_record_schema("Row", id="long", modified=TIMESTAMP_TYPE)
    schema_id, datum = (
        pipeline.registry.register(schema).id.to_bytes(8, "big"),
        encode_avro(schema, {"id": 1, "modified": make_timestamp(1)}),
    )
    if framing == "apicurio":
        pipeline.send_raw(datum, headers=[("apicurio.value.globalId", schema_id)])
    else:
        pipeline.send_raw(b"\0" + schema_id + datum)
    assert init_and_run(program, pipeline.database, *build_topic_flags(pipeline))["framing"] == framing
    assert pipeline.query("select id, valid_from from dim") == [(1, make_timestamp(1))]


@pytest.mark.parametrize(
    ("date", "expected_setting"),
    [
        ("2020-01-13 10:00:00", "Last Updated"),
        ("13/01/2020 10:00:00", {"field": "Last Updated", "format": "DD/MM/YYYY HH24:MI:SS"}),
        ("01/13/2020", {"field": "Last Updated", "format": "MM/DD/YYYY"}),
        ("1578909600000", {"field": "Last Updated", "unit": "milliseconds"}),
        ("01/02/2020", None),
        ("", None),
    ],
)
def test_file_config_is_inferred_despite_special_characters(program, database, date, expected_setting):
    header = "Name;Staff No;updated_by;Last Updated;valid_from;is_deleted;a: #b"
    (program.working_directory / "${Staff}.csv").write_text(
        f"{header}\nAnn;7;bob;{date};x;N;1\nBo;8;bob;{date};x;Y;1\n"
    )
    (program.working_directory / "Staff.csv").symlink_to("${Staff}.csv")
    assert '"$${Staff}.csv"' in program.run("init", "--file", "${Staff}.csv", "--output", "-").stdout
    dimension = init_and_run(program, database, "--file", "Staff.csv")
    assert (dimension["key"], dimension.get("updated_at")) == (["Staff No"], expected_setting)
    assert database.query("select name, source_valid_from from dim_staff") == [("Ann", "x")]


@pytest.mark.parametrize("has_date", [True, False])
def test_query_config_is_inferred_from_a_table(program, database, has_date):
    database.query('create table "Stock" (n int, shop int, sku text, "Changed" timestamptz, primary key (sku, shop))')
    database.query('insert into "Stock" values (5, 1, %s, %s)', ["a", make_timestamp(1) if has_date else None])
    dimension = init_and_run(program, database, "--from-table", '"Stock"', "--postgres", database.get_url())
    assert (dimension["key"], "snapshot" in dimension) == (["sku", "shop"], not has_date)
    assert ("$$SET_MAX_DATE" in dimension["query"]["sql"]) == has_date
    assert database.query("select sku, n from dim_stock") == [("a", 5)]


def test_plain_text_topic_is_reported(pipeline, program):
    pipeline.send_raw(b"1,Ann")
    assert "looks like plain text" in program.run("init", *build_topic_flags(pipeline), expected_status=1).stderr
    assert not (program.working_directory / "tidemark.yaml").exists()


def test_config_in_another_directory_resolves_its_file(program, database):
    (program.working_directory / "configs").mkdir()
    (program.working_directory / "items.csv").write_text("id,deleted_at\n1,\n2,2020-01-01\n")
    program.run("init", "--file", "items.csv", "--output", "configs/a.yaml", "--postgres", database.get_url())
    program.run("run", "configs/a.yaml", "--once")
    assert database.query("select id from dim_items") == [("1",)]


def test_input_without_a_working_config_is_refused(program):
    for content, flags, phrase in [
        (b"I|6440|Ann\nU|6441|Bo\n", [], "--fields"),
        (b"AA|Goods|FN\nAD|Schools|FN\n", [], "--fields"),
        (b"19670101CMPAcme      0001\n19670102CMPBolt      0002\n", [], "--fixed-width"),
        (b"id,Name,name\n1,a,b\n", [], "two fields are named"),
        (b"id," + b"n" * 64 + b"\n1,a\n", [], "63 bytes"),
        (b"id,name\n1,Zo\xeb\n", [], "--encoding"),
        (b"id,name\n,a\n,b\n", [], "found no key"),
        (b"id,name\n1,a\n2\n3\n", [], "2 of 3 records"),
        (b"id,name\n1,a\n", ["--table", "a.b.c"], "would be invalid"),
        (b"id,name\n1,a\n", ["--fixed-width", "id:0:1"], "NAME:START:LENGTH"),
        (b"id,name\n1,a\n", ["--kafka", "a=b"], "needs --topic"),
    ]:
        (program.working_directory / "in.txt").write_bytes(content)
        program.start("init", "--file", "in.txt", *flags).assert_stopped(phrase)
        assert not (program.working_directory / "tidemark.yaml").exists()


def test_kafka_secrets_are_taken_from_the_environment(create_pipeline, create_broker, certificates, program):
    broker = create_broker(certificates=certificates)
    pipeline = create_pipeline(kafka=broker.create_client())
    pipeline.send({"id": 1, "v": "a", "updated_at": make_timestamp(1), "op": "I"})
    pipeline.kafka.flush()
    settings = broker.get_client_settings("SASL_SSL")
    password = settings["sasl.password"]
    flags = ["--topic", pipeline.topic, "--brokers", settings.pop("bootstrap.servers"), "--table", "dim"]
    flags += ["--registry", pipeline.registry.url, *(f"--kafka={name}={value}" for name, value in settings.items())]
    init_and_run(program, pipeline.database, *flags, KAFKA_SASL_PASSWORD=password)
    assert pipeline.read_history() == [(1, make_timestamp(1), None, "a")]
    assert password not in (program.working_directory / "tidemark.yaml").read_text() + program.runs[0].output
    flags = [flag.replace(f"password={password}", "password=${SECRET}") for flag in flags]
    assert "sasl.password: ${SECRET}" in program.run("init", *flags, "--output", "-", env={"SECRET": password}).stdout
