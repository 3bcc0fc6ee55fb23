/* Commits batches: folds their events, and writes the rows, side records, rejects, offsets and variables in one
 * transaction. A store handles the keys of one writer. After a failed commit, free the store and discard the batches
 * that follow. */
#pragma once

#include "scd/store/batch.h"
#include "scd/store/cache.h"
#include "scd/store/write_set.h"

typedef struct {
    const Layout *layout;
    CacheBudget *cache_budget;
    size_t max_fetch_bytes;      /* limits the memory for the stored rows that are fetched at once */
    int64_t run_id;              /* the row of tidemark.runs that receives the counts, or 0 */
    const char **variable_names; /* the first variable tracks the event time */
    bool *is_integer_variable;
    size_t variable_count;
    int64_t stop_after_rejects;
    SequenceUsage *sequence_usage;
    bool is_table_empty, is_side_table_empty; /* set by store_prepare */
    /* If set, the store writes nothing, and passes each write set to this function instead. */
    void (*print_dry_run)(WriteSet *write_set, Event *const *events, size_t count);
} StoreSetup;

typedef struct Store Store;

static inline size_t store_choose_writer(Digest key, size_t writer_count) {
    return (size_t)(((key.high64 & UINT32_MAX) * writer_count) >> 32);
}

/* Call before the first store_commit on `setup->layout`. Fails with ERROR_CODE_TABLE_REPLACED if a sentinel row shows
 * that the table was truncated or restored. */
[[nodiscard]] bool store_prepare(Db *db, StoreSetup *setup, Error *error);

Store *store_new(const StoreSetup *setup, size_t writer);
void store_free(Store *store);
[[nodiscard]] bool store_commit(Store *store, Db *db, Batch *batch, Error *error);
