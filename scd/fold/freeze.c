#include "scd/fold/freeze.h"

#include "scd/fold/checkpoint.h"
#include "scd/fold/external_edits.h"
#include "scd/fold/side_records.h"
#include "scd/fold/steps.h"

static Value replace_value(const void *replacements, Arena *, size_t column, Value value) {
    Value replacement = ((const Value *)replacements)[column];
    return replacement.size == SIZE_UNCHANGED ? value : replacement;
}

ValueMapper value_mapper_from_replacements(const Value *replacements) {
    return (ValueMapper){replace_value, replacements};
}

const Value *freeze_map_values(const FoldContext *context, const Value *values, ValueMapper mapper) {
    if (!values)
        return nullptr;
    Value *copy = arena_alloc(context->arena, context->options->column_count * sizeof *copy);
    for (size_t i = 0; i < context->options->column_count; i++)
        copy[i] = mapper.map(mapper.context, context->arena, i, values[i]);
    return copy;
}

Version *freeze_map_rows(const FoldContext *context, const Version *rows, size_t row_count, ValueMapper mapper) {
    Version *copies = arena_copy(context->arena, rows, row_count * sizeof *rows);
    for (Version *row = copies; row < copies + row_count; row++) {
        row->values = freeze_map_values(context, row->values, mapper);
        row->tracked_digest = compute_tracked_digest(context->options, row->values, context->scratch);
    }
    return copies;
}

/* Returns the last row that starts at or before `boundary`, or NULL. */
static const Version *find_row(const KeyHistory *history, Instant boundary) {
    size_t count = versions_count_started(history->rows, history->row_count, boundary);
    return count ? &history->rows[count - 1] : nullptr;
}

static void copy_row_to_checkpoint(const FoldOptions *options, KeyHistory *history) {
    Checkpoint *checkpoint = &history->checkpoint;
    const Version *row = checkpoint->has_version ? find_row(history, checkpoint->version.start) : nullptr;
    if (row && row->start == checkpoint->version.start) {
        checkpoint->version.values = row->values;
        checkpoint->column_count = options->column_count;
    }
}

static bool is_same_row(const FoldOptions *options, const Version *version, const Version *row) {
    for (size_t i = options->key_column_count; i < options->column_count; i++)
        if (options->columns[i].behavior != BEHAVIOR_LOOKUP &&
            !value_equal(options->columns[i].type, version->values[i], row->values[i]))
            return false;
    return version->start == row->start && version->is_deleted == row->is_deleted &&
           (version->end == row->end || !options->has_valid_to);
}

static bool rebuild_gives_stored_rows(FoldState *fold) {
    steps_reset_to_checkpoint(fold);
    steps_apply_entries(fold, fold->entry_count);
    steps_apply_truncations(fold, INSTANT_INFINITY);
    timeline_propagate_values(&fold->timeline);
    steps_apply_first_start(fold);
    for (size_t i = 0; fold->timeline.count == fold->history->row_count && i < fold->timeline.count; i++)
        if (!is_same_row(fold->options, &fold->timeline.versions[i], &fold->history->rows[i]))
            return false;
    return fold->timeline.count == fold->history->row_count;
}

/* Returns the stored entries in a FoldState whose `version_starts` shows where each took effect. */
static FoldState trace_entries(const FoldContext *context, const KeyHistory *history) {
    FoldState fold = fold_state_make(context, history);
    side_records_reconstruct_entries(&fold);
    [[maybe_unused]] bool is_sufficient = external_edits_reconcile(&fold);
    assert(is_sufficient);
    steps_reset_to_checkpoint(&fold);
    fold.version_starts = arena_array(context->arena, Instant, fold.entry_count);
    steps_apply_entries(&fold, fold.entry_count);
    return fold;
}

static void freeze_entries(FoldState *fold, const Instant *version_starts) {
    const Checkpoint *checkpoint = &fold->checkpoint;
    const Version *previous_row =
        checkpoint->has_version ? find_row(fold->history, checkpoint->version.start) : nullptr;
    for (size_t i = 0; i < fold->entry_count; i++) {
        HistoryEvent *entry = &fold->entries[i];
        if (entry->kind != HISTORY_UPSERT)
            continue;
        /* A delete on the same boundary may have removed the version. Then any values give the same rows. */
        const Version *row = find_row(fold->history, version_starts[i]);
        const Version *source = row ? row : history_get_last_row(fold->history);
        entry->row_values = source ? source->values : nullptr;
        entry->opens_version = row && row->start == version_starts[i] && row != previous_row;
        previous_row = row;
    }
}

/* `history` has the new values, and no side records. */
static void rewrite_entries(const FoldContext *context, const FoldState *traced, KeyHistory *history,
                            ValueMapper mapper, FoldResult *result) {
    /* The new policies may overwrite the row that supplies the checkpoint's values. */
    if (context->options->needs_values && !history->checkpoint.column_count)
        copy_row_to_checkpoint(context->options, history);
    FoldState fold = fold_state_make(context, history);
    for (size_t i = 0; i < traced->entry_count; i++) {
        HistoryEvent entry = traced->entries[i];
        entry.values = freeze_map_values(context, entry.values, mapper);
        entry.row_values = freeze_map_values(context, entry.row_values, mapper);
        fold_state_add_entry(&fold, entry);
    }
    if (!rebuild_gives_stored_rows(&fold)) {
        freeze_entries(&fold, traced->version_starts);
        copy_row_to_checkpoint(context->options, history);
    }
    fold.timeline.count = 0;
    for (size_t i = 0; i < history->row_count; i++)
        timeline_append(&fold.timeline, &history->rows[i]);
    [[maybe_unused]] bool is_sufficient = side_records_derive_changes(&fold, result);
    assert(is_sufficient);
}

/* A key with at most one row needs no earlier events: they could change only its fixed and previous values. */
static void discard_entries(const FoldContext *context, KeyHistory *history, FoldResult *result) {
    const Version *row = history_get_last_row(history);
    Instant time = history->metadata.max_event_time;
    history->checkpoint = (Checkpoint){.exists = true,
                                       .has_version = row,
                                       .min_event_time = time,
                                       .version = row ? *row : (Version){},
                                       .column_count = row ? context->options->column_count : 0};
    if (row || time == INSTANT_NONE)
        return;
    /* Without a version, only an entry shows the time of the key's newest event. */
    HistoryEvent delete = {.kind = HISTORY_DELETE, .time = time, .message_time = time};
    SideRecord record = {.time = time, .entries = arena_copy(context->arena, &delete, sizeof delete), .count = 1};
    arena_append(context->arena, result->side_records, result->side_record_count,
                 (SideRecordChange){SIDE_RECORD_ADD, record});
}

void freeze_history(const FoldContext *context, const FoldOptions *old_options, const KeyHistory *history,
                    ValueMapper mapper, FoldResult *result) {
    assert(history_is_full(history));
    const FoldOptions *options = context->options;
    FoldContext old_context = {old_options, context->arena, context->scratch, context->now};
    bool has_entries =
        options->is_versioned && options->stores_side_records && !checkpoint_should_inherit(options, history);
    FoldState traced = has_entries ? trace_entries(&old_context, history) : fold_state_make(&old_context, history);

    KeyHistory after = {.is_complete = true,
                        .rows = freeze_map_rows(context, history->rows, history->row_count, mapper),
                        .row_count = history->row_count,
                        .checkpoint = traced.checkpoint,
                        .metadata = history->metadata,
                        .source_values = freeze_map_values(context, history->source_values, mapper)};
    after.checkpoint.version.values = freeze_map_values(context, after.checkpoint.version.values, mapper);
    after.checkpoint.source = freeze_map_values(context, after.checkpoint.source, mapper);
    *result = (FoldResult){.save_metadata = history->has_side_records && history->metadata.generation};
    if (has_entries)
        rewrite_entries(context, &traced, &after, mapper, result);
    if (!options->is_versioned) {
        after.checkpoint = (Checkpoint){};
        if (options->stores_side_records)
            discard_entries(context, &after, result);
        result->save_metadata = history->has_side_records || options->stores_side_records;
    }
    after.metadata.generation += result->save_metadata;
    result->save_checkpoint = after.checkpoint.exists;
    result->history = after;
}
