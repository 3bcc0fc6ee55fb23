#include "consumer/kafka/monitor.h"

#include <stdlib.h>

#include "base/core/task.h"
#include "base/core/thread.h"
#include "consumer/kafka/topic_list.h"

constexpr int64_t OFFSET_INTERVAL_US = 250 * MILLISECOND;
/* Each partition lengthens the interval, so that an idle process uses little CPU time however many it has. */
constexpr int64_t INTERVAL_PER_PARTITION_US = 250;
constexpr int64_t METADATA_INTERVAL_US = 3 * SECOND;
constexpr int REQUEST_TIMEOUT_MS = 1000;
/* librdkafka's time for one request grows with the square of this. */
constexpr size_t PARTITIONS_PER_REQUEST = 128;
constexpr size_t NO_RESULT = SIZE_MAX;

struct TopicMonitor {
    const Config *config;
    KafkaClient client;
    pthread_t thread;

    pthread_mutex_t lock; /* guards the following members */
    TaskCondition is_closing_changed;
    bool is_closing;
    TopicWatch *first_watch;
    TopicList topics;
    Error outage; /* ERROR_NONE if there is none */
};

typedef struct {
    const char *topic;
    int32_t partition;
    int64_t end_offset; /* negative if it is unknown */
} EndOffset;

TopicMonitor *monitor_new(const Config *config) {
    TopicMonitor *monitor = must_calloc(1, sizeof *monitor);
    *monitor = (TopicMonitor){.config = config, .lock = PTHREAD_MUTEX_INITIALIZER};
    return monitor;
}

void monitor_free(TopicMonitor *monitor) {
    pthread_mutex_lock(&monitor->lock);
    monitor->is_closing = true;
    task_condition_broadcast(&monitor->is_closing_changed);
    pthread_mutex_unlock(&monitor->lock);
    if (monitor->client.handle)
        pthread_join(monitor->thread, nullptr);
    kafka_close(&monitor->client);
    arena_free(&monitor->topics.arena);
    free(monitor);
}

static void report_change(TopicWatch *watch) {
    watch->has_changed = true;
    watch->notify(watch->context);
}

/* This and check_end_offsets release the lock during their requests. */
static void check_metadata(TopicMonitor *monitor) {
    TopicList topics = {};
    Error cause = {};
    pthread_mutex_unlock(&monitor->lock);
    bool ok = topic_list_read(&topics, &monitor->client, &cause);
    rd_kafka_poll(monitor->client.handle, 0);
    pthread_mutex_lock(&monitor->lock);
    bool has_outage_changed = cause.kind != monitor->outage.kind;
    monitor->outage = cause;
    if (ok) {
        arena_free(&monitor->topics.arena);
        monitor->topics = topics;
    }
    for (TopicWatch *watch = monitor->first_watch; watch; watch = watch->next) {
        size_t index = topic_list_find(&topics, watch->topic);
        if (ok && (index == topics.count || topics.partition_counts[index] != watch->partition_count ||
                   topics.lacks_leader[index]))
            report_change(watch);
        else if (has_outage_changed)
            watch->notify(watch->context);
    }
}

static bool query_end_offsets(KafkaClient *client, EndOffset *offsets, size_t count) {
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new((int)count);
    for (size_t i = 0; i < count; i++)
        rd_kafka_topic_partition_list_add(list, offsets[i].topic, offsets[i].partition)->offset = RD_KAFKA_OFFSET_END;
    bool ok = !rd_kafka_offsets_for_times(client->handle, list, REQUEST_TIMEOUT_MS);
    for (size_t i = 0; ok && i < count; i++)
        offsets[i].end_offset = list->elems[i].err ? -1 : list->elems[i].offset;
    rd_kafka_topic_partition_list_destroy(list);
    return ok;
}

/* Dimensions that read the same topic share its entries, because a request must not list a partition twice. */
static void list_partitions(TopicMonitor *monitor, Arena *arena, EndOffset **offsets, size_t *count) {
    size_t *first_indexes = arena_array(arena, size_t, monitor->topics.count + 1); /* plus 1; 0 if not listed yet */
    for (TopicWatch *watch = monitor->first_watch; watch; watch = watch->next) {
        size_t topic = topic_list_find(&monitor->topics, watch->topic);
        watch->result_index = NO_RESULT;
        if (watch->has_changed || topic == monitor->topics.count ||
            monitor->topics.partition_counts[topic] != watch->partition_count)
            continue;
        if (!first_indexes[topic]) {
            first_indexes[topic] = *count + 1;
            for (size_t i = 0; i < watch->partition_count; i++)
                arena_append(arena, *offsets, *count, (EndOffset){monitor->topics.names[topic], (int32_t)i, -1});
        }
        watch->result_index = first_indexes[topic] - 1;
    }
}

/* Returns false if the metadata may be out of date. */
static bool check_end_offsets(TopicMonitor *monitor, Arena *arena, size_t *count) {
    EndOffset *offsets = nullptr;
    list_partitions(monitor, arena, &offsets, count);
    pthread_mutex_unlock(&monitor->lock);
    size_t queried_count = 0;
    for (bool ok = true; ok && queried_count < *count;) {
        size_t size = *count - queried_count < PARTITIONS_PER_REQUEST ? *count - queried_count : PARTITIONS_PER_REQUEST;
        ok = query_end_offsets(&monitor->client, offsets + queried_count, size);
        queried_count += ok ? size : 0;
    }
    pthread_mutex_lock(&monitor->lock);
    bool is_complete = true;
    for (TopicWatch *watch = monitor->first_watch; watch; watch = watch->next) {

        for (size_t i = 0; watch->result_index != NO_RESULT && !watch->has_changed && i < watch->partition_count; i++)
            if (watch->result_index + i < queried_count &&
                offsets[watch->result_index + i].end_offset != watch->next_offsets[i])
                report_change(watch);
        is_complete &= watch->has_changed || topic_list_find(&monitor->topics, watch->topic) < monitor->topics.count;
    }
    return is_complete && queried_count == *count;
}

/* A partition that cannot be queried fails its entire request. The dimensions' own clients find out which it is. */
static void report_unqueried_watches(TopicMonitor *monitor) {
    for (TopicWatch *watch = monitor->first_watch; watch; watch = watch->next)
        if (!watch->has_changed)
            report_change(watch);
}

static void *run_monitor(void *argument) {
    constexpr int MAX_FAILED_ROUNDS = 3;
    TopicMonitor *monitor = argument;
    Arena arena = {};
    int failed_round_count = 0;
    pthread_mutex_lock(&monitor->lock);
    for (int64_t metadata_due_at_us = 0; !monitor->is_closing;) {
        if (monitor->outage.kind || failed_round_count || monotonic_now() >= metadata_due_at_us) {
            check_metadata(monitor);
            metadata_due_at_us = monotonic_now() + METADATA_INTERVAL_US;
        }
        size_t partition_count = 0;
        bool ok = monitor->outage.kind || check_end_offsets(monitor, &arena, &partition_count);
        failed_round_count = ok ? 0 : failed_round_count + 1;
        if (failed_round_count && failed_round_count % MAX_FAILED_ROUNDS == 0)
            report_unqueried_watches(monitor);
        arena_reset(&arena);
        int64_t interval_us = OFFSET_INTERVAL_US + (int64_t)partition_count * INTERVAL_PER_PARTITION_US;
        if (!monitor->is_closing)
            task_condition_wait(&monitor->is_closing_changed, &monitor->lock, monotonic_now() + interval_us);
    }
    pthread_mutex_unlock(&monitor->lock);
    arena_free(&arena);
    return nullptr;
}

static bool start_monitor(TopicMonitor *monitor, Error *error) {
    if (monitor->client.handle || (kafka_open_for_metadata(&monitor->client, monitor->config, error) &&
                                   thread_start(&monitor->thread, run_monitor, monitor, error)))
        return true;
    kafka_close(&monitor->client);
    return false;
}

bool monitor_add_watch(TopicMonitor *monitor, TopicWatch *watch, Error *error) {
    pthread_mutex_lock(&monitor->lock);
    watch->result_index = NO_RESULT;
    if ((watch->next = monitor->first_watch))
        watch->next->link = &watch->next;
    watch->link = &monitor->first_watch;
    monitor->first_watch = watch;
    bool is_started = start_monitor(monitor, error);
    pthread_mutex_unlock(&monitor->lock);
    return is_started;
}

void monitor_remove_watch(TopicMonitor *monitor, TopicWatch *watch) {
    pthread_mutex_lock(&monitor->lock);
    if (watch->link && (*watch->link = watch->next))
        watch->next->link = watch->link;
    watch->link = nullptr;
    pthread_mutex_unlock(&monitor->lock);
}

bool monitor_check_kafka(TopicMonitor *monitor, Error *error) {
    pthread_mutex_lock(&monitor->lock);
    if (monitor->outage.kind)
        *error = monitor->outage;
    bool ok = !monitor->outage.kind && start_monitor(monitor, error);
    pthread_mutex_unlock(&monitor->lock);
    return ok;
}

bool monitor_list_topics(TopicMonitor *monitor, Arena *arena, const char ***names, size_t *count, Error *error) {
    pthread_mutex_lock(&monitor->lock);
    *count = monitor->topics.count;
    *names = arena_array(arena, const char *, *count);
    for (size_t i = 0; i < *count; i++)
        (*names)[i] = arena_strdup(arena, monitor->topics.names[i]);
    bool is_started = start_monitor(monitor, error);
    pthread_mutex_unlock(&monitor->lock);
    return is_started;
}
