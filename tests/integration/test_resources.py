"""Limits on rows read, storage, memory, file descriptors and threads."""

import resource

import pytest

from harness.debezium_envelopes import DEBEZIUM_SETTINGS, EnvelopeProducer
from harness.process import read_peak_memory_bytes
from harness.records import make_timestamp
from harness.rows import make_row
from harness.tables import count_rows_read

MEGABYTE = 1 << 20


def measure_peak_memory(pipeline) -> int:
    daemon = pipeline.start()
    pipeline.wait_until_loaded(daemon)
    peak_bytes = read_peak_memory_bytes(daemon.process.pid)
    daemon.stop()
    return peak_bytes


def test_many_dimensions_load_under_a_low_soft_file_descriptor_limit(pipeline):
    pipeline.config["dimensions"] = [pipeline.dimension | {"table": f"dim_{index}"} for index in range(30)]
    pipeline.send(make_row(1, "a", 1))
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    assert pipeline.run_once(wrapper=["prlimit", f"--nofile=64:{hard_limit}"]).stdout.count("new 1,") == 30
    pipeline.start("--once", wrapper=["prlimit", "--nofile=64:64"]).assert_stopped("ulimit -Hn")


def test_thread_creation_failure_is_reported(pipeline):
    """The default thread stack size equals RLIMIT_STACK, which here exceeds RLIMIT_AS."""
    pipeline.start("--once", wrapper=["prlimit", f"--stack={64 << 30}", f"--as={32 << 30}"]).assert_stopped("thread")


def test_rows_read_are_linear_in_truncate_cycles(create_pipeline):
    rows_read = []
    for cycle_count in (5, 25):
        pipeline = create_pipeline(**DEBEZIUM_SETTINGS, partition_count=1)
        envelopes = EnvelopeProducer(pipeline)
        for cycle in range(cycle_count):
            envelopes.send("t", 2 * cycle + 1, 1000 * cycle + 1)
            for key in range(40):
                envelopes.send("c", 2 * cycle + 2, 1000 * cycle + 2 + key, {"id": key, "v": str(cycle)})
        pipeline.run_once()
        assert pipeline.query_value("select count(*) from dim") == 40 * cycle_count
        rows_read.append(count_rows_read(pipeline, "^dim$|^side_"))
    assert rows_read[1] < 8 * rows_read[0]


def test_rerun_reads_state_rows_linear_in_loaded_files(create_pipeline, tmp_path):
    pipeline, rows_read = create_pipeline(file="*.csv", deleted_when=None), []
    for file_count in (20, 100):
        for index in range(file_count):
            (tmp_path / f"{index:03}.csv").write_text(f"id,v,updated_at\n{index},a,2020-01-01\n")
        pipeline.run_once()
        rows_read_before = count_rows_read(pipeline, "^state_(offsets|files)$")
        pipeline.run_once()
        rows_read.append(count_rows_read(pipeline, "^state_(offsets|files)$") - rows_read_before)
    assert rows_read[1] < 8 * rows_read[0]


@pytest.mark.parametrize("values", ["ab", "a"], ids=["versions", "unchanged events"])
def test_late_event_reads_only_adjacent_rows(create_pipeline, values):
    pipeline = create_pipeline(partition_count=1)
    pipeline.send(*(make_row(1, values[second % len(values)], second) for second in range(5000)))
    pipeline.run_once()
    pipeline.query("analyze")
    rows_read_before = count_rows_read(pipeline, "^dim$|^side_")
    pipeline.send(make_row(1, "late", 4998.5))
    pipeline.run_once()
    assert count_rows_read(pipeline, "^dim$|^side_") - rows_read_before < 100
    assert pipeline.read_history()[-2][1:] == (make_timestamp(4998.5), make_timestamp(4999), "late")


@pytest.mark.parametrize("policy", ["track", "overwrite"])
def test_unchanged_events_do_not_store_their_values_again(create_pipeline, policy):
    pipeline = create_pipeline(columns={"v": policy})
    value = "".join(f"{index * index:x}" for index in range(300))[:1000]
    pipeline.send(*(make_row(second % 20, value, second) for second in range(4000)))
    pipeline.run_once()
    assert pipeline.query_value("select sum(octet_length(payload)) from tidemark.side_1") < 4000 * len(value) / 10


@pytest.mark.parametrize(
    ("value_bytes", "message_count"), [(100_000, 8000), (30 * MEGABYTE, 16)], ids=["compressed", "large"]
)
def test_large_messages_stay_within_the_memory_setting(create_pipeline, value_bytes, message_count):
    pipeline = create_pipeline(topic_settings={"max.message.bytes": str(64 * MEGABYTE)}, columns={"v": "overwrite"})
    settings = {"compression.type": "zstd", "message.max.bytes": 64 * MEGABYTE, "linger.ms": 100}
    producer = pipeline.kafka.create_producer(settings)
    for key in range(message_count):
        pipeline.send(make_row(key, "x" * value_bytes, 1), producer=producer)
    assert producer.flush() == 0
    peak_bytes = measure_peak_memory(pipeline)
    print(f"peak memory: {peak_bytes // MEGABYTE} MB")
    assert peak_bytes < 512 * MEGABYTE
    assert pipeline.query_value("select count(*) from dim") == message_count
