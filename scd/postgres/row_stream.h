/* Streams a query's rows by binary COPY, which costs the client much less than a PGresult for each row. */
#pragma once

#include "scd/postgres/db.h"

/* `values` has one element for each column, and is valid only during the call. */
typedef bool RowVisitor(void *context, const Value *values, Error *error);

/* Calls `visit` for each row of `select`, which takes no parameters. If `visit` fails, `db` must be closed. */
[[nodiscard]] bool db_stream_rows(Db *db, const char *select, RowVisitor *visit, void *context, Error *error);
