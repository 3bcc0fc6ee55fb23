#include "consumer/service/service.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/core/log.h"
#include "consumer/service/job_loop.h"

typedef struct {
    Job job; /* must be first */
    Task *task;
    RunPlan *plan; /* owns `job.config` */
} ServiceJob;

Service *service_new(RunPlan *plan, const RunOptions *options) {
    Service *service = must_calloc(1, sizeof *service);
    *service = (Service){.runtime = runtime_new(plan->config, plan->count, options),
                         .jobs.lock = PTHREAD_MUTEX_INITIALIZER,
                         .plan = plan,
                         .has_pending_changes = true};
    return service;
}

static void free_job(Job *job) {
    ServiceJob *entry = (ServiceJob *)job;
    if (entry->task)
        task_join(entry->task);
    job_destroy(job);
    run_plan_release(entry->plan);
    free(entry);
}

void service_free(Service *service) {
    while (service->jobs.count) {
        Job *job = service->jobs.items[service->jobs.count - 1];
        job_list_remove(&service->jobs, service->jobs.count - 1);
        free_job(job);
    }
    runtime_free(service->runtime);
    run_plan_release(service->plan);
    free(service->jobs.items);
    free(service);
}

void service_set_plan(Service *service, RunPlan *plan) {
    for (size_t i = 0; i < service->jobs.count; i++) {
        Job *job = service->jobs.items[i];
        const DimensionConfig *successor = run_plan_find(plan, job->config->spec.name);
        if (successor && successor->digest == job->config->digest && job_get_status(job).state != JOB_FAILED) {
            job->leader_index = successor->leader_index;
        } else if (!job->is_removed) {
            log_line(LOG_LEVEL_INFO, job->config->spec.name, successor ? "restarting" : "removed; stopping");
            job->is_removed = true;
            job_stop(job);
        }
    }
    run_plan_release(service->plan);
    service->plan = plan;
    service->has_pending_changes = true;
}

static void run_job(void *job) {
    job_loop_run(job);
    kill(getpid(), SIGUSR1);
}

static void start_job(ServiceJob *entry) {
    Job *job = &entry->job;
    Error error;
    if ((entry->task = task_start(run_job, job, &error)))
        return;
    job->error = error;
    log_error(LOG_LEVEL_ERROR, job->config->spec.name, &error);
    job_set_state(job, JOB_FAILED);
}

/* Includes a job that is stopping, because two jobs must not write to one table. */
static bool has_job(const Service *service, const DimensionConfig *dimension) {
    for (size_t i = 0; i < service->jobs.count; i++)
        if (config_is_same_table(service->jobs.items[i]->config, dimension))
            return true;
    return false;
}

/* The jobs start only after the list is complete, so that each finds those that it depends on. */
static void update_jobs(Service *service) {
    JobList *jobs = &service->jobs;
    RunPlan *plan = service->plan;
    service->has_pending_changes = false;
    for (size_t i = jobs->count; i-- > 0;) {
        Job *job = jobs->items[i];
        if (job->is_removed && job_state_is_final(job_get_status(job).state)) {
            job_list_remove(jobs, i);
            free_job(job);
        } else {
            service->has_pending_changes |= job->is_removed;
        }
    }
    size_t first_new_index = jobs->count, topic_count = 0;
    for (size_t i = 0; i < plan->count; i++) {
        topic_count += plan->dimensions[i]->source == SOURCE_TOPIC;
        if (has_job(service, plan->dimensions[i]))
            continue;
        ServiceJob *entry = must_calloc(1, sizeof *entry);
        job_init(&entry->job, service->runtime, plan->dimensions[i]);
        entry->job.is_follower = i >= plan->first_follower_index;
        entry->plan = run_plan_retain(plan);
        job_list_add(jobs, &entry->job);
    }
    runtime_divide_resources(service->runtime, plan->count, topic_count);
    for (size_t i = first_new_index; i < jobs->count; i++)
        start_job((ServiceJob *)jobs->items[i]);
}

static bool discovers_topics(const Service *service) {
    return service->plan->discovers_topics && !service->runtime->is_stopping;
}

void service_update(Service *service) {
    if (discovers_topics(service))
        service->has_pending_changes |= run_plan_discover_topics(service->plan, service->runtime->monitor);
    if (service->has_pending_changes && !service->runtime->is_stopping)
        update_jobs(service);
}

void service_stop(Service *service) {
    service->runtime->is_stopping = true;
    for (size_t i = 0; i < service->jobs.count; i++)
        job_stop(service->jobs.items[i]);
}

bool service_has_ended(Service *service) {
    for (size_t i = 0; i < service->jobs.count; i++)
        if (!job_state_is_final(job_get_status(service->jobs.items[i]).state))
            return false;
    return service->runtime->is_stopping || (!service->has_pending_changes && !discovers_topics(service));
}
