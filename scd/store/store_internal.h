/* The state of a Store, which the modules of scd/store/ share. Other code uses store.h. */
#pragma once

#include "scd/store/fetch.h"
#include "scd/store/reject_filter.h"
#include "scd/store/sentinel.h"
#include "scd/store/store.h"

struct Store {
    StoreSetup setup;
    size_t writer;
    Cache *cache;
    Arena arena; /* reset after each slice of a batch */
    Fetcher fetcher;
    WriteSet write_set;
    Buffer scratch, sorted_events, pending_states;
    Buffer unresolved_keys;     /* of FoldedKey: the keys of a slice that await their lookups */
    size_t max_fetch_key_count; /* the number of keys to fetch at once */
    Instant now;
    bool has_uncommitted_cache_entries;
    int64_t last_commit_time_us; /* monotonic; 0 before the first commit */
    size_t event_count;          /* of the batch's events that are applied */
    bool is_bulk_batch, has_split_batch;
    RejectFilter reject_filter;
    bool has_stored_event; /* some event was stored since store_new */
    int64_t rejected_count;

    Sentinel sentinel;
};
