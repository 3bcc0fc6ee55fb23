"""`produce` for dimensions with `serialization: json`, and `run` on the messages that it sent."""

import json
from decimal import Decimal

import pytest

from harness.records import make_timestamp, to_epoch_micros

UPDATED_AT = '"updated_at":"2020-01-01T00:00:01Z"'
DEBEZIUM_SETTINGS = {"format": "debezium", "updated_at": None, "deleted_when": None}


@pytest.fixture
def create_json_pipeline(create_pipeline):
    def create(**dimension):
        pipeline = create_pipeline(serialization="json", partition_count=1, **{"deleted_when": None} | dimension)
        del pipeline.config["registry"]
        return pipeline

    return create


def produce_lines(pipeline, *lines: str, arguments=(), expected_status=0):
    (pipeline.program.working_directory / "in.jsonl").write_text("\n".join(lines))
    return pipeline.run_command("produce", "in.jsonl", *arguments, expected_status=expected_status)


def read_messages(pipeline) -> list[tuple]:
    return [(message.key(), message.value()) for message in pipeline.kafka.read_messages(pipeline.topic)]


def make_envelope(operation: str, second: int, **images) -> str:
    source = {"connector": "postgresql", "ts_ms": to_epoch_micros(make_timestamp(second)) // 1000, "lsn": second}
    return json.dumps({"before": None, "after": None, "source": source, "op": operation} | images)


def test_numbers_are_sent_and_loaded_as_written(create_json_pipeline):
    pipeline = create_json_pipeline()
    members = (
        f'"id":9007199254740993,{UPDATED_AT},"v":0.12345678901234567890123450,'
        r'"nested":{"a":[1E+2,-0,true,null,{}],"é\"":"\\1"}'
    )
    produce_lines(pipeline, f'{{ "_tombstone": false, {members} }}')
    assert read_messages(pipeline) == [(b'{"id":9007199254740993}', f"{{{members}}}".encode())]
    pipeline.run_once()
    assert pipeline.query("select id, v from dim") == [(9007199254740993, Decimal("0.1234567890123456789012345"))]


@pytest.mark.parametrize(
    ("settings", "expected_key"),
    [
        ({"key_framing": "text"}, b"1"),
        ({"key": ["id", "region"]}, b'{"id":1,"region":"a,b"}'),
        ({"key": ["id", "region"], "key_framing": "text"}, b'{"id":1,"region":"a,b"}'),
        ({"key": ["id", "site.code"]}, b'{"id":1,"site.code":7}'),
        ({"key": ["id", "zone"], "columns": {"zone": {"metadata": "key.region"}}}, b'{"id":1,"region":"a,b"}'),
    ],
    ids=["text", "composite", "composite text", "nested", "metadata"],
)
def test_tombstone_closes_the_row_with_its_key(create_json_pipeline, settings, expected_key):
    pipeline = create_json_pipeline(**settings)
    members = f'"region":"a,b","site":{{"code":7}},{UPDATED_AT}'
    produce_lines(pipeline, *(f"{{{first},{members}}}" for first in ('"id":1', '"id":2', '"id":1,"_tombstone":true')))
    first_message, _, tombstone = read_messages(pipeline)
    assert (first_message[0], tombstone) == (expected_key, (expected_key, None))
    pipeline.run_once()
    assert pipeline.query("select id, is_current from dim order by id") == [(1, False), (2, True)]


def test_debezium_events_are_keyed_by_their_row(create_json_pipeline):
    pipeline = create_json_pipeline(key=["id", "region"], **DEBEZIUM_SETTINGS)
    key = {"id": 1, "region": "eu"}
    produce_lines(
        pipeline,
        make_envelope("c", 1, after=key | {"v": "a"}),
        make_envelope("u", 2, after=key | {"v": "b"}),
        make_envelope("d", 3, before=key),
        json.dumps(key | {"_tombstone": True}),
        make_envelope("t", 4),
    )
    assert [key for key, _ in read_messages(pipeline)] == [b'{"id":1,"region":"eu"}'] * 4 + [None]
    pipeline.run_once()
    first, second, third = map(make_timestamp, (1, 2, 3))
    assert pipeline.read_history() == [(1, "eu", first, second, "a"), (1, "eu", second, third, "b")]


@pytest.mark.parametrize(
    ("settings", "line", "expected_error"),
    [
        ({}, '{"id":1,}', "not valid JSON at column 9"),
        ({}, "[1]", "not a JSON object"),
        ({}, '{"id":null}', 'the key field "id" is missing'),
        (DEBEZIUM_SETTINGS, make_envelope("x", 1, after={"id": 1}), "op"),
    ],
    ids=["syntax", "array", "key", "operation"],
)
def test_invalid_line_prevents_sending_the_file(create_json_pipeline, settings, line, expected_error):
    pipeline = create_json_pipeline(**settings)
    stderr = produce_lines(pipeline, '{"id":1,"_tombstone":true}', line, expected_status=1).stderr
    assert expected_error in stderr.partition("in.jsonl:2")[2]
    assert read_messages(pipeline) == []


def test_json_needs_key_fields_and_takes_no_schema(create_json_pipeline):
    pipeline = create_json_pipeline(key=None, **DEBEZIUM_SETTINGS)
    assert "are for Avro" in produce_lines(pipeline, arguments=["--schema", "v.avsc"], expected_status=2).stderr
    assert "the dimension's `key`" in produce_lines(pipeline, expected_status=2).stderr


def test_topic_option_selects_one_of_several_topics(create_json_pipeline, kafka):
    pipeline = create_json_pipeline(key=["region", "id"], columns={"region": {"metadata": "topic"}})
    topics = pipeline.dimension["topic"] = [pipeline.topic, f"{pipeline.topic}_us"]
    kafka.create_topic(topics[1], 1)
    for arguments in ([], ["--topic", "other"]):
        assert "--topic must name" in produce_lines(pipeline, arguments=arguments, expected_status=2).stderr
    row = f'{{"id":1,{UPDATED_AT}}}'
    produce_lines(pipeline, row, arguments=["--topic", topics[0]])
    produce_lines(pipeline, row, '{"id":1,"_tombstone":true}', arguments=["--topic", topics[1]])
    pipeline.run_once()
    assert dict(pipeline.query("select region, is_current from dim")) == {topics[0]: True, topics[1]: False}
