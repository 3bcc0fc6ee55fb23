#include "consumer/pipeline/session.h"

#include "base/core/log.h"
#include "consumer/pipeline/dry_run.h"
#include "consumer/pipeline/lookup_sync.h"
#include "consumer/pipeline/runs.h"
#include "scd/state/offsets.h"
#include "scd/state/topics.h"
#include "scd/table/index_advice.h"
#include "scd/table/layout_open.h"

constexpr int64_t MIN_LEASE_CHECK_INTERVAL_US = 5 * SECOND;
constexpr int64_t MAX_LEASE_CHECKS_PER_SECOND = 10;
constexpr int64_t LOOKUP_SYNC_INTERVAL_US = 150 * MILLISECOND;

bool session_open(Session *session, Job *job, bool is_forced, Error *error) {
    *session = (Session){.job = job, .config = job->config, .lease_checked_at_us = monotonic_now()};
    LeaseMode mode = job->runtime->options.dry_run ? LEASE_READ_ONLY : is_forced ? LEASE_FORCED : LEASE_IF_FREE;
    if (!dimension_lease_open(&session->lease, job->runtime, &job->config->spec, mode, error))
        return false;
    if (session->lease.state.id != job->sequence_dimension_id) {
        job->sequence_dimension_id = session->lease.state.id;
        job->sequence_usage.max_number = 0;
    }
    return true;
}

static void log_index_advice(Session *session) {
    Error advice[8];
    if (session->job->has_logged_index_advice || !layout_has_table(session->layout))
        return;
    session->job->has_logged_index_advice = true;
    size_t count = index_advice_build(session->layout, advice, COUNT_OF(advice));
    for (size_t i = 0; i < count; i++)
        log_error(LOG_LEVEL_WARNING, session->config->spec.name, &advice[i]);
}

static bool open_layout(Session *session, SourceSchemas schemas, Error *error) {
    const TableSpec *spec = &session->config->spec;
    Plan plan = {};
    Db *db = pool_acquire(session->lease.pool, error);
    if (!db)
        return false;
    const Layout *layout =
        session_get_options(session)->dry_run
            ? layout_open_dry_run(db, spec, schemas, &plan, error)
            : layout_open(db, spec, &session->lease.state, schemas, session->job->sequence_usage.max_number, error);
    pool_release(session->lease.pool, db);
    if (!layout)
        return false;
    dry_run_print_statements(&plan);
    const Layout *previous_layout = session->layout;
    session->layout = layout;
    session->layout_generation++;
    log_index_advice(session);
    bool ok = session->writers ? writers_set_layout(session->writers, layout, error)
                               : (session->writers = writers_start(session->job, layout, error)) != nullptr;
    layout_free(previous_layout);
    return ok && lookup_sync_check_all_rows(session, error);
}

/* A changed `topic` is more often a mistake in the config than a migration of the source. */
static bool check_topic_unchanged(Session *session, Error *error) {
    const DimensionConfig *config = session->config;
    if (config->source != SOURCE_TOPIC || !session->lease.state.has_streamed)
        return true;
    Db *db = pool_acquire(session->lease.pool, error);
    const char *other_topic = nullptr, *new_topic = nullptr;
    bool ok = db && topics_find_replaced(db, &session->arena, session->lease.state.id, config->topics,
                                         config->topic_count, &other_topic, &new_topic, error);
    pool_release(session->lease.pool, db);
    if (!other_topic)
        return ok;
    error_set(error, ERROR_FATAL, "the table was loaded from the topic \"%s\", but the config names \"%s\"",
              other_topic, new_topic);
    return fail_with_hint(error, "Check `table` and `topic`. If the source has moved, run `tidemark offsets set` with "
                                 "earliest or a time to continue this history from the new topic.");
}

bool session_open_table(Session *session, Error *error) {
    return check_topic_unchanged(session, error) && open_layout(session, (SourceSchemas){}, error);
}

void session_stop_writers(Session *session) {
    writers_stop(session->writers);
    session->writers = nullptr;
}

void session_close(Session *session, bool releases_lease) {
    session_stop_writers(session);
    layout_free(session->layout);
    PQfinish(session->lookup_db);
    if (releases_lease)
        dimension_lease_release(&session->lease);
    dimension_lease_close(&session->lease);
    arena_free(&session->arena);
    *session = (Session){};
}

bool session_evolve_schema(Session *session, SourceSchemas schemas, Error *error) {
    Db *db = pool_acquire(session->lease.pool, error);
    if (!db)
        return false;
    bool is_compatible = layout_is_compatible(db, session->layout, schemas);
    pool_release(session->lease.pool, db);
    return is_compatible || (writers_flush(session->writers, FLUSH_ALL, error) && open_layout(session, schemas, error));
}

bool session_reload_layout(Session *session, Error *error) {
    return writers_flush(session->writers, FLUSH_ALL, error) && open_layout(session, (SourceSchemas){}, error);
}

static bool check_lease(DimensionLease *lease, Error *error) {
    return !lease->is_held || dimension_lease_commit(lease, dimension_lease_begin(lease, error), true, error);
}

/* The source gets at least as much time as the lookups. */
static bool sync_lookups_if_due(Session *session, Error *error) {
    if (!session->layout->lookup_count || monotonic_now() < session->next_lookup_sync_at_us)
        return true;
    int64_t started_at_us = monotonic_now();
    bool is_idle, ok = lookup_sync_process_changes(session, &is_idle, error);
    session->next_lookup_sync_at_us =
        monotonic_now() + (is_idle ? LOOKUP_SYNC_INTERVAL_US : monotonic_now() - started_at_us);
    return ok;
}

static int64_t get_lease_check_interval(const Session *session) {
    return job_scale_interval(session->job, MIN_LEASE_CHECK_INTERVAL_US, MAX_LEASE_CHECKS_PER_SECOND);
}

int64_t session_get_next_tick_time(const Session *session) {
    int64_t lease_check_at_us = session->lease_checked_at_us + get_lease_check_interval(session);
    return session->layout->lookup_count && session->next_lookup_sync_at_us < lease_check_at_us
               ? session->next_lookup_sync_at_us
               : lease_check_at_us;
}

bool session_tick(Session *session, Error *error) {
    task_yield();
    if (!writers_flush(session->writers, FLUSH_DUE, error) || !sync_lookups_if_due(session, error))
        return false;
    /* Clear `is_assigned` if this process already owns the dimension. A stale flag would later force a claim against a
     * new owner. */
    if (session->job->is_assigned) {
        if (!check_lease(&session->lease, error))
            return false;
        session->job->is_assigned = false;
    }
    /* Without commits, nothing else would detect a database outage or a lost lease. */
    int64_t now_us = monotonic_now();
    if (now_us - session->lease_checked_at_us < get_lease_check_interval(session))
        return true;
    session->lease_checked_at_us = now_us;
    return instant_now() - get_lease_check_interval(session) < job_get_status(session->job).last_commit_time ||
           check_lease(&session->lease, error);
}

void session_log_outage(const Job *job, const Error *cause) {
    Error warning = *cause;
    error_add_context(&warning, "waiting");
    log_error(LOG_LEVEL_WARNING, job->config->spec.name, &warning);
}

void session_set_waiting(Session *session, const Error *cause) {
    if (session->is_waiting == (cause != nullptr))
        return;
    session->is_waiting = cause;
    job_set_state(session->job, cause ? JOB_WAITING : JOB_LOADING);
    run_record_error(session->job, cause);
    if (cause)
        session_log_outage(session->job, cause);
    else
        log_line(LOG_LEVEL_INFO, session->config->spec.name, "resuming");
}
