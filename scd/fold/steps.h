/* The steps that both orders share: applying entries and truncations to the timeline. This module converts each one's
 * time to a boundary, according to the time source and the cutover. */
#pragma once

#include "scd/fold/fold_state.h"

/* Resets the timeline to the checkpoint's version and the stored rows before it. */
void steps_reset_to_checkpoint(FoldState *fold);
/* Applies the truncations up to `time`, and then `entry` at `time`. `entry` is not a reject marker. */
Outcome steps_apply_entry(FoldState *fold, const HistoryEvent *entry, Instant time);
/* Applies the first `entry_count` of `fold->entries`, and sets the outcomes of their events, unless those are late. */
void steps_apply_entries(FoldState *fold, size_t entry_count);
/* Applies the truncations after `fold->last_applied_time`, up to and including `end_time`. */
void steps_apply_truncations(FoldState *fold, Instant end_time);

/* Moves the start of the key's first version back to `first_start`, if that is set. Call after the entries. */
static inline void steps_apply_first_start(FoldState *fold) {
    Timeline *timeline = &fold->timeline;
    Instant first_start = fold->options->first_start;
    bool has_first_version =
        timeline->count && timeline->versions && !timeline->is_partial && !fold->checkpoint.has_version;
    if (first_start != INSTANT_NONE && has_first_version && timeline->versions[0].start > first_start)
        timeline->versions[0].start = first_start;
}
