/* The fold: computes a key's new rows and side records from its stored state and a batch of its events. It is pure: it
 * does no I/O and reads no clock. See README.md. */
#pragma once

#include "scd/fold/key_history.h"

typedef enum {
    SIDE_RECORD_ADD,
    SIDE_RECORD_REPLACE,
    SIDE_RECORD_ADD_IF_ABSENT, /* the input does not show whether the record exists */
    SIDE_RECORD_REMOVE,
    SIDE_RECORD_ACTION_COUNT,
} SideRecordAction;

typedef struct {
    SideRecordAction action;
    SideRecord record;
} SideRecordChange;

typedef struct {
    KeyHistory history; /* its rows replace the input's rows; it lists no side records */
    SideRecordChange *side_records;
    size_t side_record_count;
    bool save_checkpoint, save_metadata; /* whether those members of `history` must be written */
    bool is_full_rebuild;                /* the stored entries were folded again, so closed rows may have changed */
    bool is_pruned;
} FoldResult;

typedef struct {
    const FoldOptions *options;
    Arena *arena; /* owns the result, which also borrows from the input history and the events */
    Buffer *scratch;
    Instant now; /* the load's clock */
} FoldContext;

/* Folds `events`, which belong to one key and are in order of arrival, and sets each one's outcome. Returns false if
 * `history` is a latest state or a window and is not sufficient: call again with a larger input. */
[[nodiscard]] bool fold_key(const FoldContext *context, const KeyHistory *history, Event *const *events,
                            size_t event_count, FoldResult *result);
