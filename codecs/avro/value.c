#include "codecs/avro/value.h"

#include "base/core/text.h"
#include "base/value/array.h"
#include "base/value/numeric.h"
#include "codecs/avro/temporal.h"

static_assert(MAX_DECODED_MIB == 128, "a message in this file states the limit");

void value_reader_free(ValueReader *reader) {
    buffer_free(&reader->composite);
    buffer_free(&reader->scalar);
}

bool value_reader_check_limit(ValueReader *reader, size_t additional_bytes) {
    if (reader->decoded_bytes + additional_bytes > MEBIBYTES(MAX_DECODED_MIB))
        avro_set_error(&reader->cursor, "the decoded size exceeds the limit of 128 MiB");
    return !reader->cursor.decode_error;
}

Value value_reader_copy_result(ValueReader *reader) {
    if (!value_reader_check_limit(reader, reader->composite.size))
        return NULL_VALUE;
    reader->decoded_bytes += reader->composite.size;
    return value_copy(reader->arena, (Value){reader->composite.data, (int32_t)reader->composite.size});
}

static Value make_invalid_from_error(Arena *arena, const Error *error) {
    return value_make_invalid(arena_strdup(arena, error->message));
}

Value value_parse_or_invalidate(Arena *arena, Bytes text, Type type) {
    static const ParseOptions DEFAULT_OPTIONS = {};
    Value result;
    Error error;
    if (value_convert(arena, (Type){.kind = TYPE_TEXT}, value_from_bytes(text), type, &DEFAULT_OPTIONS, &result,
                      &error))
        return result;
    return make_invalid_from_error(arena, &error);
}

Value value_reader_validate_text(ValueReader *reader, Bytes text) {
    if (text_is_valid_utf8_without_nul(text.data, text.size))
        return value_from_bytes(text);
    if (!reader->replaces_invalid_text)
        return value_make_invalid(memchr(text.data, 0, text.size)
                                      ? "the text contains a NUL, which PostgreSQL cannot store (see `bad_text`)"
                                      : "the text is not valid UTF-8 (see `bad_text`)");
    reader->scalar.size = 0;
    text_sanitize_utf8(&reader->scalar, text.data, text.size);
    return value_copy(reader->arena, (Value){reader->scalar.data, (int32_t)reader->scalar.size});
}

static Value read_string(ValueReader *reader, const AvroNode *node) {
    Value text = value_reader_validate_text(reader, avro_read_bytes(&reader->cursor));
    if (text.size < 0 || node->decode_kind == DECODE_TEXT)
        return text;
    Bytes bytes = {text.data, (size_t)text.size};
    return node->decode_kind == DECODE_ISO_TEXT ? temporal_from_text(reader->arena, node->type.kind, bytes)
                                                : value_parse_or_invalidate(reader->arena, bytes, node->type);
}

static Value decode_decimal(Arena *arena, Bytes unscaled, int32_t scale) {
    Value result;
    Error error;
    return value_from_decimal(arena, unscaled, scale, &result, &error) ? result
                                                                       : make_invalid_from_error(arena, &error);
}

static Value decode_big_decimal(Arena *arena, Bytes encoded) {
    AvroCursor cursor = avro_cursor_from_bytes(encoded);
    Bytes unscaled = avro_read_bytes(&cursor);
    int32_t scale = avro_read_int(&cursor);
    if (cursor.decode_error || cursor.next != cursor.end)
        return value_make_invalid("the big-decimal is malformed");
    return decode_decimal(arena, unscaled, scale);
}

/* Debezium sends the bits as a little-endian number, without its leading zeros. */
static Value decode_bits(ValueReader *reader, Bytes number, size_t bit_count) {
    while (number.size && !number.data[number.size - 1])
        number.size--;
    size_t significant_bits =
        number.size ? 8 * number.size + 24 - (size_t)__builtin_clz(number.data[number.size - 1]) : 0;
    if (bit_count && significant_bits > bit_count)
        return value_make_invalid("the bit string is longer than its type");
    bit_count = bit_count ? bit_count : significant_bits;
    size_t size = 4 + (bit_count + 7) / 8;
    if (!value_reader_check_limit(reader, size))
        return NULL_VALUE;
    reader->decoded_bytes += size;
    uint8_t *data = arena_array(reader->arena, uint8_t, size);
    store_int32(data, (int32_t)bit_count);
    for (size_t bit = 0; bit < significant_bits; bit++) {
        size_t index = bit_count - 1 - bit;
        if (number.data[bit / 8] >> (bit % 8) & 1)
            data[4 + index / 8] |= (uint8_t)(0x80 >> (index % 8));
    }
    return (Value){data, (int32_t)size};
}

static Value read_binary(ValueReader *reader, const AvroNode *node) {
    AvroCursor *cursor = &reader->cursor;
    Bytes bytes = node->kind == AVRO_KIND_FIXED ? avro_read_fixed(cursor, node->size) : avro_read_bytes(cursor);
    if (cursor->decode_error)
        return NULL_VALUE;
    switch (node->decode_kind) {
    case DECODE_DECIMAL:
        return decode_decimal(reader->arena, bytes, node->scale);
    case DECODE_BIG_DECIMAL:
        return decode_big_decimal(reader->arena, bytes);
    case DECODE_BITS:
        return decode_bits(reader, bytes, (size_t)node->bit_count);
    case DECODE_DURATION:
        return temporal_from_duration(reader->arena, bytes.data);
    default:
        return value_from_bytes(bytes);
    }
}

static Value read_number(ValueReader *reader, const AvroNode *node) {
    int64_t number = node->kind == AVRO_KIND_INT ? avro_read_int(&reader->cursor) : avro_read_long(&reader->cursor);
    if (node->decode_kind == DECODE_INT8)
        return value_from_int8(reader->arena, number);
    if (node->decode_kind == DECODE_INT4)
        return value_from_int4(reader->arena, (int32_t)number);
    if (node->decode_kind != DECODE_INT2)
        return temporal_from_number(reader->arena, node, number);
    if (number != (int16_t)number)
        return value_make_invalid("the value is outside the range of smallint");
    return (Value){value_from_int4(reader->arena, (int32_t)number).data + 2, 2};
}

static Value read_float(ValueReader *reader, size_t size) {
    Bytes little_endian = avro_read_fixed(&reader->cursor, size);
    uint8_t *data = arena_array(reader->arena, uint8_t, size);
    for (size_t i = 0; i < little_endian.size; i++)
        data[i] = little_endian.data[size - 1 - i];
    return (Value){data, (int32_t)size};
}

static Value read_boolean(AvroCursor *cursor) {
    Bytes byte = avro_read_fixed(cursor, 1);
    if (byte.size && *byte.data > 1)
        avro_set_error(cursor, "a boolean is neither 0 nor 1");
    return value_from_bytes(byte);
}

static Value read_array(ValueReader *reader, const AvroNode *node) {
    Buffer *out = &reader->composite;
    out->size = 0;
    buffer_extend(out, ARRAY_HEADER_BYTES + ARRAY_DIMENSION_BYTES);
    Value invalid_item = NULL_VALUE;
    int32_t count = 0;
    bool has_null = false;
    for (int64_t remaining_items = 0;
         value_reader_check_limit(reader, out->size) && avro_has_next_item(&reader->cursor, &remaining_items);
         count++) {
        Value item = avro_read_value(reader, node->item);
        if (item.size == SIZE_INVALID)
            invalid_item = item;
        has_null |= item.size == SIZE_NULL;
        buffer_add_int32(out, item.size);
        buffer_add(out, item.data, item.size > 0 ? (size_t)item.size : 0);
    }
    const int32_t header[] = {count > 0, has_null, (int32_t)type_get_oid(node->type.kind), count, 1};
    for (size_t i = 0; i < COUNT_OF(header); i++)
        store_int32(out->data + 4 * i, header[i]);
    if (!count)
        out->size = ARRAY_HEADER_BYTES;
    return invalid_item.size == SIZE_INVALID ? invalid_item : value_reader_copy_result(reader);
}

static Value read_composite(ValueReader *reader, const AvroNode *node) {
    switch (node->decode_kind) {
    case DECODE_ARRAY:
        return read_array(reader, node);
    case DECODE_STRUCTURED:
        return temporal_read_structured(reader->arena, &reader->cursor, node);
    case DECODE_VARIABLE_DECIMAL: {
        int32_t scale = avro_read_int(&reader->cursor);
        return decode_decimal(reader->arena, avro_read_bytes(&reader->cursor), scale);
    }
    default:
        return avro_read_json(reader, node);
    }
}

static Value read_non_null(ValueReader *reader, const AvroNode *node) {
    switch (node->kind) {
    case AVRO_KIND_BOOLEAN:
        return read_boolean(&reader->cursor);
    case AVRO_KIND_INT:
    case AVRO_KIND_LONG:
        return read_number(reader, node);
    case AVRO_KIND_FLOAT:
    case AVRO_KIND_DOUBLE:
        return read_float(reader, node->kind == AVRO_KIND_FLOAT ? 4 : 8);
    case AVRO_KIND_STRING:
        return read_string(reader, node);
    case AVRO_KIND_BYTES:
    case AVRO_KIND_FIXED:
        return read_binary(reader, node);
    case AVRO_KIND_ENUM: {
        const AvroMember *symbol = avro_read_member(&reader->cursor, node);
        return symbol ? value_from_cstring(symbol->name) : NULL_VALUE;
    }
    default:
        return read_composite(reader, node);
    }
}

static Value read_value(ValueReader *reader, const AvroNode *node, const Placeholder *placeholder) {
    const AvroNode *branch = avro_read_branch(&reader->cursor, node);
    if (!branch)
        return NULL_VALUE;
    if (placeholder && placeholder_skip(placeholder, &reader->cursor, branch))
        return UNCHANGED_VALUE;
    return node->decode_kind == DECODE_JSON ? avro_read_json(reader, branch) : read_non_null(reader, branch);
}

Value avro_read_value(ValueReader *reader, const AvroNode *node) {
    return read_value(reader, node, nullptr);
}

Value avro_read_field(ValueReader *reader, const AvroNode *node) {
    return read_value(reader, node, reader->placeholder);
}
