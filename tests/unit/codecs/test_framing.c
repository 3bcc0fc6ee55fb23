#include "tests/unit/codecs/fixture.h"

#include <unistd.h>

#define NUMBER_ROW RECORD("R", FIELD("v", "'int'"))
#define TEXT_ROW RECORD("R", FIELD("v", "'string'"))
#define GUID "x01000102030405060708090a0b0c0d0e0f"

static void decodes_each_framing_or_diagnoses_the_mismatch(void **) {
    static const struct {
        Framing framing;
        const char *header, *header_value, *data, *row, *error;
    } CASES[] = {
        {FRAMING_CONFLUENT, nullptr, nullptr, WITH_ID_1 "5", "5", nullptr},
        {FRAMING_CONFLUENT, nullptr, nullptr, GUID " 5", "5", nullptr},
        {FRAMING_CONFLUENT, "__value_schema_id", GUID, "5", "5", nullptr},
        {FRAMING_CONFLUENT, "__value_schema_id", WITH_ID_2, "'a'", "a", nullptr},
        {FRAMING_CONFLUENT, "__key_schema_id", WITH_ID_2, WITH_ID_1 "5", "5", nullptr},
        {FRAMING_APICURIO, nullptr, nullptr, WITH_ID_1 "5", "5", nullptr},
        {FRAMING_APICURIO, "apicurio.value.contentId", "x0000000000000001", "5", "5", nullptr},
        {FRAMING_APICURIO_LEGACY, "apicurio.value.globalId", "x0000000000000001", "'a'", "a", nullptr},
        {FRAMING_APICURIO_LEGACY, nullptr, nullptr, "x000000000000000001 'a'", "a", nullptr},
        {FRAMING_CONFLUENT, nullptr, nullptr, "x7b7d", nullptr, "JSON text"},
        {FRAMING_CONFLUENT, nullptr, nullptr, "x0000", nullptr, "ends inside the schema id"},
        {FRAMING_CONFLUENT, nullptr, nullptr, "", nullptr, "empty"},
        {FRAMING_CONFLUENT, nullptr, nullptr, "xc3010000000000000000", nullptr, "framing: single-object"},
        {FRAMING_CONFLUENT, nullptr, nullptr, "x030000000000000000000000000000000000", nullptr, "Glue"},
        {FRAMING_CONFLUENT, nullptr, nullptr, "5", nullptr, "framing: bare"},
        {FRAMING_CONFLUENT, "apicurio.value.globalId", "x0000000000000001", "5", nullptr, "framing: apicurio"},
        {FRAMING_APICURIO, "apicurio.value.globalId", "x01", "5", nullptr, "malformed"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        DecoderFixture fixture = {.options = {.value = {.framing = CASES[i].framing}},
                                  .schemas = {NUMBER_ROW, TEXT_ROW}};
        if (CASES[i].header)
            fixture_add_header(&fixture, CASES[i].header, encode_notation(&fixture.arena, CASES[i].header_value));
        assert_int_equal(fixture_decode_value(&fixture, CASES[i].data), CASES[i].row != nullptr);
        if (CASES[i].row)
            assert_string_equal(fixture_format_row(&fixture), CASES[i].row);
        else
            assert_error(&fixture.error, ERROR_RECORD, CASES[i].error);
        fixture_free(&fixture);
    }
}

static void reads_schemas_from_files(void **) {
    static const struct {
        Framing framing;
        int64_t id;
        const char *data, *error;
    } CASES[] = {
        {FRAMING_BARE, -1, "5", nullptr},
        {FRAMING_CONFLUENT, -1, "x0000000063 5", nullptr},
        {FRAMING_CONFLUENT, 99, "x0000000063 5", nullptr},
        {FRAMING_CONFLUENT, 98, "x0000000063 5", "schema id:99: no schema file has this id"},
        {FRAMING_SINGLE_OBJECT, -1, "xc301f319b6c5625037ed 5", nullptr},
        {FRAMING_SINGLE_OBJECT, -1, "xc3010000000000000000 5", "no schema file has this fingerprint"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        DecoderFixture fixture = {};
        SchemaFile file = {write_temporary_file(&fixture.arena, replace_single_quotes(&fixture.arena, NUMBER_ROW)),
                           CASES[i].id};
        fixture.options.value = (SerdeOptions){CASES[i].framing, &file, 1};
        assert_int_equal(fixture_decode_value(&fixture, CASES[i].data), !CASES[i].error);
        if (CASES[i].error)
            assert_error(&fixture.error, ERROR_FATAL, CASES[i].error);
        else
            assert_string_equal(fixture_format_row(&fixture), "5");
        unlink(file.path);
        fixture_free(&fixture);
    }
    DecoderFixture fixture = {.options = {.value = {FRAMING_BARE, &(SchemaFile){"/nonexistent.avsc", -1}, 1}}};
    assert_false(fixture_start(&fixture));
    assert_error(&fixture.error, ERROR_CONFIG, "/nonexistent.avsc");
    fixture_free(&fixture);
}

static void reads_keys(void **) {
    static const char *const CASES[][4] = {
        {NUMBER_ROW, WITH_ID_1 "5", "v", "5"},
        {"'long'", WITH_ID_1 "5", "", "5"},
        {OPTIONAL("'string'"), WITH_ID_1 "1 'a'", "", "a"},
        {"'bytes'", WITH_ID_1 "x0102", "", "\\x0102"},
        {NUMBER_ROW, "x3432", "", "42"},
        {"'string'", WITH_ID_1 "'__debezium_unavailable_value'", "", "__debezium_unavailable_value"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        DecoderFixture fixture = {.options = {.key = {.framing = FRAMING_AS_VALUE}}, .schemas = {CASES[i][0]}};
        assert_true(fixture_decode_key(&fixture, CASES[i][1]));
        assert_string_equal(fixture.change.row_schema->fields[0].name, CASES[i][2]);
        assert_string_equal(fixture_format_row(&fixture), CASES[i][3]);
        assert_false(fixture_decode_key(&fixture, nullptr));
        assert_error(&fixture.error, ERROR_RECORD, "no key");
        fixture_free(&fixture);
    }
}

static const RowSchema *decode_text_key(DecoderFixture *fixture, const char *text) {
    assert_true(fixture_start(fixture));
    Message message = {.key = bytes_from_cstring(text)};
    assert_true(decoder_decode_key(fixture->decoder, &message, &fixture->arena, &fixture->change, &fixture->error));
    return fixture->change.row_schema;
}

static void parses_named_fields_in_text_keys(void **) {
    /* The key, its field names, and its values. A key without named fields is one field with an empty name. */
    static const char *const CASES[][3] = {
        {"Struct{id=1}", "id", "1"},
        {"Struct{id=1,name=a, b=c}", "id|name", "1|a, b=c"},
        {"Struct{a=,b={x}}", "a|b", "|{x}"},
        {"{\"id\":12345678901234567890.10}", "id", "12345678901234567890.10"},
        {"{\"a\":\"\\u00e9\\\"1\", \"b\":true, \"c\":null, \"d\":[1]}", "a|b|c|d", "é\"1|true|NULL|NULL"},
        {"{\"schema\":{\"type\":\"struct\"},\"payload\":{\"id\":-1}}", "id", "-1"},
        {"{\"payload\":1}", "payload", "1"},
        {"Struct{}", "", "Struct{}"},
        {"Struct{id}", "", "Struct{id}"},
        {"Struct{id=1", "", "Struct{id=1"},
        {"{}", "", "{}"},
        {"{\"id\":1", "", "{\"id\":1"},
        {"{\"id\":1,\"id\":2}", "", "{\"id\":1,\"id\":2}"},
    };
    DecoderFixture fixture = {.options = {.key = {.framing = FRAMING_TEXT}}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const RowSchema *schema = decode_text_key(&fixture, CASES[i][0]);
        const char *names = schema->fields[0].name;
        for (size_t field = 1; field < schema->field_count; field++)
            names = arena_printf(&fixture.arena, "%s|%s", names, schema->fields[field].name);
        assert_string_equal(names, CASES[i][1]);
        assert_string_equal(fixture_format_row(&fixture), CASES[i][2]);
        assert_true(schema->is_untyped);
    }
    fixture_free(&fixture);
}

static void text_keys_share_a_bounded_number_of_schemas(void **) {
    DecoderFixture fixture = {.options = {.key = {.framing = FRAMING_AS_VALUE}}};
    const RowSchema *id_schema = decode_text_key(&fixture, "Struct{id=1}");
    for (int i = 1; i < 64; i++)
        assert_string_not_equal(
            decode_text_key(&fixture, arena_printf(&fixture.arena, "Struct{f%d=1}", i))->fields->name, "");
    assert_string_equal(decode_text_key(&fixture, "Struct{f64=1}")->fields->name, "");
    assert_ptr_equal(decode_text_key(&fixture, "{\"id\":2}"), id_schema);
    fixture_free(&fixture);
}

static void reuses_one_row_schema_for_each_writer_schema(void **) {
    DecoderFixture fixture = {.schemas = {NUMBER_ROW, OPTIONAL(TEXT_ROW)}};
    assert_true(fixture_decode_value(&fixture, WITH_ID_1 "5"));
    const RowSchema *first = fixture.change.row_schema;
    assert_true(fixture_decode_value(&fixture, WITH_ID_2 "1 'a'"));
    assert_ptr_not_equal(fixture.change.row_schema, first);
    assert_true(fixture_decode_value(&fixture, WITH_ID_1 "6"));
    assert_ptr_equal(fixture.change.row_schema, first);
    assert_true(fixture_decode_value(&fixture, WITH_ID_2 "0"));
    assert_int_equal(fixture.change.kind, CHANGE_TOMBSTONE);
    assert_true(fixture_decode_value(&fixture, nullptr));
    assert_int_equal(fixture.change.kind, CHANGE_TOMBSTONE);
    fixture_free(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decodes_each_framing_or_diagnoses_the_mismatch),
        cmocka_unit_test(reads_schemas_from_files),
        cmocka_unit_test(reads_keys),
        cmocka_unit_test(parses_named_fields_in_text_keys),
        cmocka_unit_test(text_keys_share_a_bounded_number_of_schemas),
        cmocka_unit_test(reuses_one_row_schema_for_each_writer_schema),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
