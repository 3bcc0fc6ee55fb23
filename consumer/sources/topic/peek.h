/* Reads a topic without joining a group or storing an offset. Nothing here retries after an outage. */
#pragma once

#include "consumer/kafka/client.h"

/* Zero-initialize `client`, and call kafka_close afterwards. */
[[nodiscard]] bool topic_peek_connect(KafkaClient *client, const Config *config, Error *error);

typedef struct {
    const char *name;
    size_t partition_count;
    int64_t *first_offsets, *end_offsets; /* by partition */
} TopicPeek;

/* Queries the topic's offsets. A topic that does not exist is an ERROR_FATAL. */
[[nodiscard]] bool topic_peek_open(KafkaClient *client, Arena *arena, const char *name, TopicPeek *peek, Error *error);
/* Connects, and copies up to MAX_SAMPLE_ROWS of the oldest messages into `arena`. With `prefers_newest`, copies the
 * last few of each partition instead, newest first. */
[[nodiscard]] bool topic_peek_messages(const Config *config, const char *name, bool prefers_newest, Arena *arena,
                                       Message **messages, size_t *count, Error *error);
