/* Decodes one Avro value of any type into a Value. Corrupt data sets the cursor's `decode_error`. A value that is well
 * formed but that PostgreSQL cannot store is returned as SIZE_INVALID. */
#pragma once

#include "base/value/binary.h"
#include "codecs/debezium/placeholder.h"

/* Reused for every message of a source, so that its buffers are allocated once. */
typedef struct {
    AvroCursor cursor;
    Arena *arena;
    const Placeholder *placeholder; /* nullptr if the data cannot contain a placeholder */
    bool replaces_invalid_text;
    size_t decoded_bytes; /* the size of this message's arrays, JSON and bit strings, which can exceed the message's
                             size */
    Buffer composite;     /* the array or JSON being built */
    Buffer scalar;
} ValueReader;

static inline void value_reader_start(ValueReader *reader, Bytes data, Arena *arena, const Placeholder *placeholder) {
    reader->cursor = avro_cursor_from_bytes(data);
    reader->arena = arena;
    reader->placeholder = placeholder;
    reader->decoded_bytes = 0;
}

void value_reader_free(ValueReader *reader);
/* Returns false on a cursor error, which it sets if `additional_bytes` would exceed MAX_DECODED_MIB. */
bool value_reader_check_limit(ValueReader *reader, size_t additional_bytes);
/* Copies `composite` into the arena, and adds its size to `decoded_bytes`. */
Value value_reader_copy_result(ValueReader *reader);

/* As avro_read_value, but returns UNCHANGED_VALUE for Debezium's placeholder. */
Value avro_read_field(ValueReader *reader, const AvroNode *node);
Value avro_read_value(ValueReader *reader, const AvroNode *node);
/* Returns `text` if PostgreSQL can store it; otherwise a sanitized copy if `replaces_invalid_text`, or else
 * SIZE_INVALID. */
Value value_reader_validate_text(ValueReader *reader, Bytes text);
/* Decodes any value as jsonb. `node` must not be a union. */
Value avro_read_json(ValueReader *reader, const AvroNode *node);

/* Parses `text` as `type`. On failure, returns SIZE_INVALID with the error message as its cause. */
Value value_parse_or_invalidate(Arena *arena, Bytes text, Type type);
