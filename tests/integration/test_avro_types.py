"""The column type of every Avro type, the formats of `updated_at`, and invalid messages."""

import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from harness.records import TIMESTAMP_TYPE, encode_avro, make_record_schema, make_timestamp, to_epoch_micros

UUID = "b68a35a7-17ad-35b3-af2a-ae46edb4545a"
LARGE_DECIMAL = "123456789012345678901234567890123456789012345678.90"
MICROS = to_epoch_micros(make_timestamp(1.5))
PARIS_SETTINGS = {"timezone": "Europe/Paris"}


def make_logical_type(base, name, /, **attributes):
    return {"type": base, "logicalType": name, **attributes}


def make_connect_type(base, name):
    return {"type": base, "connect.name": f"io.debezium.{name}"}


def make_array_type(items):
    return {"type": "array", "items": items}


# (Avro type, value, expected column type, expected text output of PostgreSQL)
TYPE_CASES = [
    ("boolean", True, "boolean", "true"),
    ("int", -(2**31), "integer", "-2147483648"),
    ("long", 2**63 - 1, "bigint", "9223372036854775807"),
    ("float", float("nan"), "real", "NaN"),
    ("double", 1e-310, "double precision", "1e-310"),
    ("string", "é\\\t'😀", "text", "é\\\t'😀"),
    ("bytes", b"\0\xff", "bytea", "\\x00ff"),
    ({"type": "fixed", "name": "Two", "size": 2}, b"ab", "bytea", "\\x6162"),
    ({"type": "enum", "name": "Mood", "symbols": ["sad", "glad"]}, "glad", "text", "glad"),
    (make_logical_type("bytes", "decimal", precision=60, scale=2), Decimal(LARGE_DECIMAL), "numeric", LARGE_DECIMAL),
    (
        make_logical_type("fixed", "decimal", name="Money", size=4, precision=6, scale=3),
        Decimal("-0.010"),
        "numeric",
        "-0.010",
    ),
    (
        make_logical_type("bytes", "big-decimal"),
        encode_avro("bytes", b"\x7b") + encode_avro("int", 2),
        "numeric",
        "1.23",
    ),
    (make_logical_type("string", "uuid"), UUID, "uuid", UUID),
    (make_logical_type("fixed", "uuid", name="Id", size=16), uuid.UUID(UUID).bytes, "uuid", UUID),
    (make_logical_type("int", "date"), date(1, 1, 1), "date", "0001-01-01"),
    (make_logical_type("int", "time-millis"), 86_400_000, "time without time zone", "24:00:00"),
    (make_logical_type("long", "time-micros"), 1, "time without time zone", "00:00:00.000001"),
    (make_logical_type("long", "timestamp-millis"), -1, "timestamp with time zone", "1969-12-31 23:59:59.999+00"),
    (TIMESTAMP_TYPE, 1, "timestamp with time zone", "1970-01-01 00:00:00.000001+00"),
    (make_logical_type("long", "timestamp-nanos"), -1, "timestamp with time zone", "1969-12-31 23:59:59.999999+00"),
    (make_logical_type("long", "local-timestamp-millis"), 1, "timestamp without time zone", "1970-01-01 00:00:00.001"),
    (
        make_logical_type("long", "local-timestamp-micros"),
        1,
        "timestamp without time zone",
        "1970-01-01 00:00:00.000001",
    ),
    (
        make_logical_type("long", "local-timestamp-nanos"),
        1999,
        "timestamp without time zone",
        "1970-01-01 00:00:00.000001",
    ),
    (
        make_logical_type("fixed", "duration", name="Span", size=12),
        bytes([1, 0, 0, 0] * 3),
        "interval",
        "1 mon 1 day 00:00:00.001",
    ),
    (make_logical_type("int", "unheard-of"), 7, "integer", "7"),
    (make_array_type(["null", "long"]), [1, None], "bigint[]", "{1,NULL}"),
    (make_array_type("string"), [], "text[]", "{}"),
    (
        make_array_type(make_logical_type("bytes", "decimal", precision=4, scale=1)),
        [Decimal("1.5")],
        "numeric[]",
        "{1.5}",
    ),
    (make_array_type(make_array_type("int")), [[1], [2, 3]], "jsonb", "[[1], [2, 3]]"),
    ({"type": "map", "values": "double"}, {"b": 0.5}, "jsonb", '{"b": 0.5}'),
    (
        make_record_schema("Location", city="string", since=TIMESTAMP_TYPE),
        {"city": "x", "since": 0},
        "jsonb",
        '{"city": "x", "since": "1970-01-01 00:00:00+00"}',
    ),
    (["int", "string"], "seven", "jsonb", '"seven"'),
    ({"type": "int", "connect.type": "int16"}, -32768, "smallint", "-32768"),
    (make_connect_type("int", "time.Year"), 2020, "integer", "2020"),
    (make_connect_type("long", "time.NanoTime"), 1999, "time without time zone", "00:00:00.000001"),
    (make_connect_type("string", "time.IsoDate"), "2017-09-15Z", "date", "2017-09-15"),
    (make_connect_type("string", "time.Interval"), "P1Y2M3DT4H5M6.78S", "interval", "1 year 2 mons 3 days 04:05:06.78"),
]


def test_each_avro_type_maps_to_its_column_type(create_pipeline):
    fields = [{"name": "id", "type": "long"}]
    for index, (avro_type, *_) in enumerate(TYPE_CASES):
        fields.append(
            {
                "name": f"c{index}",
                "type": ["null", *avro_type] if isinstance(avro_type, list) else ["null", avro_type],
                "default": None,
            }
        )
    pipeline = create_pipeline(
        schema={"type": "record", "name": "All", "fields": fields}, updated_at=None, deleted_when=None
    )
    full_row = {"id": 1} | {f"c{index}": value for index, (_, value, *_) in enumerate(TYPE_CASES)}
    # The second run compares the same row with the stored one, and must not create a version.
    for second in (1, 2):
        pipeline.send(full_row, {"id": 2}, message_time=make_timestamp(second))
        pipeline.run_once()
    for index, (avro_type, _, column_type, text) in enumerate(TYPE_CASES):
        stored = pipeline.query(f"select pg_typeof(c{index})::text, c{index}::text from dim order by id")
        assert stored == [(column_type, text), (column_type, None)], avro_type


@pytest.mark.parametrize(
    ("avro_type", "value", "settings", "expected"),
    [
        (make_logical_type("long", "timestamp-nanos"), MICROS * 1000 + 999, {}, make_timestamp(1.5)),
        (
            make_logical_type("long", "local-timestamp-millis"),
            MICROS // 1000,
            PARIS_SETTINGS,
            make_timestamp(1.5 - 3600),
        ),
        (make_logical_type("int", "date"), date(2020, 1, 1), PARIS_SETTINGS, make_timestamp(-3600)),
        (make_connect_type("long", "time.MicroTimestamp"), MICROS, {}, make_timestamp(1.5)),
        (
            make_connect_type("string", "time.ZonedTimestamp"),
            "2020-01-01T00:00:01.5Z",
            PARIS_SETTINGS,
            make_timestamp(1.5),
        ),
        ("int", MICROS // 10**6, {"updated_at": {"field": "updated_at", "unit": "seconds"}}, make_timestamp(1)),
        ("double", MICROS / 10**6, {"updated_at": {"field": "updated_at", "unit": "seconds"}}, make_timestamp(1.5)),
        ("long", MICROS * 1000, {"updated_at": {"field": "updated_at", "unit": "nanoseconds"}}, make_timestamp(1.5)),
        ("string", "2020-01-01T05:30:01.5+05:30", PARIS_SETTINGS, make_timestamp(1.5)),
        ("string", "2020-07-01 02:00:00", PARIS_SETTINGS, datetime(2020, 7, 1, tzinfo=UTC)),
        (
            "string",
            "02/01/2020 01:00:00",
            PARIS_SETTINGS | {"date_format": "DD/MM/YYYY HH24:MI:SS"},
            make_timestamp(86400),
        ),
    ],
)
def test_updated_at_accepts_each_format(create_pipeline, avro_type, value, settings, expected):
    pipeline = create_pipeline(
        schema=make_record_schema("Row", id="long", updated_at=avro_type), deleted_when=None, **settings
    )
    pipeline.send({"id": 1, "updated_at": value})
    pipeline.run_once()
    assert pipeline.query_value("select valid_from from dim") == expected


def test_numeric_updated_at_requires_a_unit(create_pipeline):
    pipeline = create_pipeline(schema=make_record_schema("Row", id="long", updated_at="long"), deleted_when=None)
    pipeline.send({"id": 1, "updated_at": MICROS})
    run = pipeline.run_once(expected_status=None)
    assert run.exit_status != 0 and "unit" in run.stderr


@pytest.mark.parametrize("bad_text", ["reject", "mend"])
def test_invalid_text_is_rejected_or_sanitized(create_pipeline, bad_text):
    schema = make_record_schema(
        "Row",
        id="long",
        v="string",
        tags=make_array_type("string"),
        notes={"type": "map", "values": "string"},
        junk="string",
    )
    pipeline = create_pipeline(
        schema=schema, updated_at=None, deleted_when=None, bad_text=bad_text, columns={"junk": "ignore"}
    )
    rows = [{"junk": "\0"}, {"v": "a\0"}, {"v": "a???"}, {"tags": ["\0"]}, {"notes": {"???": "\0"}}]
    for key, row in enumerate(rows):
        pipeline.send_raw(pipeline.encode_value(row | {"id": key}).replace(b"???", b"\xffyz"))
    pipeline.run_once(expected_status=0 if bad_text == "mend" else 3)
    stored = pipeline.query("select concat(v, tags, notes) from dim order by id")
    sanitized = [("",), ("a\ufffd",), ("a\ufffdyz",), ("{\ufffd}",), ('{"\ufffdyz": "\ufffd"}',)]
    assert stored == (sanitized if bad_text == "mend" else sanitized[:1])
    assert ["`bad_text`" in reason for reason in pipeline.read_reject_reasons()] == [True] * (len(rows) - len(stored))


def test_malformed_or_oversized_messages_are_rejected_with_the_cause(create_pipeline):
    schema = make_record_schema(
        "Row", id="long", nothing=make_array_type("null"), link=make_record_schema("Link", link="Link")
    )
    pipeline = create_pipeline(schema=schema, updated_at=None, deleted_when=None, partition_count=1)
    valid_message = pipeline.encode_value({"id": 1})
    prefix = valid_message[:-2]
    for message in [
        valid_message,
        prefix + b"\2" + encode_avro("long", 2**60) + b"\0\0",
        prefix + b"\0" + b"\2" * 200_000 + b"\0",
        valid_message[:-1],
        valid_message + b"\0",
        b"\0\0\0\1\0" + valid_message[5:],
    ]:
        pipeline.send_raw(message)
    pipeline.run_once(expected_status=3)
    reasons = pipeline.query('select reason from tidemark.rejects order by "offset"')
    for (reason,), expected_text in zip(reasons, ["4000000", "100", "ends early", "left after", "id:256"], strict=True):
        assert expected_text in reason
    assert pipeline.query_value("select count(*) from dim") == 1
