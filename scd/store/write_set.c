#include "scd/store/write_set.h"

#include <stdlib.h>

#include "scd/store/side.h"
#include "scd/store/side_changes.h"

void write_set_clear(WriteSet *write_set) {
    for (size_t i = 0; i < COUNT_OF(write_set->rows); i++)
        write_set->rows[i].size = 0;
    write_set->corrections.size = write_set->new_members.size = 0;
    for (size_t i = 0; i < SIDE_RECORD_ACTION_COUNT; i++) {
        db_array_start(&write_set->side[i].keys, type_get_oid(TYPE_BYTEA));
        db_array_start(&write_set->side[i].slots, type_get_oid(TYPE_INT8));
        db_array_start(&write_set->side[i].payloads, type_get_oid(TYPE_BYTEA));
    }
    write_set->sentinel_key = (Bytes){};
    write_set->changed_keys.size = write_set->changed_key_count = 0;
    write_set->has_renumbered_rows = write_set->relies_on_absence = false;
}

void write_set_release_large_buffers(WriteSet *write_set) {
    buffer_reset(&write_set->scratch);
    buffer_reset(&write_set->parameter_scratch);
    for (size_t i = 0; i < SIDE_RECORD_ACTION_COUNT; i++)
        buffer_reset(&write_set->side[i].payloads.bytes);
    for (size_t i = 0; i < write_set->array_count; i++)
        buffer_reset(&write_set->arrays[i].bytes);
}

void write_set_free(WriteSet *write_set) {
    for (size_t i = 0; i < COUNT_OF(write_set->rows); i++)
        buffer_free(&write_set->rows[i]);
    for (size_t i = 0; i < SIDE_RECORD_ACTION_COUNT; i++) {
        buffer_free(&write_set->side[i].keys.bytes);
        buffer_free(&write_set->side[i].slots.bytes);
        buffer_free(&write_set->side[i].payloads.bytes);
    }
    for (size_t i = 0; i < write_set->array_count; i++)
        buffer_free(&write_set->arrays[i].bytes);
    free(write_set->arrays);
    buffer_free(&write_set->corrections);
    buffer_free(&write_set->new_members);
    buffer_free(&write_set->changed_keys);
    corrections_free(&write_set->correction_list);
    buffer_free(&write_set->scratch);
    buffer_free(&write_set->parameter_scratch);
}

bool write_set_has_row_writes(const WriteSet *write_set) {
    for (size_t action = 0; action < COUNT_OF(write_set->rows); action++)
        if (action != ROW_KEEP && write_set->rows[action].size)
            return true;
    return false;
}

bool write_set_has_side_writes(const WriteSet *write_set) {
    for (size_t i = 0; i < SIDE_RECORD_ACTION_COUNT; i++)
        if (write_set->side[i].keys.count)
            return true;
    return false;
}

typedef struct {
    WriteSet *write_set;
    Bytes key;
} SideRecordTarget;

static void add_side_record(void *context, SideRecordAction action, int64_t slot, Bytes payload) {
    const SideRecordTarget *target = context;
    WriteSet *write_set = target->write_set;
    db_array_add(&write_set->side[action].keys, db_value_from_bytes(target->key));
    db_array_add_int8(&write_set->side[action].slots, slot);
    db_array_add(&write_set->side[action].payloads, (Value){payload.data, (int32_t)payload.size});
}

/* A table may have a unique index on the version number, so increasing numbers must be updated in descending order. */
static void order_renumbering(WriteSet *write_set, size_t first) {
    size_t count;
    RowWrite *rows = write_set_get_rows(write_set, ROW_REWRITE, &count);
    if (first == count || rows[count - 1].version->version_number == rows[count - 1].stored->version_number)
        return;
    write_set->has_renumbered_rows = true;
    if (rows[count - 1].version->version_number < rows[count - 1].stored->version_number)
        return;
    for (RowWrite *low = &rows[first], *high = &rows[count - 1]; low < high; low++, high--) {
        RowWrite swapped = *low;
        *low = *high;
        *high = swapped;
    }
}

/* Returns whether the key's last row stores all of its metadata. */
static bool add_rows(WriteSet *write_set, Bytes key, const Diff *diff, const KeyHistory *after, bool must_verify_row) {
    const Layout *layout = write_set->layout;
    bool is_metadata_in_row = false;
    size_t first_rewrite;
    write_set_get_rows(write_set, ROW_REWRITE, &first_rewrite);
    for (size_t i = 0; i < diff->row_count; i++) {
        const RowChange *row = &diff->rows[i];
        if (row->version)
            row->version->xmin = row->action == ROW_KEEP ? row->stored->xmin : write_set->xid;
        if (row->action == ROW_KEEP && !must_verify_row)
            continue;
        RowWrite write = {key,          row->stored,
                          row->version, i ? row[-1].version : nullptr,
                          NULL_VALUE,   row->stored ? row->stored->surrogate_key : 0};
        if (layout->metadata_column && i + 1 == after->row_count &&
            (row->action == ROW_INSERT || row->action == ROW_REWRITE)) {
            side_encode_metadata(&write_set->scratch, &layout->fold_options, &after->metadata, nullptr);
            write.metadata =
                value_copy(write_set->arena, (Value){write_set->scratch.data, (int32_t)write_set->scratch.size});
            write_set->scratch.size = 0;
            is_metadata_in_row = !after->source_values;
        }
        buffer_add(&write_set->rows[row->action], &write, sizeof write);
        if (after->row_count && row->action != ROW_KEEP)
            write_set->sentinel_key = key;
    }
    if (layout->fold_options.has_version_number && !layout->state.has_created_table)
        order_renumbering(write_set, first_rewrite);
    return is_metadata_in_row;
}

static void add_corrections(WriteSet *write_set, Bytes key, const KeyHistory *history, const FoldResult *folded,
                            Diff *diff) {
    const FoldOptions *options = &write_set->layout->fold_options;
    bool is_published = write_set->published_watermark != INSTANT_NONE && options->has_valid_from;
    if (!options->is_versioned || !(folded->is_full_rebuild || is_published))
        return;
    Instant boundary = is_published ? boundary_from_instant(options, write_set->published_watermark) : INSTANT_NONE;
    diff_corrections(write_set->arena, history, folded->history.row_count, boundary, diff);
    const Version *first = folded->history.rows;
    /* Fact table rows of any date may have a NULL surrogate key because the member did not exist yet. */
    bool is_new_member = is_published && !history->row_count && folded->history.row_count;
    if (is_new_member)
        buffer_add(&write_set->new_members, &(KeyCorrection){key, {first->start, first->end, nullptr, first}},
                   sizeof(KeyCorrection));
    for (size_t i = 0; i < diff->correction_count; i++)
        if (!is_new_member || diff->corrections[i].after != first)
            buffer_add(&write_set->corrections, &(KeyCorrection){key, diff->corrections[i]}, sizeof(KeyCorrection));
}

/* Whether a lookup of the key can now give another result at some time. */
static bool changes_periods(const FoldOptions *options, const Diff *diff) {
    for (const RowChange *row = diff->rows; row < diff->rows + diff->row_count; row++) {
        if (!row->stored || !row->version)
            return true;
        if (options->is_versioned &&
            (row->stored->start != row->version->start || row->stored->end != row->version->end ||
             row->stored->is_deleted != row->version->is_deleted))
            return true;
    }
    return false;
}

void write_set_add(WriteSet *write_set, Bytes key, const KeyHistory *history, const FoldResult *folded,
                   bool must_verify_row) {
    const FoldOptions *options = &write_set->layout->fold_options;
    const KeyHistory *after = &folded->history;
    Diff diff = diff_rows(options, write_set->arena, history, (Version *)after->rows, after->row_count);
    add_corrections(write_set, key, history, folded, &diff);
    if (write_set->has_subscribers && changes_periods(options, &diff)) {
        buffer_add(&write_set->changed_keys, key.data, key.size);
        write_set->changed_key_count++;
    }
    write_set->scratch.size = 0;
    bool is_metadata_in_row = add_rows(write_set, key, &diff, after, must_verify_row);
    SideChangeSink sink = {options, &write_set->scratch, add_side_record, &(SideRecordTarget){write_set, key}};
    side_changes_emit(&sink, history, folded, is_metadata_in_row);
}
