/* One query on an OdbcSession, whose rows are fetched in blocks. It borrows nothing, so that a thread that is blocked
 * in a driver can keep it. */
#pragma once

#include "consumer/sources/query/odbc/mariadb_paging.h"
#include "consumer/sources/query/odbc/odbc_columns.h"

typedef struct {
    Arena arena;
    Buffer values; /* of Value, row by row */
    bool is_last;
} OdbcRowBlock;

/* Zero-initialize it. */
typedef struct {
    Arena arena;
    const char *dimension_name, *connection_string;
    const OdbcProfile *profile;
    OdbcStatement statement;
    size_t max_rows;
    OdbcSession session;
    OdbcColumns columns;
    bool is_paged;
    MariadbPaging paging;
} OdbcQuery;

/* These two do not block. `bounds` and `max_rows` are those of QueryDriver.execute. */
[[nodiscard]] bool odbc_query_init(OdbcQuery *query, const DimensionConfig *dimension, Error *error);
[[nodiscard]] bool odbc_query_bind(OdbcQuery *query, const DimensionConfig *dimension, const int64_t *bounds,
                                   size_t max_rows, Error *error);

/* Runs the statement on the open session, and describes its result. */
[[nodiscard]] bool odbc_query_execute(OdbcQuery *query, Error *error);
/* Replaces the rows of `block` with the next ones. */
[[nodiscard]] bool odbc_query_fetch_block(OdbcQuery *query, OdbcRowBlock *block, Error *error);
/* Closes the session too. */
void odbc_query_free(OdbcQuery *query);
