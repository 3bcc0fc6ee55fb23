/* ODBC_DRIVER: makes each blocking call of an OdbcQuery on a worker thread. The job's thread can then keep its lease,
 * react to a shutdown, and ingest one block of rows while the next is fetched. */
#include <stdlib.h>
#include <time.h>

#include "base/core/thread.h"
#include "consumer/sources/query/odbc/odbc_query.h"
#include "consumer/sources/query/query_driver.h"

/* After this, a driver that is blocked on an unreachable server is left to its thread. */
constexpr int64_t CLOSE_TIMEOUT_US = 2 * SECOND;

typedef struct OdbcReader OdbcReader;
typedef bool BlockingCall(OdbcReader *reader, Error *error);

struct OdbcReader {
    /* The worker's, while `call` is set. */
    OdbcQuery query;
    OdbcRowBlock next_block;
    bool has_succeeded;
    Error error;

    BlockingCall *call;
    pthread_t worker;
    OdbcRowBlock block;
    size_t block_offset; /* of the next row */
    SourceTransactions *transactions;
};

static void *run_call(void *context) {
    OdbcReader *reader = context;
    reader->has_succeeded = reader->call(reader, &reader->error);
    return nullptr;
}

static bool start_call(OdbcReader *reader, BlockingCall *call, Error *error) {
    reader->call = call;
    if (thread_start(&reader->worker, run_call, reader, error))
        return true;
    reader->call = nullptr;
    return false;
}

static bool join_within(pthread_t thread, int64_t timeout_us) {
    Instant deadline = instant_now() + timeout_us;
    return pthread_timedjoin_np(thread, nullptr, &(struct timespec){deadline / SECOND, deadline % SECOND * 1000}) == 0;
}

static bool finish_call(QueryConnection *connection, Error *error) {
    OdbcReader *reader = connection->state;
    while (!join_within(reader->worker, QUERY_TICK_INTERVAL_US))
        if (!query_connection_tick(connection, error))
            return false;
    reader->call = nullptr;
    if (!reader->has_succeeded)
        *error = reader->error;
    return reader->has_succeeded;
}

static bool open_session(OdbcReader *reader, Error *error) {
    return odbc_session_open(&reader->query.session, reader->query.profile, reader->query.connection_string, error);
}

static bool execute_statement(OdbcReader *reader, Error *error) {
    return odbc_query_execute(&reader->query, error);
}

static bool fetch_next_block(OdbcReader *reader, Error *error) {
    return odbc_query_fetch_block(&reader->query, &reader->next_block, error);
}

static bool connect_to_source(QueryConnection *connection, const Config *, Error *error) {
    OdbcReader *reader = connection->state = must_calloc(1, sizeof *reader);
    return odbc_query_init(&reader->query, connection->dimension, error) && start_call(reader, open_session, error) &&
           finish_call(connection, error);
}

static bool begin_read(QueryConnection *connection, const Session *session, SourceTransactions *transactions, Error *) {
    OdbcReader *reader = connection->state;
    reader->transactions = session ? transactions : nullptr;
    if (reader->transactions)
        *transactions = (SourceTransactions){
            .start_time = instant_now(), .read_time = INSTANT_NONE, .oldest_transaction_start = INSTANT_NONE};
    return true;
}

static bool execute_query(QueryConnection *connection, const int64_t *bounds, size_t max_rows, Error *error) {
    OdbcReader *reader = connection->state;
    if (!odbc_query_bind(&reader->query, connection->dimension, bounds, max_rows, error) ||
        !start_call(reader, execute_statement, error) || !finish_call(connection, error))
        return false;
    connection->row_schema = &reader->query.columns.row_schema;
    return start_call(reader, fetch_next_block, error);
}

static bool fetch_row(QueryConnection *connection, Value **values, Error *error) {
    OdbcReader *reader = connection->state;
    *values = nullptr;
    while (reader->block_offset == reader->block.values.size) {
        if (reader->block.is_last) {
            /* A source without snapshots can return rows that were committed during the read. */
            if (reader->transactions)
                reader->transactions->read_time = instant_now();
            return true;
        }
        if (!finish_call(connection, error))
            return false;
        OdbcRowBlock consumed = reader->block;
        reader->block = reader->next_block;
        reader->next_block = consumed;
        reader->block_offset = 0;
        if (!reader->block.is_last && !start_call(reader, fetch_next_block, error))
            return false;
    }
    *values = (Value *)(reader->block.values.data + reader->block_offset);
    reader->block_offset += connection->row_schema->field_count * sizeof(Value);
    return true;
}

static void free_block(OdbcRowBlock *block) {
    arena_free(&block->arena);
    buffer_free(&block->values);
}

static void *free_reader(void *context) {
    OdbcReader *reader = context;
    /* Repeated, because a call can have several statements. */
    while (reader->call && !join_within(reader->worker, QUERY_TICK_INTERVAL_US))
        odbc_session_cancel(&reader->query.session);
    odbc_query_free(&reader->query);
    free_block(&reader->block);
    free_block(&reader->next_block);
    free(reader);
    return nullptr;
}

static void close_connection(QueryConnection *connection) {
    pthread_t thread;
    Error ignored;
    if (!thread_start(&thread, free_reader, connection->state, &ignored))
        free_reader(connection->state);
    else if (!join_within(thread, CLOSE_TIMEOUT_US))
        pthread_detach(thread);
}

const QueryDriver ODBC_DRIVER = {false, connect_to_source, begin_read, execute_query, fetch_row, close_connection};
