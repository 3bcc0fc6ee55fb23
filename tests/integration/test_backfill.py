"""A backfill followed by a topic, and the watermarks that downstream jobs read."""

import signal
from time import sleep

import pytest

from harness.records import make_record_schema, make_timestamp, to_epoch_micros
from harness.rows import make_row


def run_backfill(pipeline, **source):
    """Runs `tidemark run --once` with `source` instead of the topic."""
    topic_dimension = pipeline.dimension
    shared_settings = {name: value for name, value in topic_dimension.items() if name not in ("topic", "format")}
    pipeline.config["dimensions"] = [shared_settings | source]
    pipeline.run_once()
    pipeline.config["dimensions"] = [topic_dimension]


@pytest.mark.parametrize("source_kind", ["file", "query"])
def test_flat_topic_continues_a_backfill(pipeline, tmp_path, source_kind):
    rows = [
        (1, "a", make_timestamp(1)),
        (1, "b", make_timestamp(2)),
        (2, "a", make_timestamp(3)),
        (3, "a", make_timestamp(4)),
    ]
    (tmp_path / "backfill.csv").write_text("id,v,updated_at,op\n" + "".join(f"{k},{v},{t},U\n" for k, v, t in rows))
    values = ", ".join(f"({k}, '{v}', timestamptz '{t}', 'U')" for k, v, t in rows)
    sources = {"file": "backfill.csv", "query": f"select * from (values {values}) backfill (id, v, updated_at, op)"}
    run_backfill(pipeline, **{source_kind: sources[source_kind]})
    topic_rows = [*rows, (1, "c", make_timestamp(5)), (4, "a", make_timestamp(6))]
    pipeline.send(*({"id": k, "v": v, "updated_at": t} for k, v, t in topic_rows))
    pipeline.send({"id": 2, "updated_at": make_timestamp(7), "op": "D"})
    pipeline.run_once()
    assert [(int(key), *rest) for key, *rest in pipeline.read_history()] == [
        (1, make_timestamp(1), make_timestamp(2), "a"),
        (1, make_timestamp(2), make_timestamp(5), "b"),
        (1, make_timestamp(5), None, "c"),
        (2, make_timestamp(3), make_timestamp(7), "a"),
        (3, make_timestamp(4), None, "a"),
        (4, make_timestamp(6), None, "a"),
    ]


def test_debezium_topic_continues_a_backfill(create_pipeline):
    pipeline = create_pipeline(format="debezium", deleted_when=None, partition_count=1)
    row_schema = make_record_schema(
        "Value", id="long", v="string", updated_at={"type": "long", "logicalType": "timestamp-micros"}
    )
    source_schema = make_record_schema("Source", connector="string", ts_ms="long", lsn="long")
    encode_key = pipeline.encode_key
    pipeline.use_schema(
        make_record_schema("Envelope", before=row_schema, after="Value", source=source_schema, op="string")
    )
    values = f"(1::bigint, 'b', timestamptz '{make_timestamp(2)}'), (2, 'a', '{make_timestamp(3)}')"
    run_backfill(pipeline, query=f"select * from (values {values}) backfill (id, v, updated_at)")
    for op, key, v, time, lsn in ("u", 1, "b", 2, 2), ("r", 2, "a", 3, 4), ("u", 1, "c", 5, 5), ("c", 3, "a", 6, 6):
        source = {"connector": "postgresql", "ts_ms": to_epoch_micros(make_timestamp(lsn)) // 1000, "lsn": lsn}
        after = make_row(key, v, time)
        pipeline.send_raw(pipeline.encode_value({"op": op, "after": after, "source": source}), encode_key(after))
    pipeline.run_once()
    expected = [
        (1, make_timestamp(2), make_timestamp(5), "b"),
        (1, make_timestamp(5), None, "c"),
        (2, make_timestamp(3), None, "a"),
        (3, make_timestamp(6), None, "a"),
    ]
    assert pipeline.read_history() == expected


def test_only_lagging_partitions_lower_the_lowest_watermark(pipeline):
    pipeline.send(make_row(1, "a", 1), partition=0)
    pipeline.send(make_row(2, "a", 9), partition=1)
    pipeline.run_once()
    assert pipeline.query("select lowest, highest from tidemark.watermarks") == [(make_timestamp(9), make_timestamp(9))]
    pipeline.query("update tidemark.state_offsets set at_end = false where partition = 0")
    assert pipeline.query("select lowest, highest from tidemark.watermarks") == [(make_timestamp(1), make_timestamp(9))]


def test_backlog_on_a_partition_that_was_at_its_end_records_no_correction(pipeline):
    pipeline.config["batch"] = {"max_wait": "15ms"}
    for partition in (0, 1):
        pipeline.send(make_row(partition, "first", 1), partition=partition)
    daemon = pipeline.start()
    pipeline.wait_until_loaded(daemon)
    # Each partition gets one record batch, which fills a fetch.
    producer = pipeline.kafka.create_producer({"linger.ms": 60_000})
    for partition in (0, 1):
        rows = (make_row(partition, str(n), 10 + n) for n in range(9000))
        pipeline.send(*rows, partition=partition, producer=producer)
    daemon.process.send_signal(signal.SIGSTOP)
    sleep(0.3)  # for the pending fetch to return empty
    assert producer.flush() == 0
    daemon.process.send_signal(signal.SIGCONT)
    pipeline.wait_until_loaded(daemon)
    daemon.wait_until(lambda: pipeline.query_value("select bool_and(at_end) from tidemark.state_offsets"), "the end")
    daemon.stop()
    assert pipeline.query_value("select count(*) from tidemark.state_corrections") == 0
