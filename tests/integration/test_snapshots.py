"""`snapshot: full`, from a file and from a query."""

import pytest

from harness.records import make_timestamp


@pytest.fixture(params=["file", "query"])
def create_snapshot_pipeline(request, create_pipeline, tmp_path):
    """A factory that returns a pipeline and a function that loads rows (id, v, seconds) as a full snapshot."""

    def create(**settings):
        source = {"file": "all.csv"} if request.param == "file" else {"query": "select * from source"}
        columns = {"id": {"type": "integer"}, "v": {"type": "varchar(3)"}}
        pipeline = create_pipeline(
            **source, **{"snapshot": "full", "deleted_when": None, "columns": columns} | settings
        )
        pipeline.query("create table source (id integer, v text, updated_at timestamptz)")

        def load_snapshot(rows, as_of, *flags, expected_status=0):
            lines = "".join(f"{key or ''},{v},{make_timestamp(time)}\n" for key, v, time in rows)
            (tmp_path / "all.csv").write_text("id,v,updated_at\n" + lines if rows else "")
            pipeline.query("truncate source")
            with (
                pipeline.database.connect() as connection,
                connection.cursor().copy("copy source from stdin csv") as copy,
            ):
                copy.write(lines)
            return pipeline.run_once(
                "--as-of", make_timestamp(as_of).isoformat(), *flags, expected_status=expected_status
            )

        return pipeline, load_snapshot

    return create


def test_snapshot_defines_the_state_at_its_as_of_time(create_snapshot_pipeline):
    pipeline, load_snapshot = create_snapshot_pipeline()
    load_snapshot([(1, "a", 1), (2, "a", 1), (3, "a", 1)], 10)
    second_rows = [(1, "b", 15), (2, "b", 1)]
    load_snapshot(second_rows, 20, "--allow-deletes")
    rows_before = pipeline.query("select * from dim order by scd_key")
    load_snapshot(second_rows, 20)
    load_snapshot(second_rows, 25)
    assert pipeline.query("select * from dim order by scd_key") == rows_before
    load_snapshot([*second_rows, (3, "a", 1)], 30)
    assert pipeline.read_history() == [
        (1, make_timestamp(1), make_timestamp(15), "a"),
        (1, make_timestamp(15), None, "b"),
        (2, make_timestamp(1), make_timestamp(20), "a"),
        (2, make_timestamp(20), None, "b"),
        (3, make_timestamp(1), make_timestamp(20), "a"),
        (3, make_timestamp(30), None, "a"),
    ]


def test_failed_snapshots_change_nothing(create_snapshot_pipeline):
    pipeline, load_snapshot = create_snapshot_pipeline(updated_at=None)
    load_snapshot([(n, "a", 1) for n in range(1, 21)], 10)
    rows_before = pipeline.read_history()
    changed_rows = [(n, "b", 1) for n in range(1, 21)]
    assert "--allow-deletes" in load_snapshot(changed_rows[:17], 20, expected_status=1).stderr
    assert "lacks 20 of the 20" in load_snapshot([], 20, expected_status=1).stderr
    assert "older than the last" in load_snapshot(changed_rows, 9, expected_status=1).stderr
    assert "in the future" in load_snapshot(changed_rows, 10**10, expected_status=2).stderr
    assert "different rows for the key (7)" in load_snapshot([*changed_rows, (7, "c", 1)], 20, expected_status=1).stderr
    assert pipeline.read_history() == rows_before
    load_snapshot(changed_rows[:18], 15)
    assert pipeline.query("select id, valid_to from dim where id > 18 order by 1") == [
        (19, make_timestamp(15)),
        (20, make_timestamp(15)),
    ]
    load_snapshot([], 30, "--allow-deletes")
    assert pipeline.query_value("select count(*) from dim where is_current") == 0


def test_rejected_rows_count_as_present_and_an_invalid_key_closes_nothing(create_snapshot_pipeline):
    pipeline, load_snapshot = create_snapshot_pipeline(skipped_when={"field": "v", "in": ["no"]})
    load_snapshot([(n, "a", 1) for n in range(1, 5)], 10)
    rows = [(1, "a", 1), (2, "long", 2), (3, "no", 2)]
    assert "no key is closed" in load_snapshot([*rows, (None, "a", 1)], 20, "--allow-deletes", expected_status=3).stderr
    assert pipeline.query_value("select count(*) from dim where is_current") == 4
    load_snapshot(rows, 30, "--allow-deletes", expected_status=None)
    assert [row[2] for row in pipeline.read_history()] == [None, None, None, make_timestamp(30)]


@pytest.mark.parametrize(
    ("settings", "expected_status", "current_count"),
    [({"deletes": "ignore"}, 0, 2), ({"deletes": "reject"}, 3, 2), ({"type": 1}, 0, 1)],
)
def test_absent_keys_follow_the_deletes_setting(create_snapshot_pipeline, settings, expected_status, current_count):
    pipeline, load_snapshot = create_snapshot_pipeline(**settings)
    load_snapshot([(1, "a", 1), (2, "a", 1)], 10)
    load_snapshot(
        [(1, "a", 1)], 20, *(["--allow-deletes"] if current_count == 1 else []), expected_status=expected_status
    )
    assert pipeline.query_value("select count(*) from dim_current") == current_count


def test_snapshot_query_with_a_watermark_is_a_config_error(create_pipeline):
    pipeline = create_pipeline(query="select * from source where updated_at > $$SET_MAX_DATE", snapshot="full")
    assert "cannot filter" in pipeline.run_once(expected_status=2).stderr
