#include "tests/unit/codecs/fixture.h"

#define LONG(name) FIELD(name, OPTIONAL("'long'"))
#define TEXT(name) FIELD(name, OPTIONAL("'string'"))
#define ROW RECORD("Value", FIELD("id", "'long'") "," TEXT("v"))
#define IMAGES FIELD("before", OPTIONAL(ROW)) "," FIELD("after", OPTIONAL("'Value'"))
#define TRANSACTION FIELD("transaction", OPTIONAL(RECORD("block", FIELD("id", "'string'"))))
#define ENVELOPE(source)                                                                                               \
    RECORD("a.Envelope",                                                                                               \
           IMAGES "," FIELD("source", RECORD("Source", source)) "," TRANSACTION "," FIELD("op", "'string'"))
#define POSTGRES ENVELOPE(LONG("ts_ms") "," TEXT("db") "," LONG("ts_us") "," LONG("txId") "," LONG("lsn"))
#define MYSQL ENVELOPE(LONG("ts_ms") "," TEXT("gtid") "," TEXT("file") "," LONG("pos") "," LONG("row"))
#define SQL_SERVER ENVELOPE(LONG("ts_ns") "," TEXT("change_lsn") "," TEXT("commit_lsn") "," LONG("event_serial_no"))
#define ORACLE ENVELOPE(LONG("ts_us") "," LONG("commit_ts_ms") "," TEXT("scn") "," TEXT("commit_scn") "," TEXT("rs_id"))
#define FLATTENED_SOURCE LONG("__ts_ms") "," LONG("__source_ts_ms") "," LONG("__lsn")
#define FLATTENED RECORD("Row", LONG("id") "," FLATTENED_SOURCE "," TEXT("__op") "," TEXT("__deleted"))
#define AT_LSN_9 " 1 2 1 'db' 1 2001 1 0 1 9 0 "

static DecoderFixture make_debezium_fixture(const char *schema) {
    return (DecoderFixture){.options = {.format = FORMAT_DEBEZIUM}, .schemas = {schema}};
}

static void reads_each_operation(void **) {
    static const struct {
        const char *data, *row;
        ChangeKind kind;
    } CASES[] = {
        {WITH_ID_1 "0 1 1 1 'a'" AT_LSN_9 "'c'", "1|a", CHANGE_UPSERT},
        {WITH_ID_1 "1 1 1 b00 1 1 1 'b'" AT_LSN_9 "'u'", "1|b", CHANGE_UPSERT},
        {WITH_ID_1 "0 1 1 1 'a'" AT_LSN_9 "'r'", "1|a", CHANGE_READ},
        {WITH_ID_1 "1 4 0 0" AT_LSN_9 "'d'", "4|NULL", CHANGE_DELETE},
        {WITH_ID_1 "0 0" AT_LSN_9 "'d'", "", CHANGE_DELETE},
        {WITH_ID_1 "0 0" AT_LSN_9 "'t'", "", CHANGE_TRUNCATE},
        {WITH_ID_1 "0 0" AT_LSN_9 "'m'", "", CHANGE_CONTROL},
    };
    DecoderFixture fixture = make_debezium_fixture(POSTGRES);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_true(fixture_decode_value(&fixture, CASES[i].data));
        assert_int_equal(fixture.change.kind, CASES[i].kind);
        assert_string_equal(fixture_format_row(&fixture), CASES[i].row);
        assert_int_equal(fixture.change.source_time, 2001);
        assert_int_not_equal(fixture.change.transaction, 0);
        assert_int_equal(fixture.change.position.is_known, CASES[i].kind != CHANGE_READ);
        assert_int_equal(fixture.change.position.parts[0], CASES[i].kind == CHANGE_READ ? 0 : 9);
        assert_false(fixture.change.key_changed);
    }
    assert_false(fixture_decode_value(&fixture, WITH_ID_1 "0 0" AT_LSN_9 "'u'"));
    assert_error(&fixture.error, ERROR_RECORD, "after is null");
    assert_false(fixture_decode_value(&fixture, WITH_ID_1 "0 0" AT_LSN_9 "'x'"));
    assert_error(&fixture.error, ERROR_RECORD, "op is none of");
    assert_false(fixture_decode_value(&fixture, WITH_ID_1 "0 0 1"));
    assert_error(&fixture.error, ERROR_RECORD, "ends early");
    fixture_free(&fixture);
}

/* `sources` must be in log order and have the timestamp 2 ms. Only the first two belong to one transaction. */
static void assert_log_order(const char *schema, const char *const *sources, size_t count) {
    DecoderFixture fixture = make_debezium_fixture(schema);
    Change previous = {};
    for (size_t i = 0; i < count; i++) {
        assert_true(
            fixture_decode_value(&fixture, arena_printf(&fixture.arena, WITH_ID_1 "0 1 1 0 %s 'u'", sources[i])));
        assert_true(fixture.change.position.is_known);
        assert_int_equal(log_position_compare(&fixture.change.position, &previous.position), 1);
        assert_int_equal(fixture.change.source_time, 2000);
        if (i <= 2)
            assert_int_equal(fixture.change.transaction == previous.transaction, i == 1);
        previous = fixture.change;
    }
    fixture_free(&fixture);
}

static void orders_log_positions_of_each_connector(void **) {
    static const char *const BINLOG[] = {
        "1 2 1 'u:1' 1 'bin.999999' 1 400 1 0 0",
        "1 2 1 'u:1' 1 'bin.999999' 1 400 1 1 0",
        "1 2 1 'u:2' 1 'bin.999999' 1 500 1 0 0",
        "1 2 0 1 'bin.1000000' 1 4 1 0 0",
    };
    static const char *const LSNS[] = {
        "1 2000999 1 '00000027:0000ffff:ffff' 1 '00000028:00000758:0005' 1 1 0",
        "1 2000999 1 '00000027:0000ffff:ffff' 1 '00000028:00000758:0005' 1 2 0",
        "1 2000999 1 '00000026:0000ffff:ffff' 1 '00000028:00000758:000a' 1 1 0",
        "1 2000999 1 '00000026:00010000:0001' 1 '00000028:00000758:000a' 1 1 0",
        "1 2000999 1 '00000001:00000000:0001' 1 '00000028:00000759:0001' 1 1 0",
    };
    /* Db2 has the fields of SQL Server, with LSNs of 16 bytes. */
    static const char *const DB2_LSNS[] = {
        "1 2000999 1 '00000000:0000175c:ffffffffffffffff' 1 '00000000:0000175d:0000000000047b5e' 0 0",
        "1 2000999 1 '00000000:0000175d:0000000000000001' 1 '00000000:0000175d:0000000000047b5e' 0 0",
        "1 2000999 1 '00000000:00000001:0000000000000001' 1 '00000000:0000175d:0000000000047b5f' 0 0",
        "1 2000999 1 '00000000:00000001:0000000000000001' 1 '00000001:00000000:0000000000000000' 0 0",
    };
    static const char *const SCNS[] = {
        "1 1 1 2 1 '90' 1 '99' 1 ' 0x0000a1.00000fff.01f0 ' 1 't1'",
        "1 1 1 2 1 '90' 1 '99' 1 '0x0000a2.00000002.0010' 1 't1'",
        "1 1 1 2 1 '80' 1 '100' 0 1 't2'",
    };
    assert_log_order(MYSQL, BINLOG, COUNT_OF(BINLOG));
    assert_log_order(SQL_SERVER, LSNS, COUNT_OF(LSNS));
    assert_log_order(SQL_SERVER, DB2_LSNS, COUNT_OF(DB2_LSNS));
    assert_log_order(ORACLE, SCNS, COUNT_OF(SCNS));
}

/* Decodes an update whose source block is `source`. */
static Change decode_update(DecoderFixture *fixture, const char *source) {
    assert_true(fixture_decode_value(fixture, arena_printf(&fixture->arena, WITH_ID_1 "0 1 1 0 %s 0 'u'", source)));
    return fixture->change;
}

static LogPosition decode_binlog_position(DecoderFixture *fixture, const char *gtid, int file_number) {
    const char *source = arena_printf(&fixture->arena, "1 2 1 '%s' 1 'bin.%06d' 1 4 1 0", gtid, file_number);
    return decode_update(fixture, source).position;
}

static void gtids_order_positions_across_a_failover(void **) {
    /* The earlier GTID is in file 9 of the old server, and the later one in file 1 of the new server. */
    static const struct {
        const char *earlier, *later;
        bool is_comparable;
        int order;
    } CASES[] = {
        {"3e11fa47-71ca:9", "3e11fa47-71ca:10", true, -1},
        {"3e11fa47-71ca:tag:9", "3e11fa47-71ca:tag:10", true, -1},
        {"0-1-9", "0-2-10", true, -1}, /* MariaDB: another server in the same domain */
        {"0-1-9", "1-1-10", false, 0},
        {"3e11fa47-71ca:9", "3e11fa47-71cb:10", false, 0},
        {"3e11fa47-71ca:9", "3e11fa47-71ca:tag:10", false, 0},
        {"3e11fa47-71ca:9", "3e11fa47-71ca:x", true, 1}, /* malformed, so the files are compared */
    };
    DecoderFixture fixture = make_debezium_fixture(MYSQL);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        LogPosition earlier = decode_binlog_position(&fixture, CASES[i].earlier, 9);
        LogPosition later = decode_binlog_position(&fixture, CASES[i].later, 1);
        assert_int_equal(log_position_is_comparable(&earlier, &later), CASES[i].is_comparable);
        if (CASES[i].is_comparable)
            assert_int_equal(log_position_compare(&earlier, &later), CASES[i].order);
        assert_false(log_position_has_same_gtid(&earlier, &later));
        LogPosition redelivered = decode_binlog_position(&fixture, CASES[i].earlier, 1);
        assert_true(log_position_has_same_gtid(&earlier, &redelivered));
    }
    fixture_free(&fixture);
}

/* SQL Server sends a deferred update as deletes and inserts whose positions differ only in command_id. */
static void command_id_is_the_sequence_within_a_transaction(void **) {
    DecoderFixture fixture =
        make_debezium_fixture(ENVELOPE(TEXT("change_lsn") "," TEXT("commit_lsn") "," LONG("command_id")));
    Change first = decode_update(&fixture, "1 '00000027:00000001:0001' 1 '00000028:00000758:0005' 1 1");
    Change second = decode_update(&fixture, "1 '00000027:00000001:0001' 1 '00000028:00000758:0005' 1 2");
    assert_int_equal(first.position.sequence, 1);
    assert_int_equal(second.position.sequence, 2);
    assert_int_equal(log_position_compare(&first.position, &second.position), 0);
    assert_int_equal(first.transaction, second.transaction);
    assert_false(decode_update(&fixture, "1 '00000027:00000001:0001' 1 'not an LSN' 1 3").position.is_known);
    fixture_free(&fixture);
}

static void reads_snapshot_markers_and_the_source_table(void **) {
    static const struct {
        const char *snapshot;
        SnapshotMarker marker;
    } CASES[] = {
        {"1 'first'", SNAPSHOT_MARKER_FIRST}, {"1 'first_in_data_collection'", SNAPSHOT_MARKER_FIRST},
        {"1 'true'", SNAPSHOT_MARKER_MIDDLE}, {"1 'last_in_data_collection'", SNAPSHOT_MARKER_LAST},
        {"1 'last'", SNAPSHOT_MARKER_LAST},   {"1 'incremental'", SNAPSHOT_MARKER_NONE},
        {"1 'false'", SNAPSHOT_MARKER_NONE},  {"0", SNAPSHOT_MARKER_NONE},
    };
    DecoderFixture fixture = make_debezium_fixture(ENVELOPE(TEXT("snapshot") "," TEXT("table") "," TEXT("db")));
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *data = arena_printf(&fixture.arena, WITH_ID_1 "0 1 1 0 %s 1 't' 1 'd' 0 'r'", CASES[i].snapshot);
        assert_true(fixture_decode_value(&fixture, data));
        assert_int_equal(fixture.change.snapshot_marker, CASES[i].marker);
        const Bytes *table = fixture.change.source_table;
        assert_true(bytes_equal_cstring(table[0], "d") && !table[1].size && bytes_equal_cstring(table[2], "t"));
    }
    fixture_free(&fixture);
}

static void reads_flattened_records(void **) {
    static const struct {
        const char *data; /* __op and __deleted */
        ChangeKind kind;
        bool is_insert;
    } CASES[] = {
        {"1 'c' 1 'false'", CHANGE_UPSERT, true}, {"1 'u' 0", CHANGE_UPSERT, false},    {"1 'r' 0", CHANGE_READ, false},
        {"1 'd' 0", CHANGE_DELETE, false},        {"0 1 'true'", CHANGE_DELETE, false}, {"0 0", CHANGE_UPSERT, false},
    };
    DecoderFixture fixture = make_debezium_fixture(FLATTENED);
    const Change *change = &fixture.change;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_true(fixture_decode_value(&fixture,
                                         arena_printf(&fixture.arena, WITH_ID_1 "1 7 1 5 1 2 1 9 %s", CASES[i].data)));
        assert_int_equal(change->kind, CASES[i].kind);
        assert_int_equal(change->is_insert, CASES[i].is_insert);
        assert_int_equal(value_get_integer(change->values[0]), 7);
        assert_int_equal(change->source_time, 2 * MILLISECOND);
        assert_int_equal(change->position.parts[0], CASES[i].kind == CHANGE_READ ? 0 : 9);
    }
    for (size_t i = 0; i < change->row_schema->field_count; i++)
        assert_int_equal(change->row_schema->fields[i].is_connector_metadata, i > 0);
    assert_false(fixture_decode_value(&fixture, WITH_ID_1 "1 7 1"));
    assert_error(&fixture.error, ERROR_RECORD, "field \"__ts_ms\": the data ends early");
    fixture_free(&fixture);
}

static void flattened_ts_ms_is_not_the_source_time(void **) {
    DecoderFixture fixture = make_debezium_fixture(RECORD("db.public.t.Value", LONG("id") "," LONG("__ts_ms")));
    assert_true(fixture_decode_value(&fixture, WITH_ID_1 "1 7 1 5"));
    assert_int_equal(fixture.change.kind, CHANGE_UPSERT);
    assert_int_equal(fixture.change.source_time, INSTANT_NONE);
    assert_false(fixture.change.position.is_known);
    fixture_free(&fixture);
}

static void format_mismatch_names_the_correct_setting(void **) {
    DecoderFixture flat = {.schemas = {POSTGRES}};
    assert_false(fixture_decode_value(&flat, WITH_ID_1 "0"));
    assert_error(&flat.error, ERROR_FATAL, "`format: debezium`");
    fixture_free(&flat);

    DecoderFixture envelope = make_debezium_fixture(ROW);
    envelope.schemas[1] = RECORD("io.debezium.connector.common.Heartbeat", FIELD("ts_ms", "'long'"));
    assert_false(fixture_decode_value(&envelope, WITH_ID_1 "1 0"));
    assert_error(&envelope.error, ERROR_FATAL, "`format: flat`");
    assert_true(fixture_decode_value(&envelope, WITH_ID_2 "5"));
    assert_int_equal(envelope.change.kind, CHANGE_CONTROL);
    fixture_free(&envelope);
}

static void row_with_the_fields_of_a_control_message_is_not_skipped(void **) {
    DecoderFixture fixture = make_debezium_fixture(RECORD("crm.public.ticks.Value", FIELD("ts_ms", "'long'")));
    assert_true(fixture_decode_value(&fixture, WITH_ID_1 "5"));
    assert_int_equal(fixture.change.kind, CHANGE_UPSERT);
    fixture_free(&fixture);
}

static void reads_the_old_key_in_each_form(void **) {
    static const char *const DECIMAL = "{'type':'bytes','logicalType':'decimal','scale':2}";
    const struct {
        const char *type, *new_key, *header, *row;
    } CASES[] = {
        {"'string'", "'n'", "{\"id\":1,\"k\":\"a,\\\"}\n\"}", "1|a,\"}\n"},
        {"'string'", "'n'", "{\"schema\":{\"fields\":[{\"field\":\"id\"}]},\"payload\":{\"k\":\"x\",\"id\":1}}", "1|x"},
        {"'string'", "'n'", "Struct{id=1,k=a,b}}", "1|a,b}"},
        {"'string'", "'n'", "Struct{id=1,k=a,k=b}", nullptr},
        {"'string'", "'n'", "{ \"\\u006b\": \"\\ud83d\\ude00\" , \"id\": 1}", "1|😀"},
        {"'string'", "'n'", "{\"id\":1,\"k\":\"\\u0000\"}", nullptr},
        {"'string'", "'n'", "{\"id\":1,\"k\":\"a\"b}", nullptr},
        {"'string'", "'n'", "{\"id\":1,\"k\":\"a\\\"}", nullptr},
        {"'string'", "'n'", "{\"id\":1}", nullptr},
        {"'string'", "'n'", "{\"id\":1.5,\"k\":\"x\"}", nullptr},
        {"'string'", "'n'", "1", nullptr},
        {"'bytes'", "b", "{\"id\":1,\"k\":\"AQI=\"}", "1|\\x0102"},
        {DECIMAL, "b01", "{\"id\":1,\"k\":12345678901234567890.12}", "1|12345678901234567890.12"},
        {DECIMAL, "b01", "{\"id\":1,\"k\":\"ew==\"}", "1|1.23"},
        {LOGICAL("int", "date"), "0", "{\"id\":1,\"k\":2020-01-31}", "1|2020-01-31"},
        {SEMANTIC("long", "time.MicroTimestamp"), "0", "{\"id\":1,\"k\":1500000}", "1|1970-01-01 00:00:01.5"},
        {RECORD("io.debezium.data.VariableScaleDecimal", FIELD("scale", "'int'") "," FIELD("value", "'bytes'")),
         "0 b01", "{\"id\":1,\"k\":{\"scale\":1,\"value\":\"ew==\"}}", "1|12.3"},
        {"'long'", "0", nullptr, "3|4"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        DecoderFixture fixture = {.schemas = {nullptr, RECORD("Key", FIELD("k", "'int'") "," FIELD("id", "'int'"))}};
        Arena *arena = &fixture.arena;
        fixture.schemas[0] =
            arena_printf(arena, RECORD("Key", FIELD("id", "'long'") "," FIELD("k", "%s")), CASES[i].type);
        fixture_add_header(&fixture, "__debezium.oldkey",
                           CASES[i].header ? bytes_from_cstring(CASES[i].header)
                                           : encode_notation(arena, WITH_ID_2 "4 3"));
        assert_true(fixture_decode_value(&fixture, WITH_ID_2 "0 0"));
        assert_true(fixture.change.key_changed);
        assert_true(fixture_decode_key(&fixture, arena_printf(arena, WITH_ID_1 "2 %s", CASES[i].new_key)));
        const RowSchema *row_schema = fixture.change.row_schema;
        if (decoder_decode_old_key(fixture.decoder, &fixture.message, row_schema, arena, &fixture.change,
                                   &fixture.error)) {
            assert_ptr_equal(fixture.change.row_schema, row_schema);
            assert_string_equal(fixture_format_row(&fixture), CASES[i].row ? CASES[i].row : "an error");
        } else {
            assert_error(&fixture.error, ERROR_RECORD, CASES[i].row ? "no error" : "header.converter");
        }
        fixture_free(&fixture);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_each_operation),
        cmocka_unit_test(orders_log_positions_of_each_connector),
        cmocka_unit_test(gtids_order_positions_across_a_failover),
        cmocka_unit_test(command_id_is_the_sequence_within_a_transaction),
        cmocka_unit_test(reads_snapshot_markers_and_the_source_table),
        cmocka_unit_test(reads_flattened_records),
        cmocka_unit_test(flattened_ts_ms_is_not_the_source_time),
        cmocka_unit_test(format_mismatch_names_the_correct_setting),
        cmocka_unit_test(row_with_the_fields_of_a_control_message_is_not_skipped),
        cmocka_unit_test(reads_the_old_key_in_each_form),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
