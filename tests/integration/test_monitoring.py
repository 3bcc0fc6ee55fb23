"""Metrics, health checks, systemd notifications, progress output, logs and alert rules."""

import json
import os
import pty
import re
import select
import socket
import subprocess
import urllib.error
import urllib.request

import yaml

from harness import cache
from harness.process import find_free_port, spawn_process, wait_until
from harness.program import REPOSITORY_ROOT
from harness.records import make_timestamp
from harness.rows import make_row

SAMPLE_PATTERN = re.compile(r'(tidemark_[a-z_]+)\{((?:[a-z]+="(?:[^"\\\n]|\\["\\n])*",?)+)\} ([0-9.e+-]+)')


def enable_http_server(pipeline):
    port = find_free_port()
    pipeline.config["http"] = {"listen": port}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def http_get(path):
        try:
            with opener.open(f"http://127.0.0.1:{port}{path}") as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    return http_get


def parse_metrics(text):
    families = re.findall(r"# HELP (\w+) .+\n# TYPE \1 (?:counter|gauge|summary)\n", text)
    samples = [SAMPLE_PATTERN.fullmatch(line).groups() for line in text.splitlines() if not line.startswith("#")]
    assert all(re.sub("_(sum|count)$", "", name) in families for name, _, _ in samples)
    return {(name, labels): float(value) for name, labels, value in samples}


def test_daemon_serves_metrics_and_notifies_systemd(create_pipeline, enter_context):
    pipeline = create_pipeline(table='"a\\b"')
    http_get = enable_http_server(pipeline)
    notify_socket = enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    notify_socket.bind(f"\0{pipeline.topic}")
    notify_socket.settimeout(60)
    pipeline.send(make_row(1, "a", 1), make_row(1, "b", 2))
    run = pipeline.start("--log-format", "json", env={"NOTIFY_SOCKET": f"@{pipeline.topic}"})
    assert notify_socket.recv(100) == b"READY=1"
    label = r'dimension="\"a\\b\""'
    run.wait_until(lambda: parse_metrics(http_get("/metrics")[1]).get(("tidemark_lag_messages", label)) == 0)
    text = http_get("/metrics")[1]
    metrics = parse_metrics(text)
    assert metrics["tidemark_events_total", f'{label},outcome="changed"'] == 1
    assert metrics["tidemark_state", f'{label},state="loading"'] == 1
    assert metrics["tidemark_watermark_timestamp_seconds", label] == make_timestamp(2).timestamp()
    alert_metrics = set(re.findall(r"tidemark_\w+", (REPOSITORY_ROOT / "deploy/alerts.yml").read_text()))
    assert alert_metrics <= {name for name, _ in metrics}
    subprocess.run([cache.install_promtool(), "check", "metrics"], input=text, text=True, check=True)
    assert [http_get(path)[0] for path in ("/healthz", "/readyz", "/other")] == [200, 200, 404]
    assert "cannot listen on 127.0.0.1" in pipeline.start().wait(1).stderr

    run.wait_for_output("read 2 in")
    run.stop()
    assert notify_socket.recv(100) == b"STOPPING=1"
    messages = [json.loads(line)["message"] for line in run.stderr.splitlines()]
    assert any("(new 1, changed 1), lag 0, watermark 2020-01-01 00:00:02+00" in message for message in messages)


def test_daemon_is_live_but_not_ready_during_a_database_outage(pipeline, create_proxy):
    http_get = enable_http_server(pipeline)
    proxy = create_proxy(pipeline.database.port)
    proxy.refuses_connections = True
    pipeline.config["postgres"] = pipeline.database.get_url(port=proxy.port)
    run = pipeline.start()
    run.wait_for_output("waiting")
    run.wait_until(lambda: http_get("/readyz") == (503, "dim: waiting\n"))
    assert http_get("/healthz") == (200, "ok\n")
    proxy.refuses_connections = False
    run.wait_until(lambda: http_get("/readyz") == (200, "dim: loading\n"))


def test_terminal_shows_a_progress_line(pipeline, program):
    pipeline.send(make_row(1, "a", 1))
    pipeline.kafka.flush()
    master_fd, slave_fd = pty.openpty()
    process = spawn_process([program.binary, "run", pipeline.write_config()], stdout=slave_fd, stderr=slave_fd)
    terminal_output = bytearray()

    def has_output(text):
        while select.select([master_fd], [], [], 0)[0]:
            terminal_output.extend(os.read(master_fd, 4096))
        return text in terminal_output

    try:
        wait_until(lambda: has_output(b"up to date"), "the progress line")
        process.terminate()
        wait_until(lambda: has_output(b"\r\x1b[Kdim: read 1 in"), "the summary to replace the progress line")
        assert process.wait() == 0
    finally:
        process.kill()
        os.close(master_fd)
        os.close(slave_fd)


ALERT_SERIES = {
    "TidemarkDown": {'up{job="tidemark"}': "0x40"},
    "TidemarkDimensionFailed": {'tidemark_state{dimension="d",state="failed"}': "1x40"},
    "TidemarkDimensionWaiting": {'tidemark_state{dimension="d",state="waiting"}': "1x40"},
    "TidemarkStalled": {
        'tidemark_lag_messages{dimension="d"}': "5x40",
        'tidemark_batch_duration_seconds_count{dimension="d"}': "7x40",
    },
    "TidemarkFallingBehind": {'tidemark_lag_messages{dimension="d"}': "200000+1000x40"},
    "TidemarkRejects": {'tidemark_events_total{dimension="d",outcome="rejected"}': "0+1x40"},
}
HEALTHY_SERIES = {
    'up{job="tidemark"}': "1x40",
    'tidemark_state{dimension="d",state="failed"}': "0x40",
    'tidemark_state{dimension="d",state="waiting"}': "0x40",
    'tidemark_lag_messages{dimension="d"}': "5x40",
    'tidemark_batch_duration_seconds_count{dimension="d"}': "0+60x40",
    'tidemark_events_total{dimension="d",outcome="rejected"}': "3x40",
}


def test_each_alert_fires_only_on_its_own_condition(tmp_path):
    rules_path = REPOSITORY_ROOT / "deploy/alerts.yml"
    assert {
        rule["alert"] for rule in yaml.safe_load(rules_path.read_text())["groups"][0]["rules"]
    } == ALERT_SERIES.keys()

    def make_test_case(series: dict[str, str], firing_alerts: list[str]) -> dict:
        samples = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing_alerts]
        query = 'count by (alertname) (ALERTS{alertstate="firing"})'
        return {
            "interval": "1m",
            "input_series": [{"series": name, "values": values} for name, values in (HEALTHY_SERIES | series).items()],
            "promql_expr_test": [{"expr": query, "eval_time": "35m", "exp_samples": samples}],
        }

    cases = [make_test_case({}, []), *(make_test_case(series, [name]) for name, series in ALERT_SERIES.items())]
    (tmp_path / "cases.yml").write_text(yaml.safe_dump({"rule_files": [str(rules_path)], "tests": cases}))
    subprocess.run([cache.install_promtool(), "test", "rules", tmp_path / "cases.yml"], check=True)
