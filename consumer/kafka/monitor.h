/* Watches the topics that no client is reading, by polling their end offsets together, and lists the cluster's topics.
 * It has one thread and one client, from when it is first needed. Thread-safe. */
#pragma once

#include "consumer/kafka/client.h"

/* Set the first five members, and zero-initialize the rest. */
typedef struct TopicWatch {
    const char *topic;
    const int64_t *next_offsets; /* by partition */
    size_t partition_count;
    /* Called on the monitor's thread when `has_changed` is set, and when an outage starts or ends. */
    void (*notify)(void *context);
    void *context;

    /* The topic ends elsewhere than at `next_offsets`, has another number of partitions, or cannot be read. */
    atomic_bool has_changed;
    struct TopicWatch *next, **link;
    size_t result_index;
} TopicWatch;

typedef struct TopicMonitor TopicMonitor;

TopicMonitor *monitor_new(const Config *config);
void monitor_free(TopicMonitor *monitor);

/* Borrows `watch` until monitor_remove_watch, which must be called also after a failure. */
[[nodiscard]] bool monitor_add_watch(TopicMonitor *monitor, TopicWatch *watch, Error *error);
void monitor_remove_watch(TopicMonitor *monitor, TopicWatch *watch);
/* Fails with the cause if the last request for metadata did. */
[[nodiscard]] bool monitor_check_kafka(TopicMonitor *monitor, Error *error);
/* Copies the sorted names of the topics into `arena`. They are a few seconds old; the first call returns none. */
[[nodiscard]] bool monitor_list_topics(TopicMonitor *monitor, Arena *arena, const char ***names, size_t *count,
                                       Error *error);
