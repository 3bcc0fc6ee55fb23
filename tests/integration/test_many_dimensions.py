"""`topic_pattern`, reloading on SIGHUP, and dimensions that take turns with the Kafka clients."""

import json
import os
import signal
from urllib.request import ProxyHandler, build_opener

import psycopg
import pytest
import yaml
from confluent_kafka.admin import NewTopic

from harness.process import HOST, find_free_port
from harness.rows import make_row


@pytest.fixture
def pattern_pipeline(pipeline):
    """Loads each topic PREFIX.NAME into the table dw.NAME, where PREFIX is the database's name."""
    del pipeline.dimension["topic"]
    pipeline.dimension |= {"topic_pattern": rf"{pipeline.database.name}\.(.+)", "table": "dw.{1}"}
    return pipeline


def create_topics(pipeline, *names):
    topics = [NewTopic(f"{pipeline.database.name}.{name}", 1) for name in names]
    for future in pipeline.kafka.admin.create_topics(topics).values():
        future.result()


def send_row(pipeline, name, *row):
    pipeline.topic = f"{pipeline.database.name}.{name}"
    pipeline.send(make_row(*row))


def wait_for_value(pipeline, daemon, table, expected):
    def has_value():
        try:
            return pipeline.query(f"select v from {table} where is_current") == [(expected,)]
        except psycopg.errors.UndefinedTable:
            return False

    pipeline.kafka.flush()
    daemon.wait_until(has_value, f"{expected} in {table}")


def test_pattern_gives_a_dimension_to_each_topic_for_every_command(pattern_pipeline):
    pipeline, prefix = pattern_pipeline, pattern_pipeline.database.name
    assert "no topic matches" in pipeline.run_once(expected_status=2).stderr
    create_topics(pipeline, "a", "Line-Items", "named", "history", "transaction")
    named = {"table": "special", "topic": f"{prefix}.named", "key": ["id"], "type": 1}
    pipeline.dimension["lookups"] = {"special_key": {"dimension": "special", "key": ["id"]}}
    pipeline.config["dimensions"].append(named)
    for name in ("a", "Line-Items", "named"):
        send_row(pipeline, name, 1, name, 1)
    history = {"source": {"server": "crm"}, "position": {"pos": 4}, "databaseName": "crm", "ddl": "drop table t"}
    pipeline.kafka.send(f"{prefix}.history", json.dumps(history).encode())
    pipeline.run_command("check")
    pipeline.run_once("--dimension", "dw.a", "--dimension", "line_items")
    pipeline.run_once()
    tables = pipeline.query("select tablename from pg_tables where schemaname in ('dw', 'public') order by 1")
    assert tables == [("a",), ("line_items",), ("special",)]
    assert pipeline.query("select v, special_key from dw.line_items") == [("Line-Items", 1)]
    assert "Line-Items" in pipeline.run_command("history", "dw.line_items", "1").stdout
    pipeline.run_command("verify", "--dimension", "dw.a", "--dimension", "special")
    statuses = json.loads(pipeline.run_command("status", "--json", "--dimension", "a", "--dimension", "special").stdout)
    assert [status["dimension"] for status in statuses] == ["dw.a", "special"]
    pipeline.run_command("verify")
    pipeline.run_command("reset", "--dimension", "dw.a", "--yes")

    create_topics(pipeline, "line.items")
    pipeline.assert_run_stops(f'"{prefix}.Line-Items" and "{prefix}.line.items" both give the table dw.line_items')
    pipeline.run_command("check", "--offline")
    pipeline.dimension["topic_pattern"] = r"crm\.(\d+)"
    pipeline.assert_run_stops(r"\d is not supported")


def test_dimensions_share_threads_and_do_not_delay_each_other(pattern_pipeline):
    pipeline, port = pattern_pipeline, find_free_port()
    names = [f"t{index}" for index in range(40)]
    pipeline.config |= {"http": {"listen": f"{HOST}:{port}"}, "writers": 2}
    pipeline.dimension["where"] = "v <> 'test'"
    create_topics(pipeline, *names)
    for name in names:
        send_row(pipeline, name, 1, "a", 1)
    daemon = pipeline.start(wrapper=["prlimit", "--nofile=128:128"])
    for name in names:
        wait_for_value(pipeline, daemon, f"dw.{name}", "a")

    pipeline.query("alter table dw.t1 drop v cascade")
    send_row(pipeline, "t1", 1, "b", 2)
    with pipeline.database.connect(autocommit=False) as blocker:
        blocker.execute("lock table dw.t0")
        send_row(pipeline, "t0", 1, "b", 2)
        pipeline.kafka.flush()
        daemon.wait_until(lambda: pipeline.database.count_lock_waiters("dw.t0"))
        pipeline.kafka.add_partitions(f"{pipeline.database.name}.t2", 2)
        pipeline.topic = f"{pipeline.database.name}.t2"
        pipeline.send(make_row(1, "b", 2), partition=1)
        create_topics(pipeline, "new", "NEW")
        for name in [*names[3:], "new", "NEW"]:
            send_row(pipeline, name, 1, "b", 2)
        for name in [*names[2:], "new"]:
            wait_for_value(pipeline, daemon, f"dw.{name}", "b")
    wait_for_value(pipeline, daemon, "dw.t0", "b")
    daemon.wait_for_output("both give the table dw.new")
    with build_opener(ProxyHandler({})).open(f"http://{HOST}:{port}/readyz") as response:
        assert "dw.t1: failed" in response.read().decode()
    assert len(os.listdir(f"/proc/{daemon.process.pid}/task")) <= 64
    daemon.stop(expected_status=1)


def test_sighup_applies_only_the_changed_dimensions(pipeline):
    prefix = pipeline.database.name
    create_topics(pipeline, "kept", "removed", "changed", "added")

    def make_dimension(name, **settings):
        return pipeline.dimension | {"table": name, "topic": f"{prefix}.{name}"} | settings

    def reload_config(expected_text):
        count = daemon.stderr.count(expected_text)
        daemon.command[2].write_text(yaml.safe_dump(pipeline.config))
        daemon.send_signal(signal.SIGHUP)
        daemon.wait_until(lambda: daemon.stderr.count(expected_text) > count, expected_text)

    pipeline.config["dimensions"] = [make_dimension(name) for name in ("removed", "kept", "changed")]
    daemon = pipeline.start()
    for name in ("kept", "removed", "changed"):
        send_row(pipeline, name, 1, "a", 1)
        wait_for_value(pipeline, daemon, name, "a")

    pipeline.config["dimensions"] = [make_dimension("added", type=7)]
    reload_config("nothing has changed")
    pipeline.config["dimensions"] = [
        make_dimension("kept"),
        make_dimension("changed", skipped_when={"field": "v", "in": ["c"]}),
        make_dimension("added"),
    ]
    pipeline.config["memory"] = "1GB"
    reload_config("Restart the process")
    del pipeline.config["memory"]
    reload_config("reloaded the config: 3 dimensions")
    daemon.wait_until(lambda: pipeline.query_value("select count(ended_at) = 2 from tidemark.runs"))
    for name in ("removed", "kept", "changed", "added"):
        send_row(pipeline, name, 1, "b", 2)
        send_row(pipeline, name, 1, "c", 3)
    for name, expected in [("kept", "c"), ("changed", "b"), ("added", "c"), ("removed", "a")]:
        wait_for_value(pipeline, daemon, name, expected)
    daemon.stop()
    assert dict(pipeline.query("select dimension, count(*) from tidemark.runs group by 1")) == {
        "kept": 1,
        "removed": 1,
        "changed": 2,
        "added": 1,
    }


def test_status_and_history_need_no_query_parameters(create_pipeline):
    sql = "select 1 as id, '$$REGION' as v, now() as updated_at where $$LIMIT > 0"
    pipeline = create_pipeline(query=sql, deleted_when=None)
    pipeline.run_once("--set", "REGION=eu", "--set", "LIMIT=1")
    assert "done" in pipeline.run_command("status").stdout
    assert "eu" in pipeline.run_command("history", "dim", "1").stdout
    pipeline.assert_run_stops("$$REGION is not set")
