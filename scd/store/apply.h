/* Folds and writes events in slices of bounded memory. Each key is folded on the cheapest input that is sufficient: its
 * cached LatestState, its stored LatestState, a window of its history, or its full history. */
#pragma once

#include "scd/store/store.h"

/* `events` must be sorted by events_sort. After a failure, the caller must roll back to before the call, and discard
 * the cache if `store->has_uncommitted_cache_entries` is set. */
[[nodiscard]] bool store_apply(Store *store, Db *db, Event **events, size_t count, Error *error);
