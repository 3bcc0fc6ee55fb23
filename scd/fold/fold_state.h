/* The working state of one call of fold_key. Private to scd/fold/. */
#pragma once

#include "scd/fold/fold.h"
#include "scd/fold/timeline.h"

typedef struct {
    const FoldContext *context;
    const FoldOptions *options;
    const KeyHistory *history; /* the input */
    Timeline timeline;
    HistoryEvent *entries; /* in a rebuild, all entries since the checkpoint; otherwise only the new ones */
    size_t entry_count;
    Checkpoint checkpoint;
    KeyMetadata metadata;
    Instant last_applied_time;  /* of the last entry or truncation that was applied to the timeline */
    const Value *moved_values;  /* the source's values before a primary key change deleted the key, or NULL */
    LogState *edited_log_state; /* the copy that fold_state_edit_log_state made, or NULL */
    uint32_t source_table;      /* of the key's newest upsert; selects the truncations that apply */
    Instant *version_starts;    /* if set, receives the start of the last version after each upsert of `entries` */
    bool is_rebuild;            /* the stored entries of a window or the full history are folded again */
    bool is_checkpoint_changed;
    bool has_stored_propagation; /* earlier folds have copied values to the rows before the checkpoint */
} FoldState;

/* Returns a state with an empty timeline and no entries. */
static inline FoldState fold_state_make(const FoldContext *context, const KeyHistory *history) {
    return (FoldState){
        .context = context,
        .options = context->options,
        .history = history,
        .timeline = {.options = context->options,
                     .arena = context->arena,
                     .scratch = context->scratch,
                     .pinned_boundary = INSTANT_NONE,
                     .is_partial = !history_is_full(history) && history->row_count},
        .checkpoint = history->checkpoint.exists ? history->checkpoint : (Checkpoint){.min_event_time = INSTANT_NONE},
        .metadata = history->metadata,
        .source_table = history->metadata.log_state ? history->metadata.log_state->source_table : 0,
        .is_rebuild = history->is_complete && context->options->stores_side_records,
    };
}

static inline const LogState *fold_state_get_log_state(const FoldState *fold) {
    return fold->metadata.log_state ? fold->metadata.log_state : &EMPTY_LOG_STATE;
}

/* Returns a writable copy with space for MAX_LOG_CURSORS, which causes the key's metadata to be saved. */
LogState *fold_state_edit_log_state(FoldState *fold);

/* Returns the time before which a new event is ignored, because it was pruned or inherited rows account for it. */
Instant fold_state_get_min_event_time(const FoldState *fold);

/* Whether the key has inherited rows and `time` precedes the cutover. */
static inline bool fold_state_is_before_cutover(const FoldState *fold, Instant time) {
    return fold->checkpoint.is_inherited && time < fold->options->cutover;
}

static inline bool fold_state_is_affected_by(const FoldState *fold, const Truncation *truncation) {
    return truncation->source_table == ALL_SOURCE_TABLES || truncation->source_table == fold->source_table;
}

/* Whether the key has a row or has had an event. */
static inline bool fold_state_is_known_key(const FoldState *fold) {
    return fold->timeline.count || fold->metadata.max_event_time != INSTANT_NONE;
}

static inline void fold_state_add_entry(FoldState *fold, HistoryEvent entry) {
    arena_append(fold->context->arena, fold->entries, fold->entry_count, entry);
}

/* Sorts `fold->entries` by time. The sort is stable, so ties stay in order of arrival. */
void fold_state_sort_entries(FoldState *fold);
