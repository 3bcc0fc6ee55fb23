"""tidemark verify --repair."""

from harness.maintenance import kill_while_blocked
from harness.rows import make_change, make_date

CORRECTIONS_SQL = "select (key ->> 'id')::int, valid_from, valid_to, old_scd_key, new_scd_key from tidemark.corrections"


def test_broken_table_is_repaired_and_taken_over(pipeline):
    pipeline.query("""
        create table dim (scd_key bigserial primary key, id bigint, v text, updated_at timestamptz,
                          valid_from timestamptz, valid_to timestamptz, is_current boolean, scd_version int);
        create table sale (k bigint references dim on delete cascade)""")
    rows = [(1, "a", 1, None, 1), (1, "a", 1, None, 2), (1, "b", 3, 5, 3), (1, "c", 5, None, 4)]
    rows += [(2, "a", 1, 4, 1), (2, "b", 3, None, 2), (3, "a", 1, None, 1), (3, "b", 1, None, 2), (4, "a", 1, None, 1)]
    for key, value, start, end, number in rows:
        parameters = [key, value, make_date(start), make_date(start), end and make_date(end), not end, number]
        pipeline.query("insert into dim values (default, %s, %s, %s, %s, %s, %s, %s)", parameters)
    pipeline.send(make_change(1, 9, "d"))
    pipeline.assert_run_stops("verify --repair")
    broken_rows = pipeline.read_history()
    question = pipeline.run_command("verify", "--repair", expected_status=2)
    assert all(phrase in question.output for phrase in ("duplicates scd_key 1", "end at 2020-01-03", "--yes"))
    pipeline.query("insert into sale values (2)")
    assert "sale_k_fkey" in pipeline.run_command("verify", "--repair", "--yes", expected_status=1).stderr
    pipeline.query("update sale set k = 1")
    kill_while_blocked(pipeline, "tidemark.state_corrections", "verify", "--repair", "--yes")
    assert pipeline.read_history() == broken_rows

    assert "1 key with problems" in pipeline.run_command("verify", "--repair", "--yes", expected_status=1).stdout
    assert pipeline.query(f"{CORRECTIONS_SQL} order by 4, 2") == [
        (1, make_date(3), make_date(5), 1, 3),
        (1, make_date(5), None, 1, 4),
        (1, make_date(1), make_date(3), 2, 1),
        (1, make_date(3), make_date(5), 2, 3),
        (1, make_date(5), None, 2, 4),
        (2, make_date(3), make_date(4), 5, 6),
    ]
    pipeline.query("delete from dim where scd_key = 8")
    pipeline.run_once()
    assert "no problems" in pipeline.run_command("verify", "--repair").stdout
    assert [row[3:] for row in pipeline.read_history("v, scd_version")][:4] == [("a", 1), ("b", 2), ("c", 3), ("d", 4)]


def test_other_layouts_are_repaired(pipeline):
    pipeline.query("""
        create table snapshot (id bigint, v text, dbt_scd_id text, dbt_updated_at timestamp, dbt_valid_from timestamp,
                               dbt_valid_to timestamp);
        insert into snapshot select 1, v, v, t, t from (values ('a', date '2020-01-01'), ('a', '2020-01-01'),
                                                                ('b', '2020-01-03')) r (v, t);
        create table flagged (pm_primarykey bigint, id bigint, v text, pm_current_flag int);
        insert into flagged values (1000, 1, 'a', 1), (1001, 1, 'b', 1);
        create table daily (id bigint, v text, valid_from date, valid_to date);
        insert into daily values (1, 'a', '2020-01-01', '9999-12-31'), (1, 'b', '2020-01-03', '9999-12-31');
        create table latest (scd_key bigint, id bigint, v json);
        insert into latest values (1, 1, '{}'), (2, 1, '{}')""")
    history = {
        "surrogate_key": False,
        "current": False,
        "version": False,
        "ends": "inclusive",
        "open_end": "9999-12-31",
    }
    layouts = {
        "snapshot": {"preset": "dbt"},
        "flagged": {"preset": "powercenter-flag"},
        "daily": {"history": history},
        "latest": {"type": 1},
    }
    pipeline.config["dimensions"] = [pipeline.dimension | {"table": name} | layout for name, layout in layouts.items()]
    pipeline.run_command("verify", "--repair", "--yes")
    assert pipeline.query("select v, dbt_valid_to::date::text from snapshot order by 1") == [
        ("a", "2020-01-03"),
        ("b", None),
    ]
    assert pipeline.query("select pm_current_flag from flagged order by v") == [(0,), (1,)]
    assert pipeline.query("select valid_to::text from daily order by v") == [("2020-01-02",), ("9999-12-31",)]
    assert pipeline.query("select scd_key from latest") == [(1,)]
    assert pipeline.query_value("select count(distinct dimension) from tidemark.corrections") == 4
