/* The offsets, variables, published watermark and run counts that a batch advances. They share one statement, so that
 * each commit spends one round trip on them. */
#pragma once

#include "scd/state/offsets.h"
#include "scd/state/runs.h"

typedef struct {
    int32_t partition;
    PartitionOffset offset;
    Instant watermark; /* the greatest event time that the batch has on this partition, or INSTANT_NONE */
} PartitionProgress;

/* Offsets and times never decrease: a value below the stored one, or INSTANT_NONE, changes nothing. */
typedef struct {
    size_t writer;
    const char *topic;
    const PartitionProgress *partitions;
    size_t partition_count;
    const char *const *variable_names;
    const bool *is_integer_variable;
    const int64_t *variable_values;
    size_t variable_count;
    Instant published_watermark;
    int64_t run_id;            /* 0 if there is no run */
    const EventCounts *counts; /* added to the run's counts */
} BatchProgress;

[[nodiscard]] bool progress_save(Db *db, int32_t dimension_id, const BatchProgress *progress, Error *error);
