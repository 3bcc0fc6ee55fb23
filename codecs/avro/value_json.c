/* Implements avro_read_json. A union becomes the value of its branch, and a type that JSON lacks becomes a string with
 * PostgreSQL's text for it. */
#include <ctype.h>

#include "base/core/text.h"
#include "codecs/avro/value.h"

typedef struct {
    ValueReader *reader;
    Buffer *out;
    const uint8_t *invalid_cause; /* of a SIZE_INVALID value; reading continues, to reach the next field */
} JsonWriter;

static bool check_value(JsonWriter *writer, Value value) {
    if (value.size == SIZE_INVALID)
        writer->invalid_cause = value.data;
    return value.size >= 0 && !writer->reader->cursor.decode_error;
}

static void append_scalar(JsonWriter *writer, Type type, Value value) {
    if (!check_value(writer, value))
        return;
    if (type.kind == TYPE_TEXT) {
        text_append_json_string(writer->out, value.data, (size_t)value.size);
        return;
    }
    if (type.kind == TYPE_BOOL) {
        buffer_add_text(writer->out, *value.data ? "true" : "false");
        return;
    }
    Buffer *text = &writer->reader->scalar;
    text->size = 0;
    value_format(text, type, value);
    /* NaN and the infinities end in a letter, and are not JSON numbers. */
    bool is_number = type_kind_is_number(type.kind) && isdigit(text->data[text->size - 1]);
    if (is_number || type.kind == TYPE_JSONB)
        buffer_add(writer->out, text->data, text->size);
    else
        text_append_json_string(writer->out, text->data, text->size);
}

static void append_value(JsonWriter *writer, const AvroNode *node);

static void append_fields(JsonWriter *writer, const AvroNode *record) {
    for (size_t i = 0; i < record->count; i++) {
        if (i)
            buffer_add_byte(writer->out, ',');
        text_append_json_string(writer->out, record->members[i].name, strlen(record->members[i].name));
        buffer_add_byte(writer->out, ':');
        append_value(writer, record->members[i].node);
    }
}

static void append_items(JsonWriter *writer, const AvroNode *node) {
    AvroCursor *cursor = &writer->reader->cursor;
    for (int64_t remaining_items = 0, count = 0; avro_has_next_item(cursor, &remaining_items); count++) {
        if (count)
            buffer_add_byte(writer->out, ',');
        if (node->kind == AVRO_KIND_MAP) {
            append_scalar(writer, (Type){.kind = TYPE_TEXT},
                          value_reader_validate_text(writer->reader, avro_read_bytes(cursor)));
            buffer_add_byte(writer->out, ':');
        }
        append_value(writer, node->item);
    }
}

static void append_value(JsonWriter *writer, const AvroNode *node) {
    ValueReader *reader = writer->reader;
    if (!value_reader_check_limit(reader, writer->out->size))
        return;
    node = avro_read_branch(&reader->cursor, node);
    if (!node) {
        buffer_add_text(writer->out, "null");
    } else if (node->decode_kind != DECODE_JSON && node->decode_kind != DECODE_ARRAY) {
        append_scalar(writer, node->type, avro_read_value(reader, node));
    } else if (avro_enter_nested(&reader->cursor, node)) {
        buffer_add_byte(writer->out, node->kind == AVRO_KIND_ARRAY ? '[' : '{');
        if (node->kind == AVRO_KIND_RECORD)
            append_fields(writer, node);
        else
            append_items(writer, node);
        buffer_add_byte(writer->out, node->kind == AVRO_KIND_ARRAY ? ']' : '}');
        avro_leave_nested(&reader->cursor);
    }
}

Value avro_read_json(ValueReader *reader, const AvroNode *node) {
    JsonWriter writer = {.reader = reader, .out = &reader->composite};
    writer.out->size = 0;
    buffer_add_byte(writer.out, JSONB_VERSION);
    append_value(&writer, node);
    return writer.invalid_cause ? (Value){writer.invalid_cause, SIZE_INVALID} : value_reader_copy_result(reader);
}
