"""`tidemark history`."""

import json

import pytest

from harness.records import make_timestamp

SECONDS_PER_DAY = 86400


def load_key_history(pipeline):
    """Loads two versions, a delete and a third version of key 7."""
    for day, value in enumerate(["a", "b\x1b[2J", None, ""]):
        pipeline.send(
            {
                "id": 7,
                "v": value,
                "updated_at": make_timestamp(day * SECONDS_PER_DAY),
                "op": "D" if value is None else "U",
            }
        )
    pipeline.run_once()


def read_periods(pipeline, *arguments):
    return json.loads(pipeline.run_command("history", "dim", *arguments, "--json").stdout)["periods"]


def test_timeline_marks_changes_and_deleted_periods(create_pipeline):
    pipeline = create_pipeline(columns={"updated_at": "ignore"}, history={"surrogate_key": False, "date_type": "date"})
    load_key_history(pipeline)
    assert pipeline.run_command("history", "dim", "7").stdout.splitlines() == [
        "dim id=7: 3 versions",
        "o version 1 from 2020-01-01 until 2020-01-02",
        "|   v  a",
        "o version 2 from 2020-01-02 until 2020-01-03",
        "| * v  a -> b\\u001b[2J",
        "x deleted from 2020-01-03 until 2020-01-04",
        "o version 3 since 2020-01-04, current",
        '  * v  b\\u001b[2J -> ""',
    ]
    assert [period["version"] for period in read_periods(pipeline, "7", "--as-of", "2020-01-02")] == ["2"]
    assert [period["deleted"] for period in read_periods(pipeline, "7", "--as-of", "2020-01-03 12:00")] == [True]
    for arguments, expected_status, expected_text in [
        (["7", "--as-of", "2019-01-01"], 1, "has no version before 2020-01-01"),
        (["8"], 1, "has no row with id=8"),
        (["7", "8"], 2, "the key of dim is (id)"),
        (["7' or true --"], 2, "invalid input syntax"),
    ]:
        assert (
            expected_text in pipeline.run_command("history", "dim", *arguments, expected_status=expected_status).stderr
        )


@pytest.mark.parametrize(
    ("settings", "expected_deleted"),
    [
        ({"history": {"ends": "inclusive", "open_end": "9999-12-31"}}, [False, False, True, False]),
        ({"preset": "iics", "timezone": "Asia/Tokyo"}, [False, False, True, False]),
        ({"preset": "dbt", "hard_deletes": "new_record"}, [False, False, True, False]),
        ({"preset": "powercenter-flag"}, [False, False, False]),
        ({"type": 3}, [False]),
    ],
)
def test_history_and_verify_read_every_layout(create_pipeline, settings, expected_deleted):
    pipeline = create_pipeline(**settings)
    load_key_history(pipeline)
    periods = read_periods(pipeline, "7")
    assert [period["deleted"] for period in periods] == expected_deleted
    assert [period["current"] for period in periods] == [False] * (len(expected_deleted) - 1) + [True]
    assert periods[-1]["values"]["v"] == ""
    if True in expected_deleted:
        assert (periods[2]["from"], periods[2]["until"]) == ("2020-01-03T00:00:00Z", "2020-01-04T00:00:00Z")
    assert "no problems" in pipeline.run_command("verify").stdout


def test_history_reads_a_table_that_was_never_adopted(create_pipeline):
    pipeline = create_pipeline(file="none.csv", key=["shop", "id"], preset="powercenter-version", deleted_when=None)
    pipeline.query("create table dim (pm_primarykey int, pm_version_number int, shop text, id int, spot point)")
    pipeline.query(
        "insert into dim values (1001, 1, 'é', 1, '(3,4)'), (1000, 0, 'é', 1, '(1,2)'), (5, 0, 'x', 1, null)"
    )
    periods = read_periods(pipeline, "é", "1")
    assert [(period["values"], period["changed"]) for period in periods] == [
        ({"spot": "(1,2)"}, []),
        ({"spot": "(3,4)"}, ["spot"]),
    ]
    assert (
        "with dates"
        in pipeline.run_command("history", "dim", "é", "1", "--as-of", "2020-01-01", expected_status=2).stderr
    )
