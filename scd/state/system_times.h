/* The dimensions that keep their superseded rows. They are identified by name, so that `reset --keep-rows` keeps those
 * rows too. */
#pragma once

#include "scd/postgres/db.h"

/* Sets `id` to 0 if the dimension keeps no superseded rows. */
[[nodiscard]] bool system_times_read_id(Db *db, const char *dimension_name, int32_t *id, Error *error);
/* Unless `is_table_empty`, the table's earlier states are recorded as unknown. */
[[nodiscard]] bool system_times_register(Db *db, const char *dimension_name, bool is_table_empty, int32_t *id,
                                         Error *error);
/* Deletes the rows that were superseded by `cutoff`, and sets `row_count` to their number. */
[[nodiscard]] bool system_times_prune(Db *db, int32_t dimension_id, int32_t id, Instant cutoff, int64_t *row_count,
                                      Error *error);
/* Drops the superseded rows, if there are any. */
[[nodiscard]] bool system_times_delete(Db *db, const char *dimension_name, Error *error);

/* Returns the name of the table of superseded rows, in the schema tidemark. */
ShortString system_times_get_table_name(int32_t id);
