/* QUERY_SOURCE: loads the rows that a QueryDriver returns. */
#include "consumer/config/variable_value.h"
#include "consumer/sources/query/lower_bound.h"
#include "consumer/sources/query/query_text.h"
#include "consumer/sources/query/row_spool.h"
#include "consumer/sources/query/superseded_rows.h"
#include "consumer/sources/row_loader.h"
#include "consumer/sources/row_queue.h"
#include "consumer/sources/source.h"

/* The rows of a snapshot that must be loaded. While they fit in memory, the source is not read again. */
typedef struct {
    Arena arena;
    SourceRow **rows;
    size_t count;
    bool is_complete;
} RetainedRows;

typedef struct {
    RowLoader loader;
    Arena arena;
    QueryConnection connection;
    bool has_variables;          /* the query refers to some variable */
    const RowSchema *row_schema; /* interned */
    LowerBounds bounds;
    SupersededRows *superseded_rows; /* nullptr unless undated rows are filtered by an integer */
    RowSpool spool;                  /* open if the source is not to be read twice */
    RetainedRows retained;
    Pass pass;
    size_t row_index; /* in this pass */
    RowQueue queue;
} QueryLoad;

static const QueryDriver *get_driver(const DimensionConfig *dimension) {
    return dimension->query.odbc ? &ODBC_DRIVER : &POSTGRES_DRIVER;
}

static bool tick_while_waiting(void *context, Error *error) {
    QueryLoad *query = context;
    return row_queue_flush(&query->queue, error) && row_loader_tick(&query->loader, error);
}

static void retain_row(QueryLoad *query, const SourceRow *row) {
    RetainedRows *retained = &query->retained;
    retained->is_complete &= arena_get_used_bytes(&retained->arena) < query->loader.session->job->runtime->batch_bytes;
    if (retained->is_complete) {
        SourceRow *copy = source_row_copy(&retained->arena, row);
        arena_append(&retained->arena, retained->rows, retained->count, copy);
    } else {
        arena_free(&retained->arena);
    }
}

static bool process_row(void *context, const SourceRow *row, Error *error) {
    QueryLoad *query = context;
    RowLoader *loader = &query->loader;
    size_t index = query->row_index++;
    bool ok = true;
    if (query->pass == PASS_VALIDATE) {
        if (query->superseded_rows)
            superseded_rows_add(query->superseded_rows, index, &row->change);
        bool is_unchanged;
        ok = row_loader_validate_row(loader, &row->message, &row->change, &is_unchanged, error);
        if (!is_unchanged)
            retain_row(query, row);
        arena_reset(ingest_get_arena(loader->ingestor));
    } else if (query->superseded_rows && superseded_rows_contains(query->superseded_rows, index)) {
        router_count_skipped(ingest_get_router(loader->ingestor), &row->message);
    } else {
        ok = row_loader_load_row(loader, &row->message, &row->change, ORIGIN_SOURCE, error);
    }
    return ok && row_loader_finish_row(loader, error);
}

static bool read_row(QueryLoad *query, Value **values, Error *error) {
    if (query->spool.file && query->pass == PASS_LOAD)
        return row_spool_read(&query->spool, values, error);
    return query->connection.driver->fetch(&query->connection, values, error) &&
           (!query->spool.file || !*values ||
            row_spool_write(&query->spool, *values, query->row_schema->field_count, error));
}

static bool read_rows(QueryLoad *query, Pass pass, Error *error) {
    query->pass = pass;
    query->row_index = 0;
    while (!ingest_is_limit_reached(query->loader.ingestor)) {
        SourceRow row = {
            .change = {.kind = CHANGE_UPSERT, .row_schema = query->row_schema, .source_time = INSTANT_NONE}};
        if (!read_row(query, &row.change.values, error))
            return false;
        if (!row.change.values)
            break;
        /* The digest makes a row that several runs reject a single reject. */
        row.message =
            (Message){.row_digest = change_compute_digest(&row.change), .timestamp = query->loader.extract_time};
        if (!row_queue_add(&query->queue, &row, error))
            return false;
    }
    return row_queue_flush(&query->queue, error);
}

static bool execute_query(QueryLoad *query, Error *error) {
    return query->connection.driver->execute(&query->connection, query->bounds.values, ALL_ROWS, error);
}

/* Does nothing until the driver has described the rows. */
static bool intern_row_schema(QueryLoad *query, Error *error) {
    return query->row_schema || !query->connection.row_schema ||
           (query->row_schema = ingest_intern_row_schema(query->loader.ingestor, query->connection.row_schema, error));
}

/* The table is altered before the query runs if possible, because the query may lock it. */
static bool start_query(QueryLoad *query, SourceTransactions *transactions, Error *error) {
    Session *session = query->loader.session;
    QueryConnection *connection = &query->connection;
    return connection->driver->connect(connection, session->job->runtime->config, error) &&
           connection->driver->begin(connection, query->has_variables ? session : nullptr, transactions, error) &&
           intern_row_schema(query, error) &&
           lower_bounds_compute(
               session,
               query->row_schema ? ingest_get_transformed_schema(query->loader.ingestor, query->row_schema) : nullptr,
               &query->arena, &query->bounds, error) &&
           writers_set_stream(session->writers, "query", nullptr, 0, error) && execute_query(query, error) &&
           intern_row_schema(query, error);
}

/* If it reads the rows, it prepares to read them again. */
static bool validate_rows(QueryLoad *query, Error *error) {
    const DimensionConfig *config = query->loader.session->config;
    Snapshot *snapshot = query->loader.snapshot;
    const VariableConfig *variable = config_find_integer_variable(config);
    if (variable && query->has_variables && !spec_has_dated_events(&config->spec) &&
        !(query->superseded_rows = superseded_rows_open(
              query->loader.ingestor, variable, query->bounds.current_values[variable - config->variables], error)))
        return false;
    if (!snapshot && !query->superseded_rows)
        return true;
    bool needs_spool = query->superseded_rows || !query->connection.driver->has_repeatable_reads;
    query->retained.is_complete = snapshot;
    return (!needs_spool || row_spool_open(&query->spool, error)) && read_rows(query, PASS_VALIDATE, error) &&
           (snapshot ? snapshot_validate(snapshot, error) : superseded_rows_resolve(query->superseded_rows, error)) &&
           (query->retained.is_complete ||
            (needs_spool ? row_spool_rewind(&query->spool, error) : execute_query(query, error)));
}

static bool load_rows(QueryLoad *query, Error *error) {
    RowLoader *loader = &query->loader;
    const RetainedRows *retained = &query->retained;
    if (!retained->is_complete)
        return read_rows(query, PASS_LOAD, error);
    snapshot_count_unchanged_rows(loader->snapshot);
    for (size_t i = 0; i < retained->count && !ingest_is_limit_reached(loader->ingestor); i++)
        if (!ingest_row(loader->ingestor, &retained->rows[i]->message, &retained->rows[i]->change, ORIGIN_SOURCE,
                        error) ||
            !row_loader_finish_row(loader, error))
            return false;
    return true;
}

static bool run_query(QueryLoad *query, Error *error) {
    Session *session = query->loader.session;
    Snapshot *snapshot = query->loader.snapshot;
    SourceTransactions transactions = {.read_time = INSTANT_NONE, .oldest_transaction_start = INSTANT_NONE};
    bool ok = start_query(query, &transactions, error) && validate_rows(query, error) &&
              row_loader_record_extract_time(&query->loader, error) && load_rows(query, error);
    query->connection.driver->close(&query->connection);
    return ok && (!snapshot || snapshot_close_absent_keys(snapshot, error)) &&
           writers_flush(session->writers, FLUSH_ALL, error) &&
           lower_bounds_record_read(session, &query->bounds, &transactions, error);
}

static bool load_query(Ingestor *ingestor, Error *error) {
    const DimensionConfig *config = ingest_get_session(ingestor)->config;
    QueryLoad query = {.connection = {get_driver(config), config, tick_while_waiting, .context = &query},
                       .queue = {.ingestor = ingestor, .handle_row = process_row, .context = &query}};
    Buffer sql = {};
    bool ok = query_text_prepare(&sql, config, &query.has_variables, error) &&
              row_loader_open(&query.loader, ingestor, !query.has_variables && !spec_has_dated_events(&config->spec),
                              error) &&
              run_query(&query, error);
    buffer_free(&sql);
    superseded_rows_close(query.superseded_rows);
    row_spool_close(&query.spool);
    arena_free(&query.retained.arena);
    row_queue_free(&query.queue);
    row_loader_close(&query.loader);
    arena_free(&query.arena);
    return ok;
}

/* The query runs even if no row is requested, because a database may check privileges only on execution. */
static bool add_sample_rows(Sample *sample, QueryConnection *connection, Error *error) {
    size_t max_rows = sample->request.needs_only_schema ? 0 : MAX_SAMPLE_ROWS;
    if (!connection->driver->execute(connection, nullptr, max_rows, error))
        return false;
    sample->schemas.row = row_schema_copy(&sample->arena, connection->row_schema);
    for (Value *values; connection->driver->fetch(connection, &values, error);) {
        if (!values || sample->row_count == max_rows || arena_get_used_bytes(&sample->arena) > MAX_SAMPLE_BYTES)
            return true;
        sample_add_row(sample, (SampleRow){.row = {.row_schema = sample->schemas.row, .values = values}});
    }
    return false;
}

static bool read_query_sample(Sample *sample, Error *error) {
    QueryConnection connection = {.driver = get_driver(sample->request.dimension),
                                  .dimension = sample->request.dimension};
    bool ok = connection.driver->connect(&connection, sample->request.config, error) &&
              connection.driver->begin(&connection, nullptr, nullptr, error) &&
              add_sample_rows(sample, &connection, error);
    connection.driver->close(&connection);
    return ok;
}

const Source QUERY_SOURCE = {"query", load_query, read_query_sample};
