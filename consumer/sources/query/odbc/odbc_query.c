#include "consumer/sources/query/odbc/odbc_query.h"

#include "base/core/log.h"
#include "base/time/calendar.h"
#include "consumer/sources/query/query_driver.h"
#include "consumer/sources/query/query_text.h"

constexpr size_t BLOCK_BYTES = 1 << 20;

typedef struct {
    OdbcQuery *query;
    const DimensionConfig *dimension;
    const int64_t *bounds;
} VariableBinder;

bool odbc_query_init(OdbcQuery *query, const DimensionConfig *dimension, Error *error) {
    query->dimension_name = arena_strdup(&query->arena, dimension->spec.name ? dimension->spec.name : "");
    query->columns.parse_options = dimension->spec.parse_options;
    query->columns.replaces_invalid_text = dimension->decoding.replaces_invalid_text;
    query->profile = odbc_profile_find(&query->arena, arena_strdup(&query->arena, dimension->query.odbc),
                                       &query->connection_string, error);
    return query->profile;
}

/* ODBC has no timestamp with a zone, and drivers differ in the fractions that they accept. Local times go back by an
 * hour where daylight saving time ends, so there a later row can have an earlier time. */
static Instant convert_to_local_bound(const Zone *zone, Instant bound) {
    return instant_floor(zone_to_local(zone, bound), SECOND) - (zone_is_near_transition(zone, bound) ? HOUR : 0);
}

static void write_literal(Buffer *out, OdbcParameter parameter) {
    ShortString time;
    if (parameter.value == INSTANT_NONE)
        buffer_add_text(out, "null");
    else if (parameter.is_integer)
        buffer_printf(out, "(%lld)", (long long)parameter.value);
    else
        buffer_printf(out, "'%.*s'", (int)calendar_print_timestamp(time.text, parameter.value, ""), time.text);
}

static void write_variable(void *context, Buffer *out, size_t index) {
    const VariableBinder *binder = context;
    OdbcQuery *query = binder->query;
    OdbcParameter parameter = {binder->dimension->variables[index].is_integer, INSTANT_NONE};
    if (binder->bounds)
        parameter.value = parameter.is_integer ? binder->bounds[index]
                                               : convert_to_local_bound(binder->dimension->spec.parse_options.zone,
                                                                        binder->bounds[index]);
    /* SQLite's driver streams only a statement that has no parameters. */
    if (query->profile->is_sqlite) {
        write_literal(out, parameter);
        return;
    }
    buffer_add_byte(out, '?');
    arena_append(&query->arena, query->statement.parameters, query->statement.parameter_count, parameter);
}

bool odbc_query_bind(OdbcQuery *query, const DimensionConfig *dimension, const int64_t *bounds, size_t max_rows,
                     Error *error) {
    Buffer sql = {};
    bool ok = query_text_rewrite(&sql, dimension, write_variable, &(VariableBinder){query, dimension, bounds}, error);
    query->statement.sql = arena_strdup(&query->arena, buffer_get_cstring(&sql));
    query->max_rows = max_rows;
    buffer_free(&sql);
    return ok;
}

static bool execute_directly(OdbcQuery *query, Error *error) {
    OdbcSession *session = &query->session;
    /* For a sample, a driver that does not stream must not read the entire result. */
    const char *limit = query->profile->is_mariadb && query->max_rows != ALL_ROWS
                            ? arena_printf(&query->arena, "set sql_select_limit = %zu", query->max_rows)
                            : nullptr;
    return odbc_session_run(session, limit, error) &&
           odbc_session_run(session, query->profile->read_only_statement, error) &&
           odbc_session_execute(session, &query->statement, error);
}

static bool execute_in_pages(OdbcQuery *query, Error *error) {
    Error cause;
    query->is_paged = mariadb_paging_start(&query->paging, &query->session, &query->statement, &cause);
    if (query->is_paged)
        return true;
    *error = cause;
    if (cause.kind == ERROR_TRANSIENT)
        return false;
    SQLEndTran(SQL_HANDLE_DBC, query->session.connection, SQL_ROLLBACK);
    if (!execute_directly(query, error))
        return false;
    error_add_context(&cause, "the entire result is in memory, because it could not be copied to a temporary table");
    error_set_hint(&cause,
                   "Grant CREATE TEMPORARY TABLES on the source, or use MariaDB Connector/ODBC 3.1.17 or later.");
    log_error(LOG_LEVEL_WARNING, query->dimension_name, &cause);
    return true;
}

bool odbc_query_execute(OdbcQuery *query, Error *error) {
    bool needs_paging = query->max_rows == ALL_ROWS && mariadb_paging_is_needed(&query->session);
    return (needs_paging ? execute_in_pages(query, error) : execute_directly(query, error)) &&
           odbc_columns_describe(&query->columns, &query->session, error);
}

bool odbc_query_fetch_block(OdbcQuery *query, OdbcRowBlock *block, Error *error) {
    size_t row_size = query->columns.row_schema.field_count * sizeof(Value);
    arena_reset(&block->arena);
    block->values.size = 0;
    for (size_t used_bytes = 0; used_bytes + block->values.size < BLOCK_BYTES;) {
        bool has_row;
        if (!(query->is_paged ? mariadb_paging_fetch(&query->paging, &query->session, &has_row, error)
                              : odbc_session_fetch(&query->session, &has_row, error)))
            return false;
        block->is_last = !has_row;
        if (!has_row)
            break;
        if (!odbc_columns_read_row(&query->columns, &query->session, &block->arena,
                                   (Value *)buffer_extend(&block->values, row_size), error))
            return false;
        query->paging.byte_count += arena_get_used_bytes(&block->arena) - used_bytes;
        used_bytes = arena_get_used_bytes(&block->arena);
    }
    return true;
}

void odbc_query_free(OdbcQuery *query) {
    odbc_session_close(&query->session);
    odbc_columns_free(&query->columns);
    arena_free(&query->arena);
}
