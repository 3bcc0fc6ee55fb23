"""`tidemark verify`, mostly on tables that tidemark has not loaded."""

import re

from harness import model


def read_problems(pipeline, *flags):
    """Returns the problems that `tidemark verify` reports, by key."""
    lines = pipeline.run_command("verify", *flags, expected_status=1).stdout.splitlines()[2:]
    return dict(re.split(" {2,}", line)[:2] for line in lines if "  " in line)


def test_each_kind_of_problem_is_reported(create_pipeline):
    history = {"surrogate_key": False, "open_end": "9999-12-31", "current_values": ["Y", "N"]}
    pipeline = create_pipeline(file="none.csv", history=history)
    assert "does not exist" in pipeline.run_command("verify", expected_status=1).stderr
    pipeline.query("create table dim (id int, valid_from date, valid_to date, is_current char, scd_version int)")
    assert pipeline.run_command("verify").stdout == "dim: no problems in 0 rows\n"
    pipeline.query("""insert into dim values
        (1, '2020-01-01', '2020-02-01', 'N', 1), (1, '2020-03-01', '9999-12-31', 'Y', 2),
        (2, '2020-01-01', '2020-02-02', 'N', 1), (2, '2020-02-01', null, 'Y', 2),
        (3, '2020-01-01', '2020-01-01', 'N', 1),
        (4, '2020-01-01', '9999-12-31', 'Y', 1), (4, '2020-02-01', '9999-12-31', 'Y', 2),
        (5, '2020-01-01', '2020-02-01', 'Y', 1),
        (6, '2020-01-01', '2020-02-01', 'N', 1), (6, '2020-02-01', '9999-12-31', 'Y', 3),
        (7, null, null, 'Y', 1),
        (8, '2020-01-01', '2020-02-01', null, 0),
        (null, null, null, null, null)""")
    assert read_problems(pipeline) == {
        "2": "overlap",
        "3": "empty version",
        "4": "two open rows",
        "5": "wrong current flag",
        "6": "wrong version number",
        "7": "no start",
        "8": "wrong current flag, wrong version number",
    }
    lines = pipeline.run_command("verify", "--limit", "2", expected_status=1).stdout.splitlines()
    assert (lines[0], lines[4:]) == ("dim: 7 keys with problems in 12 rows", ["and 5 more; --limit shows them"])
    assert pipeline.query_value("select to_regnamespace('tidemark')") is None


def test_inclusive_ends_on_the_same_day_overlap(create_pipeline):
    pipeline = create_pipeline(file="none.csv", preset="powercenter-dates", history={"ends": "inclusive"})
    pipeline.query("create table dim (pm_primarykey int, id int, pm_begin_date date, pm_end_date date)")
    pipeline.query("""insert into dim values (1, 1, '2020-01-01', '2020-01-01'), (2, 1, '2020-01-02', null),
                                             (3, 2, '2020-01-01', '2020-01-02'), (4, 2, '2020-01-02', null)""")
    assert read_problems(pipeline) == {"2": "overlap"}


def test_current_flags_are_verified_without_dates(create_pipeline):
    pipeline = create_pipeline(file="none.csv", preset="powercenter-flag")
    pipeline.query("create table dim (pm_primarykey int, id int, pm_current_flag int)")
    pipeline.query("insert into dim values (1, 1, 0), (2, 2, 1), (3, 2, 0), (4, 3, 1), (5, 3, 1)")
    assert read_problems(pipeline) == {"2": "wrong current flag", "3": "two open rows, wrong current flag"}


def test_duplicate_keys_in_type_1_are_reported(create_pipeline):
    pipeline = create_pipeline(file="none.csv", type=1, columns={"id": {"name": '"The Key"'}})
    pipeline.query(
        """create table dim as select generate_series(1, 3) scd_key, unnest(%s::text[]) "The Key" """,
        [["a", "b\n", "b\n"]],
    )
    assert read_problems(pipeline) == {"b\\n": "duplicate key"}


def test_loaded_history_has_no_problems(pipeline):
    pipeline.send_events(model.generate_flat_events(seed=3, event_count=500, key_count=20))
    pipeline.run_once()
    assert pipeline.run_command("verify").stdout == f"dim: no problems in {len(pipeline.read_history())} rows\n"


def test_large_table_is_verified_in_ranges(create_pipeline):
    pipeline = create_pipeline(file="none.csv", history={"surrogate_key": False, "current": False, "valid_to": False})
    pipeline.config["writers"] = 3
    pipeline.query("""
        create table dim as select 'it''s ' || to_char(n / 2, 'FM00000') id, date '2020-01-01' + n % 2 valid_from,
                                   1 + n % 2 + (n % 20000 = 1)::int scd_version from generate_series(0, 59999) n;
        analyze dim""")
    lines = pipeline.run_command("verify", "--limit", "2", expected_status=1).stdout.splitlines()
    assert [re.split(" {2,}", line) for line in lines[:1] + lines[2:]] == [
        ["dim: 3 keys with problems in 60,000 rows"],
        ["it's 00000", "wrong version number", "2020-01-02"],
        ["it's 10000", "wrong version number", "2020-01-02"],
        ["and 1 more; --limit shows them"],
    ]
