"""tidemark erase."""

from datetime import UTC, datetime

from harness.debezium_envelopes import DEBEZIUM_SETTINGS, UNAVAILABLE_VALUE, EnvelopeProducer
from harness.maintenance import find_in_dump, kill_while_blocked
from harness.pipeline import WIDE_ROW_SCHEMA
from harness.records import TIMESTAMP_TYPE, make_record_schema, make_timestamp
from harness.rows import load_rows, make_change, make_date, send_keys
from harness.star import Star

TEXT_KEY_SCHEMA = make_record_schema("Row", id="string", v="string", w="string", updated_at=TIMESTAMP_TYPE, op="string")


def erase(pipeline, *arguments, expected_status=0):
    return pipeline.run_command("erase", *arguments, "--yes", expected_status=expected_status)


def reread_topic(pipeline, expected_status=0):
    pipeline.run_command("offsets set", "earliest", "--yes")
    pipeline.run_once(expected_status=expected_status)


def test_erasure_leaves_no_copy_and_outlives_rereads(create_pipeline):
    pipeline = create_pipeline(
        schema=TEXT_KEY_SCHEMA,
        partition_count=1,
        columns={"w": "overwrite"},
        history={"system_time": True},
        rejected_when={"field": "op", "in": ["X"]},
    )
    load_rows(pipeline, make_change("bob", 9, "kept"))
    send_keys(pipeline, [f"member {index}" for index in range(100)], partition=0)
    load_rows(pipeline, make_change("alice", 1, "first", w="overwritten"), make_change("alice", 5, "first", w="b"))
    pipeline.send_raw(b"unreadable message about alice", partition=0)
    pipeline.send_raw(b"unreadable stranger", partition=0)
    rejected = [make_change("alice", 7, "refused value", op="X"), make_change("bob", 7, "his reject", op="X")]
    load_rows(pipeline, make_change("alice", 3, "late value"), *rejected, expected_status=3)
    secrets = ["alice", "overwritten", "late value", "refused value"]
    assert find_in_dump(pipeline.database, *secrets) == secrets
    assert pipeline.query_value("select count(*) from tidemark.corrections") >= 2
    pipeline.send(make_change("alice", 8, "unread value"), partition=0)
    rows = pipeline.read_history()

    assert "--yes" in pipeline.run_command("erase", "dim", "alice", expected_status=2).stderr
    kill_while_blocked(pipeline, "tidemark.state_erasures", "erase", "dim", "alice", "--yes")
    assert pipeline.read_history() == rows
    assert "erased 3 rows" in erase(pipeline, "dim", "alice").stdout
    assert pipeline.query("select dimension, columns, row_count from tidemark.erasures") == [("dim", None, 3)]

    def assert_erased():
        kept = ["kept", "his reject"]
        assert find_in_dump(pipeline.database, *secrets, "unread value", *kept) == kept

    assert_erased()
    assert find_in_dump(pipeline.database, "unreadable stranger")
    assert pipeline.query_value("select count(*) from tidemark.corrections") == 100
    reread_topic(pipeline, expected_status=None)
    assert_erased()
    pipeline.run_command("reset", "--yes")
    pipeline.run_once(expected_status=3)
    assert_erased()
    load_rows(pipeline, make_change("alice", 3, "late value"), make_change("alice", 20, "new"))
    assert pipeline.read_history()[0] == ("alice", make_date(20), None, "new")


def test_erasure_of_columns_keeps_rows_while_running(create_pipeline):
    pipeline = create_pipeline(schema=WIDE_ROW_SCHEMA, columns={"w": "hybrid"}, history={"system_time": True})
    events = [
        make_change(1, day, v, w=w)
        for day, v, w in [(1, "a", "old@mail"), (2, "a", "old@mail"), (4, "a", "new@mail"), (6, "b", "new@mail")]
    ]
    pipeline.send(make_change(2, 1, "a", w="other@mail"), *events[:2], partition=0)
    for key in (1, 2):
        pipeline.send_raw(b"corrupt-%d" % key, pipeline.encode_key({"id": key}), partition=0)
    run = pipeline.start()
    pipeline.wait_until_loaded(run)
    pipeline.send(*events[2:], partition=0)
    pipeline.wait_until_loaded(run)
    rows = pipeline.read_history("v, scd_key")
    for columns, phrase in [("id", "identifies"), ("valid_to", "identifies"), ("x", 'no column "x"')]:
        assert phrase in erase(pipeline, "dim", "1", "--columns", columns, expected_status=2).stderr
    assert "not a" in erase(pipeline, "dim", "one", expected_status=2).stderr

    erase(pipeline, "dim", "1", "--columns", "w")
    kept = ["other@mail", "corrupt-2"]
    pipeline.send(*events, partition=0)
    pipeline.wait_until_loaded(run)
    assert pipeline.read_history("v, scd_key") == rows
    assert find_in_dump(pipeline.database, "old@mail", "new@mail", "corrupt-1", *kept) == kept
    pipeline.send(make_change(1, 5, "late", w="new@mail"), make_change(1, 9, "b", w="later@mail"), partition=0)
    pipeline.wait_until_loaded(run)
    run.stop()
    expected = [("a", None), ("a", None), ("late", None), ("b", None), ("b", "later@mail")]
    assert pipeline.query("select v, w from dim where id = 1 order by valid_from") == expected


def test_facts_are_kept(create_pipeline):
    star = Star(create_pipeline, history={"system_time": True})
    star.customer.dimension["unknown_member"] = True
    star.send("customer", 1, 0, "a")
    star.send("customer", 1, 5, "b")
    star.send("customer", 2, 0, "c")
    star.send("account", 1, 1, "x", 1)
    star.send("account", 2, 1, "y", 2)
    star.send("sale", 1, 0, 1, make_timestamp(7))
    star.run_once()
    star.query("alter table account add foreign key (customer_key) references customer")
    before, accounts = datetime.now(UTC), star.query("select * from account order by 1")
    for action in ("no action", "cascade"):
        star.query(f"create table invoice (k bigint constraint billed references customer on delete {action})")
        star.query("insert into invoice select scd_key from customer where id = 1")
        message = erase(star, "customer", "1", expected_status=1).stderr
        assert all(phrase in message for phrase in ('"billed"', "invoice", "--columns"))
        assert star.query_value("select count(*) from invoice") == 2
        assert star.query("select * from account order by 1") == accounts
        star.query("drop table invoice")

    erase(star, "customer", "1")
    assert star.query("select distinct customer_key from account where id = 1") == [(-1,)]
    star.events["customer"] = [event for event in star.events["customer"] if event.key != 1]
    star.run_once()
    star.assert_converged()
    assert star.query("select * from account_known_at(%s) order by 1", [before]) == accounts


def test_undated_files_do_not_restore_a_key(create_pipeline, tmp_path):
    pipeline = create_pipeline(file="*.csv", updated_at=None, deleted_when=None, type=1)
    (tmp_path / "1.csv").write_text("id,v\n1,first\n2,other\n1,broken,line\n21,another,line\n")
    (tmp_path / "2.csv").write_text("id,v\n1,second\n")
    pipeline.run_once(expected_status=3)
    erase(pipeline, "dim", "1")
    assert find_in_dump(pipeline.database, "1,broken", "21,another") == ["21,another"]
    (tmp_path / "3.csv").write_text("id,v\n1,second\n3,third\n")
    pipeline.run_command("reset", "--yes")
    pipeline.run_once(expected_status=3)
    assert pipeline.query("select id from dim order by 1") == [("2",), ("3",)]
    assert not find_in_dump(pipeline.database, "1,broken", "1,first", "1,second")
    (tmp_path / "4.csv").write_text("id,v\n1,changed\n1,second\n")
    pipeline.run_once(expected_status=None)
    assert pipeline.query("select v from dim where id = '1'") == [("second",)]


def test_resent_changes_of_a_log_stay_erased(create_pipeline):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS, type=3)
    producer = EnvelopeProducer(pipeline)

    def send_changes():
        for key in (1, 2):
            producer.send("c", 1, 10 + key, {"id": key, "v": "a", "big": f"first-{key}"})
            producer.send("u", 2, 20 + key, {"id": key, "v": "b", "big": f"second-{key}"})

    send_changes()
    pipeline.run_once()
    erase(pipeline, "dim", "1")
    erase(pipeline, "dim", "2", "--columns", "big")
    send_changes()
    producer.send("u", 3, 30, {"id": 2, "v": "c", "big": UNAVAILABLE_VALUE})
    pipeline.run_once()
    assert pipeline.query("select id, v, prev_v, big, prev_big from dim") == [(2, "c", "b", None, None)]
    assert not find_in_dump(pipeline.database, "first-1", "second-1", "first-2", "second-2")
