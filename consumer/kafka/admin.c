#include "consumer/kafka/admin.h"

constexpr int REQUEST_TIMEOUT_MS = 3000;

typedef struct {
    rd_kafka_queue_t *queue;
    rd_kafka_AdminOptions_t *options;
} AdminRequest;

static AdminRequest start_request(KafkaClient *client) {
    AdminRequest request = {rd_kafka_queue_new(client->handle),
                            rd_kafka_AdminOptions_new(client->handle, RD_KAFKA_ADMIN_OP_ANY)};
    rd_kafka_AdminOptions_set_request_timeout(request.options, REQUEST_TIMEOUT_MS, nullptr, 0);
    return request;
}

/* Returns nullptr if the request failed; otherwise the caller destroys the event. */
static rd_kafka_event_t *finish_request(AdminRequest request) {
    rd_kafka_event_t *event = rd_kafka_queue_poll(request.queue, 2 * REQUEST_TIMEOUT_MS);
    rd_kafka_AdminOptions_destroy(request.options);
    rd_kafka_queue_destroy(request.queue);
    if (!event || !rd_kafka_event_error(event))
        return event;
    rd_kafka_event_destroy(event);
    return nullptr;
}

Compaction kafka_get_compaction(KafkaClient *client, const char *topic) {
    AdminRequest request = start_request(client);
    rd_kafka_ConfigResource_t *resource = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic);
    rd_kafka_DescribeConfigs(client->handle, &resource, 1, request.options, request.queue);
    rd_kafka_ConfigResource_destroy(resource);
    rd_kafka_event_t *event = finish_request(request);
    size_t resource_count = 0, entry_count = 0;
    const rd_kafka_ConfigResource_t **resources =
        event ? rd_kafka_DescribeConfigs_result_resources(event, &resource_count) : nullptr;
    const rd_kafka_ConfigEntry_t **entries =
        resource_count ? rd_kafka_ConfigResource_configs(resources[0], &entry_count) : nullptr;
    Compaction compaction = COMPACTION_UNKNOWN;
    for (size_t i = 0; i < entry_count; i++)
        if (strcmp(rd_kafka_ConfigEntry_name(entries[i]), "cleanup.policy") == 0 &&
            rd_kafka_ConfigEntry_value(entries[i]))
            compaction =
                strstr(rd_kafka_ConfigEntry_value(entries[i]), "compact") ? COMPACTION_ENABLED : COMPACTION_DISABLED;
    rd_kafka_event_destroy(event);
    return compaction;
}

#if RD_KAFKA_VERSION >= 0x02030000
const char *kafka_get_topic_id(KafkaClient *client, Arena *arena, const char *topic) {
    AdminRequest request = start_request(client);
    rd_kafka_TopicCollection_t *topics = rd_kafka_TopicCollection_of_topic_names(&topic, 1);
    rd_kafka_DescribeTopics(client->handle, topics, request.options, request.queue);
    rd_kafka_TopicCollection_destroy(topics);
    rd_kafka_event_t *event = finish_request(request);
    size_t count = 0;
    const rd_kafka_TopicDescription_t **descriptions =
        event ? rd_kafka_DescribeTopics_result_topics(event, &count) : nullptr;
    const rd_kafka_Uuid_t *id = count ? rd_kafka_TopicDescription_topic_id(descriptions[0]) : nullptr;
    bool is_set = id && (rd_kafka_Uuid_most_significant_bits(id) || rd_kafka_Uuid_least_significant_bits(id));
    const char *text = is_set ? arena_printf(arena, "%s", rd_kafka_Uuid_base64str(id)) : nullptr;
    rd_kafka_event_destroy(event);
    return text;
}
#else
const char *kafka_get_topic_id(KafkaClient *, Arena *, const char *) {
    return nullptr;
}
#endif
