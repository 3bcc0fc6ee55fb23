/* Sends messages to one topic, each once and in order. */
#pragma once

#include "consumer/kafka/client.h"

typedef struct {
    KafkaClient client;
    const char *topic;
    size_t max_message_bytes; /* of the key and value together */
    size_t delivered_count;
    rd_kafka_resp_err_t failure; /* of the first message that was not delivered */
} Producer;

/* `producer` must not move afterwards. Call producer_close also after a failure. */
[[nodiscard]] bool producer_open(Producer *producer, const Config *config, const char *topic, Error *error);
[[nodiscard]] bool producer_check_message_size(const Producer *producer, const Message *message, Error *error);
[[nodiscard]] bool producer_send(Producer *producer, const Message *message, Error *error);
/* Waits until every message is delivered or has failed. */
[[nodiscard]] bool producer_flush(Producer *producer, Error *error);
void producer_close(Producer *producer);
