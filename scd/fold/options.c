#include "scd/fold/options.h"

void fold_options_compute_derived(FoldOptions *options) {
    bool depends_on_earlier_events = false;
    options->overwrites_values = options->propagates_to_all_versions = options->row_may_differ_from_source = false;
    for (size_t i = options->key_column_count; i < options->column_count; i++) {
        const ColumnOptions *column = &options->columns[i];
        options->overwrites_values |= column->behavior != BEHAVIOR_TRACK && column->behavior != BEHAVIOR_CARRY &&
                                      column->behavior != BEHAVIOR_LOOKUP && column->behavior != BEHAVIOR_RETIRED;
        options->propagates_to_all_versions |= column_is_propagated(column);
        options->row_may_differ_from_source |=
            (column->behavior == BEHAVIOR_CARRY && i != options->time_column) || column->behavior == BEHAVIOR_FIXED;
        depends_on_earlier_events |= column_depends_on_previous_row(column) || column->is_partial;
    }
    options->overwrites_values |= !options->is_versioned;
    if (options->is_versioned)
        options->stores_side_records =
            options->time_source == TIME_SOURCE_EVENT && options->write_strategy != WRITES_INSERT_ONLY;
    else
        options->stores_side_records = depends_on_earlier_events && options->write_strategy == WRITES_ALL;
    options->needs_values = depends_on_earlier_events || options->has_missing_fields ||
                            (options->is_versioned && (options->overwrites_values || options->has_deleted_flag));
    options->has_exact_starts = options->has_valid_from && options->time_source == TIME_SOURCE_EVENT &&
                                options->precision_us == 1 && !options->zone;
}

/* Text is its own canonical form, so it takes the fast path. */
static void append_canonical_value(Buffer *out, Type type, Value value) {
    if (value.size < 0 || (type.kind == TYPE_TEXT && !type.is_array)) {
        uint8_t *destination = buffer_extend(out, 4 + (size_t)(value.size < 0 ? 0 : value.size));
        store_int32(destination, value.size);
        if (value.size > 0)
            memcpy(destination + 4, value.data, (size_t)value.size);
        return;
    }
    size_t length_offset = out->size;
    buffer_extend(out, 4);
    value_canonicalize(out, type, value);
    store_int32(out->data + length_offset, (int32_t)(out->size - length_offset - 4));
}

Digest compute_tracked_digest(const FoldOptions *options, const Value *values, Buffer *scratch) {
    scratch->size = 0;
    for (size_t i = options->key_column_count; i < options->column_count; i++)
        if (fold_options_is_compared(options, i))
            append_canonical_value(scratch, options->columns[i].type, values[i]);
    return XXH3_128bits(scratch->data, scratch->size);
}

Digest compute_content_digest(const FoldOptions *options, Instant time, const Value *values, Digest tracked_digest,
                              Buffer *scratch) {
    scratch->size = 0;
    buffer_add(scratch, &time, sizeof time);
    buffer_add(scratch, &tracked_digest, sizeof tracked_digest);
    for (size_t i = options->key_column_count; values && i < options->column_count; i++)
        if (!fold_options_is_compared(options, i) && !column_is_derived(&options->columns[i]))
            append_canonical_value(scratch, options->columns[i].type, values[i]);
    return XXH3_128bits(scratch->data, scratch->size);
}

bool has_same_source_values(const FoldOptions *options, const Value *first, const Value *second) {
    if (first == second)
        return true;
    for (size_t i = options->key_column_count; i < options->column_count; i++)
        if (!column_is_derived(&options->columns[i]) && !value_equal(options->columns[i].type, first[i], second[i]))
            return false;
    return true;
}

void key_pack(const FoldOptions *options, const Value *values, Buffer *out) {
    for (size_t i = 0; i < options->key_column_count; i++)
        append_canonical_value(out, options->columns[i].type, values[i]);
}

Value key_unpack_next(Bytes *key) {
    Value value = {key->data + 4, load_int32(key->data)};
    key->data += 4 + (size_t)value.size;
    key->size -= 4 + (size_t)value.size;
    return value;
}
