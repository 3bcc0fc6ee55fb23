#include "scd/fold/log_order.h"

#include <assert.h>

const LogCursor *log_order_find_cursor(const LogState *state, const Event *event) {
    for (const LogCursor *cursor = state->cursors; cursor < state->cursors + state->cursor_count; cursor++)
        if ((cursor->partition == event->message.partition || cursor->partition == PARTITION_UNKNOWN) &&
            log_position_has_same_origin(&cursor->position, &event->log->position))
            return cursor;
    return nullptr;
}

static bool is_snapshot_row(const Event *event) {
    return event->kind == EVENT_READ || event->log->is_excluded_read;
}

static bool has_distinct_sequences(const LogPosition *first, const LogPosition *second) {
    return first->sequence && second->sequence && first->sequence != second->sequence;
}

/* `cursor` is on the event's partition, and both have a position. */
static LogOrder compare_with_cursor(const LogCursor *cursor, const Event *event) {
    const LogPosition *position = &event->log->position, *last = &cursor->position;
    int comparison = log_position_compare(position, last);
    bool is_same_statement =
        position->may_tie && position->parts[0] == last->parts[0] && position->parts[1] == last->parts[1];
    bool is_same_transaction =
        comparison == 0 || is_same_statement || (cursor->transaction && event->log->transaction == cursor->transaction);
    if (!is_same_transaction || cursor->is_superseded)
        return comparison <= 0 ? LOG_ORDER_RESENT : LOG_ORDER_NEWEST;
    if (has_distinct_sequences(position, last))
        return position->sequence < last->sequence ? LOG_ORDER_RESENT : LOG_ORDER_NEWEST;
    if (position->may_tie) {
        /* One transaction has two binlog files only after a failover. */
        bool is_other_server = position->parts[0] != last->parts[0];
        if (is_other_server || (is_same_statement && comparison <= 0))
            return LOG_ORDER_TIED;
        return comparison < 0 ? LOG_ORDER_RESENT : LOG_ORDER_NEWEST;
    }
    /* The positions of a delete and an upsert can tie or decrease, but the deletes are in order, and so are the
     * upserts. */
    if (event_is_delete(event) != cursor->position_is_delete)
        last = &cursor->opposite_position;
    return last->is_known && log_position_compare(position, last) <= 0 ? LOG_ORDER_RESENT : LOG_ORDER_NEWEST;
}

/* Call only if the key's newest event came from another partition. */
static bool precedes_newest_event(const LogState *state, const Event *event) {
    const LogCursor *newest = state->cursors;
    const LogEvent *log = event->log;
    if (newest->is_superseded || !log_position_is_comparable(&log->position, &newest->position))
        return log->message_time < state->max_message_time;
    /* A lower position that is later by both clocks comes from a log that was reset. */
    if (log->source_time > state->max_source_time && log->message_time > state->max_message_time)
        return false;
    if (log->transaction == newest->transaction && has_distinct_sequences(&log->position, &newest->position))
        return log->position.sequence < newest->position.sequence;
    int comparison = log_position_compare(&log->position, &newest->position);
    return comparison < 0 || (comparison == 0 && event_is_delete(event) && !newest->position_is_delete);
}

/* Digests of message keys with different fields are not comparable. */
static bool is_other_source_row(const LogState *state, const Event *event) {
    uint64_t difference = event->log->row_digest ^ state->row_digest;
    return difference && !(difference & ROW_DIGEST_SCHEMA_MASK);
}

/* Whether the event's source row acquired the key before another row released it, and the release was read first. */
static bool acquires_released_key(const FoldState *fold, const LogState *state, const Event *event) {
    const Version *last = timeline_get_last(&fold->timeline);
    if (event_is_delete(event) || !state->cursors->position_is_delete || !is_other_source_row(state, event))
        return false;
    bool has_periods =
        last && fold->options->is_versioned && fold->options->time_source == TIME_SOURCE_EVENT && !last->is_deleted;
    return !has_periods || boundary_from_instant(fold->options, event->time) >= last->start;
}

LogOrder log_order_classify(const FoldState *fold, const Event *event) {
    const LogState *state = fold_state_get_log_state(fold);
    const LogCursor *cursor = log_order_find_cursor(state, event);
    const LogEvent *log = event->log;
    if (event->kind == EVENT_TOMBSTONE && (!fold_state_is_known_key(fold) || (cursor && cursor->is_after_delete)))
        return LOG_ORDER_REDUNDANT;
    bool is_on_newest_partition = !state->cursor_count || log->is_inferred ||
                                  state->cursors->partition == event->message.partition ||
                                  state->cursors->partition == PARTITION_UNKNOWN;
    bool is_snapshot_applied = log->source_time == state->last_snapshot_time ||
                               (log->source_time < state->last_snapshot_time && is_on_newest_partition);
    if (is_snapshot_row(event) && log->source_time != INSTANT_NONE && is_snapshot_applied)
        return LOG_ORDER_RESENT;
    LogOrder order = LOG_ORDER_NEWEST;
    /* A time after every earlier one is never a resend, whatever the position: the log may have been reset. */
    if (cursor && cursor->position.is_known && log->position.is_known && log->source_time <= state->max_source_time)
        order = compare_with_cursor(cursor, event);
    if (order == LOG_ORDER_RESENT || is_on_newest_partition)
        return order;
    if (precedes_newest_event(state, event) && !acquires_released_key(fold, state, event))
        return LOG_ORDER_OLDER;
    bool is_tied = log->position.is_known && log_position_compare(&log->position, &state->cursors->position) == 0;
    return is_tied ? LOG_ORDER_TIED : order;
}

bool log_order_is_foreign_delete(const LogState *state, const Event *event) {
    const LogEvent *log = event->log;
    if (!event_is_delete(event))
        return false;
    return is_other_source_row(state, event) ||
           (state->has_duplicate_row && log->key_changed && log->transaction == state->cursors->transaction);
}

/* Returns the event's cursor in `state`, moved to the front if `is_newest`. A new cursor replaces the last one if the
 * list is full. */
static LogCursor *acquire_cursor(LogState *state, const Event *event, bool is_newest) {
    assert(state->cursor_count <= MAX_LOG_CURSORS);
    LogCursor *cursor = (LogCursor *)log_order_find_cursor(state, event);
    if (!cursor) {
        state->cursor_count += state->cursor_count < MAX_LOG_CURSORS;
        cursor = &state->cursors[state->cursor_count - 1];
        *cursor = (LogCursor){.event_time = INSTANT_NONE};
    }
    cursor->partition = event->message.partition;
    if (!is_newest || cursor == state->cursors)
        return cursor;
    LogCursor newest = *cursor;
    memmove(state->cursors + 1, state->cursors, (size_t)(cursor - state->cursors) * sizeof *cursor);
    *state->cursors = newest;
    return state->cursors;
}

static void advance_cursor(LogCursor *cursor, const Event *event) {
    const LogEvent *log = event->log;
    cursor->is_superseded = !log->position.is_known;
    if (!log->position.is_known)
        return;
    if (log->transaction != cursor->transaction)
        cursor->opposite_position = (LogPosition){};
    else if (event_is_delete(event) != cursor->position_is_delete)
        cursor->opposite_position = cursor->position;
    cursor->position = log->position;
    cursor->transaction = log->transaction;
    cursor->position_is_delete = event_is_delete(event);
}

void log_order_record(FoldState *fold, const Event *event, LogOrder order, Instant time) {
    const LogEvent *log = event->log;
    const LogCursor *stored_cursor = log_order_find_cursor(fold_state_get_log_state(fold), event);
    bool is_dropped = order == LOG_ORDER_RESENT || order == LOG_ORDER_REDUNDANT;
    /* A dropped event updates only `is_after_delete`, so that the tombstone of a resent delete is dropped too. */
    bool is_cursor_current =
        stored_cursor ? stored_cursor->is_after_delete == event_is_delete(event) : order == LOG_ORDER_REDUNDANT;
    if (is_dropped && is_cursor_current)
        return;
    LogState *state = fold_state_edit_log_state(fold);
    if (log->is_inferred) {
        for (size_t i = 0; i < state->cursor_count; i++)
            state->cursors[i].is_superseded = true;
        return;
    }
    bool is_newest = !is_dropped && order != LOG_ORDER_OLDER;
    LogCursor *cursor = acquire_cursor(state, event, is_newest);
    cursor->is_after_delete = event_is_delete(event);
    if (is_dropped)
        return;
    advance_cursor(cursor, event);
    if (time != INSTANT_NONE)
        cursor->event_time = time;
    if (is_snapshot_row(event) && log->source_time > state->last_snapshot_time)
        state->last_snapshot_time = log->source_time;
    if (log->position.is_known && log->source_time > state->max_source_time)
        state->max_source_time = log->source_time;
    if (is_newest && log->message_time > state->max_message_time)
        state->max_message_time = log->message_time;
    /* A delete that is read before its row's upserts must identify the row too. */
    if (is_newest && (!event_is_delete(event) || !state->row_digest))
        state->row_digest = log->row_digest;
    if (is_newest && !event_is_delete(event))
        state->source_table = log->source_table;
}
