"""History columns: each option, the presets, and common in-house conventions."""

import zlib
from datetime import UTC, datetime

import pytest

from harness.rows import load_rows, make_change, make_date, make_delete
from harness.tables import read_column_types, read_text_rows

NAIVE_TIMESTAMP = "timestamp without time zone"
SOURCE_COLUMN_TYPES = {"id": "bigint", "v": "text", "updated_at": "timestamp with time zone"}

# (`history` settings, columns to read, expected rows). The first run loads a on day 1, c on day 5, a delete on day 7
# and d on day 9. The second run loads a late b on day 3.
LAYOUTS = {
    "flags and numbers": (
        {"current": "flag", "current_values": ["Y", "N"], "version": "n", "first_version": 0},
        "v, flag, n",
        ["a|N|0", "b|N|1", "c|N|2", "d|Y|3"],
    ),
    "fixed start and end": (
        {"first_start": "1900-01-01", "open_end": "infinity", "surrogate_key": False, "version": False},
        "valid_from, valid_to",
        ["1900-01-01|2020-01-03", "2020-01-03|2020-01-05", "2020-01-05|2020-01-07", "2020-01-09|infinity"],
    ),
    "inclusive days": (
        {"ends": "inclusive", "date_type": "date", "open_end": "9999-12-31", "overlap_constraint": True},
        "valid_from, valid_to",
        ["2020-01-01|2020-01-02", "2020-01-03|2020-01-04", "2020-01-05|2020-01-06", "2020-01-09|9999-12-31"],
    ),
    "inclusive seconds in a zone": (
        {"ends": "inclusive", "date_type": "timestamp", "precision": "second", "timezone": "Asia/Tokyo"},
        "valid_to",
        ["2020-01-03 08:59:59", "2020-01-05 08:59:59", "2020-01-07 08:59:59", ""],
    ),
    "deleted rows": (
        {"deleted": "gone", "deleted_values": [1, 0], "current_index": True, "overlap_constraint": True},
        "v, gone, valid_to, is_current",
        ["a|0|2020-01-03|false", "b|0|2020-01-05|false", "c|0|2020-01-07|false", "c|1|2020-01-09|false", "d|0||true"],
    ),
    "no end column": (
        {"valid_to": False, "current_index": True},
        "v, valid_from, is_current",
        ["a|2020-01-01|false", "b|2020-01-03|false", "c|2020-01-05|false", "d|2020-01-09|true"],
    ),
    "custom names with dates only": (
        {"surrogate_key": "surr_key", "valid_from": "eff_start_date", "valid_to": "eff_end_date"}
        | {"open_end": "5000-01-01", "current": False, "version": False, "date_type": "date", "current_index": True},
        "surr_key, eff_end_date",
        ["1|2020-01-03", "4|2020-01-05", "2|2020-01-07", "3|5000-01-01"],
    ),
    "custom names with 1 and 0": (
        {"valid_from": "start_dt", "valid_to": "end_dt", "open_end": "9999-01-01"}
        | {"current": "active_flag", "current_values": [1, 0]},
        "end_dt, active_flag",
        ["2020-01-03|0", "2020-01-05|0", "2020-01-07|0", "9999-01-01|1"],
    ),
    "custom names with Y and N": (
        {"valid_from": "eff_start_dt", "valid_to": "eff_end_dt", "open_end": "2099-12-30"}
        | {"current": "changed_flag", "current_values": ["Y", "N"]},
        "eff_end_dt, changed_flag",
        ["2020-01-03|N", "2020-01-05|N", "2020-01-07|N", "2099-12-30|Y"],
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_stores_the_expected_history(create_pipeline, layout):
    history, columns, expected = LAYOUTS[layout]
    pipeline = create_pipeline(history=history)
    load_rows(pipeline, make_change(1, 1, "a"), make_change(1, 5, "c"), make_delete(1, 7), make_change(1, 9, "d"))
    load_rows(pipeline, make_change(1, 3, "b"))
    assert read_text_rows(pipeline, columns, history.get("valid_from", "valid_from")) == expected
    assert read_text_rows(pipeline, "v", "id", "dim_current") == ["d"]
    if history.get("surrogate_key", True) and history.get("valid_to", True):
        sql = f"select (select v from dim where {history.get('surrogate_key', 'scd_key')} = dim_as_of(1, %s))"
        values_as_of = [pipeline.query_value(sql, [make_date(day)]) for day in (1, 3 - 1e-6, 3, 7 - 1e-6, 7, 9)]
        assert values_as_of == ["a", "a", "b", "c", None, "d"]


def test_date_columns_keep_the_last_state_of_each_local_day(create_pipeline):
    pipeline = create_pipeline(history={"date_type": "date", "timezone": "America/New_York"})
    load_rows(
        pipeline, make_change(1, 1.5, "a"), make_change(1, 2.5, "b"), make_change(1, 4.5, "d"), make_change(1, 4.6, "c")
    )
    load_rows(pipeline, make_change(1, 3.1, "c"), make_change(1, 2.7, "lost"))
    assert read_text_rows(pipeline, "v, valid_from, valid_to") == ["a|2020-01-01|2020-01-02", "c|2020-01-02|"]


def test_end_of_daylight_saving_time_loses_no_version(create_pipeline):
    pipeline = create_pipeline(history={"date_type": "timestamp", "timezone": "Europe/Berlin"})
    times = {"a": (0, 30), "b": (1, 10), "c": (2, 0)}
    for v, time in times.items():
        load_rows(pipeline, {"id": 1, "v": v, "updated_at": datetime(2020, 10, 25, *time, tzinfo=UTC)})
    expected = ["a|2020-10-25 02:30:00", "b|2020-10-25 02:30:00.000001", "c|2020-10-25 03:00:00"]
    assert read_text_rows(pipeline, "v, valid_from") == expected


def test_effective_load_uses_the_load_time_and_orders_by_updated_at(create_pipeline):
    pipeline = create_pipeline(effective="load", history={"loaded_at": "etl_at", "checksum": "crc"})
    start_time = datetime.now(UTC)
    load_rows(pipeline, make_change(1, 2, "b"))
    load_rows(pipeline, make_change(1, 1, "stale"), make_change(1, 3, "c"))
    rows = pipeline.query("select v, crc, valid_from, valid_to, etl_at from dim order by valid_from")
    assert [row[:2] for row in rows] == [("b", zlib.crc32(b"b")), ("c", zlib.crc32(b"c"))]
    assert start_time < rows[0][2] < rows[0][3] == rows[1][2] <= rows[0][4] <= datetime.now(UTC)
    assert pipeline.query_value("select value from tidemark.variables") == make_date(3)


def test_checksum_collision_does_not_hide_a_change(create_pipeline):
    pipeline = create_pipeline(preset="iics")
    load_rows(pipeline, make_change(1, 1, "plumless"))
    load_rows(pipeline, make_change(1, 2, "buckeroo"))
    assert pipeline.query("select count(*), count(distinct crc_num) from dim") == [(2, 1)]


# (types of the history columns, expected rows). The first run loads a and b for key 1. The second run loads c for
# key 1 and x for key 2.
PRESETS = {
    "powercenter-type1": ({"pm_primarykey": "bigint"}, ["c|1", "x|2"]),
    "powercenter-version": (
        {"pm_primarykey": "bigint", "pm_version_number": "integer"},
        ["a|1000|0", "b|1001|1", "c|1002|2", "x|2000|0"],
    ),
    "powercenter-flag": (
        {"pm_primarykey": "bigint", "pm_current_flag": "smallint"},
        ["a|1000|0", "b|1001|0", "c|1002|1", "x|2000|1"],
    ),
    "powercenter-dates": (
        {"pm_primarykey": "bigint", "pm_begin_date": NAIVE_TIMESTAMP, "pm_end_date": NAIVE_TIMESTAMP},
        ["a|1|2020-01-01|2020-01-02", "b|2|2020-01-02|2020-01-03", "c|3|2020-01-03|", "x|4|2020-01-01|"],
    ),
    "powercenter-type3": (
        {"pm_primarykey": "bigint", "pm_prev_v": "text", "pm_effect_date": NAIVE_TIMESTAMP},
        ["c|1|b|2020-01-03", "x|2||2020-01-01"],
    ),
    "iics": (
        {
            "scd_key": "bigint",
            "valid_from": NAIVE_TIMESTAMP,
            "valid_to": NAIVE_TIMESTAMP,
            "current_flag": "text",
            "crc_num": "bigint",
        },
        [
            f"a|1|1900-01-01|2020-01-02|N|{zlib.crc32(b'a')}",
            f"b|2|2020-01-02|2020-01-03|N|{zlib.crc32(b'b')}",
            f"c|3|2020-01-03|2099-12-31|Y|{zlib.crc32(b'c')}",
            f"x|4|1900-01-01|2099-12-31|Y|{zlib.crc32(b'x')}",
        ],
    ),
}


@pytest.mark.parametrize("preset", PRESETS)
def test_preset_creates_its_columns_and_keys(create_pipeline, preset):
    columns, expected = PRESETS[preset]
    pipeline = create_pipeline(preset=preset, deletes="ignore")
    pipeline.config["writers"] = 1
    load_rows(pipeline, make_change(1, 1, "a"), make_change(1, 2, "b"))
    load_rows(pipeline, make_change(1, 3, "c"), make_change(2, 1, "x"))
    assert read_column_types(pipeline) == SOURCE_COLUMN_TYPES | columns
    assert read_text_rows(pipeline, ", ".join(["v", *columns]), "v") == expected
    assert read_text_rows(pipeline, "v", "v", "dim_current") == ["c", "x"]


def test_version_beyond_the_key_multiplier_is_rejected(create_pipeline):
    pipeline = create_pipeline(preset="powercenter-version", deletes="ignore")
    load_rows(
        pipeline, *(make_change(1, 1 + n / 100, str(n)) for n in range(1001)), make_change(2, 1, "x"), expected_status=3
    )
    [reason] = pipeline.read_reject_reasons()
    assert "1000 versions" in reason
    sql = "select count(*), max(pm_primarykey) - min(pm_primarykey), max(v::int) from dim where id = 1"
    assert pipeline.query(sql) == [(1000, 999, 999)]
    assert pipeline.query_value("select count(distinct pm_primarykey / 1000) from dim") == 2


def test_layout_without_dates_uses_arrival_order(create_pipeline):
    pipeline = create_pipeline(preset="powercenter-flag", history={"key_multiplier": 10})
    load_rows(pipeline, make_change(1, 2, "b"), make_change(1, 1, "a"), make_delete(1, 3))
    assert read_text_rows(pipeline, "v", "v", "dim_current") == []
    load_rows(pipeline, make_change(1, 4, "a"))
    assert read_text_rows(pipeline, "pm_primarykey, v, pm_current_flag", "1") == ["10|b|0", "11|a|0", "12|a|1"]


def test_delete_is_rejected_if_the_layout_cannot_represent_it(create_pipeline):
    pipeline = create_pipeline(preset="powercenter-version")
    pipeline.send(make_change(1, 1, "a"), make_delete(1, 2), partition=0)
    pipeline.send_tombstone({"id": 1}, partition=0)
    assert "deletes: ignore" in load_rows(pipeline, expected_status=3)
    assert len(pipeline.read_reject_reasons()) == 2
    pipeline.dimension["deletes"] = "ignore"
    load_rows(pipeline, make_delete(1, 3))
    assert read_text_rows(pipeline, "v", "v", "dim_current") == ["a"]


def test_deleted_flag_represents_a_delete_without_dates(create_pipeline):
    pipeline = create_pipeline(preset="powercenter-version", history={"deleted": "gone"})
    load_rows(pipeline, make_change(1, 1, "a"), make_delete(1, 2))
    assert read_text_rows(pipeline, "pm_primarykey, gone", "1") == ["1000|false", "1001|true"]
    assert read_text_rows(pipeline, "v", "v", "dim_current") == []


@pytest.mark.parametrize(
    ("settings", "fillfactor"),
    [
        ({}, 90),
        ({"type": 1}, 70),
        ({"type": 1, "only": "insert"}, 90),
        ({"type": 1, "history": {"fillfactor": 95}}, 95),
    ],
)
def test_default_fillfactor_depends_on_how_often_a_row_is_updated(create_pipeline, settings, fillfactor):
    pipeline = create_pipeline(query="select 1 id, now() updated_at", deleted_when=None, **settings)
    pipeline.run_once()
    assert pipeline.query_value("select reloptions from pg_class where relname = 'dim'") == [f"fillfactor={fillfactor}"]
