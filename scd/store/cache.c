#include "scd/store/cache.h"

#include <assert.h>
#include <stdlib.h>

#include "scd/postgres/db.h"
#include "scd/store/side.h"

constexpr size_t INITIAL_BUCKET_COUNT = 256;
constexpr size_t ALLOCATION_OVERHEAD_BYTES = 12;

/* `extra` holds the recent digests, the row's values, the source's values and the encoded metadata, each only if
 * needed. */
typedef struct CacheEntry {
    struct CacheEntry *next;
    Digest key, tracked_digest;
    Instant start, end, max_event_time;
    int64_t surrogate_key;
    int32_t version_number;
    uint32_t generation, extra_size, xmin;
    uint8_t recent_digest_count;
    bool has_metadata : 1, has_row : 1, is_deleted : 1, has_source_values : 1, has_side_records : 1,
        requires_full_history : 1, is_referenced : 1;
    uint8_t extra[];
} CacheEntry;

struct Cache {
    const FoldOptions *options;
    CacheBudget *budget;
    CacheEntry **buckets;
    size_t bucket_count, entry_count, used_bytes, reported_bytes, clock_hand;
    bool is_complete;
    uint64_t *eviction_filter; /* a Bloom filter of evicted keys, so that a complete cache still recognizes new keys
                                  after it is full */
    size_t eviction_filter_word_count;
    Buffer extra;
};

Cache *cache_new(const FoldOptions *options, CacheBudget *budget, bool is_complete) {
    Cache *cache = must_calloc(1, sizeof *cache);
    *cache =
        (Cache){.options = options, .budget = budget, .bucket_count = INITIAL_BUCKET_COUNT, .is_complete = is_complete};
    cache->buckets = must_calloc(INITIAL_BUCKET_COUNT, sizeof(CacheEntry *));
    return cache;
}

void cache_free(Cache *cache) {
    if (!cache)
        return;
    for (size_t i = 0; i < cache->bucket_count; i++) {
        for (CacheEntry *entry = cache->buckets[i], *next; entry; entry = next) {
            next = entry->next;
            free(entry);
        }
    }
    cache->budget->used_bytes -= cache->reported_bytes;
    free(cache->buckets);
    free(cache->eviction_filter);
    buffer_free(&cache->extra);
    free(cache);
}

void cache_mark_incomplete(Cache *cache) {
    cache->is_complete = false;
}

static CacheEntry **get_bucket(const Cache *cache, Digest key) {
    return &cache->buckets[key.low64 & (cache->bucket_count - 1)];
}

static CacheEntry **find_entry_link(const Cache *cache, Digest key) {
    CacheEntry **link = get_bucket(cache, key);
    while (*link && !digest_equal((*link)->key, key))
        link = &(*link)->next;
    return link;
}

void cache_prefetch(const Cache *cache, Digest key, bool includes_entry) {
    CacheEntry **bucket = get_bucket(cache, key);
    if (includes_entry)
        prefetch(*bucket, sizeof(CacheEntry) + MAX_RECENT_DIGESTS * sizeof(Digest) + 64);
    else
        prefetch(bucket, sizeof *bucket);
}

static uint64_t *get_eviction_filter_word(const Cache *cache, Digest key, uint64_t *bits) {
    *bits = 0;
    for (int shift = 40; shift < 64; shift += 6)
        *bits |= UINT64_C(1) << (key.high64 >> shift & 63);
    return &cache->eviction_filter[key.low64 % cache->eviction_filter_word_count];
}

static bool is_known_absent(const Cache *cache, Digest key) {
    uint64_t bits;
    return cache->is_complete &&
           (!cache->eviction_filter || (*get_eviction_filter_word(cache, key, &bits) & bits) != bits);
}

/* Reserves space for the maximum number of digests, because reallocating entries would fragment the heap. */
static size_t get_recent_digests_size(const FoldOptions *options) {
    return fold_options_orders_by_time(options) ? MAX_RECENT_DIGESTS * sizeof(Digest) : 0;
}

static const Value *unpack_values(const FoldOptions *options, const uint8_t **cursor, Arena *arena) {
    Value *values = arena_alloc(arena, options->column_count * sizeof *values);
    for (size_t i = 0; i < options->column_count; i++) {
        values[i] = (Value){*cursor + 4, load_int32(*cursor)};
        *cursor += 4 + (size_t)(values[i].size < 0 ? 0 : values[i].size);
    }
    return values;
}

bool cache_get(Cache *cache, Digest key, Arena *arena, KeyHistory *history) {
    const FoldOptions *options = cache->options;
    CacheEntry *entry = *find_entry_link(cache, key);
    *history = (KeyHistory){.metadata = EMPTY_METADATA,
                            .is_complete = !entry || (!entry->has_row && !entry->has_side_records)};
    if (!entry)
        return is_known_absent(cache, key);
    entry->is_referenced = true;
    history->metadata.max_event_time = entry->max_event_time;
    history->metadata.generation = entry->generation;

    history->has_side_records = entry->has_side_records;
    history->requires_full_history = entry->requires_full_history;
    const uint8_t *extra = arena_copy(arena, entry->extra, entry->extra_size), *extra_end = extra + entry->extra_size;
    history->recent_digests = (const Digest *)extra;
    history->recent_digest_count = entry->recent_digest_count;
    extra += get_recent_digests_size(options);

    if (entry->has_row) {
        Version row = {entry->start,
                       entry->end,
                       options->needs_values ? unpack_values(options, &extra, arena) : nullptr,
                       entry->tracked_digest,
                       entry->surrogate_key,
                       entry->version_number,
                       entry->is_deleted,
                       entry->xmin};
        history->rows = arena_copy(arena, &row, sizeof row);
        history->row_count = 1;
    }
    const Value *source = entry->has_source_values ? unpack_values(options, &extra, arena) : nullptr;
    if (entry->has_metadata) {
        Error error;
        [[maybe_unused]] bool is_decoded =
            side_decode(options, arena, SLOT_METADATA, (Bytes){extra, (size_t)(extra_end - extra)}, history, &error);
        assert(is_decoded);
    }
    history->source_values = source;
    return true;
}

static size_t get_entry_size(const CacheEntry *entry) {
    return sizeof *entry + entry->extra_size + ALLOCATION_OVERHEAD_BYTES;
}

static void grow_buckets(Cache *cache) {
    CacheEntry **old_buckets = cache->buckets;
    size_t old_count = cache->bucket_count;
    cache->bucket_count *= 4;
    cache->buckets = must_calloc(cache->bucket_count, sizeof(CacheEntry *));
    cache->used_bytes += 3 * old_count * sizeof(CacheEntry *);
    for (size_t i = 0; i < old_count; i++) {
        for (CacheEntry *entry = old_buckets[i], *next; entry; entry = next) {
            next = entry->next;
            entry->next = *get_bucket(cache, entry->key);
            *get_bucket(cache, entry->key) = entry;
        }
    }
    free(old_buckets);
}

static bool is_over_budget(Cache *cache) {
    constexpr size_t REPORT_THRESHOLD_BYTES = 32 << 10; /* limits how often the shared atomic counter is updated */
    CacheBudget *budget = cache->budget;
    if (cache->used_bytes > cache->reported_bytes + REPORT_THRESHOLD_BYTES ||
        cache->used_bytes + REPORT_THRESHOLD_BYTES < cache->reported_bytes) {
        budget->used_bytes += cache->used_bytes - cache->reported_bytes;
        cache->reported_bytes = cache->used_bytes;
    }
    return cache->entry_count && cache->used_bytes > budget->reserved_bytes &&
           budget->used_bytes - cache->reported_bytes + cache->used_bytes > budget->max_bytes;
}

static void remove_entry(Cache *cache, CacheEntry **link) {
    CacheEntry *entry = *link;
    assert(entry);
    *link = entry->next;
    cache->used_bytes -= get_entry_size(entry);
    cache->entry_count--;
    free(entry);
}

/* One step of the clock algorithm: an entry that was used since the hand last passed it is skipped once. */
static void evict_next_bucket(Cache *cache) {
    if (cache->is_complete && !cache->eviction_filter) {
        cache->eviction_filter_word_count = cache->used_bytes / 8 / sizeof(uint64_t) + 1;
        cache->eviction_filter = must_calloc(cache->eviction_filter_word_count, sizeof(uint64_t));
        cache->used_bytes += cache->eviction_filter_word_count * sizeof(uint64_t);
    }
    for (CacheEntry **link = &cache->buckets[cache->clock_hand++ & (cache->bucket_count - 1)]; *link;) {
        CacheEntry *entry = *link;
        if (entry->is_referenced) {
            entry->is_referenced = false;
            link = &entry->next;
            continue;
        }
        if (cache->eviction_filter) {
            uint64_t bits, *word = get_eviction_filter_word(cache, entry->key, &bits);
            *word |= bits;
        }
        remove_entry(cache, link);
    }
}

/* Whether `metadata` has values for which CacheEntry has no member. */
static bool needs_encoding(const KeyMetadata *metadata) {
    return metadata->log_state || metadata->boundary_transaction || metadata->tied_reject_id ||
           metadata->is_after_replay;
}

static void pack_extra(Cache *cache, const LatestState *state) {
    const FoldOptions *options = cache->options;
    const KeyMetadata *metadata = &state->metadata;
    assert(state->recent_digest_count * sizeof(Digest) <= get_recent_digests_size(options));
    cache->extra.size = 0;
    buffer_add(&cache->extra, state->recent_digests, state->recent_digest_count * sizeof(Digest));
    buffer_extend(&cache->extra, get_recent_digests_size(options) - cache->extra.size);

    for (size_t i = 0; state->last_row && options->needs_values && i < options->column_count; i++)
        db_add_value(&cache->extra, state->last_row->values[i]);
    for (size_t i = 0; state->source_values && i < options->column_count; i++)
        db_add_value(&cache->extra, state->source_values[i]);
    if (needs_encoding(metadata))
        side_encode_metadata(&cache->extra, options, metadata, nullptr);
}

/* A very large row would evict thousands of keys, and costs more to write than to fetch. */
static bool is_too_large(const FoldOptions *options, const LatestState *state) {
    constexpr int64_t MAX_ROW_BYTES = 64 << 10;
    int64_t size = 0;
    for (size_t i = 0; state->last_row && options->needs_values && i < options->column_count; i++)
        size += state->last_row->values[i].size;
    for (size_t i = 0; state->source_values && i < options->column_count; i++)
        size += state->source_values[i].size;
    return size > MAX_ROW_BYTES;
}

void cache_put(Cache *cache, Digest key, const LatestState *state) {
    if (is_too_large(cache->options, state)) {
        if (*find_entry_link(cache, key))
            remove_entry(cache, find_entry_link(cache, key));
        cache->is_complete = false;
        return;
    }
    pack_extra(cache, state);
    CacheEntry **link = find_entry_link(cache, key), *entry = *link, *next = entry ? entry->next : nullptr;
    bool was_cached = entry;
    if (was_cached)
        cache->used_bytes -= get_entry_size(entry);
    if (!was_cached || entry->extra_size != cache->extra.size)
        *link = entry = must_realloc(entry, sizeof *entry + cache->extra.size);
    const Version *row = state->last_row ? state->last_row : &(Version){};
    *entry = (CacheEntry){.next = next,
                          .key = key,
                          .tracked_digest = row->tracked_digest,
                          .recent_digest_count = (uint8_t)state->recent_digest_count,
                          .start = row->start,
                          .end = row->end,
                          .max_event_time = state->metadata.max_event_time,
                          .surrogate_key = row->surrogate_key,
                          .version_number = (int32_t)row->version_number,
                          .generation = state->metadata.generation,
                          .extra_size = (uint32_t)cache->extra.size,
                          .xmin = row->xmin,
                          .has_metadata = needs_encoding(&state->metadata),
                          .has_row = state->last_row,
                          .is_deleted = row->is_deleted,
                          .has_source_values = state->source_values,
                          .has_side_records = state->has_side_records,
                          .requires_full_history = state->requires_full_history,

                          .is_referenced = was_cached};
    if (cache->extra.size)
        memcpy(entry->extra, cache->extra.data, cache->extra.size);
    cache->used_bytes += get_entry_size(entry);
    if (!was_cached && ++cache->entry_count > cache->bucket_count)
        grow_buckets(cache);
    while (is_over_budget(cache))
        evict_next_bucket(cache);
}
