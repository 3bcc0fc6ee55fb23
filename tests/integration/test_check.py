"""`tidemark check` and `tidemark run --dry-run`, neither of which writes to the database."""

import json
import re

import pytest

from harness.pipeline import ROW_SCHEMA
from harness.records import TIMESTAMP_TYPE, encode_avro, make_record_schema, make_timestamp
from harness.rows import make_row, send_keys

OBJECT_COUNT_SQL = "select (select count(*) from pg_class) + (select count(*) from pg_namespace)"


def test_check_prints_the_mapping_and_ddl_that_a_run_uses(pipeline):
    assert "there is no row yet" in pipeline.run_command("check").stdout
    pipeline.send(make_row(1, "a", 1))
    pipeline.send_raw(b"{}")
    object_count = pipeline.query_value(OBJECT_COUNT_SQL)
    output = pipeline.run_command("check").stdout
    assert pipeline.query_value(OBJECT_COUNT_SQL) == object_count
    assert re.search(r"id +bigint +id +bigint +key\n +v +text +v +text +track\n", output)
    assert re.search(r"op +text +- +- +not stored", output)
    assert "1 would be rejected" in output
    pipeline.query(output[output.index("create ") : output.rindex(";\n")])
    assert "will be taken over" in pipeline.run_command("check").stdout
    pipeline.run_once(expected_status=3)
    assert "needs no change" in pipeline.run_command("check").stdout


def test_check_reports_every_unreachable_server(pipeline, refusing_address):
    pipeline.config |= {
        "postgres": f"postgresql://u:hunter22@{refusing_address}/d",
        "registry": f"http://u:hunter22@{refusing_address}",
    }
    pipeline.config["kafka"]["bootstrap.servers"] = refusing_address
    pipeline.config["dimensions"].append({"table": "other", "file": "absent.csv", "key": "id"})
    assert pipeline.run_command("check", "--offline").stdout.count("\n") == 1
    output = pipeline.run_command("check", expected_status=1).output
    assert re.findall(r"PROBLEM +(\w+)", output) == ["postgres", "kafka", "registry", "file"]
    assert "hunter22" not in output


def test_grants_printed_by_check_are_sufficient(create_pipeline, program):
    (program.working_directory / "in.csv").write_text("id,v\n1,a\n")
    pipeline = create_pipeline(file="in.csv", table="dw.dim", type=1, updated_at=None, deleted_when=None)
    role = pipeline.database.name
    pipeline.query(f"create role {role} login password 'sesame-1'")
    pipeline.query("create schema dw; create table dw.dim (scd_key bigserial primary key, id int, v text)")
    pipeline.config["postgres"] = f"postgresql://{role}:sesame-1@127.0.0.1:{pipeline.database.port}/{role}"
    grants = re.findall(r"grant .*;", pipeline.run_command("check", expected_status=1).stdout)
    assert [grant.split(" on ")[1].split()[0] for grant in grants] == ["database", "schema", "sequence", "table"]
    pipeline.query("".join(grants))
    assert "no index on its key" in pipeline.run_command("check").stdout
    pipeline.run_once()
    assert pipeline.query("select id, v from dw.dim") == [(1, "a")]


def test_check_describes_a_query_and_reports_unknown_fields(create_pipeline):
    sql = "select 1 as id, now() as updated_at, 'x'::text as opp where now() > $$SET_MAX_DATE;"
    pipeline = create_pipeline(query=sql, key=["idd"])
    output = pipeline.run_command("check", expected_status=2).stdout
    assert "it gives 3 columns" in output
    assert re.findall(r"PROBLEM +(\w+)", output) == ["fields", "table"]
    pipeline.dimension["query"] = "select * from absent"
    assert '"absent" does not exist' in pipeline.run_command("check", expected_status=1).stdout


def test_dry_run_prints_changes_and_writes_nothing(pipeline):
    pipeline.send(make_row(1, "a", 1))
    object_count = pipeline.query_value(OBJECT_COUNT_SQL)
    output = pipeline.run_command("run", "--dry-run").stdout
    assert "create table" in output
    assert "would insert" in output
    assert pipeline.query_value(OBJECT_COUNT_SQL) == object_count

    pipeline.run_once()
    pipeline.use_schema(
        make_record_schema("Row", id="long", v="string", updated_at=TIMESTAMP_TYPE, op="string", w="int")
    )
    pipeline.send({"id": 1, "v": "b", "updated_at": make_timestamp(2), "w": 5})
    pipeline.send_raw(b"{}")
    tables = pipeline.query("select schemaname, tablename from pg_tables where schemaname in ('public', 'tidemark')")

    def read_all_tables():
        return [pipeline.query(f"select xmin::text, t::text from {schema}.{name} t") for schema, name in tables]

    rows_before = read_all_tables()
    output = pipeline.run_command("run", "--dry-run").stdout
    assert read_all_tables() == rows_before
    for expected_text in ["add column", "would close", "v=b", "would reject", "dry run, nothing written"]:
        assert expected_text in output
    assert "will be altered" in pipeline.run_command("check").stdout


def test_check_needs_no_registry_for_bare_avro(pipeline, program):
    (program.working_directory / "row.avsc").write_text(json.dumps(ROW_SCHEMA))
    del pipeline.config["registry"]
    pipeline.dimension |= {"framing": "bare", "schema": "row.avsc"}
    pipeline.send_raw(encode_avro(ROW_SCHEMA, {"id": 1, "updated_at": make_timestamp(1)}))
    assert "create table" in pipeline.run_command("check").stdout
    pipeline.dimension["topic"] += "-misspelled"
    assert "does not exist" in pipeline.run_command("check", expected_status=1).stdout


@pytest.mark.parametrize("policy", ["compact", "delete"])
def test_check_reports_compaction(create_pipeline, policy):
    pipeline = create_pipeline(topic_settings={"cleanup.policy": policy})
    send_keys(pipeline, [1])
    assert ("is compacted" in pipeline.run_command("check").output) == (policy == "compact")
