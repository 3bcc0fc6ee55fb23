#include "codecs/avro/writer.h"
#include "tests/unit/base/testing.h"

/* The JSON in this file uses single quotes, which replace_single_quotes converts. */
#define LOGICAL(type, name) "{'type':'" type "','logicalType':'" name "'}"
#define DECIMAL(attributes) "{'logicalType':'decimal','scale':2," attributes "}"
#define RECORD(fields) "{'type':'record','name':'R','fields':[" fields "]}"

static char *replace_single_quotes(Arena *arena, const char *text) {
    char *copy = arena_printf(arena, "%s", text);
    for (char *cursor = copy; (cursor = strchr(cursor, '\''));)
        *cursor = '"';
    return copy;
}

/* Returns the Avro encoding of `value` in hexadecimal, or the error message and hint. */
static const char *encode_to_hex(Arena *arena, const char *schema_text, const char *value) {
    static const ParseOptions PARSE_OPTIONS = {0};
    json_t *schema = json_loads(replace_single_quotes(arena, schema_text), JSON_DECODE_ANY | JSON_ALLOW_NUL, nullptr);
    Error error;
    DatumWriter *writer = datum_writer_new(schema, &PARSE_OPTIONS, &error);
    ExactJson json = {0};
    Buffer out = {0};
    bool ok = writer && exact_json_parse(replace_single_quotes(arena, value), strlen(value), &json, &error) &&
              datum_writer_write(writer, &json, json.root, &out, &error);
    const char *result = ok ? "" : arena_printf(arena, "%s %s", error.message, error.hint);
    for (size_t i = 0; ok && i < out.size; i++)
        result = arena_printf(arena, "%s%02x", result, out.data[i]);
    buffer_free(&out);
    json_decref(json.root);
    datum_writer_free(writer);
    json_decref(schema);
    return result;
}

static void writes_plain_json(void **) {
    static const char *const CASES[][3] = {
        {"'long'", "9223372036854775807", "feffffffffffffffff01"},
        {"'double'", "1.5", "000000000000f83f"},
        {"'float'", "'-Infinity'", "000080ff"},
        {"'string'", "'a\\u0000 12'", "0a6100203132"},
        {"'string'", "''", "00"},
        {"'bytes'", "'\\\\x00ff'", "0400ff"},
        {"['null','int','long','string']", "4294967296", "048080808020"},
        {"['null','int','long','string']", "'1'", "060231"},
        {"['null','int','long']", "{'long':1}", "0402"},
        {"['string','null']", "null", "02"},
        {LOGICAL("int", "date"), "'1970-01-03'", "04"},
        {LOGICAL("int", "time-millis"), "'00:00:01'", "d00f"},
        {LOGICAL("long", "timestamp-millis"), "'1970-01-01T01:00:00.001+01:00'", "02"},
        {LOGICAL("long", "timestamp-nanos"), "'1970-01-01T00:00:00.000000003Z'", "06"},
        {LOGICAL("long", "local-timestamp-micros"), "'1969-12-31 23:59:59.999999'", "01"},
        {DECIMAL("'type':'bytes','precision':3"), "9.99", "0403e7"},
        {DECIMAL("'type':'bytes','precision':9"), "'1.280'", "040080"},
        {DECIMAL("'type':'bytes','precision':9"), "-1.28", "0280"},
        {DECIMAL("'type':'bytes','precision':9"), "0", "0200"},
        {DECIMAL("'type':'bytes','precision':30"), "184467440737095516.17", "12010000000000000001"},
        {DECIMAL("'type':'fixed','name':'F','size':3,'precision':5"), "-1e-2", "ffffff"},
        {"{'type':'array','items':{'type':'enum','name':'E','symbols':['A','B']}}", "['B','A']", "04020000"},
        {"{'type':'map','values':'boolean'}", "{'k':true}", "02026b0100"},
        {RECORD("{'name':'a-b','type':'int','default':7},{'name':'n','type':['int','null']},"
                "{'name':'d','type':" DECIMAL("'type':'bytes','precision':9") ",'default':'\\u0000\\u00ff'}"),
         "{}", "0e020400ff"},
        {RECORD("{'name':'id','type':'int'},{'name':'next','type':['null','R']}"), "{'ID':1,'next':{'id':2}}",
         "02020400"},
    };
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_equal(encode_to_hex(&arena, CASES[i][0], CASES[i][1]), CASES[i][2]);
    arena_free(&arena);
}

static void rejects_lossy_conversions(void **) {
    static const char *const CASES[][3] = {
        {"'int'", "2147483648", "2147483648"},
        {"'long'", "1.5", "1.5"},
        {"'float'", "1e50", "outside the range"},
        {"'int'", "{'a':01}", "not valid JSON at column"},
        {LOGICAL("long", "timestamp-millis"), "'2020-01-01T00:00:00.0001Z'", "finer digits"},
        {LOGICAL("long", "timestamp-nanos"), "'2500-01-01'", "outside the range"},
        {DECIMAL("'type':'bytes','precision':9"), "1.005", "more decimal places"},
        {DECIMAL("'type':'bytes','precision':3"), "10", "more digits"},
        {DECIMAL("'type':'bytes','precision':3"), "'NaN'", "cannot be an Avro decimal"},
        {"{'type':'fixed','name':'F','size':3}", "'ab'", "takes 3 bytes"},
        {RECORD("{'name':'salary','type':'int'}"), "{}", "field \"salary\" is missing"},
        {RECORD("{'name':'salary','type':'int'}"), "{'salry':1}", "no field \"salry\" Did you mean \"salary\"?"},
        {RECORD("{'name':'a','type':'int'}"), "{'a':1,'A':2}", "no field \"A\""},
        {RECORD("{'name':'a','type':['null',{'type':'array','items':'int'}]}"), "{'a':[1,'x']}",
         "field \"a[1]\": the schema's int cannot be text"},
    };
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_contains(encode_to_hex(&arena, CASES[i][0], CASES[i][1]), CASES[i][2]);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(writes_plain_json),
                                       cmocka_unit_test(rejects_lossy_conversions)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
