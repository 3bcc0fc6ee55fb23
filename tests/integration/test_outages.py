"""tidemark retries during a server outage, both at startup and while running."""

import signal

import pytest

from harness import model
from harness.pipeline import ROW_SCHEMA

EVENTS = model.generate_flat_events(seed=2, event_count=400, key_count=20, distinct_dates=True)


def assert_recovers_from_two_outages(pipeline, start_outage, end_outage, error_message: str):
    pipeline.send_events(EVENTS[:200])
    pipeline.kafka.flush()
    start_outage()
    run = pipeline.start()
    run.wait_for_output(error_message)
    end_outage()
    pipeline.wait_until_loaded(run)

    retry_count = run.output.count("waiting")
    start_outage()
    pipeline.use_schema(ROW_SCHEMA | {"doc": "new to the process"})
    pipeline.send_events(EVENTS[200:])
    run.wait_until(lambda: run.output.count("waiting") > retry_count)
    end_outage()
    pipeline.wait_until_loaded(run)
    run.stop()
    assert pipeline.read_history() == model.compute_history(EVENTS)
    assert pipeline.read_reject_reasons() == []


def test_database_outage_is_retried(pipeline, create_proxy):
    proxy = create_proxy(pipeline.database.port)
    pipeline.config["postgres"] = pipeline.database.get_url(port=proxy.port)

    def start_outage():
        proxy.refuses_connections = True
        proxy.disconnect_clients()

    assert_recovers_from_two_outages(
        pipeline, start_outage, lambda: setattr(proxy, "refuses_connections", False), "cannot connect to PostgreSQL"
    )


def test_commits_lost_in_a_crash_are_reloaded(create_pipeline, create_postgres):
    postgres = create_postgres(
        {"synchronous_commit": "off", "wal_writer_delay": "10s", "wal_writer_flush_after": "1GB"}
    )
    pipeline = create_pipeline(database=postgres.create_database())
    pipeline.send_events(EVENTS[:100])
    run = pipeline.start()
    pipeline.wait_until_loaded(run)
    pipeline.query("checkpoint")
    pipeline.send_events(EVENTS[100:110])
    pipeline.wait_until_loaded(run)
    # Suspend the process, so that it does not observe the downtime.
    run.send_signal(signal.SIGSTOP)
    postgres.crash_and_restart()
    run.send_signal(signal.SIGCONT)
    pipeline.send_events(EVENTS[110:])
    pipeline.wait_until_loaded(run)
    assert pipeline.read_history() == model.compute_history(EVENTS)


def test_registry_outage_is_retried(pipeline):
    def make_outage_setter(status):
        return lambda: setattr(pipeline.registry, "outage", status)

    assert_recovers_from_two_outages(pipeline, make_outage_setter(503), make_outage_setter(False), "registry")


def test_broker_outage_is_retried(create_pipeline, create_broker, certificates):
    broker = create_broker(certificates=certificates)
    pipeline = create_pipeline(kafka=broker.create_client())
    # With SASL, a closed connection must not be mistaken for an authentication failure.
    pipeline.config["kafka"] |= broker.get_client_settings("SASL_SSL")
    assert_recovers_from_two_outages(pipeline, broker.stop, broker.start, "cannot reach Kafka")


@pytest.mark.parametrize(("flags", "expected_status"), [([], 0), (["--once"], 1)])
def test_sigterm_interrupts_the_wait_for_a_broker(pipeline, refusing_address, flags, expected_status):
    pipeline.config["kafka"]["bootstrap.servers"] = refusing_address
    run = pipeline.start(*flags)
    run.wait_for_output("cannot reach Kafka")
    assert "without the last commit" not in run.stop(expected_status).output
