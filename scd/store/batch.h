/* The events, rejects and offsets that one writer commits in one transaction. All that a batch points to is in its
 * arena. */
#pragma once

#include "scd/event.h"
#include "scd/state/progress.h"
#include "scd/state/rejects.h"

/* Rows of a snapshot that equal their live rows, and so are counted without an event. */
typedef struct {
    int64_t count;
    Instant max_time; /* valid unless `count` is 0 */
} UnchangedRows;

static inline void unchanged_rows_add(UnchangedRows *total, UnchangedRows rows) {
    if (!total->count || rows.max_time > total->max_time)
        total->max_time = rows.max_time;
    total->count += rows.count;
}

typedef struct {
    Arena arena;
    Buffer events; /* of Event *, in order of arrival */
    Reject *rejects;
    size_t reject_count;
    int64_t skipped_count;
    UnchangedRows unchanged_rows;
    const char *topic;
    PartitionProgress *partitions; /* the partitions whose offsets advanced, in ascending order */
    size_t partition_count;
    bool has_undated_deletes; /* this batch has the dimension's first undated deletes */
    /* The greatest `lowest` that tidemark.watermarks can show before this batch commits, and afterwards. */
    Instant published_watermark, next_published_watermark;

    EventCounts counts; /* set by store_commit */
    Instant watermark;  /* set by store_commit */
} Batch;

static inline size_t batch_count_events(const Batch *batch) {
    return batch->events.size / sizeof(Event *);
}

Message message_copy(Arena *arena, const Message *message);
/* `message` must be in the batch's arena. Returns the new reject, whose `key_digest` the caller may set. */
Reject *batch_add_reject(Batch *batch, const Message *message, const Error *cause, bool has_missing_value,
                         int64_t event_digest);
void batch_clear(Batch *batch);
void batch_free(Batch *batch);
