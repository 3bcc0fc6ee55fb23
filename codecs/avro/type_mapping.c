#include "codecs/avro/type_mapping.h"

#include <stdlib.h>

#include "codecs/avro/temporal.h"

/* Ticks per second. */
constexpr int32_t MILLIS = 1'000;
constexpr int32_t MICROS = 1'000'000;
constexpr int32_t NANOS = 1'000'000'000;

constexpr int32_t MAX_BIT_COUNT = 83'886'080; /* PostgreSQL's limit */

typedef struct {
    const char *name;
    AvroKind kind;
    DecodeKind decode_kind;
    TypeKind type;
    int32_t ticks_per_second;
    size_t size; /* the required size of a fixed; 0 for any size */
} TypeMapping;

#define CONNECT(name) "org.apache.kafka.connect.data." name
#define DEBEZIUM(name) "io.debezium." name

static const TypeMapping BASE_TYPES[] = {
    {"", AVRO_KIND_NULL, DECODE_NULL, TYPE_TEXT, 0, 0},       {"", AVRO_KIND_BOOLEAN, DECODE_BOOL, TYPE_BOOL, 0, 0},
    {"", AVRO_KIND_INT, DECODE_INT4, TYPE_INT4, 0, 0},        {"", AVRO_KIND_LONG, DECODE_INT8, TYPE_INT8, 0, 0},
    {"", AVRO_KIND_FLOAT, DECODE_FLOAT4, TYPE_FLOAT4, 0, 0},  {"", AVRO_KIND_BYTES, DECODE_BYTES, TYPE_BYTEA, 0, 0},
    {"", AVRO_KIND_DOUBLE, DECODE_FLOAT8, TYPE_FLOAT8, 0, 0}, {"", AVRO_KIND_STRING, DECODE_TEXT, TYPE_TEXT, 0, 0},
    {"", AVRO_KIND_ENUM, DECODE_ENUM, TYPE_TEXT, 0, 0},       {"", AVRO_KIND_FIXED, DECODE_BYTES, TYPE_BYTEA, 0, 0},
};

static const TypeMapping CONNECT_TYPES[] = {
    {"int8", AVRO_KIND_INT, DECODE_INT2, TYPE_INT2, 0, 0},
    {"int16", AVRO_KIND_INT, DECODE_INT2, TYPE_INT2, 0, 0},
};

static const TypeMapping LOGICAL_TYPES[] = {
    {"decimal", AVRO_KIND_BYTES, DECODE_DECIMAL, TYPE_NUMERIC, 0, 0},
    {"decimal", AVRO_KIND_FIXED, DECODE_DECIMAL, TYPE_NUMERIC, 0, 0},
    {"big-decimal", AVRO_KIND_BYTES, DECODE_BIG_DECIMAL, TYPE_NUMERIC, 0, 0},
    {"uuid", AVRO_KIND_STRING, DECODE_PARSED, TYPE_UUID, 0, 0},
    {"uuid", AVRO_KIND_FIXED, DECODE_BYTES, TYPE_UUID, 0, 16},
    {"date", AVRO_KIND_INT, DECODE_DATE, TYPE_DATE, 0, 0},
    {"time-millis", AVRO_KIND_INT, DECODE_TIME, TYPE_TIME, MILLIS, 0},
    {"time-micros", AVRO_KIND_LONG, DECODE_TIME, TYPE_TIME, MICROS, 0},
    {"timestamp-millis", AVRO_KIND_LONG, DECODE_TIMESTAMP, TYPE_TIMESTAMPTZ, MILLIS, 0},
    {"timestamp-micros", AVRO_KIND_LONG, DECODE_TIMESTAMP, TYPE_TIMESTAMPTZ, MICROS, 0},
    {"timestamp-nanos", AVRO_KIND_LONG, DECODE_TIMESTAMP, TYPE_TIMESTAMPTZ, NANOS, 0},
    {"local-timestamp-millis", AVRO_KIND_LONG, DECODE_TIMESTAMP, TYPE_TIMESTAMP, MILLIS, 0},
    {"local-timestamp-micros", AVRO_KIND_LONG, DECODE_TIMESTAMP, TYPE_TIMESTAMP, MICROS, 0},
    {"local-timestamp-nanos", AVRO_KIND_LONG, DECODE_TIMESTAMP, TYPE_TIMESTAMP, NANOS, 0},
    {"duration", AVRO_KIND_FIXED, DECODE_DURATION, TYPE_INTERVAL, 0, 12},
};

static const TypeMapping SEMANTIC_TYPES[] = {
    {CONNECT("Decimal"), AVRO_KIND_BYTES, DECODE_DECIMAL, TYPE_NUMERIC, 0, 0},
    {CONNECT("Date"), AVRO_KIND_INT, DECODE_DATE, TYPE_DATE, 0, 0},
    {CONNECT("Time"), AVRO_KIND_INT, DECODE_TIME, TYPE_TIME, MILLIS, 0},
    {CONNECT("Timestamp"), AVRO_KIND_LONG, DECODE_TIMESTAMP, TYPE_TIMESTAMP, MILLIS, 0},
    {DEBEZIUM("time.Date"), AVRO_KIND_INT, DECODE_DATE, TYPE_DATE, 0, 0},
    {DEBEZIUM("time.Time"), AVRO_KIND_INT, DECODE_TIME, TYPE_TIME, MILLIS, 0},
    {DEBEZIUM("time.MicroTime"), AVRO_KIND_LONG, DECODE_TIME, TYPE_TIME, MICROS, 0},
    {DEBEZIUM("time.NanoTime"), AVRO_KIND_LONG, DECODE_TIME, TYPE_TIME, NANOS, 0},
    {DEBEZIUM("time.Timestamp"), AVRO_KIND_LONG, DECODE_TIMESTAMP, TYPE_TIMESTAMP, MILLIS, 0},
    {DEBEZIUM("time.MicroTimestamp"), AVRO_KIND_LONG, DECODE_TIMESTAMP, TYPE_TIMESTAMP, MICROS, 0},
    {DEBEZIUM("time.NanoTimestamp"), AVRO_KIND_LONG, DECODE_TIMESTAMP, TYPE_TIMESTAMP, NANOS, 0},
    {DEBEZIUM("time.ZonedTimestamp"), AVRO_KIND_STRING, DECODE_ISO_TEXT, TYPE_TIMESTAMPTZ, 0, 0},
    {DEBEZIUM("time.ZonedTime"), AVRO_KIND_STRING, DECODE_ISO_TEXT, TYPE_TIMETZ, 0, 0},
    {DEBEZIUM("time.IsoDate"), AVRO_KIND_STRING, DECODE_ISO_TEXT, TYPE_DATE, 0, 0},
    {DEBEZIUM("time.IsoTime"), AVRO_KIND_STRING, DECODE_ISO_TEXT, TYPE_TIME, 0, 0},
    {DEBEZIUM("time.IsoTimestamp"), AVRO_KIND_STRING, DECODE_ISO_TEXT, TYPE_TIMESTAMP, 0, 0},
    {DEBEZIUM("time.Interval"), AVRO_KIND_STRING, DECODE_ISO_TEXT, TYPE_INTERVAL, 0, 0},
    {DEBEZIUM("time.MicroDuration"), AVRO_KIND_LONG, DECODE_ELAPSED, TYPE_INTERVAL, MICROS, 0},
    {DEBEZIUM("time.NanoDuration"), AVRO_KIND_LONG, DECODE_ELAPSED, TYPE_INTERVAL, NANOS, 0},
    {DEBEZIUM("data.Bits"), AVRO_KIND_BYTES, DECODE_BITS, TYPE_VARBIT, 0, 0},
    {DEBEZIUM("data.Json"), AVRO_KIND_STRING, DECODE_PARSED, TYPE_JSONB, 0, 0},
    {DEBEZIUM("data.Uuid"), AVRO_KIND_STRING, DECODE_PARSED, TYPE_UUID, 0, 0},
    {DEBEZIUM("data.Xml"), AVRO_KIND_STRING, DECODE_TEXT, TYPE_XML, 0, 0},
};

static const char *const JSON_FORM_NAMES[] = {"typed",     "unknown", "number", "text", "any",
                                              "container", "sparse",  "open",   "pair"};
static const TypeMapping JSON_TYPES[] = {
    {"number", AVRO_KIND_STRING, DECODE_PARSED, TYPE_NUMERIC, 0, 0},
    {"any", AVRO_KIND_STRING, DECODE_PARSED, TYPE_JSONB, 0, 0},
    {"container", AVRO_KIND_STRING, DECODE_PARSED, TYPE_JSONB, 0, 0},
};

/* Matched by prefix, in this order, because Debezium appends the precision and the column name. */
static const struct {
    const char *prefix;
    TypeKind type;
} STRUCTURED_TYPES[] = {
    {DEBEZIUM("time.StructuredDate"), TYPE_DATE},        {DEBEZIUM("time.StructuredTimestamp"), TYPE_TIMESTAMP},
    {DEBEZIUM("time.StructuredTime"), TYPE_TIME},        {DEBEZIUM("time.StructuredZonedTimestamp"), TYPE_TIMESTAMPTZ},
    {DEBEZIUM("time.StructuredZonedTime"), TYPE_TIMETZ}, {DEBEZIUM("time.StructuredDuration"), TYPE_INTERVAL},
};

/* Reads the bit count or the scale. Returns false if `attributes` are invalid for the type. */
static bool read_parameters(AvroNode *node, DecodeKind decode_kind, const json_t *attributes) {
    const json_t *parameters = json_object_get(attributes, "connect.parameters");
    if (decode_kind == DECODE_BITS) {
        int32_t length = json_get_nonnegative_int32(json_object_get(parameters, "length"));
        node->bit_count = length > 0 && length <= MAX_BIT_COUNT ? length : 0;
    } else if (decode_kind == DECODE_DECIMAL) {
        /* Connect's scale may be negative, as Oracle's is. */
        const char *connect_scale = json_get_member_text(parameters, "scale");
        const json_t *scale = json_object_get(attributes, "scale");
        if (connect_scale) {
            char *end;
            long number = strtol(connect_scale, &end, 10);
            node->scale = (int32_t)number;
            return end != connect_scale && !*end && number == node->scale;
        }
        node->scale = scale ? json_get_nonnegative_int32(scale) : 0;
        return node->scale >= 0;
    }
    return true;
}

/* Applies the first row of `table` that matches `name` and the node's base type. Returns false if there is none. */
static bool apply_mapping(AvroNode *node, const json_t *attributes, const char *name, const TypeMapping *table,
                          size_t count) {
    for (const TypeMapping *mapping = table; name && mapping < table + count; mapping++) {
        if (mapping->kind != node->kind || strcmp(mapping->name, name) != 0 ||
            (mapping->size && mapping->size != node->size) || !read_parameters(node, mapping->decode_kind, attributes))
            continue;
        node->decode_kind = mapping->decode_kind;
        node->type = (Type){.kind = mapping->type};
        node->ticks_per_second = mapping->ticks_per_second;
        return true;
    }
    return false;
}

static void map_record(Arena *arena, AvroNode *node, const char *name) {
    if (strcmp(name, DEBEZIUM("data.VariableScaleDecimal")) == 0 && node->count == 2 &&
        node->members[0].node->kind == AVRO_KIND_INT && node->members[1].node->kind == AVRO_KIND_BYTES) {
        node->decode_kind = DECODE_VARIABLE_DECIMAL;
        node->type.kind = TYPE_NUMERIC;
        return;
    }
    for (size_t i = 0; i < COUNT_OF(STRUCTURED_TYPES); i++) {
        if (strncmp(name, STRUCTURED_TYPES[i].prefix, strlen(STRUCTURED_TYPES[i].prefix)) != 0)
            continue;
        node->slots = temporal_compile_projection(arena, node);
        if (node->slots) {
            node->decode_kind = DECODE_STRUCTURED;
            node->type.kind = STRUCTURED_TYPES[i].type;
        }
        return;
    }
}

static void map_union(AvroNode *node) {
    const AvroNode *value_branch = node->count ? node->members[0].node : nullptr;
    size_t value_branch_count = 0;
    for (size_t i = 0; i < node->count; i++)
        if (node->members[i].node->kind != AVRO_KIND_NULL) {
            value_branch = node->members[i].node;
            value_branch_count++;
        }
    if (value_branch && value_branch_count <= 1) {
        node->decode_kind = DECODE_OPTIONAL;
        node->item = value_branch;
        node->type = value_branch->type;
    }
}

static void map_array(AvroNode *node) {
    const AvroNode *item = avro_unwrap_optional(node->item);
    if (item->decode_kind != DECODE_JSON && item->decode_kind != DECODE_ARRAY) {
        node->decode_kind = DECODE_ARRAY;
        node->type = (Type){.kind = item->type.kind, .is_array = true};
    }
}

void avro_assign_decode_kind(Arena *arena, AvroNode *node, const json_t *attributes) {
    const char *connect_name = json_get_member_text(attributes, "connect.name");
    const char *form_name = json_get_member_text(attributes, JSON_FORM_ATTRIBUTE);
    for (JsonForm form = 0; form_name && form < COUNT_OF(JSON_FORM_NAMES); form++)
        if (strcmp(form_name, JSON_FORM_NAMES[form]) == 0)
            node->json_form = form;
    if (node->kind == AVRO_KIND_RECORD)
        map_record(arena, node, connect_name ? connect_name : node->name);
    else if (node->kind == AVRO_KIND_UNION)
        map_union(node);
    else if (node->kind == AVRO_KIND_ARRAY)
        map_array(node);
    else if (apply_mapping(node, attributes, connect_name, SEMANTIC_TYPES, COUNT_OF(SEMANTIC_TYPES)))
        node->has_infinity_sentinels = true;
    else if (!apply_mapping(node, attributes, form_name, JSON_TYPES, COUNT_OF(JSON_TYPES)) &&
             !apply_mapping(node, attributes, json_get_member_text(attributes, "logicalType"), LOGICAL_TYPES,
                            COUNT_OF(LOGICAL_TYPES)) &&
             !apply_mapping(node, attributes, json_get_member_text(attributes, "connect.type"), CONNECT_TYPES,
                            COUNT_OF(CONNECT_TYPES)))
        apply_mapping(node, attributes, "", BASE_TYPES, COUNT_OF(BASE_TYPES));
}
