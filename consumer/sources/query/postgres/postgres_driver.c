/* POSTGRES_DRIVER: streams a query's rows in binary format, in one REPEATABLE READ transaction. */
#include <poll.h>
#include <stdlib.h>

#include "consumer/config/variable_value.h"
#include "consumer/pipeline/result_fields.h"
#include "consumer/sources/query/postgres/open_transactions.h"
#include "consumer/sources/query/query_text.h"

static const char SQL_QUERY_SETTINGS[] = {
#embed "sql/query_settings.sql" suffix(, 0)
};

typedef struct {
    Arena arena;
    Db *db;
    const char *sql;      /* with $1 for the first variable, and so on */
    Oid *parameter_types; /* one for each variable */
    RowSchema row_schema;
    PGresult *row;
    Value *values; /* of `row` */
} PostgresQuery;

static bool connect_to_source(QueryConnection *connection, const Config *config, Error *error) {
    const DimensionConfig *dimension = connection->dimension;
    PostgresQuery *query = connection->state = must_calloc(1, sizeof *query);
    Buffer sql = {};
    bool ok = query_text_prepare(&sql, dimension, &(bool){}, error);
    query->sql = arena_strdup(&query->arena, buffer_get_cstring(&sql));
    buffer_free(&sql);
    if (!ok)
        return false;
    query->db = db_connect(dimension->query.conninfo ? dimension->query.conninfo : config->conninfo, error);
    /* Without ticks, nothing could interrupt the wait for a lock. */
    return (query->db &&
            db_command(query->db, error, SQL_QUERY_SETTINGS, zone_name(dimension->spec.parse_options.zone)) &&
            (connection->tick || db_run_script(query->db, "set lock_timeout = '10s'", error))) ||
           fail_with_context(error, "the query's source");
}

static PGresult *check_result(const PostgresQuery *query, PGresult *result, Error *error) {
    /* A statement that writes or that times out would fail again on a retry. */
    bool is_permanent = result_has_sqlstate(result, SQLSTATE_READ_ONLY_TRANSACTION) ||
                        result_has_sqlstate(result, SQLSTATE_QUERY_CANCELED);
    result = db_check_result(query->db, result, error);
    if (result)
        return result;
    if (is_permanent || error->kind == ERROR_RECORD)
        error->kind = ERROR_FATAL;
    error_add_context(error, "the query failed");
    return nullptr;
}

/* Rewrites `sql` so that the columns of types unknown to tidemark are returned as text. */
static bool describe_query(QueryConnection *connection, Error *error) {
    PostgresQuery *query = connection->state;
    const DimensionConfig *dimension = connection->dimension;
    query->parameter_types = arena_array(&query->arena, Oid, dimension->variable_count);
    for (size_t i = 0; i < dimension->variable_count; i++)
        query->parameter_types[i] = type_get_oid(dimension->variables[i].is_integer ? TYPE_INT8 : TYPE_TIMESTAMPTZ);
    if (!db_clear_result(check_result(
            query, PQprepare(query->db, "", query->sql, (int)dimension->variable_count, query->parameter_types),
            error)))
        return false;
    SCOPED_RESULT description = check_result(query, PQdescribePrepared(query->db, ""), error);
    if (!description)
        return false;
    if (!PQnfields(description))
        return query_text_report_no_columns(error);
    query->row_schema = (RowSchema){.fields = result_describe_fields(&query->arena, description, &query->sql),
                                    .field_count = (size_t)PQnfields(description)};
    query->values = arena_array(&query->arena, Value, query->row_schema.field_count);
    connection->row_schema = &query->row_schema;
    return true;
}

static bool begin_read(QueryConnection *connection, const Session *session, SourceTransactions *transactions,
                       Error *error) {
    const PostgresQuery *query = connection->state;
    return (session ? open_transactions_begin_read(session, query->db, transactions, error)
                    : db_run_script(query->db, BEGIN_READ_ONLY, error)) &&
           describe_query(connection, error);
}

static bool execute_query(QueryConnection *connection, const int64_t *bounds, size_t max_rows, Error *error) {
    PostgresQuery *query = connection->state;
    const DimensionConfig *dimension = connection->dimension;
    const char **parameters = arena_array(&query->arena, const char *, dimension->variable_count);
    for (size_t i = 0; bounds && i < dimension->variable_count; i++)
        parameters[i] = arena_strdup(&query->arena, variable_format(&dimension->variables[i], bounds[i]).text);
    const char *sql = max_rows == ALL_ROWS
                          ? query->sql
                          : arena_printf(&query->arena, "select * from (%s) q limit %zu", query->sql, max_rows);
    return (PQsendQueryParams(query->db, sql, (int)dimension->variable_count, query->parameter_types, parameters,
                              nullptr, nullptr, 1) &&
            PQsetSingleRowMode(query->db)) ||
           check_result(query, nullptr, error);
}

static bool wait_for_result(QueryConnection *connection, Error *error) {
    const PostgresQuery *query = connection->state;
    while (PQisBusy(query->db)) {
        struct pollfd socket = {.fd = PQsocket(query->db), .events = POLLIN};
        if (poll(&socket, 1, QUERY_TICK_INTERVAL_US / MILLISECOND) <= 0 && !query_connection_tick(connection, error))
            return false;
        if (!PQconsumeInput(query->db))
            return check_result(query, nullptr, error);
    }
    return true;
}

static bool fetch_row(QueryConnection *connection, Value **values, Error *error) {
    PostgresQuery *query = connection->state;
    *values = nullptr;
    do {
        PQclear(query->row);
        query->row = nullptr;
        if (!wait_for_result(connection, error))
            return false;
        PGresult *result = PQgetResult(query->db);
        if (!result)
            return true;
        if (!(query->row = check_result(query, result, error)))
            return false;
    } while (!PQntuples(query->row));
    for (size_t i = 0; i < query->row_schema.field_count; i++)
        query->values[i] = db_get_value(query->row, 0, (int)i);
    *values = query->values;
    return true;
}

static void close_connection(QueryConnection *connection) {
    PostgresQuery *query = connection->state;
    /* Otherwise the server would detect the disconnection only when it sends the next row. */
    if (PQtransactionStatus(query->db) == PQTRANS_ACTIVE) {
        char ignored[256];
        PGcancel *cancel = PQgetCancel(query->db);
        PQcancel(cancel, ignored, sizeof ignored);
        PQfreeCancel(cancel);
    }
    PQclear(query->row);
    PQfinish(query->db);
    arena_free(&query->arena);
    free(query);
}

const QueryDriver POSTGRES_DRIVER = {true, connect_to_source, begin_read, execute_query, fetch_row, close_connection};
