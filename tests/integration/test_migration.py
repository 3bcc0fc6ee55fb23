"""A database written by release 0.1.0 migrates without data loss.

data/format_1.sql is the output of `pg_dump --inserts --no-owner` after that release ran load_initial_events().
"""

from pathlib import Path

import pytest

from harness import model
from harness.debezium_envelopes import DEBEZIUM_SETTINGS, UNAVAILABLE_VALUE, EnvelopeProducer
from harness.records import make_timestamp

FLAT_EVENTS = model.generate_flat_events(seed=5, event_count=90, key_count=4)
INITIAL_EVENT_COUNT = 60
INITIAL_CSV = "id,v,updated_at\n1,a,2020-01-01\n1,a,2020-01-03\n2,b,never\n"
TABLES = ["flat", "logged", "extracted"]


class Warehouse:
    """One database with a flat topic, a Debezium topic and a file."""

    def __init__(self, create_pipeline, directory: Path) -> None:
        self.flat = create_pipeline(table="flat", history={"deleted": "is_deleted"})
        self.debezium = create_pipeline(table="logged", **DEBEZIUM_SETTINGS)
        self.envelopes = EnvelopeProducer(self.debezium)
        self.directory, self.query = directory, self.flat.query
        directory.mkdir()
        (directory / "1.csv").write_text(INITIAL_CSV)
        extracted = {"table": "extracted", "file": f"{directory}/*.csv", "key": ["id"], "updated_at": "updated_at"}
        self.flat.config["dimensions"] += [self.debezium.dimension, extracted]

    def send_changes(self, first_lsn: int, last_lsn: int) -> None:
        for lsn in range(first_lsn, last_lsn + 1):
            row = {"id": lsn % 2, "v": str(lsn // 4), "big": "large" if lsn < 3 else UNAVAILABLE_VALUE}
            self.envelopes.send("u", lsn, lsn, row)
        self.debezium.kafka.flush()

    def load_initial_events(self) -> None:
        self.flat.send_events(FLAT_EVENTS[:INITIAL_EVENT_COUNT])
        self.send_changes(1, 10)
        self.flat.run_once(expected_status=3)

    def restore_dump(self) -> None:
        self.query((Path(__file__).parent / "data/format_1.sql").read_text())

    def load_late_events(self) -> None:
        self.flat.send_events(FLAT_EVENTS[INITIAL_EVENT_COUNT:])
        self.send_changes(5, 14)
        (self.directory / "2.csv").write_text("id,v,updated_at\n1,late,2020-01-02\n")
        assert "1 file was loaded already" in self.flat.run_once(expected_status=None).stderr

    def read_history(self) -> list:
        return [
            self.query(f"select to_jsonb(t) - 'scd_key' - 'scd_position' from {table} t order by id, valid_from")
            for table in TABLES
        ]


@pytest.fixture
def warehouse(create_pipeline, tmp_path):
    warehouse = Warehouse(create_pipeline, tmp_path / "restored")
    warehouse.restore_dump()
    return warehouse


def test_format_1_loads_late_events_after_an_interrupted_migration(warehouse, create_pipeline, tmp_path):
    pipeline, history = warehouse.flat, warehouse.read_history()
    with pipeline.database.connect(autocommit=False) as blocker:
        blocker.execute("lock tidemark.state_truncations in access share mode")
        run = pipeline.start("--once")
        run.wait_until(lambda: pipeline.database.count_lock_waiters("tidemark.state_truncations"), "the migration")
        run.kill()
    assert pipeline.query_value("select max(version) from tidemark.format") == 1

    # The offsets in the dump belong to a different Kafka cluster.
    for table in ("flat", "logged"):
        pipeline.run_command("offsets set", "earliest", "--dimension", table, "--yes")
    assert pipeline.query_value("select max(version) from tidemark.format") == 2
    assert warehouse.read_history() == history
    warehouse.load_late_events()

    reference = Warehouse(create_pipeline, tmp_path / "reference")
    reference.load_initial_events()
    reference.load_late_events()
    assert warehouse.read_history() == reference.read_history() != history
    assert len(pipeline.read_reject_reasons()) == 1
    pipeline.run_command("verify")


@pytest.mark.parametrize("command", ["status", "verify", "rejects list", "variables list"])
def test_read_only_commands_do_not_migrate_format_1(warehouse, command):
    assert "extracted" in warehouse.flat.run_command(command, expected_status=None).stdout
    assert warehouse.flat.query_value("select max(version) from tidemark.format") == 1


def test_migrate_command_asks_before_it_upgrades_format_1(warehouse):
    assert "--yes" in warehouse.flat.run_command("migrate", expected_status=2).stderr
    assert warehouse.flat.query_value("select max(version) from tidemark.format") == 1
    warehouse.flat.run_command("migrate", "--yes")
    assert warehouse.flat.query_value("select max(version) from tidemark.format") == 2


def test_changed_setting_is_detected_after_the_migration(warehouse):
    warehouse.flat.run_command("offsets set", "earliest", "--dimension", "flat", "--yes")
    warehouse.flat.config["dimensions"] = [
        warehouse.flat.dimension | {"history": {"deleted": "is_deleted", "first_start": make_timestamp(-1).isoformat()}}
    ]
    warehouse.flat.assert_run_stops("first_start")
