"""`file_date`: rows and snapshots that are dated by their file's path."""

import gzip
from datetime import UTC, datetime

import pytest


def get_day(day):
    return datetime(2024, 1, day, tzinfo=UTC)


@pytest.fixture
def write_extract(tmp_path):
    def write(name, *rows):
        path = tmp_path / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = "".join(f"{row}\n" for row in rows).encode()
        path.write_bytes(gzip.compress(content, mtime=0) if name.endswith(".gz") else content)
        return path

    return write


@pytest.fixture
def create_dated_pipeline(create_pipeline):
    def create(**settings):
        defaults = {
            "file": "in/*",
            "file_date": "DDMMYYYY",
            "csv": {"header": False, "fields": ["id", "v"]},
            "columns": {"id": {"type": "integer"}},
            "updated_at": None,
            "deleted_when": None,
        }
        return create_pipeline(**defaults | settings)

    return create


def test_late_file_is_inserted_into_the_history(create_dated_pipeline, write_extract):
    write_extract("z_01012024.txt", "1|x", "1|a", "2|a")
    write_extract("a_05012024.txt.gz", "1|a", "2|a")
    write_extract("b_07012024.txt", "1|a", "2|a")
    pipeline = create_dated_pipeline(deleted_when={"field": "v", "in": ["D"]}, columns={"v": "track"})
    pipeline.run_once()
    write_extract("c_03012024.txt", "1|b", "2|D")
    for _ in range(2):
        pipeline.run_once()
        assert pipeline.read_history() == [
            ("1", get_day(1), get_day(3), "a"),
            ("1", get_day(3), get_day(5), "b"),
            ("1", get_day(5), None, "a"),
            ("2", get_day(1), get_day(3), "a"),
            ("2", get_day(5), None, "a"),
        ]
    for name, phrase in [
        ("d_32012024.txt", "has no date"),
        ("d_01012024_02012024.txt", "has two dates"),
        ("d_01012999.txt", "in the future"),
    ]:
        path = write_extract(name, "1|c")
        pipeline.assert_run_stops(name, phrase)
        path.unlink()
    del pipeline.dimension["file_date"]
    pipeline.assert_run_stops('`order: "file_date"`')


def test_daily_snapshots_load_as_a_history(create_dated_pipeline, write_extract):
    write_extract("2024-01-01/part1.txt", "1|a")
    write_extract("2024-01-01/part2.txt.gz", "2|a")
    write_extract("2024-01-02/part1.txt", "1|b")
    write_extract("2024-01-04/part1.txt", "1|a", "2|a")
    pipeline = create_dated_pipeline(file="in/*/*", file_date="YYYY-MM-DD", snapshot="full")
    pipeline.assert_run_stops("2024-01-02/part1.txt", "--allow-deletes")
    pipeline.run_once("--allow-deletes")
    write_extract("2024-01-05/part1.txt", "1|a", "2|a")
    write_extract("2024-01-06/part1.txt", "1|a", "2|c")
    pipeline.run_once()
    assert "6 files were loaded already" in pipeline.run_once().stderr
    write_extract("2024-01-03/part1.txt", "1|late")
    pipeline.assert_run_stops("2024-01-03/part1.txt", "before that of the last loaded extract")
    assert pipeline.read_history() == [
        (1, get_day(1), get_day(2), "a"),
        (1, get_day(2), get_day(4), "b"),
        (1, get_day(4), None, "a"),
        (2, get_day(1), get_day(2), "a"),
        (2, get_day(4), get_day(6), "a"),
        (2, get_day(6), None, "c"),
    ]


def test_row_without_its_own_date_gets_the_date_of_its_file(create_dated_pipeline, write_extract):
    write_extract("05012024", "1|a|2024-01-01", "1|c|")
    pipeline = create_dated_pipeline(csv={"header": False, "fields": ["id", "v", "at"]}, updated_at="at")
    pipeline.run_once()
    write_extract("06012024", "1|b|2024-01-03")
    pipeline.run_once()
    assert [row[1:] for row in pipeline.read_history()] == [
        (get_day(1), get_day(3), "a"),
        (get_day(3), get_day(5), "b"),
        (get_day(5), None, "c"),
    ]
