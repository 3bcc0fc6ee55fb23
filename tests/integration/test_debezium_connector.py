"""The real PostgreSQL connector: the history must equal the source table as of every statement."""

from harness.debezium_envelopes import DEBEZIUM_SETTINGS, use_example_config
from harness.tables import read_rows_as_of

COLUMN_DEFINITIONS = """
    id int primary key, small smallint, large bigint, single real, double float8, flag boolean,
    price numeric(10, 2) not null default 0, exact numeric, label varchar(20), padded char(5), note text, raw bytea,
    day date, clock time, zoned_clock timetz, stamp timestamp, coarse timestamp(3), instant timestamptz, span interval,
    token uuid, document jsonb, markup xml, address inet, bits bit(10), mood mood, period int4range,
    numbers int[], words text[], tokens uuid[], days date[]"""
TYPICAL_VALUES = r"""
    -32768, 9223372036854775807, 1.5, 0.1, true, 12345678.90, 123456789012345678901234567890.000000001, 'é"x', 'ab',
    'note', '\x00ff', '2020-02-29', '23:59:59.999999', '10:00:00+00', '2020-01-02 03:04:05.678901',
    '2020-01-02 03:04:05.678', '2020-01-02 03:04:05.678901+02', '26:03:04.5', gen_random_uuid(), '{"a": [1, 2.50]}',
    '<a>b</a>', '10.0.0.1/8', B'0010000001', 'glad', '[1,5)', '{1,null,3}', '{a,"b c",null}',
    array[gen_random_uuid()], '{2020-01-01}'"""
# One row each: infinities, years that ISO 8601 writes with a sign, and a pre-Gregorian date.
EXTREME_DATES = ["infinity", "-infinity", "0044-03-15 BC", "12000-01-01", "1500-01-01"]
TOASTED_ASSIGNMENTS = """
    note = repeat('n', 3000), raw = repeat('r', 3000)::bytea, document = to_jsonb(repeat('d', 3000)),
    numbers = array_fill(7, '{900}'), words = array_fill('w'::text, '{900}'), tokens = array_fill(token, '{200}')"""
WIDE_KEY = "a text, b uuid, c date, d numeric(8, 2), e bytea, f timestamp, g bigint, h numeric, i timestamptz"

STATEMENTS_BEFORE_CRASH = [
    f"insert into item values (20, {TYPICAL_VALUES}), (21, {TYPICAL_VALUES})",
    "insert into item (id, day, stamp, coarse, instant) select id + 20, day, stamp, coarse, instant from item "
    "where id between 10 and 19",
    "update item set label = 'changed', single = 'NaN', double = '-Infinity', exact = -0.5 where id in (1, 20)",
    f"update item set {TOASTED_ASSIGNMENTS} where id in (2, 21)",
    "update item set small = 1 where id in (2, 21)",
    "update item set id = 102 where id = 2",
    "update item set id = 103, small = 2 where id = 102; update item set id = 104 where id = 103",
    "update item set small = 3 where id = 1; update item set small = 4 where id = 1; delete from item where id = 20",
    "insert into item (id, label) values (20, 'back')",
    "update wide set g = g + 1",
]
STATEMENTS_AFTER_CRASH = [
    "alter table item add extra text; update item set extra = 'new' where id in (1, 21)",
    "alter table item alter small type bigint; update item set small = 5000000000 where id = 104",
    "update item set id = 121 where id = 21",
    """insert into signal values ('1', 'execute-snapshot', '{"data-collections": ["public.item"]}')""",
    "insert into item (id) values (50); truncate item; insert into item (id, label) values (1, 'fresh'), (51, 'too')",
    "update item set label = 'last' where id = 51",
]


def create_source(source):
    source.query(f"create type mood as enum ('sad', 'glad'); create table item ({COLUMN_DEFINITIONS})")
    source.query(f"create table wide ({WIDE_KEY}, big text, primary key (a, b, c, d, e, f, g, h, i))")
    source.query("create table signal (id text primary key, type text, data text)")
    for column in ("note", "raw", "document", "numbers", "words", "tokens"):
        source.query(f"alter table item alter {column} set storage external")
    source.query("alter table wide alter big set storage external")
    source.query(
        f"insert into item values (1, {TYPICAL_VALUES}), (2, {TYPICAL_VALUES}); insert into item (id) values (3)"
    )
    for key, time in enumerate(EXTREME_DATES, 10):
        source.query(f"insert into item (id, day, stamp, coarse, instant) values ({key}{f', {time!r}' * 4})")
    source.query(
        r"""insert into wide values ('é"x', gen_random_uuid(), '2020-01-02', 12.30, '\x00ff',
            '2020-01-02 03:04:05.678901', 5000000000, 1.5, '2020-01-02 03:04:05.678901Z', repeat('b', 9000))"""
    )


def build_text_select_list(source):
    """Casts the columns to text for exact comparison. Trims numeric scale, which tidemark takes from the value."""
    sql = "select attname, atttypid::regtype::text from pg_attribute where attrelid = 'item'::regclass and attnum > 1"
    expressions = {"numeric": "trim_scale({})::text", "character": "rtrim({})"}
    return ", ".join(
        ["id", *(expressions.get(column_type, "{}::text").format(name) for name, column_type in source.query(sql))]
    )


def count_messages(kafka, topic):
    return sum(kafka.get_end_offsets(topic).values())


def test_history_equals_the_source_after_every_statement(create_database, create_debezium, create_pipeline, kafka):
    source = create_database()
    create_source(source)
    settings = {"skipped.operations": "none", "signal.data.collection": "public.signal"}
    connector = create_debezium(source, settings, partition_count=3, offset_flush_ms=600_000)
    topic, source_states = connector.get_topic("public.item"), []
    pipeline = create_pipeline(topic=topic, **DEBEZIUM_SETTINGS)
    for table, name, scd_type in [("current", "item", 1), ("wide", "wide", 2)]:
        dimension = {
            "table": table,
            "topic": connector.get_topic(f"public.{name}"),
            "format": "debezium",
            "type": scd_type,
        }
        pipeline.config["dimensions"].append(dimension)

    def wait_for_connector():
        signal_topic = connector.get_topic("public.signal")
        token = source.query_value("insert into signal values (gen_random_uuid(), 'log', '{}') returning id").encode()
        connector.wait_until(
            lambda: (
                kafka.list_partitions(signal_topic)
                and any(token in (message.key() or b"") for message in kafka.read_messages(signal_topic))
            ),
            "the connector to catch up",
        )

    def execute_and_record(statement):
        message_count = count_messages(kafka, topic)
        source.query(statement)
        if "execute-snapshot" in statement:
            row_count = source.query_value("select count(*) from item")
            connector.wait_until(
                lambda: count_messages(kafka, topic) >= message_count + row_count, "the incremental snapshot"
            )
        columns = build_text_select_list(source)
        source_states.append(
            (
                statement,
                source.query_value("select now()"),
                columns,
                source.query(f"select {columns} from item order by 1"),
            )
        )

    def load_and_compare():
        wait_for_connector()
        pipeline.run_once()
        for statement, time, columns, rows in source_states:
            assert read_rows_as_of(pipeline, columns, time) == rows, statement
        assert pipeline.query(f"select {columns} from dim where is_current order by 1") == rows
        assert pipeline.query(f"select {columns} from current order by 1") == rows

    execute_and_record("select")
    wait_for_connector()
    connector.restart()  # Saves the snapshot's offset. No later offset is saved before the crash.
    daemon = pipeline.start()
    for statement in STATEMENTS_BEFORE_CRASH:
        execute_and_record(statement)
    wait_for_connector()
    pipeline.wait_until_loaded(daemon)
    daemon.stop()
    load_and_compare()

    connector.crash_and_restart()
    for statement in STATEMENTS_AFTER_CRASH[:4]:
        execute_and_record(statement)
    load_and_compare()
    for statement in STATEMENTS_AFTER_CRASH[4:]:
        execute_and_record(statement)
    load_and_compare()
    assert pipeline.query_value("select sum(repeated) from tidemark.runs where dimension = 'dim'") >= 20
    wide_rows_sql = "select a, b, c, d, e, f, g, h, i, big from wide"
    assert pipeline.query(f"{wide_rows_sql} where is_current") == source.query(wide_rows_sql)
    assert pipeline.read_reject_reasons() == []

    # Reload into an empty database in one run, which reads the partitions in a different order.
    first_history = pipeline.read_history(build_text_select_list(source))
    pipeline.database = create_database()
    pipeline.config["postgres"], pipeline.query = pipeline.database.get_url(), pipeline.database.query
    load_and_compare()
    assert pipeline.read_history(build_text_select_list(source)) == first_history


def test_flattened_records_load_with_the_example_config(create_database, create_debezium, create_pipeline, kafka):
    source = create_database()
    source.query("create table customers (id int primary key, v text not null, big text)")
    source.query("alter table customers alter big set storage external")
    source.query("insert into customers values (1, 'a', repeat('b', 9000)), (2, 'x', null)")
    transform = {
        "type": "io.debezium.transforms.ExtractNewRecordState",
        "delete.tombstone.handling.mode": "rewrite",
        "add.fields": "op,source.ts_ms,source.lsn,source.txId",
        "replace.null.with.default": "false",
    }
    settings = {"transforms": "unwrap"} | {f"transforms.unwrap.{name}": value for name, value in transform.items()}
    connector = create_debezium(source, settings)
    for statement in [
        "update customers set v = 'b' where id = 1",
        "delete from customers where id = 2",
        "update customers set id = 3",
    ]:
        source.query(f"select pg_sleep(0.002); {statement}")
    topic = connector.get_topic("public.customers")
    connector.wait_until(lambda: count_messages(kafka, topic) >= 6, "the changes")
    pipeline = create_pipeline(topic=topic)
    use_example_config(pipeline, "debezium-flattened.yaml")
    pipeline.run_once()
    assert pipeline.query("select id, v, length(big), is_current from dw.customer order by id, valid_from") == [
        (1, "a", 9000, False),
        (1, "b", 9000, False),
        (2, "x", None, False),
        (3, "b", 9000, True),
    ]


def test_one_entry_loads_a_whole_connector_in_json(create_database, create_debezium, create_pipeline, kafka):
    source = create_database()
    create_source(source)
    tables = [f"t{index}" for index in range(48)]

    def create_table(table):
        source.query(
            f"create table {table} (id int primary key, v text); insert into {table} values (1, 'a'), (2, 'a')"
        )

    for table in tables:
        create_table(table)
    settings = {f"{role}.converter": "org.apache.kafka.connect.json.JsonConverter" for role in ("key", "value")}
    settings |= {"provide.transaction.metadata": "true", "heartbeat.interval.ms": 500}
    connector = create_debezium(source, settings)
    pipeline = create_pipeline(topic="unused")
    pattern = rf".*{connector.name}(\.public)?\.?(.*)"
    pipeline.config["dimensions"] = [
        {"topic_pattern": pattern, "table": "dw.{2}", "format": "debezium", "serialization": "json"}
    ]
    del pipeline.config["registry"]
    daemon = pipeline.start()
    for statement in STATEMENTS_BEFORE_CRASH + STATEMENTS_AFTER_CRASH[:3]:
        source.query(statement)
    tables.append("created_later")
    create_table(tables[-1])
    for table in tables:
        source.query(f"update {table} set v = 'b' where id = 1; delete from {table} where id = 2")

    def list_tables():
        return {table for (table,) in pipeline.query("select tablename from pg_tables where schemaname = 'dw'")}

    select_lists = {"item": build_text_select_list(source), "wide": "a, b, c, d, e, f, g, h, i, big"}
    select_lists |= dict.fromkeys(tables, "id, v")
    daemon.wait_until(lambda: list_tables() >= select_lists.keys(), "the tables")
    for table, columns in reversed(select_lists.items()):
        expected = source.query(f"select {columns} from {table} order by 1")
        sql = f"select {columns} from dw.{table} where is_current order by 1"
        daemon.wait_until(lambda sql=sql, expected=expected: pipeline.query(sql) == expected, f"the rows of {table}")
    daemon.wait_until(
        lambda: pipeline.query_value("select sum(skipped) > 0 from tidemark.runs where dimension = 'dw.transaction'")
    )
    daemon.stop()
    assert kafka.list_partitions(f"__debezium-heartbeat.{connector.name}")
    assert list_tables() == select_lists.keys()
    assert pipeline.read_reject_reasons() == []
