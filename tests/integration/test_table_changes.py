"""Existing or externally modified tables: column types, rows, collations, policies and triggers."""

import pytest

from harness.records import TIMESTAMP_TYPE, make_record_schema, make_timestamp
from harness.rows import make_row
from harness.tables import read_version_values


def send_value(pipeline, key, second: int, value) -> None:
    pipeline.send(make_row(key, value, second))


def test_column_type_changes_while_running(create_pipeline):
    pipeline = create_pipeline(
        schema=make_record_schema("Row", id="long", v="long", updated_at=TIMESTAMP_TYPE), deleted_when=None
    )
    send_value(pipeline, 1, 1, 70_000)
    daemon = pipeline.start()
    pipeline.wait_until_loaded(daemon)
    for second, column_type in enumerate(["numeric", "float8", "text"], 2):
        pipeline.query(f"drop view if exists dim_current; alter table dim alter v type {column_type}")
        send_value(pipeline, 1, second, 70_000 * second)
        pipeline.wait_until_loaded(daemon)
    assert read_version_values(pipeline) == ["70000", "140000", "210000", "280000"]


@pytest.mark.parametrize("is_running", [False, True])
@pytest.mark.parametrize(
    ("edit_sql", "expected"),
    [
        ("update dim set v = 'masked' where id = 1", ["late", "masked", "masked", "b"]),
        ("delete from dim where id = 1", ["late", "b"]),
    ],
)
def test_next_event_is_compared_with_the_edited_table(pipeline, is_running, edit_sql, expected):
    for key, second, value in [(2, 1, "other"), (1, 2, "a"), (1, 3, "a"), (1, 4, "b"), (1, 5, "b")]:
        send_value(pipeline, key, second, value)
    daemon = pipeline.start()
    pipeline.wait_until_loaded(daemon)
    if not is_running:
        daemon.stop()
    pipeline.query(edit_sql)
    daemon = daemon if is_running else pipeline.start()
    for second, value in [(6, "b"), (1, "late")]:
        send_value(pipeline, 1, second, value)
        pipeline.wait_until_loaded(daemon)
    values = [row[-1] for row in pipeline.read_history() if row[0] == 1]
    # Adjacent versions that the edit made equal may be merged.
    assert list(dict.fromkeys(values)) == list(dict.fromkeys(expected))


CREATE_TABLE_SQL = """create table dim (scd_key bigserial primary key, id {key_type}, v text, valid_from timestamptz,
                                valid_to timestamptz, is_current boolean, scd_version int)"""
INSERT_OPEN_ROW = "insert into dim (id, v, valid_from, is_current, scd_version) values (%s, %s, %s, true, 1)"


def test_key_with_two_open_rows_stops_check_and_run(pipeline):
    pipeline.query(CREATE_TABLE_SQL.format(key_type="bigint"))
    for second in (1, 2):
        pipeline.query(INSERT_OPEN_ROW, [4711, "a", make_timestamp(second)])
    send_value(pipeline, 4711, 3, "b")
    assert "4711" in pipeline.run_command("check", expected_status=1).output
    pipeline.assert_run_stops("4711")


def test_event_before_an_inherited_open_row_changes_nothing(pipeline):
    pipeline.query(CREATE_TABLE_SQL.format(key_type="bigint"))
    pipeline.query(INSERT_OPEN_ROW, [1, "inherited", make_timestamp(5)])
    send_value(pipeline, 1, 4, "older")
    pipeline.run_once()
    assert pipeline.read_history() == [(1, make_timestamp(5), None, "inherited")]


def test_powercenter_flag_layout_with_consecutive_keys_stays_unique(create_pipeline):
    pipeline = create_pipeline(preset="powercenter-flag", columns={"updated_at": "ignore"})
    pipeline.query("create table dim (pm_primarykey int, id int, v text, pm_current_flag int)")
    pipeline.query("insert into dim values (1, 1, 'a', 1), (2, 2, 'a', 1), (3, 3, 'a', 1)")
    send_value(pipeline, 1, 1, "b")
    pipeline.run_once(expected_status=None)
    assert pipeline.query_value("select count(*) = count(distinct pm_primarykey) from dim")


def test_full_snapshot_keeps_the_unknown_member(create_pipeline):
    sql = "select n id, 'a' v from generate_series(1, 30) n"
    pipeline = create_pipeline(query={"sql": sql}, snapshot="full", updated_at=None, deleted_when=None)
    pipeline.run_once()
    pipeline.query(
        "insert into dim (scd_key, id, v, valid_from, is_current, scd_version) "
        "overriding system value values (-1, -1, 'unknown', now(), true, 1)"
    )
    pipeline.run_once()
    assert pipeline.query_value("select is_current from dim where scd_key = -1")


def test_nondeterministic_key_collation_stops_dimension(create_pipeline):
    pipeline = create_pipeline(
        schema=make_record_schema("Row", id="string", v="string", updated_at=TIMESTAMP_TYPE, op="string")
    )
    pipeline.query("create collation caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
    pipeline.query(CREATE_TABLE_SQL.format(key_type="text collate caseless"))
    send_value(pipeline, "a", 1, "x")
    pipeline.assert_run_stops("collation")


@pytest.mark.parametrize("action", ["return null", "raise no_data_found"])
def test_row_discarded_by_a_trigger_is_rejected(pipeline, action):
    send_value(pipeline, 1, 1, "a")
    pipeline.run_once()
    pipeline.query(f"""
        create function guard() returns trigger language plpgsql as $$ begin {action}; end $$;
        create trigger guard before insert on dim for each row when (new.v = 'bad') execute function guard()""")
    send_value(pipeline, 1, 2, "bad")
    send_value(pipeline, 2, 2, "b")
    pipeline.run_once(expected_status=3)
    assert pipeline.read_history() == [(1, make_timestamp(1), None, "a"), (2, make_timestamp(2), None, "b")]


def test_trigger_that_changes_a_tracked_column_stops_dimension(pipeline):
    send_value(pipeline, 1, 1, "A")
    pipeline.run_once()
    pipeline.query("""
        create function capitalize() returns trigger language plpgsql
            as $$ begin new.v = upper(new.v); return new; end $$;
        create trigger capitalize before insert on dim for each row execute function capitalize()""")
    send_value(pipeline, 1, 2, "B")
    pipeline.run_once()
    send_value(pipeline, 1, 3, "b")
    pipeline.assert_run_stops("trigger", '"v"')
    assert read_version_values(pipeline) == ["A", "B"]


def test_changed_deleted_values_stop_dimension(create_pipeline):
    history = {"deleted": "gone", "deleted_values": ["Y", "N"]}
    pipeline = create_pipeline(history=history)
    send_value(pipeline, 1, 1, "a")
    pipeline.run_once()
    history["deleted_values"] = ["yes", "no"]
    pipeline.assert_run_stops("deleted_values")


def test_as_of_function_applies_daylight_saving_time_in_a_zone_named_like_an_abbreviation(create_pipeline):
    pipeline = create_pipeline(timezone="CET", history={"date_type": "timestamp"})
    july_seconds = 190 * 86400
    send_value(pipeline, 1, july_seconds, "a")
    send_value(pipeline, 1, july_seconds + 7200, "b")
    pipeline.run_once()
    assert [
        pipeline.query_value("select v from dim where scd_key = dim_as_of(1, %s)", [make_timestamp(july_seconds + s)])
        for s in (7199, 7200)
    ] == ["a", "b"]


def test_table_without_a_surrogate_key_loads_under_a_publication(create_pipeline):
    pipeline = create_pipeline(history={"surrogate_key": False})
    pipeline.query("create publication everything for all tables")
    for second in (1, 2):
        send_value(pipeline, 1, second, str(second))
        pipeline.run_once()
    assert len(pipeline.read_history()) == 2
