/* The only place where a librdkafka handle is configured, and the metadata requests that all clients share. */
#pragma once

#include <librdkafka/rdkafka.h>
#include <pthread.h>
#include <stdatomic.h>

#include "consumer/config/config.h"

/* Must not move once it is opened. */
typedef struct {
    rd_kafka_t *handle;
    const Config *config;
    void *owner; /* for callbacks */
    atomic_bool
        was_disconnected; /* an established connection has closed, or a broker has stopped leading a partition */
    _Atomic int64_t fetched_bytes; /* as received */
    pthread_mutex_t lock;
    char last_error[512];  /* guarded by `lock` */
    bool is_login_refused; /* guarded by `lock` */
} KafkaClient;

typedef struct {
    rd_kafka_type_t type;
    const Setting *defaults, *required; /* applied before and after the user's; each ends with {}, or is nullptr */
    void (*set_callbacks)(rd_kafka_conf_t *conf); /* may be nullptr */
} KafkaSetup;

[[nodiscard]] bool kafka_open(KafkaClient *client, const Config *config, const KafkaSetup *setup, Error *error);
/* Opens a client that fetches no messages. */
[[nodiscard]] bool kafka_open_for_metadata(KafkaClient *client, const Config *config, Error *error);
void kafka_close(KafkaClient *client);
/* Returns the user's value of a property, or nullptr. */
const char *kafka_get_setting(const Config *config, const char *name);
/* Sets ERROR_FATAL if authentication or authorization failed, and otherwise ERROR_TRANSIENT. Returns false. */
bool kafka_report_error(KafkaClient *client, rd_kafka_resp_err_t code, const char *action, Error *error);

/* Sets `count` to 0 if the topic does not exist. */
[[nodiscard]]
bool kafka_get_partition_count(KafkaClient *client, const char *topic, size_t *count, Error *error);
/* Queries an offset of each partition. `target` is RD_KAFKA_OFFSET_BEGINNING, RD_KAFKA_OFFSET_END, or a time in
 * milliseconds. The offset is negative if no message is at or after that time. */
[[nodiscard]]
bool kafka_query_offsets(KafkaClient *client, const char *topic, size_t count, int64_t target, int64_t *offsets,
                         Error *error);
Message kafka_convert_message(Arena *arena, const rd_kafka_message_t *message);
/* Stored with an offset, to tell later whether the topic still has the same message there. */
int64_t kafka_compute_message_digest(const Message *message);
