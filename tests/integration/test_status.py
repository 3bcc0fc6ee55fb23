"""`tidemark status`."""

import json

from harness.process import wait_until
from harness.rows import make_row


def get_status(pipeline):
    return json.loads(pipeline.run_command("status", "--json").stdout)[0]


def test_status_reports_each_dimension_state(pipeline):
    pipeline.send(*(make_row(key, "a", key) for key in range(5)))
    pipeline.send_raw(b"not avro")
    initial = get_status(pipeline)
    assert (initial["state"], initial["lag"], initial["watermark"], initial["last_run"]) == ("new", 6, None, None)
    assert pipeline.query_value("select to_regnamespace('tidemark')") is None

    run = pipeline.start()
    pipeline.wait_until_loaded(run)
    running = get_status(pipeline)
    assert (running["state"], running["lag"], running["rejects"]) == ("running", 0, 1)
    assert running["watermark"] == "2020-01-01T00:00:04Z"

    run.kill()
    pipeline.send(make_row(1, "b", 9))
    wait_until(lambda: get_status(pipeline)["state"] == "interrupted", "the state to become interrupted")
    header, row = pipeline.run_command("status").stdout.splitlines()
    assert row.split()[:6] == ["dim", "interrupted", "1", "2020-01-01", "00:00:04+00", "1"]
    assert header.index("WATERMARK") == row.index("2020")

    pipeline.run_once()
    stopped = get_status(pipeline)
    assert (stopped["state"], stopped["last_run"]["outcome"]) == ("stopped", "succeeded")
    assert sum(partition["next_offset"] for partition in stopped["partitions"]) == 7


def test_status_shows_the_last_error_while_kafka_is_down(pipeline, refusing_address):
    pipeline.send(make_row(1, "a", 1))
    pipeline.run_once()
    pipeline.query("drop table dim cascade")
    pipeline.run_once(expected_status=1)
    pipeline.config["kafka"]["bootstrap.servers"] = refusing_address
    output = pipeline.run_command("status").stdout
    assert output.splitlines()[1].split()[:3] == ["dim", "failed", "?"]
    assert "was dropped or renamed\n  hint: " in output
    assert "the lag is unknown: cannot reach Kafka" in output
