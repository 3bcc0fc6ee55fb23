"""tidemark migrate."""

from harness.maintenance import kill_while_blocked
from harness.pipeline import WIDE_ROW_SCHEMA
from harness.records import make_timestamp
from harness.rows import load_rows, make_change, make_delete
from harness.star import Star

EVENTS = [make_change(1, day, v, w=w) for day, v, w in [(1, "a", "p"), (3, "a", "q"), (5, "b", "r"), (7, "b", "s")]]
STATE_QUERIES = [f"select * from tidemark.{view} order by 1, 2, 3" for view in ("offsets", "watermarks", "rejects")]


def migrate(pipeline, **columns) -> str:
    pipeline.dimension["columns"] = columns
    return pipeline.run_command("migrate", "--yes").stdout


def read_versions(pipeline, columns="v, w"):
    return pipeline.query(f"select extract(day from valid_from)::int, {columns} from dim where id = 1 order by 1")


def test_new_policy_holds_from_then_on(create_pipeline):
    pipeline = create_pipeline(schema=WIDE_ROW_SCHEMA, columns={"w": "overwrite"})
    load_rows(pipeline, *EVENTS, make_change(None, 1), expected_status=3)
    rows, state = pipeline.query("select * from dim order by 1"), [pipeline.query(sql) for sql in STATE_QUERIES]
    pipeline.dimension["columns"] = {"w": "track"}
    assert 'policy of "w" from overwrite to track' in pipeline.run_command("migrate", "--dry-run").stdout
    assert "--yes" in pipeline.run_command("migrate", expected_status=2).stderr
    kill_while_blocked(pipeline, "tidemark.side_1", "migrate", "--yes")
    pipeline.assert_run_stops("tidemark migrate")

    assert "migrated" in migrate(pipeline, w="track")
    assert "nothing to migrate" in migrate(pipeline, w="track")
    assert [pipeline.query(sql) for sql in STATE_QUERIES] == state
    load_rows(pipeline, *EVENTS, make_change(1, 8, "b", w="s"))
    assert pipeline.query("select * from dim order by 1") == rows
    load_rows(pipeline, make_change(1, 9, "b", w="t"), make_change(1, 4, "late", w="q"))
    tracked = [(1, "a", "q"), (4, "late", "q"), (5, "b", "s"), (9, "b", "t")]
    assert read_versions(pipeline) == tracked

    migrate(pipeline, w="overwrite")
    load_rows(pipeline, make_change(1, 10, "b", w="u"), *EVENTS)
    assert read_versions(pipeline) == [*tracked[:3], (9, "b", "u")]
    pipeline.dimension["type"] = 1
    assert "reset --keep-rows" in pipeline.run_command("migrate", "--yes", expected_status=1).stderr


def test_columns_are_added_and_retired(create_pipeline):
    pipeline = create_pipeline(schema=WIDE_ROW_SCHEMA, history={"system_time": True})
    load_rows(pipeline, *EVENTS[:3])
    before = pipeline.query_value("select now()")
    assert 'add column "current_w" text' in migrate(pipeline, w="hybrid")
    assert pipeline.query("select distinct current_w from dim") == [("r",)]
    assert pipeline.query("select w, current_w from dim_known_at(%s) order by 1", [before]) == [
        (w, None) for w in "pqr"
    ]
    load_rows(pipeline, *EVENTS)
    hybrid = [(1, "p", None, "s"), (3, "q", None, "s"), (5, "r", None, "s"), (7, "s", "r", "s")]
    assert read_versions(pipeline, "w, prev_w, current_w") == hybrid

    migrate(pipeline, w="ignore")
    pipeline.query("alter table dim drop prev_w cascade")
    load_rows(pipeline, *EVENTS, make_change(1, 8, "b", w="x"), make_change(1, 9, "c", w="y"))
    assert read_versions(pipeline) == [(1, "a", "p"), (3, "a", "q"), (5, "b", "r"), (7, "b", "s"), (9, "c", None)]
    del pipeline.dimension["columns"]
    load_rows(pipeline, make_change(1, 10, "c", w="z"))
    assert read_versions(pipeline)[3:] == [(7, "b", "s"), (9, "c", None), (10, "c", "z")]


def test_type_1_gains_a_previous_value(create_pipeline):
    pipeline = create_pipeline(schema=WIDE_ROW_SCHEMA, type=1)
    load_rows(pipeline, *EVENTS, make_change(2, 1, "a"), make_delete(2, 5))
    migrate(pipeline, w={"previous": 2})
    load_rows(pipeline, *EVENTS, make_change(2, 1, "a"), make_change(1, 8, "b", w="t"), make_change(1, 9, "b", w="u"))
    assert pipeline.query("select id, w, prev_w, prev_w_2 from dim") == [(1, "u", "t", "s")]
    migrate(pipeline)
    load_rows(pipeline, *EVENTS, make_change(2, 1, "a"))
    assert pipeline.query("select id, w from dim") == [(1, "u")]


def test_renamed_columns_are_followed(create_pipeline):
    pipeline = create_pipeline(schema=WIDE_ROW_SCHEMA, history={"system_time": True})
    load_rows(pipeline, EVENTS[0], EVENTS[2], make_change(2, 1, "a", w="erased"))
    pipeline.run_command("erase", "dim", "2", "--columns", "w", "--yes")
    before = pipeline.query_value("select now()")
    load_rows(pipeline, EVENTS[1])
    pipeline.query("alter table dim rename w to city; alter table dim rename id to customer_id")
    pipeline.assert_run_stops("tidemark migrate")
    pipeline.dimension["columns"] = {"w": {"name": "town"}}
    assert 'renamed to "city"' in pipeline.run_command("migrate", "--yes", expected_status=1).stderr
    pipeline.dimension["history"]["valid_to"] = "ends_at"
    plan = migrate(pipeline, v={"name": "full name"})
    assert all(phrase in plan for phrase in ('now "city"', 'to "full name"', 'to "ends_at"'))
    load_rows(pipeline, EVENTS[3], make_change(2, 1, "a", w="erased"))
    assert pipeline.query('select customer_id, "full name", city from dim_current order by 1') == [
        (1, "b", "s"),
        (2, "a", None),
    ]
    assert pipeline.query("select city from dim_known_at(%s) where customer_id = 1 order by 1", [before]) == [
        ("p",),
        ("r",),
    ]
    assert pipeline.query("select distinct key from tidemark.corrections") == [({"customer_id": 1},)]


def test_versions_of_a_child_stay_apart(create_pipeline):
    star = Star(create_pipeline)
    star.send("customer", 1, 0, "a")
    star.send("customer", 1, 4, "b")
    star.send("account", 1, 1, "x", 1)
    star.send("account", 1, 6, "y", 1)
    star.send("sale", 1, 0, 1, make_timestamp(7))
    star.run_once()
    migrate(star.account, v="overwrite")
    star.send("customer", 1, 2, "late")
    star.send("customer", 1, 4, "late")
    star.run_once()
    star.assert_converged()
