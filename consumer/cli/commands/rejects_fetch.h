/* Reads the message of a redacted reject from Kafka again. */
#pragma once

#include "consumer/kafka/client.h"

/* Zero-initialize it, except for `config`. Must not move. */
typedef struct {
    const Config *config;
    KafkaClient client;
    rd_kafka_topic_t *topic; /* nullptr unless a partition is being read */
    int32_t partition;
    int64_t start_offset;        /* every message from here to `fetched` has been passed */
    rd_kafka_message_t *fetched; /* the last message or error that was read */
} MessageFetcher;

/* Completes `message` from its partition, offset and timestamp, or clears `is_found` if the topic no longer has it. The
 * message is valid until the next call. Ascending offsets are the fastest. */
[[nodiscard]] bool message_fetcher_read(MessageFetcher *fetcher, Arena *arena, const char *topic, Message *message,
                                        bool *is_found, Error *error);
void message_fetcher_close(MessageFetcher *fetcher);
