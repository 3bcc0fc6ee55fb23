/* A bounds-checked cursor over Avro's binary encoding. Errors are sticky: once `decode_error` is set, every read
 * returns zero or an empty value, so callers check it once, at the end. */
#pragma once

#include "codecs/avro/limits.h"
#include "codecs/avro/schema.h"

constexpr int MAX_VARINT_BYTES = 10;

typedef struct {
    const uint8_t *next, *end;
    const char *decode_error;      /* the first error, or nullptr */
    int depth;                     /* limited by MAX_NESTING_DEPTH */
    int64_t remaining_value_count; /* of MAX_NESTED_VALUES */
} AvroCursor;

static inline AvroCursor avro_cursor_from_bytes(Bytes data) {
    const uint8_t *start = data.size ? data.data : (const uint8_t *)"";
    return (AvroCursor){.next = start, .end = start + data.size, .remaining_value_count = MAX_NESTED_VALUES};
}

/* Records `cause`, a static string, unless there is an earlier error. Moves the cursor to the end. */
void avro_set_error(AvroCursor *cursor, const char *cause) __attribute__((cold));

static inline int64_t avro_unzigzag(uint64_t bits) {
    return (int64_t)(bits >> 1) ^ -(int64_t)(bits & 1);
}

/* Decodes a zigzag varint, and returns the address after it. Returns nullptr if it is truncated or exceeds 64 bits. */
static inline const uint8_t *avro_read_varint(const uint8_t *next, const uint8_t *end, int64_t *number) {
    if (next == end)
        return nullptr;
    uint64_t bits = *next++;
    if (bits >= 0x80) {
        bits &= 0x7f;
        for (unsigned shift = 7;; shift += 7) {
            if (next == end || (shift == 63 && *next > 1))
                return nullptr;
            uint64_t byte = *next++;
            bits |= (byte & 0x7f) << shift;
            if (byte < 0x80)
                break;
        }
    }
    *number = avro_unzigzag(bits);
    return next;
}

static inline int64_t avro_read_long(AvroCursor *cursor) {
    int64_t number = 0;
    const uint8_t *varint_end = avro_read_varint(cursor->next, cursor->end, &number);
    if (varint_end)
        cursor->next = varint_end;
    else
        avro_set_error(cursor, cursor->end - cursor->next < MAX_VARINT_BYTES ? "the data ends early"
                                                                             : "a number exceeds 64 bits");
    return number;
}

static inline int32_t avro_read_int(AvroCursor *cursor) {
    int64_t number = avro_read_long(cursor);
    if (number == (int32_t)number)
        return (int32_t)number;
    avro_set_error(cursor, "an int exceeds 32 bits");
    return 0;
}

static inline Bytes avro_read_fixed(AvroCursor *cursor, uint64_t size) {
    if (size > (uint64_t)(cursor->end - cursor->next)) {
        avro_set_error(cursor, size > INT64_MAX ? "a length is negative" : "the data ends early");
        size = 0;
    }
    cursor->next += size;
    return (Bytes){cursor->next - size, size};
}

static inline Bytes avro_read_bytes(AvroCursor *cursor) {
    return avro_read_fixed(cursor, (uint64_t)avro_read_long(cursor));
}

/* Reads the index of a union's branch or an enum's symbol, and returns that member. Returns nullptr on an error. */
static inline const AvroMember *avro_read_member(AvroCursor *cursor, const AvroNode *node) {
    uint64_t index = (uint64_t)avro_read_long(cursor);
    if (index >= node->count)
        avro_set_error(cursor, node->kind == AVRO_KIND_ENUM ? "an enum index is out of range"
                                                            : "a union index is out of range");
    return cursor->decode_error ? nullptr : &node->members[index];
}

/* Returns `node`, or for a union the branch that the data selects. Returns nullptr for Avro's null, and on an error. */
static inline const AvroNode *avro_read_branch(AvroCursor *cursor, const AvroNode *node) {
    if (node->kind == AVRO_KIND_UNION) {
        const AvroMember *branch = avro_read_member(cursor, node);
        if (!branch)
            return nullptr;
        node = branch->node;
    }
    return node->kind == AVRO_KIND_NULL ? nullptr : node;
}

/* Advances to the next item of an array or map, if any. Initialize `remaining_items` to 0; it counts down each block.
 */
bool avro_has_next_item(AvroCursor *cursor, int64_t *remaining_items);
/* Enters a record, array or map, and enforces the nesting limits. If it returns true, call avro_leave_nested later. */
bool avro_enter_nested(AvroCursor *cursor, const AvroNode *node);

static inline void avro_leave_nested(AvroCursor *cursor) {
    cursor->depth--;
}

void avro_skip_value(AvroCursor *cursor, const AvroNode *node);

/* An int or long in `number`, or a string or enum symbol in `text`. */
typedef struct {
    bool is_present;
    int64_t number;
    Bytes text;
} ScalarField;

constexpr int8_t NO_SLOT = -1;

/* A projection reads some scalar fields of a record by name. Returns the slot of each field: the index of its name in
 * `names`, or NO_SLOT if it is not listed or ScalarField cannot hold its type. Entries of `names` may be nullptr. */
const int8_t *avro_compile_projection(Arena *arena, const AvroNode *record, const char *const *names, size_t count);
ScalarField avro_read_scalar_field(AvroCursor *cursor, const AvroNode *node);
/* Reads each field that has a slot into `fields[slot]`, and skips the others. */
void avro_read_projection(AvroCursor *cursor, const AvroNode *record, const int8_t *slots, ScalarField *fields);
