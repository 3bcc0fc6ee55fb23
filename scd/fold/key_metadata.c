#include "scd/fold/key_metadata.h"

#include "scd/fold/recent_digests.h"

/* Returns the source's last values if no row or side record has them; otherwise NULL. */
static const Value *get_source_values_to_store(const FoldState *fold) {
    const FoldOptions *options = fold->options;
    const Value *source_values = fold->timeline.source_values;
    /* After a primary key change, the new key's insert can need the old key's unchanged values. */
    if (!source_values)
        return fold->moved_values ? fold->moved_values : fold->history->source_values;
    if (options->stores_side_records || !options->row_may_differ_from_source)
        return nullptr;
    const Value *row_values = timeline_get_last(&fold->timeline)->values;
    return row_values && has_same_source_values(options, row_values, source_values) ? nullptr : source_values;
}

static bool must_store_max_event_time(const FoldState *fold) {
    const FoldOptions *options = fold->options;
    const KeyHistory *history = fold->history;
    const Version *last = timeline_get_last(&fold->timeline), *stored_last = history_get_last_row(history);
    Instant max_event_time = fold->metadata.max_event_time;
    bool is_derivable =
        options->stores_side_records || (last && version_get_event_time(options, last) == max_event_time);
    bool is_stored_row_replaced = stored_last && (!last || last->values != stored_last->values);
    bool may_be_lost = max_event_time != history->metadata.max_event_time || (!is_derivable && is_stored_row_replaced);
    /* A log's metadata is usually stored in the last row, which a rebuild can remove or rewrite. */
    return options->order == ORDER_LOG ? may_be_lost || history->is_complete : may_be_lost && !is_derivable;
}

/* Compares the members that cannot be derived from rows or side records. */
static bool has_same_ordering_state(const KeyMetadata *first, const KeyMetadata *second) {
    return first->boundary_transaction == second->boundary_transaction &&
           first->tied_reject_id == second->tied_reject_id && first->is_after_replay == second->is_after_replay &&
           first->log_state == second->log_state;
}

static bool needs_last_entry(const FoldState *fold) {
    const HistoryEvent *last = fold->entry_count ? &fold->entries[fold->entry_count - 1] : nullptr;
    return last && (last->kind == HISTORY_REJECT_MARKER || last->row_values);
}

void key_metadata_update(const FoldState *fold, FoldResult *result) {
    const KeyHistory *before = fold->history;
    KeyHistory *after = &result->history;
    after->source_values = get_source_values_to_store(fold);
    result->save_metadata = after->source_values != before->source_values ||
                            !has_same_ordering_state(&before->metadata, &fold->metadata) ||
                            must_store_max_event_time(fold);
    after->metadata = fold->metadata;
    after->metadata.generation += result->save_metadata;
    after->requires_full_history |= needs_last_entry(fold);
    if (fold_options_orders_by_time(fold->options))
        recent_digests_update(fold, after);
}
