"""Files as a source."""

import os
import signal

import fastavro
import pytest

from harness.pipeline import ROW_SCHEMA
from harness.records import make_timestamp
from harness.rows import make_row

HEADER = "id,v,updated_at,op\n"
TYPED_COLUMNS = {"id": {"type": "bigint"}}


def make_csv(*rows):
    return HEADER + "".join(f"{key},{v},{make_timestamp(time).isoformat()},U\n" for key, v, time in rows)


@pytest.fixture
def create_file_pipeline(create_pipeline, tmp_path):
    def create(text=None, **settings):
        if text is not None:
            (tmp_path / "a.csv").write_text(text)
        return create_pipeline(**{"file": "*.csv", "columns": TYPED_COLUMNS} | settings)

    return create


def read_last_run(pipeline, columns):
    return pipeline.query(f"select {columns} from tidemark.runs order by id desc limit 1")[0]


def test_files_load_in_order_with_their_own_headers(create_file_pipeline, tmp_path):
    (tmp_path / "2.csv").write_text("v;op;id\nsecond;U;1\n")
    (tmp_path / "1.csv").write_text("id,v,op\n1,first,U\n")
    (tmp_path / "3.csv").write_text("op,id,v,city\nU,1,third,Oslo\n")
    (tmp_path / "4.csv").write_text("")
    pipeline = create_file_pipeline(updated_at=None)
    pipeline.run_once()
    assert [row[3:] for row in pipeline.read_history("v, city")] == [
        ("first", None),
        ("second", None),
        ("third", "Oslo"),
    ]
    assert pipeline.read_history()[0][1] == read_last_run(pipeline, "started_at")[0]


@pytest.mark.parametrize("updated_at", ["updated_at", None])
def test_loading_a_file_twice_changes_nothing_under_any_name(create_file_pipeline, tmp_path, updated_at):
    pipeline = create_file_pipeline(make_csv((1, "a", 1), (1, "b", 2), (2, "c", 3)), updated_at=updated_at)
    pipeline.run_once()
    rows_before = pipeline.query("select * from dim order by scd_key")
    assert len(rows_before) == 3
    (tmp_path / "b.csv").write_text((tmp_path / "a.csv").read_text())
    pipeline.run_once()
    (tmp_path / "a.csv").unlink()
    assert "loaded already" in pipeline.run_once().stderr
    assert pipeline.query("select * from dim order by scd_key") == rows_before


@pytest.mark.parametrize(("signal_number", "updated_at"), [(signal.SIGKILL, None), (signal.SIGTERM, "updated_at")])
def test_interrupted_load_saves_no_watermark_and_resumes(create_file_pipeline, tmp_path, signal_number, updated_at):
    pipeline = create_file_pipeline(make_csv((-1, "first", 0)), updated_at=updated_at)
    pipeline.config["batch"] = {"max_events": 50}
    pipeline.run_once()
    saved_watermark = pipeline.query_value("select saved_value from tidemark.variables")
    pipeline.query(
        "create function block_insert() returns trigger language plpgsql as "
        "$$ begin perform pg_advisory_xact_lock_shared(7); return new; end $$;"
        "create trigger block_insert before insert on dim for each row when (new.v = 'v1000') "
        "execute function block_insert()"
    )
    (tmp_path / "b.csv").write_text(make_csv(*((n % 300, f"v{n}", n + 1) for n in range(3000))))
    with pipeline.database.connect() as blocker:
        blocker.execute("select pg_advisory_lock(7)")
        run = pipeline.start("--once")
        waiters_sql = "select 1 from pg_stat_activity where datname = current_database() and wait_event = 'advisory'"
        run.wait_until(lambda: pipeline.query(waiters_sql))
        run.send_signal(signal_number)
        if signal_number == signal.SIGTERM:
            pipeline.query("select pg_sleep(0.3)")
    run.wait(1 if signal_number == signal.SIGTERM else -signal_number)
    assert 1 < pipeline.query_value("select count(*) from dim") < 3001
    assert pipeline.query_value("select saved_value from tidemark.variables") == saved_watermark
    pipeline.run_once()
    expected = sorted((n % 300, n) for n in range(3000))
    assert [(row[0], row[3]) for row in pipeline.read_history()[1:]] == [(key, f"v{n}") for key, n in expected]
    outcome = "failed" if signal_number == signal.SIGTERM else "interrupted"
    assert pipeline.query("select outcome from tidemark.runs order by id")[1:] == [(outcome,), ("succeeded",)]
    assert pipeline.query_value("select lowest = highest from tidemark.watermarks")


@pytest.mark.parametrize("codec", ["null", "deflate"])
def test_avro_container_file_loads(create_file_pipeline, tmp_path, codec):
    rows = [make_row(1, "a", 1), {"id": 1, "updated_at": make_timestamp(2), "op": "D"}]
    with open(tmp_path / "rows.avro", "wb") as output_file:
        fastavro.writer(output_file, ROW_SCHEMA, rows, codec=codec)
    pipeline = create_file_pipeline(file="rows.avro")
    pipeline.run_once()
    assert pipeline.read_history() == [(1, make_timestamp(1), make_timestamp(2), "a")]


def test_ambiguous_date_stops_the_load_before_any_row(create_file_pipeline):
    rows = "".join(f"{n},a,2020-01-01,U\n" for n in range(200)) + "200,a,03/04/2020,U\n201,a,13/04/2020,U\n"
    pipeline = create_file_pipeline(HEADER + rows)
    pipeline.config["batch"] = {"max_events": 10}
    stderr = pipeline.run_once(expected_status=1).stderr
    assert stderr.count("is ambiguous") == 1
    assert all(expected_text in stderr for expected_text in ("a.csv: line 202", "03/04/2020", "date_format"))
    pipeline.dimension["date_format"] = "MM/DD/YYYY"
    assert "has its day where" in pipeline.run_once(expected_status=1).stderr
    assert pipeline.read_history() == pipeline.read_reject_reasons() == []
    pipeline.dimension["date_format"] = "DD/MM/YYYY"
    pipeline.run_once()
    assert pipeline.query_value("select valid_from::date::text from dim where id = 200") == "2020-04-03"


def test_rejected_row_loads_after_its_column_is_widened(create_file_pipeline):
    pipeline = create_file_pipeline(
        make_csv((1, "a", 1), (1, "long", 2), (1, "c", 3)), columns=TYPED_COLUMNS | {"v": {"type": "varchar(2)"}}
    )
    assert "a.csv: line 3" in pipeline.run_once(expected_status=3).stderr
    [(line, value, hint)] = pipeline.query('select "offset", value, hint from tidemark.rejects')
    assert (line, value[:6]) == (3, b"1,long")
    assert "replay" not in hint
    pipeline.run_once()
    assert len(pipeline.read_reject_reasons()) == 1
    pipeline.query("drop view dim_current cascade; alter table dim alter v type text")
    pipeline.dimension["columns"] = TYPED_COLUMNS
    pipeline.run_once()
    assert pipeline.read_history() == [
        (1, make_timestamp(1), make_timestamp(2), "a"),
        (1, make_timestamp(2), make_timestamp(3), "long"),
        (1, make_timestamp(3), None, "c"),
    ]
    assert pipeline.read_reject_reasons() == []


def test_undated_reject_is_retried_unless_it_would_overwrite_a_later_row(create_file_pipeline, tmp_path):
    columns = TYPED_COLUMNS | {"v": {"type": "numeric"}}
    (tmp_path / "0.csv").write_text("id;v;op\n3;0,5;U\n4;1;U\n")
    pipeline = create_file_pipeline("id;v;op\n1;1,5;U\n2;2,5;U\n2;3;U\n3;4;U\n", updated_at=None, columns=columns)
    pipeline.run_once(expected_status=3)
    pipeline.dimension["csv"] = {"decimal": "comma"}
    pipeline.run_once()
    assert [(row[0], row[3]) for row in pipeline.read_history()] == [(1, 1.5), (2, 3), (3, 4), (4, 1)]
    assert len(pipeline.read_reject_reasons()) == 2


def test_corrected_file_loads(create_file_pipeline, tmp_path):
    pipeline = create_file_pipeline(make_csv((1, "a", 1), (2, "b,b", 2), (1, "c", 3)))
    pipeline.run_once(expected_status=3)
    (tmp_path / "a.csv").write_text(make_csv((1, "a", 1), (2, "b", 2), (1, "c", 3)))
    pipeline.run_once()
    assert pipeline.read_history() == [
        (1, make_timestamp(1), make_timestamp(3), "a"),
        (1, make_timestamp(3), None, "c"),
        (2, make_timestamp(2), None, "b"),
    ]


def test_missing_or_non_regular_file_is_reported(create_file_pipeline, tmp_path):
    pipeline = create_file_pipeline()
    assert "*.csv: there is no such file" in pipeline.run_once(expected_status=1).stderr
    os.mkfifo(tmp_path / "pipe.csv")
    assert "not a regular file" in pipeline.run_once(expected_status=1).stderr


@pytest.mark.parametrize("snapshot", [None, "full"])
def test_dry_run_stops_at_its_limit_and_writes_nothing(create_file_pipeline, snapshot):
    pipeline = create_file_pipeline(make_csv(*((n, f"value{n}", n) for n in range(50))), snapshot=snapshot)
    output = pipeline.run_once("--dry-run", "--limit", "3").stdout
    assert "value2" in output
    assert "value3" not in output
    assert pipeline.query("select to_regclass('dim'), to_regnamespace('tidemark')") == [(None, None)]


@pytest.mark.parametrize(
    ("older", "key_count", "expected_counts"), [("apply", 4, (0, 0)), ("skip", 2, (2, 0)), ("reject", 2, (0, 2))]
)
def test_older_setting_applies_skips_or_rejects(create_file_pipeline, tmp_path, older, key_count, expected_counts):
    pipeline = create_file_pipeline(make_csv((1, "a", 100)), older=older, lookback="10s")
    pipeline.run_once()
    (tmp_path / "b.csv").write_text(make_csv((2, "within", 91), (3, "at the limit", 90), (4, "before", 5)))
    pipeline.run_once(expected_status=3 if older == "reject" else 0)
    assert len(pipeline.read_history()) == key_count
    assert read_last_run(pipeline, "skipped, rejected") == expected_counts
