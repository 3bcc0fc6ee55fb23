"""`tidemark rejects list`, `show`, `replay` and `discard`."""

import json

import pytest

from harness.debezium_envelopes import DEBEZIUM_SETTINGS, UNAVAILABLE_VALUE, EnvelopeProducer
from harness.records import make_timestamp
from harness.rows import make_row
from harness.tables import read_current_rows


def list_rejects(pipeline, *arguments):
    return json.loads(pipeline.run_command("rejects list", "--json", *arguments).stdout)


def replay_rejects(pipeline, *arguments, expected_status=0):
    counts = json.loads(
        pipeline.run_command(
            "rejects replay", "--json", *arguments or ["--all"], expected_status=expected_status
        ).stdout
    )
    return {name: count for name, count in counts.items() if count}


def test_rejects_list_show_and_discard(create_pipeline):
    pipeline = create_pipeline(partition_count=1)
    assert list_rejects(pipeline) == []
    pipeline.send(make_row(1, "a", 1))
    pipeline.send(
        make_row(2, "\x1b[2J\u202e", 1) | {"updated_at": None}, headers={"from\x1b": b"\xff\x1b", "none": None}
    )
    pipeline.send(make_row(3, "nul\0", 1))
    pipeline.send_raw(b"\x1b]0;title\x07", b"\xff")
    pipeline.run_once(expected_status=3)
    rejects = list_rejects(pipeline)
    assert [(reject["dimension"], reject["offset"]) for reject in rejects] == [("dim", 1), ("dim", 2), ("dim", 3)]
    undated_id, nul_id, undecodable_id = (str(reject["id"]) for reject in rejects)
    assert "first 1 of 3" in pipeline.run_command("rejects list", "--limit", "1").stdout

    output = pipeline.run_command("rejects show", "--all").stdout
    assert output.replace("\n", "").isprintable(), output
    assert "field id: 2" in output and "field v: invalid" in output and "has no date" in output
    [details] = json.loads(pipeline.run_command("rejects show", undecodable_id, "--json").stdout)
    assert (details["key"], details["value"], details["fields"]) == ("\\xff", "\\x" + b"\x1b]0;title\x07".hex(), None)

    for arguments, expected_status in [
        ([], 2),
        (["1x"], 2),
        ([nul_id, "--all"], 2),
        (["--all"], 2),
        ([nul_id, "999"], 1),
    ]:
        pipeline.run_command("rejects discard", *arguments, expected_status=expected_status)
    assert pipeline.run_command("rejects discard", undated_id, nul_id).stdout == "2 discarded\n"
    assert [str(reject["id"]) for reject in list_rejects(pipeline)] == [undecodable_id]
    pipeline.run_command("rejects discard", "--all", "--yes")
    assert pipeline.run_command("rejects list").stdout == "There are no rejects.\n"


@pytest.mark.parametrize("scd_type", [1, 2])
def test_replayed_row_is_applied_at_its_event_time_without_the_registry(create_pipeline, scd_type):
    pipeline = create_pipeline(partition_count=1, type=scd_type)
    pipeline.send(make_row(1, "a", 1), make_row(1, "b\0", 2), make_row(1, "c", 3))
    pipeline.send(make_row(3, "loses", 1), make_row(3, "wins\0", 1), make_row(4, "only\0", 1))
    pipeline.run_once(expected_status=3)
    pipeline.registry.outage = True
    pipeline.dimension["bad_text"] = "mend"
    assert replay_rejects(pipeline) == {"loaded": 3}
    assert pipeline.read_reject_reasons() == []
    expected_rows = [(1, "c"), (3, "wins\ufffd"), (4, "only\ufffd")]
    assert read_current_rows(pipeline, "id, v") == expected_rows
    if scd_type == 2:
        assert pipeline.read_history()[:2] == [
            (1, make_timestamp(1), make_timestamp(2), "a"),
            (1, make_timestamp(2), make_timestamp(3), "b\ufffd"),
        ]


@pytest.mark.parametrize("scd_type", [1, 2])
def test_replayed_envelope_is_not_treated_as_a_duplicate(create_pipeline, scd_type):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS, type=scd_type)
    envelopes = EnvelopeProducer(pipeline)
    envelopes.send("c", 1, 10, {"id": 1, "v": "a", "big": "old"})
    envelopes.send("u", 2, 20, {"id": 1, "v": "b\0", "big": "new"})
    envelopes.send("u", 3, 30, {"id": 1, "v": "c", "big": UNAVAILABLE_VALUE})
    envelopes.send("c", 1, 11, {"id": 2, "v": "a"})
    envelopes.send("u", 2, 21, {"id": 2, "v": "last\0"})
    envelopes.send("c", 1, 12, {"id": 3, "v": "gone\0"})
    envelopes.send("d", 2, 22, {"id": 3})
    pipeline.run_once(expected_status=3)
    pipeline.dimension["bad_text"] = "mend"
    assert replay_rejects(pipeline) == {"loaded": 3}
    assert read_current_rows(pipeline, "id, v") == [(1, "c"), (2, "last\ufffd")]
    if scd_type == 2:
        assert pipeline.read_history("v, big") == [
            (1, make_timestamp(1), make_timestamp(2), "a", "old"),
            (1, make_timestamp(2), make_timestamp(3), "b\ufffd", "new"),
            (1, make_timestamp(3), None, "c", "new"),
            (2, make_timestamp(1), make_timestamp(2), "a", None),
            (2, make_timestamp(2), None, "last\ufffd", None),
            (3, make_timestamp(1), make_timestamp(2), "gone\ufffd", None),
        ]


@pytest.mark.parametrize("scd_type", [1, 2])
def test_replayed_row_loses_a_tie_to_a_later_offset(create_pipeline, scd_type):
    pipeline = create_pipeline(partition_count=1, type=scd_type)
    pipeline.send(make_row(1, "a", 1), make_row(2, "loses\0", 1), make_row(2, "wins", 1))
    pipeline.run_once(expected_status=3)
    pipeline.dimension["bad_text"] = "mend"
    replay_rejects(pipeline)
    assert read_current_rows(pipeline, "id, v") == [(1, "a"), (2, "wins")]


def test_replayed_change_superseded_in_its_transaction_creates_no_version(create_pipeline):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS)
    envelopes = EnvelopeProducer(pipeline)
    for lsn, value in enumerate(["a", "b\0", "c"]):
        envelopes.send("u", 1, lsn, {"id": 1, "v": value})
    pipeline.run_once(expected_status=3)
    pipeline.dimension["bad_text"] = "mend"
    replay_rejects(pipeline)
    assert pipeline.read_history() == [(1, make_timestamp(1), None, "c")]


def test_replay_keeps_failing_rejects_and_removes_skipped_ones(create_pipeline):
    pipeline = create_pipeline(partition_count=1, rejected_when={"field": "op", "in": ["X", "Y"]}, stop_after_rejects=2)
    pipeline.send(make_row(1, "a", 1), make_row(2, "nul\0", 1) | {"op": "X"}, make_row(3, "a", 1) | {"op": "Y"})
    pipeline.send(*(make_row(key, "refused", 1) | {"op": "X"} for key in range(4, 10)))
    pipeline.run_once(expected_status=3)
    first_id = list_rejects(pipeline)[0]["id"]
    pipeline.query("alter table dim add constraint v_check check (v <> 'refused')")
    pipeline.dimension["skipped_when"] = pipeline.dimension.pop("rejected_when") | {"in": ["Y"]}
    assert replay_rejects(pipeline, expected_status=3) == {"skipped": 1, "rejected": 7}
    nul_reject, *constraint_rejects = list_rejects(pipeline)
    assert nul_reject["id"] == first_id and "NUL" in nul_reject["reason"]
    assert ["v_check" in reject["reason"] for reject in constraint_rejects] == [True] * 6
    pipeline.query("alter table dim drop constraint v_check")
    assert replay_rejects(pipeline, *(str(reject["id"]) for reject in constraint_rejects)) == {"loaded": 6}
    assert pipeline.query_value("select count(*) from dim") == 7 and len(pipeline.read_reject_reasons()) == 1


def test_daemon_continues_after_a_replay(create_pipeline):
    pipeline = create_pipeline()
    pipeline.send(make_row(0, "a", 0))
    pipeline.run_once()
    pipeline.send(*(make_row(key % 100, f"{key}\0", key) for key in range(1, 1500)))
    pipeline.dimension["stop_after_rejects"] = 0
    pipeline.config["batch"] = {"max_events": 200}
    daemon = pipeline.start()
    pipeline.wait_until_loaded(daemon)
    pipeline.dimension["bad_text"] = "mend"
    assert replay_rejects(pipeline) == {"loaded": 1499}
    pipeline.send(make_row(0, "a", 2000))
    pipeline.wait_until_loaded(daemon)
    daemon.stop()
    assert pipeline.query("select count(*), count(*) filter (where is_current) from dim") == [(1501, 100)]


def test_reject_is_replayed_after_its_topic_is_recreated(create_pipeline, kafka):
    pipeline = create_pipeline(partition_count=1)
    pipeline.send(make_row(1, "a", 1), make_row(1, "old\0", 2), make_row(1, "c", 3))
    pipeline.run_once(expected_status=3)
    kafka.recreate_topic(pipeline.topic)
    pipeline.send(make_row(2, "a", 1), make_row(2, "new\0", 2))
    pipeline.run_command("offsets set", "earliest", "--yes")
    pipeline.run_once(expected_status=3)
    pipeline.dimension["bad_text"] = "mend"
    assert replay_rejects(pipeline) == {"loaded": 2}
    assert [version[3] for version in pipeline.read_history()] == ["a", "old\ufffd", "c", "a", "new\ufffd"]
    assert pipeline.read_reject_reasons() == []


def test_file_rejects_are_not_replayed(create_pipeline, program):
    (program.working_directory / "rows.csv").write_text("id,v,updated_at\n1,a,2020-01-01\n2,b,someday\n")
    pipeline = create_pipeline(file="rows.csv", deleted_when=None)
    pipeline.run_once(expected_status=3)
    output = pipeline.run_command("rejects show", "--all").stdout
    assert "rows.csv" in output and "line 3" in output and "2,b,someday" in output
    assert "Load a file or query again" in pipeline.run_command("rejects replay", "--all", expected_status=3).stdout
    assert len(pipeline.read_reject_reasons()) == 1


def test_topic_with_only_invalid_messages_stops_without_storing_rejects(pipeline):
    for key in range(2000):
        pipeline.send_raw(json.dumps({"id": key}).encode())
    output = pipeline.run_once(expected_status=1).stderr
    assert "all rejects" in output and "JSON text" in output
    assert pipeline.read_reject_reasons() == [] and not any(pipeline.read_offsets().values())
