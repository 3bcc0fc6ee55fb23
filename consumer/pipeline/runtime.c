#include "consumer/pipeline/runtime.h"

#include <stdlib.h>

#include "consumer/pipeline/dimension_lease.h"

static size_t clamp_size(size_t value, size_t min, size_t max) {
    return value < min ? min : value > max ? max : value;
}

/* Dimensions that wait on locks must leave connections for the others. */
static size_t count_connections(const Config *config) {
    return (size_t)config->writer_count * SHARED_READER_COUNT + 1;
}

/* A task keeps its thread while it uses a pooled connection or reads its source. The rest are for lookups. */
size_t runtime_compute_thread_limit(const Config *config) {
    return count_connections(config) + 2 * MAX_CONCURRENT_SOURCES;
}

/* The caches get 3/8 of `memory`, the batches and their folded rows 3/8, and Kafka's queues 1/8. The rest is for the
 * program and its libraries. */
void runtime_divide_resources(Runtime *runtime, size_t dimension_count, size_t topic_count) {
    const Config *config = runtime->config;
    runtime->dimension_count = dimension_count;
    runtime->shares_readers = topic_count > MAX_CONCURRENT_SOURCES;
    size_t topic_turn_count = runtime->shares_readers ? SHARED_READER_COUNT : MAX_CONCURRENT_SOURCES;
    size_t active_count = clamp_size(clamp_size(topic_count, 0, topic_turn_count) +
                                         clamp_size(dimension_count - topic_count, 0, MAX_CONCURRENT_SOURCES),
                                     1, SIZE_MAX);
    size_t eighth = (size_t)config->memory_bytes / 8, writer_count = (size_t)config->writer_count;
    runtime->cache_budget.reserved_bytes = 3 * eighth / clamp_size(dimension_count * writer_count, 1, SIZE_MAX) / 4;
    /* Each writer holds an open batch, a submitted batch, and the folded rows of the latter. */
    runtime->batch_bytes =
        clamp_size(clamp_size(eighth / clamp_size(active_count * writer_count, 1, SIZE_MAX), 256 << 10, SIZE_MAX), 0,
                   (size_t)config->batch.max_bytes);
    runtime->queue_bytes = clamp_size(eighth / active_count, 512 << 10, 64 << 20);
    semaphore_set_capacity(&runtime->topic_turns, topic_turn_count);
}

Runtime *runtime_new(const Config *config, size_t dimension_count, const RunOptions *options) {
    Runtime *runtime = must_calloc(1, sizeof *runtime);
    runtime->config = config;
    runtime->options = *options;
    runtime->liveness_token = dimension_lease_generate_token();
    runtime->pool = pool_new(config->conninfo, count_connections(config), runtime->liveness_token);
    runtime->cache_budget.max_bytes = (size_t)config->memory_bytes / 8 * 3;
    runtime->readers = reader_pool_new(config);
    runtime->monitor = monitor_new(config);
    semaphore_set_capacity(&runtime->extract_turns, MAX_CONCURRENT_SOURCES);
    runtime_divide_resources(runtime, dimension_count, 0);
    task_set_thread_limit(runtime_compute_thread_limit(config));
    return runtime;
}

void runtime_free(Runtime *runtime) {
    monitor_free(runtime->monitor);
    reader_pool_free(runtime->readers);
    pool_free(runtime->pool);
    free(runtime);
}
