/* The topics that a dimension reads. */
#pragma once

#include "scd/postgres/db.h"

typedef struct {
    bool is_registered;
    bool is_first;        /* of the dimension's topics */
    const char *topic_id; /* Kafka's; NULL if unknown */
} StoredTopic;

[[nodiscard]] bool topics_read(Db *db, Arena *arena, int32_t dimension_id, const char *topic, StoredTopic *stored,
                               Error *error);
/* Call it before the topic's offsets are registered. `topic_id` may be NULL. */
[[nodiscard]] bool topics_register(Db *db, int32_t dimension_id, const char *topic, const char *topic_id, Error *error);
/* If a topic that has offsets is not in `topics`, and one of `topics` has none, sets `old_topic` and `new_topic` to
 * them. Otherwise sets both to NULL. */
[[nodiscard]] bool topics_find_replaced(Db *db, Arena *arena, int32_t dimension_id, const char *const *topics,
                                        size_t topic_count, const char **old_topic, const char **new_topic,
                                        Error *error);
/* Appends the names as the parameter that the queries of this directory split at spaces. */
const char *topics_format_list(Buffer *out, const char *const *topics, size_t topic_count);
