#include "consumer/sources/topic/peek.h"

#include <stdlib.h>

#include "consumer/sources/sample.h"
#include "scd/store/batch.h"

constexpr int64_t NEWEST_MESSAGES_PER_PARTITION = 20;
constexpr int FETCH_TIMEOUT_MS = 5000;

bool topic_peek_connect(KafkaClient *client, const Config *config, Error *error) {
    static const Setting defaults[] = {{"fetch.wait.max.ms", "10"}, {"queued.min.messages", "1000"}, {}};
    static const Setting required[] = {{"enable.partition.eof", "true"},
                                       {"auto.offset.reset", "earliest"},
                                       {"enable.auto.commit", "false"},
                                       {"allow.auto.create.topics", "false"},
                                       {"group.id", nullptr},
                                       {}};
    return kafka_open(client, config,
                      &(KafkaSetup){.type = RD_KAFKA_CONSUMER, .defaults = defaults, .required = required}, error);
}

bool topic_peek_open(KafkaClient *client, Arena *arena, const char *name, TopicPeek *peek, Error *error) {
    *peek = (TopicPeek){.name = name};
    if (!kafka_get_partition_count(client, name, &peek->partition_count, error))
        return false;
    if (!peek->partition_count) {
        error_set(error, ERROR_FATAL, "the topic \"%s\" does not exist", name);
        return fail_with_hint(error, "Check its name, or create it.");
    }
    peek->first_offsets = arena_array(arena, int64_t, peek->partition_count);
    peek->end_offsets = arena_array(arena, int64_t, peek->partition_count);
    return kafka_query_offsets(client, name, peek->partition_count, RD_KAFKA_OFFSET_BEGINNING, peek->first_offsets,
                               error) &&
           kafka_query_offsets(client, name, peek->partition_count, RD_KAFKA_OFFSET_END, peek->end_offsets, error);
}

static Message copy_message(Arena *arena, const rd_kafka_message_t *fetched) {
    Message message = kafka_convert_message(arena, fetched);
    return message_copy(arena, &message);
}

static rd_kafka_resp_err_t collect_messages(rd_kafka_queue_t *queue, size_t partition_count, Arena *arena,
                                            Message **messages, size_t *count) {
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    for (size_t ended_count = 0; !code && ended_count < partition_count && *count < MAX_SAMPLE_ROWS &&
                                 arena_get_used_bytes(arena) < MAX_SAMPLE_BYTES;) {
        rd_kafka_message_t *fetched = rd_kafka_consume_queue(queue, FETCH_TIMEOUT_MS);
        if (!fetched)
            return RD_KAFKA_RESP_ERR__TIMED_OUT;
        if (fetched->err == RD_KAFKA_RESP_ERR__PARTITION_EOF)
            ended_count++;
        else if (!(code = fetched->err))
            arena_append(arena, *messages, *count, copy_message(arena, fetched));
        rd_kafka_message_destroy(fetched);
    }
    return code;
}

static int compare_newest_first(const void *left, const void *right) {
    const Message *first = left, *second = right;
    if (first->timestamp != second->timestamp)
        return first->timestamp > second->timestamp ? -1 : 1;
    return (first->offset < second->offset) - (first->offset > second->offset);
}

static bool fetch_messages(KafkaClient *client, Arena *arena, const TopicPeek *peek, bool prefers_newest,
                           Message **messages, size_t *count, Error *error) {
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client->handle, peek->name, nullptr);
    rd_kafka_queue_t *queue = rd_kafka_queue_new(client->handle);
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    size_t started_count = 0;
    *messages = nullptr;
    *count = 0;
    while (!code && started_count < peek->partition_count) {
        int64_t first = peek->first_offsets[started_count],
                recent = peek->end_offsets[started_count] - NEWEST_MESSAGES_PER_PARTITION;
        if (rd_kafka_consume_start_queue(topic, (int32_t)started_count,
                                         prefers_newest && recent > first ? recent : first, queue))
            code = rd_kafka_last_error();
        else
            started_count++;
    }
    if (!code)
        code = collect_messages(queue, started_count, arena, messages, count);
    if (prefers_newest && *count)
        qsort(*messages, *count, sizeof **messages, compare_newest_first);
    while (started_count)
        rd_kafka_consume_stop(topic, (int32_t)--started_count);
    rd_kafka_queue_destroy(queue);
    rd_kafka_topic_destroy(topic);
    return !code || kafka_report_error(client, code, "read the topic", error);
}

bool topic_peek_messages(const Config *config, const char *name, bool prefers_newest, Arena *arena, Message **messages,
                         size_t *count, Error *error) {
    KafkaClient client = {};
    TopicPeek peek;
    bool ok = topic_peek_connect(&client, config, error) && topic_peek_open(&client, arena, name, &peek, error) &&
              fetch_messages(&client, arena, &peek, prefers_newest, messages, count, error);
    kafka_close(&client);
    return ok;
}
