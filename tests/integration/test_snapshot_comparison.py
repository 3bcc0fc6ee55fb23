"""A snapshot skips the rows that equal their live rows, which must change no result."""

import random

import pytest

from harness.records import make_timestamp
from harness.tables import count_rows_read

COLUMNS = {"id": {"type": "integer"}, "v": {"type": "varchar(3)"}}
RESULT_QUERIES = [
    "select to_jsonb(d) - '{scd_key,scd_position}'::text[] from dim d order by 1",
    "select key, event_time from tidemark.side_1 order by 1, 2",
    "select read, new, changed, unchanged, deleted, skipped, rejected from tidemark.runs order by id",
    "select value from tidemark.state_variables where name = 'SET_MAX_DATE'",
    "select reason from tidemark.rejects order by 1",
]


def mutate_rows(rng: random.Random, rows: dict[int, dict], time: int) -> None:
    for key in rng.sample(range(1, 31), 8):
        change = rng.choice([{"v": rng.choice(["a", "b", "", "too long"])}, {"w": rng.choice("xy")}, {}, None])
        if change is None:
            rows.pop(key, None)
        else:
            dates = {"time": time} if rng.random() < 0.5 else {}
            rows[key] = rows.get(key, {"v": "a", "w": "x", "time": 1}) | change | dates


@pytest.mark.parametrize(
    ("source", "settings", "batch"),
    [
        ({"file": "all.csv"}, {"columns": COLUMNS | {"w": "carry"}}, {}),
        ({"file": "all.csv"}, {"updated_at": None, "history": {"deleted": "is_deleted"}}, {}),
        ({"query": "select * from source"}, {"columns": COLUMNS | {"w": "overwrite"}, "where": "v <> 'b'"}, {}),
        ({"query": "select * from source"}, {"type": 1}, {"max_bytes": 1024}),
    ],
)
def test_results_equal_those_without_the_comparison(create_pipeline, tmp_path, source, settings, batch):
    settings = {"snapshot": "full", "deleted_when": None, "columns": COLUMNS} | source | settings
    # A dimension with a second variable loads every row.
    second_variable = {"variables": {"MAX_ID": {"field": "id", "type": "bigint"}}}
    pipelines = [create_pipeline(**settings), create_pipeline(**settings, **second_variable)]
    rng, rows = random.Random(1), {key: {"v": "a", "w": "x", "time": 1} for key in range(1, 26)}
    for pipeline in pipelines:
        pipeline.config["batch"] = batch
        pipeline.query("create table source (id integer, v text, w text, updated_at timestamptz)")
    for time in range(10, 60, 10):
        lines = "".join(f"{key},{row['v']},{row['w']},{make_timestamp(row['time'])}\n" for key, row in rows.items())
        (tmp_path / "all.csv").write_text("id,v,w,updated_at\n" + lines)
        for pipeline in pipelines:
            with pipeline.database.connect() as connection:
                connection.execute("truncate source")
                with connection.cursor().copy("copy source from stdin csv") as copy:
                    copy.write(lines)
            pipeline.run_once("--as-of", make_timestamp(time).isoformat(), "--allow-deletes", expected_status=None)
        mutate_rows(rng, rows, time + 5)
    assert pipelines[0].query_value("select count(*) from tidemark.runs where unchanged > 5") == 4
    for sql in RESULT_QUERIES:
        assert pipelines[0].query(sql) == pipelines[1].query(sql)


def test_query_is_read_once_and_unchanged_rows_raise_the_watermark(create_pipeline):
    pipeline = create_pipeline(query="select * from source", snapshot="full", deleted_when=None)
    pipeline.query(
        "create table source as select id, 'a' v, timestamptz '2020-01-01' updated_at from generate_series(1, 5000) id"
    )
    pipeline.run_once()
    pipeline.run_command("variables reset", "SET_MAX_DATE")
    row_count_before = count_rows_read(pipeline, "^source$")
    pipeline.run_once()
    assert count_rows_read(pipeline, "^source$") - row_count_before == 5000
    assert pipeline.query_value("select idx_scan from pg_stat_user_tables where relname = 'dim'") < 100
    assert pipeline.query_value("select value = '2020-01-01' from tidemark.state_variables")


def test_unchanged_rows_count_as_accepted(create_pipeline):
    pipeline = create_pipeline(
        query="select * from source", snapshot="full", updated_at=None, deleted_when=None, stop_after_rejects=2
    )
    pipeline.query("create table source as select id, 'a' v from generate_series(1, 100) id")
    pipeline.run_once()
    pipeline.query("alter table dim add check (v = 'a'); update source set v = 'b' where id > 80")
    pipeline.run_once(expected_status=3)
    assert len(pipeline.read_reject_reasons()) == 20


def test_later_file_may_add_a_column(create_pipeline, tmp_path):
    pipeline = create_pipeline(file="part*.jsonl", snapshot="full", updated_at=None, deleted_when=None)
    pipeline.dimension["missing_field"] = "null"
    (tmp_path / "part1.jsonl").write_text('{"id": 1, "v": "a"}\n{"id": 2, "v": "a"}\n{"id": 3, "v": "a"}\n')
    pipeline.run_once()
    (tmp_path / "part1.jsonl").write_text('{"id": 1, "v": "a"}\n')
    (tmp_path / "part2.jsonl").write_text('{"id": 2, "v": "a", "w": "x"}\n')
    pipeline.run_once("--allow-deletes")
    assert pipeline.query("select id, w, is_current from dim order by id, valid_from") == [
        (1, None, True),
        (2, None, False),
        (2, "x", True),
        (3, None, False),
    ]


def test_rows_that_exceed_the_memory_are_loaded_and_closed(create_pipeline):
    pipeline = create_pipeline(query="select * from source", snapshot="full", updated_at=None, deleted_when=None)
    pipeline.config["memory"] = "64MB"  # for the digests of 393,216 rows
    pipeline.query("create table source as select id, 'a' v from generate_series(1, 395000) id")
    pipeline.query("""
        create table dim as select id::bigint scd_key, *, timestamptz '2020-01-01' valid_from,
                                   null::timestamptz valid_to, true is_current, 1 scd_version from source;
        create index on dim (id, valid_from);
        delete from source where id in (1, 395000); update source set v = 'b' where id in (2, 394999)""")
    pipeline.run_once()
    assert pipeline.query("select id from dim where not is_current order by id") == [(1,), (2,), (394999,), (395000,)]
    assert pipeline.query("select changed, deleted, unchanged from tidemark.runs") == [(2, 2, 394996)]
