/* Maps the columns of an ODBC result to fields, and reads their values exactly and at any length. */
#pragma once

#include "consumer/sources/query/odbc/odbc_session.h"

typedef struct {
    SQLUSMALLINT number;
    SQLSMALLINT c_type; /* in which the value is requested */
    bool is_padded;
} OdbcColumn;

/* Zero-initialize it, except for the first two members. */
typedef struct {
    ParseOptions parse_options; /* for SQLite, which stores dates as the application wrote them */
    bool replaces_invalid_text;
    Arena arena;
    RowSchema row_schema;
    OdbcColumn *columns;
    Buffer data;
} OdbcColumns;

/* Describes the session's result. */
[[nodiscard]] bool odbc_columns_describe(OdbcColumns *columns, const OdbcSession *session, Error *error);
void odbc_columns_free(OdbcColumns *columns);
/* Reads the fetched row into `arena`. A value that does not have its column's type is SIZE_INVALID. */
[[nodiscard]] bool odbc_columns_read_row(OdbcColumns *columns, const OdbcSession *session, Arena *arena, Value *values,
                                         Error *error);
