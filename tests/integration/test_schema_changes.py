"""Producers that write different schemas to one topic."""

import re

import pytest

from harness.records import TIMESTAMP_TYPE, make_record_schema, make_timestamp


def make_schema(**fields):
    return make_record_schema("Row", id="long", updated_at=TIMESTAMP_TYPE, **fields)


def send_with_schema(pipeline, writer_schema, key, second, **values):
    pipeline.use_schema(writer_schema)
    pipeline.send({"id": key, "updated_at": make_timestamp(second), **values})


@pytest.fixture
def pipeline(create_pipeline):
    return create_pipeline(deleted_when=None, partition_count=1)


def extract_hint_statement(output):
    return re.search(r"alter table [^\n]*", output[output.rindex("hint") :]).group()


def test_added_and_dropped_fields_version_only_rows_that_differ(pipeline):
    pipeline.dimension["missing_field"] = "null"
    old_schema, new_schema = make_schema(v="string"), make_schema(v="string", extra="int")
    for key in (1, 2, 3):
        send_with_schema(pipeline, old_schema, key, 1, v="a")
    daemon = pipeline.start()
    pipeline.wait_until_loaded(daemon)
    send_with_schema(pipeline, new_schema, 1, 2, v="a")
    send_with_schema(pipeline, new_schema, 2, 2, v="a", extra=7)
    send_with_schema(pipeline, old_schema, 3, 2, v="a")
    send_with_schema(pipeline, old_schema, 2, 3, v="a")
    pipeline.wait_until_loaded(daemon)
    daemon.stop()
    assert pipeline.read_history("extra") == [
        (1, make_timestamp(1), None, None),
        (2, make_timestamp(1), make_timestamp(2), None),
        (2, make_timestamp(2), make_timestamp(3), 7),
        (2, make_timestamp(3), None, None),
        (3, make_timestamp(1), None, None),
    ]


def test_types_are_widened_and_old_schemas_still_load(pipeline):
    narrow_schema, wide_schema = (
        make_schema(n="int", x="float"),
        make_record_schema("Row", id="long", updated_at=TIMESTAMP_TYPE, n="long", x="double"),
    )
    narrow_schema["fields"][0] = {"name": "id", "type": "int"}
    send_with_schema(pipeline, narrow_schema, 1, 1, n=1, x=0.5)
    send_with_schema(pipeline, narrow_schema, 1, 3, n=1, x=0.5)
    send_with_schema(pipeline, wide_schema, 1, 4, n=1, x=0.5)
    send_with_schema(pipeline, wide_schema, 1, 2, n=2**40, x=0.1)
    send_with_schema(pipeline, wide_schema, 2**40, 1, n=1)
    send_with_schema(pipeline, narrow_schema, 1, 5, n=1, x=0.5)
    pipeline.run_once()
    assert pipeline.read_history("n, x") == [
        (1, make_timestamp(1), make_timestamp(2), 1, 0.5),
        (1, make_timestamp(2), make_timestamp(3), 2**40, 0.1),
        (1, make_timestamp(3), None, 1, 0.5),
        (2**40, make_timestamp(1), None, 1, None),
    ]


def test_field_alias_keeps_the_column(pipeline):
    old_schema, renamed_schema = make_schema(v="string"), make_schema(w="string")
    renamed_schema["fields"][-1]["aliases"] = ["v"]
    send_with_schema(pipeline, old_schema, 1, 1, v="a")
    send_with_schema(pipeline, renamed_schema, 1, 2, w="a")
    send_with_schema(pipeline, renamed_schema, 1, 3, w="b")
    pipeline.run_once()
    send_with_schema(pipeline, old_schema, 1, 4, v="b")
    pipeline.run_once()
    assert pipeline.read_history() == [
        (1, make_timestamp(1), make_timestamp(3), "a"),
        (1, make_timestamp(3), None, "b"),
    ]


def test_incompatible_type_change_stops_only_its_dimension(pipeline, create_pipeline):
    other_pipeline = create_pipeline(table="other")
    pipeline.config["dimensions"].append(other_pipeline.dimension)
    send_with_schema(pipeline, make_schema(v="int"), 1, 1, v=5)
    send_with_schema(pipeline, make_schema(v="boolean"), 2, 1, v=True)
    send_with_schema(pipeline, make_schema(v="int"), 1, 2, v=5)
    daemon = pipeline.start()
    daemon.wait_for_output("alter table")
    other_pipeline.send({"id": 1, "updated_at": make_timestamp(1)})
    other_pipeline.kafka.flush()
    daemon.wait_until(
        lambda: pipeline.query_value("select sum(next_offset) from tidemark.offsets where dimension = 'other'")
    )
    assert "offset 1" in daemon.stop(expected_status=1).stderr
    assert pipeline.read_offsets() == {0: 1} and pipeline.read_reject_reasons() == []
    pipeline.query(extract_hint_statement(daemon.stderr))
    pipeline.run_once()
    assert [row[:3] for row in pipeline.read_history()] == [(1, make_timestamp(1), None), (2, make_timestamp(1), None)]


def test_manual_ddl_prints_the_statement(pipeline):
    send_with_schema(pipeline, make_schema(v="string"), 1, 1, v="a")
    pipeline.run_once()
    pipeline.dimension["ddl"] = "manual"
    send_with_schema(pipeline, make_schema(v="string", extra="int"), 1, 2, v="a", extra=7)
    statement = extract_hint_statement(pipeline.run_once(expected_status=1).stderr)
    assert pipeline.read_offsets() == {0: 1}
    pipeline.query(statement)
    pipeline.run_once()
    assert pipeline.read_history("extra") == [
        (1, make_timestamp(1), make_timestamp(2), None),
        (1, make_timestamp(2), None, 7),
    ]


def test_ddl_waiting_for_a_reader_does_not_block_other_readers(pipeline):
    send_with_schema(pipeline, make_schema(v="string"), 1, 1, v="a")
    pipeline.run_once()
    send_with_schema(pipeline, make_schema(v="string", extra="int"), 1, 2, v="a", extra=7)
    with pipeline.database.connect(autocommit=False) as reader:
        reader.execute("select from dim")
        run = pipeline.start("--once")
        run.wait_until(lambda: pipeline.database.count_lock_waiters("dim"))
        assert pipeline.query_value("select count(*) from dim") == 1
        run.wait_for_output("lock")
    run.wait()
    assert pipeline.query_value("select extra from dim where is_current") == 7


@pytest.mark.parametrize("scd_type", [1, 2])
def test_missing_field_keeps_the_value_and_gives_a_new_key_the_default(create_pipeline, scd_type):
    pipeline = create_pipeline(deleted_when=None, partition_count=1, type=scd_type)
    old_schema, new_schema = make_schema(v="string"), make_schema(v="string")
    new_schema["fields"].append({"name": "tier", "type": "string", "default": "basic"})
    send_with_schema(pipeline, new_schema, 1, 1, v="a", tier="gold")
    send_with_schema(pipeline, old_schema, 1, 2, v="a")
    send_with_schema(pipeline, old_schema, 2, 3, v="b")
    pipeline.run_once()
    assert pipeline.query("select id, tier from dim order by 1") == [(1, "gold"), (2, "basic")]
    pipeline.dimension["missing_field"] = "fail"
    send_with_schema(pipeline, old_schema, 1, 4, v="c")
    pipeline.assert_run_stops("tier", "missing_field")


def test_probable_rename_stops_until_renamed_from_is_set(pipeline):
    send_with_schema(pipeline, make_schema(city="string"), 1, 1, city="Oslo")
    pipeline.run_once()
    send_with_schema(pipeline, make_schema(town="string"), 1, 2, town="Oslo")
    send_with_schema(pipeline, make_schema(town="string"), 1, 3, town="Rome")
    pipeline.assert_run_stops("renamed_from")
    pipeline.dimension["columns"] = {"town": {"renamed_from": "city"}}
    pipeline.run_once()
    assert pipeline.read_history("city") == [
        (1, make_timestamp(1), make_timestamp(3), "Oslo"),
        (1, make_timestamp(3), None, "Rome"),
    ]


def test_removed_delete_indicator_field_stops_dimension(create_pipeline):
    pipeline = create_pipeline(partition_count=1)
    send_with_schema(pipeline, make_schema(v="string", op="string"), 1, 1, v="a", op="U")
    pipeline.run_once()
    send_with_schema(pipeline, make_schema(v="string"), 1, 2, v="gone")
    pipeline.assert_run_stops("deleted_when")
    assert pipeline.read_history() == [(1, make_timestamp(1), None, "a")]


def test_another_record_type_stops_until_record_types_is_set(pipeline):
    send_with_schema(pipeline, make_schema(v="string"), 1, 1, v="a")
    send_with_schema(
        pipeline, make_record_schema("Payment", id="long", updated_at=TIMESTAMP_TYPE, amount="long"), 1, 2, amount=5
    )
    pipeline.assert_run_stops("record_types")
    pipeline.dimension["record_types"] = ["Row"]
    pipeline.run_once()
    assert pipeline.read_history() == [(1, make_timestamp(1), None, "a")]


def test_is_null_condition_matches_a_missing_field(pipeline):
    pipeline.dimension["skipped_when"] = {"field": "approver", "is_null": True}
    send_with_schema(pipeline, make_schema(v="string"), 1, 1, v="predates the field")
    send_with_schema(pipeline, make_schema(v="string", approver="string"), 2, 2, v="a", approver="x")
    send_with_schema(pipeline, make_schema(v="string"), 3, 3, v="older writer")
    pipeline.assert_run_stops("optional: true")
    pipeline.dimension["skipped_when"]["optional"] = True
    pipeline.run_once()
    assert pipeline.read_history() == [(2, make_timestamp(2), None, "a")]


def test_hint_for_a_change_to_timestamptz_preserves_instants(pipeline):
    pipeline.dimension["timezone"] = "Asia/Tokyo"
    local_timestamp_type = {"type": "long", "logicalType": "local-timestamp-micros"}
    send_with_schema(
        pipeline, make_schema(seen=local_timestamp_type), 1, 1, seen=make_timestamp(9 * 3600).replace(tzinfo=None)
    )
    pipeline.run_once()
    send_with_schema(pipeline, make_schema(seen=TIMESTAMP_TYPE), 1, 2, seen=make_timestamp(0))
    hint = pipeline.run_once(expected_status=1).stderr
    pipeline.query(re.search(r"(drop view [^\n]*)?alter table [^\n]*", hint[hint.rindex("hint") :]).group())
    pipeline.run_once()
    assert pipeline.read_history("seen") == [(1, make_timestamp(1), None, make_timestamp(0))]
