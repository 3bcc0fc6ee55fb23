"""Variables with `type: bigint`, on PostgreSQL."""

import json

import pytest


@pytest.fixture
def pipeline(create_pipeline, create_database):
    source = create_database()
    source.query("create table source (id bigint, v text, seq bigserial)")
    query = {"postgres": source.get_url(), "sql": "select * from source where seq > $$LAST order by seq"}
    variables = {"LAST": {"field": "seq", "type": "bigint"}}
    pipeline = create_pipeline(query=query, variables=variables, updated_at=None, deleted_when=None)
    pipeline.source = source
    return pipeline


def read_values(pipeline):
    columns = "integer_start_value, integer_value, integer_saved_value, value"
    return pipeline.query(f"select {columns} from tidemark.variables where name = 'LAST'")[0]


def read_versions(pipeline):
    return pipeline.query("select id, v from dim order by id, valid_from")


def test_values_follow_the_rules_of_dates(pipeline):
    large = 2**62 + 1
    pipeline.source.query("insert into source values (-1, 'a', -1), (1, 'a', 5), (2, 'a', 7)")
    pipeline.run_once()
    assert read_values(pipeline) == (0, 7, 7, None)
    pipeline.source.query(f"insert into source values (3, 'tie', 7), (4, 'a', 10), (5, 'a', {large})")
    pipeline.run_once("--set", "LAST=0xA")
    assert read_values(pipeline) == (10, large, large, None)
    assert [key for key, _ in read_versions(pipeline)] == [-1, 1, 2, 4, 5]
    assert pipeline.query_value("select end_values -> 'LAST' from tidemark.runs order by id desc limit 1") == large
    [listing] = json.loads(pipeline.run_command("variables set", "LAST", "7", "--json").stdout)
    assert (listing["saved_value"], listing["next_start_value"]) == (7, 7)
    pipeline.run_once()
    assert read_versions(pipeline) == [(-1, "a"), (1, "a"), (2, "a"), (3, "tie"), (4, "a"), (5, "a")]
    assert "not a bigint" in pipeline.run_command("variables set", "LAST", "2024-01-01", expected_status=2).stderr

    pipeline.dimension["variables"]["LAST"] |= {"field": "id", "initial": 3}
    pipeline.assert_run_stops("from another field", "variables reset")
    assert pipeline.run_command("variables reset", "LAST").stdout.split()[-3:] == ["none", "none", "3"]
    pipeline.dimension["variables"]["LAST"] = "seq"
    pipeline.dimension["query"]["sql"] = "select * from source"
    assert "Set `type: bigint`" in pipeline.run_command("check", expected_status=2).stdout


def test_value_that_commits_late_is_loaded_and_opens_no_false_version(pipeline):
    def insert(*rows):
        pipeline.source.query(f"insert into source (id, v) values {', '.join(map(str, rows))}")

    insert((1, "a"), (1, "b"))
    pipeline.run_once()
    with pipeline.source.connect(autocommit=False) as connection:
        connection.execute("insert into source (id, v) values (2, 'late')")
        for value in "cd":
            insert((1, value))
            pipeline.run_once()
    insert((1, "e"))
    pipeline.run_once()
    expected_versions = [*((1, value) for value in "abcde"), (2, "late")]
    assert read_versions(pipeline) == expected_versions
    for _ in range(2):
        pipeline.run_once()
    assert pipeline.query_value("select read from tidemark.runs order by id desc limit 1") == 1
    pipeline.run_once("--set", "LAST=0")
    assert read_versions(pipeline) == expected_versions

    insert((1, "f"), (1, "g"))
    pipeline.dimension["query"]["sql"] += " desc"
    pipeline.assert_run_stops("out of the order", "order by seq")
    assert read_versions(pipeline) == expected_versions
