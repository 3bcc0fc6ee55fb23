/* `history.system_time`. Each row has the start of the transaction that last wrote it. A statement that updates or
 * deletes a row copies it to the table of superseded rows, with the start of its own transaction as the end. */
#pragma once

#include "scd/table/catalog.h"

#define KNOWN_FROM_COLUMN "scd_known_from"
#define KNOWN_TO_COLUMN "scd_known_to"
#define KNOWN_FROM_DEFINITION "timestamptz not null default now()"

typedef struct Layout Layout;

typedef struct {
    int32_t id;      /* 0 if no superseded rows are kept */
    Catalog catalog; /* of the table of superseded rows */
} SystemTime;

[[nodiscard]] bool system_time_read(Db *db, Arena *arena, const char *dimension_name, SystemTime *system_time,
                                    Error *error);
/* Fails if superseded rows are kept, but the config no longer asks for that. */
[[nodiscard]] bool system_time_check_enabled(const Layout *layout, Error *error);
/* Creates the table of superseded rows, or gives it the columns and types that the dimension's table now has. Call it
 * in the owner's transaction, before layout_build. Does nothing without the setting. */
[[nodiscard]] bool system_time_prepare(Db *db, Arena *arena, Layout *layout, Error *error);

/* Returns an INSERT that copies the rows t of `from_where_sql` to the superseded rows. `from_where_sql` ends in a WHERE
 * clause. */
const char *system_time_build_insert(Arena *arena, const Layout *layout, const char *from_where_sql);
/* These return a statement on the rows t that `where_sql` joins with the FROM item `rows_sql`, whose alias is u. The
 * statement also keeps the superseded rows, if the layout does. */
const char *system_time_build_update(Arena *arena, const Layout *layout, const char *rows_sql, const char *assignments,
                                     const char *where_sql);
const char *system_time_build_delete(Arena *arena, const Layout *layout, const char *rows_sql, const char *where_sql);
/* Returns a query for the table's rows as they were at the timestamptz `time_sql`. */
const char *system_time_build_select(Arena *arena, const Layout *layout, const char *time_sql);
