/* Reads every partition of one topic for one turn, from the offsets stored in PostgreSQL. */
#pragma once

#include "consumer/kafka/client.h"
#include "consumer/pipeline/ingest.h"
#include "scd/state/topics.h"

typedef struct {
    int64_t end_offset; /* when the topic was opened */
    bool is_verified;   /* the last loaded message is unchanged in the log, or was removed legitimately */
    bool is_drained;    /* the last event was the end of the partition */
    /* A message that depends on another partition pauses its own until `resume_at_us`. */
    int64_t deferred_offset, deferred_since_us, resume_at_us;
    Instant max_message_time; /* including the message that is about to be processed */
    int64_t barrier_offset;   /* see snapshot_barrier.c */
} Partition;

typedef struct {
    int64_t message_count, consumed_bytes;
    int64_t received_bytes_at_start, queued_bytes_at_start;
} FetchSample;

/* What a dimension keeps of a topic between its turns. */
typedef struct {
    const char *name;
    StoredTopic stored;
    bool is_drained, has_caught_up;
    int64_t *next_offsets; /* by partition */
    size_t partition_count;
    int64_t lag;
    WatermarkRange watermarks;
    TopicWatch watch;
    FetchSample fetch_sample;
    int64_t schemas_expired_at_us, last_message_at_us;
} TopicProgress;

typedef struct {
    Ingestor *ingestor;
    Session *session;
    TopicProgress *topics, *progress; /* of all the dimension's topics, and of this one */
    const char *name;
    Arena arena;
    KafkaClient *client;
    bool takes_turns; /* the client is configured for that */
    rd_kafka_topic_t *topic;
    rd_kafka_queue_t *queue;
    Partition *partitions;
    size_t partition_count, started_count;
    int64_t polled_at_us, backlog_checked_at_us;
    bool needs_revalidation; /* after a disconnection or a long pause, in which the topic may have been recreated */
    Instant barrier_message_time; /* of the last row of the snapshot for which the barrier offsets were queried */
} TopicReader;

/* Ingests messages until the turn is over. Sets `needs_reopen` if the topic must be opened, and thereby validated,
 * again before the next message. */
[[nodiscard]] bool topic_consume(TopicReader *reader, bool *needs_reopen, Error *error);
/* Whether every partition is at its end, and nothing else is pending. */
bool topic_is_drained(const TopicReader *reader);
