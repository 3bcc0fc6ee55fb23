"""Versioning rules, tested end to end."""

import pytest

from harness import model
from harness.records import make_timestamp
from harness.rows import make_row
from harness.tables import count_rows_read


def load_in_multiple_runs(pipeline, events: list, run_count: int = 3) -> None:
    chunk_size = len(events) // run_count + 1
    for start_index in range(0, len(events), chunk_size):
        pipeline.send_events(events[start_index : start_index + chunk_size])
        pipeline.run_once()


@pytest.mark.parametrize(("max_events", "writer_count"), [(3, 1), (40, 3), (50_000, 2)])
def test_late_tied_and_deleted_events_match_the_model(pipeline, max_events, writer_count):
    pipeline.config |= {"batch": {"max_events": max_events}, "writers": writer_count}
    events = model.generate_flat_events(seed=max_events, event_count=600, key_count=40)
    load_in_multiple_runs(pipeline, events)
    assert pipeline.read_history() == model.compute_history(events)
    assert pipeline.query_value("select sum(read) from tidemark.runs") == len(events)
    pipeline.run_command("verify")


def test_in_order_change_stores_no_side_record(pipeline):
    pipeline.send(*(make_row(key % 50, str(key), key) for key in range(500)))
    pipeline.run_once()
    assert pipeline.query_value("select count(*) from dim") == 500
    assert pipeline.query_value("select count(*) from tidemark.side_1") == 0


def test_moving_a_boundary_later_satisfies_the_overlap_constraint(create_pipeline):
    pipeline = create_pipeline(history={"overlap_constraint": True})
    pipeline.send(make_row(1, "a", 1), make_row(1, "b", 5), make_row(1, "b", 8))
    pipeline.run_once()
    pipeline.send(make_row(1, "a", 5))
    pipeline.run_once()
    assert pipeline.read_history() == [
        (1, make_timestamp(1), make_timestamp(8), "a"),
        (1, make_timestamp(8), None, "b"),
    ]


def test_renumbering_satisfies_a_unique_index_on_the_version(pipeline):
    pipeline.query("""
        create table dim (scd_key bigserial primary key, id bigint, v text, updated_at timestamptz,
                          valid_from timestamptz, valid_to timestamptz, is_current boolean, scd_version integer,
                          unique (id, scd_version))""")
    versions_sql = "select v, scd_version from dim order by valid_from"
    pipeline.send(make_row(1, "a", 1), make_row(1, "b", 5), make_row(1, "c", 6), make_row(1, "d", 7))
    pipeline.run_once()
    pipeline.send(make_row(1, "late", 3))
    pipeline.run_once()
    assert pipeline.query(versions_sql) == [("a", 1), ("late", 2), ("b", 3), ("c", 4), ("d", 5)]
    pipeline.send(make_row(1, "a", 3))
    pipeline.run_once()
    assert pipeline.query(versions_sql) == [("a", 1), ("b", 2), ("c", 3), ("d", 4)]


def test_type_1_tombstone_suppresses_older_events(create_pipeline):
    pipeline = create_pipeline(type=1)
    pipeline.send(make_row(1, "a", 5))
    pipeline.run_once()
    pipeline.send_tombstone({"id": 1})
    pipeline.run_once()
    pipeline.send(make_row(1, "older", 4))
    pipeline.run_once()
    assert pipeline.query("select v from dim") == []


def test_late_events_match_the_model_without_version_numbers(create_pipeline):
    pipeline = create_pipeline(history={"version": False})
    pipeline.config["batch"] = {"max_events": 2}
    events = model.generate_flat_events(seed=5, event_count=400, key_count=8)
    load_in_multiple_runs(pipeline, events)
    assert pipeline.read_history() == model.compute_history(events)


def test_late_event_reads_only_its_neighbours_without_version_numbers(create_pipeline):
    pipeline = create_pipeline(history={"version": False})
    pipeline.send(*(make_row(1, str(n), 2 * n) for n in range(3000)))
    pipeline.run_once()
    row_count_before = count_rows_read(pipeline, "^dim$")
    pipeline.send(make_row(1, "late", 201))
    pipeline.run_once()
    assert count_rows_read(pipeline, "^dim$") - row_count_before < 50
    assert [row[1:] for row in pipeline.read_history()[100:103]] == [
        (make_timestamp(200), make_timestamp(201), "100"),
        (make_timestamp(201), make_timestamp(202), "late"),
        (make_timestamp(202), make_timestamp(204), "101"),
    ]
