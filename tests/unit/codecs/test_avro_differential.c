/* Differential test: avro-c encodes random data for random schemas, and the decoder must read the same values as
 * avro-c. */
#include "tests/unit/codecs/fixture.h"

#include <avro.h>
#include <jansson.h>
#include <stdlib.h>

constexpr unsigned SCHEMA_COUNT = 300;
constexpr int RECORDS_PER_SCHEMA = 10;
constexpr int MAX_DEPTH = 3;
constexpr int MAX_MESSAGE_BYTES = 1 << 20;

typedef struct {
    unsigned seed;
    int name_count;
} Random;

static unsigned generate_below(Random *random, unsigned limit) {
    return (unsigned)rand_r(&random->seed) % limit;
}

/* The magnitude is uniformly distributed over the bit widths. */
static int64_t generate_number(Random *random) {
    uint64_t bits = 0;
    for (int i = 0; i < 4; i++)
        bits = bits << 16 | generate_below(random, 1 << 16);
    return (int64_t)bits >> generate_below(random, 64);
}

static void append_random_type(Random *random, Buffer *out, int depth, bool is_in_union);

static void append_random_record(Random *random, Buffer *out, int depth) {
    buffer_printf(out, "{'type':'record','name':'N%d','fields':[", random->name_count++);
    for (unsigned i = 0, count = 1 + generate_below(random, depth ? 3 : 12); i < count; i++) {
        buffer_printf(out, "%s{'name':'f%u','type':", i ? "," : "", i);
        append_random_type(random, out, depth + 1, false);
        buffer_add_byte(out, '}');
    }
    buffer_add_text(out, "]}");
}

static void append_random_type(Random *random, Buffer *out, int depth, bool is_in_union) {
    static const char *const PRIMITIVES[] = {"boolean", "int", "long", "float", "double", "bytes", "string"};
    static const char *const UNIONS[][2] = {
        {"['null',", "]"}, {"[", ",'null']"}, {"['null',", ",{'type':'fixed','size':1,'name':'N%d'}]"}};
    unsigned choice = generate_below(random, depth >= MAX_DEPTH ? 9 : is_in_union ? 12 : 18);
    if (choice < 7) {
        buffer_printf(out, "'%s'", PRIMITIVES[choice]);
    } else if (choice == 7) {
        buffer_printf(out, "{'type':'enum','name':'N%d','symbols':['A','B','C']}", random->name_count++);
    } else if (choice == 8) {
        buffer_printf(out, "{'type':'fixed','name':'N%d','size':%u}", random->name_count++,
                      1 + generate_below(random, 5));
    } else if (choice == 9) {
        append_random_record(random, out, depth);
    } else if (choice < 12) {
        buffer_add_text(out, choice == 10 ? "{'type':'array','items':" : "{'type':'map','values':");
        append_random_type(random, out, depth + 1, false);
        buffer_add_byte(out, '}');
    } else {
        buffer_add_text(out, UNIONS[choice % 3][0]);
        append_random_type(random, out, depth, true);
        buffer_printf(out, UNIONS[choice % 3][1], random->name_count++);
    }
}

static const char *generate_text(Random *random, Arena *arena) {
    static const char *const FRAGMENTS[] = {"a", "word ", "\"", "\\", "\n", "é", "😀", "NULL", "{,}"};
    const char *text = "";
    for (unsigned count = generate_below(random, 8) ? generate_below(random, 5) : 60; count; count--)
        text = arena_printf(arena, "%s%s", text, FRAGMENTS[generate_below(random, COUNT_OF(FRAGMENTS))]);
    return text;
}

static int fill_random_value(Random *random, Arena *arena, avro_value_t *value) {
    avro_schema_t schema = avro_value_get_schema(value);
    avro_value_t child;
    int64_t number = generate_number(random);
    int failed = 0;
    switch (avro_value_get_type(value)) {
    case AVRO_BOOLEAN:
        return avro_value_set_boolean(value, number < 0);
    case AVRO_INT32:
        return avro_value_set_int(value, (int32_t)number);
    case AVRO_INT64:
        return avro_value_set_long(value, number);
    case AVRO_FLOAT:
        return avro_value_set_float(value, (float)(number % 1000) / 4);
    case AVRO_DOUBLE:
        return avro_value_set_double(value, (double)(number % 1000000000) / 7);
    case AVRO_BYTES:
        return avro_value_set_bytes(value, &number, generate_below(random, 9));
    case AVRO_FIXED:
        return avro_value_set_fixed(value, &number, (size_t)avro_schema_fixed_size(schema));
    case AVRO_STRING:
        return avro_value_set_string(value, generate_text(random, arena));
    case AVRO_ENUM:
        return avro_value_set_enum(value, (int)generate_below(random, 3));
    case AVRO_UNION:
        return avro_value_set_branch(value, (int)generate_below(random, (unsigned)avro_schema_union_size(schema)),
                                     &child) ||
               fill_random_value(random, arena, &child);
    case AVRO_RECORD:
        for (size_t i = 0; i < avro_schema_record_size(schema); i++)
            failed |= avro_value_get_by_index(value, i, &child, nullptr) || fill_random_value(random, arena, &child);
        return failed;
    case AVRO_ARRAY:
        for (unsigned count = generate_below(random, 4); count; count--)
            failed |= avro_value_append(value, &child, nullptr) || fill_random_value(random, arena, &child);
        return failed;
    case AVRO_MAP:
        for (unsigned count = generate_below(random, 4); count; count--)
            failed |= avro_value_add(value, arena_printf(arena, "%u%s", count, generate_text(random, arena)), &child,
                                     nullptr, nullptr) ||
                      fill_random_value(random, arena, &child);
        return failed;
    default:
        return avro_value_set_null(value);
    }
}

static avro_value_t get_branch(avro_value_t value) {
    avro_value_t branch = value;
    if (avro_value_get_type(&value) == AVRO_UNION)
        avro_value_get_current_branch(&value, &branch);
    return branch;
}

static avro_value_t get_child(avro_value_t parent, size_t index, const char **name) {
    avro_value_t child = parent;
    assert_false(avro_value_get_by_index(&parent, index, &child, name));
    return child;
}

/* Appends a scalar that avro-c decoded, in PostgreSQL's binary format, and returns its type. */
static Type append_binary(Buffer *out, avro_value_t value) {
    union {
        int32_t int32;
        int64_t int64;
        float float4;
        double float8;
    } number = {};
    const void *data = "";
    size_t size = 0;
    switch (avro_value_get_type(&value)) {
    case AVRO_BOOLEAN:
        avro_value_get_boolean(&value, &number.int32);
        buffer_add_byte(out, (uint8_t)number.int32);
        return (Type){.kind = TYPE_BOOL};
    case AVRO_INT32:
        avro_value_get_int(&value, &number.int32);
        buffer_add_int32(out, number.int32);
        return (Type){.kind = TYPE_INT4};
    case AVRO_FLOAT:
        avro_value_get_float(&value, &number.float4);
        buffer_add_int32(out, number.int32);
        return (Type){.kind = TYPE_FLOAT4};
    case AVRO_INT64:
        avro_value_get_long(&value, &number.int64);
        buffer_add_int64(out, number.int64);
        return (Type){.kind = TYPE_INT8};
    case AVRO_DOUBLE:
        avro_value_get_double(&value, &number.float8);
        buffer_add_int64(out, number.int64);
        return (Type){.kind = TYPE_FLOAT8};
    case AVRO_ENUM:
        avro_value_get_enum(&value, &number.int32);
        buffer_add_text(out, avro_schema_enum_get(avro_value_get_schema(&value), number.int32));
        return (Type){.kind = TYPE_TEXT};
    case AVRO_STRING:
        avro_value_get_string(&value, (const char **)&data, &size);
        buffer_add(out, data, size - 1);
        return (Type){.kind = TYPE_TEXT};
    default:
        if (avro_value_get_type(&value) == AVRO_FIXED)
            avro_value_get_fixed(&value, &data, &size);
        else
            avro_value_get_bytes(&value, &data, &size);
        buffer_add(out, data, size);
        return (Type){.kind = TYPE_BYTEA};
    }
}

static json_t *convert_scalar_to_json(avro_value_t value) {
    Buffer binary = {}, text = {};
    Type type = append_binary(&binary, value);
    value_format(&text, type, (Value){(const uint8_t *)buffer_get_cstring(&binary), (int32_t)binary.size});
    json_t *json = type.kind == TYPE_BOOL           ? json_boolean(*binary.data)
                   : type_kind_is_number(type.kind) ? json_loads(buffer_get_cstring(&text), JSON_DECODE_ANY, nullptr)
                                                    : json_string(buffer_get_cstring(&text));
    buffer_free(&binary);
    buffer_free(&text);
    return json;
}

static json_t *convert_to_json(avro_value_t value) {
    value = get_branch(value);
    avro_type_t type = avro_value_get_type(&value);
    if (type != AVRO_RECORD && type != AVRO_MAP && type != AVRO_ARRAY)
        return type == AVRO_NULL ? json_null() : convert_scalar_to_json(value);
    json_t *json = type == AVRO_ARRAY ? json_array() : json_object();
    size_t count = 0;
    avro_value_get_size(&value, &count);
    for (size_t i = 0; i < count; i++) {
        const char *name = nullptr;
        avro_value_t child = get_child(value, i, &name);
        if (type == AVRO_ARRAY)
            json_array_append_new(json, convert_to_json(child));
        else
            json_object_set_new(json, name, convert_to_json(child));
    }
    return json;
}

static void append_array(Buffer *out, avro_value_t array, TypeKind kind) {
    size_t count = 0;
    avro_value_get_size(&array, &count);
    const int32_t header[] = {count > 0, 0, (int32_t)type_get_oid(kind), (int32_t)count, 1};
    for (size_t i = 0; i < (count ? 5 : 3); i++)
        buffer_add_int32(out, header[i]);
    for (size_t i = 0; i < count; i++) {
        avro_value_t item = get_branch(get_child(array, i, nullptr));
        size_t start = out->size;
        buffer_add_int32(out, -1);
        if (avro_value_get_type(&item) == AVRO_NULL) {
            store_int32(out->data + 4, 1);
        } else {
            assert_int_equal(append_binary(out, item).kind, kind);
            store_int32(out->data + start, (int32_t)(out->size - start - 4));
        }
    }
}

static void assert_value_matches(avro_value_t expected, Type type, Value value) {
    expected = get_branch(expected);
    if (avro_value_get_type(&expected) == AVRO_NULL) {
        assert_int_equal(value.size, SIZE_NULL);
    } else if (type.kind == TYPE_JSONB) {
        json_t *expected_json = convert_to_json(expected);
        json_t *actual_json =
            json_loadb((const char *)value.data + 1, (size_t)value.size - 1, JSON_DECODE_ANY, nullptr);
        assert_true(json_equal(actual_json, expected_json));
        json_decref(actual_json);
        json_decref(expected_json);
    } else {
        Buffer binary = {};
        if (type.is_array)
            append_array(&binary, expected, type.kind);
        else
            assert_int_equal(append_binary(&binary, expected).kind, type.kind);
        assert_int_equal(value.size, binary.size);
        assert_memory_equal(value.data, binary.data, binary.size);
        buffer_free(&binary);
    }
}

static void assert_random_record_matches(Random *random, DecoderFixture *fixture, avro_value_t *record, char *bytes) {
    avro_writer_t writer = avro_writer_memory(bytes, MAX_MESSAGE_BYTES);
    assert_false(avro_value_reset(record) || fill_random_value(random, &fixture->arena, record) ||
                 avro_write(writer, "\0\0\0\0\1", 5) || avro_value_write(writer, record));
    Message message = {.value = {(const uint8_t *)bytes, (size_t)avro_writer_tell(writer)}};
    avro_reader_t reader = avro_reader_memory(bytes + 5, (int64_t)message.value.size - 5);
    assert_false(avro_value_read(reader, record));
    avro_reader_free(reader);
    avro_writer_free(writer);

    Change change;
    assert_true(decoder_decode_value(fixture->decoder, &message, &fixture->arena, &change, &fixture->error));
    assert_int_equal(change.row_schema->field_count, avro_schema_record_size(avro_value_get_schema(record)));
    for (size_t i = 0; i < change.row_schema->field_count; i++)
        assert_value_matches(get_child(*record, i, nullptr), change.row_schema->fields[i].type, change.values[i]);
    message.value.size = generate_below(random, (unsigned)message.value.size);
    assert_false(decoder_decode_value(fixture->decoder, &message, &fixture->arena, &change, &fixture->error));
    assert_int_equal(fixture->error.kind, ERROR_RECORD);
}

static void decoder_matches_avro_c(void **) {
    char *bytes = must_calloc(MAX_MESSAGE_BYTES, 1);
    for (unsigned seed = 0; seed < SCHEMA_COUNT; seed++) {
        Random random = {.seed = seed};
        Buffer text = {};
        append_random_record(&random, &text, 0);
        DecoderFixture fixture = {.schemas = {buffer_get_cstring(&text)}};
        avro_schema_t schema;
        assert_false(avro_schema_from_json_length(replace_single_quotes(&fixture.arena, fixture.schemas[0]), text.size,
                                                  &schema));
        assert_true(fixture_start(&fixture));
        avro_value_iface_t *value_class = avro_generic_class_from_schema(schema);
        avro_value_t record;
        avro_generic_value_new(value_class, &record);
        for (int i = 0; i < RECORDS_PER_SCHEMA; i++)
            assert_random_record_matches(&random, &fixture, &record, bytes);
        avro_value_decref(&record);
        avro_value_iface_decref(value_class);
        avro_schema_decref(schema);
        fixture_free(&fixture);
        buffer_free(&text);
    }
    free(bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(decoder_matches_avro_c)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
