"""Multiple processes, multiple dimensions, and changes to the partition or writer count."""

import re
import signal

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions

from harness import model
from harness.process import wait_until
from harness.records import make_timestamp

EVENTS = model.generate_flat_events(seed=1, event_count=3000, key_count=100, distinct_dates=True)


def read_owners(pipeline) -> list:
    if not pipeline.read_offsets():
        return []
    return [owner for (owner,) in pipeline.query("select owner from tidemark.state_dimensions order by name")]


def assert_loaded_once(pipeline, events):
    assert pipeline.read_history() == model.compute_history(events)
    assert pipeline.query_value("select sum(read) from tidemark.runs where dimension = 'dim'") == len(events)


def read_group_offsets(pipeline) -> dict[int, int]:
    request = ConsumerGroupTopicPartitions(pipeline.config["kafka"]["group.id"])
    [response] = pipeline.kafka.admin.list_consumer_group_offsets([request]).values()
    return {topic_partition.partition: topic_partition.offset for topic_partition in response.result().topic_partitions}


@pytest.mark.parametrize(
    "signal_number", [signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP], ids=lambda signal_number: signal_number.name
)
def test_two_processes_share_dimensions_and_fail_over(pipeline, signal_number):
    pipeline.config["dimensions"].append(pipeline.dimension | {"table": "dim_copy"})
    pipeline.send_events(EVENTS[:1000])
    first, second = pipeline.start(), pipeline.start()
    first.wait_until(lambda: len(set(read_owners(pipeline)) - {None}) == 2, "two distinct owners")
    first.send_signal(signal_number)
    pipeline.send_events(EVENTS[1000:])
    pipeline.wait_until_loaded(second)
    assert len(set(read_owners(pipeline))) == 1
    assert_loaded_once(pipeline, EVENTS)
    assert pipeline.query("select id, valid_from, valid_to, v from dim_copy order by 1, 2") == pipeline.read_history()


def test_sigterm_commits_pending_events_and_releases_the_dimension(pipeline):
    pipeline.config["batch"] = {"max_wait": "1min", "max_events": 1000}
    pipeline.config["writers"] = 1
    pipeline.send_events(EVENTS[:1100], partition=0)
    run = pipeline.start()
    run.wait_until(lambda: pipeline.read_offsets().get(0))
    run.stop()
    assert pipeline.read_offsets()[0] > 1000
    assert_loaded_once(pipeline, EVENTS[: pipeline.read_offsets()[0]])
    assert read_owners(pipeline) == [None]
    assert pipeline.query("select outcome from tidemark.runs") == [("succeeded",)]


def test_concurrent_once_runs_both_finish(pipeline):
    pipeline.config["batch"] = {"max_events": 50}
    pipeline.send_events(EVENTS)
    for run in [pipeline.start("--once"), pipeline.start("--once")]:
        run.wait()
    assert_loaded_once(pipeline, EVENTS)


def test_process_that_loses_a_claim_race_does_not_terminate_the_winner(pipeline, create_proxy, refusing_address):
    pipeline.send_events(EVENTS[:1000])
    pipeline.run_once()
    pipeline.send_events(EVENTS[1000:])
    direct_config = dict(pipeline.config)
    proxy = create_proxy(pipeline.database.port)
    # Without a broker, the consumer group cannot assign the dimension to the loser.
    pipeline.config["kafka"] = direct_config["kafka"] | {"bootstrap.servers": refusing_address}
    pipeline.config["postgres"] = pipeline.database.get_url(port=proxy.port)
    proxy.pause_on_request(b"lock_timeout = '1s'")
    loser = pipeline.start()
    loser.wait_until(lambda: proxy.is_paused, "the start of the claim")

    pipeline.config.update(direct_config)
    with pipeline.database.connect() as reader:
        reader.execute("begin; lock dim in share mode")
        winner = pipeline.start("--once")
        winner.wait_until(lambda: pipeline.database.count_lock_waiters("dim"), "the winner to block on the table lock")
        proxy.resume()
        loser.wait_for_output("standing by")
    assert "terminating connection" not in winner.wait().output
    assert_loaded_once(pipeline, EVENTS)


def test_once_finishes_after_a_daemon_claims_its_dimension(pipeline):
    pipeline.send_events(EVENTS)
    pipeline.registry.outage = True
    once_run = pipeline.start("--once")
    once_run.wait_for_output("waiting")
    daemon = pipeline.start()
    once_run.wait_for_output("standing by")
    pipeline.registry.outage = False
    once_run.wait()
    pipeline.wait_until_loaded(daemon)
    assert_loaded_once(pipeline, EVENTS)


def test_daemon_does_not_reclaim_a_dimension_on_a_stale_assignment(pipeline):
    pipeline.send_events(EVENTS)
    pipeline.registry.outage = True
    daemon = pipeline.start()
    daemon.wait_until(lambda: "waiting" in daemon.output and read_group_offsets(pipeline))
    once_run = pipeline.start("--once")
    daemon.wait_for_output("standing by")
    pipeline.registry.outage = False
    assert "standing by" not in once_run.wait().output
    assert_loaded_once(pipeline, EVENTS)


def test_failed_or_blocked_dimension_does_not_stop_others(pipeline):
    pipeline.config["dimensions"] += [pipeline.dimension | {"table": name} for name in ("dropped", "locked")]
    pipeline.send_events(EVENTS[:100])
    pipeline.run_once()
    pipeline.query("drop table dropped cascade")
    with pipeline.database.connect() as reader:
        reader.execute("begin; lock locked in share mode")
        pipeline.send_events(EVENTS[100:])
        run = pipeline.start()
        run.wait_for_output("was dropped")
        run.wait_until(lambda: pipeline.read_history() == model.compute_history(EVENTS))
    run.wait_until(lambda: pipeline.query_value("select count(*) from locked") == len(pipeline.read_history()))
    run.stop(expected_status=1)


def test_new_partitions_are_read_from_their_start(pipeline):
    pipeline.send_events(EVENTS[:1000])
    pipeline.run_once()
    pipeline.kafka.add_partitions(pipeline.topic, 3)
    pipeline.send_events(EVENTS[1000:2000], partition=2)
    run = pipeline.start()
    pipeline.wait_until_loaded(run)
    pipeline.kafka.add_partitions(pipeline.topic, 4)
    pipeline.send_events(EVENTS[2000:], partition=3)
    pipeline.wait_until_loaded(run)
    assert_loaded_once(pipeline, EVENTS)


def test_writer_count_can_change_between_runs(pipeline):
    for index, writer_count in enumerate([1, 4, 2]):
        pipeline.config["writers"] = writer_count
        pipeline.send_events(EVENTS[1000 * index : 1000 * (index + 1)])
        pipeline.run_once()
        assert pipeline.query_value("select writers from tidemark.state_dimensions") == writer_count
    assert_loaded_once(pipeline, EVENTS)


@pytest.mark.parametrize("writer_count", [1, 5])
def test_writer_count_change_is_deferred_until_writer_offsets_are_equal(pipeline, writer_count):
    pipeline.config["writers"] = 3
    pipeline.send_events(EVENTS[:1000])
    pipeline.run_once()
    pipeline.send_events(EVENTS[1000:2000])
    pipeline.query(
        "create function stall() returns trigger language plpgsql as 'begin perform pg_sleep(60); return new; end';"
        "create trigger stall before insert on tidemark.state_writers for each row when (new.writer = 1)"
        "execute function stall()"
    )
    run = pipeline.start()
    run.wait_until(lambda: pipeline.query_value("select sum(read) from tidemark.runs") > 1000)
    run.kill()
    pipeline.query(
        "select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() "
        "and application_name = 'tidemark'; drop function stall cascade"
    )
    pipeline.config["writers"] = writer_count
    pipeline.run_once()
    assert pipeline.query_value("select writers from tidemark.state_dimensions") == 3
    pipeline.send_events(EVENTS[2000:])
    pipeline.run_once()
    assert pipeline.query_value("select writers from tidemark.state_dimensions") == writer_count
    assert_loaded_once(pipeline, EVENTS)


def test_offsets_are_committed_to_the_consumer_group(pipeline):
    pipeline.send_events(EVENTS[:100])
    pipeline.run_once()
    assert read_group_offsets(pipeline) == pipeline.kafka.get_end_offsets(pipeline.topic)
    pipeline.send_events(EVENTS[100:200])
    pipeline.start()
    wait_until(lambda: read_group_offsets(pipeline) == pipeline.kafka.get_end_offsets(pipeline.topic))


def test_once_prints_a_summary_and_sets_the_exit_status(pipeline):
    changes = [(1, "a", 1, "U"), (1, "b", 3, "U"), (1, "b", 4, "U"), (1, "c", 2, "U"), (1, None, 5, "D")]
    pipeline.send(*({"id": key, "v": v, "updated_at": make_timestamp(time), "op": op} for key, v, time, op in changes))
    pipeline.send_raw(b"not Avro")
    summary = pipeline.run_once(expected_status=3).stdout
    assert re.search(r"dim: read 6 in .* events/s", summary)
    assert "new 1, changed 1, unchanged 1, late 1, deleted 1, rejected 1" in summary
    assert re.search(r"watermark SET_MAX_DATE: .* -> 2020-01-01.00:00:05", summary)
    assert "dim: read 0 " in pipeline.run_once(expected_status=0).stdout
    pipeline.dimension |= {"table": "other", "topic": "missing"}
    assert 'the topic "missing" does not exist' in pipeline.run_once(expected_status=1).stderr
    pipeline.dimension["tpoic"] = "misspelled"
    pipeline.run_once(expected_status=2)


def test_consumer_group_protocol_is_not_silently_disabled(pipeline):
    pipeline.config["kafka"]["group.protocol"] = "consumer"
    pipeline.assert_run_stops("group.protocol")
