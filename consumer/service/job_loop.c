#include "consumer/service/job_loop.h"

#include "base/core/log.h"
#include "consumer/pipeline/runs.h"
#include "consumer/service/job_order.h"
#include "consumer/sources/source.h"

constexpr int64_t MIN_RETRY_DELAY_US = 100 * MILLISECOND;
constexpr int64_t MAX_RETRY_DELAY_US = 5 * SECOND;
constexpr int64_t MIN_STANDBY_INTERVAL_US = SECOND;
constexpr int64_t MAX_STANDBY_CLAIMS_PER_SECOND = 50;
constexpr int64_t INITIAL_TAKEOVER_BACKOFF_US = 5 * SECOND;
constexpr int64_t WARNING_INTERVAL_US = MINUTE;

/* A daemon never releases a dimension, so `--once` forces a new claim after `backoff_us`. The backoff doubles after
 * each forced claim, which prevents livelock between two `--once` processes. */
typedef struct {
    int64_t next_takeover_at_us, backoff_us;
} TakeoverBackoff;

typedef struct {
    int64_t delay_us, batch_count, warned_at_us;
    Error last_error;
} RetryBackoff;

static bool is_retryable(const Error *error) {
    return error->kind == ERROR_TRANSIENT || error->kind == ERROR_FENCED;
}

static bool load_source(Session *session, Error *error) {
    /* A topic takes its turns itself. */
    Semaphore *turns = session->config->source == SOURCE_TOPIC ? nullptr : &session->job->runtime->extract_turns;
    if (turns)
        semaphore_acquire(turns);
    Ingestor *ingestor = ingestor_new(session, error);
    bool ok = ingestor && source_get(session->config->source)->load(ingestor, error);
    /* The events before a fatal error are valid, and committing them stores the offset of the failing message. */
    Error ignored;
    if (ok)
        ok = writers_flush(session->writers, FLUSH_ALL, error);
    else if (ingestor && !is_retryable(error) && error->code != ERROR_CODE_ONLY_REJECTS)
        (void)writers_flush(session->writers, FLUSH_ALL, &ignored);
    if (!ok)
        session_stop_writers(session);
    ingestor_free(ingestor);
    if (ok)
        writers_release_buffers(session->writers);
    if (turns)
        semaphore_release(turns);
    return ok;
}

static bool begin_run(Session *session, Error *error) {
    Db *db = pool_acquire(session->lease.pool, error);
    bool ok = db && run_begin(db, session->job, &session->lease.state, error);
    pool_release(session->lease.pool, db);
    return ok;
}

static bool end_run(Session *session, const Error *failure, Error *error) {
    Job *job = session->job;
    job->run.duration_us = instant_now() - job->run.start_time;
    if (!session->lease.is_held) {
        job->run.counts = job_get_status(job).counts;
        job->run.watermark_after = job_get_status(job).watermark;
        return true;
    }
    Db *db = pool_acquire(session->lease.pool, error);
    bool ok = db && run_end(db, job, &session->lease.state, failure, error) && run_read_result(db, job, error);
    pool_release(session->lease.pool, db);
    return ok;
}

static void enter_loading(Session *session) {
    Job *job = session->job;
    JobState previous_state = job_get_status(job).state;
    /* The outage may be the broker's, so the job stays in JOB_WAITING until the topic reader has connected. */
    session->is_waiting = previous_state == JOB_WAITING && job->config->source == SOURCE_TOPIC;
    if (session->is_waiting)
        return;
    if (previous_state != JOB_STARTING && previous_state != JOB_IDLE)
        log_line(LOG_LEVEL_INFO, job->config->spec.name, "loading");
    job_set_state(job, JOB_LOADING);
}

/* A failed statement only reports a missing object. Reopening the table reports how it was changed, with a hint. */
static void diagnose_fatal_error(Session *session, Error *error) {
    Error cause;
    if (error->kind == ERROR_FATAL &&
        (error->code == ERROR_CODE_STATEMENT_FAILED || error->code == ERROR_CODE_UNDEFINED_TABLE) &&
        !session_open_table(session, &cause) && cause.kind == ERROR_FATAL)
        *error = cause;
}

static bool has_next_run(const Job *job) {
    return job->config->source == SOURCE_QUERY && !job->runtime->options.once && job->config->query.interval_us;
}

static bool follow_parents(Session *session, Error *error) {
    const Job *job = session->job;
    int64_t remaining_us = job->run.start_time + job->config->query.interval_us - instant_now();
    return job_order_follow_parents(session, has_next_run(job) ? monotonic_now() + remaining_us : INT64_MAX, error);
}

static bool run_session(Job *job, TakeoverBackoff *takeover, Error *error) {
    if (job->is_follower)
        return job_order_update_follower(job, error);
    if (!job_order_wait_for_dependencies(job, error))
        return false;
    Session session;
    bool is_takeover_due = job->runtime->options.once && monotonic_now() >= takeover->next_takeover_at_us;
    bool is_claimed = session_open(&session, job, is_takeover_due || job->is_assigned, error);
    if (is_claimed)
        job->is_assigned = false;
    /* After an outage while it followed its parents, the job must not load its source again. */
    bool has_begun = is_claimed && !job->run.has_succeeded && begin_run(&session, error);
    bool ok = (has_begun || (is_claimed && job->run.has_succeeded)) && session_open_table(&session, error);
    if (ok) {
        enter_loading(&session);
        if (has_begun)
            job->run.has_succeeded = load_source(&session, error) && end_run(&session, nullptr, error);
        ok = job->run.has_succeeded && follow_parents(&session, error);
        if (!ok) {
            session_stop_writers(&session);
            diagnose_fatal_error(&session, error);
        }
    }
    Error ignored;
    if (!ok && has_begun && !job->run.has_succeeded && !is_retryable(error))
        end_run(&session, error, &ignored);
    session_close(&session, ok || error->kind != ERROR_TRANSIENT);
    if (is_claimed) {
        takeover->backoff_us *= is_takeover_due ? 2 : 1;
        takeover->next_takeover_at_us = monotonic_now() + takeover->backoff_us;
    }
    return ok;
}

/* The three wait functions return false if no further session is to start. */
static bool wait_in_standby(Job *job, const Error *cause) {
    if (job_get_status(job).state != JOB_STANDBY)
        log_line(LOG_LEVEL_INFO, job->config->spec.name, "standing by: %s", cause->message);
    job_set_state(job, JOB_STANDBY);
    job_set_backlog(job, -1, -1);
    int64_t interval_us = job_scale_interval(job, MIN_STANDBY_INTERVAL_US, MAX_STANDBY_CLAIMS_PER_SECOND);
    return job_wait(job, job->is_assigned ? 0 : monotonic_now() + interval_us);
}

static bool wait_before_retry(Job *job, RetryBackoff *backoff, const Error *cause) {
    int64_t now_us = monotonic_now(), batch_count = job_get_status(job).batch_count;
    bool has_progressed = batch_count != backoff->batch_count;
    if (has_progressed || strcmp(cause->message, backoff->last_error.message) != 0 ||
        now_us - backoff->warned_at_us > WARNING_INTERVAL_US) {
        session_log_outage(job, cause);
        backoff->warned_at_us = now_us;
    }
    backoff->delay_us = has_progressed || !backoff->delay_us         ? MIN_RETRY_DELAY_US
                        : backoff->delay_us * 2 < MAX_RETRY_DELAY_US ? backoff->delay_us * 2
                                                                     : MAX_RETRY_DELAY_US;
    backoff->batch_count = batch_count;
    backoff->last_error = *cause;
    job_set_state(job, JOB_WAITING);
    run_record_error(job, cause);
    return job_sleep(job, backoff->delay_us);
}

static bool wait_for_next_run(Job *job) {
    if (job->is_follower || !has_next_run(job))
        return false;
    job->run.id = 0;
    job->run.has_succeeded = false;
    job_set_state(job, JOB_IDLE);
    return job_sleep(job, job->run.start_time + job->config->query.interval_us - instant_now());
}

void job_loop_run(Job *job) {
    RetryBackoff retry = {};
    Error error;
    /* The first claim is forced at once: a killed process may have left a backend that still holds its lock. */
    TakeoverBackoff takeover = {.backoff_us = INITIAL_TAKEOVER_BACKOFF_US / 2};
    bool should_continue = true, has_failed = false;
    while (should_continue) {
        bool ok = run_session(job, &takeover, &error);
        has_failed = !ok && error.kind != ERROR_FENCED;
        if (ok)
            should_continue = wait_for_next_run(job);
        else if (error.kind == ERROR_FENCED)
            should_continue = wait_in_standby(job, &error);
        else
            should_continue = error.kind == ERROR_TRANSIENT && wait_before_retry(job, &retry, &error);
    }
    /* A daemon's topic has no end, so a shutdown during an outage is not a failure. */
    if (has_failed && error.kind == ERROR_TRANSIENT && job->config->source == SOURCE_TOPIC &&
        !job->runtime->options.once)
        has_failed = false;
    if (has_failed && !job->is_removed) {
        job->error = error;
        log_error(LOG_LEVEL_ERROR, job->config->spec.name, &error);
        if (error.kind != ERROR_TRANSIENT)
            run_record_error(job, &error);
    }
    job_set_state(job, has_failed ? JOB_FAILED : JOB_DONE);
}
