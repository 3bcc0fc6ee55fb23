"""`mask: hmac`."""

import hmac

from harness.debezium_envelopes import DEBEZIUM_SETTINGS, UNAVAILABLE_VALUE, EnvelopeProducer
from harness.maintenance import find_in_dump, kill_while_blocked
from harness.pipeline import WIDE_ROW_SCHEMA
from harness.records import TIMESTAMP_TYPE, make_record_schema
from harness.rows import load_rows, make_change

SECRET = "a long random secret"
MASK = {"mask": "hmac"}


def mask(value) -> str:
    return hmac.new(SECRET.encode(), str(value).encode(), "sha256").hexdigest()


def create_masked_pipeline(create_pipeline, **settings):
    pipeline = create_pipeline(**settings)
    pipeline.config["mask_secret"] = SECRET
    return pipeline


def test_keys_and_values_are_masked_and_tracked(create_pipeline):
    pipeline = create_masked_pipeline(create_pipeline, columns={"id": MASK, "v": MASK | {"policy": "hybrid"}})
    load_rows(pipeline, make_change(770077, 1, "ann@mail"), make_change(770077, 2, "ann@mail"), make_change(2, 1, ""))
    pipeline.send(make_change(770077, 4, None), make_change(770077, 3, "åsa@mail"), partition=0)
    pipeline.send_tombstone({"id": 2}, partition=0)
    outputs = [pipeline.run_once("--dry-run").output]
    kill_while_blocked(pipeline, "dim", "run", "--once")
    outputs.append(pipeline.run_once().output)
    assert pipeline.query(
        "select id, v, prev_v, is_current from dim order by valid_from, scd_version, id = %s", [mask(2)]
    ) == [
        (mask(770077), mask("ann@mail"), None, False),
        (mask(2), mask(""), None, False),
        (mask(770077), mask("åsa@mail"), mask("ann@mail"), False),
        (mask(770077), None, mask("åsa@mail"), True),
    ]
    assert not find_in_dump(pipeline.database, "770077", "@mail", SECRET)
    assert not any(text in output for output in outputs for text in ("770077", "@mail"))
    for key in (770077, mask(770077)):
        assert "3 versions" in pipeline.run_command("history", "dim", str(key)).stdout

    pipeline.config["mask_secret"] = "another secret"
    pipeline.assert_run_stops("`mask_secret` differs")
    for command in (["migrate"], ["reset", "--keep-rows"]):
        assert "mask_secret" in pipeline.run_command(*command, "--yes", expected_status=1).stderr
    del pipeline.config["mask_secret"]
    pipeline.assert_run_stops('needs the top-level key "mask_secret"')
    pipeline.config["mask_secret"] = SECRET
    pipeline.dimension["columns"]["id"] = {}
    pipeline.assert_run_stops('"id" masked')
    pipeline.dimension["columns"]["id"] = MASK
    pipeline.run_command("erase", "dim", "770077", "--yes")
    assert pipeline.query("select id from dim") == [(mask(2),)]


def test_rejects_keep_no_values_and_are_replayed_from_kafka(create_pipeline):
    columns = {"v": MASK, "w": {"type": "integer"}, "n": {"expression": "case when op = 'N' then v::int end"}}
    pipeline = create_masked_pipeline(create_pipeline, schema=WIDE_ROW_SCHEMA, columns=columns)
    load_rows(pipeline, make_change(1, 1, "a", w="1"))
    pipeline.query("alter table dim add constraint small check (w < 5)")
    pipeline.send_raw(b"expired@mail", partition=1)
    pipeline.send(make_change(2, 1, "bea@mail", w='say "bea@mail" twice'), headers={"user": "bea@mail"}, partition=0)
    rows = [
        make_change(3, 1, "cy@mail", w="7"),
        make_change(4, 1, "di@mail", op="N"),
        make_change(5, 1, "e", w="99887766554"),
    ]
    output = load_rows(pipeline, *rows, expected_status=3)
    output += pipeline.run_command("rejects replay", "--all", expected_status=3).output
    output += pipeline.run_command("rejects show", "--all").output
    assert "@mail" not in output
    assert not find_in_dump(pipeline.database, "@mail", "99887766554")
    assert all(phrase in output for phrase in ('column "w"', '"small"', "columns.n"))
    assert pipeline.query("select distinct key, value from tidemark.rejects") == [(None, None)]

    pipeline.kafka.delete_records(pipeline.topic, 1, 1)
    pipeline.query("drop view dim_current; alter table dim drop constraint small, alter w type text")
    columns["n"] = {"expression": "0"}
    replay = pipeline.run_command("rejects replay", "--all", expected_status=3)
    assert "4 loaded" in replay.stdout
    assert "1 not replayable" in replay.stdout
    assert pipeline.query_value("select v from dim where id = 3") == mask("cy@mail")


def test_config_that_would_leave_values_readable_stops(create_pipeline):
    contact = make_record_schema("Contact", phone="string")
    schema = make_record_schema("Row", id="long", email="string", contact=contact)
    schema["fields"][1]["aliases"] = ["mailbox"]
    pipeline = create_masked_pipeline(create_pipeline, schema=schema, type=1, updated_at=None, deleted_when=None)
    pipeline.send({"id": 1, "email": "ann@mail", "contact": {"phone": "555-0100"}})
    for columns, phrase in [
        ({"emial": MASK}, 'the source has "email"'),
        ({"mailbox": MASK}, "both names"),
        ({"contact.phone": MASK}, "contact: ignore"),
        ({"email": MASK | {"type": "varchar(40)"}}, "cannot hold 64 characters"),
    ]:
        pipeline.dimension["columns"] = columns
        pipeline.assert_run_stops(phrase)
    pipeline.query("create table dim (scd_key serial, id bigint, email text); insert into dim values (1, 2, 'bo@mail')")
    pipeline.dimension["columns"] = {"email": MASK, "contact": "ignore", "contact.phone": MASK}
    pipeline.assert_run_stops("unmasked values")
    pipeline.query("truncate dim")
    pipeline.run_once()
    assert pipeline.query("select email, contact_phone from dim") == [(mask("ann@mail"), mask("555-0100"))]


def test_unchanged_value_is_masked_once_after_a_key_change(create_pipeline):
    pipeline = create_masked_pipeline(create_pipeline, **DEBEZIUM_SETTINGS, type=1, columns={"id": MASK, "big": MASK})
    producer = EnvelopeProducer(pipeline)
    producer.send("c", 1, 10, {"id": 1, "v": "a", "big": "document"})
    producer.send_old_key(2, 20, 1, 2)
    producer.send_new_key(2, 20, 1, {"id": 2, "v": "a", "big": UNAVAILABLE_VALUE})
    pipeline.run_once()
    assert pipeline.query("select id, big from dim") == [(mask(2), mask("document"))]


def test_lookup_joins_masked_keys_of_other_types(create_pipeline, tmp_path):
    (tmp_path / "sale.csv").write_text("id,buyer\n1,42\n2,43,extra@mail\n")
    pipeline = create_masked_pipeline(create_pipeline, columns={"id": MASK})
    lookups = {"buyer_key": {"dimension": "dim", "key": ["buyer"]}}
    sale = {"table": "sale", "file": "sale.csv", "type": 1, "key": ["id"], "lookups": lookups}
    load_rows(pipeline, make_change(42, 1, "a"))
    pipeline.config["dimensions"].append(sale)
    pipeline.assert_run_stops("is masked")
    sale["columns"] = {"buyer": MASK}
    pipeline.run_once(expected_status=3)
    assert pipeline.query("select v from sale join dim on dim.scd_key = buyer_key") == [("a",)]
    assert not find_in_dump(pipeline.database, "extra@mail")


def test_migration_masks_stored_values(create_pipeline):
    schema = make_record_schema(
        "Row", id="long", v="string", n="long", tags={"type": "array", "items": "long"}, updated_at=TIMESTAMP_TYPE
    )
    columns = {"v": {"policy": "previous"}}
    pipeline = create_masked_pipeline(
        create_pipeline, schema=schema, deleted_when=None, columns=columns, history={"system_time": True}
    )
    events = [
        make_change(1, day, v, n=n, tags=[1])
        for day, v, n in [(1, "a@mail", 7), (2, "b@mail", 7), (3, "c@mail", 7), (5, "c@mail", 8)]
    ]
    load_rows(pipeline, events[0])
    before = pipeline.query_value("select now()")
    load_rows(pipeline, *events[1:], make_change(None, 1, "d@mail"), expected_status=3)
    columns |= {"v": MASK | {"policy": "previous"}, "n": MASK}
    pipeline.assert_run_stops("tidemark migrate")
    pipeline.run_command("migrate", "--yes")
    assert not find_in_dump(pipeline.database, "@mail")
    assert pipeline.query("select v, n from dim_known_at(%s)", [before]) == [(mask("a@mail"), mask(7))]
    load_rows(pipeline, *events, make_change(1, 6, "c@mail", n=8, tags=[1]))
    expected = [(mask("c@mail"), mask("b@mail"), mask(n)) for n in (7, 8)]
    assert pipeline.query("select v, prev_v, n from dim order by valid_from") == expected
