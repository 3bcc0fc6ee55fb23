/* The topics of a cluster that the client may describe, from one metadata request. */
#pragma once

#include "consumer/kafka/client.h"

/* Zero-initialize it, and free `arena` when done. */
typedef struct {
    Arena arena;
    const char **names; /* sorted */
    size_t *partition_counts;
    bool *lacks_leader; /* some partition has none */
    size_t count;
} TopicList;

/* Leaves `list` unchanged on failure. */
[[nodiscard]] bool topic_list_read(TopicList *list, KafkaClient *client, Error *error);
/* The same with a client of its own. */
[[nodiscard]] bool topic_list_read_once(TopicList *list, const Config *config, Error *error);
/* Returns the topic's index, or `list->count`. */
size_t topic_list_find(const TopicList *list, const char *name);
