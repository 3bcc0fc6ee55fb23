#include "consumer/service/process_limits.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/core/thread.h"

/* The minimum of a Kafka client, which needs more for each further broker. */
constexpr size_t DESCRIPTORS_PER_CLIENT = 8;
constexpr size_t THREADS_PER_CLIENT = 3;

constexpr size_t BASE_DESCRIPTOR_COUNT = 32;
constexpr size_t BASE_THREAD_COUNT = 6;

/* The default soft limit of 1,024 exists for select(), which nothing here uses. */
static bool raise_descriptor_limit(size_t descriptor_count, Error *error) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    if (descriptor_count <= limit.rlim_max)
        return true;
    error_set(error, ERROR_FATAL, "the dimensions need at least %zu file descriptors, but the hard limit is %llu",
              descriptor_count, (unsigned long long)limit.rlim_max);
    return fail_with_hint(
        error, "Raise it with `ulimit -Hn` or systemd's LimitNOFILE, or split the config between processes.");
}

static void *wait_for_mutex(void *mutex) {
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
    return nullptr;
}

/* librdkafka aborts the process if it cannot start a thread, and no single call reports the limits on them. */
static bool probe_thread_limit(size_t thread_count, Error *error) {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_t *threads = must_calloc(thread_count, sizeof *threads);
    size_t started_count = 0;
    pthread_mutex_lock(&mutex);
    while (started_count < thread_count && thread_start(&threads[started_count], wait_for_mutex, &mutex, error))
        started_count++;
    pthread_mutex_unlock(&mutex);
    for (size_t i = 0; i < started_count; i++)
        pthread_join(threads[i], nullptr);
    free(threads);
    return started_count == thread_count ||
           fail_with_context(error, "the dimensions need at least %zu threads", thread_count);
}

static size_t limit_size(size_t size, size_t max) {
    return size < max ? size : max;
}

bool process_limits_prepare(const RunPlan *plan, Error *error) {
    /* By default this threshold rises to 32 MB, and freed messages below it stay in their thread's heap. */
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
    size_t topic_count = 0;
    for (size_t i = 0; i < plan->count; i++)
        topic_count += plan->dimensions[i]->source == SOURCE_TOPIC;
    /* With shared readers, one more client is the monitor's. */
    size_t client_count = topic_count > MAX_CONCURRENT_SOURCES ? SHARED_READER_COUNT + 1 : topic_count;
    size_t descriptor_count = BASE_DESCRIPTOR_COUNT + client_count * DESCRIPTORS_PER_CLIENT +
                              limit_size(plan->count - topic_count, MAX_CONCURRENT_SOURCES);
    size_t thread_count =
        BASE_THREAD_COUNT + client_count * THREADS_PER_CLIENT +
        limit_size(plan->count * (1 + (size_t)plan->config->writer_count), runtime_compute_thread_limit(plan->config));
    return raise_descriptor_limit(descriptor_count, error) && probe_thread_limit(thread_count, error);
}
