#include "scd/fold/older_events.h"

#include <assert.h>

#include "scd/fold/arrival_dating.h"
#include "scd/fold/log_order.h"
#include "scd/fold/steps.h"

/* Whether `event` is a replayed reject that precedes events which are already applied. */
static bool is_superseded_replay(const FoldState *fold, const Event *event) {
    const KeyMetadata *metadata = &fold->metadata;
    const LogState *state = fold_state_get_log_state(fold);
    if (!event->is_replayed)
        return false;
    if (fold->options->order == ORDER_TIME && event->time == metadata->max_event_time)
        return metadata->tied_reject_id != event_get_reject_id(event) && !metadata->is_after_replay;
    bool has_position = state->cursor_count && state->cursors->position.is_known;
    if (has_position && log_position_is_comparable(&event->log->position, &state->cursors->position))
        return log_position_compare(&event->log->position, &state->cursors->position) < 0;
    return (event->kind == EVENT_READ && has_position) || event->time < metadata->max_event_time;
}

/* Whether the key's newest event came from another partition, and is later than this flat event. */
static bool precedes_other_partition(const FoldState *fold, const Event *event) {
    const FoldOptions *options = fold->options;
    Instant newest_time = fold->metadata.max_event_time;
    if (options->order == ORDER_LOG || newest_time == INSTANT_NONE || event->partition_max_time == INSTANT_INFINITY ||
        zone_is_near_transition(options->zone, newest_time))
        return false;
    if (options->order == ORDER_TIME)
        return event->kind == EVENT_TOMBSTONE && event->partition_max_time < newest_time;
    /* An event at the cutover may be an older one that was moved there. */
    Instant min_original_time = newest_time - MAX_TIE_DRIFT_US;
    return event->partition_max_time < min_original_time && min_original_time > options->cutover;
}

bool older_events_is_late(const FoldState *fold, const Event *event) {
    const FoldOptions *options = fold->options;
    Instant newest_time = fold->metadata.max_event_time;
    if (is_superseded_replay(fold, event) || precedes_other_partition(fold, event))
        return true;
    bool is_in_repeated_period = event->repeated_period_end != INSTANT_NONE && newest_time < event->repeated_period_end;
    bool is_ordered_by_time = options->order == ORDER_TIME && !options->is_snapshot && event->kind != EVENT_TOMBSTONE &&
                              !is_in_repeated_period;
    return is_ordered_by_time && event->time < newest_time;
}

/* Returns the time of an entry with the same content, up to MAX_TIE_DRIFT_US after `entry`; or INSTANT_NONE. The last
 * entry is excluded, because it is known to follow `entry`. */
static Instant find_duplicate_time(const FoldState *fold, const HistoryEvent *entry) {
    for (size_t i = 0; i + 1 < fold->entry_count; i++) {
        const HistoryEvent *other = &fold->entries[i];
        if (other->time >= entry->time && other->time - entry->time <= MAX_TIE_DRIFT_US &&
            history_event_has_same_content(fold->options, other, entry))
            return other->time;
    }
    return INSTANT_NONE;
}

static void insert_entry(FoldState *fold, size_t index, HistoryEvent entry) {
    fold_state_add_entry(fold, entry);
    memmove(&fold->entries[index + 1], &fold->entries[index], (fold->entry_count - 1 - index) * sizeof entry);
    fold->entries[index] = entry;
}

/* Moves the entries from `index` on to after `time`, by the minimum that keeps distinct instants distinct. */
static void shift_entries_after(FoldState *fold, size_t index, Instant time) {
    for (Instant old_time = INSTANT_NONE; index < fold->entry_count; index++) {
        HistoryEvent *entry = &fold->entries[index];
        if (entry->time != old_time && entry->time > time)
            return;
        time += entry->time != old_time;
        old_time = entry->time;
        entry->time = time;
    }
}

Instant older_events_insert(FoldState *fold, Event *event) {
    assert(fold->is_rebuild);
    const LogState *state = fold_state_get_log_state(fold);
    const LogCursor *cursor = event->log && !event->is_replayed ? log_order_find_cursor(state, event) : nullptr;
    uint64_t transaction = event_get_transaction(event);
    HistoryEvent entry = arrival_dating_make_entry(event, event->time);
    /* The event follows its partition's previous one, and shares that one's instant if it shares its transaction. */
    bool is_raised_to_cursor = cursor && cursor->event_time != INSTANT_NONE && cursor->event_time >= entry.time;
    bool shares_cursor_instant = is_raised_to_cursor && transaction && transaction == cursor->transaction;
    if (is_raised_to_cursor)
        entry.time = cursor->event_time + !shares_cursor_instant;
    Instant duplicate_time = event->is_replayed ? INSTANT_NONE : find_duplicate_time(fold, &entry);
    if (duplicate_time != INSTANT_NONE) {
        event->outcome = OUTCOME_REPEATED;
        return duplicate_time;
    }
    if (!fold->entry_count || entry.time < fold_state_get_min_event_time(fold))
        return INSTANT_NONE;
    size_t index = fold->entry_count - 1;
    Instant newest_time = fold->entries[index].time;
    bool shares_newest_instant = transaction && state->cursor_count && transaction == state->cursors->transaction;
    if (entry.time > newest_time || shares_newest_instant)
        entry.time = newest_time;
    /* Without a log, an event follows the entries of its own time, because they came from its partition. */
    bool follows_ties = shares_cursor_instant || !event->log;
    while (index > 0 && fold->entries[index - 1].time + !follows_ties > entry.time)
        index--;
    insert_entry(fold, index, entry);
    if (!shares_newest_instant)
        shift_entries_after(fold, index + 1, entry.time);
    fold->metadata.max_event_time = fold->entries[fold->entry_count - 1].time;
    steps_reset_to_checkpoint(fold);
    steps_apply_entries(fold, fold->entry_count);
    return entry.time;
}
