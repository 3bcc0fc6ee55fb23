#include "consumer/cli/commands/topic_view.h"

#include "consumer/kafka/admin.h"
#include "consumer/sources/topic/peek.h"
#include "scd/state/offsets.h"

constexpr int FETCH_TIMEOUT_MS = 15000;

static void extend_partitions(TopicView *view, size_t count) {
    while (view->partition_count < count)
        arena_append(&view->arena, view->partitions, view->partition_count,
                     (PartitionView){.first_offset = -1,
                                     .end_offset = -1,
                                     .min_next_offset = -1,
                                     .last_offset = -1,
                                     .watermark = INSTANT_NONE});
}

bool topic_view_read_stored(TopicView *view, Db *db, const char *topic, const DimensionState *state, Error *error) {
    view->topic = topic;
    if (!state->id)
        return true;
    PartitionSummary *summaries;
    size_t count;
    if (!offsets_read_summaries(db, &view->arena, state->id, topic, &summaries, &count, error))
        return false;
    for (const PartitionSummary *summary = summaries; summary < summaries + count; summary++) {
        extend_partitions(view, summary->partition + 1);
        PartitionView *partition = &view->partitions[summary->partition];
        partition->min_next_offset = summary->min_next_offset;
        partition->max_next_offset = summary->max_next_offset;
        partition->last_offset = summary->last_offset;
        partition->last_digest = summary->last_digest;
        partition->watermark = summary->watermark;
    }
    return true;
}

bool topic_view_read_kafka(TopicView *view, const Config *config, Error *error) {
    KafkaClient *client = &view->client;
    TopicPeek log;
    if (!topic_peek_connect(client, config, error) || !topic_peek_open(client, &view->arena, view->topic, &log, error))
        return false;
    view->kafka_partition_count = log.partition_count;
    extend_partitions(view, log.partition_count);
    for (size_t i = 0; i < log.partition_count; i++) {
        view->partitions[i].first_offset = log.first_offsets[i];
        view->partitions[i].end_offset = log.end_offsets[i];
    }
    char *id = rd_kafka_clusterid(client->handle, FETCH_TIMEOUT_MS);
    view->cluster_id = id ? arena_strndup(&view->arena, id, strlen(id)) : nullptr;
    rd_kafka_mem_free(client->handle, id);
    return true;
}

/* Calls `visit` for each message whose offset is in [from, until). */
static bool scan_messages(TopicView *view, size_t partition_index, int64_t from, int64_t until,
                          void (*visit)(const Message *, void *), void *context, Error *error) {
    rd_kafka_topic_t *topic = rd_kafka_topic_new(view->client.handle, view->topic, nullptr);
    rd_kafka_resp_err_t code =
        rd_kafka_consume_start(topic, (int32_t)partition_index, from) ? rd_kafka_last_error() : 0;
    Arena scratch = {};
    while (!code && from < until) {
        rd_kafka_message_t *fetched = rd_kafka_consume(topic, (int32_t)partition_index, FETCH_TIMEOUT_MS);
        code = fetched ? fetched->err : rd_kafka_last_error();
        if (!fetched)
            break;
        from = fetched->offset + 1;
        if (!code && fetched->offset < until) {
            Message message = kafka_convert_message(&scratch, fetched);
            visit(&message, context);
            arena_reset(&scratch);
        }
        rd_kafka_message_destroy(fetched);
    }
    arena_free(&scratch);
    rd_kafka_consume_stop(topic, (int32_t)partition_index);
    rd_kafka_topic_destroy(topic);
    return !code || code == RD_KAFKA_RESP_ERR__PARTITION_EOF ||
           kafka_report_error(&view->client, code, "read the messages that were loaded", error);
}

static void record_digest(const Message *message, void *digest) {
    *(int64_t *)digest = kafka_compute_message_digest(message);
}

bool topic_view_is_replaced(TopicView *view, size_t partition_index, bool *is_replaced, Error *error) {
    const PartitionView *partition = &view->partitions[partition_index];
    *is_replaced = partition->max_next_offset > partition->end_offset;
    if (*is_replaced || partition->last_offset < partition->first_offset)
        return true;
    /* If the offset has no message, this initial value decides: only compaction can have removed it. */
    int64_t digest = kafka_get_compaction(&view->client, view->topic) == COMPACTION_DISABLED ? ~partition->last_digest
                                                                                             : partition->last_digest;
    bool ok = scan_messages(view, partition_index, partition->last_offset, partition->last_offset + 1, record_digest,
                            &digest, error);
    *is_replaced = digest != partition->last_digest;
    return ok;
}

typedef struct {
    int64_t previous_key_digest, tombstone_offset;
} TombstoneSearch;

static void record_unpaired_tombstone(const Message *message, void *context) {
    TombstoneSearch *search = context;
    int64_t key = kafka_compute_message_digest(&(Message){.key = message->key});
    if (!message->value.data && key != search->previous_key_digest)
        search->tombstone_offset = message->offset;
    search->previous_key_digest = key;
}

bool topic_view_find_last_unpaired_tombstone(TopicView *view, size_t partition_index, int64_t from, int64_t *offset,
                                             Error *error) {
    TombstoneSearch search = {.tombstone_offset = -1};
    bool ok = scan_messages(view, partition_index, from, view->partitions[partition_index].max_next_offset,
                            record_unpaired_tombstone, &search, error);
    *offset = search.tombstone_offset;
    return ok;
}

void topic_view_free(TopicView *view) {
    kafka_close(&view->client);
    arena_free(&view->arena);
}
