#include "scd/fold/recent_digests.h"

bool recent_digests_has_entry(const FoldState *fold, const HistoryEvent *entry) {
    const KeyHistory *history = fold->history;
    const Event *event = entry->event;
    Instant newest_time = history->metadata.max_event_time;
    if (entry->time > newest_time)
        return false;
    /* The digests do not describe the entries of this batch, nor what such a tombstone follows. */
    bool is_reread_after_new_entry = event->may_be_reread && fold->entry_count;
    bool is_older_tombstone = event->kind == EVENT_TOMBSTONE && event->partition_max_time < newest_time;
    if (is_reread_after_new_entry || is_older_tombstone)
        return false;
    Digest digest = history_event_compute_digest(fold->options, entry, fold->context->scratch);
    /* A reread row that equals an event other than the newest may have changed back. */
    size_t candidate_count = event->may_be_reread && history->recent_digest_count ? 1 : history->recent_digest_count;
    for (size_t i = 0; i < candidate_count; i++)
        if (digest_equal(history->recent_digests[i], digest))
            return true;
    return false;
}

/* Reuses the tracked digest of the last version if `entry` opened it. */
static Digest compute_entry_digest(const FoldState *fold, const HistoryEvent *entry) {
    const Version *last = timeline_get_last(&fold->timeline);
    Buffer *scratch = fold->context->scratch;
    if (!last || !entry->values || entry->values != last->values)
        return history_event_compute_digest(fold->options, entry, scratch);
    return compute_content_digest(fold->options, history_event_get_source_time(entry), last->values,
                                  last->tracked_digest, scratch);
}

void recent_digests_update(const FoldState *fold, KeyHistory *output) {
    const KeyHistory *input = fold->history;
    Digest digests[MAX_RECENT_DIGESTS];
    size_t count = 0;
    Instant next_entry_time = INSTANT_INFINITY;
    for (size_t i = fold->entry_count; i-- > 0 && count < MAX_RECENT_DIGESTS;) {
        const HistoryEvent *entry = &fold->entries[i];
        if (entry->time != next_entry_time && entry->kind != HISTORY_REJECT_MARKER)
            digests[count++] = compute_entry_digest(fold, entry);
        next_entry_time = entry->time;
    }
    for (size_t i = 0; !fold->is_rebuild && i < input->recent_digest_count && count < MAX_RECENT_DIGESTS; i++)
        digests[count++] = input->recent_digests[i];
    output->recent_digests = arena_copy(fold->context->arena, digests, count * sizeof *digests);
    output->recent_digest_count = count;
}
