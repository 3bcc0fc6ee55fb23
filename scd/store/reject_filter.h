/* Deletes the reject of a row from a file or a query once a row with the same key and time is loaded. */
#pragma once

#include "scd/store/batch.h"
#include "scd/table/layout.h"

/* A Bloom filter of the rejects' event digests, so that a batch sends only probable matches. Zero-initialize it. */
typedef struct {
    uint8_t *bits; /* NULL while there are no rejects with a digest */
    bool is_loaded;
} RejectFilter;

void reject_filter_free(RejectFilter *filter);
/* Adds the event digests of the dimension's stored rejects. */
[[nodiscard]] bool reject_filter_load(RejectFilter *filter, Db *db, int32_t dimension_id, Error *error);
bool reject_filter_may_contain(const RejectFilter *filter, int64_t digest);
/* Call in the batch's transaction, after its events are applied and before its rejects are stored. */
[[nodiscard]] bool reject_filter_remove_corrected(RejectFilter *filter, Db *db, const Layout *layout, int64_t run_id,
                                                  const Batch *batch, Error *error);
