#include "scd/fold/checkpoint.h"

#include "scd/fold/steps.h"

/* `version` may be NULL. */
static void set_checkpoint(FoldState *fold, const Version *version, Instant min_event_time) {
    fold->checkpoint = (Checkpoint){.exists = true, .min_event_time = min_event_time, .has_version = version};
    if (version) {
        fold->checkpoint.version = *version;
        fold->checkpoint.column_count = fold->options->needs_values ? fold->options->column_count : 0;
    }
    fold->is_checkpoint_changed = true;
}

void checkpoint_inherit_rows(FoldState *fold) {
    const Version *last_row = history_get_last_row(fold->history);
    set_checkpoint(fold, last_row, last_row ? version_get_updated_at(fold->options, last_row) : INSTANT_NONE);
    fold->checkpoint.is_inherited = last_row;
}

/* The last instant before `prune_cutoff` is kept, because an undated delete in it can take effect after the cutoff. */
static size_t count_prunable_entries(const FoldState *fold, Instant prune_cutoff) {
    const HistoryEvent *entries = fold->entries;
    size_t count = 0;
    for (size_t i = 1; i < fold->entry_count && entries[i].time < prune_cutoff; i++)
        if (entries[i].kind != HISTORY_REJECT_MARKER && boundary_from_instant(fold->options, entries[i].time) >
                                                            boundary_from_instant(fold->options, entries[i - 1].time))
            count = i;
    return count;
}

bool checkpoint_prune_entries(FoldState *fold, Instant prune_cutoff) {
    const FoldOptions *options = fold->options;
    Timeline *timeline = &fold->timeline;
    size_t pruned_count = count_prunable_entries(fold, prune_cutoff);
    if (!pruned_count || fold_state_is_before_cutover(fold, fold->entries[pruned_count].time))
        return false;
    Instant min_event_time = fold->entries[pruned_count].time;
    steps_apply_entries(fold, pruned_count);
    steps_apply_truncations(fold, min_event_time);
    /* A later entry could remove a version that starts at `min_event_time`, and reopen the version before it. */
    const Version *last = timeline_get_last(timeline);
    bool is_start_final =
        !last || !options->is_versioned || last->start < boundary_from_instant(options, min_event_time);
    if (is_start_final) {
        steps_apply_first_start(fold);
        set_checkpoint(fold, last, min_event_time);
        fold->checkpoint.source = options->row_may_differ_from_source ? timeline->source_values : nullptr;
        fold->entry_count -= pruned_count;
        memmove(fold->entries, fold->entries + pruned_count, fold->entry_count * sizeof(HistoryEvent));
    }
    steps_reset_to_checkpoint(fold);
    return is_start_final;
}
