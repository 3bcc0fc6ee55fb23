/* Compares a dimension's stored offsets with the current contents of its topic. */
#pragma once

#include "consumer/kafka/client.h"
#include "scd/state/dimension_state.h"

typedef struct {
    int64_t first_offset, end_offset; /* in Kafka; -1 if the partition no longer exists or was not queried */
    int64_t min_next_offset;          /* of the slowest writer; -1 if none is stored */
    int64_t max_next_offset;          /* of the fastest writer */
    int64_t last_offset, last_digest; /* of the newest loaded message; `last_offset` is -1 if unknown */
    Instant watermark;
} PartitionView;

/* Zero-initialize it. Must not move. */
typedef struct {
    Arena arena;
    const char *topic;
    KafkaClient client;
    const char *cluster_id;
    PartitionView *partitions;
    size_t partition_count;       /* of the partitions that are stored or in Kafka */
    size_t kafka_partition_count; /* of those in Kafka, which come first */
} TopicView;

[[nodiscard]] bool topic_view_read_stored(TopicView *view, Db *db, const char *topic, const DimensionState *state,
                                          Error *error);
[[nodiscard]] bool topic_view_read_kafka(TopicView *view, const Config *config, Error *error);
/* Sets `is_replaced` if the partition is provably not the log that its stored offset refers to. */
[[nodiscard]]
bool topic_view_is_replaced(TopicView *view, size_t partition_index, bool *is_replaced, Error *error);
/* Searches the loaded messages from offset `from` for the last tombstone that does not follow a message with its key.
 * Sets `offset` to -1 if there is none. */
[[nodiscard]]
bool topic_view_find_last_unpaired_tombstone(TopicView *view, size_t partition_index, int64_t from, int64_t *offset,
                                             Error *error);
void topic_view_free(TopicView *view);
