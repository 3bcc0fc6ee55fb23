/* One key's versions, advanced by one upsert or delete at a time. This module implements the column behaviors. The
 * caller supplies the events in their final order, each with its boundary. */
#pragma once

#include "scd/fold/key_history.h"

typedef struct {
    const FoldOptions *options;
    Arena *arena;
    Buffer *scratch;
    Version *versions;
    size_t count, capacity;
    const Value *source_values;     /* the source's row; NULL while the key is deleted, or if it was not cached */
    const Value *checkpoint_values; /* of the checkpoint's version, or NULL */
    Instant pinned_boundary;        /* no version continues past it; see HistoryEvent.opens_version */
    bool is_partial;                /* the table may have earlier versions */
    bool needs_propagation;         /* the value of a propagated column has changed */
    bool needs_full_history;        /* a step needed data that the input lacks, so `versions` is not valid */
} Timeline;

static inline Version *timeline_get_last(const Timeline *timeline) {
    return timeline->count ? &timeline->versions[timeline->count - 1] : nullptr;
}

/* Invalidates pointers into `timeline->versions`, as timeline_upsert and timeline_delete do. */
void timeline_append(Timeline *timeline, const Version *version);
/* If an unchanged value is unknown, sets `missing_value_column`, unless that is NULL, to 1 + its column's index. */
Outcome timeline_upsert(Timeline *timeline, const Value *values, Instant boundary, uint32_t *missing_value_column);
/* Applies a frozen entry. */
void timeline_upsert_frozen(Timeline *timeline, const HistoryEvent *entry, Instant boundary);
Outcome timeline_delete(Timeline *timeline, Instant boundary);
/* Whether an upsert of `values` would change no row. May set `needs_full_history`. */
bool timeline_has_values(Timeline *timeline, const Value *values);
/* If `needs_propagation` is set, copies the last version's propagated columns to all versions. */
void timeline_propagate_values(Timeline *timeline);
