#include "scd/store/reject_filter.h"

#include <stdlib.h>

constexpr size_t FILTER_BYTES = 128 << 10;

void reject_filter_free(RejectFilter *filter) {
    free(filter->bits);
}

static void add_digest(RejectFilter *filter, int64_t digest) {
    if (!filter->bits)
        filter->bits = must_calloc(FILTER_BYTES, 1);
    filter->bits[(uint64_t)digest / 8 % FILTER_BYTES] |= (uint8_t)(1U << (digest & 7));
}

bool reject_filter_may_contain(const RejectFilter *filter, int64_t digest) {
    return filter->bits && filter->bits[(uint64_t)digest / 8 % FILTER_BYTES] >> (digest & 7) & 1;
}

bool reject_filter_load(RejectFilter *filter, Db *db, int32_t dimension_id, Error *error) {
    Arena arena = {};
    int64_t *digests;
    size_t count;
    filter->is_loaded = rejects_read_event_digests(db, &arena, dimension_id, &digests, &count, error);
    for (size_t i = 0; filter->is_loaded && i < count; i++)
        add_digest(filter, digests[i]);
    arena_free(&arena);
    return filter->is_loaded;
}

bool reject_filter_remove_corrected(RejectFilter *filter, Db *db, const Layout *layout, int64_t run_id,
                                    const Batch *batch, Error *error) {
    if (layout->spec->is_from_topic || !spec_has_row_dates(layout->spec))
        return true;
    if (!filter->is_loaded && !reject_filter_load(filter, db, layout->state.id, error))
        return false;
    Buffer digests = {};
    Event *const *events = (Event *const *)batch->events.data;
    for (size_t i = 0; filter->bits && i < batch_count_events(batch); i++) {
        int64_t digest = reject_compute_event_digest(events[i]->key_digest, events[i]->time);
        if (event_is_from_source(events[i]) && outcome_is_accepted(events[i]->outcome) &&
            events[i]->outcome != OUTCOME_SKIPPED && reject_filter_may_contain(filter, digest))
            buffer_add(&digests, &digest, sizeof digest);
    }
    bool ok =
        !digests.size || rejects_delete_corrected(db, layout->state.id, batch->topic, run_id,
                                                  (const int64_t *)digests.data, digests.size / sizeof(int64_t), error);
    buffer_free(&digests);
    for (size_t i = 0; i < batch->reject_count; i++)
        if (batch->rejects[i].event_digest)
            add_digest(filter, batch->rejects[i].event_digest);
    return ok;
}
