/* The interface to the database that a query runs on. A load and a sample describe the query identically. */
#pragma once

#include "consumer/pipeline/session.h"

/* What a read can know of the source's transactions. The times are on one clock. */
typedef struct {
    Instant start_time, read_time; /* the read's snapshot was taken between these */
    /* No transaction that the read cannot see started before this; INSTANT_NONE if the source cannot tell. */
    Instant oldest_transaction_start;
    bool is_complete; /* false if the source has transactions that `oldest_transaction_start` does not cover */
    bool is_idle;     /* every transaction that the read cannot see started after its snapshot */
} SourceTransactions;

typedef struct QueryDriver QueryDriver;

/* Zero-initialize it, except for the members up to `context`. */
typedef struct {
    const QueryDriver *driver;
    const DimensionConfig *dimension;
    /* Called regularly while the driver waits for the source; a false result fails the call. May be nullptr. */
    bool (*tick)(void *context, Error *error);
    void *context;

    void *state;                 /* the driver's */
    const RowSchema *row_schema; /* set by `begin` or, at the latest, by `execute` */
} QueryConnection;

constexpr size_t ALL_ROWS = SIZE_MAX;

/* The functions are called in this order. Only an outage is an ERROR_TRANSIENT, and no error is an ERROR_RECORD. */
struct QueryDriver {
    bool has_repeatable_reads; /* `execute` may be repeated, and returns the same rows */
    bool (*connect)(QueryConnection *connection, const Config *config, Error *error);
    /* Begins a read-only transaction. If `session` is not nullptr, fills `transactions`, at the latest when the last
     * row is fetched. */
    bool (*begin)(QueryConnection *connection, const Session *session, SourceTransactions *transactions, Error *error);
    /* `bounds` has an instant or an integer for each variable; if it is nullptr, each variable is NULL. `max_rows` is
     * ALL_ROWS, or the count after which the caller stops fetching. */
    bool (*execute)(QueryConnection *connection, const int64_t *bounds, size_t max_rows, Error *error);
    /* Sets `values` to the next row, which is valid until the next call, or to nullptr after the last one. */
    bool (*fetch)(QueryConnection *connection, Value **values, Error *error);
    /* Cancels the query if it is still running. Call it after `connect`, also if that has failed. */
    void (*close)(QueryConnection *connection);
};

extern const QueryDriver POSTGRES_DRIVER, ODBC_DRIVER;

constexpr int64_t QUERY_TICK_INTERVAL_US = 100 * MILLISECOND;

[[nodiscard]] static inline bool query_connection_tick(const QueryConnection *connection, Error *error) {
    return !connection->tick || connection->tick(connection->context, error);
}
