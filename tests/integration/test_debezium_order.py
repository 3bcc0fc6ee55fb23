"""Ordering and deduplication of Debezium changes: tied positions, failovers, added partitions and clock skew."""

import pytest

from harness.debezium_envelopes import DEBEZIUM_SETTINGS, SQL_SERVER_SOURCE, UNAVAILABLE_VALUE, EnvelopeProducer
from harness.records import make_record_schema, make_timestamp, to_epoch_micros
from harness.rows import make_row
from harness.tables import read_current_rows, read_version_values

MYSQL_SOURCE = {"file": "string", "pos": "long", "row": "int", "gtid": "string"}
SERVER_UUID = "3e11fa47-71ca-11e1-9e33-c80aa9429562"


def build_sql_server_position(commit: int, change: int) -> dict:
    return {
        "commit_lsn": f"00000027:{commit:08x}:0001",
        "change_lsn": f"00000027:{change:08x}:0001",
        "event_serial_no": 1,
    }


def count_repeated(pipeline) -> int:
    return pipeline.query_value("select sum(repeated) from tidemark.runs")


def test_sql_server_shifts_keys_with_deletes_before_inserts(create_pipeline):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS)
    envelopes = EnvelopeProducer(pipeline, SQL_SERVER_SOURCE)
    for key in (1, 2, 3):
        envelopes.send("c", 1, build_sql_server_position(10, key), {"id": key, "v": f"row {key}"})
    for _ in range(2):
        for operation, shift in (("d", 0), ("c", 1)):
            for key in (1, 2, 3):
                row = {"id": key + shift, "v": f"row {key}"}
                envelopes.send(operation, 2, build_sql_server_position(20, 10 + key), row)
        pipeline.run_once()
        assert read_current_rows(pipeline, "id, v") == [(2, "row 1"), (3, "row 2"), (4, "row 3")]
        assert pipeline.query_value("select count(*) from dim") == 6
    assert count_repeated(pipeline) == 6


@pytest.mark.parametrize("gtid", [None, f"{SERVER_UUID}:7"])
def test_statements_of_a_compressed_transaction_share_a_position(create_pipeline, gtid):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS)
    envelopes = EnvelopeProducer(pipeline, MYSQL_SOURCE)
    for _ in range(2):
        for row_index, value in [(3, "a"), (0, "b"), (0, "c")]:
            envelopes.send("u", 1, {"file": "bin.01", "pos": 4, "row": row_index, "gtid": gtid}, {"id": 1, "v": value})
        pipeline.run_once()
        assert pipeline.read_history() == [(1, make_timestamp(1), None, "c")]


def test_changes_that_another_server_resends_are_recognized_by_gtid(create_pipeline):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS)
    envelopes = EnvelopeProducer(pipeline, MYSQL_SOURCE)
    for file, transaction_ids in [("primary.02", [1, 2, 3]), ("replica.09", [2, 3, 4])]:
        for transaction_id in transaction_ids:
            position = {"file": file, "pos": 100 * transaction_id, "row": 0, "gtid": f"{SERVER_UUID}:{transaction_id}"}
            envelopes.send("u", transaction_id, position, {"id": 1, "v": f"v{transaction_id}"})
        pipeline.run_once()
    assert read_version_values(pipeline) == ["v1", "v2", "v3", "v4"]
    assert count_repeated(pipeline) == 2


@pytest.mark.parametrize("operations", ["dc", "cd"])
def test_update_of_a_primary_key_column_outside_the_key_is_one_version(create_pipeline, operations):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS | {"key": ["id"]})
    envelopes = EnvelopeProducer(pipeline, key_fields={"id": "long", "v": "string"})
    envelopes.send("c", 1, 10, {"id": 1, "v": "north"})
    for operation in operations:
        row = {"id": 1, "v": "north" if operation == "d" else "south"}
        envelopes.send(operation, 2, 20, row, partition=int(operation == "c"))
        pipeline.run_once()
    assert pipeline.read_history() == [
        (1, make_timestamp(1), make_timestamp(2), "north"),
        (1, make_timestamp(2), None, "south"),
    ]


def test_older_changes_from_another_partition_become_earlier_versions(create_pipeline):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS)
    envelopes = EnvelopeProducer(pipeline)
    for partition, seconds in [(1, [3, 4]), (0, [1, 2])]:
        for second in seconds:
            envelopes.send(
                "u",
                second,
                10 * second,
                {"id": 1, "v": str(second)},
                partition=partition,
                message_time=make_timestamp(second),
            )
        pipeline.run_once()
    assert pipeline.read_history() == [
        (1, make_timestamp(n), make_timestamp(n + 1) if n < 4 else None, str(n)) for n in (1, 2, 3, 4)
    ]


def test_older_tombstone_from_another_partition_keeps_the_reinserted_key(pipeline):
    pipeline.send(make_row(1, "new", 5), partition=1, message_time=make_timestamp(5))
    pipeline.run_once()
    pipeline.send(make_row(1, "old", 1), partition=0, message_time=make_timestamp(1))
    pipeline.send_tombstone({"id": 1}, partition=0, message_time=make_timestamp(2))
    pipeline.run_once()
    assert pipeline.read_history() == [
        (1, make_timestamp(1), make_timestamp(2), "old"),
        (1, make_timestamp(5), None, "new"),
    ]


def test_update_of_a_business_key_closes_the_old_key(create_pipeline):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS | {"key": ["v"]})
    envelopes = EnvelopeProducer(pipeline)
    envelopes.send("c", 1, 10, {"id": 1, "v": "a"})
    envelopes.send("u", 2, 20, {"id": 1, "v": "b"}, before={"id": 1, "v": "a"})
    pipeline.run_once()
    assert pipeline.read_history("id") == [
        ("a", make_timestamp(1), make_timestamp(2), 1),
        ("b", make_timestamp(2), None, 1),
    ]
    envelopes.send("u", 3, 30, {"id": 1, "v": "c"})
    pipeline.assert_run_stops("previous value", "immutable_key")


def test_truncate_closes_a_row_changed_twice_in_the_same_second(create_pipeline):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS)
    envelopes = EnvelopeProducer(pipeline, MYSQL_SOURCE)
    for operation, offset, row in [("c", 1, {"id": 1, "v": "a"}), ("u", 2, {"id": 1, "v": "b"}), ("t", 3, None)]:
        envelopes.send(operation, 1, {"file": "bin.01", "pos": offset, "row": 0}, row)
    pipeline.run_once()
    assert read_current_rows(pipeline, "id") == []


def test_future_source_time_does_not_affect_later_changes(create_pipeline):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS)
    envelopes = EnvelopeProducer(pipeline)
    for index, second in enumerate([1, 80 * 365 * 86400, 3, 4]):
        envelopes.send("u", second, index + 1, {"id": 1, "v": str(index)}, message_time=make_timestamp(index + 1))
    pipeline.run_once()
    assert pipeline.read_history()[-2:] == [
        (1, make_timestamp(3), make_timestamp(4), "2"),
        (1, make_timestamp(4), None, "3"),
    ]


def test_replayed_update_supplies_a_later_placeholder_in_type_1(create_pipeline):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS, type=1)
    envelopes = EnvelopeProducer(pipeline)
    for second, (value, big) in enumerate([("a", "first"), ("\0", "second"), ("c", UNAVAILABLE_VALUE)], 1):
        envelopes.send("u", second, second, {"id": 1, "v": value, "big": big})
    pipeline.run_once(expected_status=3)
    pipeline.dimension["bad_text"] = "mend"
    pipeline.run_command("rejects replay", "--all")
    assert read_current_rows(pipeline, "v, big") == [("c", "second")]


def test_flattened_update_with_an_earlier_time_becomes_current(create_pipeline):
    """MySQL timestamps an update when it starts, before it waits for the previous update's row lock."""
    schema = make_record_schema(
        "Value", id="long", v="string", __op="string", __source_ts_ms="long", __deleted="string"
    )
    pipeline = create_pipeline(schema=schema, format="debezium", updated_at=None, deleted_when=None)
    for second, value in [(1, "a"), (5, "lock holder"), (4, "waiter")]:
        time = to_epoch_micros(make_timestamp(second)) // 1000
        pipeline.send({"id": 1, "v": value, "__op": "u", "__source_ts_ms": time, "__deleted": "false"})
    pipeline.run_once()
    assert read_version_values(pipeline) == ["a", "lock holder", "waiter"]
    pipeline.program.run(
        "init", "--topic", pipeline.topic, "--brokers", pipeline.kafka.address, "--registry", pipeline.registry.url
    )
    assert "format: debezium" in (pipeline.program.working_directory / "tidemark.yaml").read_text()
