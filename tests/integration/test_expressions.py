"""`expression` and `where`, for each source."""

import dataclasses
import time
from decimal import Decimal

import pytest

from harness.debezium_envelopes import DEBEZIUM_SETTINGS, UNAVAILABLE_VALUE, EnvelopeProducer
from harness.model import compute_history, generate_flat_events
from harness.pipeline import ROW_SCHEMA, WIDE_ROW_SCHEMA
from harness.records import TIMESTAMP_TYPE, make_record_schema, make_timestamp
from harness.rows import make_row

EXIT_USAGE, EXIT_REJECTS = 2, 3


def make_columns(**expressions: str) -> dict:
    return {name: {"expression": sql} for name, sql in expressions.items()}


def make_version(key, start: float, end: float | None, *values) -> tuple:
    return (key, make_timestamp(start), end and make_timestamp(end), *values)


@pytest.fixture(params=["topic", "file", "query"])
def create_source(request, create_pipeline, tmp_path):
    """A factory that returns a pipeline and a function that loads more rows (id, v, seconds). Every id is text."""

    def create(**settings):
        source = {"topic": {}, "file": {"file": "rows-*.csv"}, "query": {"query": "select * from source"}}
        schema = make_record_schema("Row", id="string", v="string", updated_at=TIMESTAMP_TYPE)
        pipeline = create_pipeline(schema=schema, **source[request.param], deleted_when=None, **settings)
        pipeline.query("create table source (id text, v text, updated_at timestamptz)")

        def add_rows(rows):
            lines = "".join(f"{key or ''},{v or ''},{make_timestamp(second)}\n" for key, v, second in rows)
            if request.param == "topic":
                pipeline.send(*(make_row(key and str(key), v, second) for key, v, second in rows), partition=0)
            elif request.param == "file":
                (tmp_path / f"rows-{len(pipeline.program.runs):03}.csv").write_text("id,v,updated_at\n" + lines)
            else:
                pipeline.query("truncate source")
                with (
                    pipeline.database.connect() as connection,
                    connection.cursor().copy("copy source from stdin csv") as copy,
                ):
                    copy.write(lines)

        def load_rows(*rows, command="run", flags=("--once",), expected_status=0):
            add_rows(rows)
            return pipeline.run_command(command, *flags, expected_status=expected_status).output

        return pipeline, load_rows

    return create


def test_results_are_stored_like_fields(create_source):
    columns = make_columns(
        v="upper(v)",
        size="length(v) -- a trailing comment",
        country="(select name from country where country.v = source.v)",
        local_hour="extract(hour from updated_at::timestamptz)::int",
    )
    columns["local_hour"]["policy"] = "carry"
    pipeline, load_rows = create_source(columns=columns, timezone="Asia/Tokyo")
    pipeline.query("create table country as select 'nl' as v, 'Netherlands' as name")
    load_rows((1, "nl", 1), (1, "usa", 3), (1, "USA", 4), (2, None, 1))
    pipeline.query("update country set name = 'Holland'")
    load_rows((1, "fr", 2))
    assert pipeline.read_history("v, size, country, local_hour") == [
        make_version("1", 1, 2, "NL", 2, "Netherlands", 9),
        make_version("1", 2, 3, "FR", 2, None, 9),
        make_version("1", 3, None, "USA", 3, None, 9),
        make_version("2", 1, None, None, None, None, 9),
    ]


def test_result_can_be_the_key_and_the_event_time(create_source):
    columns = make_columns(number="id::int * 10", changed_at="updated_at::timestamptz + interval '1 minute'")
    pipeline, load_rows = create_source(columns=columns, key=["number"], updated_at="changed_at")
    load_rows((1, "b", 2), ("01", "a", 1))
    assert pipeline.read_history() == [make_version(10, 61, 62, "a"), make_version(10, 62, None, "b")]


@pytest.mark.parametrize(("old_sql", "new_sql"), [("id + 1", "id + 2"), (None, "id + 1"), ("id + 1", None)])
def test_changed_key_expression_stops_the_dimension(create_pipeline, old_sql, new_sql):
    pipeline = create_pipeline(columns=make_columns(id=old_sql) if old_sql else {})
    pipeline.send(make_row(1, "a", 1))
    pipeline.run_once()
    history = pipeline.read_history()
    pipeline.dimension["columns"] = make_columns(id=new_sql) if new_sql else {}
    pipeline.send(make_row(1, "b", 2))
    pipeline.assert_run_stops("key_expression_hash", "Restore the setting")
    assert pipeline.read_history() == history


def test_error_rejects_only_its_record(create_source):
    pipeline, load_rows = create_source(columns=make_columns(copy="v", ratio="1000 / v::int"), where="id::int > 0")
    rows = [(key, str(key % 100), 1) for key in range(1, 501)]
    load_rows(*rows, ("x", "1", 1), (-1, "0", 1), expected_status=EXIT_REJECTS)
    assert pipeline.query("select count(*), bool_and(ratio = 1000 / v::int) from dim") == [(495, True)]
    assert pipeline.read_reject_reasons() == [
        *["`columns.ratio.expression`: PostgreSQL: division by zero"] * 5,
        '`where`: PostgreSQL: invalid input syntax for type integer: "x"',
    ]


def test_where_closes_and_reopens_rows(create_source):
    pipeline, load_rows = create_source(where="v <> 'TEST' and id is not null", deletes="ignore")
    load_rows((1, "a", 1), (1, "TEST", 2), (1, "a", 3), (1, None, 4), (2, "TEST", 5), (3, "TEST", 5), (None, "a", 1))
    load_rows((2, "late", 1), (3, "TEST", 1), (1, "TEST", 1.5))
    assert pipeline.read_history() == [
        make_version("1", 1, 1.5, "a"),
        make_version("1", 3, 4, "a"),
        make_version("2", 1, 5, "late"),
    ]


@pytest.mark.parametrize("settings", [{"type": 1}, {"history": {"deleted": "is_deleted"}}], ids=["type 1", "flag"])
def test_where_hides_rows_in_any_order_of_arrival(create_pipeline, settings):
    pipeline = create_pipeline(where="v <> 'TEST'", **settings)
    pipeline.send(make_row(1, "TEST", 2), make_row(2, "a", 1), make_row(3, "a", 2), make_row(4, "TEST", 1))
    pipeline.run_once()
    pipeline.send(make_row(1, "a", 1), make_row(2, "TEST", 2), make_row(3, "TEST", 1))
    pipeline.run_once()
    is_live = "true" if "type" in settings else "is_current and not is_deleted"
    assert pipeline.query(f"select id from dim where {is_live}") == [(3,)]
    assert pipeline.query("select * from dim where v = 'TEST'") == []


def test_check_prints_types_and_dry_run_shows_results(create_source):
    columns = make_columns(size="length(v) * 1.5", address="('10.0.0.' || id)::inet")
    pipeline, load_rows = create_source(columns=columns, where="v <> 'TEST'")
    output = load_rows((1, "ab", 1), command="check", flags=())
    for line in ["where: boolean", "columns.size.expression: numeric", "columns.address.expression: text"]:
        assert f"ok       {line}\n" in output
    assert '"size" numeric' in output
    assert "size=3.0" in (output := load_rows((1, "ab", 1), flags=("--dry-run",)))
    assert "address=10.0.0.1" in output
    assert pipeline.query_value("select to_regclass('dim')") is None


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("upper(vv)", 'column "vv" does not exist'),
        ("v +", "syntax error"),
        ("max(v)", "aggregate functions are not allowed"),
        ("row_number() over ()", "window functions are not allowed"),
        ("unnest(array[1, 2])", "set-returning functions are not allowed"),
        ("to_jsonb(source)", "the entire row"),
        ("nextval('counter')", "read-only transaction"),
        ("v), (1", "an unmatched closing parenthesis"),
        ("v; drop table dim", "a semicolon"),
        ("v, v", "a comma outside parentheses"),
        ("v /* comment", "an unterminated"),
        ("$1", "a positional parameter"),
        ("$$SET_MAX_DATE", "reads the variable"),
    ],
)
def test_invalid_expression_is_a_config_error(create_pipeline, tmp_path, sql, cause):
    (tmp_path / "rows.csv").write_text("id,v,updated_at\n1,a,2020-01-01\n")
    pipeline = create_pipeline(file="rows.csv", deleted_when=None, columns=make_columns(result=sql))
    pipeline.query("create sequence counter")
    for run in [pipeline.run_command("check", expected_status=EXIT_USAGE), pipeline.run_once(expected_status=None)]:
        assert run.exit_status == EXIT_USAGE
        assert "columns.result.expression" in run.output
        assert cause in run.output


def test_where_must_be_boolean_and_able_to_close_rows(create_pipeline):
    pipeline = create_pipeline(where="v", history={"valid_to": False, "current": False})
    pipeline.send(make_row(1, "a", 1))
    assert "`where`: PostgreSQL: argument of WHERE" in pipeline.run_once(expected_status=EXIT_USAGE).output
    pipeline.dimension["where"] = "v = 'b'"
    assert "cannot close a row" in pipeline.run_once(expected_status=EXIT_USAGE).output


def test_names_and_parameters_stay_text(create_pipeline, tmp_path):
    (tmp_path / "rows.csv").write_text('id,"Odd""); Name",FirstName,user\n1,x,y,z\n')
    columns = make_columns(result="""concat("Odd""); Name", FirstName, "FirstName", "user", '$$SUFFIX', $q$);$q$)""")
    pipeline = create_pipeline(file="rows.csv", deleted_when=None, updated_at=None, columns=columns)
    pipeline.run_once("--set", "SUFFIX=')--")
    assert pipeline.query("select result from dim") == [("xyyz')--);",)]
    pipeline.dimension["columns"] = make_columns(result="upper(user)")
    assert "the database role" in pipeline.run_command("check", expected_status=EXIT_USAGE).output


def test_inputs_keep_their_types(create_pipeline):
    schema = make_record_schema(
        "Row",
        id="long",
        price={"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
        tags={"type": "array", "items": "string"},
        address=make_record_schema("Address", city="string"),
    )
    columns = make_columns(total="price * id", tags="tags || 'z'::text", city="address ->> 'city'")
    pipeline = create_pipeline(schema=schema, updated_at=None, deleted_when=None, columns=columns)
    pipeline.send({"id": 2, "price": Decimal("1.25"), "tags": ['a,"b', "NULL"], "address": {"city": "Oslo"}}, {"id": 3})
    pipeline.run_once()
    assert pipeline.query("select total, tags, city from dim order by id") == [
        (Decimal("2.50"), ['a,"b', "NULL", "z"], "Oslo"),
        (None, ["z"], None),
    ]


def test_records_are_evaluated_in_batches_of_bounded_size(create_source):
    columns = make_columns(statement="statement_timestamp()", padding="repeat('x', v::int)")
    pipeline, load_rows = create_source(columns=columns)
    load_rows(*[(key, "1", 1) for key in range(1, 5001)])
    assert pipeline.query_value("select count(distinct statement) from dim") < 50
    load_rows(*[(key, "500000", 1) for key in range(5001, 5101)])
    batch_sizes = "select count(*) from dim where v = '500000' group by statement"
    assert max(pipeline.query(batch_sizes))[0] <= 8


@pytest.mark.parametrize("source", [{"file": "all.csv"}, {"query": "select * from source"}], ids=["file", "query"])
def test_snapshot_uses_the_computed_key(create_pipeline, tmp_path, source):
    columns = make_columns(code="upper(id)", v="v::int") | {"id": "ignore"}
    settings = {"key": ["code"], "updated_at": None, "deleted_when": None, "where": "id is not null and v <> '0'"}
    pipeline = create_pipeline(**source, snapshot="full", columns=columns, **settings)
    pipeline.query("create table source (id text, v text)")

    def load_snapshot(rows, second, expected_status=0):
        (tmp_path / "all.csv").write_text("id,v\n" + "".join(f"{key or ''},{v}\n" for key, v in rows))
        pipeline.query("truncate source")
        for row in rows:
            pipeline.query("insert into source values (%s, %s)", row)
        flags = ["--as-of", make_timestamp(second).isoformat(), "--allow-deletes"]
        return pipeline.run_once(*flags, expected_status=expected_status).output

    load_snapshot([("a", "1"), ("b", "1"), ("c", "1"), ("d", "1"), ("e", "0")], 1)
    load_snapshot([("A", "1"), ("b", "0"), ("d", "bad"), ("e", "0"), (None, "1")], 2, EXIT_REJECTS)
    assert "different rows for the key (A)" in load_snapshot([("a", "1"), ("A", "2")], 3, 1)
    assert pipeline.read_history() == [
        make_version("A", 1, None, 1),
        make_version("B", 1, 2, 1),
        make_version("C", 1, 2, 1),
        make_version("D", 1, None, 1),
    ]


def test_file_keeps_malformed_rows_and_retries_in_order(create_pipeline, tmp_path):
    (tmp_path / "rows.csv").write_text("kind,id,v\nR,1,a\nR,2,b\nR,3,a,extra\nR,4,a\nTOTAL\n")
    columns = make_columns(id="id::int", rank="10 / (select rank from ranks where name = v)")
    settings = {"updated_at": None, "deleted_when": None, "skipped_when": {"field": "kind", "in": ["TOTAL"]}}
    pipeline = create_pipeline(file="rows.csv", columns=columns, **settings)
    pipeline.query("create table ranks (name, rank) as values ('a', 1), ('b', 0)")
    pipeline.run_once(expected_status=EXIT_REJECTS)
    assert len(pipeline.read_reject_reasons()) == 2
    pipeline.query("update ranks set rank = 2 where name = 'b'")
    pipeline.run_once(expected_status=None)
    assert pipeline.query("select id, rank from dim order by id") == [(1, 10), (2, 5), (4, 10)]
    assert len(pipeline.read_reject_reasons()) == 1


def test_replay_evaluates_the_corrected_expression(create_pipeline):
    pipeline = create_pipeline(columns=make_columns(number="v::int"))
    pipeline.send(make_row(1, "1", 1), make_row(1, "#2", 2), make_row(1, "3", 3))
    pipeline.run_once(expected_status=EXIT_REJECTS)
    assert "1 rejected again" in pipeline.run_command("rejects replay", "--all", expected_status=EXIT_REJECTS).output
    pipeline.dimension["columns"] = make_columns(number="ltrim(v, '#')::int")
    pipeline.run_command("rejects replay", "--all")
    assert pipeline.read_history("number") == [
        make_version(1, 1, 2, 1),
        make_version(1, 2, 3, 2),
        make_version(1, 3, None, 3),
    ]
    assert pipeline.read_reject_reasons() == []


def test_condition_can_read_a_result(create_pipeline):
    columns = {"is_gone": {"expression": "v::int < 0", "policy": "ignore"}}
    pipeline = create_pipeline(columns=columns, deleted_when={"field": "is_gone", "in": ["true"]})
    pipeline.send(make_row(1, "1", 1), make_row(1, "-1", 2), make_row(1, "bad", 3))
    pipeline.run_once(expected_status=EXIT_REJECTS)
    assert pipeline.read_history() == [make_version(1, 1, 2, "1")]


def test_deletes_and_tombstones_compute_the_key(create_pipeline):
    pipeline = create_pipeline(
        partition_count=1, columns=make_columns(id="id + 100", size="1 / length(coalesce(v, ''))")
    )
    pipeline.send(*(make_row(key, "a", 1) for key in [1, 2, 3, 101]), make_row(1, None, 2) | {"op": "D"})
    pipeline.send_tombstone({"id": 2}, message_time=make_timestamp(3))
    pipeline.run_once()
    expected = [
        make_version(101, 1, 2, "a"),
        make_version(102, 1, 3, "a"),
        make_version(103, 1, None, "a"),
        make_version(201, 1, None, "a"),
    ]
    assert pipeline.read_history() == expected


def test_tombstone_without_the_inputs_of_the_key_is_rejected(create_pipeline):
    pipeline = create_pipeline(partition_count=1, columns=make_columns(id="id + 100 * length(v)"))
    pipeline.send(make_row(3, "a", 1))
    pipeline.run_once()
    pipeline.send_tombstone({"id": 103})
    pipeline.run_once(expected_status=EXIT_REJECTS)
    assert pipeline.read_reject_reasons() == ["the delete's message key does not hold the dimension's key"]
    assert pipeline.read_history() == [make_version(103, 1, None, "a")]


def test_text_message_key_is_the_replaced_field(create_pipeline):
    schema = make_record_schema("Row", id="string", v="string", updated_at=TIMESTAMP_TYPE)
    pipeline = create_pipeline(schema=schema, deleted_when=None, columns=make_columns(id="upper(id)"))
    pipeline.send(make_row("a", "x", 1), key=b"a")
    pipeline.send_raw(None, b"a", make_timestamp(2))
    pipeline.run_once()
    assert pipeline.read_history() == [make_version("A", 1, 2, "x")]


def test_schema_changes(create_pipeline):
    columns = make_columns(v_size="length(v)", w_size="length(w)", next_id="id + 1") | {"w": "track"}
    narrow_schema = make_record_schema("Row", id="int", v="string", updated_at=TIMESTAMP_TYPE, op="string")
    pipeline = create_pipeline(schema=narrow_schema, partition_count=1, columns=columns)
    pipeline.send(make_row(1, "a", 1))
    pipeline.use_schema(WIDE_ROW_SCHEMA)
    pipeline.send(make_row(1, "a", 2) | {"w": "www"}, make_row(2**40, "a", 1))
    pipeline.use_schema(ROW_SCHEMA)
    pipeline.send(make_row(1, "bb", 3))
    pipeline.run_once()
    assert pipeline.read_history("v_size, w_size, next_id") == [
        make_version(1, 1, 2, 1, None, 2),
        make_version(1, 2, 3, 1, 3, 2),
        make_version(1, 3, None, 2, 3, 2),
        make_version(2**40, 1, None, 1, None, 2**40 + 1),
    ]

    pipeline.dimension["columns"] |= make_columns(both="concat(v, w)")
    pipeline.send(make_row(1, "c", 4))
    pipeline.run_once(expected_status=EXIT_REJECTS)
    assert pipeline.read_reject_reasons() == [
        '`columns.both.expression` reads the field "w", which the record\'s schema lacks'
    ]

    pipeline.use_schema(
        make_record_schema("Row", id="long", v="long", w="string", updated_at=TIMESTAMP_TYPE, op="string")
    )
    pipeline.send(make_row(1, 5, 5))
    output = pipeline.run_once(expected_status=EXIT_USAGE).output
    assert "offset 5: `columns.v_size.expression`" in output
    assert pipeline.read_offsets() == {0: 5}


def test_partial_update_is_not_read_as_null(create_pipeline):
    columns = make_columns(w_size="coalesce(length(w), 0)")
    pipeline = create_pipeline(schema=WIDE_ROW_SCHEMA, null_means_unchanged=["w"], columns=columns)
    pipeline.send(make_row(1, "a", 1) | {"w": "www"}, make_row(1, "b", 2))
    pipeline.run_once()
    assert pipeline.read_history("w_size") == [make_version(1, 1, 2, 3), make_version(1, 2, None, 3)]


def test_toast_placeholder_is_not_read_as_null(create_pipeline):
    # The subquery's `big` is not the field.
    columns = make_columns(size="coalesce(length(big), 0)", label="(select v || big from suffix)")
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS, columns=columns)
    pipeline.query("create table suffix as select '!' as big")
    producer = EnvelopeProducer(pipeline)
    producer.send("c", 1, 10, {"id": 1, "v": "a", "big": "xxx"})
    producer.send("u", 2, 20, {"id": 1, "v": "b", "big": UNAVAILABLE_VALUE})
    pipeline.run_once()
    expected = [make_version(1, 1, 2, 3, "a!"), make_version(1, 2, None, 3, "b!")]
    assert pipeline.read_history("size, label") == expected

    pipeline.dimension["columns"] = make_columns(size="length(concat(v, big))", label="v")
    producer.send("u", 3, 30, {"id": 1, "v": "c", "big": UNAVAILABLE_VALUE})
    pipeline.run_once(expected_status=EXIT_REJECTS)
    pipeline.dimension |= {"columns": columns, "where": "big is not null"}
    producer.send("u", 4, 40, {"id": 1, "v": "d", "big": UNAVAILABLE_VALUE})
    pipeline.run_once(expected_status=EXIT_REJECTS)
    assert pipeline.read_reject_reasons() == [
        '`columns.size.expression` reads the field "big", which the record omits as unchanged',
        '`where` reads the field "big", which the record omits as unchanged',
    ]
    assert pipeline.read_history("size, label") == expected


def test_debezium_where_and_key_computed_from_the_primary_key(create_pipeline):
    columns = make_columns(id="id + 100", size="length(big)")
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS | {"key": ["id"]}, columns=columns, where="v <> 'TEST'")
    producer = EnvelopeProducer(pipeline)
    producer.send("r", 1, 1, {"id": 9, "v": "TEST"})
    for second, v in enumerate(["a", "TEST", "b"], 1):
        producer.send("u", second, 10 * second, {"id": 1, "v": v, "big": "xxx"})
    producer.send("u", 2, 20, {"id": 1, "v": "TEST", "big": "xxx"})
    producer.send_old_key(4, 40, 1, 2)
    producer.send_new_key(4, 40, 1, {"id": 2, "v": "b", "big": UNAVAILABLE_VALUE})
    producer.send("d", 5, 50, {"id": 2})
    pipeline.run_once()
    assert pipeline.read_history("v, size") == [
        make_version(101, 1, 2, "a", 3),
        make_version(101, 3, 4, "b", 3),
        make_version(102, 4, 5, "b", 3),
    ]


def test_debezium_key_computed_from_other_fields_needs_the_before_image(create_pipeline):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS | {"key": ["code"]}, columns=make_columns(code="concat('#', v)"))
    producer = EnvelopeProducer(pipeline)
    producer.send("c", 1, 10, {"id": 1, "v": "a"})
    producer.send("c", 1, 11, {"id": 2, "v": ""})
    producer.send("u", 2, 20, {"id": 1, "v": "b"}, before={"id": 1, "v": "a"})
    producer.send("d", 3, 30, {"id": 1, "v": "b"})
    producer.send("d", 4, 40, {"id": 2, "v": ""})
    pipeline.run_once(expected_status=EXIT_REJECTS)
    assert pipeline.read_reject_reasons() == ['the delete does not carry the key field "code"']
    assert pipeline.read_history("id") == [
        make_version("#", 1, None, 2),
        make_version("#a", 1, 2, 1),
        make_version("#b", 2, 3, 1),
    ]
    producer.send("u", 5, 50, {"id": 2, "v": "c"})
    pipeline.assert_run_stops('does not carry the previous value of the key field "code"')


def test_replacing_an_implicit_key_needs_the_key_setting(create_pipeline):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS, columns=make_columns(id="id + 1"))
    EnvelopeProducer(pipeline).send("c", 1, 10, {"id": 1})
    assert "`key` is not set" in pipeline.run_once(expected_status=EXIT_USAGE).output


def test_quiet_topic_is_loaded_promptly_and_reconnects(create_pipeline):
    pipeline = create_pipeline(columns=make_columns(v="upper(v)"))
    run = pipeline.start()
    pipeline.send(make_row(1, "a", 1))
    pipeline.wait_until_loaded(run)
    started_at = time.monotonic()
    pipeline.send(make_row(1, "b", 2))
    pipeline.wait_until_loaded(run)
    assert time.monotonic() - started_at < 3
    terminated = pipeline.query(
        "select pg_terminate_backend(pid) from pg_stat_activity "
        "where datname = current_database() and query like '%tidemark.mask%' and pid <> pg_backend_pid()"
    )
    assert terminated == [(True,)]
    pipeline.send(make_row(1, "c", 3))
    pipeline.wait_until_loaded(run)
    run.stop()
    assert pipeline.query("select v from dim order by valid_from") == [("A",), ("B",), ("C",)]


def test_changed_reference_table_is_not_a_reject(create_pipeline):
    pipeline = create_pipeline(columns=make_columns(rank="(select rank from ranks)", path="v::jsonpath"))
    pipeline.query("create table ranks as select 1 as rank")
    run = pipeline.start()
    pipeline.send(make_row(1, "$.a", 1), make_row(1, "$.(", 2))
    pipeline.wait_until_loaded(run)
    pipeline.query("alter table ranks alter rank type bigint using 2 ^ 40")
    pipeline.send(make_row(2, "$.a", 1))
    pipeline.wait_until_loaded(run)
    pipeline.query("drop table ranks")
    pipeline.send(make_row(3, "$.a", 1))
    pipeline.kafka.flush()
    run.wait(EXIT_USAGE)
    assert '`columns.rank.expression`: PostgreSQL: relation "ranks" does not exist' in run.output
    assert pipeline.query("select id, rank from dim order by id") == [(1, 1), (2, 2**40)]
    [reason] = pipeline.read_reject_reasons()
    assert reason.startswith("`columns.path.expression`: PostgreSQL: syntax error")


def test_kills_and_late_events_converge_to_the_model(create_pipeline):
    events = generate_flat_events(seed=1, event_count=6000, key_count=200, distinct_dates=True)
    excluded_value = next(event.values[0] for event in events if event.values)
    # The delay makes the kills land while records are buffered.
    columns = make_columns(id="-id", v="v || '!' || pg_sleep((id % 10 = 0)::int * 0.005)")
    pipeline = create_pipeline(columns=columns, where=f"v <> '{excluded_value}'")
    pipeline.config |= {"batch": {"max_events": 100, "max_bytes": "256kB"}}
    pipeline.send_events(events)
    for _ in range(3):
        loaded_count = sum(pipeline.read_offsets().values())
        run = pipeline.start()
        run.wait_until(lambda start=loaded_count: sum(pipeline.read_offsets().values()) > start + 200)
        run.kill()
    assert sum(pipeline.read_offsets().values()) < len(events)
    pipeline.run_once()

    def transform_event(event):
        is_stored = event.values and event.values[0] not in {None, excluded_value}
        return dataclasses.replace(event, key=-event.key, values=(f"{event.values[0]}!",) if is_stored else None)

    assert pipeline.read_history() == compute_history(map(transform_event, events))


def test_resent_snapshot_row_that_fails_where_closes_nothing(create_pipeline):
    pipeline = create_pipeline(**DEBEZIUM_SETTINGS, where="v <> 'TEST'")
    producer = EnvelopeProducer(pipeline)
    for _ in range(2):
        producer.send("r", 1, 1, {"id": 1, "v": "TEST"})
        producer.send("u", 2, 20, {"id": 1, "v": "a"})
        pipeline.run_once()
        assert pipeline.read_history() == [make_version(1, 2, None, "a")]


@pytest.mark.parametrize("snapshot", ["full", None])
def test_repeated_runs_store_nothing_for_rows_that_fail_where(create_pipeline, snapshot):
    sql = "select id from generate_series(1, 10) id"
    pipeline = create_pipeline(query=sql, snapshot=snapshot, updated_at=None, deleted_when=None, where="id > 5")
    pipeline.run_once()
    side_records = pipeline.query("select * from tidemark.side_1 order by 1, 2")
    pipeline.run_once()
    assert pipeline.query("select * from tidemark.side_1 order by 1, 2") == side_records
    assert pipeline.query_value("select count(*) from dim") == 5
