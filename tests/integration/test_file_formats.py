"""Files without a header, fixed width and JSON Lines, plain and compressed; and `round`."""

import bz2
import gzip
import json
import lzma
from compression import zstd
from datetime import UTC, datetime
from decimal import Decimal

import pytest
import yaml

from harness.records import make_timestamp

COMPRESSORS = {"plain": bytes, "gzip": gzip.compress, "zstd": zstd.compress, "bzip2": bz2.compress, "xz": lzma.compress}
FIELDS = ["id", "v", "updated_at", "op"]
LAYOUT = {"id": [1, 4], "v": [5, 6], "updated_at": [11, 25], "op": [36, 1]}
FORMATS = {
    "headerless": ({"csv": {"header": False, "fields": FIELDS}}, lambda *row: "|".join(map(str, row))),
    "fixed_width": ({"fixed_width": LAYOUT}, lambda *row: "{:4}{:6}{}{}".format(*row)),
    "json_lines": ({}, lambda *row: json.dumps(dict(zip(FIELDS, row, strict=True)))),
}


def format_rows(format_name, *rows):
    format_row = FORMATS[format_name][1]
    lines = (format_row(key, value, make_timestamp(second).isoformat(), op) for key, value, second, op in rows)
    return "".join(f"{line}\r\n" for line in lines).encode()


@pytest.mark.parametrize("format_name", FORMATS)
def test_each_compression_loads_the_same_history(create_pipeline, tmp_path, format_name):
    pipeline = create_pipeline(file="in-*", columns={"id": {"type": "bigint"}}, **FORMATS[format_name][0])
    for key, (name, compress) in enumerate(COMPRESSORS.items()):
        parts = [[(key, "größe", 1, "U"), (key, "", 4, "D")], [(key, "日本😀", 2, "")]]
        (tmp_path / f"in-{name}").write_bytes(b"".join(compress(format_rows(format_name, *part)) for part in parts))
    (tmp_path / "in-empty").write_bytes(gzip.compress(b""))
    assert "read 3 rows of" in pipeline.run_command("check").stdout
    pipeline.run_once()
    first, second, last = map(make_timestamp, (1, 2, 4))
    expected_rows = [(first, second, "größe"), (second, last, "日本😀")]
    assert pipeline.read_history() == [(key, *row) for key in range(len(COMPRESSORS)) for row in expected_rows]


def test_damaged_compressed_file_loads_no_row(create_pipeline, tmp_path):
    pipeline = create_pipeline(file="in", updated_at=None, **FORMATS["headerless"][0])
    content = format_rows("headerless", *((key, "a", 1, "U") for key in range(20_000)))
    stored = gzip.compress(content, compresslevel=0)
    for damaged, phrase in [
        (stored.replace(b"|a|", b"|b|", 1), "is corrupt"),
        (stored + b"trailing text", "is corrupt"),
        (stored[:-4], "ends early"),
        (zstd.compress(content)[:-1], "ends early"),
        (bz2.compress(content)[:-1], "ends early"),
        (lzma.compress(content, preset=0)[:-1], "ends early"),
        (zstd.compress(content[:35] * 4_000_000), "1000 times its compressed size"),
    ]:
        (tmp_path / "in").write_bytes(damaged)
        pipeline.assert_run_stops("in: the", phrase)
    assert pipeline.query("select from dim") == []


def test_json_lines_widen_their_columns_and_reject_other_lines(create_pipeline, tmp_path):
    lines = [
        '{"id": 1, "n": 1, "note": null}',
        '{"id": 2, "n": 12345678901234567890.25, "tags": ["a"], "note": "x"}',
        '{"id": 3, "n": ',
        "null",
        "",
        '{"id": 4, "n": 4}',
    ]
    path = tmp_path / "in.jsonl"
    path.write_text("\n".join(lines))
    pipeline = create_pipeline(file=path.name, updated_at=None, deleted_when=None)
    pipeline.assert_run_stops("in.jsonl: line 6", "missing_field")
    pipeline.dimension["missing_field"] = "null"
    pipeline.run_once(expected_status=None)
    assert pipeline.query("select id, n, note, tags from dim order by 1") == [
        (1, 1, None, None),
        (2, Decimal("12345678901234567890.25"), "x", ["a"]),
        (4, 4, None, None),
    ]
    assert pipeline.query('select "offset" from tidemark.rejects order by 1') == [(3,), (4,)]
    for text, phrase in [('[\n{"id": 5}\n]', "a JSON array"), ('{\n "id": 5\n}', "indented JSON")]:
        path.write_text(text)
        pipeline.assert_run_stops(phrase, "jq -c")


def test_round_equals_a_cast_in_postgres(create_pipeline, tmp_path):
    types = {"price": "numeric(5,2)", "quantity": "integer", "hundreds": "numeric(3,-2)", "seen": "timestamp(0)"}
    numbers = ["1.005", "-1.005", "0.004", "-0.004", "99.995", "2.5", "-2.5", "149.99", "150", "7", "1e-30"]
    times = ["2024-12-31 23:59:59.5", "1999-01-01 00:00:00.5", "2024-01-01 00:00:00.499999"]
    rows = [(key, *[number] * 3, times[key % len(times)]) for key, number in enumerate(numbers)]
    lines = [("id", *types), *rows, (99, "999.995", 0, 0, times[0])]
    (tmp_path / "in.csv").write_text("".join(f"{','.join(map(str, line))}\n" for line in lines))
    columns = {name: {"type": sql_type} for name, sql_type in types.items()}
    pipeline = create_pipeline(file="in.csv", updated_at=None, deleted_when=None, columns=columns)
    assert "round: true" in pipeline.run_once(expected_status=3).stderr
    for column in columns.values():
        column["round"] = True
    assert "too large" in pipeline.run_once(expected_status=None).stderr
    casts = "%s::numeric::numeric(5,2), %s::numeric::integer, %s::numeric::numeric(3,-2), %s::timestamp(0)"
    assert pipeline.query(f"select {', '.join(types)} from dim order by id::integer") == [
        pipeline.query(f"select {casts}", row[1:])[0] for row in rows
    ]
    assert len(pipeline.read_reject_reasons()) == 1


def test_conflicting_settings_are_config_errors(create_pipeline):
    pipeline = create_pipeline(file="in")
    defaults = dict(pipeline.dimension)
    pipeline.config["dimensions"] = [
        defaults | {"table": f"dim{index}"} | settings
        for index, settings in enumerate(
            [
                {"csv": {"header": False}},
                {"csv": {"fields": ["a", "A"]}},
                {"fixed_width": {"a": [0, 1], "b": [1]}, "csv": {"delimiter": ","}},
                {"file_date": "YYYYMM", "columns": {"id": {"round": True}}},
            ]
        )
    ]
    phrases = ["needs `fields`", "needs `header`", '"A" twice', 'the start of "a"', '"b" must be [START, LENGTH]']
    pipeline.assert_run_stops(*phrases, "only for delimited text", "lacks the year", "cannot have `round`")


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("7|Zoë\n".encode("cp1252"), ["--fields", "id, name", "--encoding", "windows-1252"]),
        ("7   Zoë\n".encode(), ["--fixed-width", "id:1:4,name:5:20"]),
        (gzip.compress('{"id": "7", "name": "Zoë"}'.encode(), mtime=0), []),
    ],
    ids=FORMATS,
)
def test_init_writes_a_config_for_dated_files(program, database, tmp_path, content, flags):
    (tmp_path / "staff_20240105").write_bytes(content)
    program.run("init", "--file", "staff_*", "--table", "dim", "--postgres", database.get_url(), *flags)
    program.run("run", "--once")
    assert database.query("select id, name, valid_from from dim") == [("7", "Zoë", datetime(2024, 1, 5, tzinfo=UTC))]
    assert yaml.safe_load((tmp_path / "tidemark.yaml").read_text())["dimensions"][0]["file_date"] == "YYYYMMDD"
