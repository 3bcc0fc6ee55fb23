"""PostgreSQL settings, connection poolers and crashes that could lose data or block a load."""

import psycopg
import pytest

from harness.pgbouncer import PgBouncer
from harness.rows import send_keys


def test_database_level_timeouts_are_overridden(pipeline):
    send_keys(pipeline, [0])
    pipeline.run_once()
    pipeline.query("""
        create function delay() returns trigger language plpgsql as $$ begin perform pg_sleep(0.5); return null; end $$;
        create trigger delay after insert on dim execute function delay()""")
    for setting in ("statement_timeout", "idle_session_timeout", "idle_in_transaction_session_timeout"):
        pipeline.query(f"alter database {pipeline.database.name} set {setting} = '300ms'")
    send_keys(pipeline, [1])
    assert "retry" not in pipeline.run_once().stderr
    assert pipeline.query_value("select count(*) from dim") == 2


def test_reject_with_unencodable_text_is_stored_in_a_latin1_database(pipeline):
    name = f"{pipeline.database.name}_latin1"
    pipeline.query(f"create database {name} encoding 'LATIN1' locale 'C' template template0")
    pipeline.config["postgres"] = f"{pipeline.database.get_url()}_latin1"
    pipeline.dimension["columns"] = {"v": {"type": "integer"}}
    send_keys(pipeline, [1], "東京")
    send_keys(pipeline, [2], "5")
    assert "new 1," in pipeline.run_once(expected_status=3).stdout
    pipeline.query(f"drop database {name} with (force)")


def test_finished_run_survives_a_crash_with_asynchronous_commit(create_pipeline, create_postgres):
    postgres = create_postgres({"synchronous_commit": "off", "wal_writer_delay": "10s"})
    pipeline = create_pipeline(database=postgres.create_database())
    pipeline.query("checkpoint")
    send_keys(pipeline, range(20))
    pipeline.run_once()
    postgres.crash_and_restart()
    assert pipeline.query_value("select count(*) from dim") == 20


def test_surrogate_keys_of_lost_commits_are_not_reused(create_pipeline, create_postgres):
    postgres = create_postgres()
    pipeline = create_pipeline(database=postgres.create_database())
    send_keys(pipeline, [0])
    pipeline.run_once()
    restore_backup = postgres.create_backup()
    send_keys(pipeline, range(1, 100))
    pipeline.run_once()
    id_by_surrogate_key = dict(pipeline.query("select scd_key, id from dim"))
    restore_backup()
    send_keys(pipeline, range(100, 200))
    pipeline.run_once()
    reloaded = pipeline.query("select scd_key, id from dim")
    assert len(reloaded) == 200
    assert [key for key, business_key in reloaded if id_by_surrogate_key.get(key, business_key) != business_key] == []


def test_session_pooling_works(pipeline, enter_context):
    pipeline.config["postgres"] = pipeline.database.get_url(
        port=enter_context(PgBouncer(pipeline.database, "session")).port
    )
    send_keys(pipeline, [1])
    pipeline.run_once()
    assert pipeline.query_value("select count(*) from dim") == 1


def test_transaction_pooling_fails_and_leaves_no_session_state(pipeline, enter_context):
    url = pipeline.database.get_url(port=enter_context(PgBouncer(pipeline.database, "transaction")).port)
    pipeline.config["postgres"] = url
    send_keys(pipeline, [1])
    pipeline.assert_run_stops("session")
    assert "session" in pipeline.run_command("check", expected_status=1).output
    changed_settings_sql = "select name from pg_settings where source = 'session' and name <> 'application_name'"
    with psycopg.connect(url) as first, psycopg.connect(url) as second:
        assert first.execute(changed_settings_sql).fetchall() == second.execute(changed_settings_sql).fetchall() == []


@pytest.mark.parametrize("password", ["first/second", "first@second/x", "first%zzsecond"])
def test_password_with_reserved_characters_is_never_printed(pipeline, password):
    pipeline.config["postgres"] = pipeline.database.get_url(user=f"loader:{password}")
    output = pipeline.run_command("check", expected_status=None).output + pipeline.run_once(expected_status=None).output
    assert "first" not in output and "second" not in output
