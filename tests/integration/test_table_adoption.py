"""Adopting a table that another tool created."""

from decimal import Decimal
from typing import Any, NamedTuple

import pytest

from harness.records import TIMESTAMP_TYPE, make_record_schema
from harness.rows import BATCH_SIZES, load_rows, make_change, make_date, make_delete
from harness.tables import read_text_rows

HISTORY_SETTINGS = {
    "surrogate_key": "sk",
    "valid_from": "start_dt",
    "valid_to": "end_dt",
    "current": "flag",
    "version": False,
}
HISTORY_SETTINGS |= {"current_values": ["Y", "N"], "open_end": "9999-12-31"}
COLUMNS_SQL = "id int not null, v varchar(5), start_dt timestamp not null, end_dt timestamp not null, flag char(1)"
INSERT_ROWS_SQL = """insert into dim (sk, id, v, start_dt, end_dt, flag) overriding system value values
          (10, 1, 'a', '2020-01-01 06:00', '2020-01-03 06:00', 'N'),
          (11, 1, 'b', '2020-01-03 06:00', '9999-12-31', 'Y'),
          (12, 2, 'x', '2020-01-01 06:00', '2020-01-04 06:00', 'N')"""
PRE_CUTOVER_EVENTS = [
    make_change(1, 1, "a"),
    make_change(2, 1, "x"),
    make_change(1, 2, "blip"),
    make_change(1, 3, "b"),
    make_delete(2, 4),
]
INDEX_SQL = "create index on dim (id, start_dt)"


@pytest.fixture
def create_pipeline_with_table(create_pipeline):
    def create(
        ddl=f"create table dim (sk serial primary key, {COLUMNS_SQL}); {INDEX_SQL}",
        rows=INSERT_ROWS_SQL,
        **settings,
    ):
        pipeline = create_pipeline(**{"history": HISTORY_SETTINGS} | settings)
        pipeline.query(f"{ddl}; {rows}")
        return pipeline

    return create


TABLE_DEFINITIONS = {
    "serial": f"create table dim (sk serial primary key, {COLUMNS_SQL}); {INDEX_SQL}",
    "identity": f"create table dim (sk int generated always as identity primary key, {COLUMNS_SQL}); {INDEX_SQL}",
    "no sequence or index": f"create table dim (sk numeric(10), {COLUMNS_SQL})",
    "partial unique index": f"""create table dim (sk bigint primary key, {COLUMNS_SQL});
                                create unique index on dim (id) where flag = 'Y'; {INDEX_SQL}""",
    "partitions": f"""create table dim (sk serial, {COLUMNS_SQL}) partition by list (flag); {INDEX_SQL};
                      create table dim_now partition of dim for values in ('Y');
                      create table dim_old partition of dim default""",
}


@pytest.mark.parametrize("table", TABLE_DEFINITIONS)
def test_existing_table_is_adopted(create_pipeline_with_table, table):
    pipeline = create_pipeline_with_table(TABLE_DEFINITIONS[table])
    load_rows(pipeline, *PRE_CUTOVER_EVENTS, make_change(1, 8, "d"))
    load_rows(pipeline, make_change(1, 6, "c"), make_change(1, 7, "d"))
    assert read_text_rows(pipeline, "sk, v, end_dt, flag", "id, start_dt") == [
        "10|a|2020-01-03 06:00:00|N",
        "11|b|2020-01-06|N",
        "14|c|2020-01-07|N",
        "13|d|9999-12-31|Y",
        "12|x|2020-01-04 06:00:00|N",
    ]


@pytest.mark.parametrize("batch", BATCH_SIZES)
def test_reading_the_topic_from_its_start_creates_no_spurious_version(create_pipeline_with_table, batch):
    pipeline = create_pipeline_with_table()
    pipeline.config["batch"] = {"max_events": BATCH_SIZES[batch]}
    rows_before = read_text_rows(pipeline, "dim", "sk")
    load_rows(pipeline, *PRE_CUTOVER_EVENTS[:3])
    load_rows(pipeline, *PRE_CUTOVER_EVENTS[3:], make_change(1, 9, "b"))
    load_rows(pipeline, *PRE_CUTOVER_EVENTS)
    assert read_text_rows(pipeline, "dim", "sk") == rows_before


def test_pre_cutover_event_missing_from_the_table_opens_a_version_at_the_cutover(create_pipeline_with_table):
    pipeline = create_pipeline_with_table(cutover="2020-01-10")
    load_rows(pipeline, *PRE_CUTOVER_EVENTS, make_change(1, 5, "c"), make_change(3, 2, "new"))
    assert read_text_rows(pipeline, "id, v, start_dt", "id, start_dt", "dim_current") == [
        "1|c|2020-01-10",
        "3|new|2020-01-02",
    ]


@pytest.mark.parametrize("batch", BATCH_SIZES)
def test_table_without_dates_is_adopted(create_pipeline_with_table, batch):
    pipeline = create_pipeline_with_table(
        "create table dim (pm_primarykey int, id int, v text, updated_at timestamptz, pm_version_number int)",
        "insert into dim values (7000, 1, 'a', '2020-01-01', 0), (7001, 1, 'b', '2020-01-03', 1)",
        preset="powercenter-version",
        history=None,
        deletes="ignore",
    )
    pipeline.config["batch"] = {"max_events": BATCH_SIZES[batch]}
    load_rows(pipeline, make_change(1, 1, "a"), make_change(1, 2, "blip"))
    load_rows(pipeline, make_change(1, 3, "b"), make_change(1, 4, "c"), make_change(2, 4, "x"))
    assert read_text_rows(pipeline, "pm_primarykey, v", "1") == ["7000|a", "7001|b", "7002|c", "8000|x"]


@pytest.mark.parametrize("batch", BATCH_SIZES)
def test_type_3_table_keeps_its_previous_values(create_pipeline_with_table, batch):
    pipeline = create_pipeline_with_table(
        "create table dim (scd_key serial, id int primary key, v text, prev_v text, updated_at timestamptz)",
        "insert into dim values (5, 1, 'b', 'a', '2020-01-03')",
        type=3,
        history=None,
    )
    pipeline.config["batch"] = {"max_events": BATCH_SIZES[batch]}
    load_rows(pipeline, make_change(1, 1, "a"), make_change(1, 2, "blip"))
    load_rows(pipeline, make_change(1, 3, "b"))
    assert read_text_rows(pipeline, "scd_key, v, prev_v", "id") == ["5|b|a"]
    load_rows(pipeline, make_change(1, 4, "c"))
    assert read_text_rows(pipeline, "scd_key, v, prev_v", "id") == ["5|c|b"]


def test_shared_sequence_is_used_unchanged(create_pipeline_with_table):
    create_sequence_sql = "create sequence shared start 100 increment 10"
    pipeline = create_pipeline_with_table(
        f"{create_sequence_sql}; create table dim (sk int primary key default nextval('shared'), {COLUMNS_SQL})"
    )
    load_rows(pipeline, make_change(1, 6, "c"), make_change(1, 7, "d"))
    assert read_text_rows(pipeline, "sk", "sk") == ["10", "11", "12", "110", "120"]
    assert pipeline.query_value("select nextval('shared')") == 130


def test_defaults_generated_columns_and_triggers_work(create_pipeline_with_table):
    pipeline = create_pipeline_with_table(f"""
        create table dim (sk serial, {COLUMNS_SQL}, origin text not null default 'etl',
                          loud text generated always as (upper(v)) stored);
        create table audit (action text);
        create function audit() returns trigger language plpgsql as
          'begin insert into audit values (tg_op); return null; end';
        create trigger audit after insert or update on dim for each row execute function audit()""")
    pipeline.query("truncate audit; update dim set origin = 'by hand' where sk = 11; truncate audit")
    load_rows(pipeline, make_change(1, 6, "c"))
    assert read_text_rows(pipeline, "origin, loud", "sk", "dim where id = 1") == ["etl|A", "by hand|B", "etl|C"]
    assert read_text_rows(pipeline, "action", "1", "audit") == ["INSERT", "UPDATE"]


def test_upper_case_columns_are_matched(create_pipeline_with_table):
    pipeline = create_pipeline_with_table(
        """create table "DIM" ("SK" serial, "ID" int, "V" text, "START_DT" date, "END_DT" date, "FLAG" char(1))""",
        """insert into "DIM" values (1, 1, 'a', '2020-01-01', '9999-12-31', 'Y')""",
        table='"DIM"',
    )
    load_rows(pipeline, make_change(1, 1, "a"), make_change(1, 5, "b"))
    assert read_text_rows(pipeline, '"SK", "V", "END_DT"', "1") == ["1|a|2020-01-05", "2|b|9999-12-31"]


DECIMAL_TYPE = {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 4}


class TypeCase(NamedTuple):
    column_type: str
    avro_type: str | dict
    stored_sql: str
    same_value: Any  # The source value that equals `stored_sql`.
    other_value: Any
    invalid_values: list


TYPE_CASES = {
    "short": TypeCase("varchar(3)", "string", "'abc'", "abc", "äöü", ["abcd"]),
    "padded": TypeCase("char(4)", "string", "'ab'", "ab", "abc", ["abcde"]),
    "price": TypeCase(
        "numeric(5,2)", DECIMAL_TYPE, "1.5", Decimal("1.5"), Decimal("2.25"), [Decimal(1000), Decimal("1.234")]
    ),
    "small": TypeCase("smallint", "long", "7", 7, 8, [40000]),
    "born": TypeCase("date", "string", "'2000-02-29'", "2000-02-29", "2001-01-01", ["2001-02-29"]),
    "mood": TypeCase("mood", "string", "'ok'", "ok", "sad", ["cross"]),
    "code": TypeCase("code", "string", "'A1'", "A1", "B2", ["lower", "TOOLONGCODE"]),
    "host": TypeCase("inet", "string", "'10.0.0.1'", "10.0.0.1", "10.0.0.2", ["nowhere"]),
    "tags": TypeCase("varchar(2)[]", {"type": "array", "items": "string"}, "'{a,b}'", ["a", "b"], [], [["long"]]),
    "moods": TypeCase("mood[]", {"type": "array", "items": "string"}, "'{ok}'", ["ok"], ["sad", "ok"], [["cross"]]),
    "ratio": TypeCase("real", "double", "0.1", 0.1, 0.2, [1e300]),
    "needed": TypeCase("text not null", "string", "'x'", "x", "y", [None]),
    "even": TypeCase("int check (even % 2 = 0)", "int", "2", 2, 4, [3]),
}


@pytest.fixture
def typed_pipeline(create_pipeline_with_table):
    column_definitions = ", ".join(f"{name} {case.column_type}" for name, case in TYPE_CASES.items())
    stored_values = ", ".join(case.stored_sql for case in TYPE_CASES.values())
    return create_pipeline_with_table(
        f"""create type mood as enum ('ok', 'sad'); create domain code as varchar(8) check (value = upper(value));
            create table dim (sk serial primary key, {COLUMNS_SQL}, {column_definitions}); {INDEX_SQL}""",
        f"insert into dim values (1, 1, 'a', '2020-01-01', '9999-12-31', 'Y', {stored_values})",
        schema=make_record_schema(
            "Row", id="long", v="string", updated_at=TIMESTAMP_TYPE, op="string", **get_case_fields("avro_type")
        ),
    )


def get_case_fields(attribute: str) -> dict:
    return {name: getattr(case, attribute) for name, case in TYPE_CASES.items()}


def test_values_are_compared_after_conversion_to_the_column_type(typed_pipeline):
    load_rows(
        typed_pipeline,
        make_change(1, 1, "a", **get_case_fields("same_value")),
        make_change(1, 2, "a", **get_case_fields("same_value")),
    )
    assert typed_pipeline.query_value("select count(*) from dim") == 1
    load_rows(typed_pipeline, make_change(1, 5, "a", **get_case_fields("other_value")))
    load_rows(
        typed_pipeline,
        make_change(1, 6, "a", **get_case_fields("other_value")),
        make_change(1, 4, "a", **get_case_fields("other_value")),
    )
    assert read_text_rows(typed_pipeline, "start_dt, " + ", ".join(TYPE_CASES), "start_dt")[1:] == [
        "2020-01-04|äöü|abc|2.25|8|2001-01-01|sad|B2|10.0.0.2/32|{}|{sad,ok}|0.2|y|4"
    ]


def test_invalid_value_is_rejected_with_its_column_name(typed_pipeline):
    invalid_values = [(name, value) for name, case in TYPE_CASES.items() for value in case.invalid_values]
    rows = [
        make_change(10 + n, 5, "a", **get_case_fields("same_value") | {name: value})
        for n, (name, value) in enumerate(invalid_values)
    ]
    load_rows(
        typed_pipeline,
        *rows,
        make_change(2**31, 5, "a", **get_case_fields("same_value")),
        make_change(2, 5, "a", **get_case_fields("same_value")),
        expected_status=3,
    )
    reasons = [reason for (reason,) in typed_pipeline.query('select reason from tidemark.rejects order by "offset"')]
    names = [*(name for name, _ in invalid_values), "id"]
    assert len(reasons) == len(names), reasons
    assert [reason for name, reason in zip(names, reasons, strict=True) if name not in reason] == []
    assert read_text_rows(typed_pipeline, "id", "id") == ["1", "2"]


def test_missing_and_harmful_indexes_are_reported_with_hints(create_pipeline_with_table):
    pipeline = create_pipeline_with_table(
        f"create table dim (sk serial, {COLUMNS_SQL}); create index slow on dim (id) where flag = 'Y'"
    )
    log = load_rows(pipeline, make_change(1, 6, "c"))
    hint_statements = ['create index on "public"."dim" ("id", "start_dt")', "drop index slow"]
    for hint in hint_statements:
        assert hint in log.replace("public.slow", "slow")
        pipeline.query(hint)
    assert "index" not in load_rows(pipeline, make_change(1, 7, "d"))


MORE_ROWS_SQL = """insert into dim select sk + 10 * n, n, v, start_dt, end_dt, flag from dim, generate_series(3, 20) n
               where id = 1;"""
MISMATCHES = {
    "open end not configured": ({"open_end": None}, "", 'open_end: "9999-12-31"'),
    "open end with a time": ({}, "update dim set end_dt = '9999-12-31 23:59:59' where sk = 11", "9999-12-31 23:59:59"),
    "flag reversed": ({"current_values": ["N", "Y"]}, "", "current_values"),
    "inclusive ends": (
        {},
        MORE_ROWS_SQL + "update dim set end_dt = end_dt - interval '1s' where flag = 'N'",
        "ends: inclusive, precision: second",
    ),
    "half-open ends": ({"ends": "inclusive"}, MORE_ROWS_SQL, "ends: half-open"),
    "open end NULL": (
        {},
        "alter table dim alter end_dt drop not null; update dim set end_dt = null where sk = 11",
        "open_end: null",
    ),
    "column missing": ({"version": "n"}, "", "version: false"),
    "unmapped NOT NULL column": (
        {},
        "alter table dim add batch int not null default 1; alter table dim alter batch drop default",
        'alter column "batch"',
    ),
}


@pytest.mark.parametrize("mismatch", MISMATCHES)
def test_config_that_does_not_match_the_table_stops_before_writing(create_pipeline_with_table, mismatch):
    history, sql, hint = MISMATCHES[mismatch]
    pipeline = create_pipeline_with_table(rows=f"{INSERT_ROWS_SQL}; {sql}", history=HISTORY_SETTINGS | history)
    rows_before = read_text_rows(pipeline, "dim", "sk")
    assert hint in load_rows(pipeline, make_change(1, 6, "c"), expected_status=2)
    assert read_text_rows(pipeline, "dim", "sk") == rows_before


def test_inherited_inclusive_ends_are_preserved(create_pipeline_with_table):
    rows = f"{INSERT_ROWS_SQL}; update dim set end_dt = end_dt - interval '1s' where flag = 'N'"
    pipeline = create_pipeline_with_table(
        rows=rows, history=HISTORY_SETTINGS | {"ends": "inclusive", "precision": "second"}
    )
    load_rows(pipeline, *PRE_CUTOVER_EVENTS, make_change(1, 6, "c"))
    assert read_text_rows(pipeline, "end_dt", "sk")[:3] == [
        "2020-01-03 05:59:59",
        "2020-01-05 23:59:59",
        "2020-01-04 05:59:59",
    ]
    assert pipeline.query_value("select dim_as_of(1, %s)", [make_date(6)]) == 13


@pytest.mark.parametrize("batch", BATCH_SIZES)
@pytest.mark.parametrize("policy", ["overwrite", "overwrite_all", "previous", "hybrid"])
def test_pre_cutover_events_do_not_change_inherited_values(create_pipeline_with_table, policy, batch):
    pipeline = create_pipeline_with_table(
        f"""create table dim (sk serial primary key, {COLUMNS_SQL}, prev_v varchar(5), current_v varchar(5));
            {INDEX_SQL}""",
        f"{INSERT_ROWS_SQL}; update dim set current_v = 'b' where id = 1; update dim set prev_v = 'a' where sk = 11",
        columns={"v": policy},
    )
    pipeline.config["batch"] = {"max_events": BATCH_SIZES[batch]}
    rows_before = read_text_rows(pipeline, "dim", "sk")
    load_rows(pipeline, *PRE_CUTOVER_EVENTS[:3])
    load_rows(pipeline, *PRE_CUTOVER_EVENTS[3:])
    assert read_text_rows(pipeline, "dim", "sk") == rows_before


@pytest.mark.parametrize("batch", BATCH_SIZES)
def test_undated_table_skips_events_before_the_configured_cutover(create_pipeline_with_table, batch):
    pipeline = create_pipeline_with_table(
        "create table dim (pm_primarykey int, id int, v text, pm_current_flag int)",
        "insert into dim values (7000, 1, 'a', 0), (7001, 1, 'b', 1)",
        preset="powercenter-flag",
        history=None,
        cutover="2020-01-04",
    )
    pipeline.config["batch"] = {"max_events": BATCH_SIZES[batch]}
    load_rows(pipeline, make_change(1, 1, "a"), make_change(1, 2, "blip"))
    load_rows(pipeline, make_change(1, 3, "b"), make_change(1, 5, "c"), make_change(1, 6, "d"))
    assert read_text_rows(pipeline, "pm_primarykey, v, pm_current_flag", "1") == [
        "7000|a|0",
        "7001|b|0",
        "7002|c|0",
        "7003|d|1",
    ]


def test_previous_value_column_with_a_different_length_is_used(create_pipeline_with_table):
    pipeline = create_pipeline_with_table(
        "create table dim (id int primary key, v varchar(9), old_v varchar(3), updated_at timestamptz)",
        "insert into dim values (1, 'a', null, '2020-01-01')",
        type=3,
        history={"surrogate_key": False},
        columns={"v": {"previous": ["old_v"]}},
    )
    load_rows(pipeline, make_change(1, 2, "too long"), make_change(1, 3, "c"), expected_status=3)
    assert read_text_rows(pipeline, "v, old_v", "id") == ["too long|a"]
    assert "too long" in pipeline.read_reject_reasons()[0]


def test_long_manual_ddl_statement_is_not_truncated(create_pipeline):
    fields = {f"a_rather_long_name_{n}": "string" for n in range(50)}
    pipeline = create_pipeline(
        schema=make_record_schema("Row", id="long", updated_at=TIMESTAMP_TYPE, op="string", **fields), ddl="manual"
    )
    assert "--dry-run" in load_rows(pipeline, make_change(1, 1), expected_status=1)
    assert "a_rather_long_name_49" in pipeline.run_once("--dry-run").stdout
