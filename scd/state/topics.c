#include "scd/state/topics.h"

static const char SQL_TOPICS_REGISTER[] = {
#embed "sql/topics_register.sql" suffix(, 0)
};
static const char SQL_TOPICS_FIND_REPLACED[] = {
#embed "sql/topics_find_replaced.sql" suffix(, 0)
};

bool topics_read(Db *db, Arena *arena, int32_t dimension_id, const char *topic, StoredTopic *stored, Error *error) {
    SCOPED_RESULT row = db_query(
        db, error, "select is_first, topic_id from tidemark.state_topics where (dimension_id, topic) = ($1, $2)",
        db_number(dimension_id), topic);
    *stored = PQntuples(row) ? (StoredTopic){true, db_get_bool(row, 0, 0), db_get_text(arena, row, 0, 1)}
                             : (StoredTopic){.is_first = true};
    return row;
}

bool topics_register(Db *db, int32_t dimension_id, const char *topic, const char *topic_id, Error *error) {
    return db_command(db, error, SQL_TOPICS_REGISTER, db_number(dimension_id), topic, topic_id);
}

const char *topics_format_list(Buffer *out, const char *const *topics, size_t topic_count) {
    for (size_t i = 0; i < topic_count; i++)
        buffer_printf(out, "%s%s", i ? " " : "", topics[i]);
    return buffer_get_cstring(out);
}

bool topics_find_replaced(Db *db, Arena *arena, int32_t dimension_id, const char *const *topics, size_t topic_count,
                          const char **old_topic, const char **new_topic, Error *error) {
    Buffer list = {};
    SCOPED_RESULT row = db_query(db, error, SQL_TOPICS_FIND_REPLACED, db_number(dimension_id),
                                 topics_format_list(&list, topics, topic_count));
    buffer_free(&list);
    *old_topic = PQntuples(row) ? db_get_text(arena, row, 0, 0) : nullptr;
    *new_topic = PQntuples(row) ? db_get_text(arena, row, 0, 1) : nullptr;
    return row;
}
