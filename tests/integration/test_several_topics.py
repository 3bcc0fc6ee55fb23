"""Several topics into one table, and `metadata` columns."""

import json

import pytest

from harness.debezium_envelopes import DEBEZIUM_SETTINGS, EnvelopeProducer
from harness.records import make_timestamp
from harness.rows import make_row


@pytest.fixture
def create_regions(create_pipeline, kafka):
    """Returns a pipeline and two topics. Set `pipeline.topic` to choose where it sends."""

    def create(**dimension):
        pipeline = create_pipeline(**dimension)
        topics = [pipeline.topic, f"{pipeline.topic}-us"]
        kafka.create_topic(topics[1], 3)
        pipeline.dimension |= {"topic": topics, "key": ["region", "id"]}
        pipeline.dimension.setdefault("columns", {})["region"] = {"metadata": "topic"}
        return pipeline, topics

    return create


def test_two_topics_keep_their_own_keys_offsets_and_rejects(create_regions):
    pipeline, (eu, us) = create_regions(columns={"v": {"type": "varchar(3)"}})
    for pipeline.topic, value in [(eu, "eu"), (us, "us")]:
        pipeline.send(make_row(1, value, 1), make_row(2, value, 2), partition=0)
    pipeline.run_command("check")
    daemon = pipeline.start()
    pipeline.wait_until_loaded(daemon)
    pipeline.send_tombstone({"id": 1}, message_time=make_timestamp(5), partition=0)
    pipeline.send(make_row(2, "too long", 6), partition=0)
    pipeline.wait_until_loaded(daemon)
    pipeline.topic = eu
    pipeline.send(make_row(2, "old", 0), partition=1)
    pipeline.wait_until_loaded(daemon)
    daemon.stop()
    assert f'topic "{us}" partition 0 offset 3' in daemon.stderr
    pipeline.query("drop view dim_current; alter table dim alter v type text")
    pipeline.run_command("rejects replay", "--all")
    assert pipeline.query("select region, id, v, is_current from dim order by 1, 2, valid_from") == [
        (eu, 1, "eu", True),
        (eu, 2, "old", False),
        (eu, 2, "eu", True),
        (us, 1, "us", False),
        (us, 2, "us", False),
        (us, 2, "too long", True),
    ]
    assert pipeline.query_value("select count(*) from tidemark.corrections") <= 2

    [status] = json.loads(pipeline.run_command("status", "--json").stdout)
    assert (status["lag"], [partition["topic"] for partition in status["partitions"]]) == (0, [eu] * 2 + [us] * 3)
    assert "--topic" in pipeline.run_command("offsets set", "latest", expected_status=2).stderr
    pipeline.send(make_row(3, "eu", 7))
    pipeline.run_command("offsets set", "latest", "--topic", eu, "--yes")
    assert "read 0 " in pipeline.run_once().stdout
    pipeline.dimension["topic"] = [eu, f"{us}-typo"]
    pipeline.assert_run_stops(f'loaded from the topic "{us}"')


def test_added_topic_with_the_same_source_table_is_truncated_separately(create_regions):
    pipeline, (eu, us) = create_regions(**DEBEZIUM_SETTINGS, columns={"lsn": {"metadata": "source.lsn"}})
    envelopes = EnvelopeProducer(pipeline)
    pipeline.dimension["topic"] = eu
    envelopes.send("c", 1, 900, {"id": 1, "v": "eu"})
    pipeline.run_once()
    pipeline.dimension["topic"], pipeline.topic = [us, eu], us
    envelopes.send("c", 2, 10, {"id": 1, "v": "us", "big": "b"})
    envelopes.send_old_key(3, 11, 1, 2)
    envelopes.send_new_key(3, 11, 1, {"id": 2, "v": "us", "big": "__debezium_unavailable_value"})
    pipeline.topic = eu
    envelopes.send("t", 4, 901)
    pipeline.run_once()
    assert pipeline.query("select region, id, big, lsn, is_current from dim order by 1, 2") == [
        (eu, 1, None, 900, False),
        (us, 1, "b", 10, False),
        (us, 2, "b", 11, True),
    ]


def test_metadata_columns_are_carried_and_can_feed_expressions(create_pipeline):
    names = ["partition", "offset", "timestamp", "header.origin", "key.id", "run_id"]
    columns = {f"m_{index}": {"metadata": name} for index, name in enumerate(names)}
    columns |= {"stream": {"metadata": "topic", "policy": "ignore"}, "size": {"expression": "length(stream)"}}
    pipeline = create_pipeline(columns=columns)
    options = {"partition": 1, "message_time": make_timestamp(9)}
    pipeline.send(make_row(7, "a", 1), headers={"origin": "web"}, **options)
    pipeline.send(make_row(7, "a", 2), make_row(7, "b", 3), **options)
    [result] = json.loads(pipeline.run_once("--json").stdout)
    assert (result["outcome"], result["read"], result["unchanged"], result["error"]) == ("succeeded", 3, 1, None)
    assert pipeline.query("select m_0, m_1, m_2, m_3, m_4, m_5, size from dim order by valid_from") == [
        (1, offset, make_timestamp(9), origin, 7, result["run_id"], len(pipeline.topic))
        for offset, origin in [(0, "web"), (2, None)]
    ]
    columns["m_4"] = {"metadata": "key.idd"}
    pipeline.send(make_row(7, "c", 4))
    pipeline.assert_run_stops('"idd"', 'Did you mean "id"')


def test_file_name_can_be_part_of_the_key(create_pipeline, tmp_path):
    columns = {
        "file": {"metadata": "file_name", "policy": "ignore"},
        "region": {"expression": "split_part(file, '.', 1)"},
        "loaded_by": {"metadata": "run_id"},
        "size": {"expression": "n * 2"},
    }
    settings = {"key": ["region", "id"], "updated_at": None, "deleted_when": None, "missing_field": "null"}
    pipeline = create_pipeline(file="*.jsonl", snapshot="full", columns=columns, **settings)
    (tmp_path / "eu.jsonl").write_text('{"id": 1, "n": 1}\n')
    (tmp_path / "us.jsonl").write_text('{"id": 1}\n')
    pipeline.run_command("check")
    pipeline.run_once()
    (tmp_path / "us.jsonl").write_text('{"id": 1, "n": 5}\n')
    pipeline.run_once()
    assert pipeline.query("select region, size, loaded_by from dim order by 1, valid_from") == [
        ("eu", 2, 1),
        ("us", None, 1),
        ("us", 10, 2),
    ]
