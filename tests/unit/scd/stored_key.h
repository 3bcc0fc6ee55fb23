/* An in-memory substitute for the store: one key's rows and side table rows, with the real encoding and cache. */
#pragma once

#include "scd/fold/diff.h"
#include "scd/store/cache.h"

constexpr size_t MAX_STORED_ROWS = 128;

typedef struct {
    int64_t slot;
    Bytes payload;
} SideRow;

/* Set `options`, and zero-initialize the other members. */
typedef struct {
    const FoldOptions *options;
    bool always_reads_full_history; /* may be set too */
    Arena arena;
    Buffer scratch;
    Version rows[MAX_STORED_ROWS];
    size_t row_count;
    SideRow side_rows[MAX_STORED_ROWS];
    size_t side_row_count;
    int64_t last_surrogate_key;
    size_t insert_count, update_count, removal_count, side_write_count, window_read_count, full_read_count;
    size_t bounded_fold_count;               /* of the windows with an end that were sufficient */
    Correction corrections[MAX_STORED_ROWS]; /* of the last batch */
    size_t correction_count;
    CacheBudget budget;
    Cache *cache;
} StoredKey;

/* Folds and stores one batch, on the cheapest input that is sufficient. */
void stored_key_apply(StoredKey *key, Event *events, size_t count, bool clears_cache);
KeyHistory stored_key_read_full_history(StoredKey *key);
/* Switches the key to `options` with freeze_history. */
void stored_key_freeze(StoredKey *key, const FoldOptions *options, const Value *replacements);
void stored_key_clear_cache(StoredKey *key);
void stored_key_free(StoredKey *key);
