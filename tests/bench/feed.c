/* Produces tab-separated rows from standard input to a topic as Avro, at full speed or at a fixed rate.
 * usage: bench_feed BROKERS TOPIC SCHEMA_ID KINDS [ROWS_PER_SECOND]
 * The first column is the message key. KINDS has one character for each other column: l for a long (or a union index),
 * s for a string, and n for a long that is replaced by the current time. If KINDS is j, the second column is sent as it
 * is. */
#include <librdkafka/rdkafka.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/time/instant.h"
#include "codecs/avro/encode.h"

static void encode_row(Buffer *out, const char *kinds, const char *field, Instant now) {
    if (*kinds == 'j') {
        out->size = 0;
        buffer_add(out, field, strcspn(field, "\n"));
        return;
    }
    for (; *kinds; kinds++) {
        size_t length = strcspn(field, "\t\n");
        avro_append_long(out, *kinds == 's' ? (int64_t)length : *kinds == 'n' ? now : strtoll(field, nullptr, 10));
        if (*kinds == 's')
            buffer_add(out, field, length);
        field += length + 1;
    }
}

static rd_kafka_t *connect_producer(const char *brokers, bool is_rate_limited) {
    const char *settings[][2] = {{"bootstrap.servers", brokers},
                                 {"compression.type", "lz4"},
                                 {"enable.idempotence", "true"},
                                 {"linger.ms", is_rate_limited ? "5" : "50"}};
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        rd_kafka_conf_set(conf, settings[i][0], settings[i][1], nullptr, 0);
    return rd_kafka_new(RD_KAFKA_PRODUCER, conf, nullptr, 0);
}

int main(int argc, char **argv) {
    if (argc < 5)
        return 2;
    int64_t rows_per_second = argc > 5 ? strtoll(argv[5], nullptr, 10) : 0;
    rd_kafka_t *kafka = connect_producer(argv[1], rows_per_second);
    rd_kafka_topic_t *topic = rd_kafka_topic_new(kafka, argv[2], nullptr);
    Buffer value = {};
    char *line = nullptr;
    size_t capacity = 0;
    Instant now = 0;
    for (int64_t sent_count = 0, start_us = 0; getline(&line, &capacity, stdin) > 0; sent_count++) {
        start_us = start_us ? start_us : monotonic_now();
        while (rows_per_second && sent_count * SECOND / rows_per_second > monotonic_now() - start_us)
            usleep(1000);
        size_t key_size = strcspn(line, "\t");
        value.size = 0;
        buffer_add_byte(&value, 0);
        buffer_add_int32(&value, (int32_t)strtol(argv[3], nullptr, 10));
        /* Keep timestamps strictly increasing: two events of one key in the same microsecond would be one version. */
        now = instant_now() > now ? instant_now() : now + 1;
        encode_row(&value, argv[4], line + key_size + 1, now);
        while (rd_kafka_produce(topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY, value.data, value.size, line,
                                key_size, nullptr)) {
            if (rd_kafka_last_error() != RD_KAFKA_RESP_ERR__QUEUE_FULL)
                return 1;
            rd_kafka_poll(kafka, 5);
        }
    }
    bool is_delivered = !rd_kafka_flush(kafka, 120000);
    free(line);
    buffer_free(&value);
    rd_kafka_topic_destroy(topic);
    rd_kafka_destroy(kafka);
    return !is_delivered;
}
