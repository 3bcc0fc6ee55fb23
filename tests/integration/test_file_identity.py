"""Which files and lines count as already loaded, and how ambiguous input is parsed."""

import io

import fastavro
import pytest

from harness.records import make_record_schema
from harness.tables import read_version_values


@pytest.fixture
def load_file(create_pipeline, tmp_path):
    """load_file(name, content, *flags) writes a file and runs `load_file.pipeline`, which has no `updated_at`."""

    def write_and_load(name: str, content: str | bytes, *flags: str, expected_status: int | None = 0):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return write_and_load.pipeline.run_once(*flags, expected_status=expected_status)

    write_and_load.pipeline = create_pipeline(file="*.dat", updated_at=None, deleted_when=None)
    return write_and_load


@pytest.mark.parametrize("file_names", ["abc", "aaa"])
def test_extract_that_reverts_to_earlier_content_is_applied(load_file, file_names):
    for name, value in zip(file_names, "xyx", strict=True):
        load_file(f"{name}.dat", f"id,v\n1,{value}\n")
    load_file.pipeline.run_once()
    assert read_version_values(load_file.pipeline) == ["x", "y", "x"]


def test_only_appended_lines_are_applied(load_file):
    for content in ["id,v\n1,a\n1,b", "id,v\n1,a\n1,b\n1,c\n", "id,v\n1,a\n1,b\n1,c\n1,a\n"]:
        load_file("a.dat", content)
    assert read_version_values(load_file.pipeline) == ["a", "b", "c", "a"]


def test_loaded_files_stay_loaded_after_a_rename_and_a_reset_that_keeps_rows(load_file, tmp_path):
    load_file("a.dat", "id,v\n1,a\n")
    load_file("b.dat", "id,v\n1,b\n")
    (tmp_path / "a.dat").rename(tmp_path / "old.dat")
    load_file.pipeline.run_command("reset", "--keep-rows", "--yes")
    load_file("c.dat", "id,v\n1,c\n")
    assert read_version_values(load_file.pipeline) == ["a", "b", "c"]


def test_missing_column_keeps_its_values(load_file):
    load_file("a.dat", "id,v,w\n1,a,kept\n")
    load_file("b.dat", "id,v\n1,b\n")
    assert [row[-2:] for row in load_file.pipeline.read_history("v, w")] == [("a", "kept"), ("b", "kept")]


def test_partial_extract_does_not_hide_a_later_rename(load_file):
    load_file("a.dat", "id,v,city,credit\n1,a,Oslo,5\n")
    load_file("b.dat", "id,v\n1,b\n")
    load_file("c.dat", "id,v,town,credit\n1,b,Rome,5\n", expected_status=None).assert_stopped("renamed_from: city")


def test_field_added_after_a_drop_is_not_a_rename(load_file):
    load_file("a.dat", "id,v,city\n1,a,Oslo\n")
    load_file("b.dat", "id,v\n1,b\n")
    load_file("c.dat", "id,v,credit\n1,b,5\n")
    load_file("d.dat", "id,v,credit,tier\n1,b,5,gold\n")
    assert load_file.pipeline.read_history("v, credit, tier")[-1][-3:] == ("b", "5", "gold")


def test_repeated_daylight_saving_hour_is_ordered_by_arrival(load_file):
    load_file.pipeline.dimension |= {"updated_at": "updated_at", "timezone": "Europe/Berlin"}
    rows = "id,v,updated_at\n1,summer,2023-10-29 02:45\n1,winter,2023-10-29 02:05\n"
    load_file("a.dat", rows)
    load_file("b.dat", rows + "2,other,2023-10-30 00:00\n")
    assert read_version_values(load_file.pipeline) == ["summer", "winter", "other"]


@pytest.mark.parametrize(
    ("dialect", "expected"), [({"quote": "none"}, ['"a', "b", 'c"']), ({"quote": "double"}, ["a\n2\tb\n3\tc"])]
)
def test_quotes_that_could_join_rows_require_a_setting(load_file, dialect, expected):
    load_file("a.dat", 'id\tv\n1\t"a\n2\tb\n3\tc"\n', expected_status=None).assert_stopped(
        "lines 2 to 4", "quote: none"
    )
    load_file.pipeline.dimension["csv"] = dialect
    load_file.pipeline.run_once()
    assert read_version_values(load_file.pipeline) == expected


def test_backslash_escapes_are_decoded(load_file):
    load_file.pipeline.dimension["csv"] = {"escape": "backslash"}
    load_file("a.dat", 'id,v\n1,"say \\"hi\\""\n2,a\\,b\n3,\\N\n4,"two\\\nlines"\n')
    assert read_version_values(load_file.pipeline) == ['say "hi"', "a,b", None, "two\nlines"]


def test_snapshot_with_a_trailer_closes_absent_keys(load_file):
    load_file.pipeline.dimension |= {
        "file": "a.dat",
        "snapshot": "full",
        "skipped_when": {"field": "id", "in": ["END"]},
    }
    for row_count in (20, 19):
        load_file("a.dat", "id,v\n" + "".join(f"{key},a\n" for key in range(row_count)) + "END\n")
    assert load_file.pipeline.query("select id from dim where not is_current") == [("19",)]


def test_unnamed_index_column_and_ignored_duplicate_names_load(load_file):
    load_file("a.dat", ",id,v,note,Note\n0,1,a,x,y\n", expected_status=None).assert_stopped("two fields")
    load_file.pipeline.dimension["columns"] = {"note": "ignore"}
    load_file.pipeline.run_once()
    assert read_version_values(load_file.pipeline) == ["a"]


def test_as_of_flag_uses_the_time_zone_of_the_dimension(load_file):
    load_file.pipeline.dimension["timezone"] = "Asia/Kolkata"
    load_file("a.dat", "id,v\n1,a\n", "--as-of", "2021-03-04 12:00")
    assert load_file.pipeline.query_value("select valid_from::text from dim") == "2021-03-04 06:30:00+00"


def test_quoted_empty_string_clears_a_typed_column(load_file):
    load_file.pipeline.dimension |= {"null_means_unchanged": True, "columns": {"v": {"type": "date"}}}
    load_file("a.dat", 'id,v,w\n1,2020-01-01,a\n1,,b\n1,"",c\n')
    assert [value is None for value in read_version_values(load_file.pipeline)] == [False, False, True]


def test_integer_date_is_read_with_date_format(load_file):
    load_file.pipeline.dimension |= {"updated_at": "day", "date_format": "DDMMYYYY"}
    container = io.BytesIO()
    fastavro.writer(container, make_record_schema("Row", id="long", day="int"), [{"id": 1, "day": 5022021}], codec="xz")
    load_file("a.dat", container.getvalue())
    assert load_file.pipeline.query_value("select valid_from::date::text from dim") == "2021-02-05"


def test_reject_is_removed_when_a_later_file_corrects_it(load_file):
    load_file.pipeline.dimension |= {"updated_at": "day", "columns": {"v": {"type": "integer"}}}
    load_file("a.dat", "id,v,day\n1,one,2020-01-01\n2,two,2020-01-01\n", expected_status=3)
    load_file("b.dat", "id,v,day\n1,1,2020-01-01\n2,2,2020-01-02\n", expected_status=None)
    [reason] = load_file.pipeline.read_reject_reasons()
    assert "two" in reason
