/* Interprets the result of SQL that a user wrote: its columns as Fields, and its errors. */
#pragma once

#include "base/value/change.h"
#include "scd/postgres/db.h"

/* Returns a Field for each column of `description`. If a column has a type that is unknown to tidemark, replaces `sql`
 * with a statement that returns that column as text. */
Field *result_describe_fields(Arena *arena, const PGresult *description, const char **sql);

#define SQLSTATE_READ_ONLY_TRANSACTION "25006"
#define SQLSTATE_UNDEFINED_COLUMN "42703"
#define SQLSTATE_QUERY_CANCELED "57014"

static inline bool result_has_sqlstate(const PGresult *result, const char *sqlstate) {
    const char *actual = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    return actual && strcmp(actual, sqlstate) == 0;
}
