#include "codecs/avro/cursor.h"

static_assert(MAX_NESTED_VALUES == 4000000 && MAX_NESTING_DEPTH == 100, "the messages in this file state the limits");

void avro_set_error(AvroCursor *cursor, const char *cause) {
    if (!cursor->decode_error)
        cursor->decode_error = cause;
    cursor->next = cursor->end;
}

/* An item can occupy zero bytes, so the size of the data does not bound the decoding time. */
static void count_nested_values(AvroCursor *cursor, uint64_t value_count) {
    if (value_count > (uint64_t)cursor->remaining_value_count)
        avro_set_error(cursor, "the data exceeds the limit of 4000000 nested values");
    else
        cursor->remaining_value_count -= (int64_t)value_count;
}

bool avro_has_next_item(AvroCursor *cursor, int64_t *remaining_items) {
    if (*remaining_items == 0) {
        int64_t block_count = avro_read_long(cursor);
        uint64_t count = block_count < 0 ? -(uint64_t)block_count : (uint64_t)block_count;
        if (block_count < 0)
            avro_read_long(cursor); /* the block's size in bytes */
        count_nested_values(cursor, count);
        *remaining_items = (int64_t)count;
    }
    if (cursor->decode_error || *remaining_items == 0)
        return false;
    --*remaining_items;
    return true;
}

bool avro_enter_nested(AvroCursor *cursor, const AvroNode *node) {
    if (cursor->depth >= MAX_NESTING_DEPTH)
        avro_set_error(cursor, "values nest deeper than the limit of 100");
    count_nested_values(cursor, node->count);
    cursor->depth += !cursor->decode_error;
    return !cursor->decode_error;
}

static void skip_composite(AvroCursor *cursor, const AvroNode *node);

static inline __attribute__((always_inline)) void skip_value(AvroCursor *cursor, const AvroNode *node) {
    node = avro_read_branch(cursor, node);
    if (!node)
        return;
    if (node->kind == AVRO_KIND_STRING || node->kind == AVRO_KIND_BYTES)
        avro_read_bytes(cursor);
    else if (node->kind == AVRO_KIND_LONG || node->kind == AVRO_KIND_INT || node->kind == AVRO_KIND_ENUM)
        avro_read_long(cursor);
    else if (node->kind == AVRO_KIND_BOOLEAN)
        avro_read_fixed(cursor, 1);
    else if (node->kind == AVRO_KIND_FLOAT || node->kind == AVRO_KIND_DOUBLE)
        avro_read_fixed(cursor, node->kind == AVRO_KIND_FLOAT ? 4 : 8);
    else if (node->kind == AVRO_KIND_FIXED)
        avro_read_fixed(cursor, node->size);
    else
        skip_composite(cursor, node);
}

static void skip_composite(AvroCursor *cursor, const AvroNode *node) {
    if (!avro_enter_nested(cursor, node))
        return;
    for (size_t i = 0; i < node->count; i++)
        skip_value(cursor, node->members[i].node);
    for (int64_t remaining_items = 0; node->item && avro_has_next_item(cursor, &remaining_items);) {
        if (node->kind == AVRO_KIND_MAP)
            avro_read_bytes(cursor);
        skip_value(cursor, node->item);
    }
    avro_leave_nested(cursor);
}

void avro_skip_value(AvroCursor *cursor, const AvroNode *node) {
    skip_value(cursor, node);
}

const int8_t *avro_compile_projection(Arena *arena, const AvroNode *record, const char *const *names, size_t count) {
    assert(count <= INT8_MAX);
    int8_t *slots = memset(arena_alloc(arena, record->count), NO_SLOT, record->count);
    for (size_t slot = 0; slot < count; slot++) {
        int index = names[slot] ? avro_find_field(record, names[slot]) : -1;
        AvroKind kind = index < 0 ? AVRO_KIND_NULL : avro_unwrap_optional(record->members[index].node)->kind;
        if (kind == AVRO_KIND_INT || kind == AVRO_KIND_LONG || kind == AVRO_KIND_STRING || kind == AVRO_KIND_ENUM)
            slots[index] = (int8_t)slot;
    }
    return slots;
}

ScalarField avro_read_scalar_field(AvroCursor *cursor, const AvroNode *node) {
    node = avro_read_branch(cursor, node);
    if (!node)
        return (ScalarField){};
    if (node->kind == AVRO_KIND_STRING)
        return (ScalarField){.is_present = true, .text = avro_read_bytes(cursor)};
    if (node->kind != AVRO_KIND_ENUM)
        return (ScalarField){.is_present = true, .number = avro_read_long(cursor)};
    const AvroMember *symbol = avro_read_member(cursor, node);
    return (ScalarField){.is_present = true, .text = bytes_from_cstring(symbol ? symbol->name : "")};
}

void avro_read_projection(AvroCursor *cursor, const AvroNode *record, const int8_t *slots, ScalarField *fields) {
    for (size_t i = 0; i < record->count; i++)
        if (slots[i] == NO_SLOT)
            skip_value(cursor, record->members[i].node);
        else
            fields[slots[i]] = avro_read_scalar_field(cursor, record->members[i].node);
}
