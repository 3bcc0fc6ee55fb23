"""The real MySQL connector, under a seeded random workload."""

import random
import shutil

import pytest

from harness.debezium import MySqlConnector
from harness.debezium_envelopes import DEBEZIUM_SETTINGS
from harness.mysql import MySql
from harness.tables import read_current_rows

pytestmark = pytest.mark.skipif(not shutil.which("micromamba"), reason="MySQL is installed with micromamba")

SERVER_SETTINGS = {
    "gtids and compression": {
        "gtid-mode": "ON",
        "enforce-gtid-consistency": "ON",
        "binlog-transaction-compression": "ON",
    },
    "no gtids": {"gtid-mode": "OFF"},
}
CONNECTOR_SETTINGS = {
    "table.include.list": "shop.item,shop.marker",
    "skipped.operations": "none",
    "bigint.unsigned.handling.mode": "precise",
}
COLUMNS = "id, revision, label, large, span"
KEY_COUNT = 25


def make_statement(rng: random.Random) -> str:
    key, other_key = rng.randrange(KEY_COUNT), rng.randrange(KEY_COUNT)
    values = f"'{rng.choice('abc')}', {rng.randrange(2**64)}, sec_to_time({rng.randrange(-3_000_000, 3_000_000)})"
    weights = {
        f"insert ignore into shop.item values ({key}, 0, {values})": 6,
        f"replace into shop.item values ({key}, 0, {values})": 2,
        f"update shop.item set revision = revision + 1 where id = {key}": 6,
        f"update shop.item set revision = revision + 1 where id between {key} and {key + 5}": 3,
        f"update ignore shop.item set id = {other_key} where id = {key}": 2,
        "update shop.item set id = id + 1 order by id desc": 0.3,
        f"delete from shop.item where id = {key}": 3,
    }
    return rng.choices(list(weights), list(weights.values()))[0]


@pytest.mark.parametrize("server_variant", SERVER_SETTINGS)
def test_dimension_matches_the_source_under_a_random_workload(
    server_variant, enter_context, tmp_path_factory, create_pipeline, kafka, registry, pytestconfig
):
    rng = random.Random(f"{pytestconfig.getoption('seed')} {server_variant}")
    source = enter_context(MySql(tmp_path_factory.mktemp("mysql"), SERVER_SETTINGS[server_variant]))
    source.query(
        "create database shop",
        "create table shop.item (id int primary key, revision int, label text, large bigint unsigned, span time)",
        "create table shop.marker (id int primary key auto_increment, token text)",
        "insert into shop.item values (0, 0, 'snapshot', 18446744073709551615, '838:59:59')",
    )
    directory = tmp_path_factory.mktemp("connect")
    connector = enter_context(
        MySqlConnector(
            directory, source, kafka.address, registry, CONNECTOR_SETTINGS, partition_count=3, offset_flush_ms=600_000
        )
    )
    columns = {"span": {"type": "interval"}}
    pipeline = create_pipeline(topic=connector.get_topic("shop.item"), columns=columns, **DEBEZIUM_SETTINGS)
    pipeline.config["dimensions"].append(pipeline.dimension | {"table": "latest", "type": 1})

    def run_transactions(transaction_count: int) -> None:
        for _ in range(transaction_count):
            source.query(*(make_statement(rng) for _ in range(rng.choice([1, 1, 2, 6]))))

    def load_and_compare() -> None:
        token, topic = f"token {rng.random()}", connector.get_topic("shop.marker")
        source.query(f"insert into shop.marker (token) values ('{token}')")
        connector.wait_until(
            lambda: (
                kafka.list_partitions(topic)
                and any(token.encode() in message.value() for message in kafka.read_messages(topic))
            ),
            "the connector to catch up",
        )
        pipeline.run_once()
        expected = source.query(f"select {COLUMNS} from shop.item order by id")
        assert read_current_rows(pipeline, COLUMNS) == expected
        assert pipeline.query(f"select {COLUMNS} from latest order by id") == expected

    load_and_compare()
    connector.restart()  # Saves the snapshot's offset. No later offset is saved before the crash.
    for _ in range(3):
        run_transactions(60)
        load_and_compare()
    history = pipeline.read_history(COLUMNS)
    connector.crash_and_restart()
    load_and_compare()
    assert pipeline.read_history(COLUMNS) == history
    assert pipeline.query_value("select sum(repeated) from tidemark.runs where dimension = 'dim'") > 100

    run_transactions(20)
    source.query("truncate shop.item")
    run_transactions(20)
    load_and_compare()
    pipeline.run_command("verify")
