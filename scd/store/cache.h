/* Caches the LatestState of each key, as one writer last committed it. A miss only costs a fetch. A hit is stale if the
 * row was changed externally, so the store verifies the row's xmin. One thread may use a cache at a time. */
#pragma once

#include <stdatomic.h>

#include "scd/fold/key_history.h"

/* The memory limit that all caches of a process share. A cache may exceed `reserved_bytes` only while the total,
 * `used_bytes`, is within `max_bytes`. */
typedef struct {
    atomic_size_t used_bytes, reserved_bytes;
    size_t max_bytes;
} CacheBudget;

/* The part of a KeyHistory that is cached. */
typedef struct {
    const Version *last_row;
    const Value *source_values;
    KeyMetadata metadata;
    const Digest *recent_digests;
    size_t recent_digest_count;
    bool has_side_records, requires_full_history;
} LatestState;

static inline LatestState latest_state_from_history(const KeyHistory *history) {
    return (LatestState){history_get_last_row(history), history->source_values,       history->metadata,
                         history->recent_digests,       history->recent_digest_count, history->has_side_records,
                         history->requires_full_history};
}

typedef struct Cache Cache;

/* Pass `is_complete` if nothing is stored yet: a key that was never cached is then known to have no history. */
Cache *cache_new(const FoldOptions *options, CacheBudget *budget, bool is_complete);
void cache_free(Cache *cache);
/* After this call, a key that was never cached is a miss. */
void cache_mark_incomplete(Cache *cache);

/* Call a few keys ahead of cache_get: first with `includes_entry` false to prefetch the bucket, then with true. */
void cache_prefetch(const Cache *cache, Digest key, bool includes_entry);
/* Returns false on a miss. Otherwise sets `history` to a copy in `arena`. */
bool cache_get(Cache *cache, Digest key, Arena *arena, KeyHistory *history);
void cache_put(Cache *cache, Digest key, const LatestState *state);
