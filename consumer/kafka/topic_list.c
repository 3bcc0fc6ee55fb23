#include "consumer/kafka/topic_list.h"

#include <stdlib.h>

constexpr int REQUEST_TIMEOUT_MS = 3000;

static int compare_topics(const void *first, const void *second) {
    return strcmp(((const rd_kafka_metadata_topic_t *)first)->topic,
                  ((const rd_kafka_metadata_topic_t *)second)->topic);
}

bool topic_list_read(TopicList *list, KafkaClient *client, Error *error) {
    const struct rd_kafka_metadata *metadata;
    rd_kafka_resp_err_t code = rd_kafka_metadata(client->handle, true, nullptr, &metadata, REQUEST_TIMEOUT_MS);
    if (code)
        return kafka_report_error(client, code, "reach Kafka", error);
    Arena *arena = &list->arena;
    arena_reset(arena);
    list->count = (size_t)metadata->topic_cnt;
    rd_kafka_metadata_topic_t *topics = arena_copy(arena, metadata->topics, list->count * sizeof *topics);
    qsort(topics, list->count, sizeof *topics, compare_topics);
    list->names = arena_array(arena, const char *, list->count);
    list->partition_counts = arena_array(arena, size_t, list->count);
    list->lacks_leader = arena_array(arena, bool, list->count);
    for (size_t i = 0; i < list->count; i++) {
        list->names[i] = arena_strdup(arena, topics[i].topic);
        list->partition_counts[i] = (size_t)topics[i].partition_cnt;
        for (int partition = 0; partition < topics[i].partition_cnt; partition++)
            list->lacks_leader[i] |= topics[i].partitions[partition].leader < 0;
    }
    rd_kafka_metadata_destroy(metadata);
    return true;
}

bool topic_list_read_once(TopicList *list, const Config *config, Error *error) {
    KafkaClient client = {};
    bool ok = kafka_open_for_metadata(&client, config, error) && topic_list_read(list, &client, error);
    kafka_close(&client);
    return ok;
}

static int compare_names(const void *first, const void *second) {
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

size_t topic_list_find(const TopicList *list, const char *name) {
    const char **found =
        list->count ? bsearch(&name, list->names, list->count, sizeof *list->names, compare_names) : nullptr;
    return found ? (size_t)(found - list->names) : list->count;
}
