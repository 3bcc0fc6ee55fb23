#include <stdlib.h>

#include "codecs/avro/limits.h"
#include "codecs/avro/row.h"
#include "tests/unit/codecs/fixture.h"

#define FIXED(size, attributes) "{'type':'fixed','name':'F','size':" #size attributes "}"
#define DECIMAL(scale) "{'type':'bytes','logicalType':'decimal','precision':64,'scale':" #scale "}"
#define BITS(length)                                                                                                   \
    "{'type':'bytes','connect.name':'io.debezium.data.Bits','connect.parameters':{'length':'" #length "'}}"
#define ENUM "{'type':'enum','name':'E','symbols':['A','B']}"
#define PART(name) FIELD(name, OPTIONAL("'int'")) ","
#define DATE_PARTS PART("year") PART("month") PART("day")
#define CLOCK_PARTS PART("hour") PART("minute") PART("second") FIELD("picoseconds", "'long'") ","
#define STRUCTURED(name, parts)                                                                                        \
    RECORD("io.debezium.time.Structured" name, parts FIELD("specialValue", OPTIONAL("'string'")))
#define VARIABLE_DECIMAL                                                                                               \
    RECORD("io.debezium.data.VariableScaleDecimal", FIELD("scale", "'int'") "," FIELD("value", "'bytes'"))
#define PLACEHOLDER "'__debezium_unavailable_value'"
#define PLACEHOLDER_INTEGERS                                                                                           \
    "28 95 95 100 101 98 101 122 105 117 109 95 117 110 97 118 97 105 108 97 98 108 101 95 118 97 108 117 101 0"

typedef struct {
    const char *schema, *data, *type, *value;
} TypeCase;

static const TypeCase AVRO_TYPES[] = {
    {"'null'", "", "text", "NULL"},
    {"'int'", "-2147483648", "integer", "-2147483648"},
    {"'long'", "-9223372036854775808", "bigint", "-9223372036854775808"},
    {"'float'", "x0000c03f", "real", "1.5"},
    {"'double'", "x000000000000f07f", "double precision", "Infinity"},
    {"'string'", "'größe'", "text", "größe"},
    {"'string'", "b610062", "text", "INVALID"},
    {"'string'", "bc328", "text", "INVALID"},
    {"'bytes'", "b00ff", "bytea", "\\x00ff"},
    {FIXED(2, ""), "x0102", "bytea", "\\x0102"},
    {ENUM, "1", "text", "B"},
    {"['string','null']", "1", "text", "NULL"},
    {"['string','null']", "0 ''", "text", ""},
    {"['long']", "0 4", "bigint", "4"},
    {DECIMAL(2), "b85", "numeric", "-1.23"},
    {DECIMAL(0), "b0100000000000000000000000000000000", "numeric", "340282366920938463463374607431768211456"},
    {"{'type':'bytes','logicalType':'decimal','scale':-1}", "b01", "bytea", "\\x01"},
    {FIXED(2, ",'logicalType':'decimal','precision':4,'scale':3"), "x04ce", "numeric", "1.230"},
    {LOGICAL("bytes", "big-decimal"), "b027b04", "numeric", "1.23"},
    {LOGICAL("string", "uuid"), "'B68A35A7-17AD-35B3-AF2A-AE46EDB4545A'", "uuid",
     "b68a35a7-17ad-35b3-af2a-ae46edb4545a"},
    {LOGICAL("string", "uuid"), "'no'", "uuid", "INVALID"},
    {FIXED(16, ",'logicalType':'uuid'"), "x000102030405060708090a0b0c0d0e0f", "uuid",
     "00010203-0405-0607-0809-0a0b0c0d0e0f"},
    {LOGICAL("int", "date"), "-1", "date", "1969-12-31"},
    {LOGICAL("int", "date"), "-2440588", "date", "4714-11-24 BC"},
    {LOGICAL("int", "date"), "-2440589", "date", "INVALID"},
    {LOGICAL("int", "date"), "2147483647", "date", "INVALID"},
    {LOGICAL("long", "date"), "3", "bigint", "3"},
    {LOGICAL("int", "time-millis"), "1500", "time", "00:00:01.5"},
    /* The range is that of MySQL's TIME. value_convert checks it against the column's type. */
    {LOGICAL("long", "time-micros"), "-1", "time", "-00:00:00.000001"},
    {LOGICAL("long", "time-micros"), "3020399999999", "time", "838:59:59.999999"},
    {LOGICAL("long", "time-micros"), "3020400000000", "time", "INVALID"},
    {LOGICAL("long", "time-micros"), "-3020400000000", "time", "INVALID"},
    {LOGICAL("long", "timestamp-millis"), "1500", "timestamptz", "1970-01-01 00:00:01.5+00"},
    {LOGICAL("long", "timestamp-millis"), "9223372036854775807", "timestamptz", "INVALID"},
    {LOGICAL("long", "timestamp-nanos"), "-1", "timestamptz", "1969-12-31 23:59:59.999999+00"},
    {LOGICAL("long", "local-timestamp-micros"), "253402300799000000", "timestamp", "9999-12-31 23:59:59"},
    {FIXED(12, ",'logicalType':'duration'"), "x0e00000003000000dc050000", "interval",
     "1 year 2 mons 3 days 00:00:01.5"},
    {ARRAY(OPTIONAL("'int'")), "1 1 5 -1 1 0 0", "integer[]", "{5,NULL}"},
    {ARRAY("'string'"), "0", "text[]", "{}"},
    {ARRAY("'string'"), "2 b00 'a' 0", "text[]", "INVALID"},
    {ARRAY(ARRAY("'int'")), "2 1 1 0 0 0", "jsonb", "[[1], []]"},
    {MAP("'double'"), "1 'a\"' x000000000000f87f 0", "jsonb", "{\"a\\\"\": \"NaN\"}"},
    {MAP("'int'"), "1 b00 1 0", "jsonb", "INVALID"},
    {"['null','int','string']", "2 'x'", "jsonb", "\"x\""},
    {"['null','int','string']", "0", "jsonb", "NULL"},
    {RECORD("N", FIELD("a", DECIMAL(2)) "," FIELD("b", LOGICAL("int", "date")) "," FIELD("c", OPTIONAL("'N'"))),
     "b7b 0 0", "jsonb", "{\"a\": 1.23, \"b\": \"1970-01-01\", \"c\": null}"},
};

static const TypeCase DEBEZIUM_TYPES[] = {
    {"{'type':'int','connect.type':'int16'}", "-300", "smallint", "-300"},
    {"{'type':'int','connect.type':'int8'}", "40000", "smallint", "INVALID"},
    {"{'type':'long','connect.name':'org.apache.kafka.connect.data.Timestamp','logicalType':'timestamp-millis'}", "1",
     "timestamp", "1970-01-01 00:00:00.001"},
    {"{'type':'bytes','connect.name':'org.apache.kafka.connect.data.Decimal','connect.parameters':{'scale':'-2'}}",
     "b07", "numeric", "700"},
    {SEMANTIC("int", "time.Date"), "2146033979", "date", "infinity"},
    {SEMANTIC("int", "time.Date"), "-2147472691", "date", "-infinity"},
    {SEMANTIC("long", "time.MicroTime"), "86400000000", "time", "24:00:00"},
    {SEMANTIC("long", "time.NanoTime"), "1999", "time", "00:00:00.000001"},
    {SEMANTIC("long", "time.Timestamp"), "9223372036825200000", "timestamp", "infinity"},
    {SEMANTIC("long", "time.MicroTimestamp"), "-9223372036832400000", "timestamp", "-infinity"},
    {SEMANTIC("long", "time.NanoTimestamp"), "9223372036854775807", "timestamp", "infinity"},
    {SEMANTIC("string", "time.ZonedTimestamp"), "'2020-01-01T01:00:00.1234569+01:00'", "timestamptz",
     "2020-01-01 00:00:00.123456+00"},
    {SEMANTIC("string", "time.ZonedTimestamp"), "'-infinity'", "timestamptz", "-infinity"},
    {SEMANTIC("string", "time.ZonedTimestamp"), "'+10000-01-01T00:00:00Z'", "timestamptz", "10000-01-01 00:00:00+00"},
    {SEMANTIC("string", "time.ZonedTimestamp"), "'-0043-03-15T00:00:00Z'", "timestamptz", "0044-03-15 00:00:00+00 BC"},
    {SEMANTIC("string", "time.ZonedTime"), "'10:00:00.5Z'", "timetz", "10:00:00.5+00"},
    {SEMANTIC("string", "time.IsoDate"), "'2017-09-15Z'", "date", "2017-09-15"},
    {SEMANTIC("string", "time.IsoTime"), "'04:05:11.789Z'", "time", "04:05:11.789"},
    {SEMANTIC("string", "time.IsoTimestamp"), "'2019-07-09T02:28:57Z'", "timestamp", "2019-07-09 02:28:57"},
    {SEMANTIC("string", "time.Interval"), "'P1Y2M3DT4H5M6.78S'", "interval", "1 year 2 mons 3 days 04:05:06.78"},
    {SEMANTIC("string", "time.Interval"), "'P0Y0M-3DT0H0M-0.5S'", "interval", "-3 days -00:00:00.5"},
    {SEMANTIC("long", "time.MicroDuration"), "90000000000", "interval", "25:00:00"},
    {SEMANTIC("int", "time.Year"), "2020", "integer", "2020"},
    {STRUCTURED("Date", DATE_PARTS), "1 2020 1 2 1 29 0", "date", "2020-02-29"},
    {STRUCTURED("Date", DATE_PARTS), "1 2021 1 2 1 29 0", "date", "INVALID"},
    {STRUCTURED("Date", DATE_PARTS), "1 0 1 0 1 0 0", "date", "INVALID"},
    {STRUCTURED("Date", DATE_PARTS), "1 -43 1 3 1 15 0", "date", "0044-03-15 BC"},
    {STRUCTURED("Date", DATE_PARTS), "1 2147483647 1 1 1 1 0", "date", "INVALID"},
    {STRUCTURED("Date", DATE_PARTS), "0 0 0 1 'NEGATIVE_INFINITY'", "date", "-infinity"},
    {STRUCTURED("ZonedTimestampPrecision6", DATE_PARTS CLOCK_PARTS PART("offsetSeconds")),
     "1 2020 1 1 1 1 1 1 1 2 1 3 500000000000 1 3600 0", "timestamptz", "2020-01-01 00:02:03.5+00"},
    {STRUCTURED("ZonedTime", CLOCK_PARTS PART("offsetSeconds")), "1 1 1 2 1 3 0 1 3600 0", "timetz", "01:02:03+01"},
    {STRUCTURED("Duration", PART("years") PART("days") PART("seconds")), "1 1 1 2 1 3 0", "interval",
     "1 year 2 days 00:00:03"},
    {STRUCTURED("Date", PART("era")), "1 1 0", "jsonb", "{\"era\": 1, \"specialValue\": null}"},
    {VARIABLE_DECIMAL, "3 b04cf", "numeric", "1.231"},
    {ARRAY(VARIABLE_DECIMAL), "1 1 b0f 0", "numeric[]", "{1.5}"},
    {BITS(10), "b0502", "varbit", "1000000101"},
    {BITS(4), "b", "varbit", "0000"},
    {BITS(2147483647), "b05", "varbit", "101"},
    {BITS(2), "b05", "varbit", "INVALID"},
    {SEMANTIC("string", "data.Json"), "'{\"a\":1.10}'", "jsonb", "{\"a\": 1.10}"},
    {SEMANTIC("string", "data.Json"), "'{'", "jsonb", "INVALID"},
    {SEMANTIC("string", "data.Xml"), "'<a/>'", "xml", "<a/>"},
    {SEMANTIC("string", "data.Ltree"), "'a.b'", "text", "a.b"},
};

static const TypeCase PLACEHOLDERS[] = {
    {OPTIONAL("'string'"), "1 " PLACEHOLDER, "text", "UNCHANGED"},
    {"'string'", "'__debezium_unavailable_valuE'", "text", "__debezium_unavailable_valuE"},
    {"'bytes'", PLACEHOLDER, "bytea", "UNCHANGED"},
    {SEMANTIC("string", "data.Json"), PLACEHOLDER, "jsonb", "UNCHANGED"},
    {SEMANTIC("string", "data.Json"), "'{\"__debezium_unavailable_value\":\"__debezium_unavailable_value\"}'", "jsonb",
     "UNCHANGED"},
    {MAP(OPTIONAL("'string'")), "1 " PLACEHOLDER " 1 " PLACEHOLDER " 0", "jsonb", "UNCHANGED"},
    {ARRAY(OPTIONAL(SEMANTIC("string", "data.Json"))), "1 1 " PLACEHOLDER " 0", "jsonb[]", "UNCHANGED"},
    {ARRAY("'bytes'"), "1 " PLACEHOLDER " 0", "bytea[]", "UNCHANGED"},
    {ARRAY("'string'"), "2 " PLACEHOLDER " 'a' 0", "text[]", "{__debezium_unavailable_value,a}"},
    {ARRAY("'long'"), PLACEHOLDER_INTEGERS, "bigint[]", "UNCHANGED"},
    {ARRAY(SEMANTIC("int", "time.Date")), PLACEHOLDER_INTEGERS, "date[]", "UNCHANGED"},
    {ARRAY("'int'"), "2 95 95 0", "integer[]", "{95,95}"},
    {ARRAY(SEMANTIC("string", "data.Uuid")), "1 'b68a35a7-17ad-35b3-af2a-ae46edb4545a' 0", "uuid[]", "UNCHANGED"},
};

/* The field "next" verifies that the field under test consumed exactly its own bytes. */
static bool decode_field(DecoderFixture *fixture, const char *type, const char *data) {
    fixture->schemas[0] = arena_printf(&fixture->arena, RECORD("R", FIELD("v", "%s") "," FIELD("next", "'int'")), type);
    return fixture_decode_value(fixture, arena_printf(&fixture->arena, WITH_ID_1 "%s 7", data));
}

static void assert_cases(const TypeCase *cases, size_t count) {
    for (const TypeCase *test = cases; test < cases + count; test++) {
        DecoderFixture fixture = {};
        if (!decode_field(&fixture, test->schema, test->data))
            assert_string_equal(fixture.error.message, test->schema);
        assert_string_equal(fixture_format_row(&fixture), arena_printf(&fixture.arena, "%s|7", test->value));
        assert_string_equal(type_get_name(fixture.change.row_schema->fields[0].type), test->type);
        fixture_free(&fixture);
    }
}

static void reads_avro_types(void **) {
    assert_cases(AVRO_TYPES, COUNT_OF(AVRO_TYPES));
}

static void reads_debezium_types(void **) {
    assert_cases(DEBEZIUM_TYPES, COUNT_OF(DEBEZIUM_TYPES));
}

static void detects_each_encoding_of_the_placeholder(void **) {
    assert_cases(PLACEHOLDERS, COUNT_OF(PLACEHOLDERS));
    DecoderFixture fixture = {.options = {.unavailable_value = "hex:3f3f"}};
    assert_true(decode_field(&fixture, "'string'", "b3f3f"));
    assert_string_equal(fixture_format_row(&fixture), "UNCHANGED|7");
    fixture_free(&fixture);
}

static void detects_an_invalid_byte_at_every_offset(void **) {
    constexpr size_t MAX_TEXT_BYTES = 40;
    DecoderFixture fixture = {.schemas = {RECORD("R", FIELD("v", "'string'") "," FIELD("padding", FIXED(32, "")))}};
    assert_true(fixture_start(&fixture));
    for (size_t size = 1; size <= MAX_TEXT_BYTES; size++)
        for (size_t offset = 0; offset < size; offset++) {
            uint8_t data[6 + MAX_TEXT_BYTES + 32] = {0, 0, 0, 0, 1, (uint8_t)(2 * size)};
            memset(data + 6, 'a', size);
            data[6 + offset] = size % 2 ? 0 : 0xff;
            Message message = {.value = {data, 6 + size + 32}};
            assert_true(
                decoder_decode_value(fixture.decoder, &message, &fixture.arena, &fixture.change, &fixture.error));
            assert_int_equal(fixture.change.values[0].size, SIZE_INVALID);
        }
    fixture_free(&fixture);
}

static void replaces_invalid_text_if_configured(void **) {
    DecoderFixture fixture = {.options = {.replaces_invalid_text = true}};
    assert_true(decode_field(&fixture, "'string'", "b6100ff"));
    assert_string_equal(fixture_format_row(&fixture), "a\uFFFD\uFFFD|7");
    fixture_free(&fixture);
}

static void rejects_corrupt_data_and_invalid_schemas(void **) {
    static const char *const CASES[][3] = {
        {"'boolean'", "x07", "field \"v\": a boolean is neither"},
        {ENUM, "2", "enum index is out of range"},
        {OPTIONAL("'int'"), "-1", "union index is out of range"},
        {"'int'", "2147483648", "exceeds 32 bits"},
        {"'long'", "xffffffffffffffffff7f", "exceeds 64 bits"},
        {"'string'", "-1", "negative"},
        {"'string'", "9000000000", "ends early"},
        {"'double'", "x00", "ends early"},
        {"'int'", "1 1", "left after the last field"},
        {ARRAY("'null'"), "4000001 0", "4000000 nested values"},
        {ARRAY("'null'"), "-9223372036854775808 0 0", "4000000 nested values"},
        {ARRAY(BITS(83886080)), "14 b b b b b b b b b b b b b b 0", "128 MiB"},
        {"'R'", "", "nest deeper"},
        {"'Missing'", "", "field \"v\": type \"Missing\" is not defined"},
        {"[['int']]", "", "contains another union"},
        {RECORD("R", ""), "", "defined twice"},
        {RECORD("N", FIELD("a", "'int'") "," FIELD("a", "'int'")), "", "appears twice"},
        {FIXED(-1, ""), "", "no valid size"},
        {"{", "", "invalid JSON"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        DecoderFixture fixture = {};
        assert_false(decode_field(&fixture, CASES[i][0], CASES[i][1]));
        assert_error(&fixture.error, ERROR_RECORD, CASES[i][2]);
        fixture_free(&fixture);
    }
}

static void rejects_deep_schemas_and_large_messages(void **) {
    DecoderFixture fixture = {};
    const char *type = "'int'";
    for (int i = 0; i < MAX_NESTING_DEPTH; i++)
        type = arena_printf(&fixture.arena, ARRAY("%s"), type);
    assert_false(decode_field(&fixture, type, "0"));
    assert_error(&fixture.error, ERROR_RECORD, "types nest deeper");

    uint8_t *large = must_calloc(MEBIBYTES(MAX_MESSAGE_MIB) + 1, 1);
    Message message = {.value = {large, MEBIBYTES(MAX_MESSAGE_MIB) + 1}};
    assert_false(decoder_decode_value(fixture.decoder, &message, &fixture.arena, &fixture.change, &fixture.error));
    assert_error(&fixture.error, ERROR_RECORD, "limit of 64 MiB");
    free(large);
    fixture_free(&fixture);
}

static void keeps_aliases_and_accepts_defaults_with_nul_or_large_integers(void **) {
    DecoderFixture fixture = {
        .schemas = {RECORD("R", "{'name':'a-b','type':'bytes','default':'\\u0000','aliases':['old']},"
                                "{'name':'c','type':'double','default':99999999999999999999}")}};
    assert_true(fixture_decode_value(&fixture, WITH_ID_1 "b x0000000000000000"));
    assert_int_equal(fixture.change.row_schema->fields[0].alias_count, 1);
    assert_string_equal(fixture.change.row_schema->fields[0].aliases[0], "old");
    fixture_free(&fixture);
}

static void decodes_field_defaults(void **) {
    /* The type, its default, and the decoded value; nullptr if the default is null or does not match the type. */
    static const char *const CASES[][3] = {
        {"'boolean'", "true", "t"},
        {"'int'", "-7", "-7"},
        {"'float'", "1.5", "1.5"},
        {"'double'", "2", "2"},
        {"'string'", "''", ""},
        {"'bytes'", "'\\u0000\\u00ff'", "\\x00ff"},
        {FIXED(2, ""), "'ab'", "\\x6162"},
        {ENUM, "'B'", "B"},
        {DECIMAL(2), "'\\u0085'", "-1.23"},
        {LOGICAL("int", "date"), "1", "1970-01-02"},
        {"['string','null']", "'x'", "x"},
        {OPTIONAL("'long'"), "5", "5"},
        {ARRAY("'int'"), "[1,2]", "{1,2}"},
        {MAP("'int'"), "{'k':1}", "{\"k\": 1}"},
        {RECORD("N", FIELD("a", "'int'") ",{'name':'b','type':'int','default':2}"), "{'a':1}", "{\"a\": 1, \"b\": 2}"},
        {OPTIONAL("'int'"), "null", nullptr},
        {"'int'", "'1'", nullptr},
        {"'int'", "2147483648", nullptr},
        {"'string'", "'\\u0000'", nullptr},
        {FIXED(2, ""), "'abc'", nullptr},
        {ENUM, "'C'", nullptr},
        {RECORD("N", FIELD("a", "'int'")), "{}", nullptr},
        {OPTIONAL("'R'"), "{}", nullptr},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Arena arena = {};
        Error error;
        const char *schema =
            arena_printf(&arena, RECORD("R", "{'name':'v','type':%s,'default':%s}"), CASES[i][0], CASES[i][1]);
        const AvroNode *root =
            avro_schema_parse(&arena, bytes_from_cstring(replace_single_quotes(&arena, schema)), &error);
        assert_non_null(root);
        RowPlan plan;
        row_plan_compile(&plan, &arena, root, nullptr, 0);
        const Field *field = plan.row_schema.fields;
        Buffer text = {};
        if (field->default_value.data)
            value_format(&text, field->type, field->default_value);
        assert_string_equal(field->default_value.data ? buffer_get_cstring(&text) : "no default",
                            CASES[i][2] ? CASES[i][2] : "no default");
        buffer_free(&text);
        arena_free(&arena);
    }
}

static void extracts_nested_fields(void **) {
    static const char *PATHS[] = {"id", "home.nowhere", "HOME.geo.Zip", "home.city"};
    DecoderFixture fixture = {
        .options = {.paths = PATHS, .path_count = COUNT_OF(PATHS)},
        .schemas = {RECORD("R", FIELD("id", "'int'") "," FIELD(
                                    "home", OPTIONAL(RECORD("A", FIELD("city", "'string'") "," FIELD(
                                                                     "geo", RECORD("G", FIELD("zip", "'int'")))))))},
    };
    assert_true(fixture_decode_value(&fixture, WITH_ID_1 "1 1 'Oslo' 150"));
    assert_string_equal(fixture_format_row(&fixture), "1|{\"geo\": {\"zip\": 150}, \"city\": \"Oslo\"}|150|Oslo");
    assert_string_equal(fixture.change.row_schema->fields[2].name, "HOME.geo.Zip");
    assert_true(fixture_decode_value(&fixture, WITH_ID_1 "1 0"));
    assert_string_equal(fixture_format_row(&fixture), "1|NULL|NULL|NULL");
    fixture_free(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_avro_types),
        cmocka_unit_test(reads_debezium_types),
        cmocka_unit_test(detects_each_encoding_of_the_placeholder),
        cmocka_unit_test(detects_an_invalid_byte_at_every_offset),
        cmocka_unit_test(replaces_invalid_text_if_configured),
        cmocka_unit_test(rejects_corrupt_data_and_invalid_schemas),
        cmocka_unit_test(rejects_deep_schemas_and_large_messages),
        cmocka_unit_test(keeps_aliases_and_accepts_defaults_with_nul_or_large_integers),
        cmocka_unit_test(decodes_field_defaults),
        cmocka_unit_test(extracts_nested_fields),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
