"""Queries as a source, and the variables that bound them."""

import json
import re
import uuid
from datetime import UTC, datetime

import pytest

from harness.process import wait_until
from harness.program import REPOSITORY_ROOT
from harness.records import make_timestamp

INCREMENTAL_SQL = "select * from source where updated_at > $$SET_MAX_DATE"


@pytest.fixture
def create_query_pipeline(create_pipeline):
    def create(sql=INCREMENTAL_SQL, date_type="timestamptz", **settings):
        pipeline = create_pipeline(**{"query": {"sql": sql}, "deleted_when": None, "lookback": "0s"} | settings)
        pipeline.query(f"create table source (id bigint primary key, v text, updated_at {date_type})")
        return pipeline

    return create


def upsert_rows(pipeline, *rows):
    upsert = "on conflict (id) do update set v = excluded.v, updated_at = excluded.updated_at"
    for row in rows:
        pipeline.query(f"insert into source values (%s, %s, %s) {upsert}", row)


def read_keys(pipeline):
    return [key for (key,) in pipeline.query("select distinct id from dim order by 1")]


def read_variables(pipeline, columns="value, saved_value"):
    return pipeline.query(f"select {columns} from tidemark.variables order by name")


def get_last_read_count(pipeline):
    return pipeline.query_value("select read from tidemark.runs order by id desc limit 1")


def test_documented_watermark_example(database, program):
    page = (REPOSITORY_ROOT / "docs/watermarks.md").read_text().split("## A variable's values")[0]
    setup_sql, config, first_listing, change_sql, second_listing = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    (program.working_directory / "tidemark.yaml").write_text(config)
    env = {"DATABASE_URL": database.get_url()}
    for sql, expected_listing in ((setup_sql, first_listing), (change_sql, second_listing)):
        database.query(sql)
        program.run("run", "tidemark.yaml", "--once", env=env)
        assert program.run("variables", "list", "tidemark.yaml", env=env).stdout == expected_listing
    expected_rows = [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in re.findall(r"^\| \d.*", page, re.MULTILINE)
    ]
    rows = database.query("select id, salary, valid_from, valid_to from employee_history order by 1, 3")
    assert [[str(cell or "")[:16] for cell in row] for row in rows] == expected_rows
    assert database.query("select read, changed from tidemark.runs order by id") == [(2, 0), (2, 1)]


def test_row_at_the_watermark_is_loaded_and_older_rows_are_not_read(create_query_pipeline):
    pipeline = create_query_pipeline()
    upsert_rows(pipeline, (1, "a", make_timestamp(1)), (2, "b", make_timestamp(5)))
    pipeline.run_once()
    upsert_rows(pipeline, (3, "tie", make_timestamp(5)))
    pipeline.run_once()
    assert (read_keys(pipeline), get_last_read_count(pipeline)) == ([1, 2, 3], 2)
    assert pipeline.query("select lowest, highest from tidemark.watermarks") == [(make_timestamp(5), make_timestamp(5))]


def test_default_lookback_is_one_hour(create_query_pipeline):
    pipeline = create_query_pipeline(lookback=None)
    upsert_rows(pipeline, (1, "a", make_timestamp(7200)))
    pipeline.run_once()
    upsert_rows(pipeline, (2, "within", make_timestamp(3600)), (3, "beyond", make_timestamp(3599)))
    pipeline.run_once()
    assert read_keys(pipeline) == [1, 2]


@pytest.mark.parametrize("visibility", ["visible", "hidden", "prepared"])
def test_transaction_that_commits_late_is_loaded(create_query_pipeline, create_postgres, create_database, visibility):
    database = (
        create_postgres({"max_prepared_transactions": 1}).create_database()
        if visibility == "prepared"
        else create_database()
    )
    pipeline = create_query_pipeline(database=database)
    role = f"reader_{uuid.uuid4().hex[:8]}"
    if visibility == "hidden":
        pipeline.query(f"create role {role} login password 'sesame42'; grant select on source to {role}")
        pipeline.dimension["query"]["postgres"] = database.get_url(user=f"{role}:sesame42")
    upsert_rows(pipeline, (0, "old", make_timestamp(0)), (1, "old", make_timestamp(1)))
    pipeline.run_once()
    with database.connect() as open_transaction:
        open_transaction.execute("begin; insert into source values (2, 'slow', now())")
        if visibility == "prepared":
            open_transaction.execute("prepare transaction 'slow'")
        pipeline.query("select pg_sleep(1); commit; insert into source values (3, 'quick', now())")
        warnings = pipeline.run_once().stderr
        pipeline.run_once()
        assert read_keys(pipeline) == [0, 1, 3]
        open_transaction.execute("commit prepared 'slow'" if visibility == "prepared" else "commit")
    assert (f"GRANT pg_read_all_stats TO {role}" in warnings) == (visibility == "hidden")
    assert ("prepared transaction" in warnings) == (visibility == "prepared")
    pipeline.run_once()
    assert read_keys(pipeline) == [0, 1, 2, 3]
    pipeline.run_once()
    assert get_last_read_count(pipeline) == 1


def test_naive_timestamps_use_the_time_zone_of_the_dimension(create_query_pipeline):
    pipeline = create_query_pipeline(
        date_type="timestamp", timezone="America/New_York", history={"timezone": "Asia/Tokyo"}
    )
    upsert_rows(pipeline, (1, "a", "2020-01-01 11:00"), (2, "b", "2020-01-01 12:00"))
    pipeline.run_once()
    assert read_variables(pipeline, "value") == [(make_timestamp(17 * 3600),)]
    upsert_rows(pipeline, (3, "c", "2020-01-01 12:30"))
    pipeline.run_once()
    assert (read_keys(pipeline), get_last_read_count(pipeline)) == ([1, 2, 3], 2)


def test_failed_run_keeps_the_saved_value(create_query_pipeline):
    pipeline = create_query_pipeline(
        "select id, (1 / v::int)::text as v, updated_at from source where updated_at > $$SET_MAX_DATE"
    )
    upsert_rows(pipeline, (0, "1", make_timestamp(1)))
    pipeline.run_once()
    pipeline.query("insert into source select n, '1', %s from generate_series(1, 500) n", [make_timestamp(9)])
    upsert_rows(pipeline, (501, "0", make_timestamp(2)))
    assert "division by zero" in pipeline.run_once(expected_status=1).stderr
    assert read_variables(pipeline) == [(make_timestamp(9), make_timestamp(1))]
    upsert_rows(pipeline, (501, "1", make_timestamp(2)))
    pipeline.run_once()
    assert (len(read_keys(pipeline)), read_variables(pipeline)) == (502, [(make_timestamp(9), make_timestamp(9))])
    runs_sql = "select outcome, start_values->>'SET_MAX_DATE', ended_at > started_at from tidemark.runs order by id"
    assert pipeline.query(runs_sql) == [
        ("succeeded", "1753-01-01T00:00:00+00:00", True),
        ("failed", make_timestamp(1).isoformat(), True),
        ("succeeded", make_timestamp(1).isoformat(), True),
    ]


def test_start_value_precedence_and_parameter_file_substitution(create_query_pipeline, tmp_path):
    pipeline = create_query_pipeline(
        "select * from $$FROM where updated_at > $$Since", watermark={"name": "SINCE", "initial": make_timestamp(5)}
    )
    (tmp_path / "nightly.par").write_text(
        "[Global]\n$$FROM=source\n[HR.WF:wf.ST:s_plain]\n[HR.WF:wf.ST:s_again]\n$$SINCE=01/01/2020 00:00:03\n"
    )
    upsert_rows(pipeline, *((n, "a", make_timestamp(n)) for n in range(1, 8)))
    for flags, start in (
        (["s_plain"], 5),
        (["s_plain"], 7),
        (["s_again"], 3),
        (["s_again", f"--set=SINCE={make_timestamp(2)}"], 2),
    ):
        pipeline.run_once("--parameters", "nightly.par", "--section", *flags)
        assert (read_variables(pipeline, "start_value, saved_value"), get_last_read_count(pipeline)) == (
            [(make_timestamp(start), make_timestamp(7))],
            8 - start,
        )


def test_variables_list_set_and_reset(create_query_pipeline):
    sql = "select *, updated_at - interval '1s' as hired from source where updated_at > $$SET_MAX_DATE"
    pipeline = create_query_pipeline(sql, variables={"HIRED": "hired"})
    [_, unset_variable] = json.loads(pipeline.run_command("variables list", "--json").stdout)
    assert (unset_variable["name"], unset_variable["value"], unset_variable["next_start_value"][:10]) == (
        "HIRED",
        None,
        "1753-01-01",
    )
    upsert_rows(pipeline, (1, "a", make_timestamp(1)), (2, "b", make_timestamp(5)))
    pipeline.run_once()
    assert read_variables(pipeline) == [(make_timestamp(4), make_timestamp(4)), (make_timestamp(5), make_timestamp(5))]
    pipeline.run_command("variables set", "$$set_max_date", "01/01/2020 00:00:01")
    assert read_variables(pipeline) == [(make_timestamp(4), make_timestamp(4)), (make_timestamp(1), make_timestamp(1))]
    pipeline.run_once()
    assert get_last_read_count(pipeline) == 2
    pipeline.run_command("variables reset", "HIRED")
    assert read_variables(pipeline) == [(None, None), (make_timestamp(5), make_timestamp(5))]
    for arguments, expected_text in (
        (["OTHER", "2020-01-01"], "no variable OTHER"),
        (["HIRED", "soon"], "soon"),
        (["HIRED", "2999-01-01"], "future"),
    ):
        assert expected_text in pipeline.run_command("variables set", *arguments, expected_status=2).stderr


def test_variables_are_not_bound_in_literals_or_comments(create_query_pipeline):
    pipeline = create_query_pipeline(
        "select id, 'it''s $$SET_MAX_DATE' || $q$ $$SET_MAX_DATE $1$q$ || E'\\'' as v, updated_at, -- isn't $1\n"
        "current_query() as sent from source /* a /* nested */ ' */ where updated_at>$$SET_MAX_DATE; -- end"
    )
    upsert_rows(pipeline, (1, "a", make_timestamp(1)))
    pipeline.run_once()
    [(v, executed_sql)] = pipeline.query("select v, sent from dim")
    assert v == "it's $$SET_MAX_DATE $$SET_MAX_DATE $1'"
    assert executed_sql.endswith("updated_at> $1")


@pytest.mark.parametrize(
    ("sql", "expected_status", "expected_text"),
    [
        ("select * from source where updated_at > '$$SET_MAX_DATE'", 2, "between quotes"),
        ("select *, v from source", 1, "two fields"),
        ("select * from nowhere", 1, "does not exist"),
        ("delete from source returning *", 1, "read-only"),
    ],
)
def test_invalid_query_fails_with_its_cause(create_query_pipeline, sql, expected_status, expected_text):
    assert expected_text in create_query_pipeline(sql).run_once(expected_status=expected_status).stderr


def test_column_types_are_preserved_or_converted_to_text(create_query_pipeline):
    columns = "1.50::numeric(5,2) as n, 'ok'::mood as m, '10.0.0.1'::inet as i, array['x']::varchar[] as a"
    pipeline = create_query_pipeline(
        f"select *, {columns}, '{{}}'::jsonb as j, null::mood as e from source order by id;"
    )
    pipeline.query("create type mood as enum ('ok')")
    upsert_rows(pipeline, (1, None, make_timestamp(1)))
    pipeline.run_once()
    assert pipeline.query("select e, n::text, m, i, a, j from dim") == [(None, "1.50", "ok", "10.0.0.1", ["x"], {})]


def test_reread_invalid_row_is_rejected_once(create_query_pipeline):
    pipeline = create_query_pipeline("select * from source")
    upsert_rows(pipeline, (1, "a", make_timestamp(1)), (2, "undated", None))
    pipeline.run_once(expected_status=3)
    pipeline.run_once()
    assert pipeline.query("select value from tidemark.rejects") == [(b"id=2, v=undated, updated_at=NULL",)]


def test_periodic_run_resumes_from_the_saved_value(create_query_pipeline):
    pipeline = create_query_pipeline()
    pipeline.dimension["query"]["every"] = "100ms"
    upsert_rows(pipeline, (1, "a", make_timestamp(1)))
    pipeline.run_once()
    run = pipeline.start("--set", "SET_MAX_DATE=2019-01-01")
    now = datetime.now(UTC)
    upsert_rows(pipeline, (2, "b", now))
    run.wait_until(lambda: read_variables(pipeline, "start_value") == [(now,)])
    run.stop(None)
    assert read_keys(pipeline) == [1, 2]


def test_sigterm_cancels_a_slow_query_and_fails_the_run(create_query_pipeline):
    pipeline = create_query_pipeline("select source.* from source, pg_sleep(600)")
    upsert_rows(pipeline, (1, "a", make_timestamp(1)))
    run = pipeline.start("--once")
    sleeping_sessions_sql = (
        "select 1 from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'"
    )
    run.wait_until(lambda: pipeline.query(sleeping_sessions_sql))
    run.stop(1)
    assert pipeline.query("select outcome from tidemark.runs") == [("failed",)]
    wait_until(lambda: not pipeline.query(sleeping_sessions_sql), "the query to be cancelled")


def test_undated_query_with_two_different_rows_for_a_key_opens_no_false_versions(create_query_pipeline):
    pipeline = create_query_pipeline(
        "select * from (values (1, 'a'), (1, 'b'), (2, 'c')) rows (id, v)", updated_at=None
    )
    counts = []
    for _ in range(2):
        assert pipeline.run_once(expected_status=None).exit_status in (1, 3)
        counts.append(pipeline.query_value("select count(*) from dim"))
    assert counts[0] == counts[1]


def test_row_that_changes_without_a_newer_date_opens_a_version(create_query_pipeline):
    pipeline = create_query_pipeline("select * from source")
    for value in ("a", "b", "b", "a"):
        upsert_rows(pipeline, (1, value, make_timestamp(1)))
        pipeline.run_once()
    history = pipeline.read_history()
    assert [row[-1] for row in history] == ["a", "b", "a"]
    assert history[1][1] == pipeline.query_value("select started_at from tidemark.runs order by 1 offset 1 limit 1")


def test_writer_count_can_change_after_a_query_has_run(create_query_pipeline):
    pipeline = create_query_pipeline()
    for writer_count in (1, 3):
        pipeline.config["writers"] = writer_count
        upsert_rows(pipeline, (writer_count, "a", make_timestamp(writer_count)))
        pipeline.run_once()
        assert pipeline.query_value("select writers from tidemark.state_dimensions") == writer_count
