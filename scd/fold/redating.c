#include "scd/fold/redating.h"

#include <assert.h>

/* How the key's entries relate to a new one. A peer is an entry with the same source time as the new entry. */
typedef struct {
    Instant max_source_time;
    Instant max_time_in_period; /* of the entries before the end of the event's repeated period */
    Instant last_peer_time;     /* INSTANT_NONE if there is no peer */
    bool equals_last_peer;      /* a peer at `last_peer_time` has the same content */
    bool equals_any_peer;
} EntrySummary;

static EntrySummary summarize_entries(const FoldState *fold, const HistoryEvent *entry) {
    EntrySummary summary = {
        .max_source_time = INSTANT_NONE, .max_time_in_period = INSTANT_NONE, .last_peer_time = INSTANT_NONE};
    for (const HistoryEvent *other = fold->entries; other < fold->entries + fold->entry_count; other++) {
        if (other->kind == HISTORY_REJECT_MARKER)
            continue;
        Instant source_time = history_event_get_source_time(other);
        if (source_time > summary.max_source_time)
            summary.max_source_time = source_time;
        if (other->time < entry->event->repeated_period_end && other->time > summary.max_time_in_period)
            summary.max_time_in_period = other->time;
        if (source_time != entry->time)
            continue;
        bool is_equal = history_event_has_same_content(fold->options, other, entry);
        summary.equals_any_peer |= is_equal;
        if (other->time > summary.last_peer_time)
            summary.equals_last_peer = false;
        if (other->time >= summary.last_peer_time) {
            summary.last_peer_time = other->time;
            summary.equals_last_peer |= is_equal;
        }
    }
    return summary;
}

Outcome redating_adjust_entry(const FoldState *fold, HistoryEvent *entry, Instant newest_time) {
    assert(fold->is_rebuild && entry->time <= newest_time);
    const Event *event = entry->event;
    EntrySummary summary = summarize_entries(fold, entry);
    bool has_peer = summary.last_peer_time != INSTANT_NONE;
    if (summary.equals_last_peer || (summary.equals_any_peer && !event->may_be_reread))
        return OUTCOME_REPEATED;
    /* A query that lists a key's earlier states returns them with the current values of joined columns. */
    if (event->may_be_reread && has_peer && summary.last_peer_time < newest_time)
        return OUTCOME_SKIPPED;
    Instant time = entry->time;
    bool is_undated_change = event->may_be_reread && (has_peer || time >= summary.max_source_time);
    if (is_undated_change)
        time = event->message.timestamp > newest_time ? event->message.timestamp : newest_time;
    else if (summary.max_time_in_period > time)
        time = summary.max_time_in_period + (summary.last_peer_time != summary.max_time_in_period);
    assert(time >= entry->time);
    entry->delay = time - entry->time;
    entry->time = time;
    return OUTCOME_NONE;
}
