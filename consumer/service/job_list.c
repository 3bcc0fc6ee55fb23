#include "consumer/service/job_list.h"

void job_list_add(JobList *list, Job *job) {
    job->siblings = list;
    pthread_mutex_lock(&list->lock);
    list->items = must_realloc(list->items, (list->count + 1) * sizeof(Job *));
    list->items[list->count++] = job;
    list->generation++;
    pthread_mutex_unlock(&list->lock);
}

void job_list_remove(JobList *list, size_t index) {
    pthread_mutex_lock(&list->lock);
    memmove(list->items + index, list->items + index + 1, (--list->count - index) * sizeof(Job *));
    list->generation++;
    pthread_mutex_unlock(&list->lock);
}

static bool has_caught_up(const Job *job, const JobStatus *status) {
    bool is_daemon = !job->runtime->options.once;
    return job_state_is_final(status->state) || status->state == JOB_IDLE ||
           (is_daemon && (status->state == JOB_STANDBY || status->has_caught_up));
}

JobSummary job_list_summarize(JobList *list, const DimensionConfig *dimension) {
    JobSummary summary = {.have_ended = true, .have_caught_up = true};
    pthread_mutex_lock(&list->lock);
    for (size_t i = 0; i < list->count; i++) {
        Job *job = list->items[i];
        const DimensionConfig *config = dimension->topic_pattern ? job->config->template : job->config;
        if (!config || strcmp(config->spec.name, dimension->spec.name) != 0)
            continue;
        JobStatus status = job_get_status(job);
        /* A job that a reload stops may have a successor. */
        bool is_settled = !job->is_removed;
        summary = (JobSummary){true, summary.have_ended && is_settled && job_state_is_final(status.state),
                               summary.have_caught_up && is_settled && has_caught_up(job, &status),
                               summary.has_failed || (is_settled && status.state == JOB_FAILED)};
    }
    pthread_mutex_unlock(&list->lock);
    return summary.has_jobs ? summary : (JobSummary){};
}
