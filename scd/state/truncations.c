#include "scd/state/truncations.h"

/* The column `position` holds the parts of a LogPosition, then the GTID's number and origin. Format 1 stored three
 * parts. */
bool truncations_read(Db *db, Arena *arena, int32_t dimension_id, FoldOptions *options, Error *error) {
    enum { TIME, MAX_PRECEDING_TIME, SOURCE_TABLE, TRANSACTION_NUMBER, ORIGIN, FIRST_PART };
    SCOPED_RESULT rows = db_query(db, error,
                                  "select tidemark.micros(truncated_at), tidemark.micros(coalesce(max_preceding_time, "
                                  "truncated_at)), source_table, position[5], position[6], "
                                  "position[1], position[2], position[3], position[4] from tidemark.state_truncations "
                                  "where dimension_id = $1 order by 1",
                                  db_number(dimension_id));
    Truncation *truncations = arena_array(arena, Truncation, (size_t)PQntuples(rows));
    for (int i = 0; i < PQntuples(rows); i++) {
        truncations[i] =
            (Truncation){.time = db_get_time(rows, i, TIME),
                         .max_preceding_time = db_get_time(rows, i, MAX_PRECEDING_TIME),
                         .position = {.transaction_number = (uint64_t)db_get_number(rows, i, TRANSACTION_NUMBER),
                                      .origin = (uint32_t)db_get_number(rows, i, ORIGIN),
                                      .is_known = !PQgetisnull(rows, i, FIRST_PART)},
                         .source_table = (uint32_t)db_get_number(rows, i, SOURCE_TABLE)};
        for (size_t part = 0; part < LOG_POSITION_PART_COUNT; part++)
            truncations[i].position.parts[part] = (uint64_t)db_get_number(rows, i, FIRST_PART + (int)part);
    }
    options->truncations = truncations;
    options->truncation_count = (size_t)PQntuples(rows);
    return rows;
}

bool truncations_save(Db *db, int32_t dimension_id, const Truncation *truncation, Error *error) {
    const LogPosition *position = &truncation->position;
    Buffer numbers = {};
    for (size_t part = 0; part < LOG_POSITION_PART_COUNT; part++)
        buffer_printf(&numbers, "%c%lld", part ? ',' : '{', (long long)position->parts[part]);
    buffer_printf(&numbers, ",%lld,%u}", (long long)position->transaction_number, position->origin);
    bool ok = db_command(db, error,
                         "insert into tidemark.state_truncations values ($1, $2, $3, $4, $5) on conflict "
                         "(dimension_id, truncated_at, source_table) "
                         "do update set position = excluded.position, max_preceding_time = excluded.max_preceding_time",
                         db_number(dimension_id), db_time(truncation->time),
                         position->is_known ? buffer_get_cstring(&numbers) : nullptr,
                         db_number((int32_t)truncation->source_table), db_time(truncation->max_preceding_time));
    buffer_free(&numbers);
    return ok;
}
