"""Synthetic Debezium streams, for arrival orders and connectors that the real connector tests cannot produce."""

import pytest

from harness.debezium_envelopes import (
    DEBEZIUM_SETTINGS,
    SQL_SERVER_SOURCE,
    UNAVAILABLE_VALUE,
    EnvelopeProducer,
    use_example_config,
)
from harness.records import make_record_schema, make_timestamp
from harness.tables import read_current_rows


@pytest.mark.parametrize("scd_type", [1, 2])
@pytest.mark.parametrize("arrival_order", ["truncate first", "truncate last", "together"])
def test_truncate_closes_rows_at_earlier_positions(create_pipeline, arrival_order, scd_type):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS, type=scd_type)
    envelopes = EnvelopeProducer(pipeline)

    def send_rows():
        for op, second, lsn, key, value in [
            ("c", 1, 10, 1, "before"),
            ("c", 1, 11, 2, "before"),
            ("c", 1, 12, 5, "same"),
            ("c", 5, 50, 3, "just before"),
            ("u", 5, 51, 1, "just before"),
            ("c", 5, 53, 4, "just after"),
            ("c", 5, 54, 5, "same"),
            ("c", 7, 70, 2, "after"),
        ]:
            envelopes.send(op, second, lsn, {"id": key, "v": value}, partition=1)

    steps = [lambda: envelopes.send("t", 5, 52), send_rows]
    for step in reversed(steps) if arrival_order == "truncate last" else steps:
        step()
        if arrival_order != "together":
            pipeline.run_once()
    envelopes.send("t", 5, 52)  # Resent after a connector crash.
    pipeline.run_once()
    if scd_type == 1:
        assert pipeline.query("select id, v from dim order by 1") == [(2, "after"), (4, "just after"), (5, "same")]
        return
    assert pipeline.read_history() == [
        (1, make_timestamp(1), make_timestamp(5), "before"),
        (2, make_timestamp(1), make_timestamp(5), "before"),
        (2, make_timestamp(7), None, "after"),
        (4, make_timestamp(5), None, "just after"),
        (5, make_timestamp(1), None, "same"),
    ]


def test_truncated_rows_report_no_missing_values(create_pipeline):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS, type=1)
    envelopes = EnvelopeProducer(pipeline)
    for key in (1, 2):
        envelopes.send("c", 1, 10 + key, {"id": key, "big": "known"})
    envelopes.send("t", 5, 50, partition=1)
    pipeline.run_once()
    envelopes.send("u", 2, 20, {"id": 1, "big": UNAVAILABLE_VALUE})
    envelopes.send_old_key(3, 30, 2, 3)
    envelopes.send_new_key(3, 30, 2, {"id": 3, "big": UNAVAILABLE_VALUE})
    pipeline.run_once()
    assert read_current_rows(pipeline, "id") == []


CONNECTOR_POSITIONS = {
    "mysql": (
        {"file": "string", "pos": "long", "row": "int"},
        [("bin.999999", 900, 0), ("bin.999999", 950, 0), ("bin.1000000", 4, 0)],
    ),
    "sql server": (
        SQL_SERVER_SOURCE,
        [
            ("00000027:00000758:0005", "00000027:00000758:0003", 2),
            ("00000027:00000758:000a", "00000027:00000700:0001", 2),
            ("00000028:00000001:0001", "00000027:00000600:0001", 1),
        ],
    ),
    "oracle": ({"commit_scn": "string", "scn": "string"}, [("99", "98"), ("100", "90"), ("1000", "91")]),
}


@pytest.mark.parametrize("connector", CONNECTOR_POSITIONS)
def test_positions_distinguish_changes_within_a_second_from_duplicates(create_pipeline, connector):
    fields, positions = CONNECTOR_POSITIONS[connector]
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS)
    envelopes = EnvelopeProducer(pipeline, fields)
    for changes in ([0, 1], [0, 1, 2, 1]):
        for index in changes:
            envelopes.send("u", 1, dict(zip(fields, positions[index], strict=True)), {"id": 1, "v": "abc"[index]})
        pipeline.run_once()
    assert pipeline.read_history() == [
        (1, make_timestamp(1), make_timestamp(1.000001), "a"),
        (1, make_timestamp(1.000001), make_timestamp(1.000002), "b"),
        (1, make_timestamp(1.000002), None, "c"),
    ]


@pytest.mark.parametrize("scd_type", [1, 2])
def test_new_key_waits_for_its_old_key_on_another_partition(create_pipeline, scd_type):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS, type=scd_type, partition_count=3)
    envelopes = EnvelopeProducer(pipeline)
    envelopes.send_new_key(4, 40, 2, {"id": 3, "v": "c", "big": UNAVAILABLE_VALUE}, partition=0)
    envelopes.send_new_key(3, 30, 1, {"id": 2, "v": "b", "big": UNAVAILABLE_VALUE}, partition=1)
    envelopes.send_old_key(4, 40, 2, 3, partition=1)
    envelopes.send("c", 1, 10, {"id": 1, "v": "a", "big": "first"}, partition=2)
    envelopes.send("u", 2, 20, {"id": 1, "v": "a", "big": "second"}, partition=2)
    envelopes.send_old_key(3, 30, 1, 2, partition=2)
    pipeline.run_once()
    assert read_current_rows(pipeline, "id, big") == [(3, "second")]


@pytest.mark.parametrize("scd_type", [1, 2])
@pytest.mark.parametrize("reuse_second", [2, 3])
def test_new_key_does_not_inherit_from_a_row_that_reused_its_old_key(create_pipeline, scd_type, reuse_second):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS, type=scd_type)
    envelopes = EnvelopeProducer(pipeline)
    envelopes.send("c", 1, 10, {"id": 1, "big": "own"})
    envelopes.send_old_key(2, 20, 1, 2)
    envelopes.send("c", reuse_second, 30, {"id": 1, "big": "other"})
    pipeline.run_once()
    envelopes.send_new_key(2, 20, 1, {"id": 2, "big": UNAVAILABLE_VALUE}, partition=1)
    pipeline.run_once(expected_status=0 if scd_type == 2 else 3)
    assert read_current_rows(pipeline, "id, big") == [(1, "other"), (2, "own" if scd_type == 2 else None)]


def test_placeholder_without_an_earlier_value_is_listed_as_missing(create_pipeline):
    pipeline = create_pipeline(partition_count=1)
    use_example_config(pipeline, "debezium.yaml")
    envelopes = EnvelopeProducer(pipeline)
    envelopes.send("u", 1, 10, {"id": 1, "v": "a", "big": UNAVAILABLE_VALUE})
    envelopes.send_new_key(2, 20, 7, {"id": 2, "v": "b", "big": UNAVAILABLE_VALUE})
    pipeline.run_once(expected_status=3)
    assert pipeline.read_history("v, big") == [
        (1, make_timestamp(1), None, "a", None),
        (2, make_timestamp(2), None, "b", None),
    ]
    list_output = pipeline.run_command("rejects list").stdout
    assert list_output.count('NULL in "big"') == 2 and "incremental snapshot" in list_output
    replay_output = pipeline.run_command("rejects replay", "--all", expected_status=3).stdout
    assert "2 gaps" in replay_output and "send the row again" in replay_output
    assert len(pipeline.read_reject_reasons()) == 2


def test_default_values_in_a_delete_are_not_stored(create_pipeline):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS, history={"deleted": "is_deleted"})
    envelopes = EnvelopeProducer(pipeline, v="string", n="int")
    envelopes.send("c", 1, 10, {"id": 1, "v": "real", "n": 5})
    envelopes.send("d", 2, 20, {"id": 1, "v": "default", "n": 0})
    pipeline.run_once()
    assert pipeline.read_history("v, n, is_deleted") == [
        (1, make_timestamp(1), make_timestamp(2), "real", 5, False),
        (1, make_timestamp(2), None, "real", 5, True),
    ]


def test_delete_without_the_configured_key_is_rejected(create_pipeline):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS | {"key": ["id", "n"]})
    envelopes = EnvelopeProducer(pipeline, n="int", v="string")
    for key in (0, 1):
        envelopes.send("c", 1, 10 + key, {"id": key, "n": 5, "v": "a"})
    envelopes.send("d", 2, 20, {"id": 0, "n": 5, "v": "a"})
    envelopes.send("d", 3, 30, {"id": 1, "n": 0})
    assert "REPLICA IDENTITY FULL" in pipeline.run_once(expected_status=3).stderr
    assert pipeline.read_history() == [
        (0, 5, make_timestamp(1), make_timestamp(2), "a"),
        (1, 5, make_timestamp(1), None, "a"),
    ]


def test_envelopes_read_as_flat_records_log_one_hint(pipeline):
    envelopes = EnvelopeProducer(pipeline)
    for index in range(5):
        envelopes.send("c", 1, index, {"id": index})
    assert pipeline.run_once(expected_status=1).stderr.count("`format: debezium`") == 1
    assert pipeline.read_reject_reasons() == [] and not any(pipeline.read_offsets().values())


def test_goldengate_rows_load_with_the_example_config(create_pipeline):
    string_fields = dict.fromkeys(["table", "op_type", "op_ts", "current_ts", "pos"], "string")
    collection_fields = {
        "primary_keys": {"type": "array", "items": "string"},
        "tokens": {"type": "map", "values": "string"},
    }
    pipeline = create_pipeline(
        schema=make_record_schema(
            "CUSTOMERS", **string_fields, **collection_fields, ID="long", NAME="string", CITY="string"
        ),
        partition_count=1,
    )
    use_example_config(pipeline, "goldengate.yaml")
    changes = [("I", {"ID": 1, "NAME": "a", "CITY": "x"}), ("U", {"ID": 1, "CITY": "y"}), ("D", {"ID": 1}), ("T", {})]
    for second, (op, values) in enumerate(changes):
        metadata = {
            "table": "CRM.CUSTOMERS",
            "op_type": op,
            "op_ts": f"2020-01-01 00:00:0{second}.000000",
            "pos": f"{second:020}",
        }
        pipeline.send(metadata | {"primary_keys": ["ID"], "tokens": {}} | values, key=b"1")
    pipeline.run_once(expected_status=3)
    assert pipeline.read_history("name, city") == [
        (1, make_timestamp(0), make_timestamp(1), "a", "x"),
        (1, make_timestamp(1), make_timestamp(2), "a", "y"),
    ]
    assert pipeline.read_reject_reasons() == ['field "op_type" meets `rejected_when`']
