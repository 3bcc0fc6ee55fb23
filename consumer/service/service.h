/* The jobs of `tidemark run`: one task for each dimension of a plan. A reload or a new topic changes the plan, and
 * service_update then starts and stops jobs to match it. For the main thread only, except for `jobs` and `runtime`. */
#pragma once

#include "consumer/service/job_list.h"
#include "consumer/service/run_plan.h"

typedef struct {
    Runtime *runtime;
    JobList jobs;
    RunPlan *plan;
    bool has_pending_changes; /* some job is yet to be started or removed */
} Service;

/* Takes ownership of `plan`, whose config must outlive the service. Starts no job. */
Service *service_new(RunPlan *plan, const RunOptions *options);
/* Waits for the jobs, which must have ended or be stopping. */
void service_free(Service *service);

/* Takes ownership of `plan`. Stops the jobs whose dimension it lacks or changes, and restarts those that have failed.
 */
void service_set_plan(Service *service, RunPlan *plan);
/* Adds the topics that have appeared, frees the jobs that were removed, and starts the missing ones. A job that cannot
 * be started gets the state JOB_FAILED. Each job sends SIGUSR1 to the process when it ends, so block that signal first.
 */
void service_update(Service *service);
void service_stop(Service *service);
/* Whether every job has ended, and no other can start. */
bool service_has_ended(Service *service);
