#include "consumer/sources/topic/open.h"

#include "consumer/kafka/admin.h"
#include "consumer/sources/topic/fetch_size.h"
#include "scd/state/topics.h"

static bool acquire_client(TopicReader *reader, Error *error) {
    const Job *job = reader->session->job;
    reader->takes_turns = job->runtime->shares_readers || job->config->topic_count > 1;
    ReaderSettings settings = {fetch_size_get(job), job->runtime->queue_bytes, reader->takes_turns};
    if (!(reader->client = reader_pool_acquire(job->runtime->readers, settings, error)))
        return false;
    reader->progress->fetch_sample.received_bytes_at_start += reader->client->fetched_bytes;
    return true;
}

bool topic_report_recreated(const TopicReader *reader, int32_t partition, const char *evidence, Error *error) {
    error_set(error, ERROR_FATAL, "topic \"%s\" partition %d %s, so the topic was recreated or lost messages",
              reader->name, partition, evidence);
    return fail_with_hint(error, "Run `tidemark offsets set earliest` to read what it has now into this history, or "
                                 "`tidemark reset` to start the history again.");
}

static bool check_cluster(TopicReader *reader, Error *error) {
    Session *session = reader->session;
    char *id = rd_kafka_clusterid(reader->client->handle, 1000);
    const char *stored = session->lease.state.cluster_id;
    bool ok = !id || (stored && strcmp(stored, id) == 0);
    if (!ok && stored) {
        error_set(error, ERROR_FATAL, "the stored offsets belong to the Kafka cluster %s, but this is %s", stored, id);
        error_set_hint(error,
                       "Check bootstrap.servers. If the topic has moved here, run `tidemark offsets set` with earliest "
                       "or a time; or `tidemark reset` to start the history again.");
    } else if (!ok) {
        ok = dimension_lease_write(&session->lease, error, dimension_state_save_cluster_id, id);
        session->lease.state.cluster_id = arena_strdup(&session->arena, id);
    }
    rd_kafka_mem_free(reader->client->handle, id);
    return ok;
}

static bool read_stored_topic(TopicReader *reader, Error *error) {
    Session *session = reader->session;
    StoredTopic stored = {.is_first = true};
    Db *db = pool_acquire(session->lease.pool, error);
    bool ok = db && (!session->lease.state.id ||
                     topics_read(db, &session->arena, session->lease.state.id, reader->name, &stored, error));
    pool_release(session->lease.pool, db);
    reader->progress->stored = stored;
    return ok;
}

static bool check_topic_id(TopicReader *reader, Error *error) {
    const StoredTopic *stored = &reader->progress->stored;
    const char *id = kafka_get_topic_id(reader->client, &reader->arena, reader->name);
    if ((!stored->is_registered || (id && !stored->topic_id)) &&
        !(dimension_lease_write(&reader->session->lease, error, topics_register, reader->name, id) &&
          read_stored_topic(reader, error)))
        return false;
    return !id || !stored->topic_id || strcmp(stored->topic_id, id) == 0 ||
           topic_report_recreated(
               reader, 0,
               arena_printf(&reader->arena, "belongs to the topic id %s, not to the stored %s", id, stored->topic_id),
               error);
}

static bool open_partition(TopicReader *reader, int32_t partition_index, int64_t first_offset, int64_t end,
                           Error *error) {
    PartitionOffset *stored = writers_get_read_offset(reader->session->writers, partition_index);
    stored->is_at_end &= stored->next_offset >= end;
    if (stored->next_offset > end)
        return topic_report_recreated(reader, partition_index,
                                      arena_printf(&reader->arena, "ends at offset %lld, before the stored offset %lld",
                                                   (long long)end, (long long)stored->next_offset),
                                      error);
    if (stored->next_offset < first_offset) {
        error_set(error, ERROR_FATAL,
                  "topic \"%s\" partition %d: retention removed offsets %lld to %lld before they were loaded",
                  reader->name, partition_index, (long long)stored->next_offset, (long long)first_offset - 1);
        return fail_with_hint(
            error,
            "Run `tidemark offsets set earliest --partition %d` to continue without them, then have the "
            "source send its rows again.",
            partition_index);
    }
    bool can_verify = stored->last_offset >= first_offset;
    reader->partitions[partition_index] = (Partition){
        .end_offset = end, .is_verified = !can_verify, .deferred_offset = -1, .max_message_time = INSTANT_NONE};

    return true;
}

static WatermarkRange merge_other_watermarks(const TopicReader *reader) {
    WatermarkRange range = EMPTY_WATERMARK_RANGE;
    for (size_t i = 0; i < reader->session->config->topic_count; i++)
        if (&reader->topics[i] != reader->progress)
            range = watermark_range_merge(range, reader->topics[i].watermarks);
    return range;
}

bool topic_open(TopicReader *reader, Error *error) {
    Session *session = reader->session;
    if (!acquire_client(reader, error) ||
        !kafka_get_partition_count(reader->client, reader->name, &reader->partition_count, error))
        return false;
    if (!reader->partition_count) {
        error_set(error, session_get_options(session)->once ? ERROR_FATAL : ERROR_TRANSIENT,
                  "the topic \"%s\" does not exist", reader->name);
        return fail_with_hint(error, "Check `topic` in the config, or create it.");
    }
    int64_t *first_offset = arena_array(&reader->arena, int64_t, reader->partition_count);
    int64_t *end_offsets = arena_array(&reader->arena, int64_t, reader->partition_count);
    if (!check_cluster(reader, error) || !check_topic_id(reader, error) ||
        (session->config->spec.is_from_log &&
         !source_tracker_load(ingest_get_source_tracker(reader->ingestor), error)) ||
        !kafka_query_offsets(reader->client, reader->name, reader->partition_count, RD_KAFKA_OFFSET_BEGINNING,
                             first_offset, error) ||
        !kafka_query_offsets(reader->client, reader->name, reader->partition_count, RD_KAFKA_OFFSET_END, end_offsets,
                             error) ||
        !writers_set_stream(session->writers, reader->name, first_offset, reader->partition_count, error))
        return false;
    writers_publish_watermarks(session->writers, end_offsets, merge_other_watermarks(reader));
    reader->partitions = arena_array(&reader->arena, Partition, reader->partition_count);
    for (size_t i = 0; i < reader->partition_count; i++)
        if (!open_partition(reader, (int32_t)i, first_offset[i], end_offsets[i], error))
            return false;
    ingest_set_topic(reader->ingestor, reader->name, reader->progress->stored.is_first);
    return true;
}

bool topic_start_fetching(TopicReader *reader, Error *error) {
    reader->topic = rd_kafka_topic_new(reader->client->handle, reader->name, nullptr);
    reader->queue = rd_kafka_queue_new(reader->client->handle);
    for (; reader->started_count < reader->partition_count; reader->started_count++) {
        int32_t index = (int32_t)reader->started_count;
        const PartitionOffset *stored = writers_get_read_offset(reader->session->writers, index);
        if (rd_kafka_consume_start_queue(
                reader->topic, index, reader->partitions[index].is_verified ? stored->next_offset : stored->last_offset,
                reader->queue))
            return kafka_report_error(reader->client, rd_kafka_last_error(), "read the topic", error);
    }
    return true;
}

void topic_close(TopicReader *reader, bool may_reuse_client) {
    for (size_t i = 0; i < reader->started_count; i++)
        if (!reader->partitions[i].resume_at_us)
            rd_kafka_consume_stop(reader->topic, (int32_t)i);
    if (reader->queue)
        rd_kafka_queue_destroy(reader->queue);
    if (reader->topic)
        rd_kafka_topic_destroy(reader->topic);
    if (reader->client)
        reader->progress->fetch_sample.received_bytes_at_start -= reader->client->fetched_bytes;
    reader_pool_release(reader->session->job->runtime->readers, reader->client,
                        may_reuse_client && reader->takes_turns);
    arena_free(&reader->arena);
}
