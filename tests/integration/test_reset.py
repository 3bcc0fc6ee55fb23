"""`tidemark reset`."""

import pytest

from harness import model
from harness.records import make_timestamp

EVENTS = model.generate_flat_events(seed=5, event_count=200, key_count=10, distinct_dates=True)
INTERNAL_OBJECTS_SQL = r"""select relname from pg_class
                  where relnamespace = 'tidemark'::regnamespace and relname ~ '^(side|row|keys)_\d'"""


@pytest.fixture
def loaded_pipeline(pipeline):
    pipeline.send_events(EVENTS)
    pipeline.run_once()
    return pipeline


def test_reset_requires_confirmation_and_removes_all_state(create_pipeline):
    pipeline = create_pipeline(preset="powercenter-flag")
    pipeline.send_events(EVENTS)
    pipeline.run_once()
    assert "Drop the table" in pipeline.run_command("reset", expected_status=2).stderr
    assert pipeline.query_value("select count(*) from dim")
    assert pipeline.query(INTERNAL_OBJECTS_SQL)
    pipeline.run_command("reset", "--yes")
    assert pipeline.query(INTERNAL_OBJECTS_SQL) == []
    assert pipeline.query("select from pg_class where relname like 'dim%%'") == []
    assert pipeline.query("select from tidemark.variables") == []
    assert pipeline.read_offsets() == {}


def test_reset_recreates_the_table_for_a_changed_config(loaded_pipeline):
    loaded_pipeline.dimension["history"] = {"version": "revision"}
    assert loaded_pipeline.run_once(expected_status=None).exit_status != 0
    loaded_pipeline.run_command("reset", "--yes")
    loaded_pipeline.run_once()
    assert loaded_pipeline.read_history() == model.compute_history(EVENTS)
    assert loaded_pipeline.query_value("select min(revision) from dim") == 1


@pytest.mark.parametrize("modification_sql", ["drop table dim", "truncate dim"])
def test_reset_recovers_from_a_dropped_or_truncated_table(loaded_pipeline, modification_sql):
    loaded_pipeline.query(modification_sql)
    last_event = model.Event(1, make_timestamp(1000), ("z",))
    loaded_pipeline.send_events([last_event])
    assert "tidemark reset" in loaded_pipeline.run_once(expected_status=1).stderr
    loaded_pipeline.run_command("reset", "--yes")
    loaded_pipeline.run_once()
    assert loaded_pipeline.read_history() == model.compute_history([*EVENTS, last_event])


@pytest.mark.parametrize(
    ("dependency_sql", "message"),
    [
        ("create table sale (buyer bigint references dim)", "sale refers to dim by the foreign key"),
        ("create view report as select * from dim", "Drop the views"),
    ],
)
def test_dependent_object_aborts_reset_without_changes(loaded_pipeline, dependency_sql, message):
    loaded_pipeline.query(dependency_sql)
    offsets = loaded_pipeline.read_offsets()
    assert message in loaded_pipeline.run_command("reset", "--yes", expected_status=1).stderr
    assert loaded_pipeline.read_offsets() == offsets
    assert loaded_pipeline.read_history() == model.compute_history(EVENTS)
    assert loaded_pipeline.query_value("select count(*) from dim_current")


def test_keep_rows_adopts_the_table_and_a_later_reset_only_empties_it(loaded_pipeline):
    history_before = loaded_pipeline.read_history("v, scd_key")
    loaded_pipeline.run_command("reset", "--keep-rows", "--yes")
    loaded_pipeline.run_once()
    assert loaded_pipeline.read_history("v, scd_key") == history_before
    later_events = [model.Event(key, make_timestamp(1000), ("z",)) for key in range(11)]
    loaded_pipeline.send_events(later_events)
    loaded_pipeline.run_once()
    assert loaded_pipeline.read_history() == model.compute_history(EVENTS + later_events)

    loaded_pipeline.run_command("reset", "--yes")
    assert loaded_pipeline.read_history() == []
    loaded_pipeline.run_once()
    assert loaded_pipeline.read_history() == model.compute_history(EVENTS + later_events)


def test_running_daemon_reloads_after_reset(pipeline):
    pipeline.send_events(EVENTS[:100])
    daemon = pipeline.start()
    pipeline.wait_until_loaded(daemon)
    pipeline.run_command("reset", "--yes")
    pipeline.send_events(EVENTS[100:])
    pipeline.wait_until_loaded(daemon)
    daemon.stop()
    assert pipeline.read_history() == model.compute_history(EVENTS)
    assert pipeline.query_value("select sum(read) from tidemark.runs") == len(EVENTS)
    assert pipeline.query_value("select value from tidemark.variables") == max(event.time for event in EVENTS)
