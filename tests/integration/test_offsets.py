"""`tidemark offsets show` and `tidemark offsets set`."""

import json

import pytest

from harness import model
from harness.debezium_envelopes import DEBEZIUM_SETTINGS, EnvelopeProducer
from harness.records import make_timestamp
from harness.rows import make_row
from harness.tables import read_version_values


def send_values(pipeline, *values, partition=0):
    for value in values:
        pipeline.send(
            make_row(1, str(value), value),
            partition=partition,
            message_time=make_timestamp(value),
        )


def read_integer_values(pipeline):
    return [int(value) for value in read_version_values(pipeline)]


@pytest.fixture
def loaded_pipeline(pipeline):
    send_values(pipeline, 1, 2, 3)
    pipeline.run_once()
    return pipeline


def test_offsets_show_lists_stored_and_end_offsets(pipeline):
    def show_offsets(*flags):
        rows = json.loads(pipeline.run_command("offsets show", "--json", *flags).stdout)
        return [(row["partition"], row["next_offset"], row["end_offset"], row["lag"]) for row in rows]

    send_values(pipeline, 1, 2)
    assert show_offsets() == [(0, None, 2, 2), (1, None, 0, 0)]
    assert not pipeline.query("select from pg_namespace where nspname = 'tidemark'")
    pipeline.run_once()
    send_values(pipeline, 3)
    assert show_offsets("--partition", "0") == [(0, 2, 3, 1)]
    assert pipeline.run_command("offsets show").stdout.splitlines()[1].split()[2:7] == ["0", "0", "2", "3", "1"]


def test_skipping_messages_requires_confirmation(loaded_pipeline):
    send_values(loaded_pipeline, 4, 5, 6, 7, 8)
    assert "Skip up to 5 messages" in loaded_pipeline.run_command("offsets set", "latest", expected_status=2).stderr
    assert loaded_pipeline.read_offsets() == {0: 3, 1: 0}
    loaded_pipeline.run_command("offsets set", "4", "--partition", "0", "--yes")
    assert loaded_pipeline.read_offsets() == {0: 4, 1: 0}
    loaded_pipeline.run_command("offsets set", make_timestamp(7).isoformat(), "--yes")
    loaded_pipeline.run_once()
    assert read_integer_values(loaded_pipeline) == [1, 2, 3, 7, 8]
    loaded_pipeline.run_command("offsets set", "earliest")
    loaded_pipeline.run_once()
    assert read_integer_values(loaded_pipeline) == [1, 2, 3, 4, 5, 6, 7, 8]


def test_new_dimension_can_start_at_the_latest_offset(pipeline):
    send_values(pipeline, 1)
    pipeline.run_command("offsets set", "latest", "--yes")
    send_values(pipeline, 2)
    pipeline.run_once()
    assert read_integer_values(pipeline) == [2]


def test_invalid_offset_arguments_fail(loaded_pipeline):
    for arguments, message in [
        (["2"], "Add --partition"),
        (["9", "--partition", "0"], "from offsets 0 to 3"),
        (["earliest", "--partition", "2"], "partitions 0 to 1"),
        (["first"], "Give earliest, latest"),
    ]:
        assert message in loaded_pipeline.run_command("offsets set", *arguments, "--yes", expected_status=2).stderr
    assert loaded_pipeline.read_offsets() == {0: 3, 1: 0}


def test_rewinding_a_running_daemon_does_not_change_history(pipeline):
    events = model.generate_flat_events(seed=3, event_count=400, key_count=10, distinct_dates=True)
    pipeline.send_events(events)
    daemon = pipeline.start()
    pipeline.wait_until_loaded(daemon)
    history_before = pipeline.read_history("v, scd_key")
    pipeline.run_command("offsets set", "earliest")
    pipeline.send_events(events[:1])
    pipeline.wait_until_loaded(daemon)
    daemon.stop()
    assert pipeline.query_value("select sum(read) from tidemark.runs") == 801
    assert pipeline.read_history("v, scd_key") == history_before
    assert pipeline.read_history() == model.compute_history(events)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({}, "deletes without a date"),
        ({"updated_at": None}, "ordered as they arrive"),
        ({"effective": "load"}, "load's clock"),
        ({"preset": "powercenter-flag"}, "no `valid_from`"),
    ],
)
def test_rewind_fails_if_it_could_change_history(create_pipeline, settings, reason):
    pipeline = create_pipeline(**settings)
    send_values(pipeline, 1, 2)
    pipeline.send_tombstone({"id": 1}, partition=0)
    pipeline.run_once()
    stderr = pipeline.run_command("offsets set", "earliest", "--yes", expected_status=1).stderr
    assert reason in stderr
    assert "tidemark reset" in stderr
    assert pipeline.read_offsets() == {0: 3, 1: 0}


def test_offsets_set_recovers_from_retention_without_rewinding_a_faster_writer(create_pipeline):
    pipeline = create_pipeline(updated_at=None)
    send_values(pipeline, 1, 2, 3, 4)
    pipeline.run_once()
    pipeline.query("update tidemark.state_offsets set next_offset = 1, last_offset = null where writer + partition = 0")
    pipeline.kafka.delete_records(pipeline.topic, 0, 3)
    assert "offsets set" in pipeline.run_once(expected_status=1).stderr
    pipeline.run_command("offsets set", "earliest", "--partition", "0")
    writer_offsets_sql = (
        "select next_offset from tidemark.state_offsets where partition = 0 and writer < 2 order by writer"
    )
    assert pipeline.query(writer_offsets_sql) == [(3,), (4,)]
    pipeline.run_once()
    assert read_integer_values(pipeline) == [1, 2, 3, 4]


@pytest.mark.parametrize(("partition_count", "values"), [(1, [4, 5, 6]), (2, [4]), (2, [4, 5, 6, 7])])
def test_offsets_set_recovers_from_recreated_topic(create_pipeline, partition_count, values):
    pipeline = create_pipeline(updated_at=None)
    send_values(pipeline, 1, 2, 3)
    pipeline.run_once()
    pipeline.kafka.recreate_topic(pipeline.topic, partition_count)
    send_values(pipeline, *values)
    assert "offsets set" in pipeline.run_once(expected_status=1).stderr
    assert "can alter the history" in pipeline.run_command("offsets set", "earliest", expected_status=2).stderr
    assert "not the topic that was read" in pipeline.run_command("offsets set", "earliest", "--yes").stderr
    pipeline.run_once()
    assert read_integer_values(pipeline) == [1, 2, 3, *values]


def test_offsets_set_accepts_a_new_cluster_and_keeps_old_rejects(loaded_pipeline):
    loaded_pipeline.send_raw(b"old", partition=1)
    loaded_pipeline.run_once(expected_status=3)
    loaded_pipeline.kafka.recreate_topic(loaded_pipeline.topic, 2)
    loaded_pipeline.query("update tidemark.state_dimensions set cluster_id = 'former'")
    send_values(loaded_pipeline, 4)
    loaded_pipeline.send_raw(b"new", partition=1)
    assert "former" in loaded_pipeline.run_once(expected_status=1).stderr
    assert (
        "Leave out --partition"
        in loaded_pipeline.run_command("offsets set", "earliest", "--partition", "0", expected_status=2).stderr
    )
    loaded_pipeline.run_command("offsets set", "earliest")
    loaded_pipeline.run_once(expected_status=3)
    assert read_integer_values(loaded_pipeline) == [1, 2, 3, 4]
    assert loaded_pipeline.query("select value from tidemark.rejects order by id") == [(b"old",), (b"new",)]


def test_debezium_rewind_is_idempotent_but_cannot_start_at_a_tombstone(create_pipeline):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS)
    envelopes = EnvelopeProducer(pipeline)
    envelopes.send("c", 1, 10, {"id": 1, "v": "a"})
    envelopes.send_old_key(2, 20, 1, 2)
    envelopes.send("c", 3, 30, {"id": 1, "v": "b"})
    pipeline.run_once()
    assert (
        "tombstone at partition 0 offset 2"
        in pipeline.run_command("offsets set", "2", "--partition", "0", expected_status=1).stderr
    )
    for offset in ("0", "1", "3"):
        pipeline.run_command("offsets set", offset, "--partition", "0")
        pipeline.run_once()
        assert pipeline.read_history() == [
            (1, make_timestamp(1), make_timestamp(2), "a"),
            (1, make_timestamp(3), None, "b"),
        ]
