/* The Kafka clients that fetch messages. Each costs threads and descriptors, so the dimensions of a large config take
 * turns with a few. A client reads one topic at a time. Thread-safe. */
#pragma once

#include "consumer/kafka/client.h"

typedef struct {
    size_t fetch_bytes; /* the limit on a response, as received */
    size_t queue_bytes;
    bool takes_turns;
} ReaderSettings;

typedef struct ReaderPool ReaderPool;

ReaderPool *reader_pool_new(const Config *config);
void reader_pool_free(ReaderPool *pool);
/* Returns an idle client with these settings, or opens one in place of another idle one. Does not limit the number of
 * clients in use. Returns nullptr on failure. */
[[nodiscard]] KafkaClient *reader_pool_acquire(ReaderPool *pool, ReaderSettings settings, Error *error);
/* Closes `client` unless `is_reusable`. Accepts nullptr. */
void reader_pool_release(ReaderPool *pool, KafkaClient *client, bool is_reusable);
/* Makes librdkafka resume fetching if its queue is no longer full. */
void reader_wake_fetcher(KafkaClient *client);

/* What librdkafka allocates for each message besides its bytes. */
constexpr size_t MESSAGE_OVERHEAD_BYTES = 512;
