"""Table-level Debezium behavior: routed tables, message keys, repeated snapshots and column types."""

import pytest

from harness.debezium_envelopes import DEBEZIUM_SETTINGS, POSTGRES_SOURCE, EnvelopeProducer
from harness.records import make_timestamp
from harness.tables import read_current_rows

SOURCE_FIELDS = POSTGRES_SOURCE | {"table": "string", "snapshot": "string"}


def send_from_table(envelopes, operation: str, second: int, table: str, row: dict | None = None) -> None:
    envelopes.send(operation, second, {"lsn": second, "txId": second, "table": table}, row)


def send_snapshot(envelopes, second: int, keys: list[int]) -> None:
    for key in keys:
        marker = "first" if key == keys[0] else "last" if key == keys[-1] else "true"
        envelopes.send("r", second, {"lsn": second, "snapshot": marker}, {"id": key, "v": "a"}, partition=key % 2)


def test_truncate_closes_only_the_table_that_the_key_names(create_pipeline):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS)
    envelopes = EnvelopeProducer(pipeline, SOURCE_FIELDS, {"id": "long", "shard": "string"})
    send_from_table(envelopes, "c", 1, "east", {"id": 1, "shard": "east"})
    send_from_table(envelopes, "c", 2, "west", {"id": 1, "shard": "west"})
    send_from_table(envelopes, "t", 3, "east")
    pipeline.run_once()
    assert pipeline.query("select shard, valid_to from dim order by 1") == [("east", make_timestamp(3)), ("west", None)]


@pytest.mark.parametrize(("setting", "current_keys"), [("ignore", [1, 2]), ("all", []), ("source-table", [2])])
def test_truncate_of_one_of_several_tables_requires_a_setting(create_pipeline, setting, current_keys):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS)
    envelopes = EnvelopeProducer(pipeline, SOURCE_FIELDS)
    send_from_table(envelopes, "c", 1, "east", {"id": 1})
    send_from_table(envelopes, "c", 2, "west", {"id": 2})
    send_from_table(envelopes, "t", 3, "east")
    pipeline.assert_run_stops("truncates")
    pipeline.dimension["truncates"] = setting
    pipeline.run_once()
    assert [key for (key,) in read_current_rows(pipeline, "id")] == current_keys


def test_new_message_key_field_stops_dimension(create_pipeline):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS)
    EnvelopeProducer(pipeline).send("c", 1, 1, {"id": 1, "v": "a"})
    pipeline.run_once()
    EnvelopeProducer(pipeline, key_fields={"id": "long", "v": "string"}).send("c", 2, 2, {"id": 1, "v": "b"})
    pipeline.assert_run_stops("key")
    assert pipeline.read_history() == [(1, make_timestamp(1), None, "a")]


@pytest.mark.parametrize("key_format", ["Struct{id=%d}", '{"id":%d}'])
def test_delete_with_a_text_key_uses_the_before_image(create_pipeline, key_format):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS | {"key": ["id"]})
    envelopes = EnvelopeProducer(pipeline)
    for second, (operation, key) in enumerate([("c", 7), ("c", 8), ("d", 7)], 1):
        envelopes.send(operation, second, second, {"id": key}, key=(key_format % key).encode())
    pipeline.send_raw(None, (key_format % 7).encode(), partition=0)
    pipeline.run_once()
    assert pipeline.read_history() == [
        (7, make_timestamp(1), make_timestamp(3), None),
        (8, make_timestamp(2), None, None),
    ]


@pytest.mark.parametrize("is_running", [False, True])
def test_second_snapshot_closes_absent_keys(create_pipeline, is_running):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS)
    envelopes = EnvelopeProducer(pipeline, SOURCE_FIELDS)
    send_snapshot(envelopes, 1, list(range(30)))
    pipeline.run_once()
    daemon = is_running and pipeline.start()
    send_snapshot(envelopes, 5, [key for key in range(30) if key not in (4, 9)])
    closed_keys_sql = "select id, valid_to from dim where not is_current order by 1"
    if daemon:
        pipeline.kafka.flush()
        daemon.wait_until(lambda: pipeline.query(closed_keys_sql))
        daemon.stop()
    pipeline.run_once()
    assert pipeline.query(closed_keys_sql) == [(4, make_timestamp(5)), (9, make_timestamp(5))]


def test_filtered_snapshot_stops_until_absent_keys_is_set(create_pipeline):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS)
    envelopes = EnvelopeProducer(pipeline, SOURCE_FIELDS)
    send_snapshot(envelopes, 1, list(range(30)))
    pipeline.run_once()
    send_snapshot(envelopes, 5, list(range(6)))
    pipeline.assert_run_stops("--allow-deletes", "absent_keys")
    pipeline.dimension["absent_keys"] = "keep"
    pipeline.run_once()
    assert len(read_current_rows(pipeline, "id")) == 30


def test_null_keeps_an_array_that_is_large_enough_to_be_toasted(create_pipeline):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS)
    envelopes = EnvelopeProducer(pipeline, v="string", samples={"type": "array", "items": ["null", "double"]})
    for key, length in [(1, 2000), (2, 3)]:
        envelopes.send("c", 1, key, {"id": key, "v": "a", "samples": [0.5] * length})
        envelopes.send("u", 2, 10 + key, {"id": key, "v": "b"})
    pipeline.run_once(expected_status=None)
    assert read_current_rows(pipeline, "id, v, cardinality(samples)") == [(1, "b", 2000), (2, "b", None)]
    assert '"samples"' in pipeline.query_value("select reason from tidemark.state_rejects where has_missing_value")


def test_time_beyond_24_hours_loads_as_interval(create_pipeline):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS)
    envelopes = EnvelopeProducer(pipeline, span={"type": "long", "connect.name": "io.debezium.time.MicroTime"})
    for key, hours in enumerate([5, 838, -3]):
        envelopes.send("c", 1, key + 1, {"id": key, "span": hours * 3600 * 10**6})
    assert "interval" in pipeline.run_once(expected_status=3).stderr
    pipeline.query("drop view dim_current; alter table dim alter span type interval")
    pipeline.run_command("rejects replay", "--all")
    assert read_current_rows(pipeline, "id, span::text") == [(0, "05:00:00"), (1, "838:00:00"), (2, "-03:00:00")]
