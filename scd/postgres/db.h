/* A PostgreSQL connection, and helpers for text and binary queries. One thread may use a connection at a time.
 *
 * Errors are classified by SQLSTATE: outages, lock timeouts and full disks are ERROR_TRANSIENT, invalid data is
 * ERROR_RECORD, and all others are ERROR_FATAL. */
#pragma once

#include <libpq-fe.h>

#include "base/value/value.h"

typedef PGconn Db;

/* Fails with ERROR_CONFIG if libpq would read a part of the password as the host, the port or the database, and so
 * print it in its errors. */
[[nodiscard]] bool db_check_conninfo(const char *conninfo, Error *error);
[[nodiscard]] Db *db_connect(const char *conninfo, Error *error);

static inline void db_result_clear(PGresult **result) {
    PQclear(*result);
}

/* Declares a result that is cleared when it goes out of scope. */
#define SCOPED_RESULT __attribute__((cleanup(db_result_clear))) PGresult *

/* Returns `result` if it is a success. Otherwise sets `error`, clears `result` and returns NULL. Accepts NULL. */
[[nodiscard]] PGresult *db_check_result(Db *db, PGresult *result, Error *error);

/* Runs one or more statements that have no parameters. */
[[nodiscard]] bool db_run_script(Db *db, const char *sql, Error *error);
/* Commits the transaction if `ok`. Otherwise rolls it back, leaves `error` unchanged and returns false. */
[[nodiscard]] bool db_end_transaction(Db *db, bool ok, Error *error);

/* Runs a query with parameters and results in text format. A null pointer in `texts` is SQL NULL. */
[[nodiscard]] PGresult *db_query_text(Db *db, Error *error, const char *sql, const char *const *texts, size_t count);
#define db_query(db, error, sql, ...)                                                                                  \
    db_query_text(db, error, sql, (const char *const[]){nullptr, __VA_ARGS__} + 1,                                     \
                  sizeof((const char *const[]){nullptr, __VA_ARGS__}) / sizeof(char *) - 1)
/* Clears `result`, and returns whether it was non-NULL. */
bool db_clear_result(PGresult *result);
#define db_command(...) db_clear_result(db_query(__VA_ARGS__))

/* Runs a query with parameters and results in binary format. */
[[nodiscard]] PGresult *db_query_binary(Db *db, Error *error, const char *sql, const Value *values, size_t count);

/* These format arguments for db_query. The text is valid until the end of the calling C statement. INSTANT_NONE becomes
 * SQL NULL. */
ShortString db_format_number(int64_t number);
#define db_number(number) (db_format_number(number).text)
#define db_time(instant) ((instant) == INSTANT_NONE ? nullptr : instant_format(instant).text)

/* Formats a bigint[] parameter for db_query in `out`, which must be empty, and returns its text. */
const char *db_format_number_array(Buffer *out, const int64_t *numbers, size_t count);

/* These read a text result. db_get_time expects the output of tidemark.micros(). SQL NULL is returned as NULL, 0,
 * INSTANT_NONE or false. */
const char *db_get_text(Arena *arena, const PGresult *result, int row, int column);
int64_t db_get_number(const PGresult *result, int row, int column);
Instant db_get_time(const PGresult *result, int row, int column);
bool db_get_bool(const PGresult *result, int row, int column);

/* Reads a binary result. The value borrows from `result`. */
static inline Value db_get_value(const PGresult *result, int row, int column) {
    int size = PQgetlength(result, row, column);
    if (!size && PQgetisnull(result, row, column))
        return NULL_VALUE;
    return (Value){(const uint8_t *)PQgetvalue(result, row, column), size};
}

/* Reads a binary result. The bytes are borrowed from it; `data` is NULL for SQL's NULL. */
static inline Bytes db_get_bytes(const PGresult *result, int row, int column) {
    Value value = db_get_value(result, row, column);
    return value.size < 0 ? (Bytes){} : (Bytes){value.data, (size_t)value.size};
}

/* Reads an integer from a binary result. The column must not be NULL. */
static inline int64_t db_get_integer(const PGresult *result, int row, int column) {
    return value_get_integer(
        (Value){(const uint8_t *)PQgetvalue(result, row, column), PQgetlength(result, row, column)});
}

/* Returns diagnostic text in a form that the server's encoding can store: unless that is UTF-8, non-ASCII bytes become
 * \xNN. */
const char *db_escape_for_server(Db *db, Arena *arena, const char *text);

/* Returns `name` as a quoted SQL identifier. */
const char *db_quote_identifier(Db *db, Arena *arena, const char *name);
/* Returns `text` as an SQL string literal, for statements that take no parameters. */
const char *db_quote_literal(Db *db, Arena *arena, const char *text);
/* Returns the zone's name as a literal for AT TIME ZONE. */
const char *db_quote_zone(Db *db, Arena *arena, const Zone *zone);

/* Appends a 32-bit length and the bytes of `value`, which is the binary format in COPY, arrays and records. */
static inline void db_add_value(Buffer *out, Value value) {
    uint8_t *destination = buffer_extend(out, 4 + (size_t)(value.size < 0 ? 0 : value.size));
    store_int32(destination, value.size < 0 ? -1 : value.size);
    if (value.size > 0)
        memcpy(destination + 4, value.data, (size_t)value.size);
}

/* A binary array parameter under construction. Zero-initialize it, and free `bytes` after use. */
typedef struct {
    Buffer bytes;
    int32_t count;
} DbArray;

void db_array_start(DbArray *array, Oid element_oid);
Value db_array_to_value(DbArray *array);
/* Calls db_array_start on each of `arrays`, with the corresponding one of `element_kinds`. */
void db_arrays_start(DbArray *arrays, const TypeKind *element_kinds, size_t count);
void db_arrays_free(DbArray *arrays, size_t count);
/* Like db_query_binary. The parameters are `scalars`, followed by `arrays`. */
[[nodiscard]] PGresult *db_query_arrays(Db *db, Error *error, const char *sql, const Value *scalars,
                                        size_t scalar_count, DbArray *arrays, size_t array_count);

static inline void db_array_add(DbArray *array, Value value) {
    db_add_value(&array->bytes, value);
    array->count++;
}

static inline void db_array_add_int8(DbArray *array, int64_t number) {
    uint8_t bytes[8];
    store_int64(bytes, number);
    db_array_add(array, (Value){bytes, sizeof bytes});
}

/* Appends `time` to an array of timestamptz. INSTANT_NONE becomes NULL. */
static inline void db_array_add_time(DbArray *array, Instant time) {
    if (time == INSTANT_NONE)
        db_array_add(array, NULL_VALUE);
    else
        db_array_add_int8(array, time == INSTANT_INFINITY   ? time
                                 : time == INSTANT_NONE + 1 ? INT64_MIN
                                                            : time - POSTGRES_EPOCH);
}

static inline Value db_value_from_bytes(Bytes bytes) {
    return bytes.data ? (Value){bytes.data, (int32_t)bytes.size} : NULL_VALUE;
}

/* Binary COPY. Append each row to `rows` as a 16-bit column count and its values. db_copy_send sends and empties `rows`
 * once it is large enough, so that the server processes them while the caller encodes the next rows. */
[[nodiscard]] bool db_copy_start(Db *db, const char *sql, Buffer *rows, Error *error);
void db_copy_send(Db *db, Buffer *rows);
/* Sets `row_count`, unless it is NULL, to the number of rows that were stored. */
[[nodiscard]] bool db_copy_end(Db *db, Buffer *rows, size_t *row_count, Error *error);

/* Reads the remaining results of a COPY. `row_count` is as in db_copy_end. */
[[nodiscard]] bool db_finish_command(Db *db, size_t *row_count, Error *error);
