#include "scd/state/offsets.h"
#include "scd/state/topics.h"

static const char SQL_OFFSETS_READ[] = {
#embed "sql/offsets_read.sql" suffix(, 0)
};
static const char SQL_OFFSETS_SUMMARIZE[] = {
#embed "sql/offsets_summarize.sql" suffix(, 0)
};

static const char SQL_OFFSETS_REGISTER[] = {
#embed "sql/offsets_register.sql" suffix(, 0)
};
static const char SQL_OFFSETS_MOVE[] = {
#embed "sql/offsets_move.sql" suffix(, 0)
};
static const char SQL_OFFSETS_FINISH_FILES[] = {
#embed "sql/offsets_finish_files.sql" suffix(, 0)
};
static const char SQL_OFFSETS_FINISH_QUERY[] = {
#embed "sql/offsets_finish_query.sql" suffix(, 0)
};

bool offsets_read(Db *db, Arena *arena, int32_t dimension_id, const char *topic, WriterOffset **offsets, size_t *count,
                  Error *error) {
    SCOPED_RESULT rows = db_query(db, error, SQL_OFFSETS_READ, db_number(dimension_id), topic);
    *count = (size_t)PQntuples(rows);
    *offsets = arena_array(arena, WriterOffset, *count);
    for (int i = 0; i < PQntuples(rows); i++)
        (*offsets)[i] = (WriterOffset){.partition = (size_t)db_get_number(rows, i, 0),
                                       .writer = (size_t)db_get_number(rows, i, 1),
                                       .offset = {.next_offset = db_get_number(rows, i, 2),
                                                  .last_offset = db_get_number(rows, i, 3),
                                                  .last_digest = db_get_number(rows, i, 4),
                                                  .is_at_end = db_get_bool(rows, i, 5),
                                                  .max_event_time = db_get_time(rows, i, 6)}};
    return rows;
}

bool offsets_read_summaries(Db *db, Arena *arena, int32_t dimension_id, const char *topic, PartitionSummary **summaries,
                            size_t *count, Error *error) {
    SCOPED_RESULT rows = db_query(db, error, SQL_OFFSETS_SUMMARIZE, db_number(dimension_id), topic);
    *count = (size_t)PQntuples(rows);
    *summaries = arena_array(arena, PartitionSummary, *count);
    for (int i = 0; i < PQntuples(rows); i++)
        (*summaries)[i] = (PartitionSummary){.partition = (size_t)db_get_number(rows, i, 0),
                                             .min_next_offset = db_get_number(rows, i, 1),
                                             .max_next_offset = db_get_number(rows, i, 2),
                                             .last_offset = db_get_number(rows, i, 3),
                                             .last_digest = db_get_number(rows, i, 4),
                                             .watermark = db_get_time(rows, i, 5)};
    return rows;
}

bool offsets_register_partitions(Db *db, int32_t dimension_id, const char *topic, const int64_t *first_offsets,
                                 size_t partition_count, size_t writer_count, Error *error) {
    Buffer array = {};
    bool ok =
        db_command(db, error, SQL_OFFSETS_REGISTER, db_number(dimension_id), topic,
                   db_format_number_array(&array, first_offsets, partition_count), db_number((int64_t)writer_count));
    buffer_free(&array);
    return ok;
}

bool offsets_move(Db *db, int32_t dimension_id, const OffsetMove *move, Error *error) {
    Buffer array = {}, topics = {};
    bool ok = db_command(db, error, SQL_OFFSETS_MOVE, db_number(dimension_id), move->topic,
                         db_format_number_array(&array, move->offsets, move->partition_count),
                         db_number(move->is_topic_replaced), move->cluster_id,
                         topics_format_list(&topics, move->configured_topics, move->configured_topic_count));
    buffer_free(&array);
    buffer_free(&topics);
    return ok;
}

bool offsets_finish_files(Db *db, int32_t dimension_id, Error *error) {
    return db_command(db, error, SQL_OFFSETS_FINISH_FILES, db_number(dimension_id));
}

bool offsets_finish_query(Db *db, int32_t dimension_id, Instant oldest_transaction_start,
                          const char *watermark_variable, Error *error) {
    return db_command(db, error, SQL_OFFSETS_FINISH_QUERY, db_number(dimension_id), db_time(oldest_transaction_start),
                      watermark_variable);
}
