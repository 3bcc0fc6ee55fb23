"""`serialization: json`: without a schema, with Connect's schema, and with a JSON Schema from the registry."""

import base64
import json
import random
from datetime import date
from decimal import Decimal

import pytest

from harness.debezium_envelopes import DEBEZIUM_SETTINGS, UNAVAILABLE_VALUE
from harness.records import make_timestamp, to_epoch_micros


@pytest.fixture
def create_json_pipeline(create_pipeline):
    def create(**dimension):
        pipeline = create_pipeline(**{"serialization": "json", "partition_count": 1, "deleted_when": None} | dimension)
        del pipeline.config["registry"]
        return pipeline

    return create


def send_object(pipeline, key, second, text="", **options):
    """`text` is further members, as JSON text, so that numbers keep their digits."""
    members = f'"id": {key}, "updated_at": "{make_timestamp(second).isoformat()}"{text and ", "}{text}'
    pipeline.send_raw(f"{{{members}}}".encode(), **options)


def read_column_types(pipeline):
    sql = "select attname, atttypid::regtype::text from pg_attribute where attrelid = 'dim'::regclass and attnum > 0"
    return dict(pipeline.query(sql))


def test_types_are_inferred_and_widened_without_rounding(create_json_pipeline):
    pipeline = create_json_pipeline(
        columns={"born": {"type": "date"}, "zip": {"type": "text"}, "tags": {"type": "text[]"}, "home.city": "track"}
    )
    constant = '"ok": true, "born": "2000-02-29", "tags": ["a", 1], "never": null'
    send_object(pipeline, 1, 1, f'"n": 1, "late": null, "zip": 1234, "home": null, {constant}')
    pipeline.run_once()
    assert "late" not in read_column_types(pipeline)
    big = "123456789012345678901234567890.000000001"
    home = r'{"city": "K\u00f6ln \ud83d\ude00", "x": 0.10}'
    send_object(pipeline, 1, 2, f'{constant}, "n": {big}, "late": 5, "zip": "01234", "home": {home}')
    pipeline.run_once()
    send_object(pipeline, 1, 3, f'"n": 9223372036854775808, "late": null, "zip": null, "home": {{}}, {constant}')
    pipeline.run_once()
    assert pipeline.query("select n, late, zip, home_city, home::text from dim order by valid_from") == [
        (1, None, "1234", None, None),
        (Decimal(big), 5, "01234", "Köln 😀", '{"x": 0.10, "city": "Köln 😀"}'),
        (2**63, None, None, None, "{}"),
    ]
    assert pipeline.query("select distinct ok, born, tags from dim") == [(True, date(2000, 2, 29), ["a", "1"])]
    types = read_column_types(pipeline)
    assert [types.get(name) for name in ("id", "n", "late", "home", "never")] == [
        *("bigint", "numeric", "bigint", "jsonb", None)
    ]

    send_object(pipeline, 1, 4, f'"n": "N/A", "late": null, "zip": null, "home": null, {constant}')
    pipeline.assert_run_stops('the field "n" changed from bigint to text', "alter column")
    pipeline.dimension["columns"]["n"] = {"type": "numeric"}
    pipeline.run_once(expected_status=3)
    assert "N/A" in pipeline.read_reject_reasons()[0]


def test_renamed_field_continues_its_column_in_any_letter_case(create_json_pipeline):
    pipeline = create_json_pipeline(columns={"surname": {"renamed_from": "last"}}, missing_field="null")
    for second, text in enumerate(['"last": "a"', '"Surname": "b"', '"LAST": "c"', '"surname": "d", "last": "x"']):
        send_object(pipeline, 1, second, text)
    pipeline.run_once()
    assert [row[-1] for row in pipeline.read_history("surname")] == ["a", "b", "c", "d"]


def test_omitted_field_stops_until_missing_field_decides(create_json_pipeline):
    for setting, expected in [("null", None), ("keep", "a")]:
        pipeline = create_json_pipeline(deleted_when={"field": "op", "in": ["D"], "optional": True})
        send_object(pipeline, 1, 1, '"v": "a", "w": 1')
        send_object(pipeline, 2, 1, '"v": "x", "w": 1')
        send_object(pipeline, 2, 2, '"op": "D"')
        send_object(pipeline, 1, 2, '"w": 2')
        for _ in range(2):
            pipeline.assert_run_stops("offset 3", 'lacks the field "v"', "missing_field")
        pipeline.dimension["missing_field"] = setting
        pipeline.run_once()
        assert pipeline.query("select id, v, w from dim where is_current") == [(1, expected, 2)]


def test_sparse_objects_give_the_same_table_whatever_the_restarts(create_json_pipeline):
    generator = random.Random(1)
    values = {"a": ["1", "2.50", "null"], "b": ['"x"', '"y"', "null"], "c": ["true", "null"], "d": ["[1]", "null"]}
    objects = []
    for second in range(60):
        names = generator.sample(sorted(values), generator.randint(0, 4))
        members = ", ".join(f'"{name}": {generator.choice(values[name])}' for name in names)
        objects.append((generator.randint(1, 3), second, members))
    histories = []
    for run_length in (60, 7):
        columns = {"e": {"expression": "coalesce(a, 0) * 2 + length(b) + (not c)::int"}}
        pipeline = create_json_pipeline(missing_field="null", columns=columns)
        send_object(pipeline, 1, -1, '"a": null, "b": null, "c": null')
        for index, sparse_object in enumerate(objects, 1):
            send_object(pipeline, *sparse_object)
            if index % run_length == 0 or index == len(objects):
                pipeline.run_once()
        histories.append(pipeline.read_history("a, b, c, d, e"))
    assert histories[0] == histories[1] and len(histories[0]) > 40


def test_invalid_json_is_rejected_with_its_cause(create_json_pipeline):
    pipeline = create_json_pipeline()
    send_object(pipeline, 1, 1, '"v": "a"')
    cases = {
        b'{"id": 2, "v": }': "at byte 16: a value is expected",
        b'{"id": 2} x': "text follows the value",
        b"[1]": "is an array, not an object",
        b'{"unrelated": 1}': 'the key field "id" is missing',
        b'{"id": 2, "v": "a", "v": "b"}': 'field "v" appears twice',
        b'{"id": 2, "updated_at": "2020-01-01", "v": "\\u0000"}': "contains a NUL",
        b'{"id": 2, "v": ' + b"[" * 101 + b"]" * 101 + b"}": "limit of 100",
        b'{"schema": {"type": "decimal"}, "payload": 1}': 'no type "decimal"',
    }
    for value in cases:
        pipeline.send_raw(value)
    send_object(pipeline, 2, 1, '"v": "b"')
    pipeline.send_raw(None, b'{"id": 1}', message_time=make_timestamp(5))
    pipeline.run_once(expected_status=3)
    reasons = [reason for (reason,) in pipeline.query('select reason from tidemark.rejects order by "offset"')]
    for reason, expected in zip(reasons, cases.values(), strict=True):
        assert expected in reason
    assert pipeline.query("select id from dim where is_current") == [(2,)]
    assert "unrelated" not in read_column_types(pipeline)
    assert "value is expected" in pipeline.run_command("rejects show", "1").stdout

    del pipeline.dimension["serialization"]
    send_object(pipeline, 3, 1, '"v": "b"')
    assert "serialization: json" in pipeline.run_once(expected_status=3).stderr


def test_debezium_without_a_schema_keeps_unchanged_values(create_json_pipeline):
    pipeline = create_json_pipeline(**DEBEZIUM_SETTINGS)

    def send(operation, second, row):
        source = {"connector": "postgresql", "ts_us": to_epoch_micros(make_timestamp(second)), "lsn": second}
        images = {"before": row, "after": None} if operation == "d" else {"before": None, "after": row}
        envelope = images | {"source": source, "transaction": None, "op": operation, "ts_ms": 1}
        pipeline.send_raw(json.dumps(envelope, separators=(",", ":")).encode(), row and b'{"id":%d}' % row["id"])

    stored = {"big": "text", "raw": "AP8=", "numbers": [1, 2], "words": ["w"]}
    unchanged = {
        "big": UNAVAILABLE_VALUE,
        "raw": base64.b64encode(UNAVAILABLE_VALUE.encode()).decode(),
        "numbers": list(UNAVAILABLE_VALUE.encode()),
        "words": [UNAVAILABLE_VALUE],
    }
    send("r", 1, {"id": 1, "v": "a"} | stored)
    send("c", 2, {"id": 2, "v": "x"} | stored)
    send("u", 3, {"id": 1, "v": "b"} | unchanged)
    pipeline.run_once()
    send("d", 4, {"id": 2, "v": None} | dict.fromkeys(stored))
    pipeline.send_raw(None, b'{"id":2}')
    send("u", 3, {"id": 1, "v": "b"} | unchanged)
    pipeline.run_once()
    assert pipeline.query("select id, v, big, raw, numbers, words from dim where is_current") == [
        (1, "b", *stored.values())
    ]
    send("t", 5, None)
    pipeline.run_once()
    assert pipeline.query("select count(*), count(*) filter (where is_current) from dim") == [(3, 0)]
    send("c", 6, {"id": 3, "renamed": "x"} | stored)
    pipeline.assert_run_stops('removes the field "v" and adds "renamed"')


def test_connect_schema_gives_the_types_of_avro(create_json_pipeline):
    pipeline = create_json_pipeline()
    decimal = {"type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}
    fields = [
        {"field": "id", "type": "int16"},
        {"field": "updated_at", "type": "int64", "name": "io.debezium.time.MicroTimestamp"},
        {"field": "price", "optional": True} | decimal,
        {"field": "ratio", "type": "float", "optional": True},
        {"field": "pairs", "type": "map", "keys": {"type": "int32"}, "values": decimal, "optional": True},
    ]
    schema = {"type": "struct", "name": "shop.Item", "fields": fields}
    key = {"schema": {"type": "int16"}, "payload": 2}
    for index, price in enumerate(['"BNI="', "-12.5", "0.001", '"not base64"'], 1):
        payload = f'{{"id": {index}, "updated_at": 1, "price": {price}, "ratio": "NaN", "pairs": [[7, "AQ=="]]}}'
        pipeline.send_raw(f'{{"schema": {json.dumps(schema)}, "payload": {payload}}}'.encode())
    pipeline.send_raw(b'{"schema": null, "payload": null}', json.dumps(key).encode())
    pipeline.run_once(expected_status=3)
    pairs = '[{"key": 7, "value": 0.01}]'
    assert pipeline.query("select id, price, ratio::text, pairs::text, is_current from dim order by id") == [
        (1, Decimal("12.34"), "NaN", pairs, True),
        (2, Decimal("-12.50"), "NaN", pairs, False),
    ]
    types = read_column_types(pipeline)
    assert [types[name] for name in ("id", "updated_at", "ratio")] == [
        *("smallint", "timestamp without time zone", "real")
    ]
    assert len(pipeline.read_reject_reasons()) == 2


def test_json_schema_framing(create_pipeline, registry):
    pipeline = create_pipeline(serialization="json", deleted_when=None, columns={"home.since": "track"})
    connect_date = {"type": "integer", "connect.type": "int32", "title": "org.apache.kafka.connect.data.Date"}
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "properties": {
            "id": {"type": "integer"},
            "updated_at": {"type": "string", "format": "date-time"},
            "price": {"type": ["number", "null"]},
            "born": {"oneOf": [{"type": "null"}, connect_date]},
            "home": {"$ref": "#/definitions/Home"},
            "tags": {"type": "array", "items": {"type": "string"}},
        },
        "definitions": {"Home": {"type": "object", "properties": {"since": {"type": "string", "format": "date"}}}},
    }

    def frame(json_schema, text):
        return b"\0" + registry.register(json_schema).id.to_bytes(4) + text.encode()

    home = '{"since": "2019-05-06", "unlisted": 1}'
    for key in (1, 2):
        members = f'"updated_at": "2020-01-01T00:00:00Z", "price": 1.10, "born": 1, "home": {home}, "tags": ["a"]'
        pipeline.send_raw(frame(schema, f'{{"id": {key}, {members}}}'), partition=0)
    pipeline.send_raw(
        None, frame({"type": "object", "properties": {"id": {"type": "integer"}}}, '{"id": 2}'), partition=0
    )
    pipeline.run_once()
    assert pipeline.query("select id, price::text, born, home, home_since, tags from dim where is_current") == [
        (1, "1.10", date(1970, 1, 2), json.loads(home), date(2019, 5, 6), ["a"])
    ]


@pytest.mark.parametrize("has_schema", [False, True])
def test_init_detects_json_and_needs_no_registry(pipeline, program, has_schema):
    fields = [{"field": "id", "type": "int32"}, {"field": "updated_at", "type": "string"}]
    schema = {"type": "struct", "fields": [*fields, {"field": "v", "type": "string", "optional": True}]}
    for row in [{"id": 1, "updated_at": "2020-01-01", "v": "a"}, {"id": 2, "updated_at": "2020-01-02"}]:
        pipeline.send_raw(json.dumps({"schema": schema, "payload": row} if has_schema else row).encode(), partition=0)
    pipeline.kafka.flush()
    source = ["--topic", pipeline.topic, "--brokers", pipeline.kafka.address]
    program.run("init", *source, "--postgres", pipeline.database.get_url(), "--table", "dim")
    program.run("check")
    program.run("run", "--once")
    assert pipeline.query("select id, v, valid_from::date from dim order by id") == [
        (1, "a", date(2020, 1, 1)),
        (2, None, date(2020, 1, 2)),
    ]
