#include "consumer/pipeline/job.h"

#include <stdlib.h>

const char *const JOB_STATE_NAMES[JOB_STATE_COUNT] = {"starting", "standby", "loading", "waiting",
                                                      "idle",     "done",    "failed"};

void job_init(Job *job, Runtime *runtime, const DimensionConfig *config) {
    *job = (Job){
        .runtime = runtime,
        .config = config,
        .leader_index = config->leader_index,
        .run.start_values = must_calloc(config->variable_count, sizeof(Instant)),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .group_offsets = must_calloc(config->topic_count, sizeof(GroupOffsets)),
        .status = {.watermark = INSTANT_NONE, .last_commit_time = INSTANT_NONE, .lag = -1, .progress = -1},
    };
}

void job_destroy(Job *job) {
    free(job->run.start_values);
    for (size_t i = 0; i < job->config->topic_count; i++)
        free(job->group_offsets[i].offsets);
    free(job->group_offsets);
}

bool job_wait(Job *job, int64_t deadline_us) {
    pthread_mutex_lock(&job->lock);
    if (!job->is_woken && !job->is_stopping)
        task_condition_wait(&job->wakeup, &job->lock, deadline_us);
    job->is_woken = false;
    pthread_mutex_unlock(&job->lock);
    return !job->is_stopping;
}

bool job_sleep(Job *job, int64_t duration_us) {
    int64_t deadline_us = monotonic_now() + duration_us;
    while (monotonic_now() < deadline_us && job_wait(job, deadline_us))
        continue;
    return !job->is_stopping;
}

int64_t job_scale_interval(const Job *job, int64_t min_us, int64_t checks_per_second) {
    int64_t scaled_us = (int64_t)job->runtime->dimension_count * SECOND / checks_per_second;
    return scaled_us > min_us ? scaled_us : min_us;
}

void job_wake(Job *job) {
    pthread_mutex_lock(&job->lock);
    job->is_woken = true;
    task_condition_broadcast(&job->wakeup);
    pthread_mutex_unlock(&job->lock);
}

void job_stop(Job *job) {
    job->is_stopping = true;
    job_wake(job);
}

JobStatus job_get_status(Job *job) {
    pthread_mutex_lock(&job->lock);
    JobStatus status = job->status;
    pthread_mutex_unlock(&job->lock);
    return status;
}

void job_set_state(Job *job, JobState state) {
    pthread_mutex_lock(&job->lock);
    job->status.state = state;
    pthread_mutex_unlock(&job->lock);
}

void job_set_backlog(Job *job, int64_t lag, double progress) {
    pthread_mutex_lock(&job->lock);
    job->status.lag = lag;
    job->status.progress = progress;
    pthread_mutex_unlock(&job->lock);
}
