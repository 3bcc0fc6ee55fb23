#include "consumer/sources/topic/fetch_size.h"

constexpr size_t WORST_COMPRESSION_RATIO = 16384;
constexpr size_t MIN_FETCH_BYTES = 1000; /* librdkafka's minimum; the broker returns at least one batch */
constexpr size_t MAX_FETCH_BYTES = 1'000'000;
constexpr size_t SHARED_SIZE_FACTOR = 16;
constexpr int64_t SAMPLE_BYTES = 1 << 20;

static size_t compute_fetch_bytes(const Job *job, size_t compression_ratio) {
    size_t bytes = job->runtime->queue_bytes / (compression_ratio ? compression_ratio : WORST_COMPRESSION_RATIO);
    bytes = bytes < MIN_FETCH_BYTES ? MIN_FETCH_BYTES : bytes > MAX_FETCH_BYTES ? MAX_FETCH_BYTES : bytes;
    /* Dimensions can share a client only if they have the same limit, so there are few limits. */
    size_t shared_bytes = MIN_FETCH_BYTES;
    while (shared_bytes * SHARED_SIZE_FACTOR <= bytes)
        shared_bytes *= SHARED_SIZE_FACTOR;
    return job->runtime->shares_readers ? shared_bytes : bytes;
}

size_t fetch_size_get(const Job *job) {
    return compute_fetch_bytes(job, job->compression_ratio);
}

bool fetch_size_observe(TopicReader *reader, const rd_kafka_message_t *message) {
    FetchSample *sample = &reader->progress->fetch_sample;
    sample->message_count++;
    sample->consumed_bytes += (int64_t)(message->len + message->key_len + MESSAGE_OVERHEAD_BYTES);
    if (sample->consumed_bytes < SAMPLE_BYTES)
        return false;
    int64_t received_bytes = reader->client->fetched_bytes - sample->received_bytes_at_start;
    int64_t queued_bytes =
        (int64_t)rd_kafka_queue_length(reader->queue) * (sample->consumed_bytes / sample->message_count);
    /* A sample that is shorter than the queue says little about what was received. */
    if (received_bytes <= 0 || sample->consumed_bytes < sample->queued_bytes_at_start)
        return false;
    int64_t decompressed_bytes = sample->consumed_bytes + queued_bytes - sample->queued_bytes_at_start;
    *sample = (FetchSample){.received_bytes_at_start = sample->received_bytes_at_start + received_bytes,
                            .queued_bytes_at_start = queued_bytes};
    Job *job = reader->session->job;
    /* Messages of a response that is still being decompressed are not counted yet, hence the factor. */
    size_t ratio = 2 * (size_t)(decompressed_bytes / received_bytes + 1);
    size_t current_bytes = fetch_size_get(job), bytes = compute_fetch_bytes(job, ratio);
    /* The limit is raised only once: a topic that was highly compressed can be so again. */
    if (job->compression_ratio ? 2 * bytes >= current_bytes : bytes < 4 * current_bytes)
        return false;
    job->compression_ratio = ratio;
    return true;
}
