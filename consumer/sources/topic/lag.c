#include "consumer/sources/topic/lag.h"

static void publish_progress(TopicReader *reader, const int64_t *committed_offsets) {
    Job *job = reader->session->job;
    int64_t lag = 0;
    bool has_caught_up = true;
    for (const TopicProgress *topic = reader->topics; topic < reader->topics + job->config->topic_count; topic++) {
        lag += topic->lag;
        has_caught_up &= topic->has_caught_up;
    }
    size_t size = reader->partition_count * sizeof *committed_offsets;
    pthread_mutex_lock(&job->lock);
    job->status.lag = lag;
    job->status.has_caught_up |= has_caught_up;
    GroupOffsets *group = &job->group_offsets[reader->progress - reader->topics];
    if (group->partition_count != reader->partition_count || memcmp(group->offsets, committed_offsets, size) != 0)
        *group = (GroupOffsets){memcpy(must_realloc(group->offsets, size), committed_offsets, size),
                                reader->partition_count, true};
    pthread_mutex_unlock(&job->lock);
}

void topic_report_lag(TopicReader *reader) {
    int64_t lag = 0, committed_offsets[reader->partition_count];
    bool has_caught_up = true;
    for (size_t i = 0; i < reader->partition_count; i++) {
        int64_t low, high = -1, end_offset = reader->partitions[i].end_offset;
        if (!session_get_options(reader->session)->once)
            rd_kafka_get_watermark_offsets(reader->client->handle, reader->name, (int32_t)i, &low, &high);
        committed_offsets[i] = writers_get_committed_offset(reader->session->writers, (int32_t)i);
        lag += (high > end_offset && reader->started_count ? high : end_offset) - committed_offsets[i];
        has_caught_up &= committed_offsets[i] >= end_offset;
    }
    reader->progress->lag = lag < 0 ? 0 : lag;
    reader->progress->has_caught_up |= has_caught_up;
    publish_progress(reader, committed_offsets);
}

void topic_detect_backlog(TopicReader *reader) {
    constexpr int64_t INTERVAL_US = 10 * MILLISECOND; /* a topic can have thousands of idle partitions */
    if (session_get_options(reader->session)->once ||
        reader->polled_at_us - reader->backlog_checked_at_us < INTERVAL_US)
        return;
    reader->backlog_checked_at_us = reader->polled_at_us;
    for (size_t i = 0; i < reader->partition_count; i++) {
        PartitionOffset *read = writers_get_read_offset(reader->session->writers, (int32_t)i);
        int64_t low, high;
        if (read->is_at_end &&
            !rd_kafka_get_watermark_offsets(reader->client->handle, reader->name, (int32_t)i, &low, &high))
            read->is_at_end = high <= read->next_offset;
    }
}

void topic_save_progress(TopicReader *reader) {
    TopicProgress *progress = reader->progress;
    Writers *writers = reader->session->writers;
    topic_report_lag(reader);
    progress->watermarks = writers_get_watermark_range(writers);
    progress->is_drained = topic_is_drained(reader);
    progress->partition_count = reader->partition_count;
    progress->next_offsets = must_realloc(progress->next_offsets, reader->partition_count * sizeof(int64_t));
    for (size_t i = 0; i < reader->partition_count; i++)
        progress->next_offsets[i] = writers_get_read_offset(writers, (int32_t)i)->next_offset;
}
