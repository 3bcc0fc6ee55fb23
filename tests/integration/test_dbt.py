"""Adopts tables built by `dbt snapshot`, and compares tidemark's later changes with dbt's."""

import os
import subprocess

import yaml

from harness import cache
from harness.process import HOST
from harness.records import make_record_schema
from harness.rows import load_rows, make_change, make_date, make_delete
from harness.tables import read_text_rows

HARD_DELETE_MODES = {
    "ignore": {"hard_deletes": "ignore"},
    "invalidate": {"hard_deletes": "invalidate", "dbt_valid_to_current": "9999-12-31"},
    "new_record": {"hard_deletes": "new_record"},
}
LOCAL_TIME_SCHEMA = make_record_schema(
    "Row", id="long", v="string", updated_at={"type": "long", "logicalType": "local-timestamp-micros"}
)
LOCAL_TIME_SCHEMA["fields"] += make_record_schema("Row", op="string")["fields"]
COMPARED_COLUMNS = "id, v, updated_at, dbt_scd_id, dbt_updated_at, dbt_valid_from, dbt_valid_to"


def write_project(directory, database):
    connection = {"type": "postgres", "host": HOST, "port": database.port, "user": "postgres", "password": ""}
    output = connection | {"dbname": database.name, "schema": "public", "threads": 3}
    (directory / "snapshots").mkdir(parents=True)
    (directory / "profiles.yml").write_text(yaml.safe_dump({"p": {"target": "t", "outputs": {"t": output}}}))
    (directory / "dbt_project.yml").write_text(yaml.safe_dump({"name": "p", "profile": "p"}))
    for mode, settings in HARD_DELETE_MODES.items():
        config = {"strategy": "timestamp", "unique_key": "id", "updated_at": "updated_at", **settings}
        if "dbt_valid_to_current" in config:
            config["dbt_valid_to_current"] = f"'{config['dbt_valid_to_current']}'::timestamp"
        body = f"{{{{ config(**{config!r}) }}}} select * from source"
        (directory / f"snapshots/{mode}.sql").write_text(f"{{% snapshot snapshot_{mode} %}} {body} {{% endsnapshot %}}")


def run_dbt_snapshot(directory, database, rows):
    database.query("drop table if exists source; create table source (id int, v text, updated_at timestamp)")
    for row in rows:
        database.query("insert into source values (%(id)s, %(v)s, %(updated_at)s)", row)
    command = [cache.install_dbt(), "snapshot", "--no-send-anonymous-usage-stats", "--profiles-dir", "."]
    result = subprocess.run(
        command, cwd=directory, env=os.environ | {"DO_NOT_TRACK": "1"}, capture_output=True, check=False
    )
    assert result.returncode == 0, result.stdout.decode()


def strip_time_zone(row):
    return row | {"updated_at": row["updated_at"].replace(tzinfo=None)}


def test_adopted_snapshots_match_dbt_after_more_changes(create_pipeline, tmp_path):
    pipeline = create_pipeline(schema=LOCAL_TIME_SCHEMA, preset="dbt")
    database, project_directory = pipeline.database, tmp_path / "dbt"
    tables = [{"table": f"adopted_{mode}", **settings} for mode, settings in HARD_DELETE_MODES.items()]
    pipeline.config["dimensions"] = [pipeline.dimension | table for table in tables]
    write_project(project_directory, database)
    first_rows, second_rows = (
        [make_change(1, 1, "a"), make_change(2, 1, "x"), make_change(3, 1, "p")],
        [make_change(1, 2, "b"), make_change(3, 1, "p")],
    )
    run_dbt_snapshot(project_directory, database, first_rows)
    run_dbt_snapshot(project_directory, database, second_rows)
    for mode in HARD_DELETE_MODES:
        database.query(f"create table adopted_{mode} as table snapshot_{mode}")

    def assert_same_as_dbt():
        for mode in HARD_DELETE_MODES:
            columns = COMPARED_COLUMNS + (", dbt_is_deleted" if mode == "new_record" else "")
            actual, expected = (
                read_text_rows(pipeline, columns, "id, dbt_valid_from", f"{prefix}_{mode}")
                for prefix in ("adopted", "snapshot")
            )
            assert actual == expected, mode

    pipeline.send(*map(strip_time_zone, [*first_rows, *second_rows, make_delete(2, 2)]))
    pipeline.run_once()
    assert_same_as_dbt()

    # dbt timestamps a delete with the current time, so subsequent events must be later than that.
    now = database.query_value("select now()")
    third_rows = [
        row | {"updated_at": now}
        for row in (make_change(1, 0, "c"), make_change(2, 0, "back"), make_change(4, 0, "new"))
    ]
    run_dbt_snapshot(project_directory, database, [*third_rows, make_change(3, 1, "p")])
    pipeline.send(*map(strip_time_zone, third_rows))
    pipeline.run_once()
    assert_same_as_dbt()

    pipeline.send(strip_time_zone(make_delete(3, 0) | {"updated_at": database.query_value("select now()")}))
    pipeline.run_once()
    current_keys = {mode: read_text_rows(pipeline, "id", "id", f"adopted_{mode}_current") for mode in HARD_DELETE_MODES}
    assert current_keys == {
        "ignore": ["1", "2", "3", "4"],
        "invalidate": ["1", "2", "4"],
        "new_record": ["1", "2", "4"],
    }
    assert read_text_rows(pipeline, "v, dbt_is_deleted", "dbt_valid_from", "adopted_new_record where id = 3") == [
        "p|False",
        "p|True",
    ]
    assert pipeline.query_value("select adopted_ignore_as_of(1, %s)", [make_date(1)]) == pipeline.query_value(
        "select dbt_scd_id from snapshot_ignore where v = 'a'"
    )


def test_tracked_updated_at_opens_a_version_for_each_new_value(create_pipeline):
    pipeline = create_pipeline(preset="dbt", columns={"updated_at": "track"})
    load_rows(pipeline, make_change(1, 1, "a"), make_change(1, 3, "a"))
    load_rows(pipeline, make_change(1, 2, "a"), make_change(1, 3, "a"))
    assert read_text_rows(pipeline, "dbt_valid_from", "1") == ["2020-01-01", "2020-01-02", "2020-01-03"]
