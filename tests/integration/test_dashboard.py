"""The Grafana dashboard's queries, against the metrics that tidemark serves."""

import json
import re
import subprocess

from harness import cache
from harness.program import REPOSITORY_ROOT
from harness.rows import make_row
from test_monitoring import enable_http_server, parse_metrics

DASHBOARD = json.loads((REPOSITORY_ROOT / "deploy/grafana-dashboard.json").read_text())
QUERIES = [(panel, target["expr"]) for panel in DASHBOARD["panels"] for target in panel["targets"]]
VARIABLES = {"job": ".*", "dimension": ".*", "top": "10", "__range": "5m", "__rate_interval": "2m"}
DIMENSION_COUNT = 200


def scrape_metrics(pipeline) -> set[tuple[str, str]]:
    """Returns the name and labels of each series, once a dimension has a watermark and a lag."""
    http_get = enable_http_server(pipeline)
    pipeline.send(make_row(1, "a", 1))
    run = pipeline.start()
    pipeline.wait_until_loaded(run)
    run.wait_until(lambda: 'tidemark_lag_messages{dimension="dim"} 0' in http_get("/metrics")[1], "a lag of 0")
    return set(parse_metrics(http_get("/metrics")[1]))


def make_input_series(scraped_series: set[tuple[str, str]]) -> list[dict]:
    """Copies the series of `dim` for each dimension. Those of dimension N grow by N every minute."""
    values_by_series = {
        f'{name}{{job="tidemark",{labels.replace('"dim"', f'"d{number}"')}}}': f"0+{number}x5"
        for name, labels in scraped_series
        for number in range(1, DIMENSION_COUNT + 1)
    }
    return [{"series": series, "values": values} for series, values in values_by_series.items()]


def make_query_test(query: str, expected_value: int) -> dict:
    expression = re.sub(r"\$(\w+)", lambda match: VARIABLES[match[1]], query)
    return {"expr": expression, "eval_time": "5m", "exp_samples": [{"labels": "{}", "value": expected_value}]}


def test_dashboard_queries_every_metric_and_bounds_its_graphs(pipeline, tmp_path):
    scraped_series = scrape_metrics(pipeline)
    assert set(re.findall(r"tidemark_\w+", json.dumps(DASHBOARD))) == {name for name, _ in scraped_series}

    # count() of an empty result is empty, so each of these also fails for a query that matches no series.
    tests = [
        make_query_test(f"count({query})", DIMENSION_COUNT)
        if panel["type"] == "table"
        else make_query_test(f"count({query}) <= bool $top", 1)
        for panel, query in QUERIES
    ]
    top_lag_query = next(query for panel, query in QUERIES if panel["title"] == "Lag, top $top")
    tests.append(make_query_test(f"min({top_lag_query})", 5 * (DIMENSION_COUNT - 9)))
    case = {"interval": "1m", "input_series": make_input_series(scraped_series), "promql_expr_test": tests}
    (tmp_path / "cases.yml").write_text(json.dumps({"tests": [case]}))
    subprocess.run([cache.install_promtool(), "test", "rules", tmp_path / "cases.yml"], check=True)
