#include "scd/postgres/db.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/core/log.h"
#include "scd/postgres/pooler.h"

static const char SQL_SESSION_SETTINGS[] = {
#embed "sql/session_settings.sql" suffix(, 0)
};

constexpr size_t COPY_CHUNK_BYTES = 64 << 10;

static bool starts_with_any(const char *sqlstate, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (strncmp(sqlstate, *prefixes, strlen(*prefixes)) == 0)
            return true;
    return false;
}

static ErrorKind classify_sqlstate(const char *sqlstate) {
    static const char *const transient[] = {"08", "40", "53", "55P03", "55006", "57", "58", "25006", "25P03", nullptr};
    static const char *const record[] = {"21", "22", "23", "27", "44", "54000", "P0", nullptr};
    static const char *const fatal[] = {"0", "2", "3", "42", "5", "72", "F0", "HV", "XX", nullptr};
    if (!sqlstate || starts_with_any(sqlstate, transient))
        return ERROR_TRANSIENT;
    /* A class that is in none of the lists is not defined by PostgreSQL, so a trigger has raised it. */
    return starts_with_any(sqlstate, record) || !starts_with_any(sqlstate, fatal) ? ERROR_RECORD : ERROR_FATAL;
}

static int get_first_line_length(const char *text) {
    return (int)strcspn(text, "\n");
}

/* Omits the server's DETAIL field, because it can contain the values of an entire row. */
static void set_error_from_result(Db *db, const PGresult *result, Error *error) {
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *context = PQresultErrorField(result, PG_DIAG_CONTEXT);
    const char *hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);
    const char *column = context ? strstr(context, ", column ") : nullptr;
    ErrorKind kind = PQstatus(db) == CONNECTION_OK ? classify_sqlstate(sqlstate) : ERROR_TRANSIENT;
    if (!message)
        message = PQerrorMessage(db);
    error_set(error, kind, "PostgreSQL: %.*s%.*s", get_first_line_length(message), message,
              column ? get_first_line_length(column) : 0, column ? column : "");
    error->code = sqlstate && strcmp(sqlstate, "42P01") == 0   ? ERROR_CODE_UNDEFINED_TABLE
                  : sqlstate && strcmp(sqlstate, "23503") == 0 ? ERROR_CODE_FOREIGN_KEY
                                                               : ERROR_CODE_STATEMENT_FAILED;
    if (hint)
        error_set_hint(error, "%s", hint);
    else if (sqlstate && strcmp(sqlstate, "42501") == 0)
        error_set_hint(error, "Grant the privilege to tidemark's role; docs/security.md lists the grants.");
}

PGresult *db_check_result(Db *db, PGresult *result, Error *error) {
    ExecStatusType status = PQresultStatus(result);
    if (status != PGRES_FATAL_ERROR && status != PGRES_BAD_RESPONSE)
        return result;
    set_error_from_result(db, result, error);
    PQclear(result);
    return nullptr;
}

static void ignore_notice(void *, const char *) {
}

/* Whether the connection failed because of its user, password or database. libpq exposes the SQLSTATE of a failed
 * connection only in a verbose message, so this connects again. */
static bool is_permanent_connection_failure(Db *db) {
    if (PQconnectionNeedsPassword(db))
        return true;
    if (!strstr(PQerrorMessage(db), "FATAL"))
        return false;
    PQsetErrorVerbosity(db, PQERRORS_VERBOSE);
    PQreset(db);
    const char *message = PQerrorMessage(db);
    return strstr(message, " 28P01: ") || strstr(message, " 28000: ") || strstr(message, " 3D000: ") ||
           strstr(message, " 42501: ");
}

bool db_check_conninfo(const char *conninfo, Error *error) {
    bool is_url = strncmp(conninfo, "postgresql://", strlen("postgresql://")) == 0 ||
                  strncmp(conninfo, "postgres://", strlen("postgres://")) == 0;
    if (!is_url)
        return true;
    const char *authority = strstr(conninfo, "://") + strlen("://");
    const char *user_end = authority + strcspn(authority, "@/"), *rest = *user_end == '@' ? user_end + 1 : authority;
    /* After the user and password, an @ can only be in the value of a query parameter. */
    const char *at_sign = strchr(rest, '@'), *query = strchr(rest, '?'), *equals = query ? strchr(query, '=') : nullptr;
    if (!at_sign || (equals && equals < at_sign))
        return true;
    error_set(error, ERROR_CONFIG, "the connection URL has an unescaped @ or / before its host, or an @ after it");
    return fail_with_hint(error, "In the user, the password and the database, write @ as %%40 and / as %%2F.");
}

Db *db_connect(const char *conninfo, Error *error) {
    if (!db_check_conninfo(conninfo, error))
        return nullptr;
    /* `conninfo` is expanded at `dbname`, and overrides the parameters before it. */
    const char *const names[] = {"fallback_application_name",
                                 "connect_timeout",
                                 "keepalives_idle",
                                 "keepalives_interval",
                                 "keepalives_count",
                                 "tcp_user_timeout",
                                 "dbname",
                                 "client_encoding",
                                 nullptr};
    const char *const values[] = {"tidemark", "10", "20", "5", "4", "60000", conninfo, "UTF8", nullptr};
    Db *db = PQconnectdbParams(names, values, 1);
    if (PQstatus(db) != CONNECTION_OK) {
        const char *message = PQerrorMessage(db);
        error_set(error, ERROR_TRANSIENT, "cannot connect to PostgreSQL: %.*s", get_first_line_length(message),
                  message);
        error_set_hint(error, "Check `postgres` in the config, and that the server is running.");
        log_mask_secrets(error);
        if (is_permanent_connection_failure(db)) {
            error->kind = ERROR_FATAL;
            error_set_hint(error, "Check the user, password and database in `postgres`.");
        }
        PQfinish(db);
        return nullptr;
    }
    PQsetNoticeProcessor(db, ignore_notice, nullptr);
    if (!pooler_check_session_mode(db, names, values, error) || !db_run_script(db, SQL_SESSION_SETTINGS, error)) {
        PQfinish(db);
        return nullptr;
    }
    return db;
}

bool db_clear_result(PGresult *result) {
    bool is_success = result;
    PQclear(result);
    return is_success;
}

bool db_run_script(Db *db, const char *sql, Error *error) {
    return db_clear_result(db_check_result(db, PQexec(db, sql), error));
}

bool db_end_transaction(Db *db, bool ok, Error *error) {
    if (ok)
        return db_run_script(db, "commit", error);
    PQclear(PQexec(db, "rollback"));
    return false;
}

PGresult *db_query_text(Db *db, Error *error, const char *sql, const char *const *texts, size_t count) {
    return db_check_result(db, PQexecParams(db, sql, (int)count, nullptr, texts, nullptr, nullptr, 0), error);
}

PGresult *db_query_binary(Db *db, Error *error, const char *sql, const Value *values, size_t count) {
    const char *data[count + 1];
    int sizes[count + 1], formats[count + 1];
    for (size_t i = 0; i < count; i++) {
        data[i] = values[i].size < 0 ? nullptr : values[i].size ? (const char *)values[i].data : "";
        sizes[i] = values[i].size;
        formats[i] = 1;
    }
    return db_check_result(db, PQexecParams(db, sql, (int)count, nullptr, data, sizes, formats, 1), error);
}

ShortString db_format_number(int64_t number) {
    ShortString text;
    snprintf(text.text, sizeof text.text, "%" PRId64, number);
    return text;
}

const char *db_format_number_array(Buffer *out, const int64_t *numbers, size_t count) {
    buffer_add_byte(out, '{');
    for (size_t i = 0; i < count; i++)
        buffer_printf(out, "%s%" PRId64, i ? "," : "", numbers[i]);
    buffer_add_byte(out, '}');
    return buffer_get_cstring(out);
}

const char *db_get_text(Arena *arena, const PGresult *result, int row, int column) {
    if (PQgetisnull(result, row, column))
        return nullptr;
    return arena_strndup(arena, PQgetvalue(result, row, column), (size_t)PQgetlength(result, row, column));
}

int64_t db_get_number(const PGresult *result, int row, int column) {
    return strtoll(PQgetvalue(result, row, column), nullptr, 10);
}

Instant db_get_time(const PGresult *result, int row, int column) {
    return PQgetisnull(result, row, column) ? INSTANT_NONE : db_get_number(result, row, column);
}

bool db_get_bool(const PGresult *result, int row, int column) {
    return *PQgetvalue(result, row, column) == 't';
}

const char *db_escape_for_server(Db *db, Arena *arena, const char *text) {
    const char *encoding = PQparameterStatus(db, "server_encoding");
    if (encoding && strcmp(encoding, "UTF8") == 0)
        return text;
    Buffer escaped = {};
    for (const unsigned char *next = (const unsigned char *)text; *next; next++)
        buffer_printf(&escaped, *next < 0x80 ? "%c" : "\\x%02x", *next);
    text = arena_strndup(arena, escaped.data, escaped.size);
    buffer_free(&escaped);
    return text;
}

const char *db_quote_identifier(Db *db, Arena *arena, const char *name) {
    char *quoted = PQescapeIdentifier(db, name, strlen(name));
    /* Escaping fails only for invalid UTF-8. The server then rejects the empty identifier. */
    const char *copy = quoted ? arena_strndup(arena, quoted, strlen(quoted)) : "\"\"";
    PQfreemem(quoted);
    return copy;
}

const char *db_quote_literal(Db *db, Arena *arena, const char *text) {
    char *escaped = PQescapeLiteral(db, text, strlen(text));
    const char *copy = escaped ? arena_strndup(arena, escaped, strlen(escaped)) : "null";
    PQfreemem(escaped);
    return copy;
}

/* AT TIME ZONE reads a name such as CET as an abbreviation with a fixed offset. A leading colon selects the zone file.
 */
const char *db_quote_zone(Db *db, Arena *arena, const Zone *zone) {
    const char *name = zone_name(zone);
    return db_quote_literal(db, arena, zone && !strchr(name, '/') ? arena_printf(arena, ":%s", name) : name);
}

void db_array_start(DbArray *array, Oid element_oid) {
    array->bytes.size = 0;
    array->count = 0;
    const int32_t header[] = {1, 1, (int32_t)element_oid, 0,
                              1}; /* dimension count, has-NULL flag, element type, length, lower bound */
    for (size_t i = 0; i < COUNT_OF(header); i++)
        buffer_add_int32(&array->bytes, header[i]);
}

Value db_array_to_value(DbArray *array) {
    store_int32(array->bytes.data + 12, array->count);
    return (Value){array->bytes.data, (int32_t)array->bytes.size};
}

void db_arrays_start(DbArray *arrays, const TypeKind *element_kinds, size_t count) {
    for (size_t i = 0; i < count; i++)
        db_array_start(&arrays[i], type_get_oid(element_kinds[i]));
}

void db_arrays_free(DbArray *arrays, size_t count) {
    for (size_t i = 0; i < count; i++)
        buffer_free(&arrays[i].bytes);
}

PGresult *db_query_arrays(Db *db, Error *error, const char *sql, const Value *scalars, size_t scalar_count,
                          DbArray *arrays, size_t array_count) {
    Value values[scalar_count + array_count];
    for (size_t i = 0; i < scalar_count; i++)
        values[i] = scalars[i];
    for (size_t i = 0; i < array_count; i++)
        values[scalar_count + i] = db_array_to_value(&arrays[i]);
    return db_query_binary(db, error, sql, values, scalar_count + array_count);
}

bool db_copy_start(Db *db, const char *sql, Buffer *rows, Error *error) {
    static const char header[19] = "PGCOPY\n\377\r\n";
    rows->size = 0;
    buffer_add(rows, header, sizeof header);
    return db_run_script(db, sql, error);
}

void db_copy_send(Db *db, Buffer *rows) {
    if (rows->size < COPY_CHUNK_BYTES)
        return;
    /* libpq's buffer never shrinks, so a large row is sent in chunks. db_copy_end reports any failure. */
    for (size_t offset = 0, size; offset < rows->size; offset += size) {
        size = rows->size - offset < 2 * COPY_CHUNK_BYTES ? rows->size - offset : COPY_CHUNK_BYTES;
        PQputCopyData(db, (const char *)rows->data + offset, (int)size);
    }
    rows->size = 0;
}

bool db_copy_end(Db *db, Buffer *rows, size_t *row_count, Error *error) {
    buffer_add_int16(rows, -1);
    PQputCopyData(db, (const char *)rows->data, (int)rows->size);
    PQputCopyEnd(db, nullptr);
    return db_finish_command(db, row_count, error);
}

bool db_finish_command(Db *db, size_t *row_count, Error *error) {
    PGresult *result = db_check_result(db, PQgetResult(db), error);
    if (result && row_count)
        *row_count = strtoull(PQcmdTuples(result), nullptr, 10);
    bool ok = db_clear_result(result);
    for (PGresult *rest; PQstatus(db) == CONNECTION_OK && (rest = PQgetResult(db));)
        PQclear(rest);
    return ok;
}
