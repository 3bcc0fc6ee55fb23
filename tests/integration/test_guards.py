"""A dimension stops with an error and a hint when its stored offsets, table or config are no longer valid."""

import signal
import time

import pytest

from harness import model
from harness.rows import make_row

EVENTS = model.generate_flat_events(seed=3, event_count=600, key_count=20, distinct_dates=True)


@pytest.fixture
def loaded_pipeline(create_pipeline):
    pipeline = create_pipeline(partition_count=1)
    pipeline.send_events(EVENTS[:200])
    pipeline.run_once()
    return pipeline


def start_idle_daemon(pipeline):
    pipeline.send(make_row(1, "last", 200))
    run = pipeline.start()
    pipeline.wait_until_loaded(run)
    return run


def assert_fails_with_hint(run, message: str, hint: str):
    stderr = run.wait(expected_status=1).stderr
    assert message in stderr
    assert hint in stderr


def recreate_and_refill_topic(pipeline, event_count: int):
    pipeline.kafka.recreate_topic(pipeline.topic)
    pipeline.send_events(EVENTS[200 : 200 + event_count])
    pipeline.kafka.flush()


def test_retention_beyond_the_stored_offset_stops_dimension(loaded_pipeline):
    loaded_pipeline.send_events(EVENTS[200:])
    loaded_pipeline.kafka.delete_records(loaded_pipeline.topic, 0, 250)
    assert_fails_with_hint(
        loaded_pipeline.start("--once"), "retention removed offsets 200 to 249", "tidemark offsets set"
    )
    assert loaded_pipeline.read_history() == model.compute_history(EVENTS[:200])


def test_retention_up_to_the_stored_offset_loses_nothing(loaded_pipeline):
    loaded_pipeline.send_events(EVENTS[200:])
    loaded_pipeline.kafka.delete_records(loaded_pipeline.topic, 0, 200)
    loaded_pipeline.run_once()
    assert loaded_pipeline.read_history() == model.compute_history(EVENTS)


@pytest.mark.parametrize("event_count", [0, 100, 200, 400])
def test_recreated_topic_stops_dimension(loaded_pipeline, event_count):
    recreate_and_refill_topic(loaded_pipeline, event_count)
    assert_fails_with_hint(loaded_pipeline.start("--once"), "recreated", "tidemark offsets set")
    assert loaded_pipeline.read_history() == model.compute_history(EVENTS[:200])


@pytest.mark.parametrize(("event_count", "is_suspended"), [(100, False), (400, True)])
def test_topic_recreated_while_running_stops_dimension(loaded_pipeline, event_count, is_suspended):
    run = start_idle_daemon(loaded_pipeline)
    history_before = loaded_pipeline.read_history()
    if is_suspended:
        run.send_signal(signal.SIGSTOP)
    recreate_and_refill_topic(loaded_pipeline, event_count)
    if is_suspended:
        time.sleep(3)
        run.send_signal(signal.SIGCONT)
    assert_fails_with_hint(run, "recreated", "tidemark offsets set")
    assert loaded_pipeline.read_history() == history_before


def test_different_kafka_cluster_stops_dimension(loaded_pipeline, create_broker):
    other_kafka = create_broker().create_client()
    other_kafka.create_topic(loaded_pipeline.topic)
    loaded_pipeline.config["kafka"]["bootstrap.servers"] = other_kafka.address
    assert_fails_with_hint(loaded_pipeline.start("--once"), "belong to the Kafka cluster", "tidemark offsets set")


TABLE_MODIFICATIONS = {
    "truncated": "truncate dim",
    "dropped": "drop table dim cascade",
    "restored": "begin; truncate dim; insert into dim overriding system value select * from backup; commit",
}


@pytest.mark.parametrize("process_state", ["stopped", "running", "running, with only new keys"])
@pytest.mark.parametrize("modification", TABLE_MODIFICATIONS)
def test_external_table_modification_stops_dimension(loaded_pipeline, modification, process_state):
    loaded_pipeline.query("create table backup as select * from dim")
    run = start_idle_daemon(loaded_pipeline)
    if process_state == "stopped":
        run.stop()
    offsets = loaded_pipeline.read_offsets()
    loaded_pipeline.query(TABLE_MODIFICATIONS[modification])
    first_key = 1000 if "new keys" in process_state else 0
    loaded_pipeline.send(*(make_row(first_key + key, "after", 300) for key in range(20)))
    loaded_pipeline.kafka.flush()
    if process_state == "stopped":
        run = loaded_pipeline.start("--once")
    run.wait_until(lambda: run.exit_status is not None or loaded_pipeline.read_offsets() != offsets)
    assert loaded_pipeline.read_offsets() == offsets
    assert_fails_with_hint(run, modification, "tidemark reset")


@pytest.mark.parametrize("config_change", [{"key": ["id", "v"]}, {"type": 1}, {"columns": {"v": "overwrite"}}], ids=str)
def test_incompatible_config_change_stops_dimension(loaded_pipeline, config_change):
    loaded_pipeline.dimension.update(config_change)
    loaded_pipeline.send_events(EVENTS[200:])
    run = loaded_pipeline.run_once(expected_status=None)
    assert run.exit_status in (1, 2)
    assert "tidemark reset" in run.stderr
    assert loaded_pipeline.read_offsets() == {0: 200}
