#include "consumer/service/job_order.h"

#include "consumer/pipeline/lookup_sync.h"
#include "consumer/service/job_list.h"
#include "scd/state/lookups.h"
#include "scd/table/layout_open.h"

constexpr int64_t POLL_INTERVAL_US = 20 * MILLISECOND;

bool job_order_wait_for_dependencies(Job *job, Error *error) {
    for (size_t i = 0; i < job->config->dependency_count; i++) {
        const DimensionConfig *dependency = job->config->dependencies[i];
        JobSummary summary;
        while ((summary = job_list_summarize(job->siblings, dependency)).has_jobs && !summary.have_caught_up)
            if (!job_sleep(job, POLL_INTERVAL_US))
                return fail(error, ERROR_FATAL, "stopped while waiting for %s", dependency->spec.name);
        if (summary.has_failed) {
            error_set(error, ERROR_FATAL, "not started, because it depends on %s, which has failed",
                      dependency->spec.name);
            return fail_with_hint(error, "Fix that dimension. If this one does not read it, list only the dimensions "
                                         "that it reads under `depends_on`, or set `depends_on: []`.");
        }
    }
    return true;
}

/* Whether a parent may still change before this process ends. */
static bool has_active_parent(const Job *job) {
    const TableSpec *spec = &job->config->spec;
    for (size_t i = 0; i < spec->lookup_count; i++) {
        const DimensionConfig *parent = config_get_parent(&spec->lookups[i]);
        JobSummary summary = job_list_summarize(job->siblings, parent);
        if (summary.has_jobs ? !summary.have_ended
                             : !job->is_follower && !job->runtime->options.once && config_is_continuous(parent))
            return true;
    }
    return false;
}

static bool have_parents_caught_up(const Job *job) {
    for (size_t i = 0; i < job->config->spec.lookup_count; i++) {
        JobSummary summary = job_list_summarize(job->siblings, config_get_parent(&job->config->spec.lookups[i]));
        if (summary.has_jobs && !summary.have_caught_up)
            return false;
    }
    return true;
}

bool job_order_follow_parents(Session *session, int64_t deadline_us, Error *error) {
    Job *job = session->job;
    bool is_daemon = !job->runtime->options.once;
    while (session->lease.is_held && session->layout->lookup_count && monotonic_now() < deadline_us) {
        /* In this order, so that the queue is read after the parent's last commit. */
        bool has_parent = has_active_parent(job), is_caught_up = have_parents_caught_up(job), is_idle;
        if (!lookup_sync_process_changes(session, &is_idle, error) || !session_tick(session, error))
            return false;
        if (is_idle && !has_parent && deadline_us == INT64_MAX)
            return true;
        if (is_idle && is_daemon && is_caught_up)
            job_set_state(job, JOB_IDLE);
        if (!job_sleep(job, is_idle ? (is_daemon ? 10 : 2) * POLL_INTERVAL_US : 0))
            return is_daemon ||
                   fail(error, ERROR_FATAL, "stopped before the lookups were updated; the next run continues");
    }
    return true;
}

/* Sets `is_pending` if a parent has changed since the dimension's lookups were last updated. */
[[nodiscard]] static bool check_pending_changes(Job *job, bool *is_pending, Error *error) {
    Arena arena = {};
    DimensionState state;
    Db *db = pool_acquire(job->runtime->pool, error);
    bool ok = db && dimension_state_read(db, &arena, &job->config->spec, &state, error);
    const Layout *layout = ok && state.settings ? layout_inspect(db, &job->config->spec, error) : nullptr;
    ok = ok && (layout || !state.settings);
    *is_pending = false;
    for (size_t i = 0; ok && layout && i < layout->lookup_count; i++) {
        LookupStatus status;
        ok = lookup_read_status(db, &arena, layout, &layout->lookups[i], &status, error);
        *is_pending |= ok && (!status.is_checked || status.pending_key_count);
    }
    layout_free(layout);
    pool_release(job->runtime->pool, db);
    arena_free(&arena);
    return ok;
}

bool job_order_update_follower(Job *job, Error *error) {
    for (bool is_pending = true; is_pending;) {
        if (!job_sleep(job, POLL_INTERVAL_US))
            return fail(error, ERROR_FATAL, "stopped before the lookups were updated; the next run continues");
        if (has_active_parent(job))
            continue;
        if (!check_pending_changes(job, &is_pending, error))
            return false;
        if (!is_pending)
            break;
        Session session;
        bool ok = session_open(&session, job, false, error) && session_open_table(&session, error) &&
                  job_order_follow_parents(&session, INT64_MAX, error);
        session_close(&session, true);
        /* After ERROR_FENCED, the process that owns the dimension does the work. */
        if (ok || error->kind != ERROR_FENCED)
            return ok;
        job_sleep(job, 10 * POLL_INTERVAL_US);
    }
    return true;
}
