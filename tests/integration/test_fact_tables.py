"""What fact table loads depend on: the current view, the as-of function, corrections and foreign keys."""

import random
import re

import pytest

from harness.pipeline import WIDE_ROW_SCHEMA
from harness.program import REPOSITORY_ROOT
from harness.rows import load_rows, make_change, make_date, make_delete
from harness.tables import read_text_rows


def read_documented_sql() -> list[str]:
    """Returns the SQL blocks of docs/facts.md: table creation, fact load and repair."""
    return re.findall(r"```sql\n(.*?)```", (REPOSITORY_ROOT / "docs/facts.md").read_text(), re.DOTALL)


def test_documented_fact_load_and_repair(create_pipeline):
    create_sql, load_sql, repair_sql = read_documented_sql()
    pipeline = create_pipeline(table="customer", partition_count=1)
    load_rows(pipeline, make_change(1, 3, "a"), make_change(1, 7, "c"), make_change(1, 9, "d"), make_change(1, 12, "d"))
    pipeline.query(create_sql)
    for day in (1, 4, 6, 8, 10, 11, 20):
        pipeline.query("insert into sale_staging values (%s, 1, %s, 1)", [day, make_date(day)])

    def read_referenced_versions() -> list[str]:
        return read_text_rows(pipeline, "v", "sold_at", "sale left join customer on scd_key = customer_key")

    pipeline.query(load_sql)
    assert read_referenced_versions() == ["a", "a", "a", "c", "d", "d"]
    load_rows(pipeline, make_change(1, 2, "first"), make_change(1, 5, "b"))
    load_rows(pipeline, make_change(1, 7.5, "d"), make_delete(1, 10.5))
    pipeline.query(repair_sql)
    assert read_referenced_versions() == ["first", "a", "b", "d", "d", ""]
    assert pipeline.query_value("select count(*) from repaired") == pipeline.query_value(
        "select count(*) from tidemark.corrections"
    )


def test_merged_version_is_recorded_as_a_correction(pipeline):
    load_rows(pipeline, make_change(1, 1, "a"), make_change(1, 2, "b"))
    load_rows(pipeline, make_change(1, 2, "a"))
    columns = "dimension, key, valid_from, valid_to, old_scd_key, new_scd_key"
    assert read_text_rows(pipeline, columns, "id", "tidemark.corrections") == ['dim|{"id": 1}|2020-01-02||2|1']


@pytest.mark.parametrize("key", ["id", "v"])
def test_view_and_as_of_function_use_the_index(create_pipeline, key):
    pipeline = create_pipeline(key=[key])
    load_rows(pipeline, *(make_change(n, 1, str(n)) for n in range(3000)))
    pipeline.query("analyze dim")
    scan_counts_sql = "select seq_scan, idx_scan from pg_stat_xact_user_tables where relname = 'dim'"
    with pipeline.database.connect(autocommit=False) as connection:
        [(surrogate_key,)] = connection.execute(f"select scd_key from dim_current where {key} = '7'")
        assert connection.execute("select dim_as_of('7', now())").fetchall() == [(surrogate_key,)]
        assert connection.execute("select dim_as_of('7', '1990-01-01', true)").fetchall() == [(surrogate_key,)]
        [(sequential_scan_count, index_scan_count)] = connection.execute(scan_counts_sql)
    assert sequential_scan_count == 0 < index_scan_count


def test_view_gains_new_columns_and_keeps_its_grants(pipeline):
    load_rows(pipeline, make_change(1, 1, "a"))
    pipeline.query("grant select on dim_current to pg_monitor; alter table dim add note text default 'ours'")
    load_rows(pipeline, make_change(1, 2, "b"))
    assert read_text_rows(pipeline, "v, note", "id", "dim_current") == ["b|ours"]
    pipeline.use_schema(WIDE_ROW_SCHEMA)
    load_rows(pipeline, make_change(1, 3, "b", w="new"))
    assert read_text_rows(pipeline, "w", "id", "dim_current") == ["new"]
    assert pipeline.query_value("select has_table_privilege('pg_monitor', 'dim_current', 'select')")


def test_user_defined_view_is_not_replaced(pipeline):
    pipeline.query("create view dim_current as select 'theirs' as v")
    assert "dim_current" in load_rows(pipeline, make_change(1, 1, "a"))
    assert pipeline.query_value("select v from dim_current") == "theirs"
    assert pipeline.query_value("select dim_as_of(1, now())") == 1


@pytest.mark.parametrize("action", ["restrict", "cascade", "set null", "no action deferrable initially deferred"])
def test_foreign_key_does_not_block_loading(pipeline, action):
    load_rows(pipeline, make_change(1, 1, "a"), make_change(1, 2, "b"))
    pipeline.query(f"create table sale (key bigint references dim on delete {action}); insert into sale values (2)")
    load_rows(pipeline, make_change(1, 2, "a"), make_change(1, 3, "c"), make_change(2, 1, "x"), expected_status=3)
    assert read_text_rows(pipeline, "v") == ["a", "b", "c", "x"]
    assert pipeline.query("select key from sale") == [(2,)]
    [reason] = pipeline.read_reject_reasons()
    assert "sale" in reason


def test_foreign_key_added_while_running_protects_fact_rows(create_pipeline):
    pipeline = create_pipeline(type=1)
    pipeline.send(make_change(1, 1, "a"))
    run = pipeline.start()
    pipeline.wait_until_loaded(run)
    pipeline.query("create table sale (key bigint references dim on delete cascade); insert into sale values (1)")
    pipeline.send(make_delete(1, 2))
    pipeline.wait_until_loaded(run)
    assert pipeline.query("select key from sale") == [(1,)]
    assert len(pipeline.read_reject_reasons()) == 1


def test_dropping_a_fact_table_while_running_does_not_stop_dimension(create_pipeline):
    pipeline = create_pipeline(type=1)
    load_rows(pipeline, make_change(1, 1, "a"))
    pipeline.query("create table sale (key bigint references dim on delete cascade)")
    pipeline.send(make_change(2, 1, "x"))
    run = pipeline.start()
    pipeline.wait_until_loaded(run)
    pipeline.query("drop table sale")
    pipeline.send(make_delete(1, 2))
    pipeline.wait_until_loaded(run)
    assert read_text_rows(pipeline, "id", "id") == ["2"]


def test_delete_does_not_cascade_to_a_concurrently_inserted_fact_row(create_pipeline):
    pipeline = create_pipeline(type=1)
    load_rows(pipeline, make_change(1, 1, "a"))
    pipeline.query("create table sale (customer bigint references dim on delete cascade)")
    with pipeline.database.connect(autocommit=False) as loader:
        loader.execute("insert into sale select scd_key from dim")
        pipeline.send(make_delete(1, 2))
        run = pipeline.start("--once")
        waiter_count_sql = (
            "select count(*) from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"
        )
        run.wait_until(lambda: pipeline.query_value(waiter_count_sql))
    run.wait(3)
    assert pipeline.query("select v from sale join dim on customer = scd_key") == [("a",)]


@pytest.mark.parametrize("history", [{}, {"date_type": "date"}], ids=["timestamps", "dates"])
def test_repair_matches_the_as_of_function_for_every_fact_row(create_pipeline, history):
    create_sql, load_sql, repair_sql = read_documented_sql()
    pipeline, rng = create_pipeline(table="customer", partition_count=1, history=history), random.Random(1)
    load_rows(pipeline, *(make_change(key, 1, "a") for key in range(6)), make_change(0, 20.5, "b"))
    pipeline.query(create_sql)
    pipeline.query(
        "insert into sale_staging select n, n %% 8, %s::timestamptz + n * interval '1 hour', 1 "
        "from generate_series(1, 460) n",
        [make_date(1)],
    )
    pipeline.query(load_sql)
    assert pipeline.query_value("select count(*) from sale") > 400
    for _ in range(3):
        load_rows(pipeline, *(make_change(rng.randrange(8), rng.uniform(2, 21), rng.choice("abc")) for _ in range(8)))
        pipeline.query(repair_sql)
        expected = "customer_as_of(customer_id, sold_at, or_first => true)"
        assert pipeline.query_value(f"select count(*) from sale where customer_key is distinct from {expected}") == 0
