#include "consumer/kafka/producer.h"

#include <stdlib.h>

constexpr int POLL_TIMEOUT_MS = 100;
constexpr size_t RECORD_OVERHEAD_BYTES = 128;

static void on_delivery(rd_kafka_t *, const rd_kafka_message_t *message, void *client) {
    Producer *producer = ((KafkaClient *)client)->owner;
    producer->delivered_count += !message->err;
    if (!producer->failure)
        producer->failure = message->err;
}

static void set_callbacks(rd_kafka_conf_t *conf) {
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
}

bool producer_open(Producer *producer, const Config *config, const char *topic, Error *error) {
    /* The Java client's partitioner sends each key to the same partition as other producers do. */
    static const Setting DEFAULTS[] = {{"partitioner", "murmur2_random"}, {"message.timeout.ms", "30000"}, {}};
    static const Setting REQUIRED[] = {{"enable.idempotence", "true"}, {"enable.gapless.guarantee", "true"}, {}};
    *producer = (Producer){.client.owner = producer, .topic = topic};
    if (!kafka_open(&producer->client, config, &(KafkaSetup){RD_KAFKA_PRODUCER, DEFAULTS, REQUIRED, set_callbacks},
                    error))
        return false;
    char text[32] = "";
    rd_kafka_conf_get(rd_kafka_conf(producer->client.handle), "message.max.bytes", text, &(size_t){sizeof text});
    producer->max_message_bytes = strtoul(text, nullptr, 10) - RECORD_OVERHEAD_BYTES;
    return true;
}

static bool report_delivery_failure(Producer *producer, rd_kafka_resp_err_t cause, Error *error) {
    error_set(error, ERROR_FATAL, "could not deliver to topic \"%s\": %s", producer->topic, rd_kafka_err2str(cause));
    pthread_mutex_lock(&producer->client.lock);
    error_set_hint(error, "Check kafka.bootstrap.servers, and that the topic exists and may be written.%s%s",
                   producer->client.last_error[0] ? " The last client error: " : "", producer->client.last_error);
    pthread_mutex_unlock(&producer->client.lock);
    return false;
}

bool producer_check_message_size(const Producer *producer, const Message *message, Error *error) {
    size_t size = message->key.size + message->value.size;
    if (size <= producer->max_message_bytes)
        return true;
    error_set(error, ERROR_RECORD, "the message has %zu bytes, and the limit is %zu", size,
              producer->max_message_bytes);
    return fail_with_hint(error, "Raise message.max.bytes under kafka, and the topic's limit.");
}

bool producer_send(Producer *producer, const Message *message, Error *error) {
    while (!producer->failure) {
        rd_kafka_resp_err_t cause = rd_kafka_producev(
            producer->client.handle, RD_KAFKA_V_TOPIC(producer->topic), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
            RD_KAFKA_V_KEY(message->key.data, message->key.size),
            RD_KAFKA_V_VALUE((void *)message->value.data, message->value.size), RD_KAFKA_V_END);
        rd_kafka_poll(producer->client.handle, cause ? POLL_TIMEOUT_MS : 0);
        if (!cause)
            return true;
        if (cause != RD_KAFKA_RESP_ERR__QUEUE_FULL && !producer->failure)
            producer->failure = cause;
    }
    return report_delivery_failure(producer, producer->failure, error);
}

bool producer_flush(Producer *producer, Error *error) {
    if (producer->failure)
        rd_kafka_purge(producer->client.handle, RD_KAFKA_PURGE_F_QUEUE);
    rd_kafka_flush(producer->client.handle, -1); /* message.timeout.ms bounds it */
    return !producer->failure || report_delivery_failure(producer, producer->failure, error);
}

void producer_close(Producer *producer) {
    kafka_close(&producer->client);
}
