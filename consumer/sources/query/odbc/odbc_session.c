#include "consumer/sources/query/odbc/odbc_session.h"

#include <unicode/ustring.h>

#include "base/time/calendar.h"

static_assert(sizeof(SQLWCHAR) == sizeof(UChar));

constexpr SQLULEN LOGIN_TIMEOUT_SECONDS = 10;
constexpr SQLULEN TIMESTAMP_LENGTH = sizeof "2020-01-31 18:30:00" - 1;

/* ODBC passes integer attributes as pointers. */
static SQLPOINTER make_attribute(SQLULEN value) {
    return (SQLPOINTER)value; // NOLINT(performance-no-int-to-ptr)
}

Bytes odbc_decode_utf16(Arena *arena, const SQLWCHAR *text, size_t length) {
    size_t capacity = length * 3 + 1;
    char *utf8 = arena_alloc(arena, capacity);
    int32_t size = 0;
    UErrorCode status = U_ZERO_ERROR;
    u_strToUTF8(utf8, (int32_t)capacity, &size, text, (int32_t)length, &status);
    return U_SUCCESS(status) ? (Bytes){(const uint8_t *)utf8, (size_t)size} : (Bytes){};
}

static SQLWCHAR *encode_utf16(Arena *arena, const char *text) {
    size_t capacity = strlen(text) + 1;
    SQLWCHAR *utf16 = arena_array(arena, SQLWCHAR, capacity);
    u_strFromUTF8WithSub(utf16, (int32_t)capacity, nullptr, text, -1, 0xFFFD, nullptr, &(UErrorCode){U_ZERO_ERROR});
    return utf16;
}

/* MariaDB's driver reports most of these as the general error HY000. */
static bool is_mariadb_outage(SQLINTEGER code) {
    static const SQLINTEGER CODES[] = {
        1040,             /* too many connections */
        1053,             /* server shutdown */
        1205,             /* lock wait timeout */
        1927,             /* connection killed */
        2002, 2003, 2005, /* cannot connect */
        2006, 2013,       /* connection lost */
    };
    for (size_t i = 0; i < COUNT_OF(CODES); i++)
        if (code == CODES[i])
            return true;
    return false;
}

static bool is_transient(const OdbcSession *session, const char *state, SQLINTEGER code) {
    constexpr SQLINTEGER SQLITE_BUSY = 5;
    if (session->profile->is_sqlite)
        return code == SQLITE_BUSY;
    /* 08004 means that the server refused the login, and 57P that PostgreSQL is shutting down. */
    return (strncmp(state, "08", 2) == 0 && strcmp(state, "08004") != 0) || strcmp(state, "40001") == 0 ||
           strncmp(state, "57P", 3) == 0 || strcmp(state, "HYT01") == 0 ||
           (!session->is_connected && strcmp(state, "HYT00") == 0) ||
           (session->profile->is_mariadb && is_mariadb_outage(code));
}

/* Some drivers report a wrong password as a failure to connect. */
static bool is_login_failure(const char *state, const char *message) {
    return strcmp(state, "28000") == 0 || strcasestr(message, "authentication failed");
}

static bool report_diagnostics(const OdbcSession *session, SQLSMALLINT handle_type, SQLHANDLE handle, Error *error) {
    char state[SQL_SQLSTATE_SIZE + 1], message[sizeof error->message];
    SQLINTEGER code;
    Buffer text = {};
    bool is_outage = false, is_refused = false, is_misconfigured = false;
    for (SQLSMALLINT i = 1; text.size < sizeof message &&
                            SQL_SUCCEEDED(SQLGetDiagRec(handle_type, handle, i, (SQLCHAR *)state, &code,
                                                        (SQLCHAR *)message, sizeof message, &(SQLSMALLINT){}));
         i++) {
        buffer_printf(&text, "%s%s (SQLSTATE %s)", text.size ? "; " : "", message, state);
        is_outage |= is_transient(session, state, code);
        is_refused |= is_login_failure(state, message);
        is_misconfigured |= strncmp(state, "IM", 2) == 0 || strcmp(state, "01000") == 0;
    }
    error_set(error, is_outage && !is_refused ? ERROR_TRANSIENT : ERROR_FATAL, "%s: %s",
              session->is_connected ? "the query failed" : "the query's source",
              text.size ? buffer_get_cstring(&text) : "the ODBC driver gave no cause");
    if (!session->is_connected)
        error_set_hint(error, is_misconfigured && !is_refused
                                  ? "Check DSN or DRIVER in `odbc`. `odbcinst -j` shows the files that define them."
                                  : "Check the server, the database and the login in `odbc`.");
    buffer_free(&text);
    return false;
}

bool odbc_session_check(const OdbcSession *session, SQLRETURN status, Error *error) {
    return SQL_SUCCEEDED(status) || report_diagnostics(session, SQL_HANDLE_STMT, session->statement, error);
}

static bool check_connection(const OdbcSession *session, SQLRETURN status, Error *error) {
    return SQL_SUCCEEDED(status) || report_diagnostics(session, SQL_HANDLE_DBC, session->connection, error);
}

static SQLRETURN connect_driver(OdbcSession *session, const char *text) {
    SQLSetConnectAttr(session->connection, SQL_ATTR_LOGIN_TIMEOUT, make_attribute(LOGIN_TIMEOUT_SECONDS), 0);
    return session->profile->is_utf8
               ? SQLDriverConnect(session->connection, nullptr, (SQLCHAR *)text, SQL_NTS, nullptr, 0, nullptr,
                                  SQL_DRIVER_NOPROMPT)
               : SQLDriverConnectW(session->connection, nullptr, encode_utf16(&session->arena, text), SQL_NTS, nullptr,
                                   0, nullptr, SQL_DRIVER_NOPROMPT);
}

bool odbc_session_open(OdbcSession *session, const OdbcProfile *profile, const char *connection_string, Error *error) {
    session->profile = profile;
    if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_ENV, SQL_NULL_HANDLE, &session->environment)) ||
        !SQL_SUCCEEDED(SQLSetEnvAttr(session->environment, SQL_ATTR_ODBC_VERSION, make_attribute(SQL_OV_ODBC3), 0)) ||
        !SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_DBC, session->environment, &session->connection)))
        return fail(error, ERROR_FATAL, "cannot initialize unixODBC");
    if (!check_connection(session, connect_driver(session, connection_string), error))
        return false;
    session->is_connected = true;
    /* Only a hint to the driver, so the transaction is never committed either. SQLite's streams only outside one. */
    SQLSetConnectAttr(session->connection, SQL_ATTR_ACCESS_MODE, make_attribute(SQL_MODE_READ_ONLY), 0);
    SQLHSTMT statement;
    if ((!profile->is_sqlite && !check_connection(session,
                                                  SQLSetConnectAttr(session->connection, SQL_ATTR_AUTOCOMMIT,
                                                                    make_attribute(SQL_AUTOCOMMIT_OFF), 0),
                                                  error)) ||
        !check_connection(session, SQLAllocHandle(SQL_HANDLE_STMT, session->connection, &statement), error))
        return false;
    session->statement = statement;
    return odbc_session_run(session, profile->setup_statement, error);
}

void odbc_session_close(OdbcSession *session) {
    if (session->statement)
        SQLFreeHandle(SQL_HANDLE_STMT, session->statement);
    if (session->is_connected) {
        SQLEndTran(SQL_HANDLE_DBC, session->connection, SQL_ROLLBACK);
        SQLDisconnect(session->connection);
    }
    if (session->connection)
        SQLFreeHandle(SQL_HANDLE_DBC, session->connection);
    if (session->environment)
        SQLFreeHandle(SQL_HANDLE_ENV, session->environment);
    arena_free(&session->arena);
}

void odbc_session_cancel(OdbcSession *session) {
    if (session->statement)
        SQLCancel(session->statement);
}

static SQLRETURN bind_parameter(OdbcSession *session, SQLUSMALLINT number, OdbcParameter *parameter) {
    SQLLEN *indicator = arena_array(&session->arena, SQLLEN, 1);
    *indicator = parameter->value == INSTANT_NONE ? SQL_NULL_DATA : 0;
    if (parameter->is_integer)
        return SQLBindParameter(session->statement, number, SQL_PARAM_INPUT, SQL_C_SBIGINT, SQL_BIGINT, 0, 0,
                                &parameter->value, 0, indicator);
    Instant time = *indicator ? 0 : parameter->value, midnight = instant_floor(time, DAY);
    Date date = calendar_days_to_date(midnight / DAY);
    SQL_TIMESTAMP_STRUCT timestamp = {(SQLSMALLINT)date.year,
                                      (SQLUSMALLINT)date.month,
                                      (SQLUSMALLINT)date.day,
                                      (SQLUSMALLINT)((time - midnight) / HOUR),
                                      (SQLUSMALLINT)((time - midnight) % HOUR / MINUTE),
                                      (SQLUSMALLINT)((time - midnight) % MINUTE / SECOND),
                                      0};
    return SQLBindParameter(session->statement, number, SQL_PARAM_INPUT, SQL_C_TYPE_TIMESTAMP, SQL_TYPE_TIMESTAMP,
                            TIMESTAMP_LENGTH, 0, arena_copy(&session->arena, &timestamp, sizeof timestamp), 0,
                            indicator);
}

bool odbc_session_execute(OdbcSession *session, const OdbcStatement *statement, Error *error) {
    SQLFreeStmt(session->statement, SQL_CLOSE);
    SQLFreeStmt(session->statement, SQL_RESET_PARAMS);
    arena_reset(&session->arena);
    for (size_t i = 0; i < statement->parameter_count; i++)
        if (!odbc_session_check(session, bind_parameter(session, (SQLUSMALLINT)(i + 1), &statement->parameters[i]),
                                error))
            return false;
    SQLRETURN status = session->profile->is_utf8
                           ? SQLExecDirect(session->statement, (SQLCHAR *)statement->sql, SQL_NTS)
                           : SQLExecDirectW(session->statement, encode_utf16(&session->arena, statement->sql), SQL_NTS);
    return status == SQL_NO_DATA || odbc_session_check(session, status, error);
}

bool odbc_session_run(OdbcSession *session, const char *sql, Error *error) {
    return !sql || odbc_session_execute(session, &(OdbcStatement){.sql = sql}, error);
}

bool odbc_session_fetch(const OdbcSession *session, bool *has_row, Error *error) {
    SQLRETURN status = SQLFetch(session->statement);
    *has_row = status != SQL_NO_DATA;
    return !*has_row || odbc_session_check(session, status, error);
}
