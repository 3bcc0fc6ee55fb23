#include "consumer/pipeline/runs.h"

#include "base/core/log.h"
#include "base/core/text.h"
#include "scd/state/lease.h"
#include "scd/state/runs.h"

bool variable_read(Db *db, const DimensionState *state, const VariableConfig *variable, VariableValues *values,
                   Error *error) {
    const Instant informatica_default = -79257 * DAY; /* 1753-01-01 */
    StoredVariable stored = {INSTANT_NONE, INSTANT_NONE, false};
    bool ok = !state->id || variables_read(db, state->id, variable_get_key(variable), &stored, error);
    *values = (VariableValues){.current = stored.value,
                               .saved = stored.saved_value,
                               .start = INSTANT_NONE,
                               .is_of_other_field = stored.is_of_other_field};
    const int64_t candidates[] = {variable->override, values->saved, variable->initial};
    for (size_t i = 0; i < COUNT_OF(candidates) && values->start == INSTANT_NONE; i++)
        values->start = candidates[i];
    values->is_start_default = values->start == INSTANT_NONE;
    if (values->is_start_default)
        values->start = variable->is_integer ? 0 : informatica_default;
    return ok;
}

static bool read_variables(Db *db, Job *job, const DimensionState *state, Error *error) {
    for (size_t i = 0; i < job->config->variable_count; i++) {
        VariableValues values;
        if (!variable_read(db, state, &job->config->variables[i], &values, error))
            return false;
        if (values.is_of_other_field) {
            const VariableConfig *variable = &job->config->variables[i];
            error_set(error, ERROR_FATAL, "the value of the variable %s is from another field than \"%s\"",
                      variable->name, variable->field);
            return fail_with_hint(error, "Run `tidemark variables reset` or `tidemark variables set` for it.");
        }
        /* An override applies only to the first run of a query with `every`; later runs start from the saved value. */
        bool is_repeat_run = job->run.duration_us;
        job->run.start_values[i] = is_repeat_run && values.saved > values.start ? values.saved : values.start;
        if (i == 0)
            job->run.watermark_after = job->run.watermark_before = values.current;
    }
    return true;
}

/* `tidemark reset` deletes the dimension's runs, so the job must create a new one. */
static bool restart_run_if_reset(Db *db, Job *job, const DimensionState *state, int64_t *id, Error *error) {
    bool exists;
    if (!runs_check_exists(db, state->id, *id, &exists, error))
        return false;
    if (exists)
        return true;
    *id = job->run.duration_us = 0;
    job->run.start_time = instant_now();
    pthread_mutex_lock(&job->lock);
    job->status.watermark = INSTANT_NONE;
    pthread_mutex_unlock(&job->lock);
    return true;
}

static bool create_or_resume_run(Db *db, Job *job, const DimensionState *state, int64_t *id, Error *error) {
    if (*id && !restart_run_if_reset(db, job, state, id, error))
        return false;
    if (!*id) {
        if (!read_variables(db, job, state, error))
            return false;
        for (size_t i = 0; i < job->config->variable_count; i++)
            if (!variables_save_start_value(db, state->id, variable_get_key(&job->config->variables[i]),
                                            job->run.start_values[i], error))
                return false;
        if (!runs_create(db, state->id, job->run.start_time, id, error))
            return false;
    }
    return runs_resume(db, state->id, *id, error);
}

bool run_begin(Db *db, Job *job, const DimensionState *state, Error *error) {
    int64_t id = job->run.id;
    if (!id)
        job->run.start_time = instant_now();
    if (job->runtime->options.dry_run)
        return read_variables(db, job, state, error);
    if (!db_end_transaction(
            db, lease_begin_transaction(db, state, "", error) && create_or_resume_run(db, job, state, &id, error),
            error))
        return false;
    job->run.id = id;
    pthread_mutex_lock(&job->lock);
    if (job->run.watermark_before > job->status.watermark)
        job->status.watermark = job->run.watermark_before;
    pthread_mutex_unlock(&job->lock);
    return true;
}

static const char *format_error_for_storage(Db *db, Arena *arena, const Error *failure) {
    Error masked = *failure;
    Buffer text = {};
    log_mask_secrets(&masked);
    text_sanitize_utf8(&text, (const uint8_t *)masked.message, strlen(masked.message));
    if (*masked.hint) {
        buffer_add_text(&text, "\nhint: ");
        text_sanitize_utf8(&text, (const uint8_t *)masked.hint, strlen(masked.hint));
    }
    const char *copy = arena_strndup(arena, text.data, text.size);
    buffer_free(&text);
    return db_escape_for_server(db, arena, copy);
}

bool run_end(Db *db, Job *job, const DimensionState *state, const Error *failure, Error *error) {
    Arena arena = {};
    bool ok =
        lease_begin_transaction(db, state, "", error) &&
        runs_end(db, state->id, job->run.id, failure ? format_error_for_storage(db, &arena, failure) : nullptr, error);
    arena_free(&arena);
    return db_end_transaction(db, ok, error);
}

bool run_read_result(Db *db, Job *job, Error *error) {
    Run *run = &job->run;
    return runs_read_result(db, run->id, job->config->variables[0].name, &run->counts, &run->watermark_after, error);
}

void run_record_error(Job *job, const Error *failure) {
    Error ignored;
    Arena arena = {};
    Db *db = job->runtime->options.dry_run ? nullptr : pool_acquire(job->runtime->pool, &ignored);
    if (db)
        (void)dimension_state_save_error(db, job->config->spec.name,
                                         failure ? format_error_for_storage(db, &arena, failure) : nullptr, &ignored);
    pool_release(job->runtime->pool, db);
    arena_free(&arena);
}
