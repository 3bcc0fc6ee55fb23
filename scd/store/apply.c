#include "scd/store/apply.h"

#include <assert.h>

#include "scd/fold/window.h"
#include "scd/store/lookup_resolver.h"
#include "scd/store/store_internal.h"
#include "scd/store/trigger_check.h"

constexpr size_t MIN_FETCH_KEY_COUNT = 8;

typedef struct {
    Event **events;
    size_t count;
    Window window;
    const KeyHistory *latest_state; /* set if `window` has a limit */
} KeyEvents;

typedef struct {
    KeyEvents *keys;
    size_t count;
} KeyList;

typedef struct {
    Digest key;
    LatestState state;
} PendingState;

/* The keys of a slice that must be fetched, for each FetchExtent. */
typedef struct {
    KeyList by_extent[FETCH_FULL_HISTORY + 1];
    size_t count;
} PendingFetches;

/* False if all events are repeated, because those are dropped regardless of the stored row. */
static bool depends_on_row(KeyEvents key) {
    for (size_t i = 0; i < key.count; i++)
        if (key.events[i]->outcome != OUTCOME_REPEATED)
            return true;
    return false;
}

/* `latest_state` is the key's history to cache after the write. */
static void collect_writes(Store *store, const Event *first_event, const KeyHistory *history, const FoldResult *folded,
                           const KeyHistory *latest_state, bool must_verify_row) {
    write_set_add(&store->write_set, first_event->key, history, folded, must_verify_row);
    *(PendingState *)buffer_extend(&store->pending_states, sizeof(PendingState)) =
        (PendingState){first_event->key_digest, latest_state_from_history(latest_state)};
}

static bool fold_and_collect_writes(Store *store, KeyHistory *history, KeyEvents key, bool is_cached) {
    assert(key.count > 0);
    const Event *first = key.events[0];
    FoldContext context = {&store->setup.layout->fold_options, &store->arena, &store->scratch, store->now};
    FoldResult folded;
    if (!(history->is_window ? window_fold(&context, key.window, history, key.events, key.count, &folded)
                             : fold_key(&context, history, key.events, key.count, &folded)))
        return false;
    bool must_verify_row = is_cached && depends_on_row(key);
    if (store->setup.layout->lookup_count) {
        *(FoldedKey *)buffer_extend(&store->unresolved_keys, sizeof(FoldedKey)) =
            (FoldedKey){first, *history, folded, must_verify_row};
    } else if (history->has_window_end) {
        KeyHistory latest_state = window_update_latest_state(key.latest_state, &folded);
        collect_writes(store, first, history, &folded, &latest_state, must_verify_row);
    } else {
        collect_writes(store, first, history, &folded, &folded.history, must_verify_row);
    }
    return true;
}

static bool needs_values(KeyEvents key) {
    for (size_t i = 0; i < key.count; i++)
        if (key.events[i]->has_unresolved_values || (key.events[i]->log && key.events[i]->log->key_changed))
            return true;
    return false;
}

static bool has_resolve_event(const Store *store, KeyEvents key) {
    for (size_t i = 0; store->setup.layout->lookup_count && i < key.count; i++)
        if (key.events[i]->kind == EVENT_RESOLVE)
            return true;
    return false;
}

static void schedule_fetch(Store *store, PendingFetches *pending, FetchExtent extent, KeyEvents key) {
    KeyList *list = &pending->by_extent[extent];
    arena_append(&store->arena, list->keys, list->count, key);
}

/* Call when `history` was not sufficient to fold the key. */
static void schedule_larger_fetch(Store *store, PendingFetches *pending, const KeyHistory *history, KeyEvents key) {
    const Layout *layout = store->setup.layout;
    if (history->has_window_end)
        key.window.limit = INSTANT_INFINITY;
    else if (history->is_complete || !layout->has_key_index || layout_splits_versions(layout))
        key.window.start = INSTANT_NONE;
    else
        key.window = window_choose(&layout->fold_options, history, key.events, key.count);
    FetchExtent extent = key.window.start == INSTANT_NONE       ? FETCH_FULL_HISTORY
                         : key.window.limit == INSTANT_INFINITY ? FETCH_WINDOW
                                                                : FETCH_BOUNDED_WINDOW;
    if (extent == FETCH_BOUNDED_WINDOW)
        key.latest_state = arena_copy(&store->arena, history, sizeof *history);
    schedule_fetch(store, pending, extent, key);
}

[[nodiscard]] static bool fetch_and_fold(Store *store, Db *db, PendingFetches *pending, FetchExtent extent,
                                         Error *error) {
    const KeyList *list = &pending->by_extent[extent];
    bool has_windows = extent == FETCH_BOUNDED_WINDOW || extent == FETCH_WINDOW;
    Bytes *keys = arena_alloc(&store->arena, list->count * sizeof *keys);
    Window *windows = has_windows ? arena_alloc(&store->arena, list->count * sizeof *windows) : nullptr;
    for (size_t i = 0; i < list->count; i++) {
        keys[i] = list->keys[i].events[0]->key;
        if (windows)
            windows[i] = list->keys[i].window;
    }
    KeyHistory *histories = fetch_histories(&store->fetcher, db, keys, list->count, extent, windows, error);
    for (size_t i = 0; histories && i < list->count; i++) {
        if (fold_and_collect_writes(store, &histories[i], list->keys[i], false))
            continue;
        if (extent == FETCH_FULL_HISTORY)
            return fail(error, ERROR_FATAL, "internal error: fold_key failed on the full history of a key");
        schedule_larger_fetch(store, pending, &histories[i], list->keys[i]);
    }
    return histories;
}

/* Returns whether `history` was read from the cache and is usable. Only xmin reveals an external change, and a key
 * without a row has no xmin. Small batches therefore fetch such keys; bulk batches detect external inserts through gaps
 * in the sequence instead. */
static bool read_cache(Store *store, KeyEvents key, KeyHistory *history) {
    const Layout *layout = store->setup.layout;
    if (!layout->catalog.has_xmin || !cache_get(store->cache, key.events[0]->key_digest, &store->arena, history))
        return false;
    store->write_set.relies_on_absence |= !history->row_count && store->is_bulk_batch;
    return history->row_count ? layout->fold_options.needs_values || !needs_values(key) : store->is_bulk_batch;
}

[[nodiscard]] static bool fold_slice(Store *store, Db *db, Event **events, size_t count, size_t *folded_event_count,
                                     Error *error) {
    PendingFetches pending = {};
    size_t end = 0;
    while (end < count && pending.count < store->max_fetch_key_count &&
           (!end || arena_get_used_bytes(&store->arena) + store->unresolved_keys.size < store->setup.max_fetch_bytes)) {
        KeyEvents key = {.events = events + end};
        for (; end < count && digest_equal(events[end]->key_digest, key.events[0]->key_digest); end++, key.count++) {
            if (end + 3 * PREFETCH_DISTANCE >= count)
                continue;
            prefetch(events[end + 3 * PREFETCH_DISTANCE], sizeof(Event) + 64);
            prefetch(events[end + 2 * PREFETCH_DISTANCE]->values, PREFETCH_ROW_BYTES);
            cache_prefetch(store->cache, events[end + 2 * PREFETCH_DISTANCE]->key_digest, false);
            cache_prefetch(store->cache, events[end + PREFETCH_DISTANCE]->key_digest, true);
        }
        KeyHistory history;
        if (has_resolve_event(store, key))
            schedule_fetch(store, &pending, FETCH_FULL_HISTORY, key);
        else if (!read_cache(store, key, &history))
            schedule_fetch(store, &pending, FETCH_LATEST_STATE, key);
        else if (!fold_and_collect_writes(store, &history, key, true))
            schedule_larger_fetch(store, &pending, &history, key);
        else
            continue;
        pending.count++;
    }
    *folded_event_count = end;
    size_t fetched_key_count = pending.count;
    for (size_t extent = 0; extent < COUNT_OF(pending.by_extent); extent++)
        if (!fetch_and_fold(store, db, &pending, (FetchExtent)extent, error))
            return false;
    if (fetched_key_count) {
        /* A fetched row uses about three times its size in memory once it is decoded and folded. */
        size_t max_key_count =
            store->setup.max_fetch_bytes / (3 * store->fetcher.result_bytes / fetched_key_count + sizeof(KeyHistory));
        size_t next_key_count =
            max_key_count < 8 * store->max_fetch_key_count ? max_key_count : 8 * store->max_fetch_key_count;
        store->max_fetch_key_count = next_key_count < MIN_FETCH_KEY_COUNT ? MIN_FETCH_KEY_COUNT : next_key_count;
    }
    return true;
}

[[nodiscard]] static bool resolve_lookups(Store *store, Db *db, Error *error) {
    FoldedKey *keys = (FoldedKey *)store->unresolved_keys.data;
    size_t count = store->unresolved_keys.size / sizeof *keys;
    if (count && !lookup_resolver_resolve(db, &store->arena, store->setup.layout, keys, count, error))
        return false;
    for (size_t i = 0; i < count; i++)
        collect_writes(store, keys[i].first_event, &keys[i].history, &keys[i].result, &keys[i].result.history,
                       keys[i].must_verify_row);
    return true;
}

static void cache_slice(Store *store) {
    const PendingState *states = (const PendingState *)store->pending_states.data;
    size_t count = store->pending_states.size / sizeof *states;
    for (size_t i = 0; i < count; i++) {
        if (i + 2 * PREFETCH_DISTANCE < count) {
            cache_prefetch(store->cache, states[i + 2 * PREFETCH_DISTANCE].key, false);
            cache_prefetch(store->cache, states[i + PREFETCH_DISTANCE].key, true);
        }
        cache_put(store->cache, states[i].key, &states[i].state);
    }
    store->has_uncommitted_cache_entries = true;
}

[[nodiscard]] static bool write_slice(Store *store, Db *db, Event **events, size_t count, Error *error) {
    WriteSet *write_set = &store->write_set;
    if (store->setup.print_dry_run) {
        store->setup.print_dry_run(write_set, events, count);
        return true;
    }
    store->fetcher.is_side_table_empty &= !write_set_has_side_writes(write_set);
    if (!write_set_execute(write_set, db, store->now, error) || !trigger_check_written_rows(store, db, error))
        return false;
    if (write_set_has_row_writes(write_set))
        sentinel_mark_stale(&store->sentinel, write_set->sentinel_key);
    return true;
}

bool store_apply(Store *store, Db *db, Event **events, size_t count, Error *error) {
    store->has_uncommitted_cache_entries = false;
    bool ok = true;
    for (size_t folded_event_count; ok && count; events += folded_event_count, count -= folded_event_count) {
        write_set_clear(&store->write_set);
        store->pending_states.size = store->unresolved_keys.size = 0;
        ok = fold_slice(store, db, events, count, &folded_event_count, error) && resolve_lookups(store, db, error) &&
             write_slice(store, db, events, folded_event_count, error);
        if (ok)
            cache_slice(store);
        fetcher_release(&store->fetcher);
        arena_reset(&store->arena);
        buffer_reset(&store->scratch);
        write_set_release_large_buffers(&store->write_set);
    }
    return ok;
}
