"""`history.system_time`, TABLE_known_at and `history --known-at`."""

import json
import random
from collections import Counter

import psycopg
import pytest

from harness.maintenance import kill_while_blocked
from harness.pipeline import WIDE_ROW_SCHEMA
from harness.rows import load_rows, make_change
from harness.star import Star

SYSTEM_TIME = {"system_time": True}


def read_clock(pipeline):
    return pipeline.query_value("select now()")


@pytest.mark.parametrize("seed", [1, 2])
def test_known_at_equals_copies_of_the_table(create_pipeline, seed):
    """Covers types 1 and 2, late events, deletes, lookups with foreign keys, and kills."""
    rng, star, copies = random.Random(seed), Star(create_pipeline, history=SYSTEM_TIME), []
    for step in range(6):
        for name in [*star.pipelines] * 12:
            star.send_random_event(rng, name)
        if step == 1:
            star.query("alter table account add foreign key (customer_key) references customer")
            star.query("alter table sale add foreign key (account_key) references account")
        if step == 3:
            kill_while_blocked(star.sale, "tidemark.superseded_1", "run", "--once")
        star.run_once()
        copies += [(name, read_clock(star), Counter(star.query(f"table {name}"))) for name in star.pipelines]
    star.assert_converged()
    for name, time, rows in copies:
        assert Counter(star.query(f"select * from {name}_known_at(%s)", [time])) == rows, (name, time)
        assert not star.query(f"select from {name}_known_at('2020-01-01')")
    assert len({frozenset(rows) for _, _, rows in copies}) > 12


def test_life_cycle(pipeline):
    def read_known_at(time, columns="v"):
        return pipeline.query(f"select {columns} from dim_known_at(%s) order by valid_from", [time])

    def show_history(time, *options, expected_status=0):
        arguments = ["dim", "1", "--known-at", str(time), *options]
        return pipeline.run_command("history", *arguments, expected_status=expected_status).output

    load_rows(pipeline, make_change(1, 1, "a"))
    unknown = read_clock(pipeline)
    assert "system_time" in show_history(unknown, expected_status=2)
    pipeline.dimension["history"] = SYSTEM_TIME
    load_rows(pipeline, make_change(1, 5, "c"))
    first = read_clock(pipeline)
    with pytest.raises(psycopg.DataError, match="kept only from"):
        read_known_at(unknown)
    pipeline.use_schema(WIDE_ROW_SCHEMA)
    pipeline.query("drop view dim_current; alter table dim alter scd_version type bigint")
    load_rows(pipeline, make_change(1, 3, "b", w="new"))
    second = read_clock(pipeline)
    assert read_known_at(first, "v, w, scd_version") == [("a", None, 1), ("c", None, 2)]
    output = show_history(first, "--as-of", "2020-01-04", "--json")
    assert [period["values"]["v"] for period in json.loads(output)["periods"]] == ["a"]

    pipeline.run_command("reset", "--keep-rows", "--yes")
    load_rows(pipeline, make_change(1, 7, "d"))
    assert read_known_at(first) == [("a",), ("c",)]
    assert "3 superseded rows deleted" in pipeline.run_command("prune", "--before", str(second), "--yes").stdout
    assert read_known_at(second, "v, is_current") == [("a", False), ("b", False), ("c", True)]
    assert "kept only from" in show_history(first, expected_status=2)

    del pipeline.dimension["history"]
    pipeline.assert_run_stops("system_time", "tidemark migrate")
    pipeline.run_command("migrate", "--yes")
    pipeline.run_once()
    assert pipeline.query("select to_regproc('dim_known_at'), to_regclass('tidemark.superseded_1')") == [(None, None)]
