#include "codecs/avro/default.h"

#include "codecs/avro/encode.h"
#include "codecs/avro/limits.h"

typedef struct {
    Arena *arena;
    Buffer output;
} DefaultEncoder;

static bool encode_value(DefaultEncoder *encoder, const AvroNode *node, const json_t *json);

/* The append_ functions always return true, so that they can be chained with the fallible encode_ functions. */
static bool append_bytes(DefaultEncoder *encoder, Bytes bytes) {
    buffer_add(&encoder->output, bytes.data, bytes.size);
    return true;
}

static bool append_long(DefaultEncoder *encoder, int64_t number) {
    avro_append_long(&encoder->output, number);
    return true;
}

static bool append_string(DefaultEncoder *encoder, Bytes text) {
    avro_append_bytes(&encoder->output, text);
    return true;
}

static bool encode_text(DefaultEncoder *encoder, const AvroNode *node, Bytes text) {
    if (node->kind == AVRO_KIND_STRING)
        return append_string(encoder, text);
    for (size_t i = 0; node->kind == AVRO_KIND_ENUM && i < node->count; i++)
        if (bytes_equal_cstring(text, node->members[i].name))
            return append_long(encoder, (int64_t)i);
    Bytes bytes = avro_decode_default_bytes(encoder->arena, text);
    if (node->kind == AVRO_KIND_BYTES)
        return append_string(encoder, bytes);
    return node->kind == AVRO_KIND_FIXED && bytes.size == node->size && append_bytes(encoder, bytes);
}

static bool encode_array(DefaultEncoder *encoder, const AvroNode *node, const json_t *json) {
    for (size_t i = 0; i < json_array_size(json); i++)
        if (!append_long(encoder, 1) || !encode_value(encoder, node->item, json_array_get(json, i)))
            return false;
    return append_long(encoder, 0);
}

static bool encode_map(DefaultEncoder *encoder, const AvroNode *node, const json_t *json) {
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)json, key, value) {
        if (!append_long(encoder, 1) || !append_string(encoder, bytes_from_cstring(key)) ||
            !encode_value(encoder, node->item, value))
            return false;
    }
    return append_long(encoder, 0);
}

static bool encode_record(DefaultEncoder *encoder, const AvroNode *node, const json_t *json) {
    for (const AvroMember *field = node->members; field < node->members + node->count; field++) {
        /* A recursive record's later fields are not parsed yet. */
        if (!field->node)
            return false;
        const json_t *value = json_object_get(json, field->name);
        if (value ? !encode_value(encoder, field->node, value)
                  : !field->default_datum.data || !append_bytes(encoder, field->default_datum))
            return false;
    }
    return true;
}

/* Selects the branch by the JSON type alone: backtracking over nested unions would take exponential time. */
static bool has_matching_json_type(const AvroNode *node, const json_t *json) {
    switch (node->kind) {
    case AVRO_KIND_NULL:
        return json_is_null(json);
    case AVRO_KIND_BOOLEAN:
        return json_is_boolean(json);
    case AVRO_KIND_INT:
    case AVRO_KIND_LONG:
        return json_is_integer(json);
    case AVRO_KIND_FLOAT:
    case AVRO_KIND_DOUBLE:
        return json_is_number(json);
    case AVRO_KIND_ARRAY:
        return json_is_array(json) && node->item;
    case AVRO_KIND_MAP:
    case AVRO_KIND_RECORD:
        return json_is_object(json);
    default:
        return json_is_string(json);
    }
}

static bool encode_value(DefaultEncoder *encoder, const AvroNode *node, const json_t *json) {
    for (size_t i = 0; node->kind == AVRO_KIND_UNION && i < node->count; i++)
        if (has_matching_json_type(node->members[i].node, json))
            return append_long(encoder, (int64_t)i) && encode_value(encoder, node->members[i].node, json);
    if (!has_matching_json_type(node, json) || encoder->output.size > MAX_DEFAULT_BYTES)
        return false;
    switch (node->kind) {
    case AVRO_KIND_NULL:
        return true;
    case AVRO_KIND_BOOLEAN:
        return append_bytes(encoder, (Bytes){&(uint8_t){json_is_true(json)}, 1});
    case AVRO_KIND_INT:
    case AVRO_KIND_LONG:
        return append_long(encoder, json_integer_value(json));
    case AVRO_KIND_FLOAT:
    case AVRO_KIND_DOUBLE:
        avro_append_float(&encoder->output, json_number_value(json), node->kind == AVRO_KIND_FLOAT);
        return true;
    case AVRO_KIND_ARRAY:
        return encode_array(encoder, node, json);
    case AVRO_KIND_MAP:
        return encode_map(encoder, node, json);
    case AVRO_KIND_RECORD:
        return encode_record(encoder, node, json);
    default:
        return encode_text(encoder, node, (Bytes){(const uint8_t *)json_string_value(json), json_string_length(json)});
    }
}

Bytes avro_encode_default(Arena *arena, const AvroNode *node, const json_t *json) {
    DefaultEncoder encoder = {.arena = arena};
    Bytes datum = {};
    if (json && encode_value(&encoder, node, json) && encoder.output.size <= MAX_DEFAULT_BYTES)
        datum = buffer_move_to_arena(&encoder.output, arena);
    buffer_free(&encoder.output);
    return datum;
}

Bytes avro_decode_default_bytes(Arena *arena, Bytes text) {
    uint8_t *bytes = arena_alloc(arena, text.size);
    size_t size = 0;
    for (size_t i = 0; i < text.size; i++) {
        bool is_two_byte_sequence = text.data[i] >= 0x80 && i + 1 < text.size;
        bytes[size++] = (uint8_t)(is_two_byte_sequence ? text.data[i] << 6 | (text.data[i + 1] & 0x3F) : text.data[i]);
        i += is_two_byte_sequence;
    }
    return (Bytes){bytes, size};
}
