/* The position of each writer in each partition of a stream, which is a topic, a file or a query. progress.h advances
 * the offsets. */
#pragma once

#include "scd/postgres/db.h"

typedef struct {
    int64_t next_offset;
    int64_t last_offset, last_digest; /* of the last message read; `last_offset` is -1 if there was none */
    bool is_at_end;
    Instant max_event_time; /* of all events read so far, whichever writer they belong to */
} PartitionOffset;

typedef struct {
    size_t partition, writer;
    PartitionOffset offset;
} WriterOffset;

/* One partition, aggregated over the writers. */
typedef struct {
    size_t partition;
    int64_t min_next_offset, max_next_offset;
    int64_t last_offset, last_digest; /* of the newest message loaded; `last_offset` is -1 if it is unknown */
    Instant watermark;
} PartitionSummary;

typedef struct {
    const char *topic;
    const int64_t *offsets; /* for each partition that exists; -1 leaves it unchanged */
    size_t partition_count;
    bool is_topic_replaced; /* the stored offsets refer to another topic or cluster */
    const char *cluster_id;
    const char *const *configured_topics;
    size_t configured_topic_count;
} OffsetMove;

/* Returns the offsets sorted by partition, then by descending `next_offset`. */
[[nodiscard]] bool offsets_read(Db *db, Arena *arena, int32_t dimension_id, const char *topic, WriterOffset **offsets,
                                size_t *count, Error *error);
/* The summaries are unsorted. Works on format 1. */
[[nodiscard]] bool offsets_read_summaries(Db *db, Arena *arena, int32_t dimension_id, const char *topic,
                                          PartitionSummary **summaries, size_t *count, Error *error);

/* Adds the missing rows for each partition and writer, starting at the partition's `first_offsets`. */
[[nodiscard]] bool offsets_register_partitions(Db *db, int32_t dimension_id, const char *topic,
                                               const int64_t *first_offsets, size_t partition_count,
                                               size_t writer_count, Error *error);
/* Also deletes the offsets of topics that are not configured, and of partitions that no longer exist. */
[[nodiscard]] bool offsets_move(Db *db, int32_t dimension_id, const OffsetMove *move, Error *error);
/* Call when every file is loaded. Publishes the watermark, and deletes the offsets of partly loaded files. */
[[nodiscard]] bool offsets_finish_files(Db *db, int32_t dimension_id, Error *error);
/* Call when a query is read completely. Publishes the value of `watermark_variable` as the watermark. */
[[nodiscard]] bool offsets_finish_query(Db *db, int32_t dimension_id, Instant oldest_transaction_start,
                                        const char *watermark_variable, Error *error);
