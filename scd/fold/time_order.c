#include "scd/fold/time_order.h"

#include "scd/fold/recent_digests.h"
#include "scd/fold/redating.h"
#include "scd/fold/steps.h"

/* Returns the time of the entry that a tombstone follows, or INSTANT_NONE if it has nothing to delete. That is the
 * key's newest entry, except for entries that another partition delivered ahead of the tombstone. */
static Instant find_tombstone_time(const FoldState *fold, const Event *event, Instant newest_time) {
    const Checkpoint *checkpoint = &fold->checkpoint;
    if (!fold->is_rebuild)
        return newest_time;
    bool precedes_inherited_row = fold_state_is_before_cutover(fold, newest_time) &&
                                  event->message.timestamp < fold_state_get_min_event_time(fold);
    if (precedes_inherited_row)
        return INSTANT_NONE;
    if (event->partition_max_time >= newest_time || !fold->entry_count)
        return newest_time;
    Instant time = checkpoint->has_version && checkpoint->min_event_time <= event->partition_max_time
                       ? checkpoint->min_event_time
                       : INSTANT_NONE;
    for (const HistoryEvent *entry = fold->entries; entry < fold->entries + fold->entry_count; entry++)
        if (entry->kind != HISTORY_REJECT_MARKER && history_event_get_source_time(entry) <= event->partition_max_time &&
            entry->time > time)
            time = entry->time;
    return time;
}

static HistoryEvent make_entry(const FoldState *fold, Event *event, Instant newest_time) {
    HistoryEvent entry = {.time = event->time, .message_time = event->message.timestamp, .event = event};
    if (event->kind == EVENT_TOMBSTONE) {
        entry.kind = HISTORY_UNDATED_DELETE;
        entry.time = find_tombstone_time(fold, event, newest_time);
    } else if (event->kind == EVENT_REJECT_MARKER) {
        entry.kind = HISTORY_REJECT_MARKER;
        entry.reject_id = event_get_reject_id(event);
    } else if (event->kind == EVENT_DELETE) {
        entry.kind = HISTORY_DELETE;
    } else {
        entry.kind = HISTORY_UPSERT;
        entry.values = event->values;
    }
    return entry;
}

/* Returns the marker that was stored when the replayed `entry` was rejected, or NULL. */
static HistoryEvent *find_reject_marker(const FoldState *fold, const HistoryEvent *entry) {
    for (HistoryEvent *marker = fold->entries; marker < fold->entries + fold->entry_count; marker++)
        if (marker->kind == HISTORY_REJECT_MARKER && marker->time == entry->time &&
            marker->reject_id == event_get_reject_id(entry->event))
            return marker;
    return nullptr;
}

/* Whether `entry` follows every stored entry and boundary, so that it can be applied without them. */
static bool is_after_latest_state(const FoldState *fold, const HistoryEvent *entry) {
    const FoldOptions *options = fold->options;
    const Version *last_row = history_get_last_row(fold->history);
    Instant stored_time = fold->history->metadata.max_event_time;
    bool may_follow_older_entry = entry->event->partition_max_time < entry->time;
    if (entry->time <= stored_time || entry->kind == HISTORY_REJECT_MARKER || may_follow_older_entry)
        return false;
    if (!last_row || !options->is_versioned)
        return true;
    Instant boundary = boundary_from_instant(options, entry->time);
    return boundary > version_get_last_boundary(last_row) &&
           (stored_time == INSTANT_NONE || boundary > boundary_from_instant(options, stored_time));
}

/* Whether the checkpoint already accounts for `entry`, or it is a tombstone with nothing to delete. */
static bool is_before_checkpoint(const FoldState *fold, const HistoryEvent *entry) {
    Instant min_event_time =
        entry->kind == HISTORY_UNDATED_DELETE ? fold->checkpoint.min_event_time : fold_state_get_min_event_time(fold);
    return entry->time == INSTANT_NONE || entry->time < min_event_time;
}

/* Adds the event's entry unless the event is dropped. Returns false if the latest state is not sufficient. */
[[nodiscard]] static bool add_event(FoldState *fold, Event *event, Instant *newest_time) {
    HistoryEvent entry = make_entry(fold, event, *newest_time);
    bool needs_redating = entry.time <= *newest_time && redating_may_apply(event);
    if (fold->options->write_strategy == WRITES_UPDATE_ONLY && !fold->history->row_count)
        event->outcome = OUTCOME_SKIPPED;
    else if (!fold->is_rebuild && recent_digests_has_entry(fold, &entry))
        event->outcome = OUTCOME_REPEATED;
    else if (!fold->is_rebuild && (!is_after_latest_state(fold, &entry) || needs_redating))
        return false;
    else if (is_before_checkpoint(fold, &entry))
        event->outcome = OUTCOME_UNCHANGED;
    else if (needs_redating)
        event->outcome = redating_adjust_entry(fold, &entry, *newest_time);
    if (event->outcome != OUTCOME_NONE)
        return true;

    /* steps_apply_entries replaces any outcome but OUTCOME_LATE. */
    event->outcome = entry.time < *newest_time ? OUTCOME_LATE : OUTCOME_UNCHANGED;
    if (entry.kind != HISTORY_REJECT_MARKER && entry.time > *newest_time)
        *newest_time = entry.time;
    HistoryEvent *marker = event->is_replayed ? find_reject_marker(fold, &entry) : nullptr;
    if (marker)
        *marker = entry;
    else
        fold_state_add_entry(fold, entry);
    return true;
}

static bool is_same_event(const FoldOptions *options, const HistoryEvent *first, const HistoryEvent *second) {
    return first->time == second->time && first->delay == second->delay &&
           history_event_has_same_content(options, first, second);
}

/* A repeat of a frozen entry must have the same effect. `count` entries precede `entry`. */
static void freeze_if_repeated(const FoldState *fold, size_t count, HistoryEvent *entry) {
    for (size_t i = count;
         i-- > 0 && !entry->row_values && fold->entries[i].time == entry->time && fold->entries[i].row_values;)
        if (is_same_event(fold->options, &fold->entries[i], entry))
            entry->row_values = fold->entries[i].row_values;
}

/* A new entry that equals its predecessor, at the same instant, can never affect a row. */
static void remove_repeated_entries(FoldState *fold) {
    size_t kept_count = 0;
    for (size_t i = 0; i < fold->entry_count; i++) {
        HistoryEvent *entry = &fold->entries[i];
        if (entry->event)
            freeze_if_repeated(fold, kept_count, entry);
        if (entry->event && kept_count && is_same_event(fold->options, &fold->entries[kept_count - 1], entry))
            entry->event->outcome = OUTCOME_REPEATED;
        else
            fold->entries[kept_count++] = *entry;
    }
    fold->entry_count = kept_count;
}

/* Returns the time of the key's newest stored event, or INSTANT_NONE if it has neither an event nor a version. */
static Instant find_newest_stored_time(const FoldState *fold) {
    if (!fold->is_rebuild)
        return fold->history->metadata.max_event_time;
    for (size_t i = fold->entry_count; i-- > 0;)
        if (fold->entries[i].kind != HISTORY_REJECT_MARKER)
            return fold->entries[i].time;
    if (!fold->checkpoint.has_version)
        return INSTANT_NONE;
    return fold->checkpoint.min_event_time == INSTANT_NONE ? EARLIEST_EVENT_TIME : fold->checkpoint.min_event_time;
}

bool time_order_apply_events(FoldState *fold, Event *const *events, size_t event_count) {
    Instant newest_time = find_newest_stored_time(fold);
    for (size_t i = 0; i < event_count; i++) {
        bool has_entry = event_is_from_source(events[i]) || events[i]->kind == EVENT_REJECT_MARKER;
        if (has_entry && !add_event(fold, events[i], &newest_time))
            return false;
    }
    fold_state_sort_entries(fold);
    remove_repeated_entries(fold);
    steps_apply_entries(fold, fold->entry_count);
    fold->metadata.max_event_time = newest_time;
    return true;
}
