/* librdkafka limits a fetch by its compressed size, and decompresses the entire response at once. The limit therefore
 * follows the topic's measured compression ratio, and starts from the worst possible one. */
#pragma once

#include "consumer/sources/topic/topic.h"

/* Returns the limit on a fetch response, in bytes. */
size_t fetch_size_get(const Job *job);
/* Returns true if the limit has changed, so that the topic must be opened again. */
bool fetch_size_observe(TopicReader *reader, const rd_kafka_message_t *message);
