/* A connection through unixODBC, with one statement handle. Its functions block, and only odbc_session_cancel may be
 * called from another thread. */
#pragma once

#include <sql.h>
#include <sqlext.h>

#include "consumer/sources/query/odbc/odbc_profile.h"

/* Zero-initialize it. */
typedef struct {
    Arena arena;
    const OdbcProfile *profile;
    SQLHENV environment;
    SQLHDBC connection;
    bool is_connected;
    _Atomic(SQLHSTMT) statement;
} OdbcSession;

typedef struct {
    bool is_integer;
    int64_t value; /* an integer, or a local time in whole seconds; INSTANT_NONE for NULL */
} OdbcParameter;

typedef struct {
    const char *sql; /* with a ? for each parameter */
    OdbcParameter *parameters;
    size_t parameter_count;
} OdbcStatement;

/* Call odbc_session_close also after a failure. */
[[nodiscard]] bool odbc_session_open(OdbcSession *session, const OdbcProfile *profile, const char *connection_string,
                                     Error *error);
/* Rolls back. */
void odbc_session_close(OdbcSession *session);
void odbc_session_cancel(OdbcSession *session);

/* Closes the previous result. */
[[nodiscard]] bool odbc_session_execute(OdbcSession *session, const OdbcStatement *statement, Error *error);
/* The same without parameters. Does nothing if `sql` is nullptr. */
[[nodiscard]] bool odbc_session_run(OdbcSession *session, const char *sql, Error *error);
[[nodiscard]] bool odbc_session_fetch(const OdbcSession *session, bool *has_row, Error *error);
/* Returns whether a call on the statement handle succeeded. Otherwise sets `error`: ERROR_TRANSIENT for an outage or a
 * deadlock, and ERROR_FATAL for the rest. */
[[nodiscard]] bool odbc_session_check(const OdbcSession *session, SQLRETURN status, Error *error);

/* Converts UTF-16 to UTF-8 in `arena`. Sets `data` to nullptr if the text has an unpaired surrogate. */
Bytes odbc_decode_utf16(Arena *arena, const SQLWCHAR *text, size_t length);
