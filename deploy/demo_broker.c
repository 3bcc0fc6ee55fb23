/* The demo's Kafka broker: librdkafka's mock cluster, on loopback. Prints its address, and runs until standard input
 * ends. */
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>
#include <stdio.h>

constexpr int PARTITION_COUNT = 2;

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: demo_broker TOPIC\n", stderr);
        return 2;
    }
    char error_message[512] = "cannot listen";
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set(conf, "log_level", "3", nullptr, 0);
    rd_kafka_t *handle = rd_kafka_new(RD_KAFKA_PRODUCER, conf, error_message, sizeof error_message);
    rd_kafka_mock_cluster_t *cluster = handle ? rd_kafka_mock_cluster_new(handle, 1) : nullptr;
    if (!cluster || rd_kafka_mock_topic_create(cluster, argv[1], PARTITION_COUNT, 1)) {
        fprintf(stderr, "demo_broker: %s\n", error_message);
        return 1;
    }
    puts(rd_kafka_mock_cluster_bootstraps(cluster));
    fflush(stdout);
    while (getchar() != EOF) {
    }
    rd_kafka_mock_cluster_destroy(cluster);
    rd_kafka_destroy(handle);
    return 0;
}
