/* One period of exclusive ownership of a dimension. Owns the lease, the Layout and the writers. Any failure ends
 * the session, and the next one starts from what PostgreSQL has committed. Not thread-safe. */
#pragma once

#include "consumer/pipeline/dimension_lease.h"
#include "consumer/pipeline/writers.h"
#include "scd/table/plan.h"

typedef struct {
    Job *job;
    const DimensionConfig *config;
    Arena arena;
    DimensionLease lease; /* not held in a dry run */
    const Layout *layout;
    uint64_t layout_generation; /* incremented when `layout` is replaced, which invalidates all bindings to it */
    Writers *writers;
    int64_t lease_checked_at_us;
    bool is_waiting;
    Db *lookup_db; /* see lookup_sync.c; nullptr until it is needed */
    int64_t next_lookup_sync_at_us;
} Session;

/* Claims the job's dimension. With `is_forced`, evicts a live owner. Call session_close also after a failure. */
[[nodiscard]] bool session_open(Session *session, Job *job, bool is_forced, Error *error);
/* Sets `layout` and starts the writers. */
[[nodiscard]] bool session_open_table(Session *session, Error *error);
/* Discards unflushed events. Call it before freeing what those events refer to. */
void session_stop_writers(Session *session);
/* Stops the writers. With `releases_lease`, another process may claim the dimension at once. */
void session_close(Session *session, bool releases_lease);

/* If the layout is not compatible with `schemas`, flushes the writers, alters the table and replaces the layout. */
[[nodiscard]] bool session_evolve_schema(Session *session, SourceSchemas schemas, Error *error);
/* Flushes the writers, and replaces the layout with one that reflects the stored state. */
[[nodiscard]] bool session_reload_layout(Session *session, Error *error);
/* Submits batches that are due, checks the lease, and updates lookups, which may replace the layout. Call it between
 * messages: every few milliseconds while writers_has_pending, and otherwise several times a second. */
[[nodiscard]] bool session_tick(Session *session, Error *error);

/* Returns when session_tick next has work if no message arrives, as a monotonic time. */
int64_t session_get_next_tick_time(const Session *session);

/* Reports an outage that the source retries within the session. A nullptr `cause` reports its end. */
void session_set_waiting(Session *session, const Error *cause);
void session_log_outage(const Job *job, const Error *cause);

static inline const RunOptions *session_get_options(const Session *session) {
    return &session->job->runtime->options;
}

static inline bool session_is_stopping(const Session *session) {
    return session->job->is_stopping;
}
