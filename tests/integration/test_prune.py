"""`tidemark prune`."""

import re

import pytest

from harness import model
from harness.records import make_timestamp
from harness.rows import make_row


def run_prune(pipeline, second):
    output = pipeline.run_command("prune", "--before", make_timestamp(second).isoformat(), "--yes").stdout
    return tuple(map(int, re.search(r"(\d+) side records? before, (\d+) after", output).groups()))


@pytest.mark.parametrize(("seed", "distinct_dates"), [(1, True), (2, False), (3, False)])
def test_late_events_after_the_prune_cutoff_are_applied(pipeline, seed, distinct_dates):
    events = model.generate_flat_events(seed, event_count=900, key_count=20, distinct_dates=distinct_dates)
    sent_events = events[:300]
    pipeline.send_events(sent_events)
    pipeline.run_once()
    for start_index in (300, 600):
        rows = pipeline.read_history("v, scd_key, scd_version")
        count_before, count_after = run_prune(pipeline, start_index - 40)
        assert count_after < count_before
        assert pipeline.read_history("v, scd_key, scd_version") == rows
        new_events = [
            event
            for event in events[start_index : start_index + 300]
            if not event.time or event.time >= make_timestamp(start_index - 40)
        ]
        new_events += [
            model.Event(
                key, make_timestamp(start_index - 39.5), ("late",), message_time=make_timestamp(start_index + 300)
            )
            for key in range(20)
        ]
        pipeline.send_events(new_events)
        pipeline.run_once()
        sent_events += new_events
        assert pipeline.read_history() == model.compute_history(sent_events)


def test_events_before_the_prune_cutoff_are_rejected_by_a_running_daemon(pipeline):
    pipeline.send(*(make_row(1, "a", second) for second in range(10)))
    daemon = pipeline.start()
    pipeline.wait_until_loaded(daemon)
    count_before, count_after = run_prune(pipeline, 8)
    assert run_prune(pipeline, 2) == (count_after, count_after) != (count_before, count_before)
    pipeline.send(make_row(1, "old", 4.5), make_row(1, "b", 8.5))
    pipeline.wait_until_loaded(daemon)
    assert pipeline.read_history() == [
        (1, make_timestamp(0), make_timestamp(8.5), "a"),
        (1, make_timestamp(8.5), make_timestamp(9), "b"),
        (1, make_timestamp(9), None, "a"),
    ]
    (reason,) = pipeline.read_reject_reasons()
    assert "prune cutoff 2020-01-01 00:00:08" in reason


def test_prune_requires_confirmation_and_a_past_cutoff(pipeline):
    assert "nothing to prune" in pipeline.run_command("prune", "--before", "2020-01-01", "--yes").stdout
    pipeline.send(make_row(1, "a", 1))
    pipeline.run_once()
    assert "--yes" in pipeline.run_command("prune", "--before", "2020-01-01", expected_status=2).stderr
    assert "future" in pipeline.run_command("prune", "--before", "2999-01-01", "--yes", expected_status=2).stderr
    assert pipeline.query_value("select prune_cutoff from tidemark.state_dimensions") is None
