#include "codecs/avro/row.h"

#include <strings.h>

#include "base/core/text.h"
#include "base/time/calendar.h"
#include "base/value/numeric.h"
#include "codecs/avro/temporal.h"

/* Outside the range of a byte, so that they match no union index. */
constexpr uint16_t NO_BRANCH = 0x100;
constexpr uint16_t END_OF_DATA = 0x101;
constexpr size_t FIXED_SLOT_BYTES = 8;

/* About 4,500 years on either side of 1970. Values in this range need no check for overflow or infinity sentinels. */
constexpr int64_t MAX_FAST_PATH_US = INT64_C(1) << 57;
constexpr int64_t MAX_FAST_PATH_DAYS = MAX_FAST_PATH_US / DAY;

struct RowStep {
    DecodeKind decode_kind; /* DECODE_JSON for every type that has no fast path */
    bool is_optional;
    uint16_t null_byte, value_byte; /* the encoded indexes of an optional's branches */
    const AvroNode *node;           /* for an optional, the branch that is not null */
};

struct RowPath {
    size_t *indexes; /* of the field at each level */
    size_t depth;
};

static bool has_fast_path(const AvroNode *node) {
    switch (node->decode_kind) {
    case DECODE_BOOL:
    case DECODE_INT4:
    case DECODE_INT8:
    case DECODE_FLOAT4:
    case DECODE_FLOAT8:
    case DECODE_TEXT:
    case DECODE_DATE:
        return true;
    case DECODE_TIMESTAMP:
        return node->ticks_per_second <= SECOND;
    case DECODE_DECIMAL:
        return node->kind == AVRO_KIND_BYTES;
    default:
        return false;
    }
}

static RowStep compile_step(const AvroNode *node) {
    RowStep step = {
        .is_optional = node->decode_kind == DECODE_OPTIONAL, .null_byte = NO_BRANCH, .value_byte = NO_BRANCH};
    step.node = avro_unwrap_optional(node);
    step.decode_kind = has_fast_path(step.node) ? step.node->decode_kind : DECODE_JSON;
    for (size_t i = 0; step.is_optional && i < node->count && i < 2; i++)
        *(node->members[i].node->kind == AVRO_KIND_NULL ? &step.null_byte : &step.value_byte) = (uint16_t)(2 * i);
    return step;
}

/* An exact match wins over one that ignores case. */
static int find_field_ignoring_case(const AvroNode *record, const char *name) {
    int index = avro_find_field(record, name);
    for (size_t i = 0; index < 0 && record->kind == AVRO_KIND_RECORD && i < record->count; i++)
        if (strcasecmp(record->members[i].name, name) == 0)
            index = (int)i;
    return index;
}

/* Returns the field at the end of the path `name`, or nullptr if the record has no such nested field. */
static const AvroMember *compile_path(RowPath *path, Arena *arena, const AvroNode *node, const char *name) {
    const AvroMember *member = nullptr;
    if (find_field_ignoring_case(node, name) >= 0)
        return nullptr;
    for (char *remaining_path = arena_strdup(arena, name); remaining_path;) {
        node = avro_unwrap_optional(node);
        int index = find_field_ignoring_case(node, strsep(&remaining_path, "."));
        if (index < 0)
            return nullptr;
        arena_append(arena, path->indexes, path->depth, (size_t)index);
        member = &node->members[index];
        node = member->node;
    }
    return member;
}

static Field describe_field(Arena *arena, const AvroMember *member) {
    Field field = {.name = member->name,
                   .type = member->node->type,
                   .aliases = member->aliases,
                   .alias_count = member->alias_count,
                   .is_encrypted = member->is_encrypted || member->node->has_encrypted_field};
    field.is_always_null = member->node->json_form == JSON_FORM_UNKNOWN;
    field.has_provisional_type =
        field.is_always_null || avro_unwrap_optional(member->node)->json_form == JSON_FORM_TEXT;
    if (!member->default_datum.data)
        return field;
    ValueReader reader = {};
    value_reader_start(&reader, member->default_datum, arena, nullptr);
    Value value = avro_read_field(&reader, member->node);
    if (value.size >= 0 && !reader.cursor.decode_error)
        field.default_value = value_copy(arena, value);
    value_reader_free(&reader);
    return field;
}

void row_plan_compile(RowPlan *plan, Arena *arena, const AvroNode *node, const char *const *paths, size_t path_count) {
    *plan = (RowPlan){.members = node->members, .step_count = node->count};
    if (!avro_is_row(node)) {
        plan->members = arena_copy(arena, &(AvroMember){.name = "", .node = node}, sizeof(AvroMember));
        plan->step_count = 1;
        path_count = 0;
    }
    Field *fields = arena_array(arena, Field, plan->step_count + path_count);
    plan->steps = arena_array(arena, RowStep, plan->step_count);
    for (size_t i = 0; i < plan->step_count; i++) {
        const AvroMember *member = &plan->members[i];
        fields[i] = describe_field(arena, member);
        plan->steps[i] = compile_step(member->node);
        DecodeKind decode_kind = plan->steps[i].decode_kind;
        if (decode_kind != DECODE_JSON && decode_kind != DECODE_TEXT && decode_kind != DECODE_DECIMAL &&
            decode_kind != DECODE_BOOL)
            plan->fixed_bytes += FIXED_SLOT_BYTES;
    }
    for (size_t i = 0; i < path_count; i++) {
        RowPath path = {};
        const AvroMember *leaf = compile_path(&path, arena, node, paths[i]);
        if (!leaf)
            continue;
        Field *field = &fields[plan->step_count + plan->path_count];
        *field = describe_field(arena, leaf);
        field->name = paths[i];
        field->alias_count = 0;
        arena_append(arena, plan->paths, plan->path_count, path);
    }
    plan->row_schema =
        (RowSchema){.fields = fields,
                    .field_count = plan->step_count + plan->path_count,
                    .record_name = node->name,
                    .is_sparse = node->json_form == JSON_FORM_SPARSE || node->json_form == JSON_FORM_OPEN};
}

/* The state of the fast path. It is separate from the ValueReader so that the compiler can keep it in registers. */
typedef struct {
    const uint8_t *end;
    uint8_t *next_fixed_slot;
    size_t placeholder_size;
    Arena *arena;
    Error *ignored_error; /* the slow path detects the error again and reports it */
} FastPathState;

static inline Value store_fixed_int32(FastPathState *state, int32_t number) {
    store_int32(state->next_fixed_slot, number);
    state->next_fixed_slot += FIXED_SLOT_BYTES;
    return (Value){state->next_fixed_slot - FIXED_SLOT_BYTES, 4};
}

static inline Value store_fixed_int64(FastPathState *state, int64_t number) {
    store_int64(state->next_fixed_slot, number);
    state->next_fixed_slot += FIXED_SLOT_BYTES;
    return (Value){state->next_fixed_slot - FIXED_SLOT_BYTES, 8};
}

typedef int8_t ByteVector __attribute__((vector_size(16)));
typedef uint64_t WordVector __attribute__((vector_size(16)));

/* Most strings are short and ASCII. Testing a fixed 32-byte window of the message avoids branching on their length,
 * which is unpredictable. */
static inline bool is_short_ascii(const uint8_t *text, size_t size, const uint8_t *end) {
    const ByteVector indexes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    ByteVector first, second;
    if (size > 2 * sizeof first || (size_t)(end - text) < 2 * sizeof first)
        return false;
    memcpy(&first, text, sizeof first);
    memcpy(&second, text + sizeof first, sizeof second);
    ByteVector sizes = (ByteVector){} + (int8_t)size;
    WordVector invalid_bytes =
        (WordVector)(((first < 1) & (indexes < sizes)) | ((second < 1) & (indexes + 16 < sizes)));
    return !(invalid_bytes[0] | invalid_bytes[1]);
}

/* As avro_read_varint, without a branch on the length of a number of up to eight bytes. */
static inline const uint8_t *read_varint_fast_path(const uint8_t *next, const uint8_t *end, int64_t *number) {
    uint64_t bits = end - next >= 8 ? __builtin_bswap64((uint64_t)load_int64(next)) : UINT64_MAX;
    uint64_t last_bytes = ~bits & UINT64_C(0x8080808080808080);
    if (!last_bytes)
        return avro_read_varint(next, end, number);
    bits &= last_bytes ^ (last_bytes - 1);
    bits = (bits & UINT64_C(0x007f007f007f007f)) | (bits & UINT64_C(0x7f007f007f007f00)) >> 1;
    bits = (bits & UINT64_C(0x00003fff00003fff)) | (bits & UINT64_C(0x3fff00003fff0000)) >> 2;
    bits = (bits & UINT64_C(0x000000000fffffff)) | (bits & UINT64_C(0x0fffffff00000000)) >> 4;
    *number = avro_unzigzag(bits);
    return next + __builtin_ctzll(last_bytes) / 8 + 1;
}

/* Leaves a value with the size of Debezium's placeholder to the slow path, which compares the contents. */
static inline const uint8_t *read_bytes_fast_path(FastPathState *state, const uint8_t *next, Value *value) {
    int64_t size;
    next = avro_read_varint(next, state->end, &size);
    if (!next || (uint64_t)size > (uint64_t)(state->end - next) || (size_t)size == state->placeholder_size)
        return nullptr;
    *value = (Value){next, (int32_t)size};
    return next + size;
}

static inline const uint8_t *read_fixed_width_fast_path(FastPathState *state, DecodeKind decode_kind,
                                                        const uint8_t *next, Value *value) {
    ptrdiff_t size = decode_kind == DECODE_BOOL ? 1 : decode_kind == DECODE_FLOAT4 ? 4 : 8;
    if (state->end - next < size || (decode_kind == DECODE_BOOL && *next > 1))
        return nullptr;
    if (decode_kind == DECODE_BOOL)
        *value = (Value){next, 1};
    else if (decode_kind == DECODE_FLOAT4)
        *value = store_fixed_int32(state, (int32_t)__builtin_bswap32((uint32_t)load_int32(next)));
    else
        *value = store_fixed_int64(state, (int64_t)__builtin_bswap64((uint64_t)load_int64(next)));
    return next + size;
}

/* Reads an in-range value of a common type, and returns the address after it. Returns nullptr for anything else,
 * including corrupt data, and the caller then uses the slow path, avro_read_field. */
static inline const uint8_t *read_value_fast_path(FastPathState *state, const RowStep *step, const uint8_t *next,
                                                  Value *value) {
    if (step->is_optional) {
        uint16_t byte = next < state->end ? *next++ : END_OF_DATA;
        *value = NULL_VALUE;
        if (byte != step->value_byte)
            return byte == step->null_byte ? next : nullptr;
    }
    int64_t number;
    switch (step->decode_kind) {
    case DECODE_TEXT:
        next = read_bytes_fast_path(state, next, value);
        return next && (is_short_ascii(value->data, (size_t)value->size, state->end) ||
                        text_is_valid_utf8_without_nul(value->data, (size_t)value->size))
                   ? next
                   : nullptr;
    case DECODE_DECIMAL:
        next = read_bytes_fast_path(state, next, value);
        return next && value_from_decimal(state->arena, (Bytes){value->data, (size_t)value->size}, step->node->scale,
                                          value, state->ignored_error)
                   ? next
                   : nullptr;
    case DECODE_INT8:
        next = read_varint_fast_path(next, state->end, &number);
        if (next)
            *value = store_fixed_int64(state, number);
        return next;
    case DECODE_INT4:
        next = read_varint_fast_path(next, state->end, &number);
        if (!next || number != (int32_t)number)
            return nullptr;
        *value = store_fixed_int32(state, (int32_t)number);
        return next;
    case DECODE_DATE:
        next = read_varint_fast_path(next, state->end, &number);
        if (!next || number < -MAX_FAST_PATH_DAYS || number > MAX_FAST_PATH_DAYS)
            return nullptr;
        *value = store_fixed_int32(state, (int32_t)(number - POSTGRES_EPOCH_DAY));
        return next;
    case DECODE_TIMESTAMP:
        next = read_varint_fast_path(next, state->end, &number);
        if (!next || !ticks_to_microseconds(number, step->node->ticks_per_second, &number) ||
            number < -MAX_FAST_PATH_US || number > MAX_FAST_PATH_US)
            return nullptr;
        *value = store_fixed_int64(state, number - POSTGRES_EPOCH);
        return next;
    case DECODE_JSON:
        return nullptr;
    default:
        return read_fixed_width_fast_path(state, step->decode_kind, next, value);
    }
}

static Value read_path(const RowPlan *plan, const RowPath *path, ValueReader *reader) {
    const AvroNode *node = plan->members[path->indexes[0]].node;
    for (size_t level = 1; level < path->depth; level++) {
        const AvroNode *record = avro_read_branch(&reader->cursor, node);
        if (!record)
            return NULL_VALUE;
        for (size_t i = 0; i < path->indexes[level]; i++)
            avro_skip_value(&reader->cursor, record->members[i].node);
        node = record->members[path->indexes[level]].node;
    }
    return avro_read_field(reader, node);
}

static Value *report_decode_error(const ValueReader *reader, const Field *field, Error *error) {
    error_set(error, ERROR_RECORD, "%s", reader->cursor.decode_error);
    if (*field->name)
        error_add_context(error, "field \"%s\"", field->name);
    return nullptr;
}

Value *row_plan_read(const RowPlan *plan, ValueReader *reader, Error *error) {
    AvroCursor *cursor = &reader->cursor;
    const size_t count = plan->step_count;
    const RowStep *steps = plan->steps;
    Value *values = arena_alloc(reader->arena, plan->row_schema.field_count * sizeof *values + plan->fixed_bytes);
    const uint8_t **field_starts =
        plan->path_count ? arena_alloc(reader->arena, count * sizeof *field_starts) : nullptr;
    Error ignored_error;
    FastPathState state = {cursor->end, (uint8_t *)(values + plan->row_schema.field_count),
                           reader->placeholder ? reader->placeholder->bytes.size : SIZE_MAX, reader->arena,
                           &ignored_error};
    const uint8_t *next = cursor->next;
    for (size_t i = 0; i < count; i++) {
        if (field_starts)
            field_starts[i] = next;
        const uint8_t *field_end = read_value_fast_path(&state, &steps[i], next, &values[i]);
        if (!field_end) {
            cursor->next = next;
            values[i] = avro_read_field(reader, plan->members[i].node);
            if (cursor->decode_error)
                return report_decode_error(reader, &plan->row_schema.fields[i], error);
            field_end = cursor->next;
        }
        next = field_end;
    }
    for (size_t i = 0; field_starts && i < plan->path_count; i++) {
        cursor->next = field_starts[plan->paths[i].indexes[0]];
        values[count + i] = read_path(plan, &plan->paths[i], reader);
        if (cursor->decode_error)
            return report_decode_error(reader, &plan->row_schema.fields[count + i], error);
    }
    cursor->next = next;
    return values;
}
